//! Scans input of any length in overlapping windows, in constant memory, and numbers the lines.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};

use super::context::{run_end, run_start};
use super::{Hit, Scanner};

/// Small enough for the processor's cache.
pub const WINDOW: usize = 256 * 1024;
/// A window grows to this while it ends inside base64, which may be an archive that has to be seen whole.
pub const LARGEST_WINDOW: usize = 12 * 1024 * 1024;
/// A value that starts this close to a window's end is left to the next one. Longer than any private key.
const LOOK_AHEAD: usize = 17 * 1024;
/// What a value's name and neighbours need.
const LOOK_BEHIND: usize = 1024;

pub struct Located {
    pub hit: Hit,
    pub line: u64,
    /// A hash of the line, by which the same line is known in another version of the file.
    pub line_hash: u64,
}

/// `window` holds what has been read from `rest` so far.
pub fn scan(
    scanner: &Scanner,
    mut window: Vec<u8>,
    rest: &mut dyn Read,
    path: &str,
    found: &mut dyn FnMut(Located),
) -> io::Result<()> {
    let (mut judged, mut first_line, mut wanted) = (0, 1, WINDOW);
    loop {
        let missing = wanted.saturating_sub(window.len());
        let is_last = rest.take(missing as u64).read_to_end(&mut window)? < missing;
        if !is_last && wanted < LARGEST_WINDOW && ends_in_encoded_archive(&window) {
            wanted = LARGEST_WINDOW.min(wanted * 2);
            continue;
        }
        let limit = if is_last { window.len() + 1 } else { window.len() - LOOK_AHEAD };
        let hits =
            scanner.hits(&window, path).into_iter().filter(|hit| hit.span.end > judged && hit.span.start < limit);
        // A hit that began in the last window was reported there, unless it is an encoding that runs on.
        locate(&window, first_line, hits.filter(|hit| hit.span.start >= judged || hit.span.len() > LOOK_AHEAD), found);
        if is_last {
            return Ok(());
        }
        first_line += count_lines(&window[..limit - LOOK_BEHIND]);
        window.drain(..limit - LOOK_BEHIND);
        (judged, wanted) = (LOOK_BEHIND, WINDOW);
    }
}

fn locate(text: &[u8], first_line: u64, hits: impl Iterator<Item = Hit>, found: &mut dyn FnMut(Located)) {
    // In minified and binary files, this much on each side stands for the line.
    const NEAR: usize = 200;
    let (mut line, mut counted) = (first_line, 0);
    for hit in hits {
        line += count_lines(&text[counted..hit.span.start]);
        counted = hit.span.start;
        let in_line = |byte| byte != b'\n';
        let mut hasher = DefaultHasher::new();
        let end = hit.span.end.min(hit.span.start + 4096);
        hasher.write(
            text[run_start(text, hit.span.start, NEAR, in_line)..run_end(text, end, NEAR, in_line)].trim_ascii(),
        );
        found(Located { hit, line, line_hash: hasher.finish() });
    }
}

fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

fn ends_in_encoded_archive(window: &[u8]) -> bool {
    // How gzip, zip, xz, bzip2 and zstd begin in base64.
    const BEGINNINGS: [&str; 5] = ["H4sI", "UEsDB", "/Td6WF", "QlpoO", "KLUv/"];
    let is_encoded = |byte: u8| byte.is_ascii_alphanumeric() || b"+/\r\n\\".contains(&byte);
    let run = &window[run_start(window, window.len(), usize::MAX, is_encoded)..];
    let begins_at = |at: usize| BEGINNINGS.iter().any(|start| run[at..].starts_with(start.as_bytes()));
    run.len() > LOOK_AHEAD && (begins_at(0) || memchr::memchr_iter(b'\n', &run[..4096]).any(|at| begins_at(at + 1)))
}
