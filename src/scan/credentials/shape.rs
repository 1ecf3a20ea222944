//! Matches a vendor's format: fixed text and runs of an alphabet, in sequence.

use std::ops::Range;

use crate::scan::context::{char_before, in_base64, run_end, run_start};
use crate::scan::{Evidence, Hit, random};

#[derive(Debug)]
pub struct Shape {
    pub rule: &'static str,
    pub parts: &'static [Part],
}

#[derive(Debug)]
pub enum Part {
    Literal(&'static [u8]),
    /// `alphabet` has a bit for each ASCII character.
    Run {
        alphabet: u128,
        min: usize,
        max: usize,
    },
}

impl Shape {
    /// The credential whose part number `anchor` stands at `at`.
    pub fn around(&self, text: &[u8], at: usize, anchor: usize) -> Option<Hit> {
        // Most triggers lead nowhere, whatever their neighbours are.
        let end = matches(&self.parts[anchor..], text, at, &|_| true)?;
        let span = self.as_word(text, at, anchor).or_else(|| self.in_binary(text, at..end, anchor))?;
        if in_mangled_symbol(text, span.start) {
            return None;
        }
        Some(Hit::credential(text, span, self.rule, Evidence::Format))
    }

    /// Where this shape ends, if it begins at `start`.
    pub fn end_from(&self, text: &[u8], start: usize) -> Option<usize> {
        matches(self.parts, text, start, &|_| true)
    }

    fn as_word(&self, text: &[u8], at: usize, anchor: usize) -> Option<Range<usize>> {
        let span = self.span_around(text, at, anchor)?;
        let generated = self.without_prefix(&text[span.clone()]);
        if !generated.is_empty() && !self.is_generated(generated) {
            return None;
        }
        // An alphabet with + and / lets a long shape match in the middle of any base64.
        if self.fixed_length() < 6 && (in_base64(text, &span) || in_base64(text, &(span.start..at + 4))) {
            return None;
        }
        Some(span)
    }

    /// Compiled code and databases put a length or the next string right beside a value, so there is no boundary to
    /// go by, and the value has to look more random. `from_anchor` is the longest match from part number `anchor` on.
    fn in_binary(&self, text: &[u8], from_anchor: Range<usize>, anchor: usize) -> Option<Range<usize>> {
        let start = self.starts(text, from_anchor.start, anchor).next()?;
        let span = start..from_anchor.end;
        // A run of varying length may have taken in the strings that follow.
        let shortest: usize = self.parts.iter().map(Part::shortest).sum();
        let certain = &text[start..span.end.min(start + shortest.max(self.fixed_length() + 24))];
        let generated = tail(self.without_prefix(certain));
        if !random::looks_random(generated) || random::is_placeholder(generated) {
            return None;
        }
        let follows_its_length = text[..start].last().is_some_and(|length| usize::from(*length) == span.len());
        let stands_out = follows_its_length || self.is_distinctive();
        (stands_out && !touches_base64(text, &span) && is_binary_around(text, start)).then_some(span)
    }

    /// Whether the fixed text is more than a few letters, which any string may hold.
    fn is_distinctive(&self) -> bool {
        let has_mark = |part: &Part| matches!(part, Part::Literal(text) if !text.iter().all(u8::is_ascii_alphanumeric));
        let has_marks = self.parts.iter().any(has_mark);
        // Base64 of a picture spells any four letters, and then goes on for long enough.
        let fewest = if has_marks { 3 } else { 4 + usize::from(self.parts.iter().any(Part::varies_in_length)) };
        self.fixed_length() >= fewest
    }

    /// The places from which the parts before number `anchor` reach to `at`, earliest first.
    fn starts(&self, text: &[u8], at: usize, anchor: usize) -> impl Iterator<Item = usize> {
        let lead = &self.parts[..anchor];
        let earliest = at.saturating_sub(lead.iter().map(Part::longest).sum());
        (earliest..=at).filter(move |start| matches(lead, &text[..at], *start, &|end| end == at).is_some())
    }

    /// Whether `value` is this shape and no more.
    pub fn is(&self, value: &[u8]) -> bool {
        if matches(self.parts, value, 0, &|end| end == value.len()).is_none() {
            return false;
        }
        let generated = self.without_prefix(value);
        if self.fixed_length() >= 2 { random::could_be_random(generated) } else { random::leans_random(generated) }
    }

    fn span_around(&self, text: &[u8], at: usize, anchor: usize) -> Option<Range<usize>> {
        // Text that nobody writes by chance needs no boundary: it may be glued to a word, or have grown longer.
        let unmistakable = self.is_unmistakable();
        let may_end = |end: usize| unmistakable || !text.get(end).is_some_and(u8::is_ascii_alphanumeric);
        let may_start = |start: usize| {
            unmistakable || !char_before(text, start).is_some_and(|before| before.is_ascii_alphanumeric())
        };
        let end = matches(&self.parts[anchor..], text, at, &may_end)?;
        let start = self.starts(text, at, anchor).find(|start| may_start(*start))?;
        let end = run_end(text, end, 256, |byte| byte.is_ascii_alphanumeric());
        let ends_sentence = self.parts.last().is_some_and(Part::varies_in_length) && text[end - 1] == b'.';
        Some(start..end - usize::from(ends_sentence))
    }

    /// The less a shape says by itself, the more random its value has to look.
    fn is_generated(&self, value: &[u8]) -> bool {
        let says_much = self.fixed_length() >= 5 || !self.parts.iter().any(Part::varies_in_length);
        let is_random =
            if says_much { random::could_be_random(tail(value)) } else { random::looks_random(tail(value)) };
        is_random && !random::is_placeholder(value)
    }

    fn without_prefix<'v>(&self, value: &'v [u8]) -> &'v [u8] {
        match self.parts.first() {
            Some(Part::Literal(prefix)) => value.get(prefix.len()..).unwrap_or_default(),
            _ => value,
        }
    }

    fn fixed_length(&self) -> usize {
        self.parts.iter().filter(|part| matches!(part, Part::Literal(_))).map(Part::longest).sum()
    }

    fn is_unmistakable(&self) -> bool {
        match self.parts {
            [Part::Literal(prefix), Part::Run { min, max, .. }, ..] => {
                let has_long_prefix = prefix.len() >= 7 && *max >= 20;
                let has_long_body = prefix.len() >= 4 && prefix.ends_with(b"_") && *min >= 36;
                has_long_prefix || has_long_body
            }
            _ => false,
        }
    }
}

impl Part {
    fn varies_in_length(&self) -> bool {
        matches!(self, Self::Run { min, max, .. } if min != max)
    }

    fn shortest(&self) -> usize {
        match self {
            Self::Literal(text) => text.len(),
            Self::Run { min, .. } => *min,
        }
    }

    fn longest(&self) -> usize {
        match self {
            Self::Literal(text) => text.len(),
            Self::Run { max, .. } => *max,
        }
    }
}

/// The names that C++ and Rust give to functions hold words, underscores and a hash, as many keys do.
fn in_mangled_symbol(text: &[u8], at: usize) -> bool {
    let start = run_start(text, at, 1024, |byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte));
    ["_ZN", "__ZN", "_RN", "__RN"].iter().any(|prefix| text[start..at].starts_with(prefix.as_bytes()))
}

/// Go and Rust join all of a program's strings, so the nearest byte that is no text may be far away.
fn is_binary_around(text: &[u8], at: usize) -> bool {
    const FAR: usize = 32 * 1024;
    text[at.saturating_sub(FAR)..text.len().min(at + FAR)].contains(&0)
}

/// Programs embed base64, which spells any short prefix sooner or later. It has far more capitals than words do.
fn touches_base64(text: &[u8], span: &Range<usize>) -> bool {
    const SIDE: usize = 32;
    let is_base64 = |side: &[u8]| {
        let capitals = side.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        capitals >= SIDE / 5 && side.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_\n".contains(byte))
    };
    let (before, after) = (text[..span.start].last_chunk::<SIDE>(), text[span.end..].first_chunk::<SIDE>());
    before.into_iter().chain(after).any(|side| is_base64(side))
}

/// Where a format has readable parts, the generated one comes last.
fn tail(value: &[u8]) -> &[u8] {
    &value[value.len().saturating_sub(48)..]
}

/// The furthest end at which `parts` match from `at` and which `may_end` accepts.
fn matches(parts: &[Part], text: &[u8], at: usize, may_end: &dyn Fn(usize) -> bool) -> Option<usize> {
    match parts.split_first() {
        None => may_end(at).then_some(at),
        Some((Part::Literal(fixed), rest)) => {
            if text[at..].starts_with(fixed) {
                matches(rest, text, at + fixed.len(), may_end)
            } else {
                None
            }
        }
        Some((Part::Run { alphabet, min, max }, rest)) => {
            let longest = run_end(text, at, *max, |byte| byte < 128 && alphabet >> byte & 1 == 1);
            (at + min..=longest).rev().find_map(|end| matches(rest, text, end, may_end))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::tests::generated;

    const ANY: Part = Part::Run { alphabet: u128::MAX << b'0', min: 20, max: 20 };

    #[test]
    fn a_short_prefix_needs_word_boundaries_and_a_long_one_does_not() {
        let short = Shape { rule: "a", parts: &[Part::Literal(b"ab-"), ANY] };
        let long = Shape { rule: "a", parts: &[Part::Literal(b"ab-live-"), ANY] };
        let body = generated(20);
        assert!(short.around(format!(" ab-{body} ").as_bytes(), 1, 0).is_some());
        assert!(short.around(format!("xab-{body} ").as_bytes(), 1, 0).is_none());
        assert!(short.around(format!(" ab-{body}x").as_bytes(), 1, 0).is_none());
        assert!(long.around(format!("xab-live-{body}x").as_bytes(), 1, 0).is_some());
        assert!(long.around(format!(" ab-live-{}", "x".repeat(20)).as_bytes(), 1, 0).is_none());
    }

    #[test]
    fn in_binary_data_a_key_needs_no_boundary_unless_it_is_part_of_base64() {
        let shape = Shape { rule: "a", parts: &[Part::Literal(b"ab-"), ANY] };
        let span = |before: &str, body: &str| {
            let text = format!("{before}ab-{body}timeout");
            shape.around(text.as_bytes(), before.len(), 0).map(|hit| hit.span)
        };
        assert_eq!(span("\0x", &generated(20)), Some(2..25));
        assert_eq!(span(" x", &generated(20)), None);
        assert_eq!(span("\0x", "internalserverconfig"), None);
        assert_eq!(span(&format!("\0{}", generated(40)), &generated(20)), None);
    }
}
