//! Where looselips keeps its own files, and how it writes them.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Context;

pub fn user_home() -> anyhow::Result<PathBuf> {
    static HOME: LazyLock<Option<directories::BaseDirs>> = LazyLock::new(directories::BaseDirs::new);
    Ok(HOME.as_ref().context("cannot find the home folder; set HOME")?.home_dir().into())
}

/// `name` in `~/.looselips`.
pub fn path(name: &str) -> anyhow::Result<PathBuf> {
    Ok(user_home()?.join(".looselips").join(name))
}

/// A folder for when `~/.looselips` is read-only, as it is in a host's sandbox.
pub fn private_temp_folder() -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = std::env::temp_dir().join(private_temp_name());
    create_private_folder(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 {
        Ok(folder)
    } else {
        Err(io::Error::other(format!("{} is not private to this user", folder.display())))
    }
}

pub fn private_temp_name() -> String {
    format!("looselips-{}", rustix::process::geteuid().as_raw())
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Replaces a file in one step. A link stays a link, and the mode and owner stay; a new file is private.
pub fn write_atomically(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let write = || {
        let path = behind_links(path);
        let folder = path.parent().unwrap_or(Path::new("."));
        create_private_folder(folder)?;
        let mut draft = tempfile::Builder::new().prefix(".looselips-").tempfile_in(folder)?;
        draft.write_all(content)?;
        if let Ok(existing) = fs::metadata(&path) {
            // Only root may give a file away, and only root has need to.
            std::os::unix::fs::fchown(draft.as_file(), Some(existing.uid()), Some(existing.gid())).ok();
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.persist(&path).map(drop).map_err(io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Where `path` leads, also if nothing is there yet.
pub fn behind_links(path: &Path) -> PathBuf {
    let hops =
        std::iter::successors(Some(path.to_path_buf()), |link| Some(link.parent()?.join(link.read_link().ok()?)));
    hops.take(40).last().unwrap_or_default()
}

/// The file's content, or nothing if there is no such file.
pub fn read_if_present(path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Held while a file in `folder` is read, changed and written back, so that two writers lose nothing.
pub fn lock(folder: &Path) -> anyhow::Result<fs::File> {
    let locked =
        create_private_folder(folder).and_then(|()| fs::File::open(folder)).and_then(|file| file.lock().map(|()| file));
    locked.with_context(|| format!("cannot lock {}", folder.display()))
}
