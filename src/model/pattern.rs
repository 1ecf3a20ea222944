//! A regular expression from the user's settings, in the syntax of Python's `re`, look-around included.
//!
//! This file compiles it. Which of its matches count is for `scan` to say.

use std::sync::OnceLock;

use fancy_regex::{BytesMode, Regex, RegexBuilder};

use crate::sys::errors::Harmless;

/// What matches differently once the text has letters beyond ASCII.
const UNICODE_SENSITIVE: [&str; 9] = [r"\w", r"\W", r"\s", r"\S", r"\D", r"\x", r"\u", "[^", "."];

#[derive(Clone, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    pub source: String,
    /// Far quicker to compile and to run, and right for ASCII text. Absent if the pattern needs Unicode.
    ascii: Option<Regex>,
    unicode: OnceLock<Result<Regex, String>>,
    is_unicode_sensitive: bool,
}

impl TryFrom<String> for Pattern {
    type Error = anyhow::Error;

    fn try_from(source: String) -> anyhow::Result<Self> {
        anyhow::ensure!(
            !source.contains('\u{8}'),
            r"the pattern {source:?} holds a backspace; in JSON, \b is written \\b"
        );
        let ascii = if source.is_ascii() {
            compile(&source, BytesMode::Ascii).ok_because("it is then compiled for Unicode, which reports its errors")
        } else {
            None
        };
        let without_plain_dots = source.replace(r"\.", "");
        let is_unicode_sensitive = UNICODE_SENSITIVE.iter().any(|class| without_plain_dots.contains(class));
        let pattern = Self { source, ascii, unicode: OnceLock::new(), is_unicode_sensitive };
        if pattern.ascii.is_none()
            && let Err(cause) = pattern.unicode()
        {
            anyhow::bail!("the pattern `{}` does not compile: {cause}", pattern.source);
        }
        Ok(pattern)
    }
}

impl Pattern {
    /// A pattern for all values shaped like `example`: each run of digits may be any digits.
    pub fn like(example: &str) -> String {
        let letters: Vec<char> = example.chars().collect();
        let mut pattern = String::new();
        if example.starts_with(char::is_alphanumeric) {
            pattern += r"\b";
        }
        for run in letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            if run[0].is_ascii_digit() {
                pattern += &format!(r"\d{{{}}}", run.len());
            } else {
                pattern += &regex::escape(&String::from_iter(run));
            }
        }
        if example.ends_with(char::is_alphanumeric) {
            pattern += r"\b";
        }
        pattern
    }

    /// The quickest compiled form that is right for `text`.
    pub fn regex_for(&self, text: &[u8]) -> Result<&Regex, String> {
        match &self.ascii {
            Some(ascii) if !self.is_unicode_sensitive || text.is_ascii() => Ok(ascii),
            _ => self.unicode(),
        }
    }

    fn unicode(&self) -> Result<&Regex, String> {
        let build = || compile(&self.source, BytesMode::UnicodeBytes).map_err(|error| error.to_string());
        self.unicode.get_or_init(build).as_ref().map_err(String::clone)
    }
}

fn compile(python: &str, mode: BytesMode) -> fancy_regex::Result<Regex> {
    RegexBuilder::new(&from_python(python)).bytes_mode(mode).seek(true).backtrack_limit(50_000_000).build()
}

/// Respells what Python reads differently.
fn from_python(pattern: &str) -> String {
    let pattern = pattern.strip_prefix("(?a)").or(pattern.strip_prefix("(?u)")).unwrap_or(pattern);
    let mut respelled = String::new();
    let mut letters = pattern.chars().peekable();
    let mut in_class = false;
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some('Z') => respelled += r"\z",
                Some(plain @ ('<' | '>')) => respelled.push(plain),
                Some(escaped) => respelled.extend(['\\', escaped]),
                None => respelled.push('\\'),
            },
            // Python has no nested classes and no class operators.
            '[' | '&' | '~' if in_class => respelled.extend(['\\', letter]),
            '{' if letters.peek() == Some(&',') && !in_class => respelled += "{0",
            '[' => {
                in_class = true;
                respelled.push(letter);
            }
            ']' => {
                // As the first thing in a class, it stands for itself.
                let is_first = respelled.ends_with('[') && !respelled.ends_with(r"\[");
                in_class &= is_first;
                respelled.push(letter);
            }
            _ => respelled.push(letter),
        }
    }
    respelled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pythons_spellings_are_translated() {
        assert_eq!(from_python(r"(?u)a{,3}\Z"), r"a{0,3}\z");
        assert_eq!(from_python(r"[][&]&\<"), r"[]\[\&]&<");
    }

    #[test]
    fn an_example_stands_for_any_digits_and_its_own_punctuation() {
        assert_eq!(Pattern::like("AC.1234"), r"\bAC\.\d{4}\b");
        assert_eq!(Pattern::like("$12%"), r"\$\d{2}%");
    }

    #[test]
    fn a_pattern_that_could_never_match_as_meant_is_an_error() {
        for (source, cause) in [("(", "does not compile"), ("\u{8}x", "backspace")] {
            let error = Pattern::try_from(source.to_string()).err().unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
