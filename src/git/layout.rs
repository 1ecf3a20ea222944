//! Where a repository's parts are. Opening one through gix's front door would be a fifth of a short check.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use bstr::ByteSlice;

use super::config::{self, Settings};
use crate::model::effect::GitCall;
use crate::sys::errors::Harmless;
use crate::sys::files::normalized;
use crate::sys::{bytes, exec};

/// With any of these set, the real git says where the repository is.
pub const LOCATING_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CEILING_DIRECTORIES"];

pub struct Layout {
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub worktree: Option<PathBuf>,
    /// What the repository's own files set, without the files that they include.
    pub settings: Settings,
}

impl Layout {
    /// Nothing, if the call is in no repository. Its folder must have no link in its path.
    pub fn of(call: &GitCall) -> anyhow::Result<Option<Self>> {
        let names_worktree = |option: &[u8]| option.to_ascii_lowercase().contains_str("core.worktree");
        let is_plain = LOCATING_VARIABLES.iter().all(|name| call.context.var(name).is_none())
            && !call.options.iter().any(|option| names_worktree(option.as_encoded_bytes()));
        if is_plain {
            let is_candidate = |folder: &&Path| folder.join(".git").exists() || folder.join("HEAD").exists();
            let Some(folder) = call.context.cwd.ancestors().find(is_candidate) else { return Ok(None) };
            if let Some(found) = Self::of_usual_worktree(folder) {
                return Ok(Some(found));
            }
        }
        let question = ["rev-parse", "--absolute-git-dir", "--show-toplevel"];
        let done = exec::run(super::repo::command(call)?.args(question), b"")?;
        let mut lines = done.stdout.lines().map(|line| normalized(bytes::path(line)));
        // A bare repository has no top, so git names its folder and then fails.
        let failed = exec::Failed::of("git", &done);
        anyhow::ensure!(done.status.success() || super::failure::finds_no_repository(&failed), failed);
        let Some(git_dir) = lines.next() else { return Ok(None) };
        let common_dir = call.context.var("GIT_COMMON_DIR").map(|folder| normalized(&call.context.path(folder)));
        let cannot_open = || format!("cannot open the repository {}", git_dir.display());
        Self::at(git_dir.clone(), common_dir, lines.next()).with_context(cannot_open).map(Some)
    }

    pub fn hash(&self) -> anyhow::Result<gix::hash::Kind> {
        match config::last(&self.settings, "extensions.objectformat") {
            None | Some(b"sha1") => Ok(gix::hash::Kind::Sha1),
            Some(b"sha256") => Ok(gix::hash::Kind::Sha256),
            Some(other) => anyhow::bail!("the object format {} is unknown", other.as_bstr()),
        }
    }

    /// Nothing, unless `folder` holds a repository or a link to one, and its settings leave the working tree there.
    fn of_usual_worktree(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let git_dir = if dot_git.symlink_metadata().ok_because("git is asked instead")?.is_dir() {
            dot_git
        } else {
            git_dir_in(folder)?
        };
        let found = Self::at(git_dir, None, Some(folder.into())).ok_because("git is asked instead")?;
        let is_here = |named| normalized(&found.git_dir.join(bytes::path(named))) == folder;
        let is_whole = ["objects", "refs"].iter().all(|part| found.common_dir.join(part).is_dir());
        // These two settings are about the main working tree only.
        let is_moved = found.git_dir == found.common_dir
            && (config::is_true(config::last(&found.settings, "core.bare"))
                || !config::last(&found.settings, "core.worktree").is_none_or(is_here));
        (is_whole && !is_moved).then_some(found)
    }

    fn at(git_dir: PathBuf, common_dir: Option<PathBuf>, worktree: Option<PathBuf>) -> anyhow::Result<Self> {
        git_dir.join("HEAD").symlink_metadata().context("it has no HEAD")?;
        let common_dir = common_dir.or_else(|| common_dir_of(&git_dir)).unwrap_or(git_dir.clone());
        let mut settings = config::in_file(&common_dir.join("config"))?;
        if config::is_true(config::last(&settings, "extensions.worktreeconfig")) {
            settings.extend(config::in_file(&git_dir.join("config.worktree"))?);
        }
        Ok(Self { git_dir, common_dir, worktree, settings })
    }
}

/// The top of the working tree that `path` is in, by the nearest `.git`.
pub fn top_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// Whether `file` is at or below `path`. A working tree inside another is no part of it.
pub fn covers(path: &Path, file: &Path) -> bool {
    file.starts_with(path) && top_of(file).is_none_or(|top| path.starts_with(top))
}

/// The main working tree, if `folder` is in a linked one or is a linked one's git folder.
pub fn main_worktree(folder: &Path) -> Option<PathBuf> {
    let linked = top_of(folder).and_then(|top| named_in(&top.join(".git"), "gitdir: "));
    let git_dir = linked.unwrap_or(folder.into());
    let common_dir = common_dir_of(&git_dir)?;
    // A submodule's is named in its config.
    let settings = if common_dir.ends_with(".git") {
        Settings::new()
    } else {
        config::in_file(&common_dir.join("config"))
            .ok_because("git cannot work there, so nothing names a working tree")?
    };
    Some(normalized(&common_dir.join(bytes::path(config::last(&settings, "core.worktree").unwrap_or(b"..")))))
}

/// Whether `folder` is in a working tree that is linked to the repository of `project`. Where that repository is kept
/// apart, nothing in it leads back to the project.
pub fn shares_repository(folder: &Path, project: &Path) -> bool {
    let common_dir = folder.ancestors().find_map(git_dir_in).and_then(|git_dir| common_dir_of(&git_dir));
    common_dir.is_some() && common_dir == git_dir_in(project)
}

fn git_dir_in(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    named_in(&dot_git, "gitdir: ").unwrap_or(dot_git).canonicalize().ok_because("git finds no repository there either")
}

fn common_dir_of(git_dir: &Path) -> Option<PathBuf> {
    named_in(&git_dir.join("commondir"), "").map(|folder| normalized(&folder))
}

fn named_in(file: &Path, label: &str) -> Option<PathBuf> {
    let text = std::fs::read(file)
        .ok_because("most repositories have no such link, and git follows none that it cannot read")?;
    Some(file.parent()?.join(bytes::path(text.trim_ascii().strip_prefix(label.as_bytes())?)))
}
