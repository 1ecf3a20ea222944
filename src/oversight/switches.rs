//! The snooze, which opens one project for a while, and the emergency stop, which shuts everything.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{state_folders_among, write_note};
use crate::effect::Context;
use crate::home;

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
    let is_root =
        |folder: &&Path| [SNOOZE_NAME, crate::config::CONFIG_NAME].iter().any(|name| folder.join(name).exists());
    let file = context.cwd.ancestors().find(is_root)?.join(SNOOZE_NAME);
    let until = Duration::try_from_secs_f64(fs::read_to_string(&file).ok()?.trim().parse().ok()?).ok()?;
    let left = SystemTime::UNIX_EPOCH.checked_add(until)?.duration_since(SystemTime::now()).ok()?;
    (left <= LONGEST_SNOOZE && !crate::git::tracks(&file).ok()?).then_some(left)
}

pub fn stop(context: &Context) -> anyhow::Result<()> {
    write_note(context, STOPPED, b"")
}

pub fn is_stopped(context: &Context) -> bool {
    state_folders_among(context, |folder| folder.exists()).iter().any(|folder| folder.join(STOPPED).exists())
}

pub fn resume(context: &Context) -> anyhow::Result<()> {
    Ok(super::notes(context, STOPPED).iter().try_for_each(fs::remove_file)?)
}
