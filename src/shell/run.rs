//! Carries out commands as the shell would, keeping track of variables, the folder and new files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::builtins::DECLARING;
use super::parse::{Parsed, parse};
use super::scope::Scope;
use super::syntax::{Assignment, Command, Kind, SyntaxError, Target};
use super::{Shell, Step, Stream, weight};
use crate::model::effect::UNKNOWN;
use crate::read::Inputs;
use crate::sys::bytes;
use crate::sys::context::Context;
use crate::sys::files::normalized;

/// In bytes handled, with each command counted as [`COMMAND_COST`].
const FUEL: usize = 256 << 20;
const COMMAND_COST: usize = 16 << 10;
const MAX_DEPTH: usize = 100;

impl Shell {
    pub fn new(context: &Context, shims_follow: bool) -> Self {
        Self {
            scope: Scope::of(context),
            written: Rc::default(),
            files_may_appear: false,
            shims_follow,
            reading: Default::default(),
            substituted: Vec::new(),
            if_missing: Vec::new(),
            chain: 0,
            calls: Vec::new(),
            depth: 0,
            fuel: FUEL,
            files_to_follow: 20_000,
            bytes_to_filter: 1 << 20,
            has_stand_in: false,
            is_captured: false,
            has_committed: false,
            answers: BTreeMap::new(),
            flow: Default::default(),
            picking: Default::default(),
            sinks: Vec::new(),
            start: context.cwd.clone(),
        }
    }

    /// Reads `text` as a script of its own, as `eval` and `bash -c` do. A part that is not known reads as a word.
    pub fn evaluate(&mut self, text: &[u8], stdin: &Stream) -> Parsed<Stream> {
        self.spend(16 * text.len())?;
        match parse(text) {
            script if script.is_err() && text.contains(&UNKNOWN) => Ok(Stream::unknown()),
            script => self.script(&script?, stdin),
        }
    }

    pub fn subshell(&mut self, work: impl FnOnce(&mut Self) -> Parsed<Stream>) -> Parsed<Stream> {
        self.spend(self.scope.variables.values().flatten().map(Vec::len).sum())?;
        let outer = self.scope.clone();
        self.scope.traps.clear();
        self.flow.subshells += 1;
        let printed = work(self).and_then(|printed| self.end().map(|()| printed));
        self.flow.subshells -= 1;
        self.scope = outer;
        printed
    }

    pub fn end(&mut self) -> Parsed<()> {
        let traps = std::mem::take(&mut self.scope.traps);
        traps.iter().try_for_each(|trap| self.evaluate(trap, &Stream::default()).map(drop))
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

    pub fn redirected(&mut self, command: &Command, stdin: &Stream) -> Parsed<Stream> {
        self.spend(weight(&stdin.bodies))?;
        let outer_sinks = std::mem::take(&mut self.sinks);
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
        // The file is empty before the command can read it.
        for (path, _) in files.iter().filter(|(path, appends)| !appends && path.is_file()) {
            self.write(path.clone(), Stream::default(), false);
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
        for (path, script) in std::mem::replace(&mut self.sinks, outer_sinks) {
            let written = self.file(&path);
            self.subshell(|shell| shell.script(&script, &written))?;
        }
        Ok(if stdout == Some(None) { printed } else { Stream::default() })
    }

    fn kind(&mut self, kind: &Kind, stdin: &Stream) -> Parsed<Stream> {
        match kind {
            Kind::Simple { assignments, words } => return self.simple(assignments, words, stdin),
            Kind::Subshell(script) => return self.subshell(|shell| shell.script(script, stdin)),
            Kind::Group(script) => return self.script(script, stdin),
            Kind::Choice { first, branches } => return self.choice(first, branches, stdin),
            Kind::While { condition, body } => {
                return self.in_loop(|shell| shell.while_loop(condition, body, stdin));
            }
            Kind::For { name, words, body } => {
                let values = match words {
                    Some(words) => self.all_fields(words)?,
                    None => self.scope.positional.get(1..).unwrap_or_default().to_vec(),
                };
                return self.in_loop(|shell| shell.for_loop(name, values, body, stdin));
            }
            Kind::Function { name, body } => _ = self.scope.functions.insert(name.clone(), body.clone()),
            Kind::Test(words) => {
                let words: Vec<_> = words.iter().map(|word| self.joined(word)).collect::<Parsed<_>>()?;
                self.note_test(&words);
            }
        }
        Ok(Stream::default())
    }

    fn simple(&mut self, assignments: &[Assignment], words: &[super::syntax::Word], stdin: &Stream) -> Parsed<Stream> {
        self.substituted.clear();
        if words.first().and_then(super::syntax::plain).is_some_and(|name| DECLARING.contains(&name)) {
            return self.declare(words, stdin);
        }
        let argv = self.fields(words)?;
        let stdin = Stream { bodies: stdin.bodies.clone(), from: [&stdin.from[..], &self.substituted].concat() };
        let assign = |shell: &mut Self| {
            for Assignment { name, appends, is_array, values } in assignments {
                let old = if *appends { shell.variable(name).unwrap_or_default() } else { Vec::new() };
                let new = if *is_array {
                    [old, shell.fields(values)?].concat()
                } else {
                    vec![[old.concat(), shell.joined(&values[0])?].concat()]
                };
                shell.scope.set(name, new);
                if argv.first().is_some_and(|program| program != b"read") {
                    shell.scope.export(name);
                }
            }
            Ok(())
        };
        match argv.first() {
            None => assign(self).map(|()| Stream::default()),
            Some(_) if assignments.is_empty() => self.invoke(argv.clone(), &stdin),
            // The assignments are for this command alone, but what `read` sets stays.
            Some(name) if name == b"read" => {
                let kept = self.scope.hidden.len();
                assignments.iter().for_each(|assignment| self.scope.hide(&assignment.name));
                let printed = assign(self).and_then(|()| self.invoke(argv.clone(), &stdin));
                self.scope.reveal(kept);
                printed
            }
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
            is_certain: self.flow.conditions == 0,
            if_missing: self.if_missing.clone(),
            login_shell: self.scope.login_shell.clone(),
        });
    }

    /// A word that begins with something unknown may name any place at all. So may a guess of several lines.
    pub fn path(&self, word: &[u8]) -> PathBuf {
        if self.has_stand_in && word.contains(&b'\n') {
            self.path(&[UNKNOWN])
        } else if word.starts_with(&[UNKNOWN]) {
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
            &crate::model::effect::Input::Path(self.path(word)),
            crate::model::effect::Reading::Whole,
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
