//! Edits the list `hooks.pre_tool_call` by its lines, since no YAML library keeps comments. The result is parsed again,
//! to be sure that nothing else has changed.

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::sys::errors::Harmless;

const KEYS: [&str; 2] = ["hooks", "pre_tool_call"];

pub fn parse(text: &str) -> anyhow::Result<Value> {
    Ok(serde_saphyr::from_str::<Option<Value>>(text).context("it does not parse")?.unwrap_or_default())
}

pub fn hooks(text: &str) -> anyhow::Result<Vec<Value>> {
    Ok(parse(text)?[KEYS[0]][KEYS[1]].as_array().cloned().unwrap_or_default())
}

/// `text` less the items whose command `goes`, and with `added` first. A list that is left empty goes too, with its
/// keys as far as `original` lacks them.
pub fn edited(text: &str, goes: &dyn Fn(&str) -> bool, added: &[String], original: &str) -> anyhow::Result<String> {
    let is_going = |item: &Value| item["command"].as_str().is_some_and(goes);
    let kept = hooks(text)?.into_iter().filter(|item| !is_going(item));
    let wanted: Vec<Value> = added.iter().map(|item| parse(item)).chain(kept.map(Ok)).collect::<anyhow::Result<_>>()?;
    if wanted == hooks(text)? {
        return Ok(text.into());
    }
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let (key_lines, depth) = open_list(&mut lines);
    let mut at = key_lines[1] + 1;
    while let Some(start) =
        (at..lines.len()).find(|at| is_content(&lines[*at])).filter(|at| begins_item(&lines[*at], depth))
    {
        at = (start + 1..lines.len())
            .find(|at| is_content(&lines[*at]) && indent(&lines[*at]) <= depth)
            .unwrap_or(lines.len());
        let end = (start..at).rfind(|at| is_content(&lines[*at])).unwrap_or(start) + 1;
        let item =
            parse(&lines[start..end].join("\n")).ok_because("the outcome is compared with what is wanted, below");
        if item.is_some_and(|list| is_going(&list[0])) {
            lines.drain(start..end);
            at = start;
        }
    }
    lines.splice(key_lines[1] + 1..key_lines[1] + 1, added.iter().map(|item| format!("{}- {item}", " ".repeat(depth))));
    let (before, original) = (parse(text)?, parse(original)?);
    if wanted.is_empty() && original[KEYS[0]].get(KEYS[1]).is_none() {
        lines.remove(key_lines[1]);
        if original.get(KEYS[0]).is_none() && before[KEYS[0]].as_object().is_some_and(|hooks| hooks.len() == 1) {
            lines.remove(key_lines[0]);
        }
    }
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edited: String = lines.iter().flat_map(|line| [line, line_break]).collect();
    let after = parse(&edited).ok_because("an edit that breaks the file is refused just below");
    let is_kept = after.is_some_and(|after| rest_of(after) == rest_of(before));
    ensure!(
        is_kept && hooks(&edited)? == wanted,
        "its hooks are written in a way that cannot be edited safely; {}",
        added.first().map_or("take ours out by hand".into(), |item| format!("add this to hooks.pre_tool_call: {item}"))
    );
    Ok(edited)
}

/// Makes the keys that are missing. Returns their lines, and how far the list's items are indented.
fn open_list(lines: &mut Vec<String>) -> ([usize; 2], usize) {
    let (mut at, mut depth) = (0, 0);
    let key_lines = KEYS.map(|key| {
        let key = format!("{key}:");
        let mut within =
            (at..lines.len()).filter(|at| is_content(&lines[*at])).take_while(|at| indent(&lines[*at]) >= depth);
        let found = within.find(|at| indent(&lines[*at]) == depth && lines[*at].trim_start().starts_with(&key));
        let number = found.unwrap_or(if depth == 0 { lines.len() } else { at });
        match found {
            Some(_) => {
                let opened = |line: String, empty: &&str| line.replacen(&format!("{key}{empty}"), &key, 1);
                lines[number] = [" {}", " []", " null"].iter().fold(lines[number].clone(), opened)
            }
            None => lines.insert(number, format!("{}{key}", " ".repeat(depth))),
        }
        at = number + 1;
        let child = lines[at..]
            .iter()
            .find(|line| is_content(line))
            .filter(|line| indent(line) > depth || begins_item(line, depth));
        depth = child.map_or(depth + 2, |line| indent(line));
        number
    });
    (key_lines, depth)
}

/// Each setting but the list, with the other hooks one by one.
fn rest_of(config: Value) -> Vec<(String, Value)> {
    let members = |value: Value| if let Value::Object(members) = value { Vec::from_iter(members) } else { Vec::new() };
    let opened = members(config)
        .into_iter()
        .flat_map(|(key, value)| if key == KEYS[0] { members(value) } else { vec![(key, value)] });
    opened.filter(|(key, _)| key != KEYS[1]).collect()
}

fn begins_item(line: &str, depth: usize) -> bool {
    indent(line) == depth && line.trim_start().starts_with('-')
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}
