//! Commits and stashes of which a command would drop the last copy.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use gix::ObjectId;

use super::{Holder, Loss, Tip, names};
use crate::effect::{Prospect, UNKNOWN};
use crate::git::Repo;
use crate::git::changes::tree_of;
use crate::{bytes, exec};

/// How far back to look for a commit that was rebased or squashed.
const RECENT: &str = "--max-count=300";
/// How many branches are tried for a name that is not known yet.
const MOST_GUESSED: usize = 40;

impl Loss {
    /// What the checked-out branch leaves behind when it is reset to `target`, or to what is not known yet.
    pub(super) fn add_left_behind(
        &mut self,
        repo: &Repo,
        target: Option<ObjectId>,
        prospect: &Prospect,
    ) -> anyhow::Result<()> {
        let Some(head) = repo.resolve(prospect.head())?.filter(|head| Some(*head) != target) else { return Ok(()) };
        let going = Vec::from_iter(repo.branch_in(prospect));
        self.add_tip(repo, head, &going, target, prospect, Holder::Head(target.unwrap_or(head).to_string()))
    }

    /// Branches that are deleted, or moved to another revision.
    pub(super) fn add_branches(
        &mut self,
        repo: &Repo,
        names: &[OsString],
        moved_to: Option<&OsStr>,
        prospect: &Prospect,
    ) -> anyhow::Result<()> {
        let branches = repo.refs("refs/heads/")?;
        let going: Vec<Vec<u8>> = names.iter().flat_map(|name| meant_by(repo, name, &branches, prospect)).collect();
        let staying = repo.resolve(&moved_to.map_or(prospect.head().into(), |revision| prospect.revision(revision)))?;
        for (name, tip) in branches.iter().filter(|(name, _)| going.contains(name)) {
            let holder = Holder::Branch(name["refs/heads/".len()..].to_str_lossy().into());
            self.add_tip(repo, *tip, &going, staying, prospect, holder)?;
        }
        Ok(())
    }

    pub(super) fn add_stashes(
        &mut self,
        repo: &Repo,
        which: Option<&OsStr>,
        prospect: &Prospect,
    ) -> anyhow::Result<()> {
        let wanted = which
            .filter(|name| !name.as_encoded_bytes().contains(&UNKNOWN))
            .map(|name| name.to_string_lossy().matches(char::is_numeric).collect::<String>().parse().unwrap_or(0));
        for (number, line) in repo.ask(["stash", "list", "--format=%H %gs"])?.lines().enumerate() {
            let Some((id, message)) =
                line.split_once_str(" ").filter(|_| wanted.is_none_or(|wanted: usize| wanted == number))
            else {
                continue;
            };
            let id = id.to_str_lossy().into_owned();
            // One that has been applied is in the working tree.
            let touched = names(&repo.ask([
                "stash",
                "show",
                "--include-untracked",
                "--no-relative",
                "--name-only",
                "-z",
                &id,
            ])?);
            let is_there = |path: &Vec<u8>| {
                let stashed = [format!("{id}:"), format!("{id}^3:")].iter().find_map(|tree| {
                    repo.ask([OsStr::new("cat-file"), "blob".as_ref(), bytes::os(&[tree.as_bytes(), path].concat())])
                        .ok()
                });
                stashed == repo.file(path).and_then(|file| std::fs::read(file).ok())
            };
            // Its files may have had other changes too.
            let can_be_taken_back = || {
                let patch = repo.ask([
                    "stash",
                    "show",
                    "--include-untracked",
                    "--binary",
                    "--no-relative",
                    "--no-color",
                    "--no-ext-diff",
                    &id,
                ])?;
                let top = repo.worktree.as_ref().unwrap_or(&repo.git_dir);
                exec::output(repo.command()?.args(["apply", "--check", "--reverse"]).current_dir(top), &patch)
            };
            let is_applied = !touched.is_empty() && (touched.iter().all(is_there) || can_be_taken_back().is_ok());
            if !is_applied || prospect.has_discarded {
                self.tips.push(Tip {
                    id,
                    commits: 1,
                    held_by: Holder::Stash(message.to_str_lossy().into()),
                    branch: None,
                });
            }
        }
        Ok(())
    }

    /// Adds `tip` if it has commits that neither `staying` nor any ref but those `going` has, in any form.
    fn add_tip(
        &mut self,
        repo: &Repo,
        tip: ObjectId,
        going: &[Vec<u8>],
        staying: Option<ObjectId>,
        prospect: &Prospect,
        held_by: Holder,
    ) -> anyhow::Result<()> {
        let refs = [repo.refs("refs/heads/")?, repo.refs("refs/remotes/")?, repo.refs("refs/tags/")?].concat();
        let others =
            refs.iter().filter(|(name, _)| !going.contains(name) && !prospect.has_deleted(name)).map(|(_, id)| *id);
        let kept = prospect.kept.iter().filter_map(|revision| repo.resolve(revision).ok()?);
        let others: Vec<ObjectId> = others.chain(kept).chain(staying).collect();
        let commits = only_in(repo, tip, &others)?;
        if !commits.is_empty() && !only_merge(repo, &commits)? && !was_carried_over(repo, &commits, &others)? {
            let branch = repo.branch_in(prospect).map(|name| name.to_str_lossy().into());
            self.tips.push(Tip { id: tip.to_string(), commits: commits.len(), held_by, branch });
        }
        Ok(())
    }
}

/// The full names that `name` may stand for. A computed list is taken to spare the main and the checked-out branch.
fn meant_by(repo: &Repo, name: &OsStr, branches: &[(Vec<u8>, ObjectId)], prospect: &Prospect) -> Vec<Vec<u8>> {
    let full = [b"refs/heads/", name.as_encoded_bytes()].concat();
    let Some((beginning, _)) = full.split_once_str(&[UNKNOWN]) else {
        let spelled_out = || repo.ask([OsStr::new("rev-parse"), "--symbolic-full-name".as_ref(), name]).ok();
        return vec![full.contains_str("@{").then(spelled_out).flatten().map_or(full, |full| full.trim_ascii().into())];
    };
    let spared = [b"refs/heads/main".into(), b"refs/heads/master".into(), repo.branch_in(prospect).unwrap_or_default()];
    let has_upstream = |name: &[u8]| {
        repo.setting(&format!("branch.{}.merge", name["refs/heads/".len()..].as_bstr())).is_ok_and(|set| set.is_some())
    };
    let is_meant = |name: &&Vec<u8>| {
        name.starts_with(beginning) && !spared.contains(name) && (!prospect.lists_upstreams || has_upstream(name))
    };
    branches.iter().map(|(name, _)| name).filter(is_meant).take(MOST_GUESSED).cloned().collect()
}

/// Newest first.
pub(super) fn only_in(repo: &Repo, tip: ObjectId, others: &[ObjectId]) -> anyhow::Result<Vec<ObjectId>> {
    repo.rev_list(&[], others.iter().fold(format!("{tip}\n"), |lines, other| lines + &format!("^{other}\n")).as_bytes())
}

/// Whether each is a merge that git can make again by itself.
fn only_merge(repo: &Repo, commits: &[ObjectId]) -> anyhow::Result<bool> {
    let (_, newest) = repo.objects().read(commits[0])?;
    if newest.lines().take_while(|line| !line.is_empty()).filter(|line| line.starts_with(b"parent ")).count() < 2 {
        return Ok(false);
    }
    let listed: String = commits.iter().map(|commit| format!("{commit}\n")).collect();
    let log = |options: &[&str]| {
        exec::output(repo.command()?.args(["log", "--stdin", "--no-walk"]).args(options), listed.as_bytes())
    };
    Ok(log(&["--no-merges"])?.is_empty()
        && log(&["--cc", "--no-ext-diff", "--no-textconv", "--format="])?.trim().is_empty())
}

/// Whether `others` have the same changes as `commits`, one by one or all in one.
pub(super) fn was_carried_over(repo: &Repo, commits: &[ObjectId], others: &[ObjectId]) -> anyhow::Result<bool> {
    let ids_of = |patches: Vec<u8>| {
        // Indentation counts, though git before 2.39 cannot be told so.
        let ids = |mode| exec::output(repo.command()?.args(["patch-id", mode]), &patches);
        let listed = ids("--verbatim").or_else(|_| ids("--stable"))?;
        anyhow::Ok(listed.lines().filter_map(|line| Some(line.fields().next()?.to_vec())).collect::<HashSet<_>>())
    };
    let log = |revisions: String, depth: &str| {
        let options = [
            "log",
            "--stdin",
            "--patch",
            "--no-textconv",
            "--no-merges",
            "--no-color",
            "--no-ext-diff",
            "--no-relative",
            "--full-index",
            "--format=commit %H",
            depth,
        ];
        ids_of(exec::output(repo.command()?.args(options), revisions.as_bytes())?)
    };
    let (tip, oldest) = (commits[0], commits[commits.len() - 1]);
    let theirs = log(others.iter().fold(format!("^{tip}\n"), |lines, other| lines + &format!("{other}\n")), RECENT)?;
    if theirs.is_empty() {
        return Ok(false);
    }
    let each = log(commits.iter().map(|commit| format!("{commit}\n")).collect(), "--no-walk")?;
    let as_one = |base: &[&str]| {
        let diff = repo.ask([&["diff-tree", "--patch", "--full-index", "-M"], base, &[&tip.to_string()]].concat());
        diff.and_then(ids_of).unwrap_or_default()
    };
    // A squash also takes in the earlier commits that the branch shares with another.
    let ours = [each, as_one(&[&format!("{oldest}^")]), as_one(&["--merge-base", "HEAD"])];
    // A squash may hold more than the branch, or stand between other lines. Merging that again then changes nothing.
    let adds_nothing_to = |other: &ObjectId| {
        // A merge driver is a program, and may drop changes.
        let (apart, _store) = (!repo.sets_any(&["merge.*.driver"]).ok()?).then(|| repo.with_scratch_store())?.ok()?;
        let merged = apart.ask(["merge-tree", "--write-tree", &other.to_string(), &tip.to_string()]).ok()?;
        Some(ObjectId::from_hex(merged.trim()).ok()? == tree_of(&repo.objects(), *other).ok()?)
    };
    Ok(ours.iter().any(|ours| !ours.is_empty() && ours.is_subset(&theirs))
        || !ours[1].is_empty() && others.last().and_then(adds_nothing_to) == Some(true))
}
