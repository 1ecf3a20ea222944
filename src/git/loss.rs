//! What a git command would really lose: edits that are in no commit, and commits that are nowhere else.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::effect::{Discard, Force, Update};
use crate::rules::files::{GENERATED, GENERATED_EXTENSIONS};
use crate::{bytes, exec};

/// How far back to look for a commit that was rebased or squashed.
const RECENT: &str = "--max-count=300";

#[derive(Default)]
pub struct Loss {
    /// From the top of the working tree.
    pub files: BTreeSet<Vec<u8>>,
    /// Staged versions, each as `git update-index --index-info` reads it: mode, object, tab, path.
    pub staged: Vec<Vec<u8>>,
    pub tips: Vec<Tip>,
}

/// The last commit of a line of work, and what held it.
#[derive(Serialize, Deserialize)]
pub struct Tip {
    pub id: String,
    pub commits: usize,
    pub held_by: Holder,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holder {
    Branch(String),
    /// With its message.
    Stash(String),
    /// With the commit that it was reset to.
    Head(String),
}

impl Loss {
    pub fn of(repo: &Repo, discard: &Discard) -> anyhow::Result<Self> {
        let mut loss = Self::default();
        match discard {
            Discard::Everything { target, moves_branch } => {
                let Some(target) = repo.resolve(target.as_deref().unwrap_or("HEAD".as_ref()))? else { return Ok(loss) };
                loss.add_edits(repo, &[":/".into()], Some(target), true)?;
                if *moves_branch && let Some(head) = repo.resolve("HEAD".as_ref())?.filter(|head| *head != target) {
                    let branch = repo.branch().unwrap_or_default();
                    loss.add_tip(
                        repo,
                        head,
                        &[branch.to_str_lossy().into()],
                        target,
                        Holder::Head(target.to_string()),
                    )?;
                }
            }
            Discard::Paths { paths, source, staged_too, may_be_branch } => {
                let named = may_be_branch.then(|| repo.resolve(&paths[0])).transpose()?.flatten();
                let (paths, source) = if named.is_some() {
                    (&paths[1..], named)
                } else {
                    (&paths[..], source.as_deref().map(|source| repo.resolve(source)).transpose()?.flatten())
                };
                if !paths.is_empty() {
                    loss.add_edits(repo, paths, source, *staged_too || named.is_some())?;
                }
            }
            Discard::Untracked(choices)
                if choices.contains(&"-f".into()) || repo.setting("clean.requireforce")?.is_some() =>
            {
                loss.add_cleaned(repo, choices)?
            }
            Discard::Untracked(_) => {}
            Discard::Stashes(which) => loss.add_stashes(repo, which.as_deref())?,
            Discard::Branches(names) => {
                let going: Vec<String> = names.iter().map(|name| format!("refs/heads/{}", name.display())).collect();
                for (name, full) in names.iter().zip(&going) {
                    if let Some((tip, head)) = repo.resolve(full.as_ref())?.zip(repo.resolve("HEAD".as_ref())?) {
                        loss.add_tip(repo, tip, &going, head, Holder::Branch(name.to_string_lossy().into()))?;
                    }
                }
            }
        }
        Ok(loss)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.staged.is_empty() && self.tips.is_empty()
    }

    /// Such as "uncommitted work in a.py and 2 more files".
    pub fn described(&self) -> String {
        let staged = self.staged.iter().filter_map(|line| Some(line.split_once_str("\t")?.1));
        let paths: BTreeSet<&[u8]> = self.files.iter().map(|path| &path[..]).chain(staged).collect();
        let names: Vec<_> = paths.iter().take(3).map(|path| path.to_str_lossy()).collect();
        let more = if paths.len() > names.len() {
            format!(" and {} more files", paths.len() - names.len())
        } else {
            String::new()
        };
        let tips = self.tips.iter().map(|Tip { commits, held_by, .. }| match held_by {
            Holder::Branch(name) => {
                format!("the only copy of {} on {name}", crate::report::counted(*commits, "commit"))
            }
            Holder::Head(_) => format!("the only copy of {}", crate::report::counted(*commits, "commit")),
            Holder::Stash(message) => format!("the stash \"{message}\""),
        });
        (!paths.is_empty())
            .then(|| format!("uncommitted work in {}{more}", names.join(", ")))
            .into_iter()
            .chain(tips)
            .collect::<Vec<_>>()
            .join(", and ")
    }

    /// Edits under `paths` that would be overwritten from `source`, or else from the index.
    fn add_edits(
        &mut self,
        repo: &Repo,
        paths: &[OsString],
        source: Option<ObjectId>,
        staged_too: bool,
    ) -> anyhow::Result<()> {
        let list = |args: &[&str]| {
            anyhow::Ok(names(&repo.ask(
                args.iter().map(OsStr::new).chain(["--".as_ref()]).chain(paths.iter().map(OsString::as_os_str)),
            )?))
        };
        let diff = |args: &[&str]| {
            list(&[&["diff", "--no-relative", "--no-renames", "--ignore-submodules", "-z"], args].concat())
        };
        let mut edited: BTreeSet<Vec<u8>> = diff(&["--name-only"])?.into_iter().collect();
        // Each change is a line of modes and objects, then its path.
        for [change, path] in
            if staged_too { diff(&["--cached", "--raw", "--no-abbrev", "--diff-filter=AMT"])? } else { Vec::new() }
                .as_chunks()
                .0
        {
            if let [_, mode, _, id, _] = change.fields().collect::<Vec<_>>()[..] {
                self.staged.push([mode, b" ", id, b"\t", path].concat());
                edited.insert(path.clone());
            }
        }
        if let Some(source) = source.map(|source| source.to_string()) {
            // What is already as it would become is not lost. An untracked file that the source also has is.
            let differing: HashSet<Vec<u8>> =
                if edited.is_empty() { HashSet::new() } else { diff(&["--name-only", &source])?.into_iter().collect() };
            self.staged.retain(|line| {
                line.split_once_str("\t").is_some_and(|(_, path)| differing.contains(path) || !staged_too)
            });
            edited.retain(|path| differing.contains(path));
            edited.extend(diff(&["--cached", "--name-only", "--diff-filter=D", &source])?);
        }
        self.files.extend(edited.into_iter().filter(|path| {
            repo.file(path).is_some_and(|file| file.symlink_metadata().is_ok_and(|found| !found.is_dir()))
        }));
        Ok(())
    }

    fn add_cleaned(&mut self, repo: &Repo, choices: &[OsString]) -> anyhow::Result<()> {
        let Some(worktree) = &repo.worktree else { return Ok(()) };
        let listed = exec::output(repo.command()?.args(["clean", "--dry-run"]).args(choices).env("LC_ALL", "C"), b"")?;
        for path in listed.lines().filter_map(|line| line.strip_prefix(b"Would remove ")).map(super::unquote) {
            let root = crate::read::normalized(&repo.call.context.path(bytes::path(&path)));
            let is_generated = |entry: &walkdir::DirEntry| {
                GENERATED.has(entry.file_name().as_encoded_bytes()) && entry.file_type().is_dir()
                    || entry
                        .path()
                        .extension()
                        .is_some_and(|extension| GENERATED_EXTENSIONS.has(extension.as_encoded_bytes()))
            };
            let entries = walkdir::WalkDir::new(root)
                .follow_root_links(false)
                .into_iter()
                .filter_entry(|entry| !is_generated(entry))
                .flatten();
            self.files.extend(
                entries.filter(|entry| entry.file_type().is_file() || entry.path_is_symlink()).filter_map(|entry| {
                    Some(entry.path().strip_prefix(worktree).ok()?.as_os_str().as_encoded_bytes().to_vec())
                }),
            );
        }
        Ok(())
    }

    fn add_stashes(&mut self, repo: &Repo, which: Option<&OsStr>) -> anyhow::Result<()> {
        let wanted =
            which.map(|name| name.to_string_lossy().matches(char::is_numeric).collect::<String>().parse().unwrap_or(0));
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
            if !touched.iter().all(is_there) {
                self.tips.push(Tip { id, commits: 1, held_by: Holder::Stash(message.to_str_lossy().into()) });
            }
        }
        Ok(())
    }

    /// Adds `tip` if it has commits that neither `staying` nor any ref but those `going` has, in any form.
    fn add_tip(
        &mut self,
        repo: &Repo,
        tip: ObjectId,
        going: &[String],
        staying: ObjectId,
        held_by: Holder,
    ) -> anyhow::Result<()> {
        let refs = [repo.refs("refs/heads/")?, repo.refs("refs/remotes/")?, repo.refs("refs/tags/")?].concat();
        let others = refs.iter().filter(|(name, _)| !going.iter().any(|gone| gone.as_bytes() == *name));
        let others: Vec<ObjectId> = others.map(|(_, id)| *id).chain([staying]).collect();
        let commits = only_in(repo, tip, &others)?;
        if !commits.is_empty() && !was_carried_over(repo, &commits, &others)? {
            self.tips.push(Tip { id: tip.to_string(), commits: commits.len(), held_by });
        }
        Ok(())
    }
}

/// For each ref that a push would take commits from, which no other ref there has: its name and, if they are here
/// to be counted, how many.
pub fn dropped_by_push(
    repo: &Repo,
    url: &OsStr,
    updates: &[Update],
    force: Force,
) -> anyhow::Result<Vec<(String, Option<usize>)>> {
    let (objects, id) = (repo.objects(), |hex: &Option<String>| ObjectId::from_hex(hex.as_ref()?.as_bytes()).ok());
    let is_forward = |old: ObjectId, new: Option<ObjectId>| {
        new.is_some_and(|new| objects.has(old) && only_in(repo, old, &[new]).is_ok_and(|left| left.is_empty()))
    };
    let suspects: Vec<&Update> = updates
        .iter()
        .filter(|update| {
            (force != Force::No || update.new.is_none())
                && !id(&update.old).is_some_and(|old| is_forward(old, id(&update.new)))
        })
        .collect();
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    let listed = repo.ask([OsStr::new("ls-remote"), "--symref".as_ref(), "--".as_ref(), url]).unwrap_or_default();
    let default = listed.lines().find_map(|line| line.strip_prefix(b"ref: ")?.strip_suffix(b"\tHEAD"));
    let there: Vec<(ObjectId, &[u8])> = listed
        .lines()
        .filter_map(|line| line.split_once_str("\t"))
        .filter_map(|(id, name)| Some((ObjectId::from_hex(id).ok()?, name)))
        .collect();
    let is_kept = |name: &[u8]| {
        (name.starts_with(b"refs/heads/") || name.starts_with(b"refs/tags/"))
            && !updates.iter().any(|update| name.strip_suffix(b"^{}").unwrap_or(name) == update.name)
    };
    let staying: Vec<ObjectId> = there
        .iter()
        .filter(|(_, name)| is_kept(name))
        .map(|(id, _)| *id)
        .chain(updates.iter().filter_map(|update| id(&update.new)))
        .collect();
    let here: Vec<ObjectId> = staying.iter().copied().filter(|id| objects.has(*id)).collect();
    let mut dropped = Vec::new();
    for update in suspects {
        let Some(old) =
            id(&update.old).or_else(|| there.iter().find(|(_, name)| *name == update.name).map(|(id, _)| *id))
        else {
            continue;
        };
        let is_default = default
            .map_or([&b"refs/heads/main"[..], b"refs/heads/master"].contains(&&update.name[..]), |default| {
                default == update.name
            });
        // Everyone builds on the default branch, so it is no comfort that another one has its commits.
        let kept_in = if is_default { Vec::from_iter(id(&update.new)) } else { here.clone() };
        let commits = objects.has(old).then(|| only_in(repo, old, &kept_in)).transpose()?;
        // A branch that has been merged by squashing is deleted every day.
        let is_safe = (force == Force::WithLease || staying.contains(&old)) && !is_default
            || commits.as_ref().map_or(Ok(false), |commits| {
                anyhow::Ok(commits.is_empty() || update.new.is_none() && was_carried_over(repo, commits, &kept_in)?)
            })?;
        if !is_safe {
            dropped.push((
                update.name.strip_prefix(b"refs/heads/").unwrap_or(&update.name).to_str_lossy().into(),
                commits.map(|commits| commits.len()),
            ));
        }
    }
    Ok(dropped)
}

/// Newest first.
fn only_in(repo: &Repo, tip: ObjectId, others: &[ObjectId]) -> anyhow::Result<Vec<ObjectId>> {
    repo.rev_list(&[], others.iter().fold(format!("{tip}\n"), |lines, other| lines + &format!("^{other}\n")).as_bytes())
}

/// Whether `others` have the same changes as `commits`, one by one or all in one.
fn was_carried_over(repo: &Repo, commits: &[ObjectId], others: &[ObjectId]) -> anyhow::Result<bool> {
    let ids_of = |patches: Vec<u8>| {
        let listed = exec::output(repo.command()?.args(["patch-id", "--stable"]), &patches)?;
        anyhow::Ok(listed.lines().filter_map(|line| Some(line.fields().next()?.to_vec())).collect::<HashSet<_>>())
    };
    let log = |revisions: String, depth: &str| {
        let options = [
            "log",
            "--stdin",
            "--patch",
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
    Ok([each, as_one(&[&format!("{oldest}^")]), as_one(&["--merge-base", "HEAD"])]
        .iter()
        .any(|ours| !ours.is_empty() && ours.is_subset(&theirs)))
}

fn names(listed: &[u8]) -> Vec<Vec<u8>> {
    listed.split_str("\0").filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect()
}
