//! Functions, and the commands that the shell carries out itself.

use bstr::ByteSlice;

use super::parse::Parsed;
use super::{Shell, Stream};
use crate::effect::UNKNOWN;
use crate::read::{Body, paths_below};

impl Shell {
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
                self.scope.context.unset(&*variable);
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

    pub fn note_test(&mut self, words: &[Vec<u8>]) {
        self.is_uncertain = true;
        match words.iter().map(Vec::as_slice).filter(|word| !word.starts_with(b"]")).collect::<Vec<_>>()[..] {
            [b"-e" | b"-f" | b"-s", file] => self.tested = Some(self.path(file)),
            [b"!", b"-e" | b"-f" | b"-s", file] => self.if_missing.push(self.path(file)),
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
        let is_made = paths_below(&self.written, &target).next().is_some();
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
}
