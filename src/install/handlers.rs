//! The lists of handlers in a host's JSON file, edited so that its comments and layout stay. Text in, text out.

use anyhow::Context;
use jsonc_parser::cst::{CstArray, CstObject, CstRootNode};
use serde_json::{Value, json};

use crate::config::edit::input;
use crate::config::schema::{self, SYNTAX};
use crate::hook::hosts::JsonWiring;
use crate::hook::hosts::wiring::{HOLDERS, is_wired, json_hooks};
use crate::sys::errors::Harmless;

/// Picks handlers by their command.
pub type Picker<'a> = &'a dyn Fn(&str) -> bool;

/// `text` with each of `entries` in the list of its event, in place of an older one of ours, and without looselips-guard.
pub fn wired(text: &str, wiring: &JsonWiring, entries: &[(&str, Value)]) -> anyhow::Result<String> {
    let root = parse(text)?;
    let top = root.object_value_or_create().context("it is not a JSON object")?;
    if wiring.has_version && top.get("version").is_none() {
        top.append("version", input(&json!(1)));
    }
    let lists = lists_in(&top, wiring.under).context("its hooks are not an object")?;
    for (event, entry) in entries {
        let list = lists.array_value_or_create(event).with_context(|| format!("its {event} hooks are not a list"))?;
        let is_there = list.elements().iter().any(|listed| listed.to_serde_value().as_ref() == Some(entry));
        if !is_there {
            remove(&list, &is_wired);
            list.append(input(entry));
        }
    }
    remove_everywhere(&top, &is_predecessor, &Value::Null);
    Ok(root.to_string())
}

/// `text` without our hooks, and with those of `original` that they replaced.
pub fn unwired(text: &str, original: &str) -> anyhow::Result<String> {
    let root = parse(text)?;
    let original = schema::parse(original).ok_because("it was empty, or it would not have been edited");
    let original = original.unwrap_or_default();
    if let Some(top) = root.object_value() {
        remove_everywhere(&top, &is_wired, &original);
        put_back_predecessor(&top, &original)?;
    }
    Ok(root.to_string())
}

pub fn without_predecessor(text: &str) -> anyhow::Result<String> {
    let root = parse(text)?;
    if let Some(top) = root.object_value() {
        remove_everywhere(&top, &is_predecessor, &Value::Null);
    }
    Ok(root.to_string())
}

pub fn parse(text: &str) -> anyhow::Result<CstRootNode> {
    CstRootNode::parse(text, &SYNTAX).context("it does not parse")
}

/// Whether an entry, or a handler in its group, has a command that is picked.
pub fn runs(entry: &Value, picks: Picker) -> bool {
    ["command", "bash"].iter().any(|key| entry[key].as_str().is_some_and(picks))
        || entry["hooks"].as_array().is_some_and(|group| group.iter().any(|handler| runs(handler, picks)))
}

/// Whether a command runs looselips-guard, which we replace.
pub fn is_predecessor(command: &str) -> bool {
    let words = shell_words::split(command).ok_because("a command with an open quote runs nothing").unwrap_or_default();
    let mut names = words.iter().filter_map(|word| word.rsplit('/').next());
    names.any(|name| ["looselips-guard", "looselips_guard", "looselips_guard.py"].contains(&name))
}

/// The object that holds the lists. It is made if it is missing.
fn lists_in(top: &CstObject, holder: Option<&str>) -> Option<CstObject> {
    match holder {
        Some(name) => top.object_value_or_create(name),
        None => Some(top.clone()),
    }
}

/// Takes handlers out of every list. A list or an object that this empties goes too, unless `original` has it.
fn remove_everywhere(top: &CstObject, picks: Picker, original: &Value) {
    for name in HOLDERS {
        let (Some(holder), Some(lists)) = (top.get(name), top.object_value(name)) else { continue };
        let was_empty = lists.properties().is_empty();
        remove_from_lists(&lists, picks, &original[name]);
        if !was_empty && lists.properties().is_empty() && original[name].is_null() {
            holder.remove();
        }
    }
    remove_from_lists(top, picks, original);
}

fn remove_from_lists(lists: &CstObject, picks: Picker, original: &Value) {
    for property in lists.properties() {
        let Some(list) = property.array_value().filter(|list| !list.elements().is_empty()) else { continue };
        remove(&list, picks);
        let event = property
            .name()
            .and_then(|name| name.decoded_value().ok_because("it only decides whether an empty list stays"));
        if list.elements().is_empty() && original.get(event.unwrap_or_default()).is_none() {
            property.remove();
        }
    }
}

fn remove(list: &CstArray, picks: Picker) {
    for entry in list.elements() {
        if !entry.to_serde_value().is_some_and(|entry| runs(&entry, picks)) {
            continue;
        }
        // A group may hold other people's handlers beside the one that goes.
        if let Some(group) = entry.as_object().and_then(|entry| entry.array_value("hooks")) {
            remove(&group, picks);
            if !group.elements().is_empty() {
                continue;
            }
        }
        entry.remove();
    }
}

/// Adds looselips-guard's handlers as `original` had them, unless the user has added one since.
fn put_back_predecessor(top: &CstObject, original: &Value) -> anyhow::Result<()> {
    let now: Value = schema::parse(&top.to_string())?;
    if json_hooks(&now).iter().any(|listed| runs(listed.entry, &is_predecessor)) {
        return Ok(());
    }
    for listed in json_hooks(original).iter().filter(|listed| runs(listed.entry, &is_predecessor)) {
        let mut entry = listed.entry.clone();
        if let Some(Value::Array(group)) = entry.get_mut("hooks") {
            group.retain(|handler| runs(handler, &is_predecessor));
        }
        let list = lists_in(top, listed.holder).and_then(|lists| lists.array_value_or_create(listed.event));
        list.context("its hooks are not lists")?.append(input(&entry));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_ours(text: &str) -> String {
        let wiring =
            JsonWiring { under: Some("hooks"), has_version: false, is_grouped: false, handler: "", events: &[] };
        wired(text, &wiring, &[("Before", json!({ "command": "looselips hook --host claude" }))]).unwrap()
    }

    #[test]
    fn wiring_twice_adds_one_hook_and_unwiring_leaves_no_empty_list() {
        let original = "{\n  // mine\n  \"model\": \"x\"\n}";
        let once = with_ours(original);
        assert!(is_wired(&once));
        assert_eq!(with_ours(&once), once);
        assert_eq!(unwired(&once, original).unwrap(), original);
    }

    #[test]
    fn the_predecessor_goes_and_comes_back_and_its_neighbour_stays() {
        let group = json!({ "hooks": [{ "command": "lint" }, { "command": "/bin/looselips-guard" }] });
        let original = json!({ "hooks": { "Before": [group] } }).to_string();
        let counts = |text: &str| ["lint", "looselips-guard"].map(|command| text.matches(command).count());
        assert_eq!(counts(&with_ours(&original)), [1, 0]);
        assert_eq!(counts(&unwired(&with_ours(&original), &original).unwrap()), [1, 1]);
    }
}
