//! Bash's grammar of commands, by recursive descent. `words` has the grammar of words.

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::ByteSlice;

use super::syntax::{Assignment, Command, Kind, Part, Piece, Pipeline, Redirect, Script, SyntaxError, Target, Word};

pub type Parsed<T> = Result<T, SyntaxError>;

const MAX_DEPTH: usize = 64;
const CLOSERS: [&str; 8] = ["then", "else", "elif", "fi", "do", "done", "esac", "}"];

pub struct Parser<'t> {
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

pub fn parse(text: &[u8]) -> Parsed<Script> {
    Parser::new(text, 0).whole()
}

impl<'t> Parser<'t> {
    pub(super) fn new(rest: &'t [u8], depth: usize) -> Self {
        Self { rest, depth, pending: Vec::new() }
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
        let (mut script, mut is_fallback, mut needs_success) = (Script::new(), false, false);
        loop {
            self.skip_lines()?;
            let is_over = matches!(self.rest, [] | [b')', ..] | [b';', b';' | b'&', ..])
                || CLOSERS.iter().any(|word| self.sees(word));
            if is_over {
                return Ok(script);
            }
            let (is_negated, commands) = (self.sees("!"), self.pipeline()?);
            let follows_or = std::mem::replace(&mut is_fallback, self.eat("||"));
            let follows_and = std::mem::replace(&mut needs_success, !is_fallback && self.eat("&&"));
            let in_background = !is_fallback && !needs_success && self.eat("&");
            if matches!(self.rest, [b';', next, ..] if !b";&".contains(next)) || self.rest == b";" {
                self.eat(";");
            }
            script.push(Pipeline {
                commands,
                is_fallback: follows_or,
                needs_success: follows_and,
                is_negated,
                in_background,
            });
        }
    }

    fn pipeline(&mut self) -> Parsed<Vec<Command>> {
        while self.keyword("!") || self.keyword("time") || self.keyword("coproc") {
            self.keyword("-p");
        }
        let mut commands = vec![self.nested(Self::command)?];
        while !self.rest.starts_with(b"||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            commands.push(self.nested(Self::command)?);
        }
        Ok(commands)
    }

    fn command(&mut self) -> Parsed<Command> {
        let kind = match () {
            () if let Some(expression) = self.arithmetic("((")? => Kind::Test(vec![expression]),
            () if self.eat("(") => Kind::Subshell(self.script_until(")")?),
            () if self.keyword("{") => Kind::Group(self.script_until("}")?),
            () if self.keyword("if") => self.if_clause()?,
            () if self.keyword("case") => self.case_clause()?,
            () if self.keyword("for") || self.keyword("select") => self.for_clause()?,
            () if self.keyword("while") || self.keyword("until") => {
                Kind::While { condition: self.script_until("do")?, body: self.script_until("done")? }
            }
            () if self.keyword("[[") => self.test()?,
            () if self.keyword("function") => {
                let name = self.required_word()?;
                self.function(&name)?
            }
            () => return self.simple(),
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
            if words.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                assignments.push(assignment);
            } else if let Some(mut word) = self.word()? {
                if matches!(word.last(), Some(Part { piece: Piece::Text(text), .. }) if text.ends_with(b"="))
                    && self.rest.starts_with(b"(")
                {
                    word.push(Part { piece: Piece::Array(self.array()?), is_quoted: true });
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
        let is_list = self.rest.starts_with(b"(");
        let values = if is_list { self.array()? } else { vec![self.word_here()?] };
        Ok(Some(Assignment {
            name: name.to_str_lossy().into(),
            appends: operator != b"=" || subscript > 0,
            is_array: is_list || subscript > 0,
            values,
        }))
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
        let (mut first, mut branches) = (Script::new(), Vec::new());
        while branches.is_empty() || self.keyword("elif") {
            first.extend(self.script_until("then")?);
            branches.push(self.script()?);
        }
        branches.push(if self.keyword("else") { self.script()? } else { Script::new() });
        self.expect("fi").map(|()| Kind::Choice { first, branches })
    }

    fn case_clause(&mut self) -> Parsed<Kind> {
        let (mut words, mut branches) = (vec![self.required_word()?], vec![Script::new()]);
        self.skip_lines()?;
        self.expect("in")?;
        while self.skip_lines().map(|()| !self.keyword("esac"))? {
            self.eat("(");
            words.push(self.required_word()?);
            while self.eat("|") {
                words.push(self.required_word()?);
            }
            self.expect(")")?;
            branches.push(self.script()?);
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
        let commands = vec![Command { kind: Kind::Test(words), redirects: Vec::new() }];
        Ok(Kind::Choice {
            first: vec![Pipeline {
                commands,
                is_fallback: false,
                needs_success: false,
                is_negated: false,
                in_background: false,
            }],
            branches,
        })
    }

    fn for_clause(&mut self) -> Parsed<Kind> {
        let (name, mut words) = match self.arithmetic("((")? {
            Some(header) => {
                let counter = header
                    .first()
                    .and_then(|part| if let Piece::Text(text) = &part.piece { Some(text.trim_start()) } else { None })
                    .unwrap_or_default();
                (
                    counter[..super::words::name_length(counter)].to_vec(),
                    Some(vec![vec![Part { piece: Piece::Arithmetic(header), is_quoted: true }]]),
                )
            }
            None => (super::syntax::plain(&self.required_word()?).unwrap_or_default().to_vec(), None),
        };
        self.skip_lines()?;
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
                None if self.eat("||") => words.push(vec![Part { piece: Piece::Text(b"||".into()), is_quoted: true }]),
                // Other operators, and the brackets of a regular expression.
                None => self.rest = self.rest.get(1..).ok_or_else(|| self.unexpected())?,
            }
        }
        Ok(Kind::Test(words))
    }

    /// Adds the redirection that comes next, and says whether there was one.
    fn redirect(&mut self, into: &mut Vec<Redirect>) -> Parsed<bool> {
        const OPERATORS: [&str; 12] = ["&>>", "&>", "<<<", "<<-", "<<", "<>", "<&", ">>", ">|", ">&", "<", ">"];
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
            _ => Target::Write { path: word, appends: operator.ends_with(">>") },
        };
        let descriptor = digits.to_str_lossy().parse().unwrap_or(u32::from(!operator.starts_with('<')));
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
                // bash expands the text only when it runs the command, so a stray backquote is no syntax error.
                let expanded =
                    (!document.is_quoted).then(|| Parser::new(&body, self.depth + 1).document().ok()).flatten();
                document.body.get_or_init(|| {
                    expanded.unwrap_or_else(|| vec![Part { piece: Piece::Text(body), is_quoted: true }])
                });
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
