//! Edits and new files that are in no commit, and that a command would overwrite or delete.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use bstr::ByteSlice;
use gix::ObjectId;
use walkdir::{DirEntry, WalkDir};

use super::{Loss, names};
use crate::effect::Prospect;
use crate::git::Repo;
use crate::git::changes::{Node, blob_at, tree_of};
use crate::git::glance::maybe_edited;
use crate::rules::files::{ALSO_HANDWRITTEN, GENERATED, GENERATED_EXTENSIONS, HANDWRITTEN_ENDINGS};
use crate::{bytes, exec};

/// How many files are looked for in other commits, and in how many of those.
const MOST_LOOKED_UP: usize = 100;
const MOST_TIPS: usize = 20;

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
        let (index, head) = (repo.index()?, repo.resolve("HEAD".as_ref())?);
        let is_all_committed = || Some(index.tree()?.id()? == tree_of(&repo.objects(), head?).ok()?);
        if maybe_edited(repo, &index, paths, true).is_some_and(|edited| edited.is_empty())
            && (!staged_too && source.is_none()
                || source.is_none_or(|source| Some(source) == head) && is_all_committed() == Some(true))
        {
            return Ok(());
        }
        let mut edited: BTreeSet<Vec<u8>> = diff(&["--name-only"])?.into_iter().collect();
        let staged =
            if staged_too { diff(&["--cached", "--raw", "--no-abbrev", "--diff-filter=AMT"])? } else { Vec::new() };
        // Each change is a line of modes and objects, then its path.
        let mut staged = staged.as_chunks().0.to_vec();
        edited.extend(staged.iter().map(|[_, path]| path.clone()));
        // `AUTO_MERGE` is the tree that git made by itself when it stopped at a conflict.
        if index.has_conflict()
            && let Ok(by_hand) = differing("AUTO_MERGE")
        {
            let is_gits_own = |path: &Vec<u8>| {
                !by_hand.contains(path)
                    && index.find(path).is_some_and(|number| matches!(index.entry(number).1, Node::Absent))
            };
            // After a stash or a squash, that tree also has what was staged before.
            if is_between_commits(repo) && !edited.iter().any(|path| by_hand.contains(path)) {
                (edited, staged, self.is_total) = Default::default();
            } else if !is_between_commits(repo) {
                edited.retain(|path| !is_gits_own(path));
            }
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

    pub(super) fn add_changes_since(
        &mut self,
        repo: &Repo,
        base: &OsStr,
        paths: &[OsString],
        kinds: &str,
    ) -> anyhow::Result<()> {
        let options =
            format!("diff --no-relative --no-renames --ignore-submodules --name-only -z --diff-filter={kinds}");
        let args = options
            .split(' ')
            .map(OsStr::new)
            .chain([base, "--".as_ref()])
            .chain(paths.iter().map(OsString::as_os_str));
        self.files.extend(names(&repo.ask(args)?));
        Ok(())
    }

    /// What has only been taken from a stash or from another branch can be taken again.
    pub fn leave_out_what_commits_hold(&mut self, repo: &Repo, prospect: &Prospect) {
        if !(1..=MOST_LOOKED_UP).contains(&(self.files.len() + self.staged.len())) {
            return;
        }
        let (objects, own) = (repo.objects(), repo.branch_in(prospect));
        let mut refs = repo.refs("refs/").unwrap_or_default();
        refs.retain(|(name, _)| {
            Some(name) != own.as_ref() && !name.starts_with(b"refs/tags/") && !prospect.has_deleted(name)
        });
        // The stash comes last.
        let tips: Vec<_> =
            refs.iter().take(MOST_TIPS).chain(refs.iter().skip(MOST_TIPS).last()).map(|(_, id)| *id).collect();
        let is_held =
            |path: &[u8], id| tips.iter().any(|tip| blob_at(&objects, *tip, path).is_ok_and(|held| held == Some(id)));
        let id_of = |path: &[u8]| {
            let file = repo
                .file(path)
                .filter(|file| file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20))?;
            gix::objs::compute_hash(repo.hash, gix::objs::Kind::Blob, &std::fs::read(file).ok()?).ok()
        };
        self.files.retain(|path| !id_of(path).is_some_and(|id| is_held(path, id)));
        self.staged.retain(|line| {
            let (id, path) =
                (line.fields().nth(1).unwrap_or_default(), line.split_once_str("\t").unwrap_or_default().1);
            !ObjectId::from_hex(id).is_ok_and(|id| is_held(path, id))
        });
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
                        || is_folder
                            && entry.path().parent() == repo.worktree.as_deref()
                            && !looks_handwritten(entry.path())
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

fn looks_handwritten(folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| {
        HANDWRITTEN_ENDINGS.has(entry.file_name().as_encoded_bytes().rsplit_str(".").next().unwrap_or_default())
    })
}

fn is_between_commits(repo: &Repo) -> bool {
    ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"].iter().any(|name| repo.git_dir.join(name).exists())
}

/// The files and links at or below `root`, from the top of the working tree.
fn files_at(repo: &Repo, root: &Path, is_skipped: impl Fn(&DirEntry) -> bool) -> impl Iterator<Item = Vec<u8>> {
    let entries = WalkDir::new(root).follow_root_links(false).into_iter().filter_entry(move |entry| !is_skipped(entry));
    entries.flatten().filter(|entry| entry.file_type().is_file() || entry.path_is_symlink()).filter_map(|entry| {
        Some(entry.path().strip_prefix(repo.worktree.as_ref()?).ok()?.as_os_str().as_encoded_bytes().to_vec())
    })
}
