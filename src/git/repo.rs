//! A repository as the call would find it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::Context as _;
use bstr::ByteSlice;
use gix::ObjectId;

use super::config::Settings;
use super::index::Index;
use super::layout::{LOCATING_VARIABLES, Layout};
use super::objects::Database;
use crate::model::effect::GitCall;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::{bytes, exec, files};

/// The options and variables that change what a pathspec means.
const PATHSPEC_OPTIONS: [&str; 4] =
    ["--literal-pathspecs", "--glob-pathspecs", "--noglob-pathspecs", "--icase-pathspecs"];
const PATHSPEC_VARIABLES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

/// Whether git may start the user's filters and file monitor to tell us what is edited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Programs {
    Run,
    /// A filtered file that has been touched then counts as edited.
    Skipped,
}

pub struct Repo {
    pub programs: Programs,
    pub call: GitCall,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub worktree: Option<PathBuf>,
    pub hash: gix::hash::Kind,
    pub(super) database: Database,
    /// Settings that git need not be asked for.
    pub known_unset: &'static [&'static str],
    /// What its own files set, and what holds for the call.
    pub(super) own_settings: Settings,
    pub(super) settings: OnceLock<Settings>,
}

impl Repo {
    pub fn open(call: &GitCall) -> anyhow::Result<Option<Self>> {
        let cwd = &call.context.cwd;

        let real_cwd =
            files::if_present(cwd.canonicalize()).with_context(|| format!("cannot enter {}", cwd.display()))?;
        let Some(cwd) = real_cwd else { return Ok(None) };
        let call = GitCall { context: Context { cwd, ..call.context.clone() }, options: call.options.clone() };
        let Some(layout) = Layout::of(&call)? else { return Ok(None) };
        Ok(Some(Self {
            programs: Programs::Run,
            call,
            hash: layout.hash()?,
            git_dir: layout.git_dir,
            common_dir: layout.common_dir,
            worktree: layout.worktree,
            database: Database::default(),
            known_unset: &[],
            own_settings: layout.settings,
            settings: OnceLock::new(),
        }))
    }

    /// The repository that `folder` is in, whichever one this process was told of.
    pub fn at(folder: &Path) -> anyhow::Result<Option<Self>> {
        let mut context = Context { cwd: folder.into(), ..Context::of_this_process() };
        LOCATING_VARIABLES.iter().chain(&["GIT_INDEX_FILE"]).for_each(|name| context.unset(name));
        Self::open(&GitCall { context, options: Vec::new() })
    }

    /// The same repository, in which git keeps new objects apart, and finds them for as long as the store is kept.
    pub(super) fn with_scratch_store(&self) -> anyhow::Result<(Self, tempfile::TempDir)> {
        let (store, mut wider) = (tempfile::tempdir()?, Self::open(&self.call)?.context("the repository is gone")?);
        let known = self
            .call
            .context
            .var("GIT_OBJECT_DIRECTORY")
            .map(PathBuf::from)
            .into_iter()
            .chain([self.common_dir.join("objects")]);
        wider.call.context.set("GIT_ALTERNATE_OBJECT_DIRECTORIES", std::env::join_paths(known)?);
        wider.call.context.set("GIT_OBJECT_DIRECTORY", store.path());
        Ok((wider, store))
    }

    /// Where configs are looked for: the working tree, and the main one if this is linked or named by its `.git`.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.worktree.iter().cloned().chain([self.common_dir.clone()])
    }

    pub fn file(&self, path: &[u8]) -> Option<PathBuf> {
        Some(self.worktree.as_ref()?.join(bytes::path(path)))
    }

    /// The real git, about to be asked something in this repository.
    pub fn command(&self) -> anyhow::Result<Command> {
        command(&self.call)
    }

    /// The real git, about to be given `paths`, which it reads as the call would. The whole tree is named by no path
    /// or by `:/`, whatever the call says about pathspecs.
    pub(super) fn reading(&self, paths: &[OsString]) -> anyhow::Result<Command> {
        if paths.is_empty() || paths == [":/"] { command(&self.call) } else { command_as_called(&self.call) }
    }

    /// The same, for a question that makes git look into working copies.
    pub(super) fn comparing(&self, paths: &[OsString]) -> anyhow::Result<Command> {
        let mut git = self.reading(paths)?;
        if self.programs == Programs::Skipped {
            git.args(["-c", "core.fsmonitor="]);
            for filter in self.filter_names()? {
                for key in ["clean", "process", "required"] {
                    git.arg("-c").arg(format!("filter.{filter}.{key}="));
                }
            }
        }
        Ok(git)
    }

    /// Whether the call reads pathspecs in another way than the usual.
    pub fn alters_pathspecs(&self) -> bool {
        self.call.options.iter().any(is_pathspec_option)
            || PATHSPEC_VARIABLES.iter().any(|name| self.call.context.var(name).is_some())
    }

    pub fn ask<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> anyhow::Result<Vec<u8>> {
        exec::output(self.command()?.args(args), b"")
    }

    pub fn tracks(&self, file: &Path) -> anyhow::Result<bool> {
        let Some(path) = self.path_of(file) else { return Ok(false) };
        Ok(self.index()?.find(path).is_some())
    }

    /// The path of `file` from the top of the working tree, if it is in there.
    pub(super) fn path_of<'f>(&self, file: &'f Path) -> Option<&'f [u8]> {
        let path = file.strip_prefix(self.worktree.as_ref()?).ok_because("it lies outside the working tree")?;
        Some(path.as_os_str().as_encoded_bytes())
    }

    /// The folders of those that are checked out, at any depth.
    pub fn ignores(&self, file: &Path) -> anyhow::Result<bool> {
        super::refs::is_yes(&exec::run(self.command()?.args(["check-ignore", "--quiet", "--"]).arg(file), b"")?)
    }

    pub fn submodules(&self) -> anyhow::Result<Vec<PathBuf>> {
        let script = r#"printf '%s\0' "$toplevel/$sm_path""#;
        let listed = self.ask(["submodule", "foreach", "--quiet", "--recursive", script])?;
        Ok(listed.split_str("\0").filter(|path| !path.is_empty()).map(|path| bytes::path(path).into()).collect())
    }

    /// Each with the name that git keeps it under.
    pub fn linked_worktrees(&self) -> anyhow::Result<Vec<(OsString, PathBuf)>> {
        let mut linked = Vec::new();
        for entry in files::entries(&self.common_dir.join("worktrees"))? {
            if let Some(link) = crate::sys::home::read_if_present(&entry.path().join("gitdir"))? {
                let dot_git = entry.path().join(bytes::path(link.trim_ascii()));
                linked.push((entry.file_name(), crate::sys::files::normalized(&dot_git.join(".."))));
            }
        }
        Ok(linked)
    }

    pub fn can_stash(&self) -> anyhow::Result<bool> {
        Ok(self.resolve("HEAD".as_ref())?.is_some() && !self.index()?.has_conflict())
    }

    /// The hook that git would run, if there is one.
    pub fn hook(&self, name: &str) -> anyhow::Result<Option<PathBuf>> {
        let folder = match self.setting("core.hookspath")? {
            Some(_) => self
                .call
                .context
                .path(bytes::path(self.ask(["rev-parse", "--git-path", "hooks"])?.trim_end_with(|c| c == '\n'))),
            None => self.common_dir.join("hooks"),
        };
        let hook = folder.join(name);
        let may_run = rustix::fs::access(&hook, rustix::fs::Access::EXEC_OK).ok_because("git skips such a hook too");
        Ok((may_run.is_some() && hook.is_file()).then_some(hook))
    }

    /// The commits of a range that the call names. There are none if git knows no such revision.
    pub(super) fn commits_if_any(&self, range: &[OsString]) -> anyhow::Result<Vec<ObjectId>> {
        self.rev_list(&[&["--ignore-missing".into()], range, &["--".into()]].concat(), b"")
    }

    pub(super) fn rev_list(&self, args: &[OsString], revisions: &[u8]) -> anyhow::Result<Vec<ObjectId>> {
        let listed = exec::output(self.command()?.args(["rev-list", "--stdin"]).args(args), revisions)?;
        listed.lines().map(|line| Ok(ObjectId::from_hex(line)?)).collect()
    }

    pub fn index(&self) -> anyhow::Result<Index> {
        let path = match self.call.context.var("GIT_INDEX_FILE") {
            Some(path) => self.worktree.as_ref().unwrap_or(&self.call.context.cwd).join(path),
            None => self.git_dir.join("index"),
        };
        Index::open(&path, self.hash).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Where Git LFS keeps the file with this id.
    pub(super) fn large_file(&self, id: &[u8]) -> anyhow::Result<PathBuf> {
        let storage = self.setting("lfs.storage")?.unwrap_or(b"lfs");
        let parts = [storage, b"objects", id.get(..2).unwrap_or_default(), id.get(2..4).unwrap_or_default(), id];
        Ok(parts.iter().fold(self.common_dir.clone(), |path, part| path.join(bytes::path(part))))
    }
}

/// The real git, for a question of our own. Its pathspecs mean what they usually do.
pub(super) fn command(call: &GitCall) -> anyhow::Result<Command> {
    let mut options = Vec::from_iter(&call.options);
    options.retain(|option| !is_pathspec_option(option));
    let mut git = command_with(options, &call.context)?;
    for name in PATHSPEC_VARIABLES {
        git.env_remove(name);
    }
    Ok(git)
}

/// The real git, for a question that has the call's own pathspecs in it.
fn command_as_called(call: &GitCall) -> anyhow::Result<Command> {
    command_with(call.options.iter().collect(), &call.context)
}

fn command_with(options: Vec<&OsString>, context: &Context) -> anyhow::Result<Command> {
    let mut git = exec::helper("git", context)?;
    git.args(options).env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_OPTIONAL_LOCKS", "0");
    Ok(git)
}

fn is_pathspec_option(option: &OsString) -> bool {
    PATHSPEC_OPTIONS.iter().any(|listed| option == listed)
}

/// Whether git tracks `file`, or anything in it. A repository that cannot be read is an error, never a no.
pub fn tracks(file: &Path) -> anyhow::Result<bool> {
    let Some((repo, path)) = holding(file)? else { return Ok(false) };
    Ok(repo.index()?.has(&path))
}

/// Whether the last commit has `file`, as opposed to its having been staged a moment ago.
pub fn is_committed(file: &Path) -> anyhow::Result<bool> {
    let Some((repo, path)) = holding(file)? else { return Ok(false) };
    Ok(repo.resolve(bytes::os(&[b"HEAD:", &path[..]].concat()))?.is_some())
}

/// The repository that `file` is in, and its path there.
fn holding(file: &Path) -> anyhow::Result<Option<(Repo, Vec<u8>)>> {
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Ok(None) };
    let Some(repo) = Repo::at(folder)? else { return Ok(None) };
    let file = repo.call.context.cwd.join(name);
    Ok(repo.path_of(&file).map(|path| (repo, path.to_vec())))
}

/// What git prints for a question that changes nothing.
pub fn answer(call: &GitCall, args: &[Vec<u8>]) -> anyhow::Result<Vec<u8>> {
    exec::output(command_as_called(call)?.args(args.iter().map(|arg| bytes::os(arg))), b"")
}

/// Whether the working tree at `top` is known to ignore the path `below` it.
pub fn ignores(top: &Path, below: &Path) -> bool {
    let is_ignored = Repo::at(top).and_then(|repo| repo.map_or(Ok(false), |repo| repo.ignores(below)));
    is_ignored.ok_because("it is then taken not to be") == Some(true)
}
