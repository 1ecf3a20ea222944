//! Splits one of sftp's command lines. Quotes work as in sh, but a quoted or escaped wildcard has to stay literal.

use std::path::{Path, PathBuf};

use crate::sys::bytes;

#[derive(Default)]
pub struct Word {
    pub text: Vec<u8>,
    /// The same as a glob, with a backslash before each special character that stands for itself.
    pattern: Vec<u8>,
}

/// Nothing if a quote is left open.
pub fn split(line: &[u8]) -> Option<Vec<Word>> {
    let (mut words, mut word) = (Vec::new(), None::<Word>);
    let mut rest = line.iter().copied();
    while let Some(byte) = rest.next() {
        match byte {
            b'#' => break,
            b'"' | b'\'' => word.get_or_insert_default().push_quoted(byte, &mut rest)?,
            b'\\' => word.get_or_insert_default().push_literal(rest.next().unwrap_or(byte)),
            _ if byte.is_ascii_whitespace() || byte == 0x0b => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    Some(words)
}

/// The glob that matches only `path`.
pub fn pattern_of(path: &Path) -> PathBuf {
    let mut word = Word::default();
    for byte in path.as_os_str().as_encoded_bytes() {
        word.push_literal(*byte);
    }
    word.as_pattern().into()
}

impl Word {
    pub fn as_path(&self) -> &Path {
        bytes::path(&self.text)
    }

    pub fn as_pattern(&self) -> &Path {
        bytes::path(&self.pattern)
    }

    fn push(&mut self, byte: u8) {
        self.text.push(byte);
        self.pattern.push(byte);
    }

    fn push_literal(&mut self, byte: u8) {
        if b"*?[\\".contains(&byte) {
            self.pattern.push(b'\\');
        }
        self.push(byte);
    }

    /// Takes from `rest` up to the closing `quote`, if there is one.
    fn push_quoted(&mut self, quote: u8, rest: &mut impl Iterator<Item = u8>) -> Option<()> {
        loop {
            match rest.next()? {
                byte if byte == quote => return Some(()),
                b'\\' => self.push_escaped_in(quote, rest.next()?),
                byte => self.push_literal(byte),
            }
        }
    }

    /// Inside quotes sftp keeps most backslashes, and its glob then takes one that is not before a wildcard.
    fn push_escaped_in(&mut self, quote: u8, byte: u8) {
        if b"*?[".contains(&byte) {
            self.push_literal(b'\\');
        } else if byte != quote && byte != b'\\' {
            self.text.push(b'\\');
        }
        self.push_literal(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(line: &str) -> Vec<String> {
        split(line.as_bytes()).unwrap().iter().map(|word| word.as_pattern().display().to_string()).collect()
    }

    #[test]
    fn quotes_and_backslashes_join_words() {
        assert_eq!(patterns(r#"put "a b"c d\ e 'f\'g' """#), ["put", "a bc", "d e", "f'g", ""]);
        assert!(split(b"put 'a").is_none());
    }

    #[test]
    fn only_a_bare_wildcard_is_one() {
        assert_eq!(patterns(r#"a* "b*" c\*"#), ["a*", r"b\*", r"c\*"]);
    }

    #[test]
    fn a_comment_may_begin_inside_a_word_but_not_inside_quotes() {
        assert_eq!(patterns("'a#b' c#d e"), ["a#b", "c"]);
    }
}
