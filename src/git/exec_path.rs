//! Makes the git calls that git itself starts come through the shim.
//!
//! git puts its exec-path, which holds a real `git`, first on its children's PATH. So aliases, hooks, `rebase -x` and
//! `subtree push` would skip the shim. They are given a folder of links to the same programs, in which `git` is us.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use bstr::ByteSlice;

use crate::{bytes, exec, home};

const VARIABLE: &str = "GIT_EXEC_PATH";
/// In a mirror, a link to the folder that it mirrors.
const ORIGINAL: &str = ".looselips-original";
/// The way from a mirror to the real git.
pub const MIRRORED_GIT: &std::ffi::CStr = c"/.looselips-original/git";

/// The variable to set for the real `git`. `named` is the folder that the call gives with `--exec-path`.
pub fn mirror_for(git: &Path, named: Option<&OsStr>) -> anyhow::Result<(&'static str, OsString)> {
    let chosen = named.map(OsString::from).or_else(|| std::env::var_os(VARIABLE)).filter(|path| !path.is_empty());
    let chosen = chosen.map(std::path::absolute).transpose()?;
    if let Some(mirror) = chosen.as_ref().filter(|path| is_mirror(path)) {
        return Ok((VARIABLE, mirror.into()));
    }
    let (own, program) = (std::env::current_exe()?, git.metadata()?);
    let mut hasher = DefaultHasher::new();
    (git, program.ino(), program.mtime(), &chosen, &own).hash(&mut hasher);
    let name = format!("git-core-{:x}", hasher.finish());
    let within = |folder: anyhow::Result<PathBuf>| {
        let mirror = folder?.join(&name);
        let changed = |path: &Path| path.metadata().and_then(|found| found.modified());
        // A program that was installed since has no link yet.
        if !matches!((changed(&mirror), changed(&mirror.join(ORIGINAL))), (Ok(mirrored), Ok(original)) if mirrored >= original)
        {
            fill(&mirror, git, chosen.as_deref(), &own)?;
        }
        anyhow::Ok((VARIABLE, mirror.into()))
    };
    within(home::path("cache"))
        .or_else(|_| within(home::private_temp_folder().map_err(Into::into)))
        .context("cannot watch the commands that git starts")
}

pub fn is_mirror(folder: &Path) -> bool {
    folder.join(ORIGINAL).is_symlink()
}

/// Adds what is missing, so that many calls may do it at once. The link that marks it as whole comes last.
fn fill(mirror: &Path, git: &Path, chosen: Option<&Path>, own: &Path) -> anyhow::Result<()> {
    let printed = exec::output(std::process::Command::new(git).arg("--exec-path"), b"")?;
    let original = chosen.unwrap_or(bytes::path(printed.trim_end()));
    home::create_private_folder(mirror)?;
    let link = |target: &Path, name: &OsStr| match symlink(target, mirror.join(name)) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    };
    link(own, "git".as_ref())?;
    for entry in fs::read_dir(original).into_iter().flatten() {
        let entry = entry?;
        link(&entry.path(), &entry.file_name())?;
    }
    link(original, ORIGINAL.as_ref())?;
    let newest = original
        .metadata()
        .and_then(|found| found.modified())
        .map_or(std::time::SystemTime::now(), |time| time.max(std::time::SystemTime::now()));
    Ok(fs::File::open(mirror)?.set_modified(newest)?)
}
