//! Splits text into words. In a script without spaces, each letter is one.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use crate::scan::context::is_unspaced;

pub fn of(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    std::iter::successors(next(text, 0), |word| next(text, word.end))
}

/// The first word at or after `from`.
pub fn next(text: &[u8], from: usize) -> Option<Range<usize>> {
    let mut start = from;
    let mut at = from;
    while at < text.len() {
        let (class, width) = class_at(text, at);
        match class {
            Class::Letter => {}
            Class::Gap | Class::Unspaced if at > start => break,
            Class::Unspaced => return Some(at..at + width),
            Class::Gap => start = at + width,
        }
        at += width;
    }
    (at > start).then_some(start..at)
}

/// The parts of a word in camel case: `get`, `Omar`, `Haddad` and `2`.
pub fn humps(text: &[u8], word: Range<usize>) -> Vec<Range<usize>> {
    let mut humps = Vec::new();
    let mut start = word.start;
    let mut previous: Option<char> = None;
    for (offset, _, letter) in bstr::ByteSlice::char_indices(&text[word.clone()]) {
        let begins_hump = previous.is_some_and(|previous| {
            (previous.is_lowercase() && letter.is_uppercase()) || previous.is_numeric() != letter.is_numeric()
        });
        if begins_hump {
            humps.push(start..word.start + offset);
            start = word.start + offset;
        }
        previous = Some(letter);
    }
    humps.push(start..word.end);
    humps
}

pub fn is_capitalised(word: &[u8]) -> bool {
    match bstr::decode_utf8(word).0 {
        // A script without case has no other way to write a name.
        Some(letter) => letter.is_alphabetic() && !letter.is_lowercase(),
        None => matches!(word, [0xc0..=0xde, ..]),
    }
}

enum Class {
    Letter,
    Unspaced,
    Gap,
}

#[inline(always)]
fn class_at(text: &[u8], at: usize) -> (Class, usize) {
    match text[at] {
        byte if byte.is_ascii_alphanumeric() => (Class::Letter, 1),
        b'\\' if matches!(text.get(at + 1), Some(b'n' | b'r' | b't')) => (Class::Gap, 2),
        0..0xc0 => (Class::Gap, 1),
        _ => wide_class(&text[at..]),
    }
}

fn wide_class(text: &[u8]) -> (Class, usize) {
    match bstr::decode_utf8(text) {
        (Some(letter), width) if is_unspaced(letter) && letter.is_alphanumeric() => (Class::Unspaced, width),
        (Some(letter), width) if letter.is_alphanumeric() || is_combining_mark(letter) => (Class::Letter, width),
        (Some(_), width) => (Class::Gap, width),
        // A letter of Windows-1252.
        (None, _) => (Class::Letter, 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_at_marks_at_escapes_and_at_each_unspaced_letter() {
        let text = r"O'Neil\nMüller_2 山田x";
        let words: Vec<&str> = of(text.as_bytes()).map(|word| &text[word]).collect();
        assert_eq!(words, ["O", "Neil", "Müller", "2", "山", "田", "x"]);
    }
}
