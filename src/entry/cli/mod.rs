//! The `looselips` command line.

mod doctor;
mod github;
mod scan;
mod settings;
mod setup;
mod show;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Parser, Subcommand};

use super::failing_shut;

/// For a usage error or any other failure. 1 is kept for "something was found".
const ERROR: u8 = 2;

/// Stops a coding agent from publishing your private data.
///
/// looselips stands in front of git, gh, curl, wget, scp, rsync and nc. It works out what a call would send, and
/// refuses it if that holds your private terms, a credential or a database dump.
#[derive(Parser)]
#[command(name = "looselips", version, arg_required_else_help = true, max_term_width = 110, after_help = GETTING_STARTED)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const GETTING_STARTED: &str = "\
Getting started:
  looselips install                  put the shims in ~/.looselips/bin
  looselips init                     set up the project in this folder
  looselips add \"Acct-99001122\"      name something that must stay private
  looselips run -- claude            start an agent behind the guard
  looselips check                    prove that the guard is on";

#[derive(Subcommand)]
enum Command {
    /// Put the binary and a shim for each tool in ~/.looselips/bin
    Install(setup::Install),
    /// Remove the shims and undo every edit, keeping your configs and log
    Uninstall,
    /// Set up the project in this folder
    Init(setup::Init),
    /// Start a command as an agent, with the shims first on PATH
    Run(setup::Run),
    /// Add private terms, patterns, or a file to read terms from
    Add(settings::Add),
    /// Remove terms, patterns, sources or trusted destinations
    Remove(settings::Remove),
    /// Show what is guarded here
    List,
    /// Show the ready-made patterns that `add --preset` takes
    Presets,
    /// Show the routes, or switch some on or off
    Routes(settings::Routes),
    /// Let private data go to a host or repository of your own
    Trust(settings::Trust),
    /// Look for private data in files, staged changes, commits or GitHub issues
    Scan(scan::Scan),
    /// Show what a command would send and whether it would pass, without running it
    Explain(show::Explain),
    /// Prove that the guard is on, with harmless test calls
    #[command(alias = "doctor")]
    Check,
}

pub fn run(argv: Vec<OsString>) -> u8 {
    failing_shut(ERROR, || {
        let command = match Cli::try_parse_from(argv) {
            Ok(cli) => cli.command,
            Err(usage) => return Ok(usage.print().map_or(ERROR, |()| usage.exit_code() as u8)),
        };
        let out = &mut io::stdout();
        match dispatch(command, out).and_then(|status| Ok(out.flush().map(|()| status)?)) {
            Err(error)
                if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
            {
                Ok(0)
            }
            done => done,
        }
    })
}

fn dispatch(command: Command, out: &mut dyn Write) -> anyhow::Result<u8> {
    match command {
        Command::Install(install) => install.run(out)?,
        Command::Uninstall => setup::uninstall(out)?,
        Command::Init(init) => return init.run(out),
        Command::Run(run) => return run.run(),
        Command::Add(add) => add.run(out)?,
        Command::Remove(remove) => return remove.run(out),
        Command::List => show::list(out)?,
        Command::Presets => show::presets(out)?,
        Command::Routes(routes) => routes.run(out)?,
        Command::Trust(trust) => trust.run(out)?,
        Command::Scan(scan) => return scan.run(out),
        Command::Explain(explain) => return explain.run(out),
        Command::Check => return doctor::run(out),
    }
    Ok(0)
}

/// "1 term", "2 terms".
fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
