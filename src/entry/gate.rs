//! The last word on a call that has been judged: the stop, shadow mode, overrides and approvals, and the log of it.
//!
//! Whatever is said or kept about a call is masked first.

use std::io::{BufRead, BufReader, Write};

use crate::config::Judged;
use crate::install::canary;
use crate::model::destination::Destination;
use crate::model::effect::Route;
use crate::model::finding::Verdict;
use crate::model::hazard::Guard;
use crate::model::judgement::Judgement;
use crate::model::log::{Entry, EntryKind};
use crate::oversight::approvals::{self, Checkpoint, Request, Validity};
use crate::oversight::{Caller, log, notify, switches};
use crate::report::{self, MaskedCall};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::text::printable;

pub const OVERRIDE: &str = "LOOSELIPS_GUARD_OK";

pub struct Gate<'a> {
    pub command: &'a str,
    pub context: &'a Context,
    pub checkpoint: Checkpoint<'a>,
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
pub fn lets_through(command: &str, judged: &[Judged]) -> bool {
    if judged.is_empty() {
        return true;
    }
    let gate = Gate { command, context: &Context::of_this_process(), checkpoint: Checkpoint::Shim, may_ask: false };
    match gate.decide(judged) {
        Decision::Pass => true,
        Decision::Ask(message, _) | Decision::Refuse(message) => {
            report::say(&message);
            false
        }
    }
}

impl Gate<'_> {
    pub fn decide(&self, judged: &[Judged]) -> Decision {
        let all: Vec<&Judged> = judged.iter().collect();
        let objections: Vec<&Judged> = judged.iter().filter(|judged| self.objects_to(&judged.judgement)).collect();
        // A canary has no way through and leaves no record, so claiming to be one gains nothing.
        let is_canary = self.context.var(canary::VARIABLE).is_some();
        if is_canary && !objections.is_empty() {
            return Decision::Refuse(self.masked(&objections).refusal());
        }
        if let Some(reason) = self.reason_to_stop() {
            let call = self.masked(&all);
            if !is_canary {
                self.record(EntryKind::Refused, "stopped", &call);
            }
            return Decision::Refuse(call.refusal_because(&reason));
        }
        if objections.is_empty() {
            if all.iter().any(|judged| judged.judgement.logs_allowed) {
                self.record(EntryKind::Allowed, "", &self.masked(&all));
            }
            return Decision::Pass;
        }
        let (in_shadow, enforced): (Vec<&Judged>, Vec<&Judged>) =
            objections.into_iter().partition(|judged| judged.judgement.is_shadow && may_waive(&judged.judgement));
        if !is_left_to_shim(&in_shadow) {
            self.record(EntryKind::Shadow, "", &self.masked(&in_shadow));
        }
        if enforced.is_empty() { Decision::Pass } else { self.enforce(&enforced) }
    }

    /// A person at a terminal knows what their own command destroys.
    fn objects_to(&self, judgement: &Judgement) -> bool {
        judgement.verdict() > Verdict::Allow && (judgement.route != Route::Hazard || self.caller() != Caller::User)
    }

    fn reason_to_stop(&self) -> Option<String> {
        match switches::is_stopped(self.context) {
            Ok(false) => None,
            Ok(true) => Some("the user has stopped everything. Stop work, and wait for them.".into()),
            Err(cause) => {
                Some(format!("cannot tell if the user has stopped everything: {cause:#}. Stop and ask them."))
            }
        }
    }

    fn enforce(&self, objections: &[&Judged]) -> Decision {
        let call = self.masked(objections);
        let unmasked: Vec<&Judgement> = objections.iter().map(|judged| &judged.judgement).collect();
        let mask = |destination: &Destination| call.masker.destination(destination);
        let folder = call.masker.text(&self.context.cwd.to_string_lossy());
        let request = Request::of(&unmasked, mask, call.summary(), folder);

        if let Some(way) = self.way_through(&unmasked, &request) {
            if !is_left_to_shim(objections) {
                self.record(way, &request.id, &call);
            }
            return Decision::Pass;
        }
        if self.may_ask && unmasked.iter().all(|judgement| judgement.verdict() == Verdict::Ask) {
            let question = call.question() + &self.offer_approval(&call, &request);
            self.record_objection(EntryKind::Asked, &request, &call);
            return Decision::Ask(question, request);
        }
        let refusal = call.refusal() + &self.offer_approval(&call, &request);
        let entry = self.record_objection(EntryKind::Refused, &request, &call);
        if self.caller() != Caller::User {
            notify::announce(&report::log::announcement(&entry), self.context)
                .ignore_because("the refusal stands whether or not anyone hears of it");
        }
        Decision::Refuse(refusal)
    }

    /// How the user has let the call through, if they have.
    fn way_through(&self, objections: &[&Judgement], request: &Request) -> Option<EntryKind> {
        let caller = self.caller();
        if caller != Caller::Agent && self.context.text(OVERRIDE) == Some("1") {
            return Some(EntryKind::Overridden);
        }
        if objections.iter().copied().all(may_waive) && switches::snooze_left(self.context).is_some() {
            report::say(&format!("looselips: snoozed, so this goes through:\n{}", request.summary));
            return Some(EntryKind::Snoozed);
        }
        if approvals::redeem(objections, self.checkpoint, self.context) {
            return Some(EntryKind::Redeemed);
        }
        if caller != Caller::User {
            return None;
        }
        let validity = ask_at_terminal(request)?;
        if validity == Validity::ForGood
            && let Err(cause) = request.grant(validity, self.context)
        {
            report::complain(&format!("it goes this once, since the approval cannot be kept: {cause:#}"));
        }
        Some(EntryKind::Approved)
    }

    /// Saves the request, and returns the line that says how to review it.
    fn offer_approval(&self, call: &MaskedCall, request: &Request) -> String {
        let saved = request.save(|text| call.masker.without_terms(text), self.context);
        match saved.ok_because("the call is still refused, only with no id to approve") {
            Some(()) => format!("The user can review it with `looselips approve {}`.\n", request.id),
            None => String::new(),
        }
    }

    /// An agent's try at the override gets an entry of its own.
    fn record_objection(&self, kind: EntryKind, request: &Request, call: &MaskedCall) -> Entry {
        let entry = self.record(kind, &request.id, call);
        if self.context.var(OVERRIDE).is_some() && self.caller() == Caller::Agent {
            let command = format!("{OVERRIDE}=1, from an agent");
            log::record(Entry { command, findings: Vec::new(), ..entry.clone() }, self.context);
        }
        entry
    }

    fn record(&self, kind: EntryKind, id: &str, call: &MaskedCall) -> Entry {
        let blank = Entry { id: id.into(), ..log::entry(kind, self.caller(), String::new()) };
        let entry = report::entry::about(call, &self.context.cwd, blank);
        log::record(entry.clone(), self.context);
        entry
    }

    fn caller(&self) -> Caller {
        match self.checkpoint {
            Checkpoint::Hook(_) => Caller::Agent,
            Checkpoint::Shim => Caller::of(self.context),
        }
    }

    fn masked(&self, judged: &[&Judged]) -> MaskedCall {
        MaskedCall::of(self.command, judged, self.context)
    }
}

/// Whether shadow mode or a snooze may let it through.
fn may_waive(judgement: &Judgement) -> bool {
    !judgement.findings.iter().any(Guard::is_unwaivable)
}

/// Whether a shim behind the hook is going to record all of these, so that the hook need not.
fn is_left_to_shim(judged: &[&Judged]) -> bool {
    judged.iter().all(|judged| judged.judgement.is_checked_again)
}

/// Shows a request on the terminal itself, and reads the answer from there, never from a pipe.
pub fn ask_at_terminal(request: &Request) -> Option<Validity> {
    let answer = prompt(request).ok_because("no answer is a no")?;
    match &*answer.trim().to_lowercase() {
        "y" | "yes" | "o" | "once" => Some(Validity::Once),
        "a" | "always" if request.may_last() => Some(Validity::ForGood),
        _ => None,
    }
}

fn prompt(request: &Request) -> anyhow::Result<String> {
    let mut terminal = std::fs::File::options().read(true).write(true).open("/dev/tty")?;
    let is_in_foreground = rustix::termios::tcgetpgrp(&terminal)? == rustix::process::getpgrp();
    anyhow::ensure!(is_in_foreground, "a job in the background would be suspended by reading");
    let choices =
        if request.may_last() { "[y]es, once / [a]lways, for these values there / [N]o" } else { "[y]es, once / [N]o" };
    let summary: Vec<String> = request.summary.lines().map(printable).collect();
    write!(terminal, "looselips: {}\nLet it through? {choices}: ", summary.join("\n"))?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    Ok(answer)
}
