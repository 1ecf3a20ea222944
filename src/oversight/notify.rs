//! Runs the user's `notify` command on a refusal, and does not wait for it.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::config::Layer;
use crate::read::scratch_file;
use crate::sys::context::Context;

const VARIABLE: &str = "LOOSELIPS_NOTIFYING";

/// Only the user's own config may name a command: a project's could have come from anyone.
pub fn announce(summary: &str, context: &Context) -> anyhow::Result<()> {
    let own = Layer::users_own(&crate::sys::home::path("")?)?;
    let argv = own.as_ref().and_then(|layer| layer.settings.notify.as_ref());
    let Some(argv) = argv.filter(|_| context.var(VARIABLE).is_none()) else {
        return Ok(());
    };
    let mut input = scratch_file()?;
    input.write_all(summary.as_bytes()).and_then(|()| input.rewind())?;
    // Without the shims, its curl gets through during an emergency stop too.
    let folders = std::env::split_paths(context.var("PATH").unwrap_or_default())
        .filter(|folder| !crate::sys::exec::is_looselips(&folder.join("git")) && !folder.ends_with(".looselips/bin"));
    let mut command = Command::new(argv.0.first().map_or("true", String::as_str));
    command.args(argv.0.iter().skip(1)).env("PATH", std::env::join_paths(folders)?).env(VARIABLE, "1");
    // It holds none of our streams, or the host would wait for it.
    command.stdin(input).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    Ok(())
}
