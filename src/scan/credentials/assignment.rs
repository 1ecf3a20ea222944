//! Values that are given away by the name they are assigned to, in any language, config format or sentence.

use std::ops::Range;

use base64::Engine;
use bstr::ByteSlice;

use super::{FORMATS, FileKind};
use crate::model::issuer::Issuer;
use crate::model::names::{self, Secrecy};
use crate::scan::context::{run_end, run_start};
use crate::scan::{Evidence, Hit, decode, random};

const LONGEST_NAME: usize = 64;
const LONGEST_VALUE: usize = 2048;

#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// An operator, a tag or a call ties the value to the name.
    Assigned,
    /// Only a space does, as in prose, `.netrc` and command lines.
    Follows,
}

pub fn name_end(text: &[u8], from: usize) -> usize {
    run_end(text, from, LONGEST_NAME, is_name_byte)
}

/// The credential assigned to the name that runs through `inside` and ends at `name_end`.
pub fn find(text: &[u8], inside: usize, name_end: usize, file: FileKind) -> Option<Hit> {
    let (link, after_link) = link(text, name_end)?;
    let span = value(text, after_link)?;
    let value = &text[span.clone()];
    let name_start = run_start(text, inside, LONGEST_NAME, is_name_byte);
    let (before_name, from_name) = text.split_at(name_start);
    let is_part_of_arn = before_name.ends_with(b":") && from_name.starts_with(b"secret:");
    if is_part_of_arn {
        return None;
    }
    let in_login = file == FileKind::Logins || (link == Link::Follows && is_netrc_entry(text, name_start..name_end));
    if !in_login && (value.len() < 10 || !random::could_be_random(value)) {
        return None;
    }
    let name = with_word_before(text, name_start..name_end);
    let secrecy = names::secrecy(name);
    if secrecy == Secrecy::Harmless || random::is_reference(value) {
        return None;
    }
    if link == Link::Assigned
        && let Some((issuer, rule)) = vendor_rule(name, secrecy, value)
    {
        let is_real = !random::is_placeholder(value);
        return is_real.then(|| Hit::credential(text, span, rule, Evidence::VendorName).issued_by(issuer));
    }
    if is_digest_or_address(value) {
        return None;
    }
    let is_secret = match secrecy {
        Secrecy::Secret if file == FileKind::Logins => random::is_own_password(value),
        Secrecy::Secret if in_login => random::is_strong_password(value),
        Secrecy::Secret if link == Link::Follows => {
            let is_explicit = from_name.starts_with(b"-") || name.to_ascii_lowercase().ends_with(b"bearer");
            (is_explicit || is_unlike_a_hash(value)) && is_generated(value)
        }
        Secrecy::Secret => is_generated(value),
        Secrecy::Key => {
            let in_query = matches!(before_name, [.., b'?' | b'&']);
            in_query && is_unlike_a_hash(value) && is_generated(value)
        }
        Secrecy::Silent | Secrecy::Harmless => false,
    };
    let rule = if in_login { "login-password" } else { "named-secret" };
    is_secret.then(|| Hit::credential(text, span, rule, Evidence::SecretName))
}

/// Prose puts commit ids and other hashes after any word, so there a value has to show more.
fn is_unlike_a_hash(value: &[u8]) -> bool {
    value.len() >= 20 && random::mixes_case(value) && value.iter().all(|byte| is_name_byte(*byte))
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// In "API key" and "next token", the word before belongs to the name.
fn with_word_before(text: &[u8], name: Range<usize>) -> &[u8] {
    let is_one_word = text[name.clone()].iter().all(u8::is_ascii_alphabetic);
    let start = match text[..name.start] {
        [.., b'a'..=b'z' | b'A'..=b'Z', b' '] if is_one_word => {
            run_start(text, name.start - 1, 20, |b| b.is_ascii_alphabetic())
        }
        _ => name.start,
    };
    &text[start..name.end]
}

/// How what follows a name leads to a value, and where that starts.
fn link(text: &[u8], name_end: usize) -> Option<(Link, usize)> {
    let skip = |at, bytes: &[u8]| run_end(text, at, 40, |byte| bytes.contains(&byte));
    let closed = skip(name_end, b"\"'`]*\\");
    let at = skip(closed, b" \t");
    let is_quote = |at: usize| matches!(text.get(at), Some(b'"' | b'\'' | b'`' | b'\\'));
    let after = match &text[at..] {
        [b'=', b'=', ..] | [b':', b':', ..] | [b':', b'/', b'/', ..] => return None,
        [b':' | b'?', b'=', ..] | [b'=', b'>', ..] => at + 2,
        [b'=', ..] => at + 1,
        [b'>', ..] if at == name_end => at + 1,
        [b':', ..] => after_type(text, at + 1).unwrap_or(skip(at + 1, b"*")),
        [b',', ..] if closed > name_end && is_quote(skip(at + 1, b" ")) => at + 1,
        [b'(', ..] if at == name_end && is_quote(at + 1) => at + 1,
        // The name and the value are two attributes, or two lines of a Kubernetes `env` entry.
        _ if text[skip(at, b"\r\n \t")..].starts_with(b"value") => return link(text, skip(at, b"\r\n \t") + 5),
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
fn value(text: &[u8], at: usize) -> Option<Range<usize>> {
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
    for scheme in [&b"bearer "[..], b"basic ", b"token "] {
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
    if is_code { None } else { Some(start..end) }
}

/// Whether `name` is the last word of `machine HOST login USER password`.
fn is_netrc_entry(text: &[u8], name: Range<usize>) -> bool {
    if &text[name.clone()] != b"password" {
        return false;
    }
    let before = &text[name.start.saturating_sub(200)..name.start];
    let words: Vec<&[u8]> = before.fields_with(char::is_whitespace).collect();
    matches!(words[..], [.., b"machine", _, b"login", _])
}

/// Hashes, public keys, paths and URLs, which secret-sounding names often hold.
fn is_digest_or_address(value: &[u8]) -> bool {
    const BEGINNINGS: [&str; 17] = [
        "sha1", "sha256", "sha384", "sha512", "md5", "pbkdf2", "argon2", "bcrypt", "scrypt", "{SHA", "{SSHA", "ENC[",
        "ssh-", "pk_", "arn:", "./", "~/",
    ];
    let is_crypt = value.starts_with(b"$") && value.iter().filter(|byte| **byte == b'$').count() >= 3;
    let is_path =
        value.starts_with(b"/") && !value[1..].split(|byte| *byte == b'/').next().is_some_and(random::mixes_case);
    let is_ledger_address = value.len() == 42 && value.starts_with(b"0x");
    is_crypt
        || is_path
        || is_ledger_address
        || value.contains_str("://")
        || BEGINNINGS.iter().any(|start| value.starts_with(start.as_bytes()))
}

fn is_generated(value: &[u8]) -> bool {
    // Basic auth, Docker logins and Kubernetes secrets are base64, which makes any text look random.
    match decode::BASE64.decode(value) {
        Ok(plain) if plain.iter().all(|byte| byte.is_ascii_graphic() || b" \n".contains(byte)) => {
            let password = plain.trim().rsplit(|byte| *byte == b':').next().unwrap_or_default();
            !plain.starts_with(b"{") && !password.contains(&b' ') && random::is_strong_password(password)
        }
        _ => {
            value.len() >= 12
                && !value.starts_with(b"eyJ")
                && random::looks_random(value)
                && !random::is_placeholder(value)
        }
    }
}

/// The vendor that `name` mentions and that has a format like `value`, and that format's rule.
fn vendor_rule(name: &[u8], secrecy: Secrecy, value: &[u8]) -> Option<(&'static Issuer, &'static str)> {
    let lower = name.to_ascii_lowercase();
    let words: Vec<_> = names::words(name).collect();
    let mentions_at = |start: usize, vendor: &str| {
        if !lower[start..].starts_with(vendor.as_bytes()) {
            return false;
        }
        // A short name may begin other words by chance.
        let end = start + vendor.len();
        let is_whole = vendor.len() > 4 || words.iter().any(|word| word.end == end);
        is_whole && (secrecy >= Secrecy::Key || end == name.len())
    };
    for formats in FORMATS {
        let is_mentioned =
            formats.context.iter().any(|vendor| words.iter().any(|word| mentions_at(word.start, vendor)));
        if is_mentioned && let Some(shape) = formats.named.iter().find(|shape| shape.is(value)) {
            return Some((formats.issuer, shape.rule));
        }
    }
    None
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
        for rest in ["=V1;", "\": \"V1\"", ": &str = \"V1\"", " => 'V1'", ">V1</a>", ": Bearer V1", " is V1."] {
            assert_eq!(value_after(rest), Some("V1"), "{rest}");
        }
    }

    #[test]
    fn a_comparison_a_call_and_a_field_are_no_values() {
        for rest in [" == V1", "::V1", " = read(V1)", " = self.token", "://V1", ": \"Falsches Passwort\""] {
            assert_eq!(value_after(rest), None, "{rest}");
        }
    }
}
