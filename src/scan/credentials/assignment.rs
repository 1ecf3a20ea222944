//! Values that are given away by the name they are assigned to, in any language, config format or sentence.

use std::ops::Range;

use base64::Engine;
use bstr::ByteSlice;

use super::{ISSUERS, Issuer};
use crate::scan::context::{run_end, run_start};
use crate::scan::names::{self, Secrecy};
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
pub fn find(text: &[u8], inside: usize, name_end: usize, in_login_file: bool) -> Option<Hit> {
    let (link, after_link) = link(text, name_end)?;
    let span = value(text, after_link)?;
    let value = &text[span.clone()];
    let name_start = run_start(text, inside, LONGEST_NAME, is_name_byte);
    if text[..name_start].ends_with(b":") && text[name_start..].starts_with(b"secret:") {
        // A part of an ARN.
        return None;
    }
    let in_login = in_login_file || link == Link::Follows && is_netrc_entry(text, name_start..name_end);
    if !in_login && (value.len() < 10 || !random::could_be_random(value)) {
        return None;
    }
    let name = with_word_before(text, name_start..name_end);
    let secrecy = names::secrecy(name);
    if secrecy == Secrecy::Harmless || random::is_reference(value) {
        return None;
    }
    let hit = |rule, evidence| Hit::credential(text, span.clone(), rule, evidence);
    if let Some((issuer, rule)) = vendor_rule(name, secrecy, value).filter(|_| link == Link::Assigned) {
        return (!random::is_placeholder(value)).then(|| hit(rule, Evidence::VendorName).issued_by(issuer));
    }
    if is_digest_or_address(value) {
        return None;
    }
    // Prose puts commit ids and other hashes after any word.
    let is_distinct = || value.len() >= 20 && random::mixes_case(value) && value.iter().all(|b| is_name_byte(*b));
    let is_secret = match secrecy {
        Secrecy::Secret if in_login_file => random::is_own_password(value),
        Secrecy::Secret if in_login => random::is_strong_password(value),
        Secrecy::Secret if link == Link::Follows => {
            let is_explicit = text[name_start] == b'-' || name.to_ascii_lowercase().ends_with(b"bearer");
            (is_explicit || is_distinct()) && is_generated(value)
        }
        Secrecy::Secret => is_generated(value),
        Secrecy::Key => matches!(text[..name_start], [.., b'?' | b'&']) && is_distinct() && is_generated(value),
        Secrecy::Silent | Secrecy::Harmless => false,
    };
    is_secret.then(|| hit(if in_login { "login-password" } else { "named-secret" }, Evidence::SecretName))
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
            return Some(after_type(text, at).map_or((Link::Follows, at), |at| (Link::Assigned, skip(at, b" "))));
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

fn value(text: &[u8], at: usize) -> Option<Range<usize>> {
    let at = match text[at..] {
        [b'\\' | b'b' | b'r' | b'u' | b'@', b'"' | b'\'', ..] => at + 1,
        _ => at,
    };
    let quote = text.get(at).copied().filter(|byte| b"\"'`".contains(byte));
    let mut start = at + usize::from(quote.is_some());
    for scheme in [&b"bearer "[..], b"basic ", b"token "] {
        if text.get(start..start + scheme.len()).is_some_and(|word| word.eq_ignore_ascii_case(scheme)) {
            start += scheme.len();
        }
    }
    let mut end = run_end(text, start, LONGEST_VALUE, |byte| match (quote, byte) {
        (_, ..=b' ' | 127.. | b'\\') => false,
        (Some(quote), _) => byte != quote,
        (None, _) => !matches!(
            byte,
            b'"' | b'\'' | b'`' | b',' | b';' | b'&' | b'<' | b'>' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'|'
        ),
    });
    // A translation of "wrong password" begins with a word that only its language makes look random.
    let is_word = text[start..end].iter().skip(1).all(u8::is_ascii_lowercase);
    if quote.is_some() && is_word && matches!(text.get(end), Some(b' ' | 128..)) {
        return None;
    }
    if quote.is_none() {
        if matches!(text.get(end), Some(b'(' | b'[' | b'{')) {
            return None;
        }
        end = run_start(text, end, end - start, |byte| b".:!?*".contains(&byte));
        // Without quotes, `a.b`, `a?b:c` and `!a` are code. A generated value with dots is longer than they get.
        let is_code = |byte: &u8| b".?:".contains(byte);
        if text[start..end].iter().any(is_code)
            && !text[start..end].split(is_code).any(|part| part.len() >= 16 && random::looks_random(part))
        {
            return None;
        }
    }
    (end > start).then_some(start..end)
}

fn is_netrc_entry(text: &[u8], name: Range<usize>) -> bool {
    let before = &text[name.start.saturating_sub(200)..name.start];
    &text[name] == b"password"
        && before
            .fields_with(char::is_whitespace)
            .collect::<Vec<_>>()
            .rchunks(4)
            .next()
            .is_some_and(|words| matches!(words, [b"machine", _, b"login", _]))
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

fn vendor_rule(name: &[u8], secrecy: Secrecy, value: &[u8]) -> Option<(&'static Issuer, &'static str)> {
    let lower = name.to_ascii_lowercase();
    let words: Vec<_> = names::words(name).collect();
    let mentions = |context: &&str| {
        words.iter().any(|word| {
            let end = word.start + context.len();
            let is_whole = context.len() > 4 || words.iter().any(|word| word.end == end);
            lower[word.start..].starts_with(context.as_bytes())
                && is_whole
                && (secrecy >= Secrecy::Key || end == name.len())
        })
    };
    let mut issuers = ISSUERS.iter().filter(|issuer| issuer.context.iter().any(mentions));
    issuers.find_map(|issuer| Some((issuer, issuer.named.iter().find(|shape| shape.is(value))?.rule)))
}
