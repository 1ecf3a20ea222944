//! A term a line, with comments.

use crate::scan::terms::split_list;

/// Where a line can be read two ways, as with "Flat #4", both readings are terms.
pub fn terms(text: &str) -> impl Iterator<Item = String> {
    let lines = text.split(['\n', '\r']).map(str::trim);
    lines.filter(|line| !line.is_empty() && !is_comment(line)).flat_map(terms_in_line)
}

fn terms_in_line(line: &str) -> Vec<String> {
    if !line.contains([',', '#', '"', '\t', ';']) {
        return vec![line.into()];
    }
    let mut hashes = line.match_indices('#').map(|(at, _)| at);
    let Some(hash) = hashes.find(|at| line[..*at].ends_with([' ', '\t'])) else { return parts(line) };
    let (before, after) = (line[..hash].trim_end(), &line[hash + 1..]);
    if after.starts_with(' ') {
        return parts(before);
    }
    // "Flat" is no term just because "Flat #4" is.
    if after.starts_with(|next: char| next.is_ascii_digit()) {
        return vec![line.into()];
    }
    [parts(before), vec![line.into()]].concat()
}

fn parts(list: &str) -> Vec<String> {
    let unquoted = |part: &str| part.strip_prefix('"').and_then(|part| part.strip_suffix('"')).unwrap_or(part).into();
    list.split(['\t', ';']).flat_map(split_list).map(unquoted).collect()
}

/// "#12345" and "#billing-team" are values.
fn is_comment(line: &str) -> bool {
    line.strip_prefix('#').is_some_and(|rest| !rest.starts_with(char::is_alphanumeric) || rest.contains(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_begins_a_comment_only_where_it_can_be_nothing_else() {
        let read = |line| terms(line).collect::<Vec<_>>();
        assert_eq!(read("# all of them\nAcme # a client"), ["Acme"]);
        assert_eq!(read("Flat #4\n#billing-team"), ["Flat #4", "#billing-team"]);
        assert_eq!(read("Acme #old"), ["Acme", "Acme #old"]);
    }
}
