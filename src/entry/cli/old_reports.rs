//! The reports that the first release wrote into the project, where a packer takes them.

use std::path::{Path, PathBuf};

use crate::model::rules::files::GENERATED;
use crate::sys::errors::Harmless;

const NAME: &str = "looselips-report.html";

/// Those anywhere in `folder` that git does not track.
pub fn find(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut reports = Vec::new();
    // Nobody packs a whole home, and it is too large to search.
    if crate::sys::home::user_home()?.starts_with(folder) {
        return Ok(reports);
    }
    let is_searched = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || entry.file_name() != ".git" && !GENERATED.has(entry.file_name().as_encoded_bytes())
    };
    for entry in walkdir::WalkDir::new(folder).into_iter().filter_entry(is_searched) {
        let Some(entry) = entry.ok_because("a packer cannot read it either") else { continue };
        if entry.file_name() == NAME && entry.file_type().is_file() && !crate::git::tracks(entry.path())? {
            reports.push(entry.into_path());
        }
    }
    Ok(reports)
}

/// Moves one into `store`, which may be on another disk, and returns where it is now.
pub fn move_out(report: &Path, store: &Path) -> anyhow::Result<PathBuf> {
    let moved = store.join(format!("report-{}.html", &crate::sys::random::nonce()[..6]));
    crate::sys::home::write_atomically(&moved, &std::fs::read(report)?)?;
    std::fs::remove_file(report)?;
    Ok(moved)
}
