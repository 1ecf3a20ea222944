//! The processes that descend from one founder. Only Linux tells.
//!
//! Neither parents nor variables show that: an editor's launcher exits at once, and Chromium writes its title over its
//! variables. A resource limit is inherited through both, so the mark is a value of `RLIMIT_LOCKS`, which Linux has not
//! enforced since 2.4.25 (getrlimit(2)).

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::errors::Harmless;
use super::processes;
use super::text::parsed;

/// Above any limit that a person would set.
const FIRST_MARK: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub struct Lineage {
    pub founder: u32,
}

impl Lineage {
    /// Marks all that this process starts from now on.
    pub fn found() {
        #[cfg(target_os = "linux")]
        {
            use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
            let mark = Self { founder: std::process::id() }.mark();
            setrlimit(Resource::Locks, Rlimit { current: Some(mark), ..getrlimit(Resource::Locks) })
                .ignore_because("no process is then taken for a descendant");
        }
    }

    /// Whether this is a descendant that is still running. Another user's process is none, since anyone can copy a mark.
    pub fn includes(self, id: u32) -> bool {
        if id == self.founder || mark_of(id) != Some(self.mark()) {
            return false;
        }
        let folder = fs::metadata(format!("/proc/{id}")).ok_because("it has ended");
        let is_own = folder.is_some_and(|folder| folder.uid() == rustix::process::geteuid().as_raw());
        is_own && fs::read_link(format!("/proc/{id}/exe")).ok_because("it waits to be reaped").is_some()
    }

    pub fn lives_on(self) -> std::io::Result<bool> {
        Ok(cfg!(target_os = "linux") && processes::all_ids()?.into_iter().any(|id| self.includes(id)))
    }

    fn mark(self) -> u64 {
        FIRST_MARK + u64::from(self.founder)
    }
}

fn mark_of(id: u32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{id}/limits")).ok_because("it has ended")?;
    parsed(limits.split_once("Max file locks")?.1.split_whitespace().next()?.as_bytes())
}
