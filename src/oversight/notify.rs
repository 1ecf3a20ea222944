//! Runs the user's `notify` command on a refusal, and does not wait for it.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::config::Layer;
use crate::read::scratch_file;
use crate::sys::context::Context;
use crate::sys::proxy_variables;

const VARIABLE: &str = "LOOSELIPS_NOTIFYING";

/// Only the user's own config may name a command: a project's could have come from anyone.
pub fn announce(summary: &str, context: &Context) -> anyhow::Result<()> {
    // If the command's own call is refused, that must not start it again.
    if context.var(VARIABLE).is_some() {
        return Ok(());
    }
    let Some(own) = Layer::users_own(&crate::sys::home::path("")?)? else { return Ok(()) };
    let Some((program, args)) = own.settings.notify.as_ref().and_then(|argv| argv.0.split_first()) else {
        return Ok(());
    };
    let mut input = scratch_file()?;
    input.write_all(summary.as_bytes())?;
    input.rewind()?;
    // Without the shims and the proxy, its curl gets through during an emergency stop too.
    let folders = std::env::split_paths(context.var("PATH").unwrap_or_default())
        .filter(|folder| !crate::sys::exec::is_looselips(&folder.join("git")) && !folder.ends_with(".looselips/bin"));
    let mut command = Command::new(program);
    command.env_clear().envs(&*proxy_variables::outside(&Context::of_this_process()).env);
    command.args(args).env("PATH", std::env::join_paths(folders)?).env(VARIABLE, "1");
    // It holds none of our streams, or the host would wait for it.
    command.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    Ok(())
}
