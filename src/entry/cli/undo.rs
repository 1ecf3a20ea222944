//! `undo`: lists saved work, and brings it back.

use std::io::Write;
use std::path::Path;

use anyhow::Context as _;
use clap::Args;

use crate::git::Repo;
use crate::model::effect::GitCall;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::text::{counted, printable};
use crate::undo::store::Store;

#[derive(Args)]
pub struct Undo {
    /// What to bring back, or `last`. With none, lists what is saved
    id: Option<String>,
}

impl Undo {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        let repo = Repo::open(&GitCall::at(&Context::of_this_process(), Path::new("")))?
            .context("this is not a git repository")?;
        let store = Store::of(&repo)?;
        let saved = match self.id.as_deref() {
            None => return list(&store, out),
            Some("last") => store.last(&repo)?,
            Some(id) => store.find(id)?,
        };
        let saved = saved.context("nothing is saved by that id; `looselips undo` lists what is")?;
        for line in crate::undo::restore(&repo, saved)? {
            writeln!(out, "{}", printable(&line))?;
        }
        Ok(())
    }
}

fn list(store: &Store, out: &mut dyn Write) -> anyhow::Result<()> {
    for saved in &store.whole {
        let age = saved.time.elapsed().ok_because("a time in the future is shown as now").unwrap_or_default();
        let minutes = age.as_secs() as usize / 60;
        let age = if minutes < 120 { counted(minutes, "minute") } else { counted(minutes / 60, "hour") };
        writeln!(out, "{}  {age} ago, `{}`: {}", saved.id, saved.command, printable(&saved.summary))?;
    }
    for damaged in &store.damaged {
        writeln!(out, "{}", printable(&damaged.to_string()))?;
    }
    if !store.whole.is_empty() {
        writeln!(out, "`looselips undo ID` brings one back, and `looselips undo last` the newest.")?;
    } else if store.damaged.is_empty() {
        writeln!(out, "Nothing is saved in this repository.")?;
    }
    Ok(())
}
