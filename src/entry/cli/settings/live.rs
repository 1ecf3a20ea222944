//! `add` and `remove` for commands and databases, and the process that refreshes one.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::Target;
use crate::config::edit::Editor;
use crate::config::sources::live::{self, DatabaseUrl, Feed, LiveSource, Rows};
use crate::config::{Config, Layer};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::text::counted;
use crate::sys::{home, os};

const KEY: &str = "live_sources";
/// The cache takes no file that has only just changed.
const SETTLING: Duration = Duration::from_millis(30);

#[derive(Args)]
pub struct LiveOptions {
    /// The values are shell commands that print terms: as lines, CSV or JSON
    #[arg(long, groups = ["kind", "reads"])]
    pub command: bool,
    /// How old the rows of a command or database may be [default: 60]
    #[arg(long, value_name = "SECONDS", requires = "reads")]
    refresh: Option<u32>,
    /// How long their last good rows hold once refreshing fails [default: 86400]
    #[arg(long, value_name = "SECONDS", requires = "reads")]
    hold: Option<u32>,
}

/// The options that files have too.
pub struct Reading<'a> {
    pub format: Option<&'a str>,
    pub columns: &'a [String],
    pub query: Option<&'a str>,
}

impl LiveOptions {
    pub(super) fn has_times(&self) -> bool {
        self.refresh.is_some() || self.hold.is_some()
    }

    /// Returns what to tell the user. A source that does not answer is not added.
    pub(super) fn add(&self, values: &[String], reading: &Reading, target: &Target) -> anyhow::Result<Vec<String>> {
        let context = Context::of_this_process();
        // The global config may have to be made.
        drop(target.editor()?);
        let mut lines = Vec::new();
        for typed in values {
            let layer = layer_of(target)?;
            live::ensure_untracked(&layer)?;
            let mut source = LiveSource {
                column: (!reading.columns.is_empty()).then(|| json!(reading.columns)),
                refresh_seconds: self.refresh,
                hold_seconds: self.hold,
                environment: live::environment_of(&context)?,
                ..LiveSource::default()
            };
            let (folder, began) = (live::folder_of(&layer), jiff::Timestamp::now());
            let rows = if self.command {
                read_command(&mut source, typed, reading, folder, &context)
            } else {
                read_database(&mut source, typed, reading, folder, &context)
            };
            let rows = rows.with_context(|| format!("the source {}", source.name()))?;
            let replaced = replaced_by(&source, &layer, &context);

            let editor = target.editor()?;
            Feed::of(&layer, &source).keep(&rows, began)?;
            editor.remove(KEY, |entry| source_in(entry).is_some_and(|old| replaced.contains(&&old)));
            editor.add(&[KEY], &serde_json::to_value(&source)?);
            editor.save()?;
            live::prune(&layer_of(target)?)?;

            let broken = replaced.iter().filter(|old| !old.asks_the_same_as(&source));
            lines.extend(broken.map(|old| format!("Removed source {}, which no longer works", old.description())));
            lines.push(format!("Added source {}, with {}", source.description(), counted(rows.count(), "row")));
            lines.extend(rows.tables().iter().map(|table| format!("  {}: {}", table.source, table.columns.join(", "))));
        }
        Ok(lines)
    }
}

fn read_command(
    source: &mut LiveSource,
    command: &str,
    reading: &Reading,
    folder: &Path,
    context: &Context,
) -> anyhow::Result<Rows> {
    source.command = Some(command.into());
    ensure!(reading.query.is_none(), "a command takes no --query");
    let context = &source.context_from(context);
    source.scripts = live::scripts_of(command, folder)?;
    source.variables = live::variables_of(command, context);
    let output = live::output_of(command, folder, context)?;
    let format = match reading.format {
        Some(format) => format,
        None => live::format_of_output(source, &output)?,
    };
    source.format = Some(format.into());
    source.rows_in(&output)
}

fn read_database(
    source: &mut LiveSource,
    typed: &str,
    reading: &Reading,
    folder: &Path,
    context: &Context,
) -> anyhow::Result<Rows> {
    ensure!(live::names_database(typed), "add files and databases with a command each");
    // Where the project has the URL already, we keep no second copy of its password.
    let variable = live::variable_holding(typed, folder)?;
    let url = variable.map_or(typed.into(), |name| format!("${name}"));
    source.url = Some(url.clone());
    source.query = reading.query.map(String::from);
    ensure!(reading.query.is_some() || reading.columns.is_empty(), "to choose columns, give a --query");
    if live::variable_in(&url).is_some() {
        source.address = Some(DatabaseUrl::resolve(typed, None, folder, context)?.address());
    }
    source.fetch(folder, context)
}

/// An earlier form of the same source, and those of its database or command that have stopped working.
fn replaced_by<'a>(new: &LiveSource, layer: &'a Layer, context: &Context) -> Vec<&'a LiveSource> {
    let is_broken = |old: &Feed| old.fetch(context).ok_because("the user is told that it is replaced").is_none();
    // With another environment, the same words may lead to another database.
    let is_same = |old: &LiveSource| old.asks_the_same_as(new) && old.environment == new.environment;
    let is_replaced = |old: &Feed| is_same(old.source) || old.source.name() == new.name() && is_broken(old);
    Feed::all_of(layer).filter(is_replaced).map(|old| old.source).collect()
}

fn layer_of(target: &Target) -> anyhow::Result<Layer> {
    match target {
        Target::Global => Layer::users_own(&home::path("")?)?.context("the global config is gone"),
        Target::Project(found) => Layer::stored(found),
    }
}

fn source_in(entry: &Value) -> Option<LiveSource> {
    serde_json::from_value(entry.clone()).ok_because("the editor opens no config that does not load")
}

/// Says whether the config had a source that `typed` names.
pub(super) fn remove(editor: &Editor, typed: &str) -> bool {
    editor.remove(KEY, |entry| source_in(entry).is_some_and(|source| source.is_called(typed)))
}

/// `looselips refresh`, which a call starts with the source's lock as its standard input.
pub fn refresh(id: &str) -> anyhow::Result<()> {
    let context = Context::of_this_process();
    let config = Config::load(&context)?;
    config.feeds().find(|feed| feed.id == id).context("there is no such source here")?.refresh(&context)?;
    os::replace(0, &std::fs::File::open("/dev/null")?)?;
    // So that the next call finds new rows indexed.
    std::thread::sleep(SETTLING);
    config.index_ahead()
}
