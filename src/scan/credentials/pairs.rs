//! Records in which the name and the value are separate members, as in `{"name": "TOKEN", "value": "…"}`, and
//! declarations whose value is a member of a block, as a Terraform variable's default is.

use std::ops::Range;

use super::syntax::{skip, skip_back};
use crate::model::rules::{Words, positions};
use crate::scan::context::{run_end, run_start};

/// How far from the name the value's member may begin.
const REACH: usize = 500;
const QUOTES: &[u8] = b"\"'\\";
const SPACE: &[u8] = b" \t\r\n";

/// Where the value that belongs to `name` starts.
pub fn value_for(text: &[u8], name: &Range<usize>) -> Option<usize> {
    let closed = skip(text, name.end, QUOTES);
    if text[closed..].starts_with(b"</") {
        return in_next_element(text, name);
    }
    if let Some(label) = name_label(text, name.start) {
        return in_record(text, label, closed);
    }
    in_declaration(text, name, closed)
}

/// Where the value of a member with one of `labels` starts, in the brackets that surround `at`.
pub fn member_near(text: &[u8], at: usize, labels: &Words) -> Option<usize> {
    let record = record_start(text, at);
    member_from(text, at, labels).or_else(|| member_from(&text[..at], record, labels))
}

/// The label of the member whose value starts at `name`, if it is one such as `name` or `key`.
fn name_label(text: &[u8], name: usize) -> Option<Range<usize>> {
    let after_operator = skip_back(text, name, b"\"'\\ ");
    let operator = skip_back(text, after_operator, b":=>");
    if operator == after_operator {
        return None;
    }
    let end = skip_back(text, operator, b"\"'\\ ");
    let start = run_start(text, end, 24, is_label_byte);
    is_one_of(&text[start..end], &positions::NAME_LABELS).then_some(start..end)
}

fn in_record(text: &[u8], label: Range<usize>, after_name: usize) -> Option<usize> {
    let line = skip_back(text, label.start, b" -");
    let starts_line = line == 0 || text[line - 1] == b'\n';
    let is_yaml = starts_line && text[label.end] == b':' && text.get(after_name) != Some(&b',');
    if is_yaml {
        return in_yaml_item(text, line, label.start - line);
    }
    member_near(text, after_name, &positions::VALUE_LABELS).or_else(|| in_own_element(text, after_name))
}

/// In the YAML mapping that has a member at `column` of the line that starts at `line`.
fn in_yaml_item(text: &[u8], line: usize, column: usize) -> Option<usize> {
    let opens_item = |line: usize| text[line..skip(text, line, b" -")].contains(&b'-');
    let mut first = line;
    while first > 0 && line - first < REACH && !opens_item(first) {
        let above = run_start(text, first - 1, REACH, |byte| byte != b'\n');
        if skip(text, above, b" -") - above < column {
            break;
        }
        first = above;
    }
    in_yaml_mapping(text, first, column)
}

fn in_yaml_mapping(text: &[u8], first_line: usize, column: usize) -> Option<usize> {
    let mut line = first_line;
    while line < text.len().min(first_line + 2 * REACH) {
        let margin: &[u8] = if line == first_line { b" -" } else { b" " };
        let indent = skip(text, line, margin) - line;
        if indent < column {
            return None;
        }
        if indent == column
            && let Some(value) = member_at(text, line + indent, &positions::VALUE_LABELS)
        {
            return Some(value);
        }
        line = run_end(text, line, REACH, |byte| byte != b'\n') + 1;
    }
    None
}

/// `variable "NAME" { default = … }`, `"NAME": { "value": … }`, and the same in YAML.
fn in_declaration(text: &[u8], name: &Range<usize>, closed: usize) -> Option<usize> {
    let after = skip(text, closed, b" :=");
    let is_quoted = closed > name.end;
    let has_operator = text[closed..after].iter().any(|byte| *byte != b' ');
    match text.get(after)? {
        b'{' if is_quoted || has_operator || text[..name.start].ends_with(b"variable ") => {
            member_from(text, after + 1, &positions::VALUE_LABELS)
        }
        b'\r' | b'\n' if text[closed] == b':' => {
            let own_indent = name.start - skip_back(text, name.start, b" -");
            let line = skip(text, after, b"\r\n");
            let column = skip(text, line, b" ") - line;
            if column > own_indent { in_yaml_mapping(text, line, column) } else { None }
        }
        _ => None,
    }
}

/// `<key>NAME</key><string>…`, and `<name>NAME</name>` with a `<value>` among its siblings.
fn in_next_element(text: &[u8], name: &Range<usize>) -> Option<usize> {
    let tag_end = text[..name.start].strip_suffix(b">")?.len();
    let tag_start = run_start(text, tag_end, 24, is_label_byte);
    let tag = &text[tag_start..tag_end];
    if !is_one_of(tag, &positions::NAME_LABELS) {
        return None;
    }
    let after = text.len().min(name.end + tag.len() + "</>".len());
    let next = skip(text, after, SPACE);
    if text[next..].starts_with(b"<string>") {
        return Some(next + "<string>".len());
    }
    value_element_from(text, after).or_else(|| value_element_before(text, tag_start))
}

/// The content of the first `<value>` among the simple elements that follow one another from `at`.
fn value_element_from(text: &[u8], mut at: usize) -> Option<usize> {
    for _sibling in 0..5 {
        let open = skip(text, at, SPACE);
        let tag = text[open..].strip_prefix(b"<")?;
        let tag = &tag[..run_end(tag, 0, 24, is_label_byte)];
        let content = open + tag.len() + "<>".len();
        if tag.is_empty() || content > text.len() || is_one_of(tag, &positions::NAME_LABELS) {
            return None;
        }
        if is_one_of(tag, &positions::VALUE_LABELS) {
            return Some(skip(text, content, SPACE));
        }
        let close = run_end(text, content, REACH, |byte| byte != b'<');
        at = text.len().min(close + tag.len() + "</>".len());
    }
    None
}

/// The content of a `<value>` that ends just before the tag whose name starts at `tag`.
fn value_element_before(text: &[u8], tag: usize) -> Option<usize> {
    let end = skip_back(text, tag, b"< \t\r\n");
    let content_end = text[..end].strip_suffix(b"</value>")?.len();
    Some(run_start(text, content_end, REACH, |byte| byte != b'>'))
}

/// `<entry key="NAME">…`, and `<property name="NAME"><value>…`.
fn in_own_element(text: &[u8], after_name: usize) -> Option<usize> {
    let end = run_end(text, after_name, 100, |byte| !b"<>\n".contains(&byte));
    if text.get(end) != Some(&b'>') || b"/=".contains(&text[end - 1]) {
        return None;
    }
    let content = skip(text, end + 1, SPACE);
    if text[content..].starts_with(b"<") { value_element_from(text, content) } else { Some(content) }
}

/// The place after the bracket or the blank line that opens the record around `at`.
fn record_start(text: &[u8], at: usize) -> usize {
    let earliest = at.saturating_sub(REACH);
    let mut depth = 0;
    for place in (earliest..at).rev() {
        match text[place] {
            b'}' | b']' | b')' => depth += 1,
            b'{' | b'[' | b'(' | b'<' if depth == 0 => return place + 1,
            b'{' | b'[' | b'(' => depth -= 1,
            b'\n' if text[..place].ends_with(b"\n") => return place + 1,
            _ => {}
        }
    }
    earliest
}

/// The value of the first member with one of `labels` between `from` and the end of its record.
fn member_from(text: &[u8], from: usize, labels: &Words) -> Option<usize> {
    let mut depth = 0;
    let mut at = from;
    while at < text.len().min(from + REACH) {
        match text[at] {
            // Another member's text may hold anything.
            b'"' if matches!(text[..at], [.., b':' | b'='] | [.., b':' | b'=', b' ']) => {
                at = run_end(text, at + 1, REACH, |byte| byte != b'"' && byte != b'\n');
            }
            // A TOML table's heading.
            b'[' if text[..at].ends_with(b"\n") => return None,
            b'{' | b'[' | b'(' => depth += 1,
            b'}' | b']' | b')' if depth == 0 => return None,
            b'}' | b']' | b')' => depth -= 1,
            b'>' if text[..at].last().is_some_and(|before| b"\"'/".contains(before)) => return None,
            byte if depth == 0 && is_label_byte(byte) => {
                if let Some(value) = member_at(text, at, labels) {
                    return Some(value);
                }
                at = run_end(text, at, REACH, is_label_byte);
                continue;
            }
            _ => {}
        }
        at += 1;
    }
    None
}

/// Where the value starts, if a member with one of `labels` starts at `at`.
fn member_at(text: &[u8], at: usize, labels: &Words) -> Option<usize> {
    let end = run_end(text, at, 24, is_label_byte);
    let operator = skip(text, end, b"\"'\\ ");
    let has_operator = matches!(text.get(operator), Some(b':' | b'='));
    (has_operator && is_one_of(&text[at..end], labels)).then(|| skip(text, operator + 1, b"> \t"))
}

fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_one_of(label: &[u8], labels: &Words) -> bool {
    labels.iter().any(|listed| label.eq_ignore_ascii_case(listed.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of_n(text: &str) -> Option<&str> {
        let name = text.find("N1").unwrap();
        value_for(text.as_bytes(), &(name..name + 2)).map(|at| text[at..].trim_start_matches('"'))
    }

    #[test]
    fn a_value_is_found_on_either_side_of_its_name() {
        for text in [r#"{"value":"V","a":[1],"name":"N1"}"#, "- value: V\n  name: N1", "<a key=\"N1\" b=\"\">V</a>"] {
            assert!(value_of_n(text).is_some_and(|value| value.starts_with('V')), "{text}");
        }
    }

    #[test]
    fn the_value_of_a_neighbouring_or_inner_record_is_not_taken() {
        for text in [
            r#"[{"value":"V"},{"name":"N1","a":{"value":"V"}},{"value":"V"}]"#,
            "- value: V\n- name: N1\n  a:\n    value: V\n- value: V",
            "<a value=\"V\"/><a name=\"N1\"/><a value=\"V\"/>",
        ] {
            assert_eq!(value_of_n(text), None, "{text}");
        }
    }
}
