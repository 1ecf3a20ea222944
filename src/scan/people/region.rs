//! Reads a stretch of text in which anchors lie close together, into the personal values that it holds.
//!
//! Columns are not lined up. A header, or a label, says only that such a field is to be expected in the stretch.

use std::ops::Range;

use bstr::ByteSlice;

use super::anchors::{Anchor, Proof};
use super::words::{self, folded};
use super::{Field, cells, counting, credits, email, ids, names, number, streets};

const LONGEST_HEADER: usize = 40;
/// In bytes, from a name to the `@` of its email.
const EMAIL_REACH: usize = 64;

/// What a list is, by its file's name and the words around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Credits,
    /// Nothing in it counts as a credit.
    Customers,
    Other,
}

#[derive(Default)]
pub struct Region {
    pub headers: Headers,
    /// In order.
    pub values: Vec<Value>,
    /// Where a word such as "author" stands.
    pub credits: Vec<usize>,
    pub anchor_count: usize,
}

#[derive(Clone)]
pub struct Value {
    pub span: Range<usize>,
    pub field: Field,
    /// The same however the value is written.
    pub plain: String,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Its shape or a header shows what it is.
    Sure,
    /// It may be another number, or another word with a capital.
    Unsure,
    /// An email that is written as credits have it.
    Bracketed,
    MadeUp,
}

/// The fields that are named in a stretch.
#[derive(Clone, Copy, Default)]
pub struct Headers(u16);

impl Headers {
    pub fn within(text: &[u8], stretch: Range<usize>) -> Self {
        let mut headers = Self::default();
        for cell in cells::within(text, stretch) {
            headers.note(text, &cell);
        }
        headers
    }

    pub fn has(self, field: Field) -> bool {
        self.0 & 1 << field as u16 != 0
    }

    pub fn with(self, field: Field) -> Self {
        Self(self.0 | 1 << field as u16)
    }

    pub fn has_name(self) -> bool {
        self.has(Field::FullName) || self.has_part_of_name()
    }

    pub fn has_part_of_name(self) -> bool {
        self.has(Field::GivenName) || self.has(Field::FamilyName)
    }

    /// Returns whether the whole cell is a header.
    fn note(&mut self, text: &[u8], cell: &Range<usize>) -> bool {
        let whole = &text[cell.clone()];
        // In a log, a label shares its cell with the value before it.
        let last_word = || whole.rfind_byte(b' ').map(|space| &whole[space + 1..]);
        if let Some(field) = header_field(whole) {
            self.0 |= 1 << field as u16;
            return true;
        }
        if is_label(text, cell)
            && let Some(field) = last_word().and_then(header_field)
        {
            self.0 |= 1 << field as u16;
        }
        false
    }
}

fn is_label(text: &[u8], cell: &Range<usize>) -> bool {
    text.get(cell.end) == Some(&b':')
}

fn header_field(cell: &[u8]) -> Option<Field> {
    let may_be_header = cell.len() <= LONGEST_HEADER && !cell.first()?.is_ascii_digit() && !cell.contains(&b'@');
    if may_be_header && cell.iter().filter(|byte| **byte == b' ').count() < 4 {
        Field::of_header(&cell.to_str_lossy())
    } else {
        None
    }
}

impl Region {
    /// `headers` are those that the caller knows of. The stretch may name more.
    pub fn read(
        text: &[u8],
        stretch: Range<usize>,
        anchors: &[Anchor],
        purpose: Purpose,
        mut headers: Headers,
    ) -> Self {
        let mut cells = cells::within(text, stretch);
        cells.retain(|cell| !headers.note(text, cell));
        let mut region = Self { headers, values: Vec::new(), credits: Vec::new(), anchor_count: anchors.len() };
        for (index, cell) in cells.iter().enumerate() {
            let content = text[cell.clone()].to_str_lossy();
            if purpose != Purpose::Customers && credits::gives_credit(&content) {
                region.credits.push(cell.start);
            } else if let Some(street) = region.street(text, &cells[index.saturating_sub(1)..], cell) {
                // A postcode with its town looks like a second street.
                if !region.continues_address(text, &street) {
                    region.values.push(street);
                }
            } else {
                region.values.extend(region.name(text, &content, cell, purpose));
            }
        }
        region.values.extend(anchors.iter().filter_map(|anchor| anchored(text, anchor, headers, purpose)));
        region.values.sort_by_key(|value| value.span.start);
        counting::mark_made_up(&mut region.values);
        region
    }

    fn name(&self, text: &[u8], content: &str, cell: &Range<usize>, purpose: Purpose) -> Option<Value> {
        let value = |name: &str, standing| Value {
            span: cell.clone(),
            field: Field::FullName,
            plain: words::of(name).map(folded).collect::<Vec<_>>().join(" "),
            standing,
        };
        if names::is_placeholder(content) {
            return Some(value(content, Standing::MadeUp));
        }
        let mut name = names::after_marker(content);
        if name.is_some() && credits::follows_copyright(text, cell.start) {
            return None;
        }
        if name.is_none() && purpose == Purpose::Customers {
            name = names::at_start_of(content).filter(|name| name.is_full).or_else(|| names::at_end_of(content));
        }
        name = name.or_else(|| names::at_start_of(content));
        if name.is_none() && self.headers.has_name() {
            name = names::in_lower_case(content)
                .filter(|name| name.is_common || is_in_email_nearby(text, cell, name.text));
        }
        let name = name?;
        if name.text != content && names::is_placeholder(name.text) {
            return Some(value(name.text, Standing::MadeUp));
        }
        Some(value(name.text, if name.is_common { Standing::Sure } else { Standing::Unsure }))
    }

    /// Whether only commas and words lie between the last street and `street`.
    fn continues_address(&self, text: &[u8], street: &Value) -> bool {
        let last = self.values.iter().rev().take(4).find(|value| value.field == Field::StreetAddress);
        last.is_some_and(|last| {
            let between = &text[last.span.end..street.span.start];
            between.trim_ascii_start().starts_with(b", ") && between.find_byteset(b"\n\\\"'<").is_none()
        })
    }

    /// `nearby` begins with the cell before `cell`, since a comma may stand between a street and its number.
    fn street(&self, text: &[u8], nearby: &[Range<usize>], cell: &Range<usize>) -> Option<Value> {
        let content = text[cell.clone()].to_str_lossy();
        let is_number = |other: &&Range<usize>| {
            let is_adjacent = other.end + 2 == cell.start || cell.end + 2 == other.start;
            let is_after_comma = text[..other.start.max(cell.start)].ends_with(b", ");
            is_adjacent && is_after_comma && text[other.start].is_ascii_digit() && other.len() <= 24
        };
        let is_expected = self.headers.has(Field::StreetAddress);
        let is_address = |text: &str| streets::is_address(text) || (is_expected && streets::may_be_address(text));
        let address = if is_address(&content) {
            content.into_owned()
        } else {
            let number = text[nearby.iter().take(3).find(is_number)?.clone()].fields().next()?;
            Some(format!("{} {content}", number.as_bstr())).filter(|joined| is_address(joined))?
        };
        let standing = if streets::is_placeholder(&address) { Standing::MadeUp } else { Standing::Sure };
        Some(Value { span: cell.clone(), field: Field::StreetAddress, plain: folded(&address), standing })
    }
}

/// Whether the last part of `name` is in the mailbox of an email beside `cell`.
fn is_in_email_nearby(text: &[u8], cell: &Range<usize>, name: &str) -> bool {
    let Some((_, family)) = name.rsplit_once(' ') else { return false };
    let start = cell.start.saturating_sub(EMAIL_REACH);
    let nearby = &text[start..text.len().min(cell.end + EMAIL_REACH)];
    let mut emails = nearby.find_iter("@").filter_map(|at| Some(email::around(text, start + at)?.start..start + at));
    family.len() >= 3 && emails.any(|mailbox| text[mailbox].contains_str(family))
}

fn anchored(text: &[u8], anchor: &Anchor, headers: Headers, purpose: Purpose) -> Option<Value> {
    let written = text[anchor.span.clone()].to_str_lossy().to_lowercase();
    if anchor.field == Field::Email {
        let standing = if email::is_no_persons(&written) {
            Standing::MadeUp
        } else if purpose != Purpose::Customers && email::is_bracketed(text, &anchor.span) {
            Standing::Bracketed
        } else {
            Standing::Sure
        };
        return Some(Value { span: anchor.span.clone(), field: Field::Email, plain: written, standing });
    }
    let without_extension = if anchor.field == Field::Phone { written.split('x').next()? } else { &written };
    let plain: String = without_extension.chars().filter(char::is_ascii_alphanumeric).collect();
    let (field, standing) = match (anchor.proof, expected_field(anchor, plain.len(), headers)) {
        (Proof::Shape, _) => (anchor.field, Standing::Sure),
        (_, Some(field)) => (field, Standing::Sure),
        (Proof::Header, None) if anchor.field != Field::BirthDate => return None,
        (_, None) => (anchor.field, Standing::Unsure),
    };
    let is_made_up = match field {
        Field::Phone => number::is_fictional_phone(&plain) || number::is_typed_at_will(&plain),
        Field::Card => ids::is_test_card(plain.as_bytes()),
        Field::NationalId => number::is_typed_at_will(&plain) || plain.starts_with("000"),
        Field::BankAccount => plain.contains("123456"),
        Field::BirthDate => plain.starts_with("0101") || plain.ends_with("0101"),
        _ => false,
    };
    Some(Value {
        span: anchor.span.clone(),
        field,
        plain,
        standing: if is_made_up { Standing::MadeUp } else { standing },
    })
}

/// The field that a header makes of a number which could be anything.
pub fn expected_field(anchor: &Anchor, digits: usize, headers: Headers) -> Option<Field> {
    if anchor.field == Field::BirthDate {
        return headers.has(Field::BirthDate).then_some(Field::BirthDate);
    }
    let fits = |field: &Field| match field {
        Field::Phone => digits <= 14,
        Field::Card => digits >= 13,
        _ => true,
    };
    let candidates = [anchor.field, Field::Card, Field::Phone, Field::NationalId, Field::BankAccount];
    candidates.into_iter().filter(fits).find(|field| headers.has(*field))
}
