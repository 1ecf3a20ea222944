//! The text of the XML inside xlsx, docx, pptx and OpenDocument files. Editors cut a word into runs wherever its
//! style or revision changes, so the runs are joined.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use quick_xml::events::{BytesStart, Event};

use crate::sys::errors::Harmless;
use crate::sys::text::parsed;

/// Elements that end a line of text: paragraphs, strings, cells, breaks and the like.
const LINE_ENDS: [&str; 14] =
    ["p", "h", "si", "c", "f", "row", "tc", "br", "tab", "comment", "instrText", "definedName", "line-break", "s"];

pub fn is_text_part(member: &str) -> bool {
    let folders = [
        "word/",
        "xl/sharedStrings",
        "xl/worksheets/",
        "xl/comments",
        "xl/drawings/",
        "ppt/slides/",
        "ppt/notesSlides/",
    ];
    member == "content.xml" || member.ends_with(".xml") && folders.iter().any(|folder| member.starts_with(folder))
}

pub struct Text<R> {
    xml: quick_xml::Reader<R>,
    event: Vec<u8>,
    ready: VecDeque<u8>,
    /// Authors, link targets and the like, held back so that they do not split a word.
    attributes: String,
    in_cell_value: bool,
    stored: Option<Stored>,
    is_done: bool,
}

/// The date or long number of an OpenDocument cell, whose text may be `03/12/84` or `4.16E+09`.
struct Stored {
    value: String,
    shown: String,
}

impl Stored {
    fn in_cell(tag: &BytesStart) -> Option<Self> {
        let mut attributes = tag.attributes();
        attributes.with_checks(false).find_map(|attribute| {
            let attribute = attribute.ok_because("the whole tag is scanned in its place")?;
            let is_wanted = match attribute.key.as_ref() {
                "office:date-value" => true,
                "office:value" => {
                    attribute.value.len() >= 9 && attribute.value.bytes().all(|byte| byte.is_ascii_digit())
                }
                _ => false,
            };
            is_wanted.then(|| Self { value: attribute.value.to_string(), shown: String::new() })
        })
    }

    /// Whether the cell's text has all of the number, or is a date in digits with all of its year.
    fn is_shown(&self) -> bool {
        let number_or_year = self.value.split('-').next().unwrap_or_default();
        self.shown.contains(number_or_year) && !self.shown.contains(char::is_alphabetic)
    }
}

impl<R: BufRead> Text<R> {
    pub fn of(xml: R) -> Self {
        let mut xml = quick_xml::Reader::from_reader(xml);
        xml.config_mut().check_end_names = false;
        xml.config_mut().allow_dangling_amp = true;
        Self {
            xml,
            event: Vec::new(),
            ready: VecDeque::new(),
            attributes: String::new(),
            in_cell_value: false,
            stored: None,
            is_done: false,
        }
    }

    /// Returns whether there is more.
    fn advance(&mut self) -> quick_xml::Result<bool> {
        self.event.clear();
        let event = self.xml.read_event_into(&mut self.event)?;
        match (&event, &mut self.stored) {
            (Event::Start(tag), _) if tag.local_name().as_ref() == "table-cell" => self.stored = Stored::in_cell(tag),
            (Event::Text(text), Some(stored)) if stored.shown.len() < 64 => stored.shown.push_str(text),
            (Event::End(tag), Some(stored)) if tag.local_name().as_ref() == "table-cell" => {
                if !stored.is_shown() {
                    self.ready.extend(stored.value.bytes().chain(*b"\n"));
                }
                self.stored = None;
            }
            _ => {}
        }
        let is_line_end = |name: &str| LINE_ENDS.contains(&name);
        let ends_line = match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                self.in_cell_value = tag.local_name().as_ref() == "v";
                collect_attributes(tag, &mut self.attributes);
                matches!(event, Event::Empty(_)) && is_line_end(tag.local_name().as_ref())
            }
            Event::End(tag) => is_line_end(tag.local_name().as_ref()),
            // Excel stores 48213.77 as 48213.769999999997.
            Event::Text(text)
                if self.in_cell_value
                    && text.contains('.')
                    && let Some(number) = parsed::<f64>(text.as_bytes()) =>
            {
                self.ready.extend(number.to_string().bytes());
                false
            }
            // The scanner decodes references itself.
            Event::GeneralRef(name) => {
                self.ready.extend(format!("&{};", &**name).bytes());
                false
            }
            Event::Eof => true,
            other => {
                self.ready.extend(other.bytes());
                false
            }
        };
        if ends_line {
            self.ready.push_back(b'\n');
        }
        let is_last = matches!(event, Event::Eof);
        if is_last || (ends_line && self.attributes.len() > 4096) {
            self.ready.extend(self.attributes.drain(..).as_str().bytes().chain(*b"\n"));
        }
        Ok(!is_last)
    }
}

/// Adds the values that a person may have written, and not the cell references, namespaces and revision ids.
fn collect_attributes(tag: &BytesStart, values: &mut String) {
    for attribute in tag.attributes().with_checks(false) {
        let Some(attribute) = attribute.ok_because("the whole tag is scanned in its place") else {
            values.extend([&**tag, " ; "]);
            return;
        };
        let name = attribute.key.as_ref();
        let is_bookkeeping =
            ["r", "ref", "xmlns"].contains(&name) || name.starts_with("xmlns:") || name.contains("rsid");
        if attribute.value.len() >= 4 && !is_bookkeeping {
            values.extend([&attribute.value, " ; "]);
        }
    }
}

impl<R: BufRead> Read for Text<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.len() < buffer.len() && !self.is_done {
            self.is_done = !self.advance().map_err(io::Error::other)?;
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(xml: &str) -> String {
        io::read_to_string(Text::of(xml.as_bytes())).unwrap()
    }

    #[test]
    fn runs_are_joined_and_attributes_do_not_split_them() {
        assert_eq!(text(r#"<p><t>Mar</t><ins author="Jane"><t>ta</t></ins></p>"#), "Marta\n\nJane ; \n");
    }

    #[test]
    fn a_cells_number_reads_as_it_was_typed() {
        assert_eq!(text(r#"<c r="AB12"><v>48213.769999999997</v></c>"#).trim(), "48213.77");
    }
}
