//! A refusal leaves a request. The user may turn it into a grant, which lets exactly that through.
//!
//! Grants are only ever in `~/.looselips`, where a sandboxed agent cannot write. That one has been used is noted
//! wherever the caller can write, by creating a file that only one of many racing callers can create.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};

use super::notes::{self, Note};
use super::now;
use crate::model::effect::Route;
use crate::model::finding::{Fingerprint, Kind};
use crate::policy::Judgement;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::home;
use crate::sys::random::nonce;

const REQUEST_LASTS: i64 = 24 * 3600;
pub const GRANT_MINUTES: i64 = 30;
const FILE: &str = "approvals.json";
/// Carries a yes in a host's prompt to the shim, in the environment of the one command that it was given for.
pub const PASS_VARIABLE: &str = "LOOSELIPS_PASS";

#[derive(Serialize, Deserialize, Clone)]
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
    pub fn of(refused: &[&Judgement], summary: String, folder: String) -> Self {
        let items: Vec<Item> = refused.iter().map(|judgement| Item::of(judgement)).collect();
        let id = Fingerprint::of(serde_json::json!(items).to_string().as_bytes()).to_string()[..8].into();
        Self { id, time: now(), folder: folder.into(), summary, items }
    }

    /// `masked_summary` has no terms in it, for the copy that a sandbox can only leave in the project.
    pub fn leave(&self, masked_summary: Option<String>, context: &Context) -> anyhow::Result<()> {
        for old in ["request-", "used-"].iter().flat_map(|prefix| notes::named(context, prefix)) {
            remove_if_expired(&old).ignore_because("the next refusal tries again");
        }
        let summary = masked_summary.unwrap_or("a call was refused, since the config could not be read.\n".into());
        let (content, packable) =
            (serde_json::to_vec(self)?, serde_json::to_vec(&Self { summary, folder: ".".into(), ..self.clone() })?);
        Note { name: &format!("request-{}", self.id), content: &content, packable: &packable }.write(context)
    }

    /// Those that have not expired, newest first.
    pub fn waiting(context: &Context) -> Vec<Self> {
        let read =
            |note: &Path| anyhow::Ok((note.metadata()?.modified()?, serde_json::from_slice::<Self>(&fs::read(note)?)?));
        let mut read: Vec<_> = notes::named(context, "request-")
            .iter()
            .filter_map(|note| read(note).ok_because("the call can be refused again, which leaves a new one"))
            .collect();
        // Of two copies, the one from the better place shows the terms.
        let mut seen = BTreeSet::new();
        read.retain(|(_, request)| request.time + REQUEST_LASTS > now() && seen.insert(request.id.clone()));
        read.sort_by_key(|(written, _)| std::cmp::Reverse(*written));
        read.into_iter().map(|(_, request)| request).collect()
    }

    pub fn may_last(&self) -> bool {
        self.items.iter().all(|item| item.are_values)
    }

    pub fn grant(&self, term: Term, context: &Context) -> anyhow::Result<()> {
        self.add_grants((term == Term::Once).then(|| now() + 60 * GRANT_MINUTES), None)?;
        notes::named(context, &format!("request-{}", self.id)).iter().try_for_each(fs::remove_file)?;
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
            crate::sys::text::counted(self.item.findings.len(), "finding"),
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
            note.to_string_lossy().ends_with("-shim") || matches!(layer, Layer::Hook(_)) && !is_held_by(note, &holder)
        };
        if notes::named(context, &format!("used-{}-", self.nonce)).iter().any(is_spent) {
            return false;
        }
        // Every caller tries the places in one order, so two that share any cannot both win.
        let mut has_won = false;
        for folder in notes::shared_folders() {
            match take(&folder, &name, &holder) {
                Claim::Won => has_won = true,
                Claim::Lost => return false,
                Claim::Unwritable => {}
            }
        }
        has_won || notes::project_folder(context).is_some_and(|folder| take(&folder, &name, &holder) == Claim::Won)
    }
}

#[derive(PartialEq)]
enum Claim {
    Won,
    Lost,
    Unwritable,
}

fn take(folder: &Path, name: &str, holder: &str) -> Claim {
    let note = folder.join(name);
    let create = || fs::File::create_new(&note)?.write_all(holder.as_bytes());
    match home::create_private_folder(folder).and_then(|()| create()) {
        Ok(()) => Claim::Won,
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists || !folder.is_dir() => Claim::Unwritable,
        Err(_taken) if is_held_by(&note, holder) => Claim::Won,
        Err(_taken) => Claim::Lost,
    }
}

fn is_held_by(note: &Path, holder: &str) -> bool {
    fs::read_to_string(note).ok_because("it then counts as another's").is_some_and(|by| by == holder)
}

fn remove_if_expired(note: &Path) -> anyhow::Result<()> {
    if SystemTime::now().duration_since(note.metadata()?.modified()?)?.as_secs() > REQUEST_LASTS as u64 {
        fs::remove_file(note)?;
    }
    Ok(())
}

/// Uses up the grants that cover all of `refused`, if there are any, and says whether there were.
pub fn redeem(refused: &[&Judgement], layer: Layer, context: &Context) -> bool {
    let grants = grants().ok_because("without approvals, the call is refused").unwrap_or_default();
    let pass = context.text(PASS_VARIABLE).unwrap_or("none");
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
