//! git's index, read where it lies. A commit looks at a few of its entries, and decoding them all would be most of
//! the time of a check. The layout is that of gitformat-index(5).

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Context as _;
use bstr::ByteSlice;
use gix::ObjectId;

use super::changes::Node;
use crate::sys::bytes::Storage;
use crate::sys::errors::Harmless;
use crate::sys::{os, text};

const HEADER: usize = 12;
/// Where an entry has its mode and its object, after the times and the inode.
const MODE: usize = 24;
const OBJECT: usize = 40;
const ASSUMED_UNCHANGED: u16 = 0x8000;
const HAS_MORE_FLAGS: u16 = 0x4000;
const STAGE: u16 = 0x3000;
/// All ones for a path that is too long to count here.
const PATH_LENGTH: u16 = 0x0fff;
const INTENT_TO_ADD: u16 = 0x2000;
const SKIPPED: u16 = 0x4000;

pub struct Index {
    bytes: Storage,
    hash_length: usize,
    entries: Vec<Entry>,
    /// Version 4 stores only how a path differs from the one before, so its paths are spelled out here.
    spelled_paths: Vec<u8>,
    /// Where the cache of trees lies, if there is one.
    trees: Range<usize>,
    /// When it was written, in seconds and nanoseconds.
    written: (i64, i64),
}

/// Places in the file, kept small because each page of memory that is touched costs time.
struct Entry {
    start: u32,
    path: Range<u32>,
}

/// git's note of the tree that a folder of the index comes to.
#[derive(Clone, Copy)]
pub struct CachedTree<'i> {
    /// Empty, if the folder has changed since.
    id: &'i [u8],
    subfolders: usize,
    /// The notes of its subfolders, and all that follow.
    rest: &'i [u8],
    hash_length: usize,
}

impl Index {
    pub fn open(path: &Path, hash: gix::hash::Kind) -> anyhow::Result<Self> {
        let hash_length = hash.len_in_bytes();
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self {
                    bytes: Box::new([]),
                    hash_length,
                    entries: Vec::new(),
                    spelled_paths: Vec::new(),
                    trees: 0..0,
                    written: (0, 0),
                });
            }
            file => file?,
        };
        if let Some(index) = Self::whole(Box::new(os::map(&file)?), hash_length) {
            let found = file.metadata()?;
            return Ok(Self { written: (found.mtime(), found.mtime_nsec()), ..index });
        }
        // One that is split over two files is joined first.
        let (decoded, mut plain) = (gix::index::File::at(path, hash, true, Default::default())?, Vec::new());
        decoded.write_to(&mut plain, gix::index::write::Options { skip_hash: true, ..Default::default() })?;
        Self::whole(Box::new(plain), hash_length).context("it is damaged")
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// An entry's path, and what a commit would have there.
    pub fn entry(&self, number: usize) -> (&[u8], Node) {
        let entry = &self.entries[number];
        let fields = self.fields_of(number);
        let id = ObjectId::from_bytes_or_panic(&fields[OBJECT..][..self.hash_length]);
        let (flags, more_flags, _) = flags_of(fields, self.hash_length).unwrap_or_default();
        let node = match fields[MODE + 2] >> 4 {
            _ if flags & STAGE != 0 || more_flags & INTENT_TO_ADD != 0 => Node::Absent,
            0o04 => Node::Tree(id),
            0o16 => Node::Submodule,
            _ => Node::Blob(id),
        };
        (self.path_of(entry), node)
    }

    /// Whether git looks at the entry's working copy, and there is no conflict in it.
    pub fn is_ordinary(&self, number: usize) -> bool {
        let (flags, more_flags, _) = flags_of(self.fields_of(number), self.hash_length).unwrap_or_default();
        flags & ASSUMED_UNCHANGED == 0 && more_flags & SKIPPED == 0 && matches!(self.entry(number).1, Node::Blob(_))
    }

    /// Whether the file is sure to be as it was staged. It could have changed unseen in the instant of the staging.
    pub fn is_unchanged(&self, number: usize, file: &Metadata) -> bool {
        let fields = self.fields_of(number).as_chunks::<4>().0;
        let found = [(0, file.ctime()), (2, file.mtime()), (5, file.ino() as i64), (9, file.size() as i64)];
        let is_noted = |at: usize, value: i64| u32::from_be_bytes(fields[at]) == value as u32;
        // Not every build of git notes nanoseconds.
        let is_older = file.ctime() < self.written.0
            || is_noted(1, file.ctime_nsec()) && (file.ctime(), file.ctime_nsec()) < self.written;
        is_older && found.iter().all(|(at, value)| is_noted(*at, *value))
    }

    pub fn assumes_any_unchanged(&self) -> bool {
        self.has_flag(ASSUMED_UNCHANGED)
    }

    pub fn has_conflict(&self) -> bool {
        self.has_flag(STAGE)
    }

    fn has_flag(&self, flag: u16) -> bool {
        let flags = |entry: &Entry| flags_of(&(*self.bytes).as_ref()[entry.start as usize..], self.hash_length);
        self.entries.iter().filter_map(flags).any(|(flags, ..)| flags & flag != 0)
    }

    pub fn find(&self, path: &[u8]) -> Option<usize> {
        self.entries.binary_search_by(|entry| self.path_of(entry).cmp(path)).ok_because("the path is not in it")
    }

    /// Whether it has a file at or below `path`.
    pub fn has(&self, path: &[u8]) -> bool {
        let folder = [path, b"/"].concat();
        let first = self.entries.partition_point(|entry| self.path_of(entry) < &folder[..]);
        self.find(path).is_some()
            || self.entries.get(first).is_some_and(|entry| self.path_of(entry).starts_with(&folder))
    }

    pub fn tree(&self) -> Option<CachedTree<'_>> {
        CachedTree::read(&(*self.bytes).as_ref()[self.trees.clone()], self.hash_length).map(|(_, root)| root)
    }

    fn fields_of(&self, number: usize) -> &[u8] {
        &(*self.bytes).as_ref()[self.entries[number].start as usize..]
    }

    fn path_of(&self, entry: &Entry) -> &[u8] {
        let paths = if self.spelled_paths.is_empty() { (*self.bytes).as_ref() } else { &self.spelled_paths };
        &paths[entry.path.start as usize..entry.path.end as usize]
    }

    /// Nothing, unless `storage` is an index in one piece.
    fn whole(storage: Storage, hash_length: usize) -> Option<Self> {
        let bytes = (*storage).as_ref();
        let bytes = bytes.get(..bytes.len().checked_sub(hash_length)?).filter(|bytes| bytes.starts_with(b"DIRC"))?;
        let number_at = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        let (version, count) = (number_at(4).filter(|version| (2..=4).contains(version))?, number_at(8)?);
        let mut entries = Vec::with_capacity(count.min(bytes.len() / OBJECT));
        let (mut spelled_paths, mut path, mut at) = (Vec::new(), 0..0, HEADER);
        for _ in 0..count {
            let start = at;
            let (flags, _, length) = flags_of(bytes.get(at..)?, hash_length)?;
            at += length;
            if version == 4 {
                let (dropped, length) = variable_number(&bytes[at..])?;
                let ending = bytes[at + length..].split_once_str("\0")?.0;
                let begins = spelled_paths.len();
                spelled_paths.extend_from_within(path.start..path.start + path.len().checked_sub(dropped)?);
                spelled_paths.extend(ending);
                (path, at) = (begins..spelled_paths.len(), at + length + ending.len() + 1);
            } else {
                let length = if flags & PATH_LENGTH == PATH_LENGTH {
                    bytes[at..].find_byte(0)?
                } else {
                    (flags & PATH_LENGTH).into()
                };
                path = at..at + length;
                at = start + (path.end + 1 - start).next_multiple_of(8);
            }
            let place = |at: usize| u32::try_from(at).ok_because("the caller reports an index that cannot be read");
            entries.push(Entry { start: place(start)?, path: place(path.start)?..place(path.end)? });
        }
        let mut trees = 0..0;
        while at != bytes.len() {
            let content = at + 8..at + 8 + number_at(at + 4)?;
            match &bytes[at..at + 4] {
                b"TREE" => trees = content.clone(),
                // Capitals mark what a reader may skip.
                b"sdir" | [b'A'..=b'Z', ..] => {}
                _ => return None,
            }
            at = content.end;
        }
        Some(Self { bytes: storage, hash_length, entries, spelled_paths, trees, written: (0, 0) })
    }
}

/// An entry's two words of flags, and where they end.
fn flags_of(entry: &[u8], hash_length: usize) -> Option<(u16, u16, usize)> {
    let word_at = |at: usize| Some(u16::from_be_bytes(*entry.get(at..)?.first_chunk()?));
    let (flags, end) = (word_at(OBJECT + hash_length)?, OBJECT + hash_length + 2);
    Some(if flags & HAS_MORE_FLAGS == 0 { (flags, 0, end) } else { (flags, word_at(end)?, end + 2) })
}

/// A number in the form of a pack's offsets, and how many bytes it takes.
fn variable_number(bytes: &[u8]) -> Option<(usize, usize)> {
    let length = bytes.iter().take(4).position(|byte| *byte < 0x80)? + 1;
    let digits = bytes[..length].iter().map(|byte| usize::from(byte & 0x7f));
    Some((digits.reduce(|number, digit| (number + 1) << 7 | digit)?, length))
}

impl<'i> CachedTree<'i> {
    pub fn id(&self) -> Option<ObjectId> {
        ObjectId::try_from(self.id).ok_because("a folder with no id counts as changed")
    }

    /// Each subfolder's name and note. One that cannot be read is left out, and so counts as changed.
    pub fn children(&self) -> impl Iterator<Item = (&'i [u8], Self)> {
        let (mut rest, hash_length) = (self.rest, self.hash_length);
        (0..self.subfolders).map_while(move |_| {
            let (name, child) = Self::read(rest, hash_length)?;
            let mut below = child.subfolders;
            rest = child.rest;
            while below > 0 {
                let (_, skipped) = Self::read(rest, hash_length)?;
                (below, rest) = ((below - 1).checked_add(skipped.subfolders)?, skipped.rest);
            }
            Some((name, child))
        })
    }

    /// A name, a NUL, the counts of entries and of subfolders on a line, and the tree unless the first count is -1.
    fn read(notes: &'i [u8], hash_length: usize) -> Option<(&'i [u8], Self)> {
        let until = |text: &'i [u8], end: u8| {
            text.iter().position(|byte| *byte == end).map(|at| (&text[..at], &text[at + 1..]))
        };
        let (name, rest) = until(notes, 0)?;
        let (entries, rest) = until(rest, b' ')?;
        let (subfolders, rest) = until(rest, b'\n')?;
        let (id, rest) = rest.split_at_checked(if entries.starts_with(b"-") { 0 } else { hash_length })?;
        let subfolders = text::parsed(subfolders)?;
        Some((name, Self { id, subfolders, rest, hash_length }))
    }
}
