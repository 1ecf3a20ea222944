//! Replaces credentials in what is on its way to a model. Private terms stay: the model is meant to work with them.

use std::io::{self, Read, Write};

use bstr::ByteSlice;
use serde_json::Value;

use crate::model::finding::{Finding, Fingerprint};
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
    pub excuses: &'a dyn Fn(&Finding) -> bool,
    pub count: usize,
}

impl Redactor<'_> {
    /// Copies `input` a line at a time, as the lines come. Only the lines of a private key wait for their end.
    pub fn stream(&mut self, input: &mut dyn Read, output: &mut dyn Write) -> io::Result<()> {
        // The first `written` bytes of the window have gone out, and stay as context.
        let (mut window, mut written, mut buffer) = (Vec::new(), 0, vec![0; 128 << 10]);
        loop {
            let read = input.read(&mut buffer)?;
            window.extend_from_slice(&buffer[..read]);
            while let end = if read == 0 { window.len() } else { written + settled(&window[written..]) }
                && end > written
            {
                output.write_all(&self.replace(&window[..end], written))?;
                let context = window[..end]
                    .rfind_iter("\n")
                    .nth(CONTEXT_LINES)
                    .map_or(0, |at| at + 1)
                    .max(end.saturating_sub(4096));
                window.drain(..context);
                written = end - context;
            }
            output.flush()?;
            if read == 0 {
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
        match value {
            _ if is_media => {}
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => {
                for (name, member) in members {
                    // The name of a field may be all that gives its value away.
                    match member.as_str().filter(|text| text.len() < 4096 && !text.contains(char::is_whitespace)) {
                        Some(text) => {
                            let named = format!("{name}: {text}");
                            *member = self.replace(named.as_bytes(), name.len() + 2).to_str_lossy().into();
                        }
                        None => self.value(member),
                    }
                }
            }
            _ => {}
        }
    }

    /// `text` from `from` on, with its credentials replaced.
    fn replace(&mut self, text: &[u8], from: usize) -> Vec<u8> {
        let (mut redacted, mut copied) = (Vec::with_capacity(text.len() - from), from);
        for Hit { span, what, value } in self.scanner.hits(text, "") {
            let What::Credential { rule, .. } = what else { continue };
            let finding = Finding {
                fingerprint: Fingerprint::of(&value),
                ..Finding::new(crate::model::finding::Kind::Credential, &rule, String::new(), Default::default())
            };
            if span.end <= copied
                || span.start < from
                || (self.excuses)(&finding)
                || marker_in(&text[span.start.saturating_sub(40)..text.len().min(span.end + 1)])
                    .is_some_and(|marker| marker.contains_str(&value))
            {
                continue;
            }
            if span.start >= copied {
                let name: String = rule
                    .split(' ')
                    .next()
                    .unwrap_or_default()
                    .chars()
                    .filter(|letter| letter.is_ascii_alphanumeric() || "_-".contains(*letter))
                    .collect();
                redacted.extend_from_slice(&text[copied..span.start]);
                redacted.extend(format!("{MARKER_START}{name}:{}]", &finding.fingerprint.to_string()[..8]).bytes());
                self.count += 1;
            }
            copied = span.end;
        }
        redacted.extend_from_slice(&text[copied..]);
        redacted
    }
}

/// The first of our markers in `text`.
pub fn marker_in(text: &[u8]) -> Option<&[u8]> {
    text.find_iter(MARKER_START).find_map(|start| {
        let marker = &text[start..=start + text[start..].iter().take(120).position(|byte| *byte == b']')?];
        let hash = marker[..marker.len() - 1].rsplit_str(":").next()?;
        (hash.len() == 8 && hash.iter().all(u8::is_ascii_hexdigit)).then_some(marker)
    })
}

/// How much of `pending` can be judged without seeing more.
fn settled(pending: &[u8]) -> usize {
    let first_line = pending.find_byte(b'\n').unwrap_or(pending.len());
    if first_line > LONGEST_LINE {
        let is_word = |byte: &u8| byte.is_ascii_graphic() && !b",;<>{}".contains(byte);
        return pending[..LONGEST_LINE]
            .iter()
            .rposition(|byte| !is_word(byte))
            .filter(|at| *at > LONGEST_LINE / 2)
            .map_or(LONGEST_LINE, |at| at + 1);
    }
    let mut end = pending.rfind_byte(b'\n').map_or(0, |at| at + 1);
    // A key, or base64 that is wrapped over lines, is held until its last line has come.
    let near = end.saturating_sub(16 << 10);
    if let Some(begin) = ["PRIVATE KEY", "Private-Lines"]
        .iter()
        .filter_map(|mark| pending[near..end].rfind(mark))
        .max()
        .map(|at| near + at)
    {
        let (line_start, after) = (pending[..begin].rfind_byte(b'\n').map_or(0, |at| at + 1), &pending[begin..end]);
        let has_ended = pending[line_start..begin].contains_str("END ")
            || after.contains_str("Private-MAC")
            || after.lines().skip(1).filter(|line| !is_encoded(line, 40)).count() > 6;
        end = if has_ended { end } else { line_start };
    }
    let held: usize = pending[..end]
        .lines_with_terminator()
        .rev()
        .take_while(|line| is_encoded(line, 60) && line.trim().len() % 4 == 0)
        .map(<[u8]>::len)
        .sum();
    // A long block goes out in whole lines, less the last few, which the next may continue.
    end - if held > LONGEST_LINE {
        pending[..end].lines_with_terminator().rev().take(64).map(<[u8]>::len).sum()
    } else {
        held
    }
}

/// Whether a line, past any line number or quote, is at least `shortest` letters of base64.
fn is_encoded(line: &[u8], shortest: usize) -> bool {
    let letters = line.fields().last().unwrap_or_default().trim_with(|letter| "\"',".contains(letter));
    (shortest..=128).contains(&letters.len())
        && letters.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/\\".contains(byte))
}
