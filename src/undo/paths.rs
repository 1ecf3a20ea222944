//! Keeps the files that a command is about to delete or overwrite.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::saved::{Attempt, LeftOut, Saved, Why, copy};
use crate::sys::text::counted;
use crate::sys::{files, home};

/// A file, link or folder that a command is about to destroy. A folder stands for itself, not for what it holds.
pub struct Doomed {
    pub path: PathBuf,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Only its name goes, so a hard link keeps it.
    Unlinked,
    /// Its bytes are written over.
    Overwritten,
}

/// Saves as many of `paths` as it can. An error means that none is saved.
pub fn save_paths(project: &Path, command: &str, paths: &[Doomed]) -> anyhow::Result<Attempt> {
    let id = crate::sys::random::nonce()[..6].to_string();
    let folder = home::path("undo")?.join(&id);
    home::create_private_folder(&folder.join("files"))?;
    let (mut count, mut bytes, mut left_out) = (0, 0, Vec::new());
    for Doomed { path, .. } in paths {
        let Some(found) = files::entry_at(path)?.filter(|found| found.is_file() || found.is_symlink()) else {
            continue;
        };
        let name = files::below(path, project).unwrap_or(path);
        match copy(path, &folder.join("files").join(files::below(name, "/").unwrap_or(name))) {
            Ok(()) => (count, bytes) = (count + 1, bytes + found.len()),
            Err(cause) => {
                left_out.push(LeftOut { path: name.as_os_str().as_encoded_bytes().into(), why: Why::Failed(cause) })
            }
        }
    }
    if count == 0 {
        fs::remove_dir_all(folder)?;
        return Ok(Attempt { saved: None, left_out });
    }
    let saved = Saved {
        id,
        time: SystemTime::now(),
        command: command.into(),
        summary: counted(count, "file"),
        left_out: left_out.len(),
        bytes,
        tips: Vec::new(),
        worktree: None,
        reset_from: None,
        is_restored: false,
        seal: None,
        folder,
    };
    saved.write()?;
    Ok(Attempt { saved: Some(saved), left_out })
}
