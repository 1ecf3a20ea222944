//! Bash's grammar of words: quotes, escapes and what `$` and backquotes introduce.

use bstr::ByteSlice;

use super::parse::{Parsed, Parser};
use super::syntax::{Part, Piece, SyntaxError, Word};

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
        self.nested(|outer| Parser::new(&inside[..end], outer.depth).document()).map(Some)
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
                ([arrow @ (b'<' | b'>'), b'(', rest @ ..], Within::Word) => {
                    self.rest = rest;
                    let script = self.nested(|parser| parser.script_until(")"))?;
                    let piece = if *arrow == b'<' { Piece::Process(script) } else { Piece::Sink(script.into()) };
                    word.push(Part { piece, is_quoted: true });
                    continue;
                }
                // A pattern such as `!(a|b)`.
                ([b'?' | b'*' | b'+' | b'@' | b'!', b'(', inside @ ..], Within::Word)
                    if let Some(end) = closing_bracket(&inside[..inside.len().min(512)])
                        && end > 0 =>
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
                    let mut is_escaped = false;
                    let closes = |byte: &u8| {
                        !std::mem::replace(&mut is_escaped, false) && {
                            is_escaped = *byte == b'\\';
                            *byte == b'\''
                        }
                    };
                    let end = rest.iter().position(closes).ok_or_else(|| unclosed("a single quote"))?;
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
                ([b'$' | b'`', ..], _) if let Some(piece) = self.nested(|parser| parser.expansion(is_quoted))? => {
                    word.push(Part { piece, is_quoted });
                    continue;
                }
                ([first, rest @ ..], _) => (std::slice::from_ref(first), is_quoted, rest),
            };
            push_text(&mut word, text, is_quoted);
            self.rest = rest;
        }
    }

    /// What the `$` or backquote that comes next stands for. Nothing, for a `$` that is only itself.
    fn expansion(&mut self, is_quoted: bool) -> Parsed<Option<Piece>> {
        if let Some(expression) = self.arithmetic("$((")? {
            return Ok(Some(Piece::Arithmetic(expression)));
        }
        let (whole, is_special) = (self.rest, |byte: &u8| b"@*#?$!-".contains(byte) || byte.is_ascii_digit());
        Ok(Some(match whole {
            [b'`', rest @ ..] => Piece::Output(self.backquoted(rest, is_quoted)?),
            [b'$', b'(', rest @ ..] => {
                self.rest = rest;
                Piece::Output(self.script_until(")")?)
            }
            [b'$', b'{', inside @ ..] => {
                let prefix = usize::from(matches!(inside, [b'#' | b'!', next, ..] if *next != b'}'));
                let digits = inside[prefix..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                let length = name_length(&inside[prefix..])
                    .max(digits)
                    .max(usize::from(inside.get(prefix).is_some_and(is_special)));
                let subscript = match inside[prefix + length..] {
                    [b'[', b'@' | b'*' | b'0'..=b'9', b']', ..] => 3,
                    _ => 0,
                };
                let (name, after) = inside.split_at(prefix + length + subscript);
                let operator = [":-", ":=", ":+", ":?", "##", "%%", "//", "-", "=", "+", "?", "#", "%", "/"]
                    .iter()
                    .find(|operator| after.starts_with(operator.as_bytes()));
                let operator = operator
                    .map_or(if after.starts_with(b"}") { &b""[..] } else { b"other" }, |operator| operator.as_bytes());
                self.rest = if operator == b"other" { after } else { &after[operator.len()..] };
                // A pattern is a pattern even inside double quotes.
                let is_quoted = is_quoted && !matches!(operator.first(), Some(b'#' | b'%' | b'/'));
                Piece::Parameter {
                    name: name.to_str_lossy().into(),
                    operator: operator.into(),
                    operand: self.parts(Within::Braces { is_quoted })?,
                }
            }
            [b'$', rest @ ..] => {
                let (name, after) =
                    rest.split_at(name_length(rest).max(usize::from(rest.first().is_some_and(is_special))));
                if name.is_empty() {
                    return Ok(None);
                }
                self.rest = after;
                // Braces are expanded first, so `$a{b,c}` names other variables than `a`.
                let choices = after.strip_prefix(b"{").map(|inside| {
                    inside.iter().take(256).take_while(|byte| !b"} \n".contains(byte)).copied().collect::<Vec<_>>()
                });
                let runs_on = !is_quoted
                    && name_length(name) > 0
                    && choices.is_some_and(|choices| {
                        choices.contains(&b',')
                            && choices.split_str(",").any(|choice| {
                                choice.first().is_some_and(|first| first.is_ascii_alphanumeric() || *first == b'_')
                            })
                    });
                let operator = if runs_on { b"other".into() } else { Vec::new() };
                Piece::Parameter { name: name.to_str_lossy().into(), operator, operand: Word::new() }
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
        // Backquotes in prose often hold no command. bash complains when it gets there, and goes on.
        Ok(Parser::new(&inside, self.depth).whole().unwrap_or_default())
    }
}

/// The length of the variable name that `text` begins with.
pub fn name_length(text: &[u8]) -> usize {
    let length = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    if text.first().is_some_and(u8::is_ascii_digit) { 0 } else { length }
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
        Some(Part { piece: Piece::Text(text), is_quoted }) if *is_quoted == quoted => text.extend(more),
        _ => word.push(Part { piece: Piece::Text(more.into()), is_quoted: quoted }),
    }
}

fn unclosed(what: &str) -> SyntaxError {
    SyntaxError(format!("{what} is never closed"))
}
