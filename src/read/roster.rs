//! Makes one finding of all the personal values in a file. The finding names the columns, and never a value.

use std::collections::{BTreeMap, HashSet};

use crate::model::finding::{Finding, Fingerprint};
use crate::scan::people::Field;

/// Fewer new people than this are an edit to a table that is published already.
const FEWEST_NEW: usize = 3;
/// Past this many values, repeats are no longer noticed.
const MOST_REMEMBERED: usize = 200_000;

/// The new values of one file, or of one member of an archive.
pub(super) struct Roster {
    first: Finding,
    seen: HashSet<Fingerprint>,
    /// Stands for all the values, so that an approval is for these people and no others.
    fingerprint: Fingerprint,
    /// How many values each field has.
    columns: BTreeMap<String, usize>,
}

impl Roster {
    /// A value comes as a finding that shows the name of its field.
    pub fn beginning_with(value: Finding) -> Self {
        let (seen, columns) = (HashSet::new(), BTreeMap::new());
        let mut roster = Self { first: value.clone(), seen, fingerprint: Fingerprint::default(), columns };
        roster.add(value);
        roster
    }

    pub fn is_for(&self, value: &Finding) -> bool {
        self.first.place.members == value.place.members
    }

    pub fn add(&mut self, value: Finding) {
        if self.seen.contains(&value.fingerprint) {
            return;
        }
        if self.seen.len() < MOST_REMEMBERED {
            self.seen.insert(value.fingerprint);
        }
        self.fingerprint = self.fingerprint.and(value.fingerprint);
        *self.columns.entry(value.shown).or_default() += 1;
    }

    pub fn finish(self) -> Option<Finding> {
        // A row may have several words that look like names, so those are not counted.
        let counted = self.columns.iter().filter(|(field, _)| *field != Field::FullName.plural());
        let people = counted.map(|(_, count)| *count).max()?;
        if people < FEWEST_NEW {
            return None;
        }
        let columns = self.columns.into_keys().collect::<Vec<_>>().join(", ");
        let shown = format!("a table of about {people} people ({columns})");
        Some(Finding { shown, fingerprint: self.fingerprint, ..self.first })
    }
}
