//! Turns words into arguments: braces, `~`, variables, substitutions, splitting and globs, in bash's order.

use std::io::Read;

use bstr::ByteSlice;

use super::parse::Parsed;
use super::syntax::{Part, Piece, Word};
use super::{Shell, Stream};
use crate::model::effect::UNKNOWN;
use crate::model::rules::programs::{HARMLESS, SELECTING};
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
    pub fn joined(&mut self, word: &[Part]) -> Parsed<Vec<u8>> {
        self.letters(word).map(|letters| text_of(&self.with_home(letters)))
    }

    /// What a stream holds, as far as it is known.
    pub fn text(&mut self, stream: &Stream) -> Parsed<Vec<u8>> {
        let is_exact = stream.is_exact();
        let (mut text, is_unknown) = (Vec::new(), stream.bodies.iter().any(|body| matches!(body, Body::Unknown)));
        // Where `find` and `ls` look matters to the hazard guards, which no shim takes over.
        let comes_from = |name: &str| stream.from.iter().any(|program| program == name);
        if let Some(Body::Bytes(names)) = stream.bodies.first()
            && !is_exact
            && comes_from("ls")
            && stream.from.iter().all(|program| program == "ls" || SELECTING.has(program))
        {
            let first = names.lines().next().unwrap_or_default();
            return Ok([first.rsplit_once_str("/").map_or(&b"."[..], |(folder, _)| folder), &[b'/', UNKNOWN]].concat());
        }
        // A guess may be used as a pattern, or as the name of a file, which then only seems to be missing.
        let is_guess = !is_exact && !is_unknown && !self.shims_follow;
        self.has_stand_in |= is_guess;
        self.files_may_appear |= is_guess;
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

    fn letters(&mut self, word: &[Part]) -> Parsed<Letters> {
        let mut letters = Letters::new();
        for Part { piece, is_quoted } in word {
            let values = match piece {
                Piece::Text(text) => vec![text.clone()],
                Piece::Parameter { name, operator, operand } => {
                    let operand = self.letters(operand)?;
                    let (pattern, operand) = (pattern_of(&operand), self.with_home(operand));
                    let Some(values) = self.parameter(name, operator, text_of(&operand), &pattern) else {
                        let expanded =
                            |(byte, origin)| (byte, if origin == Origin::Typed { Origin::Expanded } else { origin });
                        letters.extend(is_quoted.then_some((0, Origin::Quotes)));
                        letters.extend(operand.into_iter().map(expanded));
                        continue;
                    };
                    values
                }
                Piece::Sink(script) => {
                    let file = self.as_file(Stream::default());
                    self.sinks.push((file.clone(), script.clone()));
                    vec![file]
                }
                Piece::Arithmetic(expression) => self.joined(expression).map(|_| vec![b"1".to_vec()])?,
                Piece::Array(words) => vec![self.fields(words)?.join(&b' ')],
                Piece::Output(script) | Piece::Process(script) => {
                    let substituted = std::mem::take(&mut self.substituted);
                    let was_captured = std::mem::replace(&mut self.is_captured, true);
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
                    self.is_captured = was_captured;
                    self.has_stand_in |= printed
                        .from
                        .iter()
                        .any(|program| HARMLESS.has(program) || program == "git" || program == "seq");
                    self.substituted = [substituted, printed.from.clone()].concat();
                    vec![if let Piece::Output(_) = piece {
                        self.text(&printed)?.trim_end_with(|letter| letter == '\n').into()
                    } else {
                        self.as_file(printed)
                    }]
                }
            };
            self.has_stand_in |= matches!(piece, Piece::Arithmetic(_));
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
            if user.is_empty() || crate::sys::bytes::path(&home).is_dir() {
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
        let Some(matcher) = glob::Pattern::new(full.trim_end_matches('/').replace("/./", "/").as_str()).ok() else {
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
