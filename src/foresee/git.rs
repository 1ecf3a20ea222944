//! What the earlier git steps of a command will have done by the time a later one runs.

use std::ffi::OsString;

use crate::effect::{Committed, Discard, Effect, GitContent, Invocation, Prospect, Source};
use crate::hazard::git::SetAside;
use crate::hazard::{self, Hazard};
use crate::tools::git::Split;

#[derive(Default)]
pub struct Earlier {
    prospect: Prospect,
    /// Settings and remotes that have been added, as `-c` options.
    settings: Vec<OsString>,
    /// What has been staged anew. No path at all stands for every file.
    added: Option<Vec<OsString>>,
    /// An empty repository, standing in for one that `git init` is yet to make.
    stand_in: Option<tempfile::TempDir>,
    set_aside: SetAside,
    new_stash: NewStash,
}

/// The stash that an earlier step makes of the edits that are in the working tree now.
#[derive(Clone, Copy, Default, PartialEq)]
enum NewStash {
    #[default]
    None,
    OnlyCopy,
    Applied,
}

impl Earlier {
    pub fn apply_to_call(&self, call: &mut Invocation) {
        call.args.splice(..0, self.settings.iter().cloned());
        if let Some(stand_in) = &self.stand_in {
            let folder = Split::of(&call.args).call(call).context.cwd;
            call.context.set("GIT_DIR", stand_in.path().join(".git"));
            call.context.set("GIT_WORK_TREE", folder);
        }
    }

    pub fn apply_to_effect(&self, effect: &mut Effect, is_shimmed: bool) {
        match effect {
            Effect::Push(push) => push.prospect = Prospect { is_checked_again: is_shimmed, ..self.prospect.clone() },
            Effect::Send(send) => {
                for source in &mut send.sources {
                    if let (Source::Git(_, GitContent::Commit { files: files @ Committed::Staged, .. }), Some(added)) =
                        (source, &self.added)
                    {
                        *files = Committed::StagedAnd(added.clone());
                    }
                }
            }
            Effect::Discard(..) => {}
        }
    }

    /// What a step would throw away, given what the earlier ones have stashed or committed.
    pub fn hazards_of(&self, call: &Invocation, effects: &[Effect]) -> Vec<Hazard> {
        let [Effect::Discard(git, Discard::Stashes(which))] = effects else {
            return hazard::git::of_call(call, effects, self.set_aside);
        };
        let is_newest = which.as_ref().is_some_and(|name| name == "0" || name == "stash@{0}");
        let edits = [Effect::Discard(git.clone(), Discard::Everything { target: None, moves_branch: false })];
        let new = if self.new_stash == NewStash::OnlyCopy && (is_newest || which.is_none()) { &edits[..] } else { &[] };
        let old = if self.new_stash != NewStash::None && is_newest { &[] } else { effects };
        [new, old].into_iter().flat_map(|effects| hazard::git::of_call(call, effects, SetAside::Nothing)).collect()
    }

    pub fn note(&mut self, call: &Invocation, effects: &[Effect]) {
        let split = Split::of(&call.args);
        let has = |options: &[&str]| split.args.iter().any(|arg| options.iter().any(|option| arg == option));
        let words: Vec<&OsString> = split
            .args
            .iter()
            .take_while(|arg| *arg != "--")
            .filter(|arg| !arg.as_encoded_bytes().starts_with(b"-"))
            .collect();
        let setting = |parts: &[&std::ffi::OsStr]| [OsString::from("-c"), parts.iter().copied().collect()];
        let takes_all = self.added.as_ref().is_some_and(|paths| paths.is_empty() || paths == &["."]);
        let stashes_all = words.first().is_none_or(|word| *word == "push" || *word == "save")
            && (words.len() <= 1 + usize::from(has(&["-m", "--message"])) || words[0] == "save")
            && !has(&["--", "-p", "--patch", "-S", "--staged", "-k", "--keep-index"]);
        self.new_stash = match (split.command, self.new_stash) {
            (b"stash", _) if stashes_all && self.set_aside == SetAside::Nothing => NewStash::OnlyCopy,
            (b"stash", NewStash::OnlyCopy) if has(&["apply"]) => NewStash::Applied,
            (b"stash", _) if has(&["pop", "drop", "clear"]) => NewStash::None,
            (_, as_before) => as_before,
        };
        self.set_aside = match split.command {
            b"stash" if stashes_all && has(&["-u", "--include-untracked", "-a", "--all"]) => SetAside::Everything,
            b"stash" if stashes_all => SetAside::Edits,
            b"stash" if has(&["pop", "drop", "clear"]) => SetAside::Nothing,
            b"commit" if takes_all => SetAside::Everything,
            b"commit" if has(&["-a", "-am", "--all"]) => SetAside::Edits,
            _ => self.set_aside,
        };
        let prospect = &mut self.prospect;
        match (split.command, &words[..]) {
            (b"add" | b"stage", _) => {
                let sources = effects
                    .iter()
                    .filter_map(|effect| if let Effect::Send(send) = effect { Some(&send.sources) } else { None })
                    .flatten();
                for paths in sources.filter_map(|source| {
                    if let Source::Git(_, GitContent::Add { paths, .. }) = source { Some(paths) } else { None }
                }) {
                    let takes_all = paths.is_empty() || self.added.as_ref().is_some_and(Vec::is_empty);
                    self.added = Some(if takes_all {
                        Vec::new()
                    } else {
                        [self.added.as_deref().unwrap_or_default(), paths].concat()
                    });
                }
            }
            // The amended commit is judged as a commit.
            (b"commit", _) if has(&["--amend"]) => {
                prospect.tip = Some([prospect.tip.take().unwrap_or("HEAD".into()), "^".into()].into_iter().collect())
            }
            (b"reset", [revision]) if !split.call(call).context.path(revision).exists() => {
                prospect.tip = Some((*revision).clone())
            }
            (b"checkout" | b"switch", [name, start @ ..])
                if has(&["-b", "-B", "-c", "-C", "-qb", "-qc", "--create", "--orphan"]) =>
            {
                prospect.tip = start.first().map(|start| (*start).clone()).or(prospect.tip.take());
                prospect.branch = Some((*name).clone());
            }
            (b"checkout" | b"switch", [name]) if !has(&["--"]) && !split.call(call).context.path(name).exists() => {
                (prospect.branch, prospect.tip) = (Some((*name).clone()), Some((*name).clone()))
            }
            (b"merge" | b"cherry-pick" | b"rebase" | b"tag" | b"branch" | b"notes" | b"revert" | b"pull", _)
                if !has(&["-d", "-D", "--delete", "--list", "-l", "--abort"]) =>
            {
                prospect.named.extend(split.args.iter().cloned());
            }
            (b"remote", [verb, name, url, ..]) if *verb == "add" || *verb == "set-url" => {
                self.settings.extend(setting(&[
                    "remote.".as_ref(),
                    name,
                    if *verb == "add" { ".url=" } else { ".pushurl=" }.as_ref(),
                    url,
                ]));
            }
            (b"config", [key, value]) if key.as_encoded_bytes().contains(&b'.') => {
                self.settings.extend(setting(&[key, "=".as_ref(), value]))
            }
            (b"init", _) if !split.call(call).context.cwd.join(".git").exists() => {
                let make = || {
                    let folder = tempfile::tempdir()?;
                    crate::exec::output(
                        crate::exec::helper("git", &crate::effect::Context::of_this_process())?
                            .args(["init", "--quiet", "--template="])
                            .arg(folder.path()),
                        b"",
                    )?;
                    anyhow::Ok(folder)
                };
                self.stand_in = make().ok();
            }
            _ => {}
        }
    }
}
