//! A person's name, which is written with the family name last or first.

use super::words::is_capitalised;
use crate::model::rules::terms;

pub struct Name<'t> {
    pub given: &'t str,
    pub family: &'t str,
    /// Whether it is written as "Haddad, Omar".
    pub is_inverted: bool,
}

impl<'t> Name<'t> {
    /// Titles, middle names and suffixes are left out.
    pub fn parse(text: &'t str) -> Option<Self> {
        let is_in_names = |letter: char| letter.is_alphabetic() || " ,.-'’".contains(letter);
        if !text.contains(' ') || text.len() > 60 || !text.chars().all(is_in_names) {
            return None;
        }
        let bare = |word: &str| word.trim_matches(['.', ',']).to_ascii_lowercase();
        let mut words: Vec<&str> = text.split_whitespace().collect();
        if words.len() > 2 {
            words.retain(|word| !terms::TITLES.has(bare(word)) && !terms::NAME_SUFFIXES.has(bare(word)));
        }
        let name = match words[..] {
            [family, given] | [family, given, _] if family.ends_with(',') => Self { given, family, is_inverted: true },
            [given, .., family] if words.len() <= 4 => Self { given, family, is_inverted: false },
            _ => return None,
        };
        let name = Self { family: name.family.trim_end_matches(','), ..name };
        let is_word = |word: &str| is_capitalised(word.as_bytes()) && !word.ends_with('.') && word.chars().count() >= 2;
        (is_word(name.given) && is_word(name.family)).then_some(name)
    }

    pub fn in_the_other_order(&self) -> String {
        let Self { given, family, is_inverted } = self;
        if *is_inverted { format!("{given} {family}") } else { format!("{family}, {given}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::terms::index::tests::found;

    #[test]
    fn titles_middle_names_and_suffixes_are_left_out() {
        for text in ["Omar Haddad", "Dr. Omar K. Haddad, MD", "Haddad, Omar K."] {
            let name = Name::parse(text).unwrap();
            assert_eq!((name.given, name.family), ("Omar", "Haddad"), "{text}");
        }
        assert!(Name::parse("Flat 4").is_none() && Name::parse("the Firm").is_none());
    }

    #[test]
    fn a_listed_name_is_found_in_the_other_order() {
        assert_eq!(found(&["Haddad, Omar"], "ask Omar Haddad"), ["Omar Haddad"]);
        assert_eq!(found(&["Omar Haddad"], "HADDAD, OMAR; haddad_omar"), ["HADDAD, OMAR", "haddad_omar"]);
        assert_eq!(found(&["Project Falcon"], "a falcon project").len(), 0);
    }
}
