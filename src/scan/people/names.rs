//! Text that is written as a person's name is. Much else is written so too, and `table` decides which it is.

use super::words::{self, folded, is_capitalised};
use crate::model::rules::people;
use crate::scan::context::is_unspaced;

const MOST_WORDS: usize = 6;

pub struct Name<'t> {
    pub text: &'t str,
    /// Whether it has more than one part.
    pub is_full: bool,
    /// Whether a part of it is a common name.
    pub is_common: bool,
}

/// The name that a cell begins with. In a log, the next label may follow it.
pub fn at_start_of(cell: &str) -> Option<Name<'_>> {
    if cell.starts_with(is_unspaced) {
        return unspaced(cell);
    }
    let cell = without_leading_particles(cell);
    let (mut end, mut start, mut parts) = (0, 0, 0);
    for word in cell.split(' ') {
        let is_spelled = word.chars().all(|letter| words::is_letter(letter) || "-.'’".contains(letter));
        if is_spelled && is_capitalised(word) {
            end = start + word.len();
            parts += 1;
        } else if parts == 0 || !people::NAME_PARTICLES.has(word) {
            break;
        }
        start += word.len() + 1;
    }
    let (text, rest) = cell.split_at(end);
    if text.len() < 2 || parts > MOST_WORDS || rest.split_whitespace().count() > 1 {
        return None;
    }
    spelled(text, parts > 1)
}

/// The full name after a bullet or a row's number: `- `, `7. `, `#1001 `, `order 1234 `.
pub fn after_marker(cell: &str) -> Option<Name<'_>> {
    let is_number = |word: &str| word.contains(|letter: char| letter.is_ascii_digit());
    let (first, mut rest) = cell.split_once(' ')?;
    if let Some((second, after)) = rest.split_once(' ')
        && is_number(second)
    {
        if first == "©" || first.eq_ignore_ascii_case("copyright") {
            return None;
        }
        rest = after;
    } else if !is_number(first) && !matches!(first, "-" | "+" | "•" | "–") {
        return None;
    }
    at_start_of(rest).filter(|name| name.is_full)
}

/// The full name that a sentence ends with, as in "Sent receipt to Ann Lee".
pub fn at_end_of(cell: &str) -> Option<Name<'_>> {
    let mut endings = cell.match_indices(' ').map(|(space, _)| &cell[space + 1..]);
    endings.find_map(|ending| at_start_of(ending).filter(|name| name.is_full && ending.ends_with(name.text)))
}

/// A cell that would be a full name if it had capitals.
pub fn in_lower_case(cell: &str) -> Option<Name<'_>> {
    let is_spelled = cell.chars().all(|letter| letter.is_lowercase() || " -'’".contains(letter));
    if !is_spelled || !(2..=3).contains(&cell.split(' ').count()) {
        return None;
    }
    spelled(cell, true)
}

fn spelled(text: &str, is_full: bool) -> Option<Name<'_>> {
    let words: Vec<String> = words::of(text).map(folded).collect();
    if words.iter().any(|word| people::NOT_IN_NAMES.has(word)) {
        return None;
    }
    Some(Name { text, is_full, is_common: words.iter().any(|word| people::COMMON_NAMES.has(word)) })
}

/// A column of family names has "van der Meer".
fn without_leading_particles(mut cell: &str) -> &str {
    while let Some((first, rest)) = cell.split_once(' ')
        && people::NAME_PARTICLES.has(first)
    {
        cell = rest;
    }
    cell
}

fn unspaced(cell: &str) -> Option<Name<'_>> {
    let is_spelled = cell.chars().all(|letter| is_unspaced(letter) || letter == ' ');
    if !is_spelled || cell.chars().count() > 7 {
        return None;
    }
    let is_common = people::LEADING_FAMILY_NAMES.iter().any(|family| cell.starts_with(family));
    Some(Name { text: cell, is_full: cell.contains([' ', '\u{3000}']), is_common })
}

/// Such as "Test User 12", "Customer 7" and "Jane Doe".
pub fn is_placeholder(cell: &str) -> bool {
    let Some((first, rest)) = cell.split_once(' ') else { return cell == "Doe" };
    let last = folded(rest.rsplit(' ').next().unwrap_or(rest));
    let is_numbered = last.bytes().all(|byte| byte.is_ascii_digit());
    let says_nothing = is_numbered || last.len() == 1 || people::PLACEHOLDERS.has(&last);
    people::PLACEHOLDER_SURNAMES.has(&last) || (says_nothing && people::PLACEHOLDERS.has(folded(first)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_have_particles_and_a_label_after_it_but_no_sentence() {
        let name = |cell| at_start_of(cell).map(|name| name.text);
        assert_eq!(name("Sanne van der Meer email"), Some("Sanne van der Meer"));
        assert_eq!(name("佐藤 花子"), Some("佐藤 花子"));
        assert_eq!(name("Mark invoices as paid"), None);
        assert_eq!(name("Harbour Bank"), None);
    }

    #[test]
    fn a_stand_in_is_told_from_a_name() {
        assert!(["Test User 12", "Customer 7", "Jane Doe"].into_iter().all(is_placeholder));
        assert!(!["User", "Customer Success", "Jane Dow"].into_iter().any(is_placeholder));
    }
}
