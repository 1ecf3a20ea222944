//! Which letters a font's codes stand for, and how wide they are.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;

use lopdf::{Dictionary, Document, Encoding, Object, dictionary};

use super::{array, dictionary_of, entry, number};
use crate::sys::errors::Harmless;

const LARGEST_MAP: usize = 4 << 20;
/// For the standard fonts, whose widths a file may leave out. Widths are in thousandths of the font's size.
const USUAL_WIDTH: f32 = 500.0;

pub struct Font<'d> {
    encoding: Option<Encoding<'d>>,
    /// Whether the file has a map from codes to letters for it.
    has_map: bool,
    /// How many bytes a code has.
    pub code_length: usize,
    widths: HashMap<u32, f32>,
    other_width: f32,
}

/// Pages share their fonts, so each is prepared once.
pub struct Fonts<'d> {
    document: &'d Document,
    prepared: HashMap<*const Dictionary, Rc<Font<'d>>>,
}

impl<'d> Fonts<'d> {
    pub fn of(document: &'d Document) -> Self {
        Self { document, prepared: HashMap::new() }
    }

    pub fn get(&mut self, font: &'d Dictionary) -> Rc<Font<'d>> {
        self.prepared.entry(font).or_insert_with(|| Font::of(self.document, font).into()).clone()
    }
}

impl<'d> Font<'d> {
    /// What a viewer draws with when it finds no font.
    pub fn substitute() -> Self {
        Self { encoding: None, has_map: false, code_length: 1, widths: HashMap::new(), other_width: USUAL_WIDTH }
    }

    fn of(document: &'d Document, font: &'d Dictionary) -> Self {
        let encoding =
            font.get_font_encoding_with_limit(document, LARGEST_MAP).ok_because("`letters` deals with its lack");
        let has_map = matches!(entry(document, font, b"ToUnicode"), Some(Object::Stream(_)));
        let objects = Objects(document);
        let descendant = objects.list(font, b"DescendantFonts").first();
        match descendant.and_then(|inner| dictionary_of(objects.resolved(inner))) {
            Some(composite) => {
                let other_width = objects.number_at(composite, b"DW").unwrap_or(1000.0);
                Self { encoding, has_map, code_length: 2, widths: objects.composite_widths(composite), other_width }
            }
            None => Self {
                encoding,
                has_map,
                code_length: 1,
                widths: objects.simple_widths(font),
                other_width: USUAL_WIDTH,
            },
        }
    }

    pub fn letters(&self, codes: &[u8]) -> io::Result<String> {
        let decoded = self.encoding.as_ref().map(|encoding| encoding.bytes_to_string(codes));
        match decoded {
            Some(Ok(letters)) => Ok(letters),
            // The standard encodings agree on the letters of ASCII.
            _ if self.code_length == 1 => Ok(codes.iter().map(|code| char::from(*code)).collect()),
            _ if self.has_map => Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "the PDF cannot be read: a font's map of letters is damaged",
            )),
            // Codes that the file does not explain are pictures of letters, and are not read.
            _ => Ok(String::new()),
        }
    }

    /// As a share of the font's size.
    pub fn width(&self, code: &[u8]) -> f32 {
        let code = code.iter().fold(0, |code, byte| code << 8 | u32::from(*byte));
        self.widths.get(&code).unwrap_or(&self.other_width) / 1000.0
    }
}

/// Reads a font's entries, any of which may be a reference to another object.
#[derive(Clone, Copy)]
struct Objects<'d>(&'d Document);

impl<'d> Objects<'d> {
    fn simple_widths(self, font: &'d Dictionary) -> HashMap<u32, f32> {
        // A Type 3 font has units of its own.
        let unit = self.list(font, b"FontMatrix").first().and_then(|unit| self.number(unit));
        let scale = unit.map_or(1.0, |unit| unit * 1000.0);
        let first = self.number_at(font, b"FirstChar").unwrap_or_default();
        self.numbered(first, self.list(font, b"Widths")).map(|(code, width)| (code, width * scale)).collect()
    }

    /// `W` has either a first code and a list of widths, or a first code, a last code and the width of them all.
    fn composite_widths(self, font: &'d Dictionary) -> HashMap<u32, f32> {
        let mut widths = HashMap::new();
        let mut items = self.list(font, b"W").iter().map(|item| self.resolved(item));
        let mut room = 0x10000;
        while let Some(first) = items.next().and_then(number)
            && let Some(next) = items.next()
        {
            if let Some(each) = array(next) {
                widths.extend(self.numbered(first, each));
                continue;
            }
            let (Some(last), Some(width)) = (number(next), items.next().and_then(number)) else { break };
            for code in (first as u32..=last as u32).take(room) {
                widths.insert(code, width);
                room -= 1;
            }
        }
        widths
    }

    /// Each width with its code, counted from `first`.
    fn numbered(self, first: f32, widths: &'d [Object]) -> impl Iterator<Item = (u32, f32)> {
        (first as u32..=0xffff).zip(widths.iter().filter_map(move |width| self.number(width)))
    }

    fn list(self, entries: &'d Dictionary, key: &[u8]) -> &'d [Object] {
        entry(self.0, entries, key).and_then(array).unwrap_or_default()
    }

    fn number_at(self, entries: &'d Dictionary, key: &[u8]) -> Option<f32> {
        number(entry(self.0, entries, key)?)
    }

    fn number(self, object: &'d Object) -> Option<f32> {
        number(self.resolved(object))
    }

    fn resolved(self, object: &'d Object) -> &'d Object {
        let found = self.0.dereference(object).ok_because("a reference that leads nowhere stands for null");
        found.map_or(object, |(_id, found)| found)
    }
}

/// lopdf drops a font's whole list of letters for one name that it does not know, such as the usual `.notdef`.
pub fn without_unknown_glyphs(mut document: Document) -> Document {
    let nothing = Document::new();
    let is_known = |name: &Object| {
        let font = dictionary! { "Type" => "Font", "Encoding" => dictionary! { "Differences" => vec![name.clone()] } };
        let encoding = font.get_font_encoding(&nothing).ok_because("that is how lopdf says that it lacks the name");
        matches!(encoding, Some(Encoding::Differences(_)))
    };
    for object in document.objects.values_mut() {
        // A number gives the code of the name after it.
        let mut next = 0;
        for item in differences(object).into_iter().flatten() {
            next = if let Object::Integer(code) = item { *code } else { next + 1 } % 256;
            if !is_known(item) {
                *item = next.into();
            }
        }
    }
    document
}

/// The list of letters of a font, or of an encoding that is an object of its own.
fn differences(object: &mut Object) -> Option<&mut Vec<Object>> {
    let Object::Dictionary(entries) = object else { return None };
    entries.iter_mut().find_map(|(key, value)| match (&key[..], value) {
        (b"Differences", Object::Array(items)) => Some(items),
        (b"Encoding", encoding) => differences(encoding),
        _ => None,
    })
}
