//! Sets a project's store up, and moves a config that lies in the project into it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::edit::{Editor, TEMPLATE};
use super::projects::{self, Kinship, Project, Projects};
use super::{CONFIG_NAME, LIST_NAME, Layer, layer, sources};
use crate::git;
use crate::sys::{files, home};

/// Also keeps the list from ever being empty, which would mean that it was lost.
const LIST_HEADING: &str = "# Private terms, one a line.\n";
const NEW_FILES: [(&str, &str); 2] = [(CONFIG_NAME, TEMPLATE), (LIST_NAME, LIST_HEADING)];

/// What to do if a project's config has been lost. An empty one in its place turns the gap into silence.
#[derive(Clone, Copy, PartialEq)]
pub enum IfLost {
    Fail,
    StartAnew,
}

/// The project that `folder` is, or is a clone of. It is set up if there is none.
pub fn open(folder: &Path, if_lost: IfLost) -> anyhow::Result<Project> {
    let _lock = home::lock(&home::path("projects")?)?;
    let projects = Projects::load()?;
    let Some(found) = projects.at(folder)?.pop() else {
        let is_lost = projects.expects_config_in(folder) && !folder.join(CONFIG_NAME).exists();
        ensure!(!is_lost || if_lost == IfLost::StartAnew, super::gone(folder));
        return create(folder);
    };
    let mut project = found.project;
    for (name, text) in NEW_FILES {
        let file = project.store.join(name);
        let is_lost = files::if_present(file.metadata())?.is_none_or(|found| found.len() == 0);
        if is_lost && if_lost == IfLost::StartAnew {
            home::write_atomically(&file, text.as_bytes())?;
        }
    }
    layer::ensure_whole(&project.store)?;
    if found.kinship == Kinship::Own {
        project.record(folder)?;
    }
    Ok(project)
}

/// The config and the list in `folder`, as far as git does not track them.
pub fn untracked_files(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut untracked = Vec::new();
    for file in [CONFIG_NAME, LIST_NAME].map(|name| folder.join(name)) {
        if files::entry_at(&file)?.is_some() && !git::tracks(&file)? {
            untracked.push(file);
        }
    }
    Ok(untracked)
}

/// Moves those files into the folder's store, and returns it. They are removed only once it is on disk.
pub fn move_out(folder: &Path) -> anyhow::Result<Project> {
    let untracked = untracked_files(folder)?;
    Layer::in_project(folder)?;
    // Its paths and exceptions are this clone's, so it gets a store of its own.
    let has_own = Projects::load()?.at(folder)?.iter().any(|found| found.kinship == Kinship::Own);
    let project = if has_own { open(folder, IfLost::Fail)? } else { create(folder)? };
    let mut editor = Editor::of_store(&project)?;
    for file in &untracked {
        let text = sources::read_text(file)?;
        if file.ends_with(LIST_NAME) {
            editor.append_to_list(&text)?;
            continue;
        }
        if editor.is_untouched() {
            editor.replace(&text)?;
        } else {
            // Its settings can be merged, and its comments cannot.
            let copy = format!("merged-{}.json", jiff::Timestamp::now().as_second());
            home::write_atomically(&project.store.join(copy), text.as_bytes())?;
            editor.merge(&text)?;
        }
        editor.save()?;
    }
    for file in &untracked {
        fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
    }
    Ok(project)
}

fn create(folder: &Path) -> anyhow::Result<Project> {
    let project = Project::create(folder, &NEW_FILES)?;
    projects::expect_config_in(folder)?;
    Ok(project)
}
