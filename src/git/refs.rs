//! Names of objects. gix answers where it can, which saves starting git; it cannot read a reftable.

use std::ffi::OsStr;

use bstr::ByteSlice;
use gix::ObjectId;

use super::Repo;
use crate::exec;

/// A ref's full name, and its object.
pub type Ref = (Vec<u8>, ObjectId);

impl Repo {
    /// Every ref below `prefix`, which ends in a slash.
    pub(super) fn refs(&self, prefix: &str) -> anyhow::Result<Vec<Ref>> {
        let list = |gix: gix::Repository| {
            let named = |found: Result<gix::Reference, _>| {
                let mut found = found.ok()?;
                Some((found.name().as_bstr().to_vec(), found.follow_to_object().ok()?.detach()))
            };
            gix.references().ok()?.prefixed(prefix).ok()?.map(named).collect::<Option<Vec<Ref>>>()
        };
        if let Some(refs) = self.with_readable_refs().and_then(list) {
            return Ok(refs);
        }
        let listed = self.ask(["for-each-ref", "--format=%(objectname) %(refname)", prefix])?;
        let refs = listed.lines().filter_map(|line| line.split_once_str(" "));
        refs.map(|(id, name)| Ok((name.to_vec(), ObjectId::from_hex(id)?))).collect()
    }

    /// The full name of the branch that is checked out, if any.
    pub(super) fn branch(&self) -> Option<Vec<u8>> {
        match self.with_readable_refs().and_then(|gix| gix.head_name().ok()) {
            Some(name) => name.map(|name| name.as_bstr().to_vec()),
            None => self.ask(["symbolic-ref", "--quiet", "HEAD"]).ok().map(|name| name.trim().to_vec()),
        }
    }

    /// The object that a revision names, if any.
    pub(super) fn resolve(&self, revision: &OsStr) -> anyhow::Result<Option<ObjectId>> {
        if revision.as_encoded_bytes().contains(&crate::effect::UNKNOWN) {
            return Ok(None);
        }
        if revision == "HEAD"
            && let Some(gix) = self.with_readable_refs()
            && let Ok(head) = gix.head()
        {
            return Ok(head.id().map(gix::Id::detach));
        }
        let done = exec::run(
            self.command()?.args(["rev-parse", "--quiet", "--verify", "--end-of-options"]).arg(revision),
            b"",
        )?;
        Ok(ObjectId::from_hex(done.stdout.trim()).ok())
    }

    fn with_readable_refs(&self) -> Option<gix::Repository> {
        (!self.common_dir.join("reftable").exists()).then(|| self.gix.to_thread_local())
    }
}
