//! Edits to files that are not ours, each noted so that `uninstall` can take it back exactly.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::{handlers, servers, yaml};
use crate::sys::errors::Harmless;
use crate::sys::home;
use crate::sys::text::printable;

const FILE: &str = "edits.json";

#[derive(Serialize, Deserialize, Clone)]
pub struct Edit {
    pub path: PathBuf,
    /// Absent if there was no such file.
    pub before: Option<String>,
    pub after: String,
    /// How to take our part out if the file has been changed since.
    pub part: Part,
    /// The outermost folder that had to be made for it.
    made_folder: Option<PathBuf>,
}

#[derive(Serialize, Deserialize, Clone, Copy)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    /// The lines that were added, or our item of a YAML list.
    Lines,
    /// The JSON handlers that run us.
    Hooks,
    /// `looselips mcp`, in front of MCP servers.
    Servers,
    Whole,
}

/// What came of taking our edits out of one file.
pub enum Undone {
    Restored,
    /// The file is no longer there.
    Missing,
    /// The file is left as it is.
    Failed(anyhow::Error),
}

impl Edit {
    /// What `change` makes of the file's text.
    pub fn of(
        path: &Path,
        part: Part,
        change: impl FnOnce(Option<&str>) -> anyhow::Result<String>,
    ) -> anyhow::Result<Self> {
        let untouched = || format!("{} is left as it is", path.display());
        let before = home::read_if_present(path)?.map(String::from_utf8).transpose().with_context(untouched)?;
        let after = change(before.as_deref()).with_context(untouched)?;
        let made_folder = path.ancestors().skip(1).take_while(|folder| !folder.exists()).last().map(PathBuf::from);
        Ok(Self { path: path.into(), before, after, part, made_folder })
    }

    /// Makes `text` all that the file holds.
    pub fn writing(path: &Path, text: String) -> anyhow::Result<Self> {
        Self::of(path, Part::Whole, |_| Ok(text))
    }

    /// Makes `line` the file's last, unless it is there and nothing after it may set PATH.
    pub fn appending(path: &Path, line: &str) -> anyhow::Result<Self> {
        Self::of(path, Part::Lines, |text| Ok(with_last_line(text.unwrap_or_default(), line)))
    }

    pub fn changes_anything(&self) -> bool {
        self.before.as_ref() != Some(&self.after)
    }

    /// The lines that go and those that come, between what stays at both ends.
    pub fn changed_lines(&self) -> String {
        let before: Vec<&str> = self.before.as_deref().unwrap_or_default().lines().collect();
        let after: Vec<&str> = self.after.lines().collect();
        let head = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let (before, after) = (&before[head..], &after[head..]);
        let tail = before.iter().rev().zip(after.iter().rev()).take_while(|(old, new)| old == new).count();
        let gone = before[..before.len() - tail].iter().map(|line| format!("  - {}\n", printable(line)));
        let come = after[..after.len() - tail].iter().map(|line| format!("  + {}\n", printable(line)));
        gone.chain(come).collect()
    }

    pub fn apply(self) -> anyhow::Result<()> {
        if !self.changes_anything() {
            return Ok(());
        }
        let _lock = home::lock(&home::path("")?)?;
        let mut journal = read()?;
        journal.push(self.clone());
        // Noted first: an edit that was noted and never made is harmless to undo.
        write(&journal)?;
        if let Err(cause) = home::write_atomically(&self.path, self.after.as_bytes()) {
            journal.pop();
            write(&journal)?;
            return Err(cause);
        }
        Ok(())
    }

    fn undo(&self) -> anyhow::Result<Undone> {
        let Some(now) = home::read_if_present(&self.path)? else { return Ok(Undone::Missing) };
        match self.restored(now)? {
            Some(text) => home::write_atomically(&self.path, text.as_bytes())?,
            None => self.remove_file()?,
        }
        Ok(Undone::Restored)
    }

    /// What the file is to hold without this edit, given what it holds `now`. Nothing, if it is to go.
    fn restored(&self, now: Vec<u8>) -> anyhow::Result<Option<String>> {
        if now == self.after.as_bytes() || matches!(self.part, Part::Whole) {
            return Ok(self.before.clone());
        }
        let (now, before) = (String::from_utf8(now)?, self.before.as_deref().unwrap_or_default());
        if matches!(self.part, Part::Hooks) {
            return Ok(Some(handlers::unwired(&now, before)?));
        }
        if matches!(self.part, Part::Servers) {
            return Ok(Some(servers::unwrapped(&now, &super::binary()?)?));
        }
        if self.path.ends_with("config.yaml") {
            return Ok(Some(yaml::unwired(&now, before)?));
        }
        let has_line = |text: &str, line: &str| text.lines().any(|own| own == line);
        let is_added =
            |line: &str| has_line(&self.after, line) && (line.contains("looselips") || !has_line(before, line));
        Ok(Some(now.split_inclusive('\n').filter(|line| !is_added(line.trim_end())).collect()))
    }

    /// Also removes the folders that were made for it.
    fn remove_file(&self) -> anyhow::Result<()> {
        fs::remove_file(home::behind_links(&self.path))?;
        let Some(outermost) = &self.made_folder else { return Ok(()) };
        for folder in self.path.ancestors().skip(1).take_while(|folder| folder.starts_with(outermost)) {
            fs::remove_dir(folder).ignore_because("a folder that has gained other files is to stay");
        }
        Ok(())
    }
}

fn with_last_line(text: &str, line: &str) -> String {
    let mut text = match text.split_once(&format!("{line}\n")) {
        Some((above, below)) if below.lines().any(may_set_path) => format!("{above}{below}"),
        _ => text.to_string(),
    };
    if text.contains(line) {
        return text;
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text + line + "\n"
}

/// Whether a line of a start-up file names PATH, or runs other shell text than ours.
fn may_set_path(line: &str) -> bool {
    let runs_more = line.split_whitespace().any(|word| ["eval", "source", ".", "\\."].contains(&word));
    let sets_it = line.contains("PATH") || line.trim_start().starts_with("path=");
    (runs_more || sets_it) && !line.contains("/.looselips/")
}

/// Takes back every edit, the last first. The edits of a file that fails stay in the journal, for another try.
pub fn undo_all() -> anyhow::Result<BTreeMap<PathBuf, Undone>> {
    let mut journal = read()?;
    let mut outcomes = BTreeMap::new();
    let has_failed = |outcome: Option<&Undone>| matches!(outcome, Some(Undone::Failed(_)));
    for edit in journal.iter().rev() {
        if !has_failed(outcomes.get(&edit.path)) {
            outcomes.insert(edit.path.clone(), edit.undo().unwrap_or_else(Undone::Failed));
        }
    }
    journal.retain(|edit| has_failed(outcomes.get(&edit.path)));
    write(&journal)?;
    Ok(outcomes)
}

fn write(journal: &[Edit]) -> anyhow::Result<()> {
    let file = home::path(FILE)?;
    if journal.is_empty() {
        super::remove(&file)
    } else {
        home::write_atomically(&file, &serde_json::to_vec_pretty(journal)?)
    }
}

pub fn read() -> anyhow::Result<Vec<Edit>> {
    let path = home::path(FILE)?;
    let Some(json) = home::read_if_present(&path)? else { return Ok(Vec::new()) };
    serde_json::from_slice(&json).with_context(|| format!("{} is damaged", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_line_moves_to_the_end_only_past_what_may_set_path() {
        assert_eq!(with_last_line("A=1", "ours"), "A=1\nours\n");
        assert_eq!(with_last_line("ours\nA=1\n", "ours"), "ours\nA=1\n");
        assert_eq!(with_last_line("ours\nPATH=/bin\n", "ours"), "PATH=/bin\nours\n");
    }

    #[test]
    fn undoing_keeps_the_lines_that_the_user_has_added_since() {
        let (before, after) = (Some("A=1\n".into()), "A=1\nours\n".into());
        let edit = Edit { path: ".profile".into(), before, after, part: Part::Lines, made_folder: None };
        assert_eq!(edit.changed_lines(), "  + ours\n");
        assert_eq!(edit.restored("A=1\nours\nB=2\n".into()).unwrap().unwrap(), "A=1\nB=2\n");
    }
}
