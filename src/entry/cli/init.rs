//! `init`: a project's config, and the hosts' hooks.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use bstr::ByteSlice;
use clap::Args;

use super::settings::{self, format_of};
use crate::config::edit::Editor;
use crate::config::{self, projects};
use crate::effect::{Context, GitCall, Tool};
use crate::git::Repo;
use crate::hosts::{HOSTS, Host, Shims};
use crate::install::journal::Edit;
use crate::install::{self, canary};
use crate::report;

#[derive(Args)]
pub struct Init {
    /// The agents' hosts to set up, such as claude, codex or gemini. With none, those that are found
    hosts: Vec<String>,
    /// Set the hosts up for all your projects, not only this one
    #[arg(long)]
    global: bool,
    /// Also keep credentials out of the model's context
    #[arg(long)]
    redact: bool,
    /// Show the edits to the hosts' files, and change nothing
    #[arg(long, alias = "preview")]
    dry_run: bool,
    /// Stop expecting a config in this folder, after you have deleted it on purpose
    #[arg(long)]
    pub forget: bool,
}

impl Init {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<u8> {
        let context = Context::of_this_process();
        let recorded = projects::recorded()?.into_iter().filter(|project| context.cwd.starts_with(project)).max();
        if self.forget {
            let project = recorded.context("no project is recorded here")?;
            projects::set_recorded(&project, false)?;
            return Ok(writeln!(out, "Forgot the project {}.", project.display()).map(|()| 0)?);
        }
        let folder =
            recorded.filter(|project| !project.join(config::CONFIG_NAME).exists()).unwrap_or(own_project(&context)?);
        let hosts = self.hosts_to_wire(&folder)?;
        if self.dry_run {
            return self.wire(&hosts, &folder, self.redact, out);
        }
        let is_project = !self.global || [".git", config::CONFIG_NAME].iter().any(|name| folder.join(name).exists());
        // Each is closed before the next step, which may want the same lock.
        let open = |own| if own { Editor::users_own() } else { settings::project_editor(&context, &folder) };
        let (file, is_new) = open(!is_project).and_then(|editor| {
            let (file, is_new) = (editor.file.clone(), !editor.file.exists());
            is_new.then(|| editor.save()).transpose().map(|_| (file, is_new))
        })?;
        if self.redact {
            let editor = open(self.global)?;
            editor.set(&["redact"], &true.into());
            editor.save()?;
        }
        if is_project {
            projects::set_recorded(&folder, true)?;
        }
        let which = match () {
            () if !is_project => "applies everywhere",
            () if crate::git::ignores(&folder, &file) => "git ignores",
            () => "git does not ignore here; take care not to commit private terms",
        };
        writeln!(out, "{} {}, which {which}.", if is_new { "Wrote" } else { "Keeping" }, file.display())?;
        if install::present_tools().any(|name| install::bin().is_ok_and(|bin| !bin.join(name).exists()))
            || !install::is_whole()
        {
            install::install()?;
        }
        let status = self.wire(
            &hosts,
            &folder,
            self.redact || config::Config::load(&context).is_ok_and(|config| config.redacts()),
            out,
        )?;
        writeln!(out, "\nCredentials and database dumps are guarded already. Name what else is private:\n")?;
        writeln!(out, "  looselips add \"Acct-99001122\" \"Jane Roe\"")?;
        for command in source_suggestions(&context, &folder, &file)? {
            writeln!(out, "  {}", report::printable(&command))?;
        }
        let (_, args) = canary::call(Tool::Curl, &canary::token(), "");
        writeln!(out, "\nTo see a refusal, try this. The token is made up and the host does not exist:\n")?;
        writeln!(out, "  looselips run -- curl {}", shell_words::join(args))?;
        Ok(status)
    }

    fn hosts_to_wire(&self, project: &Path) -> anyhow::Result<Vec<&'static Host>> {
        let home = crate::home::user_home()?;
        let is_used = |host: &&Host| {
            which::which(host.program).is_ok()
                || host.traces.iter().any(|trace| home.join(trace).exists() || project.join(trace).exists())
        };
        if self.hosts.is_empty() {
            Ok(HOSTS.into_iter().filter(is_used).collect())
        } else {
            self.hosts.iter().map(|name| Host::named(name)).collect()
        }
    }

    /// A host that cannot be wired does not keep the others from it.
    fn wire(&self, hosts: &[&Host], project: &Path, redacts: bool, out: &mut dyn Write) -> anyhow::Result<u8> {
        let mut status = 0;
        for host in hosts {
            if let Err(cause) = self.wire_one(host, project, redacts, out) {
                report::complain(&format!("{} is not set up: {cause:#}", host.title));
                status = 1;
                continue;
            }
            let launch =
                format!("Start it with `looselips run -- {}`, so that its commands meet the shims.", host.program);
            let steps = [host.next_step, if host.shims == Shims::ByLaunch { &launch } else { "" }];
            writeln!(
                out,
                "{}",
                format!(
                    "{}: {} {}",
                    host.title,
                    if self.dry_run { "not changed." } else { "set up." },
                    steps.join(" ").trim()
                )
                .trim_end()
            )?;
        }
        if hosts.is_empty() {
            writeln!(
                out,
                "Found no agent's host here. Name one, as in `looselips init claude`, or start any with `looselips run -- COMMAND`."
            )?;
        }
        Ok(status)
    }

    fn wire_one(&self, host: &Host, project: &Path, redacts: bool, out: &mut dyn Write) -> anyhow::Result<()> {
        let edits = install::wiring::edits(host, Some(project).filter(|_| !self.global), redacts)?;
        for edit in edits.into_iter().filter(Edit::changes_anything) {
            let (title, path) = (host.title, edit.path.clone());
            if self.dry_run {
                write!(out, "{title}: would edit {}\n{}", path.display(), edit.changed_lines())?;
                continue;
            }
            let (is_new, names_this_machine) = (edit.before.is_none(), install::wiring::is_wired(&edit.after));
            edit.apply()?;
            std::fs::remove_file(install::heard(host, project)?).ok();
            let remark = match path.strip_prefix(project) {
                Ok(below)
                    if names_this_machine
                        && !self.global
                        && project.join(".git").exists()
                        && !crate::git::ignores(project, &path) =>
                {
                    if is_new && keep_out_of_git(project, below).is_ok() {
                        ", which git now ignores"
                    } else {
                        "; do not commit the hook"
                    }
                }
                _ => "",
            };
            let reason = if remark.is_empty() { "" } else { ", since it names a path on this machine" };
            writeln!(out, "{title}: edited {}{remark}{reason}", path.display())?;
        }
        Ok(())
    }
}

fn keep_out_of_git(project: &Path, file: &Path) -> anyhow::Result<()> {
    let repo = Repo::open(&GitCall::at(&Context::of_this_process(), project))?.context("it is no repository")?;
    Edit::appending(&repo.common_dir.join("info/exclude"), &format!("/{}", file.display()))?.apply()
}

/// This folder if it has a config, else the top of its repository, else this folder.
fn own_project(context: &Context) -> anyhow::Result<PathBuf> {
    let top = Repo::open(&GitCall::at(context, Path::new("")))?.and_then(|repo| repo.worktree);
    Ok(top.filter(|_| !context.cwd.join(config::CONFIG_NAME).exists()).unwrap_or(context.cwd.clone()))
}

/// Data files that git ignores are likely to be the private ones.
fn source_suggestions(context: &Context, folder: &Path, config_file: &Path) -> anyhow::Result<Vec<String>> {
    const MOST: usize = 8;
    let Some(repo) = Repo::open(&GitCall::at(context, folder))? else { return Ok(Vec::new()) };
    let ignored = repo.ask(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let is_generated =
        |entry: &walkdir::DirEntry| crate::rules::files::GENERATED.has(entry.file_name().as_encoded_bytes());
    let walk = |path: &[u8]| {
        walkdir::WalkDir::new(folder.join(crate::bytes::path(path)))
            .max_depth(3)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_generated(entry))
    };
    let files = ignored
        .split_str("\0")
        .filter(|path| !path.is_empty())
        .flat_map(walk)
        .flatten()
        .take(20_000)
        .filter(|entry| entry.file_type().is_file());
    let configured = std::fs::read_to_string(config_file).unwrap_or_default();
    let suggestion = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(folder).ok()?.to_str().filter(|path| !configured.contains(path))?;
        let rest = match format_of(entry.path())? {
            "csv" | "xlsx" => " --column NAME",
            "sqlite" => " --query 'SELECT column FROM table'",
            "env" => "",
            _ => return None,
        };
        Some(format!("looselips add --source {}{rest}", shell_words::quote(path)))
    };
    Ok(files.filter_map(suggestion).take(MOST).collect())
}
