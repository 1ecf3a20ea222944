//! What goes when a merge, a rebase or their kin is given up: edits, resolved conflicts, and the commits made so far.

use std::collections::HashSet;

use gix::ObjectId;

use super::Loss;
use super::files::{differing_from, is_between_commits, staged_since};
use crate::git::Repo;
use crate::model::effect::Operation;
use crate::sys::files;

impl Loss {
    pub(super) fn add_aborted(&mut self, repo: &Repo, operation: Operation) -> anyhow::Result<()> {
        let Some(head) = head_during(repo, operation)? else { return Ok(()) };
        let start = match operation {
            Operation::Rebase => noted(repo, "rebase-merge/orig-head")?.or(noted(repo, "rebase-apply/orig-head")?),
            Operation::Sequence => noted(repo, "sequencer/head")?,
            Operation::Am => repo.resolve("ORIG_HEAD".as_ref())?,
            Operation::Merge => None,
        };
        let start = start.unwrap_or(head);
        self.add_given_up(repo, operation, start)?;
        self.add_left_behind(repo, start)
    }

    pub(super) fn add_skipped(&mut self, repo: &Repo, operation: Operation) -> anyhow::Result<()> {
        let Some(head) = head_during(repo, operation)? else { return Ok(()) };
        self.add_given_up(repo, operation, head)
    }

    fn add_given_up(&mut self, repo: &Repo, operation: Operation, target: ObjectId) -> anyhow::Result<()> {
        if operation != Operation::Rebase {
            return self.add_reset_merge(repo, target);
        }
        self.add_edits(repo, &[":/".into()], Some(target), true)?;
        self.leave_out_untouched_merge(repo)?;
        self.add_under_tree(repo, target)
    }

    /// `reset --merge` overwrites the files that are staged or in conflict, and leaves other edits alone.
    pub(super) fn add_reset_merge(&mut self, repo: &Repo, target: ObjectId) -> anyhow::Result<()> {
        self.is_total = true;
        self.add_edits(repo, &[":/".into()], Some(target), true)?;
        if !self.files.is_empty() {
            let changes = staged_since(repo, target, &[":/".into()])?;
            let overwritten: HashSet<_> = changes.iter().map(|change| &change.path).collect();
            self.files.retain(|path| overwritten.contains(path));
        }
        self.leave_out_untouched_merge(repo)?;
        self.add_under_tree(repo, target)
    }

    /// What git merged by itself, it can merge again.
    fn leave_out_untouched_merge(&mut self, repo: &Repo) -> anyhow::Result<()> {
        if self.is_empty() || !is_between_commits(repo) {
            return Ok(());
        }
        let Some(merged) = repo.resolve("AUTO_MERGE".as_ref())? else { return Ok(()) };
        let is_staged_by_hand =
            staged_since(repo, merged, &[":/".into()])?.iter().any(|change| change.version.is_some());
        if !is_staged_by_hand && differing_from(repo, merged, &self.files).is_empty() {
            *self = Self::default();
        }
        Ok(())
    }
}

/// The commit that is checked out, if `operation` is under way.
fn head_during(repo: &Repo, operation: Operation) -> anyhow::Result<Option<ObjectId>> {
    let has = |name: &str| repo.git_dir.join(name).try_exists();
    let has_ref = |name: &str| anyhow::Ok(repo.resolve(name.as_ref())?.is_some());
    let is_under_way = match operation {
        Operation::Merge => has("MERGE_HEAD")?,
        Operation::Rebase => has("rebase-merge")? || has("rebase-apply")?,
        Operation::Am => has("rebase-apply")?,
        Operation::Sequence => has("sequencer")? || has_ref("CHERRY_PICK_HEAD")? || has_ref("REVERT_HEAD")?,
    };
    if is_under_way { repo.resolve("HEAD".as_ref()) } else { Ok(None) }
}

/// The commit that git has noted in one of its files.
fn noted(repo: &Repo, name: &str) -> anyhow::Result<Option<ObjectId>> {
    let Some(text) = files::if_present(std::fs::read(repo.git_dir.join(name)))? else { return Ok(None) };
    let id = ObjectId::from_hex(text.trim_ascii())?;
    Ok((!id.is_null()).then_some(id))
}
