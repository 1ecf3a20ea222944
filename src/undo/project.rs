//! Says which project saved work belongs to, and which folder it goes back to.

use std::path::{Path, PathBuf};

use super::store::Store;
use crate::git::Repo;
use crate::model::effect::GitCall;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::files;

/// A working tree, or a folder that is in no repository.
pub struct Project {
    /// Saved paths are relative to this.
    pub top: PathBuf,
    /// The folder that its shelf is named for. All working trees of a repository have the same.
    pub(super) anchor: PathBuf,
    pub(super) repo: Option<Repo>,
}

impl Project {
    /// The repository that this process is in, else the nearest folder of which something is saved.
    pub fn of_this_process() -> anyhow::Result<Self> {
        let context = Context::of_this_process();
        let opened = Repo::open(&GitCall::at(&context, Path::new("")));
        if let Some(repo) = opened.ok_because("files come back without git, as they may be what mends it").flatten() {
            return Ok(Self::of(repo));
        }
        let cwd = files::resolved(&context.cwd);
        for folder in cwd.ancestors() {
            let project = Self::plain(folder.into());
            if Store::of(&project)?.all().next().is_some() {
                return Ok(project);
            }
        }
        Ok(Self::plain(cwd))
    }

    pub(super) fn at(folder: &Path) -> Self {
        match Repo::at(folder).ok_because("files are saved without git").flatten() {
            Some(repo) if repo.worktree.is_some() => Self::of(repo),
            _ => Self::plain(files::resolved(folder)),
        }
    }

    fn of(repo: Repo) -> Self {
        Self { top: top_of(&repo), anchor: anchor_of(&repo), repo: Some(repo) }
    }

    fn plain(folder: PathBuf) -> Self {
        Self { top: folder.clone(), anchor: folder, repo: None }
    }

    /// git's name for it, if it is a linked working tree.
    pub(super) fn worktree(&self) -> Option<String> {
        self.repo.as_ref().and_then(name_of_worktree)
    }

    /// The working tree of that name, or the main one, if it is another than this and is still there.
    pub(super) fn other_worktree(&self, name: Option<&str>) -> anyhow::Result<Option<Self>> {
        let Some(repo) = &self.repo else { return Ok(None) };
        if name == self.worktree().as_deref() {
            return Ok(None);
        }
        let folder = match name {
            Some(name) => repo.linked_worktrees()?.into_iter().find(|(linked, _)| linked == name).map(|(_, top)| top),
            None => crate::git::main_worktree(&repo.git_dir),
        };
        let Some(folder) = folder else { return Ok(None) };
        Ok(Repo::at(&folder)?.map(Self::of))
    }
}

pub(super) fn top_of(repo: &Repo) -> PathBuf {
    files::resolved(repo.worktree.as_ref().unwrap_or(&repo.git_dir))
}

/// The folder that holds `.git`, so that the shelf is found before `git init` and after `.git` is lost.
pub(super) fn anchor_of(repo: &Repo) -> PathBuf {
    let mut folder = files::resolved(&repo.common_dir);
    if folder.ends_with(".git") {
        folder.pop();
    }
    folder
}

pub(super) fn name_of_worktree(repo: &Repo) -> Option<String> {
    if repo.git_dir == repo.common_dir {
        return None;
    }
    Some(repo.git_dir.file_name()?.to_string_lossy().into())
}
