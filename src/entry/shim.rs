//! Stands in for a tool: judges the call, then becomes the real tool or refuses.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;

use anyhow::Context as _;
use bstr::ByteSlice;

use super::relay::Relays;
use super::{editor, failing_shut, gate, keep, pre_push};
use crate::check::Check;
use crate::git::alias::{self, Expansion};
use crate::git::exec_path;
use crate::model::destination::Reach;
use crate::model::effect::{Effect, Invocation, PushCommand, Route, Target, Tool};
use crate::read::Inputs;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::exec::supervise::{self, Callbacks};
use crate::sys::exec::{self, NOT_FOUND, REFUSED, Real};
use crate::sys::os;
use crate::tools::git::{Class, Split};
use crate::{report, tools};

/// How the real tool is to be started.
pub struct Launch {
    real: Real,
    pub args: Vec<OsString>,
    pub env: Vec<(&'static str, OsString)>,
    /// What was written in an editor for it.
    pub draft: Option<std::path::PathBuf>,
    callbacks: Option<Callbacks>,
}

pub fn run(tool: Tool, name: &str, program: &Path, args: &[OsString]) -> u8 {
    let mut launch = match Real::find(name, args) {
        Ok(real) => Launch { env: vec![real.note()], real, args: args.to_vec(), draft: None, callbacks: None },
        Err(error) => {
            report::complain(&error.to_string());
            return NOT_FOUND;
        }
    };
    let class = if tool == Tool::Git { Split::of(args).class() } else { Class::Guarded };
    if class == Class::Silent || launch.real.came_back {
        return launch.exec();
    }
    failing_shut(REFUSED, || {
        if tool == Tool::Git {
            launch.watch_children_of_git(&Split::of(args))?;
        }
        if class == Class::Spawning {
            return Ok(launch.exec());
        }
        let mut call = Invocation { tool, args: launch.args.clone(), context: Context::of_this_process() };
        if class == Class::Other
            && let Expansion::Args(expanded) = alias::expand(&call, |call| call)?
        {
            call.args = expanded;
        }
        guard(&call, launch, program.parent().is_some_and(exec_path::is_mirror))
    })
}

/// `is_gits_own` says that git itself started this call, as a step of a rebase or a stash.
fn guard(call: &Invocation, mut launch: Launch, is_gits_own: bool) -> anyhow::Result<u8> {
    let inputs = Inputs::default();
    let check = Check { context: &call.context, inputs: &inputs, purpose: crate::check::Purpose::Decide };
    let command = report::command_name(call);
    let (mut now, mut relays, mut watched_push) = (Vec::new(), Relays::default(), None);
    let effects = effects_of(call, &check)?;
    if effects.is_empty() && call.tool == Tool::Git && Split::of(&call.args).command == b"push" {
        // git does not tell its hooks of a dry run, and the one of Git LFS would upload for real.
        launch.env.push(("GIT_LFS_SKIP_PUSH", "1".into()));
    }
    if !is_gits_own && !keep::save_first(call, &effects, &command) {
        return Ok(REFUSED);
    }
    for effect in effects {
        match effect {
            Effect::Push(push) if matches!(push.command, PushCommand::Porcelain { .. }) => {
                pre_push::arrange(&push, call, &mut launch)?;
                watched_push = Some(push);
            }
            Effect::Discard(..) => {}
            Effect::Send(send) if is_gits_own && send.route != Route::GitPush => {}
            Effect::Send(mut send) => {
                // These two can only be judged once the tool runs.
                editor::arrange(&mut send, call, &command, &mut launch)?;
                relays.take_from(&mut send, &check, &command, &mut launch.args)?;
                now.push(Effect::Send(send));
            }
            effect => now.push(effect),
        }
    }
    if !gate::lets_through(&command, &check.judge_all(&now)) || !relays.allow_beginnings()? {
        launch.draft.iter().try_for_each(|draft| editor::keep_draft(Route::Gh, draft))?;
        return Ok(REFUSED);
    }
    if call.tool == Tool::Gh
        && call.context.var("GH_PATH").is_none()
        && tools::is_gh_extension(call, &|input| inputs.read(input, &call.context))
    {
        let on_path = which::which_all("gh").ok_because("without a PATH there is no shim to name");
        let shim = on_path.into_iter().flatten().find(|path| exec::is_looselips(path));
        launch.env.extend(shim.map(|shim| ("GH_PATH", shim.into())));
    }
    let feeds_pipes = inputs.play_back()?;
    if !feeds_pipes && relays.is_empty() && launch.callbacks.is_none() {
        return Ok(launch.exec());
    }
    let mut child = supervise::start(&launch.real, &launch.args, &launch.env, Stdio::inherit())
        .with_context(|| format!("cannot run {}", launch.real.path.display()))?;
    relays.start(&child);
    if let (Some(push), Some(callbacks)) = (&watched_push, &launch.callbacks) {
        pre_push::look_ahead(push, callbacks.folder());
    }
    let status = child.wait()?;
    let stream_was_refused = relays.finish();
    let was_refused = launch.callbacks.take().is_some_and(|callbacks| callbacks.was_refused()) || stream_was_refused;
    Ok(if was_refused { REFUSED } else { supervise::end_like(status) })
}

/// BusyBox's wget ignores `no_proxy`. Where that list is what keeps a send on this machine, wget is asked what it is.
fn effects_of(call: &Invocation, check: &Check) -> anyhow::Result<Vec<Effect>> {
    let effects = check.effects(call);
    if call.tool != Tool::Wget || call.context.var("no_proxy").is_none() {
        return Ok(effects);
    }
    let mut context = call.context.clone();
    context.unset("no_proxy");
    let without_list = check.effects(&Invocation { tool: call.tool, args: call.args.clone(), context });
    if remote_targets(&without_list) == remote_targets(&effects) {
        return Ok(effects);
    }
    let version = exec::run(exec::helper("wget", &call.context)?.arg("--version"), b"")?;
    Ok(if version.stdout.starts_with_str("GNU Wget") { effects } else { without_list })
}

fn remote_targets(effects: &[Effect]) -> usize {
    let targets = effects.iter().flat_map(|effect| match effect {
        Effect::Send(send) => &send.targets[..],
        _ => &[],
    });
    targets.filter(|target| !matches!(target, Target::Known(place) if place.reach == Reach::Local)).count()
}

impl Launch {
    /// The folder through which the tool calls back, which also keeps this process waiting for it.
    pub fn callbacks(&mut self, context: &Context) -> anyhow::Result<&Path> {
        if self.callbacks.is_none() {
            let callbacks = Callbacks::new(crate::git::spare_folders(context));
            self.callbacks = Some(callbacks.context("cannot make a temporary folder to watch the call from")?);
            self.env.push((crate::config::CALLER_VARIABLE, context.cwd.clone().into()));
        }
        Ok(self.callbacks.as_ref().map_or(Path::new(""), Callbacks::folder))
    }

    fn watch_children_of_git(&mut self, split: &Split) -> anyhow::Result<()> {
        // git writes its exec-path into the schedule, which must outlive our cache.
        if split.schedules_maintenance() {
            self.env.extend(exec_path::behind_inherited_mirror()?.map(|own| (exec_path::VARIABLE, own.into())));
            return Ok(());
        }
        let call = || Invocation { tool: Tool::Git, args: self.args.clone(), context: Context::of_this_process() };
        let (named, args) = split.without_exec_path().unzip();
        let mirror = match exec_path::mirror_for(&self.real.path, named, || split.call(&call())) {
            Ok(mirror) => mirror,
            // In a sandbox where nothing can be written, `git stash show` and an alias for `log` still work.
            Err(cause) => return if alias::may_send(&call()) { Err(cause) } else { Ok(()) },
        };
        self.env.push((exec_path::VARIABLE, mirror.into()));
        if let Some(args) = args {
            self.args = args;
        }
        Ok(())
    }

    fn exec(mut self) -> u8 {
        self.args.insert(0, self.real.argv0());
        let error = os::exec(&self.real.path, &self.args, &self.env);
        report::complain(&format!("cannot run {}: {error}", self.real.path.display()));
        if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { REFUSED }
    }
}
