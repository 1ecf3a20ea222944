//! The CSV files that browsers and password managers export.

use std::ops::Range;

use bstr::ByteSlice;

use super::file::{File, Role};
use super::{hit, host, value};
use crate::scan::Hit;
use crate::scan::context::run_end;
use crate::sys::errors::Harmless;

const LONGEST_HEADER: usize = 300;

/// Adds each row's password, if `name` is the heading of a column in a table that also has addresses.
pub fn find(text: &[u8], name: &Range<usize>, path: &str, hits: &mut Vec<Hit>) {
    if name.end >= LONGEST_HEADER || text[..name.start].contains(&b'\n') {
        return;
    }
    // Other headings may hold a trigger too, and the rows are read once.
    let is_first_such_heading = !text[..name.start].to_ascii_lowercase().contains_str("password,");
    if !is_first_such_heading || !text[name.clone()].to_ascii_lowercase().ends_with(b"password") {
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
        hits.push(hit(text, cell(text, row_start, passwords)));
    }
}

/// Where the cell in `column` of the row at `row_start` is written, without its quotes. The reader does not say.
fn cell(text: &[u8], row_start: usize, column: usize) -> Range<usize> {
    let mut start = run_end(text, row_start, usize::MAX, |byte| byte == b'\r' || byte == b'\n');
    for _earlier in 0..column {
        start = text.len().min(cell_end(text, start) + 1);
    }
    let end = cell_end(text, start);
    if matches!(text[start..end], [b'"', .., b'"']) { start + 1..end - 1 } else { start..end }
}

fn cell_end(text: &[u8], start: usize) -> usize {
    let mut at = start;
    // A doubled quote closes one quoted stretch and opens the next.
    while text.get(at) == Some(&b'"') {
        at = text.len().min(run_end(text, at + 1, usize::MAX, |byte| byte != b'"') + 1);
    }
    run_end(text, at, usize::MAX, |byte| !b",\r\n".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_passwords_own_cell_is_covered_however_it_is_quoted() {
        for (written, covered) in [("winter7", "winter7"), ("win\"ter7", "win\"ter7"), ("\"w,in\"\"7\"", "w,in\"\"7")] {
            let before = "name,url,password\r\n\"winter7, \"\"ours\"\"\",https://harbourlane.net,";
            let text = format!("{before}{written}\r\n");
            let mut hits = Vec::new();
            find(text.as_bytes(), &(9..17), "", &mut hits);
            assert!(hits[0].span.start >= before.len(), "{written}");
            assert_eq!(&text[hits[0].span.clone()], covered);
        }
    }
}
