//! Which working files git has a copy of. Only the last commit counts, since the next `git add` replaces what is
//! merely staged. The index and the objects answer, so no git is started for a file.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use gix::ObjectId;

use super::Repo;
use super::changes::{Node, blob_at, tree_of};
use super::index::{CachedTree, Index};

/// A larger file is quicker to save than to hash.
const LARGEST_HASHED: u64 = 1 << 20;

pub struct LastCommit {
    repo: Repo,
    index: Arc<Index>,
    /// None on a branch that has no commit yet.
    tree: Option<ObjectId>,
}

impl LastCommit {
    /// That of the working tree at `top`.
    pub fn at(top: &Path) -> anyhow::Result<Option<Self>> {
        let Some(repo) = Repo::at(top)? else { return Ok(None) };
        let tree = repo.resolve("HEAD".as_ref())?.map(|head| tree_of(&repo.objects(), head)).transpose()?;
        Ok(Some(Self { index: repo.index()?, repo, tree }))
    }

    /// Whether it has the very bytes of `file`, which is a regular file or a link.
    pub fn holds(&self, file: &Path, found: &Metadata) -> anyhow::Result<bool> {
        let (Some(tree), Some(path)) = (self.tree, self.repo.path_of(file)) else { return Ok(false) };
        let Some(number) = self.index.find(path) else { return Ok(false) };
        let (_, Node::Blob(staged)) = self.index.entry(number) else { return Ok(false) };
        let is_nothing_staged = self.index.tree().and_then(CachedTree::id) == Some(tree);
        if !is_nothing_staged && blob_at(&self.repo.objects(), tree, path)? != Some(staged) {
            return Ok(false);
        }
        if self.index.is_ordinary(number) && self.index.is_unchanged(number, found) {
            return Ok(true);
        }
        if found.len() > LARGEST_HASHED {
            return Ok(false);
        }
        let content =
            if found.is_symlink() { fs::read_link(file)?.into_os_string().into_vec() } else { fs::read(file)? };
        Ok(gix::objs::compute_hash(self.repo.hash, gix::objs::Kind::Blob, &content)? == staged)
    }

    /// Whether git tracks anything at or below `path`.
    pub fn tracks(&self, path: &Path) -> bool {
        self.repo.path_of(path).is_some_and(|path| self.index.has(path))
    }

    pub fn ignores(&self, path: &Path) -> anyhow::Result<bool> {
        self.repo.ignores(path)
    }
}
