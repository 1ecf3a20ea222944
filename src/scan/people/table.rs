//! Decides whether the values of a region are a table of people.
//!
//! Rows need no boundaries. Whatever the format and the order of the columns, what lies between one email and the
//! next is one row's worth of the other fields. The same goes for any other field that each row has.

use std::collections::{BTreeSet, HashSet};

use super::region::{Purpose, Region, Standing, Value};
use super::{FEWEST_PEOPLE, Field, LONGEST_ROW};
use crate::scan::context::is_unspaced;

/// A name and one more field are weaker evidence than two fields.
const FEWEST_NAMED: usize = 8;
/// The ways to reach or identify someone.
pub const KEYS: [Field; 7] = [
    Field::Email,
    Field::Phone,
    Field::NationalId,
    Field::Card,
    Field::BankAccount,
    Field::StreetAddress,
    Field::BirthDate,
];
/// Credits never have these.
const NEVER_IN_CREDITS: [Field; 4] = [Field::NationalId, Field::Card, Field::BankAccount, Field::BirthDate];

pub struct Row<'r> {
    pub key: &'r Value,
    pub others: &'r [Value],
}

/// The values that belong to people, if there are enough people. Otherwise none.
pub fn values_of_people(region: &Region, purpose: Purpose) -> Vec<&Value> {
    let tables = KEYS.into_iter().flat_map(|key| rows_by(key, &region.values));
    let mut values: Vec<&Value> = tables.flat_map(|rows| values_of_table(&rows, region, purpose)).collect();
    values.sort_by_key(|value| (value.span.start, value.field));
    values.dedup_by_key(|value| (value.span.start, value.field));
    values
}

/// The same for rows that the caller has put together.
pub fn values_of_rows<'r>(rows: impl Iterator<Item = Row<'r>>, region: &Region, purpose: Purpose) -> Vec<&'r Value> {
    let mut seen = HashSet::new();
    let rows: Vec<Row> =
        rows.filter(|row| is_key(row.key) && !row.is_made_up() && seen.insert(&row.key.plain)).collect();
    values_of_table(&rows, region, purpose)
}

fn values_of_table<'r>(rows: &[Row<'r>], region: &Region, purpose: Purpose) -> Vec<&'r Value> {
    let mut values = Vec::new();
    if rows.len() < FEWEST_PEOPLE {
        return values;
    }
    let purpose = if purpose == Purpose::Credits && is_address_book(rows) { Purpose::Other } else { purpose };
    let mut fields = fields_beside_key(rows, region, purpose);
    if purpose != Purpose::Credits && has_names(rows, region) {
        fields.insert(Field::FullName);
    }
    if fields.is_empty() {
        return values;
    }
    for row in rows {
        values.push(row.key);
        values.extend(row.others.iter().filter(|other| fields.contains(&other.field) && is_real(other)));
    }
    values
}

fn is_key(value: &Value) -> bool {
    let is_any_date = value.field == Field::BirthDate && value.standing == Standing::Unsure;
    is_real(value) && !is_any_date
}

/// One row for each distinct value of `field`: first with what follows the value, and then with what precedes it.
fn rows_by(field: Field, values: &[Value]) -> [Vec<Row<'_>>; 2] {
    let places: Vec<usize> = (0..values.len()).filter(|place| values[*place].field == field).collect();
    let mut seen = HashSet::new();
    let (mut following, mut preceding) = (Vec::new(), Vec::new());
    for (index, &place) in places.iter().enumerate() {
        let key = &values[place];
        if !is_key(key) || !seen.insert(&key.plain) {
            continue;
        }
        let after = &values[place + 1..places.get(index + 1).copied().unwrap_or(values.len())];
        let near = after.partition_point(|value| value.span.start < key.span.end + LONGEST_ROW);
        following.push(Row { key, others: &after[..near] });
        let before = &values[index.checked_sub(1).map_or(0, |last| places[last] + 1)..place];
        let far = before.partition_point(|value| value.span.start + LONGEST_ROW < key.span.start);
        preceding.push(Row { key, others: &before[far..] });
    }
    following.retain(|row| !row.is_made_up());
    preceding.retain(|row| !row.is_made_up());
    [following, preceding]
}

/// Some authors give an address, but not nine in ten of them, and few give a phone with it.
fn is_address_book(rows: &[Row]) -> bool {
    let is_street = |other: &Value| other.field == Field::StreetAddress && is_real(other);
    let has_phone = |row: &Row| row.others.iter().any(|other| other.field == Field::Phone && is_real(other));
    let streets = distinct(rows, |_, other| is_street(other));
    let with_phones = distinct(rows, |row, other| is_street(other) && has_phone(row));
    streets * 10 >= rows.len() * 9 || with_phones * 3 >= rows.len()
}

/// The personal fields, other than names, of which enough rows have a value of their own.
fn fields_beside_key(rows: &[Row], region: &Region, purpose: Purpose) -> BTreeSet<Field> {
    let key = rows[0].key.field;
    let is_column = |field: &Field| {
        let pair = [key, *field];
        let may_be_credits = !pair.iter().any(|field| NEVER_IN_CREDITS.contains(field));
        // Shops and offices have an address and a phone too.
        let may_be_places = pair.contains(&Field::StreetAddress) && pair.contains(&Field::Phone);
        if (may_be_credits && purpose == Purpose::Credits) || (may_be_places && !are_named(rows, region)) {
            return false;
        }
        let count = distinct(rows, |row, other| other.field == *field && row.is_borne_out_by(other));
        count >= FEWEST_PEOPLE && count * 5 >= rows.len()
    };
    KEYS.into_iter().filter(is_column).collect()
}

/// Whether the rows are people by their names and the key alone.
fn has_names(rows: &[Row], region: &Region) -> bool {
    let count = |standing| rows.iter().filter(|row| row.key.standing == standing).count();
    let (sure, unsure) = (count(Standing::Sure), count(Standing::Unsure));
    // One number in ten passes a checksum by chance, so a column of them has to be a larger share.
    let is_column = sure >= FEWEST_NAMED || sure + unsure >= FEWEST_NAMED.max(region.anchor_count / 6);
    let named = rows.iter().filter(|row| row.names().next().is_some()).count();
    is_column && named >= FEWEST_NAMED && are_named(rows, region) && !are_credits(rows, region)
}

/// Whether the words with capitals in these rows are people's names, and not those of countries or products.
fn are_named(rows: &[Row], region: &Region) -> bool {
    let named = rows.iter().filter(|row| row.names().next().is_some()).count();
    let names = distinct(rows, |_, other| other.field == Field::FullName && is_real(other));
    // With a home, a work and a mobile phone, only one row in three has a name.
    if named < FEWEST_PEOPLE || named * 4 < rows.len() || names * 2 < named.min(40) {
        return false;
    }
    let is_persons = |row: &Row, other: &Value| {
        other.field == Field::FullName && is_real(other) && (other.standing == Standing::Sure || row.spells(other))
    };
    let full_names = distinct(rows, |_, other| {
        other.field == Field::FullName && other.plain.contains(|letter| letter == ' ' || is_unspaced(letter))
    });
    let has_column =
        region.headers.has_part_of_name() || (region.headers.has_name() && full_names * 4 >= named.min(100) * 3);
    let is_announced = has_column && region.headers.has(rows[0].key.field);
    is_announced || distinct(rows, is_persons) * 4 >= named.min(100)
}

/// Names with emails are credits if a word such as "author" introduces them, or keeps coming up among them.
fn are_credits(rows: &[Row], region: &Region) -> bool {
    let first = rows[0].key;
    let is_introduced = region.credits.first().is_some_and(|credit| *credit < first.span.start);
    first.field == Field::Email && (is_introduced || region.credits.len() * 5 >= rows.len())
}

/// How many rows have a wanted value that no earlier row was counted for.
fn distinct(rows: &[Row], is_wanted: impl Fn(&Row, &Value) -> bool) -> usize {
    let mut seen = HashSet::new();
    rows.iter().filter(|row| row.others.iter().any(|other| is_wanted(row, other) && seen.insert(&other.plain))).count()
}

fn is_real(value: &Value) -> bool {
    value.standing != Standing::MadeUp
}

impl Row<'_> {
    fn names(&self) -> impl Iterator<Item = &Value> {
        self.others.iter().filter(|other| other.field == Field::FullName && is_real(other))
    }

    fn is_made_up(&self) -> bool {
        let has_stand_in = self.others.iter().any(|other| other.field == Field::FullName && !is_real(other));
        has_stand_in && !self.names().any(|name| name.plain.contains(' '))
    }

    /// Two numbers that may each be anything say nothing, and a date may be any date.
    fn is_borne_out_by(&self, other: &Value) -> bool {
        match (self.key.standing, other.standing) {
            (_, Standing::MadeUp) => false,
            (Standing::Sure, Standing::Unsure) => other.field != Field::BirthDate,
            (Standing::Bracketed, Standing::Sure) | (Standing::Sure, _) => true,
            _ => false,
        }
    }

    /// Whether the row's email has a part of `name` in it.
    fn spells(&self, name: &Value) -> bool {
        let Some((mailbox, _)) = self.key.plain.split_once('@') else { return false };
        name.plain.split(' ').any(|part| part.len() >= 3 && mailbox.contains(part))
    }
}
