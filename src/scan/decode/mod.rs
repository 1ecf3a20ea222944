//! Undoes the encodings in a text. Only the encoded stretches are decoded, all into one buffer that is scanned once.

mod escapes;
mod runs;
mod utf16;

use std::ops::Range;

use base64::alphabet;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::Hit;

const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_decode_padding_mode(DecodePaddingMode::Indifferent)
    .with_decode_allow_trailing_bits(true);
pub const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, LENIENT);
pub const BASE64_URL: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, LENIENT);

#[derive(Default)]
pub struct Decoded {
    pub bytes: Vec<u8>,
    pieces: Vec<Piece>,
}

struct Piece {
    /// Where it starts in the decoded bytes. It runs to the next piece.
    start: usize,
    source: Range<usize>,
    made: Made,
}

#[derive(Clone, Copy, PartialEq)]
enum Made {
    /// Plain text beside an escape, byte for byte.
    Copied,
    Decoded,
}

/// Encoded archives and databases are not decoded here, but added to `hits` for the caller to open.
pub fn decode(text: &[u8], hits: &mut Vec<Hit>) -> Decoded {
    let mut decoded = Decoded::default();
    escapes::decode(text, &mut decoded);
    runs::decode(text, &mut decoded, hits);
    utf16::decode(text, &mut decoded);
    decoded
}

impl Decoded {
    /// The text behind `span`.
    pub fn source_of(&self, span: &Range<usize>) -> Range<usize> {
        let piece_at = |at: usize| &self.pieces[self.pieces.partition_point(|piece| piece.start <= at) - 1];
        let (first, last) = (piece_at(span.start), piece_at(span.end.saturating_sub(1).max(span.start)));
        let start = first.source.start + if first.made == Made::Copied { span.start - first.start } else { 0 };
        let end = if last.made == Made::Copied { last.source.start + (span.end - last.start) } else { last.source.end };
        start..end.max(start)
    }

    fn push(&mut self, made: Made, source: Range<usize>, bytes: &[u8]) {
        self.pieces.push(Piece { start: self.bytes.len(), source, made });
        self.bytes.extend_from_slice(bytes);
    }

    /// Keeps two stretches from reading as one.
    fn end_stretch(&mut self, at: usize) {
        self.push(Made::Decoded, at..at, b"\n;\n");
    }
}
