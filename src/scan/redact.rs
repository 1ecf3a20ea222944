//! Replaces credentials in what is on its way to a model. Private terms stay: the model is meant to work with them.

use std::io::{self, Read, Write};

use bstr::ByteSlice;
use serde_json::Value;

use crate::model::finding::{Finding, Fingerprint, Kind, Place};
use crate::scan::{Hit, Scanner, What};
use crate::sys::errors::Harmless;

const MARKER_START: &str = "[looselips:redacted:";
/// A line longer than this is cut between words, at places that depend only on its own bytes.
const LONGEST_LINE: usize = 256 << 10;
/// How many lines a name and its value may be apart, and so how many are judged again with the next.
const CONTEXT_LINES: usize = 3;

pub const EXPLANATION: &str = "looselips replaces credentials in tool output with markers of the form \
[looselips:redacted:RULE:HASH]. The real values are still in their files. Never write a marker into a file: edit the \
lines around it, or change the line with a command such as sed. Refer to a credential by its variable's name.";

pub struct Redactor<'a> {
    pub scanner: &'a Scanner,
    /// Whether the config has switched a rule or a value off.
    pub is_allowlisted: &'a dyn Fn(&Finding) -> bool,
    pub count: usize,
}

impl Redactor<'_> {
    /// Copies `input` a line at a time, as the lines come. Only the lines of a private key wait for their end.
    pub fn stream(&mut self, input: &mut dyn Read, output: &mut dyn Write) -> io::Result<()> {
        // The first `written` bytes of the window have gone out, and stay as context.
        let mut window = Vec::new();
        let mut written = 0;
        let mut buffer = vec![0; 128 << 10];
        loop {
            let read = input.read(&mut buffer)?;
            let has_ended = read == 0;
            window.extend_from_slice(&buffer[..read]);
            loop {
                let end = if has_ended { window.len() } else { written + settled(&window[written..]) };
                if end == written {
                    break;
                }
                output.write_all(&self.replace(&window[..end], written))?;
                let context = context_start(&window[..end]);
                window.drain(..context);
                written = end - context;
            }
            output.flush()?;
            if has_ended {
                return Ok(());
            }
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        let mut redacted = Vec::with_capacity(text.len());
        self.stream(&mut text.as_bytes(), &mut redacted).ignore_because("neither end of a copy within memory can fail");
        String::from_utf8_lossy(&redacted).into_owned()
    }

    /// Every string in a tool's result, which keeps its shape. Pictures and sounds are left alone.
    pub fn value(&mut self, value: &mut Value) {
        let is_media = matches!(value["type"].as_str(), Some("image" | "audio")) || value["isImage"] == true;
        if is_media {
            return;
        }
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => members.iter_mut().for_each(|(name, member)| self.member(name, member)),
            _ => {}
        }
    }

    /// The name of a field may be all that gives its value away, so a single word is judged together with it.
    fn member(&mut self, name: &str, member: &mut Value) {
        match member {
            Value::String(text) if text.len() < 4096 && !text.contains(char::is_whitespace) => {
                let named = format!("{name}: {text}");
                *text = self.replace(named.as_bytes(), name.len() + 2).to_str_lossy().into();
            }
            _ => self.value(member),
        }
    }

    /// `text` from `from` on, with its credentials replaced.
    fn replace(&mut self, text: &[u8], from: usize) -> Vec<u8> {
        let (mut redacted, mut copied) = (Vec::with_capacity(text.len() - from), from);
        for Hit { span, what, value } in self.scanner.hits(text, "") {
            let What::Credential { rule, .. } = what else { continue };
            if span.end <= copied || span.start < from {
                continue;
            }
            let fingerprint = Fingerprint::of(&value);
            let finding =
                Finding { fingerprint, ..Finding::new(Kind::Credential, &rule, String::new(), Place::default()) };
            let around = &text[span.start.saturating_sub(40)..text.len().min(span.end + 1)];
            let is_redacted_already = marker_in(around).is_some_and(|marker| marker.contains_str(&value));
            if is_redacted_already || (self.is_allowlisted)(&finding) {
                continue;
            }
            if span.start >= copied {
                redacted.extend_from_slice(&text[copied..span.start]);
                redacted.extend(marker(&rule, fingerprint).bytes());
                self.count += 1;
            }
            copied = span.end;
        }
        redacted.extend_from_slice(&text[copied..]);
        redacted
    }
}

fn marker(rule: &str, fingerprint: Fingerprint) -> String {
    // The rule of a known value goes on to say where its variable is set.
    let mut name = rule.split(' ').next().unwrap_or_default().to_string();
    name.retain(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    format!("{MARKER_START}{name}:{}]", &fingerprint.to_string()[..8])
}

/// The first of our markers in `text`.
pub fn marker_in(text: &[u8]) -> Option<&[u8]> {
    text.find_iter(MARKER_START).find_map(|start| {
        let bracket = start + text[start..].iter().take(120).position(|byte| *byte == b']')?;
        let hash = text[start..bracket].rsplit_str(":").next()?;
        let is_hash = hash.len() == 8 && hash.iter().all(u8::is_ascii_hexdigit);
        is_hash.then_some(&text[start..=bracket])
    })
}

/// Where the lines begin that are judged again with what follows `text`.
fn context_start(text: &[u8]) -> usize {
    let by_lines = text.rfind_iter("\n").nth(CONTEXT_LINES).map_or(0, |at| at + 1);
    by_lines.max(text.len().saturating_sub(4096))
}

/// How much of `pending` can be judged without seeing more.
fn settled(pending: &[u8]) -> usize {
    let first_line = pending.find_byte(b'\n').unwrap_or(pending.len());
    if first_line > LONGEST_LINE {
        return cut_between_words(&pending[..LONGEST_LINE]);
    }
    // A key, or base64 that is wrapped over lines, is held until its last line has come.
    let lines = &pending[..last_line_start(pending)];
    let lines = &lines[..unfinished_key_start(lines).unwrap_or(lines.len())];
    lines.len() - unfinished_base64_length(lines)
}

fn last_line_start(text: &[u8]) -> usize {
    text.rfind_byte(b'\n').map_or(0, |at| at + 1)
}

fn cut_between_words(line: &[u8]) -> usize {
    let is_in_word = |byte: &u8| byte.is_ascii_graphic() && !b",;<>{}".contains(byte);
    match line.iter().rposition(|byte| !is_in_word(byte)) {
        Some(at) if at > line.len() / 2 => at + 1,
        _ => line.len(),
    }
}

/// The start of the line that opens a private key, if `lines` end inside one.
fn unfinished_key_start(lines: &[u8]) -> Option<usize> {
    let near = lines.len().saturating_sub(16 << 10);
    let last_label =
        near + ["PRIVATE KEY", "Private-Lines"].iter().filter_map(|label| lines[near..].rfind(label)).max()?;
    let (before, after) = lines.split_at(last_label);
    let line_start = last_line_start(before);
    let has_footer = before[line_start..].contains_str("END ") || after.contains_str("Private-MAC");
    let other_lines = after.lines().skip(1).filter(|line| !is_encoded(line, 40)).count();
    if has_footer || other_lines > 6 { None } else { Some(line_start) }
}

/// How many bytes at the end of `lines` are base64 that the next line may continue.
fn unfinished_base64_length(lines: &[u8]) -> usize {
    let from_last = || lines.lines_with_terminator().rev();
    let is_full_line = |line: &&[u8]| is_encoded(line, 60) && line.trim().len().is_multiple_of(4);
    let length = from_last().take_while(is_full_line).map(<[u8]>::len).sum();
    if length > LONGEST_LINE {
        // A long block goes out in whole lines, less the last few.
        return from_last().take(64).map(<[u8]>::len).sum();
    }
    length
}

/// Whether a line, past any line number or quote, is at least `shortest` letters of base64.
fn is_encoded(line: &[u8], shortest: usize) -> bool {
    let letters = line.fields().last().unwrap_or_default().trim_with(|letter| "\"',".contains(letter));
    (shortest..=128).contains(&letters.len())
        && letters.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/\\".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::tests::generated;

    fn redacted(text: &str) -> String {
        Redactor { scanner: &Scanner::default(), is_allowlisted: &|_| false, count: 0 }.text(text)
    }

    #[test]
    fn redacting_twice_changes_nothing_more() {
        let once = redacted(&format!("token = ghp_{} # ours\n", generated(36)));
        assert!(once.starts_with("token = [looselips:redacted:github-") && once.ends_with("] # ours\n"), "{once}");
        assert_eq!(redacted(&once), once);
    }

    #[test]
    fn whole_lines_go_out_at_once_but_a_key_waits_for_its_end() {
        assert_eq!(settled(b"one\ntw"), 4);
        let label = "PRIVATE KEY-----\n";
        let open = format!("one\n-----BEGIN {label}{}\n", generated(64));
        assert_eq!(settled(open.as_bytes()), 4);
        let closed = format!("{open}-----END {label}");
        assert_eq!(settled(closed.as_bytes()), closed.len());
    }

    #[test]
    fn the_explanation_of_a_marker_is_no_marker() {
        assert_eq!(marker_in(EXPLANATION.as_bytes()), None);
    }
}
