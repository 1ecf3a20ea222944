//! UTF-16 without a byte-order mark, in either order, as a whole file or as strings inside binary data.

use super::{Decoded, Made};
use crate::sys::errors::Harmless;

pub fn decode(text: &[u8], decoded: &mut Decoded) {
    let mut from = 0;
    while let Some(zero) = memchr::memchr(0, &text[from..]).map(|at| from + at) {
        // Three ASCII letters with a zero beside each give it away.
        let is_wide = match text[zero.max(from + 1) - 1..] {
            [a, 0, b, 0, c, ..] => [a, b, c].iter().all(|byte| is_plain(u16::from(*byte))),
            _ => false,
        };
        if !is_wide {
            from = zero + text[zero..].iter().take_while(|byte| **byte == 0).count();
            continue;
        }
        // The zero is the second half of one letter or the first half of the next. ASCII reads the same both
        // ways, but anything else in the string needs the right one.
        let little = stretch(text, from, zero - 1, u16::from_le_bytes, decoded);
        // The zero that the first letter begins with has been passed by now.
        let big = stretch(text, from.saturating_sub(1), zero, u16::from_be_bytes, decoded);
        from = little.max(big);
    }
}

/// Decodes the text around the unit at `inside`, a line at a time, and returns its end.
fn stretch(text: &[u8], floor: usize, inside: usize, unit: fn([u8; 2]) -> u16, decoded: &mut Decoded) -> usize {
    let start = inside - 2 * text_length(text[floor..inside].as_rchunks().1.iter().rev().map(|pair| unit(*pair)));
    let length = (inside - start) / 2 + text_length(text[inside..].as_chunks().0.iter().map(|pair| unit(*pair)));
    let mut at = start;
    for line in text[start..].as_chunks().0[..length].split_inclusive(|pair| unit(*pair) == u16::from(b'\n')) {
        let letters = char::decode_utf16(line.iter().map(|pair| unit(*pair)));
        let plain: String = letters.filter_map(|letter| letter.ok_because("half a pair is no letter")).collect();
        decoded.push(Made::Decoded, at..at + 2 * line.len(), plain.as_bytes());
        at += 2 * line.len();
    }
    decoded.end_stretch(at);
    at
}

/// How many of `units` are text. Any bytes at all read as Chinese, so text needs a space or a line break now and then.
fn text_length(units: impl Iterator<Item = u16>) -> usize {
    let (mut length, mut wide_since_break) = (0, 0);
    for unit in units {
        // White space, and the commas and full stops of East Asian text.
        if matches!(unit, 9 | 10 | 0x20 | 0x2c | 0x3000..=0x3002 | 0xff0c) {
            wide_since_break = 0;
        } else if unit > 0x7e {
            wide_since_break += 1;
        }
        let is_letter = unit >= 0xa0 || is_plain(unit);
        if !is_letter || wide_since_break >= 64 {
            break;
        }
        length += 1;
    }
    length
}

fn is_plain(unit: u16) -> bool {
    matches!(unit, 9 | 10 | 13 | 0x20..=0x7e)
}
