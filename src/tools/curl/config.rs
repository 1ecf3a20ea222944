//! All of a curl call's options in the order curl reads them: its default config, then the arguments, with each
//! `-K` file in its place.

use std::ffi::OsString;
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
        default_configs(&call.context).any(|path| settings.take_file(&Input::Path(path), 0));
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
    fn take_words(&mut self, words: &[OsString], depth: usize) {
        // `--expand-data` is `--data` with variables filled in.
        let expanded =
            |word: &OsString| word.as_encoded_bytes().strip_prefix(b"--expand-").map(|name| [b"--", name].concat());
        let plain: Vec<OsString> =
            words.iter().map(|word| expanded(word).map_or(word.clone(), |name| bytes::os(&name).into())).collect();
        let mut parsed = CURL.options.parse(&plain);
        let made_up = |name, role, value, at: usize| Given { name, role, value, is_on: true, words: at..at + 1 };
        let mut options = std::mem::take(&mut parsed.options);
        options.extend(parsed.operands.iter().map(|(at, url)| made_up("url", Role::Special, url.clone(), *at)));
        options.sort_by_key(|given| given.words.start);
        for (_, value) in &parsed.unknown {
            self.options.push(made_up(UNLISTED, Role::Special, value.clone(), 0));
        }
        for mut given in options {
            if expanded(&words[given.words.start]).is_some() {
                given.value = self.variables.fill_in(&given.value);
            }
            match (given.name, &given.value[..]) {
                ("config", name) => _ = self.take_file(&Input::named(name), depth + 1),
                ("variable", definition) => {
                    self.unread.extend(self.variables.define(definition, self.context, self.read).err());
                }
                ("url", [b'@', name @ ..]) => {
                    let urls = self.file(&Input::named(name)).unwrap_or_default();
                    let urls =
                        urls.lines().map(ByteSlice::trim).filter(|url| !url.is_empty() && !url.starts_with(b"#"));
                    self.options.extend(urls.map(|url| Given { value: url.to_vec(), ..given.clone() }));
                }
                _ => self.options.push(given),
            }
        }
    }

    /// Returns whether the file exists.
    fn take_file(&mut self, input: &Input, depth: usize) -> bool {
        let Some(text) = self.file(input) else { return false };
        if depth > MAX_NESTING {
            self.unread.push(Source::gap(input.label(), "config files name each other too deeply"));
        } else if self.unread.is_empty() {
            text.lines().filter_map(line_words).for_each(|words| self.take_words(&words, depth));
        }
        true
    }

    fn file(&mut self, input: &Input) -> Option<Vec<u8>> {
        read_settings(self.read, input).unwrap_or_else(|unread| {
            self.unread.push(unread);
            None
        })
    }
}

/// Reads `name value`, `name = value` or `name: value`. Dashes are optional, and a quoted value takes escapes.
fn line_words(line: &[u8]) -> Option<Vec<OsString>> {
    let line = line.trim_ascii();
    let has_dashes = *line.first().filter(|first| !b"#/*".contains(first))? == b'-';
    let separates = |byte: &u8| byte.is_ascii_whitespace() || !has_dashes && b"=:".contains(byte);
    let (name, rest) = line.split_at(line.iter().position(separates).unwrap_or(line.len()));
    let name = if has_dashes { name.to_vec() } else { [b"--", name].concat() };
    let value = match &rest[rest.iter().take_while(|byte| separates(byte)).count()..] {
        [] | [b'#', ..] => None,
        [b'"', quoted @ ..] => Some(unquote(quoted)),
        bare => bare.fields().next().map(<[u8]>::to_vec),
    };
    Some([name].into_iter().chain(value).map(|word| bytes::os(&word).into()).collect())
}

fn unquote(quoted: &[u8]) -> Vec<u8> {
    let mut bytes = quoted.iter().copied();
    let next = || match bytes.next()? {
        b'"' => None,
        b'\\' => bytes.next().map(|escaped| b"tnrv".find_byte(escaped).map_or(escaped, |at| b"\t\n\r\x0b"[at])),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
