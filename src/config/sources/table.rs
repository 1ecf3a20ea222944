//! Rows and columns as people save them: any separator, titles above the header or no header, empty rows.

use anyhow::{Context, bail, ensure};

use super::columns::Choice;
use super::quotes;
use crate::config::schema::Column;
use crate::model::table::Table;
use crate::scan::people::Field;
use crate::sys::errors::Harmless;
use crate::sys::text::parsed;

/// How far down a header may be.
pub const TOP_ROWS: usize = 50;
/// Of two that fit as well, the later wins. The last never occurs, so in a single column "Smith, John" stays whole.
const SEPARATORS: [u8; 5] = [b'|', b'\t', b',', b';', 0x1f];

pub type Row = Vec<String>;

/// Where the wanted columns are.
struct Layout {
    first_data_row: usize,
    columns: Vec<usize>,
    names: Vec<String>,
    /// How well the row that it was read from fills the table.
    width: usize,
}

/// The wanted columns or, with none, those that identify people. Nothing, if it is then not about people.
pub fn of_csv(text: &str, wanted: &[Column], choice: Choice) -> anyhow::Result<Option<Table>> {
    let fit = |separator: &u8| {
        let top = top_rows(text, *separator);
        if wanted.is_empty() { Some(evenness(&top)) } else { Some(layout(&top, wanted)?.width) }
    };
    let Some(separator) = SEPARATORS.into_iter().filter(|separator| fit(separator).is_some()).max_by_key(fit) else {
        bail!(lacks(wanted, [b',', b';', b'\t'].into_iter().flat_map(|separator| top_rows(text, separator)).collect()));
    };
    if let Some(closed_up) = without_spaces_before_quotes(text, separator) {
        return of_csv(&closed_up, wanted, choice);
    }
    let layout = layout(&top_rows(text, separator), wanted).context("it has no rows")?;
    let mut cells = Vec::new();
    for row in csv_rows(text, separator).skip(layout.first_data_row) {
        let (start, row) = row?;
        let swallows_rest =
            row.last().is_some_and(|last| last.contains('\n') && text.trim_end().ends_with(last.as_str()));
        ensure!(
            !swallows_rest,
            "a quote in the row at line {} is never closed",
            text[..start].matches('\n').count() + 1
        );
        cells.extend(layout.take(row));
    }
    Ok(layout.into_table(cells, wanted, choice))
}

/// The same for rows that are split already. Nothing, also if a wanted column is not there.
pub fn of_rows<Rows: Iterator<Item = Row>>(
    rows: impl Fn() -> Rows,
    wanted: &[Column],
    choice: Choice,
) -> Option<Table> {
    let top: Vec<Row> = rows().take(TOP_ROWS).collect();
    let layout = layout(&top, wanted)?;
    let cells = rows().skip(layout.first_data_row).flat_map(|row| layout.take(row)).collect();
    layout.into_table(cells, wanted, choice)
}

/// Each row, with where its record starts in `text`. The rows that a stray quote has swallowed follow their record.
fn csv_rows(text: &str, separator: u8) -> impl Iterator<Item = anyhow::Result<(usize, Row)>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut swallowed = Vec::<Row>::new().into_iter();
    let (mut start, mut width_above) = (0, usize::MAX);
    let mut next_row = move || {
        if let Some(row) = swallowed.next() {
            return Ok(Some((start, row.iter().map(|cell| plain_cell(cell)).collect())));
        }
        let end_above = usize::try_from(reader.position().byte())?;
        if !reader.read_record(&mut record)? {
            return Ok(None);
        }
        let end = usize::try_from(reader.position().byte())?;
        let written = text[end_above..end].trim_start_matches(['\r', '\n']);
        start = end - written.len();
        let written = written.trim_end_matches(['\r', '\n']);
        swallowed = quotes::swallowed_rows(written, separator, record.len().min(width_above))?.into_iter();
        if record.len() > 1 {
            width_above = record.len();
        }
        Ok(Some((start, record.iter().map(plain_cell).collect())))
    };
    std::iter::from_fn(move || next_row().transpose())
}

fn top_rows(text: &str, separator: u8) -> Vec<Row> {
    let top = csv_rows(text, separator).take(TOP_ROWS);
    top.filter_map(|row| row.ok_because("this only finds the header; the rows are read again"))
        .map(|(_, row)| row)
        .collect()
}

/// The right separator splits most rows, and all of those alike.
fn evenness(top: &[Row]) -> usize {
    let as_long = |row: &Row| top.iter().filter(|other| other.len() == row.len()).count();
    let score = |row: &Row| as_long(row) * TOP_ROWS + row.len().min(TOP_ROWS - 1);
    top.iter().filter(|row| row.len() > 1 && as_long(row) * 3 > top.len()).map(score).max().unwrap_or(0)
}

/// A space before a quote makes the quote part of the cell, and the cell's commas separators.
fn without_spaces_before_quotes(text: &str, separator: u8) -> Option<String> {
    let spaced = format!("{} \"", char::from(separator));
    let has_such_cells = text.contains(&spaced)
        && !text.contains(&format!("{spaced}\""))
        && text.matches(&spaced).count() * 2 <= text.matches('"').count();
    has_such_cells.then(|| text.replace(&spaced, &spaced.replace(' ', "")))
}

/// The header is the widest of the top rows that has all the names, since a title may repeat one of them.
fn layout(top: &[Row], wanted: &[Column]) -> Option<Layout> {
    if wanted.is_empty() {
        return layout_of_all(top);
    }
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

/// Every column, under the header if there is one.
fn layout_of_all(top: &[Row]) -> Option<Layout> {
    let width = top.iter().map(Vec::len).max()?;
    let fullest = top.iter().map(filled).max()?;
    // Titles fill a cell or two, so the header is this row at the latest.
    let first_full = top.iter().position(|row| filled(row) * 4 > fullest * 3).unwrap_or(0);
    let candidates = (0..=first_full).filter(|number| could_be_header(&top[*number], fullest));
    let header = candidates.max_by_key(|number| known_names(&top[*number]));
    let name = |at: usize| match header.and_then(|number| top[number].get(at)) {
        Some(name) if !name.is_empty() => name.clone(),
        _ => format!("column {at}"),
    };
    let first_data_row = header.map_or(0, |number| number + 1);
    Some(Layout { first_data_row, columns: (0..width).collect(), names: (0..width).map(name).collect(), width })
}

fn could_be_header(row: &Row, fullest: usize) -> bool {
    let is_number = |cell: &&String| !cell.is_empty() && !cell.chars().any(char::is_alphabetic);
    let values: Vec<Field> = row.iter().filter_map(|cell| Field::of_value(cell)).collect();
    // "Street 1" reads like an address, but stands among other names of columns.
    let has_person = values.contains(&Field::Email) || values.len() >= known_names(row).max(1);
    // Else it may be a person with a blank email. A town's name, such as "Kansas City", can read like a column's.
    let has_known_name = row.iter().filter_map(|cell| Field::of_header(cell)).any(|field| field != Field::Locality);
    has_known_name && !has_person && filled(row) * 2 > fullest && row.iter().filter(is_number).count() * 2 < filled(row)
}

fn known_names(row: &Row) -> usize {
    row.iter().filter(|cell| Field::of_header(cell).is_some()).count()
}

impl Layout {
    /// Exports repeat their header on each page.
    fn take(&self, mut row: Row) -> Row {
        let cell = |(at, name): (&usize, &String)| match row.get_mut(*at) {
            Some(cell) if !cell.eq_ignore_ascii_case(name) => std::mem::take(cell),
            _ => String::new(),
        };
        self.columns.iter().zip(&self.names).map(cell).collect()
    }

    fn into_table(self, cells: Vec<String>, wanted: &[Column], choice: Choice) -> Option<Table> {
        let table = Table { source: String::new(), columns: self.names, cells };
        if wanted.is_empty() { choice(table) } else { Some(table) }
    }
}

pub fn same_name(a: &str, b: &str) -> bool {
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

fn filled(row: &Row) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

pub fn names(wanted: &[Column]) -> String {
    let name = |column: &Column| match column {
        Column::Named(name) => format!("\"{name}\""),
        Column::Numbered(number) => format!("number {number}"),
    };
    wanted.iter().map(name).collect::<Vec<_>>().join(" and ")
}

/// Says that the wanted columns are not in these rows, and which are.
pub fn lacks(wanted: &[Column], seen: Vec<Row>) -> String {
    let header = seen.into_iter().rev().max_by_key(filled).unwrap_or_default();
    if header.iter().all(|cell| reads_like_name(cell)) {
        format!("it has no column {}; its columns are {}", names(wanted), header.join(", "))
    } else {
        format!("it has no column {}; it seems to have no header, so give the column's number, from 0", names(wanted))
    }
}

/// Without a header, the first row is private data, so only what reads like a column's name is repeated.
pub fn reads_like_name(cell: &str) -> bool {
    cell.len() < 40 && !cell.contains('@') && cell.bytes().filter(u8::is_ascii_digit).count() < 3
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::sources::columns;

    #[test]
    fn a_column_is_found_below_a_title_whatever_the_separator_and_the_case() {
        let holder = [Column::Named("holder".into())];
        assert_eq!(
            of_csv("Holder\n\nid;HOLDER\n1;Varga, Ines\n", &holder, columns::identifying).unwrap().unwrap().cells,
            ["Varga, Ines"]
        );
        assert!(
            of_csv("id,name\n1,a\n", &holder, columns::identifying)
                .unwrap_err()
                .to_string()
                .contains("its columns are id, name")
        );
    }

    #[test]
    fn a_first_person_with_a_blank_email_is_no_header() {
        for town in ["Leeds", "Kansas City"] {
            let text = format!("Ines Varga,{town},\nOmar Haddad,York,oh@post.test\nMei Tanaka,Hull,mt@post.test\n");
            let table = of_csv(&text, &[], columns::identifying).unwrap().unwrap();
            assert_eq!(table.columns, ["column 0", "column 1", "column 2"]);
            assert_eq!(table.cells[..3], ["Ines Varga", town, ""]);
        }
    }

    #[test]
    fn with_no_column_named_the_header_is_told_from_a_title_and_from_the_first_person() {
        for text in [
            "name,email,total\nInes Varga,iv@post.test,3\n",
            "Names and emails\n\nname;email;total\nInes Varga;iv@post.test;3,5\n",
            "Ines Varga\tiv@post.test\t3\n",
        ] {
            assert_eq!(
                of_csv(text, &[], columns::identifying).unwrap().unwrap().cells,
                ["Ines Varga", "iv@post.test"],
                "{text}"
            );
        }
    }
}
