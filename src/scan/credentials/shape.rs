//! Matches a vendor's format: fixed text and runs of an alphabet, in sequence.

use crate::scan::context::{char_before, in_base64, run_end};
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
        let (lead, rest) = self.parts.split_at(anchor);
        // Text that nobody writes by chance needs no boundary: it may be glued to a word, or have grown longer.
        let unmistakable = self.is_unmistakable();
        let is_alphanumeric = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let end = matches(rest, text, at, &|end| unmistakable || !is_alphanumeric(end))?;
        let longest_lead = lead.iter().map(Part::longest).sum::<usize>();
        let start = (at.saturating_sub(longest_lead)..=at).find(|start| {
            let glued = char_before(text, *start).is_some_and(|before| before.is_ascii_alphanumeric());
            (unmistakable || !glued) && matches(lead, &text[..at], *start, &|end| end == at).is_some()
        })?;
        let mut end = run_end(text, end, 256, |byte| byte.is_ascii_alphanumeric());
        if matches!(self.parts.last(), Some(Part::Run { min, max, .. }) if min != max) && text[end - 1] == b'.' {
            end -= 1;
        }
        let generated = self.without_prefix(&text[start..end]);
        let has_one_length = self.parts.iter().all(|part| !matches!(part, Part::Run { min, max, .. } if min != max));
        let is_random =
            if self.fixed_length() >= 5 || has_one_length { random::could_be_random } else { random::looks_random };
        let is_real = generated.is_empty() || is_random(tail(generated)) && !random::is_placeholder(generated);
        // An alphabet with + and / lets a long shape match in the middle of any base64.
        let amid_base64 =
            self.fixed_length() < 6 && (in_base64(text, &(start..end)) || in_base64(text, &(start..at + 4)));
        (is_real && !amid_base64).then(|| Hit::credential(text, start..end, self.rule, Evidence::Format))
    }

    /// Whether `value` is this shape and no more.
    pub fn is(&self, value: &[u8]) -> bool {
        let generated = self.without_prefix(value);
        matches(self.parts, value, 0, &|end| end == value.len()).is_some()
            && if self.fixed_length() >= 2 {
                random::could_be_random(generated)
            } else {
                random::leans_random(generated)
            }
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
                prefix.len() >= 7 && *max >= 20 || prefix.len() >= 4 && prefix.ends_with(b"_") && *min >= 36
            }
            _ => false,
        }
    }
}

impl Part {
    fn longest(&self) -> usize {
        match self {
            Self::Literal(text) => text.len(),
            Self::Run { max, .. } => *max,
        }
    }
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
            text[at..].starts_with(fixed).then(|| matches(rest, text, at + fixed.len(), may_end))?
        }
        Some((Part::Run { alphabet, min, max }, rest)) => {
            let longest = run_end(text, at, *max, |byte| byte < 128 && alphabet >> byte & 1 == 1);
            (at + min..=longest).rev().find_map(|end| matches(rest, text, end, may_end))
        }
    }
}
