//! How a shell stands at some point of a command.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;

use bstr::ByteSlice;

use super::Location;
use super::step::{Disk, Mode, Written, content};
use crate::shell::syntax::Command;
use crate::shell::{Dialect, Unknown, Value};
use crate::sys::bytes;
use crate::sys::context::Context;

/// An array has other than one value.
type Variable = Rc<[Value]>;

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
    /// What `local` has hidden, and whether it was exported, to be put back when the function ends.
    pub hidden: Vec<(String, Option<Variable>, bool)>,
    /// From `$0` on.
    pub positional: Variable,
    pub functions: BTreeMap<Vec<u8>, Rc<Command>>,
    /// What runs when this shell ends.
    pub traps: Vec<Value>,
    pub written: Written,
    /// The files that tests have found to be there.
    pub found: BTreeSet<PathBuf>,
    pub login_shell: Option<String>,
    pub status: Status,
    /// Whether it has jumped, and so runs nothing more here.
    pub has_left: bool,
}

/// How the last command ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Succeeded,
    Failed,
    /// It is meant to succeed, so what follows its `&&` is taken to run.
    Likely,
    /// It was run to learn something.
    Unsure,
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
            found: BTreeSet::new(),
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
        self.set("OLDPWD", [self.folder.spelled()]);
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

    /// Only a test for a file that is there is decided.
    pub fn test(&mut self, words: &[Value]) {
        self.status = Status::Unsure;
        let words: Vec<&Value> = words.iter().filter(|word| *word != "]").collect();
        let is_negated = words.first().is_some_and(|first| *first == "!");
        let [test, file, more @ ..] = &words[usize::from(is_negated)..] else { return };
        let Location::Exact(path) = self.folder.join(file).normalized() else { return };
        let is_there = match test.known() {
            Some(b"-e") => path.exists(),
            Some(b"-f" | b"-s") => path.is_file(),
            Some(b"-d") => path.is_dir(),
            _ => false,
        };
        // With more to it, only a first part that fails decides, and only if no alternative follows.
        if is_there && (more.is_empty() || is_negated && !more.iter().any(|word| *word == "||" || *word == "-o")) {
            self.status = if is_negated { Status::Failed } else { Status::Succeeded };
            self.found.insert(path);
        }
    }

    /// Becomes one state for this branch and `other`. What differs may then be made from either.
    pub fn merge(&mut self, other: Self) {
        if self.has_left || other.has_left {
            if self.has_left {
                *self = other;
            }
            return;
        }
        for name in self.variables.keys().chain(other.variables.keys()).cloned().collect::<Vec<_>>() {
            let (own, theirs) = (self.get(&name).unwrap_or_default(), other.get(&name).unwrap_or_default());
            if own != theirs && !(name == "PATH" && first_folder(&own) == first_folder(&theirs)) {
                let either = if let ([own], [theirs]) = (&*own, &*theirs) {
                    own.or(theirs)
                } else {
                    Value::made_from(own.iter().chain(&*theirs))
                };
                self.set(&name, [either]);
            }
        }
        if self.positional != other.positional {
            self.positional = vec![Value::made_from(self.positional.iter().chain(&*other.positional)); 3].into();
        }
        if self.folder != other.folder {
            let shared =
                self.folder.known_part().ancestors().find(|folder| other.folder.known_part().starts_with(folder));
            self.go_to(Location::Below {
                folder: shared.unwrap_or("/".as_ref()).into(),
                rest: Unknown::FoundName.into(),
            });
        }
        let either = |file: &Location| {
            let [own, theirs] = [&self.written, &other.written].map(|written| content(written, file, Disk::AsNow));
            (file.clone(), Rc::new(if own == theirs { own } else { Value::made_from([&own, &theirs]) }))
        };
        if !Rc::ptr_eq(&self.written, &other.written) {
            self.written = Rc::new(self.written.keys().chain(other.written.keys()).map(either).collect());
        }
        self.functions.extend(other.functions);
        self.status = if self.status == other.status { self.status } else { Status::Unsure };
    }

    fn is_exported(&self, name: &str) -> bool {
        self.exported.contains(name) || self.context.env.contains_key(OsStr::new(name))
    }
}

impl Status {
    pub fn negated(self) -> Self {
        match self {
            Self::Succeeded => Self::Failed,
            Self::Failed => Self::Succeeded,
            Self::Likely | Self::Unsure => Self::Unsure,
        }
    }
}

fn first_folder(path: &[Value]) -> Option<Value> {
    path.first()?.split(b":").into_iter().next()
}
