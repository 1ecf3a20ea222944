//! Findings, destinations and config in, verdict out. Nothing here reads anything.

mod sign_in;

pub use sign_in::SignIn;

use crate::config::Config;
use crate::model::destination::{Destination, Reach};
use crate::model::effect::Route;
use crate::model::finding::{Finding, Kind, Verdict};

/// Why something may go where it is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    RouteOff,
    Local,
    Trusted,
    SignsIn,
    /// It is only added or committed, in a repository that is about to be deleted.
    Throwaway,
}

/// One send, judged.
#[derive(Clone)]
pub struct Judgement {
    pub route: Route,
    pub destinations: Vec<Destination>,
    /// What stands against it.
    pub findings: Vec<Finding>,
    pub passed: Vec<(Finding, Leave)>,
    /// Why nothing was looked at, if nothing was.
    pub unexamined: Option<Leave>,
    /// What it would send, by name. Only `explain` asks for this.
    pub contents: Vec<String>,
    /// The step of a shell command that it is about.
    pub command: String,
    /// The configs that had a say, and what they say about the outcome.
    pub config: Option<Config>,
    pub is_shadow: bool,
    pub logs_allowed: bool,
    /// A shim is going to judge the same call.
    pub is_checked_again: bool,
}

impl Judgement {
    pub fn new(route: Route, destinations: Vec<Destination>) -> Self {
        Self {
            route,
            destinations,
            findings: Vec::new(),
            passed: Vec::new(),
            unexamined: None,
            contents: Vec::new(),
            command: String::new(),
            config: None,
            is_shadow: false,
            logs_allowed: false,
            is_checked_again: false,
        }
    }

    pub fn under(self, config: &Config) -> Self {
        Self {
            config: Some(config.clone()),
            is_shadow: config.is_shadow(),
            logs_allowed: config.logs_allowed(),
            ..self
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Allow)
    }

    /// Sorts findings into those that may go to every destination, and those that may not.
    pub fn weigh(&mut self, findings: Vec<Finding>, config: &Config, sign_in: &SignIn) {
        let standings: Vec<_> =
            self.destinations.iter().map(|destination| (destination, standing(config, destination))).collect();
        for finding in findings {
            let leave = |(destination, standing): &(&Destination, Option<Leave>)| {
                match standing {
                    Some(Leave::Trusted) if finding.kind == Kind::Credential && self.route.reaches_repository() => None,
                    standing => *standing,
                }
                .or_else(|| sign_in.allows(&finding, destination).then_some(Leave::SignsIn))
            };
            match standings.iter().map(leave).collect::<Option<Vec<_>>>().and_then(|leaves| leaves.first().copied()) {
                Some(leave) => self.passed.push((finding, leave)),
                None => self.findings.push(finding),
            }
        }
        self.findings.sort_by_key(|finding| finding.kind == Kind::Gap);
    }
}

/// Why a send needs no look, if it needs none.
pub fn leave_for_all(config: &Config, route: Route, destinations: &[Destination]) -> Option<Leave> {
    let is_free = |leave: &Leave| *leave == Leave::Local || !route.reaches_repository();
    let leaves: Option<Vec<Leave>> =
        destinations.iter().map(|destination| standing(config, destination).filter(is_free)).collect();
    if config.route_is_on(route) { leaves?.first().copied() } else { Some(Leave::RouteOff) }
}

/// The size limit is meant for data that comes into a repository or is copied to a server.
pub fn size_limit(config: &Config, route: Route) -> Option<u64> {
    matches!(route, Route::GitAdd | Route::GitCommit | Route::Scp).then(|| config.size_limit())
}

fn standing(config: &Config, destination: &Destination) -> Option<Leave> {
    match destination.reach {
        Reach::Local if config.trusts_local() => Some(Leave::Local),
        _ => config.trusts(destination).then_some(Leave::Trusted),
    }
}
