//! git's hazards: lost work, skipped hooks, and pushes that drop commits.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Guard, Hazard};
use crate::config::Config;
use crate::git::loss::{self, Loss};
use crate::git::{Repo, failure};
use crate::model::destination::{Destination, Reach};
use crate::model::effect::{Discard, Force, GitCall, Invocation, Prospect, Push, PushedRefs, UNKNOWN, Update};
use crate::report::command_name;
use crate::sys::errors::Harmless;
use crate::sys::text::counted;
use crate::tools::git::Split;
use crate::tools::options::GIT;

/// For the hook, which knows that the agent itself typed the call. `is_aside` says what an earlier step has made safe.
pub fn of_call(call: &Invocation, is_aside: &dyn Fn(&Path) -> bool) -> Vec<Hazard> {
    let subject = || format!("`{}`", command_name(call));
    let mut hazards = Vec::new();
    match skipped_hook(call) {
        Ok(None) => {}
        Ok(Some(hook)) => {
            let reason = format!("it skips the {hook} hook; mend what the hook objects to instead");
            hazards.push(Guard::GitHooks.asks(subject(), reason));
        }
        Err(cause) => {
            hazards.push(Guard::GitHooks.asks(subject(), format!("cannot tell if it skips a hook: {cause:#}")))
        }
    }
    let removed = removed_worktrees(call).unwrap_or_else(|cause| {
        hazards.push(cannot_tell(call, &cause));
        Vec::new()
    });
    for folder in removed.iter().filter(|folder| !is_aside(folder) && folder.exists()) {
        match loss::holds_work(folder) {
            Ok(false) => {}
            Ok(true) => {
                let reason = format!("it would lose the work in {}; commit or stash that first", folder.display());
                hazards.push(Guard::GitWorkLoss.asks(subject(), reason));
            }
            Err(cause) => hazards.push(cannot_tell(call, &cause)),
        }
    }
    hazards
}

fn cannot_tell(call: &Invocation, cause: &anyhow::Error) -> Hazard {
    Guard::GitWorkLoss.asks(format!("`{}`", command_name(call)), format!("cannot tell what it would lose: {cause:#}"))
}

pub fn of_discard(
    call: &Invocation,
    git: &GitCall,
    discard: &Discard,
    prospect: &Prospect,
    is_aside: &dyn Fn(&Path) -> bool,
) -> Option<Hazard> {
    match objection_to(call, git, discard, prospect, is_aside) {
        Ok(hazard) => hazard,
        Err(cause) if failure::is_wrong_path(&cause) => None,
        Err(cause) => Some(cannot_tell(call, &cause)),
    }
}

fn objection_to(
    call: &Invocation,
    git: &GitCall,
    discard: &Discard,
    prospect: &Prospect,
    is_aside: &dyn Fn(&Path) -> bool,
) -> anyhow::Result<Option<Hazard>> {
    let Some(repo) = Repo::open(git)? else { return Ok(None) };
    let mut loss = Loss::of(&repo, discard, prospect)?;
    let is_at_risk = |path: &[u8]| !repo.file(path).is_some_and(|file| is_aside(&file));
    loss.files.retain(|path| is_at_risk(path));
    loss.staged.retain(|line| line.split_once_str("\t").is_some_and(|(_, path)| is_at_risk(path)));
    loss.leave_out_what_commits_hold(&repo, prospect)?;
    if loss.is_empty() {
        return Ok(None);
    }
    let for_files = if !repo.can_stash()? {
        "copy those files first"
    } else if discard.takes_ignored() {
        "`git stash -a` sets that aside instead"
    } else {
        "`git stash -u` sets that aside instead"
    };
    let instead = match discard {
        _ if loss.tips.is_empty() => for_files,
        Discard::Stashes(_) => "`git stash branch NAME` keeps it",
        _ if loss.files.is_empty() && loss.staged.is_empty() => "keep a branch on it first, or push it",
        _ => "commit the work and keep a branch on it first",
    };
    let is_sure = !call.args.iter().any(|arg| arg.as_encoded_bytes().contains(&UNKNOWN));
    let reason = format!("it {} lose {}; {instead}", if is_sure { "would" } else { "may" }, loss.described());
    Ok(Some(Guard::GitWorkLoss.asks(format!("`{}`", command_name(call)), reason)))
}

/// Without `--force`, git itself refuses to remove one that holds work.
fn removed_worktrees(call: &Invocation) -> anyhow::Result<Vec<PathBuf>> {
    let split = Split::of(&call.args);
    let (options, words): (Vec<_>, Vec<_>) =
        split.args.iter().partition(|arg| arg.as_encoded_bytes().starts_with(b"-"));
    let is_forced = options.iter().any(|option| option.as_encoded_bytes().contains_str("-f"));
    let [verb, name] = words[..] else { return Ok(Vec::new()) };
    if split.command != b"worktree" || verb != "remove" || !is_forced {
        return Ok(Vec::new());
    }
    let Some(repo) = Repo::open(&split.call(call))? else { return Ok(Vec::new()) };
    let named = crate::sys::files::resolved(&split.call(call).context.path(name));
    // git also takes the last parts of its path.
    let is_meant =
        |folder: &PathBuf| *folder == named || folder.ends_with(name) || name.as_encoded_bytes().contains(&UNKNOWN);
    Ok(repo
        .linked_worktrees()?
        .into_iter()
        .map(|(_, folder)| crate::sys::files::resolved(&folder))
        .filter(is_meant)
        .collect())
}

pub fn of_push(call: &GitCall, url: &OsStr, updates: &[Update], force: Force, prospect: &Prospect) -> Vec<Hazard> {
    let destination = Destination::of_remote(&url.to_string_lossy());
    let is_scratch = || {
        destination.reach == Reach::Local
            && Config::load(&call.context)
                .ok_because("with a broken config, the guards run on their defaults")
                .is_none_or(|config| config.trusts_local() || config.trusts(&destination))
    };
    if force == Force::No && updates.iter().all(|update| update.new.is_some()) || is_scratch() {
        return Vec::new();
    }
    let dropped = Repo::open(call).and_then(|repo| {
        repo.map_or(Ok(Vec::new()), |repo| loss::dropped_by_push(&repo, url, updates, force, prospect))
    });
    let hazard = |(name, commits): (String, Option<usize>)| {
        let commits = commits.map_or("commits that were never fetched".into(), |commits| counted(commits, "commit"));
        let instead = "merge or rebase onto it, or use --force-with-lease on a branch of your own";
        Guard::ForcePush.asks(format!("{name} on {destination}"), format!("the push would drop {commits}; {instead}"))
    };
    match dropped {
        Ok(dropped) => dropped.into_iter().map(hazard).collect(),
        Err(cause) => {
            vec![Guard::ForcePush.asks(&destination, format!("cannot tell what the push would drop: {cause:#}"))]
        }
    }
}

/// A deletion sends nothing, so names that are not known yet are no gap. A shim will see them.
pub fn of_unknown_deletion(push: &Push) -> Option<Hazard> {
    (push.refs == PushedRefs::Deleted && !push.prospect.is_checked_again).then(|| {
        Guard::ForcePush.asks("`git push`", "it deletes branches whose names are not known beforehand; spell them out")
    })
}

pub fn may_refuse_commits(call: &GitCall) -> bool {
    let has_hook = || {
        let Some(repo) = Repo::open(call)? else { return Ok(false) };
        anyhow::Ok(repo.hook("pre-commit")?.is_some() || repo.hook("commit-msg")?.is_some())
    };
    has_hook().ok_because("it is then taken to have one") != Some(false)
}

fn skipped_hook(call: &Invocation) -> anyhow::Result<Option<&'static str>> {
    let split = Split::of(&call.args);
    let hooks: &[&'static str] = match split.command {
        b"commit" => &["pre-commit", "commit-msg", "prepare-commit-msg"],
        b"push" => &["pre-push"],
        b"merge" | b"pull" => &["pre-merge-commit", "commit-msg"],
        b"rebase" => &["pre-rebase"],
        b"am" => &["pre-applypatch", "applypatch-msg"],
        _ => return Ok(None),
    };
    let mut git = split.call(call);
    let names_hooks = |word: &OsString| word.as_encoded_bytes().to_ascii_lowercase().contains_str("core.hookspath");
    // A host may set the same for all its commands, which is not the agent's doing.
    let is_by_variable = git.context.env.iter().any(|(name, value)| {
        name.as_encoded_bytes().starts_with(b"GIT_CONFIG_")
            && names_hooks(value)
            && std::env::var_os(name).as_ref() != Some(value)
    });
    let says_no_verify =
        GIT.command(split.command).map_or(split.args.iter().any(|arg| arg == "--no-verify"), |table| {
            Some(table.parse(split.args)).is_some_and(|parsed| parsed.has("no-verify") && !parsed.has("dry-run"))
        });
    if !says_no_verify && !is_by_variable && !git.options.iter().any(names_hooks) {
        return Ok(None);
    }
    let Some(as_called) = Repo::open(&git)? else { return Ok(None) };
    git.options.clear();
    if is_by_variable {
        git.context.unset("GIT_CONFIG_COUNT");
        git.context.unset("GIT_CONFIG_PARAMETERS");
    }
    let Some(as_it_is) = Repo::open(&git)? else { return Ok(None) };
    for hook in hooks {
        let Some(own) = as_it_is.hook(hook)? else { continue };
        if says_no_verify && *hook != "prepare-commit-msg" || as_called.hook(hook)? != Some(own) {
            return Ok(Some(hook));
        }
    }
    Ok(None)
}
