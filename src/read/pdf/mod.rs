//! What a PDF holds: its raw bytes, the text of its pages, its fields and comments, and its attachments.

mod font;
mod form;
mod text;

use std::io::{self, Read};

use bstr::ByteSlice;
use lopdf::{Dictionary, Document, LoadOptions, Object, ObjectId, Stream};

use super::examine::Examination;
use crate::model::finding::Place;
use crate::read::stream;
use crate::sys::errors::Harmless;
use font::Fonts;
use form::Forms;

/// A PDF is read whole. This bounds both the file and all that is unpacked from it.
const LARGEST: usize = 256 << 20;
/// The entries in which people write: a field's value, a comment, a title, a link and the like.
const WRITTEN: [&[u8]; 12] = [
    b"V",
    b"Contents",
    b"T",
    b"Subj",
    b"Title",
    b"Author",
    b"Subject",
    b"Keywords",
    b"URI",
    b"UF",
    b"Alt",
    b"ActualText",
];

pub fn examine(examination: &mut Examination, place: &Place, content: &mut dyn Read) -> io::Result<()> {
    let mut bytes = Vec::new();
    if content.take(LARGEST as u64).read_to_end(&mut bytes)? == LARGEST {
        return Err(io::Error::other(format!("it is a PDF of {} MiB or more", LARGEST >> 20)));
    }
    let (head, mut rest) = bytes.split_at(bytes.len().min(stream::WINDOW));
    examination.plain(place, head.to_vec(), &mut rest)?;
    let document = match Document::load_mem_with_options(&bytes, LoadOptions::with_max_decompressed_size(LARGEST)) {
        Ok(document) if document.is_encrypted() => return Err(io::Error::other("it is encrypted")),
        Ok(document) => font::without_unknown_glyphs(document),
        Err(cause) => {
            // A stand-in, as tests have them, hides nothing from the scan of its bytes.
            return if bytes.contains_str("/Filter") { Err(unreadable(cause)) } else { Ok(()) };
        }
    };
    let mut reader = Reader {
        document: &document,
        fonts: Fonts::of(&document),
        forms: Forms::of(&document),
        allowance: Allowance(LARGEST),
    };
    for (number, page) in document.get_pages() {
        let text = reader.page_text(page)?;
        examination.text(&place.member(format!("page {number}")), &mut text.as_bytes())?;
    }
    // Forms come after the pages, whose fonts they may use.
    reader.examine_objects(examination, place)
}

struct Reader<'d> {
    document: &'d Document,
    fonts: Fonts<'d>,
    forms: Forms<'d>,
    allowance: Allowance,
}

/// How many more bytes may be unpacked.
struct Allowance(usize);

impl Allowance {
    fn unpack(&mut self, stream: &Stream) -> io::Result<Vec<u8>> {
        let plain = stream.get_plain_content_with_limit(self.0).map_err(unreadable)?;
        self.0 = self.0.saturating_sub(plain.len());
        Ok(plain)
    }
}

impl Reader<'_> {
    fn page_text(&mut self, page: ObjectId) -> io::Result<String> {
        let document = self.document;
        let mut content = Vec::new();
        for id in document.get_page_contents(page) {
            match document.objects.get(&id) {
                Some(Object::Stream(part)) => {
                    content.extend(self.allowance.unpack(part)?);
                    content.push(b'\n');
                }
                // lopdf leaves out an object that it cannot parse.
                None if document.reference_table.get(id.0).is_some_and(|listed| listed.is_normal()) => {
                    return Err(unreadable(lopdf::Error::ObjectNotFound(id)));
                }
                _ => {}
            }
        }
        let named = document.get_page_fonts(page).map_err(unreadable)?;
        let drawn = text::of(&content, None, &mut |name| Some(self.fonts.get(named.get(name)?)))?;
        self.forms.may_borrow(named);
        Ok(drawn.text)
    }

    /// Everything but the pages: attachments, metadata, forms, fields and comments.
    fn examine_objects(&mut self, examination: &mut Examination, place: &Place) -> io::Result<()> {
        let mut written = String::new();
        for object in self.document.objects.values() {
            collect_written(object, &mut written);
            let Object::Stream(stream) = object else { continue };
            let subtype = entry(self.document, &stream.dict, b"Subtype");
            let mut content = || self.allowance.unpack(stream);
            if stream.dict.has_type(b"EmbeddedFile") {
                examination.unpacked(&place.member("an attachment"), &mut &content()?[..])?;
            } else if stream.dict.has_type(b"Metadata") {
                written += &content()?.to_str_lossy();
            } else if matches!(subtype, Some(Object::Name(kind)) if kind == b"Form") {
                written += &self.forms.text(&stream.dict, &mut content, &mut self.fonts)?;
            }
        }
        examination.text(&place.member("its fields, comments and inserts"), &mut written.as_bytes())
    }
}

fn collect_written(object: &Object, written: &mut String) {
    match object {
        Object::Array(items) => items.iter().for_each(|item| collect_written(item, written)),
        // A signature's `Contents` are no text.
        Object::Dictionary(entries) if !entries.has(b"ByteRange") => {
            for (key, value) in entries {
                match value {
                    Object::String(bytes, _) if WRITTEN.contains(&&key[..]) => {
                        let text = lopdf::decode_text_string(value).ok_because("its bytes are scanned in its place");
                        // Without its zeros, UTF-16 that breaks off still shows its ASCII.
                        written.push_str(&text.unwrap_or_else(|| bytes.replace("\0", "").to_str_lossy().into()));
                        written.push('\n');
                    }
                    _ => collect_written(value, written),
                }
            }
        }
        _ => {}
    }
}

fn entry<'d>(document: &'d Document, entries: &'d Dictionary, key: &[u8]) -> Option<&'d Object> {
    entries.get_deref(key, document).ok_because("in a PDF, an entry that is missing or leads nowhere is null")
}

fn dictionary_of(object: &Object) -> Option<&Dictionary> {
    if let Object::Dictionary(entries) = object { Some(entries) } else { None }
}

fn array(object: &Object) -> Option<&[Object]> {
    if let Object::Array(items) = object { Some(items) } else { None }
}

fn number(object: &Object) -> Option<f32> {
    object.as_float().ok_because("the caller asks whether it is a number")
}

fn unreadable(cause: lopdf::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the PDF cannot be read: {cause}"))
}
