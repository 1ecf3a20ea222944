//! The results of a query, read-only, including rows that are still in the write-ahead log.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::{EMPTIED, western_text};
use crate::model::table::Table;
use crate::sys::text::utf8;

/// A query that never ends would hang every send.
const MOST_VALUES: usize = 20_000_000;

pub fn values(file: &Path, query: &str) -> anyhow::Result<Table> {
    ensure!(
        file.metadata().with_context(|| format!("cannot read {}", file.display()))?.is_file(),
        "{} is not a file",
        file.display()
    );
    let database =
        Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    database.busy_timeout(Duration::from_secs(5))?;
    // Otherwise SQLite reads a quoted column that has been renamed as a string, and finds no fault.
    database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    let mut statement = database.prepare(query).map_err(|error| anyhow::anyhow!("{error}"))?;
    let names: Vec<String> = statement.column_names().map(String::from).collect();
    let columns = names.len();
    // A config may come with a cloned repository, and VACUUM INTO writes a file even from a read-only database.
    ensure!(statement.readonly() && columns > 0, "its query must be a SELECT");
    let (mut rows, mut values) = (statement.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        for column in 0..columns {
            values.push(match row.get_ref(column)? {
                ValueRef::Null => String::new(),
                ValueRef::Integer(number) => number.to_string(),
                ValueRef::Real(number) => number.to_string(),
                ValueRef::Blob(bytes) if is_binary(bytes) => String::new(),
                // SQLite stores whatever bytes it is given, as by `.import` of a file from Excel.
                ValueRef::Text(text) | ValueRef::Blob(text) => {
                    utf8(text).map_or_else(|| western_text(text), String::from)
                }
            });
        }
        ensure!(values.len() <= MOST_VALUES, "its query gives more than {MOST_VALUES} values");
    }
    // A query may rightly find nothing, but then something else in the database has rows.
    ensure!(!values.is_empty() || has_rows(&database)?, "no table in {} has a row, {EMPTIED}", file.display());
    Ok(Table { source: String::new(), columns: names, cells: values })
}

/// A picture or a hash, which nobody types.
fn is_binary(bytes: &[u8]) -> bool {
    utf8(bytes).is_none() && bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

fn has_rows(database: &Connection) -> rusqlite::Result<bool> {
    // A virtual table has no root page, and may need a module that we lack.
    let mut tables = database
        .prepare("select name from sqlite_schema where type = 'table' and rootpage > 0 and name not glob 'sqlite_*'")?;
    for name in tables.query_map([], |row| row.get::<_, String>(0))? {
        if database.prepare(&format!("select 1 from \"{}\"", name?.replace('"', "\"\"")))?.exists([])? {
            return Ok(true);
        }
    }
    Ok(false)
}
