//! Tells a password that somebody chose from a stand-in or a reference to one.

use bstr::ByteSlice;

use crate::model::rules::passwords;
use crate::scan::random;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Strength {
    /// Letters or digits alone, which may as well be a label or a keyword.
    Plain,
    /// Letters with digits or marks.
    Mixed,
    /// The same, and of the length that sites ask for.
    Strong,
}

/// Gives nothing for a value that is nobody's password.
pub fn strength(value: &[u8]) -> Option<Strength> {
    if !(5..=200).contains(&value.len()) || is_reference(value) || random::is_placeholder(value) {
        return None;
    }
    if is_made_of_fillers(value) {
        return None;
    }
    let has_letter = value.iter().any(u8::is_ascii_alphabetic);
    let has_more = value.iter().any(|byte| byte.is_ascii_digit() || b"!@#$%^&*+?".contains(byte));
    if has_letter && has_more {
        return Some(if value.len() >= 8 { Strength::Strong } else { Strength::Mixed });
    }
    let lower = value.to_ascii_lowercase();
    let is_a_name = value.find_byteset("_./:").is_some() || lower.contains_str("pass") || lower.contains_str("secret");
    if is_a_name { None } else { Some(Strength::Plain) }
}

/// A variable, a path, a YAML alias or tag, a command, or a hash.
fn is_reference(value: &[u8]) -> bool {
    let is_variable = value.contains(&b'_') && !value.iter().any(u8::is_ascii_lowercase);
    let is_enclosed = matches!(value, [b'@', .., b'@'] | [b'_', .., b'_'] | [b'#', .., b'#']);
    let is_format = ["%s", "{}", "{0}", "://", "...", "$(", "\\n"].iter().any(|mark| value.contains_str(mark));
    is_variable
        || is_enclosed
        || is_format
        || b"$<{[(*&/~`%-.".contains(&value[0])
        || passwords::REFERENCES.iter().any(|beginning| value.starts_with(beginning.as_bytes()))
        || random::is_reference(value)
}

/// As in `MyStr0ngP@ssw0rd!` and `admin123`.
fn is_made_of_fillers(value: &[u8]) -> bool {
    let lower = value.to_ascii_lowercase();
    let Some(last_letter) = lower.iter().rposition(u8::is_ascii_alphabetic) else {
        return b"1234567890".starts_with(value);
    };
    let as_letter = |byte: &u8| match byte {
        b'0' => b'o',
        b'1' => b'i',
        b'3' => b'e',
        b'4' | b'@' => b'a',
        b'5' | b'$' => b's',
        other => *other,
    };
    let letters: Vec<u8> = lower.iter().copied().filter(u8::is_ascii_alphabetic).collect();
    let spelled: Vec<u8> = lower[..=last_letter].iter().map(as_letter).filter(u8::is_ascii_alphabetic).collect();
    splits_into_fillers(&letters) || splits_into_fillers(&spelled)
}

fn splits_into_fillers(letters: &[u8]) -> bool {
    const LONGEST_FILLER: usize = 12;
    let mut ends_a_word = vec![true];
    for end in 1..=letters.len() {
        let mut starts = end.saturating_sub(LONGEST_FILLER)..end;
        ends_a_word.push(starts.any(|start| ends_a_word[start] && passwords::FILLERS.has(&letters[start..end])));
    }
    ends_a_word[letters.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_only_holds_a_filler_is_somebodys_own() {
        assert_eq!(strength(b"Compass!88"), Some(Strength::Strong));
        assert_eq!(strength(b"winter7"), Some(Strength::Mixed));
        assert_eq!(strength(b"winter"), Some(Strength::Plain));
        for value in ["sup3rS3cret!", "postgres", "db_pass_1", "123456", "${PW}", "/run/secrets/db1", "DB_PW_2"] {
            assert_eq!(strength(value.as_bytes()), None, "{value}");
        }
    }
}
