//! The rows of an xlsx file, put together again for the check for people.
//!
//! Excel keeps a workbook's text in one part, and its numbers and dates in others, so no part shows a whole person.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Seek};

use jiff::ToSpan;
use jiff::civil::date;
use quick_xml::events::{BytesStart, Event};

use crate::scan::people::{Field, is_contact_header};
use crate::sys::text::parsed;

const SHARED_STRINGS: &str = "xl/sharedStrings.xml";
/// In bytes: how much is held of a workbook's strings, and of a sheet's rows.
const MOST_TEXT: usize = 16 << 20;
/// In bytes. No name or address is longer.
const LONGEST_CELL: usize = 200;
/// The headers are looked for in this many rows.
const TOP_ROWS: usize = 20;

pub struct Workbook {
    strings: Vec<String>,
}

#[derive(Default)]
struct Cell {
    column: String,
    /// Its `t` attribute.
    kind: String,
    text: String,
}

pub fn is_sheet(member: &str) -> bool {
    member.starts_with("xl/worksheets/") && member.ends_with(".xml")
}

impl Workbook {
    pub fn open(archive: &mut zip::ZipArchive<impl Read + Seek>) -> io::Result<Self> {
        match archive.index_for_name(SHARED_STRINGS) {
            Some(index) => Self::with_strings(BufReader::new(archive.by_index(index)?)),
            None => Ok(Self { strings: Vec::new() }),
        }
    }

    fn with_strings(xml: impl BufRead) -> io::Result<Self> {
        let (mut cells, mut strings, mut held) = (Cells::of(xml), Vec::new(), 0);
        while held < MOST_TEXT
            && let Some(cell) = cells.next()?
        {
            held += cell.text.len() + size_of::<String>();
            strings.push(cell.text);
        }
        Ok(Self { strings })
    }

    /// As tab-separated text. Empty unless a header says that numbers or dates may be personal.
    pub fn rows(&self, sheet: impl BufRead) -> io::Result<String> {
        let (mut cells, mut text) = (Cells::of(sheet), String::new());
        let mut birth_columns = HashSet::new();
        let (mut row, mut has_personal_numbers) = (0, false);
        while text.len() < MOST_TEXT
            && (has_personal_numbers || row < TOP_ROWS)
            && let Some(cell) = cells.next()?
        {
            if cells.row > row {
                row = cells.row;
                text.push('\n');
            }
            let content = self.content(&cell, birth_columns.contains(&cell.column));
            if row < TOP_ROWS {
                let field = Field::of_header(&content);
                has_personal_numbers |= field.is_some_and(may_be_number) || is_contact_header(&content);
                if field == Some(Field::BirthDate) {
                    birth_columns.insert(cell.column);
                }
            }
            text.extend([&content, "\t"]);
        }
        Ok(if has_personal_numbers { text } else { String::new() })
    }

    fn content(&self, cell: &Cell, is_birth_date: bool) -> String {
        let stored = cell.text.as_bytes();
        if cell.kind == "s" {
            return parsed::<usize>(stored).and_then(|index| self.strings.get(index)).cloned().unwrap_or_default();
        }
        match (cell.kind.as_str(), parsed::<f64>(stored)) {
            // Excel counts days. Smaller numbers are more likely years.
            ("" | "n", Some(days @ 2200.0..80_000.0)) if is_birth_date => {
                date(1899, 12, 30).saturating_add((days as i32).days()).to_string()
            }
            // Some programs store 4158203917 as 4.158203917E9.
            ("" | "n", Some(number)) => number.to_string(),
            _ => cell.text.clone(),
        }
    }
}

fn may_be_number(field: Field) -> bool {
    matches!(field, Field::Phone | Field::BirthDate | Field::NationalId | Field::Card | Field::BankAccount)
}

/// The cells of a sheet, or the items of the shared strings.
struct Cells<R> {
    xml: quick_xml::Reader<R>,
    event: Vec<u8>,
    /// How many rows have ended.
    row: usize,
}

impl<R: BufRead> Cells<R> {
    fn of(xml: R) -> Self {
        let mut xml = quick_xml::Reader::from_reader(xml);
        xml.config_mut().check_end_names = false;
        xml.config_mut().allow_dangling_amp = true;
        Self { xml, event: Vec::new(), row: 0 }
    }

    fn next(&mut self) -> io::Result<Option<Cell>> {
        let (mut cell, mut in_value) = (Cell::default(), false);
        loop {
            self.event.clear();
            let has_room = in_value && cell.text.len() < LONGEST_CELL;
            match self.xml.read_event_into(&mut self.event).map_err(io::Error::other)? {
                Event::Start(tag) if tag.local_name().as_ref() == "c" => cell = Cell::opened_by(&tag)?,
                Event::Start(tag) => in_value = matches!(tag.local_name().as_ref(), "v" | "t"),
                Event::Empty(tag) if tag.local_name().as_ref() == "si" => return Ok(Some(cell)),
                Event::End(tag) => match tag.local_name().as_ref() {
                    "c" | "si" => return Ok(Some(cell)),
                    "row" => self.row += 1,
                    _ => in_value = false,
                },
                Event::Text(text) if has_room => {
                    cell.text.extend(
                        text.chars().take(LONGEST_CELL).map(|letter| if letter == '\n' { ',' } else { letter }),
                    );
                }
                // The scanner decodes references itself.
                Event::GeneralRef(name) if has_room && name.len() < LONGEST_CELL => {
                    cell.text.extend(["&", &*name, ";"])
                }
                Event::Eof => return Ok(None),
                _ => {}
            }
        }
    }
}

impl Cell {
    fn opened_by(tag: &BytesStart) -> io::Result<Self> {
        let mut cell = Self::default();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(io::Error::other)?;
            match attribute.key.as_ref() {
                "r" => cell.column = attribute.value.chars().take_while(char::is_ascii_alphabetic).take(3).collect(),
                "t" => cell.kind = attribute.value.to_string(),
                _ => {}
            }
        }
        Ok(cell)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(header: &str) -> String {
        let strings = format!("<si/><si><t>{header}</t></si>");
        let sheet = r#"<row><c r="A1" t="s"><v>1</v></c></row>
            <row><c r="A2"><v>30753</v></c><c r="B2"><v>30753</v></c><c r="C2"><f>1+1</f><v>4.158203917E9</v></c></row>"#;
        Workbook::with_strings(strings.as_bytes()).unwrap().rows(sheet.as_bytes()).unwrap()
    }

    #[test]
    fn a_number_is_a_date_only_under_a_header_for_birthdays() {
        assert_eq!(rows("DOB"), "DOB\t\n1984-03-12\t30753\t4158203917\t");
        assert_eq!(rows("Total"), "");
    }
}
