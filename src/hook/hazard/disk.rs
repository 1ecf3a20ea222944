//! What is on disk where a command would write. Whatever cannot be looked at is taken to hold work.

use std::io::ErrorKind;
use std::path::Path;

use crate::sys::errors::Harmless;
use crate::sys::files;

const LARGEST_COMPARED: u64 = 1 << 20;

/// With `sudo`, a command reaches what we may not look at.
pub fn may_exist(path: &Path) -> bool {
    match files::entry_at(path) {
        Ok(found) => found.is_some(),
        Err(error) => error.kind() != ErrorKind::InvalidInput,
    }
}

/// Not a link to one.
pub fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().ok_because("it then counts as a file").is_some_and(|found| found.is_dir())
}

pub fn may_hold(folder: &Path, is_name: impl Fn(&[u8]) -> bool) -> bool {
    let entries = files::entries(folder).ok_because("it then counts as full");
    entries.is_none_or(|entries| entries.iter().any(|entry| is_name(entry.file_name().as_encoded_bytes())))
}

pub fn small_content(file: &Path) -> Option<Vec<u8>> {
    let found = file.metadata().ok_because("no copy is then known")?;
    if !found.is_file() || found.len() > LARGEST_COMPARED {
        return None;
    }
    std::fs::read(file).ok_because("no copy is then known")
}

pub fn are_small_and_same(one: &Path, other: &Path) -> bool {
    small_content(one).is_some_and(|content| Some(content) == small_content(other))
}
