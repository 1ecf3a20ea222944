//! The snooze, which opens one project for a while, and the emergency stop, which shuts everything.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Context as _;

use super::notes::{self, Note};
use crate::config::projects::Projects;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

/// As in looselips-guard: the time at which it ends, in seconds since 1970.
pub const SNOOZE_NAME: &str = ".looselips-guard.snooze";
pub const LONGEST_SNOOZE: Duration = Duration::from_secs(7 * 24 * 3600);
const STOPPED: &str = "stopped";

pub fn snooze(project: &Path, length: Duration) -> anyhow::Result<()> {
    let until = (SystemTime::now() + length).duration_since(SystemTime::UNIX_EPOCH)?;
    home::write_atomically(&project.join(SNOOZE_NAME), until.as_secs_f64().to_string().as_bytes())
}

/// How much of a snooze is left here. One that is unreadable, endless or came with a clone is none.
pub fn snooze_left(context: &Context) -> Option<Duration> {
    read_snooze(context).ok_because("without a snooze, the guard is on")?
}

fn read_snooze(context: &Context) -> anyhow::Result<Option<Duration>> {
    let file = snooze_file(context)?;
    let until = Duration::try_from_secs_f64(fs::read_to_string(&file)?.trim().parse()?)?;
    let left = until.saturating_sub(SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?);
    if left.is_zero() || left > LONGEST_SNOOZE || crate::git::tracks(&file)? {
        return Ok(None);
    }
    Ok(Some(left))
}

/// Ends every snooze that could apply here.
pub fn end_snooze(context: &Context) -> anyhow::Result<()> {
    let above = context.cwd.ancestors().map(|folder| folder.join(SNOOZE_NAME));
    for file in above.chain([snooze_file(context)?]) {
        // On a read-only file system, removing even what is not there is an error.
        if files::entry_at(&file)?.is_some() {
            fs::remove_file(&file)?;
        }
    }
    Ok(())
}

/// The nearest one that is in the call's own project.
pub fn snooze_file(context: &Context) -> anyhow::Result<PathBuf> {
    let project = Projects::load()?.nearest(context)?;
    let inside = context.cwd.ancestors().take_while(|folder| folder.starts_with(&project));
    Ok(inside.map(|folder| folder.join(SNOOZE_NAME)).find(|file| file.exists()).unwrap_or(project.join(SNOOZE_NAME)))
}

pub fn stop(context: &Context) -> anyhow::Result<()> {
    Note::without_terms(STOPPED, b"").write(context)
}

pub fn is_stopped(context: &Context) -> anyhow::Result<bool> {
    Ok(!stop_notes(context)?.is_empty())
}

pub fn resume(context: &Context) -> anyhow::Result<()> {
    Ok(stop_notes(context)?.iter().try_for_each(fs::remove_file)?)
}

/// Every call asks, so this opens no repository to find its project.
fn stop_notes(context: &Context) -> anyhow::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    // The stop must also hold for a command that sets HOME.
    let installed = crate::config::installed_home().map(|home| home.join("state"));
    for own in
        home::path("state").ok_because("with no home, the stop is in the temporary folder").into_iter().chain(installed)
    {
        let note = own.join(STOPPED);
        let entry = files::entry_at(&note).with_context(|| format!("cannot read {}", own.display()))?;
        if entry.is_some() {
            found.push(note);
        }
    }
    let others = notes::temporary_folders().into_iter().chain(notes::folders_above(context));
    found.extend(others.map(|folder| folder.join(STOPPED)).filter(|note| notes::is_own(note)));
    Ok(found)
}
