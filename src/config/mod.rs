//! Finds the configs that apply to a call and combines them. Terms add up; of two settings, the stricter counts.

mod ambient;
mod cache;
pub mod edit;
mod judged;
mod layer;
pub mod projects;
mod scanner;
pub mod schema;
pub mod sources;
pub mod store;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use ambient::is_env_name;
use anyhow::ensure;
pub use judged::Judged;
pub use layer::{Layer, Origin};
use projects::Projects;
use schema::Settings;

use crate::model::destination::Destination;
use crate::model::effect::Route;
use crate::model::finding::{Finding, Fingerprint, Kind};
use crate::model::settings::{CONFIG_NAME, LIST_NAME};
use crate::scan::Scanner;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::home;

/// Where `run` or the host started. It keeps a project's terms in force after a `cd` out of it.
pub const START_VARIABLE: &str = "LOOSELIPS_PROJECT";
/// Where a shim was called, for the callbacks that git runs from the top of the repository.
pub const CALLER_VARIABLE: &str = "LOOSELIPS_CALLED_FROM";
/// More folders whose configs apply, joined as in PATH.
pub const ROOTS_VARIABLE: &str = "LOOSELIPS_ROOTS";
const DEFAULT_SIZE_LIMIT: u64 = 512_000;

/// The folders that [`Config::anchored_at`] started from, and what it found if that could be read.
static ANCHOR: OnceLock<(Vec<PathBuf>, Option<Config>)> = OnceLock::new();

#[derive(Clone, Default)]
pub struct Config {
    /// The user's own comes first, if there is one.
    layers: Vec<Arc<Layer>>,
    has_own: bool,
    /// For each place that was searched from, its layers from the outermost in.
    chains: Vec<Vec<usize>>,
    /// For each folder that was searched, the layers at and above it.
    searched: HashMap<PathBuf, Vec<usize>>,
    /// Each folder that a layer applies to. A stored one may apply to several clones.
    roots: Vec<(usize, PathBuf)>,
    projects: Arc<Projects>,
    /// The folders in which `.env` files are looked for.
    starts: Vec<PathBuf>,
}

impl Config {
    /// The user's own config, and those at and above the call's folder and the folder where its agent started.
    pub fn load(context: &Context) -> anyhow::Result<Self> {
        ensure!(context.cwd.is_absolute(), "the working folder has been deleted; change to one that exists");
        let anchor = ANCHOR.get();
        let mut config = anchor.and_then(|(_, config)| config.clone()).map_or_else(Self::of_user, Ok)?;
        let anchored = anchor.into_iter().flat_map(|(folders, _)| folders.clone());
        anchored.chain(folders_of(context)).try_for_each(|folder| config.start_from(&folder))?;
        Ok(config)
    }

    /// For a process that judges one command and ends. Wherever that command goes, these configs go with it.
    pub fn anchored_at(context: &Context) -> anyhow::Result<Self> {
        let config = Self::load(context);
        ANCHOR
            .get_or_init(|| (folders_of(context), config.as_ref().ok_because("each later load fails again").cloned()));
        config
    }

    /// No config at all, for masking while one is broken. It still knows where the `.env` files are.
    pub fn defaults(context: &Context) -> Self {
        Self { starts: folders_of(context), ..Self::default() }
    }

    fn of_user() -> anyhow::Result<Self> {
        let own = match home::path("").ok_because("with no home, the user has no config") {
            Some(folder) => Layer::users_own(&folder)?,
            None => None,
        };
        let (has_own, layers) = (own.is_some(), own.into_iter().map(Arc::new).collect());
        Ok(Self { has_own, layers, projects: Projects::load()?.into(), ..Self::default() })
    }

    /// Takes in the terms and known values of another, and none of its settings.
    pub fn add_terms_of(&mut self, other: &Self) {
        for layer in &other.layers {
            if self.number_of(&layer.file).is_none() {
                self.layers.push(layer.clone());
            }
        }
        for start in &other.starts {
            if !self.starts.contains(start) {
                self.starts.push(start.clone());
            }
        }
    }

    pub fn projects(&self) -> &Projects {
        &self.projects
    }

    /// The folders that a project's config has been found for.
    pub fn project_folders(&self) -> impl Iterator<Item = &Path> {
        self.roots.iter().map(|(_, folder)| folder.as_path())
    }

    /// Adds the configs at and above `folder`, and the `.env` files of its project.
    pub fn start_from(&mut self, folder: &Path) -> anyhow::Result<()> {
        if folder.is_absolute() && !self.starts.iter().any(|start| start == folder) {
            self.starts.push(folder.into());
            // A linked worktree has none of the untracked files of the main one.
            if let Some(main) = crate::git::main_worktree(folder) {
                let mut folders = self.projects.folders().into_iter();
                let project = folders.find(|project| crate::git::shares_repository(folder, project));
                [main].into_iter().chain(project).try_for_each(|main| self.start_from(&main))?;
            }
        }
        self.search(folder)
    }

    /// Adds the configs at and above `folder`.
    pub fn search(&mut self, folder: &Path) -> anyhow::Result<()> {
        if !folder.is_absolute()
            || self.searched.contains_key(folder)
            || folder.as_os_str().as_encoded_bytes().contains(&0)
        {
            return Ok(());
        }
        let chain = self.chain(&crate::sys::files::normalized(folder))?;
        if !chain.is_empty() && !self.chains.contains(&chain) {
            self.chains.push(chain);
        }
        Ok(())
    }

    pub fn layers(&self) -> &[Arc<Layer>] {
        &self.layers
    }

    pub fn has_project(&self) -> bool {
        self.layers.len() > usize::from(self.has_own)
    }

    pub fn route_is_on(&self, route: Route) -> bool {
        self.strictest(true, |settings| settings.routes.get(&route).map(|switch| switch.0))
    }

    pub fn trusts_local(&self) -> bool {
        !self.strictest(false, |settings| settings.trust_local.map(|trusts| !trusts))
    }

    pub fn is_shadow(&self) -> bool {
        self.strictest(schema::Mode::Enforce, |settings| settings.mode) == schema::Mode::Shadow
    }

    pub fn logs_allowed(&self) -> bool {
        self.strictest(false, |settings| settings.log_allowed)
    }

    pub fn redacts(&self) -> bool {
        self.strictest(false, |settings| settings.redact)
    }

    pub fn spares_from_redaction(&self, file: &Path) -> bool {
        self.layers
            .iter()
            .any(|layer| self.covers(layer, &layer.settings.redact_skip_paths, file) && layer.may_loosen())
    }

    pub fn spares_tool_from_redaction(&self, tool: &str) -> bool {
        let names_it = |name: &String| {
            glob::Pattern::new(name).ok_because("it then spares nothing").is_some_and(|glob| glob.matches(tool))
        };
        self.layers.iter().any(|layer| layer.settings.redact_skip_tools.iter().any(names_it) && layer.may_loosen())
    }

    pub fn size_limit(&self) -> u64 {
        use std::cmp::Reverse;
        self.strictest(Reverse(DEFAULT_SIZE_LIMIT), |settings| {
            settings.max_added_file_bytes.map(|limit| Reverse(limit.0))
        })
        .0
    }

    pub fn trusts(&self, destination: &Destination) -> bool {
        !self.strictest(true, |settings| {
            settings.trusted.iter().any(|trusted| trusted.covers(destination)).then_some(false)
        })
    }

    /// Whether a finding has been switched off, wherever it is going.
    pub fn excuses(&self, finding: &Finding, scanner: &Scanner) -> bool {
        let is_tracked = |file: &Path| crate::git::tracks(file).ok_because("it is then not excused") == Some(true);
        let by_layer = |layer: &Arc<Layer>| {
            let Settings { allow, allow_paths, rules, .. } = &layer.settings;
            let names = |value: &String| {
                Fingerprint::of(value.as_bytes()) == finding.fingerprint || *value == finding.fingerprint.to_string()
            };
            let is_listed = match finding.kind {
                Kind::Term | Kind::Pattern | Kind::Credential if rules.allow.iter().any(names) => true,
                Kind::Term => allow.contains(&finding.shown),
                Kind::Credential => {
                    rules.off.contains(&finding.rule)
                        || scanner.values.named(&finding.rule).is_some() && allow.iter().any(names)
                }
                Kind::Dump | Kind::Size => {
                    finding.place.file.as_ref().is_some_and(|file| self.covers(layer, allow_paths, file))
                }
                _ => false,
            };
            is_listed && layer.may_loosen()
        };
        self.layers.iter().any(by_layer)
            || finding.rule == Finding::GUARD_FILE
                && finding.place.members.is_empty()
                && finding.place.file.as_deref().is_some_and(is_tracked)
            || scanner
                .values
                .named(&finding.rule)
                .and_then(|known| known.found_in.as_deref())
                .is_some_and(|file| self.is_shared(file))
    }

    /// The greatest value is the strictest. Within a project the innermost config decides, if it is the user's; between
    /// projects, as when a file is sent from another, the strictest does.
    pub fn strictest<T: Ord + Copy>(&self, default: T, setting: impl Fn(&Settings) -> Option<T>) -> T {
        let apply = |value: T, layer: &usize| match setting(&self.layers[*layer].settings) {
            Some(set) if set >= value || self.layers[*layer].may_loosen() => set,
            _ => value,
        };
        let own = if self.has_own { apply(default, &0) } else { default };
        self.chains.iter().map(|chain| chain.iter().fold(own, apply)).max().unwrap_or(own)
    }

    /// A `.env` that git tracks holds defaults for everyone. The answer is kept, since a value may occur often.
    fn is_shared(&self, file: &Path) -> bool {
        static ANSWERS: std::sync::Mutex<Vec<(PathBuf, bool)>> = std::sync::Mutex::new(Vec::new());
        let mut answers = ANSWERS.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if !answers.iter().any(|(known, _)| known == file) {
            let is_committed = crate::git::is_committed(file).ok_because("its values then stay secret");
            answers.push((file.into(), is_committed == Some(true)));
        }
        answers.contains(&(file.into(), true))
    }

    fn chain(&mut self, folder: &Path) -> anyhow::Result<Vec<usize>> {
        if let Some(chain) = self.searched.get(folder) {
            return Ok(chain.clone());
        }
        let mut chain = folder.parent().map(|parent| self.chain(parent)).transpose()?.unwrap_or_default();
        let (in_project, stored) = (Layer::in_project(folder)?, self.projects.at(folder)?);
        let has_config = !stored.is_empty() || in_project.as_ref().is_some_and(|layer| layer.has_file);
        ensure!(has_config || !self.projects.expects_config_in(folder), gone(folder));
        let stored: Vec<Layer> = stored.iter().map(Layer::stored).collect::<anyhow::Result<_>>()?;
        // The stored one comes last, so that what the user sets with a command decides.
        for layer in in_project.into_iter().chain(stored) {
            let number = self.number_of(&layer.file).unwrap_or(self.layers.len());
            if number == self.layers.len() {
                self.layers.push(layer.into());
            }
            chain.push(number);
            self.roots.push((number, folder.into()));
        }
        self.searched.insert(folder.into(), chain.clone());
        Ok(chain)
    }

    fn number_of(&self, file: &Path) -> Option<usize> {
        self.layers.iter().position(|layer| layer.file == file)
    }

    /// Whether one of a layer's globs names `file`, in any clone that the layer applies to.
    fn covers(&self, layer: &Layer, globs: &[schema::PathGlob], file: &Path) -> bool {
        let clones = self.roots.iter().filter(|(number, _)| self.layers[*number].file == layer.file);
        let mut folders = clones.map(|(_, folder)| folder).chain([&layer.folder]);
        folders.any(|folder| globs.iter().any(|glob| glob.covers(folder, file)))
    }
}

fn gone(folder: &Path) -> String {
    format!(
        "the config of {} is gone, and the private terms with it; \
         the user can restore it, or run `looselips init` there",
        folder.display()
    )
}

/// Where `run` or the host started the agent.
pub fn start_folders(context: &Context) -> impl Iterator<Item = &Path> {
    let variables = [START_VARIABLE, "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"];
    variables.into_iter().filter_map(|name| context.var(name)).map(Path::new)
}

fn folders_of(context: &Context) -> Vec<PathBuf> {
    let mut folders = vec![context.cwd.clone()];
    folders.extend(start_folders(context).map(PathBuf::from));
    folders.extend(context.var(CALLER_VARIABLE).map(PathBuf::from));
    // A shell's PWD may reach this folder through a link inside a project.
    if let Some(spelled) = context.var("PWD").map(Path::new).filter(|spelled| *spelled != context.cwd)
        && spelled.canonicalize().ok_because("PWD is then stale").as_ref() == Some(&context.cwd)
    {
        folders.push(spelled.into());
    }
    folders.extend(roots(context));
    folders
}

pub fn add_roots(context: &mut Context, folders: &[PathBuf]) {
    std::env::join_paths(folders).into_iter().for_each(|joined| context.set(ROOTS_VARIABLE, joined));
}

/// The projects that a call belongs to, beside the one where it runs.
pub fn roots(context: &Context) -> impl Iterator<Item = PathBuf> {
    context.var(ROOTS_VARIABLE).into_iter().flat_map(std::env::split_paths)
}
