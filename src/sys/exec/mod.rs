//! Finding and running the real tools: in our place, under our watch, or to ask them something.

mod real;
pub mod supervise;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use anyhow::Context as _;
use bstr::ByteSlice;
pub use real::{Real, is_looselips};

use crate::sys::context::Context;

/// As a shell exits for a command that it may not run, and for one that it cannot find.
pub const REFUSED: u8 = 126;
pub const NOT_FOUND: u8 = 127;

/// A tool that ran and failed.
#[derive(Clone, Debug)]
pub struct Failed {
    /// One line, for people.
    pub said: String,
    pub stderr: Vec<u8>,
}

/// The real `tool`, set up to answer a question from where `context` is.
pub fn helper(tool: &str, context: &Context) -> anyhow::Result<Command> {
    let mut command = Command::new(Real::find(tool, &[])?.path);
    command.env_clear().envs(&*context.env);
    // Tracing would add to the user's trace files, and a message is matched here and there.
    command.env_remove("GIT_TRACE").env_remove("GIT_TRACE2_EVENT").env("LANGUAGE", "en");
    command.current_dir(&context.cwd).stdin(Stdio::null());
    Ok(command)
}

/// What `command` prints, given `input`, if it succeeds.
pub fn output(command: &mut Command, input: &[u8]) -> anyhow::Result<Vec<u8>> {
    let done = run(command, input)?;
    anyhow::ensure!(done.status.success(), Failed::of(&name_of(command), &done));
    Ok(done.stdout)
}

pub fn run(command: &mut Command, input: &[u8]) -> anyhow::Result<Output> {
    if !input.is_empty() {
        command.stdin(Stdio::piped());
    }
    let started = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = started.with_context(|| format!("cannot run {}", name_of(command)))?;
    Ok(std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // A child that stops reading says why in its exit status.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })?)
}

fn name_of(command: &Command) -> String {
    std::path::Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string()
}

impl Failed {
    pub fn of(tool: &str, done: &Output) -> Self {
        let said = match done.stderr.trim().lines().find(|line| !line.starts_with(b"warning")) {
            Some(reason) => format!("{tool} failed: {}", reason.as_bstr()),
            None => format!("{tool} failed and gave no reason ({})", done.status),
        };
        Self { said, stderr: done.stderr.clone() }
    }
}

impl std::fmt::Display for Failed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.said)
    }
}

impl std::error::Error for Failed {}
