//! The ways in which data frames write a table as JSON, turned into a list of records.

use serde_json::{Map, Value};

use crate::scan::people::Field;

/// The records of `members`, if they are a table that is stored by column, or with its header set apart.
pub fn records(members: &Map<String, Value>) -> Option<Vec<Value>> {
    with_header_apart(members).or_else(|| by_column(members))
}

/// `{"columns": ["name"], "data": [["Ines"]]}`.
fn with_header_apart(members: &Map<String, Value>) -> Option<Vec<Value>> {
    let names: Vec<&str> = members.get("columns")?.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    let record = |row: &Value| {
        let cells = row.as_array().filter(|cells| cells.len() == names.len())?;
        Some(Value::from_iter(names.iter().copied().zip(cells.iter().cloned())))
    };
    members.get("data")?.as_array()?.iter().map(record).collect()
}

/// `{"name": {"0": "Ines"}, "age": {"0": 41}}` or `{"name": ["Ines"], "age": [41]}`.
fn by_column(members: &Map<String, Value>) -> Option<Vec<Value>> {
    // The first has the same shape as records by their ids. Only the names show which way round it is.
    let is_header = |key: &String| Field::of_header(key).is_some();
    let first = members.values().next()?;
    let has_fields_inside = first.as_object().is_some_and(|cells| cells.keys().take(100).any(is_header));
    if has_fields_inside || !members.values().all(|column| has_same_rows(first, column)) {
        return None;
    }
    if !members.keys().any(is_header) {
        return None;
    }
    let mut records = vec![Map::new(); cells(first).len()];
    for (name, column) in members {
        for (record, cell) in records.iter_mut().zip(cells(column)) {
            record.insert(name.clone(), cell.clone());
        }
    }
    Some(records.into_iter().map(Value::from).collect())
}

fn has_same_rows(first: &Value, column: &Value) -> bool {
    let is_alike = match (first, column) {
        (Value::Object(first), Value::Object(column)) => first.keys().eq(column.keys()),
        (Value::Array(first), Value::Array(column)) => first.len() == column.len(),
        _ => false,
    };
    is_alike && !cells(column).iter().any(|cell| cell.is_object())
}

fn cells(column: &Value) -> Vec<&Value> {
    match column {
        Value::Object(cells) => cells.values().collect(),
        Value::Array(cells) => cells.iter().collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_orientation_gives_the_same_records() {
        let expected = vec![json!({"name": "Ines", "age": 41}), json!({"name": "Omar", "age": null})];
        for frame in [
            json!({"name": {"0": "Ines", "1": "Omar"}, "age": {"0": 41, "1": null}}),
            json!({"name": ["Ines", "Omar"], "age": [41, null]}),
            json!({"columns": ["name", "age"], "index": [0, 1], "data": [["Ines", 41], ["Omar", null]]}),
        ] {
            assert_eq!(records(frame.as_object().unwrap()).as_ref(), Some(&expected), "{frame}");
        }
    }

    #[test]
    fn records_by_their_ids_and_lists_of_other_lengths_are_no_frames() {
        for other in [
            json!({"id1": {"name": "Ines"}, "id2": {"name": "Omar"}}),
            json!({"name": ["Ines", "Omar"], "email": ["a@b.example"]}),
        ] {
            assert_eq!(records(other.as_object().unwrap()), None, "{other}");
        }
    }
}
