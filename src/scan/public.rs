//! Values that are encrypted or public by design, known by their context in `rules/public.toml`.
//!
//! A context excuses only the value that it describes, never another that stands near it.

use std::ops::Range;

use bstr::ByteSlice;

use super::context::{run_end, run_start};
use super::{Evidence, Hit, What};
use crate::model::rules::public::{CIPHERTEXT_OPENINGS, CONTEXTS, Context};

/// How far the other members of a small config may be.
const NEAR: usize = 600;
/// The same for the key above a mapping of long ciphertexts.
const FAR: usize = 64 * 1024;

pub fn excuses(text: &[u8], path: &str, hit: &Hit) -> bool {
    let What::Credential { rule, evidence, .. } = &hit.what else { return false };
    let is_by_name = matches!(evidence, Evidence::SecretName | Evidence::VendorName);
    if is_by_name && is_ciphertext(text, hit.span.start) {
        return true;
    }
    let applies = |context: &&Context| is_by_name || context.formats.contains(&rule.as_ref());
    let name = name_before(text, hit.span.start);
    CONTEXTS
        .iter()
        .filter(applies)
        .any(|context| describes_value(context, &name, &hit.value) && describes_place(context, text, &hit.span, path))
}

/// Whether the value at `start` opens as ciphertext does, or lies just inside such an opening.
fn is_ciphertext(text: &[u8], start: usize) -> bool {
    CIPHERTEXT_OPENINGS.iter().map(str::as_bytes).any(|opening| {
        let earliest = start.saturating_sub(opening.len());
        (earliest..=start).any(|at| text[at..].starts_with(opening))
    })
}

fn describes_value(context: &Context, name: &[u8], value: &[u8]) -> bool {
    let is_name = |listed: &str| match listed.strip_prefix('*') {
        Some(ending) => name.ends_with(ending.as_bytes()),
        None => name == listed.as_bytes(),
    };
    value.len() >= context.shortest
        && any_if_listed(context.names, is_name)
        && any_if_listed(context.beginnings, |beginning| value.starts_with(beginning.as_bytes()))
}

fn describes_place(context: &Context, text: &[u8], span: &Range<usize>, path: &str) -> bool {
    if !context.parent.is_empty() && parent_key(text, span.start) != context.parent.as_bytes() {
        return false;
    }
    let before = text[span.start.saturating_sub(NEAR)..span.start].to_ascii_lowercase();
    let url = &before[run_start(&before, before.len(), NEAR, |byte| !b"\n<>".contains(&byte))..];
    let url = url.trim_end_with(|letter| letter == '"').rsplit_str(" ").next().unwrap_or_default();
    let members = within_braces(text, span).to_ascii_lowercase();
    any_if_listed(context.files, |part| path.to_ascii_lowercase().contains(part))
        && any_if_listed(context.in_url, |part| url.contains_str(part))
        && any_if_listed(context.after, |word| before.contains_str(word))
        && any_if_listed(context.beside, |word| members.contains_str(word))
        && !context.unless.iter().any(|word| before.contains_str(word) || members.contains_str(word))
}

fn any_if_listed(listed: &[&str], holds: impl Fn(&str) -> bool) -> bool {
    listed.is_empty() || listed.iter().any(|item| holds(item))
}

/// The name that the value at `start` is assigned to, in lower case and without punctuation.
fn name_before(text: &[u8], start: usize) -> Vec<u8> {
    let mut before = text[start.saturating_sub(160)..start].to_vec();
    for markup in ["</key>", "<string>", "&quot;"] {
        before = before.replace(markup, " ");
    }
    let end = run_start(&before, before.len(), 40, |byte| !byte.is_ascii_alphanumeric());
    let start = run_start(&before, end, 80, |byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    before[start..end].iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect()
}

/// The text around `span` up to the braces that enclose it, less whatever is nested in other braces.
fn within_braces(text: &[u8], span: &Range<usize>) -> Vec<u8> {
    let mut members = at_this_depth(text[..span.start].iter().rev(), b'}', b'{');
    members.reverse();
    members.extend(at_this_depth(text[span.end..].iter(), b'{', b'}'));
    members
}

fn at_this_depth<'t>(bytes: impl Iterator<Item = &'t u8>, enters: u8, leaves: u8) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut depth = 0;
    for &byte in bytes.take(NEAR) {
        if byte == enters {
            depth += 1;
        } else if byte == leaves && depth == 0 {
            break;
        } else if byte == leaves {
            depth -= 1;
        } else if depth == 0 {
            kept.push(byte);
        }
    }
    kept
}

/// The key of the YAML or JSON mapping that holds the value at `start`.
fn parent_key(text: &[u8], start: usize) -> &[u8] {
    let before = &text[start.saturating_sub(FAR)..start];
    let mut lines = before.rsplit_str("\n");
    let own_line = lines.next().unwrap_or_default();
    let indent = |line: &[u8]| run_end(line, 0, line.len(), |byte| byte == b' ' || byte == b'\t');
    let opening = match own_line.rfind_byteset("{}") {
        Some(brace) if own_line[brace] == b'{' => &own_line[..brace],
        Some(_) => return b"",
        None => {
            let is_content = |line: &[u8]| !matches!(line.trim_ascii(), [] | [b'#', ..]);
            lines.find(|line| indent(line) < indent(own_line) && is_content(line)).unwrap_or_default()
        }
    };
    let end = run_start(opening, opening.len(), 16, |byte| b"\"': {\r".contains(&byte));
    &opening[run_start(opening, end, 64, |byte| byte.is_ascii_alphanumeric())..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_is_found_by_indent_or_by_brace() {
        for text in ["a:\n  b:\n    c: 1\n\n# d\n    e: ", "{\"b\":{\"c\":1,\"e\":", "\"b\": {\r\n  \"e\": "] {
            assert_eq!(parent_key(text.as_bytes(), text.len()), b"b", "{text}");
        }
        assert_eq!(parent_key(b"b:\n  c: 1\ne: ", 13), b"");
    }

    #[test]
    fn members_of_other_objects_are_not_beside_a_value() {
        assert_eq!(within_braces(b"a{b{c}V{d}e}f", &(6..7)), b"be");
    }
}
