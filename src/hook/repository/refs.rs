//! Where the earlier steps of a command leave the checked-out branch, and the branches and tags that they make.

use std::ffi::OsString;

use super::GitStep;
use crate::git::Repo;
use crate::hook::call::Call;
use crate::model::effect::{GitCall, Push, PushedRefs};
use crate::shell::{Unknown, Value};
use crate::sys::bytes;
use crate::sys::errors::Harmless;

const NEW_BRANCH: &[&str] = &["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"];
/// A refspec that only excludes, and matches nothing.
const NO_REF: &[u8] = b"^refs/none";
const RENAMING: &[&str] = &["-m", "-M", "--move"];
/// With one of these, `branch` and `tag` make no ref.
#[rustfmt::skip]
const NOT_MAKING: &[&str] = &[
    "-l", "--list", "-d", "-D", "--delete", "-r", "-v", "-n", "--contains", "--no-contains", "--merged", "--no-merged",
    "--points-at", "-u", "--set-upstream-to", "--unset-upstream", "--edit-description",
];

/// Each revision here is in today's terms.
#[derive(Default)]
pub struct Refs {
    /// The branch that will be checked out, if that is another than now, and the one before it.
    branch: Option<Value>,
    previous: Option<Value>,
    /// The commit that will be checked out, or that new commits will follow.
    tip: Option<Value>,
    /// The full names of new branches and tags, each with its revision.
    pub made: Vec<(Value, Value)>,
    /// The names that branches have lost.
    pub renamed: Vec<Value>,
    /// The settings and remotes that have been added, as `-c` options.
    settings: Vec<OsString>,
}

pub struct TodaysPush {
    pub push: Push,
    /// The refspecs of the new refs that it takes without naming them.
    pub also: Vec<Value>,
    /// Whether it names refs that are not known, which `push` leaves out.
    pub lacks_refs: bool,
}

impl Refs {
    pub fn note(&mut self, step: &GitStep) {
        let (has, head) = (|names| step.options.has(names), Value::from("HEAD"));
        match (&*step.command, &step.words[..]) {
            ("commit", _) if has(&["--amend"]) => self.tip = Some(self.revision(&"HEAD^".into())),
            ("reset", _) if let Some(revision) = step.lone_revision() => self.tip = Some(self.revision(revision)),
            ("checkout" | "switch", [name, start @ ..]) if has(NEW_BRANCH) => {
                let from_nothing = has(&["--orphan"]).then(|| Unknown::Anything.into());
                let start = from_nothing.unwrap_or_else(|| self.revision(start.first().unwrap_or(&head)));
                self.make("heads", name, start.clone());
                self.switch(step, name.clone(), start);
            }
            ("checkout" | "switch", _) if let Some(name) = step.lone_revision() => {
                self.switch(step, self.name(name), self.revision(name))
            }
            ("branch" | "tag", _) if has(NOT_MAKING) => {}
            ("branch", [name]) if has(RENAMING) => self.switch(step, name.clone(), self.revision(&head)),
            ("branch", [old, new]) if has(RENAMING) || has(&["-c", "-C", "--copy"]) => {
                self.make("heads", new, self.revision(old));
                self.renamed.extend(has(RENAMING).then(|| old.clone()));
            }
            ("branch", [name, at @ ..]) if !has(&["-a"]) => {
                self.make("heads", name, self.revision(at.last().unwrap_or(&head)))
            }
            ("tag", [name, at @ ..]) => self.make("tags", name, self.revision(at.last().unwrap_or(&head))),
            ("remote", [verb, name, url, ..]) if verb == "add" => self.set(format!("remote.{name}.url={url}")),
            ("remote", [verb, name, url, ..]) if verb == "set-url" => self.set(format!("remote.{name}.pushurl={url}")),
            ("config", [key, value]) if key.beginning().contains(&b'.') => self.set(format!("{key}={value}")),
            _ => {}
        }
    }

    /// After `git switch -c fix main`, `git push origin HEAD` becomes `git push origin main:fix`.
    ///
    /// Nothing, if its repository or its remote is not known.
    pub fn push_in_todays_terms(&self, typed: &Push, call: &Call) -> Option<TodaysPush> {
        let mut git = typed.call.clone();
        git.options.splice(..0, self.settings.iter().cloned());
        let mut push = Push { call: call.git(&git)?, ..typed.clone() };
        if push.remote.iter().chain(&push.recurse_submodules).any(|word| call.value(word).known().is_none()) {
            return None;
        }
        let mut refspecs: Vec<Value> = typed.refspecs.iter().map(|refspec| call.value(refspec)).collect();
        if refspecs.is_empty() && self.tip.is_some() && push.refs == PushedRefs::Named && !push.tags {
            refspecs.push("HEAD".into());
        }
        if push.refs != PushedRefs::Deleted {
            refspecs = refspecs.iter().map(|refspec| self.refspec(refspec, &push.call)).collect();
        }
        // With no refspec at all, git would push the checked-out branch.
        let spelled = |refspec: &Value| bytes::os(refspec.known().unwrap_or(NO_REF)).into();
        push.refspecs = refspecs.iter().map(spelled).collect();
        let takes = |name: &Value| match push.refs {
            PushedRefs::Mirror => true,
            _ if name.beginning().starts_with(b"refs/tags/") => push.tags || push.follow_tags == Some(true),
            refs => refs == PushedRefs::Branches,
        };
        let made = self.made.iter().filter(|(name, _)| takes(name));
        let also = made.map(|(name, revision)| revision.clone().followed_by(&format!(":{name}"))).collect();
        Some(TodaysPush { push, also, lacks_refs: refspecs.iter().any(|refspec| refspec.known().is_none()) })
    }

    fn refspec(&self, typed: &Value, git: &GitCall) -> Value {
        let plain = typed.after(usize::from(typed.beginning().starts_with(b"+")));
        let (source, target) =
            plain.split_once(b':').map_or((plain.clone(), None), |(source, target)| (source.into(), Some(target)));
        let revision = self.revision(&source);
        if revision == source && (source != *"HEAD" || self.tip.is_none()) {
            return plain;
        }
        let as_tag = Value::from("refs/tags/").followed_by(source.clone());
        let own_name = if source == *"HEAD" {
            self.branch(git)
        } else {
            self.made.iter().any(|(name, _)| *name == as_tag).then_some(as_tag)
        };
        revision.followed_by(":").followed_by(target.or(own_name).unwrap_or(source))
    }

    /// The branch that will be checked out, if any.
    pub fn branch(&self, git: &GitCall) -> Option<Value> {
        let now = || {
            let branch = Repo::open(git).and_then(|repo| repo.map_or(Ok(None), |repo| repo.branch()));
            short(&branch.ok_because("the question about the step itself then fails too")??)
        };
        self.branch.clone().or_else(now)
    }

    /// The branch that `word` will name.
    pub fn name(&self, word: &Value) -> Value {
        if word == "@{-1}"
            && let Some(previous) = &self.previous
        {
            previous.clone()
        } else {
            word.clone()
        }
    }

    /// What `word` will mean as a revision.
    pub fn revision(&self, word: &Value) -> Value {
        let (word, tip) = (self.name(word), self.tip.clone().unwrap_or("HEAD".into()));
        let text = word.beginning();
        let (base, rest) = text.split_at(text.iter().position(|byte| b"~^".contains(byte)).unwrap_or(text.len()));
        let is_named =
            |full: &Value| *full == word || full.beginning().splitn(3, |byte| *byte == b'/').last() == Some(base);
        let meant = match base {
            b"@{u}" | b"@{upstream}" => self.branch.clone().unwrap_or_default().followed_by(base),
            _ if word.known().is_none() => return word,
            b"HEAD" | b"@" => tip,
            _ if self.branch.as_ref().is_some_and(|branch| branch.known() == Some(base)) => tip,
            _ => self.made.iter().rfind(|(full, _)| is_named(full)).map_or(base.into(), |(_, at)| at.clone()),
        };
        meant.followed_by(rest)
    }

    fn switch(&mut self, step: &GitStep, branch: Value, tip: Value) {
        self.previous = step.git.as_ref().and_then(|git| self.branch(git));
        (self.branch, self.tip) = (Some(branch), Some(tip));
    }

    fn make(&mut self, kind: &str, name: &Value, revision: Value) {
        self.made.push((Value::from(&format!("refs/{kind}/")).followed_by(name.clone()), revision));
    }

    /// A part that is not known shows as an ellipsis, and so names no destination that is trusted.
    fn set(&mut self, setting: String) {
        self.settings.extend(["-c".into(), bytes::os(setting.as_bytes()).into()]);
    }
}

/// By their short names.
pub fn branches(git: &GitCall) -> Vec<Value> {
    let listed = Repo::open(git).and_then(|repo| repo.map_or(Ok(Vec::new()), |repo| repo.branches()));
    let listed = listed.ok_because("the question about the step itself then fails too").unwrap_or_default();
    listed.iter().filter_map(|name| short(name)).collect()
}

fn short(full_name: &[u8]) -> Option<Value> {
    full_name.strip_prefix(b"refs/heads/").map(Value::from)
}
