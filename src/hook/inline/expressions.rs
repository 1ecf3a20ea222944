//! Spells the simplest expressions of inline code as shell words: strings, lists, variables and the usual ways to
//! build a path. Anything else is unknown. The code's own text is always quoted.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::tokens::{Kind, Token, is_in_word};
use super::{InlineCode, Language};
use crate::model::rules::Words as WordList;
use crate::model::rules::inline::{JOINING, NEW_FOLDERS, SAME_PATH};
use crate::shell::{Placeholders, Unknown, Value};
use crate::sys::text::parsed;

/// How many parts one expression may have, those of its variables included. Variables may refer to each other.
const MOST_PARTS: usize = 100;
const MOST_WORDS: usize = 200;
/// In tokens, so that brackets which never close cost little.
const LONGEST_BRACKET: usize = 2000;

pub struct Code<'c> {
    pub tokens: Vec<Token<'c>>,
    inline: &'c InlineCode,
    text: &'c str,
    placeholders: Placeholders,
    bindings: BTreeMap<&'c str, Vec<Binding>>,
    functions: Vec<&'c str>,
    parts_left: Cell<usize>,
}

/// What an expression may come to.
#[derive(Clone)]
pub struct Words {
    pub words: Vec<Value>,
    /// Whether it is all of `words`, and not one of them.
    pub is_list: bool,
}

/// Where a variable gets a value. The number is that of the expression's first token.
#[derive(Clone, Copy)]
enum Binding {
    Assigned(usize),
    EachOf(usize),
    Unknown,
}

impl<'c> Code<'c> {
    pub fn new(inline: &'c InlineCode, text: &'c str, tokens: Vec<Token<'c>>, placeholders: Placeholders) -> Self {
        let parts_left = Cell::new(0);
        let mut code =
            Self { tokens, inline, text, placeholders, bindings: BTreeMap::new(), functions: Vec::new(), parts_left };
        for at in 0..code.tokens.len() {
            let name = code.tokens[at].text;
            if at > 0 && ["def", "function", "sub"].contains(&code.plain(at - 1)) {
                code.functions.push(name);
            } else if let Some(binding) = code.binding_at(at) {
                code.bindings.entry(name).or_default().push(binding);
            }
        }
        code
    }

    pub fn defines(&self, function: &str) -> bool {
        self.functions.contains(&function)
    }

    /// The tokens of the arguments, if the name at `at` is called. Ruby and Perl need no brackets.
    pub fn arguments_after(&self, at: usize) -> Option<Range<usize>> {
        if self.plain(at + 1) == "(" {
            return Some(at + 2..self.closing(at + 1)?);
        }
        let next = self.tokens.get(at + 1)?;
        let is_operand = next.kind != Kind::Mark || next.is_one_of("$");
        if !matches!(self.inline.language, Language::Ruby | Language::Perl) || !is_operand || self.starts_line(at + 1) {
            return None;
        }
        let is_end =
            |end: &usize| [";", "}", "if", "unless", "or", "end"].contains(&self.plain(*end)) || self.starts_line(*end);
        Some(at + 1..(at + 2..self.tokens.len()).find(is_end).unwrap_or(self.tokens.len()))
    }

    /// The arguments that have no name, or one of `keywords`.
    pub fn operands(&self, arguments: &Range<usize>, keywords: &[&str]) -> Vec<Range<usize>> {
        let operand = |item: Range<usize>| {
            if self.plain(item.start + 1) != "=" {
                return Some(item);
            }
            keywords.contains(&self.plain(item.start)).then_some(item.start + 2..item.end)
        };
        self.items(arguments.clone()).into_iter().filter_map(operand).collect()
    }

    /// The value after `name=` or `name:`.
    pub fn option(&self, arguments: Range<usize>, name: &str) -> Option<Range<usize>> {
        let at = arguments.clone().find(|at| self.plain(*at) == name && ["=", ":"].contains(&self.plain(at + 1)))?;
        self.items(at + 2..arguments.end).into_iter().next()
    }

    /// The expression whose method is named at `at`.
    pub fn receiver_of(&self, at: usize) -> Option<Range<usize>> {
        let dot = at.checked_sub(1).filter(|dot| self.plain(*dot) == ".")?;
        Some(self.start_of_chain(dot)?..dot)
    }

    pub fn value_of(&self, expression: Range<usize>) -> Words {
        self.parts_left.set(MOST_PARTS);
        self.whole(expression)
    }

    /// Whether the expression, or a variable in it, names one of `functions`.
    pub fn is_made_by(&self, expression: Range<usize>, functions: &WordList) -> bool {
        let (mut todo, mut seen) = (vec![expression], Vec::new());
        while let Some(expression) = todo.pop() {
            for token in self.tokens.get(expression).unwrap_or_default() {
                if functions.has(token.text) {
                    return true;
                }
                if token.kind != Kind::Word || seen.contains(&token.text) || seen.len() > MOST_PARTS {
                    continue;
                }
                seen.push(token.text);
                for binding in self.bindings.get(token.text).into_iter().flatten() {
                    if let Binding::Assigned(start) = *binding {
                        todo.push(start..self.end_of_expression(start));
                    }
                }
            }
        }
        false
    }

    /// The text of a word or a mark. That of a string, or past the end, is empty.
    fn plain(&self, at: usize) -> &'c str {
        self.tokens.get(at).filter(|token| !token.is_string()).map_or("", |token| token.text)
    }

    fn starts_line(&self, at: usize) -> bool {
        at > 0 && self.text[self.tokens[at - 1].place.end..self.tokens[at].place.start].contains('\n')
    }

    fn binding_at(&self, at: usize) -> Option<Binding> {
        if self.tokens[at].kind != Kind::Word {
            return None;
        }
        let before = at.checked_sub(1).map_or("", |before| self.plain(before));
        match (before, self.plain(at + 1), self.plain(at + 2)) {
            ("for" | "const" | "let" | "var", "in" | "of", _) => Some(Binding::EachOf(at + 2)),
            ("as", ..) => self.start_of_chain(at - 1).map(Binding::Assigned),
            // A comparison, an arrow, or an argument by name.
            (_, "=", "=" | ">" | "~") | ("(" | ",", "=", _) => None,
            (_, "=", _) => Some(Binding::Assigned(at + 2)),
            (_, "+" | "/", "=") => Some(Binding::Unknown),
            _ => None,
        }
    }

    fn closing(&self, opening: usize) -> Option<usize> {
        let mut depth = 0;
        (opening..self.tokens.len()).take(LONGEST_BRACKET).find(|at| {
            depth += self.nesting(*at);
            depth == 0
        })
    }

    fn nesting(&self, at: usize) -> isize {
        isize::from(self.tokens[at].is_one_of("([{")) - isize::from(self.tokens[at].is_one_of(")]}"))
    }

    /// Where something like `a.b(c).d` begins, which ends before `end`.
    fn start_of_chain(&self, end: usize) -> Option<usize> {
        let mut depth = 0;
        (0..end).rev().take(LONGEST_BRACKET).find(|at| {
            depth += self.nesting(*at);
            let Some(before) = at.checked_sub(1) else { return true };
            let is_called = self.nesting(*at) > 0 && self.tokens[before].kind == Kind::Word && !self.starts_line(*at);
            depth == 0 && !is_called && self.plain(*at) != "." && self.plain(before) != "."
        })
    }

    fn end_of_expression(&self, start: usize) -> usize {
        let mut depth = 0;
        let mut rest = (start..self.tokens.len()).take(LONGEST_BRACKET);
        let end = rest.find(|at| {
            let is_mark = [",", ";", ":", "as"].contains(&self.plain(*at));
            let is_end = depth == 0 && (is_mark || *at > start && self.starts_line(*at) && self.plain(*at) != ".");
            depth += self.nesting(*at);
            is_end || depth < 0
        });
        end.unwrap_or(self.tokens.len())
    }

    /// The parts between commas.
    fn items(&self, list: Range<usize>) -> Vec<Range<usize>> {
        let (mut items, mut start, mut depth) = (Vec::new(), list.start, 0);
        for at in list.clone() {
            depth += self.nesting(at);
            if depth < 0 || depth == 0 && self.plain(at) == "," {
                items.push(start..at);
                start = at + 1;
            }
        }
        items.push(start..list.end);
        items.retain(|item| !item.is_empty());
        items
    }

    /// Parts that are joined as text or as paths.
    fn whole(&self, expression: Range<usize>) -> Words {
        let mut at = expression.start;
        let Some(mut value) = self.chain(&mut at, expression.end) else { return Words::one(unknown()) };
        while at < expression.end {
            let operator = self.plain(at);
            at += 1;
            value = match (operator, self.chain(&mut at, expression.end)) {
                ("+", Some(more)) if value.is_list => Words::list([value.words, more.words].concat()),
                ("+" | ".", more) => value.joined("", &more.unwrap_or(Words::one(unknown()))),
                ("/", more) => value.joined("/", &more.unwrap_or(Words::one(unknown()))),
                _ => return Words::one(unknown()),
            };
        }
        value
    }

    /// Something like `a.b(c).d`. Nothing, if it is not known, or is a module.
    fn chain(&self, at: &mut usize, end: usize) -> Option<Words> {
        self.parts_left.set(self.parts_left.get().checked_sub(1)?);
        while ["$", "await", "new"].contains(&self.plain(*at)) {
            *at += 1;
        }
        let first = self.tokens[..end].get(*at)?;
        let mut value = if first.is_string() {
            *at += 1;
            Some(self.string(first))
        } else if first.is_one_of("([") {
            let items = self.items(*at + 1..self.closing(*at)?);
            *at = self.closing(*at)? + 1;
            Some(match &items[..] {
                [only] if first.is_one_of("(") => self.whole(only.clone()),
                _ => Words::list(items.into_iter().flat_map(|item| self.whole(item).words).collect()),
            })
        } else if first.kind == Kind::Word && !["(", "["].contains(&self.plain(*at + 1)) {
            *at += 1;
            self.variable(first.text)
        } else {
            self.member(None, at)
        };
        let joins_by_dots = matches!(self.inline.language, Language::Perl | Language::Php);
        while *at < end && self.plain(*at) == "." && !joins_by_dots {
            *at += 1;
            value = self.member(value, at);
        }
        value
    }

    /// The name at `at`, with its arguments or its index. `owner` is what stands before its dot.
    fn member(&self, owner: Option<Words>, at: &mut usize) -> Option<Words> {
        let (name, owners_name) = (self.plain(*at), at.checked_sub(2).map_or("", |owner| self.plain(owner)));
        let mut arguments = Vec::new();
        *at += 1;
        let is_indexed = self.plain(*at) == "[";
        if is_indexed || self.plain(*at) == "(" {
            let close = self.closing(*at)?;
            arguments = self.operands(&(*at + 1..close), &[]);
            *at = close + 1;
        }
        let first_text = arguments.first().filter(|item| item.len() == 1).map(|item| self.tokens[item.start].text);
        let first = || arguments.first().map(|item| self.whole(item.clone()));
        let word = |text: &str| Some(Words::one(text.into()));
        match name {
            "environ" | "env" | "ENV" | "getenv" => environment(first_text?),
            "get" if owners_name == "environ" => environment(first_text?),
            "argv" | "ARGV" => self.argument(name, parsed(first_text?)?),
            _ if is_indexed => None,
            _ if owners_name == "env" => environment(name),
            _ if ["self", "this"].contains(&owners_name) => self.variable(name),
            "home" | "homedir" => word("\"$HOME\""),
            "cwd" | "getcwd" | "pwd" => word("\"$PWD\""),
            "gettempdir" | "tmpdir" | "sys_get_temp_dir" => word("\"${TMPDIR:-/tmp}\""),
            _ if NEW_FOLDERS.has(name) => word("\"$(mktemp -d)\""),
            "expanduser" | "expand_path" => Some(owner.or_else(first)?.map(with_home)),
            "parent" | "dirname" => Some(owner.or_else(first)?.map(|path| path.followed_by("/.."))),
            "name" => owner.filter(|folder| folder.words.iter().all(|word| word == "\"$(mktemp -d)\"")),
            "glob" | "iglob" | "rglob" | "globSync" => matches_of(owner, name, first_text?),
            "joinpath" => self.path_of(Some(owner?), arguments),
            _ if SAME_PATH.has(name) && arguments.is_empty() => owner,
            _ if (JOINING.has(name) || SAME_PATH.has(name)) && owner.is_none() => self.path_of(None, arguments),
            _ => None,
        }
    }

    fn path_of(&self, mut path: Option<Words>, parts: Vec<Range<usize>>) -> Option<Words> {
        for part in parts.into_iter().map(|part| self.whole(part)) {
            let is_absolute = part.words.iter().all(|word| word.beginning().starts_with(b"'/"));
            let starts_anew = is_absolute && self.inline.language == Language::Python;
            path = Some(match path {
                Some(path) if !starts_anew => path.joined("/", &part),
                _ => part,
            });
        }
        path
    }

    /// Any of the values that it is given anywhere. Nothing, if it is given none that is known, as with a module.
    fn variable(&self, name: &str) -> Option<Words> {
        let mut all = Words { words: Vec::new(), is_list: false };
        for binding in self.bindings.get(name)?.iter().take(MOST_PARTS) {
            let value = match *binding {
                Binding::Assigned(start) => self.whole(start..self.end_of_expression(start)),
                Binding::EachOf(start) => {
                    let end = self.end_of_expression(start);
                    let end = (start..end).find(|at| self.plain(*at) == "if").unwrap_or(end);
                    Words { is_list: false, ..self.whole(start..end) }
                }
                Binding::Unknown => Words::one(unknown()),
            };
            all.is_list |= value.is_list;
            all.words.extend(value.words);
        }
        all.words.iter().any(|word| *word != unknown()).then_some(all)
    }

    fn argument(&self, list: &str, index: usize) -> Option<Words> {
        let args = &self.inline.args;
        let word = match self.inline.language {
            _ if list == "ARGV" => args.get(index),
            // Node counts from 1 after `-e`, and from 2 after a script. Only one reading can name the last.
            Language::JavaScript if index == args.len() + 1 => args.last(),
            _ => args.get(index.checked_sub(1)?),
        };
        word.map(|word| Words::one(quoted(word)))
    }

    fn string(&self, token: &Token) -> Words {
        let before = &self.text[..token.place.start];
        let language = self.inline.language;
        if matches!(language, Language::Perl | Language::Php)
            && !before.ends_with('\'')
            && let Some((known, _)) = token.text.split_once('$')
        {
            return Words::one(self.literal(known).followed_by(unknown()));
        }
        if token.kind != Kind::Template {
            let is_raw = language == Language::Python && before.trim_end_matches(['\'', '"']).ends_with(['r', 'R']);
            let text = if is_raw { token.text.replace('\\', "\\\\") } else { token.text.into() };
            return Words::one(self.literal(&text));
        }
        let opening = match language {
            Language::JavaScript => "${",
            Language::Ruby => "#{",
            _ => "{",
        };
        let mut parts = token.text.split(opening);
        let mut value = Words::one(self.literal(parts.next().unwrap_or_default()));
        for part in parts {
            let (inside, after) = part.split_once('}').unwrap_or((part, ""));
            let inside = match inside.strip_prefix("process.env.") {
                Some(name) => environment(name),
                None => self.variable(inside),
            };
            let inside = inside.unwrap_or(Words::one(unknown()));
            value = value.joined("", &inside).joined("", &Words::one(self.literal(after)));
        }
        value
    }

    fn literal(&self, text: &str) -> Value {
        quoted(&self.placeholders.take_out(unescaped(text)))
    }
}

impl Words {
    fn one(word: Value) -> Self {
        Self { words: vec![word], is_list: false }
    }

    fn list(words: Vec<Value>) -> Self {
        Self { words, is_list: true }
    }

    fn map(self, change: impl Fn(Value) -> Value) -> Self {
        Self { words: self.words.into_iter().map(change).collect(), ..self }
    }

    fn joined(&self, joint: &str, more: &Self) -> Self {
        if self.words.len() * more.words.len() > MOST_WORDS {
            return Self::one(unknown());
        }
        let mut words = Vec::new();
        for first in &self.words {
            words.extend(more.words.iter().map(|second| first.clone().followed_by(joint).followed_by(second.clone())));
        }
        Self { words, is_list: false }
    }
}

pub fn unknown() -> Value {
    Unknown::Anything.into()
}

fn quoted(text: &Value) -> Value {
    Value::from("'").followed_by(text.replace(b"'", &r"'\''".into())).followed_by("'")
}

fn environment(name: &str) -> Option<Words> {
    (!name.is_empty() && name.chars().all(is_in_word)).then(|| Words::one(Value::from(&format!("\"${name}\""))))
}

fn with_home(path: Value) -> Value {
    let is_home = path.beginning().starts_with(b"'~/") || path.beginning().starts_with(b"'~'");
    if is_home { Value::from("\"$HOME\"'").followed_by(path.after(2)) } else { path }
}

/// What a glob finds in `folder`, or from the current one.
fn matches_of(folder: Option<Words>, function: &str, pattern: &str) -> Option<Words> {
    if pattern.is_empty() || !pattern.chars().all(|letter| is_in_word(letter) || "*?./-".contains(letter)) {
        return None;
    }
    let deep = if function == "rglob" { Some(("", pattern)) } else { pattern.split_once("**/") };
    match (deep, folder) {
        (Some((start, name)), folder) if !name.contains('/') => {
            let start = Words::one(start.into());
            let start = match folder {
                Some(folder) => folder.joined("/", &start),
                None if function == "rglob" => return None,
                None if pattern.starts_with("**") => Words::one(".".into()),
                None => start,
            };
            Some(start.map(|start| Value::from("$(find ").followed_by(start).followed_by(&format!(" -name '{name}')"))))
        }
        (_, Some(folder)) => Some(folder.joined("/", &Words::one(pattern.into()))),
        (_, None) => Some(Words::one(pattern.into())),
    }
}

fn unescaped(text: &str) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars());
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            plain.push(letter);
            continue;
        }
        match letters.next() {
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some(escaped @ ('\\' | '\'' | '"' | '`')) => plain.push(escaped),
            Some('\n') | None => {}
            Some(other) => plain.extend(['\\', other]),
        }
    }
    plain
}
