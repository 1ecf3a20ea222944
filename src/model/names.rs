//! Whether the name of a variable, field, header or parameter says that its value is secret.

use bstr::ByteSlice;

use crate::model::rules::secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// A page token, a public key and the like.
    Harmless,
    /// Says nothing either way.
    Silent,
    /// Ends in "key" or the like, which means too many things to go by the name alone.
    Key,
    Secret,
}

pub fn secrecy(name: &[u8]) -> Secrecy {
    let lower = name.to_ascii_lowercase();
    let words: Vec<&[u8]> = words(name).map(|word| &lower[word]).collect();
    let Some((kind, noun)) = kind_and_noun(&words) else { return Secrecy::Silent };
    if is_public(&lower, &words) || opens_nothing(&lower, kind, noun) {
        return Secrecy::Harmless;
    }
    // The shell's PWD is a folder, but DB_PWD is a password.
    if name == b"PWD" {
        return Secrecy::Silent;
    }
    if secrets::NAMES.has(noun) || ["password", "secret", "apikey"].iter().any(|end| noun.ends_with(end.as_bytes())) {
        return Secrecy::Secret;
    }
    let is_like_a_variable = !kind.is_empty() && !name.iter().any(u8::is_ascii_lowercase);
    match noun {
        b"key" if secrets::KEY_KINDS.has(kind) || is_like_a_variable => Secrecy::Secret,
        b"key" => Secrecy::Key,
        b"api" if !kind.is_empty() => Secrecy::Key,
        // The salt beside a hash is no secret. The one in an application's settings is.
        b"salt" if is_like_a_variable || secrets::SALT_KINDS.has(kind) => Secrecy::Key,
        _ => Secrecy::Silent,
    }
}

/// For a name of [`Secrecy::Key`]: whether it says whose key it is, as `vendor_key` does and `map_key` does not.
pub fn says_whose_key(name: &[u8]) -> bool {
    let lower = name.to_ascii_lowercase();
    let words: Vec<&[u8]> = words(name).map(|word| &lower[word]).collect();
    let Some((kind, noun)) = kind_and_noun(&words) else { return false };
    noun == b"salt" || (kind.len() >= 2 && !secrets::IDENTIFIER_KINDS.has(kind))
}

/// The word that decides, after the one before it: "api" and "key" in `api_key_prod_2`.
fn kind_and_noun<'a>(words: &[&'a [u8]]) -> Option<(&'a [u8], &'a [u8])> {
    let last = words.iter().rposition(|word| !secrets::ENDINGS.has(word) && !word[0].is_ascii_digit())?;
    let word_before = if last > 0 { words[last - 1] } else { b"" };
    Some(unglued(words[last]).unwrap_or((word_before, words[last])))
}

/// The two words of one such as "vendorkey".
fn unglued(word: &[u8]) -> Option<(&[u8], &[u8])> {
    if secrets::NAMES.has(word) || secrets::UNRELATED_WORDS.has(word) || word.ends_with(b"apikey") {
        return None;
    }
    let kind = word.strip_suffix(b"key").or_else(|| word.strip_suffix(b"token"))?;
    (kind.len() >= 3).then(|| word.split_at(kind.len()))
}

fn is_public(lower: &[u8], words: &[&[u8]]) -> bool {
    let has = |word: &[u8]| words.contains(&word);
    // As in `process.env.VITE_KEY`.
    let variable = lower.rsplit(|byte| *byte == b'.').next().unwrap_or(lower);
    let has_prefix = |name: &[u8]| secrets::PUBLIC_PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
    let is_public_key = (has(b"public") && has(b"key")) || lower.ends_with(b"pubkey") || lower.ends_with(b"publickey");
    is_public_key || has_prefix(lower) || has_prefix(variable)
}

/// Whether the word before the `noun` makes it harmless, as in `page_token`.
fn opens_nothing(lower: &[u8], kind: &[u8], noun: &[u8]) -> bool {
    match kind {
        // An SSH key in a setting is the public one. An SSH password is a password.
        b"ssh" => noun == b"key",
        // Azure calls an account's secrets its storage key and its primary key.
        b"storage" | b"primary" => !lower.contains_str("azure") && !lower.contains_str("cosmos"),
        // AWS's `clientToken` only makes a request repeatable. Vault's `client_token` signs in.
        b"client" => noun == b"token" && !lower.starts_with(b"client_"),
        _ => secrets::HARMLESS_KINDS.has(kind),
    }
}

/// The words of a name in snake, kebab or camel case. Digits are words of their own.
pub fn words(name: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let starts_word = move |at: usize| {
        let (before, here) = (name[at - 1], name[at]);
        let next_is_lower = name.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        let is_camel_hump = here.is_ascii_uppercase() && (before.is_ascii_lowercase() || next_is_lower);
        is_camel_hump || before.is_ascii_digit() != here.is_ascii_digit()
    };
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + name[at..].iter().position(u8::is_ascii_alphanumeric)?;
        at = start + 1;
        while at < name.len() && name[at].is_ascii_alphanumeric() && !starts_word(at) {
            at += 1;
        }
        Some(start..at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_splits_at_marks_humps_and_digits() {
        let name = "getHTTPApi_key2";
        assert_eq!(
            words(name.as_bytes()).map(|word| &name[word]).collect::<Vec<_>>(),
            ["get", "HTTP", "Api", "key", "2"]
        );
    }

    #[test]
    fn the_last_word_that_means_something_decides_with_the_one_before() {
        for (name, expected) in [
            ("api_key_prod_2", Secrecy::Secret),
            ("BILLING_KEY", Secrecy::Secret),
            ("billing_key", Secrecy::Key),
            ("billingkey", Secrecy::Key),
            ("mapKey", Secrecy::Key),
            ("monkey", Secrecy::Silent),
            ("csrftoken", Secrecy::Harmless),
            ("ssh_password", Secrecy::Secret),
            ("ssh_key", Secrecy::Harmless),
            ("nextPageToken", Secrecy::Harmless),
            ("token_id", Secrecy::Silent),
            ("DB_PWD", Secrecy::Secret),
            ("PWD", Secrecy::Silent),
        ] {
            assert_eq!(secrecy(name.as_bytes()), expected, "{name}");
        }
    }
}
