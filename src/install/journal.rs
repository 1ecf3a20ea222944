//! Edits to files that are not ours, each noted so that `uninstall` can take it back exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::wiring;
use crate::sys::errors::Harmless;
use crate::sys::home;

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
    Whole,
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

    /// Makes `line` the file's last, unless it is there and nothing after it may set PATH.
    pub fn appending(path: &Path, line: &str) -> anyhow::Result<Self> {
        Self::of(path, Part::Lines, |text| {
            let text = match text.unwrap_or_default().split_once(&format!("{line}\n")) {
                Some((above, below)) if below.lines().any(may_set_path) => &format!("{above}{below}"),
                _ => text.unwrap_or_default(),
            };
            let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            Ok(if text.contains(line) { text.into() } else { format!("{text}{line_break}{line}\n") })
        })
    }

    pub fn changes_anything(&self) -> bool {
        self.before.as_ref() != Some(&self.after)
    }

    /// The lines that go and those that come, between what stays at both ends.
    pub fn changed_lines(&self) -> String {
        let [before, after]: [Vec<&str>; 2] =
            [self.before.as_deref().unwrap_or_default(), &self.after].map(|text| text.lines().collect());
        let head = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let tail =
            before[head..].iter().rev().zip(after[head..].iter().rev()).take_while(|(old, new)| old == new).count();
        let marked = |mark: char, lines: &[&str]| {
            lines[head..lines.len() - tail]
                .iter()
                .map(|line| format!("  {mark} {}\n", crate::sys::text::printable(line)))
                .collect::<String>()
        };
        marked('-', &before) + &marked('+', &after)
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
        home::write_atomically(&self.path, self.after.as_bytes())
            .or_else(|cause| write(&journal[..journal.len() - 1]).and(Err(cause)))
    }

    /// Returns whether the file is there.
    fn undo(&self) -> anyhow::Result<bool> {
        let Some(now) = home::read_if_present(&self.path)? else { return Ok(false) };
        let restored = if now == self.after.as_bytes() || matches!(self.part, Part::Whole) {
            self.before.clone()
        } else {
            let (now, before) = (String::from_utf8(now)?, self.before.as_deref().unwrap_or_default());
            let is_added = |line: &str| {
                self.after.lines().any(|added| added == line)
                    && (line.contains("looselips") || !before.lines().any(|old| old == line))
            };
            Some(match self.part {
                Part::Hooks => wiring::unwired_json(&now, before)?,
                _ if self.path.ends_with("config.yaml") => wiring::unwired_yaml(&now, before)?,
                _ => now.split_inclusive('\n').filter(|line| !is_added(line.trim_end())).collect(),
            })
        };
        match restored {
            Some(text) => home::write_atomically(&self.path, text.as_bytes())?,
            None => {
                fs::remove_file(home::behind_links(&self.path))?;
                let made = self
                    .path
                    .ancestors()
                    .skip(1)
                    .take_while(|folder| self.made_folder.as_ref().is_some_and(|made| folder.starts_with(made)));
                for folder in made {
                    fs::remove_dir(folder).ignore_because("a folder that has gained other files is to stay");
                }
            }
        }
        Ok(true)
    }
}

/// Whether a line of a start-up file names PATH, or runs other shell text than ours.
fn may_set_path(line: &str) -> bool {
    let runs_more = line.split_whitespace().any(|word| ["eval", "source", ".", "\\."].contains(&word));
    let sets_it = line.contains("PATH") || line.trim_start().starts_with("path=");
    (runs_more || sets_it) && !line.contains("/.looselips/")
}

/// Takes back every edit, the last first. Says for each file whether it was there, or why it is left as it is.
pub fn undo_all() -> anyhow::Result<BTreeMap<PathBuf, anyhow::Result<bool>>> {
    let (mut journal, mut outcomes, mut failed) = (read()?, BTreeMap::new(), BTreeSet::new());
    for edit in journal.iter().rev() {
        if failed.contains(&edit.path) {
            continue;
        }
        let outcome = edit.undo().inspect_err(|_| _ = failed.insert(edit.path.clone()));
        outcomes.insert(edit.path.clone(), outcome);
    }
    journal.retain(|edit| failed.contains(&edit.path));
    write(&journal).map(|()| outcomes)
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
    let parse = |json: Vec<u8>| serde_json::from_slice(&json).with_context(|| format!("{} is damaged", path.display()));
    home::read_if_present(&path)?.map_or(Ok(Vec::new()), parse)
}
