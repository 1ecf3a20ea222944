//! The projects that `init` has set up. A config that vanishes from one of them is a gap, not silence.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::home;

const FILE: &str = "projects.json";

pub fn recorded() -> anyhow::Result<Vec<PathBuf>> {
    let Ok(path) = home::path(FILE) else { return Ok(Vec::new()) };
    let parse = |json: Vec<u8>| serde_json::from_slice(&json).with_context(|| format!("{} is damaged", path.display()));
    home::read_if_present(&path)?.map_or(Ok(Vec::new()), parse)
}

pub fn set_recorded(folder: &Path, is_recorded: bool) -> anyhow::Result<()> {
    let _lock = home::lock(&home::path("")?)?;
    let mut projects = recorded()?;
    projects.retain(|project| project != folder);
    projects.extend(is_recorded.then(|| folder.into()));
    home::write_atomically(&home::path(FILE)?, &serde_json::to_vec_pretty(&projects)?)
}
