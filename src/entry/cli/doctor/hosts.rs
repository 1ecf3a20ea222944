//! The part of `check` about agents' hosts and their shells: whether commands will meet the hook and the shims.

use std::process::{Command, Stdio};

use bstr::ByteSlice;

use super::Doctor;
use crate::effect::Tool;
use crate::exec;
use crate::hosts::{HOSTS, Host, Shims, Wiring};
use crate::install::{self, canary, wiring};

impl Doctor<'_> {
    /// Returns whether a host is set up to find the shims by itself.
    pub(super) fn hosts(&mut self) -> anyhow::Result<bool> {
        let (project, home, mut finds_shims) =
            (crate::entry::cli::settings::nearest_project(&self.context)?, crate::home::user_home()?, false);
        // A linked working tree has none of the main one's untracked hook files.
        let linked = crate::git::main_worktree(&self.context.cwd).and(crate::git::top_of(&self.context.cwd));
        let (main, project) = (project.clone(), linked.map_or(project, Into::into));
        let mut unwired = Vec::new();
        for host in HOSTS.into_iter().filter(|host| !matches!(host.wiring, Wiring::None)) {
            let files = wiring::files(host, &project);
            let texts: Vec<String> = files.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
            let (title, rewire) = (host.title, format!("Run `looselips init {}`.", host.name));
            let parts: Vec<String> = texts.iter().flat_map(|text| wiring::our_part(text)).collect();
            let is_wired =
                |file: &std::path::PathBuf| std::fs::read_to_string(file).is_ok_and(|text| wiring::is_wired(&text));
            if parts.is_empty() && wiring::files(host, &main).iter().any(is_wired) {
                self.fault(
                    &format!("{title}: its hook is in the main working tree, and not in this one"),
                    &format!("Run `looselips init --global {}`, which covers them all.", host.name),
                )?;
            } else if parts.is_empty() {
                let is_used = host.traces.iter().any(|trace| home.join(trace).exists() || project.join(trace).exists());
                unwired.extend(is_used.then_some(host));
            } else if texts.iter().any(|text| {
                crate::config::schema::parse::<serde_json::Value>(text)
                    .is_ok_and(|json| json["disableAllHooks"] == true || json["hooksConfig"]["enabled"] == false)
            }) {
                self.fault(
                    &format!("{title}: its settings switch all hooks off"),
                    "Remove disableAllHooks, or hooksConfig.enabled, from them.",
                )?;
            } else if !files.iter().any(|file| wiring::runs_hook(host, file).unwrap_or(false)) {
                self.fault(
                    &format!("{title}: its settings do not parse, or do not run this hook wherever it is needed"),
                    &rewire,
                )?;
            } else if !self.hook_refuses(host)? {
                self.fault(&format!("{title}: its hook did not refuse a made-up token"), &rewire)?;
            } else if host.shims == Shims::ByProfile && !self.login_shell_finds_shims(host) {
                self.fault(
                    &format!("{title}: its login shell does not put the shims first"),
                    &format!("{rewire} The line that it adds must be the last to set PATH in your profile."),
                )?;
            } else if install::heard(host, &project)?.exists() {
                self.good(&format!("{title}: its hook refused a made-up token, and {title} has called it"))?;
            } else {
                let unheard = format!("{title}: its hook works, but {title} has never called it");
                // These two skip a hook in silence until the user has approved it.
                if ["codex", "hermes"].contains(&host.name) {
                    self.fault(&unheard, host.next_step)
                } else {
                    self.note(&unheard, format!("Start a session, and check again. {}", host.next_step).trim())
                }?;
            }
            finds_shims |= !parts.is_empty() && wiring::hook_args(host).contains(&"--shimmed");
        }
        for host in unwired {
            let (what, fix) = (
                format!("{} is used here, and has no hook", host.title),
                format!("Run `looselips init {}`.", host.name),
            );
            // Its login shell loses the shims too. If another host is set up, that may be the only one in use.
            if host.shims == Shims::ByProfile && !finds_shims && !self.login_shell_finds_shims(host) {
                self.fault(&what, &fix)
            } else {
                self.note(&what, &fix)
            }?;
        }
        Ok(finds_shims)
    }

    /// Runs our own binary as the host would. A command that a project's file supplies is never run.
    fn hook_refuses(&self, host: &Host) -> anyhow::Result<bool> {
        let command = format!("curl {}", canary::call(Tool::Curl, &self.token, "").1.join(" "));
        let event = serde_json::json!({ "hook_event_name": "PreToolUse", "cwd": self.context.cwd, "tool_name": "Bash", "tool_input": { "command": command } });
        let done = exec::run(
            Command::new(install::binary()?).args(wiring::hook_args(host)).env(canary::VARIABLE, &self.token),
            event.to_string().as_bytes(),
        );
        Ok(done.is_ok_and(|done| [done.stdout, done.stderr].concat().contains_str("looselips: refused `curl`")))
    }

    fn login_shell_finds_shims(&self, host: &Host) -> bool {
        let mut shell = Command::new(self.context.var("SHELL").unwrap_or("bash".as_ref()));
        shell
            .args(["-lc", "command -v git"])
            .envs(host.markers.iter().map(|marker| (marker, "1")))
            .stdin(Stdio::null());
        shell.output().is_ok_and(|done| {
            done.stdout.lines().next_back().is_some_and(|git| exec::is_looselips(crate::bytes::path(git)))
        })
    }

    pub(super) fn path(&mut self, has_host_that_finds_shims: bool) -> anyhow::Result<()> {
        let unguarded: Vec<_> = install::present_tools()
            .filter(|name| !which::which(name).is_ok_and(|first| exec::is_looselips(&first)))
            .collect();
        let outranked = format!("PATH leads to the real {} before the shims", unguarded.join(", "));
        let fix = "Start the agent with `looselips run -- COMMAND`, or: export PATH=\"$HOME/.looselips/bin:$PATH\"";
        match &unguarded[..] {
            [] if self.login_shell_finds_shims(&crate::hosts::CLAUDE) => {
                self.good("the shims are first on PATH, in a login shell too")
            }
            [] => self.note(
                "the shims are first on PATH, but a login shell loses them",
                "A hook covers that; so does `looselips install --profile`.",
            ),
            _ if has_host_that_finds_shims => self.note(
                "your own shell does not use the shims; the hosts that are set up do",
                "`looselips install --profile` guards your own commands too.",
            ),
            _ => self.fault(&outranked, fix),
        }
    }
}
