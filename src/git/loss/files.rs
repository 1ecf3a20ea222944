//! Edits and new files that are in no commit, and that a command would overwrite or delete.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use bstr::ByteSlice;
use gix::ObjectId;
use walkdir::{DirEntry, WalkDir};

use super::{Loss, names};
use crate::git::Repo;
use crate::rules::files::{ALSO_HANDWRITTEN, GENERATED, GENERATED_EXTENSIONS};
use crate::{bytes, exec};

impl Loss {
    /// Edits under `paths` that would be overwritten from `source`, or else from the index.
    pub(super) fn add_edits(
        &mut self,
        repo: &Repo,
        paths: &[OsString],
        source: Option<ObjectId>,
        staged_too: bool,
    ) -> anyhow::Result<()> {
        let list = |args: &[&str]| {
            let args = args.iter().map(OsStr::new).chain(["--".as_ref()]).chain(paths.iter().map(OsString::as_os_str));
            anyhow::Ok(names(&repo.ask(args)?))
        };
        let diff = |args: &[&str]| {
            list(&[&["diff", "--no-relative", "--no-renames", "--ignore-submodules", "-z"], args].concat())
        };
        let differing = |revision: &str| anyhow::Ok(HashSet::<Vec<u8>>::from_iter(diff(&["--name-only", revision])?));
        let mut edited: BTreeSet<Vec<u8>> = diff(&["--name-only"])?.into_iter().collect();
        let staged =
            if staged_too { diff(&["--cached", "--raw", "--no-abbrev", "--diff-filter=AMT"])? } else { Vec::new() };
        // Each change is a line of modes and objects, then its path.
        let mut staged = staged.as_chunks().0.to_vec();
        edited.extend(staged.iter().map(|[_, path]| path.clone()));
        if is_in_conflict(repo)
            && let Ok(by_hand) = differing("AUTO_MERGE")
        {
            edited.retain(|path| by_hand.contains(path));
            staged.retain(|[_, path]| by_hand.contains(path));
        }
        if let Some(source) = source.map(|source| source.to_string()) {
            // What is already as it would become is not lost. An untracked file that the source also has is.
            if !edited.is_empty() {
                let differing = differing(&source)?;
                edited.retain(|path| differing.contains(path));
            }
            let in_index = diff(&["--cached", "--name-status", &source])?;
            let changed: HashSet<_> = in_index.as_chunks().0.iter().map(|[_, path]| path).collect();
            staged.retain(|[_, path]| changed.contains(path));
            edited.extend(in_index.as_chunks().0.iter().filter(|[how, _]| how == b"D").map(|[_, path]| path.clone()));
        }
        for [change, path] in &staged {
            if let [_, mode, _, id, _] = change.fields().collect::<Vec<_>>()[..] {
                self.staged.push([mode, b" ", id, b"\t", path].concat());
            }
        }
        let index = repo.index()?;
        edited.extend(crate::git::worktree::hidden_edits(repo, &index, paths)?);
        for path in edited {
            // A folder may stand where the file was, or a file where one of its folders was.
            let Some(file) = repo.file(&path) else { continue };
            match file.ancestors().find_map(|there| Some((there, there.symlink_metadata().ok()?.is_dir()))) {
                Some((there, false)) if there == file => _ = self.files.insert(path),
                Some((there, is_folder)) if there == file || !is_folder => {
                    self.files.extend(files_at(repo, there, |_| false).filter(|path| index.find(path).is_none()))
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn add_edits_in_submodules(&mut self, repo: &Repo) -> anyhow::Result<()> {
        if repo.file(b".gitmodules").is_some_and(|file| file.exists()) && repo.is_set("submodule.recurse")? {
            for submodule in repo.submodules()?.iter().filter_map(|folder| Repo::at(folder).ok()?) {
                let mut inside = Self::default();
                inside.add_edits(&submodule, &[":/".into()], None, true)?;
                let files = inside.files.iter().filter_map(|path| submodule.file(path));
                self.files.extend(files.flat_map(|file| Vec::from_iter(files_at(repo, &file, |_| false))));
            }
        }
        Ok(())
    }

    pub(super) fn add_cleaned(&mut self, repo: &Repo, choices: &[OsString]) -> anyhow::Result<()> {
        let mut add = |choices: Vec<&OsString>, may_be_ignored: bool| {
            let listed =
                exec::output(repo.command()?.args(["clean", "--dry-run"]).args(choices).env("LC_ALL", "C"), b"")?;
            let is_generated = |entry: &DirEntry| {
                let is_folder = entry.file_type().is_dir();
                let is_sure = |word: &OsStr| {
                    may_be_ignored
                        || !ALSO_HANDWRITTEN.has(word.as_encoded_bytes())
                        || is_folder && entry.path().parent() == repo.worktree.as_deref()
                };
                let name = entry.file_name();
                let extension = bytes::os(name.as_encoded_bytes().rsplit_once_str(".").unwrap_or_default().1);
                is_folder && GENERATED.has(name.as_encoded_bytes()) && is_sure(name)
                    || GENERATED_EXTENSIONS.has(extension.as_encoded_bytes()) && is_sure(extension)
            };
            for path in listed.lines().filter_map(|line| line.strip_prefix(b"Would remove ")).map(crate::git::unquote) {
                let root = crate::read::normalized(&repo.call.context.path(bytes::path(&path)));
                self.files.extend(files_at(repo, &root, is_generated));
            }
            anyhow::Ok(())
        };
        let has = |option: &str| choices.iter().any(|choice| choice == option);
        if has("-x") || has("-X") {
            add(choices.iter().collect(), true)?;
        }
        if has("-X") { Ok(()) } else { add(choices.iter().filter(|choice| *choice != "-x").collect(), false) }
    }
}

/// Whether git has stopped at a conflict between commits. `AUTO_MERGE` is then the tree that it made by itself.
fn is_in_conflict(repo: &Repo) -> bool {
    ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"].iter().any(|name| repo.git_dir.join(name).exists())
        && repo.ask(["ls-files", "--unmerged", ":/"]).is_ok_and(|unmerged| !unmerged.is_empty())
}

/// The files and links at or below `root`, from the top of the working tree.
fn files_at(repo: &Repo, root: &Path, is_skipped: impl Fn(&DirEntry) -> bool) -> impl Iterator<Item = Vec<u8>> {
    let entries = WalkDir::new(root).follow_root_links(false).into_iter().filter_entry(move |entry| !is_skipped(entry));
    entries.flatten().filter(|entry| entry.file_type().is_file() || entry.path_is_symlink()).filter_map(|entry| {
        Some(entry.path().strip_prefix(repo.worktree.as_ref()?).ok()?.as_os_str().as_encoded_bytes().to_vec())
    })
}
