//! Reads one setting's value, in any config format. Unlike a generated key, a password may hold any mark.

use std::ops::Range;

use bstr::ByteSlice;

use super::file::{File, Role};
use crate::scan::context::{run_end, run_start};

const LONGEST_NAME: usize = 64;
const LONGEST_VALUE: usize = 256;

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// In quotes or between tags.
    Quoted,
    Bare,
    /// After a space alone, as in rc files, command lines and prose.
    Spaced,
    /// Between tags that declare this encoding, as FileZilla writes it.
    Base64,
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

pub fn name_around(text: &[u8], inside: usize) -> Range<usize> {
    run_start(text, inside, LONGEST_NAME, is_name_byte)..run_end(text, inside, LONGEST_NAME, is_name_byte)
}

pub fn value_after(text: &[u8], name_end: usize) -> Option<(Form, Range<usize>)> {
    const BASE64_TAG: &[u8] = b" encoding=\"base64\">";
    let skip = |at, bytes: &[u8]| run_end(text, at, 40, |byte| bytes.contains(&byte));
    let closed = skip(name_end, b"\"']");
    let at = skip(closed, b" \t");
    let next_word = skip(at, b"\r\n \t");
    let (form, start) = match &text[at..] {
        _ if text[name_end..].starts_with(BASE64_TAG) => {
            return Some((Form::Base64, element(text, name_end + BASE64_TAG.len())?));
        }
        [b'>', ..] => return Some((Form::Quoted, element(text, at + 1)?)),
        [b'=', b'=', ..] | [b':', b':' | b'/', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (Form::Bare, skip(at + 2, b" \t")),
        [b'=' | b':', ..] => (Form::Bare, skip(at + 1, b" \t")),
        // PHP's `define('NAME', 'value')`.
        [b',', ..] if text[..name_around(text, name_end).start].trim_end_with(is_opening).ends_with(b"define") => {
            (Form::Bare, skip(at + 1, b" "))
        }
        // The name and the value are two attributes, or two lines of a Kubernetes `env` entry.
        _ if text[next_word..].starts_with(b"value=") || text[next_word..].starts_with(b"value:") => {
            (Form::Bare, skip(next_word + 6, b" "))
        }
        _ if at > closed && closed == name_end => (Form::Spaced, at),
        _ => return None,
    };
    match text.get(start)? {
        quote @ (b'"' | b'\'') => {
            let end = run_end(text, start + 1, LONGEST_VALUE, |byte| byte != *quote && byte >= b' ');
            let form = if form == Form::Spaced { form } else { Form::Quoted };
            (text.get(end) == Some(quote) && end > start + 1).then_some((form, start + 1..end))
        }
        _ => Some((form, bare(text, start)?)),
    }
}

fn is_opening(letter: char) -> bool {
    "('\" ".contains(letter)
}

fn element(text: &[u8], start: usize) -> Option<Range<usize>> {
    let end = run_end(text, start, LONGEST_VALUE, |byte| byte != b'<' && byte >= b' ');
    (end > start && text[end..].starts_with(b"</")).then_some(start..end)
}

fn bare(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut end = run_end(text, start, LONGEST_VALUE, |byte| byte > b' ' && !b"\"'`;,<\\".contains(&byte));
    let value = &text[start..end];
    if value.find_byteset("([{").is_some() {
        return None;
    }
    // In a URL's query, the next parameter.
    if let Some(next) = value.find_byte(b'=').and_then(|equals| value[..equals].rfind_byte(b'&')) {
        end = start + next;
    }
    end = run_start(text, end, end - start, |byte| b")]}".contains(&byte));
    (end > start).then_some(start..end)
}

/// Whether the value is text, as opposed to an expression or the next word of a sentence.
pub fn is_literal(text: &[u8], name: &Range<usize>, form: Form, file: &File) -> bool {
    let line = &text[run_start(text, name.start, 400, |byte| byte != b'\n')..name.start];
    match form {
        Form::Quoted | Form::Base64 => true,
        Form::Bare if file.is_code => {
            let is_in_string = |quote: &u8| line.iter().filter(|byte| *byte == quote).count() % 2 == 1;
            text.get(name.end) == Some(&b'=') && b"\"'`".iter().any(is_in_string)
        }
        Form::Bare => true,
        Form::Spaced if text[name.clone()].starts_with(b"--") => true,
        Form::Spaced if file.role == Role::Credentials => {
            let is_login_line = ["user", "login"].iter().any(|word| line.contains_str(word));
            line.trim_ascii().is_empty() || (is_login_line && !line.contains(&b'#'))
        }
        Form::Spaced => file.role == Role::Config && line.trim_ascii().is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of(rest: &str) -> Option<String> {
        let text = format!("name{rest}");
        value_after(text.as_bytes(), 4).map(|(_, span)| text[span].to_string())
    }

    #[test]
    fn a_value_keeps_its_marks() {
        for rest in ["=a&b!", "': 'a&b!',", ">a&b!</name>", "=a&b!&ssl=1", " a&b!\r\n", "\" value=\"a&b!\""] {
            assert_eq!(value_of(rest).as_deref(), Some("a&b!"), "{rest}");
        }
        for rest in [" == a", "=\na", " = read(a)", "=\"a", "', 'a'", "="] {
            assert_eq!(value_of(rest), None, "{rest}");
        }
    }
}
