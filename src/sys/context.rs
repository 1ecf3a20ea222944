//! The folder and the environment of a call.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::sys::errors::Harmless;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    pub cwd: PathBuf,
    /// Shared, since each step of a command has a context and few change this.
    pub env: Arc<BTreeMap<OsString, OsString>>,

    /// Whether `cwd` is only where the folder was.
    pub cwd_is_deleted: bool,
}

impl Context {
    pub fn of_this_process() -> Self {
        let cwd = std::env::current_dir().ok_because("where the folder was is looked for instead");
        Self {
            cwd_is_deleted: cwd.is_none(),
            // A config cannot be loaded for an empty path, so sends from there are refused.
            cwd: cwd.or_else(deleted_folder).unwrap_or_default(),
            env: Arc::new(std::env::vars_os().collect()),
        }
    }

    /// A variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.var(name)?.to_str()
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl Into<OsString>) {
        let (name, value) = (name.as_ref(), value.into());
        if self.env.get(name) != Some(&value) {
            Arc::make_mut(&mut self.env).insert(name.into(), value);
        }
    }

    pub fn unset(&mut self, name: impl AsRef<OsStr>) {
        if self.env.contains_key(name.as_ref()) {
            Arc::make_mut(&mut self.env).remove(name.as_ref());
        }
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let joined = self.cwd.join(path);
        // `..` still leads out of a deleted folder, though no longer by way of its name.
        if self.cwd_is_deleted { crate::sys::files::normalized(&joined) } else { joined }
    }
}

/// Where the working folder was. Linux remembers; elsewhere the shell may.
fn deleted_folder() -> Option<PathBuf> {
    if let Some(link) = std::fs::read_link("/proc/self/cwd").ok_because("only Linux has it") {
        let link = link.as_os_str().as_encoded_bytes();
        return Some(crate::sys::bytes::path(link.strip_suffix(b" (deleted)").unwrap_or(link)).into());
    }
    std::env::var_os("PWD").map(PathBuf::from).filter(|folder| folder.is_absolute() && !folder.exists())
}
