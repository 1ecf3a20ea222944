//! Street addresses: a house number, a name, and a word such as "Street" or "rue".

use super::words::{self, folded, is_capitalised};
use crate::model::rules::people;
use crate::scan::context::is_unspaced;

const LONGEST: usize = 120;
const MOST_WORDS: usize = 12;

/// Whether `text` is an address by its own words.
pub fn is_address(text: &str) -> bool {
    if text.len() > LONGEST {
        return false;
    }
    if text.starts_with(is_unspaced) {
        let has_town = text.contains(['市', '区', '町', '村', '郡', '县']);
        return has_town && text.contains(['丁', '番', '号', '路', '街', '-']) && text.contains(char::is_numeric);
    }
    may_be_address(text) && words::of(text).map(folded).any(|word| names_street(&word))
}

/// Whether `text` would do as an address in a column that is called so.
pub fn may_be_address(text: &str) -> bool {
    let is_house_number = |word: &str| {
        word.len() <= 8 && word.starts_with(|first: char| first.is_ascii_digit()) && !word.contains(['x', '.'])
    };
    if text.len() > LONGEST || !text.starts_with(char::is_alphanumeric) || !text.split(' ').any(is_house_number) {
        return false;
    }
    let count = words::of(text).count();
    let capitalised = words::of(text).filter(|word| word.len() > 2 && is_capitalised(word)).count();
    // In a sentence, few words have a capital.
    capitalised > 0 && count <= MOST_WORDS && count <= capitalised * 2 + 2
}

/// Such as "12 Example Street" and "123 Main St".
pub fn is_placeholder(address: &str) -> bool {
    let is_stand_in = |word: String| people::PLACEHOLDERS.has(&word) || word.starts_with("muster");
    address.starts_with("123 ") || words::of(address).map(folded).any(is_stand_in)
}

fn names_street(word: &str) -> bool {
    let ends_in = |ending: &str| word.len() > ending.len() + 2 && word.ends_with(ending);
    people::STREET_WORDS.has(word) || people::STREET_ENDINGS.iter().any(ends_in)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_needs_a_number_a_name_and_a_street() {
        assert!(["Via Garibaldi, 12", "Kerkstraat 7b", "北京市朝阳区建国路88号"].into_iter().all(is_address));
        assert!(!["Alder Street", "12 Alder", "Sent 12 of them via the other way"].into_iter().any(is_address));
    }
}
