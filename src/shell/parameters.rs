//! The operators of `${name…}` that cut or change a value.

use bstr::ByteSlice;

use super::Value;
use super::fields::fits;
use crate::sys::text::parsed;

/// A longer value is not tried against a pattern at each of its lengths.
const LONGEST_TRIMMED: usize = 1024;

/// `value` after `operator`, which is such as `%%`. What is not followed is only known to be made from both.
pub fn changed(value: &Value, operator: &str, operand: &Value, pattern: &str) -> Value {
    let exact = value.known().zip(operand.known()).and_then(|(text, operand)| match (operator, operand) {
        ("#" | "##" | "%" | "%%", _) if text.len() <= LONGEST_TRIMMED && pattern.len() <= 64 => {
            Some(trimmed(text, operator, pattern).to_vec())
        }

        (":", range) if text.is_ascii() => slice(text, range).map(<[u8]>::to_vec),
        _ => None,
    });
    exact.map_or_else(|| Value::made_from([value, operand]), |text| Value::from(&text))
}

/// `offset` or `offset:length`.
pub fn slice<'i, T>(items: &'i [T], range: &[u8]) -> Option<&'i [T]> {
    let (offset, length) = match range.split_once_str(":") {
        Some((offset, length)) => (offset, parsed(length)?),
        None => (range, usize::MAX),
    };
    let rest = items.get(parsed::<usize>(offset)?..).unwrap_or_default();
    Some(&rest[..length.min(rest.len())])
}

fn trimmed<'t>(text: &'t [u8], operator: &str, pattern: &str) -> &'t [u8] {
    let (fits, mut cuts) = (fits(pattern), Vec::from_iter(0..=text.len()));
    if matches!(operator, "##" | "%") {
        cuts.reverse();
    }
    for (head, tail) in cuts.into_iter().map(|at| text.split_at(at)) {
        let (gone, kept) = if operator.starts_with('#') { (head, tail) } else { (tail, head) };
        if fits(gone) {
            return kept;
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_cut_exactly_or_becomes_unknown() {
        let cut =
            |operator, operand: &str| changed(&"a/b.tar.gz".into(), operator, &operand.into(), operand).to_string();
        assert_eq!(
            [cut("%", ".*"), cut("%%", ".*"), cut("##", "*/"), cut(":", "2:1")],
            ["a/b.tar", "a/b", "b.tar.gz", "b"]
        );
        assert_eq!([cut(":", "h"), cut("//", "?/x")], ["…", "…"]);
    }
}
