//! The audit log: one JSON object a line, each with a hash that covers the one before.
//!
//! A chain alone cannot show that its end was cut off, so the number and hash of the first and last entries are kept
//! beside it, and each row of an export says how many rows there are.

mod chain;
mod writer;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context as _, ensure};
use bstr::ByteSlice;
use chain::Ends;
use writer::Writer;

use super::Caller;
use super::notes::{Folders, Note};
use crate::model::log::{Entry, EntryKind};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::home;
use crate::sys::random::nonce;

const CURRENT: &str = "log.jsonl";
const PREVIOUS: &str = "log.1.jsonl";
const ENDS: &str = "log.ends";
/// Of the notes in which entries wait while the log cannot be written.
const WAITING_PREFIX: &str = "log-";
const MOST_WAITING: usize = 2000;

/// An entry for what is happening now.
pub fn entry(kind: EntryKind, caller: Caller, command: String) -> Entry {
    Entry::new(jiff::Timestamp::now(), kind, caller, command)
}

/// Adds an entry. From a sandbox, it waits as a note for the next call that can write the log.
pub fn record(entry: Entry, context: &Context) {
    let folders = Folders::of(context);
    append(Some(entry.clone()), &folders)
        .or_else(|_unwritable| leave_waiting(&entry, &folders, context))
        .ignore_because("the verdict stands without its record");
}

/// Every entry, oldest first.
pub fn read(context: &Context) -> anyhow::Result<Vec<Entry>> {
    let folders = Folders::of(context);
    if !folders.named(WAITING_PREFIX).is_empty() {
        append(None, &folders).ignore_because("a reader in a sandbox sees the log as it stands");
    }
    Ok(text()?.lines().filter_map(entry_in).collect())
}

/// Checks the log, or a copy of it, and says how many entries it has.
pub fn verify(copy: Option<&Path>) -> anyhow::Result<usize> {
    let _lock = if home::is_set_up() { Some(home::lock(&home::path("")?)?) } else { None };
    let Some(copy) = copy else { return chain::verify(&text()?, chain::Subject::Log, &read_ends()?) };
    let text = fs::read(copy).with_context(|| format!("cannot read {}", copy.display()))?;
    chain::verify(&text, chain::Subject::Copy, &read_ends()?)
}

/// Writes the entries that are waiting, and then `entry`.
///
/// The caller finds `folders`, since that looks up the project. Other code takes this lock too, so none may run under it.
fn append(entry: Option<Entry>, folders: &Folders) -> anyhow::Result<()> {
    let mut writer = Writer::lock()?;
    let mut waiting = folders.named(WAITING_PREFIX);
    // Their names begin with the time, and one entry may wait in several folders.
    waiting.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
    let mut seen = HashSet::new();
    for note in &waiting {
        if seen.insert(note.file_name())
            && let Some(line) = fs::read(note).ok_because("another call has taken it in")
            && let Some(delayed) = entry_in(&line)
        {
            writer.append(delayed)?;
        }
    }
    if let Some(entry) = entry {
        writer.append(entry)?;
    }
    Ok(waiting.iter().try_for_each(fs::remove_file)?)
}

fn leave_waiting(entry: &Entry, folders: &Folders, context: &Context) -> anyhow::Result<()> {
    ensure!(folders.named(WAITING_PREFIX).len() < MOST_WAITING, "too many entries are waiting");
    let name = format!("{WAITING_PREFIX}{}-{}", jiff::Timestamp::now().as_microsecond(), nonce());
    Note::without_terms(&name, &serde_json::to_vec(entry)?).write(context)
}

fn entry_in(line: &[u8]) -> Option<Entry> {
    serde_json::from_slice(line).ok_because("`log verify` reports a damaged line")
}

fn text() -> anyhow::Result<Vec<u8>> {
    let read = |name| anyhow::Ok(home::read_if_present(&home::path(name)?)?.unwrap_or_default());
    Ok([read(PREVIOUS)?, read(CURRENT)?].concat())
}

fn read_ends() -> anyhow::Result<Ends> {
    let json = home::read_if_present(&home::path(ENDS)?)?.unwrap_or_default();
    if json.is_empty() {
        return Ok(Ends::default());
    }
    serde_json::from_slice(&json).context("the record of where the log ends is damaged")
}
