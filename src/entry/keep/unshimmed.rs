//! The hook's saving, for the git steps of a command that no shim will see. It goes by the repository as it is now.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{AtRisk, Kept, at_risk, cannot_save, discards_in, top_of};
use crate::git::failure;
use crate::hook::call::Call;
use crate::hook::follow::{Plan, Step};
use crate::model::effect::{Discard, GitCall, Overwrite, Tool};
use crate::model::hazard::Hazard;
use crate::report::command_name;
use crate::tools::git::Split;
use crate::undo::saved::Saved;

/// A git step that may discard work. Finding one asks git nothing and saves nothing.
pub struct UnshimmedGit {
    command: String,
    /// Absent if its folder is not known beforehand.
    git: Option<GitCall>,
    discards: Vec<Discard>,
}

#[derive(Clone, Copy, PartialEq)]
enum Refs {
    AsNow,
    MayHaveMoved,
}

impl UnshimmedGit {
    pub fn all_in(plan: &Plan) -> Vec<Self> {
        let (mut found, mut refs) = (Vec::new(), Refs::AsNow);
        let may_discard =
            |step: &&Step| step.tool() == Some(Tool::Git) && !step.is_everyday_git() && !step.reaches_shim();
        for call in plan.steps.iter().filter(may_discard).filter_map(Call::of) {
            found.extend(Self::of(&call, refs));
            if matches!(Split::of(&call.invocation.args).command, b"fetch" | b"pull") {
                refs = Refs::MayHaveMoved;
            }
        }
        found
    }

    fn of(call: &Call, refs: Refs) -> Option<Self> {
        let (effects, command) = (call.effects(), command_name(&call.invocation));
        let (git, named) = discards_in(&effects)?;
        let Some(git) = call.git(git) else {
            let gives_up =
                |discard: &Discard| matches!(discard, Discard::Unasked(Overwrite::Abort(_) | Overwrite::Skip(_)));
            // A new temporary folder holds no work.
            let may_lose = named.iter().any(gives_up) && !call.locate(&git.context.cwd).is_definite();
            return may_lose.then_some(Self { command, git: None, discards: named });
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
        Some(Self { command, git: Some(git), discards })
    }

    /// Adds each new entry to `entries`, with the folder in which `undo` finds it. That happens even if only a part
    /// could be saved, which is an error.
    pub fn save(&self, entries: &mut Vec<(Saved, PathBuf)>) -> anyhow::Result<()> {
        let Some(git) = &self.git else { anyhow::bail!("its folder is not known beforehand") };
        let AtRisk { repo, loss, .. } = match at_risk(git, &self.discards) {
            Ok(Some(at_risk)) => at_risk,
            Err(cause) if !failure::stops_the_call(git, &cause) => return Err(cause),
            _ => return Ok(()),
        };
        let kept = Kept::save(&repo, loss, &self.command)?;
        let objection = kept.reason_to_object(&repo, &self.discards);
        entries.extend(kept.entries.into_iter().map(|saved| (saved, top_of(&repo).into())));
        objection.map_or(Ok(()), Err)
    }

    pub fn question(&self, cause: &anyhow::Error) -> Hazard {
        Hazard { program: self.command.clone(), ..cannot_save(&self.command, cause) }
    }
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
        Discard::Unasked(Overwrite::Unstage { .. }) => {
            vec![Discard::Unasked(Overwrite::Unstage { paths: Vec::new(), may_be_revision: false })]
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
