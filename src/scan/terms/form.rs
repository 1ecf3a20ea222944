//! Decides whether text that has a term's skeleton is that term. The more distinctive a term, the more forms count.

use std::ops::Range;

use bstr::ByteSlice;
use unicode_normalization::UnicodeNormalization;

use super::amount::Amount;
use super::name::Name;
use super::ordinary::is_ordinary;
use super::phone::Phone;
use super::skeleton::Skeleton;
use super::street;
use crate::scan::context::{self, char_after, char_before, continues_word, is_unspaced};
use crate::sys::text::utf8;

/// Reports each key that the index files `term` under.
pub fn keys_of(term: &str, scratch: &mut Skeleton, mut file: impl FnMut(&[u8])) {
    if let Some(amount) = distinctive_amount(term) {
        file(amount.digits());
    } else {
        scratch.fill(term.as_bytes());
        file(scratch.bytes());
    }
    for spelling in street::spellings(term) {
        scratch.fill(spelling.as_bytes());
        file(scratch.bytes());
    }
    if let Some(phone) = Phone::parse(term) {
        file(phone.national());
    } else if let Some(name) = Name::parse(term) {
        scratch.fill(name.in_the_other_order().as_bytes());
        file(scratch.bytes());
    }
}

/// Where `term` stands, if the bytes `key` of the text's skeleton are a form of it.
pub fn term_at(text: &[u8], skeleton: &Skeleton, key: Range<usize>, term: &[u8]) -> Option<Range<usize>> {
    let span = skeleton.source(text, key.start)..skeleton.source_end(text, key.end - 1);
    // Most candidates are short terms inside longer words, which this settles at once.
    if key.len() < 5
        && term.is_ascii()
        && text[..span.start].last().is_some_and(u8::is_ascii_alphabetic)
        && char_before(text, span.start).is_some()
    {
        return None;
    }
    let term = utf8(term)?;
    let found = &skeleton.bytes()[key.clone()];
    if let Some(phone) = Phone::parse(term).filter(|phone| phone.national() == found)
        && let Some(span) = phone.at(text, skeleton, &key, span.clone())
    {
        return Some(span);
    }
    if let Some(amount) = distinctive_amount(term) {
        return if amount.digits() == found { amount.at(text, skeleton, key, span) } else { None };
    }
    let own = Skeleton::of(term.as_bytes());
    if own.bytes() == found
        && let Some(span) = text_at(text, skeleton, key.clone(), span.clone(), term, &own)
    {
        return Some(span);
    }
    for spelling in street::spellings(term) {
        let spelled = Skeleton::of(spelling.as_bytes());
        if spelled.bytes() == found {
            return text_at(text, skeleton, key, span, &spelling, &spelled);
        }
    }
    if own.bytes() == found {
        return None;
    }
    let name = Name::parse(term)?;
    // "A falcon project" is not "Project Falcon".
    let has_ordinary_word = is_ordinary(name.given.as_bytes()) || is_ordinary(name.family.as_bytes());
    let reordered = name.in_the_other_order();
    if has_ordinary_word && !name.is_inverted && !text[span.clone()].eq_ignore_ascii_case(reordered.as_bytes()) {
        return None;
    }
    text_at(text, skeleton, key, span, &reordered, &Skeleton::of(reordered.as_bytes()))
}

/// The same, for a term that is no number. `own` is its skeleton.
fn text_at(
    text: &[u8],
    skeleton: &Skeleton,
    key: Range<usize>,
    span: Range<usize>,
    term: &str,
    own: &Skeleton,
) -> Option<Range<usize>> {
    if !is_distinctive(term, own) {
        return exactly(text, span, term, own);
    }
    // Chance does not spell a long term, and binary records have nothing between their values.
    let is_long = key.len() >= 8;
    let is_term = gaps_agree(term, own, text, skeleton, &key)
        && (stands_alone(text, &span) || (is_long && context::in_binary(text, &span)))
        && (is_long || !context::in_noise(text, &span));
    is_term.then_some(span)
}

/// Whether what the text has between the term's letters is a way to write what the term has there.
fn gaps_agree(term: &str, own: &Skeleton, text: &[u8], skeleton: &Skeleton, key: &Range<usize>) -> bool {
    let has_digit = term.contains(|letter: char| letter.is_ascii_digit());
    (1..key.len()).all(|index| {
        let listed = own.gap_before(term.as_bytes(), index);
        let found = skeleton.gap_before(text, key.start + index);
        match (listed, found) {
            _ if listed == found => true,
            // Run together, a few short words may be another word.
            (_, []) => has_digit || key.len() >= 10,
            ([], [b' ' | b'-' | b'_']) => {
                let (left, right) = (own.bytes()[index - 1], own.bytes()[index]);
                let changes_class = left.is_ascii_digit() != right.is_ascii_digit();
                let is_long_id = has_digit && key.len() >= 9;
                changes_class || is_long_id || (!right.is_ascii() && term.contains(is_unspaced))
            }
            ([], _) => is_invisible(found) || (key.len() >= 8 && is_line_wrap(found)),
            _ => is_separator(found, listed) || is_line_wrap(found),
        }
    })
}

fn stands_alone(text: &[u8], span: &Range<usize>) -> bool {
    let last = bstr::decode_last_utf8(&text[..span.end]).0;
    !joins(char_before(text, span.start), char_after(text, span.start), Edge::Start)
        && !joins(last, char_after(text, span.end), Edge::End)
}

/// `span`, if it stands as a word of its own. A hyphen or underscore joins words only when a word lies beyond it.
pub fn whole_word(text: &[u8], span: Range<usize>) -> Option<Range<usize>> {
    let is_joiner = |byte| byte == b'_' || byte == b'-';
    let before = char_before(text, context::run_start(text, span.start, 1, is_joiner));
    let after = char_after(text, context::run_end(text, span.end, 1, is_joiner));
    (!continues_word(before) && !continues_word(after) && !context::in_noise(text, &span)).then_some(span)
}

fn distinctive_amount(term: &str) -> Option<Amount> {
    Amount::parse(term).filter(|amount| amount.digits().len() >= 5)
}

fn is_distinctive(term: &str, own: &Skeleton) -> bool {
    let letters = term.chars().filter(|letter| letter.is_alphanumeric()).count();
    let digits = own.bytes().iter().filter(|byte| byte.is_ascii_digit()).count();
    let has_parts = (1..own.bytes().len()).any(|index| !own.gap_before(term.as_bytes(), index).is_empty());
    term.contains(is_unspaced) || letters >= 9 || (letters >= 6 && (digits > 0 || has_parts))
}

/// A short term matches with its own case and punctuation, composed or not.
fn exactly(text: &[u8], span: Range<usize>, term: &str, own: &Skeleton) -> Option<Range<usize>> {
    let core = own.source(term.as_bytes(), 0)..own.source_end(term.as_bytes(), own.bytes().len() - 1);
    let (lead, trail) = (&term[..core.start], &term[core.end..]);
    let found = &text[span.clone()];
    let same = match utf8(found) {
        Some(found) => found.nfkc().eq(term[core].nfkc()),
        None => found.iter().map(|byte| char::from(*byte)).eq(term[core].nfc()),
    };
    if !same || !text[..span.start].ends_with(lead.as_bytes()) || !text[span.end..].starts_with(trail.as_bytes()) {
        return None;
    }
    whole_word(text, span.start - lead.len()..span.end + trail.len())
}

#[derive(PartialEq)]
enum Edge {
    Start,
    End,
}

/// Whether two neighbours belong to one word. A change of case, or between letters and digits, starts another.
fn joins(left: Option<char>, right: Option<char>, edge: Edge) -> bool {
    let (Some(left), Some(right)) = (left, right) else { return false };
    let in_words = continues_word(Some(left)) && continues_word(Some(right));
    let is_camel_case = left.is_lowercase() && right.is_uppercase();
    // "x123-456" is another number than "123-456", though "123-456x" is still that one.
    let changes_class = left.is_numeric() != right.is_numeric() && !(edge == Edge::Start && right.is_numeric());
    in_words && !is_camel_case && !changes_class
}

fn is_invisible(gap: &[u8]) -> bool {
    gap.chars().all(|letter| matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'))
}

fn is_separator(gap: &[u8], listed: &[u8]) -> bool {
    let is_plain = |letter: char| {
        matches!(letter, '_' | '-' | '.' | '+' | '\'' | '’' | '\u{2010}'..='\u{2015}')
            || listed.chars().any(|own| own == letter)
    };
    let marks = || gap.chars().nfkc().filter(|letter| !letter.is_whitespace() && !matches!(letter, '*' | '\u{200b}'));
    // In "…Marta. Okonkwo…" the stop ends a sentence.
    gap.len() <= 40
        && marks().count() <= 2
        && marks().all(is_plain)
        && (!gap.starts_with(b". ") || listed.starts_with(b"."))
}

/// A line break, with whatever indents, quotes or comments out the next line.
fn is_line_wrap(gap: &[u8]) -> bool {
    gap.len() <= 80
        && gap.iter().filter(|byte| **byte == b'\n').count() == 1
        && gap.iter().all(|byte| b" \t\r\n>#/*-+=\\|".contains(byte))
}

#[cfg(test)]
mod tests {
    use crate::scan::terms::index::tests::found;

    #[test]
    fn a_distinctive_term_counts_in_any_case_and_with_any_separator() {
        for text in ["marta_okonkwo", "getMartaOkonkwo()", "MARTA\n# OKONKWO"] {
            assert_eq!(found(&["Marta Okonkwo"], text).len(), 1, "{text}");
        }
        for text in ["Ask Marta. Okonkwo knows.", "smarta okonkwo"] {
            assert_eq!(found(&["Marta Okonkwo"], text).len(), 0, "{text}");
        }
    }

    #[test]
    fn a_short_term_counts_only_as_it_is_written() {
        assert_eq!(found(&["Mark"], "Mark, mark, Market, Mark_down"), ["Mark"]);
    }
}
