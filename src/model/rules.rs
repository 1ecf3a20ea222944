//! The data in `rules/`, compiled in by the build script: one module a file.

include!(concat!(env!("OUT_DIR"), "/lists.rs"));

/// A sorted list of words.
pub struct Words(pub &'static [&'static str]);

impl Words {
    pub fn has(&self, word: impl AsRef<[u8]>) -> bool {
        let word = word.as_ref();
        // Most words differ in their first byte, which is quicker to see here than through a call to `memcmp`.
        let place = self.0.partition_point(|listed| listed.as_bytes().iter().lt(word));
        self.0.get(place).is_some_and(|listed| listed.as_bytes() == word)
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiled_list_has_each_of_its_words_and_no_part_of_one() {
        assert!(secrets::NAMES.iter().all(|word| secrets::NAMES.has(word)));
        assert!(!secrets::NAMES.has("passw") && !secrets::NAMES.has("zzz"));
    }
}
