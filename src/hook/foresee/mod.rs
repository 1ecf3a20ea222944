//! Judges a shell command before it runs, with the same pipeline as the shims.

mod edits;
mod git;
mod git_refs;
mod git_staging;
mod git_words;
mod git_work;
pub mod scripts;
pub mod tool_call;
mod unshimmed;

use crate::check::Check;
use crate::config::Judged;
use crate::git::alias::{self, Expansion};
use crate::hook::hazard;
use crate::model::effect::{Effect, Invocation, Route, Source, Tool};
use crate::model::finding::Finding;
use crate::model::judgement::Judgement;
use crate::read::Inputs;
use crate::shell::{self, Step, SyntaxError};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::exec;

/// The steps of a command, with git's aliases opened up.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub has_fork_bomb: bool,
    /// The files that it writes, as far as that is known.
    pub written: std::collections::BTreeMap<std::path::PathBuf, Vec<crate::read::Body>>,
}

impl Plan {
    pub fn of(command: &str, context: &Context) -> Result<Self, SyntaxError> {
        let mut plan = Self::default();
        plan.add(command, context, 0).map(|()| plan)
    }

    fn add(&mut self, command: &str, context: &Context, depth: usize) -> Result<(), SyntaxError> {
        let shims_are_first = context
            .var("PATH")
            .and_then(|path| std::env::split_paths(path).next())
            .is_some_and(|first| first.ends_with(".looselips/bin"));
        let reading = shell::read(command.as_bytes(), context, shims_are_first)?;
        self.has_fork_bomb |= reading.has_fork_bomb;
        self.written.extend(reading.written);
        for mut step in reading.steps {
            match call_of(&step).filter(|call| call.tool == Tool::Git).map(|call| (alias::expand(&call), call)) {
                Some((Expansion::Shell(script), call)) if depth < 4 => {
                    let mut context = crate::tools::git::Split::of(&call.args).call(&call).context;
                    // git runs it at the top of the repository, and only a shim can keep its own git off PATH.
                    context.cwd = crate::git::top_of(&context.cwd).unwrap_or(&context.cwd).into();
                    if !reaches_shim(&step) {
                        context.set("PATH", "/usr/bin:/bin");
                    }
                    self.add(&script, &context, depth + 1)?;
                    continue;
                }
                Some((_, call))
                    if depth < 4
                        && let Some(script) = for_each_submodule(&call) =>
                {
                    let folders = submodules(&call)
                        .map_err(|cause| SyntaxError(format!("its submodules cannot be listed: {cause:#}")))?;
                    for cwd in folders {
                        self.add(&script, &Context { cwd, ..call.context.clone() }, depth + 1)?;
                    }
                }
                Some((Expansion::Args(args), _)) => _ = step.argv.splice(1.., args),
                _ => {}
            }
            self.steps.push(step);
        }
        Ok(())
    }

    /// Whether every send will meet a shim.
    pub fn is_all_shimmed(&self) -> bool {
        self.steps.iter().all(|step| {
            !matches!(step.program(), "ssh" | "sftp")
                && (Tool::named(step.program().as_bytes()).is_none() || reaches_shim(step))
        })
    }

    /// Whether a shim could see anything that this plan does not show.
    pub fn may_hide_sends(&self) -> bool {
        !self.steps.iter().all(scripts::is_local)
    }

    pub fn judge(&self, explains: bool) -> Vec<Judged> {
        let (mut judgements, mut earlier) = (Vec::new(), git::Earlier::default());
        for step in &self.steps {
            earlier.come_to(step);
            judgements.extend(unshimmed::send_of(step).map(|send| {
                let mut judged = Check { context: &step.context, inputs: &step.inputs, explains }.judge(&send);
                judged.judgement.command = step.program().into();
                judged
            }));
            let Some(mut call) = call_of(step) else { continue };
            let is_shimmed = reaches_shim(step);
            let exact = is_shimmed.then(|| step.inputs.without_guesses());
            if call.tool == Tool::Git {
                earlier.apply_to_call(&mut call);
            }
            let check = Check { context: &call.context, inputs: exact.as_ref().unwrap_or(&step.inputs), explains };
            let mut effects = check.effects(&call);
            // After a step that is not modelled, the repository will not be as it is now.
            let leaves_git = is_shimmed && matches!(step.inputs, Inputs::Foreseen { files_may_appear: true, .. });
            for effect in &mut effects {
                earlier.apply_to_effect(effect, &step.inputs, is_shimmed);
                if let Effect::Send(send) = effect
                    && leaves_git
                {
                    send.sources.retain(|source| !matches!(source, Source::Git(..)));
                }
            }
            let pushes =
                effects.iter().filter_map(|effect| if let Effect::Push(push) = effect { Some(push) } else { None });
            let mut hazards: Vec<_> = pushes.flat_map(|push| hazard::of_push(push)).collect();
            effects.retain(|effect| !(leaves_git && matches!(effect, Effect::Push(push) if !push.may_drop_commits())));
            let mut judged = check.judge_all(&effects);
            for Judged { judgement, .. } in judged.iter_mut().filter(|_| is_shimmed) {
                let is_left = |finding: &Finding| {
                    finding.rule == Finding::NOT_YET_KNOWN || leaves_git && judgement.route == Route::GitPush
                };
                judgement.findings =
                    std::mem::take(&mut judgement.findings).into_iter().filter(|finding| !is_left(finding)).collect();
            }
            for Judged { judgement: Judgement { route, findings, .. }, .. } in &mut judged {
                let is_kept_out = |finding: &Finding| {
                    *route == Route::GitCommit && earlier.staging.has_unstaged(&call, finding, &step.inputs)
                        || matches!(route, Route::GitAdd | Route::GitCommit)
                            && earlier.staging.has_stashed(&call, finding, &step.inputs)
                };
                findings.retain(|finding| !is_kept_out(finding));
            }
            for Judged { judgement, .. } in &mut judged {
                judgement.command = crate::report::command_name(&call);
                judgement.is_checked_again = is_shimmed;
            }
            judgements.extend(judged);
            if call.tool == Tool::Git {
                hazards.extend(earlier.hazards_of(&call, &effects));
                judgements.extend(hazard::judged(hazards, &call.context).map(|mut judged| {
                    judged.judgement.command = crate::report::command_name(&call);
                    judged
                }));
                earlier.note(&call, &effects);
            }
        }
        judgements
    }
}

fn call_of(step: &Step) -> Option<Invocation> {
    let (tool, _) = Tool::named(step.program().as_bytes())?;
    Some(Invocation { tool, args: step.argv[1..].to_vec(), context: step.context.clone() })
}

/// The script of `git submodule foreach`.
fn for_each_submodule(call: &Invocation) -> Option<String> {
    let split = crate::tools::git::Split::of(&call.args);
    let mut words = split.args.iter().map(|arg| arg.to_string_lossy()).skip_while(|arg| arg.starts_with('-'));
    words.next().filter(|verb| split.command == b"submodule" && verb == "foreach")?;
    let script = words.skip_while(|arg| arg.starts_with('-')).collect::<Vec<_>>();
    Some(if let [text] = &script[..] { text.to_string() } else { shell_words::join(script) })
}

fn submodules(call: &Invocation) -> anyhow::Result<Vec<std::path::PathBuf>> {
    let git = crate::tools::git::Split::of(&call.args).call(call);
    // The folder may be one that an earlier step makes.
    if !git.context.cwd.is_dir() {
        return Ok(Vec::new());
    }
    match crate::git::Repo::open(&git)? {
        Some(repo) => repo.submodules(),
        None => Ok(Vec::new()),
    }
}

fn reaches_shim(step: &Step) -> bool {
    let path =
        step.context.var("PATH").filter(|path| !path.as_encoded_bytes().starts_with(&[crate::model::effect::UNKNOWN]));
    let found = which::which_in(&step.argv[0], path, &step.context.cwd);
    found.ok_because("the hook then judges the step itself").is_some_and(|found| exec::is_looselips(&found))
}

/// The hazards of a call that no other step comes before.
pub fn hazards_of_lone_call(call: &Invocation, effects: &[Effect]) -> Vec<crate::model::hazard::Hazard> {
    git::Earlier::default().hazards_of(call, effects)
}
