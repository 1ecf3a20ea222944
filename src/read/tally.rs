//! Collects one file's findings in bounded memory, less those that an earlier version of it already had.

use std::collections::{HashMap, HashSet};

use crate::model::finding::{Finding, Fingerprint, Kind};

/// Past these, findings are counted and not kept.
const MOST_OF_A_VALUE: usize = 20;
const MOST_VALUES: usize = 1_000;

/// What the destination already holds of a file.
#[derive(Default, Clone)]
pub struct Known {
    /// Each value with the hash of a line that has it.
    pub lines: HashSet<(Fingerprint, u64)>,
    /// How often each value occurs in the file's own earlier version.
    pub counts: HashMap<Fingerprint, usize>,
}

pub(super) struct Tally<'k> {
    known: &'k Known,
    keeps_all: bool,
    counts: HashMap<Fingerprint, usize>,
    kept_counts: HashMap<Fingerprint, usize>,
    kept: Vec<Finding>,
    /// The first finding of each kind that was not kept, standing for all of them.
    overflow: Vec<(Finding, usize)>,
}

impl<'k> Tally<'k> {
    pub fn new(known: &'k Known, keeps_all: bool) -> Self {
        Self {
            known,
            keeps_all,
            counts: HashMap::new(),
            kept_counts: HashMap::new(),
            kept: Vec::new(),
            overflow: Vec::new(),
        }
    }

    pub fn add(&mut self, finding: Finding, line_hash: u64) {
        let value = finding.fingerprint;
        if self.known.counts.contains_key(&value) {
            *self.counts.entry(value).or_default() += 1;
        }
        if self.known.lines.contains(&(value, line_hash)) {
            return;
        }
        // Lines that were only edited may be dropped in the end, so they must not use up the room.
        let has_room = self.kept_counts.len() < MOST_VALUES
            || self.kept_counts.contains_key(&value)
            || self.known.counts.contains_key(&value);
        if self.keeps_all || has_room {
            let seen = self.kept_counts.entry(value).or_default();
            *seen += 1;
            self.kept.extend((self.keeps_all || *seen <= MOST_OF_A_VALUE).then_some(finding));
        } else if let Some((first, more)) = self.overflow.iter_mut().find(|(first, _)| first.kind == finding.kind) {
            (first.fingerprint, *more) = (first.fingerprint.and(value), *more + 1);
        } else {
            self.overflow.push((Finding { issuer: None, ..finding }, 0));
        }
    }

    /// A value that occurs no more often than before is no news, though its line was edited.
    pub fn finish(mut self) -> Vec<Finding> {
        let is_news = |finding: &Finding| {
            let before = self.known.counts.get(&finding.fingerprint);
            finding.kind == Kind::Gap || before.is_none_or(|before| self.counts[&finding.fingerprint] > *before)
        };
        self.kept.retain(is_news);
        let summaries = self
            .overflow
            .into_iter()
            .map(|(first, more)| Finding { shown: format!("{} and {more} others", first.shown), ..first });
        self.kept.into_iter().chain(summaries).collect()
    }
}
