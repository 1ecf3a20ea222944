//! What a host's own tool does, going by its name and arguments.
//!
//! Hosts keep adding tools. So a tool counts as local only if it is known to be, or every word of its name says so.

use std::path::PathBuf;

use serde_json::Value;

use super::actions::{Action, FOLDER_KEYS, Typed, string};
use super::edits::edits;
use super::tool_names::Name;
use crate::model::rules::mcp::{LOCAL_FILLERS, LOCAL_SUBJECTS, LOCAL_TOOLS, TERMINALS};

const COMMAND_KEYS: [&str; 3] = ["command", "cmd", "CommandLine"];
const TYPED_KEYS: [&str; 8] = ["command", "cmd", "CommandLine", "input", "Input", "chars", "text", "data"];

/// Whether a tool is listed as sending nothing, in any case and with any joints.
pub fn is_known_as_local(tool: &str) -> bool {
    LOCAL_TOOLS.has(tool.to_lowercase().replace(['_', '-'], ""))
}

/// The action of a tool that belongs to no MCP server, and that no list has.
pub fn unknown(tool: &str, input: &Value) -> Action {
    let name = Name::of(tool);
    if name.has_any(&["worktree"]) && input["discard_changes"] == true && input["action"] != "keep" {
        return Action::DiscardWorktree;
    }
    if is_terminal(&name)
        && let Some(typed) = typed(input, &TYPED_KEYS)
    {
        return Action::Typed(typed);
    }
    if !is_local(&name) {
        // Some tools are several in one, and an argument says which.
        let operation = string(input, &["action", "method", "operation"]);
        return Action::OwnTool {
            name: operation.map_or(tool.into(), |operation| format!("{tool}_{operation}")),
            command: typed(input, &COMMAND_KEYS),
        };
    }
    let edits_files =
        name.has_any(&["file", "files", "notebook"]) && name.has_any(&["write", "edit", "create", "replace"]);
    if edits_files { Action::Edit(edits(input)) } else { Action::Other }
}

fn is_local(name: &Name) -> bool {
    let is_foreign = |word: &str| !LOCAL_SUBJECTS.has(word) && !LOCAL_FILLERS.has(word);
    name.has(|word| LOCAL_SUBJECTS.has(word)) && !name.has(is_foreign)
}

/// Whether a name says that the tool gives text to a terminal, and says nothing else.
fn is_terminal(name: &Name) -> bool {
    let is_foreign =
        |word: &str| ![&TERMINALS, &LOCAL_SUBJECTS, &LOCAL_FILLERS].iter().any(|list| list.has(word)) && word != "send";
    name.has(|word| TERMINALS.has(word)) && !name.has(is_foreign)
}

/// The text under one of `keys`. VS Code's tasks have theirs one level down, with its words apart.
fn typed(input: &Value, keys: &[&str]) -> Option<Typed> {
    let holder = if input["task"].is_object() { &input["task"] } else { input };
    let mut text = string(holder, keys)?.to_string();
    for word in holder["args"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        text = format!("{text} {}", shell_words::quote(word));
    }
    let folder = string(holder, &FOLDER_KEYS).or(string(input, &["workspaceFolder"]));
    Some(Typed { text, folder: folder.map(PathBuf::from) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_foreign_word_keeps_a_name_from_being_local() {
        for name in ["TodoWrite", "manage_todo_list", "update_plan", "save_memory", "spawn_agent", "grep_search"] {
            assert!(is_local(&Name::of(name)), "{name}");
        }
        for name in ["share_plan", "linear_create_task", "upload_file", "sync_memory", "create", ""] {
            assert!(!is_local(&Name::of(name)), "{name}");
        }
    }
}
