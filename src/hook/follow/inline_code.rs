//! What the code of `python -c` and the like deletes and starts, as steps of their own.

use super::Follower;
use crate::hook::inline::{InlineCode, calls};
use crate::shell::{Dialect, Parsed, Value};

impl Follower<'_> {
    /// For the step that has just been recorded.
    pub fn follow_inline_code(&mut self) -> Parsed<()> {
        let Some(code) = self.plan.steps.last().and_then(InlineCode::of) else { return Ok(()) };
        let commands = calls::as_commands(&code);
        if commands.is_empty() {
            return Ok(());
        }
        self.subshell(|follower| {
            let state = &mut follower.state;
            state.variables.retain(|name, _| state.exported.contains(name));
            state.functions.clear();
            state.dialect = Dialect::Bash;
            for command in &commands {
                // The code may never come to the call.
                let first_step = follower.plan.steps.len();
                follower.evaluate(command, &Value::default())?;
                follower.doubted.push(first_step..follower.plan.steps.len());
                follower.chain += 1;
            }
            Ok(Value::default())
        })?;
        Ok(())
    }
}
