//! The chosen columns of a source, row by row.

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Table {
    /// The source as a finding names it. It holds no credential.
    pub source: String,
    /// As the header has them, or such as "column 3".
    pub columns: Vec<String>,
    /// One for each column of each row. A missing one is empty.
    pub cells: Vec<String>,
}

impl Table {
    pub fn rows(&self) -> impl Iterator<Item = &[String]> {
        self.cells.chunks(self.columns.len().max(1))
    }
}
