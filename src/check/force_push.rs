//! The hazard of a push that would drop commits from a remote.

use std::ffi::OsStr;

use crate::config::Config;
use crate::git::{Repo, loss};
use crate::model::destination::{Destination, Reach};
use crate::model::effect::{Force, GitCall, GitContent, Outbound, Source, Update};
use crate::model::hazard::{Guard, Hazard};
use crate::sys::errors::Harmless;
use crate::sys::text::counted;

pub fn hazards(send: &Outbound, force: Force) -> Vec<Hazard> {
    let of_source = |source: &Source| match source {
        Source::Git(call, GitContent::Updates { url, updates }) => of_updates(call, url, updates, force),
        _ => Vec::new(),
    };
    send.sources.iter().flat_map(of_source).collect()
}

fn of_updates(call: &GitCall, url: &OsStr, updates: &[Update], force: Force) -> Vec<Hazard> {
    let destination = Destination::of_remote(&url.to_string_lossy());
    let is_scratch = || {
        destination.reach == Reach::Local
            && Config::load(&call.context)
                .ok_because("with a broken config, the guards run on their defaults")
                .is_none_or(|config| config.trusts_local() || config.trusts(&destination))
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
