//! `add`, `remove`, `routes` and `trust`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::counted;
use crate::config::edit::Editor;
use crate::config::projects::Projects;
use crate::config::schema::{TermSource, Trusted};
use crate::config::store::{self, IfLost};
use crate::config::{self, Config, sources};
use crate::git::Repo;
use crate::model::effect::{GitCall, Route};
use crate::model::pattern::Pattern;
use crate::model::rules::presets::PRESETS;
use crate::scan::terms;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::files;
use crate::sys::text::printable;

#[derive(Args)]
pub struct Scope {
    /// Change ~/.looselips/config.json, which applies everywhere, instead of this project's config
    #[arg(long, global = true)]
    global: bool,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("kind"), after_help = "Examples:\n  looselips add \"ZQXF,VNTR,ACME Corp\"\n  looselips add --like Acct-99001122\n  looselips add --source data/ledger.csv --column holder")]
pub struct Add {
    /// Terms, several to an argument if commas separate them; or what the option says
    #[arg(required = true, allow_negative_numbers = true)]
    values: Vec<String>,
    /// The values are regular expressions
    #[arg(long, group = "kind")]
    regex: bool,
    /// The values are examples: anything with other digits in the same places matches too
    #[arg(long, group = "kind")]
    like: bool,
    /// The values name presets; see `looselips presets`
    #[arg(long, group = "kind")]
    preset: bool,
    /// The values are files to read terms from: txt, csv, xlsx, sqlite or env
    #[arg(long, group = "kind")]
    source: bool,
    /// The source's format, if its name does not tell
    #[arg(long = "type", value_name = "FORMAT", requires = "source")]
    format: Option<String>,
    /// A column of a csv or xlsx source, by its header
    #[arg(long, requires = "source")]
    column: Vec<String>,
    /// The one sheet of an xlsx source to read
    #[arg(long, requires = "source")]
    sheet: Option<String>,
    /// The SELECT statement for a sqlite source
    #[arg(long, requires = "source")]
    query: Option<String>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Args)]
pub struct Remove {
    /// Terms, patterns, examples given to --like, presets, source paths or trusted destinations
    #[arg(required = true, allow_negative_numbers = true)]
    values: Vec<String>,
    /// Accepted for symmetry with `add`; each value is looked for everywhere
    #[arg(long, hide = true, aliases = ["like", "preset", "source"])]
    regex: bool,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Args)]
pub struct Routes {
    #[command(subcommand)]
    change: Option<RouteChange>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(Subcommand)]
enum RouteChange {
    /// Check what goes by these routes
    Enable {
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Stop checking what goes by these routes
    Disable {
        #[arg(required = true)]
        names: Vec<String>,
    },
}

#[derive(Args)]
pub struct Trust {
    /// A host, or host/owner/repo; * stands for any part of a name. With none, shows those that are trusted
    pub destinations: Vec<String>,
    #[command(flatten)]
    scope: Scope,
}

impl Add {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        let editor = self.scope.editor()?;
        let mut added: Vec<(bool, String)> = Vec::new();
        if self.source {
            for path in &self.values {
                let source = self.source_entry(path, &editor.folder)?;
                let loaded = sources::load_from(&editor.folder, &serde_json::from_value::<TermSource>(source.clone())?)
                    .with_context(|| path.clone())?;
                added.push((
                    editor.add(&["sources"], &source),
                    format!("source {path}, with {}", counted(loaded.terms.len() + loaded.values.len(), "term")),
                ));
            }
        } else if self.regex || self.like || self.preset {
            for value in &self.values {
                for pattern in if self.preset {
                    preset(value)?
                } else {
                    vec![if self.like { Pattern::like(value) } else { value.clone() }]
                } {
                    ensure!(!pattern.is_empty(), "an empty pattern matches nothing");
                    Pattern::try_from(pattern.clone())?;
                    added.push((editor.add(&["patterns"], &json!(pattern)), format!("pattern {pattern}")));
                }
            }
        } else {
            let terms: Vec<&str> =
                self.values.iter().flat_map(|value| value.lines()).flat_map(terms::split_list).collect();
            ensure!(!terms.is_empty(), "there is no term in that");
            if let Some(short) = terms.iter().find(|term| term.chars().count() < 2) {
                bail!("\"{short}\" is too short to be a term; nothing was added");
            }
            added
                .extend(editor.add_terms(&terms)?.into_iter().zip(terms.iter().map(|term| format!("term \"{term}\""))));
        }
        editor.save()?;
        for (is_new, what) in added {
            writeln!(out, "{} {}", if is_new { "Added" } else { "Already there:" }, printable(&what))?;
        }
        Ok(())
    }

    fn source_entry(&self, path: &str, config_folder: &Path) -> anyhow::Result<Value> {
        let format = self
            .format
            .as_deref()
            .or(format_of(Path::new(path)))
            .with_context(|| format!("cannot tell the format of {path}; give --type"))?;
        let full = if path.starts_with("~/") {
            path.into()
        } else {
            crate::sys::files::normalized(&std::env::current_dir()?.join(path))
        };
        let mut entry = json!({ "type": format, "path": files::below(&full, config_folder).unwrap_or(&full) });
        let column = match &self.column[..] {
            [] => None,
            [only] => Some(json!(only)),
            several => Some(json!(several)),
        };
        for (key, value) in [
            ("column", column),
            ("sheet", self.sheet.as_ref().map(|sheet| json!(sheet))),
            ("query", self.query.as_ref().map(|query| json!(query))),
        ] {
            value.into_iter().for_each(|value| entry[key] = value);
        }
        Ok(entry)
    }
}

impl Remove {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<u8> {
        let remove = |value: &str| {
            let mut was_there = false;
            for open in self.scope.existing_configs()? {
                was_there |= remove_from(&open()?, value)?;
            }
            anyhow::Ok(was_there)
        };
        let mut status = 0;
        for value in &self.values {
            let parts = if remove(value)? {
                vec![(&**value, true)]
            } else {
                terms::split_list(value)
                    .into_iter()
                    .map(|part| Ok((part, remove(part)?)))
                    .collect::<anyhow::Result<_>>()?
            };
            for (part, was_there) in parts {
                writeln!(out, "{} {}", if was_there { "Removed" } else { "Not in this config:" }, printable(part))?;
                status |= u8::from(!was_there);
            }
        }
        Ok(status)
    }
}

/// Says whether it was there.
fn remove_from(editor: &Editor, value: &str) -> anyhow::Result<bool> {
    let preset = preset(value).ok_because("the value names no preset").unwrap_or_default();
    let patterns = [preset, vec![value.into(), Pattern::like(value)]].concat();
    let in_list = editor.remove_term(value)?;
    let in_config = [
        editor.remove("values", |listed| listed == value),
        editor.remove("trusted", |listed| listed == value),
        editor.remove("sources", |listed| listed["path"] == value),
    ]
    .contains(&true);
    let in_config =
        in_config || !in_list && editor.remove("patterns", |listed| patterns.iter().any(|pattern| listed == pattern));
    if in_config {
        editor.save()?;
    }
    Ok(in_list || in_config)
}

impl Routes {
    pub fn disables(&self) -> bool {
        matches!(self.change, Some(RouteChange::Disable { .. }))
    }

    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        if let Some(change @ (RouteChange::Enable { names } | RouteChange::Disable { names })) = &self.change {
            let is_on = matches!(change, RouteChange::Enable { .. });
            let editor = self.scope.editor()?;
            for name in names {
                ensure!(
                    Route::ALL.iter().any(|route| route.name() == name),
                    "there is no route `{name}`; the routes are {}",
                    Route::ALL.map(Route::name).join(", ")
                );
                editor.set(&["routes", name], &json!(is_on));
            }
            editor.save()?;
        }
        let config = Config::load(&Context::of_this_process())?;
        Route::ALL.iter().try_for_each(|route| {
            Ok(writeln!(out, "{:<11} {}", route.name(), if config.route_is_on(*route) { "on" } else { "off" })?)
        })
    }
}

impl Trust {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        if self.destinations.is_empty() {
            let config = Config::load(&Context::of_this_process())?;
            let mut trusted =
                config.layers().iter().filter(|layer| layer.may_loosen()).flat_map(|layer| &layer.settings.trusted);
            return trusted.try_for_each(|trusted| Ok(writeln!(out, "{}", printable(&trusted.written))?));
        }
        let editor = self.scope.editor()?;
        for destination in &self.destinations {
            editor.add(&["trusted"], &json!(Trusted::try_from(destination.clone())?.written));
        }
        editor.save()?;
        Ok(writeln!(
            out,
            "Private data may now go to {}. Credentials still may not, through git or gh.",
            printable(&self.destinations.join(" and "))
        )?)
    }
}

impl Scope {
    fn editor(&self) -> anyhow::Result<Editor> {
        if self.global {
            return Editor::users_own();
        }
        Editor::of_store(&store::open(&nearest_project(&Context::of_this_process())?, IfLost::Fail)?)
    }

    /// Ways to open each config in scope, one at a time, since an editor holds a lock.
    fn existing_configs(&self) -> anyhow::Result<Vec<Opener>> {
        if self.global {
            return Ok(vec![Box::new(Editor::users_own)]);
        }
        let projects = Projects::load()?;
        let folder = projects.nearest(&Context::of_this_process())?;
        let mut openers: Vec<Opener> = Vec::new();
        for found in projects.at(&folder)? {
            openers.push(Box::new(move || Editor::of_store(&found.project)));
        }
        openers.push(Box::new(move || Editor::in_project(&folder)));
        Ok(openers)
    }
}

type Opener = Box<dyn Fn() -> anyhow::Result<Editor>>;

pub fn nearest_project(context: &Context) -> anyhow::Result<PathBuf> {
    Projects::load()?.nearest(context)
}

/// `info/exclude` makes git ignore our files without a change to anything that is committed.
pub fn keep_out_of_git(context: &Context, folder: &Path) -> anyhow::Result<()> {
    let Some(repo) = Repo::open(&GitCall::at(context, folder))? else { return Ok(()) };
    let exclude =
        crate::install::journal::Edit::appending(&repo.common_dir.join("info/exclude"), ".looselips-guard.*")?;
    // Not noted for undoing: the files stay after an uninstall, and must stay out of git.
    if exclude.changes_anything() {
        crate::sys::home::write_atomically(&exclude.path, exclude.after.as_bytes())
    } else {
        Ok(())
    }
}

pub fn format_of(path: &Path) -> Option<&'static str> {
    Some(match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        "csv" | "tsv" => "csv",
        "xlsx" | "xlsm" | "xls" | "ods" => "xlsx",
        "db" | "sqlite" | "sqlite3" => "sqlite",
        "txt" | "list" => "txt",
        _ if config::is_env_name(&path.file_name()?.to_string_lossy()) => "env",
        _ => return None,
    })
}

fn preset(name: &str) -> anyhow::Result<Vec<String>> {
    let found = PRESETS.iter().find(|preset| preset.name.trim_end_matches('s') == name.trim_end_matches('s'));
    let names = || PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ");
    Ok(found
        .with_context(|| format!("there is no preset `{name}`; the presets are {}", names()))?
        .patterns
        .iter()
        .map(|pattern| pattern.to_string())
        .collect())
}
