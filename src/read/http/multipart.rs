//! Finds the parts of a multipart body without holding it in memory, so that an archive in one can be opened.

use std::io::{self, Read};
use std::ops::Range;

use bstr::ByteSlice;

use super::{length, slice};
use crate::read::Body;

const WINDOW: u64 = 256 << 10;
const LONGEST_HEAD: u64 = 8 << 10;

pub fn boundary(content_type: &str) -> Option<String> {
    if !content_type.trim_start().to_lowercase().starts_with("multipart/") {
        return None;
    }
    parameter(content_type, "boundary")
}

/// What lies between the delimiters, and before the first and after the last, since that is sent too.
pub fn ranges(body: &Body, boundary: &str) -> io::Result<Vec<Range<u64>>> {
    let delimiter = format!("\r\n--{boundary}");
    let (total, delimiter_length) = (length(body)?, delimiter.len() as u64);
    let (mut ranges, mut start, mut window) = (Vec::new(), 0, Vec::new());
    for offset in (0..total).step_by(WINDOW as usize) {
        window.clear();
        // Windows overlap by just too little for a delimiter to be found twice.
        slice(body, offset..offset + WINDOW + delimiter_length - 1)?.read_to_end(&mut window)?;
        for at in window.find_iter(&delimiter).map(|at| offset + at as u64) {
            ranges.push(start..at.max(start));
            start = at + delimiter_length;
        }
    }
    ranges.push(start..total);
    Ok(ranges)
}

pub struct Part {
    /// Empty, if it has none that can be found.
    pub head: Vec<u8>,
    pub content: Range<u64>,
}

impl Part {
    pub fn at(body: &Body, range: Range<u64>) -> io::Result<Self> {
        let mut head = Vec::new();
        slice(body, range.clone())?.take(LONGEST_HEAD).read_to_end(&mut head)?;
        head.truncate(head.find("\r\n\r\n").map_or(0, |end| end + "\r\n\r\n".len()));
        Ok(Self { content: range.start + head.len() as u64..range.end, head })
    }

    /// Of its `Content-Disposition`.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let head = self.head.to_str_lossy();
        parameter(head.lines().find(|line| line.to_lowercase().starts_with("content-disposition:"))?, name)
    }
}

fn parameter(header: &str, name: &str) -> Option<String> {
    let mut pairs = header.split(';').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|(own, _)| own.trim().eq_ignore_ascii_case(name))?;
    Some(value.trim().trim_matches(['"', '\'']).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delimiter_is_found_once_wherever_a_window_ends() {
        for padding in WINDOW as usize - 20..WINDOW as usize {
            let first = "x".repeat(padding);
            let text = format!("--b\r\n\r\n{first}\r\n--b\r\nContent-Disposition: a; name=\"n\"\r\n\r\nlast\r\n--b--");
            let body = Body::Bytes(text.into());
            let parts: Vec<Part> =
                ranges(&body, "b").unwrap().into_iter().map(|range| Part::at(&body, range).unwrap()).collect();
            let content = |part: &Part| io::read_to_string(slice(&body, part.content.clone()).unwrap()).unwrap();
            assert_eq!(parts.iter().map(content).collect::<Vec<_>>(), [&first, "last", "--"]);
            assert_eq!(parts[1].parameter("name").unwrap(), "n");
        }
    }
}
