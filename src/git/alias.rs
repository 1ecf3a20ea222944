//! What a git subcommand that is no builtin stands for. git tries a `git-NAME` program, then an alias, then a guess.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::model::effect::{GitCall, Invocation};
use crate::sys::errors::Harmless;
use crate::sys::{bytes, exec};
use crate::tools::git::{Class, Split};

pub enum Expansion {
    /// The call in terms of a builtin, or unchanged.
    Args(Vec<OsString>),
    /// A `!` alias: shell text with its arguments.
    Shell(String),
}

/// Whether the call, or a program that it starts, could send something.
pub fn may_send(invocation: &Invocation) -> bool {
    match expand(invocation, |call| call).ok_because("an alias that cannot be read may do anything") {
        Some(Expansion::Args(args)) => !matches!(Split::of(&args).class(), Class::Silent | Class::Discarding),
        Some(Expansion::Shell(_)) | None => true,
    }
}

/// `asked_as` gives the call with which git is asked about it.
pub fn expand(invocation: &Invocation, asked_as: impl Fn(GitCall) -> GitCall) -> anyhow::Result<Expansion> {
    let mut args = invocation.args.clone();
    // git itself stops a loop of aliases.
    for _ in 0..32 {
        let split = Split::of(&args);
        let call = asked_as(split.call(invocation));
        if split.class() != Class::Other {
            break;
        }
        let settings = match super::config::list(&call) {
            Ok(settings) => settings,
            Err(cause) if !call.context.cwd.is_dir() || super::failure::stops_the_call(&call, &cause) => break,
            Err(cause) => return Err(cause.context("cannot read git's aliases")),
        };
        let setting = |key: &str| {
            settings.iter().rfind(|(listed, _)| listed.eq_ignore_ascii_case(key)).map(|(_, value)| value.to_str_lossy())
        };
        let name = split.command.to_str_lossy();
        let is_program = || {
            let found = which::which_in(format!("git-{name}"), call.context.var("PATH"), &call.context.cwd);
            found.ok_because("there is no such program").is_some()
        };
        let guesses = setting("help.autocorrect")
            .is_some_and(|value| !["0", "false", "off", "no", "never", "show"].contains(&&*value));
        let words = match setting(&format!("alias.{name}")).or_else(|| setting(&format!("alias.{name}.command"))) {
            _ if is_program() => break,
            Some(ref alias) if let Some(script) = alias.strip_prefix('!') => {
                let words = shell_words::join(split.args.iter().map(|arg| arg.to_string_lossy()));
                return Ok(Expansion::Shell(format!("{script} {words}")));
            }
            // git knows no comments in an alias.
            Some(alias) => shell_words::split(&alias.replace(" #", " \\#"))?,
            None if guesses && let Some(guess) = guess(&call, split.command)? => vec![guess],
            None => break,
        };
        args = split
            .globals
            .iter()
            .cloned()
            .chain(words.into_iter().map(OsString::from))
            .chain(split.args.iter().cloned())
            .collect();
    }
    Ok(Expansion::Args(args))
}

/// The one command that `help.autocorrect` would run in place of a mistyped one.
fn guess(call: &GitCall, typed: &[u8]) -> anyhow::Result<Option<String>> {
    let commands = exec::output(exec::helper("git", &call.context)?.arg("--list-cmds=main,others"), b"")?;
    if commands.lines().any(|command| command == typed) {
        return Ok(None);
    }
    let mut git = super::command::command(call)?;
    let done = exec::run(git.args(["-c", "help.autocorrect=0"]).arg(bytes::os(typed)).env("LC_ALL", "C"), b"")?;
    anyhow::ensure!(done.stderr.contains_str("is not a git command"), exec::Failed::of("git", &done));
    let guess = done.stderr.split_once_str("The most similar command is");
    Ok(guess.map(|(_, command)| command.trim().to_str_lossy().into()))
}
