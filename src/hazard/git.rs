//! git's hazards: lost work, skipped hooks, and pushes that drop commits.

use std::ffi::OsStr;

use bstr::ByteSlice;

use super::{Guard, Hazard};
use crate::config::Config;
use crate::destination::{Destination, Reach};
use crate::effect::{Discard, Effect, Force, GitCall, Invocation, Update};
use crate::git::Repo;
use crate::git::loss::{self, Loss};
use crate::report::{command_name, counted};
use crate::tools::git::Split;
use crate::tools::options::GIT;

/// The uncommitted work that an earlier step of the same command stashes or commits.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SetAside {
    #[default]
    Nothing,
    Edits,
    /// New files too, unless git ignores them.
    Everything,
}

/// For the hook, which knows that the agent itself typed the call.
pub fn of_call(call: &Invocation, effects: &[Effect], set_aside: SetAside) -> Vec<Hazard> {
    let subject = || format!("`{}`", command_name(call));
    let mut hazards = Vec::from_iter(skipped_hook(call).map(|hook| {
        Guard::GitHooks.asks(subject(), format!("it skips the {hook} hook; mend what the hook objects to instead"))
    }));
    for effect in effects {
        let Effect::Discard(call, discard) = effect else { continue };
        let files_are_safe = match discard {
            Discard::Everything { .. } | Discard::Paths { .. } => set_aside != SetAside::Nothing,
            Discard::Untracked(choices) => {
                set_aside == SetAside::Everything && !choices.iter().any(|choice| choice.eq_ignore_ascii_case("-x"))
            }
            _ => false,
        };
        // If git cannot say, the command itself is about to fail.
        let loss = Repo::open(call)
            .ok()
            .flatten()
            .and_then(|repo| Loss::of(&repo, discard).ok())
            .filter(|loss| !(loss.is_empty() || files_are_safe && loss.tips.is_empty()));
        let instead = match discard {
            _ if loss.as_ref().is_some_and(|loss| loss.tips.is_empty()) => "`git stash -u` sets that aside instead",
            Discard::Stashes(_) => "`git stash branch NAME` keeps it",
            _ => "keep a branch on it first, or push it",
        };
        hazards.extend(
            loss.map(|loss| {
                Guard::GitWorkLoss.asks(subject(), format!("it would lose {}; {instead}", loss.described()))
            }),
        );
    }
    hazards
}

pub fn of_push(call: &GitCall, url: &OsStr, updates: &[Update], force: Force) -> Vec<Hazard> {
    let destination = Destination::of_remote(&url.to_string_lossy());
    let is_scratch = || {
        destination.reach == Reach::Local
            && Config::load(&call.context).map_or(true, |config| config.trusts_local() || config.trusts(&destination))
    };
    if force == Force::No && updates.iter().all(|update| update.new.is_some()) || is_scratch() {
        return Vec::new();
    }
    let dropped = Repo::open(call)
        .and_then(|repo| repo.map_or(Ok(Vec::new()), |repo| loss::dropped_by_push(&repo, url, updates, force)));
    let hazard = |(name, commits): (String, Option<usize>)| {
        let commits = commits.map_or("commits that were never fetched".into(), |commits| counted(commits, "commit"));
        let instead = "merge or rebase onto it, or use --force-with-lease on a branch of your own";
        Guard::ForcePush.asks(format!("{name} on {destination}"), format!("the push would drop {commits}; {instead}"))
    };
    match dropped {
        Ok(dropped) => dropped.into_iter().map(hazard).collect(),
        Err(cause) => {
            vec![Guard::ForcePush.asks(&destination, format!("cannot tell what the push would drop: {cause:#}"))]
        }
    }
}

fn skipped_hook(call: &Invocation) -> Option<&'static str> {
    let split = Some(Split::of(&call.args)).filter(|_| call.tool == crate::effect::Tool::Git)?;
    let hooks: &[&'static str] = match split.command {
        b"commit" => &["pre-commit", "commit-msg"],
        b"push" => &["pre-push"],
        b"merge" | b"pull" => &["pre-merge-commit", "commit-msg"],
        b"rebase" => &["pre-rebase"],
        b"am" => &["pre-applypatch", "applypatch-msg"],
        _ => return None,
    };
    let mut git = split.call(call);
    let redirection = git
        .options
        .iter()
        .position(|option| option.as_encoded_bytes().to_ascii_lowercase().contains_str("core.hookspath="));
    let says_no_verify = GIT
        .command(split.command)
        .map_or(split.args.iter().any(|arg| arg == "--no-verify"), |table| table.parse(split.args).has("no-verify"));
    if !says_no_verify && redirection.is_none() {
        return None;
    }
    let as_called = Repo::open(&git).ok()??;
    git.options.clear();
    let as_it_is = Repo::open(&git).ok()??;
    let is_skipped = |hook: &&&str| {
        as_it_is
            .hook(hook)
            .ok()
            .flatten()
            .is_some_and(|own| says_no_verify || as_called.hook(hook).ok().flatten() != Some(own))
    };
    hooks.iter().find(is_skipped).copied()
}
