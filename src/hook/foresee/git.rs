//! What the earlier steps of a command will have done to a repository by the time a later git step runs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::edits::{self, Edit};
use super::git_refs::Refs;
use super::git_staging::Staging;
use super::git_words::GitWords;
use super::git_work::Work;
use crate::git::NewIgnores;
use crate::model::effect::{Committed, Effect, GitContent, Input, Invocation, Outbound, Prospect, Reading, Source};
use crate::model::hazard::Hazard;
use crate::read::Inputs;
use crate::shell::Step;
use crate::sys::errors::Harmless;

#[derive(Default)]
pub struct Earlier {
    refs: Refs,
    pub staging: Staging,
    work: Work,
    chain: usize,
    /// Settings and remotes that have been added, as `-c` options.
    settings: Vec<OsString>,
    edits: Vec<Edit>,
    /// An empty repository, standing in for one that `git init` is yet to make.
    stand_in: Option<tempfile::TempDir>,
    /// Each working tree that is yet to be added, with the folder that it is added from and how it begins.
    new_worktrees: Vec<(PathBuf, PathBuf, Prospect)>,
}

impl Earlier {
    pub fn apply_to_call(&self, call: &mut Invocation) {
        if let Some(previous) = &self.refs.previous
            && matches!(GitWords::of(call).command, b"checkout" | b"switch" | b"merge" | b"rebase" | b"branch")
        {
            call.args.iter_mut().filter(|arg| *arg == "-" || *arg == "@{-1}").for_each(|arg| arg.clone_from(previous));
        }
        call.args.splice(..0, self.settings.iter().cloned());
        if let Some(stand_in) = &self.stand_in {
            let folder = GitWords::of(call).folder;
            call.context.set("GIT_DIR", stand_in.path().join(".git"));
            call.context.set("GIT_WORK_TREE", folder);
        }
    }

    pub fn apply_to_effect(&self, effect: &mut Effect, inputs: &Inputs, is_shimmed: bool) {
        match effect {
            Effect::Push(push) => {
                push.prospect = Prospect { is_checked_again: is_shimmed, ..self.refs.prospect.clone() };
                let folder = crate::sys::files::resolved(&push.call.context.cwd);
                if let Some((_, origin, start)) = self.new_worktrees.iter().find(|(new, ..)| folder.starts_with(new)) {
                    push.call.context.cwd = origin.clone();
                    push.prospect.branch = push.prospect.branch.take().or(start.branch.clone());
                    push.prospect.tip = push.prospect.tip.take().or(start.tip.clone());
                }
            }
            Effect::Send(send) => {
                for source in &mut send.sources {
                    let Source::Git(_, GitContent::Commit { files, onto, .. }) = source else { continue };
                    onto.clone_from(&self.refs.reset_to);
                    if let (Committed::Staged, Some(added)) = (&files, &self.staging.added) {
                        *files = Committed::StagedAnd(added.clone());
                    }
                }
                if !is_shimmed {
                    self.add_what_git_cannot_list(send, inputs);
                }
            }
            Effect::Discard(..) => {}
        }
    }

    pub fn hazards_of(&self, call: &Invocation, effects: &[Effect]) -> Vec<Hazard> {
        self.work.hazards_of(call, effects, &self.refs.prospect)
    }

    pub fn come_to(&mut self, step: &Step) {
        if std::mem::replace(&mut self.chain, step.chain) != step.chain {
            self.refs.doubt();
            self.staging.doubt();
            self.work.doubt();
        }
        self.staging.is_certain = step.is_certain && step.context.var("GIT_INDEX_FILE").is_none();
        self.edits.extend(Edit::by(step));
        self.refs.prospect.messages.extend(edits::messages_of(step));
    }

    pub fn note(&mut self, call: &Invocation, effects: &[Effect]) {
        let git = GitWords::of(call);
        self.staging.note(&git, effects);
        let has_new_stash = self.work.has_new_stash();
        self.work.note(&git, effects, &self.refs.prospect);
        self.refs.note(&git, effects, has_new_stash);
        let setting = |parts: &[&OsStr]| [OsString::from("-c"), parts.iter().copied().collect()];
        match (git.command, &git.words[..]) {
            (b"remote", [verb, name, url, ..]) if *verb == "add" || *verb == "set-url" => {
                let key = if *verb == "add" { ".url=" } else { ".pushurl=" };
                self.settings.extend(setting(&["remote.".as_ref(), name, key.as_ref(), url]));
            }
            (b"config", [key, value]) if key.as_encoded_bytes().contains(&b'.') => {
                self.settings.extend(setting(&[key, "=".as_ref(), value]))
            }
            (b"init", _) if !git.folder.join(".git").exists() => {
                self.stand_in =
                    empty_repository().ok_because("later steps then find no repository, as after any unknown step");
            }
            (b"worktree", [verb, words @ ..]) if *verb == "add" => {
                let branch = git.value(&["-b", "-B"]);
                let mut words =
                    words.iter().copied().filter(|word| !branch.is_some_and(|name| std::ptr::eq(name, *word)));
                let (folder, start) = (words.next().unwrap_or_default(), words.next());
                let branch = branch.or(start).or(Path::new(folder).file_name());
                let start =
                    Prospect { branch: branch.map(Into::into), tip: start.map(Into::into), ..Prospect::default() };
                self.new_worktrees.push((git.path(folder), git.top(), start));
            }
            _ => {}
        }
    }

    /// What earlier edits name, and the files of a repository whose folder does not exist yet.
    fn add_what_git_cannot_list(&self, send: &mut Outbound, inputs: &Inputs) {
        let mut files = Vec::new();
        for source in &send.sources {
            let Source::Git(
                call,
                GitContent::Add { paths, .. } | GitContent::Commit { files: Committed::StagedAnd(paths), .. },
            ) = source
            else {
                continue;
            };
            let folder = crate::sys::files::normalized(&call.context.cwd);
            if folder.exists() {
                continue;
            }
            let worktree = self.new_worktrees.iter().find(|(new, ..)| folder.starts_with(new));
            let ignores = NewIgnores::of(inputs, worktree.map_or(&folder, |(new, ..)| new));
            // A new working tree gets the ignore files of the one that it is added from.
            let is_ignored = |file: &PathBuf| {
                ignores.cover(file)
                    || worktree.is_some_and(|(new, origin, _)| {
                        file.strip_prefix(new)
                            .ok_because("a file elsewhere is not ignored")
                            .is_some_and(|below| crate::git::ignores(origin, below))
                    })
            };
            let roots = paths.iter().map(|path| folder.join(path)).chain(paths.is_empty().then(|| folder.clone()));
            let written = roots.flat_map(|root| inputs.written_below(&root)).enumerate();
            let taken =
                written.filter(|(number, file)| inputs.is_known(file) && (*number > MOST_ASKED || !is_ignored(file)));
            files.extend(taken.map(|(_, file)| Source::Input(Input::Path(file), Reading::Whole)));
        }
        files.extend(self.edits.iter().filter_map(|edit| edit.share_in(send)));
        send.sources.extend(files);
    }
}

/// How many new files git is asked about, one by one.
const MOST_ASKED: usize = 200;

fn empty_repository() -> anyhow::Result<tempfile::TempDir> {
    let (folder, mut git) =
        (tempfile::tempdir()?, crate::sys::exec::helper("git", &crate::sys::context::Context::of_this_process())?);
    crate::sys::exec::output(git.args(["init", "--quiet", "--template="]).arg(folder.path()), b"")?;
    Ok(folder)
}
