//! The literal that a setting falls back on, as in `env.TOKEN || "…"`, or is wrapped in, as in `[]byte("…")`.

use std::ops::Range;

use bstr::ByteSlice;

use super::syntax::{self, skip, skip_back};
use crate::model::names::{self, Secrecy};
use crate::model::rules::{positions, secrets};
use crate::scan::context::run_end;

/// How far from the name the literal may begin.
const REACH: usize = 240;
const SHORTEST: usize = 12;

/// The default in the statement that goes on after `name`.
pub fn value_for(text: &[u8], name: &Range<usize>) -> Option<Range<usize>> {
    let from = skip(text, name.end, b"\"'");
    if !may_lead_to_default(&text[from..], from > name.end) {
        return None;
    }
    let limit = text.len().min(from + REACH);
    let mut at = from;
    loop {
        at += memchr::memchr3(b'"', b'\'', b'\n', text.get(at..limit)?)?;
        if text[at] == b'\n' {
            if !statement_goes_on(text, at) {
                return None;
            }
            at += 1;
            continue;
        }
        let closing = at + 1 + memchr::memchr(text[at], &text[at + 1..text.len().min(at + 2 * REACH)])?;
        if closing - at > SHORTEST
            && let Some(span) = syntax::literal(text, at)
            && (leads_to_default(&text[from..at]) || is_second_argument(text, name, at))
        {
            return Some(span);
        }
        at = closing + 1;
    }
}

/// The default in the shell's `${OTHER:-…}` or Spring's `${other:…}`, if one starts at `at`.
pub fn in_expansion(text: &[u8], at: usize) -> Option<Range<usize>> {
    let opening = skip(text, at, b"\"'");
    if !text[opening..].starts_with(b"${") {
        return None;
    }
    let name = opening + 2..run_end(text, opening + 2, 64, syntax::is_name_byte);
    let start = match text[name.end..] {
        [b':', b'-' | b'=', ..] => name.end + 2,
        [b':', b'?' | b'+', ..] => return None,
        [b':', ..] => name.end + 1,
        _ => return None,
    };
    if names::secrecy(&text[name]) == Secrecy::Harmless { None } else { syntax::value(text, start) }
}

/// Whether `name` and the literal at `literal` are the first two arguments of a call, on any lines.
fn is_second_argument(text: &[u8], name: &Range<usize>, literal: usize) -> bool {
    let is_first = text[..skip_back(text, name.start, b"\"' \t\r\n")].ends_with(b"(");
    is_first && matches!(text[name.end..literal].trim_ascii_end(), [_quote, b','])
}

/// A quick look that spares most names the search.
fn may_lead_to_default(after_name: &[u8], is_quoted: bool) -> bool {
    match after_name {
        [b',' | b')' | b']', ..] => is_quoted,
        [b' ', b'=' | b':' | b'|' | b'?', ..] | [b' ', b'o', b'r', b' ', ..] => true,
        [b'=' | b':' | b'|' | b'?' | b'\r' | b'\n', ..] => true,
        _ => false,
    }
}

fn statement_goes_on(text: &[u8], line_end: usize) -> bool {
    let before = &text[..skip_back(text, line_end, b" \r")];
    let after = &text[skip(text, line_end, b" \t\n")..];
    matches!(before, [.., b',' | b'(' | b'=' | b'|' | b'?']) || matches!(after, [b'|' | b'?' | b'.', ..])
}

/// Whether the code between a name and a literal makes the literal that name's value.
fn leads_to_default(code: &[u8]) -> bool {
    let code = code.strip_suffix(b"b").unwrap_or(code);
    let compact: Vec<u8> = code.iter().filter(|byte| !byte.is_ascii_whitespace()).map(u8::to_ascii_lowercase).collect();
    let before = |ending: &str| compact.strip_suffix(ending.as_bytes());
    let is_default = if let Some(lead) = positions::FALLBACKS.iter().find_map(before) {
        Expression::after(lead).is_some_and(|expression| expression.depth <= 0 && !expression.has_next_argument)
    } else if let Some(lead) = positions::DEFAULT_ARGUMENTS.iter().find_map(before) {
        Expression::after(lead).is_some()
    } else if let Some(lead) = positions::WRAPPERS.iter().find_map(before) {
        Expression::after(lead).is_some_and(|expression| expression.depth == 0 && !expression.has_next_argument)
    } else {
        is_default_of_getter(&compact)
    };
    is_default && !secrets::PUBLIC_PREFIXES.iter().any(|prefix| compact.contains_str(prefix))
}

/// `= getenv("OTHER_NAME",`
fn is_default_of_getter(code: &[u8]) -> bool {
    let Some((lead, arguments)) = code.rsplit_once_str("(") else { return false };
    arguments.find_byte(b',').is_some_and(|comma| comma + 1 == arguments.len())
        && positions::GETTERS.iter().any(|getter| lead.ends_with(getter.as_bytes()))
        && Expression::after(lead).is_some_and(|expression| expression.depth == 0 && !expression.has_next_argument)
}

/// Where some code leaves off, compared with the name that it follows.
struct Expression {
    /// Brackets opened, less those closed.
    depth: i32,
    /// Whether a comma has ended the name's own argument or member.
    has_next_argument: bool,
}

impl Expression {
    /// Nothing, if `code` goes on to another statement, call or condition.
    fn after(code: &[u8]) -> Option<Self> {
        let mut expression = Self { depth: 0, has_next_argument: false };
        let mut quote = None;
        let mut assignments = 0;
        for byte in code.iter().copied() {
            match byte {
                _ if quote == Some(byte) => quote = None,
                _ if quote.is_some() => {}
                b'"' | b'\'' => quote = Some(byte),
                b'(' | b'[' => expression.depth += 1,
                b')' | b']' => expression.depth -= 1,
                b',' if expression.depth < 0 => return None,
                b',' if expression.depth == 0 => expression.has_next_argument = true,
                b'=' if expression.depth <= 0 && !expression.has_next_argument => assignments += 1,
                b';' | b'&' | b'{' | b'}' => return None,
                _ => {}
            }
        }
        // In `a(key: 1, b(default: …`, the default is b's.
        let is_in_other_call = expression.has_next_argument && expression.depth > 0;
        (assignments <= 1 && !is_in_other_call).then_some(expression)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fallback_belongs_to_the_name_only_within_its_expression() {
        for code in [" || ", ") ?: ", " = env.A ?? ", ", type=str, default=", " = getenv('A', "] {
            assert!(leads_to_default(code.as_bytes()), "{code}");
        }
        for code in [": a, id: b || ", " = make(id || ", " = a; id = b || ", " = sign(a, ", " == a || "] {
            assert!(!leads_to_default(code.as_bytes()), "{code}");
        }
    }
}
