//! Decides how each value of a table counts: alone, near another field of its row, or not at all.

use std::collections::HashSet;

use super::cells::Sort;
use super::date::Written;
use super::is_trivial;
use super::name::Name;
use super::ordinary::{is_ordinary, is_placeholder};
use super::skeleton::Skeleton;
use crate::model::rules::terms;
use crate::model::table::Table;
use crate::scan::people::Field;

/// No name or number is longer. A longer cell is prose, and its beginning stands for it.
const LONGEST_TERM: usize = 256;
/// How many cells show what a column holds.
const SAMPLE: usize = 200;
/// A serial id of up to this many digits may as well be an issue's number or a port.
const SHORT_ID: usize = 5;

pub struct Column<'t> {
    table: &'t Table,
    number: usize,
    field: Option<Field>,
    is_serial: bool,
    /// With no header, only its other cells tell whether "San Francisco" is a person.
    is_mostly_names: bool,
    date_order: DateOrder,
}

/// How a value counts.
pub enum Role<'t> {
    /// It is trivial or a placeholder, or it is weak and its row has nothing else.
    Dropped,
    Alone,
    /// Alone, also without the flat or suite that follows it.
    Street(&'t str),
    /// Its parts count together. The whole may also count alone.
    FullName {
        name: Name<'t>,
        is_distinctive: bool,
    },
    Weak(Sort),
    Date {
        readings: Vec<u32>,
        sort: Sort,
    },
}

impl Role<'_> {
    /// How many fields it gives its row to match by.
    pub fn weak_fields(&self) -> usize {
        match self {
            Self::Dropped | Self::Alone | Self::Street(_) | Self::Date { sort: Sort::LoneDate, .. } => 0,
            Self::Weak(_) | Self::Date { .. } => 1,
            Self::FullName { .. } => 2,
        }
    }
}

#[derive(Clone, Copy)]
enum DateOrder {
    DayFirst,
    MonthFirst,
    Unknown,
}

impl<'t> Column<'t> {
    pub fn all_of(table: &'t Table) -> impl Iterator<Item = Self> {
        (0..table.columns.len()).map(move |number| {
            let cells = || {
                table.rows().filter_map(|row| row.get(number)).map(|cell| cell.trim()).filter(|cell| !cell.is_empty())
            };
            let field = Field::of_header(&table.columns[number]);
            Self {
                table,
                number,
                field,
                is_serial: is_serial(cells()),
                is_mostly_names: is_mostly_names(cells().take(SAMPLE)),
                date_order: date_order(cells().take(SAMPLE)),
            }
        })
    }

    pub fn header(&self) -> &'t str {
        &self.table.columns[self.number]
    }

    /// Each value with the number of its row, sorted. Each line of a cell is a value.
    pub fn values(&self, left_out: &HashSet<usize>) -> Vec<(&'t str, u32)> {
        let is_name = matches!(self.field, Some(Field::GivenName | Field::FamilyName));
        let mut values = Vec::new();
        for (number, row) in self.table.rows().enumerate() {
            if is_name && left_out.contains(&number) {
                continue;
            }
            let lines = row.get(self.number).into_iter().flat_map(|cell| cell.lines());
            values.extend(
                lines
                    .map(|line| self.without_decimal(as_term(line)))
                    .filter(|value| !value.is_empty())
                    .map(|value| (value, number as u32)),
            );
        }
        values.sort_unstable();
        values
    }

    /// A data frame writes a column of whole numbers as decimals once one is missing.
    fn without_decimal(&self, value: &'t str) -> &'t str {
        let is_whole =
            matches!(self.field, Some(Field::Phone | Field::NationalId | Field::BankAccount | Field::SerialId));
        value
            .strip_suffix(".0")
            .filter(|digits| is_whole && digits.bytes().all(|byte| byte.is_ascii_digit()))
            .unwrap_or(value)
    }

    pub fn role(&self, value: &'t str, scratch: &mut Skeleton) -> Role<'t> {
        scratch.fill(value.as_bytes());
        if is_placeholder(value, scratch.bytes()) {
            return Role::Dropped;
        }
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        // Eight digits may be an account as well as a date.
        if (!is_number || self.field == Some(Field::BirthDate))
            && let Some(date) = Written::parse(value)
        {
            return self.role_of_date(&date);
        }
        if is_number && self.is_weak_number(value) {
            return self.weak(Sort::Number);
        }
        let sort = match self.field {
            Some(Field::GivenName) => Sort::Given,
            Some(Field::FamilyName) => Sort::Family,
            Some(Field::Locality | Field::StreetAddress) => Sort::Place,
            _ => Sort::Other,
        };
        // One letter is a whole name in Chinese.
        let is_short_name = sort.is_name() && !value.is_ascii();
        if is_trivial(value) && !is_short_name {
            return Role::Dropped;
        }
        self.role_of_text(value, sort)
    }

    fn role_of_text(&self, value: &'t str, sort: Sort) -> Role<'t> {
        let has_digit = value.contains(|letter: char| letter.is_ascii_digit());
        if value.contains('@') {
            return Role::Alone;
        }
        if has_digit && self.is_street(value) {
            return Role::Street(without_unit(value));
        }
        if self.field == Some(Field::FullName)
            && let Some(name) = Name::parse(value)
        {
            let is_distinctive = !is_ordinary(value.as_bytes()) || value.split_whitespace().count() > 2;
            return Role::FullName { name, is_distinctive };
        }
        if !has_digit && self.may_be_town(value) {
            return Role::Weak(Sort::Place);
        }
        let is_one_word = !has_digit && !value.contains(' ');
        let is_ticker = sort == Sort::Other && value.bytes().all(|byte| !byte.is_ascii_lowercase());
        if is_ticker || (sort == Sort::Other && !is_one_word) {
            return Role::Alone;
        }
        let is_plain = !has_digit && is_ordinary(value.as_bytes());
        // With no header, nothing says that a word is more than a first name or a town.
        let is_weak_field = sort != Sort::Other || self.has_no_header();
        if is_plain || (is_weak_field && self.has_neighbours()) { self.weak(sort) } else { Role::Alone }
    }

    fn is_street(&self, value: &str) -> bool {
        let field = if self.has_no_header() { Field::of_value(value) } else { self.field };
        field == Some(Field::StreetAddress)
    }

    /// Whether a value of several words, which no header explains, is more likely a town than a person.
    fn may_be_town(&self, value: &str) -> bool {
        if !self.has_no_header() || !self.has_neighbours() || self.is_mostly_names || !value.contains(' ') {
            return false;
        }
        has_town_word(value) || Field::of_value(value) != Some(Field::FullName)
    }

    fn role_of_date(&self, date: &Written) -> Role<'t> {
        let mut readings: Vec<u32> = match (self.date_order, date.day_first, date.month_first) {
            (DateOrder::DayFirst, Some(reading), _) | (DateOrder::MonthFirst, _, Some(reading)) => vec![reading],
            _ => date.readings().collect(),
        };
        readings.retain(|reading| !terms::PLACEHOLDERS.has(reading.to_string()));
        if readings.is_empty() {
            return Role::Dropped;
        }
        Role::Date { readings, sort: if self.has_neighbours() { Sort::Date } else { Sort::LoneDate } }
    }

    fn is_weak_number(&self, digits: &str) -> bool {
        let is_short = digits.len() <= SHORT_ID;
        let is_counted = self.is_serial && digits.len() < 8;
        match self.field {
            // The user chose this column alone, and nothing else would guard it.
            Some(Field::SerialId) | None if !self.has_neighbours() => is_counted && is_short,
            Some(Field::SerialId) => is_counted || is_short,
            None => is_counted,
            Some(Field::Locality) => self.has_neighbours(),
            _ => false,
        }
    }

    fn has_no_header(&self) -> bool {
        self.header().starts_with("column ")
    }

    fn weak(&self, sort: Sort) -> Role<'t> {
        if self.has_neighbours() { Role::Weak(sort) } else { Role::Dropped }
    }

    fn has_neighbours(&self) -> bool {
        self.table.columns.len() > 1
    }
}

/// The rows whose given and family names together are a placeholder, as "John" and "Doe" are.
pub fn rows_with_placeholder_names(table: &Table) -> HashSet<usize> {
    let column_of = |field| table.columns.iter().position(|header| Field::of_header(header) == Some(field));
    let (Some(given), Some(family)) = (column_of(Field::GivenName), column_of(Field::FamilyName)) else {
        return HashSet::new();
    };
    let is_placeholder = |row: &[String]| match (row.get(given), row.get(family)) {
        (Some(given), Some(family)) => {
            terms::PLACEHOLDER_NAMES.has([given.trim(), family.trim()].concat().to_lowercase())
        }
        _ => false,
    };
    table.rows().enumerate().filter(|(_, row)| is_placeholder(row)).map(|(number, _)| number).collect()
}

/// A line of a source, trimmed and cut to the length of a term.
pub fn as_term(line: &str) -> &str {
    let line = line.trim();
    if line.len() <= LONGEST_TERM {
        return line;
    }
    let beginning = &line[..line.floor_char_boundary(LONGEST_TERM)];
    beginning.rsplit_once(' ').map_or(beginning, |(whole_words, _)| whole_words)
}

/// Whether the cells are numbers that leave few gaps, so that any number in their range is likely to be one.
fn is_serial<'c>(cells: impl Iterator<Item = &'c str>) -> bool {
    let (mut least, mut most, mut count) = (u64::MAX, 0, 0);
    for cell in cells {
        let Some(number) = crate::sys::text::parsed::<u64>(cell) else { return false };
        (least, most, count) = (least.min(number), most.max(number), count + 1);
    }
    least < most && most - least <= 10 * count
}

/// Full names have several words. Most towns have one, or a word such as "San" or "Springs".
fn is_mostly_names<'c>(cells: impl Iterator<Item = &'c str>) -> bool {
    let (names, others): (Vec<_>, Vec<_>) = cells.partition(|cell| cell.contains(' ') && !has_town_word(cell));
    names.len() > others.len()
}

fn has_town_word(value: &str) -> bool {
    value.split([' ', '.']).any(|word| terms::TOWN_WORDS.has(word.to_lowercase()))
}

fn date_order<'c>(cells: impl Iterator<Item = &'c str>) -> DateOrder {
    for date in cells.filter_map(Written::parse) {
        match (date.day_first, date.month_first) {
            (Some(_), None) => return DateOrder::DayFirst,
            (None, Some(_)) => return DateOrder::MonthFirst,
            _ => {}
        }
    }
    DateOrder::Unknown
}

/// "12 Alder Street" of "12 Alder Street Apt. 4" and of "12 Alder Street, Leeds". All of it, if that leaves too little.
fn without_unit(address: &str) -> &str {
    let is_unit = |rest: &str| {
        rest.starts_with('#') || terms::UNITS.has(rest.split([' ', '.']).next().unwrap_or(rest).to_ascii_lowercase())
    };
    let mut breaks = address.match_indices([' ', ',']);
    let end = breaks.find(|(at, mark)| *mark == "," || is_unit(&address[at + 1..])).map_or(address.len(), |(at, _)| at);
    let street = &address[..end];
    let has_number = street.contains(|letter: char| letter.is_ascii_digit());
    let is_enough = has_number && street.split(' ').count() >= 3;
    if is_enough && !is_placeholder(street, Skeleton::of(street.as_bytes()).bytes()) { street } else { address }
}
