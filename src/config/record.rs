//! What is written down about a project, so that its folder and its clones are known again.
//!
//! The record is kept twice: in the project's store, and in `~/.looselips/known`. Either copy serves when the other is
//! damaged, and the second tells that a store has been lost.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};

use super::homes::Home;
use crate::git;
use crate::git::lineage::{Checkout, Lineage};
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

pub const STORES: &str = "projects";
pub const RECORD: &str = "project.json";
const SECOND_COPIES: &str = "known";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The folder that holds its config and list.
    #[serde(skip)]
    pub store: PathBuf,
    #[serde(skip)]
    pub home: Home,
    /// Where it was set up, or was last seen.
    pub folder: Folder,
    /// The way from the top of its repository to its folder.
    pub below: PathBuf,
    pub lineage: Lineage,
    /// For each source that only another checkout has, that checkout.
    pub sources_elsewhere: BTreeMap<String, Folder>,
}

/// A folder, as opposed to whatever has its path.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    pub path: PathBuf,
    id: Option<FolderId>,
}

/// What stays the same when a folder is renamed. An inode alone is soon given to another.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct FolderId {
    inode: u64,
    created: SystemTime,
}

impl Project {
    /// Every project of `home`, also those whose store is lost.
    pub fn all_in(home: &Home) -> anyhow::Result<Vec<Self>> {
        let stores = home.path(STORES)?;
        let mut names = visible_names(&stores)?;
        names.extend(visible_names(&home.path(SECOND_COPIES)?)?);
        let mut all = Vec::new();
        for name in names {
            let store = stores.join(&name);
            let project = Self::read(&store.join(RECORD)).or_else(|_damaged| Self::read(&second_copy(home, &name)?));
            let project = project.with_context(|| {
                format!(
                    "cannot tell which project {} is for; the user can restore it, or move it away",
                    store.display()
                )
            })?;
            all.push(Self { store, home: home.clone(), ..project });
        }
        Ok(all)
    }

    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(file)?)?);
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    /// The caller holds the lock on the stores.
    pub fn save(&self) -> anyhow::Result<()> {
        let json = serde_json::to_vec_pretty(self)?;
        home::write_atomically(&self.store.join(RECORD), &json)?;
        home::write_atomically(&self.second_copy()?, &json)
    }

    pub fn second_copy(&self) -> anyhow::Result<PathBuf> {
        second_copy(&self.home, self.store.file_name().unwrap_or_default())
    }

    /// Takes in that the project is at `folder`, and what its repository is like now.
    pub fn observe(&mut self, folder: &Path) -> anyhow::Result<()> {
        let folder = files::resolved(folder);
        if let Some(top) = git::top_of(&folder) {
            self.below = as_text(folder.strip_prefix(top)?);
            if let Some(checkout) = readable_checkout(top) {
                self.lineage.extend(checkout.lineage()?);
            }
        }
        self.folder = Folder::at(&folder);
        Ok(())
    }

    /// Whether it has moved, or its remotes have changed, or it has got its first commit.
    pub fn is_outdated(&self) -> anyhow::Result<bool> {
        if !self.folder.is_there() {
            return Ok(true);
        }
        let Some(checkout) = self.checkout() else { return Ok(false) };
        let mut lineage = self.lineage.clone();
        lineage.extend(checkout.addresses());
        Ok(lineage != self.lineage || lineage.first_commits.is_empty() && !checkout.branch_tips()?.is_empty())
    }

    /// The repository that its folder is in, if that folder is still where it was last seen.
    pub fn checkout(&self) -> Option<Checkout> {
        if !self.folder.is_there() {
            return None;
        }
        readable_checkout(git::top_of(&self.folder.path)?)
    }
}

impl Folder {
    pub fn at(path: &Path) -> Self {
        Self { path: as_text(path), id: FolderId::of(path) }
    }

    /// Where the file system keeps no time of creation, the path has to do.
    pub fn is(&self, other: &Self) -> bool {
        if self.id.is_some() { self.id == other.id } else { self.path == other.path }
    }

    pub fn is_there(&self) -> bool {
        self.path.is_dir() && self.is(&Self::at(&self.path))
    }
}

impl FolderId {
    fn of(folder: &Path) -> Option<Self> {
        let found = folder.metadata().ok_because("the path and the lineage still identify it")?;
        Some(Self { inode: found.ino(), created: found.created().ok_because("not every file system keeps that")? })
    }
}

fn readable_checkout(top: &Path) -> Option<Checkout> {
    Checkout::at(top).ok_because("what was recorded of it serves, and it has no new clones until git can read it")?
}

fn second_copy(home: &Home, name: &OsStr) -> anyhow::Result<PathBuf> {
    Ok(home.path(SECOND_COPIES)?.join(name))
}

/// Hidden ones are half made, or forgotten.
fn visible_names(folder: &Path) -> anyhow::Result<BTreeSet<OsString>> {
    let entries = files::entries(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let names = entries.iter().map(fs::DirEntry::file_name);
    Ok(names.filter(|name| !name.as_encoded_bytes().starts_with(b".")).collect())
}

/// JSON holds only text. A folder whose name is none is still known by its id.
fn as_text(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_an_id_a_folder_is_known_by_its_path_and_with_one_only_by_that() {
        let folder = |path: &str, inode: Option<u64>| Folder {
            path: path.into(),
            id: inode.map(|inode| FolderId { inode, created: SystemTime::UNIX_EPOCH }),
        };
        assert!(folder("/p", Some(1)).is(&folder("/moved", Some(1))));
        assert!(!folder("/p", Some(1)).is(&folder("/p", Some(2))));
        assert!(folder("/p", None).is(&folder("/p", None)));
        assert!(!folder("/p", None).is(&folder("/q", None)));
    }
}
