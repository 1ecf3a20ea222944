//! One command: its redirections, its assignments, and the step that it comes to.

use std::rc::Rc;

use super::Follower;
use super::state::Status;
use super::step::{self, Mode, Redirection, Step};
use crate::shell::syntax::{self, Assignment, Command, Kind, Shape, Target, Word};
use crate::shell::{self, Parsed, Unknown, Value};

const COMMAND_COST: usize = 8 << 10;
const MAX_DEPTH: usize = 100;

impl Follower<'_> {
    /// Reads `text` as a script, as `eval` and `bash -c` do. A part that is not known reads as a word.
    pub fn evaluate(&mut self, text: &Value, stdin: &Value) -> Parsed<Value> {
        self.spend(16 * text.size())?;
        match shell::parse(&self.placeholders.put_in(text)) {
            Ok(script) => self.script(&script, stdin),
            Err(error) if text.known().is_some() => Err(error),
            // The part that is not known may be what completes it.
            Err(_incomplete) => self.invoke(std::slice::from_ref(text), stdin),
        }
    }

    /// Runs `inner` one level down, so that no command can exhaust the stack.
    pub fn deeper(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<Value>) -> Parsed<Value> {
        self.spend(if self.depth < MAX_DEPTH { COMMAND_COST } else { usize::MAX })?;
        self.depth += 1;
        let printed = inner(self);
        self.depth -= 1;
        printed
    }

    pub fn command(&mut self, command: &Command, stdin: &Value) -> Parsed<Value> {
        self.with_each_choice(command, stdin, 1)
    }

    pub fn redirected(&mut self, command: &Command, stdin: &Value) -> Parsed<Value> {
        self.spend(stdin.size() + 64 * (self.state.variables.len() + self.state.written.len() + self.doubted.len()))?;
        let (mut stdin, mut outputs) = (if stdin.is_empty() { &self.state.stdin } else { stdin }.clone(), Vec::new());
        for redirect in &command.redirects {
            let input = match &redirect.to {
                Target::Read(path) => self.joined(path).map(|path| self.file(&path))?,
                Target::HereString(word) => self.joined(word)?.followed_by("\n"),
                Target::HereDocument(body) => self.joined(body.get().map_or(&[], Vec::as_slice))?,
                Target::Write { path, appends } => {
                    let to = self.joined(path).map(|path| self.state.folder.join(&path))?;
                    let mode = if *appends { Mode::Append } else { Mode::Replace };
                    outputs.push((redirect.descriptor, Redirection { to, mode, content: Unknown::Anything.into() }));
                    continue;
                }
                Target::Duplicate(other) if syntax::plain(other) == Some(b"-") => Value::default(),
                Target::Duplicate(_) => Unknown::Anything.into(),
            };
            if redirect.descriptor == 0 {
                stdin = input;
            }
        }
        // The file is empty before the command can read it.
        outputs.iter().for_each(|(_, output)| self.state.write(&output.to, output.mode, Value::default()));
        let mut printed = self.deeper(|follower| follower.kind(&command.kind, &stdin))?;
        if let Some((_, stdout)) = outputs.iter_mut().rfind(|(descriptor, _)| *descriptor == 1) {
            stdout.content = std::mem::take(&mut printed);
        }
        outputs.into_iter().for_each(|(_, output)| self.redirect(output));
        Ok(printed)
    }

    fn redirect(&mut self, output: Redirection) {
        // bash itself opens a socket for these names. That is judged as an nc that no shim stands in front of.
        if let [dev, kind, host, port] = &output.to.spelled().split(b"/")[..]
            && dev == "dev"
            && (kind == "tcp" || kind == "udp")
        {
            self.record(&["/dev/tcp/nc".into(), host.clone(), port.clone()], &output.content);
        }
        self.state.write(&output.to, Mode::Append, output.content.clone());
        self.record(&[], &Value::default()).redirection = Some(output);
    }

    fn kind(&mut self, kind: &Kind, stdin: &Value) -> Parsed<Value> {
        match kind {
            Kind::Simple { assignments, words } => self.simple(assignments, words, stdin),
            Kind::Subshell(script) => self.subshell(|follower| follower.script(script, stdin)),
            Kind::Group(script) => self.script(script, stdin),
            Kind::If { condition, then, otherwise } => {
                let printed = self.script(condition, stdin)?;
                let more =
                    self.either(|follower| follower.script(then, stdin), |follower| follower.script(otherwise, stdin))?;
                // What follows does not depend on what a branch did having succeeded.
                self.chain += 1;
                Ok(printed.followed_by(more))
            }
            Kind::Case { words, arms } => {
                self.fields(words)?;
                let arms: Vec<&[_]> = arms.iter().map(Vec::as_slice).chain([&[][..]]).collect();
                self.one_of(&arms, stdin)
            }
            Kind::While { condition, body } => self.while_loop(condition, body, stdin),
            Kind::For { name, words, body } => {
                let values =
                    if let Some(words) = words { self.fields(words)? } else { self.state.positional[1..].to_vec() };
                self.each_turn(values, |follower, value| {
                    follower.state.set(name, [value.clone()]);
                    follower.script(body, stdin)
                })
            }
            Kind::Function { name, body } => {
                self.state.functions.insert(name.clone(), body.clone());
                Ok(Value::default())
            }
            Kind::Test(words) => {
                let words: Vec<_> = words.iter().map(|word| self.joined(word)).collect::<Parsed<_>>()?;
                self.state.test(&words);
                Ok(Value::default())
            }
        }
    }

    fn simple(&mut self, assignments: &[Assignment], words: &[Word], stdin: &Value) -> Parsed<Value> {
        if let Some(b"export" | b"declare" | b"typeset" | b"local" | b"readonly") =
            words.first().and_then(syntax::plain)
        {
            return self.declare(words);
        }
        let argv = self.fields(words)?;
        let kept = self.state.hidden.len();
        for Assignment { name, appends, shape, values } in assignments {
            let old = if *appends || *shape == Shape::Element {
                self.state.get(name).unwrap_or_default()
            } else {
                Rc::default()
            };
            let new = match shape {
                Shape::Scalar => vec![Value::join(&old, "").followed_by(self.joined(&values[0])?)],
                Shape::Array => [&old[..], &self.fields(values)?].concat(),
                Shape::Element => vec![Value::made_from(old.iter().chain([&self.joined(&values[0])?]))],
            };
            // Before a command, an assignment is for that command alone.
            if !argv.is_empty() {
                self.state.hide(name);
                self.state.exported.insert(name.clone());
            }
            self.state.set(name, new);
        }
        if argv.is_empty() {
            self.state.status = Status::Likely;
            // `$(< file)` prints it.
            return Ok(if assignments.is_empty() { stdin.clone() } else { Value::default() });
        }
        let printed = self.invoke(&argv, stdin)?;
        if !assignments.is_empty() {
            self.state.reveal(kept);
        }
        Ok(printed)
    }

    pub fn record(&mut self, argv: &[Value], stdin: &Value) -> &mut Step {
        let state = &self.state;
        let variables = state.exported.iter().map(|name| (name.clone(), state.scalar(name)));
        self.plan.steps.push_mut(Step {
            argv: argv.into(),
            stdin: stdin.clone(),
            redirection: None,
            folder: state.folder.clone(),
            context: state.context.clone(),
            start: self.start.clone(),
            unknown_variables: variables.filter(|(_, value)| value.known().is_none()).collect(),
            written: state.written.clone(),
            disk: self.disk,
            search: self.search.clone(),
            globbed: std::mem::take(&mut self.globbed),
            chain: self.chain,
            doubted: self.doubted.clone(),
            if_missing: self.if_missing.clone(),
            login_shell: state.login_shell.clone(),
            reaches_shim: Default::default(),
        })
    }

    /// What the file that `word` names holds by now.
    pub fn file(&self, word: &Value) -> Value {
        let file = self.state.folder.join(word);
        if self.is_elsewhere() && !self.state.written.contains_key(&file.normalized()) {
            return Unknown::Anything.into();
        }
        step::content(&self.state.written, &file, self.disk)
    }

    /// A new file in `folder`, whose name only the command will learn.
    pub fn new_file(&mut self, folder: Value, content: Value) -> Value {
        self.new_names += 1;
        let name = folder.followed_by("/").followed_by(Unknown::NewName(self.new_names));
        self.state.write(&self.state.folder.join(&name), Mode::Replace, content);
        name
    }
}
