//! What a remote already holds, learned at the least cost that settles the question.
//!
//! Tracking refs never have the last word: they outlive `remote set-url`, and say nothing of a URL. A push's own connection
//! gives the old value of each ref that it updates, which is enough for an everyday push. For a new ref, or to clear a
//! finding, the remote is asked for all its refs. If those have moved on to commits that are not here, it is asked
//! for the commits too, which are put in a temporary store and thrown away.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};

use anyhow::Context as _;
use bstr::ByteSlice;
use gix::ObjectId;
use tempfile::TempDir;

use super::changes::{ChangeSet, Label};
use super::objects::Objects;
use super::{Repo, history};
use crate::model::effect::Update;
use crate::sys::errors::Harmless;
use crate::sys::exec;

const ALL_IS_JUDGED: &str = "what the remote is not known to hold is judged";

/// Scanning more commits than this takes longer than asking whether the remote has them.
const MANY_COMMITS: usize = 200;

pub struct Knowledge {
    url: OsString,
    updates: Vec<Update>,
    /// Objects that are both here and there, those of the updated refs first.
    held: Vec<ObjectId>,
    /// The updated refs that exist there already.
    names: Vec<Vec<u8>>,
    /// Branches there whose commits are not here.
    moved_on: Vec<(ObjectId, Vec<u8>)>,
    asked: Asked,
}

#[derive(PartialEq)]
enum Asked {
    Nothing,
    Refs,
    Commits,
}

impl Knowledge {
    pub fn new(repo: &Repo, url: &OsStr, updates: &[Update]) -> Self {
        let updates: Vec<Update> = updates.iter().filter(|update| update.new.is_some()).cloned().collect();
        let objects = repo.objects();
        let held: Vec<ObjectId> =
            updates.iter().filter_map(|update| id(update.old.as_deref()?)).filter(|old| objects.has(*old)).collect();
        let names = updates.iter().filter(|update| update.old.is_some()).map(|update| update.name.clone()).collect();
        let is_enough = held.len() == updates.len();
        let mut knowledge = Self { url: url.into(), updates, held, names, moved_on: Vec::new(), asked: Asked::Nothing };
        if !is_enough {
            knowledge.ask_for_refs(repo).ignore_because(ALL_IS_JUDGED);
        }
        knowledge
    }

    pub fn held(&self) -> &[ObjectId] {
        &self.held
    }

    /// All that the push sends and the remote is not known to have.
    pub fn unpublished(&mut self, repo: &Repo) -> anyhow::Result<Vec<ChangeSet>> {
        let objects = repo.objects();
        let (mut sets, mut tips) = (Vec::new(), Vec::new());
        for update in &self.updates {
            let new = update.new.as_deref().and_then(id);
            let new = new.with_context(|| format!("git named no object for {}", update.name.as_bstr()))?;
            let (tags, commit) = history::peel(&objects, new, &self.held)?;
            sets.extend(tags);
            tips.extend(commit);
            if !self.names.contains(&update.name) {
                sets.push(ChangeSet::of_text(Label::other("the name of the pushed ref"), update.name.clone()));
            }
        }
        if tips.is_empty() {
            return Ok(sets);
        }
        let commits = self.unpublished_commits(&objects, &tips)?;
        if commits.len() > MANY_COMMITS && self.asked == Asked::Refs && self.learn_more(repo) {
            return self.unpublished(repo);
        }
        sets.extend(history::commits(repo, &commits)?);
        Ok(sets)
    }

    /// Returns whether anything was learned. A remote that does not answer is taken to hold nothing more.
    pub fn learn_more(&mut self, repo: &Repo) -> bool {
        let before = self.amount_known();
        if self.asked == Asked::Nothing {
            self.ask_for_refs(repo).ignore_because(ALL_IS_JUDGED);
        }
        if self.amount_known() == before && self.asked == Asked::Refs {
            self.ask_for_commits(repo).ignore_because(ALL_IS_JUDGED);
        }
        self.amount_known() > before
    }

    fn amount_known(&self) -> usize {
        self.held.len() + self.names.len()
    }

    /// The commits that lead to `tips` and not to a held one, newest first.
    fn unpublished_commits(&self, objects: &Objects, tips: &[ObjectId]) -> anyhow::Result<Vec<ObjectId>> {
        if let [tip] = tips
            && self.asked == Asked::Nothing
            && let Some(line) = history::line_to(objects, *tip, &self.held)
        {
            return Ok(line);
        }
        let wanted = tips.iter().map(|tip| format!("{tip}\n"));
        let unwanted = self.held.iter().map(|held| format!("^{held}\n"));
        objects.repo.rev_list(&[], wanted.chain(unwanted).collect::<String>().as_bytes())
    }

    fn ask_for_refs(&mut self, repo: &Repo) -> anyhow::Result<()> {
        self.asked = Asked::Refs;
        let (objects, mut seen) = (repo.objects(), self.held.iter().copied().collect::<HashSet<_>>());
        for (there, name) in list(repo, &self.url)? {
            if !objects.has(there) {
                if name.starts_with(b"refs/heads/") {
                    self.moved_on.push((there, name.clone()));
                }
            } else if seen.insert(there) {
                self.held.push(there);
            }
            if self.updates.iter().any(|update| update.name == name && update.old.is_none()) {
                self.names.push(name);
            }
        }
        Ok(())
    }

    fn ask_for_commits(&mut self, repo: &Repo) -> anyhow::Result<()> {
        self.asked = Asked::Commits;
        if self.moved_on.is_empty() {
            return Ok(());
        }
        // Only a branch that was fetched once is likely to share history with ours.
        let tracked: HashSet<_> = repo.refs("refs/remotes/")?.iter().map(|(name, _)| branch_of(name)).collect();
        let is_wanted = |(_, name): &&(_, Vec<u8>)| {
            tracked.contains(name) || self.updates.iter().any(|update| update.name == *name)
        };
        let wanted: Vec<_> = self.moved_on.iter().filter(is_wanted).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let (wider, _store) = with_fetched(repo, &self.url, wanted.iter().map(|(_, name)| &name[..]))?;
        let theirs: String = wanted.iter().map(|(tip, _)| format!("{tip}\n")).collect();
        let ours: String =
            self.updates.iter().filter_map(|update| Some(format!("^{}\n", update.new.as_ref()?))).collect();
        let walked =
            exec::output(wider.command()?.args(["rev-list", "--stdin", "--boundary"]), (theirs + &ours).as_bytes())?;
        for boundary in walked.lines().filter_map(|line| line.strip_prefix(b"-")) {
            self.held.push(ObjectId::from_hex(boundary)?);
        }
        Ok(())
    }
}

/// The same repository, in which git also finds the commits of these refs of `url` for as long as the store is kept.
pub fn with_fetched<'n>(
    repo: &Repo,
    url: &OsStr,
    names: impl Iterator<Item = &'n [u8]>,
) -> anyhow::Result<(Repo, TempDir)> {
    let (wider, store) = repo.with_scratch_store()?;
    let fetch = "fetch --quiet --stdin --no-tags --no-write-fetch-head --no-recurse-submodules \
                 --no-auto-maintenance --no-write-commit-graph --refmap= --";
    let names: Vec<u8> = names.flat_map(|name| [name, b"\n"].concat()).collect();
    exec::output(wider.command()?.args(fetch.split(' ')).arg(url), &names)?;
    Ok((wider, store))
}

/// The refs that `url` has now.
pub fn list(repo: &Repo, url: &OsStr) -> anyhow::Result<Vec<(ObjectId, Vec<u8>)>> {
    let listed = ls_remote(repo, &[], url)?;
    let refs = listed.lines().filter_map(|line| line.split_once_str("\t"));
    refs.map(|(there, name)| Ok((ObjectId::from_hex(there)?, name.to_vec()))).collect()
}

/// What `git ls-remote` prints.
pub fn ls_remote(repo: &Repo, options: &[&str], url: &OsStr) -> anyhow::Result<Vec<u8>> {
    exec::output(repo.command()?.arg("ls-remote").args(options).arg("--").arg(url), b"")
}

/// The branch on the remote that a tracking ref stands for.
fn branch_of(tracking: &[u8]) -> Vec<u8> {
    [b"refs/heads/", tracking.splitn_str(4, "/").last().unwrap_or_default()].concat()
}

fn id(hex: &str) -> Option<ObjectId> {
    ObjectId::from_hex(hex.as_bytes()).ok_because("a bad old id excuses nothing, and a bad new one is reported")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tracking_ref_keeps_the_slashes_of_its_branch() {
        assert_eq!(branch_of(b"refs/remotes/origin/team/fix"), b"refs/heads/team/fix");
    }
}
