//! Numbers, which people write with and without thousands separators and trailing zeros.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use unicode_normalization::UnicodeNormalization;

use super::skeleton::Skeleton;
use crate::scan::context::{self, char_after, char_before, continues_word};

const GROUP_SEPARATORS: [&str; 8] = [",", ".", " ", "'", "_", "’", "\u{a0}", "\u{202f}"];

pub struct Amount {
    /// The whole part, then the fraction without its trailing zeros.
    digits: Vec<u8>,
    whole: usize,
}

impl Amount {
    /// Reads "48213.77", "£48,213.77", "(48 213,77)" and the like.
    pub fn parse(text: &str) -> Option<Self> {
        let text = with_ascii_digits(text);
        let number = text.trim_matches(|letter: char| "$£€¥₹-−() \u{a0}".contains(letter));
        if !number.starts_with(|letter: char| letter.is_ascii_digit()) || number.contains(char::is_alphabetic) {
            return None;
        }
        let (whole, fraction) = split_at_decimal_mark(number);
        let groups: Vec<&str> =
            whole.split(|letter: char| GROUP_SEPARATORS.iter().any(|mark| mark.starts_with(letter))).collect();
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let in_thousands = match groups[..] {
            [first, ref middle @ .., last] => {
                // India groups by two above the thousands.
                let sizes = if whole.contains(',') { 2..=3 } else { 3..=3 };
                first.len() <= 3 && last.len() == 3 && middle.iter().all(|group| sizes.contains(&group.len()))
            }
            _ => true,
        };
        if !in_thousands || !is_digits(fraction) || !groups.iter().all(|group| is_digits(group)) {
            return None;
        }
        let mut digits = groups.concat().into_bytes();
        let whole = digits.len();
        digits.extend(fraction.trim_end_matches('0').bytes());
        Some(Self { digits, whole })
    }

    pub fn digits(&self) -> &[u8] {
        &self.digits
    }

    /// Where this amount stands, if the digits in `span` are it and not part of another number.
    pub fn at(&self, text: &[u8], skeleton: &Skeleton, key: Range<usize>, span: Range<usize>) -> Option<Range<usize>> {
        let separator = self.group_separator(text, skeleton, &key)?;
        if key.len() >= 7 && span.len() <= key.len() + 1 && context::in_binary(text, &span) {
            return Some(span);
        }
        let span_with_zeros = span.start..self.end_of_zeros(text, span.end);
        if self.is_part_of_more(text, &span_with_zeros, separator) || context::in_noise(text, &span) {
            return None;
        }
        Some(span_with_zeros)
    }

    fn has_fraction(&self) -> bool {
        self.whole < self.digits.len()
    }

    /// What the text has between groups of digits, which may be nothing. `None` if its marks make it another number.
    fn group_separator<'t>(&self, text: &'t [u8], skeleton: &Skeleton, key: &Range<usize>) -> Option<&'t [u8]> {
        let mut separator: &[u8] = b"";
        for index in 1..key.len() {
            let gap = match skeleton.gap_before(text, key.start + index) {
                gap if gap == "．".as_bytes() => b".",
                gap if gap == "，".as_bytes() => b",",
                gap => gap,
            };
            if index == self.whole {
                let is_decimal_mark = gap != separator && (gap == b"." || gap == b",");
                if !is_decimal_mark {
                    return None;
                }
                continue;
            }
            // Card and phone numbers are grouped anyhow.
            let in_long_id = !self.has_fraction() && self.whole >= 10 && (gap == b" " || gap == b"-");
            if gap.is_empty() || in_long_id {
                continue;
            }
            // India groups by two above the thousands.
            let digits_left = self.whole.saturating_sub(index);
            let between_groups = digits_left >= 3 && (digits_left % 3 == 0 || (gap == b"," && digits_left % 2 == 1));
            let is_separator = GROUP_SEPARATORS.iter().any(|mark| mark.as_bytes() == gap);
            let is_like_the_others = separator.is_empty() || separator == gap;
            if !(between_groups && is_separator && is_like_the_others) {
                return None;
            }
            separator = gap;
        }
        Some(separator)
    }

    /// Passes the zeros that a fraction may end in, as in "48213.00" and "48213.70".
    fn end_of_zeros(&self, text: &[u8], end: usize) -> usize {
        let zeros_from = match text[end..] {
            _ if self.has_fraction() => end,
            [b'.', b'0'..=b'9', ..] => end + 1,
            _ => return end,
        };
        context::run_end(text, zeros_from, 20, |byte| byte == b'0')
    }

    /// Whether `span` is a piece of a longer number, or of a hash.
    fn is_part_of_more(&self, text: &[u8], span: &Range<usize>, separator: &[u8]) -> bool {
        let (before, after) = (&text[..span.start], &text[span.end..]);
        // Letters beside a whole number make it part of a hash; beside a decimal they are a currency.
        let joins = |next: Option<char>| {
            if self.has_fraction() { next.is_some_and(char::is_numeric) } else { continues_word(next) }
        };
        let follows_digits = |mark: &[u8]| matches!(before.strip_suffix(mark), Some([.., b'0'..=b'9']));
        // Spaces also separate the numbers in a list.
        let has_group_before = !separator.trim().is_empty() && follows_digits(separator);
        let has_group_after = !self.has_fraction()
            && !separator.is_empty()
            && matches!(after.strip_prefix(separator), Some([_, _, b'0'..=b'9', ..]));
        joins(char_before(text, span.start))
            || joins(char_after(text, span.end))
            || follows_digits(b".")
            || has_group_before
            || has_group_after
    }
}

/// The whole part and the fraction, which may be empty.
fn split_at_decimal_mark(number: &str) -> (&str, &str) {
    let Some(at) = number.rfind(['.', ',']) else { return (number, "") };
    let (whole, mark, fraction) = (&number[..at], &number[at..=at], &number[at + 1..]);
    // A mark that occurs twice separates thousands. So does a lone comma before three digits.
    let is_lone_comma = mark == "," && !whole.contains('.');
    if whole.contains(mark) || (is_lone_comma && fraction.len() == 3) {
        return (number, "");
    }
    (whole, fraction)
}

/// East Asian keyboards type digits, and the marks between them, at full width.
pub fn with_ascii_digits(text: &str) -> Cow<'_, str> {
    if text.contains(|letter| ('０'..='９').contains(&letter)) { text.nfkc().collect() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use crate::scan::terms::index::tests::found;

    #[test]
    fn an_amount_is_found_however_a_country_writes_it() {
        for text in ["48213.7", "48,213.70", "48.213,70", "48 213,7", "48'213.700"] {
            assert_eq!(found(&["£48,213.70"], text), [text]);
        }
    }

    #[test]
    fn the_same_digits_in_another_number_are_not_the_amount() {
        for text in ["482.13", "148213", "48213.5", "0.48213", "1,48,213", "48,213,000", "a48213f"] {
            assert_eq!(found(&["48213"], text).len(), 0, "{text}");
        }
        assert_eq!(found(&["48213"], "48,213.00"), ["48,213.00"]);
    }
}
