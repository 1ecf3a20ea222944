//! Runs a source's command or client, within limits of time and size.

use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use rustix::process::{Pid, Signal};

use super::cause::Quoted;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

pub const LIMIT_SECONDS: u64 = 120;
const LARGEST_OUTPUT: u64 = 1 << 30;
const LONGEST_REASON: usize = 300;

/// A refresh may be started from inside git, whose variables would point the command at that repository.
const OF_THE_CALL: [&str; 7] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_EXEC_PATH", "GIT_COMMON_DIR", "LOOSELIPS_TRAIL"];

pub fn command(program: &str, context: &Context) -> Command {
    // The proxy of `looselips run` would hold its requests until the rows are there.
    let context = &crate::sys::proxy_variables::outside(context);
    let mut command = Command::new(program);
    command.env_clear().envs(context.env.iter().filter(|(name, _)| !OF_THE_CALL.iter().any(|own| *name == own)));
    command
}

/// What `command` prints, if it succeeds. `masked` is applied to what it says if it fails.
pub fn output(command: &mut Command, input: &[u8], masked: impl Fn(&str) -> String) -> anyhow::Result<Vec<u8>> {
    // Unlike pipes, files need no reader, and a child that lives on, such as ssh's master, holds nothing up.
    let (mut stdin, mut stdout, mut stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let status = wait(&mut child, &stdout, Duration::from_secs(LIMIT_SECONDS))?;
    if !status.success() {
        let said = masked(&String::from_utf8_lossy(&content(&mut stderr)?));
        return Err(Quoted(reason_in(&said).into()).under(format!("it failed ({status})")));
    }
    content(&mut stdout)
}

/// Ends the child, with all that it has started, if it passes a limit.
fn wait(child: &mut Child, stdout: &std::fs::File, limit: Duration) -> anyhow::Result<ExitStatus> {
    let began = Instant::now();
    let mut watch = || loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        ensure!(began.elapsed() < limit, "it gave no answer in {} seconds", limit.as_secs());
        ensure!(stdout.metadata()?.len() <= LARGEST_OUTPUT, "it printed more than {} MiB", LARGEST_OUTPUT >> 20);
        std::thread::sleep(Duration::from_millis(5));
    };
    watch().inspect_err(|_cause| {
        rustix::process::kill_process_group(Pid::from_child(child), Signal::KILL).ignore_because("it has just ended");
        child.wait().ignore_because("the limit is what is reported");
    })
}

fn content(file: &mut std::fs::File) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The last line that speaks of an error, or else the last of all.
fn reason_in(said: &str) -> &str {
    let mut lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
    let error = lines.clone().rfind(|line| line.to_lowercase().contains("error"));
    let line = error.or(lines.next_back()).unwrap_or("it gave no reason");
    &line[..line.floor_char_boundary(LONGEST_REASON)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_passes_the_limit_is_ended() {
        let mut child = Command::new("sleep").arg("600").process_group(0).spawn().unwrap();
        let error = wait(&mut child, &tempfile::tempfile().unwrap(), Duration::ZERO).unwrap_err();
        assert!(error.to_string().contains("no answer") && !child.wait().unwrap().success());
    }

    #[test]
    fn the_reason_is_the_error_and_not_the_hint_below_it() {
        assert_eq!(reason_in("ERROR:  no such column\nLINE 2: x\n"), "ERROR:  no such column");
        assert_eq!(reason_in("starting\nnot signed in\n\n"), "not signed in");
    }
}
