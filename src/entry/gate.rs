//! The last word on a call that has been judged: the stop, shadow mode, overrides and approvals, and the log of it.

use std::io::{BufRead, BufReader, Write};

use crate::config::Config;
use crate::effect::Context;
use crate::finding::{Finding, Fingerprint, Kind, mask};
use crate::hazard::Guard;
use crate::install::canary;
use crate::oversight::approvals::{self, Layer, Request, Term};
use crate::oversight::log::{self, Entry, Event, Noted};
use crate::oversight::{Caller, notify, switches};
use crate::policy::{Judgement, Verdict};
use crate::report;

pub const OVERRIDE: &str = "LOOSELIPS_GUARD_OK";

pub struct Gate<'a> {
    pub command: &'a str,
    pub context: &'a Context,
    pub layer: Layer<'a>,
    /// Whether a host will put a question to its user.
    pub may_ask: bool,
}

#[must_use]
pub enum Decision {
    Pass,
    Ask(String, Request),
    Refuse(String),
}

/// For a shim and its callbacks. If the call may not go on, this has said why on standard error.
pub fn lets_through(command: &str, judgements: &[Judgement]) -> bool {
    if judgements.is_empty() {
        return true;
    }
    let gate = Gate { command, context: &Context::of_this_process(), layer: Layer::Shim, may_ask: false };
    match gate.decide(judgements) {
        Decision::Pass => true,
        Decision::Ask(message, _) | Decision::Refuse(message) => {
            report::say(&message);
            false
        }
    }
}

impl Gate<'_> {
    pub fn decide(&self, judgements: &[Judgement]) -> Decision {
        let all: Vec<&Judgement> = judgements.iter().collect();
        if switches::is_stopped(self.context) {
            self.note(Event::Refused, "stopped", &all);
            return Decision::Refuse(format!(
                "looselips: refused `{}`: the user has stopped everything. Stop work, and wait for them.\n",
                self.command
            ));
        }
        let mut against: Vec<&Judgement> =
            judgements.iter().filter(|judgement| judgement.verdict() > Verdict::Allow).collect();
        // A person at a terminal knows what their own command destroys.
        against.retain(|judgement| judgement.route != crate::effect::Route::Hazard || self.caller() != Caller::User);
        if against.is_empty() {
            if judgements.iter().any(|judgement| judgement.logs_allowed) {
                self.note(Event::Allowed, "", &all);
            }
            return Decision::Pass;
        }
        let may_waive = |judgement: &&Judgement| !judgement.findings.iter().any(Guard::is_unwaivable);
        let (in_shadow, against): (Vec<_>, Vec<_>) =
            against.into_iter().partition(|judgement| judgement.is_shadow && may_waive(judgement));
        // A shim behind a hook would record the same call again.
        if !in_shadow.iter().all(|judgement| judgement.is_checked_again) {
            self.note(Event::Shadow, "", &in_shadow);
        }
        if against.is_empty() {
            return Decision::Pass;
        }
        let request = Request::of(&against, report::findings(self.command, &against), self.context);
        match self.way_through(&against, against.iter().all(may_waive), &request) {
            Some(_) if against.iter().all(|judgement| judgement.is_checked_again) => Decision::Pass,
            Some(event) => {
                self.note(event, &request.id, &against);
                Decision::Pass
            }
            None => self.object(&against, request),
        }
    }

    fn way_through(&self, against: &[&Judgement], may_waive: bool, request: &Request) -> Option<Event> {
        let caller = self.caller();
        if caller != Caller::Agent && self.context.text(OVERRIDE) == Some("1") {
            return Some(Event::Overridden);
        }
        if may_waive && switches::snooze_left(self.context).is_some() {
            report::say(&format!("looselips: snoozed, so this goes through:\n{}", request.summary));
            return Some(Event::Snoozed);
        }
        if approvals::redeem(against, self.layer, self.context) {
            return Some(Event::Redeemed);
        }
        match (caller == Caller::User).then(|| ask_at_terminal(request))?? {
            Term::ForGood => request.grant(Term::ForGood, self.context).ok().map(|()| Event::Approved),
            Term::Once => Some(Event::Approved),
        }
    }

    fn object(&self, against: &[&Judgement], request: Request) -> Decision {
        let asks = self.may_ask && against.iter().all(|judgement| judgement.verdict() == Verdict::Ask);
        let mut message = report::refusal(self.command, against, asks);
        let is_canary = self.context.var(canary::VARIABLE).is_some_and(|token| {
            against
                .iter()
                .flat_map(|judgement| &judgement.findings)
                .all(|finding| finding.fingerprint == Fingerprint::of(token.as_encoded_bytes()))
        });
        if is_canary {
            return Decision::Refuse(message);
        }
        if request.leave(self.context).is_ok() {
            message += &format!("The user can review it with `looselips approve {}`.\n", request.id);
        }
        let tried_override = self.context.var(OVERRIDE).is_some() && self.caller() == Caller::Agent;
        let entry = self.note(if asks { Event::Asked } else { Event::Refused }, &request.id, against);
        if tried_override {
            log::record(
                Entry { command: format!("{OVERRIDE}=1, from an agent"), findings: Vec::new(), ..entry.clone() },
                self.context,
            );
        }
        if !asks && self.caller() != Caller::User {
            // The refusal stands whether or not anyone hears of it.
            notify::announce(&report::log::announcement(&entry), self.context).ok();
        }
        if asks { Decision::Ask(message, request) } else { Decision::Refuse(message) }
    }

    fn caller(&self) -> Caller {
        if let Layer::Hook(_) = self.layer { Caller::Agent } else { Caller::of(self.context) }
    }

    /// Logs it, with every term and credential masked wherever it stands: in a file's name, a URL or a reason.
    fn note(&self, event: Event, id: &str, judgements: &[&Judgement]) -> Entry {
        const MOST: usize = 20;
        let findings = || judgements.iter().flat_map(|judgement| &judgement.findings);
        let is_private = |finding: &&Finding| {
            matches!(finding.kind, Kind::Term | Kind::Pattern) && finding.rule != Finding::GUARD_FILE
        };
        let scanner = Config::load(self.context).and_then(|mut config| {
            judgements
                .iter()
                .flat_map(|judgement| &judgement.configs)
                .filter_map(|file| file.parent())
                .try_for_each(|folder| config.search(folder))?;
            config.scanner(self.context)
        });
        // Without the terms, no text can be known to be free of them.
        let masked = |text: &str| match &scanner {
            Ok(scanner) => {
                scanner.masked(&text[..text.floor_char_boundary(2000)], |_| true).chars().take(300).collect()
            }
            Err(_) => "(withheld, since the config could not be read)".to_string(),
        };
        let noted = |finding: &Finding| Noted {
            kind: finding.kind,
            rule: if finding.kind == Kind::Pattern {
                "pattern".into()
            } else if scanner.is_ok() {
                masked(&finding.rule)
            } else {
                finding.rule.clone()
            },
            found: if is_private(&finding) { mask(finding.shown.as_bytes()) } else { masked(&finding.shown) },
            place: masked(&finding.place.to_string()),
        };
        let distinct = |all: Vec<String>| {
            all.into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().take(MOST).collect()
        };
        let config = |file: &std::path::PathBuf| {
            format!(
                "{} {}",
                masked(&file.to_string_lossy()),
                &Fingerprint::of(&std::fs::read(file).unwrap_or_default()).to_string()[..12]
            )
        };
        let entry = Entry {
            id: id.into(),
            folder: masked(&self.context.cwd.to_string_lossy()),
            routes: distinct(judgements.iter().map(|judgement| judgement.route.name().into()).collect()),
            destinations: distinct(
                judgements
                    .iter()
                    .flat_map(|judgement| &judgement.destinations)
                    .take(MOST)
                    .map(|to| masked(&to.to_string()))
                    .collect(),
            ),
            findings: findings().take(MOST).map(noted).collect(),
            configs: distinct(judgements.iter().flat_map(|judgement| &judgement.configs).map(config).collect()),
            ..Entry::new(event, self.caller(), if scanner.is_ok() { masked(self.command) } else { self.command.into() })
        };
        log::record(entry.clone(), self.context);
        entry
    }
}

/// Shows a request on the terminal itself, and reads the answer from there, never from a pipe.
pub fn ask_at_terminal(request: &Request) -> Option<Term> {
    let mut terminal = std::fs::File::options().read(true).write(true).open("/dev/tty").ok()?;
    // A job in the background would be suspended by reading.
    if rustix::termios::tcgetpgrp(&terminal).ok()? != rustix::process::getpgrp() {
        return None;
    }
    let choices =
        if request.may_last() { "[y]es, once / [a]lways, for these values there / [N]o" } else { "[y]es, once / [N]o" };
    let summary: Vec<String> = request.summary.lines().map(report::printable).collect();
    write!(terminal, "looselips: {}\nLet it through? {choices}: ", summary.join("\n")).ok()?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer).ok()?;
    match &*answer.trim().to_lowercase() {
        "y" | "yes" | "o" | "once" => Some(Term::Once),
        "a" | "always" if request.may_last() => Some(Term::ForGood),
        _ => None,
    }
}
