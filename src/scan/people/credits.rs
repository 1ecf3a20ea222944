//! Where people name themselves on purpose: lists of authors, changelogs and manifests.

use bstr::ByteSlice;

use super::words;
use crate::model::rules::people;

pub fn is_credit_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let extension = name.rsplit('.').next().unwrap_or_default();
    if people::DATA_EXTENSIONS.has(extension) {
        return false;
    }
    people::MANIFESTS.has(&name)
        || people::CREDIT_EXTENSIONS.has(extension)
        || words::of(&name).next().is_some_and(|first| people::CREDIT_FILES.has(first))
}

pub fn gives_credit(cell: &str) -> bool {
    words::of(cell).any(|word| word.len() >= 6 && people::CREDIT_WORDS.has(word.to_ascii_lowercase()))
}

/// Whether the cell at `at` goes on from "Copyright (c)", so that its number is a year.
pub fn follows_copyright(text: &[u8], at: usize) -> bool {
    let before = text[at.saturating_sub(16)..at].to_ascii_lowercase();
    before.contains_str("copyright") || before.contains_str("(c)")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credits_are_known_by_their_files_name_unless_it_is_a_data_file() {
        assert!(["a/AUTHORS.md", ".mailmap", "de.po", "composer.lock", "package.json"].into_iter().all(is_credit_file));
        assert!(!["authors.csv", "authors/users.json", "newsletter.txt", ""].into_iter().any(is_credit_file));
    }
}
