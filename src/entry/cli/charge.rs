//! `approve` and `snooze`: the user's own controls.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use clap::Args;

use crate::entry::gate::ask_at_terminal;
use crate::oversight::approvals::{self, GRANT_MINUTES, Request, Term};
use crate::oversight::log::{self, Entry, Event};
use crate::oversight::{Caller, switches};
use crate::sys::context::Context;
use crate::sys::text::{counted, printable};

#[derive(Args)]
pub struct Approve {
    /// The id in the refusal. With none, the latest
    id: Option<String>,
    /// Show the refusals that are waiting, and the approvals in force
    #[arg(long, conflicts_with = "revoke")]
    pub list: bool,
    /// Take back the approval with this id
    #[arg(long, requires = "id")]
    pub revoke: bool,
}

#[derive(Args)]
pub struct Snooze {
    /// For how long; 0 also means 5
    #[arg(default_value_t = 5)]
    minutes: u32,
    /// End the snooze now
    #[arg(long)]
    pub clear: bool,
}

impl Approve {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<u8> {
        let context = Context::of_this_process();
        let waiting = Request::waiting(&context);
        if self.list {
            waiting.iter().try_for_each(|request| {
                writeln!(
                    out,
                    "{}  waiting   {}",
                    request.id,
                    printable(request.summary.lines().next().unwrap_or_default())
                )
            })?;
            for grant in approvals::grants()?.iter().filter(|grant| !grant.needs_pass) {
                writeln!(
                    out,
                    "{}  {}  {}",
                    grant.id,
                    if grant.expires.is_some() { "once    " } else { "for good" },
                    printable(&grant.described())
                )?;
            }
            return Ok(0);
        }
        let is_it = |id: &str| self.id.as_ref().is_none_or(|wanted| id.starts_with(wanted));
        if self.revoke {
            ensure!(
                approvals::grants()?.iter().any(|grant| is_it(&grant.id)),
                "no approval has that id; `looselips approve --list` shows them"
            );
            approvals::change_grants(|grants| grants.retain(|grant| !is_it(&grant.id)))?;
            return Ok(writeln!(out, "Revoked.").map(|()| 0)?);
        }
        ensure!(Caller::of(&context) == Caller::User, "approving takes a person at a terminal");
        let request = waiting.iter().find(|request| is_it(&request.id)).context(
            "no such refusal is waiting; they last a day, and one from a sandbox is found from its project's folder",
        )?;
        writeln!(out, "Refusal {}, in {}", request.id, printable(&request.folder.to_string_lossy()))?;
        let Some(term) = ask_at_terminal(request) else { return Ok(writeln!(out, "Not approved.").map(|()| 1)?) };
        request.grant(term, &context)?;
        let (command, told) = match term {
            Term::Once => {
                ("approve, once", format!("Approved once. Have it run again within {GRANT_MINUTES} minutes."))
            }
            Term::ForGood => (
                "approve, for good",
                format!("Approved for good. `looselips approve --revoke {}` takes that back.", request.id),
            ),
        };
        log::record(
            Entry {
                id: request.id.clone(),
                ..Entry::new(Event::Approved, Caller::User, format!("looselips {command}"))
            },
            &context,
        );
        Ok(writeln!(out, "{told}").map(|()| 0)?)
    }
}

impl Snooze {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        let context = Context::of_this_process();
        if self.clear {
            let snoozes = context.cwd.ancestors().map(|folder| folder.join(switches::SNOOZE_NAME));
            let snoozes = snoozes.chain([switches::snooze_file(&context)?]);
            snoozes.filter(|file| file.exists()).try_for_each(std::fs::remove_file)?;
            return Ok(writeln!(out, "The guard is awake.")?);
        }
        let minutes = if self.minutes == 0 { 5 } else { self.minutes };
        let length = Duration::from_secs(60 * u64::from(minutes));
        ensure!(
            length <= switches::LONGEST_SNOOZE,
            "a snooze lasts a week at most; for longer, set \"mode\": \"shadow\""
        );
        let project = super::settings::nearest_project(&context)?;
        super::settings::keep_out_of_git(&context, &project)?;
        switches::snooze(&project, length)?;
        Ok(writeln!(
            out,
            "Snoozed for {} in {}. Findings are reported, and let through.",
            counted(minutes as usize, "minute"),
            project.display()
        )?)
    }
}
