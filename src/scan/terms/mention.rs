//! Finds the weak values in a text, and weighs each by how unlikely it is to stand there by chance.

use std::ops::Range;

use bstr::ByteSlice;

use super::cells::{Cell, Cells, Key, Sort};
use super::date::Written;
use super::ordinary::is_ordinary;
use super::skeleton::Skeleton;
use super::words::{self, is_capitalised};
use crate::model::rules::terms;
use crate::scan::context::{self, run_end, run_start};

/// A value that more rows share, such as a country or a plan, says little about any of them.
const MANY_ROWS: usize = 200;
const FEW_ROWS: usize = 5;
/// A shorter word holds no telling name, and a longer one is encoded data.
const IDENTIFIER_LENGTHS: Range<usize> = 7..80;

pub struct Mention<'i> {
    pub cell: Cell<'i>,
    pub span: Range<usize>,
    pub setting: Setting,
    /// From 0, for what is everywhere, to 3.
    pub weight: u8,
}

/// How a value stands in its text.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    /// After a key or a word that announces it: `last_name: Price`, "Mr Price".
    Labelled,
    /// Between quotes or separators.
    Delimited,
    Loose,
    /// A piece of an identifier or a path.
    Joined,
    /// Beside another name, as "Omar" is in "Omar Sharif".
    InOtherName,
}

/// In the order of their starts.
pub fn all_in<'i>(text: &[u8], cells: Cells<'i>, origins: &[u8]) -> Vec<Mention<'i>> {
    let mut mentions = Vec::new();
    let mut scratch = Skeleton::default();
    let mut note = |cell: Cell<'i>, span: Range<usize>| {
        let setting = setting(text, &span, &cell, origins);
        let weight = weight(&cell, &text[span.clone()], setting);
        // A name of no weight may still be half of a full name.
        let may_count = weight > 0 || cell.sort.is_name();
        if may_count && (cell.sort == Sort::Number || !context::in_noise(text, &span)) {
            mentions.push(Mention { cell, span, setting, weight });
        }
    };
    let mut in_identifiers = Vec::new();
    for first in words::of(text) {
        in_identifiers.extend(names_in_camel_case(text, first.clone(), cells, &mut scratch));
        if text[first.start].is_ascii_digit()
            && let Some(date) = Written::around(text, first.clone())
        {
            for reading in date.readings() {
                cells.look_up(Key::of_date(reading), |cell| note(cell, date.span.clone()));
            }
        }
        let mut key = Key::EMPTY.and_word(&text[first.clone()], &mut scratch);
        let mut end = first.end;
        while cells.look_up(key, |cell| note(cell, first.start..end)) {
            let Some(next) = words::next(text, end).filter(|next| is_inside_value(&text[end..next.start])) else {
                break;
            };
            key = key.and_word(&text[next.clone()], &mut scratch);
            end = next.end;
        }
    }
    mentions.append(&mut in_identifiers);
    mentions.sort_by_key(|mention| mention.span.start);
    mentions
}

/// The given and family names that touch inside `word`, as in `OmarHaddadTest`.
fn names_in_camel_case<'i>(
    text: &[u8],
    word: Range<usize>,
    cells: Cells<'i>,
    scratch: &mut Skeleton,
) -> Vec<Mention<'i>> {
    let has_inner_capital = || text[word.clone()].chars().skip(1).any(char::is_uppercase);
    if !IDENTIFIER_LENGTHS.contains(&word.len()) || !has_inner_capital() {
        return Vec::new();
    }
    let humps = words::humps(text, word.clone());
    let mut names = Vec::new();
    for (number, first) in humps.iter().enumerate() {
        // "McDonald" has two.
        for last in humps[number..].iter().take(2) {
            let span = first.start..last.end;
            cells.look_up(Key::EMPTY.and_word(&text[span.clone()], scratch), |cell| {
                // With no header, names are only rare words, and weigh what they would in prose.
                let is_rare_word = cell.sort == Sort::Other && !cell.is_ordinary;
                if cell.sort.is_name() || is_rare_word {
                    let weight = if is_rare_word { 2 } else { 0 };
                    names.push(Mention { cell, span: span.clone(), setting: Setting::Joined, weight });
                }
            });
        }
    }
    let has_pair = names.iter().any(|one| names.iter().any(|next| one.span.end == next.span.start));
    if has_pair && !context::in_noise(text, &word) { names } else { Vec::new() }
}

fn is_inside_value(gap: &[u8]) -> bool {
    gap.len() <= 3 && gap.chars().all(|letter| " -_+.'’\u{a0}\n".contains(letter))
}

fn weight(cell: &Cell, written: &[u8], setting: Setting) -> u8 {
    let weight = match cell.sort {
        Sort::Date | Sort::LoneDate => 3,
        Sort::Number => weight_of_number(written.len(), setting),
        Sort::Place if !cell.is_ordinary && cell.row_count() <= FEW_ROWS => weight_of_word(cell, written, setting) + 1,
        _ => weight_of_word(cell, written, setting),
    };
    if !cell.sort.is_name() && cell.row_count() > MANY_ROWS { weight.min(1) } else { weight }
}

fn weight_of_number(digits: usize, setting: Setting) -> u8 {
    match setting {
        Setting::Labelled if digits >= 4 => 3,
        Setting::Labelled if digits == 3 => 2,
        Setting::Labelled | Setting::Delimited => 1,
        Setting::Loose if digits >= 5 => 1,
        _ => 0,
    }
}

fn weight_of_word(cell: &Cell, written: &[u8], setting: Setting) -> u8 {
    let is_capitalised = is_capitalised(written) || written[0].is_ascii_digit();
    let by_itself = u8::from(!cell.is_ordinary) + u8::from(is_capitalised);
    match setting {
        Setting::Labelled => (by_itself + 1).min(2),
        Setting::Delimited | Setting::Loose => by_itself,
        Setting::Joined | Setting::InOtherName => 0,
    }
}

fn setting(text: &[u8], span: &Range<usize>, cell: &Cell, origins: &[u8]) -> Setting {
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let joins_before = matches!(before, [.., letter, b'_' | b'.' | b'-'] if letter.is_ascii_alphanumeric());
    let joins_after = matches!(after, [b'_' | b'.' | b'-', letter, ..] if letter.is_ascii_alphanumeric());
    if joins_before || joins_after {
        return Setting::Joined;
    }
    if is_in_other_name(text, span, cell.sort) {
        return Setting::InOtherName;
    }
    if is_labelled(text, span.start, cell, origins) {
        return Setting::Labelled;
    }
    let opens = before[..run_start(text, span.start, 40, |byte| byte == b' ')].last();
    let closes = text.get(run_end(text, span.end, 40, |byte| byte == b' '));
    let is_open = opens.is_none_or(|byte| b"\"',;|\t\n>=:(".contains(byte));
    let is_closed = closes.is_none_or(|byte| b"\"',;|\t\r\n<&)".contains(byte));
    if is_open && is_closed { Setting::Delimited } else { Setting::Loose }
}

fn is_in_other_name(text: &[u8], span: &Range<usize>, sort: Sort) -> bool {
    if !sort.is_name() {
        return false;
    }
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let is_name = |word: &[u8]| {
        let is_cased = word.chars().next().is_some_and(char::is_uppercase);
        is_cased && !is_ordinary(word) && !is_label(word, sort)
    };
    let has_name_before = text[..span.start].ends_with(b" ")
        && is_name(&text[run_start(text, span.start - 1, 30, is_letter)..span.start - 1]);
    let has_name_after =
        text[span.end..].starts_with(b" ") && is_name(&text[span.end + 1..run_end(text, span.end + 1, 30, is_letter)]);
    has_name_before || has_name_after
}

fn is_labelled(text: &[u8], start: usize, cell: &Cell, origins: &[u8]) -> bool {
    let end = run_start(text, start, 24, |byte| b" \t\"'\\:=>#*./|(".contains(&byte));
    let key = &text[run_start(text, end, 40, |byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte > 127)..end];
    if key.is_empty() {
        return false;
    }
    let is_new_word =
        |at: &usize| key[at - 1] == b'_' || (key[*at].is_ascii_uppercase() && key[at - 1].is_ascii_lowercase());
    let last_word = &key[(1..key.len()).rfind(is_new_word).unwrap_or(0)..];
    key.eq_ignore_ascii_case(cell.origin.look_up(origins).1) || is_label(last_word, cell.sort)
}

fn is_label(word: &[u8], sort: Sort) -> bool {
    let word = word.to_ascii_lowercase();
    match sort {
        Sort::Given | Sort::Family | Sort::Other => terms::NAME_LABELS.has(&word) || terms::TITLES.has(&word),
        Sort::Place => terms::PLACE_LABELS.has(&word),
        Sort::Number => terms::NUMBER_LABELS.has(&word) || terms::PLACE_LABELS.has(&word),
        Sort::Date | Sort::LoneDate => false,
    }
}
