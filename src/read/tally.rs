//! Collects one file's findings in bounded memory, less those that an earlier version of it already had.

use std::collections::{HashMap, HashSet};

use super::roster::Roster;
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
    /// How often each value of the earlier version occurs now.
    counts: HashMap<Fingerprint, usize>,
    kept_counts: HashMap<Fingerprint, usize>,
    kept: Vec<Finding>,
    overflow: Vec<Overflow>,
    rosters: Vec<Roster>,
}

/// The findings of one kind that were not kept. The first stands for all, with a fingerprint of them all.
struct Overflow {
    first: Finding,
    others: usize,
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
            rosters: Vec::new(),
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
        if finding.kind == Kind::People {
            return self.add_personal(finding);
        }
        // Lines that were only edited may be dropped in the end, so they must not use up the room.
        let has_room = self.kept_counts.len() < MOST_VALUES
            || self.kept_counts.contains_key(&value)
            || self.known.counts.contains_key(&value);
        if self.keeps_all || has_room {
            let seen = self.kept_counts.entry(value).or_default();
            *seen += 1;
            if self.keeps_all || *seen <= MOST_OF_A_VALUE {
                self.kept.push(finding);
            }
        } else {
            self.add_overflow(finding);
        }
    }

    /// Leaves out each value that occurs no more often than before, though its line was edited.
    pub fn finish(mut self) -> Vec<Finding> {
        let is_new = |finding: &Finding| {
            let before = self.known.counts.get(&finding.fingerprint);
            finding.kind == Kind::Gap || before.is_none_or(|before| self.counts[&finding.fingerprint] > *before)
        };
        self.kept.retain(is_new);
        self.kept.extend(self.rosters.into_iter().filter_map(Roster::finish));
        for Overflow { first, others } in self.overflow {
            self.kept.push(Finding { shown: format!("{} and {others} others", first.shown), ..first });
        }
        self.kept
    }

    fn add_personal(&mut self, value: Finding) {
        match self.rosters.last_mut() {
            Some(roster) if roster.is_for(&value) => roster.add(value),
            _ => self.rosters.push(Roster::beginning_with(value)),
        }
    }

    fn add_overflow(&mut self, finding: Finding) {
        match self.overflow.iter_mut().find(|overflow| overflow.first.kind == finding.kind) {
            Some(Overflow { first, others }) => {
                first.fingerprint = first.fingerprint.and(finding.fingerprint);
                *others += 1;
            }
            // It will stand for credentials of any issuer, so it may sign in nowhere.
            None => self.overflow.push(Overflow { first: Finding { issuer: None, ..finding }, others: 0 }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::finding::Place;

    fn term(number: usize) -> Finding {
        Finding::new(Kind::Term, "term", number.to_string(), Place::default())
    }

    #[test]
    fn a_value_on_an_edited_line_is_new_only_if_it_occurs_more_often() {
        let known = Known { counts: [(term(1).fingerprint, 1)].into(), ..Known::default() };
        for (occurrences, reported) in [(1, 0), (2, 2)] {
            let mut tally = Tally::new(&known, false);
            (0..occurrences).for_each(|line_hash| tally.add(term(1), line_hash));
            assert_eq!(tally.finish().len(), reported);
        }
    }

    #[test]
    fn values_past_the_limit_are_counted_in_one_finding() {
        let known = Known::default();
        let mut tally = Tally::new(&known, false);
        (0..MOST_VALUES + 3).for_each(|number| tally.add(term(number), 0));
        let findings = tally.finish();
        assert_eq!(findings.len(), MOST_VALUES + 1);
        assert_eq!(findings[MOST_VALUES].shown, "1000 and 2 others");
    }
}
