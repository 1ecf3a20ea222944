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
