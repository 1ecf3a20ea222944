//! What a host's tool for writing files is asked to do.

use std::path::PathBuf;

use serde_json::Value;

use super::event::{PATH_KEYS, string};

pub struct FileEdit {
    pub path: PathBuf,
    pub change: Change,
}

pub enum Change {
    Write(String),
    /// Each old text, with the new.
    Replace(Vec<(String, String)>),
    /// An edit whose outcome cannot be worked out.
    Other,
    Delete,
}

pub fn edits(input: &Value) -> Vec<FileEdit> {
    if let Some(patch) = input
        .as_str()
        .or(string(input, &["command", "input", "patch", "patchText"]))
        .filter(|text| text.contains("*** Begin Patch"))
    {
        return patch_edits(patch);
    }
    let pair = |edit: &Value| {
        let new = string(edit, &["new_string", "new_str", "newString", "newText", "ReplacementContent", "new_source"])?;
        Some((
            string(edit, &["old_string", "old_str", "oldString", "oldText", "TargetContent"])
                .unwrap_or_default()
                .into(),
            new.into(),
        ))
    };
    let listed =
        ["edits", "replacements", "ReplacementChunks"].iter().filter_map(|key| input.get(key)?.as_array()).flatten();
    let edit = |edit: &Value| {
        let content = string(edit, &["content", "contents", "file_text", "CodeContent"])
            .map(|content| Change::Write(content.into()));
        Some(FileEdit {
            path: string(edit, &PATH_KEYS).or(string(input, &PATH_KEYS))?.into(),
            change: content.or_else(|| Some(Change::Replace(vec![pair(edit)?])))?,
        })
    };
    let edits: Vec<FileEdit> = [input].into_iter().chain(listed).filter_map(edit).collect();
    let named =
        input["files"].as_array().into_iter().flatten().filter_map(Value::as_str).chain(string(input, &PATH_KEYS));
    let only_looks = input["command"] == "view";
    if edits.is_empty() && !only_looks {
        named.map(|path| FileEdit { path: path.into(), change: Change::Other }).collect()
    } else {
        edits
    }
}

/// The format of Codex's `apply_patch`.
pub fn patch_edits(patch: &str) -> Vec<FileEdit> {
    let mut edits: Vec<FileEdit> = Vec::new();
    for line in patch.lines() {
        let header = line.strip_prefix("*** ").and_then(|header| header.split_once(": "));
        let change = match (header, edits.last_mut().map(|edit| &mut edit.change)) {
            (Some(("Add File" | "Move to", _)), _) => Change::Write(String::new()),
            (Some(("Update File", _)), _) => Change::Replace(vec![Default::default()]),
            (Some(("Delete File", _)), _) => Change::Delete,
            (_, Some(Change::Write(content))) => {
                content.extend(line.strip_prefix('+').into_iter().flat_map(|added| [added, "\n"]));
                continue;
            }
            (_, Some(Change::Replace(pairs))) => {
                for (mark, text) in pairs.last_mut().into_iter().flat_map(|(old, new)| [('-', old), ('+', new)]) {
                    text.extend(line.strip_prefix(mark).into_iter().flat_map(|changed| [changed, "\n"]));
                }
                continue;
            }
            _ => continue,
        };
        edits.push(FileEdit { path: header.unwrap_or_default().1.trim().into(), change });
    }
    edits
}
