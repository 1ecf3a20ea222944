//! Lists the saved entries of a repository, picks one, and removes those that are too old or too many.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;

use super::saved::{ABOUT, DRAFT, FOLDER, MOST_BYTES, Saved, UNDO, name_of_worktree};
use crate::git::Repo;
use crate::sys::errors::Harmless;
use crate::sys::files;

const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3600);
const MOST_ENTRIES: usize = 100;
/// So many of the newest entries stay however large they are.
const ALWAYS_KEPT: usize = 2;

/// The entries of a repository.
pub struct Store {
    /// Newest first.
    pub whole: Vec<Saved>,
    pub damaged: Vec<Damaged>,
}

/// An entry that does not say what it is. Its files may still be there.
pub struct Damaged {
    pub id: String,
    pub time: SystemTime,
    pub folder: PathBuf,
    pub cause: anyhow::Error,
}

impl Store {
    pub fn of(repo: &Repo) -> anyhow::Result<Self> {
        let mut store = Self { whole: Vec::new(), damaged: Vec::new() };
        // Version 0.1.0 kept those of a linked working tree in its own git folder.
        for git_dir in BTreeSet::from([&repo.common_dir, &repo.git_dir]) {
            let all = git_dir.join(FOLDER);
            for entry in files::entries(&all).with_context(|| format!("cannot read {}", all.display()))? {
                let (id, folder) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
                if id.starts_with('.') {
                    continue;
                }
                match read_about(&folder) {
                    Ok(saved) if *git_dir == repo.common_dir => store.whole.push(Saved { folder, ..saved }),
                    Ok(saved) => store.whole.push(Saved { folder, worktree: name_of_worktree(repo), ..saved }),
                    Err(cause) => {
                        store.damaged.push(Damaged { id, time: entry.metadata()?.modified()?, folder, cause })
                    }
                }
            }
        }
        store.whole.sort_by_key(|saved| std::cmp::Reverse(saved.time));
        Ok(store)
    }

    /// The newest that has not been brought back, and rather one from this working tree.
    pub fn last(self, repo: &Repo) -> anyhow::Result<Option<Saved>> {
        let here = name_of_worktree(repo);
        let rank = |saved: &Saved| (saved.is_restored || saved.command == UNDO, saved.worktree != here);
        let last = self.whole.into_iter().min_by_key(rank);
        let is_newer = |damaged: &&Damaged| last.as_ref().is_none_or(|last| damaged.time >= last.time);
        if let Some(damaged) = self.damaged.iter().find(is_newer) {
            anyhow::bail!("{damaged}");
        }
        Ok(last)
    }

    /// The one whose id begins with `id`.
    pub fn find(self, id: &str) -> anyhow::Result<Option<Saved>> {
        if let Some(damaged) = self.damaged.iter().find(|damaged| damaged.id.starts_with(id)) {
            anyhow::bail!("{damaged}");
        }
        Ok(self.whole.into_iter().find(|saved| saved.id.starts_with(id)))
    }
}

impl std::fmt::Display for Damaged {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} is damaged ({:#}); what is left of it is in {}", self.id, self.cause, self.folder.display())
    }
}

fn read_about(folder: &Path) -> anyhow::Result<Saved> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(folder.join(ABOUT))?)?);
    read().context(ABOUT)
}

/// Removes the entries that are too old or too many, and what an interrupted save has left.
pub fn prune(repo: &Repo) -> anyhow::Result<()> {
    let is_old = |time: SystemTime| time + MAX_AGE < SystemTime::now();
    let store = Store::of(repo)?;
    let mut going = Vec::new();
    let mut total_bytes = 0;
    for (newer_entries, saved) in store.whole.into_iter().enumerate() {
        total_bytes += saved.bytes;
        if is_beyond_room(newer_entries, total_bytes) || is_old(saved.time) {
            going.push(saved.folder);
        }
    }
    going.extend(store.damaged.into_iter().filter(|damaged| is_old(damaged.time)).map(|damaged| damaged.folder));
    for entry in files::entries(&repo.common_dir.join(FOLDER))? {
        if entry.file_name().to_string_lossy().starts_with(DRAFT) && is_old(entry.metadata()?.modified()?) {
            going.push(entry.path());
        }
    }
    for folder in going {
        fs::remove_dir_all(folder).ignore_because("one that cannot be removed now is tried again next time");
    }
    Ok(())
}

/// `total_bytes` counts an entry and all that are newer.
fn is_beyond_room(newer_entries: usize, total_bytes: u64) -> bool {
    newer_entries >= ALWAYS_KEPT && (newer_entries >= MOST_ENTRIES || total_bytes > MOST_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_entries_stay_whatever_their_size() {
        assert!(!is_beyond_room(ALWAYS_KEPT - 1, MOST_BYTES + 1));
        assert!(is_beyond_room(ALWAYS_KEPT, MOST_BYTES + 1));
    }

    #[test]
    fn small_entries_go_only_when_there_are_too_many() {
        assert!(!is_beyond_room(MOST_ENTRIES - 1, 1));
        assert!(is_beyond_room(MOST_ENTRIES, 1));
    }
}
