//! What a forced or deleting push would take from a remote.

use std::ffi::OsStr;

use bstr::ByteSlice;
use gix::ObjectId;

use super::commits::{only_in, was_carried_over};
use crate::git::{Repo, remote};
use crate::model::effect::{Force, Update};
use crate::sys::errors::Harmless;

const COUNTS_AS_DROPPED: &str = "commits that are not shown to stay count as dropped";

/// For each ref that a push would take commits from, which no other ref there has: its name and, if they are here
/// to be counted, how many.
pub fn dropped_by_push(
    repo: &Repo,
    url: &OsStr,
    updates: &[Update],
    force: Force,
) -> anyhow::Result<Vec<(String, Option<usize>)>> {
    let objects = repo.objects();
    let id = |hex: &Option<String>| ObjectId::from_hex(hex.as_ref()?.as_bytes()).ok_because(COUNTS_AS_DROPPED);
    let new_of = |update: &Update| id(&update.new);
    let is_forward = |old: ObjectId, new: Option<ObjectId>| {
        new.is_some_and(|new| {
            objects.has(old)
                && only_in(repo, old, &[new]).ok_because(COUNTS_AS_DROPPED).is_some_and(|left| left.is_empty())
        })
    };
    let suspects: Vec<&Update> = updates
        .iter()
        .filter(|update| {
            (force != Force::No || update.new.is_none())
                && !id(&update.old).is_some_and(|old| is_forward(old, new_of(update)))
        })
        .collect();
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    let listed = remote::ls_remote(repo, &["--symref"], url)?;
    let default = listed.lines().find_map(|line| line.strip_prefix(b"ref: ")?.strip_suffix(b"\tHEAD"));
    let mut there: Vec<(ObjectId, &[u8])> = Vec::new();
    for (id, name) in
        listed.lines().filter(|line| !line.starts_with(b"ref: ")).filter_map(|line| line.split_once_str("\t"))
    {
        there.push((ObjectId::from_hex(id)?, name));
    }
    let is_kept = |name: &[u8]| {
        (name.starts_with(b"refs/heads/") || name.starts_with(b"refs/tags/"))
            && !updates.iter().any(|update| name.strip_suffix(b"^{}").unwrap_or(name) == update.name)
    };

    let staying: Vec<ObjectId> = there
        .iter()
        .filter(|(_, name)| is_kept(name))
        .map(|(id, _)| *id)
        .chain(updates.iter().filter_map(new_of))
        .collect();
    let here: Vec<ObjectId> = staying.iter().copied().filter(|id| objects.has(*id)).collect();
    let (mut dropped, fetched) = (Vec::new(), std::cell::OnceCell::new());
    for update in suspects {
        let Some(old) =
            id(&update.old).or_else(|| there.iter().find(|(_, name)| *name == update.name).map(|(id, _)| *id))
        else {
            continue;
        };
        let is_default = default
            .map_or([&b"refs/heads/main"[..], b"refs/heads/master"].contains(&&update.name[..]), |default| {
                default == update.name
            });
        // Everyone builds on the default branch, so it is no comfort that another one has its commits.
        let kept_in = if is_default { Vec::from_iter(new_of(update)) } else { here.clone() };
        let commits = objects.has(old).then(|| only_in(repo, old, &kept_in)).transpose()?;
        // A branch that has been merged by squashing is deleted every day.
        let is_safe = (force == Force::WithLease || staying.contains(&old)) && !is_default
            || commits.as_ref().map_or(Ok(false), |commits| {
                anyhow::Ok(commits.is_empty() || update.new.is_none() && was_carried_over(repo, commits, &kept_in)?)
            })?;
        // It may have been merged there since the last fetch.
        let is_merged_there = || {
            let (tip, name) = there.iter().find(|(tip, name)| Some(*name) == default && !objects.has(*tip))?;
            let (wider, _store) = fetched
                .get_or_init(|| remote::with_fetched(repo, url, [*name].into_iter()).ok_because(COUNTS_AS_DROPPED))
                .as_ref()?;
            let left = only_in(wider, old, &[*tip]).ok_because(COUNTS_AS_DROPPED)?;
            Some(left.is_empty() || was_carried_over(wider, &left, &[*tip]).ok_because(COUNTS_AS_DROPPED)?)
        };
        if !(is_safe || update.new.is_none() && !is_default && is_merged_there() == Some(true)) {
            dropped.push((
                update.name.strip_prefix(b"refs/heads/").unwrap_or(&update.name).to_str_lossy().into(),
                commits.map(|commits| commits.len()),
            ));
        }
    }
    Ok(dropped)
}
