//! Questions about text whose answer may be "no", which is no error.

use std::str::FromStr;

use super::errors::Harmless;

/// The bytes as text, if they are UTF-8.
pub fn utf8(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok_because("the caller asks whether it is text")
}

/// The number, address or date that `text` spells, if it spells one.
pub fn parsed<T: FromStr>(text: impl AsRef<[u8]>) -> Option<T> {
    utf8(text.as_ref())?.parse().ok_because("the caller asks whether it is one")
}

/// "1 term", "2 terms".
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `text` with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    let is_active =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_active(letter) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// A path as git quotes it in lists, without the quotes and escapes.
pub fn unquote(path: &[u8]) -> Vec<u8> {
    let unquoted =
        gix_quote::ansi_c::undo(path.into()).ok_because("git neither writes nor accepts a badly quoted path");
    match unquoted {
        Some((plain, _length)) => plain.to_vec(),
        None => path.to_vec(),
    }
}
