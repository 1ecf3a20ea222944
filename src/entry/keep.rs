//! Saves what a git call is about to discard.
//!
//! A shim cannot tell an agent from lint-staged or a test suite, so it keeps a copy and lets the call go on. It
//! objects only when it cannot keep one.

use anyhow::Context as _;
use bstr::ByteSlice;

use super::gate;
use crate::config::Config;
use crate::git::loss::Loss;
use crate::git::{Programs, Repo, failure};
use crate::model::effect::{Effect, GitCall, Invocation};
use crate::model::hazard::Guard;
use crate::report;
use crate::sys::errors::Harmless;
use crate::tools::git::Split;
use crate::undo::saved::{self, Attempt, LeftOut, Why};
use crate::undo::store;

/// Returns whether the call may go on.
#[must_use]
pub fn save_first(invocation: &Invocation, effects: &[Effect], command: &str) -> bool {
    let Some(Effect::Discard(call, first)) = effects.first() else { return true };
    if effects.len() == 1 && crate::git::loss::is_harmless(call, first) {
        return true;
    }
    let (repo, loss) = match what_is_lost(call, effects) {
        Ok(Some(found)) => found,
        Ok(None) => return true,
        Err(cause) => return failure::stops_the_call(call, &cause) || may_go_unsaved(call, command, &cause),
    };
    if !is_on(call) {
        return true;
    }
    let Attempt { saved, left_out } = match saved::save(&repo, loss, command) {
        Ok(attempt) => attempt,
        Err(cause) => return may_go_unsaved(call, command, &cause),
    };
    let first_failure = left_out.iter().find_map(|file| match &file.why {
        Why::Failed(cause) => Some(cause),
        Why::TooLarge => None,
    });
    if let Some(cause) = first_failure
        && !may_go_unsaved(call, command, cause)
    {
        if let Some(saved) = saved {
            saved.remove();
        }
        return false;
    }
    store::prune(&repo).ignore_because("old entries only take room");

    if let Some(saved) = saved
        && !Split::of(&invocation.args).is_quiet()
    {
        let folder = repo.worktree.as_ref().unwrap_or(&repo.git_dir).display();
        report::complain(&format!("saved {}; `looselips undo {}` in {folder} brings it back", saved.summary, saved.id));
    }
    // As with git's own warnings, `--quiet` does not hide this.
    if !left_out.is_empty() {
        report::complain(&no_copy_of(&left_out));
    }
    true
}

/// What the call would lose, and where, if it loses anything.
fn what_is_lost(call: &GitCall, effects: &[Effect]) -> anyhow::Result<Option<(Repo, Loss)>> {
    let Some(mut repo) = Repo::open(call)? else { return Ok(None) };
    repo.programs = Programs::Skipped;
    let mut loss = Loss::default();
    for effect in effects {
        if let Effect::Discard(_, discard) = effect {
            loss = loss.and(Loss::of(&repo, discard).context("cannot tell what that is")?);
        }
    }
    Ok((!loss.is_empty()).then_some((repo, loss)))
}

fn is_on(call: &GitCall) -> bool {
    let config = Config::load(&call.context).ok_because("with a broken config, work is saved as by default");
    config.is_none_or(|config| config.strictest(true, |settings| settings.guards.get(&Guard::GitWorkLoss).copied()))
}

/// Objects as any hazard does, so that the guard's switch, an approval and a user at a terminal count as usual.
fn may_go_unsaved(call: &GitCall, command: &str, cause: &anyhow::Error) -> bool {
    let reason = format!("could not save what it discards: {cause:#}; mend that first");
    let hazard = Guard::GitWorkLoss.asks(format!("`{command}`"), reason);
    let Some(judgement) = crate::check::hazards::judged(vec![hazard], &call.context) else { return true };
    let may_go_on = gate::lets_through(command, &[judgement]);
    if may_go_on {
        report::complain(&format!("could not save all that `{command}` discards: {cause:#}"));
    }
    may_go_on
}

fn no_copy_of(files: &[LeftOut]) -> String {
    const MOST_NAMED: usize = 3;
    let named = |file: &LeftOut| match file.why {
        Why::TooLarge => format!("{} (too large)", file.path.as_bstr()),
        Why::Failed(_) => format!("{} (cannot be copied)", file.path.as_bstr()),
    };
    let mut names: Vec<String> = files.iter().take(MOST_NAMED).map(named).collect();
    if files.len() > MOST_NAMED {
        names.push(format!("and {} more", files.len() - MOST_NAMED));
    }
    format!("kept no copy of {}", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_few_files_without_a_copy_are_named() {
        let files = ["a", "b", "c", "d"].map(|name| LeftOut { path: name.into(), why: Why::TooLarge });
        assert_eq!(no_copy_of(&files[..1]), "kept no copy of a (too large)");
        assert!(no_copy_of(&files).ends_with("c (too large), and 1 more"));
    }
}
