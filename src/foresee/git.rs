//! What the earlier steps of a command will have done to a repository by the time a later git step runs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::git_words::GitWords;
use super::git_work::Work;
use crate::effect::{
    Committed, Effect, GitContent, Input, Invocation, Outbound, Prospect, Reading, Route, Source, UNKNOWN, Untracked,
};
use crate::finding::Finding;
use crate::git::NewIgnores;
use crate::hazard::Hazard;
use crate::read::Inputs;
use crate::rules::programs::SCRIPTED;
use crate::shell::Step;

#[derive(Default)]
pub struct Earlier {
    prospect: Prospect,
    work: Work,
    chain: usize,
    /// Those of the kept revisions that are kept only if a push or a merge succeeds.
    unsure: Vec<OsString>,
    /// The branch that was checked out before the last switch, which `-` then names.
    previous: Option<OsString>,
    /// Settings and remotes that have been added, as `-c` options.
    settings: Vec<OsString>,
    /// What has been staged anew. No path at all stands for every file.
    added: Option<Vec<OsString>>,
    /// What has happened to paths in the index, by steps that must have succeeded. The last that covers a file counts.
    staging: Vec<(PathBuf, Staging)>,
    /// The revision that a reset has put under the changes that were committed.
    reset_to: Option<OsString>,
    /// What steps that edit files in unknown ways were given, each with its label.
    edits: Vec<(String, Vec<u8>)>,
    /// An empty repository, standing in for one that `git init` is yet to make.
    stand_in: Option<tempfile::TempDir>,
    /// Each working tree that is yet to be added, with the folder that it is added from and how it begins.
    new_worktrees: Vec<(PathBuf, PathBuf, Prospect)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Staging {
    Added(Untracked),
    /// As the last commit has it.
    Reset,
    Removed,
}

impl Earlier {
    pub fn apply_to_call(&self, call: &mut Invocation) {
        if let Some(previous) = &self.previous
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
                push.prospect = Prospect { is_checked_again: is_shimmed, ..self.prospect.clone() };
                let folder = crate::hazard::resolved(&push.call.context.cwd, true);
                if let Some((_, origin, start)) = self.new_worktrees.iter().find(|(new, ..)| folder.starts_with(new)) {
                    push.call.context.cwd = origin.clone();
                    push.prospect.branch = push.prospect.branch.take().or(start.branch.clone());
                    push.prospect.tip = push.prospect.tip.take().or(start.tip.clone());
                }
            }
            Effect::Send(send) => {
                for source in &mut send.sources {
                    let Source::Git(_, GitContent::Commit { files, onto, .. }) = source else { continue };
                    onto.clone_from(&self.reset_to);
                    if let (Committed::Staged, Some(added)) = (&files, &self.added) {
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

    /// Whether a finding of this commit is in a file that an earlier step keeps out of it.
    pub fn has_unstaged(&self, call: &Invocation, finding: &Finding, inputs: &Inputs) -> bool {
        let git = GitWords::of(call);
        let Some(file) = finding.place.file.as_ref().filter(|_| git.named(0).is_empty()) else { return false };
        let mut is_added_if_tracked = git.has_flag(b'a', "--all");
        for (_, state) in self.staging.iter().rev().filter(|(path, _)| file.starts_with(path)) {
            match state {
                Staging::Removed => return true,
                Staging::Reset => return !is_added_if_tracked && !git.has(&["--amend"]),
                Staging::Added(Untracked::Left) => {}
                Staging::Added(Untracked::Taken) if NewIgnores::of(inputs, &git.top()).cover(file) => {}
                Staging::Added(_) => return false,
            }
            is_added_if_tracked = true;
        }
        false
    }

    pub fn hazards_of(&self, call: &Invocation, effects: &[Effect]) -> Vec<Hazard> {
        self.work.hazards_of(call, effects, &self.prospect)
    }

    pub fn come_to(&mut self, step: &Step) {
        if std::mem::replace(&mut self.chain, step.chain) != step.chain {
            self.prospect.kept.retain(|kept| !self.unsure.contains(kept));
            self.unsure.clear();
            self.staging.clear();
            self.work.doubt();
        }
        self.note_edit(step);
    }

    /// An editing step's own words may end up in a file. Of a patch, only the lines that it adds do.
    fn note_edit(&mut self, step: &Step) {
        let (program, args) = (step.program(), step.argv.get(1..).unwrap_or_default());
        let verb = args.first().map_or(&[][..], |verb| verb.as_encoded_bytes());
        let patches = matches!((program, verb), ("patch" | "apply_patch", _) | ("git", b"apply" | b"am"));
        let edits = matches!((program, verb), ("npm" | "pnpm", b"pkg") | ("git", b"mv") | ("yq", b"-i"));
        if !(patches || edits || SCRIPTED.has(program))
            || args.iter().any(|arg| patches && (arg == "-R" || arg == "--reverse" || arg == "--check"))
        {
            return;
        }
        let files = args.iter().filter(|_| patches).map(|file| Input::Path(file.into()));
        let read =
            [Input::Stdin].into_iter().chain(files).filter_map(|input| step.inputs.read(&input, &step.context).ok());
        let words =
            args.iter().skip(if verb == b"mv" { args.len() - 1 } else { 0 }).map(|arg| arg.as_encoded_bytes().to_vec());
        let mut text = words.chain(read).collect::<Vec<_>>().join(&b'\n').replace([UNKNOWN], " ");
        if patches {
            text = text.lines_with_terminator().filter_map(|line| line.strip_prefix(b"+")).collect::<Vec<_>>().concat();
        }
        if patches || edits || text.contains_str("write") || text.contains_str("dump") {
            self.edits.push((format!("what `{program}` is given before this"), text));
        }
    }

    pub fn note(&mut self, call: &Invocation, effects: &[Effect]) {
        let git = GitWords::of(call);
        self.note_staging(&git, effects);
        self.note_kept(&git);
        self.work.note(&git);
        self.note_checkout(&git);
        let setting = |parts: &[&OsStr]| [OsString::from("-c"), parts.iter().copied().collect()];
        match (git.command, &git.words[..]) {
            (b"remote", [verb, name, url, ..]) if *verb == "add" || *verb == "set-url" => {
                let key = if *verb == "add" { ".url=" } else { ".pushurl=" };
                self.settings.extend(setting(&["remote.".as_ref(), name, key.as_ref(), url]));
            }
            (b"config", [key, value]) if key.as_encoded_bytes().contains(&b'.') => {
                self.settings.extend(setting(&[key, "=".as_ref(), value]))
            }
            (b"init", _) if !git.folder.join(".git").exists() => self.stand_in = empty_repository().ok(),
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

    fn note_staging(&mut self, git: &GitWords, effects: &[Effect]) {
        if !matches!(git.command, b"add" | b"stage" | b"reset" | b"restore" | b"rm" | b"status" | b"diff") {
            self.staging.clear();
        }
        let state = if git.command == b"rm" { Staging::Removed } else { Staging::Reset };
        self.staging.extend(git.unstaged().into_iter().map(|path| (path, state)));
        let sends = effects.iter().filter_map(|effect| if let Effect::Send(send) = effect { Some(send) } else { None });
        for source in sends.flat_map(|send| &send.sources) {
            let Source::Git(_, GitContent::Add { paths, files }) = source else { continue };
            let takes_all = paths.is_empty() || self.added.as_ref().is_some_and(Vec::is_empty);
            self.added =
                Some(if takes_all { Vec::new() } else { [self.added.as_deref().unwrap_or_default(), paths].concat() });
            let is_plain = !paths.is_empty() && paths.iter().all(|path| git.path(path).exists());
            let covered = if is_plain { paths.iter().map(|path| git.path(path)).collect() } else { vec![git.top()] };
            self.staging.extend(covered.into_iter().map(|path| (path, Staging::Added(*files))));
        }
    }

    /// Which revisions get a second name, and which may go out with a later push.
    fn note_kept(&mut self, git: &GitWords) {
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
            _ => Vec::new(),
        };
        let source_of = |refspec: &OsStr| {
            let source = refspec.as_encoded_bytes().split_str(":").next().unwrap_or_default();
            self.prospect.revision(crate::bytes::os(source.strip_prefix(b"+").unwrap_or(source)))
        };
        let kept: Vec<OsString> = kept.into_iter().map(source_of).collect();
        let prospect = &mut self.prospect;
        if matches!(git.command, b"push" | b"merge") {
            self.unsure.extend(kept.iter().filter(|kept| !prospect.kept.contains(kept)).cloned());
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
            (b"merge" | b"cherry-pick" | b"rebase" | b"tag" | b"branch" | b"notes" | b"revert" | b"pull", _) => {
                prospect.named.extend(git.args.iter().cloned())
            }
            (b"checkout", [source, rest @ ..]) if !git.has(NEW_BRANCH) && rest.len() + git.paths.len() > 0 => {
                prospect.named.extend((!git.path(source).exists()).then(|| source.into()))
            }
            (b"restore", _) => prospect.named.extend(git.value(&["--source", "-s"]).map(Into::into)),
            (b"stash", [verb, which @ ..]) if (*verb == "pop" || *verb == "apply") && !self.work.has_new_stash() => {
                prospect.named.push(which.first().copied().unwrap_or("refs/stash".as_ref()).into())
            }
            _ => {}
        }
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
            }
            (b"checkout" | b"switch", [name]) if git.is_branch(name) => {
                (prospect.branch, prospect.tip) = (Some(name.into()), Some(name.into()))
            }
            _ => {}
        }
        if prospect.branch != before {
            self.previous =
                before.or_else(|| Some(crate::bytes::os(&crate::git::branches_at(&git.folder)?.current?).into()));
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
            let folder = crate::read::normalized(&call.context.cwd);
            if folder.exists() {
                continue;
            }
            let worktree = self.new_worktrees.iter().find(|(new, ..)| folder.starts_with(new));
            let ignores = NewIgnores::of(inputs, worktree.map_or(&folder, |(new, ..)| new));
            // A new working tree gets the ignore files of the one that it is added from.
            let is_ignored = |file: &PathBuf| {
                ignores.cover(file)
                    || worktree.is_some_and(|(new, origin, _)| {
                        file.strip_prefix(new).is_ok_and(|below| crate::git::ignores(origin, below))
                    })
            };
            let roots = paths.iter().map(|path| folder.join(path)).chain(paths.is_empty().then(|| folder.clone()));
            let written = roots.flat_map(|root| inputs.written_below(&root)).enumerate();
            let taken =
                written.filter(|(number, file)| inputs.is_known(file) && (*number > MOST_ASKED || !is_ignored(file)));
            files.extend(taken.map(|(_, file)| Source::Input(Input::Path(file), Reading::Whole)));
        }
        let edits = self.edits.iter().filter(|_| send.route == Route::GitCommit);
        send.sources.extend(files.into_iter().chain(edits.map(|(label, text)| Source::text(label, text.clone()))));
    }
}

/// With no other options than these, `branch`, `tag` and `push` give a revision a second name.
const KEEPING: &[&str] =
    &["-f", "-q", "-u", "-a", "-m", "--force", "--quiet", "--set-upstream", "--force-with-lease", "--no-verify"];
/// How many new files git is asked about, one by one.
const MOST_ASKED: usize = 200;
const NEW_BRANCH: &[&str] = &["-b", "-B", "-c", "-C", "-qb", "-qc", "--create", "--orphan"];

fn empty_repository() -> anyhow::Result<tempfile::TempDir> {
    let (folder, mut git) =
        (tempfile::tempdir()?, crate::exec::helper("git", &crate::effect::Context::of_this_process())?);
    crate::exec::output(git.args(["init", "--quiet", "--template="]).arg(folder.path()), b"")?;
    Ok(folder)
}
