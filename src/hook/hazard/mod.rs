//! Commands that destroy work, judged by what would really be lost. A hazard is a finding whose rule is its guard.

mod commands;
mod copies;
mod disk;
mod downloads;
mod elsewhere;
mod env_files;
mod files;
pub mod git;
mod operations;
pub mod own_files;
mod statements;
mod user_rules;
mod words;

use crate::config::{Config, Judged};
use crate::hook::foresee::Plan;
use crate::hook::hosts::edits::{FileEdit, patch_edits};
use crate::model::effect::{Input, Route};
use crate::model::finding::{Finding, Fingerprint, Kind, Place};
use crate::model::hazard::{Guard, Hazard};
use crate::model::judgement::Judgement;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

use operations::Verb;
pub use user_rules::{of_push, of_tool_name};

pub fn of_plan(plan: &Plan, context: &Context, config: Option<&Config>) -> Vec<Hazard> {
    let mut hazards =
        Vec::from_iter(plan.has_fork_bomb.then(|| Guard::System.blocks("the command", "it is a fork bomb")));
    let places = std::cell::OnceCell::new();
    for (number, step) in plan.steps.iter().enumerate() {
        let earlier = hazards.len();
        hazards.extend(commands::of_step(step, &plan.steps[..number], config));
        hazards.extend(config.into_iter().flat_map(|config| user_rules::of_step(step, context, config)));
        let command = Fingerprint::of(&step.args().join(&0));
        hazards[earlier..].iter_mut().for_each(|hazard| hazard.command = command);
        hazards.extend(own_files::named_by_script(step));
        if step.program() == "apply_patch" {
            let piped = step.inputs.known_part(&Input::Stdin, &step.context);
            let patch = step.argv.get(1).map_or(String::from_utf8_lossy(&piped), |patch| patch.to_string_lossy());
            let edits = patch_edits(&patch);
            let operations: Vec<_> = edits.iter().map(|edit| operations::of_edit(edit, &step.context)).collect();
            hazards.extend(places.get_or_init(|| files::Places::of(context)).judge(&operations));
        }
        let mut operations = operations::of_step(step);
        for operation in operations.iter_mut().filter(|operation| operation.verb == Verb::Overwrite) {
            let path = crate::sys::files::normalized(&operation.path);
            if step.if_missing.iter().any(|missing| path.starts_with(missing) && missing.exists()) {
                operation.verb = Verb::Create;
            }
        }
        for operation in operations.iter_mut().filter(|operation| env_files::lives_on(plan, step, operation)) {
            operation.verb = Verb::Edit;
        }
        if !operations.is_empty() {
            hazards.extend(places.get_or_init(|| files::Places::of(context)).judge(&operations));
        }
        hazards[earlier..].iter_mut().for_each(|hazard| hazard.program = step.program().replace('\0', "…"));
    }
    hazards
}

pub fn of_edits(edits: &[FileEdit], context: &Context) -> Vec<Hazard> {
    files::Places::of(context).judge(&edits.iter().map(|edit| operations::of_edit(edit, context)).collect::<Vec<_>>())
}

/// Those whose guards are on. With a broken config, the guards run on their defaults.
pub fn judged(mut hazards: Vec<Hazard>, context: &Context) -> Option<Judged> {
    if hazards.is_empty() {
        return None;
    }
    let config = Config::load(context).ok_because("no guard is then switched off");
    hazards.retain(|hazard| {
        let by_default = hazard.guard != Guard::Confine;
        config.as_ref().map_or(by_default, |config| {
            config.strictest(by_default, |settings| settings.guards.get(&hazard.guard).copied())
        })
    });
    let finding = |hazard: Hazard| {
        let finding = Finding::new(Kind::Hazard, &hazard.guard.name(), hazard.reason, Place::named(hazard.subject));
        Finding { verdict: hazard.verdict, fingerprint: finding.fingerprint.and(hazard.command), ..finding }
    };
    let command = hazards.first()?.program.clone();
    let judgement = Judgement {
        command,
        findings: hazards.into_iter().map(finding).collect(),
        ..Judgement::new(Route::Hazard, Vec::new())
    };
    Some(Judged::new(judgement, config.as_ref()))
}
