//! Columns of CSV files and workbooks, as people save them: any separator, titles above the header, empty rows.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use calamine::Reader;

use crate::config::schema::{Column, TermSource};
use crate::model::table::Table;
use crate::sys::errors::Harmless;
use crate::sys::text::parsed;

/// How far down a header may be.
const TOP_ROWS: usize = 50;

type Row = Vec<String>;

/// Where the wanted columns are.
struct Layout {
    first_data_row: usize,
    columns: Vec<usize>,
    names: Vec<String>,
    width: usize,
}

pub fn of_csv(text: &str, wanted: &[Column]) -> anyhow::Result<Table> {
    ensure!(!wanted.is_empty(), "a csv source needs a \"column\"");

    let rows = |separator: u8| {
        let reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        reader.into_records().map(|row| row.map(|row| row.iter().map(plain_cell).collect::<Row>()))
    };
    let top = |separator| {
        let top = rows(separator).take(TOP_ROWS);
        top.filter_map(|row| row.ok_because("this only finds the header; the rows are read again")).collect::<Vec<_>>()
    };
    // The last of the widest wins. With one column that is a separator that never occurs, so "Smith, John" stays whole.
    let layouts = [b'|', b'\t', b',', b';', 0x1f]
        .into_iter()
        .filter_map(|separator| Some((separator, layout(&top(separator), wanted)?)));
    let Some((separator, layout)) = layouts.max_by_key(|(_, layout)| layout.width) else {
        let seen = [b',', b';', b'\t'].into_iter().flat_map(top).rev().max_by_key(Vec::len).unwrap_or_default();
        bail!("it has no column {}; {}", names(wanted), described(&seen));
    };
    if let Some(closed_up) = without_spaces_before_quotes(text, separator) {
        return of_csv(&closed_up, wanted);
    }
    let mut cells = Vec::new();
    for (number, row) in rows(separator).enumerate().skip(layout.first_data_row) {
        let mut row = row?;
        let swallows_rows =
            row.last().is_some_and(|last| last.contains('\n') && text.trim_end().ends_with(last.as_str()));
        ensure!(!swallows_rows, "a quote in row {} is never closed", number + 1);
        cells.extend(layout.take(&mut row, wanted));
    }
    Ok(Table { source: String::new(), columns: layout.names, cells })
}

/// A space before a quote makes the quote part of the cell, and the cell's commas separators.
fn without_spaces_before_quotes(text: &str, separator: u8) -> Option<String> {
    let spaced = format!("{} \"", char::from(separator));
    let has_such_cells = text.contains(&spaced)
        && !text.contains(&format!("{spaced}\""))
        && text.matches(&spaced).count() * 2 <= text.matches('"').count();
    has_such_cells.then(|| text.replace(&spaced, &spaced.replace(' ', "")))
}

/// Every sheet that has the column counts, unless one is named.
pub fn of_workbook(file: &Path, source: &TermSource) -> anyhow::Result<Vec<Table>> {
    let wanted = &source.column.0;
    ensure!(!wanted.is_empty(), "an xlsx source needs a \"column\"");
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..]))
        .context("it is not a workbook, or it is encrypted")?;
    let all_sheets = workbook.sheet_names();
    let is_wanted = |name: &&String| source.sheet.as_ref().is_none_or(|sheet| same_name(sheet, name));
    ensure!(
        all_sheets.iter().any(|name| is_wanted(&name)),
        "it has no such sheet; its sheets are {}",
        all_sheets.join(", ")
    );
    let (mut tables, mut seen) = (Vec::new(), Row::new());
    for name in all_sheets.iter().filter(is_wanted) {
        let sheet = workbook.worksheet_range(name)?;
        let margin = vec![String::new(); sheet.start().map_or(0, |(_, column)| column as usize)];
        let rows =
            || sheet.rows().map(|row| margin.iter().cloned().chain(row.iter().map(workbook_cell)).collect::<Row>());
        let top: Vec<Row> = rows().take(TOP_ROWS).collect();
        let Some(layout) = layout(&top, wanted) else {
            seen = top.into_iter().rev().chain([seen]).max_by_key(filled).unwrap_or_default();
            continue;
        };
        let cells = rows().skip(layout.first_data_row).flat_map(|mut row| layout.take(&mut row, wanted)).collect();
        tables.push(Table { source: String::new(), columns: layout.names, cells });
    }
    ensure!(!tables.is_empty(), "it has no column {}; {}", names(wanted), described(&seen));
    Ok(tables)
}

/// The header is the widest of the top rows that has all the names, since a title may repeat one of them.
fn layout(top: &[Row], wanted: &[Column]) -> Option<Layout> {
    let layouts = top.iter().enumerate().rev().filter_map(|(number, row)| layout_by(row, number, wanted));
    layouts.max_by_key(|layout| layout.width)
}

/// The layout if this row is the header, provided that it has every column.
fn layout_by(row: &Row, number: usize, wanted: &[Column]) -> Option<Layout> {
    let mut columns = Vec::new();
    for column in wanted {
        let is_it = |at: &usize| match column {
            Column::Named(name) => same_name(&row[*at], name),
            Column::Numbered(wanted_at) => at == wanted_at,
        };
        let places: Vec<usize> = (0..row.len()).filter(is_it).collect();
        if places.is_empty() {
            return None;
        }
        columns.extend(places);
    }
    let has_names = wanted.iter().any(|column| matches!(column, Column::Named(_)));
    let first_data_row = if has_names { number + 1 } else { 0 };
    let names = columns.iter().map(|at| if has_names { row[*at].clone() } else { format!("column {at}") }).collect();
    Some(Layout { first_data_row, columns, names, width: row.len().min(filled(row) + 1) + filled(row) })
}

impl Layout {
    /// Exports repeat their header on each page.
    fn take(&self, row: &mut Row, wanted: &[Column]) -> Vec<String> {
        let is_header = |cell: &String| {
            wanted.iter().any(
                |column| matches!(column, Column::Named(name) if name.len() == cell.len() && same_name(name, cell)),
            )
        };
        self.columns
            .iter()
            .map(|at| row.get_mut(*at).map(std::mem::take).filter(|cell| !is_header(cell)).unwrap_or_default())
            .collect()
    }
}

fn same_name(a: &str, b: &str) -> bool {
    use unicode_normalization::UnicodeNormalization;
    let letters = |name: &str| {
        name.nfkc()
            .filter(|letter| !letter.is_whitespace() && !"_-\"\u{feff}".contains(*letter))
            .flat_map(char::to_lowercase)
            .collect::<String>()
    };
    letters(a) == letters(b)
}

/// Excel keeps leading zeros by writing `="00123"` or `'00123`, and may write a number as `4.821377E+04`.
fn plain_cell(cell: &str) -> String {
    let cell = cell.trim();
    if cell.get(1..2) == Some(".")
        && cell.contains('+')
        && let Some(number @ ..1e21) = parsed::<f64>(cell)
    {
        return number.to_string();
    }
    let unwrapped = cell.strip_prefix("=\"").and_then(|cell| cell.strip_suffix('"'));
    unwrapped.or(cell.strip_prefix('\'').filter(|rest| !rest.contains('\''))).unwrap_or(cell).into()
}

fn workbook_cell(cell: &calamine::Data) -> String {
    match cell {
        // A sum is stored with the noise of binary arithmetic in its last digits.
        calamine::Data::Float(number) => parsed(format!("{number:.14e}")).unwrap_or(*number).to_string(),
        calamine::Data::DateTime(time) => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        calamine::Data::Error(_) => String::new(),
        other => other.to_string().trim().into(),
    }
}

fn filled(row: &Row) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

fn names(wanted: &[Column]) -> String {
    let name = |column: &Column| match column {
        Column::Named(name) => format!("\"{name}\""),
        Column::Numbered(number) => format!("number {number}"),
    };
    wanted.iter().map(name).collect::<Vec<_>>().join(" and ")
}

/// Without a header, the first row is private data, so only what reads like names is repeated.
fn described(row: &Row) -> String {
    let is_name = |cell: &&String| cell.len() < 40 && cell.bytes().filter(u8::is_ascii_digit).count() < 3;
    if row.iter().all(|cell| is_name(&cell)) {
        format!("its columns are {}", row.join(", "))
    } else {
        "it seems to have no header, so give the column's number, from 0".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_found_below_a_title_whatever_the_separator_and_the_case() {
        let holder = [Column::Named("holder".into())];
        assert_eq!(of_csv("Holder\n\nid;HOLDER\n1;Varga, Ines\n", &holder).unwrap().cells, ["Varga, Ines"]);
        assert!(of_csv("id,name\n1,a\n", &holder).unwrap_err().to_string().contains("its columns are id, name"));
    }
}
