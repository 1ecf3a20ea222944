//! Walks the tree as the shell would, but down every branch, keeping track of variables, the folder and new files.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::parse::{Parsed, parse};
use super::scope::Scope;
use super::syntax::{Assignment, Command, Kind, Pipeline, SyntaxError, Target};
use super::{Shell, Step, Stream, weight};
use crate::bytes;
use crate::effect::{Context, UNKNOWN};
use crate::read::{Body, Inputs, normalized};

/// In bytes handled, with each command counted as [`COMMAND_COST`].
const FUEL: usize = 256 << 20;
const COMMAND_COST: usize = 16 << 10;
const MAX_DEPTH: usize = 100;
/// A longer loop is followed this far, and then once more with an unknown value.
const MOST_TURNS: usize = 200;

impl Shell {
    pub fn new(context: &Context, shims_follow: bool) -> Self {
        Self {
            scope: Scope::of(context),
            written: Rc::default(),
            files_may_appear: false,
            shims_follow,
            reading: Default::default(),
            substituted: Vec::new(),
            tested: None,
            if_missing: Vec::new(),
            chain: 0,
            calls: Vec::new(),
            depth: 0,
            fuel: FUEL,
            files_to_follow: 20_000,
            bytes_to_filter: 1 << 20,
            is_uncertain: false,
            start: context.cwd.clone(),
        }
    }

    /// Returns what it prints.
    pub fn script(&mut self, script: &[Pipeline], stdin: &Stream) -> Parsed<Stream> {
        let (mut printed, outer_conditions) = (Stream::default(), self.if_missing.len());
        for (number, pipeline) in script.iter().enumerate() {
            if number > 0 && !pipeline.needs_success {
                self.chain += 1;
                self.if_missing.truncate(outer_conditions);
            }
            self.is_uncertain |= pipeline.is_fallback;
            let before = pipeline.is_fallback.then(|| self.scope.clone());
            self.if_missing.extend(self.tested.take().filter(|_| pipeline.is_fallback));
            printed.append(match &pipeline.commands[..] {
                [only] if !pipeline.in_background => self.command(only, stdin)?,
                commands => commands.iter().try_fold(stdin.clone(), |piped, command| {
                    let is_bare = matches!(&command.kind, Kind::Simple { words, .. } if words.len() == 1);
                    self.reading.has_fork_bomb |=
                        is_bare && self.calls.iter().any(|call| Some(&call[..]) == command.name());
                    self.subshell(|shell| shell.command(command, &piped))
                })?,
            });
            before.into_iter().for_each(|before| self.scope.merge(before));
        }
        Ok(printed)
    }

    /// Reads `text` as a script of its own, as `eval` and `bash -c` do. A part that is not known reads as a word.
    pub fn evaluate(&mut self, text: &[u8], stdin: &Stream) -> Parsed<Stream> {
        self.spend(16 * text.len())?;
        match parse(text) {
            Err(_) if text.contains(&UNKNOWN) => Ok(Stream::unknown()),
            script => self.script(&script?, stdin),
        }
    }

    pub fn subshell(&mut self, work: impl FnOnce(&mut Self) -> Parsed<Stream>) -> Parsed<Stream> {
        self.spend(self.scope.variables.values().flatten().map(Vec::len).sum())?;
        let outer = self.scope.clone();
        let printed = work(self);
        self.scope = outer;
        printed
    }

    pub fn spend(&mut self, work: usize) -> Parsed<()> {
        self.fuel = self.fuel.checked_sub(work).ok_or(SyntaxError("it is too long to follow".into()))?;
        Ok(())
    }

    pub fn deeper(&mut self, work: impl FnOnce(&mut Self) -> Parsed<Stream>) -> Parsed<Stream> {
        self.spend(if self.depth < MAX_DEPTH { COMMAND_COST / 2 } else { usize::MAX })?;
        self.depth += 1;
        let printed = work(self)?;
        self.depth -= 1;
        self.spend(weight(&printed.bodies)).map(|()| printed)
    }

    pub fn command(&mut self, command: &Command, stdin: &Stream) -> Parsed<Stream> {
        self.spend(weight(&stdin.bodies))?;
        let (mut stdin, mut files, mut stdout) = (stdin.clone(), Vec::new(), Some(None));
        for redirect in &command.redirects {
            let input = match &redirect.to {
                Target::Read(path) => self.joined(path).map(|path| self.file(&path))?,
                Target::HereString(word) => Stream::of([self.joined(word)?, b"\n".into()].concat()),
                Target::HereDocument(body) => {
                    Stream::of(body.get().map(|body| self.joined(body)).transpose()?.unwrap_or_default())
                }
                Target::Write { path, appends } => {
                    files.push((self.joined(path).map(|path| self.path(&path))?, *appends));
                    stdout = if redirect.descriptor == 1 { Some(files.last().cloned()) } else { stdout };
                    continue;
                }
                Target::Duplicate(word) => {
                    stdout = stdout.filter(|_| redirect.descriptor != 1 || super::syntax::plain(word) == Some(b"1"));
                    continue;
                }
            };
            if redirect.descriptor == 0 {
                stdin = Stream { from: self.substituted.clone(), ..input };
            }
        }
        if !files.is_empty() {
            self.record(Vec::new(), &Stream::default(), files.clone());
        }
        let printed = self.deeper(|shell| shell.kind(&command.kind, &stdin))?;
        // bash itself opens a socket for these names. It is judged as an nc that no shim stands in front of.
        if let Some(Some((path, _))) = &stdout
            && let [b"", b"dev", b"tcp" | b"udp", host, port] =
                path.as_os_str().as_encoded_bytes().split_str("/").collect::<Vec<_>>()[..]
        {
            self.record(vec![b"/dev/tcp/nc".into(), host.into(), port.into()], &printed, Vec::new());
        }
        for (path, appends) in files {
            let content =
                if stdout == Some(Some((path.clone(), appends))) { printed.clone() } else { Stream::unknown() };
            self.write(path, content, appends);
        }
        Ok(if stdout == Some(None) { printed } else { Stream::default() })
    }

    fn kind(&mut self, kind: &Kind, stdin: &Stream) -> Parsed<Stream> {
        let mut printed = Stream::default();
        match kind {
            Kind::Simple { assignments, words } => return self.simple(assignments, words, stdin),
            Kind::Subshell(script) => return self.subshell(|shell| shell.script(script, stdin)),
            Kind::Group(script) => return self.script(script, stdin),
            Kind::Choice { first, branches } => {
                printed = self.script(first, stdin)?;
                self.is_uncertain = true;
                let (before, mut after) = (self.scope.clone(), None::<Scope>);
                for branch in branches {
                    printed.append(self.script(branch, stdin)?);
                    after.into_iter().for_each(|other| self.scope.merge(other));
                    after = Some(std::mem::replace(&mut self.scope, before.clone()));
                }
                self.scope = after.unwrap_or(before);
            }
            Kind::While { condition, body } => {
                // `while read line` takes a line a turn. Any other loop is followed once.
                let lines = if condition.first().and_then(|first| first.commands.first()?.name()) == Some(b"read") {
                    turns(self.text(stdin)?.lines().map(<[u8]>::to_vec).collect())
                } else {
                    Vec::new()
                };
                let left = Stream { bodies: [&stdin.bodies[..], &[Body::Reworked]].concat(), from: stdin.from.clone() };
                let as_it_is = |line| Stream { bodies: vec![Body::Bytes(line)], from: Vec::new() };
                for line in
                    if lines.is_empty() { vec![stdin.clone()] } else { lines.into_iter().map(as_it_is).collect() }
                {
                    printed.append(self.script(condition, &line)?);
                    printed.append(self.script(body, &left)?);
                }
            }
            Kind::For { name, words, body } => {
                let values = words
                    .as_ref()
                    .map_or(Ok(self.scope.positional.get(1..).unwrap_or_default().to_vec()), |words| {
                        self.fields(words)
                    })?;
                for value in turns(values) {
                    self.scope.set(name, vec![value]);
                    printed.append(self.script(body, stdin)?);
                }
            }
            Kind::Function { name, body } => _ = self.scope.functions.insert(name.clone(), body.clone()),
            Kind::Test(words) => {
                let words: Vec<_> = words.iter().map(|word| self.joined(word)).collect::<Parsed<_>>()?;
                self.note_test(&words);
            }
        }
        Ok(printed)
    }

    fn simple(&mut self, assignments: &[Assignment], words: &[super::syntax::Word], stdin: &Stream) -> Parsed<Stream> {
        self.substituted.clear();
        let argv = self.arguments(words)?;
        let stdin = Stream { bodies: stdin.bodies.clone(), from: [&stdin.from[..], &self.substituted].concat() };
        let assign = |shell: &mut Self| {
            for Assignment { name, appends, is_array, values } in assignments {
                let old = if *appends { shell.scope.get(name).unwrap_or_default() } else { Vec::new() };
                let new = if *is_array {
                    [old, shell.fields(values)?].concat()
                } else {
                    vec![[old.concat(), shell.joined(&values[0])?].concat()]
                };
                shell.scope.set(name, new);
                if !argv.is_empty() {
                    shell.scope.export(name);
                }
            }
            Ok(())
        };
        match argv.first() {
            None => assign(self).map(|()| Stream::default()),
            Some(_) if assignments.is_empty() => self.invoke(argv.clone(), &stdin),
            // The assignments are for this command alone, but what `read` sets stays.
            Some(name) if name == b"read" => self.invoke(argv.clone(), &stdin),
            Some(_) => self.subshell(|shell| assign(shell).and_then(|()| shell.invoke(argv.clone(), &stdin))),
        }
    }

    pub fn record(&mut self, argv: Vec<Vec<u8>>, stdin: &Stream, redirects: Vec<(PathBuf, bool)>) {
        self.fuel = self.fuel.saturating_sub(
            weight(&stdin.bodies) + self.scope.context.env.values().map(|value| value.len()).sum::<usize>(),
        );
        let inputs = Inputs::Foreseen {
            stdin: stdin.bodies.clone(),
            written: self.written.clone(),
            files_may_appear: self.files_may_appear,
        };
        let argv = argv.into_iter().map(OsString::from_vec).collect();
        self.reading.steps.push(Step {
            argv,
            context: self.scope.context.clone(),
            inputs,
            redirects,
            fed_by: stdin.from.clone(),
            chain: self.chain,
            if_missing: self.if_missing.clone(),
        });
    }

    /// A word that begins with something unknown may name any place at all.
    pub fn path(&self, word: &[u8]) -> PathBuf {
        if word.starts_with(&[UNKNOWN]) {
            Path::new("/").join(bytes::path(word))
        } else {
            normalized(&self.scope.context.path(bytes::path(word)))
        }
    }

    pub fn file(&self, word: &[u8]) -> Stream {
        let inputs = Inputs::Foreseen {
            stdin: Vec::new(),
            written: self.written.clone(),
            files_may_appear: self.files_may_appear,
        };
        let bodies = inputs.open(
            &crate::effect::Input::Path(self.path(word)),
            crate::effect::Reading::Whole,
            &self.scope.context,
        );
        Stream { bodies: bodies.unwrap_or_default(), from: Vec::new() }
    }

    pub fn write(&mut self, path: PathBuf, content: Stream, appends: bool) {
        if path.starts_with("/dev") && !path.starts_with("/dev/fd/") {
            return;
        }
        let mut whole = if appends && (path.is_file() || self.written.contains_key(&path)) {
            self.file(path.as_os_str().as_encoded_bytes())
        } else {
            Stream::default()
        };
        whole.append(content);
        self.fuel = self.fuel.saturating_sub(if Rc::strong_count(&self.written) > 1 {
            self.written.values().map(|bodies| weight(bodies)).sum()
        } else {
            0
        });
        Rc::make_mut(&mut self.written).insert(path, whole.bodies);
    }
}

pub fn turns(mut values: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    if values.len() > MOST_TURNS {
        let last =
            [&values[MOST_TURNS][..values[MOST_TURNS].rfind_byte(b'/').map_or(0, |at| at + 1)], &[UNKNOWN]].concat();
        values.splice(MOST_TURNS.., [last]);
    }
    values
}
