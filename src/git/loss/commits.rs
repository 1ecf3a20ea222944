//! Commits and stashes of which a command would drop the last copy.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use gix::ObjectId;

use super::{Holder, Loss, Tip, names};
use crate::git::Repo;
use crate::git::changes::{blob_at, tree_of};
use crate::sys::errors::Harmless;
use crate::sys::{exec, files, text};

/// How far back to look for a commit that was rebased or squashed.
const RECENT: &str = "--max-count=300";
/// These undo the settings that would change what `git log` and `git stash show` print, or start a program.
const PLAIN_DIFF: [&str; 5] = ["-O/dev/null", "--no-relative", "--no-color", "--no-ext-diff", "--no-textconv"];
const COUNTS_AS_LOST: &str = "work that is not shown to be elsewhere counts as lost";
impl Loss {
    /// What the checked-out commit leaves behind when the branch is reset to `target`.
    pub(super) fn add_left_behind(&mut self, repo: &Repo, target: ObjectId) -> anyhow::Result<()> {
        let Some(head) = repo.resolve("HEAD".as_ref())?.filter(|head| *head != target) else { return Ok(()) };
        self.add_tip(repo, head, &Vec::from_iter(repo.branch()?), &[target], Holder::Head(target.to_string()))
    }

    /// Adds the commits that only the branches `names` have, and none of the revisions that are `staying`.
    pub fn add_branches(&mut self, repo: &Repo, names: &[OsString], staying: &[OsString]) -> anyhow::Result<()> {
        let going: Vec<_> = names.iter().map(|name| full_name(repo, name)).collect::<anyhow::Result<_>>()?;
        let mut kept = Vec::new();
        for revision in staying {
            kept.extend(repo.resolve(revision)?);
        }
        for (name, tip) in repo.refs("refs/heads/")?.iter().filter(|(name, _)| going.contains(name)) {
            let holder = Holder::Branch(name["refs/heads/".len()..].to_str_lossy().into());
            self.add_tip(repo, *tip, &going, &kept, holder)?;
        }
        Ok(())
    }

    /// The commits that only a detached `HEAD` holds.
    pub(super) fn add_detached_commits(&mut self, repo: &Repo) -> anyhow::Result<()> {
        let (None, Some(head)) = (repo.branch()?, repo.resolve("HEAD".as_ref())?) else { return Ok(()) };
        self.add_tip(repo, head, &[], &[], Holder::Branch("recovered".into()))
    }

    /// The commits of `branches`, which are full names, that no remote is known to have.
    pub(super) fn add_unpushed(&mut self, repo: &Repo, branches: &[Vec<u8>]) -> anyhow::Result<()> {
        let pushed: Vec<_> = repo.refs("refs/remotes/")?.into_iter().map(|(_, id)| id).collect();
        for (name, tip) in repo.refs("refs/heads/")?.iter().filter(|(name, _)| branches.contains(name)) {
            let commits = only_in(repo, *tip, &pushed)?.len();
            if commits > 0 {
                let held_by = Holder::Branch(name["refs/heads/".len()..].to_str_lossy().into());
                self.tips.push(Tip { id: tip.to_string(), commits, held_by, branch: None });
            }
        }
        Ok(())
    }

    /// The same, of the branches that `filter-branch` takes `range` to name.
    pub(super) fn add_unpushed_in(&mut self, repo: &Repo, range: &[OsString]) -> anyhow::Result<()> {
        let mut git = repo.command()?;
        git.args(["rev-parse", "--no-flags", "--revs-only", "--symbolic-full-name", "--default", "HEAD"]).args(range);
        let named: Vec<_> = exec::output(&mut git, b"")?.lines().map(<[u8]>::to_vec).collect();
        self.add_unpushed(repo, &named)
    }

    /// A stash is no loss while the working tree has its changes.
    pub(super) fn leave_out_applied_stashes(&mut self, repo: &Repo) {
        let is_there = |tip: &Tip| anyhow::Ok(is_applied(repo, ObjectId::from_hex(tip.id.as_bytes())?)?);
        self.tips.retain(|tip| is_there(tip).ok_because(COUNTS_AS_LOST) != Some(true));
    }

    /// One stash, or all.
    pub fn add_stashes(&mut self, repo: &Repo, which: Option<&OsStr>) -> anyhow::Result<()> {
        let wanted = which.and_then(number_of_stash);
        let listed = repo.ask(["stash", "list", "--no-show-signature", "--format=%H %gs"])?;
        for (number, line) in listed.lines().enumerate() {
            if wanted.is_some_and(|wanted| wanted != number) {
                continue;
            }
            let (id, message) = line.split_once_str(" ").unwrap_or((line, b""));
            let held_by = Holder::Stash(message.to_str_lossy().into());
            self.tips.push(Tip { id: ObjectId::from_hex(id)?.to_string(), commits: 1, held_by, branch: None });
        }
        Ok(())
    }

    /// Adds `tip` if it has commits that neither `staying` nor any ref but those `going` has, in any form.
    fn add_tip(
        &mut self,
        repo: &Repo,
        tip: ObjectId,
        going: &[Vec<u8>],
        staying: &[ObjectId],
        held_by: Holder,
    ) -> anyhow::Result<()> {
        let refs = [repo.refs("refs/heads/")?, repo.refs("refs/remotes/")?, repo.refs("refs/tags/")?].concat();
        let others = refs.iter().filter(|(name, _)| !going.contains(name)).map(|(_, id)| id);
        let mut others: Vec<ObjectId> = others.chain(staying).copied().collect();
        // A ref to a commit that is gone has nothing to lose, and keeps nothing.
        let missing = repo.missing(others.iter().copied().chain([tip]))?;
        if missing.contains(&tip) {
            return Ok(());
        }
        others.retain(|other| !missing.contains(other));
        let commits = only_in(repo, tip, &others)?;
        if commits.is_empty()
            || only_merge(repo, &commits).ok_because(COUNTS_AS_LOST) == Some(true)
            || was_carried_over(repo, &commits, &others).ok_because(COUNTS_AS_LOST) == Some(true)
        {
            return Ok(());
        }
        let branch = repo.branch()?.map(|name| name.to_str_lossy().into());
        self.tips.push(Tip { id: tip.to_string(), commits: commits.len(), held_by, branch });
        Ok(())
    }
}

/// Nothing, if the stash is named in another way, such as by a date. It may then be any.
fn number_of_stash(name: &OsStr) -> Option<usize> {
    let name = name.as_encoded_bytes();
    let in_braces = name.split_once_str("@{").and_then(|(_, rest)| rest.strip_suffix(b"}"));
    text::parsed(in_braces.unwrap_or(name))
}

/// Whether the working tree has the changes of a stash.
fn is_applied(repo: &Repo, stash: ObjectId) -> anyhow::Result<bool> {
    let show = |how: &[&str]| {
        repo.ask([&["stash", "show", "--include-untracked"], &PLAIN_DIFF[..], how, &[&stash.to_string()]].concat())
    };
    let touched = names(&show(&["--no-renames", "--name-only", "-z"])?);
    if touched.is_empty() {
        return Ok(false);
    }
    let (objects, untracked) = (repo.objects(), repo.resolve(format!("{stash}^3").as_ref())?);
    let is_there = |path: &[u8]| {
        let mut blob = blob_at(&objects, stash, path)?;
        if let (None, Some(untracked)) = (blob, untracked) {
            blob = blob_at(&objects, untracked, path)?;
        }
        let stashed = blob.map(|blob| objects.read(blob)).transpose()?.map(|(_, content)| content);
        let Some(file) = repo.file(path) else { return Ok(false) };
        anyhow::Ok(stashed == files::if_present(std::fs::read(file))?)
    };
    if touched.iter().all(|path| is_there(path).ok_because("the patch is tried next") == Some(true)) {
        return Ok(true);
    }
    // Its files may have had other changes too.
    let patch = show(&["--binary", "--src-prefix=a/", "--dst-prefix=b/"])?;
    let mut git = repo.comparing(&[])?;
    git.args(["apply", "--check", "--reverse"]).current_dir(repo.worktree.as_ref().unwrap_or(&repo.git_dir));
    Ok(exec::run(&mut git, &patch)?.status.success())
}

/// A branch may also be named as `@{-1}`.
fn full_name(repo: &Repo, name: &OsStr) -> anyhow::Result<Vec<u8>> {
    if !name.as_encoded_bytes().contains_str("@{") || repo.resolve(name)?.is_none() {
        return Ok([b"refs/heads/", name.as_encoded_bytes()].concat());
    }
    Ok(repo.ask([OsStr::new("rev-parse"), "--symbolic-full-name".as_ref(), name])?.trim_ascii().into())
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
        let mut git = repo.command()?;
        git.args(["log", "--stdin", "--no-walk", "--no-show-signature"]).args(PLAIN_DIFF);
        exec::output(git.args(options), listed.as_bytes())
    };
    Ok(log(&["--no-merges", "--format=%H"])?.is_empty() && log(&["--cc", "--format="])?.trim().is_empty())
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
        let mut git = repo.command()?;
        git.args(["log", "--stdin", "--patch", "--no-merges", "--no-show-signature", "--full-index"]);
        git.args(PLAIN_DIFF).args(["--format=commit %H", depth]);
        ids_of(exec::output(&mut git, revisions.as_bytes())?)
    };
    let (tip, oldest) = (commits[0], commits[commits.len() - 1]);
    let theirs = log(others.iter().fold(format!("^{tip}\n"), |lines, other| lines + &format!("{other}\n")), RECENT)?;
    if theirs.is_empty() {
        return Ok(false);
    }
    let each = log(commits.iter().map(|commit| format!("{commit}\n")).collect(), "--no-walk")?;
    let as_one = |base: &[&str]| {
        let diff = repo.ask([&["diff-tree", "--patch", "--full-index", "-M"], base, &[&tip.to_string()]].concat());
        diff.and_then(ids_of).ok_because(COUNTS_AS_LOST).unwrap_or_default()
    };
    // A squash also takes in the earlier commits that the branch shares with another.
    let ours = [each, as_one(&[&format!("{oldest}^")]), as_one(&["--merge-base", "HEAD"])];
    // A squash may hold more than the branch, or stand between other lines. Merging that again then changes nothing.
    let adds_nothing_to = |other: &ObjectId| {
        // A merge driver is a program, and may drop changes.
        if repo.sets_any(&["merge.*.driver"])? {
            return Ok(false);
        }
        let (apart, _store) = repo.with_scratch_store()?;
        let merged = apart.ask(["merge-tree", "--write-tree", &other.to_string(), &tip.to_string()])?;
        anyhow::Ok(ObjectId::from_hex(merged.trim())? == tree_of(&repo.objects(), *other)?)
    };
    if ours.iter().any(|ours| !ours.is_empty() && ours.is_subset(&theirs)) {
        return Ok(true);
    }
    let Some(staying) = others.last() else { return Ok(false) };
    Ok(!ours[1].is_empty()
        && adds_nothing_to(staying).ok_because("a merge that conflicts adds something") == Some(true))
}
