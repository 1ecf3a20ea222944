//! Puts the binary and its links in `~/.looselips/bin`, and takes everything away again.

pub mod canary;
mod handlers;
pub mod journal;
pub mod wiring;
mod yaml;

use std::fs;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::effect::Tool;
use crate::exec::Real;
use crate::finding::Fingerprint;
use crate::home;
use crate::hosts::Host;

const BRIDGE: &str = include_str!("../../installer/plugins/bridge.mjs");
const SNIPPETS: [(&str, &str); 4] = [
    ("path.sh", include_str!("../../installer/path.sh")),
    ("agent.sh", include_str!("../../installer/agent.sh")),
    ("login.sh", include_str!("../../installer/login.sh")),
    ("bridge.mjs", BRIDGE),
];
const PROFILE_LINE: &str = r#"[ ! -r "$HOME/.looselips/path.sh" ] || . "$HOME/.looselips/path.sh""#;

pub fn bin() -> anyhow::Result<PathBuf> {
    home::path("bin")
}

pub fn binary() -> anyhow::Result<PathBuf> {
    Ok(bin()?.join("looselips"))
}

/// Whether the binary and the files beside it are all there.
pub fn is_whole() -> bool {
    let is_there = |(name, text): &(&str, &str)| {
        home::path(name).is_ok_and(|file| fs::read(file).is_ok_and(|found| found == text.as_bytes()))
    };
    binary().is_ok_and(|binary| binary.exists()) && SNIPPETS.iter().all(is_there)
}

/// The tools that are on this machine. A link for one that is not would make `command -v wget` lie.
pub fn present_tools() -> impl Iterator<Item = &'static str> {
    Tool::all_names().map(|(_, name)| name).filter(|name| Real::find(name, &[]).is_ok())
}

/// Returns the tools that now have a shim. Each file is replaced in one step, so calls under way are not disturbed.
pub fn install() -> anyhow::Result<Vec<&'static str>> {
    let (bin, binary, own) = (bin()?, binary()?, std::env::current_exe()?);
    let _lock = home::lock(&bin)?;
    if binary.canonicalize().ok().as_ref() != Some(&own) {
        let copy = || {
            let mut draft = tempfile::NamedTempFile::new_in(&bin)?;
            // Written in one piece, the kernel caches it in large pages, and every call takes fewer page faults.
            io::Write::write_all(&mut draft, &fs::read(&own)?)?;
            draft.as_file().set_permissions(fs::Permissions::from_mode(0o755))?;
            // Closed first, since a file that is open for writing cannot be run.
            draft.into_temp_path().persist(&binary).map_err(io::Error::from)
        };
        copy().with_context(|| format!("cannot write {}", binary.display()))?;
    }
    let tools: Vec<_> = present_tools().collect();
    for (_, name) in Tool::all_names() {
        let link = bin.join(name);
        let is_right = link.read_link().is_ok_and(|target| target == Path::new("looselips"));
        if !(is_right && tools.contains(&name)) {
            remove(&link)?;
            tools.contains(&name).then(|| symlink("looselips", &link)).transpose()?;
        }
    }
    SNIPPETS.iter().try_for_each(|(name, text)| home::write_atomically(&home::path(name)?, text.as_bytes()))?;
    Ok(tools)
}

/// Has the user's own shells put the shims first, and returns the files that do so.
pub fn add_to_profiles() -> anyhow::Result<Vec<PathBuf>> {
    let home = home::user_home()?;
    let mut profiles = vec![login_profile(&home)];
    profiles.extend(
        [".bashrc", ".zshrc", ".zprofile"].map(|name| home.join(name)).into_iter().filter(|file| file.exists()),
    );
    for profile in &profiles {
        journal::Edit::appending(profile, PROFILE_LINE)?.apply()?;
    }
    Ok(profiles)
}

/// bash reads only the first of these that exists.
pub fn login_profile(home: &Path) -> PathBuf {
    [".bash_profile", ".bash_login"]
        .map(|name| home.join(name))
        .into_iter()
        .find(|file| file.exists())
        .unwrap_or(home.join(".profile"))
}

/// The note that a host has called its hook. Codex is told to trust hooks project by project.
pub fn heard(host: &Host, folder: &Path) -> anyhow::Result<PathBuf> {
    let is_wired = |project: &&Path| host.project_file.is_some_and(|file| project.join(file).exists());
    let project = (host.name == "codex").then(|| folder.ancestors().find(is_wired)).flatten();
    let is_own = |project: &&Path| home::user_home().is_ok_and(|home| home != *project);
    let suffix =
        project.filter(is_own).map(|project| format!("-{}", Fingerprint::of(project.as_os_str().as_encoded_bytes())));
    home::path(&format!("heard/{}{}", host.name, suffix.unwrap_or_default()))
}

/// The user's config, list and log stay.
pub fn uninstall() -> anyhow::Result<()> {
    let ours = ["bin", "cache", "projects.json", "heard", "state"].into_iter().chain(SNIPPETS.map(|(name, _)| name));
    ours.into_iter().try_for_each(|name| remove(&home::path(name)?))?;
    home::private_temp_folder().ok().map(|folder| remove(&folder)).transpose()?;
    // This fails, as it should, if anything of the user's is left in it.
    let _ = fs::remove_dir(home::path("")?);
    Ok(())
}

fn remove(path: &Path) -> anyhow::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}
