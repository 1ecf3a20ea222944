//! Secrets that only their place among the arguments of a well-known function gives away.

use std::ops::Range;

use super::chosen::{self, Beside};
use super::generated;
use super::syntax::{self, skip};
use crate::model::rules::positions::Call;
use crate::scan::{Evidence, Hit, random};

/// How long an earlier argument may be.
const REACH: usize = 400;
const SPACE: &[u8] = b" \t\r\n";

/// The secret in the call whose arguments begin at `from`.
pub fn find(text: &[u8], from: usize, call: &Call, path: &str) -> Option<Hit> {
    let mut at = from;
    for _earlier in 1..call.argument {
        at = next_argument(text, at)?;
    }
    let start = skip(text, at, SPACE);
    let start = if text[start..].starts_with(b"key=") { start + "key=".len() } else { start };
    if let Some(span) = syntax::literal(text, start)
        && is_generated(&text[span.clone()], call)
    {
        return Some(Hit::credential(text, span, "secret-argument", Evidence::SecretName));
    }
    if !call.is_password {
        return None;
    }
    let first = syntax::quoted(text, skip(text, from, SPACE))?;
    chosen::judge(text, syntax::quoted(text, start)?, beside(text, first, call), path)
}

fn is_generated(value: &[u8], call: &Call) -> bool {
    let is_generated = if call.is_password { generated::is_secret(value) } else { generated::is_key(value) };
    is_generated && !random::is_reference(value) && !generated::is_digest_or_address(value)
}

/// The argument just before a password is the account. Only one before that can be a host.
fn beside(text: &[u8], first: Range<usize>, call: &Call) -> Beside {
    let first = &text[first];
    let is_account = call.argument == 2;
    if is_account && !first.contains(&b'@') { Beside::Nothing } else { Beside::address(first) }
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

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn only_the_secret_argument_is_covered() {
        let secret = generated(24);
        assert_eq!(credentials_in(&format!("jwt.sign({{a: f(1, 2)}}, '{secret}')"), "")[0].1, secret);
    }
}
