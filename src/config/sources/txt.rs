//! A term a line, with comments.

use crate::scan::terms::split_list;

/// Where a line can be read two ways, as with "Flat #4", both readings are terms.
pub fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !is_comment(line)).flat_map(|line| {
        if !line.contains([',', '#', '"', '\t', ';']) {
            return vec![line.to_string()];
        }
        let comment = line.match_indices('#').map(|(at, _)| at).find(|at| line[..*at].ends_with([' ', '\t']));
        let content = comment.map_or(line, |at| line[..at].trim_end());
        let parts = content.split(['\t', ';']).flat_map(split_list);
        let unquoted = parts.map(|part| part.strip_prefix('"').and_then(|part| part.strip_suffix('"')).unwrap_or(part));
        let is_surely_comment = comment.is_none_or(|at| line[at + 1..].starts_with(' '));
        // "Flat" is no term just because "Flat #4" is.
        let is_number = comment.is_some_and(|at| line[at + 1..].starts_with(|next: char| next.is_ascii_digit()));
        unquoted.filter(|_| !is_number).chain((!is_surely_comment).then_some(line)).map(String::from).collect()
    })
}

/// "#12345" and "#billing-team" are values.
fn is_comment(line: &str) -> bool {
    line.strip_prefix('#').is_some_and(|rest| !rest.starts_with(char::is_alphanumeric) || rest.contains(' '))
}
