//! Which tracked files may have been edited, told from their times and sizes. Starting git to ask takes several times
//! as long as a whole check.

use std::ffi::OsString;

use super::Repo;
use super::index::Index;

/// With more entries than this, starting git is a small part of the time.
pub const MOST_ENTRIES: usize = 2000;
/// With more or larger suspects, it is quicker to let git rule them out.
const MOST_SUSPECTS: usize = 16;
const LARGEST_SUSPECT: u64 = 1 << 20;

/// All that `git ls-files --modified` would list, and perhaps a few more. Nothing, unless each of `paths` plainly names
/// a tracked file, or `may_be_all` and they stand for the whole tree.
pub fn maybe_edited(repo: &Repo, index: &Index, paths: &[OsString], may_be_all: bool) -> Option<Vec<Vec<u8>>> {
    let (top, context) = (repo.worktree.as_ref()?, &repo.call.context);
    let changes_pathspecs = context.env.keys().any(|name| name.as_encoded_bytes().ends_with(b"_PATHSPECS"));
    let is_all = paths.is_empty() || paths == [":/"] || paths == ["."] && context.cwd == *top;
    let number_of = |path: &OsString| {
        let is_plain = !path.as_encoded_bytes().iter().any(|byte| b"*?[:\\".contains(byte));
        let file = Some(crate::read::normalized(&context.path(path))).filter(|_| is_plain)?;
        index.find(file.strip_prefix(top).ok()?.as_os_str().as_encoded_bytes())
    };
    let numbers: Vec<usize> = match () {
        () if changes_pathspecs || !repo.call.options.is_empty() => return None,
        () if is_all => (may_be_all && index.len() <= MOST_ENTRIES).then(|| (0..index.len()).collect())?,
        () => paths.iter().map(number_of).collect::<Option<_>>()?,
    };
    let mut suspects = Vec::new();
    for number in numbers {
        let path = Some(index.entry(number).0).filter(|_| index.is_ordinary(number))?;
        let found = repo.file(path)?.symlink_metadata().ok().filter(|found| !found.is_dir())?;
        if !index.is_unchanged(number, &found) {
            suspects.push(
                Some(path.to_vec()).filter(|_| suspects.len() < MOST_SUSPECTS && found.len() <= LARGEST_SUSPECT)?,
            );
        }
    }
    Some(suspects)
}
