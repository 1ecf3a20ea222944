//! Keeps what a git command is about to throw away.
//!
//! It is kept as plain files under `.git/looselips-undo`. No ref leads to it, so no push can send it, and it goes
//! when the repository does.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Repo;
use super::loss::{Loss, Tip};
use crate::{bytes, exec, home};

const FOLDER: &str = "looselips-undo";
/// What git keeps while a merge is under way.
pub(super) const MERGE_FILES: [&str; 3] = ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"];
/// The command of an entry that `undo` itself has made.
pub(super) const UNDO: &str = "looselips undo";
const MAX_AGE: Duration = Duration::from_secs(14 * 24 * 3600);
const MOST_ENTRIES: usize = 100;
const MOST_BYTES: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub id: String,
    pub time: SystemTime,
    pub command: String,
    pub summary: String,
    /// Files that there was no room for, or that could not be read.
    pub left_out: usize,
    bytes: u64,
    pub(super) tips: Vec<Tip>,
    /// git's name for the linked working tree that it is from.
    #[serde(default)]
    pub(super) worktree: Option<String>,
    /// The commit that was checked out, if the whole working tree was reset.
    #[serde(default)]
    pub(super) reset_from: Option<String>,
    #[serde(default)]
    pub(super) is_restored: bool,
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

impl Saved {
    pub(super) fn write(&self) -> anyhow::Result<()> {
        Ok(fs::write(self.folder.join("about.json"), serde_json::to_vec(self)?)?)
    }
}

pub fn save(repo: &Repo, loss: Loss, command: &str) -> anyhow::Result<Saved> {
    let (id, summary) = (crate::oversight::nonce()[..6].to_string(), loss.described());
    let folder = repo.common_dir.join(FOLDER).join(&id);
    home::create_private_folder(&folder)?;
    let mut saved = Saved {
        id,
        time: SystemTime::now(),
        command: command.into(),
        summary,
        left_out: 0,
        bytes: 0,
        tips: loss.tips,
        worktree: name_of_worktree(repo),
        reset_from: None,
        is_restored: false,
        folder: folder.clone(),
    };
    if loss.is_total
        && let Some(head) = repo.resolve("HEAD".as_ref())?
    {
        saved.reset_from = Some(head.to_string());
        let removed = "diff --cached --no-relative --no-renames --name-only -z --diff-filter=D";
        fs::write(folder.join("removed"), repo.ask(removed.split(' ')).unwrap_or_default())?;
        if repo.index()?.has_conflict() {
            fs::write(folder.join("conflicts"), repo.ask(["ls-files", "-z", "--unmerged", "--full-name", ":/"])?)?;
        }
        for name in MERGE_FILES.iter().filter(|name| repo.git_dir.join(name).exists()) {
            fs::copy(repo.git_dir.join(name), folder.join(name))?;
        }
    }
    let mut files: Vec<_> =
        loss.files.iter().filter_map(|path| Some((repo.file(path)?.symlink_metadata().ok()?.len(), path))).collect();
    // If not all fit, the many small ones are the likelier to be someone's work.
    files.sort_unstable();
    for (size, path) in files {
        let kept = folder.join("files").join(bytes::path(path));
        // One file that cannot be read is no reason to lose the others.
        match repo.file(path).filter(|_| saved.bytes + size <= MOST_BYTES).map(|file| copy(&file, &kept)) {
            Some(Ok(())) => saved.bytes += size,
            _ => {
                fs::remove_file(&kept).ok();
                saved.left_out += 1;
            }
        }
    }
    // git would prune the objects in time, so they are copied out too.
    let blobs = loss.staged.iter().filter_map(|line| Some(line.fields().nth(1)?.to_str_lossy()));
    let mut wanted: String =
        blobs.chain(saved.tips.iter().map(|tip| tip.id.as_str().into())).map(|id| format!("{id}\n")).collect();
    if !wanted.is_empty() {
        wanted.extend(
            saved
                .tips
                .iter()
                .map(|tip| format!("^{}~{}\n", tip.id, tip.commits))
                .filter(|base| repo.resolve(base[1..].trim().as_ref()).is_ok_and(|base| base.is_some())),
        );
        let pack =
            exec::output(repo.command()?.args(["pack-objects", "--quiet", "--revs", "--stdout"]), wanted.as_bytes())?;
        saved.bytes += pack.len() as u64;
        fs::write(folder.join("objects"), pack)?;
        fs::write(
            folder.join("staged"),
            loss.staged.iter().flat_map(|line| [&line[..], b"\0"].concat()).collect::<Vec<u8>>(),
        )?;
    }
    saved.write()?;
    prune(repo);
    Ok(saved)
}

/// Newest first.
pub fn list(repo: &Repo) -> Vec<Saved> {
    let read = |entry: fs::DirEntry| {
        let saved: Saved = serde_json::from_slice(&fs::read(entry.path().join("about.json")).ok()?).ok()?;
        let is_shared = entry.path().starts_with(repo.common_dir.join(FOLDER));
        Some(Saved {
            folder: entry.path(),
            worktree: if is_shared { saved.worktree } else { name_of_worktree(repo) },
            ..saved
        })
    };
    // Version 0.1.0 kept those of a linked working tree in its own git folder.
    let folders =
        BTreeSet::from([&repo.common_dir, &repo.git_dir]).into_iter().flat_map(|folder| folder.join(FOLDER).read_dir());
    let mut all: Vec<Saved> = folders.flatten().flatten().filter_map(read).collect();
    all.sort_by_key(|saved| std::cmp::Reverse(saved.time));
    all
}

/// The newest that has not been brought back, and rather one from this working tree.
pub fn last(repo: &Repo) -> Option<Saved> {
    list(repo)
        .into_iter()
        .min_by_key(|saved| (saved.is_restored || saved.command == UNDO, saved.worktree != name_of_worktree(repo)))
}

pub(super) fn name_of_worktree(repo: &Repo) -> Option<String> {
    repo.git_dir.file_name().filter(|_| repo.git_dir != repo.common_dir).map(|name| name.to_string_lossy().into())
}

/// With its mode, and that of each new folder. A link is copied as a link, and one in the way is replaced.
pub(super) fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    let copy = || {
        let missing: Vec<_> =
            to.ancestors().zip(from.ancestors()).skip(1).take_while(|(new, _)| !new.exists()).collect();
        for (new, old) in missing.into_iter().rev() {
            fs::create_dir(new)?;
            fs::set_permissions(new, Permissions::from_mode(old.metadata()?.permissions().mode() | 0o700))?;
        }
        to.symlink_metadata().ok().map(|_| fs::remove_file(to)).transpose()?;
        match from.read_link() {
            Ok(target) => std::os::unix::fs::symlink(target, to),
            Err(_) => fs::copy(from, to).map(drop),
        }
    };
    copy().with_context(|| format!("cannot copy {}", from.display()))
}

fn prune(repo: &Repo) {
    let mut total = 0;
    for (number, saved) in list(repo).iter().enumerate() {
        total += saved.bytes;
        if number > 1 && (number >= MOST_ENTRIES || total > MOST_BYTES)
            || saved.time.elapsed().is_ok_and(|age| age > MAX_AGE)
        {
            // One that cannot be removed now is tried again next time.
            let _ = fs::remove_dir_all(&saved.folder);
        }
    }
}
