//! What a host's tool for writing files is asked to do.

use std::path::PathBuf;

use serde_json::Value;

use super::actions::{PATH_KEYS, string};

const CONTENT_KEYS: [&str; 4] = ["content", "contents", "file_text", "CodeContent"];
const OLD_TEXT_KEYS: [&str; 5] = ["old_string", "old_str", "oldString", "oldText", "TargetContent"];
const NEW_TEXT_KEYS: [&str; 6] = ["new_string", "new_str", "newString", "newText", "ReplacementContent", "new_source"];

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

impl Change {
    /// The file's text afterwards, if the change shows it. New text whose place is not known goes at the end.
    pub fn applied_to(&self, before: &str) -> Option<String> {
        match self {
            Self::Write(text) => Some(text.clone()),
            Self::Replace(pairs) => {
                let mut text = before.to_string();
                for (old, new) in pairs {
                    text = if !old.is_empty() && text.contains(old) { text.replace(old, new) } else { text + new };
                }
                Some(text)
            }
            Self::Other | Self::Delete => None,
        }
    }

    fn take_patch_line(&mut self, line: &str) {
        let add = |text: &mut String, mark: char| {
            if let Some(rest) = line.strip_prefix(mark) {
                text.extend([rest, "\n"]);
            }
        };
        match self {
            Self::Write(content) => add(content, '+'),
            Self::Replace(pairs) => {
                if let Some((old, new)) = pairs.last_mut() {
                    add(old, '-');
                    add(new, '+');
                }
            }
            Self::Other | Self::Delete => {}
        }
    }
}

pub fn edits(input: &Value) -> Vec<FileEdit> {
    if let Some(patch) = input.as_str().or(string(input, &["command", "input", "patch", "patchText"]))
        && patch.contains("*** Begin Patch")
    {
        return patch_edits(patch);
    }
    let path = string(input, &PATH_KEYS);
    let lists = ["edits", "replacements", "ReplacementChunks"].iter().filter_map(|key| input.get(key)?.as_array());
    let edits: Vec<FileEdit> =
        [input].into_iter().chain(lists.flatten()).filter_map(|edit| one_edit(edit, path)).collect();
    let only_looks = input["command"] == "view";
    if !edits.is_empty() || only_looks {
        return edits;
    }
    let files = input["files"].as_array().into_iter().flatten().filter_map(Value::as_str);
    files.chain(path).map(|path| FileEdit { path: path.into(), change: Change::Other }).collect()
}

/// An edit that names no file is to the file of the whole call.
fn one_edit(edit: &Value, path_of_call: Option<&str>) -> Option<FileEdit> {
    let path = string(edit, &PATH_KEYS).or(path_of_call)?.into();
    if let Some(content) = string(edit, &CONTENT_KEYS) {
        return Some(FileEdit { path, change: Change::Write(content.into()) });
    }
    let (old, new) = (string(edit, &OLD_TEXT_KEYS).unwrap_or_default(), string(edit, &NEW_TEXT_KEYS)?);
    Some(FileEdit { path, change: Change::Replace(vec![(old.into(), new.into())]) })
}

/// The format of Codex's `apply_patch`.
pub fn patch_edits(patch: &str) -> Vec<FileEdit> {
    let mut edits: Vec<FileEdit> = Vec::new();
    for line in patch.lines() {
        if let Some(edit) = begun_by(line) {
            edits.push(edit);
        } else if let Some(edit) = edits.last_mut() {
            edit.change.take_patch_line(line);
        }
    }
    edits
}

/// The edit, still empty, that a header of a patch begins.
fn begun_by(line: &str) -> Option<FileEdit> {
    let (action, path) = line.strip_prefix("*** ")?.split_once(": ")?;
    let change = match action {
        "Add File" | "Move to" => Change::Write(String::new()),
        "Update File" => Change::Replace(vec![Default::default()]),
        "Delete File" => Change::Delete,
        _ => return None,
    };
    Some(FileEdit { path: path.trim().into(), change })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcomes(input: Value) -> Vec<String> {
        let outcome = |edit: &FileEdit| format!("{} {:?}", edit.path.display(), edit.change.applied_to("old\n"));
        edits(&input).iter().map(outcome).collect()
    }

    #[test]
    fn a_patch_is_an_edit_for_each_of_its_files() {
        let patch = "*** Begin Patch\n*** Add File: a\n+one\n*** Update File: b\n@@\n-old\n+new\n*** Delete File: c\n";
        assert_eq!(outcomes(json!(patch)), [r#"a Some("one\n")"#, r#"b Some("new\n")"#, "c None"]);
    }

    #[test]
    fn an_edit_of_unknown_shape_still_names_its_file_and_a_view_does_not() {
        assert_eq!(outcomes(json!({ "path": "a", "command": "insert" })), ["a None"]);
        assert!(outcomes(json!({ "path": "a", "command": "view" })).is_empty());
    }
}
