//! One folder's config and list.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Context;

use super::schema::{self, Settings};
use super::{CONFIG_NAME, LIST_NAME, cache, sources};

/// A config above this size is mostly `values`, and the rest of it is cached.
const LARGE: u64 = 32 * 1024;

pub struct Layer {
    pub folder: PathBuf,
    pub file: PathBuf,
    pub list: PathBuf,
    pub has_file: bool,
    pub settings: Settings,
    has_values_loaded: bool,
    may_loosen: OnceLock<bool>,
}

impl Layer {
    pub fn of_project(folder: &Path) -> anyhow::Result<Option<Arc<Self>>> {
        Self::load(folder, folder.join(CONFIG_NAME), OnceLock::new())
    }

    /// `~/.looselips/config.json` is the user's even if their dotfiles are in git.
    pub fn users_own(folder: &Path) -> anyhow::Result<Option<Arc<Self>>> {
        Self::load(folder, folder.join("config.json"), OnceLock::from(true))
    }

    /// A config that git tracks came from someone else.
    pub fn may_loosen(&self) -> bool {
        *self.may_loosen.get_or_init(|| crate::git::tracks(&self.file).is_ok_and(|is_tracked| !is_tracked))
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

    fn load(folder: &Path, file: PathBuf, may_loosen: OnceLock<bool>) -> anyhow::Result<Option<Arc<Self>>> {
        let list = folder.join(LIST_NAME);
        let has_file = is_there(&file)?;
        if !has_file && !is_there(&list)? {
            return Ok(None);
        }
        let (mut settings, mut has_values_loaded) = (Settings::default(), true);
        if has_file && file.metadata().is_ok_and(|found| found.len() > LARGE) {
            let rest = cache::Entry::of("config", std::slice::from_ref(&file), "").get_or_make(
                || {
                    let mut json: serde_json::Map<_, _> = schema::parse(&read(&file)?.1)?;
                    json.remove("values");
                    Ok(serde_json::to_vec(&json)?)
                },
                |(bytes, start)| serde_json::from_slice((*bytes).as_ref().get(start..)?).ok(),
            )?;
            (settings, has_values_loaded) = (rest, false);
        } else if has_file {
            settings = read(&file)?.0;
        }
        Ok(Some(Self { folder: folder.into(), file, list, has_file, settings, has_values_loaded, may_loosen }.into()))
    }
}

fn read(file: &Path) -> anyhow::Result<(Settings, String)> {
    let text = sources::read_text(file)?;
    Ok((schema::parse(&text).with_context(|| file.display().to_string())?, text))
}

/// A link that leads nowhere is there, and unreadable. A folder that may not be entered holds nothing of the user's.
fn is_there(path: &Path) -> anyhow::Result<bool> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied | InvalidFilename) => {
            Ok(false)
        }
        found => found.map(|_| true).with_context(|| format!("cannot read {}", path.display())),
    }
}
