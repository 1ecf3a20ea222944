//! `log` and `report`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context as _;
use clap::{Args, Subcommand};

use crate::model::log::{Entry, EntryKind};
use crate::oversight::log;
use crate::report;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::text::{counted, parsed};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Log {
    #[command(subcommand)]
    verify: Option<Verify>,
    #[command(flatten)]
    filter: Filter,
    /// Only the last so many
    #[arg(short = 'n', long, value_name = "COUNT")]
    last: Option<usize>,
    /// Export as JSON, one object a line, which `log verify` can check
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Export as CSV
    #[arg(long)]
    csv: bool,
}

#[derive(Subcommand)]
enum Verify {
    /// Look for edited, removed or truncated entries. Exits 1 if there are any
    Verify {
        /// A copy made with `log --json`, in place of the log itself
        file: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Report {
    /// Where to write the page, or - for standard output [default: ~/.looselips/report.html]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Args)]
struct Filter {
    /// Only from this date (2027-01-31) or this long ago (90m, 12h, 7d)
    #[arg(long)]
    since: Option<String>,
    /// Only this kind of entry
    #[arg(long, alias = "verdict")]
    event: Option<EntryKind>,
    /// Only this route
    #[arg(long)]
    route: Option<String>,
    /// Only findings of this rule or guard
    #[arg(long)]
    rule: Option<String>,
    /// Only destinations that hold this text
    #[arg(long)]
    to: Option<String>,
}

impl Log {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<u8> {
        if let Some(Verify::Verify { file }) = self.verify {
            file.iter().try_for_each(|file| {
                file.metadata().map(drop).with_context(|| format!("cannot read {}", file.display()))
            })?;
            return Ok(match log::verify(file.as_deref()) {
                Ok(entries) => writeln!(out, "The log is whole: {}.", counted(entries, "record")).map(|()| 0)?,
                Err(fault) => writeln!(out, "The log is not whole: {fault:#}.").map(|()| 1)?,
            });
        }
        let mut entries = self.filter.entries()?;
        entries.drain(..entries.len().saturating_sub(self.last.unwrap_or(usize::MAX)));
        let rows = entries.len();
        let text = match () {
            () if self.csv => report::log::csv(&entries)?,
            () if self.json => entries
                .into_iter()
                .enumerate()
                .map(|(at, entry)| format!("{}\n", serde_json::json!(Entry { row: Some((at + 1, rows)), ..entry })))
                .collect::<String>()
                .into(),
            () if rows == 0 => b"Nothing has been logged.\n".into(),
            () => entries.iter().map(report::log::lines).collect::<String>().into(),
        };
        Ok(out.write_all(&text).map(|()| 0)?)
    }
}

impl Report {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<()> {
        let page = report::page::of(&self.filter.entries()?);
        let output = self.output.map_or_else(|| crate::sys::home::path("report.html"), Ok)?;
        if output.as_os_str() == "-" {
            return Ok(out.write_all(page.as_bytes())?);
        }
        crate::sys::home::write_atomically(&std::path::absolute(&output)?, page.as_bytes())?;
        Ok(writeln!(out, "Wrote {}.", output.display())?)
    }
}

impl Filter {
    fn entries(&self) -> anyhow::Result<Vec<Entry>> {
        let moment = |since: &String| {
            let (now, date) = (jiff::Zoned::now(), since.parse::<jiff::civil::DateTime>());
            let moment = date
                .and_then(|date| date.to_zoned(now.time_zone().clone()))
                .or_else(|_| now.checked_sub(since.parse::<jiff::Span>()?));
            moment
                .map(|moment| moment.timestamp())
                .ok_because("a plainer error follows")
                .with_context(|| format!("`{since}` is neither a date such as 2027-01-31 nor a time such as 12h"))
        };
        let (since, mut entries) =
            (self.since.as_ref().map(moment).transpose()?, log::read(&Context::of_this_process())?);
        entries.retain(|entry| {
            since.is_none_or(|since| {
                parsed(&entry.time).is_some_and(|time: jiff::Timestamp| time.as_second() >= since.as_second())
            }) && self.event.is_none_or(|event| event == entry.kind)
                && self.route.as_ref().is_none_or(|route| entry.routes.contains(route))
                && self.rule.as_ref().is_none_or(|rule| entry.findings.iter().any(|noted| noted.rule == *rule))
                && self
                    .to
                    .as_ref()
                    .is_none_or(|to| entry.destinations.iter().any(|destination| destination.contains(to)))
        });
        Ok(entries)
    }
}
