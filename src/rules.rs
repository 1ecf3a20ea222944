//! The data in `rules/`, compiled in by the build script: one module a file.

include!(concat!(env!("OUT_DIR"), "/lists.rs"));

/// A sorted list of words.
pub struct Words(pub &'static [&'static str]);

impl Words {
    pub fn has(&self, word: impl AsRef<[u8]>) -> bool {
        self.0.binary_search_by(|listed| listed.as_bytes().cmp(word.as_ref())).is_ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().copied()
    }
}
