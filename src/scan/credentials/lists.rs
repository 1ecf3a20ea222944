//! The keys in a list that has a plural name, as in `api_keys: ["…", "…"]` and `API_KEYS=…,…`.

use std::ops::Range;

use super::generated;
use super::syntax::{self, Link, skip};
use crate::model::names::{self, Secrecy};
use crate::model::rules::secrets;
use crate::scan::context::run_end;
use crate::scan::{Evidence, Hit};

/// Longer than any key.
const LONGEST_ITEM: usize = 256;
/// A list with this many items that are no keys is one of names or words.
const MOST_OTHER_ITEMS: usize = 4;

pub fn find(text: &[u8], name: &Range<usize>) -> Vec<Hit> {
    let mut hits = Vec::new();
    if !matches!(text[name.clone()], [.., b's' | b'S']) {
        return hits;
    }
    let Some((Link::Assigned, mut at)) = syntax::link(text, name.end) else { return hits };
    // In `["secrets", "…"]` the name is itself an item.
    if text[name.end..at].contains(&b',') || !is_plural_of_secret(&text[name.clone()]) {
        return hits;
    }
    let first = at;
    let mut others = 0;
    while others < MOST_OTHER_ITEMS {
        let is_first = at == first;
        let separators = if is_first { b"[-" } else { b",-" };
        let start = skip(text, at, b"[,-\"' \t\r\n");
        let gap = &text[at..start];
        let is_marked = gap.iter().any(|byte| separators.contains(byte));
        let end = run_end(text, start, LONGEST_ITEM, |byte| syntax::is_name_byte(byte) || b"+/=~".contains(&byte));
        let is_whole = text.get(end).is_none_or(|next| b",]\"' \t\r\n".contains(next));
        let item = &text[start..end];
        // Stopping at a name keeps the lists that follow from being read twice.
        let is_item = is_whole && !item.is_empty() && !is_plural_of_secret(item);
        // The first item needs no mark before it, unless it is on a later line.
        let is_in_list = is_marked || (is_first && !gap.contains(&b'\n'));
        if !is_item || !is_in_list {
            break;
        }
        if generated::is_key(item) && !generated::is_digest_or_address(item) {
            hits.push(Hit::credential(text, start..end, "named-secret", Evidence::SecretName));
        } else {
            others += 1;
        }
        at = end;
    }
    hits
}

fn is_plural_of_secret(name: &[u8]) -> bool {
    let [singular @ .., b's' | b'S'] = name else { return false };
    let letters: Vec<u8> = name.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect();
    secrets::PLURAL_NAMES.iter().any(|plural| letters.ends_with(plural.as_bytes()))
        && names::secrecy(singular) != Secrecy::Harmless
}

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn each_key_of_a_list_is_covered_and_nothing_after_the_list() {
        let (a, b, other) = (generated(32), generated(40), generated(36));
        for text in [
            format!("{{\"apiKeys\": [\"{a}\", \"old\",\n \"{b}\"], \"ids\": [\"{other}\"]}}"),
            format!("api_keys:\n  - {a}\n  - '{b}'\nids:\n  - {other}"),
            format!("API_KEYS={a},{b}\n{other}"),
        ] {
            let found: Vec<_> = credentials_in(&text, "").into_iter().map(|(_, value)| value).collect();
            assert_eq!(found, [a.as_str(), &b], "{text}");
        }
    }
}
