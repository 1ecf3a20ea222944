//! What goes with a whole folder: a linked working tree, a submodule, or what a sparse checkout leaves out.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use bstr::ByteSlice;

use super::Loss;
use super::files::{Spared, id_of_small_file};
use crate::git::Repo;
use crate::git::changes::Node;
use crate::git::worktree::ls_files;
use crate::model::effect::SubmoduleFate;
use crate::sys::files::{normalized, resolved};

impl Loss {
    pub(super) fn add_worktree(&mut self, repo: &Repo, name: &OsStr) -> anyhow::Result<()> {
        let named = resolved(&repo.call.context.path(name));
        for (_, folder) in repo.linked_worktrees()? {
            // git also takes the last parts of its path.
            if resolved(&folder) != named && !folder.ends_with(name) {
                continue;
            }
            let Some(linked) = opened_at(&folder, repo)? else { continue };
            let mut inside = Self::of_whole(&linked)?;
            // Such as a `.env` that was copied over.
            inside.files.retain(|path| {
                let id = id_of_small_file(&linked, path);
                id.is_none() || linked.worktree == repo.worktree || id != id_of_small_file(repo, path)
            });
            self.in_other_worktree.extend(inside.files.iter().filter_map(|path| linked.file(path)));
            self.add_detached_commits(&linked)?;
        }
        Ok(())
    }

    pub(super) fn add_submodules(
        &mut self,
        repo: &Repo,
        paths: &[OsString],
        fate: SubmoduleFate,
    ) -> anyhow::Result<()> {
        let index = repo.index()?;
        for path in ls_files(repo, &["--cached"], paths)? {
            if !index.find(&path).is_some_and(|number| matches!(index.entry(number).1, Node::Submodule)) {
                continue;
            }
            let Some(folder) = repo.file(&path) else { continue };
            let Some(submodule) = opened_at(&folder, repo)? else { continue };
            let mut inside = Self::default();
            match fate {
                SubmoduleFate::Removed => inside = Self::of_whole(&submodule)?,
                SubmoduleFate::Reset => {
                    let recorded = repo.resolve(crate::sys::bytes::os(&[b":0:", &path[..]].concat()))?;
                    let target = recorded.filter(|id| submodule.objects().has(*id));
                    inside.add_edits(&submodule, &[":/".into()], target, true)?;
                }
            }
            inside.add_submodules(&submodule, &[], fate)?;
            self.files.extend(inside.files.iter().map(|below| [&path[..], b"/", below].concat()));
        }
        Ok(())
    }

    /// git deletes a tracked folder that leaves the cone, with the files in it that it does not track.
    pub(super) fn add_outside_cone(&mut self, repo: &Repo, staying: &[OsString]) -> anyhow::Result<()> {
        let index = repo.index()?;
        let staying: Vec<_> = staying.iter().map(|folder| normalized(&repo.call.context.path(folder))).collect();
        let may_go = |path: &[u8]| {
            let is_in_tracked_folder = path.split_once_str("/").is_some_and(|(top, _)| index.has(top));
            let is_in_cone = |file: &Path| {
                let is_beside = |folder: &Path| file.parent().is_some_and(|parent| folder.starts_with(parent));
                staying.iter().any(|folder| file.starts_with(folder) || is_beside(folder))
            };
            is_in_tracked_folder && repo.file(path).is_some_and(|file| !is_in_cone(&file))
        };
        let mut untracked = Self::default();
        untracked.add_cleaned(repo, &["-d", "-x", "--", ":/"].map(OsString::from), Spared::SurelyGenerated)?;
        self.files.extend(untracked.files.into_iter().filter(|path| may_go(path)));
        Ok(())
    }

    /// Every file of a working tree that is edited, untracked or ignored, and not generated.
    fn of_whole(repo: &Repo) -> anyhow::Result<Self> {
        let mut loss = Self::default();
        loss.add_edits(repo, &[":/".into()], None, true)?;
        loss.add_cleaned(repo, &["-f", "-f", "-d", "-x"].map(OsString::from), Spared::SurelyGenerated)?;
        Ok(loss)
    }
}

/// The repository whose top is `folder`. A submodule that is not checked out has none.
fn opened_at(folder: &Path, outer: &Repo) -> anyhow::Result<Option<Repo>> {
    if !folder.join(".git").try_exists()? {
        return Ok(None);
    }
    let Some(mut repo) = Repo::at(folder)? else { return Ok(None) };
    repo.programs = outer.programs;
    Ok(Some(repo))
}
