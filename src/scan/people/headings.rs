//! What the first lines of a text or a table say about values that show nothing by themselves.

use bstr::ByteSlice;

use super::anchors::Anchor;
use super::region::Headers;
use super::{FEWEST_PEOPLE, Field, LEAD_IN, LEAD_OUT, cells, labels, names, streets, words};
use crate::model::rules::people;

/// Names and streets have no anchor, so a table of those alone is known by how the text begins.
pub fn is_mailing_list(text: &[u8]) -> bool {
    let head = &text[..text.len().min(LEAD_OUT)];
    let Some(end) = memchr::memchr(b'\n', head) else { return false };
    let is_comment_or_markup = b"#/*<{[".contains(&text[0]);
    !is_comment_or_markup && (has_name_and_street_headers(&head[..end], &text[end..]) || begins_with_label(head))
}

fn has_name_and_street_headers(line: &[u8], rows: &[u8]) -> bool {
    let has_house_number = || rows.iter().take(LEAD_IN).any(u8::is_ascii_digit);
    if line.find_byteset(b",;|\t").is_none() || !has_house_number() {
        return false;
    }
    let headers = Headers::within(line, 0..line.len());
    headers.has_name() && headers.has(Field::StreetAddress)
}

/// Whether a street follows a full name, on the same line or the next.
fn begins_with_label(head: &[u8]) -> bool {
    if !labels::may_be_plain_text(head) {
        return false;
    }
    let cells = cells::within(head, 0..head.len());
    let cell = |index: usize| head[cells[index].clone()].to_str_lossy();
    (1..cells.len()).any(|index| {
        // In France, a comma follows the house number.
        let with_next = &head[cells[index].start..cells.get(index + 1).unwrap_or(&cells[index]).end];
        let is_street = streets::is_address(&cell(index)) || streets::is_address(&with_next.to_str_lossy());
        is_street && names::at_start_of(&cell(index - 1)).is_some_and(|name| name.is_full)
    })
}

/// "Contact" may head names, emails or phones. It is taken for phones if there are digits that would do as such.
pub fn has_phones_as_contacts(text: &[u8], anchors: &[Anchor]) -> bool {
    let mut phones = anchors.iter().filter(|anchor| may_be_phone(&text[anchor.span.clone()]));
    if phones.nth(FEWEST_PEOPLE - 1).is_none() {
        return false;
    }
    let first = &anchors[0].span;
    let head = &text[first.start.saturating_sub(LEAD_IN)..text.len().min(first.end + LEAD_OUT)];
    let has_word = head.contains_str("onta") || head.contains_str("ONTA");
    has_word && cells::within(head, 0..head.len()).into_iter().any(|cell| is_contact_header(&head[cell].to_str_lossy()))
}

/// Ten digits that begin with 1 are a Unix time.
fn may_be_phone(number: &[u8]) -> bool {
    matches!((number.len(), number[0]), (9 | 10, b'0' | b'2'..=b'9') | (11 | 12, _))
        && number.iter().all(u8::is_ascii_digit)
}

pub fn is_contact_header(cell: &str) -> bool {
    let says_nothing = |word: &String| people::QUALIFIERS.has(word) || matches!(word.as_str(), "info" | "details");
    let mut telling = words::of(cell).map(words::folded).filter(|word| !says_nothing(word));
    telling.next().is_some_and(|word| people::CONTACT_HEADERS.has(word)) && telling.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contact_header_says_nothing_more() {
        assert!(
            ["Contact", "CONTACT #", "Emergency contact", "contact_info", "Kontakt"].into_iter().all(is_contact_header)
        );
        assert!(!["Contact ID", "contact_count", "Contact us", "Container"].into_iter().any(is_contact_header));
    }
}
