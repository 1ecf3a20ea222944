//! Keeps what a git command is about to throw away, and brings it back.
//!
//! It is kept as plain files under `.git/looselips-undo`. No ref leads to it, so no push can send it, and it goes
//! when the repository does.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Repo;
use super::loss::{Holder, Loss, Tip};
use crate::effect::Discard;
use crate::{bytes, exec, home};

const FOLDER: &str = "looselips-undo";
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
    tips: Vec<Tip>,
}

pub fn save(repo: &Repo, loss: Loss, command: &str) -> anyhow::Result<Saved> {
    let (id, summary) = (crate::oversight::nonce()[..6].to_string(), loss.described());
    let folder = repo.git_dir.join(FOLDER).join(&id);
    home::create_private_folder(&folder)?;
    let mut saved =
        Saved { id, time: SystemTime::now(), command: command.into(), summary, left_out: 0, bytes: 0, tips: loss.tips };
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
    fs::write(folder.join("about.json"), serde_json::to_vec(&saved)?)?;
    prune(repo);
    Ok(saved)
}

/// Newest first.
pub fn list(repo: &Repo) -> Vec<Saved> {
    let read = |entry: fs::DirEntry| serde_json::from_slice(&fs::read(entry.path().join("about.json")).ok()?).ok();
    let mut all: Vec<Saved> =
        fs::read_dir(repo.git_dir.join(FOLDER)).into_iter().flatten().flatten().filter_map(read).collect();
    all.sort_by_key(|saved| std::cmp::Reverse(saved.time));
    all
}

/// Returns what it did, a line each. What it would overwrite is saved first.
pub fn restore(repo: &Repo, mut saved: Saved) -> anyhow::Result<Vec<String>> {
    let (folder, worktree) = (
        repo.git_dir.join(FOLDER).join(&saved.id),
        repo.worktree.as_ref().context("this repository has no working tree")?,
    );
    let git = |args: &[&str], input: &[u8]| exec::output(repo.command()?.args(args).current_dir(worktree), input);
    // Touched, so that making room for the new entry does not remove the one being restored.
    saved.time = SystemTime::now();
    fs::write(folder.join("about.json"), serde_json::to_vec(&saved)?)?;
    let files: Vec<PathBuf> = walkdir::WalkDir::new(folder.join("files"))
        .into_iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| Some(entry.path().strip_prefix(folder.join("files")).ok()?.into()))
        .collect();
    let (mut done, head) = (Vec::new(), repo.resolve("HEAD".as_ref())?.map(|head| head.to_string()));
    let goes_back = |tip: &Tip| matches!(&tip.held_by, Holder::Head(reset_to) if Some(reset_to) == head.as_ref());
    if let Some(pack) = home::read_if_present(&folder.join("objects"))? {
        git(&["unpack-objects", "-q"], &pack)?;
    }
    let mut in_the_way = Loss::of(
        repo,
        &Discard::Paths { paths: vec![":/".into()], source: None, staged_too: true, may_be_branch: false },
        &Default::default(),
    )?;
    let is_overwritten = |path: &[u8]| {
        let kept = folder.join("files").join(bytes::path(path));
        kept.symlink_metadata().is_ok() && fs::read(worktree.join(bytes::path(path))).ok() != fs::read(kept).ok()
    };
    in_the_way.files.extend(super::worktree::untracked(repo)?);
    in_the_way.files.retain(|path| is_overwritten(path));
    in_the_way.staged.retain(|line| {
        line.split_once_str("\t").is_some_and(|(_, path)| files.iter().any(|file| file == bytes::path(path)))
    });
    if !in_the_way.is_empty() {
        let kept = save(repo, in_the_way, "looselips undo")?;
        anyhow::ensure!(kept.left_out == 0, "it would overwrite changes that cannot be saved; move them away first");
        done.push(format!("Saved the {} first, as {}.", kept.summary, kept.id));
    }
    // The oldest stash goes back first, so that they end in their old order.
    for tip in saved.tips.iter().rev() {
        let branch = |name: String| {
            let name = if git(&["branch", &name, &tip.id], b"").is_ok() {
                name
            } else {
                git(&["branch", "-f", &format!("{name}-{}", saved.id), &tip.id], b"")
                    .map(|_| format!("{name}-{}", saved.id))?
            };
            anyhow::Ok(format!("The commits are on the branch {name}."))
        };
        done.push(match &tip.held_by {
            Holder::Stash(message) => git(&["stash", "store", "-q", "-m", message, &tip.id], b"")
                .map(|_| format!("The stash \"{message}\" is back."))?,
            Holder::Head(_) if goes_back(tip) && git(&["reset", "-q", "--keep", &tip.id], b"").is_ok() => {
                format!("HEAD is back at {}.", &tip.id[..10])
            }
            Holder::Head(_) => branch("recovered".into())?,
            Holder::Branch(name) => branch(name.clone())?,
        });
    }
    if let Some(staged) = home::read_if_present(&folder.join("staged"))?.filter(|staged| !staged.is_empty()) {
        git(&["update-index", "-z", "--index-info"], &staged)?;
    }
    for file in &files {
        let is_in_the_way = |there: &&Path| {
            worktree.join(there).symlink_metadata().is_ok_and(|found| found.is_dir() == (there == file))
        };
        if let Some(there) = file.ancestors().find(is_in_the_way) {
            let aside = there.with_added_extension(format!("before-{}", saved.id));
            fs::rename(worktree.join(there), worktree.join(&aside))?;
            done.push(format!("Moved {} out of the way, to {}.", there.display(), aside.display()));
        }
        copy(&folder.join("files").join(file), &worktree.join(file))?;
        done.push(format!("Restored {}.", file.display()));
    }
    Ok(done)
}

/// With its mode. A link is copied as a link, and a link in the way is replaced, not followed.
fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    let copy = || {
        to.parent().map(fs::create_dir_all).transpose()?;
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
            let _ = fs::remove_dir_all(repo.git_dir.join(FOLDER).join(&saved.id));
        }
    }
}
