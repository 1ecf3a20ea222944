//! Names of objects. gix answers where it can, which saves starting git; it cannot read a reftable.

use std::ffi::OsStr;

use bstr::ByteSlice;
use gix::ObjectId;
use gix::refs::file::{ReferenceExt, Store};

use super::Repo;
use crate::sys::errors::Harmless;
use crate::sys::exec;

const GIT_IS_ASKED: &str = "git is asked instead";

/// A ref's full name, and its object.
pub type Ref = (Vec<u8>, ObjectId);

impl Repo {
    /// Every ref below `prefix`, which ends in a slash.
    pub(super) fn refs(&self, prefix: &str) -> anyhow::Result<Vec<Ref>> {
        let list = |store: Store| {
            let named = |found: Result<gix::refs::Reference, _>| {
                let found = found.ok_because(GIT_IS_ASKED)?;
                Some((found.name.as_bstr().to_vec(), object_of(&store, found)?))
            };
            let (all, prefix) = (store.iter().ok_because(GIT_IS_ASKED)?, prefix.try_into().ok_because(GIT_IS_ASKED)?);
            all.prefixed(prefix).ok_because(GIT_IS_ASKED)?.map(named).collect::<Option<Vec<Ref>>>()
        };
        if let Some(refs) = self.with_readable_refs().and_then(list) {
            return Ok(refs);
        }
        let listed = self.ask(["for-each-ref", "--format=%(objectname) %(refname)", prefix])?;
        let refs = listed.lines().filter_map(|line| line.split_once_str(" "));
        refs.map(|(id, name)| Ok((name.to_vec(), ObjectId::from_hex(id)?))).collect()
    }

    /// By their full names.
    pub fn branches(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        Ok(self.refs("refs/heads/")?.into_iter().map(|(name, _)| name).collect())
    }

    /// The full name of the branch that is checked out, if any.
    pub fn branch(&self) -> anyhow::Result<Option<Vec<u8>>> {
        if let Some(head) =
            self.with_readable_refs().and_then(|store| store.find_loose("HEAD").ok_because(GIT_IS_ASKED))
        {
            return Ok(head.target.try_name().map(|name| name.as_bstr().to_vec()));
        }
        let done = exec::run(self.command()?.args(["symbolic-ref", "--quiet", "HEAD"]), b"")?;
        Ok(is_yes(&done)?.then(|| done.stdout.trim().to_vec()))
    }

    /// The object that a revision names, if any.
    pub fn resolve(&self, revision: &OsStr) -> anyhow::Result<Option<ObjectId>> {
        if revision == "HEAD"
            && let Some(store) = self.with_readable_refs()
            && let Some(head) =
                store.find_loose("HEAD").ok_because(GIT_IS_ASKED).and_then(|head| object_of(&store, head.into()))
        {
            return Ok(Some(head));
        }
        let done = exec::run(
            self.command()?.args(["rev-parse", "--quiet", "--verify", "--end-of-options"]).arg(revision),
            b"",
        )?;
        // For an upstream that is not set, or an entry past the end of a reflog, git dies instead of saying no.
        let names_nothing = done.status.code() == Some(128) && revision.as_encoded_bytes().contains_str("@{");
        if names_nothing || !is_yes(&done)? {
            return Ok(None);
        }
        Ok(ObjectId::from_hex(done.stdout.trim()).ok_because("`^main` is a valid revision, but names no object"))
    }

    fn with_readable_refs(&self) -> Option<Store> {
        let setting = |key| super::config::last(&self.own_settings, key);
        let precompose_unicode = super::config::is_true(setting("core.precomposeunicode"));
        let options = gix::refs::store::init::Options { precompose_unicode, ..Default::default() };
        let (own, common) = (self.git_dir.clone(), self.common_dir.clone());
        setting("extensions.refstorage").is_none_or(|storage| storage == b"files").then(|| {
            if own == common {
                Store::at_opts(own, self.hash, options)
            } else {
                Store::for_linked_worktree_opts(own, common, self.hash, options)
            }
        })
    }
}

/// The answer of a git command that says no by the status 1 and in silence. Any other failure is no answer.
pub(super) fn is_yes(done: &std::process::Output) -> anyhow::Result<bool> {
    let is_no = done.status.code() == Some(1) && !done.stderr.lines().any(|line| line.starts_with(b"fatal"));
    anyhow::ensure!(done.status.success() || is_no, exec::Failed::of("git", done));
    Ok(done.status.success())
}

fn object_of(store: &Store, mut reference: gix::refs::Reference) -> Option<ObjectId> {
    if let Some(id) = reference.target.try_id() {
        return Some(id.into());
    }
    let packed = store.cached_packed_buffer().ok_because(GIT_IS_ASKED)?;
    reference.follow_to_object_packed(store, packed.as_ref().map(|packed| &***packed)).ok_because(GIT_IS_ASKED)
}
