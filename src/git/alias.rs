//! What a git subcommand that is no builtin stands for. git tries a `git-NAME` program, then an alias, then a guess.

use std::ffi::OsString;

use bstr::ByteSlice;

use crate::effect::Invocation;
use crate::tools::git::{Class, Split};
use crate::{bytes, exec};

pub enum Expansion {
    /// The call in terms of a builtin, or unchanged.
    Args(Vec<OsString>),
    /// A `!` alias: shell text with its arguments.
    Shell(String),
}

pub fn expand(invocation: &Invocation) -> Expansion {
    let mut args = invocation.args.clone();
    // git itself stops a loop of aliases.
    for _ in 0..32 {
        let split = Split::of(&args);
        let call = split.call(invocation);
        // A config that git cannot read stops git too.
        let Some(settings) = (split.class() == Class::Other).then(|| super::config::list(&call).ok()).flatten() else {
            break;
        };
        let setting = |key: &str| {
            settings.iter().rfind(|(listed, _)| listed.eq_ignore_ascii_case(key)).map(|(_, value)| value.to_str_lossy())
        };
        let name = split.command.to_str_lossy();
        let is_program = || which::which_in(format!("git-{name}"), call.context.var("PATH"), &call.context.cwd).is_ok();
        let guesses = setting("help.autocorrect")
            .is_some_and(|value| !["0", "false", "off", "no", "never", "show"].contains(&&*value));
        let words = match setting(&format!("alias.{name}")).or_else(|| setting(&format!("alias.{name}.command"))) {
            _ if is_program() => break,
            Some(ref alias) if let Some(script) = alias.strip_prefix('!') => {
                return Expansion::Shell(format!(
                    "{script} {}",
                    shell_words::join(split.args.iter().map(|arg| arg.to_string_lossy()))
                ));
            }
            // git knows no comments in an alias.
            Some(alias) => shell_words::split(&alias.replace(" #", " \\#")).unwrap_or_default(),
            None if guesses && let Some(guess) = guess(&call, split.command) => vec![guess],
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
    Expansion::Args(args)
}

/// The one command that `help.autocorrect` would run in place of a mistyped one.
fn guess(call: &crate::effect::GitCall, typed: &[u8]) -> Option<String> {
    let git = || exec::helper("git", &call.context).ok();
    let commands = exec::output(git()?.arg("--list-cmds=main,others"), b"").ok()?;
    if commands.lines().any(|command| command == typed) {
        return None;
    }
    let done = exec::run(
        git()?
            .args(exec::inert::git_options(&call.options, &call.context))
            .args(["-c", "help.autocorrect=0"])
            .arg(bytes::os(typed))
            .env("LC_ALL", "C"),
        b"",
    )
    .ok()?;
    Some(done.stderr.split_once_str("The most similar command is")?.1.trim().to_str().ok()?.into())
}
