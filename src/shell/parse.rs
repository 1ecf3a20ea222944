//! The grammar of commands, by recursive descent: bash's, and what agents write of zsh's. `words` has that of words.

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::ByteSlice;

use super::syntax::{
    Assignment, Command, Expansion, Kind, Part, Pipeline, Redirect, Runs, Script, Shape, SyntaxError, Target, Word,
};
use crate::sys::errors::Harmless;
use crate::sys::text::parsed;

pub type Parsed<T> = Result<T, SyntaxError>;

const MAX_DEPTH: usize = 64;
const CLOSERS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Bash,
    Zsh,
}

pub struct Parser<'t> {
    pub(super) dialect: Dialect,
    pub(super) rest: &'t [u8],
    pub(super) depth: usize,
    /// Here-documents that have been announced on this line.
    pending: Vec<HereDocument>,
}

struct HereDocument {
    delimiter: Vec<u8>,
    is_quoted: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

/// Text that only zsh takes is read as zsh reads it, since it is not always known which shell will run it.
pub fn parse(text: &[u8]) -> Parsed<Script> {
    let read_as = |dialect| Parser { dialect, rest: text, depth: 0, pending: Vec::new() }.whole();
    read_as(Dialect::Bash).or_else(|error| read_as(Dialect::Zsh).ok_because("bash's error is given").ok_or(error))
}

impl<'t> Parser<'t> {
    /// For text that is inside what this one reads.
    pub(super) fn inner<'i>(&self, rest: &'i [u8]) -> Parser<'i> {
        Parser { dialect: self.dialect, rest, depth: self.depth + 1, pending: Vec::new() }
    }

    pub(super) fn whole(mut self) -> Parsed<Script> {
        let script = self.script()?;
        if self.rest.is_empty() { Ok(script) } else { Err(self.unexpected()) }
    }

    /// Runs `inner` one level down, so that no text can exhaust the stack.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(SyntaxError(format!("it nests more than {MAX_DEPTH} levels deep")));
        }
        self.depth += 1;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }

    /// Commands, up to whatever closes the construct that they are in.
    pub(super) fn script(&mut self) -> Parsed<Script> {
        let (mut script, mut runs) = (Script::new(), Runs::Always);
        loop {
            self.skip_lines()?;
            let is_over = matches!(self.rest, [] | [b')', ..] | [b';', b';' | b'&', ..])
                || CLOSERS.iter().any(|word| self.sees(word));
            if is_over {
                return Ok(script);
            }
            let (is_negated, commands) = (self.sees("!"), self.pipeline()?);
            let mut pipeline = Pipeline { commands, runs, is_negated, in_background: false };
            runs = Runs::Always;
            if self.eat("||") {
                runs = Runs::OnFailure;
            } else if self.eat("&&") {
                runs = Runs::OnSuccess;
            } else if self.dialect == Dialect::Zsh && (self.eat("&!") || self.eat("&|")) || self.eat("&") {
                pipeline.in_background = true;
            }
            if matches!(self.rest, [b';', next, ..] if !b";&".contains(next)) || self.rest == b";" {
                self.eat(";");
            }
            script.push(pipeline);
        }
    }

    fn pipeline(&mut self) -> Parsed<Vec<Command>> {
        while self.keyword("!") || self.keyword("time") || self.keyword("coproc") {
            self.keyword("-p");
            self.keyword("--");
        }
        let mut commands = vec![self.nested(Self::command)?];
        while !self.rest.starts_with(b"||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.nested(Self::command)?);
        }
        Ok(commands)
    }

    fn command(&mut self) -> Parsed<Command> {
        let kind = if let Some(expression) = self.arithmetic("((")? {
            Kind::Test(vec![expression])
        } else if self.eat("(") {
            Kind::Subshell(self.script_until(")")?)
        } else if self.keyword("{") {
            let mut group = self.script_until("}")?;
            if self.dialect == Dialect::Zsh && self.keyword("always") {
                group.push(Pipeline::of(self.nested(Self::command)?));
            }
            Kind::Group(group)
        } else if self.keyword("if") {
            self.if_clause()?
        } else if self.keyword("case") {
            self.case_clause()?
        } else if self.keyword("for") || self.keyword("select") {
            self.for_clause()?
        } else if self.keyword("while") || self.keyword("until") {
            Kind::While { condition: self.script_until("do")?, body: self.script_until("done")? }
        } else if self.keyword("[[") {
            self.test()?
        } else if self.keyword("function") {
            let name = self.required_word()?;
            self.function(&name)?
        } else {
            return self.simple();
        };
        let mut redirects = Vec::new();
        while self.redirect(&mut redirects)? {}
        Ok(Command { kind, redirects })
    }

    fn simple(&mut self) -> Parsed<Command> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            if self.redirect(&mut redirects)? {
                continue;
            }
            if self.dialect == Dialect::Zsh && self.sees("}") {
                break;
            }
            if words.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
            } else if let Some(mut word) = self.word()? {
                if matches!(word.last(), Some(Part { expansion: Expansion::Text(text), .. }) if text.ends_with(b"="))
                    && self.rest.starts_with(b"(")
                {
                    word.push(Part { expansion: Expansion::Array(self.array()?), is_quoted: true });
                }
                words.push(word);
            } else {
                break;
            }
        }
        let kind = match &words[..] {
            [name] if self.rest.starts_with(b"(") => self.function(name)?,
            [] if assignments.is_empty() && redirects.is_empty() => return Err(self.unexpected()),
            _ if self.rest.starts_with(b"(") => return Err(self.unexpected()),
            _ => Kind::Simple { assignments, words },
        };
        Ok(Command { kind, redirects })
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let (name, after) = self.rest.split_at(super::words::name_length(self.rest));
        let subscript = after
            .strip_prefix(b"[")
            .and_then(|inside| inside[..inside.len().min(200)].find_byte(b']'))
            .map_or(0, |end| end + 2);
        let Some(operator) = [&b"="[..], b"+="]
            .into_iter()
            .find(|operator| !name.is_empty() && after[subscript..].starts_with(operator))
        else {
            return Ok(None);
        };
        self.rest = &after[subscript + operator.len()..];
        let (shape, values) = match subscript {
            _ if self.rest.starts_with(b"(") => (Shape::Array, self.array()?),
            0 => (Shape::Scalar, vec![self.word_here()?]),
            _ => (Shape::Element, vec![self.word_here()?]),
        };
        Ok(Some(Assignment { name: name.to_str_lossy().into(), appends: operator != b"=", shape, values }))
    }

    fn array(&mut self) -> Parsed<Vec<Word>> {
        self.eat("(");
        let mut words = Vec::new();
        while self.skip_lines().map(|()| !self.eat(")"))? {
            words.push(self.required_word()?);
        }
        Ok(words)
    }

    fn function(&mut self, name: &Word) -> Parsed<Kind> {
        if self.eat("(") {
            self.expect(")")?;
        }
        self.skip_lines()?;
        Ok(Kind::Function {
            name: super::syntax::plain(name).unwrap_or_default().into(),
            body: self.nested(Self::command)?.into(),
        })
    }

    fn if_clause(&mut self) -> Parsed<Kind> {
        let (condition, then) = (self.script_until("then")?, self.script()?);
        if self.keyword("elif") {
            let rest = Command { kind: self.nested(Self::if_clause)?, redirects: Vec::new() };
            return Ok(Kind::If { condition, then, otherwise: vec![Pipeline::of(rest)] });
        }
        self.keyword("else");
        Ok(Kind::If { condition, then, otherwise: self.script_until("fi")? })
    }

    fn case_clause(&mut self) -> Parsed<Kind> {
        let (mut words, mut arms) = (vec![self.required_word()?], Vec::new());
        self.skip_lines()?;
        self.expect("in")?;
        while self.skip_lines().map(|()| !self.keyword("esac"))? {
            self.eat("(");
            words.push(self.required_word()?);
            while self.eat("|") {
                words.push(self.required_word()?);
            }
            self.expect(")")?;
            arms.push(self.script()?);
            if !self.eat(";;&") && !self.eat(";;") {
                self.eat(";&");
            }
        }
        Ok(Kind::Case { words, arms })
    }

    fn for_clause(&mut self) -> Parsed<Kind> {
        let (name, mut words) = match self.arithmetic("((")? {
            Some(header) => (
                counter_of(&header),
                Some(vec![vec![Part { expansion: Expansion::Arithmetic(header), is_quoted: true }]]),
            ),
            None => (super::syntax::plain(&self.required_word()?).unwrap_or_default().to_vec(), None),
        };
        self.skip_lines()?;
        // zsh's short form, `for f (a b) command`.
        if self.dialect == Dialect::Zsh && self.rest.starts_with(b"(") {
            words = Some(self.array()?);
            self.eat(";");
            if !self.sees("do") {
                let body = vec![Pipeline::of(self.nested(Self::command)?)];
                return Ok(Kind::For { name: name.to_str_lossy().into(), words, body });
            }
        }
        if self.keyword("in") {
            words = Some(std::iter::from_fn(|| self.word().transpose()).collect::<Parsed<_>>()?);
        }
        self.eat(";");
        self.skip_lines()?;
        let body = if self.keyword("{") {
            self.script_until("}")?
        } else {
            self.expect("do").and_then(|()| self.script_until("done"))?
        };
        Ok(Kind::For { name: name.to_str_lossy().into(), words, body })
    }

    fn test(&mut self) -> Parsed<Kind> {
        let mut words = Vec::new();
        while self.skip_lines().map(|()| !self.keyword("]]"))? {
            match self.word()? {
                Some(word) => words.push(word),
                None if self.eat("||") => {
                    words.push(vec![Part { expansion: Expansion::Text(b"||".into()), is_quoted: true }])
                }
                // Other operators, and the brackets of a regular expression.
                None => self.rest = self.rest.get(1..).ok_or_else(|| self.unexpected())?,
            }
        }
        Ok(Kind::Test(words))
    }

    /// Adds the redirection that comes next, and says whether there was one.
    fn redirect(&mut self, into: &mut Vec<Redirect>) -> Parsed<bool> {
        // Those with `!` are zsh's. In bash they would make a file named `!`, which nobody means.
        const OPERATORS: [&str; 15] =
            ["&>>", "&>!", "&>", "<<<", "<<-", "<<", "<>", "<&", ">>!", ">>", ">|", ">!", ">&", "<", ">"];
        self.skip_blanks();
        let (digits, after) =
            self.rest.split_at(self.rest.iter().take(4).take_while(|byte| byte.is_ascii_digit()).count());
        let Some(operator) = OPERATORS.into_iter().find(|operator| after.starts_with(operator.as_bytes())) else {
            return Ok(false);
        };
        if matches!(after, [b'<' | b'>', b'(', ..]) || !digits.is_empty() && operator.starts_with('&') {
            return Ok(false);
        }
        self.rest = &after[operator.len()..];
        self.skip_blanks();
        let spelled = self.rest;
        let word = self.required_word()?;
        let names_descriptor = super::syntax::plain(&word)
            .is_none_or(|text| text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-'));
        let to = match operator {
            "<<<" => Target::HereString(word),
            "<<" | "<<-" => {
                let spelled = &spelled[..spelled.len() - self.rest.len()];
                let delimiter: Vec<u8> = spelled.iter().copied().filter(|byte| !b"'\"\\".contains(byte)).collect();
                let body = Rc::default();
                self.pending.push(HereDocument {
                    is_quoted: delimiter != spelled,
                    delimiter,
                    strips_tabs: operator == "<<-",
                    body: Rc::clone(&body),
                });
                Target::HereDocument(body)
            }
            "<" | "<>" => Target::Read(word),
            "<&" | ">&" if names_descriptor => Target::Duplicate(word),
            _ => Target::Write { path: word, appends: operator.contains(">>") },
        };
        let descriptor = parsed(digits).unwrap_or(u32::from(!operator.starts_with('<')));
        into.push(Redirect { descriptor, to });
        Ok(true)
    }

    /// Skips blanks, comments and line breaks, and reads the here-documents that follow a line.
    fn skip_lines(&mut self) -> Parsed<()> {
        while self.eat_here("\n") {
            for document in std::mem::take(&mut self.pending) {
                let mut body = Vec::new();
                while let Some(line) = self.rest.lines_with_terminator().next() {
                    let text = if document.strips_tabs { line.trim_start_with(|letter| letter == '\t') } else { line };
                    // bash also takes "EOF)" as the end of a document inside `$( )`.
                    match text.strip_prefix(&document.delimiter[..]) {
                        Some(after @ ([] | [b'\n'] | [b')', ..])) if self.depth > 1 || !after.starts_with(b")") => {
                            self.rest = &self.rest[line.len() - after.strip_prefix(b"\n").unwrap_or(after).len()..];
                            break;
                        }
                        _ => body.extend(text),
                    }
                    self.rest = &self.rest[line.len()..];
                }
                let mut expanded = None;
                if !document.is_quoted {
                    expanded =
                        self.inner(&body).document().ok_because("to bash, a stray backquote here is no syntax error");
                }
                let plain = || vec![Part { expansion: Expansion::Text(body), is_quoted: true }];
                document.body.get_or_init(|| expanded.unwrap_or_else(plain));
            }
        }
        Ok(())
    }

    pub(super) fn skip_blanks(&mut self) {
        loop {
            self.rest = match self.rest {
                [b' ' | b'\t', rest @ ..] | [b'\\', b'\n', rest @ ..] => rest,
                [b'#', ..] => &self.rest[self.rest.find_byte(b'\n').unwrap_or(self.rest.len())..],
                _ => return,
            };
        }
    }

    pub(super) fn script_until(&mut self, closer: &str) -> Parsed<Script> {
        let script = self.script()?;
        self.expect(closer).map(|()| script)
    }

    fn required_word(&mut self) -> Parsed<Word> {
        self.word()?.ok_or_else(|| self.unexpected())
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        let is_there = if token == ")" { self.eat_here(token) } else { self.keyword(token) };
        if is_there { Ok(()) } else { Err(SyntaxError(format!("`{token}` is missing"))) }
    }

    /// Takes an operator, and the blanks around it.
    fn eat(&mut self, operator: &str) -> bool {
        let was_there = self.eat_here(operator);
        self.skip_blanks();
        was_there
    }

    /// Takes an operator, and nothing after it.
    fn eat_here(&mut self, operator: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(operator.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn sees(&self, keyword: &str) -> bool {
        self.rest
            .strip_prefix(keyword.as_bytes())
            .is_some_and(|after| after.first().is_none_or(|next| b" \t\n;&|()<>".contains(next)))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.sees(keyword) && self.eat(keyword)
    }

    /// Names only the operator, since a word may be private.
    fn unexpected(&self) -> SyntaxError {
        let closer = CLOSERS.iter().find(|word| self.sees(word)).map(|word| word.to_string());
        SyntaxError(self.rest.first().map_or("it ends too early".into(), |next| {
            format!("`{}` is out of place", closer.unwrap_or(next.escape_ascii().to_string()))
        }))
    }
}

/// The variable that the header of an arithmetic `for` begins with.
fn counter_of(header: &Word) -> Vec<u8> {
    let Some(Part { expansion: Expansion::Text(text), .. }) = header.first() else { return Vec::new() };
    let text = text.trim_start();
    text[..super::words::name_length(text)].to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_zsh_takes_is_read_and_what_neither_takes_is_an_error() {
        for text in ["ls *.md(.)", "sleep 1 &!", "{ echo a }", "rm (a|b).o", "for f (a b) rm $f", "diff =(ls) a"] {
            assert_eq!(parse(text.as_bytes()).unwrap().len(), 1, "{text}");
        }
        for text in ["print(\"a\")", "echo 'a", "if a; then", "echo (a b)"] {
            assert!(!parse(text.as_bytes()).unwrap_err().0.is_empty(), "{text}");
        }
    }
}
