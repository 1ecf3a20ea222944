//! Secrets that only their place among the arguments of a well-known function or program gives away.

use std::ops::Range;

use bstr::ByteSlice;

use super::generated;
use super::syntax::{self, is_name_byte, skip};
use crate::model::rules::positions::{self, Call, Command};
use crate::scan::context::{char_before, continues_word, run_end};
use crate::scan::{Evidence, Hit, random};

/// How far from the function's or the program's name an argument may begin.
const REACH: usize = 400;

/// The secret in the call whose arguments begin at `from`.
pub fn in_call(text: &[u8], from: usize, call: &Call) -> Option<Hit> {
    let mut at = from;
    for _earlier in 1..call.argument {
        at = next_argument(text, at)?;
    }
    let start = skip(text, at, b" \t\r\n");
    let start = if text[start..].starts_with(b"key=") { start + "key=".len() } else { start };
    let span = syntax::literal(text, start)?;
    let value = &text[span.clone()];
    let is_generated = if call.is_password { generated::is_secret(value) } else { generated::is_key(value) };
    let is_real = is_generated && !random::is_reference(value) && !generated::is_digest_or_address(value);
    is_real.then(|| Hit::credential(text, span, "secret-argument", Evidence::SecretName))
}

/// The place after the comma that ends the argument at `from`.
fn next_argument(text: &[u8], from: usize) -> Option<usize> {
    let mut depth = 0;
    let mut quote = None;
    for (offset, byte) in text[from..].iter().copied().take(REACH).enumerate() {
        match byte {
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => {}
            b'"' | b'\'' | b'`' => quote = Some(byte),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth == 0 => return None,
            b')' | b']' | b'}' => depth -= 1,
            b',' if depth == 0 => return Some(from + offset + 1),
            _ => {}
        }
    }
    None
}

/// The password in the command line that begins with `program`.
pub fn in_command(text: &[u8], program: Range<usize>, command: &Command) -> Option<Hit> {
    if continues_word(char_before(text, program.start)) {
        return None;
    }
    let words = words(text, program.end);
    let span = password(text, &words, command)?;
    let value = &text[span.clone()];
    let line = &text[program.start..words.last()?.end];
    let is_local = positions::LOCAL_HOSTS.iter().any(|host| line.contains_str(host));
    let is_chosen = !is_local && random::is_strong_password(value);
    let is_expanded = value.starts_with(b"$") || value.contains_str("$(");
    let is_real = (is_chosen || generated::is_secret(value))
        && !is_expanded
        && !random::is_reference(value)
        && !generated::is_digest_or_address(value);
    is_real.then(|| Hit::credential(text, span, "login-password", Evidence::Structure))
}

/// The words from `at` to the end of the command, with their quotes.
fn words(text: &[u8], mut at: usize) -> Vec<Range<usize>> {
    let limit = text.len().min(at + REACH);
    let mut words = Vec::new();
    while at < limit {
        match text[at..] {
            [b' ' | b'\t', ..] => at += 1,
            [b'\\', b'\n', ..] => at += 2,
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\r' | b'\n' | b';' | b'|' | b'&' | b'`', ..] => break,
            _ => {
                let end = run_end(text, at + 1, REACH, |byte| !byte.is_ascii_whitespace());
                words.push(at..end);
                if text[end - 1] == b';' {
                    break;
                }
                at = end;
            }
        }
    }
    words
}

/// The value of the first option that takes the password.
fn password(text: &[u8], words: &[Range<usize>], command: &Command) -> Option<Range<usize>> {
    for (index, word) in words.iter().enumerate() {
        let written = &text[word.clone()];
        if command.separate.iter().any(|option| written == option.as_bytes()) {
            return unquoted(text, words.get(index + 1)?.start);
        }
        if let Some(option) = command.attached.iter().find(|option| written.starts_with(option.as_bytes())) {
            return unquoted(text, word.start + option.len());
        }
    }
    None
}

fn unquoted(text: &[u8], at: usize) -> Option<Range<usize>> {
    match text.get(at)? {
        b'"' | b'\'' | b'\\' => syntax::literal(text, at),
        // Another option: the program will ask for the password.
        b'-' => None,
        _ => Some(at..run_end(text, at, REACH, |byte| is_name_byte(byte) || b"!#$%*+/:=?@^~{}".contains(&byte))),
    }
}

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn only_the_secret_argument_is_covered() {
        let secret = generated(24);
        for text in [format!("jwt.sign({{a: f(1, 2)}}, '{secret}')"), format!("mysql -u app -p{secret} shop")] {
            assert_eq!(credentials_in(&text, "")[0].1, secret, "{text}");
        }
    }
}
