//! Tells customers from authors. Both are written `Name <address>`, and a review has an "author" too.

use bstr::ByteSlice;

use super::anchors::Anchor;
use super::{Field, words};
use crate::model::rules::{Words, people};

/// How many of the first rows are looked at.
const SAMPLE: usize = 8;
/// In bytes, on each side of an email.
const REACH: usize = 80;
/// In bytes: a heading, and what a row has before its email.
const LEAD_IN: usize = 400;

/// Whether the heading over these emails, or row after row, says that they are customers'.
pub fn are_listed(text: &[u8], anchors: &[Anchor]) -> bool {
    let emails: Vec<&Anchor> = anchors.iter().filter(|anchor| anchor.field == Field::Email).take(SAMPLE).collect();
    let Some(first) = emails.first() else { return false };
    if heading_before(text, first.span.start).is_some_and(|heading| has_word(heading, &people::CUSTOMER_HEADINGS)) {
        return true;
    }
    emails.len() == SAMPLE && emails.iter().all(|email| is_in_dealing(text, email))
}

/// The last line with text before the one at `at`, if it is a title or a row of headers.
fn heading_before(text: &[u8], at: usize) -> Option<&[u8]> {
    let (earlier, _) = text[at.saturating_sub(LEAD_IN)..at].rsplit_once_str("\n")?;
    let line = earlier.lines().rev().find(|line| line.iter().any(u8::is_ascii_alphabetic))?.trim_ascii();
    let is_title =
        line.len() <= REACH && (line.starts_with(b"#") || line.ends_with(b":") || line.fields().count() == 1);
    let mut cells = line.split(|byte| b",;|\t".contains(byte));
    let has_headers = cells.any(|cell| Field::of_header(&cell.to_str_lossy()) == Some(Field::Email));
    (is_title || has_headers).then_some(line)
}

/// As in "Sent receipt to", but not in "Fix the receipt, sent by".
fn is_in_dealing(text: &[u8], email: &Anchor) -> bool {
    let before = &text[email.span.start.saturating_sub(REACH)..email.span.start];
    let after = &text[email.span.end..text.len().min(email.span.end + REACH)];
    let line_before = before.rsplit_str("\n").next().unwrap_or(before);
    let line_after = after.split_str("\n").next().unwrap_or(after);
    let is_credited = line_before.contains_str(" by ") || line_before.to_ascii_lowercase().contains_str("thanks");
    !is_credited && (has_word(line_before, &people::DEALINGS) || has_word(line_after, &people::DEALINGS))
}

fn has_word(text: &[u8], list: &Words) -> bool {
    words::of(&text.to_str_lossy()).any(|word| list.has(word.to_ascii_lowercase()))
}
