//! The folder and the environment of a call.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Context {
    pub cwd: PathBuf,
    /// Shared, since each step of a command has a context and few change this.
    pub env: Arc<BTreeMap<OsString, OsString>>,
    /// Whether it is worked out from a command that has not been allowed to run yet.
    pub is_foreseen: bool,
}

impl Context {
    pub fn of_this_process() -> Self {
        Self {
            cwd: std::env::current_dir().unwrap_or_default(),
            env: Arc::new(std::env::vars_os().collect()),
            is_foreseen: false,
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
        self.cwd.join(path)
    }
}
