//! What a run of digits and separators is, by the way that it is grouped.

use super::anchors::Proof;
use super::{Field, ids};
use crate::model::rules::people;

const MOST_DIGITS: usize = 19;
const MOST_GROUPS: usize = 8;

/// A number as it is written. It allocates nothing, since source code is full of numbers.
pub struct Number<'t> {
    text: &'t [u8],
    digits: [u8; MOST_DIGITS],
    digit_count: usize,
    groups: [u8; MOST_GROUPS],
    group_count: usize,
}

impl<'t> Number<'t> {
    pub fn of(text: &'t [u8]) -> Option<Self> {
        let mut number =
            Self { text, digits: [0; MOST_DIGITS], digit_count: 0, groups: [0; MOST_GROUPS], group_count: 0 };
        for group in text.split(|byte| !byte.is_ascii_digit()).filter(|group| !group.is_empty()) {
            number.digits.get_mut(number.digit_count..number.digit_count + group.len())?.copy_from_slice(group);
            *number.groups.get_mut(number.group_count)? = group.len() as u8;
            number.digit_count += group.len();
            number.group_count += 1;
        }
        Some(number)
    }

    pub fn field(&self) -> Option<(Field, Proof)> {
        let digits = self.digits();
        if self.is_date() {
            return Some((Field::BirthDate, Proof::Header));
        }
        if digits.len() < 9 {
            return None;
        }
        if self.text[0] == b'+' {
            let is_decimal = self.group_count == 2 && self.has(b'.');
            return (digits.len() <= 15 && digits[0] != b'0' && !is_decimal).then_some((Field::Phone, Proof::Shape));
        }
        match self.groups() {
            [_] => Some(self.bare_field()),
            [3, 2, 4] if self.has(b'-') && ids::is_ssn(digits) => Some((Field::NationalId, Proof::Shape)),
            [3, 3, 3, 2] if self.has(b'-') && ids::is_cpf(digits) => Some((Field::NationalId, Proof::Shape)),
            [4, 4, 4, 4] | [4, 6, 4 | 5] if ids::is_card(digits) => Some((Field::Card, Proof::Shape)),
            [4, 4, 4] | [2, 3, 3, 3] | [1, 2, 2, 2, 3, 3, 2] if digits[0] != b'0' && ids::is_numeric_id(digits) => {
                Some((Field::NationalId, Proof::Likely))
            }
            _ => Some((Field::Phone, self.proof_of_phone()?)),
        }
    }

    fn bare_field(&self) -> (Field, Proof) {
        match self.digits() {
            digits if ids::is_card(digits) => (Field::Card, Proof::Likely),
            digits if ids::is_numeric_id(digits) => (Field::NationalId, Proof::Likely),
            // A mobile in China, and a number with its trunk prefix.
            [b'1', b'3'..=b'9', ..] if self.digit_count == 11 => (Field::Phone, Proof::Likely),
            [b'0', b'1'..=b'9', ..] if matches!(self.digit_count, 10 | 11) => (Field::Phone, Proof::Likely),
            _ => (Field::Phone, Proof::Header),
        }
    }

    fn proof_of_phone(&self) -> Option<Proof> {
        let (digits, groups) = (self.digits(), self.groups());
        let is_american = matches!(groups, [3, 3, 4] | [1 | 3, 3, 3, 4]);
        let is_dotted = self.has(b'.') && !is_american && groups != [2; 5];
        let begins_with_date = matches!(groups, [4, 2, 2, ..] | [2, 2, 4, _, ..]) && !self.has(b'(') && self.has(b'-');
        if digits.len() > 14 || is_dotted || begins_with_date || self.has(b'(') != self.has(b')') {
            return None;
        }
        if groups[1..].contains(&1) && !is_american {
            return Some(Proof::Header);
        }
        let has_trunk_prefix = digits[0] == b'0' && digits.len() >= 10 && (2..=5).contains(&groups[0]);
        if self.has(b'(') || has_trunk_prefix || (is_american && !self.has(b' ')) {
            return Some(Proof::Shape);
        }
        let is_spanish = digits[0] >= b'6' && matches!(groups, [3, 3, 3] | [3, 2, 2, 2]);
        let is_usual = matches!(groups, [2, 4 | 5, 4] | [3, 4, 4] | [3, 7] | [5, 5]);
        Some(if is_american || is_spanish || is_usual { Proof::Likely } else { Proof::Header })
    }

    /// With the year first or last, and the day and the month in either order.
    fn is_date(&self) -> bool {
        let century = match self.groups() {
            [4, 1 | 2, 1 | 2] => &self.digits[..2],
            [1 | 2, 1 | 2, 4] => &self.digits[self.digit_count - 4..][..2],
            _ => return false,
        };
        matches!(century, b"19" | b"20") && !self.has(b' ')
    }

    fn has(&self, separator: u8) -> bool {
        self.text.contains(&separator)
    }

    fn digits(&self) -> &[u8] {
        &self.digits[..self.digit_count]
    }

    fn groups(&self) -> &[u8] {
        &self.groups[..self.group_count]
    }
}

/// Whether a phone number's digits are kept for fiction.
pub fn is_fictional_phone(digits: &str) -> bool {
    let from_end = |places: usize| &digits[digits.len().saturating_sub(places)..];
    let national = digits.trim_start_matches('0');
    let national = national.strip_prefix("44").or(national.strip_prefix("61")).unwrap_or(national);
    from_end(7).starts_with("555")
        || from_end(10).starts_with("555")
        || people::FICTIONAL_PHONES.iter().any(|range| national.trim_start_matches('0').starts_with(range))
}

/// Whether six digits in a row count up, count down or stay the same.
pub fn is_typed_at_will(digits: &str) -> bool {
    let steps_by = |run: &[u8], step: i16| run.windows(2).all(|two| i16::from(two[1]) - i16::from(two[0]) == step);
    digits.as_bytes().windows(6).any(|run| (-1..=1).any(|step| steps_by(run, step)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(text: &str) -> Option<(Field, Proof)> {
        Number::of(text.as_bytes())?.field()
    }

    #[test]
    fn a_phone_number_shows_in_its_grouping() {
        for phone in ["+49 (0) 30 4829173", "(11) 94821-7736", "020 8412 7731", "001-465-863-0481", "01.48.29.17.73"] {
            assert_eq!(field(phone), Some((Field::Phone, Proof::Shape)), "{phone}");
        }
        assert_eq!(field("4658630481"), Some((Field::Phone, Proof::Header)));
        assert_eq!(["+3.141592653", "10.120.130.140", "2024-01-15 10", "1.2.3"].map(field), [None; 4]);
    }

    #[test]
    fn numbers_for_fiction_are_known_with_or_without_their_country() {
        assert!(["2025550142", "12025550142", "07700900123", "4402079460123"].into_iter().all(is_fictional_phone));
        assert!(!is_fictional_phone("2027365094"));
        assert!(is_typed_at_will("0301234567") && !is_typed_at_will("0304829173"));
    }
}
