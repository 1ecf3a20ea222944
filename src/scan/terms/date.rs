//! Reads a date in any of the usual orders, with its month as a number or a name.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use super::skeleton::Skeleton;
use super::words;
use crate::model::rules::terms;
use crate::scan::context::{run_end, run_start};
use crate::sys::text::parsed;

static MONTHS: LazyLock<HashMap<&[u8], u32>> = LazyLock::new(|| {
    let names =
        terms::MONTHS.iter().zip(1..).flat_map(|(names, month)| names.split(' ').map(move |name| (name, month)));
    names.map(|(name, month)| (name.as_bytes(), month)).collect()
});

/// A date as it stands in a text. Each reading is a number such as 19840307.
pub struct Written {
    pub span: Range<usize>,
    /// The only reading, unless the day and the month are numbers before the year.
    pub day_first: Option<u32>,
    pub month_first: Option<u32>,
}

#[derive(Clone, Copy)]
enum Part {
    Year(u32),
    Small(u32),
    Month(u32),
}

impl Written {
    /// The date that is all of `value`, but for a time of midnight, which spreadsheets and databases add.
    pub fn parse(value: &str) -> Option<Self> {
        if value.len() > 40 {
            return None;
        }
        let text = value.as_bytes();
        let date = words::of(text).take(5).find_map(|word| Self::around(text, word))?;
        let is_midnight = text[date.span.end..].iter().all(|byte| b"T 0:.Z+".contains(byte));
        (date.span.start == 0 && is_midnight).then_some(date)
    }

    /// The date whose year is at the start of `word`.
    pub fn around(text: &[u8], word: Range<usize>) -> Option<Self> {
        let digits = word.start..run_end(text, word.start, 9, |byte| byte.is_ascii_digit());
        if digits.len() == 8 && digits == word {
            let number: u32 = parsed(&text[word.clone()])?;
            return Self::certain(word, day(number / 10_000, number / 100 % 100, number % 100));
        }
        if digits.len() != 4 || digits != word {
            return None;
        }
        let Part::Year(year) = part(&text[word.clone()])? else { return None };
        Self::starting_with(year, text, &word).or_else(|| Self::ending_in(year, text, &word))
    }

    pub fn readings(&self) -> impl Iterator<Item = u32> {
        let other = if self.month_first == self.day_first { None } else { self.month_first };
        self.day_first.into_iter().chain(other)
    }

    fn certain(span: Range<usize>, date: Option<u32>) -> Option<Self> {
        Some(Self { span, day_first: Some(date?), month_first: date })
    }

    fn starting_with(year: u32, text: &[u8], word: &Range<usize>) -> Option<Self> {
        let is_mark =
            |at: usize| ["-", "/", ".", "年", "月"].into_iter().find(|mark| text[at..].starts_with(mark.as_bytes()));
        let number_after = |at: usize| {
            let start = at + is_mark(at)?.len();
            let end = run_end(text, start, 3, |byte| byte.is_ascii_digit());
            Some((parsed::<u32>(&text[start..end])?, end))
        };
        let (month, end) = number_after(word.end)?;
        let (day_of_month, end) = number_after(end)?;
        Self::certain(word.start..end, day(year, month, day_of_month))
    }

    fn ending_in(year: u32, text: &[u8], word: &Range<usize>) -> Option<Self> {
        let second = word_before(text, word.start)?;
        let first = word_before(text, second.start)?;
        let span = first.start..word.end;
        match (part(&text[first.clone()])?, part(&text[second.clone()])?) {
            (Part::Small(number), Part::Month(month)) | (Part::Month(month), Part::Small(number)) => {
                Self::certain(span, day(year, month, number))
            }
            (Part::Small(left), Part::Small(right)) => {
                let mark = &text[first.end..second.start];
                let is_marked = matches!(mark, b"/" | b"-" | b"." | b". ") && *mark == text[second.end..word.start];
                let (day_first, month_first) = (day(year, right, left), day(year, left, right));
                (is_marked && day_first.or(month_first).is_some()).then_some(Self { span, day_first, month_first })
            }
            _ => None,
        }
    }
}

/// Passes the "of" in "7th of March", and the "de" in "7 de marzo de 1984".
fn word_before(text: &[u8], at: usize) -> Option<Range<usize>> {
    let mut end = run_start(text, at, 2, |byte| b" ,./-".contains(&byte));
    if text[..end].ends_with(b" of") || text[..end].ends_with(b" de") {
        end -= 3;
    }
    let start = run_start(text, end, 12, |byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    (start < end && end < at).then_some(start..end)
}

fn part(word: &[u8]) -> Option<Part> {
    let (digits, ending) = word.split_at(run_end(word, 0, 5, |byte| byte.is_ascii_digit()));
    match (digits.len(), ending) {
        (0, _) => MONTHS.get(Skeleton::of(word).bytes()).copied().map(Part::Month),
        (1 | 2, b"" | b"st" | b"nd" | b"rd" | b"th" | b"er") => parsed(digits).map(Part::Small),
        (4, b"") => parsed(digits).filter(|year| YEARS.contains(year)).map(Part::Year),
        _ => None,
    }
}

const YEARS: Range<u32> = 1850..2200;

fn day(year: u32, month: u32, day: u32) -> Option<u32> {
    let exists = YEARS.contains(&year) && (1..=12).contains(&month) && (1..=31).contains(&day);
    exists.then_some(year * 10_000 + month * 100 + day)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn readings(text: &str) -> Vec<u32> {
        Written::parse(text).map(|date| date.readings().collect()).unwrap_or_default()
    }

    #[test]
    fn a_date_is_read_in_each_order_and_language() {
        let texts =
            ["1984-03-07", "1984/3/7", "19840307", "1984-03-07T00:00:00Z", "March 7, 1984", "7th of March 1984"];
        for text in texts.into_iter().chain(["07-MAR-1984", "7. März 1984", "7 de marzo de 1984", "1984年3月7"]) {
            assert_eq!(readings(text), [19_840_307], "{text}");
        }
    }

    #[test]
    fn two_small_numbers_may_be_in_either_order() {
        assert_eq!(readings("07/03/1984"), [19_840_307, 19_840_703]);
        assert_eq!(readings("03/27/1984"), [19_840_327]);
    }

    #[test]
    fn other_numbers_are_no_date() {
        for text in ["1984", "7, 3, 1984", "1984-13-01", "1984-03-071", "Marta 7, 1984", "1984-03-07 x"] {
            assert!(readings(text).is_empty(), "{text}");
        }
    }
}
