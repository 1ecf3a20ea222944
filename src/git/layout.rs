//! How working trees and git folders lead to each other, told from their links alone. No git is started.

use std::path::{Path, PathBuf};

use gix::discover::path::{from_gitdir_file, from_plain_file_relative_to_file};

use super::discovery;
use crate::sys::bytes;
use crate::sys::errors::Harmless;
use crate::sys::files::normalized;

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
    let git_dir = top_of(folder).and_then(linked_git_dir).unwrap_or(folder.into());
    let common_dir = common_dir_of(&git_dir)?;
    // A submodule's is named in its config.
    if !common_dir.ends_with(".git")
        && let Some(repository) = discovery::open(&common_dir)
        && let Some(named) = repository.config_snapshot().string("core.worktree")
    {
        return Some(normalized(&common_dir.join(bytes::path(&named))));
    }
    Some(normalized(&common_dir.join("..")))
}

/// Whether `folder` is in a working tree that is linked to the repository of `project`. Where that repository is kept
/// apart, nothing in it leads back to the project.
pub fn shares_repository(folder: &Path, project: &Path) -> bool {
    let common_dir = folder.ancestors().find_map(git_dir_in).and_then(|git_dir| common_dir_of(&git_dir));
    common_dir.is_some() && common_dir == git_dir_in(project)
}

/// The git folder that `git_dir` shares, if it is that of a linked working tree.
pub(super) fn common_dir_of(git_dir: &Path) -> Option<PathBuf> {
    let named = from_plain_file_relative_to_file(&git_dir.join("commondir"))?;
    Some(normalized(&named.ok_because("git follows no link that it cannot read")?))
}

fn git_dir_in(top: &Path) -> Option<PathBuf> {
    let git_dir = linked_git_dir(top).unwrap_or_else(|| top.join(".git"));
    git_dir.canonicalize().ok_because("git finds no repository there either")
}

/// Where `top/.git` leads, if it is a file.
fn linked_git_dir(top: &Path) -> Option<PathBuf> {
    from_gitdir_file(&top.join(".git")).ok_because("most are folders, and git follows no link that it cannot read")
}
