//! JSON and JSON Lines as tables. Each list of records is a table, and a nested field has a dotted name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, bail, ensure};
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use super::columns::{self, Choice};
use super::{frames, table};
use crate::config::schema::Column;
use crate::model::table::Table;
use crate::scan::people::Field;
use crate::sys::errors::Harmless;

/// Records that each have keys of their own would make a table that is nearly all gaps.
const MOST_CELLS: usize = 100_000_000;
/// When we choose the columns, a table has at most this many cells for each that is filled,
const CELLS_PER_VALUE: usize = 8;
/// but may always have this many fields,
const FEW_FIELDS: usize = 32;
/// and never has more than this many.
const MOST_FIELDS: usize = 1000;
/// The field that holds a record's key, where records are listed by their keys.
const KEY: &str = "(key)";
/// A list of plain values up to this long, such as someone's phone numbers, is part of its record.
const SHORT_LIST: usize = 8;

/// The wanted fields or, with none, those that identify people.
pub fn tables(text: &str, wanted: &[Column], choice: Choice) -> anyhow::Result<Vec<Table>> {
    let lists = Lists::of(text)?;
    let (mut tables, mut seen) = (Vec::new(), Vec::new());
    for (path, list) in lists.records {
        if wanted.is_empty() {
            tables.extend(list.into_people(choice)?);
        } else if let Some(positions) = list.positions(&path, wanted) {
            tables.push(list.into_table(&positions)?);
        } else {
            seen.extend(list.names);
        }
    }
    for rows in &lists.grids {
        tables.extend(table::of_rows(|| rows.iter().cloned(), wanted, choice));
    }
    if tables.is_empty() && !wanted.is_empty() {
        seen.retain(|name| table::reads_like_name(name));
        seen.truncate(40);
        bail!("it has no field {}; its fields are {}", table::names(wanted), seen.join(", "));
    }
    Ok(tables)
}

/// Whether a text that was given as a list of terms is JSON, whose lines would match nothing.
pub fn is_json(text: &str) -> bool {
    let is_valid = |document: serde_json::Result<IgnoredAny>| document.ok_because("it is then plain text").is_some();
    text.trim_start().starts_with(['[', '{']) && Deserializer::from_str(text).into_iter().all(is_valid)
}

/// What such a text lists: plain lists of values whole, and of records what identifies people.
pub fn listed(text: &str) -> anyhow::Result<Vec<Table>> {
    let mut tables = Vec::new();
    for list in Lists::of(text)?.records.into_values() {
        if list.names.len() == 1 {
            tables.push(list.into_table(&[0])?);
        } else {
            tables.extend(list.into_people(columns::identifying)?);
        }
    }
    ensure!(!tables.is_empty(), "it is JSON, not a term a line; give it the type \"json\" and a column");
    Ok(tables)
}

#[derive(Default)]
struct Lists {
    /// By the dotted path that leads to them.
    records: BTreeMap<String, Records>,
    /// Lists of lists, which are rows as in a sheet.
    grids: Vec<Vec<Vec<String>>>,
}

#[derive(Default)]
struct Records {
    names: Vec<String>,
    /// By a name and how often the record had it before, since a short list gives one name several cells.
    positions: HashMap<(String, usize), usize>,
    rows: Vec<Vec<(usize, String)>>,
}

/// Where a value lies.
#[derive(Clone, Default)]
struct At {
    /// From the top of the document.
    path: String,
    /// From its outermost record, so that the `name` of an order's items is not taken for the customer's.
    name: String,
}

/// Whether an object may only be wrapped round the records.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    WholeFile,
    Record,
}

impl At {
    fn below(&self, key: &str) -> Self {
        let join = |outer: &str| if outer.is_empty() { key.into() } else { format!("{outer}.{key}") };
        Self { path: join(&self.path), name: join(&self.name) }
    }
}

impl Lists {
    fn of(text: &str) -> anyhow::Result<Self> {
        let mut lists = Self::default();
        let mut documents = Deserializer::from_str(text).into_iter::<Value>().peekable();
        let mut is_first = true;
        while let Some(document) = documents.next() {
            let role = if is_first && documents.peek().is_none() { Role::WholeFile } else { Role::Record };
            lists.add_item(document.context("it is not JSON")?, &At::default(), role);
            is_first = false;
        }
        Ok(lists)
    }

    fn add_item(&mut self, item: Value, at: &At, role: Role) {
        let mut cells = Vec::new();
        match item {
            Value::Array(items) => self.add_list(items, at),
            Value::Object(_) => self.flatten(item, at, role, &mut cells),
            plain => {
                let key = at.path.rsplit('.').next().filter(|key| !key.is_empty()).unwrap_or("value");
                cells.push((if at.name.is_empty() { key.into() } else { at.name.clone() }, text_of(plain)));
            }
        }
        if !cells.is_empty() {
            self.records.entry(at.path.clone()).or_default().push(cells);
        }
    }

    fn add_list(&mut self, items: Vec<Value>, at: &At) {
        let is_row = |item: &Value| item.as_array().is_some_and(|cells| cells.iter().all(is_plain));
        if items.is_empty() || !items.iter().all(is_row) {
            return items.into_iter().for_each(|item| self.add_item(item, at, Role::Record));
        }
        let row = |item: &Value| item.as_array().into_iter().flatten().cloned().map(text_of).collect();
        self.grids.push(items.iter().map(row).collect());
    }

    /// Gathers a record's own cells. The lists in it become tables of their own.
    fn flatten(&mut self, value: Value, at: &At, role: Role, cells: &mut Vec<(String, String)>) {
        let of_list = || if role == Role::WholeFile { At { name: String::new(), ..at.clone() } } else { at.clone() };
        match value {
            Value::Object(members)
                if role == Role::WholeFile
                    && !is_keyed_by_email(&members)
                    && let Some(records) = frames::records(&members) =>
            {
                self.add_list(records, &of_list());
            }
            Value::Object(members)
                if is_keyed_by_email(&members) || role == Role::WholeFile && is_keyed_list(&members) =>
            {
                self.add_list(members.into_iter().map(|(key, member)| with_key(key, member)).collect(), &of_list());
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.flatten(member, &at.below(&key), role, cells);
                }
            }
            Value::Array(items) if role == Role::Record && items.len() <= SHORT_LIST && items.iter().all(is_plain) => {
                cells.extend(items.into_iter().map(|item| (at.name.clone(), text_of(item))));
            }
            Value::Array(items) => self.add_list(items, &of_list()),
            plain => cells.push((at.name.clone(), text_of(plain))),
        }
    }
}

impl Records {
    fn push(&mut self, cells: Vec<(String, String)>) {
        let mut row = Vec::with_capacity(cells.len());
        let (mut last_name, mut repeats) = (None, 0);
        for (name, cell) in cells {
            repeats = if last_name.as_ref() == Some(&name) { repeats + 1 } else { 0 };
            let position = *self.positions.entry((name.clone(), repeats)).or_insert(self.names.len());
            if position == self.names.len() {
                self.names.push(name.clone());
            }
            row.push((position, cell));
            last_name = Some(name);
        }
        self.rows.push(row);
    }

    /// The columns that identify people. Rare fields are set apart first, or the work would be rows times fields.
    fn into_people(self, choice: Choice) -> anyhow::Result<Vec<Table>> {
        let common = self.common_fields();
        let rare = self.personal_cells_outside(&common);
        let common_among_rare = rare.common_fields();
        let tables = [self.into_table(&common)?, rare.into_table(&common_among_rare)?];
        Ok(tables.into_iter().filter_map(choice).collect())
    }

    /// The positions of the fields that are filled most often, in order.
    fn common_fields(&self) -> Vec<usize> {
        let mut counts = vec![0; self.names.len()];
        for (position, cell) in self.rows.iter().flatten() {
            counts[*position] += usize::from(!cell.is_empty());
        }
        let room = counts.iter().sum::<usize>() * CELLS_PER_VALUE / self.rows.len().max(1);
        let mut positions: Vec<usize> = (0..counts.len()).collect();
        positions.sort_by_key(|position| Reverse(counts[*position]));
        positions.truncate(room.clamp(FEW_FIELDS, MOST_FIELDS));
        positions.sort_unstable();
        positions
    }

    /// A field may be rare only because its path has an id in it, as `k17.email` has. So each object that holds such
    /// fields becomes a record, under their last keys. A cell that is personal only by its shape is a record alone.
    fn personal_cells_outside(&self, common: &[usize]) -> Self {
        let is_rare = |position: usize| common.get(common.partition_point(|at| *at < position)) != Some(&position);
        let mut rare = Self::default();
        for row in &self.rows {
            let mut objects: BTreeMap<&str, Vec<(String, String)>> = BTreeMap::new();
            for (position, cell) in row.iter().filter(|(position, cell)| !cell.is_empty() && is_rare(*position)) {
                let name = self.names[*position].as_str();
                let (object, key) = name.rsplit_once('.').unwrap_or(("", name));
                // `email17` is known too, and would be a field of its own again.
                let key = key.trim_matches(|letter: char| !letter.is_alphabetic());
                if Field::of_header(key).is_some() {
                    objects.entry(object).or_default().push((key.into(), cell.clone()));
                } else if let Some(field) = Field::of_value(cell) {
                    rare.push(vec![(field.plural().into(), cell.clone())]);
                }
            }
            for mut cells in objects.into_values() {
                cells.sort();
                rare.push(cells);
            }
        }
        rare
    }

    /// Where the wanted fields are, provided that all are there. A name may begin with the list's own `path`.
    fn positions(&self, path: &str, wanted: &[Column]) -> Option<Vec<usize>> {
        let mut positions = Vec::new();
        for column in wanted {
            let Column::Named(wanted) = column else { return None };
            let is_it =
                |name: &str| table::same_name(name, wanted) || table::same_name(&format!("{path}.{name}"), wanted);
            let found: Vec<usize> = (0..self.names.len()).filter(|at| is_it(&self.names[*at])).collect();
            if found.is_empty() {
                return None;
            }
            positions.extend(found);
        }
        positions.sort_unstable();
        positions.dedup();
        Some(positions)
    }

    /// `positions` are in order.
    fn into_table(self, positions: &[usize]) -> anyhow::Result<Table> {
        let size = positions.len() * self.rows.len();
        ensure!(size <= MOST_CELLS, "its records have too many different fields; name the columns to read");
        let mut cells = vec![String::new(); size];
        for (number, row) in self.rows.into_iter().enumerate() {
            for (position, cell) in row {
                let column = positions.partition_point(|wanted| *wanted < position);
                if positions.get(column) == Some(&position) {
                    cells[number * positions.len() + column] = cell;
                }
            }
        }
        Ok(Table {
            source: String::new(),
            columns: positions.iter().map(|at| self.names[*at].clone()).collect(),
            cells,
        })
    }
}

/// Records by their ids, as in `{"u1": {…}, "u2": {…}}`: all have a field in common.
fn is_keyed_list(members: &Map<String, Value>) -> bool {
    let Some(Value::Object(first)) = members.values().next() else { return false };
    members.len() > 1 && first.keys().any(|key| members.values().all(|member| member.get(key).is_some()))
}

/// Such keys are data wherever they are, and whatever they lead to.
fn is_keyed_by_email(members: &Map<String, Value>) -> bool {
    let emails = members.keys().filter(|key| key.contains('@') && Field::of_value(key) == Some(Field::Email));
    emails.count() * 2 > members.len()
}

fn with_key(key: String, member: Value) -> Value {
    let mut record = match member {
        Value::Object(fields) => fields,
        other => Map::from_iter([("value".into(), other)]),
    };
    record.insert(KEY.into(), key.into());
    record.into()
}

fn is_plain(value: &Value) -> bool {
    !value.is_array() && !value.is_object()
}

fn text_of(plain: Value) -> String {
    match plain {
        Value::String(text) => text,
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cells(text: &str, name: &str) -> Vec<String> {
        tables(text, &[Column::Named(name.into())], columns::identifying)
            .unwrap()
            .into_iter()
            .flat_map(|table| table.cells)
            .collect()
    }

    #[test]
    fn records_are_found_however_they_are_wrapped() {
        for text in [
            r#"[{"name": "Ines"}, {"id": 2, "name": "Omar"}]"#,
            "{\"name\": \"Ines\"}\n\n{\"name\": \"Omar\"}\n",
            r#"{"page": 1, "data": {"users": [{"name": "Ines"}, {"name": "Omar"}]}}"#,
            r#"{"users": {"u1": {"name": "Ines"}, "u2": {"name": "Omar"}}}"#,
            r#"{"values": [["id", "name"], [1, "Ines"], [2, "Omar"]]}"#,
        ] {
            assert_eq!(cells(text, "name"), ["Ines", "Omar"], "{text}");
        }
    }

    #[test]
    fn a_nested_field_is_not_taken_for_the_records_own() {
        let text =
            r#"{"orders": [{"name": "Ines", "shop": {"name": "North"}, "items": [{"name": "Oak"}], "tel": [1, 2]}]}"#;
        assert_eq!(cells(text, "name"), ["Ines"]);
        assert_eq!(cells(text, "orders.shop.name"), ["North"]);
        assert_eq!(cells(text, "items.name"), ["Oak"]);
        assert_eq!(cells(text, "tel"), ["1", "2"]);
    }

    fn chosen_cells(text: &str) -> Vec<String> {
        tables(text, &[], columns::identifying).unwrap().into_iter().flat_map(|table| table.cells).collect()
    }

    #[test]
    fn an_email_that_is_a_key_is_a_cell_of_its_record() {
        for text in [
            r#"{"users": {"xq77@post.net": {"name": "Ines Varga"}, "oh@post.net": {"name": "Omar Haddad"}}}"#,
            r#"[{"team": 1, "members": {"xq77@post.net": {"name": "Ines Varga"}}}]"#,
            r#"{"xq77@post.net": "Ines Varga", "oh@post.net": "Omar Haddad"}"#,
        ] {
            let table = tables(text, &[], columns::identifying).unwrap().remove(0);
            let has_both = |row: &[String]| row.contains(&"xq77@post.net".into()) && row.contains(&"Ines Varga".into());
            assert!(table.rows().any(has_both), "{table:?}");
        }
        assert!(chosen_cells(r#"{"a@1.2.3": {"name": "left"}, "b@2.0.0": {"name": "right"}}"#).is_empty());
    }

    #[test]
    fn records_with_keys_of_their_own_make_a_narrow_table_and_lose_nobody() {
        let record = |number| format!(r#"{{"k{number}": {{"seen": 1, "email": "p{number}@post.net"}}}}"#);
        let text: String = (0..1500).map(record).collect();
        assert_eq!(Lists::of(&text).unwrap().records[""].common_fields().len(), FEW_FIELDS);
        assert_eq!(chosen_cells(&text).iter().filter(|cell| cell.contains('@')).count(), 1500);
    }

    #[test]
    fn a_list_of_terms_may_begin_with_a_bracket() {
        assert!(is_json("[\"Acme\"]\n"));
        assert!(!is_json("[old] Acme\n"));
    }
}
