//! Names of objects. gix answers where it can, which saves starting git; it cannot read a reftable.

use std::ffi::OsStr;
use std::process::Output;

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
        if let Some(refs) = self.storage.refs.as_ref().and_then(|store| list(store, prefix)) {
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
        if let Some(store) = &self.storage.refs
            && let Some(head) = store.find_loose("HEAD").ok_because(GIT_IS_ASKED)
        {
            return Ok(head.target.try_name().map(|name| name.as_bstr().to_vec()));
        }
        let done = exec::run(self.command()?.args(["symbolic-ref", "--quiet", "HEAD"]), b"")?;
        Ok(is_yes(&done)?.then(|| done.stdout.trim().to_vec()))
    }

    /// The id of the commit that is checked out, if there is one yet.
    pub fn head(&self) -> anyhow::Result<Option<String>> {
        self.id_of("HEAD")
    }

    /// The id of the object that a revision names, if any.
    pub fn id_of(&self, revision: &str) -> anyhow::Result<Option<String>> {
        Ok(self.resolve(revision.as_ref())?.map(|id| id.to_string()))
    }

    /// The object that a revision names, if any.
    pub(super) fn resolve(&self, revision: &OsStr) -> anyhow::Result<Option<ObjectId>> {
        if revision == "HEAD"
            && let Some(store) = &self.storage.refs
            && let Some(head) = store.find_loose("HEAD").ok_because(GIT_IS_ASKED)
            && let Some(head) = object_of(store, head.into())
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
}

/// The answer of a git command that says no by the status 1 and in silence. Any other failure is no answer.
pub(super) fn is_yes(done: &Output) -> anyhow::Result<bool> {
    let is_no = done.status.code() == Some(1) && !done.stderr.lines().any(|line| line.starts_with(b"fatal"));
    anyhow::ensure!(done.status.success() || is_no, exec::Failed::of("git", done));
    Ok(done.status.success())
}

/// Gives nothing if gix cannot read one of them.
fn list(store: &Store, prefix: &str) -> Option<Vec<Ref>> {
    let all = store.iter().ok_because(GIT_IS_ASKED)?;
    let prefix = prefix.try_into().ok_because(GIT_IS_ASKED)?;
    let mut refs = Vec::new();
    for reference in all.prefixed(prefix).ok_because(GIT_IS_ASKED)? {
        let reference = reference.ok_because(GIT_IS_ASKED)?;
        refs.push((reference.name.as_bstr().to_vec(), object_of(store, reference)?));
    }
    Some(refs)
}

fn object_of(store: &Store, mut reference: gix::refs::Reference) -> Option<ObjectId> {
    if let Some(id) = reference.target.try_id() {
        return Some(id.into());
    }
    let packed = store.cached_packed_buffer().ok_because(GIT_IS_ASKED)?;
    reference.follow_to_object_packed(store, packed.as_ref().map(|packed| &***packed)).ok_because(GIT_IS_ASKED)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    fn ended(code: i32, stderr: &str) -> Output {
        Output { status: ExitStatus::from_raw(code << 8), stdout: Vec::new(), stderr: stderr.into() }
    }

    #[test]
    fn only_a_quiet_status_of_one_is_a_no() -> anyhow::Result<()> {
        assert!(is_yes(&ended(0, ""))?);
        assert!(!is_yes(&ended(1, "warning: something\n"))?);
        is_yes(&ended(1, "fatal: bad object\n")).expect_err("git died");
        is_yes(&ended(128, "")).expect_err("git died");
        Ok(())
    }
}
