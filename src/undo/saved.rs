//! Keeps what a git command is about to throw away.
//!
//! It is kept as plain files under `.git/looselips-undo`. No ref leads to it, so no push can send it, and it goes
//! when the repository does.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::seal;
use crate::git::Repo;
use crate::git::loss::{Loss, Tip};
use crate::sys::errors::Harmless;
use crate::sys::{bytes, exec, files, home};

pub(super) const FOLDER: &str = "looselips-undo";
pub(super) const ABOUT: &str = "about.json";
/// How the name of an entry begins while it is being written.
pub(super) const DRAFT: &str = ".draft-";
/// What git keeps while a merge is under way.
pub(super) const MERGE_FILES: [&str; 3] = ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"];
/// The command of an entry that `undo` itself has made.
pub(super) const UNDO: &str = "looselips undo";
pub(super) const MOST_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub id: String,
    pub time: SystemTime,
    pub command: String,
    pub summary: String,
    /// How many files there was no room for, or could not be read.
    pub left_out: usize,
    pub(super) bytes: u64,
    pub(super) tips: Vec<Tip>,
    /// git's name for the linked working tree that it is from.
    #[serde(default)]
    pub(super) worktree: Option<String>,
    /// The commit that was checked out, if the whole working tree was reset.
    #[serde(default)]
    pub(super) reset_from: Option<String>,
    #[serde(default)]
    pub(super) is_restored: bool,
    /// What shows that its files are whole. Older entries have none.
    #[serde(default)]
    pub(super) seal: Option<u32>,
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

/// What came of saving.
pub struct Attempt {
    /// Absent if nothing at all was saved.
    pub saved: Option<Saved>,
    pub left_out: Vec<LeftOut>,
}

pub struct LeftOut {
    pub path: Vec<u8>,
    pub why: Why,
}

pub enum Why {
    TooLarge,
    Failed(anyhow::Error),
}

impl Saved {
    pub(super) fn write(&self) -> anyhow::Result<()> {
        home::write_atomically(&self.folder.join(ABOUT), &serde_json::to_vec(self)?)
    }

    /// For work that turns out not to be discarded after all.
    pub fn remove(self) {
        fs::remove_dir_all(self.folder).ignore_because("a needless copy is pruned in time");
    }
}

/// Saves as much of `loss` as it can. What it returns as saved is on the disk. An error means that nothing is.
pub fn save(repo: &Repo, loss: Loss, command: &str) -> anyhow::Result<Attempt> {
    let id = crate::sys::random::nonce()[..6].to_string();
    let draft = repo.common_dir.join(FOLDER).join(format!("{DRAFT}{id}"));
    home::create_private_folder(&draft).with_context(|| format!("cannot make a folder in .git/{FOLDER}"))?;
    let attempt = save_through(&draft, id, repo, loss, command);
    fs::remove_dir_all(&draft).ignore_because("a draft that was finished has been renamed, and any other is pruned");
    attempt
}

fn save_through(draft: &Path, id: String, repo: &Repo, mut loss: Loss, command: &str) -> anyhow::Result<Attempt> {
    let (file_bytes, left_out) = copy_files(repo, &mut loss.files, &draft.join("files"));
    if loss.is_empty() {
        return Ok(Attempt { saved: None, left_out });
    }
    let object_bytes = copy_objects(repo, &loss, draft)?;
    let reset_from = if loss.is_total { repo.head()? } else { None };
    if let Some(head) = &reset_from {
        copy_merge_state(repo, head, draft)?;
    }
    let saved = Saved {
        folder: draft.with_file_name(&id),
        id,
        time: SystemTime::now(),
        command: command.into(),
        summary: loss.described(),
        left_out: left_out.len(),
        bytes: file_bytes + object_bytes,
        tips: loss.tips,
        worktree: name_of_worktree(repo),
        reset_from,
        is_restored: false,
        seal: Some(seal::make(draft)?),
    };
    fs::write(draft.join(ABOUT), serde_json::to_vec(&saved)?)?;
    seal::move_into_place(draft, &saved.folder).context("cannot write the copy to the disk")?;
    Ok(Attempt { saved: Some(saved), left_out })
}

/// Leaves in `paths` only those that were copied. Returns their size, and those that are there but were not copied.
fn copy_files(repo: &Repo, paths: &mut BTreeSet<Vec<u8>>, to: &Path) -> (u64, Vec<LeftOut>) {
    let (mut present, mut left_out) = (Vec::new(), Vec::new());
    for path in std::mem::take(paths) {
        let Some(file) = repo.file(&path) else { continue };
        match files::entry_at(&file) {
            Ok(Some(found)) => present.push((found.len(), path, file)),
            Ok(None) => {}
            Err(error) => left_out.push(LeftOut { path, why: Why::Failed(error.into()) }),
        }
    }
    // If not all fit, the many small ones are the likelier to be someone's work.
    present.sort_unstable();
    let mut total = 0;
    for (size, path, file) in present {
        let kept = to.join(bytes::path(&path));
        if total + size > MOST_BYTES {
            left_out.push(LeftOut { path, why: Why::TooLarge });
        } else if let Err(cause) = copy(&file, &kept) {
            fs::remove_file(&kept).ignore_because("there may be no partial copy to remove");
            left_out.push(LeftOut { path, why: Why::Failed(cause) });
        } else {
            total += size;
            paths.insert(path);
        }
    }
    (total, left_out)
}

/// git would prune the staged versions and the commits in time, so they are copied out too. Returns their size.
fn copy_objects(repo: &Repo, loss: &Loss, to: &Path) -> anyhow::Result<u64> {
    let mut wanted = String::new();
    for blob in loss.staged.iter().filter_map(|line| line.fields().nth(1)) {
        wanted += &format!("{}\n", blob.as_bstr());
    }
    for tip in &loss.tips {
        wanted += &format!("{}\n", tip.id);
        if let Some(base) = repo.id_of(&format!("{}~{}", tip.id, tip.commits))? {
            wanted += &format!("^{base}\n");
        }
    }
    if wanted.is_empty() {
        return Ok(0);
    }
    let pack =
        exec::output(repo.command()?.args(["pack-objects", "--quiet", "--revs", "--stdout"]), wanted.as_bytes())?;
    fs::write(to.join("objects"), &pack)?;
    fs::write(to.join("staged"), loss.staged.iter().flat_map(|line| [&line[..], b"\0"].concat()).collect::<Vec<u8>>())?;
    Ok(pack.len() as u64)
}

/// The staged removals, the conflicts, and git's notes of a merge that is under way.
fn copy_merge_state(repo: &Repo, head: &str, to: &Path) -> anyhow::Result<()> {
    let removed = repo.ask(["diff-index", "--cached", "--name-only", "-z", "--diff-filter=D", head, "--"])?;
    fs::write(to.join("removed"), removed)?;
    if repo.has_conflict()? {
        fs::write(to.join("conflicts"), repo.ask(["ls-files", "-z", "--unmerged", "--full-name", ":/"])?)?;
    }
    for name in MERGE_FILES {
        if let Some(note) = home::read_if_present(&repo.git_dir.join(name))? {
            fs::write(to.join(name), note)?;
        }
    }
    Ok(())
}

pub(super) fn name_of_worktree(repo: &Repo) -> Option<String> {
    if repo.git_dir == repo.common_dir {
        return None;
    }
    Some(repo.git_dir.file_name()?.to_string_lossy().into())
}

/// Copies a file with its mode, and that of each new folder. A link is copied as a link, and one in the way is replaced.
pub(super) fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    let copy = || {
        let missing: Vec<_> =
            to.ancestors().zip(from.ancestors()).skip(1).take_while(|(new, _)| !new.exists()).collect();
        for (new, old) in missing.into_iter().rev() {
            fs::create_dir(new)?;
            fs::set_permissions(new, Permissions::from_mode(old.metadata()?.permissions().mode() | 0o700))?;
        }
        files::if_present(fs::remove_file(to))?;
        if from.is_symlink() { std::os::unix::fs::symlink(from.read_link()?, to) } else { fs::copy(from, to).map(drop) }
    };
    copy().with_context(|| format!("cannot copy {}", from.display()))
}
