//! Bash's grammar of words: quotes, escapes and what `$` and backquotes introduce.

use bstr::ByteSlice;

use super::parse::{Dialect, Parsed, Parser};
use super::syntax::{Expansion, Parameter, Part, SyntaxError, Word};
use crate::sys::errors::Harmless;

/// Those of `${name…}`, each before any that it begins with.
const OPERATORS: [&str; 16] = [":-", ":=", ":+", ":?", "##", "%%", "//", "-", "=", "+", "?", "#", "%", "/", ":", "["];
/// Stands for any other.
const OTHER_OPERATOR: &str = "…";

/// What a run of text is part of, which decides what ends it and what is special in it.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Word,
    DoubleQuotes,
    HereDocument,
    Braces { is_quoted: bool },
}

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        self.word_here().map(|word| Some(word).filter(|word| !word.is_empty()))
    }

    pub(super) fn word_here(&mut self) -> Parsed<Word> {
        self.parts(Within::Word)
    }

    pub(super) fn document(mut self) -> Parsed<Word> {
        self.parts(Within::HereDocument)
    }

    /// The expression after `opener`, unless the brackets turn out to be those of nested subshells.
    pub(super) fn arithmetic(&mut self, opener: &str) -> Parsed<Option<Word>> {
        const LONGEST: usize = 2048;
        let Some(inside) = self.rest.strip_prefix(opener.as_bytes()) else { return Ok(None) };
        let end = closing_bracket(&inside[..inside.len().min(LONGEST)]).filter(|end| inside[*end..].starts_with(b"))"));
        let Some(end) = end else { return Ok(None) };
        self.rest = &inside[end + 2..];
        self.nested(|outer| outer.inner(&inside[..end]).document()).map(Some)
    }

    fn parts(&mut self, within: Within) -> Parsed<Word> {
        let is_quoted = !matches!(within, Within::Word | Within::Braces { is_quoted: false });
        let mut word = Word::new();
        loop {
            let (text, is_quoted, rest): (&[u8], _, _) = match (self.rest, within) {
                ([], Within::Word | Within::HereDocument) => return Ok(word),
                ([], _) => {
                    return Err(unclosed(if within == Within::DoubleQuotes { "a double quote" } else { "`${`" }));
                }
                ([b'"', rest @ ..], Within::DoubleQuotes) | ([b'}', rest @ ..], Within::Braces { .. }) => {
                    self.rest = rest;
                    return Ok(word);
                }
                ([arrow @ (b'<' | b'>' | b'='), b'(', rest @ ..], Within::Word)
                    if *arrow != b'=' || word.is_empty() =>
                {
                    self.rest = rest;
                    let script = self.nested(|parser| parser.script_until(")"))?;
                    let expansion =
                        if *arrow == b'>' { Expansion::Sink(script.into()) } else { Expansion::Process(script) };
                    word.push(Part { expansion, is_quoted: true });
                    continue;
                }
                // zsh's `(a|b)`, and its qualifiers such as `(.)`, which only narrow a glob unless they have a `D`.
                ([b'(', inside @ ..], Within::Word)
                    if self.dialect == Dialect::Zsh
                        && let Some(group) = glob_group(inside, &word) =>
                {
                    if group.contains(&b'D') {
                        word.push(Part { expansion: Expansion::Hidden, is_quoted: false });
                    }
                    (if group.contains(&b'|') { b"*" } else { b"" }, false, &inside[group.len() + 1..])
                }
                // A pattern such as `!(a|b)`.
                ([b'?' | b'*' | b'+' | b'@' | b'!', b'(', inside @ ..], Within::Word)
                    if let Some(end) = closing_bracket(&inside[..inside.len().min(512)])
                        && end > 0
                        && !is_hidden_qualifier(&self.rest[..end + 2]) =>
                {
                    (b"*", false, &inside[end + 1..])
                }
                ([b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'<' | b'>' | b'(' | b')', ..], Within::Word) => {
                    return Ok(word);
                }
                ([b'\\', b'\n', rest @ ..], _) => {
                    self.rest = rest;
                    continue;
                }
                ([b'\\', next, rest @ ..], _)
                    if !is_quoted || b"$`\\".contains(next) || within != Within::HereDocument && *next == b'"' =>
                {
                    (std::slice::from_ref(next), true, rest)
                }
                ([b'\'', rest @ ..], _) if !is_quoted => {
                    let (text, rest) = rest.split_once_str("'").ok_or_else(|| unclosed("a single quote"))?;
                    (text, true, rest)
                }
                ([b'$', b'\'', rest @ ..], _) if !is_quoted => {
                    let end = closing_quote(rest).ok_or_else(|| unclosed("a single quote"))?;
                    push_text(&mut word, &super::printing::unescape(&rest[..end]), true);
                    self.rest = &rest[end + 1..];
                    continue;
                }
                ([b'"', rest @ ..], Within::Word | Within::Braces { .. }) | ([b'$', b'"', rest @ ..], Within::Word) => {
                    self.rest = rest;
                    let inside = self.nested(|parser| parser.parts(Within::DoubleQuotes))?;
                    if inside.is_empty() {
                        push_text(&mut word, b"", true);
                    }
                    word.extend(inside);
                    continue;
                }
                ([b'$' | b'`', ..], _)
                    if let Some(expansion) = self.nested(|parser| parser.expansion(is_quoted))? =>
                {
                    word.push(Part { expansion, is_quoted });
                    continue;
                }
                ([first, rest @ ..], _) => (std::slice::from_ref(first), is_quoted, rest),
            };
            push_text(&mut word, text, is_quoted);
            self.rest = rest;
        }
    }

    /// What the `$` or backquote that comes next stands for. Nothing, for a `$` that is only itself.
    fn expansion(&mut self, is_quoted: bool) -> Parsed<Option<Expansion>> {
        if let Some(expression) = self.arithmetic("$((")? {
            return Ok(Some(Expansion::Arithmetic(expression)));
        }
        Ok(Some(match self.rest {
            [b'`', rest @ ..] => Expansion::Output(self.backquoted(rest, is_quoted)?),
            [b'$', b'(', rest @ ..] => {
                self.rest = rest;
                Expansion::Output(self.script_until(")")?)
            }
            [b'$', b'{', inside @ ..] => {
                let (name, after) = inside.split_at(braced_name_length(inside));
                let listed = OPERATORS.into_iter().find(|operator| after.starts_with(operator.as_bytes()));
                let operator = listed.unwrap_or(if after.starts_with(b"}") { "" } else { OTHER_OPERATOR });
                self.rest = &after[listed.map_or(0, str::len)..];
                // A pattern is a pattern even inside double quotes.
                let operand =
                    self.parts(Within::Braces { is_quoted: is_quoted && !operator.starts_with(['#', '%', '/']) })?;
                Expansion::Parameter(Parameter { name: name.to_str_lossy().into(), operator: operator.into(), operand })
            }
            [b'$', rest @ ..] if name_length(rest) > 0 || rest.first().is_some_and(is_special) => {
                let (name, after) = rest.split_at(name_length(rest).max(1));
                self.rest = after;
                let runs_on = !is_quoted && name_length(name) > 0 && braces_lengthen_name(after);
                let operator = if runs_on { OTHER_OPERATOR } else { "" }.into();
                Expansion::Parameter(Parameter { name: name.to_str_lossy().into(), operator, operand: Word::new() })
            }
            _ => return Ok(None),
        }))
    }

    fn backquoted(&mut self, mut rest: &[u8], is_quoted: bool) -> Parsed<super::syntax::Script> {
        let mut inside = Vec::new();
        loop {
            let (byte, after) = match rest {
                [] => return Err(unclosed("a backquote")),
                [b'`', ..] => break,
                [b'\\', next, after @ ..] if b"$`\\".contains(next) || is_quoted && *next == b'"' => (next, after),
                [byte, after @ ..] => (byte, after),
            };
            inside.push(*byte);
            rest = after;
        }
        self.rest = &self.rest[self.rest.len() - rest.len() + 1..];
        let script =
            self.inner(&inside).whole().ok_because("backquotes in prose hold no command; bash complains and goes on");
        Ok(script.unwrap_or_default())
    }
}

/// The length of the variable name that `text` begins with.
pub fn name_length(text: &[u8]) -> usize {
    let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    if text.first().is_some_and(u8::is_ascii_digit) { 0 } else { length }
}

fn is_special(name: &u8) -> bool {
    b"@*#?$!-".contains(name) || name.is_ascii_digit()
}

/// With a `#` or `!` before it, and a plain subscript after it.
fn braced_name_length(text: &[u8]) -> usize {
    let prefix = usize::from(matches!(text, [b'#' | b'!', next, ..] if *next != b'}'));
    let name = &text[prefix..];
    let digits = name.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let length = name_length(name).max(digits).max(usize::from(name.first().is_some_and(is_special)));
    let has_subscript = matches!(name[length..], [b'[', b'@' | b'*' | b'0'..=b'9', b']', ..]);
    prefix + length + if has_subscript { 3 } else { 0 }
}

/// Braces are expanded first, so `$a{b,c}` names other variables than `a`.
fn braces_lengthen_name(after_name: &[u8]) -> bool {
    let Some(inside) = after_name.strip_prefix(b"{") else { return false };
    let choices = inside[..inside.len().min(256)].split(|byte| b"} \n".contains(byte)).next().unwrap_or_default();
    let goes_on = |choice: &[u8]| choice.first().is_some_and(|first| first.is_ascii_alphanumeric() || *first == b'_');
    choices.contains(&b',') && choices.split_str(",").any(goes_on)
}

/// What is in the brackets that `text` is just inside of, if they are a part of a zsh glob that begins with `word`.
fn glob_group<'t>(text: &'t [u8], word: &Word) -> Option<&'t [u8]> {
    let group = &text[..text[..text.len().min(200)].find_byteset(b"() \t\n'\"`$;&")?];
    let is_path =
        |part: &Part| matches!(&part.expansion, Expansion::Text(text) if text.find_byteset(b"*?./").is_some());
    (text[group.len()] == b')' && !group.is_empty() && (group.contains(&b'|') || word.iter().any(is_path)))
        .then_some(group)
}

/// `*(D)` is also a pattern of bash's, but nobody means that.
fn is_hidden_qualifier(pattern: &[u8]) -> bool {
    pattern.starts_with(b"*(") && pattern.contains(&b'D') && !pattern.contains(&b'|')
}

fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    while *text.get(at)? != b'\'' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at)
}

/// Where the bracket is that closes one opened just before `text`.
fn closing_bracket(text: &[u8]) -> Option<usize> {
    let mut open = 1;
    text.iter().position(|byte| {
        open += i32::from(*byte == b'(') - i32::from(*byte == b')');
        open == 0
    })
}

fn push_text(word: &mut Word, more: &[u8], quoted: bool) {
    match word.last_mut() {
        Some(Part { expansion: Expansion::Text(text), is_quoted }) if *is_quoted == quoted => text.extend(more),
        _ => word.push(Part { expansion: Expansion::Text(more.into()), is_quoted: quoted }),
    }
}

fn unclosed(what: &str) -> SyntaxError {
    SyntaxError(format!("{what} is never closed"))
}
