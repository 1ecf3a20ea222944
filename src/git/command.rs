//! Starts the real git for a question of our own, in the folder and with the settings of the call that is judged.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};

use super::Repo;
use crate::model::effect::GitCall;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::exec;

/// The options and variables that change what a pathspec means.
const PATHSPEC_OPTIONS: [&str; 4] =
    ["--literal-pathspecs", "--glob-pathspecs", "--noglob-pathspecs", "--icase-pathspecs"];
const PATHSPEC_VARIABLES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

/// Whether git may start the user's filters and file monitor to tell us what is edited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Programs {
    Run,
    /// A filtered file that has been touched then counts as edited.
    Skipped,
}

impl Repo {
    /// The real git, about to be asked something in this repository.
    pub fn command(&self) -> anyhow::Result<Command> {
        command(&self.call)
    }

    /// What git prints for `args`. A failure is an error.
    pub fn ask<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> anyhow::Result<Vec<u8>> {
        exec::output(self.command()?.args(args), b"")
    }

    /// The real git, about to be given `paths`, which it reads as the call would. The whole tree is named by no path
    /// or by `:/`, whatever the call says about pathspecs.
    pub(super) fn reading(&self, paths: &[OsString]) -> anyhow::Result<Command> {
        if paths.is_empty() || paths == [":/"] { command(&self.call) } else { command_as_called(&self.call) }
    }

    /// Like `reading`, for a question that makes git look into working copies.
    pub(super) fn comparing(&self, paths: &[OsString]) -> anyhow::Result<Command> {
        let mut git = self.reading(paths)?;
        if self.programs == Programs::Skipped {
            git.args(["-c", "core.fsmonitor="]);
            for filter in self.filter_names()? {
                for key in ["clean", "process", "required"] {
                    git.arg("-c").arg(format!("filter.{filter}.{key}="));
                }
            }
        }
        Ok(git)
    }

    /// Whether the call reads pathspecs in another way than the usual.
    pub fn alters_pathspecs(&self) -> bool {
        self.call.options.iter().any(is_pathspec_option)
            || PATHSPEC_VARIABLES.iter().any(|name| self.call.context.var(name).is_some())
    }
}

/// The real git, for a question of our own. Its pathspecs mean what they usually do.
pub fn command(call: &GitCall) -> anyhow::Result<Command> {
    let mut options = Vec::from_iter(&call.options);
    options.retain(|option| !is_pathspec_option(option));
    let mut git = command_with(options, &call.context)?;
    for name in PATHSPEC_VARIABLES {
        git.env_remove(name);
    }
    Ok(git)
}

/// The real git, for a question that has the call's own pathspecs in it.
pub fn command_as_called(call: &GitCall) -> anyhow::Result<Command> {
    command_with(call.options.iter().collect(), &call.context)
}

fn command_with(options: Vec<&OsString>, context: &Context) -> anyhow::Result<Command> {
    let mut git = exec::helper("git", context)?;
    git.args(options).env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_OPTIONAL_LOCKS", "0");
    Ok(git)
}

fn is_pathspec_option(option: &OsString) -> bool {
    PATHSPEC_OPTIONS.iter().any(|listed| option == listed)
}

/// A child's output as a stream, which ends in an error if the child fails.
pub struct Printed(Child);

impl Printed {
    pub fn by(command: &mut Command) -> io::Result<Self> {
        command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Read for Printed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match &mut self.0.stdout {
            Some(stdout) => stdout.read(buffer)?,
            None => 0,
        };
        let has_ended = length == 0 && !buffer.is_empty();
        if has_ended && !self.0.wait()?.success() {
            return Err(io::Error::other("git could not produce it"));
        }
        Ok(length)
    }
}

impl Drop for Printed {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ignore_because("both fail only if it has already ended");
    }
}
