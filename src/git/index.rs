//! git's index, as gix decodes it, in the terms that the comparisons need.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;
use gix::ObjectId;
use gix::index::entry::{Flags, Stat};

use super::changes::Node;
use crate::sys::errors::Harmless;

pub struct Index(gix::index::File);

/// git's record of the tree that a folder of the index comes to.
#[derive(Clone, Copy)]
pub struct CachedTree<'i>(&'i gix::index::extension::Tree);

/// Seconds and nanoseconds.
type Time = (i64, i64);

impl Index {
    /// A repository in which nothing was ever staged has no such file, and gets an empty index.
    pub fn open(path: &Path, hash: gix::hash::Kind) -> anyhow::Result<Self> {
        // git too leaves the checksum to `fsck`.
        let skip_checksum = true;
        let options = gix::index::decode::Options { thread_limit: Some(1), ..Default::default() };
        Ok(Self(gix::index::File::at_or_default(path, hash, skip_checksum, options)?))
    }

    pub fn len(&self) -> usize {
        self.0.entries().len()
    }

    /// An entry's path, and what a commit would have there.
    pub fn entry(&self, number: usize) -> (&[u8], Node) {
        let entry = self.0.entry(number);
        let node = if entry.flags.intersects(Flags::STAGE_MASK | Flags::INTENT_TO_ADD) {
            Node::Absent
        } else if entry.mode.is_sparse() {
            Node::Tree(entry.id)
        } else if entry.mode.is_submodule() {
            Node::Submodule
        } else {
            Node::Blob(entry.id)
        };
        (entry.path(&self.0).as_bytes(), node)
    }

    /// The number of the entry at `path`.
    pub fn find(&self, path: &[u8]) -> Option<usize> {
        self.0.entry_index_by_path(path.as_bstr()).ok_because("the path is not in it")
    }

    /// Whether it has a file at or below `path`.
    pub fn has(&self, path: &[u8]) -> bool {
        let folder = [path, b"/"].concat();
        self.find(path).is_some() || self.0.prefixed_entries(folder.as_bstr()).is_some()
    }

    /// Whether the entry is a file with no conflict, whose working copy git looks at.
    pub fn is_ordinary(&self, number: usize) -> bool {
        let is_overlooked = self.0.entry(number).flags.intersects(Flags::ASSUME_VALID | Flags::SKIP_WORKTREE);
        !is_overlooked && matches!(self.entry(number).1, Node::Blob(_))
    }

    /// Whether the stat cache proves that `file` is as it was staged.
    pub fn is_unchanged(&self, number: usize, file: &Metadata) -> bool {
        let (cached, written) = (&self.0.entry(number).stat, self.0.timestamp());
        // The index keeps the low 32 bits of each.
        let is_same = cached.ctime.secs == file.ctime() as u32
            && cached.mtime.secs == file.mtime() as u32
            && cached.ino == file.ino() as u32
            && cached.size == file.size() as u32;
        let written = (written.unix_seconds(), written.nanoseconds().into());
        is_same && !is_racy(cached, (file.ctime(), file.ctime_nsec()), written)
    }

    pub fn assumes_any_unchanged(&self) -> bool {
        self.has_flag(Flags::ASSUME_VALID)
    }

    pub fn has_conflict(&self) -> bool {
        self.has_flag(Flags::STAGE_MASK)
    }

    pub fn tree(&self) -> Option<CachedTree<'_>> {
        self.0.tree().map(CachedTree)
    }

    fn has_flag(&self, flag: Flags) -> bool {
        self.0.entries().iter().any(|entry| entry.flags.intersects(flag))
    }
}

/// Whether a file could have changed again, unseen, in the instant when it was staged. git calls that "racily clean".
fn is_racy(cached: &Stat, changed: Time, index_written: Time) -> bool {
    if changed.0 < index_written.0 {
        return false;
    }
    // Not every build of git records nanoseconds.
    let has_same_nanoseconds = i64::from(cached.ctime.nsecs) == changed.1;
    !has_same_nanoseconds || changed >= index_written
}

impl CachedTree<'_> {
    /// The tree, unless the folder has changed since git worked it out.
    pub fn id(self) -> Option<ObjectId> {
        self.0.num_entries.is_some().then_some(self.0.id)
    }

    pub fn child(self, name: &[u8]) -> Option<Self> {
        // gix sorts them by name.
        let found = self.0.children.binary_search_by(|child| child.name[..].cmp(name));
        Some(Self(&self.0.children[found.ok_because("a folder with no record counts as changed")?]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cached_with(nanoseconds: u32) -> Stat {
        Stat { ctime: gix::index::entry::stat::Time { secs: 100, nsecs: nanoseconds }, ..Stat::default() }
    }

    #[test]
    fn a_file_from_an_earlier_second_than_the_index_is_not_racy() {
        assert!(!is_racy(&cached_with(0), (100, 7), (101, 0)));
    }

    #[test]
    fn within_one_second_only_recorded_nanoseconds_clear_a_file() {
        assert!(!is_racy(&cached_with(7), (100, 7), (100, 8)));
        assert!(is_racy(&cached_with(0), (100, 7), (100, 8)));
    }

    #[test]
    fn a_file_as_new_as_the_index_is_racy() {
        assert!(is_racy(&cached_with(7), (100, 7), (100, 7)));
        assert!(is_racy(&cached_with(7), (100, 7), (99, 9)));
    }
}
