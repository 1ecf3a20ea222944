//! Builds the scanner that a config asks for.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::schema::Format;
use super::{Config, ambient, cache, sources};
use crate::scan::terms::Index;
use crate::scan::{CustomRules, KnownValues, Scanner};
use crate::sys::bytes::Storage;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// Below this many bytes of text, reading the sources is as quick as checking a cache.
const WORTH_CACHING: u64 = 8 * 1024;

impl Config {
    pub fn scanner(&self, context: &Context) -> anyhow::Result<Scanner> {
        let patterns = self.layers.iter().flat_map(|layer| layer.settings.patterns.iter().cloned()).collect();
        Ok(Scanner { terms: self.term_index()?, patterns, ..self.credential_scanner(context)? })
    }

    pub fn credential_scanner(&self, context: &Context) -> anyhow::Result<Scanner> {
        let (mut values, mut scanner) = (ambient::values(context, &self.starts, &self.layers)?, Scanner::default());
        for layer in &self.layers {
            for source in layer.settings.sources.iter().filter(|source| source.format == Format::Env) {
                values.extend(sources::load(layer, source)?.values);
            }
            for name in &layer.settings.rules.files {
                for file in sources::files(&layer.folder, name)? {
                    scanner.custom_rules.push(
                        CustomRules::parse(&sources::read_text(&file)?).with_context(|| file.display().to_string())?,
                    );
                }
            }
        }
        Ok(Scanner { values: KnownValues::new(values)?, ..scanner })
    }

    fn term_index(&self) -> anyhow::Result<Option<Index>> {
        let term_sources = || {
            self.layers.iter().flat_map(|layer| {
                sources::of(layer).filter(|source| source.format != Format::Env).map(move |source| (layer, source))
            })
        };
        let mut files: Vec<PathBuf> =
            self.layers.iter().flat_map(|layer| [layer.file.clone(), layer.list.clone()]).collect();
        let (mut is_slow, mut reads_clock) = (false, false);
        for (layer, source) in term_sources() {
            for file in sources::files(&layer.folder, &source.path)? {
                // SQLite keeps its log beside the database itself, not beside a link to it.
                let real = file.canonicalize().ok_because("reading the file reports it").unwrap_or(file.clone());
                let log = PathBuf::from(format!("{}-wal", real.display()));
                files.push(file);
                if source.format == Format::Sqlite && size_of(&log) > 0 {
                    files.push(log);
                }
            }
            is_slow |= matches!(source.format, Format::Sqlite | Format::Xlsx);
            let query = source.query.as_deref().unwrap_or_default().to_lowercase();
            reads_clock |= ["now", "current_", "random", "date()", "time()", "unixepoch()", "julianday()"]
                .iter()
                .any(|word| query.contains(word));
        }
        let make = || {
            let mut terms = Vec::new();
            for layer in &self.layers {
                terms.extend(layer.values()?.iter().map(|value| value.trim().to_string()));
                terms.extend(sources::listed(layer)?);
            }
            for (layer, source) in term_sources() {
                terms.extend(sources::load(layer, source)?.terms);
            }
            Index::build(terms.iter().map(String::as_str).filter(|term| term.chars().nth(1).is_some()))
        };
        let size: u64 = files.iter().map(|file| size_of(file)).sum();
        let (bytes, start) = if (is_slow || size > WORTH_CACHING) && !reads_clock {
            let recipe = format!("{:?}", term_sources().map(|(_, source)| source).collect::<Vec<_>>());
            cache::Entry::of("terms", &files, &recipe).get_or_make(make)?
        } else {
            (Box::new(make()?) as Storage, 0)
        };
        let index = Index::open(bytes, start).context("the index of the private terms is cut short")?;
        Ok((!index.is_empty()).then_some(index))
    }
}

fn size_of(file: &Path) -> u64 {
    file.metadata().ok_because("reading the file reports it").map_or(0, |found| found.len())
}
