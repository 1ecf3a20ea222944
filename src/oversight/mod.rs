//! What keeps the user in charge: who is calling, approvals, the snooze, the emergency stop, the log and its alerts.

pub mod approvals;
pub mod log;
pub mod notify;
pub mod switches;

use std::hash::{BuildHasher, RandomState};
use std::io::IsTerminal;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::CONFIG_NAME;
use crate::effect::Context;
use crate::home;
use crate::hosts::HOSTS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Caller {
    Agent,
    User,
    Script,
}

impl Caller {
    pub fn of(context: &Context) -> Self {
        let markers = HOSTS.iter().flat_map(|host| host.markers).chain(&["LOOSELIPS_AGENT", "AI_AGENT"]);
        let at_terminal = (std::io::stdin().is_terminal() || std::io::stderr().is_terminal())
            && std::fs::File::open("/dev/tty").is_ok();
        // Editors set CLAUDECODE in the person's own terminal too.
        match markers.into_iter().any(|marker| context.var(marker).is_some()) {
            true => Self::Agent,
            false if at_terminal => Self::User,
            false if context.var("CLAUDECODE").is_some() => Self::Agent,
            false => Self::Script,
        }
    }
}

/// Where notes between calls are kept, the best place first. A host's sandbox may leave only the later ones
/// writable, and may have a temporary folder of its own, so readers look in all.
fn state_folders(context: &Context) -> Vec<PathBuf> {
    state_folders_among(context, |_| true)
}

/// Every call looks for notes, and seldom has a temporary folder whose name is worth working out.
fn state_folders_among(context: &Context, is_worth_it: fn(&PathBuf) -> bool) -> Vec<PathBuf> {
    let project = context
        .cwd
        .ancestors()
        .find(|folder| folder.join(CONFIG_NAME).exists())
        .map(|folder| folder.join(".looselips-guard.state"));
    let mut temporary = vec![std::env::temp_dir(), "/tmp".into()];
    temporary.dedup();
    let temporary = temporary.into_iter().map(|folder| folder.join(home::private_temp_name())).filter(is_worth_it);
    // The temporary folder is shared by every home that this user has.
    let of_this_home = || {
        let fingerprint = |home: PathBuf| crate::finding::Fingerprint::of(home.as_os_str().as_encoded_bytes());
        home::user_home().map(|home| fingerprint(home).to_string()).unwrap_or_default()
    };
    home::path("state").into_iter().chain(temporary.map(|folder| folder.join(of_this_home()))).chain(project).collect()
}

/// Writes a note in the user's own folder, or else in each of the others that can be written.
fn write_note(context: &Context, name: &str, content: &[u8]) -> anyhow::Result<()> {
    let folders = state_folders(context);
    let write = |folder: &PathBuf| home::write_atomically(&folder.join(name), content);
    let mut results = folders.iter().map(write);
    match results.next() {
        Some(Err(error)) if results.filter(Result::is_ok).count() == 0 => Err(error),
        _ => Ok(()),
    }
}

/// The notes whose names begin with `prefix`, from every place. Only the user's own count.
fn notes(context: &Context, prefix: &str) -> Vec<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    let entries =
        state_folders(context).into_iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let is_own = |entry: &std::fs::DirEntry| {
        entry.metadata().is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw())
    };
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) && is_own(entry))
        .map(|entry| entry.path())
        .collect()
}

/// Thirty-two hex digits that nobody can guess.
pub fn nonce() -> String {
    format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
