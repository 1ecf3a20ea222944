//! What can still be read of a found file that does not parse, or has grown too large to read whole.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::{columns, json, table};
use crate::config::schema::Format;
use crate::model::table::Table;

/// How much is read at each end of a file that is too large.
const END: u64 = 8 << 20;

/// The people in the rows that are whole. A workbook or a database has no such rows to pick out.
pub fn tables(file: &Path, format: Format, largest: u64) -> anyhow::Result<Vec<Table>> {
    if !matches!(format, Format::Csv | Format::Json) {
        return Ok(Vec::new());
    }
    let bytes = if file.metadata()?.len() > largest { both_ends(file, END)? } else { std::fs::read(file)? };
    let mut bytes = super::without_byte_order_mark(&bytes)?;
    // A write that was interrupted can leave a run of zero bytes.
    bytes.retain(|byte| *byte != 0);
    let text = super::decoded(bytes);
    if format == Format::Csv {
        return Ok(Vec::from_iter(table::of_csv(&without_open_quotes(&text), &[], columns::identifying)?));
    }
    let (beginning, rest) = text.split_at(end_of_last_record(&text));
    let beginning = closed(beginning);
    if !json::is_json(&beginning) {
        return json::tables(&whole_lines(&text), &[], columns::identifying);
    }
    // After a line that is cut inside a string, all else seems to be in that string.
    Ok([
        json::tables(&beginning, &[], columns::identifying)?,
        json::tables(&whole_lines(rest), &[], columns::identifying)?,
    ]
    .concat())
}

/// The first lines have the header, and the last have the newest rows.
fn both_ends(file: &Path, length: u64) -> anyhow::Result<Vec<u8>> {
    let mut file = File::open(file)?;
    let (mut first, mut last) = (Vec::new(), Vec::new());
    file.by_ref().take(length).read_to_end(&mut first)?;
    file.seek(SeekFrom::End(-i64::try_from(length)?))?;
    file.take(length).read_to_end(&mut last)?;
    let end = memchr::memrchr(b'\n', &first).unwrap_or(first.len());
    let start = memchr::memchr(b'\n', &last).unwrap_or(last.len());
    Ok([&first[..end], &last[start..]].concat())
}

/// Each line is then a row, and none swallows those below it.
fn without_open_quotes(csv: &str) -> String {
    let mended = |line: &str| if line.matches('"').count() % 2 == 1 { line.replace('"', "") } else { line.into() };
    csv.split_inclusive('\n').map(mended).collect()
}

fn end_of_last_record(json: &str) -> usize {
    outside_strings(json).filter(|(_, byte)| *byte == b'}').last().map_or(0, |(at, _)| at + 1)
}

/// Closes the lists and objects that are open at the end.
fn closed(json: &str) -> String {
    let mut closers = Vec::new();
    for (_, byte) in outside_strings(json) {
        match byte {
            b'{' => closers.push('}'),
            b'[' => closers.push(']'),
            b'}' | b']' => closers.truncate(closers.len().saturating_sub(1)),
            _ => {}
        }
    }
    json.chars().chain(closers.into_iter().rev()).collect()
}

fn outside_strings(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut is_in_string, mut is_escaped) = (false, false);
    json.bytes().enumerate().filter(move |(_, byte)| {
        if *byte == b'"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = *byte == b'\\' && !is_escaped;
        !is_in_string
    })
}

/// The lines that are each a record, as JSON Lines.
fn whole_lines(text: &str) -> String {
    let lines = text.lines().map(|line| line.trim().trim_end_matches(','));
    lines.filter(|line| line.starts_with('{') && json::is_json(line)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_that_is_cut_short_keeps_its_whole_records() {
        let cut = r#"{"a": [{"b": "\"["}, {"b": "}"#;
        assert_eq!(closed(&cut[..end_of_last_record(cut)]), r#"{"a": [{"b": "\"["}]}"#);
    }

    #[test]
    fn of_a_long_file_the_whole_lines_at_both_ends_are_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "head\nrow 1\nrow 2\nrow 3\n").unwrap();
        assert_eq!(both_ends(file.path(), 8).unwrap(), b"head\nrow 3\n");
    }
}
