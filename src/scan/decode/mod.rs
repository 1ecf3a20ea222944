//! Undoes the encodings in a text. Only the encoded stretches are decoded, all into one buffer that is scanned once.

mod escapes;
pub mod legacy;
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

/// Stands between two decoded stretches, which may have been far apart.
pub const DIVIDER: &[u8] = b"\n;\n";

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
        // Copied text maps byte for byte. Anything decoded counts with the whole of its piece.
        let start = match first.made {
            Made::Copied => first.source.start + (span.start - first.start),
            Made::Decoded => first.source.start,
        };
        let end = match last.made {
            Made::Copied => last.source.start + (span.end - last.start),
            Made::Decoded => last.source.end,
        };
        start..end.max(start)
    }

    fn push(&mut self, made: Made, source: Range<usize>, bytes: &[u8]) {
        if self.pieces.is_empty() {
            // Growing from nothing would copy several times, in every file with an escape.
            self.pieces.reserve(128);
            self.bytes.reserve(4096);
        }
        self.pieces.push(Piece { start: self.bytes.len(), source, made });
        self.bytes.extend_from_slice(bytes);
    }

    /// Keeps two stretches from reading as one.
    fn end_stretch(&mut self, at: usize) {
        self.push(Made::Decoded, at..at, DIVIDER);
    }

    /// Takes back the last [`Self::end_stretch`].
    fn reopen_stretch(&mut self) {
        let divider_start = self.pieces.pop().map_or(0, |divider| divider.start);
        self.bytes.truncate(divider_start);
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use bstr::ByteSlice;

    use super::*;

    fn reveals(text: impl AsRef<[u8]>, plain: &str) -> bool {
        decode(text.as_ref(), &mut Vec::new()).bytes.contains_str(plain)
    }

    #[test]
    fn each_kind_of_escape_is_undone() {
        for text in ["M%C3%BCller", r"M\u00fcller", r"M\xc3\xbcller", r"M\303\274ller", "M&uuml;ller", "Mü\x1b[1mller"]
        {
            assert!(reveals(text, "Müller"), "{text}");
        }
        assert!(reveals(r"\ud83d\ude00", "😀"));
        assert!(decode(b"100% a&b; \\q", &mut Vec::new()).bytes.is_empty());
    }

    #[test]
    fn base64_is_read_when_short_wrapped_or_behind_a_path() {
        assert!(reveals(BASE64.encode("Marta"), "Marta"));
        let plain = "The account of Marta Okonkwo is overdrawn. ".repeat(3);
        let encoded = BASE64.encode(&plain);
        assert!(reveals(format!("{}\n{}\n{}", &encoded[..76], &encoded[76..152], &encoded[152..]), &plain));
        assert!(reveals(format!("a/{encoded}"), "Marta Okonkwo"));
    }

    #[test]
    fn hex_and_both_orders_of_utf16_are_read() {
        assert!(reveals("4d61727461204f6b6f6e6b776f", "Marta Okonkwo"));
        for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
            assert!(reveals("Herr Müller".encode_utf16().flat_map(bytes_of).collect::<Vec<_>>(), "Herr Müller"));
        }
    }

    #[test]
    fn a_decoded_span_leads_back_to_its_escapes() {
        let decoded = decode(b"to Marta%20O now", &mut Vec::new());
        let start = decoded.bytes.find("Marta O").unwrap();
        assert_eq!(decoded.source_of(&(start..start + 7)), 3..12);
    }
}
