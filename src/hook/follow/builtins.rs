//! Functions, and the commands that the shell carries out itself.

use bstr::ByteSlice;

use super::launchers::{self, Search};
use super::state::{Jump, State, Status};
use super::{Disk, Follower};
use crate::shell::syntax::{Expansion, Part, Word};
use crate::shell::{Options, Parsed, Piece, Unknown, Value, printing};
use crate::sys::errors::Harmless;
use crate::sys::text::parsed;

impl Follower<'_> {
    /// Runs a function, a builtin or a program.
    pub fn invoke(&mut self, argv: &[Value], stdin: &Value) -> Parsed<Value> {
        let Some((name, args)) = argv.split_first() else { return Ok(Value::default()) };
        if self.search != Search::AsOtherUser && launchers::activates(argv) {
            self.search = Search::Shadowed;
        }
        let (name, state) = (name.known().unwrap_or_default(), &mut self.state);
        if state.functions.contains_key(name) {
            return self.call(name, argv, stdin);
        }
        state.status = Status::Likely;
        match (name, args) {
            (b"cd" | b"pushd" | b"popd", _) => self.change_folder(name, args),
            (b"command" | b"builtin", [cd, rest @ ..]) if cd == "cd" => self.change_folder(b"cd", rest),
            (b"exec", []) => state.stdin = stdin.clone(),
            (b"shopt" | b"setopt", _) => {
                let is_dotglob = |word: &Value| {
                    ["dotglob", "globdots"].contains(&&*word.to_string().to_lowercase().replace('_', ""))
                };
                state.globs_hidden |= args.iter().any(is_dotglob);
            }
            (b"test" | b"[", _) => state.test(args),
            (b"read" | b"mapfile" | b"readarray", _) => self.read(name, args, stdin)?,
            (b"unset", _) => {
                for variable in Options::leading(&[], args).1.iter().map(Value::to_string) {
                    state.unexport(&variable);
                    state.set(&variable, []);
                }
            }
            (b"set", []) => return Ok(environment(state)),
            (b"set", _) => {
                let (_, values) = Options::leading(&["-o", "+o"], args);
                if args.contains(&"--".into())
                    || values.first().is_some_and(|first| !first.beginning().starts_with(b"+"))
                {
                    state.positional = [&state.positional[..1], values].concat().into();
                }
            }
            (b"shift", _) => {
                let count = args.first().and_then(|count| parsed(count.beginning())).unwrap_or(1usize);
                if let Some(rest) = state.positional.get(count.saturating_add(1)..) {
                    state.positional = [&state.positional[..1], rest].concat().into();
                }
            }
            (b"exit", _) => self.jump(Jump::Shell),
            (b"return", _) => self.jump(Jump::Function),
            (b"break", _) => self.jump(Jump::Loop),
            (b"continue", _) => self.jump(Jump::Turn),
            (b"trap", [.., action, _]) if !action.beginning().starts_with(b"-") => {
                state.traps.push(args[usize::from(args[0] == *"--")].clone())
            }
            (b"eval", _) => {
                self.record(argv, stdin);
                return self.evaluate(&Value::join(args, " "), stdin);
            }
            (b"source" | b".", [file, ..]) => return self.source(argv, &self.file(file), stdin),
            (b"printf", [option, variable, rest @ ..]) if option == "-v" => {
                state.set(&variable.to_string(), [printing::printf(rest)])
            }
            (b"false", _) => state.status = Status::Unsure,
            (b":" | b"true" | b"trap" | b"wait" | b"umask", _) => {}
            _ => return self.deeper(|follower| follower.program(argv, stdin)),
        }
        Ok(Value::default())
    }

    fn call(&mut self, name: &[u8], argv: &[Value], stdin: &Value) -> Parsed<Value> {
        if self.calls.iter().any(|call| call == name) {
            return Ok(Unknown::Anything.into());
        }
        let (body, kept) = (self.state.functions[name].clone(), self.state.hidden.len());
        let (outer, outer_jumps) =
            (std::mem::replace(&mut self.state.positional, argv.into()), std::mem::take(&mut self.jumped));
        self.calls.push(name.into());
        let printed = self.command(&body, stdin)?;
        self.calls.pop();
        self.land(Jump::Function);
        self.jumped.splice(..0, outer_jumps);
        self.state.reveal(kept);
        (self.state.positional, self.state.status) = (outer, Status::Likely);
        Ok(printed)
    }

    /// Of a file that exists, such as `.env` or a virtualenv's `activate`, only the settings are wanted.
    fn source(&mut self, argv: &[Value], content: &Value, stdin: &Value) -> Parsed<Value> {
        self.record(argv, content);
        let (before, steps, disk) = (self.state.clone(), self.plan.steps.len(), self.disk);
        let text = self.with_files_read(content)?;
        let printed = self.evaluate(&text, stdin);
        self.land(Jump::Function);
        if !matches!(content.pieces(), [Piece::Unknown(Unknown::File(_))]) {
            return printed;
        }
        self.plan.steps.truncate(steps);
        self.doubted.retain(|doubted| doubted.start < steps);
        self.disk = disk;
        self.state =
            State { functions: before.functions, status: before.status, has_left: false, ..self.state.clone() };
        Ok(printed.ok_because("its variables then stay unknown").unwrap_or_default())
    }

    /// `export`, `local` and the like, whose words are not split.
    pub fn declare(&mut self, words: &[Word]) -> Parsed<Value> {
        let (verb, mut options, mut has_names) = (self.joined(&words[0])?, Vec::new(), false);
        for word in &words[1..] {
            let (text, array) = match word.split_last() {
                Some((Part { expansion: Expansion::Array(items), .. }, name)) => {
                    (self.joined(name)?, Some(self.fields(items)?))
                }
                _ => (self.joined(word)?, None),
            };
            if text.beginning().starts_with(b"-") {
                options.extend(text.beginning());
                continue;
            }
            let (name, value) =
                text.split_once(b'=').map_or((text.beginning(), None), |(name, value)| (name, Some(vec![value])));
            let name = name.to_str_lossy();
            if verb != *"export" && verb != *"readonly" && !self.calls.is_empty() && !options.contains(&b'g') {
                self.state.hide(&name);
            }
            array.or(value).into_iter().for_each(|values| self.state.set(&name, values));
            if verb == *"export" || options.contains(&b'x') {
                self.state.export(&name);
            }
            has_names = true;
        }
        self.state.status = Status::Likely;
        Ok(if has_names && !options.contains(&b'p') { Value::default() } else { environment(&self.state) })
    }

    /// Only whole lines are followed. A field is known to be made from the input, and no more.
    fn read(&mut self, verb: &[u8], args: &[Value], stdin: &Value) -> Parsed<()> {
        let valued: &[&str] = if verb == b"read" { &["-d", "-a", "-p", "-n", "-t", "-u"] } else { &["-d", "-n"] };
        let (options, names) = Options::leading(valued, args);
        let lines = if stdin.is_empty() { vec![Unknown::Anything.into()] } else { self.as_words(stdin)?.split(b"\n") };
        let is_whole = names.len() <= 1 && !options.has(&["-a"]) && (verb != b"read" || lines.len() == 1);
        let values = if is_whole { lines } else { vec![Value::made_from(&lines)] };
        for name in names.iter().chain(options.value(&["-a"])).map(Value::to_string).chain(["REPLY".into()]) {
            self.state.set(&name, values.clone());
        }
        Ok(())
    }

    fn change_folder(&mut self, verb: &[u8], args: &[Value]) {
        let state = &mut self.state;
        let word = match args.iter().find(|arg| !arg.beginning().starts_with(b"-") || *arg == "-") {
            _ if verb == b"popd" => {
                state.folder_stack.pop().map_or(Unknown::Anything.into(), |folder| folder.spelled())
            }
            Some(back) if back == "-" => state.scalar("OLDPWD"),
            Some(folder) => folder.clone(),
            None => state.scalar("HOME"),
        };
        let target = state.folder.join(&word).normalized();
        let is_there = target.exact().map(std::path::Path::is_dir);
        // If it fails, what follows a semicolon runs where we are.
        if is_there == Some(false) && self.disk < Disk::FilesChanged {
            state.status = Status::Unsure;
            return;
        }
        state.status = if is_there == Some(true) { Status::Succeeded } else { Status::Likely };
        state.folder_stack.extend((verb == b"pushd").then(|| state.folder.clone()));
        state.set("OLDPWD", [state.folder.spelled()]);
        state.go_to(target);
    }
}

/// What `env` and `set` print.
pub fn environment(state: &State) -> Value {
    let known = state
        .context
        .env
        .iter()
        .map(|(name, value)| [name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\n"].concat());
    let listed = Value::from(&known.flatten().collect::<Vec<u8>>());
    Value::made_from([&listed].into_iter().chain(state.variables.values().flat_map(|values| &**values)))
}
