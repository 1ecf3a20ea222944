//! `add`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::{Scope, Target, print_masked};
use crate::config::projects::Projects;
use crate::config::schema::TermSource;
use crate::config::{self, Layer, sources, store};
use crate::model::pattern::Pattern;
use crate::model::rules::presets::PRESETS;
use crate::scan::terms;
use crate::sys::text::counted;
use crate::sys::{files, home};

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

struct Addition {
    what: String,
    is_new: bool,
}

impl Add {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        let target = self.scope.target()?;
        let additions = if self.source {
            self.add_sources(&target)?
        } else if self.regex || self.like || self.preset {
            self.add_patterns(&target)?
        } else {
            self.add_terms(&target)?
        };
        print_masked(&additions.iter().map(Addition::line).collect::<Vec<_>>(), out)
    }

    fn add_terms(&self, target: &Target) -> anyhow::Result<Vec<Addition>> {
        let terms: Vec<&str> = self.values.iter().flat_map(|value| value.lines()).flat_map(terms::split_list).collect();
        ensure!(!terms.is_empty(), "there is no term in that");
        if let Some(short) = terms.iter().find(|term| term.chars().count() < 2) {
            bail!("\"{short}\" is too short to be a term; nothing was added");
        }
        let editor = target.editor()?;
        let are_new = editor.add_terms(&terms)?;
        editor.save()?;
        let addition = |(term, is_new)| Addition { what: format!("term \"{term}\""), is_new };
        Ok(terms.iter().zip(are_new).map(addition).collect())
    }

    fn add_patterns(&self, target: &Target) -> anyhow::Result<Vec<Addition>> {
        let editor = target.editor()?;
        let mut additions = Vec::new();
        for value in &self.values {
            for pattern in self.patterns_for(value)? {
                ensure!(!pattern.is_empty(), "an empty pattern matches nothing");
                Pattern::try_from(pattern.clone())?;
                let is_new = editor.add(&["patterns"], &json!(pattern));
                additions.push(Addition { what: format!("pattern {pattern}"), is_new });
            }
        }
        editor.save()?;
        Ok(additions)
    }

    fn patterns_for(&self, value: &str) -> anyhow::Result<Vec<String>> {
        if self.preset {
            let names = || PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ");
            preset(value).with_context(|| format!("there is no preset `{value}`; the presets are {}", names()))
        } else if self.like {
            Ok(vec![Pattern::like(value)])
        } else {
            Ok(vec![value.into()])
        }
    }

    fn add_sources(&self, target: &Target) -> anyhow::Result<Vec<Addition>> {
        let folder = match target {
            Target::Global => home::path("")?,
            Target::Project(found) => found.folder.clone(),
        };
        let editor = target.editor()?;
        let mut additions = Vec::new();
        for typed in &self.values {
            let entry = self.source_entry(typed, &folder)?;
            let source: TermSource = serde_json::from_value(entry.clone())?;
            let loaded = sources::files(&folder, &source.path).and_then(|files| sources::load_files(&files, &source));
            let loaded = loaded.with_context(|| typed.clone())?;
            if let Target::Project(found) = target {
                store::record_source(found, &source.path)?;
            }
            let what = format!("source {typed}, with {}", counted(loaded.term_count(), "term"));
            additions.push(Addition { what, is_new: editor.add(&["sources"], &entry) });
        }
        editor.save()?;
        if let Some(found) = Projects::load()?.same_as(&folder)? {
            sources::kept::update(&Layer::stored(&found)?)?;
        }
        Ok(additions)
    }

    fn source_entry(&self, typed: &str, folder: &Path) -> anyhow::Result<Value> {
        let format = self.format.as_deref().or(format_of(Path::new(typed)));
        let format = format.with_context(|| format!("cannot tell the format of {typed}; give --type"))?;
        let mut entry = json!({ "type": format, "path": source_path(typed, folder)? });
        match &self.column[..] {
            [] => {}
            [only] => entry["column"] = json!(only),
            several => entry["column"] = json!(several),
        }
        if let Some(sheet) = &self.sheet {
            entry["sheet"] = json!(sheet);
        }
        if let Some(query) = &self.query {
            entry["query"] = json!(query);
        }
        Ok(entry)
    }
}

impl Addition {
    fn line(&self) -> String {
        format!("{} {}", if self.is_new { "Added" } else { "Already there:" }, self.what)
    }
}

/// How a config spells a path that was typed: from the project's `folder`, if it is in there.
pub(super) fn source_path(typed: &str, folder: &Path) -> anyhow::Result<PathBuf> {
    if typed.starts_with("~/") {
        return Ok(typed.into());
    }
    let full = files::normalized(&std::env::current_dir()?.join(typed));
    Ok(files::below(&full, folder).unwrap_or(&full).into())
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

/// The patterns of the preset with this name, in the singular or the plural.
pub(super) fn preset(name: &str) -> Option<Vec<String>> {
    let found = PRESETS.iter().find(|preset| preset.name.trim_end_matches('s') == name.trim_end_matches('s'))?;
    Some(found.patterns.iter().map(|pattern| pattern.to_string()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sources_format_is_told_by_its_name() {
        let formats = ["a.TSV", "b.ods", ".env.local", ".env.example", "c"].map(|name| format_of(name.as_ref()));
        assert_eq!(formats, [Some("csv"), Some("xlsx"), Some("env"), None, None]);
    }
}
