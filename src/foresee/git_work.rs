//! Where uncommitted work will be when a later git step comes to throw some away.

use std::ffi::OsString;

use bstr::ByteSlice;

use super::git_words::GitWords;
use crate::effect::{Discard, Effect, Invocation, Prospect, Tool, UNKNOWN};
use crate::hazard::git::SetAside;
use crate::hazard::{self, Hazard};

#[derive(Default)]
pub struct Work {
    set_aside: SetAside,
    /// Whether what was set aside is in a commit that only the checked-out branch has.
    is_only_on_branch: bool,
    new_stash: NewStash,
    /// The number of an older stash that has been applied.
    applied: Option<String>,
    /// Whether staged edits have become mere edits again.
    is_unstaged: bool,
    /// The pathspecs of new files that have been staged, which a hard reset then deletes.
    newly_tracked: Vec<OsString>,
    /// Whether branches are picked from a list of merged ones.
    lists_merged: bool,
}

/// The stash that an earlier step makes of the edits that are in the working tree now.
#[derive(Clone, Copy, Default, PartialEq)]
enum NewStash {
    #[default]
    None,
    OnlyCopy,
    Applied,
}

impl Work {
    pub fn hazards_of(&self, call: &Invocation, effects: &[Effect], prospect: &Prospect) -> Vec<Hazard> {
        let mut hazards = if call.tool == Tool::Git { hazard::git::of_call(call) } else { Vec::new() };
        for effect in effects {
            let Effect::Discard(git, discard) = effect else { continue };
            let lost = |(discard, set_aside)| hazard::git::of_discard(call, git, &discard, set_aside, prospect);
            hazards.extend(self.as_things_are_now(discard.clone()).into_iter().filter_map(lost));
        }
        hazards
    }

    pub fn note(&mut self, git: &GitWords) {
        let verb = git.words.first().map_or(&[][..], |word| word.as_encoded_bytes());
        let stashes_all = matches!(verb, b"" | b"push")
            && git.words.len() <= 1 + usize::from(git.has(&["-m", "--message"]))
            || verb == b"save"
            || git.words.len() == 1 && git.value(&["-m", "--message"]).is_some();
        let stashes_all = stashes_all && !git.has(&["--", "-p", "--patch", "-S", "--staged", "-k", "--keep-index"]);
        self.is_unstaged |= git.command != b"rm" && !git.unstaged().is_empty();
        match (git.command, verb) {
            (b"stash", _) if stashes_all => {
                if self.set_aside == SetAside::Nothing {
                    self.new_stash = NewStash::OnlyCopy;
                }
                self.put_aside(match () {
                    () if git.has(&["-a", "--all"]) => SetAside::EvenIgnored,
                    () if git.has(&["-u", "--include-untracked"]) => SetAside::NewFilesToo,
                    () => SetAside::Edits,
                });
            }
            (b"stash", b"apply") if self.new_stash == NewStash::OnlyCopy => self.new_stash = NewStash::Applied,
            (b"stash", b"apply") => self.applied = Some(number_of(git.words.get(1).copied().unwrap_or_default())),
            (b"stash", b"pop" | b"drop" | b"clear") => {
                (self.new_stash, self.applied, self.set_aside) = Default::default()
            }
            (b"add" | b"stage", _) if !git.has(&["-u", "--update", "-n", "--dry-run"]) => {
                let named = git.words.iter().map(|word| word.into()).chain(git.paths.iter().cloned());
                self.newly_tracked.extend(named.chain(git.has(&["-A", "--all"]).then(|| ":/".into())));
            }
            (b"commit", _) => {
                let takes_all = self.newly_tracked.iter().any(|path| path == ":/" || path == ".");
                let takes_edits = git.has(&["-a", "-am", "--all"]);
                self.is_only_on_branch = self.set_aside == SetAside::Nothing;
                self.put_aside(if takes_all {
                    SetAside::NewFilesToo
                } else if takes_edits {
                    SetAside::Edits
                } else {
                    SetAside::Nothing
                });
            }
            (b"push" | b"branch" | b"tag" | b"checkout" | b"switch", [_, ..]) | (b"push", _) => {
                self.is_only_on_branch = false
            }
            _ => {}
        }
        self.lists_merged |= git.args.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"--merged"));
    }

    pub fn has_new_stash(&self) -> bool {
        self.new_stash != NewStash::None
    }

    fn put_aside(&mut self, what: SetAside) {
        self.newly_tracked.clear();
        self.set_aside = self.set_aside.max(what);
    }

    /// What would lose the same if it ran now, each with what is safe from it.
    fn as_things_are_now(&self, mut discard: Discard) -> Vec<(Discard, SetAside)> {
        let (mut set_aside, mut also) = (self.set_aside, None);
        match &mut discard {
            Discard::Everything { target, moves_branch } => {
                if *moves_branch && self.is_only_on_branch && target.as_ref().is_some_and(|target| target != "HEAD") {
                    set_aside = SetAside::Nothing;
                }
                let choices = ["-f", "-d", "--"].map(OsString::from).into_iter().chain(self.newly_tracked.clone());
                also = (!self.newly_tracked.is_empty() && !self.is_unstaged)
                    .then(|| Discard::Untracked(choices.collect()));
            }
            Discard::Paths { staged_too, .. } => *staged_too |= self.is_unstaged,
            Discard::Branches { names, .. } => {
                names.retain(|name| !(self.lists_merged && name.as_encoded_bytes().contains(&UNKNOWN)))
            }
            Discard::Stashes(which) => {
                let number = which.as_deref().map(number_of);
                let takes_new = self.new_stash == NewStash::OnlyCopy && number.as_ref().is_none_or(String::is_empty);
                let new = takes_new.then_some(Discard::Everything { target: None, moves_branch: false });
                let spares_old = number.is_some_and(|number| {
                    self.new_stash != NewStash::None && number.is_empty() || Some(number) == self.applied
                });
                let old = (!spares_old).then_some(discard);
                return new.into_iter().chain(old).map(|discard| (discard, SetAside::Nothing)).collect();
            }
            Discard::Untracked(_) => {}
        }
        [discard].into_iter().chain(also).map(|discard| (discard, set_aside)).collect()
    }
}

/// Empty for the newest stash.
fn number_of(stash: &std::ffi::OsStr) -> String {
    stash.as_encoded_bytes().chars().filter(char::is_ascii_digit).skip_while(|digit| *digit == '0').collect()
}
