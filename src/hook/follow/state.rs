//! How a shell stands at some point of a command.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;

use bstr::ByteSlice;

use super::Location;
use super::choices::FOLDER;
use super::step::{Disk, Mode, Written, content};
use crate::shell::syntax::Command;
use crate::shell::{Dialect, Unknown, Value};
use crate::sys::bytes;
use crate::sys::context::Context;

/// An array has other than one value.
pub type Variable = Rc<[Value]>;

#[derive(Clone)]
pub struct State {
    pub dialect: Dialect,
    pub folder: Location,
    pub folder_stack: Vec<Location>,
    /// Has the exported variables that are known.
    pub context: Context,
    /// Those that the command has set, and has exported.
    pub variables: BTreeMap<String, Variable>,
    pub exported: BTreeSet<String>,
    /// What branches may have left in a variable.
    pub choices: BTreeMap<String, Vec<Variable>>,
    /// Whether globs match hidden names too.
    pub globs_hidden: bool,
    /// What `exec` has made the standard input.
    pub stdin: Value,
    /// What `local` has hidden, and whether it was exported, to be put back when the function ends.
    pub hidden: Vec<(String, Option<Variable>, bool)>,
    /// From `$0` on.
    pub positional: Variable,
    pub functions: BTreeMap<Vec<u8>, Rc<Command>>,
    /// What runs when this shell ends.
    pub traps: Vec<Value>,
    pub written: Written,
    /// The file that the last command tested, if it is there now, and how that ends once the file has gone.
    pub tested: Option<(PathBuf, Ending)>,
    pub login_shell: Option<String>,
    pub status: Status,
    /// Whether it has jumped away, as by `exit` or `continue`.
    pub has_left: bool,
}

/// How the last command ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Succeeded,
    /// It is meant to succeed, like `mkdir`, so what follows its `&&` is taken to run.
    Likely,
    Unsure,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Success,
    Failure,
}

/// What a jump leaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Turn,
    Loop,
    Function,
    Shell,
}

impl State {
    pub fn new(context: &Context, dialect: Dialect) -> Self {
        Self {
            dialect,
            folder: Location::Exact(context.cwd.clone()),
            folder_stack: Vec::new(),
            context: context.clone(),
            variables: BTreeMap::new(),
            exported: BTreeSet::new(),
            hidden: Vec::new(),
            positional: [Unknown::Anything.into()].into(),
            functions: BTreeMap::new(),
            traps: Vec::new(),
            written: Written::default(),
            choices: BTreeMap::new(),
            globs_hidden: false,
            stdin: Value::default(),
            tested: None,
            login_shell: None,
            status: Status::Likely,
            has_left: false,
        }
    }

    pub fn get(&self, name: &str) -> Option<Variable> {
        let inherited = || self.context.env.get(OsStr::new(name)).map(|value| [value.as_encoded_bytes().into()].into());
        self.variables.get(name).cloned().or_else(inherited)
    }

    /// A variable that is not set here may be set in the agent's own shell, so it is unknown, not empty.
    pub fn scalar(&self, name: &str) -> Value {
        self.get(name).map_or(Unknown::Anything.into(), |values| values.first().cloned().unwrap_or_default())
    }

    pub fn set(&mut self, name: &str, values: impl Into<Variable>) {
        self.choices.remove(name);
        self.variables.insert(name.into(), values.into());
        if self.is_exported(name) {
            self.export(name);
        }
    }

    pub fn export(&mut self, name: &str) {
        let Some(value) = self.variables.get(name).map(|values| Value::join(values, " ")) else { return };
        self.exported.insert(name.into());
        match value.known() {
            Some(text) => self.context.set(name, bytes::os(text)),
            // The folders before the first unknown one are searched first, whatever follows.
            None if name == "PATH" => {
                self.context.set(name, bytes::os(value.beginning().rsplit_once_str(":").unwrap_or_default().0))
            }
            None => self.context.unset(name),
        }
    }

    pub fn unexport(&mut self, name: &str) {
        self.context.unset(name);
        self.exported.remove(name);
    }

    pub fn hide(&mut self, name: &str) {
        self.hidden.push((name.into(), self.get(name), self.is_exported(name)));
    }

    /// Puts back all but the first `kept` hidden values.
    pub fn reveal(&mut self, kept: usize) {
        for (name, values, was_exported) in self.hidden.split_off(kept.min(self.hidden.len())).into_iter().rev() {
            self.unexport(&name);
            self.variables.remove(&name);
            self.variables.extend(values.map(|values| (name.clone(), values)));
            if was_exported {
                self.export(&name);
            }
        }
    }

    pub fn go_to(&mut self, folder: Location) {
        self.choices.remove(FOLDER);
        self.folder = folder.normalized();
        self.context.cwd = self.folder.known_part().into();
    }

    pub fn write(&mut self, file: &Location, mode: Mode, more: Value) {
        if file.is_definite() && !file.exact().is_some_and(|path| path.starts_with("/dev")) {
            let before =
                if mode == Mode::Append { content(&self.written, file, Disk::AsNow) } else { Value::default() };
            Rc::make_mut(&mut self.written).insert(file.normalized(), before.followed_by(more).into());
        }
    }

    /// Notes a test for a file that is there.
    pub fn test(&mut self, words: &[Value]) {
        (self.status, self.tested) = (Status::Unsure, None);
        let words: Vec<&Value> = words.iter().filter(|word| *word != "]").collect();
        let is_negated = words.first().is_some_and(|first| *first == "!");
        let [test, file, more @ ..] = &words[usize::from(is_negated)..] else { return };
        let Location::Exact(path) = self.folder.join(file).normalized() else { return };
        let is_there = match test.known() {
            Some(b"-e") => path.exists(),
            // Nothing is lost with an empty one.
            Some(b"-f" | b"-s") => path.is_file(),
            Some(b"-d") => path.is_dir(),
            _ => false,
        };
        // With more to it, only a first part that fails decides, and only if no alternative follows.
        if is_there && (more.is_empty() || is_negated && !more.iter().any(|word| *word == "||" || *word == "-o")) {
            self.tested = Some((path, if is_negated { Ending::Success } else { Ending::Failure }));
        }
    }

    /// The file that must have gone for the last command to end so.
    pub fn missing_on(&self, ending: Ending) -> Option<PathBuf> {
        self.tested.clone().filter(|(_, once_gone)| *once_gone == ending).map(|(file, _)| file)
    }

    pub fn negate(&mut self) {
        self.status = Status::Unsure;
        if let Some((_, ending)) = &mut self.tested {
            *ending = if *ending == Ending::Success { Ending::Failure } else { Ending::Success };
        }
    }

    fn is_exported(&self, name: &str) -> bool {
        self.exported.contains(name) || self.context.env.contains_key(OsStr::new(name))
    }
}
