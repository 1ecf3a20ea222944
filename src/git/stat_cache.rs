//! Which tracked files may have been edited, by the times and sizes that the index has cached. Starting git to ask
//! takes several times as long as a whole check.
//!
//! An answer has all that `git ls-files --modified` would list, and perhaps a few more. With no answer, ask git.

use std::ffi::OsString;

use super::Repo;
use super::index::Index;
use crate::sys::errors::Harmless;
use crate::sys::files::normalized;

/// With more entries than this, starting git is a small part of the time.
pub const MOST_ENTRIES: usize = 2000;
/// With more or larger suspects, it is quicker to let git rule them out.
const MOST_SUSPECTS: usize = 16;
const LARGEST_SUSPECT: u64 = 1 << 20;

/// Answers if `paths` stand for the whole of a small tree, or each plainly names a tracked file.
pub fn maybe_edited(repo: &Repo, index: &Index, paths: &[OsString]) -> Option<Vec<Vec<u8>>> {
    if !is_whole_tree(repo, paths) {
        return maybe_edited_among_named(repo, index, paths);
    }
    if index.len() > MOST_ENTRIES {
        return None;
    }
    suspects(repo, index, 0..index.len())
}

/// Answers only if each of `paths` plainly names a tracked file, so that no untracked one is meant.
pub fn maybe_edited_among_named(repo: &Repo, index: &Index, paths: &[OsString]) -> Option<Vec<Vec<u8>>> {
    if is_whole_tree(repo, paths) {
        return None;
    }
    let mut numbers = Vec::new();
    for path in paths {
        if has_pathspec_magic(path.as_encoded_bytes()) {
            return None;
        }
        let file = normalized(&repo.call.context.path(path));
        numbers.push(index.find(repo.path_of(&file)?)?);
    }
    suspects(repo, index, numbers)
}

fn is_whole_tree(repo: &Repo, paths: &[OsString]) -> bool {
    let is_at_top = repo.worktree.as_ref() == Some(&repo.call.context.cwd);
    paths.is_empty() || paths == [":/"] || (paths == ["."] && is_at_top)
}

fn has_pathspec_magic(path: &[u8]) -> bool {
    path.iter().any(|byte| b"*?[:\\".contains(byte))
}

fn suspects(repo: &Repo, index: &Index, numbers: impl IntoIterator<Item = usize>) -> Option<Vec<Vec<u8>>> {
    if repo.worktree.is_none() || repo.alters_pathspecs() || !repo.call.options.is_empty() {
        return None;
    }
    let mut suspects = Vec::new();
    for number in numbers {
        let (path, _) = index.entry(number);
        let found = repo.file(path)?.symlink_metadata().ok_because("git is asked instead")?;
        if !index.is_ordinary(number) || found.is_dir() {
            return None;
        }
        if index.is_unchanged(number, &found) {
            continue;
        }
        if suspects.len() == MOST_SUSPECTS || found.len() > LARGEST_SUSPECT {
            return None;
        }
        suspects.push(path.to_vec());
    }
    Some(suspects)
}
