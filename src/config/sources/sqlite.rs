//! The results of a query, read-only, including rows that are still in the write-ahead log.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

/// A query that never ends would hang every send.
const MOST_VALUES: usize = 20_000_000;

pub fn values(file: &Path, query: &str) -> anyhow::Result<Vec<String>> {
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
    let columns = statement.column_count();
    // A config may come with a cloned repository, and VACUUM INTO writes a file even from a read-only database.
    ensure!(statement.readonly() && columns > 0, "its query must be a SELECT");
    let (mut rows, mut values) = (statement.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        for column in 0..columns {
            values.extend(match row.get_ref(column)? {
                ValueRef::Null => None,
                ValueRef::Integer(number) => Some(number.to_string()),
                ValueRef::Real(number) => Some(number.to_string()),
                ValueRef::Text(text) | ValueRef::Blob(text) => std::str::from_utf8(text).ok().map(String::from),
            });
        }
        ensure!(values.len() <= MOST_VALUES, "its query gives more than {MOST_VALUES} values");
    }
    Ok(values)
}
