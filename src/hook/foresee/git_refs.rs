//! Where branches and tags will be after the earlier steps of a command.

use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;

use super::git_words::GitWords;
use crate::model::effect::{Discard, Effect, Prospect};

/// With no other options than these, `branch`, `tag` and `push` give a revision a second name.
const KEEPING: &[&str] = &[
    "-f",
    "-q",
    "-u",
    "-a",
    "-m",
    "--force",
    "--quiet",
    "--set-upstream",
    "--force-with-lease",
    "--no-verify",
    "-F",
    "-s",
    "--annotate",
    "--message",
    "--track",
];
/// With one of these, `branch` and `tag` make no ref.
const NOT_MAKING: &[&str] = &[
    "-l",
    "--list",
    "-d",
    "-D",
    "--delete",
    "-r",
    "-v",
    "-n",
    "--contains",
    "--no-contains",
    "--merged",
    "--no-merged",
    "--points-at",
    "-u",
    "--set-upstream-to",
    "--unset-upstream",
    "--edit-description",
];
const NEW_BRANCH: &[&str] = &["-b", "-B", "-c", "-C", "-qb", "-qc", "--create", "--orphan"];

#[derive(Default)]
pub struct Refs {
    pub prospect: Prospect,
    /// The branch that was checked out before the last switch, which `-` then names.
    pub previous: Option<OsString>,
    /// The revision that a reset has put under the changes that were committed.
    pub reset_to: Option<OsString>,
    /// Those of the kept revisions that are kept only if a push or a merge succeeds.
    unsure: Vec<OsString>,
    merged: Vec<OsString>,
    /// The revisions that files have been taken from, which count once there is a commit.
    taken_from: Vec<OsString>,
    pops_new_stash: bool,
}

impl Refs {
    pub fn note(&mut self, git: &GitWords, effects: &[Effect], has_new_stash: bool) {
        self.note_kept(git, has_new_stash);
        self.note_made(git);
        self.note_checkout(git);
        self.prospect.has_fetched |= matches!(git.command, b"fetch" | b"pull" | b"remote");
        for effect in effects {
            match effect {
                Effect::Discard(_, Discard::Branches { names, moved_to: None }) => {
                    self.prospect.deleted.extend(names.clone())
                }
                Effect::Discard(_, Discard::Stashes(_)) => self.prospect.deleted.push("stash".into()),
                Effect::Discard(_, Discard::Everything { .. } | Discard::Paths { .. } | Discard::Untracked(_)) => {
                    self.prospect.has_discarded = true
                }
                _ => {}
            }
        }
    }

    /// For when the steps so far may have failed.
    pub fn doubt(&mut self) {
        self.prospect.kept.retain(|kept| !self.unsure.contains(kept));
        self.prospect.pushed.clear();
        self.unsure.clear();
        self.merged.clear();
    }

    /// Which revisions get a second name, and which may go out with a later push.
    fn note_kept(&mut self, git: &GitWords, has_new_stash: bool) {
        let only_looks = git.has(&["-d", "-D", "--delete", "--list", "-l", "--abort", "--dry-run"]);
        let is_other =
            |arg: &OsString| arg.as_encoded_bytes().starts_with(b"-") && !KEEPING.iter().any(|option| arg == option);
        let head = OsStr::new("HEAD");
        let kept = match (git.command, &git.words[..]) {
            (b"branch" | b"tag" | b"push", _) if git.args.iter().any(is_other) => Vec::new(),
            (b"branch", _) if git.has(&["-m", "-a", "-u"]) => Vec::new(),
            (b"branch" | b"tag", [_]) | (b"push", [] | [_]) => vec![head],
            (b"checkout" | b"switch", [_]) if git.has(NEW_BRANCH) => vec![head],
            (b"branch" | b"tag" | b"push", [_, revisions @ ..]) | (b"merge", revisions) => revisions.to_vec(),
            (b"cherry-pick", [range]) => {
                Vec::from_iter(range.to_str().and_then(|range| Some(range.split_once("..")?.1.as_ref())))
            }
            _ => Vec::new(),
        };
        let source_of = |refspec: &OsStr| {
            let source = refspec.as_encoded_bytes().split_str(":").next().unwrap_or_default();
            self.prospect.revision(crate::sys::bytes::os(source.strip_prefix(b"+").unwrap_or(source)))
        };
        let kept: Vec<OsString> = kept.into_iter().map(source_of).collect();
        let prospect = &mut self.prospect;
        if matches!(git.command, b"push" | b"merge" | b"cherry-pick") {
            self.unsure.extend(kept.iter().filter(|kept| !prospect.kept.contains(kept)).cloned());
        }
        match (git.command, &git.words[..], &kept[..]) {
            (b"push", words, [_, ..]) => {
                let named =
                    words.get(1).and_then(|refspec| refspec.to_str()?.trim_start_matches(['+']).rsplit(':').next());
                let branch = named
                    .filter(|name| *name != "HEAD")
                    .map(|name| name.trim_start_matches("refs/heads/").into())
                    .or(prospect.branch.clone());
                let revisions = self.merged.iter().chain(&kept[..1]);
                prospect.pushed.extend(revisions.map(|revision| (branch.clone(), revision.clone())));
            }
            (b"merge", ..) => self.merged.extend(kept.iter().cloned()),
            _ => {}
        }
        prospect.kept.extend(kept);
        if matches!(git.command, b"branch" | b"for-each-ref") && !only_looks {
            prospect.lists_upstreams = git
                .args
                .iter()
                .any(|arg| arg == "-vv" || arg == "-v" || arg.as_encoded_bytes().contains_str("upstream:track"));
        }
        match (git.command, &git.words[..]) {
            _ if only_looks => {}
            (b"merge" | b"cherry-pick" | b"rebase" | b"revert", _) => prospect.named.extend(git.args.iter().cloned()),
            (b"pull", [from, ..]) if matches!(from.as_encoded_bytes(), [b'.' | b'/', ..]) => {
                prospect.named.extend(git.args.iter().cloned())
            }
            (b"commit", _) => {
                // With nothing to stash, no stash is made, and an older one is popped in its place.
                let pops_older = std::mem::take(&mut self.pops_new_stash) && !crate::git::has_edits(&git.folder);
                prospect.named.extend(self.taken_from.drain(..).chain(pops_older.then(|| "refs/stash".into())));
            }
            (b"stash", [verb]) if (*verb == "pop" || *verb == "apply") && has_new_stash => self.pops_new_stash = true,
            (b"checkout", [source, rest @ ..]) if !git.has(NEW_BRANCH) && rest.len() + git.paths.len() > 0 => {
                self.taken_from.extend((!git.path(source).exists()).then(|| source.into()))
            }
            (b"restore", _) => self.taken_from.extend(git.value(&["--source", "-s"]).map(Into::into)),
            (b"stash", [verb, which @ ..]) if (*verb == "pop" || *verb == "apply") && !has_new_stash => {
                self.taken_from.push(which.first().copied().unwrap_or("refs/stash".as_ref()).into())
            }
            _ => {}
        }
    }

    fn note_made(&mut self, git: &GitWords) {
        let only_lists = git
            .args
            .iter()
            .filter_map(|arg| arg.to_str()?.split('=').next())
            .any(|option| NOT_MAKING.contains(&option));
        let (kind, name, at) = match (git.command, &git.words[..]) {
            _ if only_lists => return,
            (b"branch", [old, new]) if git.has(&["-m", "-M", "--move", "-c", "-C", "--copy"]) => ("heads", *new, *old),
            (b"branch", [name, at @ ..]) if !git.has(&["-a"]) => {
                ("heads", *name, at.last().copied().unwrap_or("HEAD".as_ref()))
            }
            (b"tag", [name, at @ ..]) => ("tags", *name, at.last().copied().unwrap_or("HEAD".as_ref())),
            _ => return,
        };
        let made = ([format!("refs/{kind}/").as_bytes(), name.as_encoded_bytes()].concat(), self.prospect.revision(at));
        self.prospect.made.push(made);
    }

    fn note_checkout(&mut self, git: &GitWords) {
        let (before, prospect) = (self.prospect.branch.clone(), &mut self.prospect);
        match (git.command, &git.words[..]) {
            // The amended commit is judged as a commit.
            (b"commit", _) if git.has(&["--amend"]) => prospect.tip = Some(prospect.revision("HEAD^".as_ref())),
            (b"reset", [revision]) if git.paths.is_empty() && !git.path(revision).exists() => {
                prospect.tip = Some(prospect.revision(revision));
                self.reset_to = prospect.tip.clone().filter(|_| !git.has(&["--hard", "--keep", "--merge"]));
            }
            (b"checkout" | b"switch", [name, start @ ..]) if git.has(NEW_BRANCH) => {
                prospect.tip = start.first().map(|start| prospect.revision(start)).or(prospect.tip.take());
                prospect.branch = Some(name.into());
                prospect.is_orphan |= git.has(&["--orphan"]) && start.is_empty();
            }
            (b"branch", [name]) if git.has(&["-m", "-M", "--move"]) => {
                (prospect.tip, prospect.branch) = (Some(prospect.head().into()), Some(name.into()));
            }
            (b"checkout" | b"switch", [name]) if git.is_branch(name) => {
                (prospect.tip, prospect.branch) = (Some(prospect.revision(name)), Some(name.into()));
                prospect.is_orphan = false;
            }
            _ => {}
        }
        if prospect.branch != before {
            self.previous =
                before.or_else(|| Some(crate::sys::bytes::os(&crate::git::branches_at(&git.folder)?.current?).into()));
        }
    }
}
