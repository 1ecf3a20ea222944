//! The hazard of a push that would drop commits from a remote.

use std::ffi::OsStr;

use crate::config::Config;
use crate::git::{Repo, loss};
use crate::model::destination::{Destination, Reach};
use crate::model::effect::{Force, GitCall, GitContent, Outbound, Source, Update};
use crate::model::hazard::{Guard, Hazard};
use crate::sys::errors::Harmless;
use crate::sys::text::counted;

const INSTEAD: &str = "merge or rebase onto it, or use --force-with-lease on a branch of your own";

pub fn hazards(send: &Outbound, force: Force) -> Vec<Hazard> {
    let Some((call, url, updates)) = updates_of(send) else { return Vec::new() };
    of_updates(call, url, updates, force).unwrap_or_else(|cause| {
        let destination = Destination::of_remote(&url.to_string_lossy());
        vec![Guard::ForcePush.asks(destination, format!("cannot tell what the push would drop: {cause:#}"))]
    })
}

/// The same, but a remote that cannot be asked is an error.
pub fn known_hazards(send: &Outbound, force: Force) -> anyhow::Result<Vec<Hazard>> {
    updates_of(send).map_or(Ok(Vec::new()), |(call, url, updates)| of_updates(call, url, updates, force))
}

fn updates_of(send: &Outbound) -> Option<(&GitCall, &OsStr, &[Update])> {
    send.sources.iter().find_map(|source| match source {
        Source::Git(call, GitContent::Updates { url, updates }) => Some((call, &**url, &**updates)),
        _ => None,
    })
}

fn of_updates(call: &GitCall, url: &OsStr, updates: &[Update], force: Force) -> anyhow::Result<Vec<Hazard>> {
    let destination = Destination::of_remote(&url.to_string_lossy());
    let only_adds = force == Force::No && updates.iter().all(|update| update.new.is_some());
    if only_adds || is_scratch(&destination, call) {
        return Ok(Vec::new());
    }
    let Some(repo) = Repo::open(call)? else { return Ok(Vec::new()) };
    let hazard = |(name, commits): (String, Option<usize>)| {
        let commits = commits.map_or("commits that were never fetched".into(), |commits| counted(commits, "commit"));
        Guard::ForcePush.asks(format!("{name} on {destination}"), format!("the push would drop {commits}; {INSTEAD}"))
    };
    Ok(loss::dropped_by_push(&repo, url, updates, force)?.into_iter().map(hazard).collect())
}

/// A trusted folder on this machine, such as a test suite pushes to.
fn is_scratch(destination: &Destination, call: &GitCall) -> bool {
    let config = || Config::load(&call.context).ok_because("with a broken config, the guards run on their defaults");
    destination.reach == Reach::Local
        && config().is_none_or(|config| config.trusts_local() || config.trusts(destination))
}
