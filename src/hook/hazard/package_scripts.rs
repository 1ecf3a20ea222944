//! The commands behind `npm run db:reset` and the like, from the nearest `package.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::hook::follow::{Lookups, Reader, Step};
use crate::shell::{Options, Value};
use crate::sys::errors::Harmless;

const RUNNERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const FOLDER_OPTIONS: [&str; 4] = ["--prefix", "-C", "--dir", "--cwd"];
/// These choose a package by its name, which only the runner can find.
const WORKSPACE_OPTIONS: [&str; 3] = ["--workspace", "--filter", "-F"];
/// A script with such a word in its name resets the database that is there for it.
const FOR_TESTS: [&str; 4] = ["test", "tests", "e2e", "ci"];

pub struct PackageScript {
    pub folder: PathBuf,
    /// With those of its `pre` and `post` scripts.
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    scripts: BTreeMap<String, serde_json::Value>,
}

impl PackageScript {
    /// `folder` is where the step runs.
    pub fn run_by(step: &Step, folder: &Path) -> Option<Self> {
        if !RUNNERS.contains(&step.program()) {
            return None;
        }
        let (options, operands) = Options::anywhere(&[&FOLDER_OPTIONS[..], &WORKSPACE_OPTIONS].concat(), step.args());
        if options.has(&WORKSPACE_OPTIONS) || step.program() == "npm" && options.has(&["-w"]) {
            return None;
        }
        let name = script_name(step.program(), &operands)?;
        if name.split([':', '-', '_', '.']).any(|word| FOR_TESTS.contains(&word)) {
            return None;
        }
        let start = folder.join(options.value(&FOLDER_OPTIONS).map(Value::to_string).unwrap_or_default());
        let (folder, scripts) = nearest_scripts(&start)?;
        scripts.get(&name)?;

        let mut in_package = step.clone();
        in_package.context.cwd = folder.clone();
        let reader = Reader { lookups: Lookups::Never, ..Reader::BASH };
        let mut steps = Vec::new();
        for stage in ["pre", "", "post"] {
            let Some(text) = scripts.get(&format!("{stage}{name}")).and_then(|text| text.as_str()) else { continue };
            let plan = reader.follow_script(&text.into(), &[], &in_package);
            steps.extend(plan.ok_because("the runner's shell will not run it either").unwrap_or_default().steps);
        }
        Some(Self { folder, steps })
    }
}

/// Only npm needs the word `run`.
fn script_name(runner: &str, operands: &[Value]) -> Option<String> {
    match operands {
        [verb, name, ..] if verb == "run" || verb == "run-script" => Some(name.to_string()),
        [name, ..] if runner != "npm" || name == "start" => Some(name.to_string()),
        _ => None,
    }
}

fn nearest_scripts(start: &Path) -> Option<(PathBuf, BTreeMap<String, serde_json::Value>)> {
    let folder = start.ancestors().find(|folder| folder.join("package.json").is_file())?;
    let text = std::fs::read_to_string(folder.join("package.json")).ok_because("the runner cannot read it either")?;
    let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'));
    let Manifest { scripts } = parsed.ok_because("the runner then runs no script either")?;
    Some((folder.into(), scripts))
}
