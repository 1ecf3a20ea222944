//! A shell's variables, functions and folder.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::syntax::Command;
use crate::model::effect::UNKNOWN;
use crate::sys::bytes;
use crate::sys::context::Context;

const MOST_CHOICES: usize = 8;

/// What a subshell gets its own copy of.
#[derive(Clone)]
pub struct Scope {
    pub context: Context,
    /// Variables that are not exported. An array has other than one value.
    pub variables: BTreeMap<String, Vec<Vec<u8>>>,
    /// The values that a variable may have after a branch. In `variables` they are joined by unknown marks.
    pub choices: BTreeMap<String, Vec<Vec<Vec<u8>>>>,
    /// The values that `local` has hidden, to be put back when the function ends.
    pub hidden: Vec<(String, Option<Vec<Vec<u8>>>)>,
    /// What runs when this shell ends.
    pub traps: Vec<Vec<u8>>,
    pub functions: BTreeMap<Vec<u8>, Rc<Command>>,
    /// From `$0` on.
    pub positional: Vec<Vec<u8>>,
    pub folders: Vec<PathBuf>,
    /// Where else it may be after a branch.
    pub other_folders: Vec<PathBuf>,
    /// Whether the last command was an `exit`.
    pub has_exited: bool,
    /// The login shell whose profile has set PATH.
    pub login_shell: Option<String>,
}

impl Scope {
    pub fn of(context: &Context) -> Self {
        Self {
            context: Context { is_foreseen: true, ..context.clone() },
            variables: BTreeMap::new(),
            choices: BTreeMap::new(),
            hidden: Vec::new(),
            login_shell: None,
            traps: Vec::new(),
            functions: BTreeMap::new(),
            positional: vec![b"bash".into()],
            folders: Vec::new(),
            other_folders: Vec::new(),
            has_exited: false,
        }
    }

    pub fn get(&self, name: &str) -> Option<Vec<Vec<u8>>> {
        let exported = || self.context.env.get(OsStr::new(name)).map(|value| vec![value.as_encoded_bytes().to_vec()]);
        self.variables.get(name).cloned().or_else(exported)
    }

    pub fn set(&mut self, name: &str, values: Vec<Vec<u8>>) {
        self.choices.remove(name);
        if self.context.env.contains_key(OsStr::new(name)) {
            self.context.set(name, OsString::from_vec(values.concat()));
        } else {
            self.variables.insert(name.into(), values);
        }
    }

    pub fn hide(&mut self, name: &str) {
        self.hidden.push((name.into(), self.get(name)));
    }

    /// Puts back all but the first `kept` hidden values.
    pub fn reveal(&mut self, kept: usize) {
        for (name, values) in self.hidden.split_off(kept.min(self.hidden.len())).into_iter().rev() {
            self.choices.remove(&name);
            match values {
                Some(values) => self.set(&name, values),
                None => _ = self.variables.remove(&name),
            }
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
            let choices_of =
                |scope: &Self| scope.choices.get(&name).cloned().unwrap_or(scope.get(&name).into_iter().collect());
            let mut choices = choices_of(self);
            let more: Vec<_> = choices_of(&other).into_iter().filter(|choice| !choices.contains(choice)).collect();
            if more.is_empty() {
                continue;
            }
            choices.extend(more);
            // A value that has only been added to is in the longer one, and would double in size with each turn.
            let texts: Vec<_> = choices.iter().map(|choice| choice.join(&b' ')).collect();
            let is_inside =
                |text: &&Vec<u8>| texts.iter().any(|other| other.len() > text.len() && other.contains_str(text));
            let joined = texts
                .iter()
                .filter(|text| !is_inside(text))
                .flat_map(|text| [&[UNKNOWN], text.strip_prefix(&[UNKNOWN]).unwrap_or(text)].concat())
                .collect();
            self.set(&name, if let [only] = &choices[..] { only.clone() } else { vec![joined] });
            let is_joined_already = texts.iter().any(|text| text.len() > 1 && text[0] == UNKNOWN);
            self.choices
                .extend(((2..=MOST_CHOICES).contains(&choices.len()) && !is_joined_already).then_some((name, choices)));
        }
        for folder in other.other_folders.into_iter().chain([other.context.cwd]) {
            if folder != self.context.cwd && !self.other_folders.contains(&folder) {
                self.other_folders.push(folder);
            }
        }
        if self.other_folders.len() >= MOST_CHOICES / 2 {
            (self.context.cwd, self.other_folders) = (Path::new("/").join(bytes::path(&[UNKNOWN])), Vec::new());
        }
        self.functions.extend(other.functions);
        let new_traps: Vec<_> = other.traps.into_iter().filter(|trap| !self.traps.contains(trap)).collect();
        self.traps.extend(new_traps);
    }
}
