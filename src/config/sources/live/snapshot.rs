//! The rows that a live source gave, and the private folder that keeps them.
//!
//! Only the chosen columns are kept. The rest of an answer may hold other people's credentials.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cause::Quoted;
use super::state::State;
use crate::config::sources::{self, Loaded};
use crate::model::table::Table;
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

#[derive(Serialize, Deserialize, Default)]
pub struct Rows {
    /// What a finding calls the source of `terms`.
    name: String,
    terms: Vec<String>,
    tables: Vec<Table>,
    dropped: Vec<String>,
}

impl Rows {
    /// Takes in `content` exactly as a file of that format would be read.
    pub fn read(&mut self, content: &[u8], format: &str, column: Option<&Value>, name: &str) -> anyhow::Result<()> {
        let mut entry = json!({ "type": format, "path": name });
        if let Some(column) = column {
            entry["column"] = column.clone();
        }
        let mut file = tempfile::NamedTempFile::new_in(home::private_temp_folder()?)?;
        file.write_all(content)?;
        let loaded = sources::load_files(&[file.path().into()], &serde_json::from_value(entry)?)
            .map_err(|error| Quoted(format!("{error:#}")).under("its output cannot be used".into()))?;
        self.name = name.into();
        self.terms.extend(loaded.terms);
        self.tables.extend(loaded.tables);
        self.dropped.extend(loaded.dropped);
        Ok(())
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// Rows of tables, or else lines.
    pub fn count(&self) -> usize {
        if self.tables.is_empty() {
            return self.terms.len();
        }
        self.tables.iter().map(|table| table.rows().count()).sum()
    }
}

/// A file of [`Rows`]. It changes only when they do.
pub struct Snapshot {
    pub file: PathBuf,
}

impl Snapshot {
    /// With the source's name.
    pub fn load(&self) -> anyhow::Result<(String, Loaded)> {
        let Rows { name, terms, tables, dropped } = self.rows()?;
        Ok((name, Loaded { terms, tables, dropped, ..Loaded::default() }))
    }

    pub fn rows(&self) -> anyhow::Result<Rows> {
        let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&self.file)?)?);
        read().with_context(|| format!("cannot read {}; `looselips check` makes it anew", self.file.display()))
    }
}

/// The folder of one source. Whoever refreshes it holds a lock on the folder.
pub struct Slot(pub PathBuf);

impl Slot {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { file: self.0.join("rows.json") }
    }

    pub fn state(&self) -> State {
        let json = std::fs::read(self.state_file()).ok_because("it then counts as never read, which refuses sends");
        let state = json.and_then(|json| serde_json::from_slice(&json).ok_because("so does a damaged one"));
        state.unwrap_or_default()
    }

    /// The same, where rows that have been lost count as never read.
    pub fn checked_state(&self) -> anyhow::Result<State> {
        let state = self.state();
        if files::entry_at(&self.snapshot().file)?.is_none() {
            return Ok(State { good_at: None, ..state });
        }
        Ok(state)
    }

    pub fn save_state(&self, state: &State) -> anyhow::Result<()> {
        home::write_atomically(&self.state_file(), &serde_json::to_vec(state)?)
    }

    /// Rows that are the same as before leave the file, and so the index, as it is.
    pub fn save_rows(&self, rows: &Rows) -> anyhow::Result<()> {
        let (file, json) = (self.snapshot().file, serde_json::to_vec(rows)?);
        if home::read_if_present(&file)?.as_ref() == Some(&json) {
            return Ok(());
        }
        home::write_atomically(&file, &json)
    }

    /// Nothing, if another process has the lock.
    pub fn try_lock(&self) -> anyhow::Result<Option<File>> {
        home::create_private_folder(&self.0).with_context(|| format!("cannot make {}", self.0.display()))?;
        lock_if_free(File::open(&self.0)?)
    }

    /// It writes nothing.
    pub fn is_locked(&self) -> anyhow::Result<bool> {
        let Some(folder) = files::if_present(File::open(&self.0))? else { return Ok(false) };
        Ok(lock_if_free(folder)?.is_none())
    }

    /// By trying, since a sandbox may forbid what the file's mode allows.
    pub fn is_writable(&self) -> bool {
        let tried = home::create_private_folder(&self.0).and_then(|()| tempfile::tempfile_in(&self.0));
        tried.ok_because("a folder for temporary files is used instead").is_some()
    }

    pub fn at(folder: &Path, id: &str) -> Self {
        Self(folder.join("live").join(id))
    }

    fn state_file(&self) -> PathBuf {
        self.0.join("state.json")
    }
}

fn lock_if_free(folder: File) -> anyhow::Result<Option<File>> {
    match folder.try_lock() {
        Ok(()) => Ok(Some(folder)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
