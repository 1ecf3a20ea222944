//! Any host's event, in one form. Hosts differ in the names of keys and tools far more than in what they mean.

use std::path::PathBuf;

use anyhow::{Context, bail};
use serde_json::Value;

use super::edits::{Change, FileEdit, edits};
use super::{Host, Stage, own_tools};
use crate::sys::errors::Harmless;

pub struct Event {
    pub stage: Stage,
    /// The host's own name for it.
    pub name: String,
    pub cwd: Option<PathBuf>,
    /// The folders of the workspace, on the hosts that name them.
    pub roots: Vec<PathBuf>,
    pub session: Option<String>,
    pub call_id: Option<String>,
    pub tool: String,
    pub input: Value,
    pub output: Value,
    pub prompt: String,
    server: Option<String>,
    tool_of_server: Option<String>,
}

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
    pub fn read(json: &Value) -> anyhow::Result<Self> {
        let first = |pointers: &[&str]| {
            pointers.iter().find_map(|pointer| json.pointer(pointer).filter(|value| !value.is_null()))
        };
        let text = |pointers: &[&str]| {
            pointers
                .iter()
                .filter_map(|pointer| json.pointer(pointer)?.as_str())
                .find(|text| !text.is_empty())
                .map(String::from)
        };
        let name =
            text(&["/hook_event_name", "/hookEventName", "/agent_action_name", "/type", "/ev"]).unwrap_or_default();
        // Antigravity has one tool that calls those of all servers.
        let is_relayed = json.pointer("/toolCall/name").is_some_and(|name| name == "call_mcp_tool");
        let tool = text(&["/toolCall/args/ToolName"]).filter(|_| is_relayed).or(text(&[
            "/tool_name",
            "/toolName",
            "/toolCall/name",
            "/i/tool",
            "/tool_info/mcp_tool_name",
        ]));
        let output = first(&["/tool_response", "/tool_result", "/toolResult", "/tool_output"]).cloned();
        let prompt = text(&["/prompt", "/tool_info/user_prompt"]);
        let stage = match &*name.to_lowercase().replace('_', "") {
            "sessionstart" | "onsessionstart" => Stage::SessionStart,
            "userpromptsubmit" | "beforeagent" | "beforesubmitprompt" | "preuserprompt" => Stage::Prompt,
            "posttooluse" | "posttoolusefailure" | "aftertool" | "posttoolcall" | "after" => Stage::AfterTool,
            "pretooluse"
            | "beforetool"
            | "pretoolcall"
            | "toolcall"
            | "before"
            | "beforeshellexecution"
            | "beforemcpexecution"
            | "beforereadfile"
            | "preruncommand"
            | "premcptooluse"
            | "prewritecode"
            | "prereadcode" => Stage::BeforeTool,
            // Copilot CLI's other dialect, and Antigravity, do not name their events.
            "" if output.is_some() => Stage::AfterTool,
            "" if tool.is_some() || json.get("command").is_some() => Stage::BeforeTool,
            "" if prompt.is_some() => Stage::Prompt,
            "" if json.get("source").is_some() => Stage::SessionStart,
            "" => bail!("the event names neither its kind nor a tool"),
            _ => Stage::Other,
        };
        let input = first(&[
            "/tool_input",
            "/toolArgs",
            "/toolCall/args",
            "/input",
            "/o/args",
            "/tool_info/mcp_tool_arguments",
            "/tool_info",
        ])
        .map(|input| input.get("Arguments").filter(|_| is_relayed).unwrap_or(input))
        .unwrap_or(json);
        let roots = first(&["/workspace_roots", "/workspacePaths"]).and_then(Value::as_array).into_iter().flatten();
        Ok(Self {
            stage,
            cwd: text(&["/cwd", "/tool_info/cwd", "/workspace_roots/0", "/workspacePaths/0"]).map(PathBuf::from),
            roots: roots.filter_map(Value::as_str).map(PathBuf::from).collect(),
            tool_of_server: text(&["/mcp_context/tool_name"]),
            session: text(&["/session_id", "/sessionId"]),
            call_id: text(&["/tool_use_id", "/toolCallId"]),
            tool: match tool {
                None if stage == Stage::BeforeTool && name.to_lowercase().contains("tool") => {
                    bail!("the event names no tool")
                }
                tool => tool.unwrap_or(if name.is_empty() { "shell".into() } else { name.clone() }),
            },
            input: unwrapped(input),
            output: output.unwrap_or_default(),
            prompt: prompt.unwrap_or_default(),
            server: text(&[
                "/mcp_server_name",
                "/mcp_context/server_name",
                "/mcp_server/name",
                "/tool_info/mcp_server_name",
            ])
            .or(text(&["/toolCall/args/ServerName"]).filter(|_| is_relayed))
            .or((is_relayed || name.contains("MCP")).then(String::new)),
            name,
        })
    }

    /// `servers` are names that the user has said belong to MCP servers.
    pub fn action(&self, host: &Host, servers: &[&String]) -> anyhow::Result<Action> {
        let tool = self.tool.to_lowercase();
        let path = || string(&self.input, &PATH_KEYS).map(PathBuf::from);
        Ok(match &*tool {
            _ if let Some((server, tool)) = self.mcp_name(servers) => Action::Mcp { server, tool },
            // It watches either a command or a socket.
            "monitor" if self.input.get("command").is_none() => Action::Fetch,

            tool if SHELLS.contains(&tool) => {
                let key = ["command", "cmd", "CommandLine", "command_line"]
                    .into_iter()
                    .find(|key| self.input.get(key).is_some())
                    .unwrap_or_default();
                let command = match &self.input[key] {
                    Value::String(command) => command.clone(),
                    Value::Array(words) => shell_words::join(
                        words
                            .iter()
                            .map(Value::as_str)
                            .collect::<Option<Vec<_>>>()
                            .context("the command is not text")?,
                    ),
                    _ => bail!("the event holds no command"),
                };
                Action::Shell { command, key, folder: string(&self.input, &FOLDER_KEYS).map(PathBuf::from) }
            }
            tool if EDITORS.contains(&tool) => Action::Edit(edits(&self.input)),
            "delete" | "delete_file" => {
                Action::Edit(path().map(|path| FileEdit { path, change: Change::Delete }).into_iter().collect())
            }
            tool if READERS.contains(&tool) => path().map_or(Action::Other, Action::Read),
            tool if FETCHERS.contains(&tool) => Action::Fetch,
            tool if own_tools::is_known_as_local(tool) => Action::Other,
            _ => match split_at_joint(&self.tool, host.mcp_joint) {
                Some((server, tool)) => Action::Mcp { server: server.into(), tool: tool.into() },
                None => own_tools::unknown(&self.tool, &self.input),
            },
        })
    }

    fn mcp_name(&self, servers: &[&String]) -> Option<(String, String)> {
        let unprefixed = ["mcp__", "mcp_", "MCP:"].iter().find_map(|prefix| self.tool.strip_prefix(prefix));
        let name = unprefixed.unwrap_or(&self.tool);
        let after = |server: &String| {
            ["__", "-", "_"]
                .iter()
                .find_map(|joint| name.strip_prefix(server)?.strip_prefix(joint))
                .map(|tool| (server.clone(), tool.into()))
        };
        let split = || {
            unprefixed.map(|name| {
                name.split_once("__")
                    .or(name.split_once('_').filter(|_| !self.tool.starts_with("MCP:")))
                    .unwrap_or(("", name))
            })
        };
        let named =
            self.server.iter().chain(servers.iter().copied()).filter(|server| !server.is_empty()).find_map(after);
        (self.server.clone().zip(self.tool_of_server.clone()).or(named))
            .or_else(|| split().map(|(server, tool)| (server.into(), tool.into())))
            .or_else(|| Some((self.server.clone()?, name.into())))
    }
}

/// Some hosts give the arguments as JSON inside a string.
fn unwrapped(input: &Value) -> Value {
    let inner = input.as_str().and_then(|text| serde_json::from_str(text).ok_because("other text is judged as it is"));
    inner.unwrap_or(input.clone())
}

pub(super) fn string<'v>(object: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter().find_map(|key| object.get(key)?.as_str())
}

/// A server's name may hold the joint too. The tool's begins at a verb that writes, if there is one.
fn split_at_joint<'n>(name: &'n str, joint: &str) -> Option<(&'n str, &'n str)> {
    use crate::model::rules::mcp::{NOUNS, WRITES};
    let mut splits =
        name.match_indices(joint).filter(|_| !joint.is_empty()).map(|(at, _)| (&name[..at], &name[at + joint.len()..]));
    let writes = |(_, tool): &(&str, &str)| {
        tool.split_once(['-', '_']).is_some_and(|(verb, _)| WRITES.has(verb) && !NOUNS.has(verb))
    };
    // Where a tool's words are joined otherwise, its name has no joint in it.
    let is_joined_otherwise = |(server, tool): &(&str, &str)| {
        joint == "-" && !server.contains('_') && tool.split('-').next().is_some_and(|first| first.contains('_'))
    };
    splits.clone().find(writes).or(splits.clone().find(is_joined_otherwise)).or(splits.next())
}
