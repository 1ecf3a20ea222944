//! A refusal leaves a request. The user may turn it into a grant, which lets exactly that through.
//!
//! Grants are only ever in `~/.looselips`, where a sandboxed agent cannot write. That one has been used is noted
//! wherever the caller can write, by creating a file that only one of many racing callers can create.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};

use super::{nonce, notes, now, state_folders, write_note};
use crate::effect::{Context, Route};
use crate::finding::{Fingerprint, Kind};
use crate::home;
use crate::policy::Judgement;

const REQUEST_LASTS: i64 = 24 * 3600;
pub const GRANT_MINUTES: i64 = 30;
const FILE: &str = "approvals.json";
/// Carries a yes in a host's prompt to the shim, in the environment of the one command that it was given for.
pub const PASS_VARIABLE: &str = "LOOSELIPS_PASS";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    pub time: i64,
    pub folder: std::path::PathBuf,
    /// What would go where, as the user is shown it.
    pub summary: String,
    items: Vec<Item>,
}

/// One send of a refused call.
#[derive(Serialize, Deserialize, Clone, PartialEq)]
struct Item {
    route: Route,
    destinations: BTreeSet<String>,
    findings: BTreeSet<String>,
    /// Whether all of them are values, which may be approved for good.
    are_values: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Grant {
    /// That of its request.
    pub id: String,
    /// Absent if it is for good.
    pub expires: Option<i64>,
    nonce: String,
    pub needs_pass: bool,
    item: Item,
}

/// Who uses a grant up. One approval serves the hook and then the shim behind it.
#[derive(Clone, Copy)]
pub enum Layer<'a> {
    Shim,
    /// With the host's id of the call, since some hosts run a hook twice.
    Hook(Option<&'a str>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    Once,
    ForGood,
}

impl Request {
    pub fn of(refused: &[&Judgement], summary: String, context: &Context) -> Self {
        let items: Vec<Item> = refused.iter().map(|judgement| Item::of(judgement)).collect();
        let id = Fingerprint::of(&serde_json::to_vec(&items).unwrap_or_default()).to_string()[..8].into();
        Self { id, time: now(), folder: context.cwd.clone(), summary, items }
    }

    pub fn leave(&self, context: &Context) -> anyhow::Result<()> {
        for old in notes(context, "")
            .iter()
            .filter(|note| !note.ends_with("stopped") && !note.to_string_lossy().contains("/log-"))
        {
            if old
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() > REQUEST_LASTS as u64))
            {
                fs::remove_file(old).ok();
            }
        }
        write_note(context, &format!("request-{}", self.id), &serde_json::to_vec(self)?)
    }

    /// Those that have not expired, newest first.
    pub fn waiting(context: &Context) -> Vec<Self> {
        let mut read: Vec<_> = notes(context, "request-")
            .iter()
            .filter_map(|note| {
                Some((
                    note.metadata().ok()?.modified().ok()?,
                    serde_json::from_slice::<Self>(&fs::read(note).ok()?).ok()?,
                ))
            })
            .collect();
        read.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
        let mut seen = BTreeSet::new();
        read.into_iter()
            .map(|(_, request)| request)
            .filter(|request| request.time + REQUEST_LASTS > now() && seen.insert(request.id.clone()))
            .collect()
    }

    pub fn may_last(&self) -> bool {
        self.items.iter().all(|item| item.are_values)
    }

    pub fn grant(&self, term: Term, context: &Context) -> anyhow::Result<()> {
        self.add_grants((term == Term::Once).then(|| now() + 60 * GRANT_MINUTES), None)?;
        notes(context, &format!("request-{}", self.id)).iter().try_for_each(fs::remove_file)?;
        Ok(())
    }

    /// A grant that counts only for a command that has the returned pass.
    pub fn grant_on_pass(&self) -> anyhow::Result<String> {
        let pass = nonce();
        self.add_grants(Some(now() + REQUEST_LASTS), Some(&pass)).map(|()| pass)
    }

    fn add_grants(&self, expires: Option<i64>, pass: Option<&str>) -> anyhow::Result<()> {
        let grant = |(number, item): (usize, &Item)| Grant {
            id: self.id.clone(),
            expires,
            nonce: format!("{}-{number}", pass.map_or_else(nonce, String::from)),
            needs_pass: pass.is_some(),
            item: item.clone(),
        };
        change_grants(|grants| grants.extend(self.items.iter().enumerate().map(grant)))
    }
}

impl Item {
    fn of(judgement: &Judgement) -> Self {
        Self {
            route: judgement.route,
            destinations: judgement.destinations.iter().map(ToString::to_string).collect(),
            findings: judgement.findings.iter().map(|finding| finding.fingerprint.to_string()).collect(),
            are_values: judgement.findings.iter().all(|finding| finding.kind < Kind::Gap),
        }
    }
}

impl Grant {
    pub fn described(&self) -> String {
        let to = Vec::from_iter(self.item.destinations.iter().cloned()).join(" and ");
        format!(
            "{} by {}{}{to}",
            crate::report::counted(self.item.findings.len(), "finding"),
            self.item.route.name(),
            if to.is_empty() { "" } else { " to " }
        )
    }

    fn claim(&self, layer: Layer, context: &Context) -> bool {
        let (name, holder) = match layer {
            Layer::Shim => (format!("used-{}-shim", self.nonce), nonce()),
            Layer::Hook(call) => (format!("used-{}-hook", self.nonce), call.map_or_else(nonce, String::from)),
        };
        let is_spent = |note: &std::path::PathBuf| {
            note.to_string_lossy().ends_with("-shim")
                || matches!(layer, Layer::Hook(_)) && fs::read_to_string(note).is_ok_and(|by| by != holder)
        };
        if notes(context, &format!("used-{}-", self.nonce)).iter().any(is_spent) {
            return false;
        }
        // Every caller tries the places in one order, so two that share any cannot both win. The project's folder is
        // only for a caller that has no other.
        let (mut has_won, folders) = (false, state_folders(context));
        for folder in folders.iter().filter(|folder| !folder.ends_with(".looselips-guard.state")).chain(folders.last())
        {
            if has_won && Some(folder) == folders.last() && folder.ends_with(".looselips-guard.state")
                || has_won && fs::read_to_string(folder.join(&name)).is_ok_and(|by| by == holder)
            {
                continue;
            }
            match home::create_private_folder(folder).and_then(|()| fs::File::create_new(folder.join(&name))) {
                Ok(mut note) => has_won = note.write_all(holder.as_bytes()).is_ok(),
                Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists || !folder.is_dir() => {}
                Err(_) if fs::read_to_string(folder.join(&name)).is_ok_and(|by| by == holder) => has_won = true,
                Err(_) => return false,
            }
        }
        has_won
    }
}

/// Uses up the grants that cover all of `refused`, if there are any, and says whether there were.
pub fn redeem(refused: &[&Judgement], layer: Layer, context: &Context) -> bool {
    let (grants, pass) = (grants().unwrap_or_default(), context.text(PASS_VARIABLE).unwrap_or("none"));
    let mut needed: Vec<Vec<&Grant>> = Vec::new();
    for mut item in refused.iter().map(|judgement| Item::of(judgement)) {
        let fitting: Vec<&Grant> =
            grants.iter().filter(|grant| item.destinations.is_subset(&grant.item.destinations)).collect();
        item.findings.retain(|finding| {
            !fitting.iter().any(|grant| grant.expires.is_none() && grant.item.findings.contains(finding))
        });
        let has_pass = |grant: &Grant| {
            !grant.needs_pass || matches!(layer, Layer::Shim) && grant.nonce.split('-').next() == Some(pass)
        };
        let covers = |grant: &&Grant| {
            grant.item.route == item.route && item.findings.is_subset(&grant.item.findings) && has_pass(grant)
        };
        needed.extend((!item.findings.is_empty()).then(|| fitting.into_iter().filter(covers).collect()));
    }
    // None is used up unless there is one for every send.
    needed.iter().all(|candidates| !candidates.is_empty())
        && needed.iter().all(|candidates| candidates.iter().any(|grant| grant.claim(layer, context)))
}

/// Those that have not expired.
pub fn grants() -> anyhow::Result<Vec<Grant>> {
    let path = home::path(FILE)?;
    let parse = |json: Vec<u8>| {
        serde_json::from_slice::<Vec<Grant>>(&json).with_context(|| format!("{} is damaged", path.display()))
    };
    let mut grants = home::read_if_present(&path)?.map_or(Ok(Vec::new()), parse)?;
    grants.retain(|grant| grant.expires.is_none_or(|expires| expires > now()));
    Ok(grants)
}

pub fn change_grants(change: impl FnOnce(&mut Vec<Grant>)) -> anyhow::Result<()> {
    let _lock = home::lock(&home::path("")?)?;
    let mut grants = grants()?;
    change(&mut grants);
    home::write_atomically(&home::path(FILE)?, &serde_json::to_vec_pretty(&grants)?)
}
