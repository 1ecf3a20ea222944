//! Keeps what is slow to make from files, for as long as those files are exactly as they were.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::bytes::Storage;
use crate::finding::Fingerprint;
use crate::{home, os};

const MOST_ENTRIES: usize = 16;

pub struct Entry {
    path: Option<PathBuf>,
    /// Changes when any of the files does, or this program.
    stamp: String,
    is_settled: bool,
}

impl Entry {
    /// The entry for what `recipe` makes from `files`. The stamp is taken now, before anything is read.
    pub fn of(kind: &str, files: &[PathBuf], recipe: &str) -> Self {
        let (mut state, mut is_settled) = (format!("{recipe}{files:?}"), true);
        let name = format!("{kind}-{}", Fingerprint::of(format!("{files:?}").as_bytes()));
        for file in files.iter().cloned().chain(std::env::current_exe()) {
            let Ok(found) = file.metadata() else { continue };
            // Linking the binary anew changes its ctime and nothing else.
            let changed = if files.contains(&file) { (found.ctime(), found.ctime_nsec()) } else { (0, 0) };
            state += &format!(
                "{:?}",
                (&file, found.dev(), found.ino(), found.len(), found.mtime(), found.mtime_nsec(), changed)
            );
            // A second write within one tick of the file system's clock would leave the times as they are.
            let tick = Duration::from_millis(if changed.1 == 0 { 2100 } else { 15 });
            is_settled &= SystemTime::UNIX_EPOCH + Duration::new(changed.0.max(0) as u64, changed.1 as u32) + tick
                < SystemTime::now();
            state += &committed_frames(&file).unwrap_or_default();
        }
        let path = home::path("cache").ok().map(|folder| folder.join(name));
        Self { path, stamp: Fingerprint::of(state.as_bytes()).to_string(), is_settled }
    }

    /// `open` gets the bytes and where the content starts in them, and may find them damaged.
    pub fn get_or_make<T>(
        &self,
        make: impl FnOnce() -> anyhow::Result<Vec<u8>>,
        open: impl Fn((Storage, usize)) -> Option<T>,
    ) -> anyhow::Result<T> {
        let mapped = self.path.as_ref().and_then(|path| os::map(&File::open(path).ok()?).ok());
        let current = mapped.filter(|mapped| mapped.starts_with(self.stamp.as_bytes()));
        if let Some(opened) = current.and_then(|mapped| open((Box::new(mapped), self.stamp.len()))) {
            return Ok(opened);
        }
        let made = make()?;
        if let Some(path) = self.path.as_ref().filter(|_| self.is_settled) {
            // Without a cache the answer is the same, only slower.
            let _ = home::write_atomically(path, &[self.stamp.as_bytes(), &made].concat()).map(|()| prune(path));
        }
        open((Box::new(made), 0)).ok_or(anyhow::anyhow!("cannot read back what was just prepared"))
    }
}

/// SQLite writes a transaction to the log and only then counts it in the log's index, through memory, which leaves
/// no time on any file. The count is at bytes 16 to 20.
fn committed_frames(file: &Path) -> Option<String> {
    let mut header = [0; 20];
    File::open(format!("{}-shm", file.to_str()?.strip_suffix("-wal")?)).ok()?.read_exact(&mut header).ok()?;
    Some(format!("{:?}", &header[16..]))
}

fn prune(newest: &Path) -> Option<()> {
    let entries = fs::read_dir(newest.parent()?).ok()?.flatten().filter(|entry| entry.path().is_file());
    let mut by_age: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    by_age.sort();
    by_age.iter().rev().skip(MOST_ENTRIES).try_for_each(|(_, path)| fs::remove_file(path)).ok()
}
