//! Tells where a name credits someone who made the work. Among thousands of customers, some are their namesakes.

use bstr::ByteSlice;

use super::words::{self, is_capitalised};
use crate::model::rules::terms;

/// How far before a name its credit may begin.
const REACH: usize = 120;

/// Whether the name at `start` is a credit, in the file at `path`.
pub fn is_credit(text: &[u8], start: usize, path: &str) -> bool {
    is_credits_file(path) || ends_in_credit(&text[start.saturating_sub(REACH)..start])
}

fn is_credits_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let stem = [".md", ".txt", ".rst"].into_iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    terms::CREDIT_FILES.has(stem.trim_start_matches('.'))
}

/// Only years and other names may stand between the credit and the name, and one line break.
fn ends_in_credit(before: &[u8]) -> bool {
    let words: Vec<_> = words::of(before).collect();
    for word in words.into_iter().rev() {
        let (up_to_word, after_word) = before.split_at(word.end);
        if after_word.find_iter("\n").count() > 1 || after_word.contains_str("\",") {
            return false;
        }
        let (lower, up_to_word) = (before[word.clone()].to_ascii_lowercase(), up_to_word.to_ascii_lowercase());
        let is_copyright_sign = lower == b"c" && up_to_word.ends_with(b"(c") && after_word.starts_with(b") ");
        let is_phrase = terms::CREDIT_PHRASES.iter().any(|phrase| up_to_word.ends_with(phrase.as_bytes()));
        if is_copyright_sign || is_phrase || terms::CREDIT_WORDS.has(&lower) {
            // A credit that is complete on its line says nothing of the next.
            let rest_of_line = after_word.lines().next().unwrap_or_default();
            return !after_word.contains(&b'\n') || words::of(rest_of_line).next().is_none();
        }
        let is_filler = matches!(&lower[..], b"of" | b"and" | b"by" | b"present") || lower[0].is_ascii_digit();
        if !is_filler && !is_capitalised(&before[word]) {
            return false;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_credit_only_straight_after_what_says_so() {
        for before in ["# (c) 2014-2017, ", "Copyright Ann Lee and ", "authors = [\n  \"", "Thanks to ", "@author "] {
            assert!(ends_in_credit(before.as_bytes()), "{before}");
        }
        for before in ["Thanks,\n", "a courtesy call to ", "Authorized: ", "Copyright 2020 Acme\n", "Reported by "] {
            assert!(!ends_in_credit(before.as_bytes()), "{before}");
        }
    }

    #[test]
    fn a_changelog_is_no_list_of_credits() {
        assert!(is_credits_file("docs/AUTHORS.txt") && is_credits_file(".mailmap"));
        assert!(!is_credits_file("CHANGELOG.md") && !is_credits_file("authors.csv"));
    }
}
