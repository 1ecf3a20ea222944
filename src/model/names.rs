//! Whether the name of a variable, field, header or parameter says that its value is secret.

use crate::model::rules::secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// A page token, a public key and the like.
    Harmless,
    Silent,
    /// Ends in "key", which alone means too many things.
    Key,
    Secret,
}

pub fn secrecy(name: &[u8]) -> Secrecy {
    let lower = name.to_ascii_lowercase();
    let words: Vec<&[u8]> = words(name).map(|word| &lower[word]).collect();
    let telling = |word: &&[u8]| !secrets::ENDINGS.has(word) && !word[0].is_ascii_digit();
    let Some(last) = words.iter().rposition(telling) else { return Secrecy::Silent };
    let kind = last.checked_sub(1).map_or(&[][..], |before| words[before]);
    let glued = |ending: &str| words[last].ends_with(ending.as_bytes());
    if secrets::HARMLESS_KINDS.has(kind) && !(kind == b"ssh" && words[last] != b"key")
        || kind == b"client" && words[last] == b"token" && !lower.starts_with(b"client_")
        || words.contains(&&b"public"[..]) && words.contains(&&b"key"[..])
        || secrets::PUBLIC_PREFIXES.iter().any(|prefix| lower.starts_with(prefix.as_bytes()))
    {
        Secrecy::Harmless
    } else if secrets::NAMES.has(words[last]) || glued("password") || glued("secret") || glued("apikey") {
        // The shell's PWD is a folder, but DB_PWD is a password.
        if name == b"PWD" { Secrecy::Silent } else { Secrecy::Secret }
    } else if words[last] != b"key" {
        Secrecy::Silent
    } else if secrets::KEY_KINDS.has(kind) || last > 0 && !name.iter().any(u8::is_ascii_lowercase) {
        Secrecy::Secret
    } else {
        Secrecy::Key
    }
}

/// The words of a name in snake, kebab or camel case. Digits are words of their own.
pub fn words(name: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let starts_word = move |at: usize| {
        let (before, here) = (name[at - 1], name[at]);
        let next_is_lower = name.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        before.is_ascii_digit() != here.is_ascii_digit()
            || here.is_ascii_uppercase() && (before.is_ascii_lowercase() || next_is_lower)
    };
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + name[at..].iter().position(u8::is_ascii_alphanumeric)?;
        at = (start + 1..name.len())
            .find(|at| !name[*at].is_ascii_alphanumeric() || starts_word(*at))
            .unwrap_or(name.len());
        Some(start..at)
    })
}
