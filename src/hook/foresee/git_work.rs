//! Where uncommitted work will be when a later git step comes to throw some away.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::git_words::GitWords;
use crate::hook::hazard;
use crate::model::effect::{Discard, Effect, Invocation, Prospect, Tool, UNKNOWN};
use crate::model::hazard::Hazard;

#[derive(Default)]
pub struct Work {
    /// What has been staged or unstaged since the last commit or stash, and what those have set aside.
    staged: Cover,
    aside: Cover,
    /// Whether there is a new commit, and whether only the checked-out branch has it.
    has_committed: bool,
    is_only_on_branch: bool,
    /// The branch that it is on, if an earlier step names that and none has taken the commit elsewhere.
    committed_on: Option<OsString>,
    /// Whether a later step runs even if a hook refuses the commit.
    may_lack_commit: bool,
    is_unstaged: bool,
    /// The revision that a reset has left the changes on top of, with their paths and whether they are still staged.
    unwound: Option<(OsString, Vec<OsString>, bool)>,
    /// How many of the older stashes have gone.
    dropped: usize,
    /// The stash that an earlier step makes, as the discards that would lose the same.
    new_stash: Option<Vec<Discard>>,
    /// The numbers of an older stash that has been applied, and of one that is only in the working tree by now.
    applied: Option<String>,
    popped: Option<String>,
    /// Whether branches are picked from a list of merged ones.
    lists_merged: bool,
}

/// What has been taken at and below each path, in order. Taking nothing undoes what came before.
#[derive(Default)]
struct Cover(Vec<(PathBuf, Taken)>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Taken {
    Nothing,
    Edits,
    NewFilesToo,
    EvenIgnored,
}

impl Work {
    pub fn hazards_of(&self, call: &Invocation, effects: &[Effect], prospect: &Prospect) -> Vec<Hazard> {
        let is_aside = |folder: &Path| self.aside.at(folder) > Taken::Nothing;
        let mut hazards = if call.tool == Tool::Git { hazard::git::of_call(call, &is_aside) } else { Vec::new() };
        for effect in effects {
            let Effect::Discard(git, discard) = effect else { continue };
            let spares_staged = matches!(discard, Discard::Paths { staged_too: false, .. } | Discard::Untracked(_));
            let lost = |discards: &[Discard], aside: &Cover| {
                let taken =
                    |file: &Path| aside.at(file).max(if spares_staged { self.staged.at(file) } else { Taken::Nothing });
                let of_one = |discard| {
                    hazard::git::of_discard(call, git, discard, prospect, &|file| taken(file) >= taken_by(discard))
                };
                discards.iter().filter_map(of_one).collect::<Vec<_>>()
            };
            let nothing = Cover::default();
            let (discards, all_is_lost) = self.as_things_are_now(discard.clone());
            let all_is_lost = all_is_lost || self.may_lack_commit && hazard::git::may_refuse_commits(git);
            let mut found = lost(&discards, if all_is_lost { &nothing } else { &self.aside });
            // With nothing to stash, no stash is made, and an older one is dropped in its place.
            if found.is_empty()
                && matches!(discard, Discard::Stashes(_))
                && !discards.is_empty()
                && self.new_stash.is_some()
            {
                found = lost(std::slice::from_ref(discard), &nothing);
            }
            hazards.extend(found);
        }
        hazards
    }

    pub fn note(&mut self, git: &GitWords, effects: &[Effect], prospect: &Prospect) {
        let verb = git.words.first().map_or(&[][..], |word| word.as_encoded_bytes());
        let unstaged = git.unstaged();
        self.is_unstaged |= git.command != b"rm" && !unstaged.is_empty();
        self.note_unwinding(git, &unstaged, !effects.is_empty(), prospect);
        match git.command {
            b"commit" => self.committed_on.clone_from(&prospect.branch),
            b"merge" | b"push" | b"cherry-pick" | b"rebase" | b"tag" | b"format-patch" => self.committed_on = None,
            _ => {}
        }
        self.staged.0.extend(unstaged.into_iter().map(|path| (path, Taken::Nothing)));
        match (git.command, verb) {
            (b"stash", b"apply" | b"pop" | b"drop" | b"clear") => self.note_unstashing(git, verb),
            (b"stash", b"" | b"push" | b"save") => self.note_stashing(git),
            (b"add" | b"stage", _) if !git.has_flag(b'n', "--dry-run") && !git.has_flag(b'p', "--patch") => {
                let taken = if git.has_flag(b'u', "--update") { Taken::Edits } else { Taken::NewFilesToo };
                self.staged.add(git, git.named(0), taken);
            }
            (b"commit", _) => {
                (self.has_committed, self.is_only_on_branch) = (true, self.new_stash.is_none());
                if git.has_flag(b'a', "--all") || !git.named(0).is_empty() {
                    self.staged.add(git, git.named(0), Taken::Edits);
                }
                self.aside.0.append(&mut self.staged.0);
            }
            (b"branch" | b"for-each-ref", _) if !git.has_flag(b'D', "--delete") && !git.has_flag(b'd', "--delete") => {
                self.lists_merged = git.args.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"--merged"));
                self.is_only_on_branch &= verb.is_empty();
            }
            (b"tag" | b"checkout" | b"switch", [_, ..]) | (b"push", _) => self.is_only_on_branch = false,
            (b"reset", _) if git.has(&["--hard"]) => self.applied = None,
            // The new commit is taken apart again.
            (b"reset", [b'H', b'E', b'A', b'D', _, ..]) if self.is_only_on_branch => {
                (self.aside, self.has_committed) = Default::default()
            }
            _ => {}
        }
    }

    /// For when the steps so far may have failed.
    pub fn doubt(&mut self) {
        self.applied = None;
        self.may_lack_commit = self.has_committed && self.new_stash.is_none();
    }

    pub fn has_new_stash(&self) -> bool {
        self.new_stash.is_some()
    }

    fn note_unwinding(&mut self, git: &GitWords, unstaged: &[PathBuf], discards: bool, prospect: &Prospect) {
        let paths = || unstaged.iter().map(Into::into).collect();
        match (git.command, &git.words[..]) {
            (b"reset", _) if discards || git.has(&["--keep", "--merge"]) => self.unwound = None,
            (b"reset", [revision]) if git.paths.is_empty() && !git.path(revision).exists() && !self.has_committed => {
                self.unwound = Some((prospect.revision(revision), vec![":/".into()], git.has(&["--soft"])))
            }
            _ if !unstaged.is_empty() && self.unwound.is_none() => self.unwound = Some(("HEAD".into(), paths(), false)),
            _ => {}
        }
    }

    fn note_stashing(&mut self, git: &GitWords) {
        let paths = if git.words.first().is_some_and(|verb| *verb == "save") { Vec::new() } else { git.named(1) };
        let taken = match () {
            () if git.has_flag(b'p', "--patch") || git.has_flag(b'S', "--staged") => return,
            () if git.has_flag(b'a', "--all") => Taken::EvenIgnored,
            () if git.has_flag(b'u', "--include-untracked") => Taken::NewFilesToo,
            () => Taken::Edits,
        };
        let pathspecs: Vec<OsString> =
            paths.iter().map(Into::into).chain(paths.is_empty().then(|| ":/".into())).collect();
        let new_files = (taken > Taken::Edits).then(|| cleaning(pathspecs.clone()));
        let edits = Discard::Paths { paths: pathspecs, source: None, staged_too: true, may_be_branch: false };
        let unwound = self.unwound.clone().map(|(base, paths, _)| Discard::Since { base, paths, kinds: "M" });
        self.new_stash = Some([edits].into_iter().chain(new_files).chain(unwound).collect());
        if paths.is_empty() {
            self.aside.0.append(&mut self.staged.0);
        }
        self.aside.add(git, paths, taken);
        self.popped = None;
    }

    fn note_unstashing(&mut self, git: &GitWords, verb: &[u8]) {
        let number = number_of(git.words.get(1).copied().unwrap_or_default());
        self.dropped += usize::from(verb != b"apply" && self.new_stash.is_none());
        match (verb, &mut self.new_stash) {
            (b"apply", Some(only_there)) => only_there.clear(),
            (b"apply", None) => self.applied = Some(number),
            (b"pop", None) => self.popped = Some(number),
            _ => (self.new_stash, self.applied, self.aside) = Default::default(),
        }
    }

    /// What would lose the same if it ran now, and whether what was set aside goes too.
    fn as_things_are_now(&self, mut discard: Discard) -> (Vec<Discard>, bool) {
        let takes_edits = matches!(discard, Discard::Everything { .. } | Discard::Paths { .. });
        let popped = self.popped.as_ref().filter(|_| takes_edits && !self.has_committed);
        let mut also = Vec::from_iter(popped.map(|number| Discard::Stashes(Some(format!("0{number}").into()))));
        also.extend(self.unwound.clone().and_then(|(base, unwound, is_staged)| match &discard {
            Discard::Everything { .. } => {
                Some(Discard::Since { base, paths: unwound, kinds: if is_staged { "AM" } else { "M" } })
            }
            Discard::Paths { paths, .. } if !is_staged && base != "HEAD" => {
                Some(Discard::Since { base, paths: paths.clone(), kinds: "M" })
            }
            Discard::Untracked(choices)
                if !is_staged && choices.last().is_some_and(|last| last == "--" || last == ".") =>
            {
                Some(Discard::Since { base, paths: unwound, kinds: "A" })
            }
            _ => None,
        }));
        let mut drops_commit = false;
        match &mut discard {
            Discard::Everything { target, moves_branch } => {
                let stays = target.as_ref().is_none_or(|target| target == "HEAD");
                drops_commit = *moves_branch && self.is_only_on_branch && !stays;
                // New files that have been staged go too.
                let tracked = self.staged.0.iter().chain(self.aside.0.iter().filter(|_| drops_commit));
                let new: Vec<OsString> =
                    tracked.filter(|(_, taken)| *taken > Taken::Edits).map(|(path, _)| path.into()).collect();
                also.extend((!new.is_empty() && !self.is_unstaged).then(|| cleaning(new)));
                if self.has_committed && stays && !self.is_unstaged {
                    discard = Discard::Paths {
                        paths: vec![":/".into()],
                        source: None,
                        staged_too: false,
                        may_be_branch: false,
                    };
                }
            }
            Discard::Paths { staged_too, .. } => *staged_too |= self.is_unstaged,
            Discard::Branches { names, .. } => {
                drops_commit = self.committed_on.as_ref().is_some_and(|branch| names.contains(branch));
                also.extend(drops_commit.then_some(Discard::Everything { target: None, moves_branch: false }));
                names.retain(|name| !(self.lists_merged && name.as_encoded_bytes().contains(&UNKNOWN)))
            }
            Discard::Stashes(which) => {
                let number = which.as_deref().map(number_of);
                let new = self.new_stash.clone().filter(|_| number.as_ref().is_none_or(String::is_empty));
                if let Some(number) = number.as_ref().filter(|_| self.dropped > 0) {
                    *which = Some((crate::sys::text::parsed(number).unwrap_or(0) + self.dropped).to_string().into());
                }
                let spares_old = number.is_some() && (new.is_some() || number == self.applied);
                return (new.into_iter().flatten().chain((!spares_old).then_some(discard)).collect(), true);
            }
            Discard::Untracked(_) | Discard::Since { .. } => {}
        }
        ([discard].into_iter().chain(also).collect(), drops_commit)
    }
}

impl Cover {
    /// No pathspec at all stands for the whole working tree.
    fn add(&mut self, git: &GitWords, pathspecs: Vec<&OsStr>, taken: Taken) {
        let excluded = |pathspec: &OsStr| {
            let path = [":!", ":^", ":(exclude)"].iter().find_map(|magic| pathspec.to_str()?.strip_prefix(magic))?;
            Some((git.path(path.as_ref()), Taken::Nothing))
        };
        let whole = pathspecs.is_empty() || pathspecs.contains(&":/".as_ref());
        self.0.extend(whole.then(|| (git.top(), taken)));
        self.0.extend(
            pathspecs
                .iter()
                .filter(|word| !word.as_encoded_bytes().starts_with(b":"))
                .map(|word| (git.path(word), taken)),
        );
        self.0.extend(pathspecs.into_iter().filter_map(excluded));
    }

    fn at(&self, file: &Path) -> Taken {
        let taken = self.0.iter().rev().filter(|(path, _)| crate::git::covers(path, file)).map(|(_, taken)| *taken);
        taken.take_while(|taken| *taken != Taken::Nothing).max().unwrap_or(Taken::Nothing)
    }
}

fn taken_by(discard: &Discard) -> Taken {
    match discard {
        Discard::Untracked(_) if discard.takes_ignored() => Taken::EvenIgnored,
        Discard::Untracked(_) | Discard::Since { kinds: "A", .. } => Taken::NewFilesToo,
        _ => Taken::Edits,
    }
}

fn cleaning(pathspecs: Vec<OsString>) -> Discard {
    Discard::Untracked(["-f", "-d", "--"].map(OsString::from).into_iter().chain(pathspecs).collect())
}

/// Empty for the newest stash.
fn number_of(stash: &OsStr) -> String {
    stash.as_encoded_bytes().chars().filter(char::is_ascii_digit).skip_while(|digit| *digit == '0').collect()
}
