//! Arguments and paths are bytes on Unix. These are the two casts, under short names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(os(bytes))
}

/// Bytes that are in memory or mapped from a file.
pub type Storage = Box<dyn AsRef<[u8]> + Send + Sync>;
