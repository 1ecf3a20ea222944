//! Where branches join, whatever any of them left may hold: each value, each folder, each version of a file.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::parse::Parsed;
use super::scope::Scope;
use super::syntax::{Command, Kind, Word};
use super::{Shell, Stream, weight};
use crate::read::Body;

type Written = Rc<BTreeMap<PathBuf, Vec<Body>>>;

#[derive(Clone)]
pub struct State(pub Scope, Written);

#[derive(Default)]
pub struct Picking {
    /// Which of its possible values each variable is taken to have.
    pick: Option<usize>,
    /// The most that a variable in use has.
    most_choices: usize,
}

impl Shell {
    /// A command whose variables or folder may have several values is followed once with each.
    pub fn command(&mut self, command: &Command, stdin: &Stream) -> Parsed<Stream> {
        let has_words = matches!(command.kind, Kind::Simple { .. }) || !command.redirects.is_empty();
        if self.scope.choices.is_empty() && self.scope.other_folders.is_empty()
            || self.picking.pick.is_some()
            || !has_words
        {
            return self.redirected(command, stdin);
        }
        let (before, mut printed) = (self.state(), Stream::default());
        let folders = [std::slice::from_ref(&self.scope.context.cwd), &self.scope.other_folders].concat();
        self.picking.most_choices = folders.len();
        for pick in 0.. {
            let other = self.go_back_to(before.clone());
            (self.scope.context.cwd, self.scope.other_folders) = (folders[pick % folders.len()].clone(), Vec::new());
            self.picking.pick = Some(pick);
            printed.add_alternative(self.redirected(command, stdin)?);
            if pick > 0 {
                self.merge(other)?;
            }
            if pick + 1 >= self.picking.most_choices {
                break;
            }
        }
        self.picking.pick = None;
        Ok(printed)
    }

    /// What the words come to with each value that their variables may have.
    pub fn all_fields(&mut self, words: &[Word]) -> Parsed<Vec<Vec<u8>>> {
        if self.picking.pick.is_some() {
            return self.fields(words);
        }
        let (mut fields, mut pick) = (Vec::new(), 0);
        self.picking.most_choices = 1;
        while pick < self.picking.most_choices {
            self.picking.pick = Some(pick).filter(|_| !self.scope.choices.is_empty());
            fields.extend(self.fields(words)?);
            pick = self.picking.pick.take().map_or(usize::MAX, |pick| pick + 1);
        }
        Ok(fields)
    }

    pub fn variable(&mut self, name: &str) -> Option<Vec<Vec<u8>>> {
        let Some((choices, pick)) = self.scope.choices.get(name).zip(self.picking.pick) else {
            return self.scope.get(name);
        };
        self.picking.most_choices = self.picking.most_choices.max(choices.len());
        choices.get(pick % choices.len()).cloned()
    }

    pub fn state(&self) -> State {
        State(self.scope.clone(), self.written.clone())
    }

    /// Returns how things stood until now.
    pub fn go_back_to(&mut self, State(scope, written): State) -> State {
        State(std::mem::replace(&mut self.scope, scope), std::mem::replace(&mut self.written, written))
    }

    pub fn merge(&mut self, State(scope, theirs): State) -> Parsed<()> {
        self.spend(8 * scope.variables.values().flatten().map(Vec::len).sum::<usize>())?;
        match (self.scope.has_exited, scope.has_exited) {
            (false, false) => self.scope.merge(scope),
            // What a subshell has written outlives it.
            (true, _) if self.flow.subshells > 0 => self.scope = scope,
            (false, true) if self.flow.subshells > 0 => {}
            (has_exited, _) => {
                has_exited.then(|| self.go_back_to(State(scope, theirs)));
                return Ok(());
            }
        }
        if Rc::ptr_eq(&self.written, &theirs) {
            return Ok(());
        }
        let paths: BTreeSet<_> = self.written.keys().chain(theirs.keys()).collect();
        let merged = |path: &PathBuf| (path.clone(), either(content(&self.written, path), content(&theirs, path)));
        self.written = Rc::new(paths.into_iter().map(merged).collect());
        self.spend(4 * self.written.values().map(|bodies| weight(bodies)).sum::<usize>())
    }
}

fn content(written: &Written, path: &Path) -> Vec<Body> {
    written.get(path).cloned().unwrap_or_else(|| Vec::from_iter(path.is_file().then(|| Body::Path(path.into()))))
}

/// All that a file may hold. Two versions often share their lines, which are then kept once.
fn either(own: Vec<Body>, other: Vec<Body>) -> Vec<Body> {
    if Body::are_same(&own, &other) || own.is_empty() || other.is_empty() {
        return if own.is_empty() { other } else { own };
    }
    let (mut bodies, mut lines, mut text) = (vec![Body::Reworked], HashSet::new(), Vec::new());
    for body in own.iter().chain(&other) {
        match body {
            Body::Bytes(bytes) => {
                text.extend(bytes.lines().filter(|line| lines.insert(*line)).flat_map(|line| [line, b"\n"].concat()))
            }
            _ if !bodies.iter().any(|kept| kept.is_same(body)) => bodies.push(body.clone()),
            _ => {}
        }
    }
    [bodies, vec![Body::Bytes(text)]].concat()
}
