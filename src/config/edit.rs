//! Changes a config or its list, keeping comments and layout. Nothing is written that would not load.

use std::path::{Path, PathBuf};

use anyhow::Context;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use super::layer::GLOBAL_CONFIG;
use super::record::Project;
use super::schema::{self, SYNTAX, Settings};
use super::{CONFIG_NAME, LIST_NAME, sources};
use crate::sys::home;

pub const TEMPLATE: &str =
    "{\n  \"values\": [],\n  \"sources\": [],\n  \"patterns\": [],\n  \"allow\": [],\n  \"trusted\": []\n}\n";

/// A config that is open for changes. Others wait until it is dropped.
pub struct Editor {
    pub file: PathBuf,
    root: CstRootNode,
    _lock: std::fs::File,
}

impl Editor {
    pub fn of_store(project: &Project) -> anyhow::Result<Self> {
        Self::open(&project.store, CONFIG_NAME)
    }

    pub fn in_project(folder: &Path) -> anyhow::Result<Self> {
        Self::open(folder, CONFIG_NAME)
    }

    pub(super) fn global() -> anyhow::Result<Self> {
        Self::open(&home::path("")?, GLOBAL_CONFIG)
    }

    fn open(folder: &Path, name: &str) -> anyhow::Result<Self> {
        let (lock, file) = (home::lock(folder)?, folder.join(name));
        let text = text_if_present(&file)?.unwrap_or(TEMPLATE.into());
        schema::parse::<Settings>(&text).with_context(|| file.display().to_string())?;
        Ok(Self { root: CstRootNode::parse(&text, &SYNTAX)?, file, _lock: lock })
    }

    pub fn is_untouched(&self) -> bool {
        self.root.to_string() == TEMPLATE
    }

    pub fn replace(&mut self, text: &str) -> anyhow::Result<()> {
        self.root = CstRootNode::parse(text, &SYNTAX)?;
        Ok(())
    }

    /// Takes in another config. Lists are joined; where both have a setting, this one's stays.
    pub fn merge(&self, text: &str) -> anyhow::Result<()> {
        self.merge_at(&[], &schema::parse(text)?);
        Ok(())
    }

    fn merge_at(&self, keys: &[&str], value: &Value) {
        match value {
            Value::Object(members) => {
                members.iter().for_each(|(key, member)| self.merge_at(&[keys, &[key]].concat(), member));
            }
            Value::Array(items) if keys != ["notify"] => items.iter().for_each(|item| _ = self.add(keys, item)),
            _ => {
                let (object, key) = self.parent_of(keys);
                if object.get(key).is_none() {
                    self.set(keys, value);
                }
            }
        }
    }

    /// Adds to the list at `keys`, and says whether it was not there yet.
    pub fn add(&self, keys: &[&str], value: &Value) -> bool {
        let (object, key) = self.parent_of(keys);
        let list = object.array_value_or_set(key);
        let is_new = !list.elements().iter().any(|element| element.to_serde_value().as_ref() == Some(value));
        if is_new {
            list.append(input(value));
        }
        is_new
    }

    /// Takes from the list at `key` what `is_it` accepts, and says whether there was any.
    pub fn remove(&self, key: &str, is_it: impl Fn(&Value) -> bool) -> bool {
        self.remove_at(&[key], is_it)
    }

    pub fn remove_at(&self, keys: &[&str], is_it: impl Fn(&Value) -> bool) -> bool {
        let Some((key, parents)) = keys.split_last() else { return false };
        let object =
            parents.iter().try_fold(self.root.object_value_or_set(), |object, parent| object.object_value(parent));
        let elements =
            object.and_then(|object| object.array_value(key)).map(|list| list.elements()).unwrap_or_default();
        let mut was_there = false;
        for element in elements {
            if element.to_serde_value().is_some_and(|value| is_it(&value)) {
                element.remove();
                was_there = true;
            }
        }
        was_there
    }

    pub fn set(&self, keys: &[&str], value: &Value) {
        let (object, key) = self.parent_of(keys);
        match object.get(key) {
            Some(existing) => existing.set_value(input(value)),
            None => _ = object.append(key, input(value)),
        }
    }

    pub fn save(&self) -> anyhow::Result<()> {
        let text = self.root.to_string();
        schema::parse::<Settings>(&text).context("the change would break the config")?;
        home::write_atomically(&self.file, text.as_bytes())
    }

    pub fn list_file(&self) -> PathBuf {
        self.file.with_file_name(LIST_NAME)
    }

    pub fn append_to_list(&self, lines: &str) -> anyhow::Result<()> {
        let text = self.list_text()?;
        let line_break = if text.ends_with('\n') { "" } else { "\n" };
        home::write_atomically(&self.list_file(), format!("{text}{line_break}{lines}").as_bytes())
    }

    /// Appends to the list, and says of each term whether it is new. One that a line of the list cannot hold exactly
    /// goes into `values`.
    pub fn add_terms(&self, terms: &[&str]) -> anyhow::Result<Vec<bool>> {
        let mut text = self.list_text()?;
        let mut listed: std::collections::HashSet<String> = sources::txt::terms(&text).collect();
        let mut are_new = Vec::new();
        for term in terms {
            if !sources::txt::terms(term).eq([*term]) {
                are_new.push(self.add(&["values"], &Value::from(*term)));
                continue;
            }
            let is_new = listed.insert(term.to_string());
            if is_new {
                text += &format!("{}{term}\n", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
            }
            are_new.push(is_new);
        }
        home::write_atomically(&self.list_file(), text.as_bytes())?;
        Ok(are_new)
    }

    /// Says whether the list had it. The other terms of its line stay.
    pub fn remove_term(&self, term: &str) -> anyhow::Result<bool> {
        let text = self.list_text()?;
        let without = |line: &str| {
            if !sources::txt::terms(line).any(|listed| listed == term) {
                return line.to_string();
            }
            sources::txt::terms(line).filter(|other| !other.contains(term)).map(|other| other + "\n").collect()
        };
        let rest: String = text.split_inclusive('\n').map(without).collect();
        if rest != text {
            // A stored list that is empty counts as lost.
            let kept = if rest.is_empty() { "\n" } else { &rest };
            home::write_atomically(&self.list_file(), kept.as_bytes())?;
        }
        Ok(rest != text)
    }

    fn list_text(&self) -> anyhow::Result<String> {
        Ok(text_if_present(&self.list_file())?.unwrap_or_default())
    }

    fn parent_of<'k>(&self, keys: &[&'k str]) -> (CstObject, &'k str) {
        let (last, outer) = keys.split_last().unwrap_or((&"", &[]));
        (outer.iter().fold(self.root.object_value_or_set(), |object, key| object.object_value_or_set(key)), last)
    }
}

fn text_if_present(file: &Path) -> anyhow::Result<Option<String>> {
    let found = crate::sys::files::entry_at(file).with_context(|| format!("cannot read {}", file.display()))?;
    found.map(|_| sources::read_text(file)).transpose()
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
