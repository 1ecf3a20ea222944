//! The CSV files that browsers and password managers export.

use std::ops::Range;

use bstr::ByteSlice;

use super::file::{File, Role};
use super::{hit, host, value};
use crate::scan::Hit;
use crate::sys::errors::Harmless;

const LONGEST_HEADER: usize = 300;

/// Adds each row's password, if `name` is the heading of a column in a table that also has addresses.
pub fn find(text: &[u8], name: &Range<usize>, path: &str, hits: &mut Vec<Hit>) {
    if name.end >= LONGEST_HEADER || text[..name.start].contains(&b'\n') {
        return;
    }
    let header = text[..text.len().min(LONGEST_HEADER)].lines().next().unwrap_or_default().to_ascii_lowercase();
    let column = |endings: &[&str]| {
        let mut headings = header.split_str(",").map(|heading| heading.trim_with(|letter| letter == '"'));
        headings.position(|heading| endings.iter().any(|ending| heading.ends_with(ending.as_bytes())))
    };
    let Some(passwords) = column(&["password"]) else { return };
    let Some(addresses) = column(&["url", "uri", "web site", "website", "host"]) else { return };
    if File::at(path).role == Role::Fixture {
        return;
    }
    for row in csv::ReaderBuilder::new().flexible(true).from_reader(text).byte_records() {
        let Some(row) = row.ok_because("bytes in memory, in rows of any length, cannot fail to be read") else {
            return;
        };
        let (Some(password), Some(address)) = (row.get(passwords), row.get(addresses)) else { continue };
        if value::strength(password).is_none() || !host::is_real(host::within(address)) {
            continue;
        }
        let row_start = row.position().map_or(0, |position| position.byte() as usize);
        let written = password.replace("\"", "\"\"");
        if let Some(at) = text[row_start..].find(&written) {
            hits.push(hit(text, row_start + at..row_start + at + written.len()));
        }
    }
}
