//! Makes a folder of saved work outlast a crash, and shows later whether it is still whole.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::Context as _;
use bstr::ByteSlice;
use flate2::{Crc, CrcReader};
use walkdir::WalkDir;

use crate::sys::bytes;

/// For each file: its checksum, a space, its path and a NUL.
const CHECKSUMS: &str = "checksums";

/// Notes the checksum of each file in `folder`. Returns the seal, which is the checksum of that list.
pub fn make(folder: &Path) -> anyhow::Result<u32> {
    let mut list = Vec::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            list.extend(format!("{} ", checksum_at(entry.path())?).as_bytes());
            list.extend(entry.path().strip_prefix(folder)?.as_os_str().as_encoded_bytes());
            list.push(0);
        }
    }
    fs::write(folder.join(CHECKSUMS), &list)?;
    Ok(checksum(&list))
}

/// Fails unless every file is as it was when `seal` was made.
pub fn verify(folder: &Path, seal: u32) -> anyhow::Result<()> {
    let list = fs::read(folder.join(CHECKSUMS)).context(CHECKSUMS)?;
    anyhow::ensure!(checksum(&list) == seal, "{CHECKSUMS} has changed");
    for (noted, path) in list.split_str("\0").filter_map(|line| line.split_once_str(" ")) {
        let found = checksum_at(&folder.join(bytes::path(path))).with_context(|| path.as_bstr().to_string())?;
        anyhow::ensure!(found.to_string().as_bytes() == noted, "{} has changed", path.as_bstr());
    }
    Ok(())
}

/// Renames `draft` once all that it holds is on the disk, and returns once the new name is too.
pub fn move_into_place(draft: &Path, place: &Path) -> io::Result<()> {
    sync_tree(draft)?;
    fs::rename(draft, place)?;
    // The folder of all entries may be new as well.
    for folder in place.ancestors().skip(1).take(2) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

fn sync_tree(folder: &Path) -> io::Result<()> {
    let entries: Vec<_> = WalkDir::new(folder).into_iter().collect::<Result<_, _>>()?;
    // Each sync waits for the disk. Beyond a few dozen, one for the whole file system is quicker.
    #[cfg(target_os = "linux")]
    if entries.len() > 64 {
        return Ok(rustix::fs::syncfs(File::open(folder)?)?);
    }
    for entry in entries.iter().filter(|entry| !entry.path_is_symlink()) {
        rustix::fs::fsync(File::open(entry.path())?)?;
    }
    // On macOS only this call empties the drive's own cache, which is slow, so it is made once.
    File::open(folder)?.sync_all()
}

/// Of a link, that of its target's name.
fn checksum_at(path: &Path) -> io::Result<u32> {
    if path.is_symlink() {
        return Ok(checksum(path.read_link()?.as_os_str().as_encoded_bytes()));
    }
    let mut reader = CrcReader::new(File::open(path)?);
    io::copy(&mut reader, &mut io::sink())?;
    Ok(reader.crc().sum())
}

fn checksum(content: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(content);
    crc.sum()
}
