//! Email addresses, and which of them are no person's.

use std::ops::Range;

use bstr::ByteSlice;

use crate::model::rules::people;
use crate::scan::context::{run_end, run_start};

/// The address around the `@` at `at`.
pub fn around(text: &[u8], at: usize) -> Option<Range<usize>> {
    let in_domain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-');
    let in_mailbox = |byte: u8| in_domain(byte) || matches!(byte, b'_' | b'+') || byte >= 0x80;
    // Most are decorators, tags in comments and scopes of packages.
    if !text[..at].last().copied().is_some_and(in_mailbox) {
        return None;
    }
    let domain = text[at + 1..run_end(text, at + 1, 100, in_domain)].trim_end_with(|last| matches!(last, '.' | '-'));
    let (host, ending) = domain.rfind_byte(b'.').map(|dot| (&domain[..dot], &domain[dot + 1..]))?;
    if host.is_empty() || ending.len() < 2 || !ending.iter().all(u8::is_ascii_alphabetic) {
        return None;
    }
    let mut start = run_start(text, at, 64, in_mailbox);
    if text[..start].ends_with(b"\\") && matches!(text[start], b'n' | b't') {
        start += 1;
    }
    // A diff's marks are no part of it.
    start = run_end(text, start, 2, |byte| matches!(byte, b'+' | b'-'));
    let end = at + 1 + domain.len();
    let is_in_path = text[..start].ends_with(b"/") || text[end..].starts_with(b"/");
    (start < at && !is_in_path).then_some(start..end)
}

/// Whether it is written as credits and mail headers have it: `Name <address>`, or with other brackets.
pub fn is_bracketed(text: &[u8], span: &Range<usize>) -> bool {
    let (before, after) = (&text[..span.start], &text[span.end..]);
    matches!((before.last(), after.first()), (Some(b'<'), Some(b'>')) | (Some(b'('), Some(b')')))
        || before.ends_with(b"&lt;")
}

/// Whether an address, in lower case, is reserved for examples, is a stand-in, or is an office's.
pub fn is_no_persons(address: &str) -> bool {
    let Some((mailbox, domain)) = address.split_once('@') else { return true };
    let stem = mailbox.trim_end_matches(|last: char| last.is_ascii_digit() || "._-+".contains(last));
    let mut labels = domain.split('.');
    labels.next_back().is_some_and(|ending| people::RESERVED_ENDINGS.has(ending))
        || labels.any(|label| label == "example" || label == "noreply")
        || people::PLACEHOLDER_DOMAINS.has(domain)
        || people::PLACEHOLDERS.has(stem)
        || people::ROLE_MAILBOXES.has(stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Option<&str> {
        around(text.as_bytes(), text.find('@')?).map(|span| &text[span])
    }

    #[test]
    fn an_address_is_told_from_a_version_a_decorator_and_a_login() {
        assert_eq!(found(r"to\nines@mailbox.org."), Some("ines@mailbox.org"));
        assert_eq!(["react@18.2.0", " @app.route", "ssh://me@box.org/a", "@"].map(found), [None; 4]);
    }

    #[test]
    fn reserved_domains_stand_ins_and_offices_are_no_persons() {
        assert!(["ines@example.org", "ines@a.test", "user12@gmail.com", "info@a.org"].into_iter().all(is_no_persons));
        assert!(!["ines@mailbox.org", "83712946@qq.com"].into_iter().any(is_no_persons));
    }
}
