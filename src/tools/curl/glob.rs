//! curl's own globs in URLs and upload names: `{a,b}`, `[a-z]` and `[01-20:2]`.

use bstr::ByteSlice;

use crate::sys::text::{parsed, utf8};

const MOST_NAMES: usize = 10_000;

/// Every name that `pattern` stands for, unless there are too many to look at.
pub fn expand(pattern: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut names, mut rest) = (vec![Vec::new()], pattern);
    while !rest.is_empty() {
        let (choices, after) = match rest {
            [b'\\', plain @ (b'{' | b'}' | b'[' | b']'), after @ ..] => (vec![vec![*plain]], after),
            [b'{', inside @ ..] if let Some((list, after)) = inside.split_once_str("}") => {
                (list.split_str(",").map(<[u8]>::to_vec).collect(), after)
            }
            [b'[', inside @ ..]
                if let Some((span, after)) = inside.split_once_str("]")
                    && let Some(choices) = range(span) =>
            {
                (choices, after)
            }
            _ => {
                let plain = 1 + rest[1..].find_byteset(b"\\{[").unwrap_or(rest.len() - 1);
                (vec![rest[..plain].to_vec()], &rest[plain..])
            }
        };
        if names.len() * choices.len() > MOST_NAMES || names.len() * pattern.len() > 1 << 24 {
            return None;
        }
        match &choices[..] {
            [only] => names.iter_mut().for_each(|name| name.extend(only)),
            _ => {
                names = names
                    .iter()
                    .flat_map(|name| choices.iter().map(move |choice| [&name[..], choice].concat()))
                    .collect()
            }
        }
        rest = after;
    }
    Some(names)
}

fn range(span: &[u8]) -> Option<Vec<Vec<u8>>> {
    let span = utf8(span)?;
    let (span, step) = span.split_once(':').unwrap_or((span, "1"));
    let step = parsed::<std::num::NonZeroUsize>(step)?.get();
    let (first, last) = span.split_once('-')?;
    if let (&[first], &[last]) = (first.as_bytes(), last.as_bytes()) {
        return Some((first..=last).step_by(step).map(|letter| vec![letter]).collect());
    }
    let width = if first.starts_with('0') { first.len() } else { 0 };
    let numbers = (parsed::<u64>(first)?..=parsed(last)?).step_by(step).take(MOST_NAMES + 1);
    Some(numbers.map(|number| format!("{number:0width$}", width = width.min(32)).into_bytes()).collect())
}
