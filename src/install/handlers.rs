//! The lists of handlers in a host's JSON file, edited so that its comments and layout stay.

use anyhow::Context;
use jsonc_parser::cst::{CstArray, CstObject, CstRootNode};
use serde_json::Value;

use crate::config::edit::input;
use crate::config::schema::{self, SYNTAX};
use crate::sys::errors::Harmless;

/// The lists are at the top, or in an object with one of these names.
const HOLDERS: [&str; 2] = ["hooks", "looselips"];

pub fn parse(text: &str) -> anyhow::Result<CstRootNode> {
    CstRootNode::parse(text, &SYNTAX).context("it does not parse")
}

/// Each entry of each list, with the object that holds the list and the list's event.
pub fn entries(json: &Value) -> impl Iterator<Item = (Option<&'static str>, &String, &Value)> {
    let holders = [(None, json)].into_iter().chain(HOLDERS.map(|name| (Some(name), &json[name])));
    holders.flat_map(|(holder, lists)| {
        let lists = lists.as_object().into_iter().flatten();
        lists.flat_map(move |(event, list)| {
            list.as_array().into_iter().flatten().map(move |entry| (holder, event, entry))
        })
    })
}

/// Whether an entry, or a handler in its group, has a command that `is_it`.
pub fn runs(entry: &Value, is_it: &dyn Fn(&str) -> bool) -> bool {
    ["command", "bash"].iter().any(|key| entry[key].as_str().is_some_and(is_it))
        || entry["hooks"].as_array().is_some_and(|group| group.iter().any(|handler| runs(handler, is_it)))
}

/// Takes handlers out of every list. A list or an object that this empties goes too, unless `original` has it.
pub fn remove_all(top: &CstObject, is_it: &dyn Fn(&str) -> bool, original: &Value) {
    let held = HOLDERS.iter().filter_map(|name| Some((top.get(name), top.object_value(name)?, &original[name])));
    for (holder, lists, original) in held.chain([(None, top.clone(), original)]) {
        let had_any = !lists.properties().is_empty();
        for property in lists.properties() {
            let Some(list) = property.array_value().filter(|list| !list.elements().is_empty()) else { continue };
            remove(&list, is_it);
            let event = property
                .name()
                .and_then(|name| name.decoded_value().ok_because("it only decides whether an empty list stays"))
                .unwrap_or_default();
            if list.elements().is_empty() && original.get(event).is_none() {
                property.remove();
            }
        }
        if let Some(holder) = holder.filter(|_| had_any && lists.properties().is_empty() && original.is_null()) {
            holder.remove();
        }
    }
}

/// A group may hold other people's handlers beside the one that goes.
pub fn remove(list: &CstArray, is_it: &dyn Fn(&str) -> bool) {
    for entry in
        list.elements().into_iter().filter(|entry| entry.to_serde_value().is_some_and(|entry| runs(&entry, is_it)))
    {
        let group = entry.as_object().and_then(|entry| entry.array_value("hooks"));
        group.iter().for_each(|group| remove(group, is_it));
        if group.is_none_or(|group| group.elements().is_empty()) {
            entry.remove();
        }
    }
}

/// Adds the handlers of `original` that `is_it`, unless there is one.
pub fn put_back(top: &CstObject, is_it: &dyn Fn(&str) -> bool, original: &Value) -> Option<()> {
    let now: Value = schema::parse(&top.to_string()).ok_because("the caller reports the failure")?;
    let is_there = entries(&now).any(|(.., entry)| runs(entry, is_it));
    for (holder, event, entry) in entries(original).filter(|(.., entry)| !is_there && runs(entry, is_it)) {
        let mut entry = entry.clone();
        entry
            .get_mut("hooks")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|group| group.retain(|handler| runs(handler, is_it)));
        let lists = holder.map_or(Some(top.clone()), |name| top.object_value_or_create(name))?;
        lists.array_value_or_create(event)?.append(input(&entry));
    }
    Some(())
}
