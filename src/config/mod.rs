//! Finds the configs that apply to a call and combines them. Terms add up; of two settings, the stricter counts.

mod ambient;
mod cache;
pub mod edit;
mod layer;
pub mod projects;
mod scanner;
pub mod schema;
pub mod sources;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use ambient::is_env_name;
use anyhow::bail;
pub use layer::Layer;
use schema::Settings;

use crate::destination::Destination;
use crate::effect::{Context, Route};
use crate::finding::{Finding, Fingerprint, Kind};
use crate::home;
use crate::scan::Scanner;

pub const CONFIG_NAME: &str = ".looselips-guard.json";
pub const LIST_NAME: &str = ".looselips-guard.list";
/// Where `run` or the host started. It keeps a project's terms in force after a `cd` out of it.
pub const START_VARIABLE: &str = "LOOSELIPS_PROJECT";
/// Where a shim was called, for the callbacks that git runs from the top of the repository.
pub const CALLER_VARIABLE: &str = "LOOSELIPS_CALLED_FROM";
/// More folders whose configs apply, joined as in PATH.
pub const ROOTS_VARIABLE: &str = "LOOSELIPS_ROOTS";
const DEFAULT_SIZE_LIMIT: u64 = 512_000;

/// The folders that [`Config::anchored_at`] started from, and what it found if that could be read.
static ANCHOR: OnceLock<(Vec<PathBuf>, Option<Config>)> = OnceLock::new();

#[derive(Clone)]
pub struct Config {
    /// The user's own comes first, if there is one.
    layers: Vec<Arc<Layer>>,
    has_own: bool,
    /// For each place that was searched from, its layers from the outermost in.
    chains: Vec<Vec<usize>>,
    /// For each folder that was searched, the layers at and above it.
    searched: HashMap<PathBuf, Vec<usize>>,
    recorded_projects: Vec<PathBuf>,
    /// The folders in which `.env` files are looked for.
    starts: Vec<PathBuf>,
}

impl Config {
    /// The user's own config, and those at and above the call's folder and the folder where its agent started.
    pub fn load(context: &Context) -> anyhow::Result<Self> {
        let anchor = ANCHOR.get();
        let mut config = anchor.and_then(|(_, config)| config.clone()).map_or_else(Self::of_user, Ok)?;
        let anchored = anchor.into_iter().flat_map(|(folders, _)| folders.clone());
        anchored.chain(folders_of(context)).try_for_each(|folder| config.start_from(&folder))?;
        Ok(config)
    }

    /// For a process that judges one command and ends. Wherever that command goes, these configs go with it.
    pub fn anchored_at(context: &Context) -> anyhow::Result<Self> {
        let config = Self::load(context);
        ANCHOR.get_or_init(|| (folders_of(context), config.as_ref().ok().cloned()));
        config
    }

    fn of_user() -> anyhow::Result<Self> {
        let own = home::path("").ok().map(|folder| Layer::users_own(&folder)).transpose()?.flatten();
        Ok(Self {
            has_own: own.is_some(),
            layers: own.into_iter().collect(),
            chains: Vec::new(),
            searched: HashMap::new(),
            recorded_projects: projects::recorded()?,
            starts: Vec::new(),
        })
    }

    /// Adds the configs at and above `folder`, and the `.env` files of its project.
    pub fn start_from(&mut self, folder: &Path) -> anyhow::Result<()> {
        if folder.is_absolute() && !self.starts.iter().any(|start| start == folder) {
            self.starts.push(folder.into());
            // A linked worktree has none of the untracked files of the main one.
            if let Some(main) = crate::git::main_worktree(folder) {
                let recorded =
                    self.recorded_projects.iter().find(|project| crate::git::shares_repository(folder, project));
                [main].into_iter().chain(recorded.cloned()).try_for_each(|main| self.start_from(&main))?;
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
        let chain = self.chain(&crate::read::normalized(folder))?;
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
        self.layers.iter().any(|layer| {
            layer.settings.redact_skip_paths.iter().any(|glob| glob.covers(&layer.folder, file)) && layer.may_loosen()
        })
    }

    pub fn spares_tool_from_redaction(&self, tool: &str) -> bool {
        let names_it = |name: &String| glob::Pattern::new(name).is_ok_and(|glob| glob.matches(tool));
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
        let is_tracked = |file: &Path| crate::git::tracks(file).unwrap_or(false);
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
                Kind::Dump | Kind::Size => finding
                    .place
                    .file
                    .as_ref()
                    .is_some_and(|file| allow_paths.iter().any(|glob| glob.covers(&layer.folder, file))),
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
        let Ok(mut answers) = ANSWERS.lock() else { return false };
        if !answers.iter().any(|(known, _)| known == file) {
            answers.push((file.into(), crate::git::is_committed(file).unwrap_or(false)));
        }
        answers.contains(&(file.into(), true))
    }

    fn chain(&mut self, folder: &Path) -> anyhow::Result<Vec<usize>> {
        if let Some(chain) = self.searched.get(folder) {
            return Ok(chain.clone());
        }
        let mut chain = folder.parent().map(|parent| self.chain(parent)).transpose()?.unwrap_or_default();
        let layer = Layer::of_project(folder)?;
        if layer.as_ref().is_none_or(|layer| !layer.has_file)
            && self.recorded_projects.iter().any(|project| project == folder)
        {
            bail!(
                "{} is gone, and the private terms with it; the user can restore it, or run `looselips init` there",
                folder.join(CONFIG_NAME).display()
            );
        }
        if let Some(layer) = layer {
            chain.push(self.layers.len());
            self.layers.push(layer);
        }
        self.searched.insert(folder.into(), chain.clone());
        Ok(chain)
    }
}

fn folders_of(context: &Context) -> Vec<PathBuf> {
    let started_in = [START_VARIABLE, CALLER_VARIABLE, "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"]
        .iter()
        .filter_map(|name| context.var(name));
    // A shell's PWD may reach this folder through a link inside a project.
    let spelled = context
        .var("PWD")
        .filter(|pwd| *pwd != context.cwd && Path::new(pwd).canonicalize().is_ok_and(|real| real == context.cwd));
    [context.cwd.as_os_str()]
        .into_iter()
        .chain(started_in)
        .chain(spelled)
        .map(PathBuf::from)
        .chain(roots(context))
        .collect()
}

pub fn add_roots(context: &mut Context, folders: &[PathBuf]) {
    std::env::join_paths(folders).into_iter().for_each(|joined| context.set(ROOTS_VARIABLE, joined));
}

/// The projects that a call belongs to, beside the one where it runs.
pub fn roots(context: &Context) -> impl Iterator<Item = PathBuf> {
    context.var(ROOTS_VARIABLE).into_iter().flat_map(std::env::split_paths)
}
