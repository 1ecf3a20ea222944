//! Lists, conditions and loops. Every branch is followed. Where they meet again, what differs becomes unknown.

use super::state::{Jump, State, Status};
use super::{Follower, listings};
use crate::shell::syntax::{Kind, Pipeline, Runs, Script};
use crate::shell::{Parsed, Unknown, Value};

/// A longer loop is followed this far, and then once more for all the rest.
const MOST_TURNS: usize = 200;

/// Each of these returns what its commands print.
impl Follower<'_> {
    pub fn script(&mut self, mut script: &[Pipeline], stdin: &Value) -> Parsed<Value> {
        let mut printed = Value::default();
        while let Some(first) = script.first()
            && !self.state.has_left
        {
            // All that is joined by `&&` is one branch, so that `test -d a && cd a && rm b` is known to remove `a/b`.
            let joined = script.iter().take_while(|pipeline| pipeline.runs == Runs::OnSuccess).count();
            let (now, rest) = script.split_at(joined.max(1));
            let skip = |_: &mut Self| Ok(Value::default());
            let more = match first.runs {
                Runs::Always => self.pipeline(first, stdin)?,
                Runs::OnFailure => self.either(skip, |follower| follower.pipeline(first, stdin))?,
                Runs::OnSuccess => self.all_on_success(now, stdin)?,
            };
            self.chain += usize::from(rest.first().is_some_and(|next| next.runs != Runs::OnSuccess));
            (printed, script) = (printed.followed_by(more), rest);
        }
        Ok(printed)
    }

    fn all_on_success(&mut self, pipelines: &[Pipeline], stdin: &Value) -> Parsed<Value> {
        let (mut printed, mut stopped) = (Value::default(), Vec::new());
        let outer = self.if_missing.len();
        for pipeline in pipelines {
            let before = State { status: Status::Failed, ..self.state.clone() };
            let status = std::mem::replace(&mut self.state.status, Status::Succeeded);
            if status == Status::Failed {
                self.if_missing.extend(self.state.found.clone());
            }
            printed = printed.followed_by(self.pipeline(pipeline, stdin)?);
            // After `make && exit`, the rest is there for when it fails.
            if matches!(status, Status::Unsure | Status::Failed) || status == Status::Likely && self.state.has_left {
                stopped.push(before);
            }
        }
        self.if_missing.truncate(outer);
        stopped.into_iter().for_each(|state| self.state.merge(state));
        Ok(printed)
    }

    /// Only the files that it writes, and how it ends, outlive a subshell.
    pub fn subshell(&mut self, run: impl FnOnce(&mut Self) -> Parsed<Value>) -> Parsed<Value> {
        let (outer, outer_jumps) = (self.state.clone(), std::mem::take(&mut self.jumped));
        self.state.traps.clear();
        let printed = run(self)?;
        self.land(Jump::Shell);
        if !self.state.traps.is_empty() {
            let traps = Value::join(&std::mem::take(&mut self.state.traps), "\n");
            self.evaluate(&traps, &Value::default())?;
        }
        self.state = State { written: self.state.written.clone(), status: self.state.status, ..outer };
        self.jumped = outer_jumps;
        Ok(printed)
    }

    pub fn jump(&mut self, jump: Jump) {
        self.jumped.push((jump, self.state.clone()));
        self.state.has_left = true;
    }

    /// For the end of what `jump` leaves.
    pub fn land(&mut self, jump: Jump) {
        for (_, state) in self.jumped.extract_if(.., |(other, _)| *other == jump) {
            self.state.merge(state);
        }
    }

    /// The steps of both branches count. What a branch leaves counts only if it can be taken.
    pub fn either(
        &mut self,
        on_success: impl FnOnce(&mut Self) -> Parsed<Value>,
        on_failure: impl FnOnce(&mut Self) -> Parsed<Value>,
    ) -> Parsed<Value> {
        let before = self.state.clone();
        let one = self.branch(&before, Status::Succeeded, on_success)?;
        let succeeded = self.state.clone();
        let other = self.branch(&before, Status::Failed, on_failure)?;
        self.state.merge(succeeded);
        Ok(if one == other { one } else { Value::made_from([&one, &other]) })
    }

    fn branch(&mut self, before: &State, on: Status, run: impl FnOnce(&mut Self) -> Parsed<Value>) -> Parsed<Value> {
        self.state = State { status: on, ..before.clone() };
        if before.status == on || matches!(before.status, Status::Likely | Status::Unsure) {
            return run(self);
        }
        let (missing, jumps) = (self.if_missing.len(), self.jumped.len());
        self.if_missing.extend(before.found.clone());
        run(self)?;
        self.if_missing.truncate(missing);
        self.jumped.truncate(jumps);
        self.state.has_left = true;
        Ok(Value::default())
    }

    fn pipeline(&mut self, pipeline: &Pipeline, stdin: &Value) -> Parsed<Value> {
        let mut piped = stdin.clone();
        for command in &pipeline.commands {
            if pipeline.commands.len() == 1 && !pipeline.in_background {
                piped = self.command(command, stdin)?;
                break;
            }
            let is_bare = matches!(&command.kind, Kind::Simple { words, .. } if words.len() == 1);
            self.plan.has_fork_bomb |= is_bare && self.calls.iter().any(|call| Some(&call[..]) == command.name());
            piped = self.subshell(|follower| follower.command(command, &piped))?;
        }
        if pipeline.is_negated {
            self.state.status = self.state.status.negated();
        }
        Ok(piped)
    }

    /// Follows each of `choices` as a branch of its own.
    pub fn one_of<T>(&mut self, choices: &[T], mut run: impl FnMut(&mut Self, &T) -> Parsed<Value>) -> Parsed<Value> {
        let (before, mut printed) = (self.state.clone(), Value::default());
        self.state.has_left = true;
        for choice in choices {
            let others = std::mem::replace(&mut self.state, before.clone());
            printed = Value::made_from([&printed, &run(self, choice)?]);
            self.state.merge(others);
        }
        Ok(printed)
    }

    /// `while read line` takes a line a turn. Any other loop is followed once, and again with what that changes unknown.
    pub fn while_loop(&mut self, condition: &Script, body: &Script, stdin: &Value) -> Parsed<Value> {
        if condition.first().and_then(|first| first.commands.first()?.name()) == Some(b"read") {
            let (lines, rest) = (self.as_words(stdin)?.split(b"\n"), Value::made_from([stdin]));
            let lines = if lines.is_empty() { vec![Unknown::Anything.into()] } else { lines };
            return self.each_turn(lines, |follower, line| {
                follower.script(condition, line).and_then(|_| follower.script(body, &rest))
            });
        }
        let before = self.state.clone();
        let turn = |follower: &mut Self, _: &Value| {
            follower.script(condition, stdin).and_then(|_| follower.script(body, stdin))
        };
        let printed = self.each_turn(vec![Value::default()], turn)?;
        self.state.merge(before.clone());
        if self.state.variables == before.variables && self.state.positional == before.positional {
            return Ok(printed);
        }
        Ok(printed.followed_by(self.each_turn(vec![Value::default()], turn)?))
    }

    pub fn each_turn(
        &mut self,
        mut values: Vec<Value>,
        mut turn: impl FnMut(&mut Self, &Value) -> Parsed<Value>,
    ) -> Parsed<Value> {
        if values.len() > MOST_TURNS {
            let rest = values.split_off(MOST_TURNS);
            values.push(listings::any_of(&rest));
        }
        let (before, mut printed) = (self.state.clone(), Value::default());
        for value in &values {
            printed = printed.followed_by(turn(self, value)?);
            self.land(Jump::Turn);
        }
        self.land(Jump::Loop);
        // A list that is not known may be empty.
        if self.state.has_left {
            self.state = before;
        }
        Ok(printed)
    }
}
