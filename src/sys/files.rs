//! Looks at files, and tells "it is not there" from "it cannot be read". Only the first is an answer.

use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::errors::Harmless;

/// Whether an error says no more than that nothing is at the path.
pub fn is_absence(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | InvalidFilename)
}

/// The result of opening, reading or looking at a path, with absence as `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// What is at `path` itself, which may be a link that leads nowhere.
pub fn entry_at(path: &Path) -> io::Result<Option<Metadata>> {
    if_present(path.symlink_metadata())
}

/// The rest of `path`, if it begins with `folder`. Only the spelling counts.
pub fn below(path: &Path, folder: impl AsRef<Path>) -> Option<&Path> {
    path.strip_prefix(folder).ok_because("the caller asks whether it is inside")
}

/// What `folder` holds. One that is not there holds nothing.
#[expect(clippy::disallowed_methods, reason = "this is the wrapper that the ban points to")]
pub fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    match if_present(fs::read_dir(folder))? {
        Some(listing) => listing.collect(),
        None => Ok(Vec::new()),
    }
}

/// `path` without `.` and `..`, by its spelling alone.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == std::path::Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

/// With the links resolved in as much of it as exists.
pub fn resolved(path: &Path) -> PathBuf {
    // These lead to our own streams, not to the command's.
    if ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|stream| path.starts_with(stream)) {
        return path.into();
    }
    match path.canonicalize().ok_because("its folder is tried") {
        Some(real) => real,
        None if path.file_name().is_some() => in_resolved_folder(path),
        None => normalized(path),
    }
}

/// The same, but a link at its end stays a link.
pub fn in_resolved_folder(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => resolved(folder).join(name),
        _ => resolved(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absence_is_an_answer_and_a_loop_of_links_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let looped = folder.path().join("loop");
        std::os::unix::fs::symlink(&looped, &looped).unwrap();

        assert!(entries(&folder.path().join("missing")).unwrap().is_empty());
        assert!(entry_at(&looped).unwrap().is_some());
        entries(&looped).unwrap_err();
    }
}
