//! Tells a repository that a test suite has made, and will delete, from one that the user works in.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::git::Repo;
use crate::model::effect::{GitCall, Outbound, Route, Target};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// Whether the send only adds or commits, in such a repository.
pub fn keeps(send: &Outbound, config: &Config) -> bool {
    match (send.route, &send.targets[..]) {
        (Route::GitAdd | Route::GitCommit, [Target::Remotes(call)]) => is_throwaway(call, config),
        _ => false,
    }
}

/// Whether the call's repository lies under the temporary folder, and is no project of the user's.
fn is_throwaway(call: &GitCall, config: &Config) -> bool {
    let context = &call.context;
    let Some(cwd) = real(&context.cwd) else { return false };
    let Some(temporary) = temporary_folder_of(&cwd, context) else { return false };
    let is_temporary =
        |folder: &Path| folder != temporary && temporary_folder_of(folder, context).as_ref() == Some(&temporary);

    let Some(Some(repo)) = Repo::open(call).ok_because("it is then judged like any other") else { return false };
    let Some(top) = &repo.worktree else { return false };
    if !is_temporary(top) || !is_temporary(&repo.common_dir) {
        return false;
    }
    let overlaps = |project: &PathBuf| is_temporary(project) && (top.starts_with(project) || project.starts_with(top));
    !users_folders(context, config).iter().any(overlaps)
}

/// Where the agent works, and the folders that have a config.
fn users_folders(context: &Context, config: &Config) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = config::roots(context).collect();
    folders.extend(config::start_folders(context).chain(config.project_folders()).map(PathBuf::from));
    folders.iter().filter_map(|folder| real(folder)).collect()
}

/// The temporary folder that `path` is in. What is in a home is not temporary, wherever that home is.
fn temporary_folder_of(path: &Path, context: &Context) -> Option<PathBuf> {
    let named = |variable| context.var(variable).and_then(|folder| real(folder.as_ref()));
    let (home, chosen) = (named("HOME"), named("TMPDIR"));
    let mut candidates = Vec::from_iter(chosen);
    // With TMPDIR inside /tmp, the rest of /tmp is where a sandbox keeps its whole world.
    if let Some(usual) = real("/tmp".as_ref())
        && !candidates.iter().any(|chosen| chosen.starts_with(&usual))
    {
        candidates.push(usual);
    }
    let folder = candidates.into_iter().find(|folder| path.starts_with(folder) && folder.parent().is_some())?;
    let is_in_home = home.is_some_and(|home| home.starts_with(&folder) && path.starts_with(home));
    (!is_in_home).then_some(folder)
}

fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok_because("what is not there holds no repository")
}
