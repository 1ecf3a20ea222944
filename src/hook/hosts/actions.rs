//! What the tool of an event does, going by the names that hosts give their tools.

use std::path::PathBuf;

use anyhow::{Context, bail};
use serde_json::Value;

use super::edits::{Change, FileEdit, edits};
use super::event::Event;
use super::{Host, own_tools};
use crate::model::rules::mcp::{NOUNS, WRITES};

/// What a tool call does.
pub enum Action {
    /// `key` is where the command stands in the input.
    Shell {
        command: String,
        key: &'static str,
        folder: Option<PathBuf>,
    },
    Typed(Typed),
    /// Removes the linked working tree that the agent is in, with its changes and its branch.
    DiscardWorktree,
    Edit(Vec<FileEdit>),
    Read(PathBuf),
    Fetch,
    Mcp {
        server: String,
        tool: String,
    },
    /// A tool of the host's that may send something, with the name to judge it by and any command that it is given.
    OwnTool {
        name: String,
        command: Option<Typed>,
    },
    /// It sends nothing.
    Other,
}

/// Text for another terminal than the host's own shell, whose language and PATH are not known.
pub struct Typed {
    pub text: String,
    pub folder: Option<PathBuf>,
}

const SHELLS: [&str; 12] = [
    "bash",
    "shell",
    "run_shell_command",
    "run_in_terminal",
    "execute",
    "terminal",
    "exec",
    "run_command",
    "exec_command",
    "pre_run_command",
    "beforeshellexecution",
    "monitor",
];
const EDITORS: [&str; 20] = [
    "insert_edit_into_file",
    "editfiles",
    "write",
    "write_file",
    "create",
    "create_file",
    "write_to_file",
    "edit",
    "multiedit",
    "notebookedit",
    "replace",
    "patch",
    "apply_patch",
    "applypatch",
    "str_replace_editor",
    "replace_string_in_file",
    "multi_replace_string_in_file",
    "replace_file_content",
    "multi_replace_file_content",
    "pre_write_code",
];
const READERS: [&str; 6] = ["read", "view", "read_file", "view_file", "pre_read_code", "beforereadfile"];

const FETCHERS: [&str; 14] = [
    "browser",
    "browser_navigate",
    "open_simple_browser",
    "webfetch",
    "web_fetch",
    "fetchurl",
    "web_extract",
    "read_url_content",
    "fetch_webpage",
    "websearch",
    "web_search",
    "google_web_search",
    "search_web",
    "codesearch",
];
pub(super) const FOLDER_KEYS: [&str; 5] = ["workdir", "dir_path", "Cwd", "cwd", "working_directory"];
pub(super) const PATH_KEYS: [&str; 7] =
    ["file_path", "path", "filePath", "TargetFile", "AbsolutePath", "notebook_path", "target_file"];

impl Event {
    /// `servers` are names that the user has said belong to MCP servers.
    pub fn action(&self, host: &Host, servers: &[&String]) -> anyhow::Result<Action> {
        if let Some((server, tool)) = self.mcp_name(servers) {
            return Ok(Action::Mcp { server: server.into(), tool: tool.into() });
        }
        let path = string(&self.input, &PATH_KEYS).map(PathBuf::from);
        Ok(match &*self.tool.to_lowercase() {
            // It watches either a command or a socket.
            "monitor" if self.input.get("command").is_none() => Action::Fetch,
            tool if SHELLS.contains(&tool) => shell_action(&self.input)?,
            tool if EDITORS.contains(&tool) => Action::Edit(edits(&self.input)),
            "delete" | "delete_file" => {
                Action::Edit(Vec::from_iter(path.map(|path| FileEdit { path, change: Change::Delete })))
            }
            tool if READERS.contains(&tool) => path.map_or(Action::Other, Action::Read),
            tool if FETCHERS.contains(&tool) => Action::Fetch,
            tool if own_tools::is_known_as_local(tool) => Action::Other,
            _ => match split_at_joint(&self.tool, host.mcp_joint) {
                Some((server, tool)) => Action::Mcp { server: server.into(), tool: tool.into() },
                None => own_tools::unknown(&self.tool, &self.input),
            },
        })
    }

    /// The server and its own name for the tool, if the event or the user says that this is an MCP call.
    fn mcp_name<'a>(&'a self, servers: &[&'a String]) -> Option<(&'a str, &'a str)> {
        if let (Some(server), Some(tool)) = (&self.server, &self.tool_of_server) {
            return Some((server, tool));
        }
        let unprefixed = ["mcp__", "mcp_", "MCP:"].iter().find_map(|prefix| self.tool.strip_prefix(prefix));
        let name = unprefixed.unwrap_or(&self.tool);
        for server in self.server.iter().chain(servers.iter().copied()).filter(|server| !server.is_empty()) {
            let Some(rest) = name.strip_prefix(server) else { continue };
            if let Some(tool) = ["__", "-", "_"].iter().find_map(|joint| rest.strip_prefix(joint)) {
                return Some((server, tool));
            }
        }
        if unprefixed.is_none() {
            return Some((self.server.as_ref()?, name));
        }
        // After Cursor's prefix, a single underscore is part of the tool's own name.
        let at_underscore = if self.tool.starts_with("MCP:") { None } else { name.split_once('_') };
        Some(name.split_once("__").or(at_underscore).unwrap_or(("", name)))
    }
}

fn shell_action(input: &Value) -> anyhow::Result<Action> {
    let keys = ["command", "cmd", "CommandLine", "command_line"];
    let key = keys.into_iter().find(|key| input.get(key).is_some()).unwrap_or_default();
    let command = match &input[key] {
        Value::String(command) => command.clone(),
        Value::Array(words) => {
            let words: Option<Vec<&str>> = words.iter().map(Value::as_str).collect();
            shell_words::join(words.context("the command is not text")?)
        }
        _ => bail!("the event holds no command"),
    };
    Ok(Action::Shell { command, key, folder: string(input, &FOLDER_KEYS).map(PathBuf::from) })
}

/// The text under the first of `keys` that has any.
pub(super) fn string<'v>(object: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter().find_map(|key| object.get(key)?.as_str())
}

/// A server's name may hold the joint too. The tool's begins at a verb that writes, if there is one.
fn split_at_joint<'n>(name: &'n str, joint: &str) -> Option<(&'n str, &'n str)> {
    if joint.is_empty() {
        return None;
    }
    let splits: Vec<_> = name.match_indices(joint).map(|(at, _)| (&name[..at], &name[at + joint.len()..])).collect();
    let begins_by_writing =
        |tool: &str| tool.split_once(['-', '_']).is_some_and(|(verb, _)| WRITES.has(verb) && !NOUNS.has(verb));
    // Where a tool's words are joined otherwise, its name has no joint in it.
    let is_joined_otherwise = |server: &str, tool: &str| {
        joint == "-" && !server.contains('_') && tool.split('-').next().is_some_and(|first| first.contains('_'))
    };
    let at_verb = splits.iter().find(|(_, tool)| begins_by_writing(tool));
    let at_other_joint = splits.iter().find(|(server, tool)| is_joined_otherwise(server, tool));
    at_verb.or(at_other_joint).or(splits.first()).copied()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_that_the_user_has_named_is_split_off_whole() {
        let event = Event::read(&json!({ "tool_name": "mcp_my_chat_post" })).unwrap();
        assert_eq!(event.mcp_name(&[]), Some(("my", "chat_post")));
        assert_eq!(event.mcp_name(&[&"my_chat".into()]), Some(("my_chat", "post")));
    }

    #[test]
    fn a_joint_inside_a_servers_name_is_passed_over() {
        assert_eq!(split_at_joint("my-forge-create_issue", "-"), Some(("my-forge", "create_issue")));
        assert_eq!(split_at_joint("my-forge-get_issue", "-"), Some(("my-forge", "get_issue")));
        assert_eq!(split_at_joint("my-forge-get_issue", ""), None);
    }
}
