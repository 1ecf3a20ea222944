//! Judges `git push` from inside it, where git itself says which objects go to which URL, on its one connection.
//!
//! The push is run with `-c core.hooksPath` set to a temporary folder whose `pre-push` is this binary. The hook takes
//! that setting out again, judges the updates, and then becomes the repository's own hook, if there is one.

use std::ffi::OsString;
use std::io::{Read, Seek, Write};
use std::path::Path;

use anyhow::Context as _;
use bstr::ByteSlice;

use super::gate;
use super::shim::Launch;
use crate::check::Check;
use crate::git::{Repo, plan};
use crate::model::effect::{Force, GitCall, Invocation, Push, PushCommand, Update};
use crate::read::{Inputs, scratch_file};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::exec::REFUSED;
use crate::sys::exec::supervise::Callbacks;
use crate::sys::{bytes, os};

/// The hooks folder of the push that this process is part of.
const FOLDER: &str = "LOOSELIPS_PUSH";
const OPTIONS: &str = "LOOSELIPS_PUSH_OPTIONS";
const FORCE: &str = "LOOSELIPS_PUSH_FORCE";
/// Present in the folder if the user asked to skip their own hook. It then holds the repository that this is for.
const NO_VERIFY: &str = "no-verify";
/// A link in the folder to a repository that has none of these settings, which are all that a clean push needs.
const PLAIN: &str = "plain";
const RARE_SETTINGS: [&str; 4] = ["core.hookspath", "push.pushoption", "remote.*.mirror", "remote.*.push"];
/// The other hook that a push runs, when it updates tracking refs.
const AFTERWARDS: &str = "reference-transaction";

pub fn arrange(push: &Push, call: &Invocation, launch: &mut Launch) -> anyhow::Result<()> {
    let PushCommand::Porcelain { globals, rest, skips_hook } = &push.command else { return Ok(()) };
    // A submodule's push, or one that another wrapper hands back, has our hook already.
    if let Some(folder) = call.context.var(FOLDER).map(Path::new).filter(|folder| folder.join("pre-push").exists()) {
        let last_set =
            globals.iter().rfind(|word| word.as_encoded_bytes().to_ascii_lowercase().contains_str("core.hookspath"));
        let is_inherited = call
            .context
            .var("GIT_CONFIG_PARAMETERS")
            .is_some_and(|set| set.as_encoded_bytes().contains_str(inherited(folder)));
        if !skips_hook && last_set.map_or(is_inherited, |word| *word == setting(folder)) {
            return Ok(());
        }
    }
    let folder = launch.callbacks(&call.context)?.to_path_buf();
    Callbacks::link(&folder, "pre-push").context("cannot set up the check of the push")?;
    let mut settings = Vec::new();
    if *skips_hook {
        std::fs::write(folder.join(NO_VERIFY), "")?;
        // git 2.54 also runs hooks from its config, and is no longer told to skip them.
        let configured = Repo::open(&push.call)?.map(|repo| repo.configured_hooks("pre-push")).transpose()?;
        settings.extend(configured.into_iter().flatten().map(|name| format!("hook.{name}.enabled=false").into()));
    }
    let settings: Vec<OsString> =
        settings.into_iter().chain([setting(&folder)]).flat_map(|set| ["-c".into(), set]).collect();
    launch.args = [globals, &settings[..], rest].concat();
    // git follows a `.git` file before it runs the hook, and nothing need lead back to the project.
    let link =
        push.call.context.var("GIT_DIR").map(|named| push.call.context.path(named)).filter(|named| named.is_file());
    launch.env.extend(link.and_then(|link| Some((crate::config::ROOTS_VARIABLE, link.parent()?.into()))));
    launch.env.extend([
        (OPTIONS, bytes::os(&push.options.join(&b'\n')).into()),
        (FOLDER, folder.into()),
        (FORCE, serde_json::to_string(&push.force)?.into()),
    ]);
    Ok(())
}

/// Asks git for its settings while the push is still connecting. If this comes late or fails, the hook asks itself.
pub fn look_ahead(push: &Push, folder: &Path) {
    let note_if_plain = || {
        if let Some(repo) = Repo::open(&push.call)?
            && !repo.sets_any(&RARE_SETTINGS)?
        {
            std::os::unix::fs::symlink(&repo.git_dir, folder.join(PLAIN))?;
        }
        anyhow::Ok(())
    };
    note_if_plain().ignore_because("the hook asks git itself");
}

/// Runs as the hook that `program` names.
pub fn run(program: &Path, args: &[OsString]) -> anyhow::Result<u8> {
    let (folder, name) =
        (program.parent().unwrap_or(program), program.file_name().unwrap_or_default().to_string_lossy());
    let mut context = Context::of_this_process();
    let parameters = context.var("GIT_CONFIG_PARAMETERS").unwrap_or_default().as_encoded_bytes();
    let ours = inherited(folder);
    let without_ours = parameters.replace([b" ", &ours[..]].concat(), "").replace(&ours, "");
    let restored = [("GIT_CONFIG_PARAMETERS", bytes::os(without_ours.trim()).to_owned()), (FOLDER, OsString::new())];
    restored.iter().for_each(|(name, value)| context.set(name, value));
    let call = GitCall::at(&context, Path::new(""));
    let mut repo = Repo::open(&call)?.context("git ran a hook outside a repository")?;
    if folder
        .join(PLAIN)
        .read_link()
        .ok_because("without the note, git is asked")
        .is_some_and(|plain| plain == repo.git_dir)
    {
        repo.known_unset = &RARE_SETTINGS;
    }

    let own_hook = repo.hook(&name)?.filter(|hook| hook.parent() != Some(folder));
    if name == "pre-push" {
        let mut lines = Vec::new();
        std::io::stdin().read_to_end(&mut lines)?;
        if !allows(&call, &repo, args, &lines)? {
            Callbacks::mark_refused(folder);
            return Ok(REFUSED);
        }
        if repo.hook(AFTERWARDS)?.is_some() && !folder.join(AFTERWARDS).exists() {
            Callbacks::link(folder, AFTERWARDS)?;
        }
        if skips_own_hook(folder, &repo)? || own_hook.is_none() {
            return Ok(0);
        }
        let mut replay = scratch_file()?;
        replay.write_all(&lines).and_then(|()| replay.rewind()).and_then(|()| os::replace(0, &replay))?;
    }
    let Some(hook) = own_hook else { return Ok(0) };
    let error = os::exec(&hook, &[&[hook.clone().into()], args].concat(), &restored);
    Err(error).with_context(|| format!("cannot run {}", hook.display()))
}

/// `lines` are git's: local ref, local object, remote ref, remote object.
fn allows(call: &GitCall, repo: &Repo, args: &[OsString], lines: &[u8]) -> anyhow::Result<bool> {
    let [remote, url, ..] = args else { anyhow::bail!("git named no URL") };
    let object = |hex: &[u8]| hex.iter().any(|digit| *digit != b'0').then(|| hex.to_str_lossy().into_owned());
    // The local ref is the revision as it was typed, which may hold spaces.
    let update = |line: &[u8]| match line.rsplitn_str(4, " ").collect::<Vec<_>>()[..] {
        [old, name, new, _] => Ok(Update { name: name.into(), new: object(new), old: object(old) }),
        _ => Err(anyhow::anyhow!("cannot read what git is about to push: {}", line.as_bstr())),
    };
    let mut updates: Vec<Update> = lines.lines().map(update).collect::<anyhow::Result<_>>()?;
    let options =
        call.context.var(OPTIONS).unwrap_or_default().as_encoded_bytes().lines().map(<[u8]>::to_vec).collect();
    let options = plan::push_options(repo, options)?;
    let force = call.context.text(FORCE).map_or(Ok(Force::Yes), serde_json::from_str)?;
    let force = plan::configured_force(repo, remote.as_encoded_bytes(), force)?;
    // git does not tell the hook what a mirror loses.
    if force == Force::Mirror {
        let mut lost = plan::pruned(repo, url, &[b"refs/*".into()], force)?;
        lost.retain(|lost| !updates.iter().any(|update| update.name == lost.name));
        updates.extend(lost);
    }
    let check = Check { context: &call.context, inputs: &Inputs::default(), purpose: crate::check::Purpose::Decide };
    Ok(updates.is_empty()
        || gate::lets_through("git push", &check.judge_push(&plan::send(call, url.clone(), updates, options), force)))
}

/// `--no-verify` is for the repository that was named, whose hook runs first. git does not hand it to submodules.
fn skips_own_hook(folder: &Path, repo: &Repo) -> anyhow::Result<bool> {
    let (note, this_repository) = (folder.join(NO_VERIFY), repo.git_dir.as_os_str().as_encoded_bytes());
    match crate::sys::home::read_if_present(&note)? {
        Some(named) if named.is_empty() => Ok(std::fs::write(note, this_repository).map(|()| true)?),
        named => Ok(named.is_some_and(|named| named == this_repository)),
    }
}

fn setting(folder: &Path) -> OsString {
    [OsString::from("core.hooksPath="), folder.into()].into_iter().collect()
}

/// The setting as git hands it down in `GIT_CONFIG_PARAMETERS`.
fn inherited(folder: &Path) -> Vec<u8> {
    let quoted = folder.as_os_str().as_encoded_bytes().replace("'", r"'\''").replace("!", r"'\!'");
    [b"'core.hooksPath'='", &quoted[..], b"'"].concat()
}
