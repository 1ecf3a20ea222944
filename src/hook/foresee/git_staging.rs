//! What the earlier steps of a command put into a later commit, and what they keep out of it.

use std::ffi::OsString;
use std::path::PathBuf;

use super::git_words::GitWords;
use crate::git::{NewIgnores, covers};
use crate::model::effect::{Committed, Effect, GitContent, Invocation, Source, Untracked};
use crate::model::finding::Finding;
use crate::read::Inputs;
use crate::sys::errors::Harmless;

const PLAIN_STASH: [&str; 7] = ["-q", "--quiet", "-u", "--include-untracked", "-m", "--message", "--"];

#[derive(Default)]
pub struct Staging {
    /// What has been staged anew. No path at all stands for every file.
    pub added: Option<Vec<OsString>>,
    /// What has happened to paths in the index, by steps that must have succeeded. The last that covers a file counts.
    paths: Vec<(PathBuf, State)>,
    /// How many of those are by steps that succeed whatever happens, and whether the step under way is sure to run.
    certain: usize,
    pub is_certain: bool,
    /// The paths whose changes are in a new stash, each with whether new files went too.
    stashed: Vec<(PathBuf, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Added(Untracked),
    /// As the last commit has it.
    Reset,
    Removed,
}

impl Staging {
    pub fn note(&mut self, git: &GitWords, effects: &[Effect]) {
        if self.is_all_judged_by(effects) {
            self.added = None;
        }
        let verb = git.words.first().map_or(&[][..], |word| word.as_encoded_bytes());
        let is_plain = |arg: &OsString| {
            !arg.as_encoded_bytes().starts_with(b"-") || PLAIN_STASH.iter().any(|option| arg == option)
        };
        match (git.command, verb) {
            (b"stash", b"" | b"push") if git.args.iter().all(is_plain) => {
                let (named, takes_new) = (git.named(1), git.has(&["-u", "--include-untracked"]));
                let paths = named.iter().map(|word| git.path(word)).chain(named.is_empty().then(|| git.top()));
                self.stashed.extend(paths.map(|path| (path, takes_new)));
            }
            (b"add" | b"stage" | b"rm" | b"status" | b"diff" | b"log" | b"show" | b"branch", _) => {}
            (b"ls-files" | b"rev-parse" | b"fetch" | b"remote" | b"switch", _) | (b"stash", b"list" | b"show") => {}
            (b"checkout", _) if git.has(&["-b"]) => {}
            (b"reset" | b"restore", _) => self.stashed.clear(),
            _ => (self.stashed, self.paths, self.certain) = Default::default(),
        }
        let was_certain = self.certain == self.paths.len();
        let state = if git.command == b"rm" { State::Removed } else { State::Reset };
        self.paths.extend(git.unstaged().into_iter().map(|path| (path, state)));
        let sends = effects.iter().filter_map(|effect| if let Effect::Send(send) = effect { Some(send) } else { None });
        for source in sends.flat_map(|send| &send.sources) {
            let Source::Git(_, GitContent::Add { paths, files }) = source else { continue };
            let takes_all = paths.is_empty() || self.added.as_ref().is_some_and(Vec::is_empty);
            self.added =
                Some(if takes_all { Vec::new() } else { [self.added.as_deref().unwrap_or_default(), paths].concat() });
            let is_plain = !paths.is_empty()
                && !paths.iter().any(|path| path.as_encoded_bytes().iter().any(|byte| b"*?[:\\\0".contains(byte)));
            let covered = if is_plain { paths.iter().map(|path| git.path(path)).collect() } else { vec![git.top()] };
            self.paths.extend(covered.into_iter().map(|path| (path, State::Added(*files))));
        }
        if was_certain && self.is_certain && cannot_fail(git) {
            self.certain = self.paths.len();
        }
    }

    /// Whether a finding is in changes that are out of the working tree by now.
    pub fn has_stashed(&self, call: &Invocation, finding: &Finding, inputs: &Inputs) -> bool {
        let is_gone = |file: &PathBuf| {
            let takes = |(path, takes_new): &(PathBuf, bool)| {
                covers(path, file)
                    && (crate::git::tracks(file).ok_because("the finding then stands").unwrap_or(false)
                        || *takes_new
                            && !crate::git::ignores(
                                path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path),
                                file,
                            ))
            };
            self.stashed.iter().any(takes) && inputs.written_below(file).is_empty()
        };
        finding.place.file.as_ref().is_some_and(is_gone) && !GitWords::of(call).has(&["--amend"])
    }

    /// Whether `effects` are a commit that has been judged with all that was added, so that later ones need not be.
    fn is_all_judged_by(&self, effects: &[Effect]) -> bool {
        let takes_added = |source: &Source| {
            matches!(source, Source::Git(_, GitContent::Commit { files: Committed::StagedAnd(_), .. }))
        };
        let commits = |effect: &Effect| matches!(effect, Effect::Send(send) if send.sources.iter().any(takes_added));
        let keeps_none_out =
            self.stashed.is_empty() && self.paths.iter().all(|(_, state)| matches!(state, State::Added(_)));
        keeps_none_out && effects.iter().any(commits)
    }

    /// Whether a finding of this commit is in a file that an earlier step keeps out of it.
    pub fn has_unstaged(&self, call: &Invocation, finding: &Finding, inputs: &Inputs) -> bool {
        let git = GitWords::of(call);
        let Some(file) = finding.place.file.as_ref().filter(|_| git.named(0).is_empty()) else { return false };
        let mut is_added_if_tracked = git.has_flag(b'a', "--all");
        for (_, state) in self.paths.iter().rev().filter(|(path, _)| covers(path, file)) {
            match state {
                State::Removed => return true,
                State::Reset => return !is_added_if_tracked && !git.has(&["--amend"]),
                State::Added(Untracked::Left) => {}
                State::Added(Untracked::Taken) if NewIgnores::of(inputs, &git.top()).cover(file) => {}
                State::Added(_) => return false,
            }
            is_added_if_tracked = true;
        }
        false
    }

    /// For when the steps so far may have failed.
    pub fn doubt(&mut self) {
        // What may have been added counts as added.
        let doubted = self.paths.split_off(self.certain);
        self.paths.extend(doubted.into_iter().filter(|(_, state)| matches!(state, State::Added(_))));
        self.certain = self.paths.len();
        self.stashed.clear();
    }
}

/// `git rm`, and any call with one wrong word, refuses to do anything.
fn cannot_fail(git: &GitWords) -> bool {
    let is_tracked = |word: &&std::ffi::OsStr| {
        *word == "HEAD"
            || git.path(word) == git.top()
            || crate::git::tracks(&git.path(word))
                .ok_because("the step is then not trusted to unstage")
                .unwrap_or(false)
    };
    git.command != b"rm" && (!matches!(git.command, b"reset" | b"restore") || git.named(0).iter().all(is_tracked))
}
