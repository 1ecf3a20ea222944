//! Java's JKS and JCEKS and Bouncy Castle's BKS. Their entries' kinds and names can be read without the password.

use crate::model::rules::keys;

/// Whether `bytes` are such a store with a key in it, other than Android's debug key.
pub fn has_key(bytes: &[u8]) -> bool {
    let key = match bytes {
        [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2, rest @ ..] | [0xce, 0xce, 0xce, 0xce, 0, 0, 0, 2, rest @ ..] => {
            first_jks_key(Reader(rest))
        }
        // The version, and the length of the salt.
        [0, 0, 0, 1 | 2, 0, 0, 0, 20, rest @ ..] => first_bks_key(Reader(rest)),
        _ => None,
    };
    key.is_some()
}

/// The key's alias.
fn first_jks_key(mut store: Reader<'_>) -> Option<&[u8]> {
    const PRIVATE_KEY: usize = 1;
    const CERTIFICATE: usize = 2;
    const SECRET_KEY: usize = 3;
    for _ in 0..store.number(4)? {
        let kind = store.number(4)?;
        let alias = store.alias_and_date()?;
        match kind {
            CERTIFICATE => store.skip_certificate()?,
            PRIVATE_KEY if keys::DEBUG_ALIASES.has(alias) => {
                store.counted(4)?;
                store.skip_chain()?;
            }
            PRIVATE_KEY | SECRET_KEY => return Some(alias),
            _ => return None,
        }
    }
    None
}

/// The key's alias.
fn first_bks_key(mut store: Reader<'_>) -> Option<&[u8]> {
    const CERTIFICATE: usize = 1;
    const KEY: usize = 2;
    const SEALED_KEY: usize = 4;
    let _salt_and_rounds = store.take(24)?;
    loop {
        let kind = store.number(1)?;
        let alias = store.alias_and_date()?;
        store.skip_chain()?;
        match kind {
            CERTIFICATE => store.skip_certificate()?,
            KEY..=SEALED_KEY if !alias.is_empty() => return Some(alias),
            _ => return None,
        }
    }
}

/// Reads what Java's `DataOutputStream` wrote.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn number(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    /// Bytes behind their length, which is `width` bytes wide.
    fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length)
    }

    fn alias_and_date(&mut self) -> Option<&'a [u8]> {
        let alias = self.counted(2)?;
        self.take(8)?;
        Some(alias)
    }

    fn skip_certificate(&mut self) -> Option<()> {
        let _kind = self.counted(2)?;
        let _content = self.counted(4)?;
        Some(())
    }

    fn skip_chain(&mut self) -> Option<()> {
        (0..self.number(4)?).try_for_each(|_| self.skip_certificate())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CERTIFICATE: &[u8] = b"\0\x05X.509\0\0\0\x02ab";

    fn jks(entries: &[(u8, &str)]) -> Vec<u8> {
        let mut store = vec![0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2, 0, 0, 0, entries.len() as u8];
        for (kind, alias) in entries {
            let key: &[u8] = if *kind == 1 { b"\0\0\0\x03key\0\0\0\x01" } else { b"" };
            store.extend(
                [&[0, 0, 0, *kind, 0, alias.len() as u8], alias.as_bytes(), &[0; 8], key, CERTIFICATE].concat(),
            );
        }
        store
    }

    #[test]
    fn a_key_is_found_behind_certificates_and_the_debug_key() {
        assert!(has_key(&jks(&[(2, "root"), (1, "androiddebugkey"), (1, "upload")])));
        assert!(!has_key(&jks(&[(2, "root"), (1, "androiddebugkey"), (2, "other")])));
    }

    #[test]
    fn a_bks_store_counts_if_a_key_follows_its_certificates() {
        let entry = |kind: u8| [&[kind, 0, 1, b'a'][..], &[0; 12], CERTIFICATE].concat();
        let store = |last: u8| [&[0, 0, 0, 2, 0, 0, 0, 20][..], &[9; 24], &entry(1), &entry(last), &[0]].concat();
        assert!(has_key(&store(4)) && !has_key(&store(1)));
    }
}
