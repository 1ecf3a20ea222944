//! Lists, conditions and loops. Every branch is followed, and where they join, whatever any of them left may hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::parse::Parsed;
use super::scope::Scope;
use super::syntax::{Command, Kind, Pipeline, Script};
use super::{Shell, Stream, weight};
use crate::effect::UNKNOWN;
use crate::read::Body;
use crate::rules::programs::{HARMLESS, READING, SELECTING, TESTING};

/// A longer loop is followed this far, and then once more with an unknown value.
const MOST_TURNS: usize = 200;

type Written = Rc<BTreeMap<PathBuf, Vec<Body>>>;

#[derive(Default)]
pub struct Flow {
    /// The file whose existence the last pipeline tested, and whether that is sure to have succeeded.
    tested: Option<PathBuf>,
    surely_holds: bool,
    /// How things stood at each `break`, `continue` and `return`.
    jumps: Vec<State>,
    pub has_shifted: bool,
    /// Which of its possible values each variable is taken to have, and the most that one in use has.
    pick: Option<usize>,
    most_choices: usize,
}

#[derive(Clone)]
struct State(Scope, Written);

impl Shell {
    /// Returns what it prints.
    pub fn script(&mut self, script: &[Pipeline], stdin: &Stream) -> Parsed<Stream> {
        let (mut printed, outer_conditions) = (Stream::default(), self.if_missing.len());
        // How things stood when a test failed, and what followed its `&&` was skipped.
        let mut failed: Vec<State> = Vec::new();
        for (number, pipeline) in script.iter().enumerate() {
            let surely_held = std::mem::take(&mut self.flow.surely_holds);
            let succeeded = pipeline.is_fallback.then(|| self.state());
            if pipeline.needs_success {
                failed.extend((is_test(&script[number - 1]) && !surely_held).then(|| self.state()));
            } else if number > 0 {
                self.chain += 1;
                self.if_missing.truncate(outer_conditions);
                failed.drain(..).try_for_each(|state| self.merge(state))?;
            }
            // In `test -e f && echo there || make f`, the test still decides.
            let only_reports = pipeline.needs_success && pipeline.commands[0].name() == Some(b"echo");
            self.if_missing.extend(self.flow.tested.take_if(|_| !only_reports).filter(|_| pipeline.is_fallback));
            printed.append(self.pipeline(pipeline, stdin)?);
            match succeeded {
                Some(state) if surely_held => _ = self.go_back_to(state),
                Some(state) => self.merge(state)?,
                None => {}
            }
            self.flow.surely_holds &= is_test(pipeline) && !pipeline.is_negated && !pipeline.needs_success;
        }
        failed.into_iter().try_for_each(|state| self.merge(state)).map(|()| printed)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, stdin: &Stream) -> Parsed<Stream> {
        let [earlier @ .., last] = &pipeline.commands[..] else { return Ok(Stream::default()) };
        let only_shows = |name: &[u8]| {
            [&HARMLESS, &READING, &SELECTING].iter().any(|list| list.has(name)) || matches!(name, b"cat" | b"sed")
        };
        let was_captured = self.is_captured;
        self.is_captured |= !earlier.is_empty() && !last.name().is_some_and(only_shows)
            || !self.shims_follow && last.redirects.iter().any(|redirect| redirect.descriptor == 1);
        let printed = if earlier.is_empty() && !pipeline.in_background {
            self.command(last, stdin)
        } else {
            pipeline.commands.iter().try_fold(stdin.clone(), |piped, command| {
                let is_bare = matches!(&command.kind, Kind::Simple { words, .. } if words.len() == 1);
                self.reading.has_fork_bomb |=
                    is_bare && self.calls.iter().any(|call| Some(&call[..]) == command.name());
                self.subshell(|shell| shell.command(command, &piped))
            })
        };
        self.is_captured = was_captured;
        printed
    }

    /// A command whose variables may have several values is followed once with each.
    pub fn command(&mut self, command: &Command, stdin: &Stream) -> Parsed<Stream> {
        if self.scope.choices.is_empty() || self.flow.pick.is_some() || !matches!(command.kind, Kind::Simple { .. }) {
            return self.redirected(command, stdin);
        }
        let (before, mut printed) = (self.state(), Stream::default());
        self.flow.most_choices = 1;
        for pick in 0.. {
            let other = self.go_back_to(before.clone());
            self.flow.pick = Some(pick);
            printed.append(self.redirected(command, stdin)?);
            if pick > 0 {
                self.merge(other)?;
            }
            if pick + 1 >= self.flow.most_choices {
                break;
            }
        }
        self.flow.pick = None;
        Ok(printed)
    }

    pub fn variable(&mut self, name: &str) -> Option<Vec<Vec<u8>>> {
        let Some((choices, pick)) = self.scope.choices.get(name).zip(self.flow.pick) else {
            return self.scope.get(name);
        };
        self.flow.most_choices = self.flow.most_choices.max(choices.len());
        choices.get(pick % choices.len()).cloned()
    }

    pub fn choice(&mut self, first: &Script, branches: &[Script], stdin: &Stream) -> Parsed<Stream> {
        let mut printed = self.script(first, stdin)?;
        let taken = if std::mem::take(&mut self.flow.surely_holds) && first.len() == 1 { 1 } else { branches.len() };
        let (before, mut ends) = (self.state(), Vec::new());
        for branch in branches {
            printed.append(self.script(branch, stdin)?);
            ends.push(self.go_back_to(before.clone()));
        }
        ends.truncate(taken);
        self.go_back_to(ends.pop().unwrap_or(before));
        ends.into_iter().try_for_each(|state| self.merge(state)).map(|()| printed)
    }

    /// `while read line` takes a line a turn, and a loop that shifts takes an argument. Any other is followed once.
    pub fn while_loop(&mut self, condition: &Script, body: &Script, stdin: &Stream) -> Parsed<Stream> {
        let reads = condition.first().and_then(|first| first.commands.first()?.name()) == Some(b"read");
        let lines = if reads { turns(self.text(stdin)?.lines().map(<[u8]>::to_vec).collect()) } else { Vec::new() };
        let left = Stream { bodies: [&stdin.bodies[..], &[Body::Reworked]].concat(), from: stdin.from.clone() };
        let mut inputs: Vec<_> =
            lines.into_iter().rev().map(|line| Stream { bodies: vec![Body::Bytes(line)], from: Vec::new() }).collect();
        inputs.extend(inputs.is_empty().then(|| stdin.clone()));
        let mut printed = Stream::default();
        while let Some(input) = inputs.pop() {
            printed.append(self.script(condition, &input)?);
            let mut arguments = self.scope.positional.clone();
            self.flow.has_shifted = false;
            if !reads {
                self.note_jump()?;
            }
            printed.append(self.script(body, &left)?);
            if self.flow.has_shifted && !reads && arguments.len() > 2 {
                arguments.remove(1);
                self.scope.positional = arguments;
                inputs.push(input);
            }
        }
        Ok(printed)
    }

    pub fn for_loop(&mut self, name: &str, values: Vec<Vec<u8>>, body: &Script, stdin: &Stream) -> Parsed<Stream> {
        turns(values).into_iter().try_fold(Stream::default(), |mut printed, value| {
            self.scope.set(name, vec![value]);
            self.script(body, stdin).map(|more| printed.append(more)).map(|()| printed)
        })
    }

    /// For a loop or a function, which may be left before its end.
    pub fn with_jumps(&mut self, work: impl FnOnce(&mut Self) -> Parsed<Stream>) -> Parsed<Stream> {
        let outer = std::mem::take(&mut self.flow.jumps);
        let printed = work(self)?;
        for State(mut scope, written) in std::mem::replace(&mut self.flow.jumps, outer) {
            // As in `cd sub || continue`, a jump is no reason to doubt the folder.
            scope.context.cwd.clone_from(&self.scope.context.cwd);
            self.merge(State(scope, written))?;
        }
        Ok(printed)
    }

    pub fn note_jump(&mut self) -> Parsed<()> {
        self.flow.jumps.push(self.state());
        self.spend(self.scope.variables.values().flatten().map(Vec::len).sum())
    }

    pub fn note_test(&mut self, words: &[Vec<u8>]) {
        match words.iter().map(Vec::as_slice).filter(|word| !word.starts_with(b"]")).collect::<Vec<_>>()[..] {
            [test @ (b"-e" | b"-f" | b"-s" | b"-d"), file] => {
                let path = self.path(file);
                let is_there = if test == b"-d" { path.is_dir() } else { path.is_file() && test != b"-s" };
                self.flow.surely_holds = is_there && !self.files_may_appear && !self.written.contains_key(&path);
                self.flow.tested = Some(path);
            }
            [b"!", b"-e" | b"-f" | b"-s", file] => self.if_missing.push(self.path(file)),
            _ => {}
        }
    }

    fn state(&self) -> State {
        State(self.scope.clone(), self.written.clone())
    }

    /// Returns how things stood until now.
    fn go_back_to(&mut self, State(scope, written): State) -> State {
        State(std::mem::replace(&mut self.scope, scope), std::mem::replace(&mut self.written, written))
    }

    fn merge(&mut self, State(scope, theirs): State) -> Parsed<()> {
        self.spend(8 * scope.variables.values().flatten().map(Vec::len).sum::<usize>())?;
        self.scope.merge(scope);
        if Rc::ptr_eq(&self.written, &theirs) {
            return Ok(());
        }
        let mut merged = BTreeMap::new();
        for path in self.written.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
            let (mut bodies, more) = (content(&self.written, path), content(&theirs, path));
            let more: Vec<_> = more.into_iter().filter(|body| !bodies.iter().any(|own| own.is_same(body))).collect();
            let between = [Body::Reworked, Body::Bytes(b"\n".into())];
            bodies
                .extend(between.into_iter().take(if bodies.is_empty() || more.is_empty() { 0 } else { 2 }).chain(more));
            merged.insert(path.clone(), bodies);
        }
        self.written = merged.into();
        self.spend(4 * self.written.values().map(|bodies| weight(bodies) * bodies.len().max(1)).sum::<usize>())
    }
}

fn content(written: &Written, path: &Path) -> Vec<Body> {
    written.get(path).cloned().unwrap_or_else(|| Vec::from_iter(path.is_file().then(|| Body::Path(path.into()))))
}

/// Whether it is run to learn something, so that it may well fail.
fn is_test(pipeline: &Pipeline) -> bool {
    let last = pipeline.commands.last();
    pipeline.is_negated
        || last
            .is_some_and(|last| matches!(last.kind, Kind::Test(_)) || last.name().is_some_and(|name| TESTING.has(name)))
}

pub fn turns(mut values: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    if values.len() > MOST_TURNS {
        let last =
            [&values[MOST_TURNS][..values[MOST_TURNS].rfind_byte(b'/').map_or(0, |at| at + 1)], &[UNKNOWN]].concat();
        values.splice(MOST_TURNS.., [last]);
    }
    values
}
