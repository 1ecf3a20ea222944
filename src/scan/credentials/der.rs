//! Private keys and PKCS#12 stores in ASN.1's binary form. Only their outline is read, and nothing is decrypted.

use bstr::ByteSlice;

use crate::model::rules::keys;

const INTEGER: u8 = 0x02;
const OCTETS: u8 = 0x04;
const OID: u8 = 0x06;
const SEQUENCE: u8 = 0x30;
/// The length byte of an element that runs to an end mark. Browsers and Bouncy Castle write stores so.
const INDEFINITE: u8 = 0x80;

/// 1.2.840.113549.1, with which every identifier of PKCS begins.
const PKCS: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01";

/// PKCS#1 and OpenSSL's DSA, SEC1, and PKCS#8 with or without a password.
pub fn is_private_key(bytes: &[u8]) -> bool {
    let Some(((SEQUENCE, content), _)) = element(bytes) else { return false };
    match elements(content)[..] {
        [(INTEGER, [0 | 1]), (INTEGER, modulus), (INTEGER, _), (INTEGER, _), (INTEGER, _), (INTEGER, _), ..] => {
            modulus.len() >= 64
        }
        [(INTEGER, [1]), (OCTETS, key)] | [(INTEGER, [1]), (OCTETS, key), (0xa0 | 0xa1, _), ..] => {
            (24..=72).contains(&key.len())
        }
        [(INTEGER, [0 | 1]), (SEQUENCE, [OID, ..]), (OCTETS, key), ..] => key.len() >= 22,
        [(SEQUENCE, algorithm), (OCTETS, key)] => key.len() >= 48 && is_password_cipher(algorithm),
        _ => false,
    }
}

/// The schemes of PKCS#5 and of PKCS#12.
fn is_password_cipher(algorithm: &[u8]) -> bool {
    let Some(((OID, name), _)) = element(algorithm) else { return false };
    matches!(name.strip_prefix(PKCS), Some([5, _] | [12, 1, _]))
}

/// A store encrypts each key by itself, so the kind of its bag can be read without the password (RFC 7292).
pub fn is_pkcs12_with_key(bytes: &[u8]) -> bool {
    let [SEQUENCE, length @ INDEFINITE..=0x84, rest @ ..] = bytes else { return false };
    let Some([INTEGER, 1, 3, SEQUENCE, content @ ..]) = rest.get(usize::from(length - INDEFINITE)..) else {
        return false;
    };
    // A plain key, an encrypted key, or a secret.
    let is_key_bag = |at: &usize| matches!(content[at + PKCS.len()..], [12, 10, 1, 1 | 2 | 5, ..]);
    let key_bags = content.find_iter(PKCS).filter(is_key_bag).count();
    let is_debug_store = key_bags == 1 && keys::DEBUG_ALIASES.iter().any(|alias| content.contains_str(wide(alias)));
    key_bags > 0 && !is_debug_store
}

fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

/// A tag and its content.
type Element<'a> = (u8, &'a [u8]);

/// The first few elements, which are enough to tell the formats apart.
fn elements(mut bytes: &[u8]) -> Vec<Element<'_>> {
    let mut found = Vec::new();
    while found.len() < 6
        && let Some((next, rest)) = element(bytes)
    {
        found.push(next);
        bytes = rest;
    }
    found
}

/// The first element, if it is whole, and what follows it.
fn element(bytes: &[u8]) -> Option<(Element<'_>, &[u8])> {
    let (tag, length, rest) = match bytes {
        [tag, length @ ..=0x7f, rest @ ..] | [tag, 0x81, length, rest @ ..] => (*tag, usize::from(*length), rest),
        [tag, 0x82, high, low, rest @ ..] => (*tag, usize::from(u16::from_be_bytes([*high, *low])), rest),
        _ => return None,
    };
    let (content, rest) = rest.split_at_checked(length)?;
    Some(((tag, content), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_counts_only_when_it_is_whole() {
        let key = [&b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20"[..], &[7; 32]].concat();
        assert!(is_private_key(&key));
        assert!((0..key.len()).all(|length| !is_private_key(&key[..length])));
    }

    #[test]
    fn a_store_of_indefinite_length_is_judged_by_its_bags() {
        let store = |bag: u8| [b"\x30\x80\x02\x01\x03\x30\x80\x06\x0b", PKCS, &[12, 10, 1, bag]].concat();
        assert!(is_pkcs12_with_key(&store(2)) && !is_pkcs12_with_key(&store(3)));
    }
}
