//! The part of `check` that has each shim refuse a made-up token.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Context as _;
use bstr::ByteSlice;

use super::Doctor;
use crate::config::{Config, ROOTS_VARIABLE, START_VARIABLE};
use crate::entry::gate::OVERRIDE;
use crate::install::{self, canary};
use crate::model::effect::Tool;
use crate::sys::exec::{self, REFUSED};

/// The file in the scratch folder that holds the token.
const NOTE: &str = "note";

impl Doctor<'_> {
    pub(super) fn shims(&mut self, config: &Config) -> anyhow::Result<()> {
        if !install::binary()?.exists() {
            return self.fault("the shims are not installed", "Run `looselips install`.");
        }
        let scratch = tempfile::tempdir()?;
        std::fs::write(scratch.path().join(NOTE), &self.token)?;
        std::fs::write(scratch.path().join(canary::BATCH_FILE), format!("put {NOTE}"))?;
        for name in install::present_tools() {
            self.shim(name, config, scratch.path())?;
        }
        Ok(())
    }

    fn shim(&mut self, name: &str, config: &Config, scratch: &Path) -> anyhow::Result<()> {
        let shim = install::bin()?.join(name);
        if !shim.exists() {
            let what = format!("{name} has no shim; it may have been installed since");
            return self.fault(&what, "Run `looselips install`.");
        }
        let (tool, _) = Tool::named(name.as_bytes()).context("a tool without a table")?;
        let (route, args) = canary::call(tool, &self.token, NOTE);
        if !config.route_is_on(route) {
            let what = format!("{name}: the route {} is switched off", route.name());
            return self.note(&what, &format!("`looselips routes enable {}` switches it on.", route.name()));
        }
        if self.refuses(&shim, &args, scratch)? {
            return self.good(&format!("{name} refused a made-up token"));
        }
        let fix = "Run `looselips install`, and look for a `trusted` entry that covers everything.";
        self.fault(&format!("{name} did not refuse a made-up token"), fix)
    }

    /// A refusal for another reason, such as a crash, proves nothing.
    fn refuses(&self, shim: &Path, args: &[String], scratch: &Path) -> anyhow::Result<bool> {
        if shim.ends_with("git") {
            exec::output(self.as_agent(shim, scratch).args(["init", "--quiet", "--template="]), b"")?;
        }
        let done = self.as_agent(shim, scratch).args(args).stdin(std::fs::File::open(scratch.join(NOTE))?).output()?;
        Ok(done.status.code() == Some(REFUSED.into()) && done.stderr.contains_str("github-pat"))
    }

    /// A call of `shim` in the scratch folder, by an agent that was started here.
    fn as_agent(&self, shim: &Path, scratch: &Path) -> Command {
        // An endpoint on this machine would make the uploaders' calls harmless.
        let is_kept = |name: &str| {
            !name.contains("_ENDPOINT")
                && !name.to_lowercase().ends_with("_proxy")
                && !name.starts_with("GIT_")
                && name != OVERRIDE
        };
        let mut command = Command::new(shim);
        command.env_clear().envs(self.context.env.iter().filter(|(name, _)| is_kept(&name.to_string_lossy())));
        command
            .current_dir(scratch)
            .env(START_VARIABLE, &self.context.cwd)
            // Or else its repository would be a throwaway one, in which anything may be committed.
            .env(ROOTS_VARIABLE, scratch)
            .env("LOOSELIPS_AGENT", "1")
            .env(canary::VARIABLE, &self.token)
            .stdin(Stdio::null());
        command
    }
}
