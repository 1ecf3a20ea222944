//! Secrets that are known by their exact value: from the environment and from `.env` files.

use std::path::PathBuf;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::context::{char_after, char_before, continues_word};
use super::{Evidence, Hit, random};

#[derive(Clone, Debug)]
pub struct KnownValue {
    pub value: Vec<u8>,
    pub variable: String,
    /// Says which variable it is, and where that is set.
    pub rule: String,
    /// The `.env` file that it came from unasked, which counts only if git does not track it.
    pub found_in: Option<PathBuf>,
}

#[derive(Default)]
pub struct KnownValues {
    values: Vec<KnownValue>,
    searcher: Option<AhoCorasick>,
}

impl KnownValues {
    pub fn new(mut values: Vec<KnownValue>) -> anyhow::Result<Self> {
        values.sort_by(|a, b| (&a.value, &a.found_in).cmp(&(&b.value, &b.found_in)));
        values.dedup_by(|a, b| a.value == b.value);
        if values.is_empty() {
            return Ok(Self::default());
        }
        let searcher = AhoCorasick::builder()
            // The quickest kind to build. Its prefilter does the bulk of a search.
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .match_kind(aho_corasick::MatchKind::LeftmostLongest)
            .build(values.iter().map(|known| &known.value))?;
        Ok(Self { values, searcher: Some(searcher) })
    }

    pub fn named(&self, rule: &str) -> Option<&KnownValue> {
        self.values.iter().find(|known| known.rule == rule)
    }

    pub(super) fn find(&self, text: &[u8], hits: &mut Vec<Hit>) {
        let Some(searcher) = &self.searcher else { return };
        for found in searcher.find_iter(text) {
            let known = &self.values[found.pattern()];
            let in_word =
                continues_word(char_before(text, found.start())) || continues_word(char_after(text, found.end()));
            if !in_word || known.value.len() >= 12 || random::looks_random(&known.value) {
                hits.push(Hit::credential(text, found.range(), known.rule.clone(), Evidence::KnownValue));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(value: &str, text: &str) -> usize {
        let known = KnownValue { value: value.into(), rule: "A".into(), variable: "A".into(), found_in: None };
        let mut hits = Vec::new();
        KnownValues::new(vec![known]).unwrap().find(text.as_bytes(), &mut hits);
        hits.len()
    }

    #[test]
    fn a_short_value_counts_only_as_a_word_and_a_long_one_anywhere() {
        assert_eq!(count("winter", "a winter day, wintering"), 1);
        assert_eq!(count("winter-is-here", "xwinter-is-herex"), 1);
    }
}
