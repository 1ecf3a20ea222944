//! Notes of the agents' sessions that are known to have the shims first.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::model::finding::Fingerprint;
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

const FOLDER: &str = "heard/sessions";
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub fn is_covered(session: &str) -> bool {
    note_of(session).ok_because("without a home there is no note, and so no cover").is_some_and(|note| note.exists())
}

/// Also forgets the sessions of long ago.
pub fn note_covered(session: &str) -> anyhow::Result<()> {
    if !super::binary()?.exists() {
        return Ok(());
    }
    home::write_atomically(&note_of(session)?, b"")?;
    for note in files::entries(&home::path(FOLDER)?)? {
        if note.metadata()?.modified()? + KEPT_FOR < SystemTime::now() {
            std::fs::remove_file(note.path())?;
        }
    }
    Ok(())
}

/// Returns whether this is the first that is heard of the session.
pub fn note_seen(session: &str) -> anyhow::Result<bool> {
    let name = format!("seen {session}");
    if is_covered(&name) {
        return Ok(false);
    }
    note_covered(&name)?;
    Ok(true)
}

fn note_of(session: &str) -> anyhow::Result<PathBuf> {
    home::path(&format!("{FOLDER}/{}", Fingerprint::of(session.as_bytes())))
}
