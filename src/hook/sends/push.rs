//! A push that comes after other git steps. It is taken to send all that they take in or name.

use std::ffi::OsString;

use super::sources::Sender;
use crate::check::{self, Check};
use crate::config::Judged;
use crate::git::{Repo, plan};
use crate::hook::call::Call;
use crate::hook::follow::Disk;
use crate::hook::repository::{GitStep, Refs, TodaysPush};
use crate::model::effect::{Force, Outbound, Push, PushedRefs, Route, Source};
use crate::model::finding::{Finding, Place};
use crate::model::hazard::Guard;
use crate::shell::Value;
use crate::sys::bytes;
use crate::sys::errors::Harmless;

/// Stands for a revision that is not known. No remote has these names, so nothing is taken to be replaced there.
const EVERY_BRANCH: [&str; 2] = ["HEAD:refs/earlier/HEAD", "refs/heads/*:refs/earlier/*"];

const SHIM_ASKS_AGAIN: &str = "the shim asks again when the push runs";

#[derive(Default)]
pub struct History {
    refs: Refs,
    taken_in: Vec<Source>,
    /// The revisions that have been merged, and those from which only files have been taken so far.
    merged: Vec<Value>,
    taken_from: Vec<Value>,
    /// Whether branches have moved, here or on a remote, in ways that are not followed.
    has_unknown_moves: bool,
}

impl History {
    pub fn take_in(&mut self, send: Outbound) {
        if matches!(send.route, Route::GitAdd | Route::GitCommit) {
            self.taken_in.extend(send.sources);
        }
    }

    pub fn note(&mut self, step: &GitStep, sender: &Sender) {
        let revisions = step.words.iter().flat_map(|word| self.refs.name(word).replace(b"..", &" ".into()).split(b" "));
        let revisions: Vec<Value> = revisions.collect();
        match (&*step.command, step.verb()) {
            ("merge" | "cherry-pick" | "rebase" | "revert", _) | ("pull", [b'.' | b'/', ..]) => {
                self.merged.extend(revisions)
            }
            ("checkout", _) if step.words.len() + step.paths.len() > 1 => {
                self.taken_from.extend(revisions.into_iter().take(1))
            }
            ("restore", _) => self.taken_from.extend(step.options.value(&["-s", "--source"]).cloned()),
            ("stash", b"pop" | b"apply") => {
                self.taken_from.push(step.words.get(1).cloned().unwrap_or("refs/stash".into()))
            }
            // What a reset takes off the branch may be committed again.
            ("reset", _) if !step.options.has(&["--hard"]) && step.lone_revision().is_some() => {
                self.taken_from.push(self.refs.revision(&"HEAD".into()))
            }
            ("commit", _) => self.merged.append(&mut self.taken_from),
            _ => {}
        }
        if matches!(&*step.command, "tag" | "notes" | "merge") {
            let files =
                step.options.values(&["-F", "--file"]).into_iter().map(|file| sender.call.step.content_of(file));
            let messages = step.options.values(&["-m", "--message"]).into_iter().cloned().chain(files);
            self.taken_in.extend(messages.flat_map(|message| Sender::content("an earlier step's message", &message)));
        }
        self.has_unknown_moves |= matches!(&*step.command, "merge" | "rebase" | "pull" | "push");
        self.refs.note(step);
    }

    /// The shim would object too, but only the hook can put the question to the user.
    pub fn force_push_hazard(&self, push: &Push, call: &Call) -> Option<Judged> {
        if !push.may_drop_commits() || self.has_unknown_moves {
            return None;
        }
        let push = self.refs.push_in_todays_terms(push, call)?.push;
        let (sends, force) = plan::sends(&push).ok_because(SHIM_ASKS_AGAIN)?;
        let asked = sends.iter().map(|send| check::force_push::known_hazards(send, force).ok_because(SHIM_ASKS_AGAIN));
        let hazards = asked.flatten().flatten().collect();
        let mut judged = check::hazards::judged(hazards, &push.call.context)?;
        judged.judgement.is_checked_again = true;
        Some(judged)
    }

    pub fn judge_push(&self, typed: &Push, call: &Call, check: &Check) -> Vec<Judged> {
        let not_yet_known =
            || vec![check::refusal(Route::GitPush, Finding::not_yet_known(Place::named("what is pushed")))];
        let Some(TodaysPush { push, mut also, mut lacks_refs }) = self.refs.push_in_todays_terms(typed, call) else {
            return not_yet_known();
        };
        match Repo::open(&push.call).ok_because("the check opens it again, and gives the cause") {
            Some(None) if call.step.disk > Disk::AsNow => return not_yet_known(),
            // A step that is not followed may make the branch.
            Some(Some(repo)) if call.step.disk == Disk::FilesChanged && !typed.may_drop_commits() => {
                lacks_refs |= push.refspecs.iter().any(|refspec| is_missing(&repo, refspec))
            }
            _ => {}
        }
        let mut judgements = check.judge_planned(&push, &self.taken_in);
        if lacks_refs && typed.may_drop_commits() && typed.force != Force::WithLease {
            let reason = "what it would drop is not known beforehand; run it by itself, with the branch spelled out";
            judgements.extend(check::hazards::judged(vec![Guard::ForcePush.asks("`git push`", reason)], check.context));
        }
        also.extend(self.merged.iter().map(|revision| revision.clone().followed_by(":refs/earlier/merged")));
        let mut refspecs: Vec<OsString> =
            also.iter().filter_map(Value::known).map(|known| bytes::os(known).into()).collect();
        if lacks_refs || refspecs.len() < also.len() {
            refspecs.extend(EVERY_BRANCH.map(OsString::from));
        }
        if !refspecs.is_empty() && push.refs != PushedRefs::Deleted {
            judgements.extend(check.judge_planned(
                &Push { refspecs, refs: PushedRefs::Named, tags: false, force: Force::No, ..push },
                &[],
            ));
        }
        judgements
    }
}

fn is_missing(repo: &Repo, refspec: &OsString) -> bool {
    let source = refspec.as_encoded_bytes().split(|byte| *byte == b':').next().unwrap_or_default();
    repo.id_of(&String::from_utf8_lossy(source)).ok_because("more is then judged").flatten().is_none()
}
