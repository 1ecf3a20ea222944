//! Binary formats that hold a private key, known by their first bytes. Certificates and trust stores are none.

use std::ops::Range;

use base64::Engine;
use bstr::ByteSlice;

use super::{der, java_stores};
use crate::model::rules::keys;
use crate::scan::{BASE64, Evidence, Hit, What};

/// An elliptic-curve key with nothing around it.
const SHORTEST: usize = 39;
/// A format's first bytes with less behind them are a sample of the signature, as in a table of file types.
const SHORTEST_BY_MAGIC: usize = 64;

/// The container that `bytes` begin with. `span` is where they stand in the text, encoded or not.
pub fn find(bytes: &[u8], span: Range<usize>) -> Option<Hit> {
    if bytes.len() < SHORTEST {
        return None;
    }
    let rule = rule_for(bytes)?;
    let what = What::Credential { rule: rule.into(), issuer: None, evidence: Evidence::Format };
    // As text, so that the value is the same in a file and in a variable, and can be shown in part.
    Some(Hit { span, what, value: BASE64.encode(bytes).into_bytes() })
}

/// Go projects write `BEGIN RSA TESTING KEY` over a key that they publish on purpose. No tool loads it like that.
pub fn is_labelled_for_tests(text: &[u8], hit: &Hit) -> bool {
    let is_key = matches!(&hit.what, What::Credential { rule, .. } if rule == "private-key");
    let label = text[..hit.span.start].trim_ascii_end();
    is_key && label.ends_with(b" TESTING KEY-----") && !text[hit.span.start..].starts_with(b"-")
}

fn rule_for(bytes: &[u8]) -> Option<&'static str> {
    if der::is_private_key(bytes) || is_openpgp_secret_key(bytes) || is_gpg_agent_key(bytes) {
        return Some("private-key");
    }
    if der::is_pkcs12_with_key(bytes) || java_stores::has_key(bytes) {
        return Some("key-store");
    }
    let container = keys::CONTAINERS.iter().find(|container| has_magic(bytes, container.magic))?;
    (bytes.len() >= SHORTEST_BY_MAGIC && is_varied(bytes)).then_some(container.rule)
}

/// `magic` is hex, in which `?` is any digit.
fn has_magic(bytes: &[u8], magic: &str) -> bool {
    let mut digits =
        bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    magic.bytes().all(|wanted| digits.next().is_some_and(|digit| wanted == b'?' || wanted == digit))
}

/// A key has many different bytes, and a table of small numbers that begins like one has few.
fn is_varied(bytes: &[u8]) -> bool {
    let mut seen = [false; 256];
    for byte in bytes.iter().take(1024) {
        seen[usize::from(*byte)] = true;
    }
    seen.iter().filter(|is_seen| **is_seen).count() >= 24
}

/// A secret-key packet and the packet that has to follow it (RFC 9580, sections 4.2, 5.5 and 10.2).
fn is_openpgp_secret_key(bytes: &[u8]) -> bool {
    const SIGNATURE: u8 = 2;
    const TRUST: u8 = 12;
    const USER_ID: u8 = 13;
    let (length, body) = match bytes {
        [0x94, length, body @ ..] | [0xc5, length @ ..192, body @ ..] => (usize::from(*length), body),
        [0x95, high, low, body @ ..] => (usize::from(u16::from_be_bytes([*high, *low])), body),
        [0xc5, high @ 192..224, low, body @ ..] => (usize::from(u16::from_be_bytes([high - 192, *low])) + 192, body),
        _ => return false,
    };
    // The version, four bytes of time, and the algorithm.
    let begins_as_key = matches!(body, [4..=6, _, _, _, _, 1..=3 | 16..=19 | 22 | 27 | 28, ..]);
    let next_tag = match body.get(length) {
        Some(first @ 0xc0..) => first & 0x3f,
        Some(first @ 0x80..) => first >> 2 & 0x0f,
        _ => return false,
    };
    begins_as_key && length >= 64 && [SIGNATURE, TRUST, USER_ID].contains(&next_tag)
}

/// A file of GnuPG's `private-keys-v1.d`. A "shadowed" key only points to a smart card.
fn is_gpg_agent_key(bytes: &[u8]) -> bool {
    if bytes.starts_with(b"(11:private-key(") || bytes.starts_with(b"(21:protected-private-key(") {
        return true;
    }
    let holds_key =
        |line: &[u8]| line.starts_with(b"Key: (private-key") || line.starts_with(b"Key: (protected-private-key");
    (bytes.starts_with(b"Created: ") || bytes.starts_with(b"Key: (")) && bytes.lines().take(4).any(holds_key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_mark_in_magic_is_any_digit() {
        assert!(has_magic(b"\x05\x17", "05?7") && !has_magic(b"\x05\x18", "05?7") && !has_magic(b"\x05", "05?7"));
    }

    #[test]
    fn an_openpgp_packet_is_a_secret_key_by_its_tag() {
        let key = |tag: u8| [&[tag, 70, 4, 0, 0, 0, 0, 22][..], &[7; 64], b"\xb4\x01a"].concat();
        assert!(is_openpgp_secret_key(&key(0x94)) && is_openpgp_secret_key(&key(0xc5)));
        assert!(!is_openpgp_secret_key(&key(0x98)) && !is_openpgp_secret_key(&key(0xc6)));
    }
}
