//! The plainest uses of the filters that pick fields. Each gives nothing for any other use.

use bstr::ByteSlice;
use serde_json::Value;

use super::filters::{Dialect, regex_of, translated};

pub fn cut(text: &[u8], separator: Option<&[u8]>, list: &[u8]) -> Option<Vec<u8>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse::<usize>().ok()?..=if last.is_empty() { usize::MAX } else { last.parse().ok()? })
    };
    let ranges: Vec<_> = list.to_str().ok()?.split(',').take(100).map(range).collect::<Option<_>>()?;
    let separator = Some(separator.unwrap_or(b"\t")).filter(|separator| separator.len() == 1)?;
    let picked = |line: &[u8]| {
        let fields = (1..).zip(line.split_str(separator));
        let is_kept = |number| !line.contains_str(separator) || ranges.iter().any(|range| range.contains(&number));
        let kept: Vec<_> = fields.filter(|(number, _)| is_kept(*number)).map(|(_, field)| field).collect();
        [kept.join(separator), b"\n".into()].concat()
    };
    Some(text.lines().flat_map(picked).collect())
}

/// `{print $2, $1}`, alone or after `/pattern/`, `NR==2` or `NR>1`.
pub fn awk(text: &[u8], separator: Option<&[u8]>, script: &str) -> Option<Vec<u8>> {
    let (condition, action) = script.strip_suffix('}')?.rsplit_once('{')?;
    let columns = action.trim().trim_end_matches(';').strip_prefix("print")?.split(',').take(20);
    let columns: Vec<usize> =
        columns.map(|column| column.trim().strip_prefix('$')?.parse().ok()).collect::<Option<_>>()?;
    let (numbers, pattern) = match condition.trim().strip_prefix('/') {
        Some(pattern) => (
            1..=usize::MAX,
            Some(regex_of(
                &translated(pattern.strip_suffix('/').filter(|pattern| !pattern.contains('/'))?, Dialect::Extended)?,
                false,
            )?),
        ),
        None => match &*condition.replace(' ', "") {
            "" => (1..=usize::MAX, None),
            test if let Some(number) = test.strip_prefix("NR==") => (number.parse().ok()?..=number.parse().ok()?, None),
            test => (test.strip_prefix("NR>")?.parse::<usize>().ok()?.checked_add(1)?..=usize::MAX, None),
        },
    };
    if separator.is_some_and(|separator| separator.len() != 1 || separator == b" ") {
        return None;
    }
    let picked = |line: &[u8]| {
        let mut fields = vec![line];
        match separator {
            Some(separator) => fields.extend(line.split_str(separator)),
            None => fields.extend(line.fields_with(|letter| letter == ' ' || letter == '\t')),
        }
        let kept: Vec<_> = columns.iter().map(|column| fields.get(*column).copied().unwrap_or_default()).collect();
        [kept.join(&b' '), b"\n".into()].concat()
    };
    let is_chosen = |(number, line): &(usize, &[u8])| {
        numbers.contains(number) && pattern.as_ref().is_none_or(|pattern| pattern.is_match(line))
    };
    Some((1..).zip(text.lines()).filter(is_chosen).flat_map(|(_, line)| picked(line)).collect())
}

/// A path such as `.rows[0].name` or `.rows[].name`.
pub fn jq(text: &[u8], path: &str, is_raw: bool) -> Option<Vec<u8>> {
    let json: Value = serde_json::from_slice(text).ok().filter(|_| path.starts_with('.') && !path.contains(".."))?;
    let mut found = vec![&json];
    for step in path.split(['.', '[']).filter(|step| !step.is_empty()) {
        let is_name = step.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        found = match step.strip_suffix(']') {
            Some("") => {
                found.into_iter().map(Value::as_array).collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()
            }
            Some(index) => {
                found.into_iter().map(|list| list.get(index.parse::<usize>().ok()?)).collect::<Option<_>>()?
            }
            None => found.into_iter().map(|object| object.get(step).filter(|_| is_name)).collect::<Option<_>>()?,
        };
    }
    // Other values may not be printed digit for digit.
    let line = |value: &Value| match value {
        Value::String(text) if is_raw => Some(format!("{text}\n")),
        _ => (value.is_string() || value.is_i64() || value.is_boolean()).then(|| format!("{value}\n")),
    };
    found.into_iter().map(line).collect::<Option<String>>().map(Into::into)
}
