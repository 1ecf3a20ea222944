//! The user's regular expressions, in the syntax of Python's `re`, look-around included.

use std::sync::OnceLock;

use fancy_regex::{BytesMode, Regex, RegexBuilder};

use super::{Hit, What, context};
use crate::sys::errors::Harmless;

#[derive(Clone, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern {
    pub source: String,
    /// Far quicker to compile and to run, and right for ASCII text. Absent if the pattern needs Unicode.
    ascii: Option<Regex>,
    unicode: OnceLock<Result<Regex, String>>,
    tells_letters_apart: bool,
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
        let classes = [r"\w", r"\W", r"\s", r"\S", r"\D", r"\x", r"\u", "[^", "."];
        let tells_letters_apart = classes.iter().any(|class| source.replace(r"\.", "").contains(class));
        let pattern = Self { source, ascii, unicode: OnceLock::new(), tells_letters_apart };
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
        let edge = |letter: Option<char>| if letter.is_some_and(char::is_alphanumeric) { r"\b" } else { "" };
        let letters: Vec<char> = example.chars().collect();
        let middle = letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| match run {
            [first, ..] if first.is_ascii_digit() => format!(r"\d{{{}}}", run.len()),
            _ => regex::escape(&String::from_iter(run)),
        });
        format!("{}{}{}", edge(example.chars().next()), middle.collect::<String>(), edge(example.chars().last()))
    }

    /// A pattern that gives up counts as a match.
    pub fn is_match(&self, text: &str) -> bool {
        let mut hits = Vec::new();
        self.find(text.as_bytes(), &mut hits);
        !hits.is_empty()
    }

    pub(super) fn find(&self, text: &[u8], hits: &mut Vec<Hit>) {
        let regex = match &self.ascii {
            Some(ascii) if !self.tells_letters_apart || text.is_ascii() => Ok(ascii),
            _ => self.unicode(),
        };
        if let Err(cause) = regex.map_err(String::clone).and_then(|regex| self.find_with(regex, text, hits)) {
            let what = What::Undecided(format!("the pattern `{}` gave up: {cause}", self.source));
            hits.push(Hit { span: 0..text.len(), what, value: Vec::new() });
        }
    }

    fn find_with(&self, regex: &Regex, text: &[u8], hits: &mut Vec<Hit>) -> Result<(), String> {
        let has_group = |name| regex.capture_names().any(|group| group == Some(name));
        let (luhn, iban) = (has_group("luhn"), has_group("iban"));
        for found in regex.find_iter(text) {
            let span = found.map_err(|error| error.to_string())?.range();
            let value = &text[span.clone()];
            let is_fraction = matches!(text[..span.start], [.., b'0'..=b'9', b'.']);
            let checksum_fails = luhn && (is_fraction || !passes_luhn(value)) || iban && !starts_with_iban(value);
            if !(span.is_empty() || checksum_fails || span.len() < 8 && context::in_noise(text, &span)) {
                hits.push(Hit { span, what: What::Pattern(self.source.clone()), value: value.to_vec() });
            }
        }
        Ok(())
    }

    fn unicode(&self) -> Result<&Regex, &String> {
        self.unicode.get_or_init(|| compile(&self.source, BytesMode::UnicodeBytes).map_err(|e| e.to_string())).as_ref()
    }
}

fn compile(python: &str, mode: BytesMode) -> fancy_regex::Result<Regex> {
    RegexBuilder::new(&from_python(python)).bytes_mode(mode).seek(true).backtrack_limit(50_000_000).build()
}

/// Respells what Python reads differently.
fn from_python(pattern: &str) -> String {
    let pattern = pattern.strip_prefix("(?a)").or(pattern.strip_prefix("(?u)")).unwrap_or(pattern);
    let (mut respelled, mut letters, mut in_class) = (String::new(), pattern.chars().peekable(), false);
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some('Z') => respelled += r"\z",
                Some(plain @ ('<' | '>')) => respelled.push(plain),
                escaped => respelled.extend(std::iter::once('\\').chain(escaped)),
            },
            // Python has no nested classes and no class operators.
            '[' | '&' | '~' if in_class => respelled.extend(['\\', letter]),
            '{' if letters.peek() == Some(&',') && !in_class => respelled += "{0",
            _ => {
                in_class = letter == '['
                    || in_class && (letter != ']' || respelled.ends_with('[') && !respelled.ends_with(r"\["));
                respelled.push(letter);
            }
        }
    }
    respelled
}

fn passes_luhn(number: &[u8]) -> bool {
    let digits = number.iter().rev().filter(|byte| byte.is_ascii_digit()).map(|digit| u32::from(digit - b'0'));
    digits
        .enumerate()
        .map(|(place, digit)| if place % 2 == 1 { digit * 2 / 10 + digit * 2 % 10 } else { digit })
        .sum::<u32>()
        % 10
        == 0
}

/// The pattern may have run on into the next word, so each length that ends a group is tried.
fn starts_with_iban(text: &[u8]) -> bool {
    (15..=text.len()).filter(|end| text.get(*end).is_none_or(|next| *next == b' ')).any(|end| {
        let rotated = text[4..end].iter().chain(&text[..4]).filter_map(|byte| char::from(*byte).to_digit(36));
        rotated.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
    })
}
