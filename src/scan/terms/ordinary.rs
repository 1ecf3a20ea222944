//! Values that are nobody's in particular: ordinary words, and the placeholders of seed data.

use std::cmp::Ordering;

use super::skeleton::Skeleton;
use super::{phone::Phone, words};
use crate::model::rules::terms;
use crate::scan::context::{is_unspaced, run_end, run_start};

/// Sorted, one word a line. As one text it costs nothing at start-up, unlike a slice of twelve thousand pointers.
static ENGLISH: &[u8] = include_bytes!("../../../rules/english.txt");

/// Whether each word of `value` turns up in code or prose that is about nobody.
pub fn is_ordinary(value: &[u8]) -> bool {
    words::of(value).all(|word| is_ordinary_word(&value[word])) && !has_two_unspaced_letters(value)
}

fn is_ordinary_word(word: &[u8]) -> bool {
    if !word.is_ascii() {
        return bstr::ByteSlice::chars(word).count() <= 2;
    }
    let word = word.to_ascii_lowercase();
    word.len() <= 2 || is_english(&word) || terms::ORDINARY.has(&word) || terms::TRIVIAL.has(&word)
}

fn has_two_unspaced_letters(value: &[u8]) -> bool {
    !value.is_ascii() && bstr::ByteSlice::chars(value).filter(|letter| is_unspaced(*letter)).count() >= 2
}

fn is_english(word: &[u8]) -> bool {
    let mut lines = ENGLISH;
    while !lines.is_empty() {
        let start = run_start(lines, lines.len() / 2, usize::MAX, |byte| byte != b'\n');
        let end = run_end(lines, start, usize::MAX, |byte| byte != b'\n');
        lines = match word.cmp(&lines[start..end]) {
            Ordering::Equal => return true,
            Ordering::Less => &lines[..start],
            Ordering::Greater => &lines[lines.len().min(end + 1)..],
        };
    }
    false
}

/// Whether `value` is what seed data and examples put where a person's would be. `key` is its skeleton.
pub fn is_placeholder(value: &str, key: &[u8]) -> bool {
    if let Some((mailbox, host)) = value.split_once('@') {
        return is_placeholder_address(mailbox, &host.to_ascii_lowercase());
    }
    if terms::PLACEHOLDER_NAMES.has(key) || terms::PLACEHOLDERS.has(key) {
        return true;
    }
    Phone::parse(value).is_some_and(|phone| is_placeholder_number(key) || is_placeholder_number(phone.national()))
}

fn is_placeholder_address(mailbox: &str, host: &str) -> bool {
    let name = Skeleton::of(mailbox.trim_end_matches(|letter: char| letter.is_ascii_digit()).as_bytes());
    if terms::PLACEHOLDER_MAILBOXES.has(name.bytes()) || terms::PLACEHOLDER_NAMES.has(name.bytes()) {
        return true;
    }
    let ending = host.rsplit('.').next().unwrap_or(host);
    let is_example_host = terms::PLACEHOLDER_HOSTS.has(host) || terms::RESERVED_ENDINGS.has(ending);
    is_example_host && (mailbox.len() <= 5 || is_ordinary_word(name.bytes()))
}

fn is_placeholder_number(digits: &[u8]) -> bool {
    let is_one_digit = digits.iter().all(|digit| *digit == digits[0]);
    let is_counting =
        [b"01234567890", b"09876543210"].iter().any(|run| bstr::ByteSlice::contains_str(&run[..], digits));
    // North America keeps 555-01xx for fiction, and examples also make up an area code 555.
    let is_fiction = digits.len() == 10
        && (digits[3..].starts_with(b"55501") || digits.starts_with(b"555123") || digits.starts_with(b"555555"));
    is_one_digit || is_counting || is_fiction
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    #[test]
    fn every_word_of_the_list_is_found_and_a_surname_is_not() {
        assert!(ENGLISH.lines().all(is_english));
        assert!(is_ordinary(b"Will Long") && is_ordinary(b"April"));
        assert!(!is_ordinary(b"Will Haddad") && !is_ordinary("山田".as_bytes()));
    }

    #[test]
    fn seed_data_is_told_from_people() {
        let is_seed = |value: &str| is_placeholder(value, Skeleton::of(value.as_bytes()).bytes());
        for value in ["test@example.com", "user12@example.org", "John Doe", "(212) 555-0142", "000-00-0000"] {
            assert!(is_seed(value), "{value}");
        }
        for value in ["omar.haddad@example.com", "info@quillfern.com", "John Dole", "(212) 736-5094"] {
            assert!(!is_seed(value), "{value}");
        }
    }
}
