//! The sources and columns that terms come from, as the index keeps them.

use super::index::word;

/// Where an origin starts in [`Origins`]. The columns of a table have rising ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct OriginId(pub u32);

/// For each origin, the lengths of its source and of its column, and then both.
pub struct Origins(pub Vec<u8>);

impl OriginId {
    /// Of a term that the user listed by hand.
    pub const LISTED: Self = Self(0);

    /// The source and the column. Either may be empty.
    pub fn look_up(self, origins: &[u8]) -> (&[u8], &[u8]) {
        let record = &origins[self.0 as usize..];
        record[8..8 + word(record, 0) + word(record, 1)].split_at(word(record, 0))
    }
}

impl Default for Origins {
    fn default() -> Self {
        let mut origins = Self(Vec::new());
        origins.add("", "");
        origins
    }
}

impl Origins {
    pub fn add(&mut self, source: &str, column: &str) -> OriginId {
        let id = OriginId(self.0.len() as u32);
        self.0.extend((source.len() as u32).to_le_bytes());
        self.0.extend((column.len() as u32).to_le_bytes());
        self.0.extend(source.bytes().chain(column.bytes()));
        id
    }
}

/// Such as "first_name and last_name in data/customers.csv". All of `ids` are of one source.
pub fn describe(ids: &[OriginId], origins: &[u8]) -> String {
    let source = String::from_utf8_lossy(ids[0].look_up(origins).0);
    let mut columns: Vec<_> = ids.iter().map(|id| String::from_utf8_lossy(id.look_up(origins).1)).collect();
    columns.dedup();
    match &columns[..] {
        [only] if !only.is_empty() => format!("{only} in {source}"),
        [others @ .., last] if !others.is_empty() => format!("{} and {last} in {source}", others.join(", ")),
        _ => source.into(),
    }
}
