//! Which tracked files may have been edited, told from their times and sizes. Starting git to ask takes several times
//! as long as a whole check.

use std::ffi::OsString;

use super::Repo;
use super::index::Index;
use crate::sys::errors::Harmless;

/// With more entries than this, starting git is a small part of the time.
pub const MOST_ENTRIES: usize = 2000;
/// With more or larger suspects, it is quicker to let git rule them out.
const MOST_SUSPECTS: usize = 16;
const LARGEST_SUSPECT: u64 = 1 << 20;

/// All that `git ls-files --modified` would list, and perhaps a few more. Nothing, unless each of `paths` plainly names
/// a tracked file, or `may_be_all` and they stand for the whole tree.
pub fn maybe_edited(repo: &Repo, index: &Index, paths: &[OsString], may_be_all: bool) -> Option<Vec<Vec<u8>>> {
    let (top, context) = (repo.worktree.as_ref()?, &repo.call.context);
    if repo.alters_pathspecs() || !repo.call.options.is_empty() {
        return None;
    }
    let is_all = paths.is_empty() || paths == [":/"] || paths == ["."] && context.cwd == *top;
    let number_of = |path: &OsString| {
        if path.as_encoded_bytes().iter().any(|byte| b"*?[:\\".contains(byte)) {
            return None;
        }
        index.find(repo.path_of(&crate::sys::files::normalized(&context.path(path)))?)
    };
    let numbers: Vec<usize> = if is_all {
        (may_be_all && index.len() <= MOST_ENTRIES).then(|| (0..index.len()).collect())?
    } else {
        paths.iter().map(number_of).collect::<Option<_>>()?
    };
    let mut suspects = Vec::new();
    for number in numbers {
        let path = index.entry(number).0;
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
