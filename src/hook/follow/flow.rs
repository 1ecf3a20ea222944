//! Lists, conditions and loops. Every branch is followed, and the states that they leave are merged.

use super::state::{Ending, Jump, State, Status};
use super::{Follower, listings};
use crate::shell::syntax::{Kind, Pipeline, Runs, Script};
use crate::shell::{Parsed, Unknown, Value};

/// A longer loop is followed this far, and then once more for all the rest.
const MOST_TURNS: usize = 200;

/// Each of these returns what its commands print.
impl Follower<'_> {
    pub fn script(&mut self, mut script: &[Pipeline], stdin: &Value) -> Parsed<Value> {
        let (mut printed, mut has_left, mut list_start) = (Value::default(), false, 0);
        while let Some(first) = script.first() {
            // What comes after a jump is followed too, in case it is reached after all.
            has_left |= std::mem::take(&mut self.state.has_left);
            // All that is joined by `&&` is one branch, so that `test -d a && cd a && rm b` is known to remove `a/b`.
            let joined = script.iter().take_while(|pipeline| pipeline.runs == Runs::OnSuccess).count();
            let (now, rest) = script.split_at(joined.max(1));
            let more = match first.runs {
                Runs::Always => {
                    list_start = self.plan.steps.len();
                    self.pipeline(first, stdin)?
                }
                Runs::OnSuccess => self.all_on_success(now, stdin)?,
                Runs::OnFailure => {
                    let failed = self.doubted.len();
                    self.doubted.push(list_start..self.plan.steps.len());
                    let printed = self.either(|_| Ok(Value::default()), |follower| follower.pipeline(first, stdin))?;
                    self.doubted.remove(failed);
                    printed
                }
            };
            self.chain += usize::from(rest.first().is_some_and(|next| next.runs != Runs::OnSuccess));
            (printed, script) = (printed.followed_by(more), rest);
        }
        self.state.has_left |= has_left;
        Ok(printed)
    }

    fn all_on_success(&mut self, pipelines: &[Pipeline], stdin: &Value) -> Parsed<Value> {
        let (mut printed, mut stops, missing) = (Value::default(), Vec::new(), self.if_missing.len());
        for pipeline in pipelines {
            let (before, first_step) = (self.state.clone(), self.plan.steps.len());
            self.if_missing.extend(before.missing_on(Ending::Success));
            printed = printed.followed_by(self.pipeline(pipeline, stdin)?);
            // After `cd a && exit`, the rest is there for when it fails.
            if before.status == Status::Unsure || self.state.has_left {
                stops.push((before, first_step));
            }
        }
        self.if_missing.truncate(missing);
        for (state, first_step) in stops {
            self.doubted.push(first_step..self.plan.steps.len());
            self.state.merge(State { status: Status::Unsure, ..state });
        }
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
        let inner = std::mem::replace(&mut self.state, outer);
        (self.state.written, self.state.status, self.state.tested) = (inner.written, inner.status, inner.tested);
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

    /// The two ways on from a command. The second leaves no trace if that command is sure to succeed.
    pub fn either(
        &mut self,
        on_success: impl FnOnce(&mut Self) -> Parsed<Value>,
        on_failure: impl FnOnce(&mut Self) -> Parsed<Value>,
    ) -> Parsed<Value> {
        let before = self.state.clone();
        let (succeeded, one) = self.branch(&before, before.missing_on(Ending::Success), on_success)?;
        let (failed, other) = self.branch(&before, before.missing_on(Ending::Failure), on_failure)?;
        self.state = succeeded;
        if before.status == Status::Succeeded {
            return Ok(one);
        }
        self.state.merge(failed);
        Ok(if one == other { one } else { Value::made_from([&one, &other]) })
    }

    pub fn one_of(&mut self, arms: &[&[Pipeline]], stdin: &Value) -> Parsed<Value> {
        let (before, mut ends, mut printed) = (self.state.clone(), Vec::new(), Value::default());
        for arm in arms {
            let (end, more) = self.branch(&before, None, |follower| follower.script(arm, stdin))?;
            ends.push(end);
            printed = Value::made_from([&printed, &more]);
        }
        ends.into_iter().for_each(|end| self.state.merge(end));
        Ok(printed)
    }

    /// Returns the state that it leaves too. To later steps, its own may not have run.
    fn branch(
        &mut self,
        from: &State,
        missing: Option<std::path::PathBuf>,
        run: impl FnOnce(&mut Self) -> Parsed<Value>,
    ) -> Parsed<(State, Value)> {
        let (outer, first_step) = (self.if_missing.len(), self.plan.steps.len());
        self.state = from.clone();
        self.if_missing.extend(missing);
        let printed = run(self)?;
        self.if_missing.truncate(outer);
        self.doubted.extend(Some(first_step..self.plan.steps.len()).filter(|steps| !steps.is_empty()));
        Ok((self.state.clone(), printed))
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
            self.state.negate();
        }
        Ok(piped)
    }

    /// `while read line` takes a line a turn. Any other loop is followed once, and again from what that may leave.
    pub fn while_loop(&mut self, condition: &Script, body: &Script, stdin: &Value) -> Parsed<Value> {
        if condition.first().and_then(|first| first.commands.first()?.name()) == Some(b"read") {
            let (lines, rest) = (self.as_words(stdin)?.split(b"\n"), Value::made_from([stdin]));
            let lines = if lines.is_empty() { vec![Unknown::Anything.into()] } else { lines };
            return self.each_turn(lines, |follower, line| {
                follower.script(condition, line).and_then(|_| follower.script(body, &rest))
            });
        }
        let (before, any_number) = (self.state.clone(), || vec![Unknown::Anything.into()]);
        let turn = |follower: &mut Self, _: &Value| {
            follower.script(condition, stdin).and_then(|_| follower.script(body, stdin))
        };
        let printed = self.each_turn(any_number(), turn)?;
        if self.state.variables == before.variables && self.state.positional == before.positional {
            return Ok(printed);
        }
        Ok(printed.followed_by(self.each_turn(any_number(), turn)?))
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
        if values.iter().all(|value| value.known().is_none()) {
            self.state.merge(before);
        }
        Ok(printed)
    }
}
