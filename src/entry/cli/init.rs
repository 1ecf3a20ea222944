//! `init`: a project's config, and the hosts' hooks.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use bstr::ByteSlice;
use clap::Args;

use super::settings::format_of;
use crate::config::Config;
use crate::config::edit::Editor;
use crate::config::projects::{self, Project, Projects};
use crate::config::store::{self, IfLost};
use crate::git::Repo;
use crate::hook::hosts::{HOSTS, Host, Shims};
use crate::install::journal::Edit;
use crate::install::{self, canary};
use crate::model::effect::{GitCall, Tool};
use crate::oversight::Caller;
use crate::report;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::files;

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
    /// Stop guarding this project's terms; its config and list are set aside
    #[arg(long)]
    pub forget: bool,
}

impl Init {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<u8> {
        let context = Context::of_this_process();
        let projects = Projects::load()?;
        if self.forget {
            return forget(&projects, &context, out).map(|()| 0);
        }
        let folder = own_project(&projects, &context)?;
        let hosts = self.hosts_to_wire(&folder)?;
        if self.dry_run {
            for file in store::untracked_files(&folder)? {
                writeln!(out, "Would move {} out of the project.", file.display())?;
            }
            return self.wire(&hosts, &folder, self.redact, out);
        }
        let is_project = !self.global || folder.join(".git").exists() || projects.has_config_in(&folder)?;
        let project = if is_project { Some(set_up(&folder, &context, out)?) } else { None };
        let editor = match &project {
            Some(project) if !self.global => Editor::of_store(project)?,
            _ => Editor::users_own()?,
        };
        if self.redact {
            editor.set(&["redact"], &true.into());
        }
        if self.redact || project.is_none() {
            editor.save()?;
        }
        if project.is_none() {
            writeln!(out, "Your config is {}, which applies everywhere.", editor.file.display())?;
        }
        // The next step wants the same lock.
        drop(editor);
        let bin = install::bin()?;
        if install::present_tools().any(|name| !bin.join(name).exists()) || !install::is_whole() {
            install::install()?;
        }
        let config = Config::load(&context)?;
        let status = self.wire(&hosts, &folder, config.redacts(), out)?;
        writeln!(out, "\nCredentials and database dumps are guarded already. Name what else is private:\n")?;
        writeln!(out, "  looselips add \"Acct-99001122\" \"Jane Roe\"")?;
        for command in source_suggestions(&context, &folder, &config)? {
            writeln!(out, "  {}", crate::sys::text::printable(&command))?;
        }
        let (_, args) = canary::call(Tool::Curl, &canary::token(), "");
        writeln!(out, "\nTo see a refusal, try this. The token is made up and the host does not exist:\n")?;
        writeln!(out, "  looselips run -- curl {}", shell_words::join(args))?;
        Ok(status)
    }

    fn hosts_to_wire(&self, project: &Path) -> anyhow::Result<Vec<&'static Host>> {
        let home = crate::sys::home::user_home()?;
        let is_used = |host: &&Host| {
            which::which(host.program).ok_because("it is not installed").is_some()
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
            let (is_new, names_this_machine) =
                (edit.before.is_none(), crate::hook::hosts::wiring::is_wired(&edit.after));
            edit.apply()?;
            files::if_present(std::fs::remove_file(install::heard(host, project)?))?;
            let remark = match files::below(&path, project) {
                Some(below)
                    if names_this_machine
                        && !self.global
                        && project.join(".git").exists()
                        && !crate::git::ignores(project, &path) =>
                {
                    if is_new && keep_out_of_git(project, below).ok_because("the user is told instead").is_some() {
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

/// Gives the project a store, and moves into it the terms that lie where a packer would take them.
fn set_up(folder: &Path, context: &Context, out: &mut dyn Write) -> anyhow::Result<Project> {
    let moved = store::untracked_files(folder)?;
    let if_lost = if Caller::of(context) == Caller::Agent { IfLost::Fail } else { IfLost::StartAnew };
    let project = if moved.is_empty() { store::open(folder, if_lost)? } else { store::move_out(folder)? };
    for file in moved {
        writeln!(out, "Moved {} out of the project, where a package or an image would take it.", file.display())?;
    }
    writeln!(out, "This project's config and terms are in {}, for all its clones.", project.store.display())?;
    Ok(project)
}

fn forget(projects: &Projects, context: &Context, out: &mut dyn Write) -> anyhow::Result<()> {
    let folder = projects.nearest(context)?;
    let stored = projects.at(&folder)?.pop();
    anyhow::ensure!(stored.is_some() || projects.expects_config_in(&folder), "no project is recorded here");
    projects::stop_expecting(&folder)?;
    writeln!(out, "Forgot the project {}.", folder.display())?;
    if let Some(found) = stored {
        writeln!(out, "Its config and terms are set aside in {}.", found.project.forget()?.display())?;
    }
    Ok(())
}

/// The nearest project inside this working tree, else the tree's top, else this folder.
fn own_project(projects: &Projects, context: &Context) -> anyhow::Result<PathBuf> {
    let nearest = projects.nearest(context)?;
    let top = Repo::open(&GitCall::at(context, Path::new("")))?.and_then(|repo| repo.worktree);
    let outermost = top.unwrap_or_else(|| context.cwd.clone());
    let is_lost = projects.expects_config_in(&nearest) && projects.at(&nearest)?.is_empty();
    Ok(if nearest.starts_with(&outermost) || is_lost && context.cwd.starts_with(&nearest) {
        nearest
    } else {
        outermost
    })
}

/// Data files that git ignores are likely to be the private ones.
fn source_suggestions(context: &Context, folder: &Path, config: &Config) -> anyhow::Result<Vec<String>> {
    const MOST: usize = 8;
    let Some(repo) = Repo::open(&GitCall::at(context, folder))? else { return Ok(Vec::new()) };
    let ignored = repo.ask(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let is_generated =
        |entry: &walkdir::DirEntry| crate::model::rules::files::GENERATED.has(entry.file_name().as_encoded_bytes());
    let walk = |path: &[u8]| {
        walkdir::WalkDir::new(folder.join(crate::sys::bytes::path(path)))
            .max_depth(3)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_generated(entry))
    };
    let files = ignored
        .split_str("\0")
        .filter(|path| !path.is_empty())
        .flat_map(walk)
        .filter_map(|entry| entry.ok_because("it is only a suggestion"))
        .take(20_000)
        .filter(|entry| entry.file_type().is_file());
    let sources = config.layers().iter().flat_map(|layer| &layer.settings.sources);
    let configured: Vec<&str> = sources.map(|source| &*source.path).collect();
    let suggestion = |entry: walkdir::DirEntry| {
        let path = files::below(entry.path(), folder)?.to_str().filter(|path| !configured.contains(path))?;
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
