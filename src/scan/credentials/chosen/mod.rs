//! Passwords that people choose. They look like words, so they count only beside a real host or account, or in a file
//! that is made to hold them. The lists are in `rules/passwords.toml`.

pub mod arguments;
mod export;
mod file;
pub mod host;
mod neighbours;
mod setting;
pub mod value;

use std::ops::Range;

use base64::Engine;
use bstr::ByteSlice;

use crate::model::names;
use crate::model::rules::{passwords, secrets};
use crate::scan::{Evidence, Hit, decode};
use crate::sys::errors::Harmless;
use file::{File, Role};
use neighbours::Beside;
use setting::Form;
use value::Strength;

const RULE: &str = "chosen-password";

/// Adds the password of the setting whose name holds the trigger at `inside`.
pub fn find(text: &[u8], inside: usize, path: &str, hits: &mut Vec<Hit>) {
    let name = setting::name_around(text, inside);
    export::find(text, &name, path, hits);
    hits.extend(in_setting(text, name, path));
}

fn in_setting(text: &[u8], name: Range<usize>, path: &str) -> Option<Hit> {
    let (form, span) = setting::value_after(text, name.end)?;
    let written = &text[span.clone()];
    if is_saved_by_firefox(&text[name.clone()], written) {
        return Some(hit(text, span));
    }
    let service = service_of(&text[name.clone()])?;
    let file = File::at(path);
    if !setting::is_literal(text, &name, form, &file) {
        return None;
    }
    let password = match form {
        Form::Base64 => decode::BASE64.decode(written).ok_because("its client could not read it either")?,
        _ => written.to_vec(),
    };
    // Outside a file of credentials, a phrase is a label or a message.
    if password.contains(&b' ') && file.role != Role::Credentials {
        return None;
    }
    let strength = value::strength(&password)?;
    let beside = neighbours::of(text, name.start..span.end, &service, &password, &file);
    counts(&file, beside, strength).then(|| hit(text, span))
}

fn counts(file: &File, beside: Beside, strength: Strength) -> bool {
    match (file.role, beside) {
        (Role::Fixture, _) => false,
        (Role::Credentials, Beside::MadeUpHost) => strength == Strength::Strong,
        (Role::Credentials, _) => true,
        (Role::Sample, Beside::RealHost) => strength == Strength::Strong,
        (Role::Sample, _) => false,
        (Role::Config, Beside::RealHost | Beside::RealEmail) => true,
        (Role::Config, Beside::OwnAccount) => strength == Strength::Strong,
        (Role::Other, Beside::RealHost | Beside::RealEmail) => strength >= Strength::Mixed,
        _ => false,
    }
}

fn hit(text: &[u8], span: Range<usize>) -> Hit {
    Hit::credential(text, span, RULE, Evidence::SecretName)
}

/// For a password's name, what comes before the word for it, such as "db" in `DB_PASSWORD`.
fn service_of(name: &[u8]) -> Option<Vec<u8>> {
    let lower = name.to_ascii_lowercase();
    let mut words: Vec<&[u8]> = names::words(name).map(|word| &lower[word]).collect();
    if words.iter().any(|word| passwords::OTHER_MEANINGS.has(word)) || passwords::OTHER_MEANINGS.has(&lower) {
        return None;
    }
    while words.last().is_some_and(|word| secrets::ENDINGS.has(word) || word[0].is_ascii_digit()) {
        words.pop();
    }
    let (last, earlier) = words.split_last()?;
    // The shell's PWD is a folder.
    if passwords::SHORT_NAMES.has(last) && name != b"PWD" {
        return Some(earlier.concat());
    }
    let joined = words.concat();
    passwords::NAMES.iter().find_map(|ending| joined.strip_suffix(ending.as_bytes())).map(<[u8]>::to_vec)
}

/// Firefox encrypts saved logins with a key that lies beside them, by default under an empty password.
fn is_saved_by_firefox(name: &[u8], value: &[u8]) -> bool {
    const KEY_ID: &str = "EEPgAAAAAAAAAAAAAAAAAAAE";
    name == b"encryptedPassword" && value.len() >= 60 && value.find(KEY_ID) == Some(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passwords_name_tells_its_service() {
        for (name, service) in [("DB_PASSWORD_2", "db"), ("PGPASSWORD", "pg"), ("smtpPass", "smtp"), ("Pwd", "")] {
            assert_eq!(service_of(name.as_bytes()), Some(service.into()), "{name}");
        }
        for name in ["bypass", "password_file", "confirmPassword", "proxy_pass", "PWD"] {
            assert_eq!(service_of(name.as_bytes()), None, "{name}");
        }
    }
}
