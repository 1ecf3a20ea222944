//! Saves the only copies that a call is about to destroy. What cannot be saved becomes a question.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;

use bstr::ByteSlice;

use crate::config::{self, Config};
use crate::hook::hazard::only_copies::OnlyCopies;
use crate::hook::hazard::targets::Target;
use crate::model::hazard::{Guard, Hazard};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::files::resolved;
use crate::sys::text::{counted, printable};
use crate::undo::save_paths;
use crate::undo::saved::{LeftOut, Saved, Why};

#[derive(Default)]
pub struct Outcome {
    saved: Option<Saved>,
    project: PathBuf,
    /// Why something was not saved.
    failure: Option<Hazard>,
}

/// Gives up at `deadline`, so that there is still time to ask.
pub fn save(mut targets: Vec<Target>, config: Option<&Config>, context: &Context, deadline: Instant) -> Outcome {
    let is_on = |guard: Guard| {
        config.is_none_or(|config| config.strictest(true, |settings| settings.guards.get(&guard).copied()))
    };
    targets.retain(|target| is_on(target.guard));
    let Some(first) = targets.first() else { return Outcome::default() };
    let too_slow = unsaved(first, "there is too much to save in time");
    let home = resolved(Path::new(context.var("HOME").unwrap_or("/nonexistent".as_ref())));
    let project = config::agents_folder(context, &home);

    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        sender.send(save_now(&targets, project)).ignore_because("the user has been asked instead");
    });
    let outcome = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    outcome.ok_because("the user is then asked").unwrap_or(Outcome { failure: Some(too_slow), ..Outcome::default() })
}

/// `targets` is not empty.
fn save_now(targets: &[Target], project: PathBuf) -> Outcome {
    let (mut copies, mut failure) = (OnlyCopies::default(), None);
    for target in targets {
        if let Err(cause) = copies.add(target) {
            failure = Some(unsaved(target, &format!("{cause:#}")));
        }
    }
    let doomed = copies.into_doomed();
    let Some(first) = doomed.first() else { return Outcome { failure, ..Outcome::default() } };
    let target_of = |file: &Path| targets.iter().find(|target| file.starts_with(&target.path)).unwrap_or(&targets[0]);
    let program = &target_of(&first.path).program;
    match save_paths(&project, if program.is_empty() { "a write" } else { program }, &doomed) {
        Ok(attempt) => {
            if let Some(file) = attempt.left_out.first() {
                let target = target_of(&project.join(crate::sys::bytes::path(&file.path)));
                failure = Some(unsaved(target, &why_left_out(file, attempt.left_out.len() - 1)));
            }
            Outcome { saved: attempt.saved, project, failure }
        }
        Err(cause) => {
            Outcome { saved: None, project, failure: Some(unsaved(target_of(&first.path), &format!("{cause:#}"))) }
        }
    }
}

impl Outcome {
    pub fn question(&mut self) -> Option<Hazard> {
        self.failure.take()
    }

    /// What to tell the agent. It names no file, since a name may be one that redaction keeps from the model.
    pub fn note(&self) -> Option<String> {
        let mut lines = Vec::new();
        if let Some(saved) = &self.saved {
            let folder = printable(&self.project.to_string_lossy());
            lines.push(format!(
                "looselips: saved uncommitted files that this may destroy; `looselips undo {}` in {folder} brings them back.",
                saved.id
            ));
        }
        if self.failure.is_some() {
            lines.push("looselips: not all that this may destroy could be saved.".into());
        }
        if lines.is_empty() { None } else { Some(lines.join("\n")) }
    }

    /// For a call that will not run after all.
    pub fn discard(self) {
        if let Some(saved) = self.saved {
            saved.remove();
        }
    }
}

fn unsaved(target: &Target, cause: &str) -> Hazard {
    let advice = if target.pattern.is_some() { "; name the files, if fewer are meant" } else { "" };
    let reason = format!("this may destroy the only copy of work there, which cannot be saved: {cause}{advice}");
    Hazard { program: target.program.clone(), ..target.guard.asks(target.path.display(), reason) }
}

fn why_left_out(file: &LeftOut, others: usize) -> String {
    let why = match &file.why {
        Why::TooLarge => format!("{} is too large", file.path.as_bstr()),
        Why::Failed(cause) => format!("{}: {cause:#}", file.path.as_bstr()),
    };
    if others == 0 { why } else { format!("{why} (and {})", counted(others, "other file")) }
}
