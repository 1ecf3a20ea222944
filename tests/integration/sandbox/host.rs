//! The sandbox as an agent's host, and as a person at a terminal.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{Outcome, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Said {
    Pass,
    Ask,
    Block,
}

impl Sandbox {
    /// Runs a script without the shims on PATH, with `input` on its standard input.
    pub fn fed(&self, script: &str, input: impl AsRef<[u8]>) -> Outcome {
        let mut shell = self.shell(script);
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        Outcome::of(child)
    }

    pub fn hook(&self, args: &str, event: &Value) -> Outcome {
        self.fed(&format!("\"$LOOSELIPS\" hook {args}"), event.to_string())
    }

    /// An event in Claude Code's shape.
    pub fn event(&self, tool: &str, input: Value) -> Value {
        json!({ "hook_event_name": "PreToolUse", "cwd": self.project, "tool_name": tool, "tool_input": input })
    }

    pub fn says_to_tool(&self, tool: &str, input: Value) -> Said {
        let outcome = self.hook("", &self.event(tool, input));
        match outcome.status {
            0 if outcome.stdout.is_empty() => Said::Pass,
            0 if outcome.stdout.contains(r#""permissionDecision":"ask""#) => Said::Ask,
            0 if outcome.stdout.contains("looselips undo") && !outcome.stdout.contains("permissionDecision") => {
                Said::Pass
            }
            2 if outcome.stderr.starts_with("looselips: ") && !outcome.stderr.contains("itself failed") => Said::Block,
            _ => panic!("{outcome:?}"),
        }
    }

    /// Hands each command to the hook as text, with no shim behind it. None is run.
    #[track_caller]
    pub fn says(&self, expected: Said, commands: &[&str]) {
        let said = commands.iter().map(|command| (self.says_to_tool("Bash", json!({ "command": command })), command));
        let wrong: Vec<_> = said.filter(|(said, _)| *said != expected).collect();
        assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
    }

    /// The hook does not work these out. It objects to each by itself, and leaves it to the shims where there are any.
    #[track_caller]
    pub fn leaves_to_shims(&self, commands: &[&str]) {
        for command in commands {
            assert_ne!(self.says_to_tool("Bash", json!({ "command": command })), Said::Pass, "{command}");
            let answer = self.hook("--host claude --shimmed", &self.event("Bash", json!({ "command": command })));
            assert!(answer.status == 0 && !answer.stdout.contains(r#""ask""#), "{command}: {answer:?}");
        }
    }

    /// Runs a script behind the shims on a pseudo-terminal, where `typed` is typed. All output is in `stdout`.
    pub fn at_terminal(&self, script: &str, typed: &str) -> Outcome {
        self.write("../typed.sh", script);
        self.fed("PATH=~/.looselips/bin:$PATH SHELL=/bin/bash script -qec 'bash ../typed.sh' /dev/null", typed)
    }
}
