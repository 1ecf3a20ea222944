//! Lists, conditions and loops. Every branch is followed.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::parse::Parsed;
use super::states::State;
use super::syntax::{Kind, Pipeline, Script, plain};
use super::{Shell, Stream};
use crate::model::effect::UNKNOWN;
use crate::model::rules::programs::{HARMLESS, READING, SELECTING, TESTING};
use crate::read::{Body, paths_below};

/// A longer loop is followed this far, and then once more with an unknown value.
const MOST_TURNS: usize = 200;

#[derive(Default)]
pub struct Flow {
    tested: Option<FileTest>,
    /// How many conditions, loops and functions the command under way is inside.
    pub conditions: usize,
    pub subshells: usize,
    /// How things stood at each `break`, `continue` and `return`.
    jumps: Vec<State>,
    pub has_shifted: bool,
    /// What `read` was last given, and how many of its lines have gone.
    pub last_read: (Vec<u8>, usize),
}

/// What the last pipeline found out about a file.
#[derive(Clone)]
struct FileTest {
    path: PathBuf,
    /// Whether its success or its failure shows that the file is missing.
    succeeds_if_missing: bool,
    /// Whether the file is there for certain, and is all that was tested.
    is_there: bool,
}

impl Shell {
    /// Returns what it prints.
    pub fn script(&mut self, script: &[Pipeline], stdin: &Stream) -> Parsed<Stream> {
        let (mut printed, outer_conditions) = (Stream::default(), self.if_missing.len());
        // How things stood when a test failed, and what followed its `&&` was skipped.
        let (mut failed, mut last_printed): (Vec<State>, _) = (Vec::new(), Stream::default());
        for (number, pipeline) in script.iter().enumerate() {
            let tested = self.flow.tested.take().filter(|_| number > 0);
            let surely_held = tested.as_ref().is_some_and(FileTest::surely_holds);
            let succeeded = pipeline.is_fallback.then(|| self.state());
            if pipeline.needs_success {
                failed.extend((is_test(&script[number - 1]) && !surely_held).then(|| self.state()));
            } else if number > 0 {
                self.chain += 1;
                self.if_missing.truncate(outer_conditions);
                failed.drain(..).try_for_each(|state| self.merge(state))?;
            }
            let is_conditional = pipeline.needs_success || pipeline.is_fallback;
            let missing =
                tested.clone().filter(|test| is_conditional && test.succeeds_if_missing == pipeline.needs_success);
            self.if_missing.extend(missing.map(|test| test.path));
            self.scope.has_exited = false;
            self.flow.conditions += usize::from(is_conditional);
            let more = self.pipeline(pipeline, stdin)?;
            self.flow.conditions -= usize::from(is_conditional);
            self.scope.has_exited &= !pipeline.needs_success || !failed.is_empty();
            match succeeded {
                Some(state) if surely_held => _ = self.go_back_to(state),
                Some(state) => self.merge(state)?,
                None => {}
            }
            let has_answer =
                number > 0 && is_simple(&script[number - 1]) && last_printed.is_exact() && !last_printed.is_empty();
            if !pipeline.is_fallback {
                printed.append(std::mem::replace(&mut last_printed, more));
            } else if !has_answer {
                last_printed.add_alternative(more);
            }
            self.flow.tested = match self.flow.tested.take() {
                Some(test) if is_test(pipeline) && !is_conditional => {
                    Some(FileTest { succeeds_if_missing: test.succeeds_if_missing != pipeline.is_negated, ..test })
                }
                // In `test -e f && echo there || make f`, the test still decides.
                _ => tested.filter(|test| {
                    pipeline.needs_success
                        && !test.succeeds_if_missing
                        && matches!(pipeline.commands[0].name(), Some(b"echo" | b"source" | b"."))
                }),
            };
        }
        printed.append(last_printed);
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

    pub fn choice(&mut self, first: &Script, branches: &[Script], stdin: &Stream) -> Parsed<Stream> {
        let (mut printed, outer_conditions) = (self.script(first, stdin)?, self.if_missing.len());
        // The last condition is that of the branch before the `else`.
        let tested = self.flow.tested.take();
        let taken =
            if first.len() == 1 && tested.as_ref().is_some_and(FileTest::surely_holds) { 1 } else { branches.len() };
        let (before, mut ends, mut either) = (self.state(), Vec::new(), Stream::default());
        self.flow.conditions += 1;
        for (number, branch) in branches.iter().enumerate() {
            let missing =
                tested.clone().filter(|test| number + 1 + usize::from(test.succeeds_if_missing) == branches.len());
            self.if_missing.extend(missing.map(|test| test.path));
            either.add_alternative(self.script(branch, stdin)?);
            self.if_missing.truncate(outer_conditions);
            ends.push(self.go_back_to(before.clone()));
        }
        self.flow.conditions -= 1;
        // What follows does not depend on what a branch did having succeeded.
        self.chain += 1;
        self.flow.tested = None;
        printed.append(either);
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
                // A counter has only its first value.
                self.has_stand_in = true;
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

    /// A loop may have no turn at all, so an `exit` in it is never sure.
    pub fn in_loop(&mut self, work: impl FnOnce(&mut Self) -> Parsed<Stream>) -> Parsed<Stream> {
        self.with_jumps(|shell| work(shell).inspect(|_| shell.scope.has_exited = false))
    }

    /// For a loop or a function, which may be left before its end.
    pub fn with_jumps(&mut self, work: impl FnOnce(&mut Self) -> Parsed<Stream>) -> Parsed<Stream> {
        let outer = std::mem::take(&mut self.flow.jumps);
        self.flow.conditions += 1;
        let printed = work(self)?;
        self.flow.conditions -= 1;
        for mut state in std::mem::replace(&mut self.flow.jumps, outer) {
            // As in `cd sub || continue`, a jump is no reason to doubt the folder.
            (state.0.context.cwd, state.0.other_folders) = (self.scope.context.cwd.clone(), Vec::new());
            self.merge(state)?;
        }
        Ok(printed)
    }

    /// The traps see things as they are now.
    pub fn exit(&mut self) -> Parsed<()> {
        let before = self.state();
        self.end()?;
        self.go_back_to(before);
        self.scope.has_exited = true;
        Ok(())
    }

    pub fn note_jump(&mut self) -> Parsed<()> {
        self.flow.jumps.push(self.state());
        self.spend(self.scope.variables.values().flatten().map(Vec::len).sum())
    }

    pub fn note_test(&mut self, words: &[Vec<u8>]) {
        let words: Vec<_> = words.iter().map(Vec::as_slice).filter(|word| !word.starts_with(b"]")).collect();
        let (is_negated, words) = words.strip_prefix(&[&b"!"[..]]).map_or((false, &words[..]), |rest| (true, rest));
        if let [test @ (b"-e" | b"-f" | b"-s" | b"-d"), file, more @ ..] = words
            && (more.is_empty() || is_negated && !more.iter().any(|word| matches!(*word, b"||" | b"-o")))
        {
            let path = self.path(file);
            let is_as_now = !self.files_may_appear && paths_below(&self.written, &path).next().is_none();
            let is_there = is_as_now
                && more.is_empty()
                && if *test == b"-d" {
                    path.is_dir()
                } else {
                    path.is_file() && *test == b"-f" || path.exists() && *test == b"-e"
                };
            self.flow.tested = Some(FileTest { path, succeeds_if_missing: is_negated, is_there });
        }
    }
}

impl FileTest {
    fn surely_holds(&self) -> bool {
        self.is_there && !self.succeeds_if_missing
    }
}

fn is_simple(pipeline: &Pipeline) -> bool {
    !pipeline.needs_success && pipeline.commands.iter().all(|command| matches!(command.kind, Kind::Simple { .. }))
}

/// Whether it is run to learn something, so that it may well fail.
fn is_test(pipeline: &Pipeline) -> bool {
    pipeline.is_negated
        || pipeline.commands.last().is_some_and(|last| match &last.kind {
            Kind::Simple { words, .. } => {
                let word = |at: usize| words.get(at).and_then(plain).unwrap_or_default();
                let has = |option: &[u8]| words.iter().any(|word| plain(word) == Some(option));
                match (word(0), word(1)) {
                    (b"git", b"diff") => has(b"--quiet") || has(b"--exit-code"),
                    (b"git", verb) => matches!(verb, b"show-ref" | b"rev-parse" | b"merge-base"),
                    (b"ls", file) => words.len() == 2 && !file.starts_with(b"-"),
                    (program, _) => TESTING.has(program),
                }
            }
            kind => matches!(kind, Kind::Test(_)),
        })
}

pub fn turns(mut values: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    if values.len() > MOST_TURNS {
        let last =
            [&values[MOST_TURNS][..values[MOST_TURNS].rfind_byte(b'/').map_or(0, |at| at + 1)], &[UNKNOWN]].concat();
        values.splice(MOST_TURNS.., [last]);
    }
    values
}
