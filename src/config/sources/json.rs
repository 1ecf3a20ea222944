//! JSON and JSON Lines as tables. Each list of records is a table, and a nested field has a dotted name.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, bail, ensure};
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use super::{columns, table};
use crate::config::schema::Column;
use crate::model::table::Table;
use crate::sys::errors::Harmless;

/// Records that each have keys of their own would make a table that is nearly all gaps.
const MOST_CELLS: usize = 100_000_000;
/// A list of plain values up to this long, such as someone's phone numbers, is part of its record.
const SHORT_LIST: usize = 8;

/// The wanted fields or, with none, those that identify people.
pub fn tables(text: &str, wanted: &[Column]) -> anyhow::Result<Vec<Table>> {
    let lists = Lists::of(text)?;
    let (mut tables, mut seen) = (Vec::new(), Vec::new());
    for (path, list) in lists.records {
        if wanted.is_empty() {
            let all: Vec<usize> = (0..list.names.len()).collect();
            tables.extend(columns::identifying(list.into_table(&all)?));
        } else if let Some(positions) = list.positions(&path, wanted) {
            tables.push(list.into_table(&positions)?);
        } else {
            seen.extend(list.names);
        }
    }
    for rows in &lists.grids {
        tables.extend(table::of_rows(|| rows.iter().cloned(), wanted));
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
        let all: Vec<usize> = (0..list.names.len()).collect();
        let table = list.into_table(&all)?;
        tables.extend(if all.len() == 1 { Some(table) } else { columns::identifying(table) });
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
            Value::Object(members) if role == Role::WholeFile && is_keyed_list(&members) => {
                self.add_list(members.into_iter().map(|(_, record)| record).collect(), &of_list());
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
        tables(text, &[Column::Named(name.into())]).unwrap().into_iter().flat_map(|table| table.cells).collect()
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

    #[test]
    fn a_list_of_terms_may_begin_with_a_bracket() {
        assert!(is_json("[\"Acme\"]\n"));
        assert!(!is_json("[old] Acme\n"));
    }
}
