//! Walks the tree as the shell would, but down every branch, keeping track of variables, the folder and new files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::parse::{Parsed, parse};
use super::syntax::{Assignment, Command, Kind, Pipeline, Script, SyntaxError, Target};
use super::{Scope, Shell, Step, Stream, weight};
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
        let scope = Scope {
            context: context.clone(),
            variables: BTreeMap::new(),
            functions: BTreeMap::new(),
            positional: vec![b"bash".into()],
            folders: Vec::new(),
        };
        Self {
            scope,
            written: Rc::default(),
            files_may_appear: false,
            shims_follow,
            reading: Default::default(),
            substituted: Vec::new(),
            tested: None,
            calls: Vec::new(),
            depth: 0,
            fuel: FUEL,
        }
    }

    /// Returns what it prints.
    pub fn script(&mut self, script: &[Pipeline], stdin: &Stream) -> Parsed<Stream> {
        let mut printed = Stream::default();
        for pipeline in script {
            let before = pipeline.is_fallback.then(|| self.scope.clone());
            self.reading.made_if_missing.extend(self.tested.take().filter(|_| pipeline.is_fallback));
            printed.append(match &pipeline.commands[..] {
                [only] if !pipeline.in_background => self.command(only, stdin)?,
                commands => commands.iter().try_fold(stdin.clone(), |piped, command| {
                    self.reading.has_fork_bomb |= matches!(&command.kind, Kind::Simple { words, .. } if words.first().and_then(super::syntax::plain).is_some_and(|name| self.calls.iter().any(|call| call == name)) && words.len() == 1);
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

    fn command(&mut self, command: &Command, stdin: &Stream) -> Parsed<Stream> {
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
                let lines = if is_read(condition) {
                    turns(self.text(stdin)?.lines().map(<[u8]>::to_vec).collect())
                } else {
                    Vec::new()
                };
                for line in
                    if lines.is_empty() { vec![stdin.clone()] } else { lines.into_iter().map(Stream::of).collect() }
                {
                    printed.append(self.script(condition, &line)?);
                    printed.append(self.script(body, &Stream::unknown())?);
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

    /// Runs a function, a builtin or a program.
    pub fn invoke(&mut self, argv: Vec<Vec<u8>>, stdin: &Stream) -> Parsed<Stream> {
        let Some((name, args)) = argv.split_first() else { return Ok(Stream::default()) };
        if let Some(body) = self.scope.functions.get(name).cloned() {
            if self.calls.contains(name) {
                return Ok(Stream::unknown());
            }
            self.calls.push(name.clone());
            let outer = std::mem::replace(&mut self.scope.positional, argv.clone());
            let printed = self.command(&body, stdin);
            self.scope.positional = outer;
            self.calls.pop();
            return printed;
        }
        let names = args.iter().filter(|arg| !arg.starts_with(b"-")).map(|arg| arg.to_str_lossy());
        match &name[..] {
            b"cd" | b"pushd" | b"popd" => self.change_folder(name, args),
            b"export" | b"declare" | b"typeset" | b"local" | b"readonly" => {
                for arg in args.iter().filter(|arg| !arg.starts_with(b"-")) {
                    let (variable, value) =
                        arg.split_once_str("=").map_or((&arg[..], None), |(variable, value)| (variable, Some(value)));
                    value.into_iter().for_each(|value| self.scope.set(&variable.to_str_lossy(), vec![value.into()]));
                    if name == b"export" || args.iter().any(|arg| arg.starts_with(b"-") && arg.contains(&b'x')) {
                        self.scope.export(&variable.to_str_lossy());
                    }
                }
            }
            b"unset" => names.for_each(|variable| {
                self.scope.context.env.remove(&OsString::from(&*variable));
                self.scope.variables.insert(variable.into(), Vec::new());
            }),
            b"read" | b"mapfile" | b"readarray" => {
                let (text, names) = (self.text(stdin)?, names.collect::<Vec<_>>());
                let line = if stdin.bodies.is_empty() {
                    &[UNKNOWN][..]
                } else if args.iter().any(|arg| arg.ends_with(b"d")) || name != b"read" {
                    &text
                } else {
                    text.lines().next().unwrap_or_default()
                };
                let names: Vec<_> = names.iter().filter(|name| !name.is_empty()).collect();
                let mut fields = line.trim().splitn_str(names.len().max(1), " ");
                names.iter().for_each(|variable| {
                    self.scope.set(
                        variable,
                        vec![fields.next().unwrap_or(if line.contains(&UNKNOWN) { &[UNKNOWN] } else { b"" }).into()],
                    )
                });
            }
            b"set" if args.first().is_some_and(|first| first == b"--") => {
                _ = self.scope.positional.splice(1.min(self.scope.positional.len()).., args[1..].to_vec())
            }
            b"shift" if self.scope.positional.len() > 1 => _ = self.scope.positional.remove(1),
            b"eval" => {
                self.record(argv.clone(), stdin, Vec::new());
                return self.evaluate(&args.join(&b' '), stdin);
            }
            b"trap" if args.len() > 1 => return self.subshell(|shell| shell.evaluate(&args[0], stdin)),
            b"source" | b"." => {
                let (file, steps) = (self.file(args.first().map_or(&[], |path| &path[..])), self.reading.steps.len());
                let is_new = !matches!(file.bodies[..], [Body::Path(_)]);
                self.record(argv.clone(), stdin, Vec::new());
                let (text, scope) = (self.text(&file)?, self.scope.clone());
                // Of a file that exists, such as .env or a virtualenv's activate, only the settings are wanted.
                match self.evaluate(&text, stdin) {
                    printed if is_new => return printed,
                    Ok(_) => self.scope.functions = scope.functions,
                    Err(_) => self.scope = scope,
                }
                self.reading.steps.truncate(steps + 1);
            }
            b"test" | b"[" => self.note_test(args),
            b":" | b"true" | b"false" | b"set" | b"shift" | b"trap" | b"exit" | b"return" | b"break" | b"continue"
            | b"wait" | b"shopt" | b"umask" => {}
            _ => return self.deeper(|shell| shell.program(argv.clone(), stdin)),
        }
        Ok(Stream::default())
    }

    fn note_test(&mut self, words: &[Vec<u8>]) {
        match words.iter().map(Vec::as_slice).filter(|word| !word.starts_with(b"]")).collect::<Vec<_>>()[..] {
            [b"-e" | b"-f" | b"-s", file] => self.tested = Some(self.path(file)),
            [b"!", b"-e" | b"-f" | b"-s", file] => self.reading.made_if_missing.push(self.path(file)),
            _ => {}
        }
    }

    fn change_folder(&mut self, verb: &[u8], args: &[Vec<u8>]) {
        let variable = |name| self.scope.get(name).map_or(vec![UNKNOWN], |values| values.concat());
        let target = match args.iter().find(|arg| !arg.starts_with(b"-") || *arg == b"-") {
            _ if verb == b"popd" => self.scope.folders.pop().unwrap_or(self.path(&[UNKNOWN])),
            Some(back) if back == b"-" => self.path(&variable("OLDPWD")),
            Some(folder) => self.path(folder),
            None => self.path(&variable("HOME")),
        };
        let is_made = self.written.range(target.clone()..).next().is_some_and(|(path, _)| path.starts_with(&target));
        // If it fails, what follows a semicolon runs where we are.
        if target.is_dir()
            || is_made
            || self.files_may_appear
            || target.as_os_str().as_encoded_bytes().contains(&UNKNOWN)
        {
            let old = std::mem::replace(&mut self.scope.context.cwd, target);
            self.scope.set("OLDPWD", vec![old.as_os_str().as_encoded_bytes().into()]);
            self.scope.folders.extend((verb == b"pushd").then_some(old));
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

impl Scope {
    pub fn get(&self, name: &str) -> Option<Vec<Vec<u8>>> {
        let exported =
            || self.context.env.get(&OsString::from(name)).map(|value| vec![value.as_encoded_bytes().to_vec()]);
        self.variables.get(name).cloned().or_else(exported)
    }

    pub fn set(&mut self, name: &str, values: Vec<Vec<u8>>) {
        match self.context.env.get_mut(&OsString::from(name)) {
            Some(exported) => *exported = OsString::from_vec(values.concat()),
            None => _ = self.variables.insert(name.into(), values),
        }
    }

    pub fn export(&mut self, name: &str) {
        if let Some(values) = self.variables.remove(name) {
            self.context.set(name, OsString::from_vec(values.concat()));
        }
    }

    /// Either this or `other` is how things stand. A variable that differs may hold either value.
    fn merge(&mut self, other: Self) {
        let exported = other
            .context
            .env
            .keys()
            .chain(self.context.env.keys())
            .filter(|name| self.context.env.get(*name) != other.context.env.get(*name));
        let names: std::collections::BTreeSet<String> =
            exported.map(|name| name.to_string_lossy().into()).chain(other.variables.keys().cloned()).collect();
        for name in names {
            match (self.get(&name), other.get(&name)) {
                (Some(mine), Some(theirs)) if mine != theirs => {
                    self.set(&name, vec![[&[UNKNOWN][..], &mine.concat(), &[UNKNOWN], &theirs.concat()].concat()])
                }
                (None, Some(theirs)) => self.set(&name, theirs),
                _ => {}
            }
        }
        if self.context.cwd != other.context.cwd {
            self.context.cwd = Path::new("/").join(bytes::path(&[UNKNOWN]));
        }
        self.functions.extend(other.functions);
    }
}

fn is_read(condition: &Script) -> bool {
    let first = condition.first().and_then(|pipeline| pipeline.commands.first());
    first.is_some_and(|command| matches!(&command.kind, Kind::Simple { words, .. } if words.first().and_then(super::syntax::plain) == Some(b"read")))
}

pub fn turns(mut values: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    if values.len() > MOST_TURNS {
        let last =
            [&values[MOST_TURNS][..values[MOST_TURNS].rfind_byte(b'/').map_or(0, |at| at + 1)], &[UNKNOWN]].concat();
        values.splice(MOST_TURNS.., [last]);
    }
    values
}
