//! Builds the scanner that a config asks for.

use std::path::PathBuf;

use anyhow::Context as _;

use super::schema::Format;
use super::{Config, ambient, cache, sources};
use crate::effect::Context;
use crate::scan::terms::Index;
use crate::scan::{CustomRules, KnownValues, Scanner};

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
                let log = format!("{}-wal", file.canonicalize().unwrap_or(file.clone()).display());
                let has_log = source.format == Format::Sqlite && std::fs::metadata(&log).is_ok_and(|log| log.len() > 0);
                files.extend([file].into_iter().chain(has_log.then(|| log.into())));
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
        let size: u64 = files.iter().filter_map(|file| file.metadata().ok()).map(|found| found.len()).sum();
        let index = if (is_slow || size > WORTH_CACHING) && !reads_clock {
            let recipe = format!("{:?}", term_sources().map(|(_, source)| source).collect::<Vec<_>>());
            Some(
                cache::Entry::of("terms", &files, &recipe)
                    .get_or_make(make, |(bytes, start)| Index::open(bytes, start))?,
            )
        } else {
            Index::open(Box::new(make()?), 0)
        };
        Ok(index.filter(|index| !index.is_empty()))
    }
}
