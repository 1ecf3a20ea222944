//! Functions, and the commands that the shell carries out itself.

use bstr::ByteSlice;

use super::options::{split_options, value};
use super::parse::Parsed;
use super::syntax::{Part, Piece, Word};
use super::{Shell, Stream};
use crate::model::effect::UNKNOWN;
use crate::read::{Body, paths_below};

pub const DECLARING: [&[u8]; 5] = [b"export", b"declare", b"typeset", b"local", b"readonly"];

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
            let kept = self.scope.hidden.len();
            let printed = self.with_jumps(|shell| shell.command(&body, stdin));
            self.scope.reveal(kept);
            self.scope.positional = outer;
            self.calls.pop();
            return printed;
        }
        let names = args.iter().filter(|arg| !arg.starts_with(b"-")).map(|arg| arg.to_str_lossy());
        match &name[..] {
            b"cd" | b"pushd" | b"popd" => self.change_folder(name, args),
            b"unset" => names.for_each(|variable| {
                self.scope.context.unset(&*variable);
                self.scope.set(&variable, Vec::new());
            }),
            b"read" | b"mapfile" | b"readarray" => self.read(name != b"read", args, stdin)?,
            b"set" if args.is_empty() => return self.invoke(vec![b"printenv".into()], stdin),
            b"set" if args.first().is_some_and(|first| first == b"--") => {
                _ = self.scope.positional.splice(1.min(self.scope.positional.len()).., args[1..].to_vec())
            }
            b"shift" => {
                let count: usize = args.first().and_then(|count| count.to_str().ok()?.parse().ok()).unwrap_or(1);
                self.flow.has_shifted = true;
                if count < self.scope.positional.len() {
                    self.scope.positional.drain(1..=count);
                }
            }
            b"exit" => self.exit()?,
            b"break" | b"continue" | b"return" => self.note_jump()?,
            b"eval" => {
                self.record(argv.clone(), stdin, Vec::new());
                return self.evaluate(&args.join(&b' '), stdin);
            }
            b"trap" if args.len() > 1 => self.scope.traps.push(args[usize::from(args[0] == b"--")].clone()),
            b"source" | b"." => {
                let (file, steps) = (self.file(args.first().map_or(&[], |path| &path[..])), self.reading.steps.len());
                let is_new = !matches!(file.bodies[..], [Body::Path(_)]);
                self.record(argv.clone(), stdin, Vec::new());
                let (text, scope) = (self.text(&file)?, self.scope.clone());
                // Of a file that exists, such as .env or a virtualenv's activate, only the settings are wanted.
                match self.evaluate(&text, stdin) {
                    printed if is_new => return printed,
                    printed if printed.is_ok() => self.scope.functions = scope.functions,
                    _ => self.scope = scope,
                }
                self.reading.steps.truncate(steps + 1);
            }
            b"test" | b"[" => self.note_test(args),
            b":" | b"true" | b"false" | b"set" | b"trap" | b"wait" | b"shopt" | b"umask" => {}
            _ => return self.deeper(|shell| shell.program(argv.clone(), stdin)),
        }
        Ok(Stream::default())
    }

    /// `export`, `local` and the like, whose words are not split.
    pub fn declare(&mut self, words: &[Word], stdin: &Stream) -> Parsed<Stream> {
        let (mut options, mut has_names) = (Vec::new(), false);
        let verb = self.joined(&words[0])?;
        for word in &words[1..] {
            let (text, array) = match word.split_last() {
                Some((Part { piece: Piece::Array(items), .. }, name)) => {
                    (self.joined(name)?, Some(self.fields(items)?))
                }
                _ => (self.joined(word)?, None),
            };
            if text.starts_with(b"-") {
                options.extend(text);
                continue;
            }
            has_names |= !options.contains(&b'p');
            let (name, value) = text.split_once_str("=").map_or((&text[..], None), |(name, value)| (name, Some(value)));
            let name = name.to_str_lossy();
            if verb != b"export" && verb != b"readonly" && !self.calls.is_empty() && !options.contains(&b'g') {
                self.scope.hide(&name);
            }
            array
                .or(value.map(|value| vec![value.into()]))
                .into_iter()
                .for_each(|values| self.scope.set(&name, values));
            if verb == b"export" || options.contains(&b'x') {
                self.scope.export(&name);
            }
        }
        if has_names { Ok(Stream::default()) } else { self.invoke(vec![b"printenv".into()], stdin) }
    }

    fn read(&mut self, takes_lines: bool, args: &[Vec<u8>], stdin: &Stream) -> Parsed<()> {
        let valued: &[&str] = if takes_lines { &["-d", "-n", "-s"] } else { &["-d", "-a", "-p", "-n", "-t", "-u"] };
        let (options, names) = split_options(valued, args);
        let text = if stdin.bodies.is_empty() { vec![UNKNOWN] } else { self.text(stdin)? };
        if takes_lines {
            let skipped = value(&options, &["-s"]).and_then(|count| count.to_str().ok()?.parse().ok());
            self.scope.set(
                &names.first().map_or("MAPFILE".into(), |name| name.to_str_lossy()),
                text.lines().skip(skipped.unwrap_or(0)).map(Into::into).collect(),
            );
            return Ok(());
        }
        let gone = if self.flow.last_read.0 == text { self.flow.last_read.1 } else { 0 };
        self.flow.last_read = (text.clone(), gone + 1);
        let next = text.lines().nth(gone).or(text.lines().next()).unwrap_or_default();
        let line = if value(&options, &["-d"]).is_some() { &text } else { next };
        let separators = self.scope.get("IFS").map_or(b" \t\n".into(), |values| values.concat());
        if let Some(array) = value(&options, &["-a"]) {
            self.scope.set(&array.to_str_lossy(), fields(line, &separators, usize::MAX));
            return Ok(());
        }
        let mut fields = fields(line, &separators, names.len().max(1)).into_iter();
        for name in names.iter().map(Vec::as_slice).chain(names.is_empty().then_some(&b"REPLY"[..])) {
            let field = fields.next().unwrap_or(Vec::from_iter(line.contains(&UNKNOWN).then_some(UNKNOWN)));
            self.scope.set(&name.to_str_lossy(), vec![field]);
        }
        Ok(())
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

/// A line as `read` splits it. Blanks among the separators run together, and the last field takes the rest.
fn fields(line: &[u8], separators: &[u8], most: usize) -> Vec<Vec<u8>> {
    let is_blank = |letter: char| letter.is_ascii_whitespace() && separators.contains(&(letter as u8));
    let (mut fields, mut rest) = (Vec::new(), line.trim_with(is_blank));
    while let Some(end) = rest.find_byteset(separators).filter(|_| fields.len() + 1 < most) {
        fields.push(rest[..end].to_vec());
        let after = rest[end..].trim_start_with(is_blank);
        let has_mark = after.first().is_some_and(|first| separators.contains(first));
        rest = after[usize::from(has_mark)..].trim_start_with(is_blank);
    }
    fields.extend((!rest.is_empty()).then(|| rest.to_vec()));
    fields
}
