//! Edits the list `hooks.pre_tool_call` by its lines, since no YAML library keeps comments. The result is parsed again,
//! to be sure that nothing else has changed.

use anyhow::bail;
use serde_json::Value;

use super::handlers::{self, Picker, is_predecessor};
use crate::hook::hosts::wiring::{is_wired, parse_yaml, yaml_hooks};
use crate::sys::errors::Harmless;

const OUTER: &str = "hooks";
const INNER: &str = "pre_tool_call";

/// The line of a key, and how far what belongs to the key is indented.
#[derive(Clone, Copy)]
struct Key {
    line: usize,
    inner_indent: usize,
}

/// `text` without our hook, and with any of `original` that it replaced.
pub fn unwired(text: &str, original: &str) -> anyhow::Result<String> {
    let replaced = yaml_hooks(original)?.into_iter().filter(|item| handlers::runs(item, &is_predecessor));
    let replaced: Vec<String> = replaced.map(|item| item.to_string()).collect();
    let goes = |command: &str| is_wired(command) || (!replaced.is_empty() && is_predecessor(command));
    edited(text, &goes, &replaced, original)
}

/// `text` less the items whose command `goes`, and with `added` first. A list that is left empty goes too, with its
/// keys as far as `original` lacks them.
pub fn edited(text: &str, goes: Picker, added: &[String], original: &str) -> anyhow::Result<String> {
    let is_going = |item: &Value| item["command"].as_str().is_some_and(goes);
    let mut wanted: Vec<Value> = added.iter().map(|item| parse_yaml(item)).collect::<anyhow::Result<_>>()?;
    wanted.extend(yaml_hooks(text)?.into_iter().filter(|item| !is_going(item)));
    if wanted == yaml_hooks(text)? {
        return Ok(text.into());
    }

    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let outer = open_key(&mut lines, OUTER, 0, 0);
    let list = open_key(&mut lines, INNER, outer.line + 1, outer.inner_indent);
    remove_items(&mut lines, list, is_going);
    let new_lines = added.iter().map(|item| format!("{}- {item}", " ".repeat(list.inner_indent)));
    lines.splice(list.line + 1..list.line + 1, new_lines);
    let (before, original) = (parse_yaml(text)?, parse_yaml(original)?);
    if wanted.is_empty() && original[OUTER].get(INNER).is_none() {
        lines.remove(list.line);
        if original.get(OUTER).is_none() && before[OUTER].as_object().is_some_and(|hooks| hooks.len() == 1) {
            lines.remove(outer.line);
        }
    }

    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edited: String = lines.iter().flat_map(|line| [line, line_break]).collect();
    let after = parse_yaml(&edited).ok_because("an edit that breaks the file is refused just below");
    if after.is_some_and(|after| other_settings(after) == other_settings(before)) && yaml_hooks(&edited)? == wanted {
        return Ok(edited);
    }
    let by_hand = match added.first() {
        Some(item) => format!("add this to hooks.pre_tool_call: {item}"),
        None => "take ours out by hand".into(),
    };
    bail!("its hooks are written in a way that cannot be edited safely; {by_hand}")
}

/// Finds or makes a key in the block that begins at line `start` with this `depth`, ready for lines to go below it.
fn open_key(lines: &mut Vec<String>, name: &str, start: usize, depth: usize) -> Key {
    let key = format!("{name}:");
    let mut block =
        (start..lines.len()).filter(|at| is_content(&lines[*at])).take_while(|at| indent(&lines[*at]) >= depth);
    let found = block.find(|at| indent(&lines[*at]) == depth && lines[*at].trim_start().starts_with(&key));
    let line = found.unwrap_or(if depth == 0 { lines.len() } else { start });
    if found.is_some() {
        for empty in [" {}", " []", " null"] {
            lines[line] = lines[line].replacen(&format!("{key}{empty}"), &key, 1);
        }
    } else {
        lines.insert(line, format!("{}{key}", " ".repeat(depth)));
    }
    let inner_indent = match lines[line + 1..].iter().find(|line| is_content(line)) {
        Some(next) if indent(next) > depth || begins_item(next, depth) => indent(next),
        _ => depth + 2,
    };
    Key { line, inner_indent }
}

fn remove_items(lines: &mut Vec<String>, list: Key, is_going: impl Fn(&Value) -> bool) {
    let depth = list.inner_indent;
    let mut from = list.line + 1;
    while let Some(start) = (from..lines.len()).find(|at| is_content(&lines[*at]))
        && begins_item(&lines[start], depth)
    {
        let is_outside = |at: &usize| is_content(&lines[*at]) && indent(&lines[*at]) <= depth;
        let next = (start + 1..lines.len()).find(is_outside).unwrap_or(lines.len());
        // Comments after its last line belong to what follows.
        let end = (start..next).rfind(|at| is_content(&lines[*at])).unwrap_or(start) + 1;
        let item = parse_yaml(&lines[start..end].join("\n")).ok_because("the outcome is compared with what is wanted");
        if item.is_some_and(|list| is_going(&list[0])) {
            lines.drain(start..end);
            from = start;
        } else {
            from = next;
        }
    }
}

/// Each setting but the list, with the other hooks one by one.
fn other_settings(config: Value) -> Vec<(String, Value)> {
    let members = |value: Value| if let Value::Object(members) = value { Vec::from_iter(members) } else { Vec::new() };
    let mut settings = Vec::new();
    for (key, value) in members(config) {
        if key == OUTER {
            settings.extend(members(value).into_iter().filter(|(key, _)| key != INNER));
        } else {
            settings.push((key, value));
        }
    }
    settings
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

#[cfg(test)]
mod tests {
    use super::*;

    fn with_ours(text: &str) -> anyhow::Result<String> {
        edited(text, &is_wired, &["{command: looselips hook --host hermes}".into()], text)
    }

    #[test]
    fn our_item_comes_and_goes_and_every_other_line_stays() {
        for original in
            ["", "# mine\r\nmodel: x\r\n", "hooks:\n    pre_tool_call:\n    # mine\n    - command: lint\nmodel: x\n"]
        {
            let wired = with_ours(original).unwrap();
            assert!(is_wired(&yaml_hooks(&wired).unwrap()[0].to_string()), "{wired}");
            assert_eq!(unwired(&wired, original).unwrap(), original);
        }
    }

    #[test]
    fn a_list_on_one_line_is_left_to_the_user() {
        let refusal = with_ours("hooks: {pre_tool_call: [{command: lint}]}\n").unwrap_err();
        assert!(refusal.to_string().contains("add this to hooks.pre_tool_call"));
    }
}
