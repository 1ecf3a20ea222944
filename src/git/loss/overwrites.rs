//! What to save before a git command runs. That is more than the hook asks about.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use bstr::ByteSlice;

use super::Loss;
use super::files::Spared;
use super::incoming::Direction;
use crate::git::Repo;
use crate::git::worktree::ls_files;
use crate::model::effect::{Discard, Overwrite};
use crate::sys::{bytes, files};

impl Loss {
    pub fn to_save(repo: &Repo, discard: &Discard) -> anyhow::Result<Self> {
        let mut loss = Self::default();
        match discard {
            Discard::Unasked(overwrite) => loss.add_overwritten(repo, overwrite)?,
            Discard::Untracked(choices) => loss.add_cleaned_if_forced(repo, choices, Spared::SurelyGenerated)?,
            _ => return Self::of(repo, discard),
        }
        Ok(loss)
    }

    fn add_overwritten(&mut self, repo: &Repo, overwrite: &Overwrite) -> anyhow::Result<()> {
        match overwrite {
            Overwrite::Worktree(name) => self.add_worktree(repo, name),
            _ if repo.worktree.is_none() => Ok(()),
            Overwrite::Edits { paths, source, staged_too } => {
                let source = source.as_ref().map(|source| repo.resolve(source)).transpose()?.flatten();
                let whole = [OsString::from(":/")];
                self.add_edits(repo, if paths.is_empty() { &whole } else { paths }, source, *staged_too)
            }
            Overwrite::Unstage { paths, may_be_revision } => {
                let paths = match paths.split_first() {
                    Some((first, rest)) if *may_be_revision && is_revision(repo, first)? => rest,
                    _ => paths,
                };
                let whole = [OsString::from(":/")];
                self.add_only_staged(repo, if paths.is_empty() { &whole } else { paths })
            }
            Overwrite::Abort(operation) => self.add_aborted(repo, *operation),
            Overwrite::Skip(operation) => self.add_skipped(repo, *operation),
            Overwrite::ResetMerge(target) => {
                let Some(target) = repo.resolve(target)? else { return Ok(()) };
                self.add_reset_merge(repo, target)?;
                self.add_left_behind(repo, target)
            }
            Overwrite::ResetKeep(target) => {
                let Some(target) = repo.resolve(target)? else { return Ok(()) };
                self.add_under_tree(repo, target)?;
                self.add_left_behind(repo, target)
            }
            Overwrite::Tree(revision) => self.add_under_revision(repo, revision),
            Overwrite::UnknownTree => self.add_under_any_tree(repo),
            Overwrite::Replays(range) => {
                // `--ignore-missing` does not cover an upstream that is not set.
                let has_upstream = |word: &OsString| match word.as_encoded_bytes().strip_prefix(b"^") {
                    Some(upstream) => anyhow::Ok(repo.resolve(bytes::os(upstream))?.is_some()),
                    None => Ok(true),
                };
                if range.last().map(has_upstream).transpose()? == Some(true) {
                    self.add_under_commits(repo, range, Direction::Picked)?;
                }
                Ok(())
            }
            Overwrite::Picks(named) => self.add_under_each(repo, named, Direction::Picked),
            Overwrite::Reverts(named) => self.add_under_each(repo, named, Direction::Reverted),
            Overwrite::RemainingPicks => self.add_under_remaining(repo),
            Overwrite::Move { from, to } => self.add_moved_over(repo, from, to),
            Overwrite::Export(prefix) => self.add_exported_over(repo, prefix),
            Overwrite::Submodules { paths, fate } => self.add_submodules(repo, paths, *fate),
            Overwrite::Sparse { staying } => self.add_outside_cone(repo, staying),
        }
    }

    fn add_moved_over(&mut self, repo: &Repo, from: &[OsString], to: &OsStr) -> anyhow::Result<()> {
        let to = files::normalized(&repo.call.context.path(to));
        let targets = if files::entry_at(&to)?.is_some_and(|found| found.is_dir()) {
            from.iter().filter_map(|source| Some(to.join(Path::new(source).file_name()?))).collect()
        } else {
            vec![to]
        };
        let mut paths = Vec::new();
        for target in &targets {
            if files::entry_at(target)?.is_some_and(|found| !found.is_dir()) {
                paths.extend(repo.path_of(target));
            }
        }
        if paths.is_empty() {
            return Ok(());
        }
        self.add_edits(repo, &[":/".into()], None, true)?;
        self.files.retain(|path| paths.contains(&&path[..]));
        self.staged.retain(|line| line.split_once_str("\t").is_some_and(|(_, path)| paths.contains(&path)));
        paths.into_iter().try_for_each(|path| self.add_untracked_at(repo, path.to_vec()))
    }

    /// `checkout-index --prefix` writes each tracked file under another name.
    fn add_exported_over(&mut self, repo: &Repo, prefix: &OsStr) -> anyhow::Result<()> {
        for path in ls_files(repo, &["--cached"], &[])? {
            let Some(file) = repo.file(&[prefix.as_encoded_bytes(), &path].concat()) else { continue };
            let file = files::normalized(&file);
            if files::entry_at(&file)?.is_some_and(|found| !found.is_dir()) {
                self.files.extend(repo.path_of(&file).map(<[u8]>::to_vec));
            }
        }
        Ok(())
    }
}

/// git refuses a word that is both a revision and a file.
fn is_revision(repo: &Repo, word: &OsStr) -> anyhow::Result<bool> {
    Ok(files::entry_at(&repo.call.context.path(word))?.is_none() && (word == "-" || repo.resolve(word)?.is_some()))
}
