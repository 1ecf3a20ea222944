//! The last word on a call that has been judged: the stop, shadow mode, overrides and approvals, and the log of it.
//!
//! Whatever is said or kept about a call is made from its masked judgements.

use std::io::{BufRead, BufReader, Write};

use crate::install::canary;
use crate::model::effect::Route;
use crate::model::finding::Verdict;
use crate::model::hazard::Guard;
use crate::oversight::approvals::{self, Layer, Request, Term};
use crate::oversight::log::{self, Entry, Event};
use crate::oversight::{Caller, notify, switches};
use crate::policy::Judgement;
use crate::report::{self, Masker};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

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

/// A call, or the part of it that is objected to, in the form that may be shown.
struct Masked {
    masker: Masker,
    command: String,
    judgements: Vec<Judgement>,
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
        let against: Vec<&Judgement> = judgements.iter().filter(|judgement| self.objects_to(judgement)).collect();
        // A canary has no way through and leaves no record, so claiming to be one gains nothing.
        if self.context.var(canary::VARIABLE).is_some() && !against.is_empty() {
            let call = self.masked(&against);
            return Decision::Refuse(report::refusal(&call.command, &call.all(), false));
        }
        if let Some(reason) = self.reason_to_stop() {
            let call = self.masked(&all);
            self.note(Event::Refused, "stopped", &call);
            let reason = call.masker.text(&reason);
            return Decision::Refuse(format!("looselips: refused `{}`: {reason}\n", call.command));
        }
        if against.is_empty() {
            if judgements.iter().any(|judgement| judgement.logs_allowed) {
                self.note(Event::Allowed, "", &self.masked(&all));
            }
            return Decision::Pass;
        }
        let (in_shadow, against): (Vec<_>, Vec<_>) =
            against.into_iter().partition(|judgement| judgement.is_shadow && may_waive(judgement));
        // A shim behind a hook would record the same call again.
        if !in_shadow.iter().all(|judgement| judgement.is_checked_again) {
            self.note(Event::Shadow, "", &self.masked(&in_shadow));
        }
        if against.is_empty() {
            return Decision::Pass;
        }
        let call = self.masked(&against);
        let folder = call.masker.text(&self.context.cwd.to_string_lossy());
        let request = Request::of(&call.all(), report::findings(&call.command, &call.all()), folder);
        let Some(event) = self.way_through(&call, &request) else { return self.object(&call, request) };
        if !against.iter().all(|judgement| judgement.is_checked_again) {
            self.note(event, &request.id, &call);
        }
        Decision::Pass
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

    fn way_through(&self, call: &Masked, request: &Request) -> Option<Event> {
        let caller = self.caller();
        if caller != Caller::Agent && self.context.text(OVERRIDE) == Some("1") {
            return Some(Event::Overridden);
        }
        if call.judgements.iter().all(may_waive) && switches::snooze_left(self.context).is_some() {
            report::say(&format!("looselips: snoozed, so this goes through:\n{}", request.summary));
            return Some(Event::Snoozed);
        }
        if approvals::redeem(&call.all(), self.layer, self.context) {
            return Some(Event::Redeemed);
        }
        if caller != Caller::User {
            return None;
        }
        if ask_at_terminal(request)? == Term::ForGood
            && let Err(cause) = request.grant(Term::ForGood, self.context)
        {
            report::complain(&format!("it goes this once, since the approval cannot be kept: {cause:#}"));
        }
        Some(Event::Approved)
    }

    fn object(&self, call: &Masked, request: Request) -> Decision {
        let asks = self.may_ask && call.judgements.iter().all(|judgement| judgement.verdict() == Verdict::Ask);
        let mut message = report::refusal(&call.command, &call.all(), asks);
        let left = request.leave(call.masker.without_terms(&request.summary), self.context);
        if left.ok_because("the call is still refused, only with no id to approve").is_some() {
            message += &format!("The user can review it with `looselips approve {}`.\n", request.id);
        }
        let entry = self.note(if asks { Event::Asked } else { Event::Refused }, &request.id, call);
        if self.context.var(OVERRIDE).is_some() && self.caller() == Caller::Agent {
            let command = format!("{OVERRIDE}=1, from an agent");
            log::record(Entry { command, findings: Vec::new(), ..entry.clone() }, self.context);
        }
        if asks {
            return Decision::Ask(message, request);
        }
        if self.caller() != Caller::User {
            notify::announce(&report::log::announcement(&entry), self.context)
                .ignore_because("the refusal stands whether or not anyone hears of it");
        }
        Decision::Refuse(message)
    }

    fn caller(&self) -> Caller {
        if let Layer::Hook(_) = self.layer { Caller::Agent } else { Caller::of(self.context) }
    }

    fn masked(&self, judgements: &[&Judgement]) -> Masked {
        let masker = Masker::of(self.context, judgements);
        let judgements = judgements.iter().map(|judgement| masker.judgement(judgement)).collect();
        Masked { command: masker.text(self.command), judgements, masker }
    }

    fn note(&self, event: Event, id: &str, call: &Masked) -> Entry {
        let entry = Entry { id: id.into(), ..Entry::new(event, self.caller(), call.command.clone()) };
        let entry = report::entry::about(entry, &call.judgements, &self.context.cwd, &call.masker);
        log::record(entry.clone(), self.context);
        entry
    }
}

impl Masked {
    fn all(&self) -> Vec<&Judgement> {
        self.judgements.iter().collect()
    }
}

fn may_waive(judgement: &Judgement) -> bool {
    !judgement.findings.iter().any(Guard::is_unwaivable)
}

/// Shows a request on the terminal itself, and reads the answer from there, never from a pipe.
pub fn ask_at_terminal(request: &Request) -> Option<Term> {
    let answer = prompt(request).ok_because("no answer is a no")?;
    match &*answer.trim().to_lowercase() {
        "y" | "yes" | "o" | "once" => Some(Term::Once),
        "a" | "always" if request.may_last() => Some(Term::ForGood),
        _ => None,
    }
}

fn prompt(request: &Request) -> anyhow::Result<String> {
    let mut terminal = std::fs::File::options().read(true).write(true).open("/dev/tty")?;
    let is_in_foreground = rustix::termios::tcgetpgrp(&terminal)? == rustix::process::getpgrp();
    anyhow::ensure!(is_in_foreground, "a job in the background would be suspended by reading");
    let choices =
        if request.may_last() { "[y]es, once / [a]lways, for these values there / [N]o" } else { "[y]es, once / [N]o" };
    let summary: Vec<String> = request.summary.lines().map(crate::sys::text::printable).collect();
    write!(terminal, "looselips: {}\nLet it through? {choices}: ", summary.join("\n"))?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    Ok(answer)
}
