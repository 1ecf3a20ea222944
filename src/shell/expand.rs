//! Turns words into arguments: braces, `~`, variables, substitutions, splitting and globs, in bash's order.

use std::io::Read;

use bstr::ByteSlice;

use super::parse::Parsed;
use super::syntax::{Part, Piece, Word, plain};
use super::{Shell, Stream};
use crate::effect::UNKNOWN;
use crate::read::Body;

/// More than the system takes in the arguments of one call.
const LONGEST_TEXT: u64 = 4 << 20;
const MOST_FIELDS: usize = 20_000;

/// A word with its variables filled in.
type Letters = Vec<(u8, Origin)>;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Typed,
    Quoted,
    /// From an unquoted expansion, so that a blank in it ends the field.
    Expanded,
    /// No letter: a pair of quotes, which keeps an empty field.
    Quotes,
    /// No letter: the end of an element of `"$@"` or of an array.
    Break,
}

impl Shell {
    /// A command's words. Those that `export` and the like assign are not split.
    pub fn arguments(&mut self, words: &[Word]) -> Parsed<Vec<Vec<u8>>> {
        let declares = words
            .first()
            .and_then(plain)
            .is_some_and(|name| matches!(name, b"export" | b"declare" | b"typeset" | b"local" | b"readonly"));
        if declares { words.iter().map(|word| self.joined(word)).collect() } else { self.fields(words) }
    }

    pub fn fields(&mut self, words: &[Word]) -> Parsed<Vec<Vec<u8>>> {
        let mut fields = Vec::new();
        for word in words {
            for letters in braces(self.letters(word)?) {
                self.spend(16 * letters.len())?;
                let letters = self.with_home(letters);
                let ends_field = |(byte, origin): &(u8, Origin)| {
                    *origin == Origin::Break || *origin == Origin::Expanded && b" \t\n".contains(byte)
                };
                for field in letters.split(ends_field).filter(|field| !field.is_empty()) {
                    fields.extend(self.matching_paths(field)?);
                }
            }
        }
        Ok(fields)
    }

    /// A word that is neither split nor globbed, as in an assignment.
    pub fn joined(&mut self, word: &Word) -> Parsed<Vec<u8>> {
        self.letters(word).map(|letters| text_of(&self.with_home(letters)))
    }

    /// What a stream holds, as far as it is known.
    pub fn text(&mut self, stream: &Stream) -> Parsed<Vec<u8>> {
        let is_exact = !stream.bodies.iter().any(|body| matches!(body, Body::Unknown | Body::Reworked));
        let (mut text, is_unknown) = (Vec::new(), stream.bodies.iter().any(|body| matches!(body, Body::Unknown)));
        // Where `find` looks matters to the hazard guards, which no shim takes over. Some of what `ls` lists is no name.
        let comes_from = |name: &str| stream.from.iter().any(|program| program == name);
        for body in &stream.bodies {
            let (mut part, is_file) = (Vec::new(), matches!(body, Body::Path(_)));
            // A file that was only named on the way is no part of the words. One that was cut down may be.
            let is_read = (is_exact || !is_unknown && !comes_from("ls") && (!self.shims_follow || comes_from("find")))
                && body.reader().and_then(|reader| reader.take(LONGEST_TEXT).read_to_end(&mut part)).is_ok();
            self.spend(part.len())?;
            if is_file {
                part.retain(|byte| *byte != UNKNOWN);
            }
            text.extend(part);
            text.extend(
                (!is_read && text.last() != Some(&UNKNOWN) || text.len() as u64 >= LONGEST_TEXT).then_some(UNKNOWN),
            );
        }
        Ok(text)
    }

    fn letters(&mut self, word: &Word) -> Parsed<Letters> {
        let mut letters = Letters::new();
        for Part { piece, is_quoted } in word {
            let values = match piece {
                Piece::Text(text) => vec![text.clone()],
                Piece::Parameter { name, operator, operand } => self.parameter(name, operator, operand)?,
                Piece::Arithmetic(expression) => self.joined(expression).map(|_| vec![b"1".to_vec()])?,
                Piece::Array(words) => vec![self.fields(words)?.join(&b' ')],
                Piece::Output(script) | Piece::Process(script) => {
                    let substituted = std::mem::take(&mut self.substituted);
                    let printed = match &script[..] {
                        // `$(< file)`
                        [only]
                            if let [
                                super::syntax::Command { kind: super::syntax::Kind::Simple { words, .. }, redirects },
                            ] = &only.commands[..]
                                && words.is_empty()
                                && let [super::syntax::Redirect { to: super::syntax::Target::Read(path), .. }] =
                                    &redirects[..] =>
                        {
                            self.joined(path).map(|path| self.file(&path))?
                        }
                        _ => self.subshell(|shell| shell.script(script, &Stream::default()))?,
                    };
                    self.substituted = [substituted, printed.from.clone()].concat();
                    vec![if let Piece::Output(_) = piece {
                        self.text(&printed)?.trim_end_with(|letter| letter == '\n').into()
                    } else {
                        self.as_file(printed)
                    }]
                }
            };
            self.is_uncertain |= matches!(piece, Piece::Arithmetic(_) | Piece::Output(_));
            let origin = match piece {
                _ if *is_quoted => Origin::Quoted,
                Piece::Text(_) => Origin::Typed,
                _ => Origin::Expanded,
            };
            for (number, value) in values.iter().enumerate() {
                self.spend(8 * value.len())?;
                letters.extend((number > 0).then_some((b' ', Origin::Break)));
                letters.extend(is_quoted.then_some((0, Origin::Quotes)));
                letters.extend(value.iter().map(|byte| (*byte, origin)));
            }
        }
        Ok(letters)
    }

    fn as_file(&mut self, content: Stream) -> Vec<u8> {
        let path = format!("/dev/fd/{}", 100 + self.written.len());
        self.write(path.clone().into(), content, false);
        path.into()
    }

    /// A variable that is not set here may be set in the agent's own shell, so it is unknown, not empty.
    fn parameter(&mut self, name: &str, operator: &[u8], operand: &Word) -> Parsed<Vec<Vec<u8>>> {
        let arguments = self.scope.positional.get(1..).unwrap_or_default();
        let values = match name {
            "@" => Some(arguments.to_vec()),
            "*" => Some(vec![arguments.join(&b' ')]),
            "PWD" => Some(vec![self.scope.context.cwd.as_os_str().as_encoded_bytes().into()]),
            "?" | "$" | "!" | "-" | "RANDOM" | "SECONDS" | "LINENO" | "BASHPID" | "UID" | "EUID" => {
                Some(vec![b"1".into()])
            }
            "#" => Some(vec![arguments.len().to_string().into()]),
            _ if let Some(measured) = name.strip_prefix('#') => {
                let length = match measured.strip_suffix("[@]") {
                    Some(array) => self.scope.get(array).map(|values| values.len()),
                    None => self.scope.get(measured).and_then(|values| Some(values.first()?.chars().count())),
                };
                Some(vec![length.unwrap_or(1).to_string().into()])
            }
            _ if let Ok(number) = name.parse::<usize>() => {
                Some(vec![self.scope.positional.get(number).cloned().unwrap_or_default()])
            }
            _ if let Some(array) = name.strip_suffix("[@]") => self.scope.get(array),
            _ if let Some(array) = name.strip_suffix("[*]") => {
                self.scope.get(array).map(|values| vec![values.join(&b' ')])
            }
            _ if let Some((array, index)) = name.strip_suffix(']').and_then(|name| name.split_once('[')) => {
                self.scope.get(array).and_then(|values| Some(vec![values.get(index.parse::<usize>().ok()?)?.clone()]))
            }
            _ => self.scope.get(name).map(|values| vec![values.into_iter().next().unwrap_or_default()]),
        };
        let letters = self.letters(operand)?;
        let (operand, is_empty) = (
            text_of(&self.with_home(letters.clone())),
            values.as_ref().is_none_or(|values| values.concat().is_empty()),
        );
        let values = values.unwrap_or(vec![vec![UNKNOWN]]);
        let trimmed = |value: &Vec<u8>| {
            let pattern = glob::Pattern::new(&pattern_of(&letters))
                .ok()
                .filter(|_| !value.contains(&UNKNOWN) && value.len() <= 1024 && letters.len() <= 64)?;
            let mut cuts: Vec<usize> = (0..=value.len()).collect();
            if matches!(operator, b"##" | b"%") {
                cuts.reverse();
            }
            let halves = cuts
                .into_iter()
                .map(|at| value.split_at(at))
                .map(|(head, tail)| if operator[0] == b'#' { (head, tail) } else { (tail, head) });
            Some(
                halves
                    .into_iter()
                    .find(|(gone, _)| pattern.matches(&gone.to_str_lossy()))
                    .map_or(value.clone(), |(_, kept)| kept.into()),
            )
        };
        Ok(match operator {
            b":=" | b"=" if is_empty => {
                self.scope.set(name, vec![operand.clone()]);
                vec![operand]
            }
            b":-" | b"-" if is_empty => vec![operand],
            b":+" | b"+" => vec![if is_empty { Vec::new() } else { operand }],
            b"" | b":-" | b"-" | b":=" | b"=" | b":?" | b"?" => values,
            b"#" | b"##" | b"%" | b"%%" => {
                values.iter().map(|value| trimmed(value).unwrap_or([&value[..], &[UNKNOWN]].concat())).collect()
            }
            b"/" | b"//"
                if let Some((old, new)) = operand.split_once_str("/").or(Some((&operand, b"")))
                    && !old.is_empty()
                    && operand.find_byteset(b"*?[#%&\\\0").is_none()
                    && values.concat().len() * new.len() < 1 << 16 =>
            {
                values
                    .iter()
                    .map(|value| value.replacen(old, new, if operator == b"/" { 1 } else { usize::MAX }))
                    .collect()
            }
            _ => vec![vec![UNKNOWN]],
        })
    }

    /// `~` at the start of a word, or after the `=` of what reads as an assignment.
    fn with_home(&self, mut letters: Letters) -> Letters {
        let name = letters
            .iter()
            .take_while(|(byte, origin)| *origin == Origin::Typed && (byte.is_ascii_alphanumeric() || *byte == b'_'))
            .count();
        let at = if name > 0 && letters.get(name) == Some(&(b'=', Origin::Typed)) { name + 1 } else { 0 };
        if letters.get(at) == Some(&(b'~', Origin::Typed)) {
            let end =
                letters[at..].iter().position(|(byte, _)| *byte == b'/').map_or(letters.len(), |slash| at + slash);
            let (user, own) =
                (text_of(&letters[at + 1..end]), self.scope.get("HOME").map_or(vec![UNKNOWN], |home| home.concat()));
            let home = if user.is_empty() || own.ends_with(&[b"/", &user[..]].concat()) {
                own
            } else {
                [b"/home/", &user[..]].concat()
            };
            if user.is_empty() || crate::bytes::path(&home).is_dir() {
                letters.splice(at..end, home.into_iter().map(|byte| (byte, Origin::Quoted)));
            }
        }
        letters
    }

    fn matching_paths(&mut self, field: &[(u8, Origin)]) -> Parsed<Vec<Vec<u8>>> {
        let (text, pattern) = (text_of(field), pattern_of(field));
        let is_glob = field.iter().any(|(byte, origin)| *origin != Origin::Quoted && b"*?[".contains(byte));
        if !is_glob || text.contains(&UNKNOWN) || text.len() > 1024 {
            return Ok(vec![text]);
        }
        self.spend(1 << 16)?;
        let here =
            if text.starts_with(b"/") { String::new() } else { format!("{}/", self.scope.context.cwd.display()) };
        let full = glob::Pattern::escape(&here) + &pattern;
        let options = glob::MatchOptions {
            require_literal_separator: true,
            require_literal_leading_dot: true,
            case_sensitive: true,
        };
        let Ok(matcher) = glob::Pattern::new(full.trim_end_matches('/').replace("/./", "/").as_str()) else {
            return Ok(vec![text]);
        };
        // The walk's own rule for dots hides such names even from a pattern that asks for them.
        let on_disk = glob::glob(&full)
            .into_iter()
            .flatten()
            .flatten()
            .take(MOST_FIELDS)
            .map(|path| path.components().collect::<std::path::PathBuf>());
        let is_match =
            |path: &std::path::PathBuf| matcher.matches_path_with(path, options) && path.file_name().is_some();
        let found: std::collections::BTreeSet<_> =
            on_disk.chain(self.written.keys().cloned()).filter(is_match).collect();
        let (lead, trail) =
            (if text.starts_with(b"./") { "./" } else { "" }, if text.ends_with(b"/") { "/" } else { "" });
        let spelled = |path: &std::path::PathBuf| {
            [lead.as_bytes(), path.strip_prefix(&here).unwrap_or(path).as_os_str().as_encoded_bytes(), trail.as_bytes()]
                .concat()
        };
        self.spend(1024 * found.len())?;
        Ok(if found.is_empty() { vec![text] } else { found.iter().map(spelled).collect() })
    }
}

fn text_of(letters: &[(u8, Origin)]) -> Vec<u8> {
    letters.iter().filter(|(_, origin)| *origin != Origin::Quotes).map(|(byte, _)| *byte).collect()
}

/// As a glob in which only what was not quoted is special.
fn pattern_of(letters: &[(u8, Origin)]) -> String {
    let mut pattern = Vec::new();
    for (byte, origin) in letters {
        match (byte, origin) {
            (_, Origin::Quotes) => {}
            (b'*' | b'?' | b'[' | b']', Origin::Quoted) => pattern.extend([b'[', *byte, b']']),
            (b'*', _) if pattern.ends_with(b"*") => {}
            _ => pattern.push(*byte),
        }
    }
    pattern.to_str_lossy().into()
}

/// `a{b,c}` and `{1..3}`.
fn braces(letters: Letters) -> Vec<Letters> {
    let (mut done, mut todo, mut work) = (Vec::new(), vec![letters], 0);
    while let Some(letters) = todo.pop() {
        work += letters.len() + 16;
        let is = |at: usize, mark: u8| letters[at] == (mark, Origin::Typed);
        let choices_at = |open: usize| {
            let (mut depth, mut cuts) = (0, vec![open]);
            let close = (open..letters.len().min(open + 4096)).find(|at| {
                depth += i32::from(is(*at, b'{')) - i32::from(is(*at, b'}'));
                cuts.extend((depth == 1 && is(*at, b',') || depth == 0).then_some(*at));
                depth == 0
            })?;
            let choices: Vec<Letters> = if cuts.len() > 2 {
                cuts.windows(2).map(|pair| letters[pair[0] + 1..pair[1]].to_vec()).collect()
            } else {
                let range = String::from_utf8(text_of(&letters[open + 1..close])).ok()?;
                let (first, last) = range
                    .split_once("..")
                    .and_then(|(first, last)| Some((first.parse::<u32>().ok()?, last.parse().ok()?)))?;
                (first..=last)
                    .take(256)
                    .map(|number| number.to_string().bytes().map(|byte| (byte, Origin::Typed)).collect())
                    .collect()
            };
            Some((open, close, choices))
        };
        match (0..letters.len()).filter(|at| is(*at, b'{')).take(32).find_map(choices_at) {
            Some((.., choices)) if work + choices.len() * letters.len() > 1 << 20 => {
                return vec![vec![(UNKNOWN, Origin::Quoted)]];
            }
            Some((open, close, choices)) => {
                work += choices.len() * letters.len();
                todo.extend(
                    choices.iter().rev().map(|choice| [&letters[..open], choice, &letters[close + 1..]].concat()),
                );
            }
            None => done.push(letters),
        }
    }
    done
}
