//! Private terms, in the forms they really take.
//!
//! Terms and text are both reduced to a [`skeleton`]: letters and digits, without case, accents or anything between
//! them. The [`Index`] finds where a term's skeleton occurs, and [`form`] decides whether the text there is the term.

mod amount;
mod form;
mod index;
mod skeleton;

pub use index::Index;

use crate::model::rules::terms;

/// Whether a value from a source is too ordinary to keep out of public text.
pub fn is_trivial(value: &str) -> bool {
    let value = &*amount::with_ascii_digits(value);
    let digits = || value.bytes().filter(u8::is_ascii_digit).collect::<Vec<_>>();
    let is_small_or_round = |digits: Vec<u8>| {
        let significant = digits.iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1);
        significant < 5
            && (digits.len() < 5
                || significant < 4
                || amount::Amount::parse(value).is_some_and(|a| a.digits().len() < 5))
    };
    value.chars().filter(|letter| letter.is_alphanumeric()).nth(1).is_none()
        || value.len() <= 16 && terms::TRIVIAL.has(value.to_ascii_lowercase())
        || amount::Amount::parse(value).is_some() && is_small_or_round(digits())
}

/// The terms in a comma-separated list. The commas in "48,213.77" and "Smith, John" separate nothing.
pub fn split_list(list: &str) -> Vec<&str> {
    let bytes = list.as_bytes();
    let digits_from = |at: usize| bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digits_to = |at: usize| bytes[..at].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let in_number = |at: usize| {
        let (before, after) = (digits_to(at), digits_from(at + 1));
        let in_id = bytes[..at - before].last().is_some_and(u8::is_ascii_alphabetic);
        before > 0 && !in_id && (before <= 3 && after == 3 || (1..=2).contains(&after))
    };
    let is_id = |part: &str| {
        !part.contains(' ') && (!part.contains(char::is_lowercase) || part.contains(|c: char| c.is_ascii_digit()))
    };
    let is_full_name =
        |part: &str| part.contains(' ') && part.split(' ').all(|word| word.starts_with(char::is_uppercase));
    let spaced_commas_separate = list.split(", ").map(str::trim).all(|part| is_id(part) || is_full_name(part));
    let separates =
        |at: &usize| if bytes.get(at + 1) == Some(&b' ') { spaced_commas_separate } else { !in_number(*at) };
    let mut start = 0;
    let ends = list.match_indices(',').map(|(at, _)| at).filter(separates).chain([list.len()]);
    let parts = ends.map(|end| list[std::mem::replace(&mut start, end + 1)..end].trim());
    parts.filter(|part| !part.is_empty()).collect()
}
