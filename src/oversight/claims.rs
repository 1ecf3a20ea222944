//! Using up an approval that is good for one call.
//!
//! A sandboxed caller cannot change the approvals themselves. So it creates a note wherever it can write, which only
//! one of many racing callers can create.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::notes;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::home;
use crate::sys::random::nonce;

pub(super) const PREFIX: &str = "used-";

/// Where a call is being checked. One approval serves the hook and then the shim behind it.
#[derive(Clone, Copy, PartialEq)]
pub enum Checkpoint<'a> {
    Shim,
    /// With the host's id of the call, since some hosts run a hook twice.
    Hook(Option<&'a str>),
}

#[derive(Debug, PartialEq)]
enum Claim {
    Won,
    Lost,
    Unwritable,
}

/// Uses up the grant with this nonce, and says whether it was still there to use.
pub(super) fn claim(grant: &str, checkpoint: Checkpoint, context: &Context) -> bool {
    let prefix = format!("{PREFIX}{grant}-");
    let (name, holder) = match checkpoint {
        Checkpoint::Shim => (format!("{prefix}shim"), nonce()),
        Checkpoint::Hook(call) => (format!("{prefix}hook"), call.map_or_else(nonce, String::from)),
    };
    for note in notes::named(context, &prefix) {
        let is_used_by_shim = note.ends_with(format!("{prefix}shim"));
        let is_for_another_call = checkpoint != Checkpoint::Shim && !is_held_by(&note, &holder);
        if is_used_by_shim || is_for_another_call {
            return false;
        }
    }
    // Every caller tries the places in one order, so two that share any cannot both win.
    let mut has_won = false;
    for folder in notes::shared_folders() {
        match claim_in(&folder, &name, &holder) {
            Claim::Won => has_won = true,
            Claim::Lost => return false,
            Claim::Unwritable => {}
        }
    }
    has_won || notes::project_folder(context).is_some_and(|folder| claim_in(&folder, &name, &holder) == Claim::Won)
}

fn claim_in(folder: &Path, name: &str, holder: &str) -> Claim {
    let note = folder.join(name);
    let create = || {
        home::create_private_folder(folder)?;
        fs::File::create_new(&note)?.write_all(holder.as_bytes())
    };
    let Err(error) = create() else { return Claim::Won };
    if error.kind() != io::ErrorKind::AlreadyExists || !folder.is_dir() {
        Claim::Unwritable
    } else if is_held_by(&note, holder) {
        Claim::Won
    } else {
        Claim::Lost
    }
}

fn is_held_by(note: &Path, holder: &str) -> bool {
    fs::read_to_string(note).ok_because("it then counts as another's").is_some_and(|by| by == holder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_holder_wins_again_and_any_other_loses() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(claim_in(folder.path(), "note", "first"), Claim::Won);
        assert_eq!(claim_in(folder.path(), "note", "second"), Claim::Lost);
        assert_eq!(claim_in(folder.path(), "note", "first"), Claim::Won);
        assert_eq!(claim_in(&folder.path().join("note"), "note", "first"), Claim::Unwritable);
    }
}
