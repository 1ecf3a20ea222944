//! `check`: proves that the guard is on, by having it refuse things.

mod hosts;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Context as _;
use bstr::ByteSlice;

use super::counted;
use crate::config::{Config, START_VARIABLE, sources};
use crate::effect::{Context, Tool};
use crate::exec::{self, REFUSED};
use crate::install::{self, canary};
use crate::oversight::switches;
use crate::report::printable;
use crate::scan::CustomRules;

struct Doctor<'a> {
    out: &'a mut dyn Write,
    context: Context,
    faults: usize,
    token: String,
}

pub fn run(out: &mut dyn Write) -> anyhow::Result<u8> {
    let mut doctor = Doctor { out, context: Context::of_this_process(), faults: 0, token: canary::token() };
    match Config::load(&doctor.context) {
        Ok(config) => {
            doctor.config(&config)?;
            if !config.is_shadow() {
                doctor.shims(&config)?;
            }
        }
        Err(error) => doctor.fault(&format!("{error:#}"), "Every send is refused until that is mended.")?,
    }
    doctor.switches()?;
    let has_host_that_finds_shims = doctor.hosts()?;
    doctor.path(has_host_that_finds_shims)?;
    let faults = doctor.faults;
    writeln!(
        out,
        "\n{}",
        if faults == 0 {
            "The guard is on.".into()
        } else {
            format!("Not fully protected: {}.", counted(faults, "problem"))
        }
    )?;
    Ok(u8::from(faults > 0))
}

impl Doctor<'_> {
    fn config(&mut self, config: &Config) -> anyhow::Result<()> {
        if config.is_shadow() {
            self.fault(
                "shadow mode is on, so nothing is refused",
                "See what it would have stopped with `looselips log`, then set \"mode\": \"enforce\".",
            )?;
        }
        if config.layers().is_empty() {
            self.note("no config here, so only credentials and dumps are guarded", "Run `looselips init`.")?;
        }
        for layer in config.layers() {
            match sources::listed(layer).and_then(|listed| Ok(listed.len() + layer.values()?.len())) {
                Ok(terms) => self.good(&format!(
                    "{}: {}, {}",
                    layer.file.display(),
                    counted(terms, "term"),
                    counted(layer.settings.patterns.len(), "pattern")
                ))?,
                Err(error) => self.fault(&format!("{error:#}"), "Every send is refused until that is mended.")?,
            }
            if !layer.may_loosen() {
                self.note(
                    "git tracks that config, so only what tightens the guard counts",
                    "Put your own exceptions in ~/.looselips/config.json.",
                )?;
            }
            for source in sources::of(layer) {
                match sources::load(layer, source) {
                    Ok(loaded) => self.source(&source.path, loaded)?,
                    Err(error) => self.fault(&format!("{error:#}"), "Every send is refused until that is mended.")?,
                }
            }
            for name in &layer.settings.rules.files {
                let verify = |file: &std::path::PathBuf| CustomRules::parse(&sources::read_text(file)?)?.verify();
                match sources::files(&layer.folder, name)
                    .and_then(|files| files.iter().map(verify).sum::<anyhow::Result<usize>>())
                {
                    Ok(rules) => self.good(&format!("{name}: {}", counted(rules, "rule")))?,
                    Err(error) => {
                        self.fault(&format!("{name}: {error:#}"), "Mend the rule, or take the file out of `rules`.")?
                    }
                }
            }
        }
        Ok(())
    }

    fn source(&mut self, path: &str, mut loaded: sources::Loaded) -> anyhow::Result<()> {
        const SHOWN: usize = 12;
        loaded.terms.sort_unstable();
        loaded.terms.dedup();
        let terms = loaded.terms.len() + loaded.values.len();
        let summary = format!("{path}: {}", counted(terms, "term"));
        if terms == 0 { self.note(&summary, "Is that the right file and column?") } else { self.good(&summary) }?;
        loaded.dropped.sort_unstable();
        loaded.dropped.dedup();
        if !loaded.dropped.is_empty() {
            let more = if loaded.dropped.len() > SHOWN {
                format!(" and {} more", loaded.dropped.len() - SHOWN)
            } else {
                String::new()
            };
            writeln!(
                self.out,
                "    dropped as too ordinary: {}{more}",
                printable(&loaded.dropped[..loaded.dropped.len().min(SHOWN)].join(", "))
            )?;
        }
        Ok(())
    }

    fn shims(&mut self, config: &Config) -> anyhow::Result<()> {
        let bin = install::bin()?;
        if !install::binary()?.exists() {
            return self.fault("the shims are not installed", "Run `looselips install`.");
        }
        let scratch = tempfile::tempdir()?;
        let token = self.token.clone();
        std::fs::write(scratch.path().join("note"), &token)?;
        for name in install::present_tools() {
            let (tool, _) = Tool::named(name.as_bytes()).context("a tool without a table")?;
            let (route, args) = canary::call(tool, &token, "note");
            if !bin.join(name).exists() {
                self.fault(
                    &format!("{name} has no shim; it may have been installed since"),
                    "Run `looselips install`.",
                )?;
            } else if !config.route_is_on(route) {
                self.note(
                    &format!("{name}: the route {} is switched off", route.name()),
                    &format!("`looselips routes enable {}` switches it on.", route.name()),
                )?;
            } else if self.refuses(&bin.join(name), &args, scratch.path())? {
                self.good(&format!("{name} refused a made-up token"))?;
            } else {
                self.fault(
                    &format!("{name} did not refuse a made-up token"),
                    "Run `looselips install`, and look for a `trusted` entry that covers everything.",
                )?;
            }
        }
        Ok(())
    }

    /// A refusal for another reason, such as a crash, proves nothing.
    fn refuses(&self, shim: &Path, args: &[String], scratch: &Path) -> anyhow::Result<bool> {
        let in_scratch = |program: &Path| {
            let mut command = Command::new(program);
            let is_kept = |name: &str| {
                !name.to_lowercase().ends_with("_proxy") && !name.starts_with("GIT_") && name != "LOOSELIPS_GUARD_OK"
            };
            command.env_clear().envs(self.context.env.iter().filter(|(name, _)| is_kept(&name.to_string_lossy())));
            command
                .current_dir(scratch)
                .env(START_VARIABLE, &self.context.cwd)
                .env("LOOSELIPS_AGENT", "1")
                .env(canary::VARIABLE, &self.token)
                .stdin(Stdio::null());
            command
        };
        if shim.ends_with("git") {
            exec::output(in_scratch(shim).args(["init", "--quiet", "--template="]), b"")?;
        }
        let done = in_scratch(shim).args(args).stdin(std::fs::File::open(scratch.join("note"))?).output()?;
        Ok(done.status.code() == Some(REFUSED.into()) && done.stderr.contains_str("github-pat"))
    }

    fn switches(&mut self) -> anyhow::Result<()> {
        if switches::is_stopped(&self.context) {
            self.note("everything is stopped", "`looselips resume` ends that.")?;
        }
        switches::snooze_left(&self.context).map_or(Ok(()), |left| {
            self.fault(
                &format!("snoozed for {} more", counted(left.as_secs().div_ceil(60) as usize, "minute")),
                "`looselips snooze --clear` ends that.",
            )
        })
    }

    fn good(&mut self, what: &str) -> anyhow::Result<()> {
        Ok(writeln!(self.out, "✓ {}", printable(what))?)
    }

    fn note(&mut self, what: &str, advice: &str) -> anyhow::Result<()> {
        Ok(writeln!(self.out, "! {}\n    {advice}", printable(what))?)
    }

    fn fault(&mut self, what: &str, fix: &str) -> anyhow::Result<()> {
        self.faults += 1;
        Ok(writeln!(self.out, "✗ {}\n    {fix}", printable(what))?)
    }
}
