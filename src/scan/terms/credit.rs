//! Tells where a name credits someone who made the work. Among thousands of customers, some are their namesakes.

use bstr::ByteSlice;

use super::words::{self, is_capitalised};
use crate::model::rules::terms;

/// How far before a name its credit may begin.
const REACH: usize = 120;

/// What stands before a name and makes a credit of it.
#[derive(Debug, PartialEq)]
enum Credit {
    Copyright,
    /// It begins its line, as `# Author:` and `__author__ =` do.
    Header,
    /// It may be a key of any record, such as a review.
    Key,
}

/// Whether the name at `start` is a credit, in the file at `path`. A call's arguments are no file, and have none.
pub fn is_credit(text: &[u8], start: usize, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    if is_credits_file(name) {
        return true;
    }
    let Some(credit) = credit_at_end(&text[start.saturating_sub(REACH)..start]) else { return false };
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_source = terms::SOURCE_ENDINGS.has(ending);
    let is_manifest = terms::MANIFESTS.has(name.to_ascii_lowercase());
    match credit {
        Credit::Copyright => is_manifest || is_source || terms::DOCUMENT_ENDINGS.has(ending),
        Credit::Header => is_manifest || is_source,
        Credit::Key => is_manifest,
    }
}

fn is_credits_file(name: &str) -> bool {
    let stem = [".md", ".txt", ".rst"].into_iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    // In lower case, "notice" may be the name of an argument.
    let is_in_capitals = !stem.contains(char::is_lowercase);
    name == ".mailmap" || (is_in_capitals && terms::CREDIT_FILES.has(stem.to_ascii_lowercase()))
}

/// Only years and other names may stand between the credit and the name, and one line break.
fn credit_at_end(before: &[u8]) -> Option<Credit> {
    let words: Vec<_> = words::of(before).collect();
    for word in words.into_iter().rev() {
        let (up_to_word, after_word) = before.split_at(word.end);
        if after_word.find_iter("\n").count() > 1 || after_word.contains_str("\",") {
            return None;
        }
        if let Some(credit) = credit_of(&up_to_word.to_ascii_lowercase(), word.start, after_word) {
            // A credit that is complete on its line says nothing of the next.
            let rest_of_line = after_word.lines().next().unwrap_or_default();
            let is_complete = after_word.contains(&b'\n') && words::of(rest_of_line).next().is_some();
            return if is_complete { None } else { Some(credit) };
        }
        let lower = before[word.clone()].to_ascii_lowercase();
        let is_filler =
            matches!(&lower[..], b"of" | b"and" | b"by" | b"present" | b"name" | b"email") || lower[0].is_ascii_digit();
        if !is_filler && !is_capitalised(&before[word]) {
            return None;
        }
    }
    None
}

/// The credit that the last word of `lower` makes, which begins at `word_start`.
fn credit_of(lower: &[u8], word_start: usize, after_word: &[u8]) -> Option<Credit> {
    let word = &lower[word_start..];
    if word == b"copyright" || (lower.ends_with(b"(c") && after_word.starts_with(b") ")) {
        return Some(Credit::Copyright);
    }
    let credit_start = match terms::CREDIT_PHRASES.iter().find(|phrase| lower.ends_with(phrase.as_bytes())) {
        Some(phrase) => lower.len() - phrase.len(),
        None if terms::CREDIT_WORDS.has(word) => word_start,
        None => return None,
    };
    let lead = lower[..credit_start].rsplit_str("\n").next().unwrap_or_default();
    let begins_line = lead.iter().all(|byte| b" \t#/*;%!-@:.<".contains(byte));
    let is_quoted = after_word.find_byteset("\"'`").is_some();
    Some(if lead == b"__" || (begins_line && !is_quoted) { Credit::Header } else { Credit::Key })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credits(before: &str, path: &str) -> bool {
        is_credit(before.as_bytes(), before.len(), path)
    }

    #[test]
    fn a_name_is_a_credit_only_straight_after_what_says_so() {
        for before in ["# (c) 2014-2017, ", "Copyright Ann Lee and ", "__author__ = '", "# Patch by ", " * @author "] {
            assert!(credits(before, "src/a.py"), "{before}");
        }
        for before in ["# Thanks to ", "Authorized: ", "Copyright 2020 Acme\n", "{'author': '", "  author: '"] {
            assert!(!credits(before, "src/a.py"), "{before}");
        }
    }

    #[test]
    fn only_some_files_have_credits() {
        assert!(credits("authors = [\n  \"", "Cargo.toml") && credits("Copyright ", "README.md"));
        assert!(!credits("{\"author\":\"", "reviews.json") && !credits("Author: ", "review.md"));
        assert!(!credits("Copyright ", "") && !credits("Copyright ", "--body"));
    }

    #[test]
    fn a_packages_metadata_credits_its_author() {
        assert!(credits("Author-email: ", "a-1.dist-info/METADATA") && credits("Author: ", "a-1/PKG-INFO"));
        assert!(credits("authors = [{ name = \"", "pyproject.toml") && credits("authors:\n- ", "metadata"));
        assert!(
            credits("authors = [\"", "a-1/Cargo.toml.orig") && credits("\"author\": {\n\"name\": \"", "package.json")
        );
        assert!(!credits("Summary: ", "a-1/PKG-INFO") && !credits("\"name\": \"", "package.json"));
    }

    #[test]
    fn a_changelog_is_no_list_of_credits() {
        assert!(credits("", "docs/AUTHORS.txt") && credits("", ".mailmap"));
        assert!(!credits("", "CHANGELOG.md") && !credits("", "authors.csv") && !credits("", "notice"));
    }
}
