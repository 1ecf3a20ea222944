//! Finds places where weak values of one row stand together, with more weight than chance gives.

use std::cmp::Reverse;
use std::ops::Range;

use bstr::ByteSlice;

use super::cells::{Cells, Sort};
use super::credit::is_credit;
use super::mention::{self, Mention, Setting};
use super::origin::{self, OriginId};
use super::words::is_capitalised;
use crate::scan::context::{is_unspaced, run_start};
use crate::scan::decode::DIVIDER;
use crate::scan::{Hit, What};

/// What the fields of a row must weigh together. No one field does.
const ENOUGH: u8 = 4;
/// How many bytes may lie between two fields of a record, and between two in prose.
const RECORD_REACH: usize = 300;
const PROSE_REACH: usize = 80;
/// On each side. It bounds the work in a text that is all names.
const MOST_NEIGHBOURS: usize = 16;

pub fn find(text: &[u8], path: &str, cells: Cells, origins: &[u8]) -> Vec<Hit> {
    let mentions = mention::all_in(text, cells, origins);
    let mut hits: Vec<Hit> = Vec::new();
    for (number, anchor) in mentions.iter().enumerate() {
        if anchor.cell.sort == Sort::LoneDate {
            hits.push(hit(vec![anchor], origins));
            continue;
        }
        let nearby =
            &mentions[number.saturating_sub(MOST_NEIGHBOURS)..mentions.len().min(number + MOST_NEIGHBOURS + 1)];
        let Some(fields) = row_around(anchor, nearby, text) else { continue };
        let is_only_a_name = fields.iter().all(|field| field.cell.sort.is_name());
        let hit = hit(fields, origins);
        if !(is_only_a_name && is_credit(text, hit.span.start, path)) {
            hits.push(hit);
        }
    }
    hits
}

/// Drops each of `rows` that is within another hit, as a name is within its email address or within more of its row.
pub fn drop_covered(rows: &mut Vec<Hit>, terms: &mut [Hit]) {
    rows.sort_by_key(|row| (row.span.start, Reverse(row.span.end), Reverse(row.value.len())));
    terms.sort_by_key(|term| term.span.start);
    let mut terms = terms.iter().peekable();
    let mut covered = 0;
    let mut kept: Vec<Hit> = Vec::new();
    for row in rows.drain(..) {
        while let Some(term) = terms.next_if(|term| term.span.start <= row.span.start) {
            covered = covered.max(term.span.end);
        }
        // Another person between the fields of a row is a hit of its own, since that row may be allowed.
        let has_it = |wider: &Hit| {
            wider.span.end >= row.span.end && row.value.split_str(" ").all(|word| wider.value.contains_str(word))
        };
        if row.span.end > covered && !kept.iter().rev().take(MOST_NEIGHBOURS).any(has_it) {
            kept.push(row);
        }
    }
    *rows = kept;
}

/// The fields of a row that has `anchor`, if they weigh enough.
fn row_around<'m, 'i>(anchor: &'m Mention<'i>, nearby: &'m [Mention<'i>], text: &[u8]) -> Option<Vec<&'m Mention<'i>>> {
    // The rarest field of a group is its anchor, so that the fewest rows are tried.
    let is_partner =
        |other: &&Mention| other.cell.row_count() >= anchor.cell.row_count() && are_near(anchor, other, text);
    let mut partners: Vec<&Mention> = nearby.iter().filter(is_partner).collect();
    if partners.is_empty() || !may_be_enough(anchor, &partners, text) {
        return None;
    }
    partners.sort_by_key(|other| (Reverse(other.weight), other.span.start.abs_diff(anchor.span.start)));
    for row in anchor.cell.rows() {
        let mut in_row = partners.iter().filter(|other| other.cell.is_in(row)).peekable();
        if in_row.peek().is_none() {
            continue;
        }
        let mut fields = vec![anchor];
        for other in in_row {
            if fields.iter().all(|field| are_different_fields(field, other)) {
                fields.push(other);
            }
        }
        if weight_of(&fields, text) >= ENOUGH {
            return Some(fields);
        }
    }
    None
}

/// Whether they would weigh enough if all were in one row, which is quicker to tell than whether they are.
fn may_be_enough(anchor: &Mention, partners: &[&Mention], text: &[u8]) -> bool {
    let all: Vec<&Mention> = partners.iter().copied().chain([anchor]).collect();
    weight_of(&all, text) >= ENOUGH
}

fn weight_of(fields: &[&Mention], text: &[u8]) -> u8 {
    let of_sort = |sort| fields.iter().filter(move |field| field.cell.sort == sort);
    let names =
        of_sort(Sort::Given).flat_map(|given| of_sort(Sort::Family).map(|family| full_name_bonus(given, family, text)));
    fields.iter().map(|field| field.weight).sum::<u8>() + names.max().unwrap_or(0)
}

/// What a given and a family name gain by standing as one name does.
fn full_name_bonus(given: &Mention, family: &Mention, text: &[u8]) -> u8 {
    if given.setting == Setting::Delimited && family.setting == Setting::Delimited {
        return 1;
    }
    if !are_one_name(given, family, text) {
        return 0;
    }
    let (first, last) = (&text[given.span.clone()], &text[family.span.clone()]);
    let ordinary = usize::from(given.cell.is_ordinary) + usize::from(family.cell.is_ordinary);
    let is_long_enough = ordinary < 2 && first.len() + last.len() >= 7 + 2 * ordinary;
    let is_telling = match (is_capitalised(first), is_capitalised(last)) {
        _ if is_camel_case(given, family, text) => is_long_enough,
        (true, true) => ordinary < 2 || is_written_as_name(given, family, text),
        (false, false) => is_long_enough,
        _ => ordinary == 0,
    };
    if is_telling { ENOUGH } else { 1 }
}

/// "Mark Price" is, and "MARK PRICE", "Mark.Price" and "Price, Mark" are not.
fn is_written_as_name(given: &Mention, family: &Mention, text: &[u8]) -> bool {
    let has_lower_case = |part: &Mention| text[part.span.clone()].chars().any(char::is_lowercase);
    let is_spaced = text
        .get(given.span.end..family.span.start)
        .is_some_and(|gap| matches!(gap, b"\xc2\xa0" | b"+") || (gap.starts_with(b" ") && !gap.contains(&b'\n')));
    is_spaced && has_lower_case(given) && has_lower_case(family)
}

fn is_camel_case(given: &Mention, family: &Mention, text: &[u8]) -> bool {
    let is_cased = !text[given.span.clone()].chars().all(is_unspaced);
    let are_joined = given.setting == Setting::Joined && family.setting == Setting::Joined;
    is_cased && are_joined && between(given, family).is_some_and(|gap| gap.is_empty())
}

fn are_one_name(given: &Mention, family: &Mention, text: &[u8]) -> bool {
    let Some(gap) = between(given, family).map(|gap| &text[gap]) else { return false };
    let is_wrap = gap.len() <= 20 && gap.iter().all(|byte| b" \t\r\n>#*/".contains(byte)) && gap.contains(&b'\n');
    let is_space = matches!(gap, b"" | b" " | b"  " | b"_" | b"." | b"-" | b"+" | b"\xc2\xa0" | b"\xe3\x80\x80");
    let has_neighbour = given.setting == Setting::InOtherName || family.setting == Setting::InOtherName;
    if gap.is_empty() {
        return is_camel_case(given, family, text) || text[given.span.clone()].chars().all(is_unspaced);
    }
    if family.span.start < given.span.start {
        // "Ann Haddad, Omar Sharif" is two other people.
        return is_space || (matches!(gap, b"," | b", ") && !has_neighbour);
    }
    let has_initial = matches!(gap, [b' ', b'A'..=b'Z', b' '] | [b' ', b'A'..=b'Z', b'.', b' ']);
    is_space || has_initial || (is_wrap && !has_neighbour)
}

fn are_near(one: &Mention, other: &Mention, text: &[u8]) -> bool {
    let Some(gap) = between(one, other).filter(|gap| gap.len() <= RECORD_REACH) else { return false };
    if !are_different_fields(one, other) || other.cell.sort == Sort::LoneDate {
        return false;
    }
    let gap = &text[gap];

    // These are rare enough to count across lines, as in a letter or a form.
    let is_rare = [one, other].iter().any(|field| field.weight >= 3 && field.cell.sort != Sort::Number);
    if !gap.contains(&b'\n') {
        let is_record = one.setting != Setting::Loose && other.setting != Setting::Loose;
        return (is_record || is_rare || gap.len() <= PROSE_REACH) && (is_rare || !starts_another_record(gap));
    }
    if gap.contains_str(DIVIDER) {
        return false;
    }
    let is_form = one.setting == Setting::Labelled && other.setting == Setting::Labelled && !starts_another_record(gap);
    let is_wrapped_name = one.cell.sort.is_name() && other.cell.sort.is_name() && are_wrapped(one, other, text);
    is_rare || is_form || is_wrapped_name
}

/// Whether a line of prose ends between the two. In a list, each would have a line to itself.
fn are_wrapped(one: &Mention, other: &Mention, text: &[u8]) -> bool {
    let (given, family) = if one.cell.sort == Sort::Given { (one, other) } else { (other, one) };
    let line_start = run_start(text, given.span.start, 20, |byte| byte != b'\n');
    text[line_start..given.span.start].iter().any(u8::is_ascii_alphabetic) && are_one_name(given, family, text)
}

/// Whether the brackets around the first field close, and others open around the second.
fn starts_another_record(gap: &[u8]) -> bool {
    let (mut depth, mut lowest) = (0, 0);
    for byte in gap {
        match byte {
            b'{' | b'(' => depth += 1,
            b'}' | b')' => depth -= 1,
            _ => {}
        }
        lowest = lowest.min(depth);
    }
    lowest < 0 && depth > lowest
}

fn are_different_fields(one: &Mention, other: &Mention) -> bool {
    let is_same_field = (one.cell.origin, one.cell.sort) == (other.cell.origin, other.cell.sort);
    // Two columns may repeat a value, but the halves of "Li Li" are no repeat.
    let is_repeat = one.cell.value == other.cell.value && one.cell.origin != other.cell.origin;
    !is_same_field && !is_repeat && between(one, other).is_some()
}

/// Nothing, if they overlap.
fn between(one: &Mention, other: &Mention) -> Option<Range<usize>> {
    let gap = one.span.end.min(other.span.end)..one.span.start.max(other.span.start);
    (gap.start <= gap.end).then_some(gap)
}

/// Its value is the fields as the source has them, in the source's order, so it is the same however they are written.
fn hit(mut fields: Vec<&Mention>, origins: &[u8]) -> Hit {
    fields.sort_by_key(|field| (field.cell.origin, field.cell.sort));
    let span = fields
        .iter()
        .fold(fields[0].span.clone(), |span, field| span.start.min(field.span.start)..span.end.max(field.span.end));
    let columns: Vec<OriginId> = fields.iter().map(|field| field.cell.origin).collect();
    let value = bstr::join(" ", fields.iter().map(|field| field.cell.value));
    Hit { span, what: term_from(&columns, origins), value }
}

pub fn term_from(columns: &[OriginId], origins: &[u8]) -> What {
    if columns == [OriginId::LISTED] { What::Term } else { What::SourceTerm(origin::describe(columns, origins)) }
}
