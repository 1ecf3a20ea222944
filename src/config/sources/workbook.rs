//! The sheets of a workbook. A number or a date counts both as it is stored and as the sheet shows it.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, ensure};
use calamine::{Data, Range, Reader, Sheets};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use super::columns::Choice;
use super::table::{self, Row};
use crate::config::schema::TermSource;
use crate::model::table::Table;
use crate::sys::errors::Harmless;
use crate::sys::text::parsed;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;
/// The text of the cells that have a number format, by row and column.
type Shown = HashMap<(u32, u32), String>;

/// Every sheet that has the columns counts, unless one is named.
pub fn tables(file: &Path, source: &TermSource, choice: Choice) -> anyhow::Result<Vec<Table>> {
    let wanted = &source.column.0;
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..]))
        .context("it is not a workbook, or it is encrypted")?;
    let all_sheets = workbook.sheet_names();
    let is_wanted = |name: &&String| source.sheet.as_ref().is_none_or(|sheet| table::same_name(sheet, name));
    let sheets: Vec<&String> = all_sheets.iter().filter(is_wanted).collect();
    ensure!(!sheets.is_empty(), "it has no such sheet; its sheets are {}", all_sheets.join(", "));

    let (mut tables, mut seen) = (Vec::new(), Vec::new());
    for name in sheets {
        let sheet = workbook.worksheet_range(name)?;
        let shown = shown_cells(&mut workbook, name, &sheet)?;
        match table::of_rows(|| rows(&sheet, &shown), wanted, choice) {
            Some(table) => tables.push(without_repeats(table)),
            None => seen.extend(rows(&sheet, &shown).take(table::TOP_ROWS)),
        }
    }
    ensure!(!tables.is_empty() || wanted.is_empty(), table::lacks(wanted, seen));
    Ok(tables)
}

/// Each row as it is stored and, if that differs, again as it is shown.
fn rows(sheet: &Range<Data>, shown: &Shown) -> impl Iterator<Item = Row> {
    let (top, left) = sheet.start().unwrap_or_default();
    sheet.rows().zip(top..).flat_map(move |(cells, number)| {
        let margin = std::iter::repeat_n(String::new(), left as usize);
        let stored: Row = margin.chain(cells.iter().map(stored_cell)).collect();
        let as_shown = |(cell, column): (&String, u32)| shown.get(&(number, column)).unwrap_or(cell).clone();
        let formatted: Row = stored.iter().zip(0..).map(as_shown).collect();
        if formatted == stored { vec![stored] } else { vec![stored, formatted] }
    })
}

/// The two forms of a row may have differed only in columns that were not taken.
fn without_repeats(table: Table) -> Table {
    let mut rows: Vec<&[String]> = table.rows().collect();
    rows.dedup();
    Table { cells: rows.concat(), ..table }
}

/// calamine gives the number formats of xlsx files only.
fn shown_cells(workbook: &mut Workbook, name: &str, sheet: &Range<Data>) -> anyhow::Result<Shown> {
    let mut shown = Shown::new();
    let (Sheets::Xlsx(workbook), Some((top, left))) = (workbook, sheet.start()) else { return Ok(shown) };
    let date_system = if workbook.has_1904_epoch() { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let options = FormatOptions { date_system, ..FormatOptions::default() };
    let styles = workbook.worksheet_style(name)?;
    let mut formats = HashMap::new();
    for (row, column, cell) in sheet.used_cells() {
        let number = match cell {
            Data::Float(number) => *number,
            Data::Int(number) => *number as f64,
            Data::DateTime(time) => time.as_f64(),
            _ => continue,
        };
        let position = (top + row as u32, left + column as u32);
        let Some(style) = styles.get(position).and_then(|style| style.number_format.as_ref()) else { continue };
        let Some(format) = formats.entry(&style.format_code).or_insert_with_key(|code| number_format(code)) else {
            continue;
        };
        if let Some(text) = format.try_format(number, &options).ok_because("the stored value still counts") {
            shown.insert(position, text.trim().into());
        }
    }
    Ok(shown)
}

fn number_format(code: &str) -> Option<NumberFormat> {
    // This one shows what is stored, but cuts a long number down to the column's width.
    if code.eq_ignore_ascii_case("general") {
        return None;
    }
    NumberFormat::parse(code).ok_because("the stored value still counts")
}

fn stored_cell(cell: &Data) -> String {
    match cell {
        // A sum is stored with the noise of binary arithmetic in its last digits.
        Data::Float(number) => parsed(format!("{number:.14e}")).unwrap_or(*number).to_string(),
        Data::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        Data::Error(_) => String::new(),
        other => other.to_string().trim().into(),
    }
}
