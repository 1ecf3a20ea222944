//! What the earlier steps of a command put into a later commit, and what they keep out of it.

use std::ffi::OsString;
use std::path::PathBuf;

use super::git_words::GitWords;
use crate::effect::{Effect, GitContent, Invocation, Source, Untracked};
use crate::finding::Finding;
use crate::git::NewIgnores;
use crate::read::Inputs;

#[derive(Default)]
pub struct Staging {
    /// What has been staged anew. No path at all stands for every file.
    pub added: Option<Vec<OsString>>,
    /// What has happened to paths in the index, by steps that must have succeeded. The last that covers a file counts.
    paths: Vec<(PathBuf, State)>,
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
        if !matches!(git.command, b"add" | b"stage" | b"reset" | b"restore" | b"rm" | b"status" | b"diff") {
            self.paths.clear();
        }
        let state = if git.command == b"rm" { State::Removed } else { State::Reset };
        self.paths.extend(git.unstaged().into_iter().map(|path| (path, state)));
        let sends = effects.iter().filter_map(|effect| if let Effect::Send(send) = effect { Some(send) } else { None });
        for source in sends.flat_map(|send| &send.sources) {
            let Source::Git(_, GitContent::Add { paths, files }) = source else { continue };
            let takes_all = paths.is_empty() || self.added.as_ref().is_some_and(Vec::is_empty);
            self.added =
                Some(if takes_all { Vec::new() } else { [self.added.as_deref().unwrap_or_default(), paths].concat() });
            let is_plain = !paths.is_empty() && paths.iter().all(|path| git.path(path).exists());
            let covered = if is_plain { paths.iter().map(|path| git.path(path)).collect() } else { vec![git.top()] };
            self.paths.extend(covered.into_iter().map(|path| (path, State::Added(*files))));
        }
    }

    /// Whether a finding of this commit is in a file that an earlier step keeps out of it.
    pub fn has_unstaged(&self, call: &Invocation, finding: &Finding, inputs: &Inputs) -> bool {
        let git = GitWords::of(call);
        let Some(file) = finding.place.file.as_ref().filter(|_| git.named(0).is_empty()) else { return false };
        let mut is_added_if_tracked = git.has_flag(b'a', "--all");
        for (_, state) in self.paths.iter().rev().filter(|(path, _)| file.starts_with(path)) {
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
        self.paths.clear();
    }
}
