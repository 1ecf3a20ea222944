//! Which configs have a say in a send: those of the call's folder, and of the files and repositories that it names.

use std::path::{Path, PathBuf};

use super::Check;
use crate::config::{Config, Origin};
use crate::git::Repo;
use crate::model::effect::{GitCall, Input, Outbound, Source};
use crate::sys::errors::Harmless;
use crate::sys::files::normalized;

impl Check<'_> {
    pub fn config_for(&self, send: &Outbound) -> anyhow::Result<Config> {
        let mut config = Config::load(self.context)?;
        for source in &send.sources {
            for path in self.paths_named_by(source) {
                config.start_from(&folder_of(&path))?;
                // A link may lead into another project.
                if let Some(real) = path.canonicalize().ok_because("reading the file reports it") {
                    config.start_from(&folder_of(&real))?;
                }
            }
            if let Source::Git(call, _) = source {
                add_named_repository(&mut config, call)?;
            }
        }
        Ok(config)
    }

    fn paths_named_by(&self, source: &Source) -> Vec<PathBuf> {
        match source {
            Source::Input(Input::Path(path), _)
            | Source::Tree(path)
            | Source::Glob(path)
            | Source::Sftp { pattern: path, .. } => {
                vec![self.context.path(path)]
            }
            Source::Selection(selection) => vec![self.context.path(&selection.root)],
            Source::Rsync { roots, .. } => roots.iter().map(|root| self.context.path(root)).collect(),
            Source::Git(call, _) => {
                let named = ["GIT_DIR", "GIT_WORK_TREE"].iter().filter_map(|name| call.context.var(name));
                named.map(|path| call.context.path(path)).chain([call.context.cwd.clone()]).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// A repository that is named apart from its working tree is not found from any file.
fn add_named_repository(config: &mut Config, call: &GitCall) -> anyhow::Result<()> {
    if call.context.var("GIT_DIR").is_none() {
        return Ok(());
    }
    let Some(repo) = Repo::open(call)? else { return Ok(()) };
    repo.folders().try_for_each(|folder| config.start_from(&folder))?;
    for layer in config.layers().iter().filter(|layer| layer.origin == Origin::InProject) {
        if repo.tracks(&layer.file)? {
            layer.distrust();
        }
    }
    Ok(())
}

fn folder_of(path: &Path) -> PathBuf {
    normalized(if path.is_dir() { path } else { path.parent().unwrap_or(path) })
}
