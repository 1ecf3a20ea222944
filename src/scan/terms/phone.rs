//! Phone numbers and other long runs of digits, which people group as they like and dial with or without a prefix.

use std::ops::Range;

use bstr::ByteSlice;

use super::skeleton::Skeleton;
use crate::model::rules::terms;
use crate::scan::context::{self, char_after, char_before, continues_word, run_end, run_start};

/// No number is written in more groups. A list of small numbers may have any digits.
const MOST_GROUPS: usize = 6;

pub struct Phone {
    digits: Vec<u8>,
    /// Where the calling code is in the digits. Empty, if the number is written without one.
    country: Range<usize>,
    /// Where the digits start that every way of writing it has.
    national: usize,
}

impl Phone {
    pub fn parse(term: &str) -> Option<Self> {
        let number = without_extension(term);
        let is_dialled = number.bytes().all(|byte| byte.is_ascii_digit() || b"+-(). /".contains(&byte));
        if !is_dialled || number.starts_with('-') || is_decimal_or_address(number) {
            return None;
        }
        let digits: Vec<u8> = number.bytes().filter(u8::is_ascii_digit).collect();
        if digits.len() < 9 {
            return None;
        }
        let has_marks = digits.len() < number.len();
        let country = if number.trim_start_matches('(').starts_with('+') {
            calling_code(&digits, 0)
        } else if has_marks && digits.starts_with(b"00") && digits.len() >= 12 {
            calling_code(&digits, 2)
        } else if digits.len() == 11 && digits[0] == b'1' {
            0..1
        } else {
            0..0
        };
        // Russia dials 8 where most countries dial 0.
        let is_russian = has_marks && digits.len() == 11 && country.is_empty() && digits[0] == b'8';
        let has_trunk = is_russian || (digits[country.end] == b'0' && digits.len() >= 10);
        Some(Self { national: country.end + usize::from(has_trunk), digits, country })
    }

    pub fn national(&self) -> &[u8] {
        &self.digits[self.national..]
    }

    /// Where this number stands, if `span` holds its national digits and is no part of another number.
    pub fn at(&self, text: &[u8], skeleton: &Skeleton, key: &Range<usize>, span: Range<usize>) -> Option<Range<usize>> {
        let gaps = (key.start + 1..key.end).map(|index| skeleton.gap_before(text, index));
        let gaps: Vec<&[u8]> = gaps.filter(|gap| !gap.is_empty()).collect();
        let is_decimal = gaps == [b"."];
        if is_decimal || gaps.len() >= MOST_GROUPS || !gaps.iter().all(|gap| is_between_groups(gap)) {
            return None;
        }
        let start = self.start_of_prefix(text, span.start)?;
        let is_extension = matches!(text[span.end..], [b'x' | b'X', b'0'..=b'9', ..] | [b'e', b'x', b't', ..]);
        let runs_on = continues_word(char_after(text, span.end)) && !is_extension;
        (!runs_on && !context::in_noise(text, &span)).then_some(start..span.end)
    }

    /// Takes in the calling code and the trunk prefix before `national`. Nothing, if other digits are joined to it.
    fn start_of_prefix(&self, text: &[u8], national: usize) -> Option<usize> {
        let reach = run_start(text, national, 12, |byte| byte.is_ascii_digit() || b"+-(). ".contains(&byte));
        let begins_number = |at: usize| {
            let is_fraction = matches!(text[..at], [.., b'0'..=b'9', b'.' | b'-']);
            !continues_word(char_before(text, at)) && !is_fraction
        };
        let is_abroad = |at: usize| text[at] == b'+' && run_end(text, at + 1, 1, |byte| byte.is_ascii_digit()) > at + 1;
        for start in (reach..national).filter(|at| is_abroad(*at) || text[*at].is_ascii_digit() && begins_number(*at)) {
            let prefix: Vec<u8> =
                text[start..national].iter().copied().filter(|byte| !b"-(). ".contains(byte)).collect();
            if self.is_dialled_with(&prefix) && text[start..national] != *b"0." {
                return Some(start);
            }
        }
        begins_number(national).then_some(national)
    }

    fn is_dialled_with(&self, prefix: &[u8]) -> bool {
        let own = &self.digits[self.country.clone()];
        let abroad = [&b"+"[..], b"00", b"011"].into_iter().find_map(|exit| prefix.strip_prefix(exit));
        let code = abroad.unwrap_or(prefix);
        let is_code = |code: &[u8]| {
            if !own.is_empty() {
                return code == own;
            }
            code == b"1" || (abroad.is_some() && !code.is_empty() && calling_code(code, 0).end == code.len())
        };
        let is_trunk = prefix == b"0" || (prefix == b"8" && (own == b"7" || self.digits[0] == b'8'));
        is_trunk || is_code(code) || code.strip_suffix(b"0").is_some_and(is_code)
    }
}

fn calling_code(digits: &[u8], start: usize) -> Range<usize> {
    let length = match digits[start..] {
        [b'1' | b'7', ..] => 1,
        [first, second, ..] if terms::TWO_DIGIT_COUNTRIES.has([first, second]) => 2,
        _ => 3,
    };
    start..start + length
}

fn without_extension(term: &str) -> &str {
    let rest = term.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let number = ["ext.", "ext", "x"].into_iter().find_map(|mark| rest.trim_end().strip_suffix(mark));
    number.unwrap_or(term).trim_end()
}

/// Such as 1203344.10 and 192.168.10.204.
fn is_decimal_or_address(number: &str) -> bool {
    let has_only_stops = !number.contains(['+', '-', '(', '/']);
    has_only_stops && matches!(number.matches('.').count(), 1 | 3)
}

fn is_between_groups(gap: &[u8]) -> bool {
    let is_mark =
        |letter| matches!(letter, ' ' | '-' | '.' | '/' | '(' | ')' | '\u{a0}' | '\u{202f}' | '\u{2010}'..='\u{2015}');
    gap.chars().count() <= 3 && gap.chars().all(is_mark) && gap != b". "
}

#[cfg(test)]
mod tests {
    use crate::scan::terms::index::tests::found;

    fn all_find_each_other(forms: &[&str]) {
        for term in forms {
            for text in forms {
                assert!(!found(&[term], &format!("rang {text}.")).is_empty(), "{term} in {text}");
            }
        }
    }

    #[test]
    fn each_form_of_a_number_finds_every_other() {
        all_find_each_other(&["+14658630481", "(465) 863-0481", "465.863.0481", "4658630481", "001-465-863-0481x12"]);
        all_find_each_other(&["+44 20 7946 0958", "020 7946 0958", "+44 (0)20 7946 0958", "0044 2079460958"]);
        all_find_each_other(&["+33612345978", "06 12 34 59 78", "06.12.34.59.78"]);
        all_find_each_other(&["+7 912 345-67-89", "8 (912) 345-67-89"]);
        all_find_each_other(&["078051120", "078-05-1120", "078 05 1120"]);
    }

    #[test]
    fn the_same_digits_in_another_number_are_not_it() {
        for text in ["94658630481", "46586304812", "0.4658630481", "465863.0481", "465, 863, 0481", "a4658630481f"] {
            assert!(found(&["+14658630481"], text).is_empty(), "{text}");
        }
    }
}
