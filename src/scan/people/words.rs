//! Words in the form that `rules/people.toml` lists them in.

use unicode_normalization::UnicodeNormalization;

/// In lower case, and without the accents of Latin letters.
pub fn folded(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let mut plain = String::with_capacity(word.len());
    for letter in word.to_lowercase().chars() {
        match letter {
            'ß' => plain += "ss",
            'À'..='ɏ' => plain.extend(letter.nfd().take(1)),
            '\u{300}'..='\u{36f}' => {}
            _ => plain.push(letter),
        }
    }
    plain
}

/// The runs of letters in `text`.
pub fn of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_letter(letter)).filter(|word| !word.is_empty())
}

/// A letter of a legacy encoding arrives as the replacement character.
pub fn is_letter(letter: char) -> bool {
    letter.is_alphabetic() || letter == char::REPLACEMENT_CHARACTER
}

pub fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_latin_letters_lose_their_marks() {
        assert_eq!(["Straße", "Prénom", "アドレス"].map(folded), ["strasse", "prenom", "アドレス"]);
    }
}
