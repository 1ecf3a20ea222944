//! Which letters a font's codes stand for, and how wide they are.

use std::collections::HashMap;
use std::rc::Rc;

use lopdf::{Dictionary, Document, Encoding, Object, dictionary};

use super::entry;

const LARGEST_MAP: usize = 4 << 20;
/// For the standard fonts, whose widths a file may leave out. Widths are in thousandths of the font's size.
const USUAL_WIDTH: f32 = 500.0;

pub struct Font<'d> {
    encoding: Option<Encoding<'d>>,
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
    fn of(document: &'d Document, font: &'d Dictionary) -> Self {
        let resolved = |object: &'d Object| document.dereference(object).map_or(object, |(_, found)| found);
        let number = |object: &'d Object| resolved(object).as_float().ok();
        let list = |of: &'d Dictionary, key: &[u8]| {
            entry(document, of, key).and_then(|list| list.as_array().ok()).map_or(&[][..], Vec::as_slice)
        };
        let encoding = font.get_font_encoding_with_limit(document, LARGEST_MAP).ok();
        let numbered = |first: f32, widths: &'d [Object]| (first as u32..=0xffff).zip(widths.iter().filter_map(number));
        let Some(composite) = list(font, b"DescendantFonts").first().and_then(|inner| resolved(inner).as_dict().ok())
        else {
            // A Type 3 font has units of its own.
            let scale = list(font, b"FontMatrix").first().and_then(number).map_or(1.0, |unit| unit * 1000.0);
            let first = font.get(b"FirstChar").ok().and_then(number).unwrap_or_default();
            let widths = numbered(first, list(font, b"Widths")).map(|(code, width)| (code, width * scale)).collect();
            return Self { encoding, code_length: 1, widths, other_width: USUAL_WIDTH };
        };
        // Either a first code and a list of widths, or a first code, a last code and the width of them all.
        let (mut widths, mut items) = (HashMap::new(), list(composite, b"W").iter().map(resolved));
        let mut room = 0x10000;
        while let (Some(first), Some(next)) = (items.next().and_then(number), items.next()) {
            match (next.as_array(), number(next)) {
                (Ok(each), _) => widths.extend(numbered(first, each)),
                (_, Some(last)) if let Some(width) = items.next().and_then(number) => {
                    let codes = (first as u32..=last as u32).take(room);
                    room -= codes.clone().count();
                    widths.extend(codes.map(|code| (code, width)));
                }
                _ => break,
            }
        }
        Self {
            encoding,
            code_length: 2,
            widths,
            other_width: composite.get(b"DW").ok().and_then(number).unwrap_or(1000.0),
        }
    }

    /// Codes that the font does not explain are pictures of letters, and are not read.
    pub fn letters(&self, codes: &[u8]) -> String {
        self.encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(codes).ok()).unwrap_or_default()
    }

    /// As a share of the font's size.
    pub fn width(&self, code: &[u8]) -> f32 {
        let code = code.iter().fold(0, |code, byte| code << 8 | u32::from(*byte));
        self.widths.get(&code).unwrap_or(&self.other_width) / 1000.0
    }
}

/// lopdf drops a font's whole list of letters for one name that it does not know, such as the usual `.notdef`.
pub fn without_unknown_glyphs(mut document: Document) -> Document {
    let nothing = Document::new();
    let is_known = |name: &Object| {
        let font = dictionary! { "Type" => "Font", "Encoding" => dictionary! { "Differences" => vec![name.clone()] } };
        matches!(font.get_font_encoding(&nothing), Ok(Encoding::Differences(_)))
    };
    for dictionary in document.objects.values_mut().filter_map(|object| object.as_dict_mut().ok()) {
        let is_font = matches!(dictionary.get(b"Encoding"), Ok(Object::Dictionary(_)));
        let encoding =
            if is_font { dictionary.get_mut(b"Encoding").and_then(Object::as_dict_mut) } else { Ok(dictionary) };
        // A number gives the code of the name after it.
        let mut next = 0;
        for item in encoding
            .and_then(|encoding| encoding.get_mut(b"Differences"))
            .and_then(Object::as_array_mut)
            .into_iter()
            .flatten()
        {
            next = item.as_i64().unwrap_or(next + 1) % 256;
            if !is_known(item) {
                *item = next.into();
            }
        }
    }
    document
}
