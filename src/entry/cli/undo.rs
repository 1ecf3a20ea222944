//! `undo`: lists saved work, and brings it back.

use std::io::Write;
use std::path::Path;

use anyhow::Context as _;
use clap::Args;

use crate::effect::{Context, GitCall};
use crate::git::{Repo, saved};
use crate::report::{counted, printable};

#[derive(Args)]
pub struct Undo {
    /// What to bring back, or `last`. With none, lists what is saved
    id: Option<String>,
}

impl Undo {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        let repo = Repo::open(&GitCall::at(&Context::of_this_process(), Path::new("")))?
            .context("this is not a git repository")?;
        let all = saved::list(&repo);
        let Some(id) = self.id else {
            for saved in &all {
                let minutes = saved.time.elapsed().unwrap_or_default().as_secs() as usize / 60;
                let age = if minutes < 120 { counted(minutes, "minute") } else { counted(minutes / 60, "hour") };
                writeln!(out, "{}  {age} ago, `{}`: {}", saved.id, saved.command, printable(&saved.summary))?;
            }
            return Ok(writeln!(
                out,
                "{}",
                if all.is_empty() {
                    "Nothing is saved in this repository."
                } else {
                    "`looselips undo ID` brings one back, and `looselips undo last` the newest."
                }
            )?);
        };
        let saved =
            if id == "last" { saved::last(&repo) } else { all.into_iter().find(|saved| saved.id.starts_with(&id)) };
        let saved = saved.context("nothing is saved by that id; `looselips undo` lists what is")?;
        crate::git::restore(&repo, saved)?.iter().try_for_each(|line| Ok(writeln!(out, "{}", printable(line))?))
    }
}
