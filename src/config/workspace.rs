//! The folders that a call belongs to: where it runs, where its agent started, and the rest of its host's workspace.

use std::path::{Path, PathBuf};

use super::projects::Projects;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// Where `run` or the host started. It keeps a project's terms in force after a `cd` out of it.
pub const START_VARIABLE: &str = "LOOSELIPS_PROJECT";
/// Where a shim was called, for the callbacks that git runs from the top of the repository.
pub const CALLER_VARIABLE: &str = "LOOSELIPS_CALLED_FROM";
/// More folders whose configs apply, joined as in PATH.
pub const ROOTS_VARIABLE: &str = "LOOSELIPS_ROOTS";

/// The folder of the project that a call is in.
pub fn nearest_project(context: &Context) -> anyhow::Result<PathBuf> {
    Projects::load()?.nearest(context)
}

/// All that the agent was given to work on: the working tree that it started in, else the nearest project. A home
/// folder that is itself in git, or has a config, is neither.
pub fn agents_folder(context: &Context, home: &Path) -> PathBuf {
    let start = crate::sys::files::resolved(start_folders(context).next().unwrap_or(&context.cwd));
    let is_below_home = |folder: &PathBuf| !home.starts_with(folder);
    let configured = || {
        Projects::load()
            .and_then(|projects| projects.configured_above(&start))
            .ok_because("less is then the agent's own")?
    };
    let top = crate::git::top_of(&start).map(PathBuf::from).filter(is_below_home);
    top.or_else(|| configured().filter(is_below_home)).unwrap_or(start)
}

/// Where `run` or the host started the agent.
pub fn start_folders(context: &Context) -> impl Iterator<Item = &Path> {
    let variables = [START_VARIABLE, "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"];
    variables.into_iter().filter_map(|name| context.var(name)).map(Path::new)
}

/// The other folders of the host's workspace.
pub fn roots(context: &Context) -> impl Iterator<Item = PathBuf> {
    context.var(ROOTS_VARIABLE).into_iter().flat_map(std::env::split_paths)
}

pub fn add_roots(context: &mut Context, folders: &[PathBuf]) {
    // One name with a colon in it must not take the others with it.
    let joinable = folders.iter().filter(|folder| !folder.as_os_str().as_encoded_bytes().contains(&b':'));
    if let Some(joined) = std::env::join_paths(joinable).ok_because("it fails only for a colon") {
        context.set(ROOTS_VARIABLE, joined);
    }
}

/// Every folder whose configs apply to a call.
pub(super) fn folders_of(context: &Context) -> Vec<PathBuf> {
    let mut folders = vec![context.cwd.clone()];
    folders.extend(start_folders(context).map(PathBuf::from));
    folders.extend(context.var(CALLER_VARIABLE).map(PathBuf::from));
    // A shell's PWD may reach this folder through a link inside a project.
    if let Some(spelled) = context.var("PWD").map(Path::new)
        && spelled != context.cwd
        && spelled.canonicalize().ok_because("PWD is then stale").as_ref() == Some(&context.cwd)
    {
        folders.push(spelled.into());
    }
    folders.extend(roots(context));
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_belongs_to_its_folder_its_agents_start_and_its_workspace() {
        let mut context = Context { cwd: "/here".into(), ..Context::default() };
        context.set("CLAUDE_PROJECT_DIR", "/start");
        add_roots(&mut context, &["/a".into(), "/b:c".into(), "/d".into()]);
        assert_eq!(folders_of(&context), ["/here", "/start", "/a", "/d"].map(PathBuf::from));
    }
}
