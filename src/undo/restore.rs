//! Brings saved work back. What that would overwrite is saved first.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use bstr::ByteSlice;

use super::saved::{self, MERGE_FILES, Saved, UNDO, copy};
use crate::git::Repo;
use crate::git::loss::{Holder, Loss, Tip};
use crate::model::effect::Discard;
use crate::sys::errors::Harmless;
use crate::sys::text::counted;
use crate::sys::{exec, files, home};

struct Restoration<'r> {
    repo: &'r Repo,
    worktree: &'r Path,
    saved: Saved,
    done: Vec<String>,
}

/// Returns what it did, a line each. The work goes to the working tree that it is from, if that is still there.
pub fn restore(repo: &Repo, mut saved: Saved) -> anyhow::Result<Vec<String>> {
    if let Some(seal) = saved.seal {
        let damaged = || format!("{} is damaged; what is left of it is in {}", saved.id, saved.folder.display());
        super::seal::verify(&saved.folder, seal).with_context(damaged)?;
    }
    let origin = origin_of(&saved, repo)?;
    let repo = origin.as_ref().unwrap_or(repo);
    // Touched, so that making room for a new entry does not remove this one.
    saved.time = SystemTime::now();
    saved.write()?;
    let worktree = repo.worktree.as_ref().context("this repository has no working tree")?;
    let mut done = Vec::new();
    if origin.is_some() {
        done.push(format!("In {}:", worktree.display()));
    }
    Restoration { repo, worktree, saved, done }.run()
}

/// The working tree that `saved` is from, if that is another than the one of `repo`, and is still there.
fn origin_of(saved: &Saved, repo: &Repo) -> anyhow::Result<Option<Repo>> {
    if saved.worktree == saved::name_of_worktree(repo) {
        return Ok(None);
    }
    let folder = match &saved.worktree {
        Some(name) => repo.linked_worktrees()?.into_iter().find(|(linked, _)| **linked == **name).map(|(_, top)| top),
        None => crate::git::main_worktree(&repo.git_dir),
    };
    let Some(folder) = folder else { return Ok(None) };
    Repo::at(&folder)
}

impl Restoration<'_> {
    fn run(mut self) -> anyhow::Result<Vec<String>> {
        let files = files_below(&self.saved.folder.join("files"))?;
        let staged = self.read("staged")?;
        let pack = self.read("objects")?;
        anyhow::ensure!(!files.is_empty() || !pack.is_empty(), "{} holds nothing to bring back", self.saved.id);
        if !pack.is_empty() {
            self.git(&["unpack-objects", "-q"], &pack)?;
        }
        self.save_what_is_in_the_way(&files, &staged)?;
        // The oldest stash goes back first, so that they end in their old order.
        for tip in self.saved.tips.iter().rev() {
            let outcome = self.put_back(tip)?;
            self.done.push(outcome);
        }
        let was_whole_reset = self.saved.reset_from.is_some() && self.saved.left_out == 0;
        if was_whole_reset && self.saved.reset_from == self.repo.head()? {
            self.remove_again()?;
            self.resume_merge()?;
        }
        if !staged.is_empty() {
            self.git(&["update-index", "-z", "--index-info"], &staged)?;
            if files.is_empty() {
                self.done.push("Restored what was staged.".into());
            }
        }
        for file in &files {
            self.restore_file(file)?;
        }
        if self.saved.left_out > 0 {
            self.done.push(format!("No copy was kept of {}.", counted(self.saved.left_out, "other file")));
        }
        self.saved.is_restored = true;
        self.saved.write()?;
        Ok(self.done)
    }

    fn restore_file(&mut self, file: &Path) -> anyhow::Result<()> {
        if let Some(obstacle) = self.obstacle_to(file)? {
            let aside = obstacle.with_added_extension(format!("before-{}", self.saved.id));
            fs::rename(self.worktree.join(obstacle), self.worktree.join(&aside))?;
            self.done.push(format!("Moved {} out of the way, to {}.", obstacle.display(), aside.display()));
        }
        copy(&self.saved.folder.join("files").join(file), &self.worktree.join(file))?;
        self.done.push(format!("Restored {}.", file.display()));
        Ok(())
    }

    /// A folder where `file` is to go, or a file where one of its folders is.
    fn obstacle_to<'f>(&self, file: &'f Path) -> anyhow::Result<Option<&'f Path>> {
        let from_the_top: Vec<&Path> = file.ancestors().filter(|there| !there.as_os_str().is_empty()).collect();
        for there in from_the_top.into_iter().rev() {
            let Some(found) = files::entry_at(&self.worktree.join(there))? else { continue };
            let must_be_folder = there != file;
            if found.is_dir() != must_be_folder {
                return Ok(Some(there));
            }
        }
        Ok(None)
    }

    fn save_what_is_in_the_way(&mut self, files: &[PathBuf], staged: &[u8]) -> anyhow::Result<()> {
        let all = Discard::Paths { paths: vec![":/".into()], source: None, staged_too: true, may_be_branch: false };
        let mut in_the_way = Loss::of(self.repo, &all)?;
        let mut in_no_commit = std::mem::take(&mut in_the_way.files);
        in_no_commit.extend(crate::git::untracked(self.repo)?);
        for file in files {
            let path = file.as_os_str().as_encoded_bytes();
            if in_no_commit.contains(path)
                && !are_same(&self.worktree.join(file), &self.saved.folder.join("files").join(file))
            {
                in_the_way.files.insert(path.into());
            }
        }
        let restaged: HashMap<_, _> = staged.split_str("\0").filter_map(|line| Some((path_in(line)?, line))).collect();
        in_the_way.staged.retain(|line| {
            let replacement = path_in(line).and_then(|path| restaged.get(path));
            replacement.is_some_and(|replacement| replacement != line)
        });
        if !in_the_way.is_empty() {
            let attempt = saved::save(self.repo, in_the_way, UNDO)?;
            anyhow::ensure!(
                attempt.left_out.is_empty(),
                "it would overwrite changes that cannot be saved; move them away first"
            );
            self.done.extend(attempt.saved.map(|kept| format!("Saved the {} first, as {}.", kept.summary, kept.id)));
        }
        Ok(())
    }

    /// Returns what it did.
    fn put_back(&self, tip: &Tip) -> anyhow::Result<String> {
        let branch = self.repo.branch()?;
        let is_on_same_branch = branch.as_deref() == tip.branch.as_deref().map(str::as_bytes);
        match &tip.held_by {
            Holder::Stash(message) => {
                self.git(&["stash", "store", "-q", "-m", message, &tip.id], b"")?;
                Ok(format!("The stash \"{message}\" is back."))
            }
            Holder::Head(reset_to) => {
                if is_on_same_branch && Some(reset_to) == self.repo.head()?.as_ref() {
                    let reset = self.git(&["reset", "-q", "--keep", &tip.id], b"");
                    if reset.ok_because("edits are in the way, so the commits go on a branch").is_some() {
                        return Ok(format!("HEAD is back at {}.", &tip.id[..10]));
                    }
                }
                self.put_on_branch(tip, "recovered")
            }
            Holder::Branch(name) => self.put_on_branch(tip, name),
        }
    }

    fn put_on_branch(&self, tip: &Tip, name: &str) -> anyhow::Result<String> {
        let mut name = name.to_string();
        let made = self.git(&["branch", &name, &tip.id], b"");
        if made.ok_because("the name is taken, so another is used").is_none() {
            name = format!("{name}-{}", self.saved.id);
            self.git(&["branch", "-f", &name, &tip.id], b"")?;
        }
        Ok(format!("The commits are on the branch {name}."))
    }

    /// Removes the files whose removal had been staged.
    fn remove_again(&mut self) -> anyhow::Result<()> {
        let removed = self.read("removed")?;
        let remove =
            ["--literal-pathspecs", "rm", "-q", "--ignore-unmatch", "--pathspec-file-nul", "--pathspec-from-file=-"];
        // git refuses if one has been edited since.
        if !removed.is_empty() && self.git(&remove, &removed).ok_because("the user is told").is_none() {
            self.done.push("The files that had been removed are left, since some have changed.".into());
        }
        Ok(())
    }

    /// Takes up the merge that was under way, unless another is by now.
    fn resume_merge(&mut self) -> anyhow::Result<()> {
        let has_merge = |folder: &Path| folder.join("MERGE_HEAD").try_exists();
        if !has_merge(&self.saved.folder)? || has_merge(&self.repo.git_dir)? {
            return Ok(());
        }
        for name in MERGE_FILES {
            fs::write(self.repo.git_dir.join(name), self.read(name)?)?;
        }
        // A path can have its stages only once it has no plain entry, which the mode 0 removes.
        let conflicts = self.read("conflicts")?;
        let removal = format!("0 {}\t", self.repo.null_id());
        let mut lines = Vec::new();
        for path in conflicts.split_str("\0").filter_map(path_in) {
            lines.extend([removal.as_bytes(), path, b"\0"].concat());
        }
        lines.extend(conflicts);
        self.git(&["update-index", "-z", "--index-info"], &lines)?;
        self.done.push("The merge is under way again.".into());
        Ok(())
    }

    fn read(&self, name: &str) -> anyhow::Result<Vec<u8>> {
        Ok(home::read_if_present(&self.saved.folder.join(name))?.unwrap_or_default())
    }

    fn git(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        exec::output(self.repo.command()?.args(args).current_dir(self.worktree), input)
    }
}

/// The path in a line for `git update-index --index-info`.
fn path_in(line: &[u8]) -> Option<&[u8]> {
    line.split_once_str("\t").map(|(_, path)| path)
}

/// The files and links, by their paths from `folder`.
fn files_below(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if files::entry_at(folder)?.is_none() {
        return Ok(found);
    }
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            found.push(entry.path().strip_prefix(folder)?.into());
        }
    }
    Ok(found)
}

fn are_same(one: &Path, other: &Path) -> bool {
    let compare = || {
        if one.is_symlink() || other.is_symlink() {
            return Ok(one.read_link()? == other.read_link()?);
        }
        std::io::Result::Ok(fs::read(one)? == fs::read(other)?)
    };
    compare().ok_because("what cannot be compared counts as different, and is saved") == Some(true)
}
