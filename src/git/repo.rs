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
use crate::effect::{Context, GitCall};
use crate::{bytes, exec};

pub struct Repo {
    pub(super) call: GitCall,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub worktree: Option<PathBuf>,
    pub(super) hash: gix::hash::Kind,
    pub(super) database: Database,
    /// Settings that git need not be asked for.
    pub known_unset: &'static [&'static str],
    /// What its own files set, and what holds for the call.
    pub(super) own_settings: Settings,
    pub(super) settings: OnceLock<Settings>,
}

impl Repo {
    pub fn open(call: &GitCall) -> anyhow::Result<Option<Self>> {
        let Ok(cwd) = call.context.cwd.canonicalize() else { return Ok(None) };
        let call = GitCall { context: Context { cwd, ..call.context.clone() }, options: call.options.clone() };
        let Some(layout) = Layout::of(&call)? else { return Ok(None) };
        Ok(Some(Self {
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
    pub(super) fn at(folder: &Path) -> anyhow::Result<Option<Self>> {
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

    pub fn ask<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> anyhow::Result<Vec<u8>> {
        exec::output(self.command()?.args(args), b"")
    }

    pub fn tracks(&self, file: &Path) -> anyhow::Result<bool> {
        let Some(path) = self.worktree.as_ref().and_then(|worktree| file.strip_prefix(worktree).ok()) else {
            return Ok(false);
        };
        Ok(self.index()?.find(path.as_os_str().as_encoded_bytes()).is_some())
    }

    /// The folders of those that are checked out, at any depth.
    pub fn submodules(&self) -> anyhow::Result<Vec<PathBuf>> {
        let script = r#"printf '%s\0' "$toplevel/$sm_path""#;
        let listed = self.ask(["submodule", "foreach", "--quiet", "--recursive", script])?;
        Ok(listed.split_str("\0").filter(|path| !path.is_empty()).map(|path| bytes::path(path).into()).collect())
    }

    /// Each with the name that git keeps it under.
    pub fn linked_worktrees(&self) -> impl Iterator<Item = (OsString, PathBuf)> {
        self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten().filter_map(|entry| {
            let link = std::fs::read(entry.path().join("gitdir")).ok()?;
            Some((
                entry.file_name(),
                crate::read::normalized(&entry.path().join(bytes::path(link.trim_ascii())).join("..")),
            ))
        })
    }

    pub fn can_stash(&self) -> bool {
        matches!(self.resolve("HEAD".as_ref()), Ok(Some(_))) && self.index().is_ok_and(|index| !index.has_conflict())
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
        Ok(Some(folder.join(name))
            .filter(|hook| hook.is_file() && rustix::fs::access(hook, rustix::fs::Access::EXEC_OK).is_ok()))
    }

    pub(super) fn rev_list(&self, args: &[OsString], revisions: &[u8]) -> anyhow::Result<Vec<ObjectId>> {
        let listed = exec::output(self.command()?.args(["rev-list", "--stdin"]).args(args), revisions)?;
        listed.lines().map(|line| Ok(ObjectId::from_hex(line)?)).collect()
    }

    pub(super) fn index(&self) -> anyhow::Result<Index> {
        let path = match self.call.context.var("GIT_INDEX_FILE") {
            Some(path) => self.worktree.as_ref().unwrap_or(&self.call.context.cwd).join(path),
            None => self.git_dir.join("index"),
        };
        Index::open(&path, self.hash).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Where Git LFS keeps the file with this id.
    pub(super) fn large_file(&self, id: &[u8]) -> PathBuf {
        let storage = self.setting("lfs.storage").ok().flatten().unwrap_or(b"lfs");
        let parts = [storage, b"objects", id.get(..2).unwrap_or_default(), id.get(2..4).unwrap_or_default(), id];
        parts.iter().fold(self.common_dir.clone(), |path, part| path.join(bytes::path(part)))
    }
}

pub(super) fn command(call: &GitCall) -> anyhow::Result<Command> {
    let mut command = exec::helper("git", &call.context)?;
    command
        .args(exec::inert::git_options(&call.options, &call.context))
        .env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("GIT_OPTIONAL_LOCKS", "0");
    Ok(command)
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
    let path = repo.worktree.as_ref().and_then(|worktree| file.strip_prefix(worktree).ok());
    Ok(path.map(|path| path.as_os_str().as_encoded_bytes().to_vec()).map(|path| (repo, path)))
}

/// What git prints for a question that changes nothing.
pub fn answer(call: &GitCall, args: &[Vec<u8>]) -> anyhow::Result<Vec<u8>> {
    exec::output(command(call)?.args(args.iter().map(|arg| bytes::os(arg))), b"")
}

/// Whether any tracked file where `folder` is differs from the last commit.
pub fn has_edits(folder: &Path) -> bool {
    let changed = |repo: Repo| repo.ask(["status", "--porcelain", "--untracked-files=no"]).ok();
    Repo::at(folder).ok().flatten().and_then(changed).is_some_and(|listed| !listed.is_empty())
}
