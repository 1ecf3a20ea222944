//! A SQLite database, read-only, including rows that are still in the write-ahead log.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::{EMPTIED, columns, western_text};
use crate::model::table::Table;
use crate::sys::files;
use crate::sys::text::utf8;

/// A query that never ends would hang every send.
const MOST_VALUES: usize = 20_000_000;
/// How many of a table's rows are read to choose its columns.
const SAMPLED_ROWS: usize = 5000;

pub fn values(file: &Path, query: &str) -> anyhow::Result<Table> {
    ensure_is_file(file)?;
    let database = open(file)?;
    let table = select(&database, query)?;
    // A query may rightly find nothing, but then something else in the database has rows.
    ensure!(!table.cells.is_empty() || has_rows(&database)?, "no table in {} has a row, {EMPTIED}", file.display());
    Ok(table)
}

/// The identifying columns of every table that is about people. Each names its table as its source.
pub fn people(file: &Path) -> anyhow::Result<Vec<Table>> {
    ensure_is_file(file)?;
    let database = open_without_trace(file)?;
    let mut tables = Vec::new();
    for name in table_names(&database)? {
        let sample = select(&database, &format!("select * from {} limit {SAMPLED_ROWS}", quoted(&name)))?;
        let Some(chosen) = columns::choose(&sample) else { continue };
        let chosen: Vec<String> = chosen.into_iter().map(|at| quoted(&sample.columns[at])).collect();
        let table = select(&database, &format!("select {} from {}", chosen.join(", "), quoted(&name)))?;
        tables.push(Table { source: name, ..table });
    }
    Ok(tables)
}

/// The names in a database that holds nothing else. Its products must not stand in for customers that it has lost.
pub fn names(file: &Path) -> anyhow::Result<Vec<Table>> {
    let database = open_without_trace(file)?;
    let mut tables = Vec::new();
    for name in table_names(&database)? {
        let table = select(&database, &format!("select * from {}", quoted(&name)))?;
        let Some(names) = super::names::of_people(Table { source: name, ..table }) else { return Ok(Vec::new()) };
        tables.push(names);
    }
    Ok(tables)
}

fn ensure_is_file(file: &Path) -> anyhow::Result<()> {
    let found = file.metadata().with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(found.is_file(), "{} is not a file", file.display());
    Ok(())
}

fn open(name: &Path) -> anyhow::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
    let database = Connection::open_with_flags(name, flags)?;
    database.busy_timeout(Duration::from_secs(5))?;
    // Otherwise SQLite reads a quoted column that has been renamed as a string, and finds no fault.
    database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    Ok(database)
}

/// A reader of a closed database in WAL mode leaves a log and its index behind, which git may not ignore.
fn open_without_trace(file: &Path) -> anyhow::Result<Connection> {
    const WRITE_VERSION: usize = 18;
    let real = file.canonicalize()?;
    let mut header = Vec::new();
    File::open(&real)?.take(100).read_to_end(&mut header)?;
    let mut log = real.clone().into_os_string();
    log.push("-wal");
    if header.get(WRITE_VERSION) != Some(&2) || files::entry_at(log.as_ref())?.is_some() {
        return open(file);
    }
    open(format!("file:{}?immutable=1", percent_encode(real.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)).as_ref())
}

fn select(database: &Connection, query: &str) -> anyhow::Result<Table> {
    let mut statement = database.prepare(query).map_err(|error| anyhow::anyhow!("{error}"))?;
    let columns: Vec<String> = statement.column_names().map(String::from).collect();
    // A config may come with a cloned repository, and VACUUM INTO writes a file even from a read-only database.
    ensure!(statement.readonly() && !columns.is_empty(), "its query must be a SELECT");
    let (mut rows, mut cells) = (statement.query([])?, Vec::new());
    while let Some(row) = rows.next()? {
        for column in 0..columns.len() {
            cells.push(text_of(row.get_ref(column)?));
        }
        ensure!(cells.len() <= MOST_VALUES, "its query gives more than {MOST_VALUES} values");
    }
    Ok(Table { source: String::new(), columns, cells })
}

fn text_of(value: ValueRef) -> String {
    match value {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Blob(bytes) if is_binary(bytes) => String::new(),
        // SQLite stores whatever bytes it is given, as by `.import` of a file from Excel.
        ValueRef::Text(text) | ValueRef::Blob(text) => utf8(text).map_or_else(|| western_text(text), String::from),
    }
}

/// A picture or a hash, which nobody types.
fn is_binary(bytes: &[u8]) -> bool {
    utf8(bytes).is_none() && bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

fn has_rows(database: &Connection) -> rusqlite::Result<bool> {
    for name in table_names(database)? {
        if database.prepare(&format!("select 1 from {}", quoted(&name)))?.exists([])? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A virtual table has no root page, and may need a module that we lack.
fn table_names(database: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut tables = database
        .prepare("select name from sqlite_schema where type = 'table' and rootpage > 0 and name not glob 'sqlite_*'")?;
    tables.query_map([], |row| row.get(0))?.collect()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
