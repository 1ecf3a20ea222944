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
        // One comma before three digits separates thousands; so does a mark that occurs twice.
        let decimal = number.rfind(['.', ',']).filter(|at| {
            let (mark, is_only_mark) = (&number[*at..=*at], number.find(['.', ',']) == Some(*at));
            number.matches(mark).count() == 1 && !(mark == "," && is_only_mark && number.len() - at == 4)
        });
        let (whole, fraction) = decimal.map_or((number, ""), |at| (&number[..at], &number[at + 1..]));
        let groups: Vec<&str> =
            whole.split(|letter: char| GROUP_SEPARATORS.iter().any(|mark| mark.starts_with(letter))).collect();
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let in_thousands = match groups[..] {
            [first, ref middle @ .., last] => {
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
        let has_fraction = self.whole < self.digits.len();
        let mut separator: &[u8] = b"";
        for index in 1..key.len() {
            let gap = match skeleton.gap_before(text, key.start + index) {
                gap if gap == "．".as_bytes() => b".",
                gap if gap == "，".as_bytes() => b",",
                gap => gap,
            };
            let digits_left = self.whole.saturating_sub(index);
            // India groups by two above the thousands. Card and phone numbers are grouped anyhow.
            let between_groups = digits_left >= 3 && (digits_left % 3 == 0 || gap == b"," && digits_left % 2 == 1);
            let in_long_id = !has_fraction && self.whole >= 10 && (gap == b" " || gap == b"-");
            if index == self.whole {
                (gap != separator && (gap == b"." || gap == b",")).then_some(())?;
            } else if !gap.is_empty() && !in_long_id {
                let is_separator = GROUP_SEPARATORS.iter().any(|mark| mark.as_bytes() == gap);
                (between_groups && is_separator && (separator.is_empty() || separator == gap)).then_some(())?;
                separator = gap;
            }
        }
        if key.len() >= 7 && span.len() <= key.len() + 1 && context::in_binary(text, &span) {
            return Some(span);
        }
        let digit_at = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
        let follows_digits = |mark: &[u8]| {
            !mark.is_empty()
                && text[..span.start]
                    .strip_suffix(mark)
                    .is_some_and(|before| before.last().is_some_and(u8::is_ascii_digit))
        };
        let opens_fraction = !has_fraction && text[span.end..].starts_with(b".") && digit_at(span.end + 1);
        let zeros_from = span.end + usize::from(opens_fraction);
        let end = if has_fraction || opens_fraction {
            context::run_end(text, zeros_from, 20, |b| b == b'0')
        } else {
            span.end
        };
        let more_groups = !has_fraction
            && !separator.is_empty()
            && text[end..].starts_with(separator)
            && digit_at(end + separator.len() + 2);
        let neighbours = [char_before(text, span.start), char_after(text, end)];
        // Letters beside a whole number make it part of a hash; beside a decimal they are a currency.
        let is_joined = neighbours
            .into_iter()
            .any(|next| if has_fraction { next.is_some_and(char::is_numeric) } else { continues_word(next) });
        let in_list = separator.trim().is_empty();
        let is_part = is_joined || follows_digits(b".") || !in_list && follows_digits(separator) || more_groups;
        (!is_part && !context::in_noise(text, &span)).then_some(span.start..end)
    }
}

/// East Asian keyboards type digits, and the marks between them, at full width.
pub fn with_ascii_digits(text: &str) -> Cow<'_, str> {
    if text.contains(|letter| ('０'..='９').contains(&letter)) { text.nfkc().collect() } else { text.into() }
}
