//! The terms that a project's sources gave when it was last edited. They stand in for a source whose checkout has
//! been deleted, or moved to where no call has met it yet.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::Loaded;
use crate::config::Layer;
use crate::config::schema::Format;
use crate::model::table::Table;
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

/// Terms, by their source's path.
type Kept = BTreeMap<String, Vec<Item>>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
enum Item {
    Term(String),
    Table(Table),
}

pub fn file(layer: &Layer) -> PathBuf {
    layer.file.with_file_name("source-terms.json")
}

pub fn loaded(layer: &Layer, path: &str) -> anyhow::Result<Loaded> {
    let mut loaded = Loaded::default();
    for item in read(layer)?.remove(path).unwrap_or_default() {
        match item {
            Item::Term(term) => loaded.terms.push(term),
            Item::Table(table) => loaded.tables.push(table),
        }
    }
    Ok(loaded)
}

/// For a stored layer. An env source holds credentials, of which we keep no copy.
pub fn update(layer: &Layer) -> anyhow::Result<()> {
    let before = read(layer).ok_because("it is written anew").unwrap_or_default();
    let mut kept = Kept::new();
    for source in super::of(layer).filter(|source| source.format != Format::Env && !source.is_found) {
        let items = match super::load(layer, source).ok_because("sends are refused for it, and its last terms stay") {
            Some(Loaded { terms, tables, .. }) => {
                terms.into_iter().map(Item::Term).chain(tables.into_iter().map(Item::Table)).collect()
            }
            None => before.get(&source.path).cloned().unwrap_or_default(),
        };
        kept.entry(source.path.clone()).or_default().extend(items);
    }
    if kept.is_empty() {
        files::if_present(std::fs::remove_file(file(layer)))?;
        return Ok(());
    }
    for items in kept.values_mut() {
        items.sort_unstable();
        items.dedup();
    }
    home::write_atomically(&file(layer), &serde_json::to_vec(&kept)?)
}

fn read(layer: &Layer) -> anyhow::Result<Kept> {
    let file = file(layer);
    let Some(json) = home::read_if_present(&file)? else { return Ok(Kept::new()) };
    serde_json::from_slice(&json).with_context(|| format!("{} is damaged", file.display()))
}
