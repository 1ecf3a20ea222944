//! curl's own globs in URLs and upload names: `{a,b}`, `[a-z]` and `[01-20:2]`.

use bstr::ByteSlice;

use crate::sys::text::{parsed, utf8};

const MOST_NAMES: usize = 10_000;

/// Every name that `pattern` stands for, unless there are too many to look at.
pub fn expand(pattern: &[u8]) -> Option<Vec<Vec<u8>>> {
    let (mut names, mut rest) = (vec![Vec::new()], pattern);
    while !rest.is_empty() {
        let (choices, after) = first_part(rest);
        if names.len() * choices.len() > MOST_NAMES || names.len() * pattern.len() > 1 << 24 {
            return None;
        }
        names = each_with_each(names, &choices);
        rest = after;
    }
    Some(names)
}

/// What the beginning of `pattern` may stand for, and the rest of the pattern.
fn first_part(pattern: &[u8]) -> (Vec<Vec<u8>>, &[u8]) {
    if let [b'\\', plain @ (b'{' | b'}' | b'[' | b']'), after @ ..] = pattern {
        return (vec![vec![*plain]], after);
    }
    if let Some(inside) = pattern.strip_prefix(b"{")
        && let Some((list, after)) = inside.split_once_str("}")
    {
        return (list.split_str(",").map(<[u8]>::to_vec).collect(), after);
    }
    if let Some(inside) = pattern.strip_prefix(b"[")
        && let Some((span, after)) = inside.split_once_str("]")
        && let Some(choices) = range(span)
    {
        return (choices, after);
    }
    let next_special = pattern[1..].find_byteset(b"\\{[").map_or(pattern.len(), |at| at + 1);
    let (plain, after) = pattern.split_at(next_special);
    (vec![plain.to_vec()], after)
}

fn each_with_each(mut names: Vec<Vec<u8>>, endings: &[Vec<u8>]) -> Vec<Vec<u8>> {
    // Plain text is added in place, so that a long pattern is not copied again for each of its parts.
    if let [only] = endings {
        names.iter_mut().for_each(|name| name.extend(only));
        return names;
    }
    let mut longer = Vec::new();
    for name in &names {
        longer.extend(endings.iter().map(|ending| [&name[..], ending].concat()));
    }
    longer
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

#[cfg(test)]
mod tests {
    use super::*;

    fn names(pattern: &str) -> Option<String> {
        Some(expand(pattern.as_bytes())?.join(&b' ').to_str_lossy().into_owned())
    }

    #[test]
    fn lists_and_ranges_multiply_and_anything_else_is_plain() {
        assert_eq!(names("{a,b}-[08-10:2]").unwrap(), "a-08 a-10 b-08 b-10");
        assert_eq!(names(r"\{a\}[::1]{").unwrap(), "{a}[::1]{");
    }

    #[test]
    fn too_many_names_are_not_listed_in_part() {
        assert_eq!(names("[1-99999999999]"), None);
    }
}
