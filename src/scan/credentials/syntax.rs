//! How a name leads to a value, and where that value ends, in any language, config format or sentence.

use std::ops::Range;

use crate::scan::context::{run_end, run_start};
use crate::scan::random;

const LONGEST_NAME: usize = 64;
const LONGEST_VALUE: usize = 2048;
const LONGEST_PASSWORD: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// An operator, a tag or a call ties the value to the name.
    Assigned,
    /// Only a space does, as in prose, `.netrc` and command lines.
    Follows,
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// The name that holds `part`.
pub fn name_around(text: &[u8], part: Range<usize>) -> Range<usize> {
    run_start(text, part.start, LONGEST_NAME, is_name_byte)..run_end(text, part.end, LONGEST_NAME, is_name_byte)
}

/// The place after a short run of `bytes`.
pub fn skip(text: &[u8], at: usize, bytes: &[u8]) -> usize {
    run_end(text, at, 80, |byte| bytes.contains(&byte))
}

/// Where a short run of `bytes` that ends at `at` begins.
pub fn skip_back(text: &[u8], at: usize, bytes: &[u8]) -> usize {
    run_start(text, at, 80, |byte| bytes.contains(&byte))
}

/// How what follows a name leads to a value, and where that starts.
pub fn link(text: &[u8], name_end: usize) -> Option<(Link, usize)> {
    let skip = |at, bytes: &[u8]| run_end(text, at, 40, |byte| bytes.contains(&byte));
    let closed = skip(name_end, b"\"'`]*\\");
    let at = skip(closed, b" \t");
    let is_quote = |at: usize| matches!(text.get(at), Some(b'"' | b'\'' | b'`' | b'\\'));
    let after = match &text[at..] {
        [b'=', b'=', ..] | [b':', b':', ..] | [b':', b'/', b'/', ..] => return None,
        // The shell's `${NAME:-default}`.
        [b':', b'-', ..] if at == name_end => at + 2,
        [b':' | b'?', b'=', ..] | [b'=', b'>', ..] | [b'<', b'-', ..] => at + 2,
        [b'=', ..] => at + 1,
        [b'>', ..] if at == name_end => at + 1,
        [b':', ..] => after_type(text, at + 1).unwrap_or(skip(at + 1, b"*")),
        [b',', ..] if closed > name_end && is_quote(skip(at + 1, b" ")) => at + 1,
        [b'(', ..] if at == name_end && is_quote(at + 1) => at + 1,
        // The name and the value are two attributes, or two lines of a Kubernetes `env` entry.
        _ if text[skip(at, b"\r\n \t")..].starts_with(b"value") && !text[..name_end].ends_with(b"value") => {
            return link(text, skip(at, b"\r\n \t") + 5);
        }
        [b'i', b's', b' ' | b':', ..] if at > closed => return Some((Link::Follows, skip(at + 2, b": "))),
        _ if at > closed => {
            return match after_type(text, at) {
                Some(after) => Some((Link::Assigned, skip(after, b" "))),
                None => Some((Link::Follows, at)),
            };
        }
        _ => return None,
    };
    let on_this_line = skip(after, b" \t");
    let on_next_line = skip(skip(on_this_line, b"("), b"\r\n \t");
    Some((Link::Assigned, if is_quote(on_next_line) { on_next_line } else { on_this_line }))
}

/// The place after `&str =` or `string =`.
fn after_type(text: &[u8], at: usize) -> Option<usize> {
    let end = run_end(text, at, 24, |byte| byte.is_ascii_alphabetic() || b" &'[]?".contains(&byte));
    (text[end..].starts_with(b"= ") && text[end - 1] == b' ').then_some(end + 1)
}

/// The value that starts at `at`, without its quotes and without a scheme such as "Bearer".
pub fn value(text: &[u8], at: usize) -> Option<Range<usize>> {
    // An escaped quote, or a prefix as in b"…" and r'…'.
    let at = match text[at..] {
        [b'\\' | b'b' | b'r' | b'u' | b'@', b'"' | b'\'', ..] => at + 1,
        _ => at,
    };
    let span = match text.get(at) {
        Some(quote @ (b'"' | b'\'' | b'`')) => quoted_value(text, after_scheme(text, at + 1), *quote)?,
        _ => bare_value(text, after_scheme(text, at))?,
    };
    if span.is_empty() { None } else { Some(span) }
}

fn after_scheme(text: &[u8], mut at: usize) -> usize {
    for scheme in [&b"bearer "[..], b"basic ", b"token ", b"base64:"] {
        if text.get(at..at + scheme.len()).is_some_and(|word| word.eq_ignore_ascii_case(scheme)) {
            at += scheme.len();
        }
    }
    at
}

fn quoted_value(text: &[u8], start: usize, quote: u8) -> Option<Range<usize>> {
    let end = run_end(text, start, LONGEST_VALUE, |byte| byte.is_ascii_graphic() && byte != b'\\' && byte != quote);
    // A translation of "wrong password" begins with a word that only its language makes look random.
    let is_word = text[start..end].iter().skip(1).all(u8::is_ascii_lowercase);
    let sentence_goes_on = matches!(text.get(end), Some(b' ' | 128..));
    if is_word && sentence_goes_on { None } else { Some(start..end) }
}

fn bare_value(text: &[u8], start: usize) -> Option<Range<usize>> {
    let is_quote = |byte| matches!(byte, b'"' | b'\'' | b'`' | b'\\');
    let is_bracket = |byte| matches!(byte, b'<' | b'>' | b'(' | b')' | b'[' | b']' | b'{' | b'}');
    let ends_value = |byte| is_quote(byte) || is_bracket(byte) || matches!(byte, b',' | b';' | b'&' | b'|');
    let end = run_end(text, start, LONGEST_VALUE, |byte| byte.is_ascii_graphic() && !ends_value(byte));
    let is_call_or_index = matches!(text.get(end), Some(b'(' | b'[' | b'{'));
    if is_call_or_index {
        return None;
    }
    let end = run_start(text, end, end - start, |byte| b".:!?*".contains(&byte));
    // Without quotes, `a.b` and `a?b:c` are code. A generated value with dots has a part that is longer than theirs.
    let value = &text[start..end];
    let is_operator = |byte: &u8| b".?:".contains(byte);
    let is_generated_part = |part: &[u8]| part.len() >= 16 && random::looks_random(part);
    let is_code = value.iter().any(is_operator) && !value.split(is_operator).any(is_generated_part);
    // Among parameters, a word or three is a type or a variable, in whatever language.
    let is_among_parameters = matches!(text.get(end), Some(b',' | b')'));
    let has_few_words = value.iter().filter(|byte| byte.is_ascii_uppercase()).count() * 5 <= value.len();
    let is_name =
        is_among_parameters && has_few_words && random::mixes_case(value) && value.iter().all(u8::is_ascii_alphabetic);
    if is_code || is_name { None } else { Some(start..end) }
}

/// The value at `at`, if it stands in quotes and fills them.
pub fn literal(text: &[u8], at: usize) -> Option<Range<usize>> {
    let opening = skip(text, at, b"bru@\\");
    let quote = text.get(opening).filter(|byte| b"\"'`".contains(byte))?;
    let span = value(text, opening)?;
    let is_closed = text.get(skip(text, span.end, b"\\")) == Some(quote);
    is_closed.then_some(span)
}

/// All that stands between the quote at `at` and its partner on the same line, spaces and escapes included.
pub fn quoted(text: &[u8], at: usize) -> Option<Range<usize>> {
    let quote = *text.get(at).filter(|byte| b"\"'".contains(byte))?;
    let mut end = at + 1;
    while end <= at + LONGEST_PASSWORD {
        match *text.get(end)? {
            byte if byte == quote => return (end > at + 1).then_some(at + 1..end),
            // YAML and the shell have no escapes between single quotes.
            b'\\' if quote == b'"' => end += 2,
            ..b' ' => return None,
            _ => end += 1,
        }
    }
    None
}

/// A long quoted value drawn from all of ASCII, as WordPress's keys and salts are. It may hold spaces, and spell
/// `${…}` by chance.
pub fn scrambled_literal(text: &[u8], at: usize) -> Option<Range<usize>> {
    let quote = *text.get(at).filter(|byte| b"\"'".contains(byte))?;
    let end = run_end(text, at + 1, 65, |byte| matches!(byte, b' '..=b'~') && byte != quote);
    let value = &text[at + 1..end];
    if value.len() != 64 || text.get(end) != Some(&quote) {
        return None;
    }
    let marks = (b'!'..=b'~').filter(|mark| mark.is_ascii_punctuation() && value.contains(mark)).count();
    (marks >= 8 && random::mixes_case(value) && random::looks_random(value)).then_some(at + 1..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value that follows a name, where `rest` is the text after the name.
    fn value_after(rest: &str) -> Option<&str> {
        let text = format!("name{rest}");
        let (_, start) = link(text.as_bytes(), 4)?;
        let span = value(text.as_bytes(), start)?;
        Some(&rest[span.start - 4..span.end - 4])
    }

    #[test]
    fn a_value_is_found_behind_any_languages_assignment() {
        for rest in ["=V1;", "\": \"V1\"", ": &str = \"V1\"", " => 'V1'", ">V1</a>", ": Bearer V1", " is V1.", ":-V1}"]
        {
            assert_eq!(value_after(rest), Some("V1"), "{rest}");
        }
    }

    #[test]
    fn a_run_of_value_labels_is_not_followed() {
        let text = format!("name{}=V1", " value".repeat(100_000));
        assert!(link(text.as_bytes(), 4).is_some_and(|(_, start)| start < 20));
    }

    #[test]
    fn a_comparison_a_call_and_a_field_are_no_values() {
        for rest in [" == V1", "::V1", " = read(V1)", " = self.token", "://V1", ": \"Falsches Passwort\""] {
            assert_eq!(value_after(rest), None, "{rest}");
        }
    }
}
