//! All of a curl call's options in the order curl reads them: its default config, then the arguments, with each
//! `-K` file in its place.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use bstr::ByteSlice;

use super::variables::Variables;
use crate::model::effect::{Input, Invocation, Source};
use crate::sys::bytes;
use crate::sys::context::Context;
use crate::tools::options::{CURL, Given, Role};
use crate::tools::{ReadFile, read_settings};

/// As deep as curl lets config files name each other.
const MAX_NESTING: usize = 5;

/// Stands for an option that the table lacks, whose value is read like a body.
pub const UNLISTED: &str = "(unknown)";

pub struct Settings<'a> {
    /// Operands are `url` options here.
    pub options: Vec<Given>,
    /// Files that could not be read, and so may hold anything.
    pub unread: Vec<Source>,
    variables: Variables,
    context: &'a Context,
    read: ReadFile<'a>,
}

pub fn settings<'a>(call: &'a Invocation, read: ReadFile<'a>) -> Settings<'a> {
    let mut settings = Settings {
        options: Vec::new(),
        unread: Vec::new(),
        variables: Variables::default(),
        context: &call.context,
        read,
    };
    // Only as the very first argument does -q count.
    let first = call.args.first().map_or(&[][..], |first| first.as_encoded_bytes());
    if !(first.starts_with(b"-q") || first == b"--disable") {
        settings.take_default_config();
    }
    settings.take_words(&call.args, 0);
    settings
}

fn default_configs(context: &Context) -> impl Iterator<Item = PathBuf> {
    let places = [
        ("CURL_HOME", ".curlrc"),
        ("XDG_CONFIG_HOME", "curlrc"),
        ("XDG_CONFIG_HOME", ".curlrc"),
        ("HOME", ".curlrc"),
        ("CURL_HOME", ".config/curlrc"),
        ("HOME", ".config/curlrc"),
    ];
    places.into_iter().filter_map(|(variable, name)| Some(PathBuf::from(context.var(variable)?).join(name)))
}

impl Settings<'_> {
    /// curl reads the first that exists.
    fn take_default_config(&mut self) {
        for file in default_configs(self.context).map(Input::Path) {
            if let Some(text) = self.file(&file) {
                return self.take_config(&file, &text, 0);
            }
        }
    }

    fn take_words(&mut self, words: &[OsString], depth: usize) {
        let plain: Vec<OsString> = words.iter().map(|word| without_expand(word).unwrap_or(word.clone())).collect();
        let parsed = CURL.options.parse(&plain);
        let made_up =
            |name, value, at: usize| Given { name, role: Role::Special, value, is_on: true, words: at..at + 1 };
        let mut options = parsed.options;
        options.extend(parsed.operands.into_iter().map(|(at, url)| made_up("url", url, at)));
        options.sort_by_key(|given| given.words.start);
        for (_, value) in parsed.unknown {
            self.options.push(made_up(UNLISTED, value, 0));
        }
        for mut given in options {
            if without_expand(&words[given.words.start]).is_some() {
                given.value = self.variables.fill_in(&given.value);
            }
            self.take_option(given, depth);
        }
    }

    fn take_option(&mut self, given: Given, depth: usize) {
        match (given.name, &given.value[..]) {
            ("config", name) => {
                let file = Input::named(name);
                if let Some(text) = self.file(&file) {
                    self.take_config(&file, &text, depth + 1);
                }
            }
            ("variable", definition) => {
                if let Err(unread) = self.variables.define(definition, self.context, self.read) {
                    self.unread.push(unread);
                }
            }
            ("url", [b'@', name @ ..]) => {
                let list = self.file(&Input::named(name)).unwrap_or_default();
                let urls = list.lines().map(ByteSlice::trim).filter(|url| !url.is_empty() && !url.starts_with(b"#"));
                self.options.extend(urls.map(|url| Given { value: url.to_vec(), ..given.clone() }));
            }
            _ => self.options.push(given),
        }
    }

    fn take_config(&mut self, file: &Input, text: &[u8], depth: usize) {
        if depth > MAX_NESTING {
            self.unread.push(Source::gap(file.label(), "config files name each other too deeply"));
        }
        // Stopping here also ends files that name each other in a circle.
        if !self.unread.is_empty() {
            return;
        }
        for words in text.lines().filter_map(line_words) {
            self.take_words(&words, depth);
        }
    }

    fn file(&mut self, input: &Input) -> Option<Vec<u8>> {
        match read_settings(self.read, input) {
            Ok(text) => text,
            Err(unread) => {
                self.unread.push(unread);
                None
            }
        }
    }
}

/// `--data` for `--expand-data`, which is the same option with variables filled in.
fn without_expand(word: &OsStr) -> Option<OsString> {
    let name = word.as_encoded_bytes().strip_prefix(b"--expand-")?;
    Some(bytes::os(&[b"--", name].concat()).into())
}

/// Reads `name value`, `name = value` or `name: value`. Dashes are optional, and a quoted value takes escapes.
fn line_words(line: &[u8]) -> Option<Vec<OsString>> {
    let line = line.trim_ascii();
    if matches!(line, [] | [b'#' | b'/' | b'*', ..]) {
        return None;
    }
    let has_dashes = line.starts_with(b"-");
    let separates = |byte: &u8| byte.is_ascii_whitespace() || (!has_dashes && b"=:".contains(byte));
    let (name, rest) = line.split_at(line.iter().position(separates).unwrap_or(line.len()));
    let name = if has_dashes { name.to_vec() } else { [b"--", name].concat() };
    let value = match &rest[rest.iter().take_while(|byte| separates(byte)).count()..] {
        [] | [b'#', ..] => None,
        [b'"', quoted @ ..] => Some(unquote(quoted)),
        bare => bare.fields().next().map(<[u8]>::to_vec),
    };
    Some([name].into_iter().chain(value).map(|word| bytes::os(&word).into()).collect())
}

/// The text up to the closing quote.
fn unquote(quoted: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    let mut bytes = quoted.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => break,
            b'\\' => match bytes.next() {
                Some(b't') => plain.push(b'\t'),
                Some(b'n') => plain.push(b'\n'),
                Some(b'r') => plain.push(b'\r'),
                Some(b'v') => plain.push(0x0b),
                other => plain.extend(other),
            },
            _ => plain.push(byte),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::testing::sent;

    #[test]
    fn a_line_is_an_option_and_at_most_one_value() {
        assert_eq!(line_words(br#"data = "a\t\"b" c"#).unwrap(), ["--data", "a\t\"b"]);
        assert_eq!(line_words(b" -d a=b c").unwrap(), ["-d", "a=b"]);
        assert_eq!(line_words(b"# data = a"), None);
    }

    #[test]
    fn the_default_config_is_skipped_only_by_a_leading_q() {
        let config = [("/home/.curlrc", "data = a")];
        assert_eq!(sent("curl h -q", &config), ["Address h", "Content a"]);
        assert_eq!(sent("curl -q h", &config), ["Address h"]);
    }

    #[test]
    fn a_config_that_names_itself_is_a_gap() {
        assert_eq!(sent("curl -K a", &[("a", "config = a")]), ["gap"]);
    }
}
