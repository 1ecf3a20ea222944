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
    let origin = match &saved.worktree {
        name if *name == saved::name_of_worktree(repo) => None,
        Some(name) => {
            repo.linked_worktrees()?.into_iter().find(|(linked, _)| **linked == **name).map(|(_, folder)| folder)
        }
        None => crate::git::main_worktree(&repo.git_dir),
    };
    let origin = origin.map(|folder| Repo::at(&folder)).transpose()?.flatten();
    let done =
        Vec::from_iter(origin.as_ref().and_then(|origin| Some(format!("In {}:", origin.worktree.as_ref()?.display()))));
    let repo = origin.as_ref().unwrap_or(repo);
    // Touched, so that making room for a new entry does not remove this one.
    saved.time = SystemTime::now();
    saved.write()?;
    let worktree = repo.worktree.as_ref().context("this repository has no working tree")?;
    Restoration { repo, worktree, saved, done }.run()
}

impl Restoration<'_> {
    fn run(mut self) -> anyhow::Result<Vec<String>> {
        let kept = self.saved.folder.join("files");
        let files = files_below(&kept)?;
        let staged = self.read("staged")?;
        let pack = self.read("objects")?;
        anyhow::ensure!(!files.is_empty() || !pack.is_empty(), "{} holds nothing to bring back", self.saved.id);
        if !pack.is_empty() {
            self.git(&["unpack-objects", "-q"], &pack)?;
        }
        self.save_what_is_in_the_way(&files, &staged)?;
        // The oldest stash goes back first, so that they end in their old order.
        let commits: Vec<_> =
            self.saved.tips.iter().rev().map(|tip| self.put_back(tip)).collect::<anyhow::Result<_>>()?;
        self.done.extend(commits);
        if self.saved.reset_from.is_some() && self.saved.left_out == 0 && self.saved.reset_from == self.head()? {
            self.take_up_again()?;
        }
        if !staged.is_empty() {
            self.git(&["update-index", "-z", "--index-info"], &staged)?;
            self.done.extend(files.is_empty().then(|| "Restored what was staged.".into()));
        }
        for file in &files {
            if let Some(there) = self.obstacle_to(file)? {
                let aside = there.with_added_extension(format!("before-{}", self.saved.id));
                fs::rename(self.worktree.join(there), self.worktree.join(&aside))?;
                self.done.push(format!("Moved {} out of the way, to {}.", there.display(), aside.display()));
            }
            copy(&kept.join(file), &self.worktree.join(file))?;
            self.done.push(format!("Restored {}.", file.display()));
        }
        if self.saved.left_out > 0 {
            self.done
                .push(format!("No copy was kept of {}.", crate::sys::text::counted(self.saved.left_out, "other file")));
        }
        self.saved.is_restored = true;
        self.saved.write().map(|()| self.done)
    }

    /// A folder where `file` is to go, or a file where one of its folders is.
    fn obstacle_to<'f>(&self, file: &'f Path) -> anyhow::Result<Option<&'f Path>> {
        let from_the_top: Vec<&Path> = file.ancestors().filter(|there| !there.as_os_str().is_empty()).collect();
        for there in from_the_top.into_iter().rev() {
            if files::entry_at(&self.worktree.join(there))?.is_some_and(|found| found.is_dir() == (there == file)) {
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
        let restaged: HashMap<_, _> =
            staged.split_str("\0").filter_map(|line| Some((line.split_once_str("\t")?.1, line))).collect();
        in_the_way.staged.retain(|line| {
            line.split_once_str("\t").is_some_and(|(_, path)| restaged.get(path).is_some_and(|new| new != line))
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

    fn put_back(&self, tip: &Tip) -> anyhow::Result<String> {
        let on_branch = |name: &str| {
            let mut name = name.to_string();
            if self.git(&["branch", &name, &tip.id], b"").ok_because("the name is taken, so another is used").is_none()
            {
                name = format!("{name}-{}", self.saved.id);
                self.git(&["branch", "-f", &name, &tip.id], b"")?;
            }
            anyhow::Ok(format!("The commits are on the branch {name}."))
        };
        let branch = self.repo.branch()?;
        let is_on_same_branch = branch.as_deref() == tip.branch.as_deref().map(str::as_bytes);
        match &tip.held_by {
            Holder::Stash(message) => self
                .git(&["stash", "store", "-q", "-m", message, &tip.id], b"")
                .map(|_| format!("The stash \"{message}\" is back.")),
            Holder::Head(reset_to) => {
                if is_on_same_branch && Some(reset_to) == self.head()?.as_ref() {
                    let reset = self.git(&["reset", "-q", "--keep", &tip.id], b"");
                    if reset.ok_because("edits are in the way, so the commits go on a branch").is_some() {
                        return Ok(format!("HEAD is back at {}.", &tip.id[..10]));
                    }
                }
                on_branch("recovered")
            }
            Holder::Branch(name) => on_branch(name),
        }
    }

    /// The staged removals, and the merge that was under way.
    fn take_up_again(&mut self) -> anyhow::Result<()> {
        let removed = self.read("removed")?;
        let remove =
            ["--literal-pathspecs", "rm", "-q", "--ignore-unmatch", "--pathspec-file-nul", "--pathspec-from-file=-"];
        // git refuses if one has been edited since.
        if !removed.is_empty() && self.git(&remove, &removed).ok_because("the user is told").is_none() {
            self.done.push("The files that had been removed are left, since some have changed.".into());
        }
        if self.saved.folder.join(MERGE_FILES[0]).exists() && !self.repo.git_dir.join(MERGE_FILES[0]).exists() {
            for name in MERGE_FILES {
                fs::write(self.repo.git_dir.join(name), self.read(name)?)?;
            }
            // A path can have its stages only once it has no plain entry.
            let conflicts = self.read("conflicts")?;
            let paths = conflicts.split_str("\0").filter_map(|line| Some(line.split_once_str("\t")?.1));
            let nothing = format!("0 {}\t", self.repo.hash.null());
            let lines: Vec<u8> =
                paths.flat_map(|path| [nothing.as_bytes(), path, b"\0"].concat()).chain(conflicts.clone()).collect();
            self.git(&["update-index", "-z", "--index-info"], &lines)?;
            self.done.push("The merge is under way again.".into());
        }
        Ok(())
    }

    fn head(&self) -> anyhow::Result<Option<String>> {
        Ok(self.repo.resolve("HEAD".as_ref())?.map(|head| head.to_string()))
    }

    fn read(&self, name: &str) -> anyhow::Result<Vec<u8>> {
        Ok(home::read_if_present(&self.saved.folder.join(name))?.unwrap_or_default())
    }

    fn git(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        exec::output(self.repo.command()?.args(args).current_dir(self.worktree), input)
    }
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
