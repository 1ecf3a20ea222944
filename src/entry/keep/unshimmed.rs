//! The hook's saving, for the git steps of a command that no shim will see. It goes by the repository as it is now.

use std::ffi::OsString;

use super::{AtRisk, Kept, at_risk, cannot_save, discards_in};
use crate::git::failure;
use crate::hook::call::Call;
use crate::hook::follow::{Plan, Step};
use crate::model::effect::{Discard, Overwrite, Tool};
use crate::model::hazard::Hazard;
use crate::report::command_name;
use crate::tools::git::Split;

/// Returns a question for each step whose work could not be saved.
pub fn save_for_unshimmed_git(plan: &Plan) -> Vec<Hazard> {
    let (mut hazards, mut has_fetched) = (Vec::new(), false);
    let may_discard = |step: &&Step| step.tool() == Some(Tool::Git) && !step.is_everyday_git() && !step.reaches_shim();
    for call in plan.steps.iter().filter(may_discard).filter_map(Call::of) {
        let command = command_name(&call.invocation);
        let refs = if has_fetched { Refs::MayHaveMoved } else { Refs::AsNow };
        if let Err(cause) = save(&call, refs, &command) {
            hazards.push(Hazard { program: command.clone(), ..cannot_save(&command, &cause) });
        }
        has_fetched |= matches!(Split::of(&call.invocation.args).command, b"fetch" | b"pull");
    }
    hazards
}

#[derive(Clone, Copy, PartialEq)]
enum Refs {
    AsNow,
    MayHaveMoved,
}

fn save(call: &Call, refs: Refs, command: &str) -> anyhow::Result<()> {
    let effects = call.effects();
    let Some((git, named)) = discards_in(&effects) else { return Ok(()) };
    let Some(git) = call.git(git) else {
        let gives_up =
            |discard: &Discard| matches!(discard, Discard::Unasked(Overwrite::Abort(_) | Overwrite::Skip(_)));
        // A new temporary folder holds no work.
        let may_lose = named.iter().any(gives_up) && !call.locate(&git.context.cwd).is_definite();
        anyhow::ensure!(!may_lose, "its folder is not known beforehand");
        return Ok(());
    };
    let brings_tree = |discard: &Discard| {
        matches!(discard, Discard::Unasked(Overwrite::Tree(_)) | Discard::Everything { target: Some(_), .. })
    };
    let mut discards = Vec::new();
    if refs == Refs::MayHaveMoved && named.iter().any(brings_tree) {
        discards.push(Discard::Unasked(Overwrite::UnknownTree));
    }
    for discard in named {
        discards.extend(widened(discard, &|word| call.value(word).known().is_some()));
    }
    let AtRisk { repo, loss, .. } = match at_risk(&git, &discards) {
        Ok(Some(at_risk)) => at_risk,
        Err(cause) if !failure::stops_the_call(&git, &cause) => return Err(cause),
        _ => return Ok(()),
    };
    let kept = Kept::save(&repo, loss, command)?;
    kept.reason_to_object(&repo, &discards).map_or(Ok(()), Err)
}

/// git must not be handed a word that is not known, so such a word is taken to name anything that it could.
fn widened(discard: Discard, is_known: &dyn Fn(&OsString) -> bool) -> Vec<Discard> {
    if discard.words().into_iter().all(is_known) {
        return vec![discard];
    }
    let all_edits = Discard::Unasked(Overwrite::Edits { paths: Vec::new(), source: None, staged_too: true });
    let any_tree = Discard::Unasked(Overwrite::UnknownTree);
    match discard {
        Discard::Untracked(choices) => {
            let options = choices.into_iter().take_while(|choice| choice != "--").filter(is_known);
            vec![Discard::Untracked(options.chain(["--".into(), ":/".into()]).collect())]
        }
        Discard::Stashes(_) => vec![Discard::Stashes(None)],
        // The hook asks about these if any that could be meant holds work.
        Discard::Branches { .. } | Discard::History(_) | Discard::Unasked(Overwrite::Worktree(_)) => Vec::new(),
        Discard::Unasked(Overwrite::Submodules { fate, .. }) => {
            vec![Discard::Unasked(Overwrite::Submodules { paths: Vec::new(), fate })]
        }
        Discard::Unasked(Overwrite::Sparse { .. }) => vec![Discard::Unasked(Overwrite::Sparse { staying: Vec::new() })],
        Discard::Unasked(Overwrite::Move { .. }) => {
            vec![all_edits, any_tree, Discard::Untracked(["-f", "-d", "--", ":/"].map(OsString::from).into())]
        }
        Discard::Unasked(
            Overwrite::Tree(_)
            | Overwrite::Replays(_)
            | Overwrite::Picks(_)
            | Overwrite::Reverts(_)
            | Overwrite::ResetKeep(_),
        ) => vec![any_tree],
        _ => vec![all_edits, any_tree],
    }
}
