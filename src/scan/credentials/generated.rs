//! Whether a value that stands where a secret would is one that a machine made.

use base64::Engine;
use bstr::ByteSlice;

use crate::scan::{decode, random};

pub fn is_secret(value: &[u8]) -> bool {
    let is_abridged = value.ends_with(b"...");
    if is_abridged {
        return false;
    }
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

/// The stricter test, for a place that often holds other things: the length and the alphabet of an API key.
pub fn is_key(value: &[u8]) -> bool {
    let is_key_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+/=.:~".contains(byte);
    let mut parts = value.split(|byte| b"_-/.:".contains(byte));
    // A path or a label with an id in it is made of short parts. So is a UUID, which many vendors issue as a key.
    let has_long_part = parts.any(|part| part.len() >= 12 && random::leans_random(part));
    (16..=160).contains(&value.len())
        && value.iter().all(is_key_byte)
        && (has_long_part || is_uuid(value))
        && is_secret(value)
}

pub fn is_uuid(value: &[u8]) -> bool {
    value.split(|byte| *byte == b'-').map(<[u8]>::len).eq([8, 4, 4, 4, 12])
}

/// Hashes, public keys, paths and URLs, which secret-sounding names often hold.
pub fn is_digest_or_address(value: &[u8]) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::tests::generated;

    #[test]
    fn a_key_is_longer_and_plainer_than_a_secret_has_to_be() {
        assert!(is_key(generated(32).as_bytes()));
        for value in [generated(30)[15..].to_string(), format!("{}#!", generated(30))] {
            assert!(is_secret(value.as_bytes()) && !is_key(value.as_bytes()), "{value}");
        }
    }
}
