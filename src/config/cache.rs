//! Keeps what is slow to make from files, for as long as those files are exactly as they were.
//!
//! An entry is the stamp of its files, a checksum, and the content. One that is stale or damaged is made again.
//! Summing a million terms would be most of a call's time, so a seal beside the entry notes that it was found whole.
//! The seal holds until the entry is touched, and for an hour at most.

use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::model::finding::Fingerprint;
use crate::sys::bytes::Storage;
use crate::sys::errors::Harmless;
use crate::sys::{files, home, os};

/// Each entry has up to two.
const MOST_FILES: usize = 32;
const SEAL_LASTS_SECONDS: i64 = 3600;
const CHECKSUM_LENGTH: usize = 4;

pub struct Entry {
    /// Absent in a home where we are not installed, and for files that cannot be stamped reliably.
    path: Option<PathBuf>,
    /// Changes when any of the files does, or this program.
    stamp: String,
}

impl Entry {
    /// The entry for what `recipe` makes from `files`. The stamp is taken now, before anything is read.
    pub fn of(kind: &str, files: &[PathBuf], recipe: &str) -> Self {
        let name = format!("cache/{kind}-{}", Fingerprint::of(format!("{files:?}").as_bytes()));
        let path = home::path(&name).ok_because("with no home there is no cache");
        match stamp(files, recipe).ok_because("without a cache, the files themselves are read").flatten() {
            Some(stamp) if home::is_set_up() => Self { path, stamp },
            _ => Self { path: None, stamp: String::new() },
        }
    }

    /// The bytes, and where the content starts in them.
    pub fn get_or_make(&self, make: impl FnOnce() -> anyhow::Result<Vec<u8>>) -> anyhow::Result<(Storage, usize)> {
        let Some(path) = &self.path else { return Ok((Box::new(make()?), 0)) };
        if let Some(cached) = self.read(path).ok_because("it is made again") {
            return Ok(cached);
        }
        let made = make()?;
        let entry = [self.stamp.as_bytes(), &crc32fast::hash(&made).to_le_bytes(), &made].concat();
        home::write_atomically(path, &entry)
            .and_then(|()| prune(path))
            .ignore_because("without a cache the answer is the same, only slower");
        Ok((Box::new(made), 0))
    }

    fn read(&self, path: &Path) -> anyhow::Result<(Storage, usize)> {
        anyhow::ensure!(path.is_file(), "there is none");
        let file = File::open(path)?;
        let (found, mapped) = (file.metadata()?, os::map(&file)?);
        let stamped = mapped.strip_prefix(self.stamp.as_bytes());
        let Some((checksum, content)) = stamped.and_then(<[u8]>::split_first_chunk::<CHECKSUM_LENGTH>) else {
            anyhow::bail!("it is stale");
        };
        let seal_file = path.with_extension("seal");
        let seal = format!("{} {}", version_of(&found), jiff::Timestamp::now().as_second() / SEAL_LASTS_SECONDS);
        if fs::read(&seal_file).ok_because("the checksum decides").as_deref() != Some(seal.as_bytes()) {
            anyhow::ensure!(crc32fast::hash(content).to_le_bytes() == *checksum, "it is damaged");
            if is_settled(&found) {
                home::write_atomically(&seal_file, seal.as_bytes()).ignore_because("the next call sums it again");
            }
        }
        Ok((Box::new(mapped), self.stamp.len() + CHECKSUM_LENGTH))
    }
}

/// Nothing, if one of the files has only just changed.
fn stamp(files: &[PathBuf], recipe: &str) -> anyhow::Result<Option<String>> {
    // Linking the binary anew changes its ctime and nothing else, and each shim is another name for it.
    let program = std::env::current_exe()?.metadata()?;
    let mut state = format!("{recipe}{files:?}{:?}", (program.ino(), program.len(), program.modified()?));
    for file in files {
        match files::if_present(file.metadata())? {
            Some(found) if !is_settled(&found) => return Ok(None),
            Some(found) => state += &format!("{} {:?}", version_of(&found), committed_frames(file)?),
            None => state += "absent",
        }
    }
    Ok(Some(Fingerprint::of(state.as_bytes()).to_string()))
}

fn version_of(file: &Metadata) -> String {
    let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
    format!("{:?}", (file.dev(), file.ino(), file.len(), times))
}

/// A second write within one tick of the file system's clock would leave the times as they are.
fn is_settled(file: &Metadata) -> bool {
    let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2100 } else { 15 });
    let changed = SystemTime::UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    changed + tick < SystemTime::now()
}

/// SQLite writes a transaction to the log and only then counts it in the log's index, through memory, which leaves
/// no time on any file. The count is at bytes 16 to 20.
fn committed_frames(file: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    let Some(database) = file.to_str().and_then(|name| name.strip_suffix("-wal")) else { return Ok(None) };
    let Some(mut index) = files::if_present(File::open(format!("{database}-shm")))? else { return Ok(None) };
    let mut header = [0; 20];
    index.read_exact(&mut header)?;
    Ok(Some(header[16..].into()))
}

fn prune(newest: &Path) -> anyhow::Result<()> {
    let mut by_age = Vec::new();
    for entry in files::entries(newest.parent().unwrap_or(newest))? {
        let found = entry.metadata()?;
        if found.is_file() {
            by_age.push((found.modified()?, entry.path()));
        }
    }
    by_age.sort();
    Ok(by_age.iter().rev().skip(MOST_FILES).try_for_each(|(_, path)| fs::remove_file(path))?)
}
