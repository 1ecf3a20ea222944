//! Cookies that keep someone signed in: in headers, recorded requests, jars and a browser's saved state.

use std::ops::Range;

use bstr::ByteSlice;

use super::pairs;
use super::syntax::{self, is_name_byte, skip};
use crate::model::rules::{Words, positions};
use crate::scan::context::{run_end, run_start};
use crate::scan::{Evidence, Hit, random};

/// Browsers keep no longer cookie.
const LONGEST: usize = 4096;
const MOST_IN_A_HEADER: usize = 100;
const SHORTEST_SESSION: usize = 16;

/// The sessions that follow the word "cookie", or curl's `-b`, which ends at `end`.
pub fn after_word(text: &[u8], end: usize) -> Vec<Hit> {
    let plural_end = skip(text, end, b"sS");
    let name_end = if text[plural_end..].starts_with(b".set(") { plural_end + ".set".len() } else { plural_end };
    let start = skip(text, name_end, b"\"'\\]:=>,( \t");
    if start == name_end && !text[..end].ends_with(b" ") {
        return Vec::new();
    }
    let first_item = skip(text, start, b"[ \r\n");
    if text[start..].starts_with(b"[") && text[first_item..].starts_with(b"{") {
        return in_records(text, first_item);
    }
    if text[start..].starts_with(b"{")
        && let Some(hit) = in_record(text, start + 1)
    {
        return vec![hit];
    }
    let name = end.saturating_sub("cookie".len())..name_end;
    in_header(text, pairs::value_for(text, &name).unwrap_or(start))
}

/// The session in the record around `at`, as browsers and their drivers save it.
pub fn in_record(text: &[u8], at: usize) -> Option<Hit> {
    let member = |label: &'static [&str]| syntax::value(text, pairs::member_near(text, at, &Words(label))?);
    session(text, member(&["name"])?, member(&["value"])?)
}

/// The session in a line of a Netscape jar, given a place in its third field, the path.
pub fn in_jar(text: &[u8], in_path: usize) -> Option<Hit> {
    let end = run_end(text, in_path, LONGEST, |byte| byte != b'\n' && byte != b'\r');
    let fields: Vec<&[u8]> = text[in_path..end].splitn(6, |byte| *byte == b'\t').collect();
    let [_path, b"TRUE" | b"FALSE", _expiry, name, value] = fields[..] else { return None };
    let value_start = end - value.len();
    session(text, value_start - 1 - name.len()..value_start - 1, value_start..end)
}

fn in_records(text: &[u8], mut open: usize) -> Vec<Hit> {
    let mut hits = Vec::new();
    for _record in 0..MOST_IN_A_HEADER {
        hits.extend(in_record(text, open + 1));
        let close = run_end(text, open, 2 * LONGEST, |byte| byte != b'}');
        open = skip(text, close, b"}, \t\r\n");
        if !text[open..].starts_with(b"{") {
            break;
        }
    }
    hits
}

/// `a=1; b=2`, which may be folded over lines or be a list of such, `{"a": "1"}` and `("a", "1")`.
fn in_header(text: &[u8], from: usize) -> Vec<Hit> {
    let mut at = from;
    let mut hits = Vec::new();
    for _cookie in 0..MOST_IN_A_HEADER {
        let Some(start) = next_name(text, at) else { break };
        let is_first = at == from;
        let name = start..run_end(text, start, 128, is_name_byte);
        let value_start = match text[name.end..] {
            [b'=', ..] => skip(text, name.end + 1, b"\"'\\"),
            [b'"' | b'\'', b':', ..] | [b'"' | b'\'', b',', b' ', b'"' | b'\'', ..] => {
                skip(text, name.end + 2, b"\"' ")
            }
            _ if is_flag(&text[name.clone()]) => name.end,
            _ if is_first => break,
            // The cookie before holds spaces or JSON.
            _ => {
                at = run_end(text, start, 256, |byte| byte != b';' && byte != b'\n');
                if text[at..].starts_with(b"; ") {
                    continue;
                }
                break;
            }
        };
        at = run_end(text, value_start, LONGEST, |byte| byte.is_ascii_graphic() && !b";,\"'`\\<>".contains(&byte));
        if text[name.clone()].eq_ignore_ascii_case(b"expires") {
            at = run_end(text, at, 40, |byte| byte.is_ascii_alphanumeric() || b" ,:-".contains(&byte));
        }
        hits.extend(session(text, name, value_start..at));
    }
    hits
}

/// Where the next cookie's name starts, unless the header ends first.
fn next_name(text: &[u8], from: usize) -> Option<usize> {
    let start = skip(text, from, b";,\"'`\\[{- \t\r\n");
    let gap = &text[from..start];
    let leaves_line = gap.contains(&b'\n') && !gap.iter().any(|byte| b";,[{-".contains(byte));
    (!leaves_line).then_some(start)
}

fn is_flag(word: &[u8]) -> bool {
    ["httponly", "secure", "partitioned"].iter().any(|flag| word.eq_ignore_ascii_case(flag.as_bytes()))
}

fn session(text: &[u8], name: Range<usize>, span: Range<usize>) -> Option<Hit> {
    if span.len() < SHORTEST_SESSION || !is_session_name(&text[name]) {
        return None;
    }
    let value: Vec<u8> = percent_encoding::percent_decode(&text[span.clone()]).collect();
    // A signed session may begin with readable data, and ends with its signature.
    let tail = &value[run_start(&value, value.len(), 48, |byte| byte.is_ascii_graphic())..];
    let has_long_part = value.split(|byte| b"|=:.".contains(byte)).any(|part| part.len() >= SHORTEST_SESSION);
    let is_real =
        has_long_part && random::looks_random(tail) && !random::is_placeholder(&value) && !random::is_reference(&value);
    is_real.then(|| Hit::credential(text, span, "session-cookie", Evidence::SecretName))
}

fn is_session_name(name: &[u8]) -> bool {
    let lower = name.to_ascii_lowercase();
    let holds_one_of = |parts: &Words| parts.iter().any(|part| lower.contains_str(part));
    let signs_in = positions::SESSION_COOKIES.has(&lower)
        || lower.ends_with(b"sid")
        || holds_one_of(&positions::SESSION_COOKIE_PARTS);
    signs_in && !holds_one_of(&positions::HARMLESS_COOKIE_PARTS)
}

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn each_session_in_a_header_is_covered_and_no_other_cookie() {
        let (first, second) = (generated(32), generated(40));
        let found = credentials_in(&format!("Cookie: sid={first}; _ga={first}; PHPSESSID={second}\n"), "");
        assert_eq!(found, [first, second].map(|value| ("session-cookie".to_string(), value)));
    }
}
