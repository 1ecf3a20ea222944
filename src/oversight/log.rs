//! The audit log: one JSON object a line, each with a hash that covers the one before.
//!
//! A chain alone cannot show that its end was cut off, so the number and hash of the first and last entries are kept
//! beside it, and each row of an export says how many rows there are.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context as _, bail, ensure};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Caller;
use super::notes::{self, Note};
use crate::model::finding::Kind;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::home;
use crate::sys::random::nonce;

const CURRENT: &str = "log.jsonl";
const PREVIOUS: &str = "log.1.jsonl";
const ENDS: &str = "log.ends";
/// At this size the file becomes the previous one, so the log holds between one and two of these.
const LARGEST: u64 = 4 << 20;
const MOST_WAITING: usize = 2000;

#[derive(Serialize, Deserialize, Clone)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub number: u64,
    pub time: String,
    pub event: Event,
    pub caller: Caller,
    pub id: String,
    pub command: String,
    pub folder: String,
    pub routes: Vec<String>,
    pub destinations: Vec<String>,
    pub findings: Vec<Noted>,
    /// Each config that had a say, with the beginning of its content's hash.
    pub configs: Vec<String>,
    pub previous: String,
    pub hash: String,
    /// In an export: this row's place, from 1, and the number of rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<(usize, usize)>,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Debug, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Refused,
    /// The host was told to ask its user.
    Asked,
    /// It would have been refused, but for shadow mode.
    Shadow,
    /// The user granted an approval.
    Approved,
    /// A call went through on an approval.
    Redeemed,
    Overridden,
    Snoozed,
    Allowed,
    /// The user changed a setting, or stopped or resumed the guard.
    Changed,
}

#[derive(Serialize, Deserialize, Clone)]
#[serde(deny_unknown_fields)]
pub struct Noted {
    pub kind: Kind,
    pub rule: String,
    pub found: String,
    pub place: String,
}

#[derive(Serialize, Deserialize, Default)]
struct Ends {
    /// The number of the last entry that has been dropped for room.
    dropped: u64,
    last: u64,
    hash: String,
}

impl Entry {
    pub fn new(event: Event, caller: Caller, command: String) -> Self {
        let (time, none) = (jiff::Timestamp::now().strftime("%FT%TZ").to_string(), String::new);
        let (routes, destinations, findings, configs) = Default::default();
        Self {
            number: 0,
            time,
            event,
            caller,
            id: none(),
            command,
            folder: none(),
            routes,
            destinations,
            findings,
            configs,
            previous: none(),
            hash: none(),
            row: None,
        }
    }

    fn own_hash(&self) -> anyhow::Result<String> {
        let covered = serde_json::to_vec(&Self { hash: String::new(), row: None, ..self.clone() })?;
        Ok(Sha256::digest(covered).iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

/// A log that cannot be written never changes a verdict. From a sandbox, the entry waits as a note for the next call
/// that can write.
pub fn record(entry: Entry, context: &Context) {
    append(Some(entry.clone()), context)
        .or_else(|_unwritable| leave_waiting(&entry, context))
        .ignore_because("the verdict stands without its record");
}

fn leave_waiting(entry: &Entry, context: &Context) -> anyhow::Result<()> {
    ensure!(notes::named(context, "log-").len() < MOST_WAITING, "too many entries are waiting");
    let name = format!("log-{}-{}", jiff::Timestamp::now().as_microsecond(), nonce());
    Note::without_terms(&name, &serde_json::to_vec(entry)?).write(context)
}

/// Every entry, oldest first.
pub fn read(context: &Context) -> anyhow::Result<Vec<Entry>> {
    if !notes::named(context, "log-").is_empty() {
        append(None, context).ignore_because("a reader in a sandbox sees the log as it stands");
    }
    Ok(text()?.lines().filter_map(entry_in).collect())
}

fn entry_in(line: &[u8]) -> Option<Entry> {
    serde_json::from_slice(line).ok_because("`log verify` reports a damaged line")
}

/// Checks the log, or a copy of it, and says how many entries it has.
pub fn verify(copy: Option<&Path>) -> anyhow::Result<usize> {
    let _lock = if home::is_set_up() { Some(home::lock(&home::path("")?)?) } else { None };
    let text =
        copy.map_or_else(text, |path| fs::read(path).with_context(|| format!("cannot read {}", path.display())))?;
    let (ends, mut last): (_, Option<Entry>) = (read_ends()?, None);
    let lines: Vec<&[u8]> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    for (index, line) in lines.iter().enumerate() {
        let entry: Entry = match serde_json::from_slice(line) {
            // A writer was killed before it had finished, or noted, this line.
            Err(_unfinished)
                if copy.is_none()
                    && index + 1 == lines.len()
                    && last.as_ref().map_or(0, |last| last.number) >= ends.last
                    && !text.ends_with(b"\n") =>
            {
                break;
            }
            parsed => parsed.with_context(|| format!("line {} is damaged or cut short", index + 1))?,
        };
        ensure!(entry.own_hash()? == entry.hash, "entry {} has been edited", entry.number);
        ensure!(
            entry.row.is_none_or(|row| row == (index + 1, lines.len())),
            "rows have been removed from this export, or moved"
        );
        match &last {
            Some(last) if entry.number == last.number + 1 => {
                ensure!(entry.previous == last.hash, "entry {} does not follow from the one before", entry.number)
            }
            // An export may be a selection.
            Some(last) => ensure!(
                entry.row.is_some() && entry.number > last.number,
                "entries are missing, or out of order, before entry {}",
                entry.number
            ),
            None => ensure!(
                entry.row.is_some() || entry.number <= ends.dropped + 1,
                "entries are missing before entry {}",
                entry.number
            ),
        }
        last = Some(entry);
    }
    match last {
        Some(Entry { row: Some(_), .. }) => {}
        Some(last) if last.number == ends.last => ensure!(last.hash == ends.hash, "the last entry has been replaced"),
        Some(last) if last.number > ends.last => ensure!(
            copy.is_some() || last.number == ends.last + 1,
            "the record of where the log ends is missing or stale"
        ),
        None if ends.last == 0 && copy.is_none() => {}
        last => bail!("it ends at entry {}, but {} have been written", last.map_or(0, |last| last.number), ends.last),
    }
    Ok(lines.len())
}

fn append(entry: Option<Entry>, context: &Context) -> anyhow::Result<()> {
    let _lock = home::lock(&home::path("")?)?;
    let open = |name| {
        anyhow::Ok(
            File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(home::path(name)?)?,
        )
    };
    let mut log = open(CURRENT)?;
    let mut ends = read_ends().ok_because("the numbering starts again, which `log verify` reports").unwrap_or_default();
    let mut length = log.metadata()?.len();
    let mut tail = vec![0; length.min(1 << 16) as usize];
    let tail_start = length - tail.len() as u64;
    log.read_exact_at(&mut tail, tail_start)?;
    // A kill may have left half a line, or a whole one that is not noted yet. Anything less stays as evidence.
    let whole = tail.rfind_byte(b'\n').map_or(0, |end| end + 1);
    let last = tail[..whole].lines().next_back().and_then(entry_in);
    if let Some(last) = last.filter(|last| last.number == ends.last + 1) {
        (ends.last, ends.hash) = (last.number, last.hash);
    }
    length = tail_start + whole as u64;
    log.set_len(length)?;
    let mut waiting = notes::named(context, "log-");
    waiting.sort_by_key(|note| note.file_name().map(ToOwned::to_owned));
    let mut seen = std::collections::HashSet::new();
    let delayed = waiting
        .iter()
        .filter(|note| seen.insert(note.file_name()))
        .filter_map(|note| entry_in(&fs::read(note).ok_because("another call has taken it in")?));
    for mut entry in delayed.chain(entry) {
        if length >= LARGEST {
            let first = fs::read(home::path(CURRENT)?)?.lines().next().and_then(entry_in);
            ends.dropped = first.map_or(ends.dropped, |first| first.number.saturating_sub(1));
            home::write_atomically(&home::path(ENDS)?, &serde_json::to_vec(&ends)?)?;
            log.sync_all()?;
            fs::rename(home::path(CURRENT)?, home::path(PREVIOUS)?)?;
            (log, length) = (open(CURRENT)?, 0);
        }
        (entry.number, entry.previous) = (ends.last + 1, ends.hash);
        entry.hash = entry.own_hash()?;
        let line = [serde_json::to_vec(&entry)?, b"\n".into()].concat();
        log.write_all_at(&line, length)?;
        (length, ends.last, ends.hash) = (length + line.len() as u64, entry.number, entry.hash);
        // Padded to one length, it is replaced by a single small write.
        open(ENDS)?.write_all(format!("{:<160}", serde_json::to_string(&ends)?).as_bytes())?;
    }
    Ok(waiting.iter().try_for_each(fs::remove_file)?)
}

fn text() -> anyhow::Result<Vec<u8>> {
    let read = |name| anyhow::Ok(home::read_if_present(&home::path(name)?)?.unwrap_or_default());
    Ok([read(PREVIOUS)?, read(CURRENT)?].concat())
}

fn read_ends() -> anyhow::Result<Ends> {
    let json = home::read_if_present(&home::path(ENDS)?)?.filter(|json| !json.is_empty());
    json.map_or(Ok(Ends::default()), |json| {
        serde_json::from_slice(&json).context("the record of where the log ends is damaged")
    })
}
