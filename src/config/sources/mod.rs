//! Reads private terms from the user's own files. A source that is missing, unreadable or emptied is an error.

pub mod columns;
pub mod env;
pub mod found;
mod frames;
mod json;
pub mod kept;
pub mod live;
mod names;
mod quotes;
mod salvage;
mod search;
mod sqlite;
mod table;
pub mod txt;
mod workbook;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::Layer;
use super::schema::{Format, TermSource};
use crate::model::table::Table;
use crate::scan::terms::{self, Builder, Census, Index};
use crate::scan::{KnownValue, KnownValues, Scanner};
use crate::sys::home;

const EMPTIED: &str = "as after a failed export; the user can fill it again, or remove the source";

#[derive(Default)]
pub struct Loaded {
    /// From a list: each matches alone. The cells of `tables` are not among them.
    pub terms: Vec<String>,
    pub tables: Vec<Table>,
    /// From an env source: these count as credentials.
    pub values: Vec<KnownValue>,
    /// Values too ordinary to be terms. [`Loaded::too_ordinary`] adds those of the tables.
    pub dropped: Vec<String>,
    /// Why a found file was read only in part. For any other source that is an error.
    pub faults: Vec<String>,
}

/// A layer's sources, less the list, which is read whether or not one names it.
pub fn of(layer: &Layer) -> impl Iterator<Item = &TermSource> {
    layer.settings.sources.iter().filter(|source| {
        source.format != Format::Txt || layer.folder.join(&source.path) != layer.folder.join(super::LIST_NAME)
    })
}

/// The terms in a layer's list. The user chose each, so none is too ordinary.
pub fn listed(layer: &Layer) -> anyhow::Result<Vec<String>> {
    if crate::sys::files::entry_at(&layer.list)?.is_none() {
        return Ok(Vec::new());
    }
    Ok(txt::terms(&read_text(&layer.list)?).collect())
}

pub fn load(layer: &Layer, source: &TermSource) -> anyhow::Result<Loaded> {
    let load = || {
        if source.is_found {
            return found::load(layer, source);
        }
        let copies = layer.files(&source.path)?;
        if copies.is_empty() {
            return kept::loaded(layer, &source.path);
        }
        load_files(&copies, source)
    };
    load().with_context(|| format!("the source {} of {}", source.path, layer.file.display()))
}

pub fn load_files(files: &[PathBuf], source: &TermSource) -> anyhow::Result<Loaded> {
    let mut loaded = Loaded::default();
    let mut has_cells = false;
    for file in files {
        let mut tables = match source.format {
            Format::Csv | Format::Json | Format::Xlsx | Format::Sqlite => tables_in(file, source)?,
            Format::Txt => {
                let text = read_export(file)?;
                if !json::is_json(&text) {
                    txt::terms(&text).for_each(|term| loaded.add(term));
                    continue;
                }
                json::listed(&text)?
            }
            Format::Env => {
                env::load(&filled(env::text_of_file(&read_bytes(file)?), file)?, &source.path, &mut loaded);
                continue;
            }
        };
        tables.iter_mut().for_each(|table| name_source(table, &source.path));
        has_cells |= tables.iter().flat_map(|table| &table.cells).any(|cell| !cell.trim().is_empty());
        loaded.tables.extend(tables);
    }
    ensure!(!loaded.tables.is_empty() || !source.chooses_columns(), NoPeople(source.format));
    // One file of several may rightly have no rows, as for a quiet month.
    let is_table = matches!(source.format, Format::Csv | Format::Json | Format::Xlsx);
    ensure!(has_cells || !is_table, "it has no values below its header, {EMPTIED}");
    Ok(loaded)
}

fn tables_in(file: &Path, source: &TermSource) -> anyhow::Result<Vec<Table>> {
    let wanted = &source.column.0;
    let read = |choice| match source.format {
        Format::Json => json::tables(&read_export(file)?, wanted, choice),
        Format::Xlsx => workbook::tables(file, source, choice),
        _ => Ok(Vec::from_iter(table::of_csv(&read_export(file)?, wanted, choice)?)),
    };
    let tables = match (source.format, &source.query) {
        (Format::Sqlite, Some(query)) => vec![sqlite::values(file, query)?],
        (Format::Sqlite, None) => sqlite::people(file)?,
        _ => read(columns::identifying)?,
    };
    if !tables.is_empty() || source.is_found {
        return Ok(tables);
    }
    if source.format == Format::Sqlite { sqlite::names(file) } else { read(names::of_people) }
}

/// A source that names no column has none that identifies people.
#[derive(Debug)]
struct NoPeople(Format);

impl std::fmt::Display for NoPeople {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let option = if self.0 == Format::Sqlite { "--query" } else { "--column" };
        write!(out, "no column of it is known to identify people; the user can say what is private with {option}")
    }
}

/// A database's table has its own name so far.
fn name_source(table: &mut Table, path: &str) {
    table.source = if table.source.is_empty() { path.into() } else { format!("{path}, table {}", table.source) };
}

/// The columns that the source at `path` gave, for the user to read.
pub fn described_columns(loaded: &Loaded, path: &str) -> String {
    let mut names = Vec::new();
    for table in &loaded.tables {
        let table_name = table.source.strip_prefix(path).and_then(|rest| rest.strip_prefix(", table "));
        for column in &table.columns {
            let name = table_name.map_or(column.clone(), |table| format!("{table}.{column}"));
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names.join(", ")
}

/// The format that a file's name tells.
pub fn format_of(path: &Path) -> Option<Format> {
    Some(match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        "csv" | "tsv" => Format::Csv,
        "json" | "jsonl" | "ndjson" => Format::Json,
        "xlsx" | "xlsm" | "xls" | "ods" => Format::Xlsx,
        "db" | "db3" | "sqlite" | "sqlite3" => Format::Sqlite,
        "txt" | "list" => Format::Txt,
        _ if super::is_env_name(&path.file_name()?.to_string_lossy()) => Format::Env,
        _ => return None,
    })
}

/// The text of a file that another program wrote, in whichever encoding that uses.
fn read_export(file: &Path) -> anyhow::Result<String> {
    let bytes = read_bytes(file)?;
    ensure!(!bytes.contains(&0), "{} has zero bytes in it, so it is not text; save it as UTF-8", file.display());
    filled(decoded(bytes), file)
}

fn decoded(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|other| {
        let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
        detector.feed(other.as_bytes(), true);
        let encoding = detector.guess(None, chardetng::Utf8Detection::Deny);
        // One pasted row must not garble the names in all the others.
        let decode = |line| crate::sys::text::utf8(line).map_or_else(|| encoding.decode(line).0, Into::into);
        other.as_bytes().split_inclusive(|byte| *byte == b'\n').map(decode).collect()
    })
}

/// `export > file` leaves an empty file when the export fails. A list that is meant to be empty can hold a comment.
fn filled(text: String, file: &Path) -> anyhow::Result<String> {
    ensure!(!text.trim().is_empty(), "{} is empty, {EMPTIED}", file.display());
    Ok(text)
}

/// The files that a path names, with `~` and globs. It must name at least one.
pub fn files(folder: &Path, path: &str) -> anyhow::Result<Vec<PathBuf>> {
    let found = expand(folder, path)?;
    ensure!(!found.is_empty(), "no file matches {}", folder.join(path).display());
    Ok(found)
}

/// The same, as far as there are any.
pub fn present_files(folder: &Path, path: &str) -> anyhow::Result<Vec<PathBuf>> {
    let mut present = Vec::new();
    for file in expand(folder, path)? {
        if crate::sys::files::entry_at(&file).with_context(|| format!("cannot read {}", file.display()))?.is_some() {
            present.push(file);
        }
    }
    Ok(present)
}

fn expand(folder: &Path, path: &str) -> anyhow::Result<Vec<PathBuf>> {
    let (folder, path) = match path.strip_prefix("~/") {
        Some(path) => (home::user_home()?, path),
        None => (folder.into(), path),
    };
    let literal = folder.join(path);
    if !path.contains(['*', '?', '[']) || literal.exists() {
        return Ok(vec![literal]);
    }
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(path);
    let mut found = glob::glob(&pattern.to_string_lossy())?.collect::<Result<Vec<_>, _>>()?;
    // A link that leads nowhere stays, to be reported.
    found.retain(|file| !file.is_dir() && !is_lock_file(file));
    Ok(found)
}

/// Editors leave one beside a file that is open.
fn is_lock_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    ["~$", ".~lock", "._", ".#"].iter().any(|mark| name.starts_with(mark))
}

/// UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let bytes = read_bytes(file)?;
    let valid = bytes.utf8_chunks().next().map_or("", |first| first.valid()).split('\0').next().unwrap_or_default();
    let line = || valid.matches('\n').count() + 1;
    ensure!(
        valid.len() == bytes.len(),
        "{}: line {} is not in the UTF-8 encoding; save the file as UTF-8",
        file.display(),
        line()
    );
    Ok(valid.into())
}

/// The bytes of a text file, less any byte-order mark. UTF-16 that has one is turned into UTF-8.
pub fn read_bytes(file: &Path) -> anyhow::Result<Vec<u8>> {
    let name = file.display();
    let found = file.metadata().with_context(|| format!("cannot read {name}"))?;
    ensure!(
        found.is_file(),
        "{name} is {}, not a file",
        if found.is_dir() { "a folder" } else { "a pipe or a device" }
    );
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {name}"))?;
    ensure!(!bytes.starts_with(b"PK\x03\x04"), "{name} is a workbook, not text; give it the type \"xlsx\"");
    without_byte_order_mark(&bytes)
}

pub fn without_byte_order_mark(bytes: &[u8]) -> anyhow::Result<Vec<u8>> {
    let mut decoded = Vec::with_capacity(bytes.len());
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true).build_with_buffer(bytes, [0; 1024])?.read_to_end(&mut decoded)?;
    Ok(decoded)
}

/// Reads bytes as Windows-1252, which has all the letters of Latin-1.
fn western_text(bytes: &[u8]) -> String {
    encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0.into()
}

impl Loaded {
    /// How many distinct values it protects, alone or with their row.
    pub fn term_count(&self) -> usize {
        let mut terms = Census::of(&self.tables).terms;
        terms.extend(self.terms.iter().map(String::as_str));
        terms.sort_unstable();
        terms.dedup();
        terms.len() + self.values.len()
    }

    /// The distinct values that it does not protect, sorted.
    pub fn too_ordinary(&self) -> Vec<&str> {
        let mut dropped = Census::of(&self.tables).dropped;
        dropped.extend(self.dropped.iter().map(String::as_str));
        dropped.sort_unstable();
        dropped.dedup();
        dropped
    }

    /// A scanner that knows this source and no other. Like any, it also finds credentials by the built-in rules.
    pub fn scanner(&self) -> anyhow::Result<Scanner> {
        let mut builder = Builder::default();
        self.add_to(&mut builder, "");
        let index = Index::open(Box::new(builder.finish()?), 0).context("the index of the source is cut short")?;
        Ok(Scanner { terms: Some(index), values: KnownValues::new(self.values.clone())?, ..Scanner::default() })
    }

    /// `name` is for the terms of a list. A table has its own.
    pub(super) fn add_to<'t>(&'t self, builder: &mut Builder<'t>, name: &str) {
        builder.add_terms(self.terms.iter().map(String::as_str), name);
        self.tables.iter().for_each(|table| builder.add_table(table));
    }

    fn add(&mut self, line: String) {
        let term = terms::as_term(&line);
        if term.is_empty() {
            return;
        }
        if terms::is_trivial(term) { self.dropped.push(term.into()) } else { self.terms.push(term.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_counts_and_flags_only_what_it_protects() {
        let cells = ["Haddad", "Price", "Haddad", "N/A", ""].map(String::from).to_vec();
        let table = Table { source: "c.csv".into(), columns: vec!["last_name".into()], cells };
        let loaded = Loaded { tables: vec![table], ..Loaded::default() };
        assert_eq!((loaded.term_count(), loaded.too_ordinary()), (1, vec!["N/A", "Price"]));
        assert_eq!(loaded.scanner().unwrap().hits(b"Price, Haddad", "").len(), 1);
    }

    #[test]
    fn a_weak_value_with_no_other_in_its_row_is_not_counted() {
        let cells = ["12345", "oh77@quillfern.net"].map(String::from).to_vec();
        let table = Table { source: "c.csv".into(), columns: vec!["id".into(), "email".into()], cells };
        let loaded = Loaded { tables: vec![table], ..Loaded::default() };
        assert_eq!((loaded.term_count(), loaded.too_ordinary()), (1, vec!["12345"]));
    }
}
