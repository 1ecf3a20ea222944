//! The work that a git step would throw away, after what the steps before it have saved or undone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::git::loss::Loss;
use crate::git::{Repo, covers};
use crate::hook::call::Call;
use crate::hook::repository::{GitStep, Refs, branches};
use crate::model::effect::{Discard, Effect, Rewrite};
use crate::shell::Value;
use crate::sys::bytes;
use crate::sys::errors::Harmless;

/// How many branches are tried for a name that is not known.
const MOST_TRIED: usize = 40;

/// What the earlier steps have done to one repository.
#[derive(Default)]
pub struct Earlier {
    pub refs: Refs,
    chain: usize,
    /// The paths whose changes have been staged, committed and stashed.
    staged: Vec<(PathBuf, Taken)>,
    committed: Vec<(PathBuf, Taken)>,
    stashed: Vec<(PathBuf, Taken)>,
    /// The branch that alone has the new commit, and whether a later step runs even if a hook refuses that commit.
    committed_on: Option<Value>,
    may_lack_commit: bool,
    /// The revisions that have been merged or pushed by steps that must have succeeded.
    kept: Vec<Value>,
    deleted: Vec<OsString>,
    is_unstaged: bool,
    /// The branch whose commits a reset has turned into changes.
    unwound: Option<Value>,
    last_stash: LastStash,
    has_dropped_stash: bool,
    has_discarded: bool,
    /// Whether branches are picked from a list of merged ones.
    lists_merged: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Taken {
    Edits,
    NewFilesToo,
    EvenIgnored,
}

#[derive(Default, PartialEq)]
enum LastStash {
    #[default]
    AsNow,
    /// Its changes are in the working tree too.
    Applied,
    /// Its changes are only in the working tree.
    Popped,
}

impl Earlier {
    /// The steps so far may have failed, unless this one runs only if they have not.
    pub fn come_to(&mut self, step: &GitStep) {
        if std::mem::replace(&mut self.chain, step.chain) != step.chain {
            self.kept.clear();
            self.may_lack_commit = !self.committed.is_empty();
            if self.last_stash == LastStash::Applied {
                self.last_stash = LastStash::AsNow;
            }
        }
    }

    /// For a step that may not have run. Whatever it would save is still at risk.
    pub fn note_unless_saving(&mut self, step: &GitStep, effects: &[Effect]) {
        let saves = match (&*step.command, step.verb()) {
            ("stash", verb) => matches!(verb, b"" | b"push" | b"save" | b"apply"),
            (command, _) => ["add", "commit", "push", "merge", "cherry-pick", "tag", "branch"].contains(&command),
        };
        if !saves || effects.iter().any(|effect| matches!(effect, Effect::Discard(_, Discard::Branches { .. }))) {
            self.note(step, effects);
        }
    }

    pub fn note(&mut self, step: &GitStep, effects: &[Effect]) {
        let (has, branch) = (|names| step.options.has(names), || self.refs.branch(step.git.as_ref()?));
        match (&*step.command, step.verb()) {
            _ if has(&["--dry-run", "--patch", "--abort"]) => {}
            ("add" | "stage", _) if !has(&["-n", "-p"]) => self.staged.extend(named(
                step,
                0,
                if has(&["-u", "--update"]) { Taken::Edits } else { Taken::NewFilesToo },
            )),
            ("commit", _) => {
                self.committed_on = if self.stashed.is_empty() { branch() } else { None };
                if has(&["-a", "--all"]) || step.words.len() + step.paths.len() > 0 {
                    self.staged.extend(named(step, 0, Taken::Edits));
                }
                self.committed.append(&mut self.staged);
            }
            ("stash", b"" | b"push" | b"save") if !has(&["-p", "-S", "--staged"]) => self.note_stashing(step),
            ("stash", b"apply") => self.last_stash = LastStash::Applied,
            ("stash", b"pop" | b"drop" | b"clear" | b"branch") if !self.stashed.is_empty() => {
                (self.stashed, self.last_stash) = Default::default()
            }
            ("stash", b"pop") => (self.last_stash, self.has_dropped_stash) = (LastStash::Popped, true),
            ("stash", b"drop" | b"clear") => (self.last_stash, self.has_dropped_stash) = (LastStash::AsNow, true),
            ("reset", _) if !has(&["--hard", "--keep", "--merge"]) => {
                if step.lone_revision().is_some_and(|revision| revision != "HEAD") {
                    self.unwound = if self.committed.is_empty() { branch() } else { None };
                    self.committed.clear();
                }
                (self.is_unstaged, self.staged) = (true, Vec::new());
            }
            ("restore" | "rm", _) if has(&["-S", "--staged", "--cached"]) => {
                (self.is_unstaged, self.staged) = (true, Vec::new())
            }
            ("push", _) if has(&["-n", "-d", "--delete"]) => {}
            ("push" | "merge" | "cherry-pick", _) => {
                let named = &step.words[usize::from(step.command == "push").min(step.words.len())..];
                let source = |word: &Value| word.replace(b"..", &"+".into()).split(b":").first()?.split(b"+").pop();
                let sources = named.iter().filter_map(source).chain(named.is_empty().then(|| "HEAD".into()));
                self.kept.extend(sources.map(|source| self.refs.revision(&source)));
                self.committed_on = None;
            }
            ("branch" | "for-each-ref", _) if has(&["--merged"]) => self.lists_merged = true,
            ("branch" | "tag", [_, ..]) if !has(&["-d", "-D", "--delete"]) => self.committed_on = None,
            _ => {}
        }
        for effect in effects {
            match effect {
                Effect::Discard(_, Discard::Branches { names, moved_to: None }) => {
                    self.deleted.extend(names.iter().cloned())
                }
                Effect::Discard(_, Discard::Everything { .. } | Discard::Paths { .. } | Discard::Untracked(_)) => {
                    self.has_discarded = true
                }
                _ => {}
            }
        }
        self.refs.note(step);
    }

    fn note_stashing(&mut self, step: &GitStep) {
        let taken = if step.options.has(&["-a", "--all"]) {
            Taken::EvenIgnored
        } else if step.options.has(&["-u", "--include-untracked"]) {
            Taken::NewFilesToo
        } else {
            Taken::Edits
        };
        self.stashed.append(&mut self.staged);
        self.stashed.extend(named(step, if step.verb() == b"save" { usize::MAX } else { 1 }, taken));
        self.last_stash = LastStash::AsNow;
    }

    pub fn has_set_aside(&self, folder: &Path) -> bool {
        self.committed.iter().chain(&self.stashed).any(|(path, _)| covers(path, folder))
    }

    /// `discard` has the placeholders of `call` in it.
    pub fn loss(&self, repo: &Repo, call: &Call, discard: &Discard) -> anyhow::Result<Loss> {
        let revision = |word: &OsString| self.refs.revision(&call.value(word));
        let branch = self.refs.branch(&repo.call);
        let mut loss = match discard {
            Discard::Everything { target, moves_branch } => {
                let target = revision(target.as_ref().unwrap_or(&"HEAD".into()));
                let moves = *moves_branch && target != self.refs.revision(&"HEAD".into());
                let files =
                    Discard::Everything { target: known(&target), moves_branch: *moves_branch && branch.is_none() };
                let moved = if moves { Vec::from_iter(branch) } else { Vec::new() };
                let on_branches = self.of_branches(repo, &moved, &target)?;
                self.of_files(repo, &files, self.drops_commit(&moved))?
                    .and(self.of_new_files(repo, &self.staged)?)
                    .and(on_branches)
            }
            Discard::Paths { paths, source, staged_too, may_be_branch } => {
                let (paths, source) =
                    (widened(repo, call, paths), source.as_ref().and_then(|source| known(&revision(source))));
                let files = Discard::Paths {
                    paths,
                    source,
                    staged_too: *staged_too || self.is_unstaged,
                    may_be_branch: *may_be_branch,
                };
                self.of_files(repo, &files, false)?
            }
            Discard::Untracked(choices) => {
                let (options, paths) =
                    choices.split_at(choices.iter().position(|word| word == "--").map_or(0, |at| at + 1));
                // An exclusion that is not known may spare nothing.
                let options = options.iter().filter(|option| call.value(option).known().is_some()).cloned();
                let loss = self.of_files(
                    repo,
                    &Discard::Untracked(options.chain(widened(repo, call, paths)).collect()),
                    false,
                )?;
                if self.is_unstaged { loss.and(new_in_index(repo)?) } else { loss }
            }
            Discard::History(rewrite) => {
                let is_known = discard.words().iter().all(|word| call.value(word).known().is_some());
                let rewrite = if is_known { rewrite.clone() } else { Rewrite::FilterBranch(vec!["--all".into()]) };
                // A stash or a commit is rewritten with the rest, so neither sets anything aside.
                let mut loss = Loss::of(repo, &Discard::History(rewrite))?;
                if !self.committed.is_empty() && self.committed_on.is_some() {
                    loss = loss.and(self.of_taken(repo, &self.committed)?);
                }
                return Ok(loss);
            }
            Discard::Unasked(_) => return Ok(Loss::default()),
            Discard::Stashes(which) => {
                return self.of_stashes(repo, which.as_ref().and_then(|which| known(&call.value(which))));
            }
            Discard::Branches { names, moved_to } => {
                let names: Vec<Value> = names.iter().flat_map(|name| self.meant_by(repo, &call.value(name))).collect();
                return self.of_branches(repo, &names, &revision(moved_to.as_ref().unwrap_or(&"HEAD".into())));
            }
        };
        if self.last_stash == LastStash::Popped
            && self.committed.is_empty()
            && !matches!(discard, Discard::Untracked(_))
        {
            loss.add_stashes(repo, Some("0".as_ref()))?;
        }
        Ok(loss.and(self.of_unwound(repo)?))
    }

    /// Less what has been set aside.
    fn of_files(&self, repo: &Repo, discard: &Discard, drops_commit: bool) -> anyhow::Result<Loss> {
        let mut aside: Vec<_> = self.stashed.iter().collect();
        if !(drops_commit || self.may_lack_commit && may_refuse_commits(repo)?) {
            aside.extend(&self.committed);
        }
        if matches!(discard, Discard::Paths { staged_too: false, .. } | Discard::Untracked(_)) {
            aside.extend(&self.staged);
        }
        let needed = match discard {
            Discard::Untracked(_) if discard.takes_ignored() => Taken::EvenIgnored,
            Discard::Untracked(_) => Taken::NewFilesToo,
            _ => Taken::Edits,
        };
        let is_aside = |file: PathBuf| aside.iter().any(|(path, taken)| *taken >= needed && covers(path, &file));
        let is_at_risk = |path: &[u8]| !repo.file(path).is_some_and(is_aside);
        let mut loss = Loss::of(repo, discard)?;
        loss.files.retain(|path| is_at_risk(path));
        loss.staged.retain(|line| line.split_once_str("\t").is_some_and(|(_, path)| is_at_risk(path)));
        if !self.has_dropped_stash && self.deleted.is_empty() {
            loss.leave_out_what_commits_hold(repo)?;
        }
        Ok(loss)
    }

    /// The files that are new now, and that go with the paths that took them in.
    fn of_new_files(&self, repo: &Repo, taken: &[(PathBuf, Taken)]) -> anyhow::Result<Loss> {
        let paths: Vec<OsString> =
            taken.iter().filter(|(_, taken)| *taken > Taken::Edits).map(|(path, _)| path.into()).collect();
        if paths.is_empty() {
            return Ok(Loss::default());
        }
        Loss::of(repo, &Discard::Untracked(["-f", "-d", "--"].map(OsString::from).into_iter().chain(paths).collect()))
    }

    /// All the changes that a new commit or stash has taken.
    fn of_taken(&self, repo: &Repo, taken: &[(PathBuf, Taken)]) -> anyhow::Result<Loss> {
        let paths: Vec<OsString> = taken.iter().map(|(path, _)| path.into()).collect();
        let edits = Loss::of(repo, &Discard::Paths { paths, source: None, staged_too: true, may_be_branch: false })?;
        Ok(edits.and(self.of_new_files(repo, taken)?))
    }

    fn drops_commit(&self, going: &[Value]) -> bool {
        self.committed_on.as_ref().is_some_and(|branch| going.contains(branch))
    }

    fn of_branches(&self, repo: &Repo, going: &[Value], staying: &Value) -> anyhow::Result<Loss> {
        if going.is_empty() {
            return Ok(Loss::default());
        }
        let mut loss = if self.drops_commit(going) { self.of_taken(repo, &self.committed)? } else { Loss::default() };
        let names: Vec<OsString> =
            going.iter().chain(&self.refs.renamed).filter_map(known).chain(self.deleted.iter().cloned()).collect();
        let is_going = |full: &Value| names.iter().any(|name| *full == *format!("refs/heads/{}", name.display()));
        let made = self.refs.made.iter().filter(|(name, _)| !is_going(name)).map(|(_, revision)| revision);
        let staying: Vec<OsString> = made.chain(&self.kept).chain([staying]).filter_map(known).collect();
        loss.add_branches(repo, &names, &staying)?;
        Ok(loss)
    }

    fn of_unwound(&self, repo: &Repo) -> anyhow::Result<Loss> {
        self.of_branches(repo, self.unwound.as_slice(), &self.refs.revision(&"HEAD".into()))
    }

    fn of_stashes(&self, repo: &Repo, which: Option<OsString>) -> anyhow::Result<Loss> {
        let is_newest = which.as_ref().is_some_and(|which| which == "0" || which == "stash@{0}");
        if is_newest && self.last_stash == LastStash::Applied && !self.has_discarded {
            return Ok(Loss::default());
        }
        let mut loss = Loss::default();
        if !self.stashed.is_empty() && (is_newest || which.is_none()) {
            loss = self.of_taken(repo, &self.stashed)?.and(self.of_unwound(repo)?);
        }
        // With nothing to stash, no stash is made, and an older one is dropped in its place.
        if is_newest && !loss.is_empty() {
            return Ok(loss);
        }
        if !self.has_dropped_stash && !self.has_discarded && self.stashed.is_empty() {
            return Loss::of(repo, &Discard::Stashes(which));
        }
        loss.add_stashes(repo, if self.has_dropped_stash { None } else { which.as_deref() })?;
        Ok(loss)
    }

    /// A computed list of branches is taken to spare the main and the checked-out one.
    fn meant_by(&self, repo: &Repo, name: &Value) -> Vec<Value> {
        if name.known().is_some() {
            return vec![self.refs.name(name)];
        }
        let spared = ["main".into(), "master".into(), self.refs.branch(&repo.call).unwrap_or_default()];
        let picks_gone =
            name.sources().any(|piece| matches!(piece, crate::shell::Piece::Text(text) if text.contains_str("gone")));
        let has_upstream = |branch: &Value| {
            repo.setting(&format!("branch.{branch}.merge")).ok_because("it may then be meant") != Some(None)
        };
        let may_be_meant = |branch: &Value| {
            branch.beginning().starts_with(name.beginning())
                && !spared.contains(branch)
                && (!picks_gone || has_upstream(branch))
        };
        if self.lists_merged {
            Vec::new()
        } else {
            branches(&repo.call).into_iter().filter(may_be_meant).take(MOST_TRIED).collect()
        }
    }
}

/// The paths that follow `skipped` other words. None at all stands for the whole working tree.
fn named(step: &GitStep, skipped: usize, taken: Taken) -> Vec<(PathBuf, Taken)> {
    let words: Vec<&Value> = step.words.iter().skip(skipped).chain(&step.paths).collect();
    match words[..] {
        [] => vec![(step.top(), taken)],
        [only] if only == ":/" => vec![(step.top(), taken)],
        // What such a pathspec leaves out is git's own to say.
        _ if words.iter().any(|word| word.beginning().starts_with(b":")) => Vec::new(),
        _ => words.iter().filter_map(|word| Some((step.locate(word).exact()?.into(), taken))).collect(),
    }
}

/// A name that is not known may be any that begins the same.
fn widened(repo: &Repo, call: &Call, paths: &[OsString]) -> Vec<OsString> {
    let widen = |path: &OsString| match call.value(path) {
        path if let Some(path) = known(&path) => path,
        // A star might not match everything there.
        _ if repo.alters_pathspecs() => ":/".into(),
        path => bytes::os(&[path.beginning(), b"*"].concat()).into(),
    };
    paths.iter().map(widen).collect()
}

/// The files that only the index keeps from a `clean`.
fn new_in_index(repo: &Repo) -> anyhow::Result<Loss> {
    let listed =
        repo.ask(["diff", "--cached", "--name-only", "--no-relative", "--no-renames", "--diff-filter=A", "-z"])?;
    Ok(Loss {
        files: listed.split_str("\0").filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect(),
        ..Loss::default()
    })
}

fn may_refuse_commits(repo: &Repo) -> anyhow::Result<bool> {
    Ok(repo.hook("pre-commit")?.is_some() || repo.hook("commit-msg")?.is_some())
}

fn known(word: &Value) -> Option<OsString> {
    word.known().map(|text| bytes::os(text).into())
}
