//! Keys that are kept as text: files that hold nothing else and are known by name, .NET's XML, and wallets.

use bstr::ByteSlice;

use crate::model::rules::keys;
use crate::scan::context::run_end;
use crate::scan::{Evidence, Hit, random};

/// The one line of a file such as Rails' `master.key`.
pub fn by_name(text: &[u8], path: &str) -> Option<Hit> {
    const LONGEST: usize = 2048;
    if text.len() > LONGEST {
        return None;
    }
    let file = keys::FILES.iter().find(|file| file.names.iter().any(|name| is_named(path, name)))?;
    let content = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).trim_ascii_start();
    let key = content.trim_ascii_end();
    // Ansible also takes a script that prints the password, and people encrypt these files in place.
    let is_one_line = key.is_utf8() && !key.iter().any(u8::is_ascii_control);
    let start = text.len() - content.len();
    let is_real = is_one_line && key.len() >= 6 && random::is_own_password(key);
    is_real.then(|| Hit::credential(text, start..start + key.len(), file.rule, Evidence::Structure))
}

/// Whether the last parts of `path` are those of `pattern`, each of which may hold one `*`.
pub fn is_named(path: &str, pattern: &str) -> bool {
    let fits = |part: &str, wanted: &str| match wanted.split_once('*') {
        Some((start, end)) => part.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => part == wanted,
    };
    // Nearly every path fails on its last letter, which is the cheapest to test.
    if !pattern.ends_with('*') && path.as_bytes().last() != pattern.as_bytes().last() {
        return false;
    }
    let mut parts = path.rsplit('/');
    pattern.rsplit('/').all(|wanted| parts.next().is_some_and(|part| fits(part, wanted)))
}

/// The private members of the `<RSAKeyValue>` whose `<Modulus>` ends at `from`. A public key has no `<D>`.
pub fn xml_key(text: &[u8], from: usize) -> Option<Hit> {
    let near = &text[from..text.len().min(from + 8192)];
    let members = &near[..near.find("<Modulus>").unwrap_or(near.len())];
    let exponent = members.find("<D>")?;
    let value = run_end(members, exponent + 3, 80, |byte| byte.is_ascii_whitespace());
    let end = run_end(members, value, 4096, |byte| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte));
    // The primes stand before the exponent, and give the key away as well.
    let start = members[..exponent].find("<P>").unwrap_or(exponent) + 3;
    is_generated(&members[value..end])
        .then(|| Hit::credential(text, from + start..from + end, "private-key", Evidence::Format))
}

/// The encrypted key of the Ethereum keystore whose "kdfparams" stand at `at`.
pub fn wallet(text: &[u8], at: usize) -> Option<Hit> {
    const FIELD: &str = "ciphertext";
    const NEAR: usize = 600;
    let from = at.saturating_sub(NEAR);
    let near = &text[from..text.len().min(at + NEAR)];
    near.find_iter(FIELD).find_map(|field| {
        let start = run_end(text, from + field + FIELD.len(), 8, |byte| b"\"'\\: ".contains(&byte));
        let end = run_end(text, start, 256, |byte| byte.is_ascii_hexdigit());
        is_generated(&text[start..end]).then(|| Hit::credential(text, start..end, "wallet-keystore", Evidence::Format))
    })
}

fn is_generated(value: &[u8]) -> bool {
    value.len() >= 64 && random::leans_random(value) && !random::is_placeholder(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn a_pattern_names_whole_parts_of_a_path() {
        assert!(is_named("a/credentials/live.key", "credentials/*.key"));
        assert!(!is_named("live.key", "credentials/*.key") && !is_named("webmaster.key", "master.key"));
    }

    #[test]
    fn an_xml_key_is_covered_from_its_primes_to_its_exponent() {
        let number = generated(88);
        let public = format!("<RSAKeyValue><Modulus>{number}</Modulus><Exponent>AQAB</Exponent>");
        let private = format!("{number}</P><D>{number}");
        assert_eq!(credentials_in(&format!("{public}<P>{private}</D></RSAKeyValue>"), "")[0].1, private);
        assert_eq!(credentials_in(&format!("{public}</RSAKeyValue>"), ""), []);
    }
}
