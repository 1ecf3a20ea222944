//! Judges the pushes of jj. It starts the git that its config names, and ends with a status of its own if that fails.
//! So for one call it is told that this binary is git, which then guards the git that jj would have run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use bstr::ByteSlice;

use super::shim::{self, Launch};
use crate::model::effect::{Invocation, Tool};
use crate::sys::bytes;
use crate::sys::exec::supervise::Callbacks;
use crate::sys::exec::{self, REFUSED, Real};
use crate::tools;
use crate::tools::jj::OWN_GIT;

pub const GIT_NAME: &str = "looselips-git-for-jj";
const SETTING: &str = "git.executable-path";

pub fn arrange(call: &Invocation, launch: &mut Launch) -> anyhow::Result<()> {
    let (options, end) = tools::jj::config_options(&call.args);
    let mut question = exec::helper("jj", &call.context)?;
    let own_git = exec::output(question.args(options).args(["config", "get", SETTING]), b"")?;
    let link =
        Callbacks::link(launch.callbacks(&call.context)?, GIT_NAME).context("cannot set up the check of the push")?;
    let setting = format!("--config={SETTING}={}", toml::Value::from(link.to_string_lossy().into_owned()));
    launch.args.insert(end, setting.into());
    launch.env.push((OWN_GIT, bytes::os(own_git.trim_end()).into()));
    Ok(())
}

/// Runs as jj's git.
pub fn run_git(program: &Path, args: &[OsString]) -> anyhow::Result<u8> {
    let own_git = PathBuf::from(std::env::var_os(OWN_GIT).context("this is run by jj, not by hand")?);
    let mut real = Real::find("git", args)?;
    if own_git != Path::new("git") {
        real.path = which::which(&own_git).with_context(|| format!("cannot find {}", own_git.display()))?;
    }
    let status = shim::run_real(Tool::Git, real, program, args);
    if status == REFUSED {
        Callbacks::mark_refused(program.parent().unwrap_or(program));
    }
    Ok(status)
}
