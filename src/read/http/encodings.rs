//! Undoes a body's `Content-Encoding`. One that is not known here is an error, and so a gap.

use std::io::{self, BufRead, BufReader, Read};

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::{Holder, length};
use crate::read::Body;
use crate::read::examine::{MAX_RATIO, UNPACKED_ALLOWANCE, too_much};

/// Nothing, if there is nothing to undo. `encodings` lists them in the order in which they were applied.
pub fn decode(encodings: &str, body: &Body) -> io::Result<Option<Body>> {
    let limit = UNPACKED_ALLOWANCE + MAX_RATIO * length(body)?;
    let mut decoded = None;
    let encodings = encodings.to_lowercase();
    let mut names: Vec<&str> = encodings.rsplit(',').map(str::trim).collect();
    // S3's framing is outermost, wherever it is listed.
    names.sort_by_key(|name| *name != "aws-chunked");
    for name in names {
        let mut encoded = BufReader::new(decoded.as_ref().unwrap_or(body).reader()?);
        let mut holder = Holder::default();
        let mut keep = |decoder: &mut dyn Read| io::copy(&mut decoder.take(limit), &mut holder);
        let written = match name {
            // The examiner knows zstd by its first bytes. Some clients give a character set here.
            "" | "identity" | "chunked" | "zstd" | "utf-8" | "utf8" => continue,
            "gzip" | "x-gzip" => keep(&mut MultiGzDecoder::new(encoded))?,
            "deflate" if has_zlib_header(encoded.fill_buf()?) => keep(&mut ZlibDecoder::new(encoded))?,
            "deflate" => keep(&mut DeflateDecoder::new(encoded))?,
            "aws-chunked" => join_chunks(encoded, &mut holder)?,
            _ => return Err(io::Error::other(format!("it is encoded as {name}, which cannot be read here"))),
        };
        if written == limit {
            return Err(too_much());
        }
        decoded = Some(holder.into_body());
    }
    Ok(decoded)
}

/// The standard asks for one, and some clients leave it out.
fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0)
}

/// S3's framing: `SIZE[;chunk-signature=…]`, the data, and after an empty chunk a checksum.
fn join_chunks(mut framed: impl BufRead, joined: &mut Holder) -> io::Result<u64> {
    const LONGEST_LINE: u64 = 1024;
    let mut total = 0;
    loop {
        let mut line = String::new();
        (&mut framed).take(LONGEST_LINE).read_line(&mut line)?;
        let size = line.split(';').next().unwrap_or_default().trim();
        let size = u64::from_str_radix(size, 16).map_err(|_no_number| io::Error::other("its chunks are damaged"))?;
        if size == 0 {
            return Ok(total);
        }
        total += io::copy(&mut (&mut framed).take(size), joined)?;
        framed.read_exact(&mut [0; 2])?;
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    fn decoded(encodings: &str, mut encoded: impl Read) -> io::Result<String> {
        let mut bytes = Vec::new();
        encoded.read_to_end(&mut bytes)?;
        io::read_to_string(decode(encodings, &Body::Bytes(bytes))?.unwrap().reader()?)
    }

    #[test]
    fn encodings_come_off_from_the_last_to_the_first() {
        let twice = GzEncoder::new(ZlibEncoder::new(&b"text"[..], Compression::fast()), Compression::fast());
        assert_eq!(decoded("deflate, GZIP", twice).unwrap(), "text");
        assert_eq!(decoded("deflate", DeflateEncoder::new(&b"text"[..], Compression::fast())).unwrap(), "text");
        assert_eq!(decoded("aws-chunked", &b"2;a=b\r\nte\r\n2\r\nxt\r\n0\r\nsum:1\r\n\r\n"[..]).unwrap(), "text");
    }

    #[test]
    fn an_unknown_or_damaged_encoding_is_an_error() {
        for encoding in ["br", "gzip", "aws-chunked"] {
            decoded(encoding, &b"text"[..]).unwrap_err();
        }
    }
}
