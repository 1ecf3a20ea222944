//! One config with its list.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, ensure};

use super::projects::{Kinship, Match};
use super::schema::{self, Settings};
use super::{CONFIG_NAME, LIST_NAME, cache, sources};
use crate::sys::errors::Harmless;
use crate::sys::files;

/// A config above this size is mostly `values`, and the rest of it is cached.
const LARGE: u64 = 32 * 1024;

pub struct Layer {
    /// Where its relative paths start.
    pub folder: PathBuf,
    pub file: PathBuf,
    pub list: PathBuf,
    pub has_file: bool,
    pub origin: Origin,
    pub settings: Settings,
    has_values_loaded: bool,
    may_loosen: OnceLock<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// `~/.looselips/config.json`, which is the user's even if their dotfiles are in git.
    User,
    Stored(Kinship),
    /// Written by hand in the project itself.
    InProject,
}

impl Layer {
    pub fn users_own(folder: &Path) -> anyhow::Result<Option<Self>> {
        Self::load(Origin::User, folder, folder.join("config.json"))
    }

    pub fn in_project(folder: &Path) -> anyhow::Result<Option<Self>> {
        Self::load(Origin::InProject, folder, folder.join(CONFIG_NAME))
    }

    pub fn stored(Match { project, kinship }: &Match) -> anyhow::Result<Self> {
        ensure_whole(&project.store)?;
        let layer = Self::load(Origin::Stored(*kinship), &project.folder, project.store.join(CONFIG_NAME))?;
        layer.with_context(|| format!("{} is gone", project.store.display()))
    }

    /// A config that git tracks came from someone else.
    pub fn may_loosen(&self) -> bool {
        *self.may_loosen.get_or_init(|| match self.origin {
            Origin::User => true,
            Origin::Stored(kinship) => kinship != Kinship::Relative,
            Origin::InProject => crate::git::tracks(&self.file).ok_because("it then only tightens") == Some(false),
        })
    }

    /// For a config that is tracked by a repository which its own folder does not show.
    pub fn distrust(&self) {
        self.may_loosen.get_or_init(|| false);
    }

    pub fn values(&self) -> anyhow::Result<Cow<'_, [String]>> {
        Ok(if self.has_values_loaded {
            Cow::Borrowed(&self.settings.values)
        } else {
            Cow::Owned(read(&self.file)?.0.values)
        })
    }

    /// Whether its own two files spell out something private.
    pub fn holds_terms(&self) -> anyhow::Result<bool> {
        Ok(!self.values()?.is_empty() || !sources::listed(self)?.is_empty())
    }

    fn load(origin: Origin, folder: &Path, file: PathBuf) -> anyhow::Result<Option<Self>> {
        let list = file.with_file_name(LIST_NAME);
        let has_file = is_there(&file)?;
        if !has_file && !is_there(&list)? {
            return Ok(None);
        }
        let is_large = has_file && size_of(&file)? > LARGE;
        let settings = if is_large {
            all_but_values(&file)?
        } else if has_file {
            read(&file)?.0
        } else {
            Settings::default()
        };
        let (folder, has_values_loaded, may_loosen) = (folder.into(), !is_large, OnceLock::new());
        Ok(Some(Self { folder, file, list, has_file, origin, settings, has_values_loaded, may_loosen }))
    }
}

/// We write both files of a store, and neither is ever empty. So one that is missing or empty has been lost.
pub fn ensure_whole(store: &Path) -> anyhow::Result<()> {
    for file in [CONFIG_NAME, LIST_NAME].map(|name| store.join(name)) {
        ensure!(
            is_there(&file)? && size_of(&file)? > 0,
            "{} is gone or empty, and the private terms with it; \
             the user can restore it, or run `looselips init` in the project to start it anew",
            file.display()
        );
    }
    Ok(())
}

fn all_but_values(file: &Path) -> anyhow::Result<Settings> {
    let make = || {
        let mut json: serde_json::Map<_, _> = schema::parse(&read(file)?.1)?;
        json.remove("values");
        Ok(serde_json::to_vec(&json)?)
    };
    let (bytes, start) = cache::Entry::of("config", &[file.into()], "").get_or_make(make)?;
    Ok(serde_json::from_slice(&(*bytes).as_ref()[start..])?)
}

fn read(file: &Path) -> anyhow::Result<(Settings, String)> {
    let text = sources::read_text(file)?;
    Ok((schema::parse(&text).with_context(|| file.display().to_string())?, text))
}

fn size_of(file: &Path) -> anyhow::Result<u64> {
    Ok(file.metadata().with_context(|| format!("cannot read {}", file.display()))?.len())
}

/// A link that leads nowhere is there, and unreadable. A folder that may not be entered holds nothing of the user's.
fn is_there(path: &Path) -> anyhow::Result<bool> {
    match files::entry_at(path) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(false),
        found => Ok(found.with_context(|| format!("cannot read {}", path.display()))?.is_some()),
    }
}
