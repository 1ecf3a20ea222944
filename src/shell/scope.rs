//! A shell's variables, functions and folder.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::syntax::Command;
use crate::bytes;
use crate::effect::{Context, UNKNOWN};

/// What a subshell gets its own copy of.
#[derive(Clone)]
pub struct Scope {
    pub context: Context,
    /// Variables that are not exported. An array has other than one value.
    pub variables: BTreeMap<String, Vec<Vec<u8>>>,
    pub functions: BTreeMap<Vec<u8>, Rc<Command>>,
    /// From `$0` on.
    pub positional: Vec<Vec<u8>>,
    pub folders: Vec<PathBuf>,
}

impl Scope {
    pub fn of(context: &Context) -> Self {
        Self {
            context: context.clone(),
            variables: BTreeMap::new(),
            functions: BTreeMap::new(),
            positional: vec![b"bash".into()],
            folders: Vec::new(),
        }
    }

    pub fn get(&self, name: &str) -> Option<Vec<Vec<u8>>> {
        let exported = || self.context.env.get(OsStr::new(name)).map(|value| vec![value.as_encoded_bytes().to_vec()]);
        self.variables.get(name).cloned().or_else(exported)
    }

    pub fn set(&mut self, name: &str, values: Vec<Vec<u8>>) {
        if self.context.env.contains_key(OsStr::new(name)) {
            self.context.set(name, OsString::from_vec(values.concat()));
        } else {
            self.variables.insert(name.into(), values);
        }
    }

    pub fn export(&mut self, name: &str) {
        if let Some(values) = self.variables.remove(name) {
            self.context.set(name, OsString::from_vec(values.concat()));
        }
    }

    /// Either this or `other` is how things stand. A variable that differs may hold either value.
    pub fn merge(&mut self, other: Self) {
        let exported = other
            .context
            .env
            .keys()
            .chain(self.context.env.keys())
            .filter(|name| self.context.env.get(*name) != other.context.env.get(*name));
        let names: std::collections::BTreeSet<String> =
            exported.map(|name| name.to_string_lossy().into()).chain(other.variables.keys().cloned()).collect();
        for name in names {
            match (self.get(&name), other.get(&name)) {
                (Some(mine), Some(theirs)) if mine != theirs => {
                    self.set(&name, vec![[&[UNKNOWN][..], &mine.concat(), &[UNKNOWN], &theirs.concat()].concat()])
                }
                (None, Some(theirs)) => self.set(&name, theirs),
                _ => {}
            }
        }
        if self.context.cwd != other.context.cwd {
            self.context.cwd = Path::new("/").join(bytes::path(&[UNKNOWN]));
        }
        self.functions.extend(other.functions);
    }
}
