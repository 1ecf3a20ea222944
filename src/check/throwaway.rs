//! Tells a repository that a test suite has made, and will delete, from one that the user works in.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::git::Repo;
use crate::model::effect::GitCall;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// Whether the call's repository lies under the temporary folder, and is no project of the user's.
pub fn is_throwaway(call: &GitCall, config: &Config) -> bool {
    let context = &call.context;
    let Some(temporary) = real(&context.cwd).and_then(|cwd| temporary_folder_of(&cwd, context)) else { return false };
    let Some(repo) = Repo::open(call).ok_because("it is then judged like any other").flatten() else { return false };
    let is_temporary =
        |folder: &Path| folder != temporary && temporary_folder_of(folder, context) == Some(temporary.clone());
    let Some(top) = repo.worktree.as_ref().filter(|top| is_temporary(top) && is_temporary(&repo.common_dir)) else {
        return false;
    };
    let worked_in = config::start_folders(context).map(PathBuf::from).chain(config::roots(context));
    let mut projects = worked_in.chain(config.project_folders().map(PathBuf::from)).filter_map(|folder| real(&folder));
    !projects.any(|project| is_temporary(&project) && (top.starts_with(&project) || project.starts_with(top)))
}

/// The temporary folder that `path` is in. What is in a home is not temporary, wherever that home is.
fn temporary_folder_of(path: &Path, context: &Context) -> Option<PathBuf> {
    let named = |variable| context.var(variable).and_then(|folder| real(folder.as_ref()));
    let (home, chosen) = (named("HOME"), named("TMPDIR"));
    // With TMPDIR inside /tmp, the rest of /tmp is where a sandbox keeps its whole world.
    let usual = real("/tmp".as_ref()).filter(|usual| !chosen.as_ref().is_some_and(|chosen| chosen.starts_with(usual)));
    let folder =
        chosen.into_iter().chain(usual).find(|folder| path.starts_with(folder) && folder.parent().is_some())?;
    let is_in_home = home.is_some_and(|home| home.starts_with(&folder) && path.starts_with(home));
    (!is_in_home).then_some(folder)
}

fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok_because("what is not there holds no repository")
}
