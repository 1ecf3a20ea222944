//! Where branches meet, and the few values that they may have left in a variable or as the folder.
//!
//! Such a variable is unknown, but its choices are kept beside it. A command that uses it is followed once for each.

use std::rc::Rc;

use super::state::{State, Status, Variable};
use super::step::{Disk, content};
use super::{Follower, Location};
use crate::shell::syntax::{Command, Expansion, Kind, Target};
use crate::shell::{Parsed, Unknown, Value};

const MOST_CHOICES: usize = 6;
/// How often one command may be followed.
const MOST_WAYS: usize = 24;
/// The name that the folder's choices are kept under.
pub const FOLDER: &str = "PWD";

impl Follower<'_> {
    /// `ways` is the number of ways that have been opened for this command so far.
    pub fn with_each_choice(&mut self, command: &Command, stdin: &Value, ways: usize) -> Parsed<Value> {
        let is_open =
            |(name, choices): &(&String, &Vec<Variable>)| ways * choices.len() <= MOST_WAYS && uses(command, name);
        let Some((name, choices)) =
            self.state.choices.iter().find(is_open).map(|(name, choices)| (name.clone(), choices.clone()))
        else {
            return self.redirected(command, stdin);
        };
        let (before, mut ends, mut printed) = (self.state.clone(), Vec::new(), Vec::new());
        for choice in &choices {
            self.state = before.clone();
            if name == FOLDER {
                self.state.go_to(self.state.folder.join(&choice[0]));
            } else {
                self.state.set(&name, choice.clone());
            }
            printed.push(self.with_each_choice(command, stdin, ways * choices.len())?);
            ends.push(self.state.clone());
        }
        ends.into_iter().for_each(|end| self.state.merge(end));
        printed.dedup();
        Ok(if printed.len() == 1 { printed.remove(0) } else { Value::made_from(&printed) })
    }
}

impl State {
    /// Becomes one state for this branch and `other`. One that has jumped away has no say.
    pub fn merge(&mut self, other: Self) {
        if self.has_left || other.has_left {
            if self.has_left {
                *self = other;
            }
            return;
        }
        for name in self.variables.keys().chain(other.variables.keys()).cloned().collect::<Vec<_>>() {
            let choices =
                self.choices_with(&other, &name, |state| state.get(&name).unwrap_or([Unknown::Anything.into()].into()));
            if choices.len() > 1 {
                self.set(&name, [Value::made_from(choices.iter().flat_map(|choice| &**choice))]);
                self.keep(&name, choices);
            }
        }
        let folders = self.choices_with(&other, FOLDER, |state| [state.folder.spelled()].into());
        if folders.len() > 1 {
            let shared =
                self.folder.known_part().ancestors().find(|folder| other.folder.known_part().starts_with(folder));
            self.go_to(Location::Below {
                folder: shared.unwrap_or("/".as_ref()).into(),
                rest: Unknown::FoundName.into(),
            });
            self.keep(FOLDER, folders);
        }
        if self.positional != other.positional {
            self.positional = vec![Value::made_from(self.positional.iter().chain(&*other.positional)); 3].into();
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

    fn choices_with(&self, other: &Self, name: &str, value: impl Fn(&Self) -> Variable) -> Vec<Variable> {
        let of = |state: &Self| state.choices.get(name).cloned().unwrap_or_else(|| vec![value(state)]);
        let mut choices = [of(self), of(other)].concat();
        choices.sort();
        choices.dedup();
        choices
    }

    fn keep(&mut self, name: &str, choices: Vec<Variable>) {
        if choices.len() <= MOST_CHOICES {
            self.choices.insert(name.into(), choices);
        }
    }
}

/// Whether the command's own words have the variable in them. Any program uses the folder and PATH.
fn uses(command: &Command, name: &str) -> bool {
    let mut words: Vec<_> = match &command.kind {
        Kind::Simple { words, .. } if !words.is_empty() && [FOLDER, "PATH"].contains(&name) => return true,
        Kind::Simple { words, assignments } => {
            words.iter().chain(assignments.iter().flat_map(|set| &set.values)).collect()
        }
        Kind::For { words, .. } => words.iter().flatten().collect(),
        _ => Vec::new(),
    };
    for redirect in &command.redirects {
        if let Target::Read(word) | Target::Write { path: word, .. } | Target::HereString(word) = &redirect.to {
            words.push(word);
        }
    }
    let is_it = |expansion: &Expansion| matches!(expansion, Expansion::Parameter(parameter) if parameter.name.split('[').next() == Some(name));
    words.into_iter().flatten().any(|part| is_it(&part.expansion))
}
