//! The terms that a project's sources gave when it was last edited. They stand in for a source whose checkout has
//! been deleted, or moved to where no call has met it yet.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Context;

use crate::config::Layer;
use crate::config::schema::Format;
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

/// Terms, by their source's path.
type Kept = BTreeMap<String, Vec<String>>;

pub fn file(layer: &Layer) -> PathBuf {
    layer.file.with_file_name("source-terms.json")
}

pub fn terms(layer: &Layer, path: &str) -> anyhow::Result<Vec<String>> {
    Ok(read(layer)?.remove(path).unwrap_or_default())
}

/// For a stored layer. An env source holds credentials, of which we keep no copy.
pub fn update(layer: &Layer) -> anyhow::Result<()> {
    let before = read(layer).ok_because("it is written anew").unwrap_or_default();
    let mut kept = Kept::new();
    for source in super::of(layer).filter(|source| source.format != Format::Env) {
        let terms = match super::load(layer, source).ok_because("sends are refused for it, and its last terms stay") {
            Some(loaded) => loaded.terms,
            None => before.get(&source.path).cloned().unwrap_or_default(),
        };
        kept.entry(source.path.clone()).or_default().extend(terms);
    }
    if kept.is_empty() {
        files::if_present(std::fs::remove_file(file(layer)))?;
        return Ok(());
    }
    for terms in kept.values_mut() {
        terms.sort_unstable();
        terms.dedup();
    }
    home::write_atomically(&file(layer), &serde_json::to_vec(&kept)?)
}

fn read(layer: &Layer) -> anyhow::Result<Kept> {
    let file = file(layer);
    let Some(json) = home::read_if_present(&file)? else { return Ok(Kept::new()) };
    serde_json::from_slice(&json).with_context(|| format!("{} is damaged", file.display()))
}
