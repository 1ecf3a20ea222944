//! Databases and dumps that hold rows. A schema alone is no dump.

use bstr::ByteSlice;
use sha2::{Digest, Sha256};

use super::size::{is_binary, starts_with_hex};
use crate::model::finding::Fingerprint;
use crate::model::rules::dumps::{BOOKKEEPING, SIGNATURES, Signature};

/// Follows one file that begins like a dump, to see whether rows come.
pub struct Watcher {
    signature: &'static Signature,
    rows: Rows,
    digest: Sha256,
    has_rows: bool,
    /// The beginning of the line or page being read.
    unit: Vec<u8>,
    page_size: usize,
    offset: usize,
    in_copy: bool,
    in_function: bool,
}

/// What shows that there is more than a schema: `rows` in `rules/dumps.toml`.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Always,
    /// A page of an SQLite table that is not the schema's.
    Pages,
    /// An `INSERT` or a `COPY`.
    Statements,
    /// An entry in the table of contents of pg_dump's own format.
    TableData,
}

pub fn signature(head: &[u8]) -> Option<&'static Signature> {
    let top = &head[..head.len().min(1024)];
    let starts_line = |line: &&str| top.find_iter(line).any(|at| at == 0 || top[at - 1] == b'\n');
    let is_sql = top.trim_ascii_start().starts_with(b"--")
        || [&b"/*"[..], b"SET ", b"PRAGMA ", b"\\"].iter().any(|start| top.starts_with(start));
    SIGNATURES.iter().find(|signature| {
        let has_magic = !signature.magic.is_empty()
            && head.get(signature.offset..).is_some_and(|rest| rest.starts_with(signature.magic.as_bytes()));
        (has_magic && is_binary(head))
            || signature.magic_hex.iter().any(|magic| starts_with_hex(head, magic))
            || (is_sql && signature.first_lines.iter().any(starts_line))
    })
}

impl Watcher {
    pub fn new(head: &[u8]) -> Option<Self> {
        let signature = signature(head)?;
        // SQLite writes 65,536 as 1.
        let page_size = match head.get(16..18) {
            Some(&[high, low]) if high >= 2 => usize::from(u16::from_be_bytes([high, low])),
            _ => 65_536,
        };
        let rows = match signature.rows {
            "pages" => Rows::Pages,
            "statements" => Rows::Statements,
            "table-data" => Rows::TableData,
            _ => Rows::Always,
        };
        Some(Self {
            signature,
            rows,
            digest: Sha256::new(),
            has_rows: rows == Rows::Always,
            unit: Vec::new(),
            page_size,
            offset: 0,
            in_copy: false,
            in_function: false,
        })
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.digest.update(bytes);
        if self.has_rows {
            return;
        }
        match self.rows {
            Rows::Always => {}
            Rows::Pages => self.feed_pages(bytes),
            Rows::Statements => self.feed_lines(bytes),
            Rows::TableData => {
                self.unit.extend(bytes);
                self.has_rows = self.unit.contains_str("TABLE DATA");
                self.unit.drain(..self.unit.len().saturating_sub(16));
            }
        }
    }

    /// What kind of dump it was, if it had rows, and a fingerprint of all of it.
    pub fn finish(mut self) -> Option<(&'static str, Fingerprint)> {
        if self.rows == Rows::Statements && !self.unit.is_empty() {
            self.feed_lines(b"\n");
        }
        // A file that ends inside a page is damaged, so its rows cannot be ruled out.
        let is_cut_short = self.rows == Rows::Pages && !self.offset.is_multiple_of(self.page_size);
        (self.has_rows || is_cut_short).then(|| (self.signature.name, Fingerprint::from_digest(self.digest)))
    }

    fn feed_pages(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && !self.has_rows {
            let (part, rest) = bytes.split_at(bytes.len().min(self.page_size - self.unit.len()));
            self.unit.extend(part);
            self.offset += part.len();
            bytes = rest;
            if self.unit.len() == self.page_size {
                // 13 and 10 mark the leaves of tables and indexes. The schema is a table too, of CREATE statements.
                let has_cells = matches!(self.unit[..], [13 | 10, _, _, high, low, ..] if high | low != 0);
                self.has_rows = has_cells && !self.unit.contains_str("CREATE ");
                self.unit.clear();
            }
        }
    }

    fn feed_lines(&mut self, bytes: &[u8]) {
        const ENOUGH: usize = 4096;
        for part in bytes.lines_with_terminator() {
            self.unit.extend(part.iter().take(ENOUGH - self.unit.len()));
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unit);
                self.has_rows |= self.is_row(line.trim_ascii_end());
            }
        }
    }

    fn is_row(&mut self, line: &[u8]) -> bool {
        if self.in_copy {
            self.in_copy = false;
            let is_end_of_copy = line == b"\\.";
            return !is_end_of_copy;
        }
        self.follow_functions(line);
        self.in_copy = line.strip_prefix(b"COPY ").is_some_and(is_users_table);
        let verbs = ["INSERT INTO ", "INSERT IGNORE INTO ", "REPLACE INTO "];
        let inserted = verbs.iter().find_map(|verb| line.strip_prefix(verb.as_bytes()));
        !self.in_function && inserted.is_some_and(is_users_table) && line.contains_str("VALUES")
    }

    /// An `INSERT` in the body of a function or trigger is schema. MySQL changes the delimiter around a body, and
    /// PostgreSQL quotes it with dollars.
    fn follow_functions(&mut self, line: &[u8]) {
        if line.starts_with(b"DELIMITER") {
            self.in_function = line != b"DELIMITER ;";
            return;
        }
        let quotes = line.find_iter("$$").count() + line.find_iter("$_$").count();
        if quotes % 2 == 1 && !line.starts_with(b"INSERT") {
            self.in_function = !self.in_function;
        }
    }
}

/// Whether the table that `statement` begins with holds the user's data, and not a migration tool's records.
fn is_users_table(statement: &[u8]) -> bool {
    let qualified = statement.split(|byte| b" (".contains(byte)).next().unwrap_or_default();
    let name = qualified.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
    !BOOKKEEPING.has(name.trim_with(|mark| mark == '"' || mark == '`').to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds it in small pieces, as a pipe might.
    fn is_dump(statements: &str) -> bool {
        let text = format!("--\n-- PostgreSQL database dump\n--\n{statements}");
        let mut watcher = Watcher::new(text.as_bytes()).unwrap();
        for piece in text.as_bytes().chunks(3) {
            watcher.feed(piece);
        }
        watcher.finish().is_some()
    }

    #[test]
    fn a_row_makes_a_dump_even_without_a_last_line_break() {
        assert!(is_dump("COPY public.people (a) FROM stdin;\n1\n\\.\n"));
        assert!(is_dump("INSERT INTO people VALUES (1);"));
    }

    #[test]
    fn empty_tables_migrations_and_functions_are_schema() {
        assert!(!is_dump("COPY public.people (a) FROM stdin;\n\\.\n"));
        assert!(!is_dump("INSERT INTO \"schema_migrations\" VALUES (1);\n"));
        assert!(!is_dump("CREATE FUNCTION f() AS $$\nINSERT INTO log VALUES (1);\n$$;\n"));
    }
}
