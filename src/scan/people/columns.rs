//! Tables that are stored column by column: a list of names, a list of emails, a list of phones.
//!
//! Lists of about the same length are laid side by side, and `table` judges the rows that they make.

use std::ops::Range;

use bstr::ByteSlice;

use super::anchors::Anchor;
use super::region::{Headers, Purpose, Region, Value};
use super::table::{self, KEYS, Row};
use super::{FEWEST_PEOPLE, Field, cells};

/// In bytes, between two items: quotes, an indent, an index, perhaps a `null`.
const LONGEST_GAP: usize = 48;
/// In bytes, from the start of a list to the first of a run of its items.
const LONGEST_START: usize = 256;
/// In bytes, as in `const billingPhones: string[] = `.
const LONGEST_DECLARATION: usize = 64;
/// In bytes: what one person may take up in all the other columns.
const REACH_PER_ITEM: usize = 512;
/// A window that cuts a long list still shows this many items.
const FEWEST_IN_CUT_LIST: usize = 16;
const MOST_COLUMNS: usize = 16;

struct Column {
    field: Field,
    values: Vec<Value>,
    /// Whether it runs into an edge of the text, so that its length is unknown.
    is_cut: bool,
}

/// Where the other columns may lie, if some of `anchors` are a column.
pub fn stretch_around(text: &[u8], anchors: &[Anchor]) -> Option<Range<usize>> {
    let mut runs = anchors.chunk_by(|one, next| are_neighbours(text, one, next));
    let run = runs.find(|run| run.len() >= FEWEST_PEOPLE && is_column(text, run))?;
    let reach = anchors.len() * REACH_PER_ITEM;
    let start = run[0].span.start;
    Some(start.saturating_sub(reach)..text.len().min(start + reach))
}

/// The values in `stretch` that belong to people, if there are enough people.
pub fn values_of_people(text: &[u8], stretch: Range<usize>, anchors: &[Anchor], purpose: Purpose) -> Vec<Value> {
    let mut whole = Region::default();
    let mut columns = Vec::new();
    for list in lists(text, stretch) {
        let label = label_before(text, list.start);
        let Some(column) = Column::read(text, list, label, anchors, purpose) else { continue };
        if let Some(label) = label {
            whole.headers = whole.headers.with(label);
        }
        columns.push(column);
        if columns.len() == MOST_COLUMNS {
            break;
        }
    }
    let mut found = Vec::new();
    for key in columns.iter().filter(|column| column.field != Field::FullName) {
        let others: Vec<&Column> = columns.iter().filter(|other| other.goes_with(key)).collect();
        let record = |index| others.iter().filter_map(|other| other.values.get(index)).cloned().collect();
        let length = others.iter().map(|other| other.values.len()).max().unwrap_or(0).min(key.values.len());
        let records: Vec<Vec<Value>> = (0..length).map(record).collect();
        let rows = key.values.iter().zip(&records).map(|(key, others)| Row { key, others });
        found.extend(table::values_of_rows(rows, &whole, purpose).into_iter().cloned());
    }
    found.sort_by_key(|value| value.span.start);
    found.dedup_by_key(|value| value.span.start);
    found
}

impl Column {
    fn read(
        text: &[u8],
        list: Range<usize>,
        label: Option<Field>,
        anchors: &[Anchor],
        purpose: Purpose,
    ) -> Option<Self> {
        let is_cut = list.start == 0 || list.end == text.len();
        let first_from = |at| anchors.partition_point(|anchor| anchor.span.start < at);
        let anchors = &anchors[first_from(list.start)..first_from(list.end)];
        let has_lost_label = list.start == 0;
        if label.is_none() && !has_lost_label && anchors.len() < FEWEST_PEOPLE {
            return None;
        }
        let headers = label.into_iter().fold(Headers::default(), Headers::with);
        let mut values = Region::read(text, list, anchors, purpose, headers).values;
        let count = |field| values.iter().filter(|value| value.field == field).count();
        let field = match label {
            Some(Field::GivenName | Field::FamilyName) => Field::FullName,
            Some(field) => field,
            // Names come last, since the towns of addresses look like them.
            None if has_lost_label => KEYS
                .into_iter()
                .chain([Field::FullName])
                .find(|field| count(*field) >= FEWEST_IN_CUT_LIST.max(values.len() / 4))?,
            None => KEYS.into_iter().find(|field| count(*field) * 3 >= anchors.len() * 2)?,
        };
        values.retain(|value| value.field == field);
        (values.len() >= FEWEST_PEOPLE).then_some(Self { field, values, is_cut })
    }

    /// Some values are missing or not recognised, so the lengths need not be equal.
    fn goes_with(&self, key: &Self) -> bool {
        let (shorter, longer) = (self.values.len().min(key.values.len()), self.values.len().max(key.values.len()));
        let may_be_as_long = (self.is_cut || key.is_cut) && shorter >= FEWEST_IN_CUT_LIST;
        self.field != key.field && (shorter * 3 >= longer * 2 || may_be_as_long)
    }
}

fn are_neighbours(text: &[u8], one: &Anchor, next: &Anchor) -> bool {
    let gap = &text[one.span.end..next.span.start];
    gap.len() <= LONGEST_GAP
        && (one.field == Field::Email) == (next.field == Field::Email)
        && gap.iter().filter(|byte| byte.is_ascii_alphabetic()).count() <= "null".len()
}

fn is_column(text: &[u8], run: &[Anchor]) -> bool {
    let first = run[0].span.start;
    match (first.saturating_sub(LONGEST_START)..first).rfind(|at| opens_list(text, *at)) {
        Some(opener) => label_before(text, opener + 1).is_some_and(|field| KEYS.contains(&field)),
        None => first <= LONGEST_START && run.len() >= FEWEST_IN_CUT_LIST,
    }
}

/// What lies between each opening bracket and the next bracket. The first list may have begun before the text did.
fn lists(text: &[u8], stretch: Range<usize>) -> Vec<Range<usize>> {
    let mut lists = Vec::new();
    let mut start = (stretch.start == 0).then_some(0);
    for at in stretch.clone() {
        let opens = opens_list(text, at);
        if opens || matches!(text[at], b']' | b'}') {
            lists.extend(start.map(|start| start..at));
            start = opens.then_some(at + 1);
        }
    }
    lists.extend(start.map(|start| start..stretch.end));
    lists.retain(|list| list.len() >= FEWEST_PEOPLE * 4);
    lists
}

fn opens_list(text: &[u8], at: usize) -> bool {
    match text[at..] {
        [b'[' | b'{', ..] | [b':', b'\n' | b'\r', ..] => true,
        // R's `c(` and a tuple, but not a phone's area code.
        [b'(', ..] => {
            matches!(text[..at], [.., b'a'..=b'z' | b'='] | [.., b'=' | b':', b' ']) && !is_area_code(&text[at..])
        }
        _ => false,
    }
}

fn is_area_code(text: &[u8]) -> bool {
    text.get(1).is_some_and(u8::is_ascii_digit) && text.iter().take(8).any(|byte| *byte == b')')
}

/// The personal field that the list at `start` is named for.
fn label_before(text: &[u8], start: usize) -> Option<Field> {
    let earliest = start.saturating_sub(LONGEST_DECLARATION);
    let from = text[earliest..start].rfind_byteset(b",;\n").map_or(earliest, |at| earliest + at + 1);
    let field = cells::within(text, from..start).into_iter().rev().find_map(|cell| {
        let name = text[cell].to_str_lossy();
        field_of_list(&name).or_else(|| field_of_list(without_keyword(&name)?))
    })?;
    (!matches!(field, Field::Locality | Field::SerialId)).then_some(field)
}

/// `const names` is a declaration, but `Product Name` is all header.
fn without_keyword(declaration: &str) -> Option<&str> {
    let (keywords, name) = declaration.rsplit_once(' ')?;
    ["const", "let", "var", "val", "mut", "my", "local", "static"]
        .iter()
        .any(|word| keywords.ends_with(word))
        .then_some(name)
}

fn field_of_list(name: &str) -> Option<Field> {
    let name = if name.contains(char::is_lowercase) { name.to_string() } else { name.to_lowercase() };
    ["", "s", "es", "_list", "List"].into_iter().find_map(|plural| Field::of_header(name.strip_suffix(plural)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(declaration: &str) -> Option<Field> {
        label_before(declaration.as_bytes(), declaration.len())
    }

    #[test]
    fn a_list_is_known_by_its_name_in_any_language() {
        for declaration in
            [r#"},"phone":{"#, "phones <- c(", "const phoneNumbers: string[] = [", "PHONES = (", "phone:"]
        {
            assert_eq!(label(declaration), Some(Field::Phone), "{declaration}");
        }
        assert_eq!([r#""Product Name": ["#, "phone, sizes = [", "ids = ["].map(label), [None; 3]);
    }
}
