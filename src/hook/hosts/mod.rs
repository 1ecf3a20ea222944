//! The agents' hosts: where their hooks are configured, what their events look like, and how they want an answer.
//! A host is data. `event` and `reply` are the only code that they need between them.

mod aider;
mod antigravity;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod deepseek;
mod droid;
pub mod edits;
pub mod event;
mod gemini;
mod hermes;
mod openclaw;
mod opencode;
mod own_tools;
mod pi;
pub mod reply;
pub mod switches;
pub mod tool_names;
mod vscode;
mod windsurf;

use serde_json::Value;

pub use claude::HOST as CLAUDE;

pub static HOSTS: [&Host; 15] = [
    &claude::HOST,
    &codex::HOST,
    &gemini::HOST,
    &copilot::HOST,
    &vscode::HOST,
    &cursor::HOST,
    &opencode::HOST,
    &pi::HOST,
    &droid::HOST,
    &hermes::HOST,
    &openclaw::HOST,
    &deepseek::HOST,
    &antigravity::HOST,
    &windsurf::HOST,
    &aider::HOST,
];

pub struct Host {
    pub name: &'static str,
    pub title: &'static str,
    /// Its program on PATH, and the paths in the home or project folder, that show it is used here.
    pub program: &'static str,
    pub traces: &'static [&'static str],
    /// Variables that it sets for the commands that it runs.
    pub markers: &'static [&'static str],
    /// Where its hooks go, from the project's folder and from the home folder.
    pub project_file: Option<&'static str>,
    pub user_file: &'static str,
    /// The variable that moves the first folder of `user_file` elsewhere.
    pub moved_by: &'static str,
    pub wiring: Wiring,
    pub shims: Shims,
    /// Whether its commands keep the PATH that its hooks see.
    pub keeps_path: bool,
    pub dialect: Dialect,
    /// Whether "ask" shows a prompt, and refuses when nobody is there.
    pub asks: bool,
    /// What joins a server's name to its tool's, where no `mcp` prefix marks them.
    pub mcp_joint: &'static str,
    pub redaction: Redaction,
    /// What the user has to do after `init`.
    pub next_step: &'static str,
}

pub enum Wiring {
    None,
    /// Handlers in lists, one list an event. `CMD` in the handler stands for our command.
    Json {
        under: Option<&'static str>,
        has_version: bool,
        is_grouped: bool,
        handler: &'static str,
        events: &'static [(&'static str, Stage)],
    },
    /// One item in the YAML list `hooks.pre_tool_call`.
    Yaml {
        item: &'static str,
    },
    /// A JavaScript module of ours that the host loads, with the files beside it that it needs.
    Plugin {
        source: &'static str,
        beside: &'static [(&'static str, &'static str)],
    },
}

/// How the shims get to be first on the agent's PATH.
#[derive(Clone, Copy, PartialEq)]
pub enum Shims {
    /// Our hook or plugin sets PATH when a session starts.
    BySession,
    /// A line in the login profile does, if the host's marker is set. The hook tries that once for each session.
    ByProfile,
    /// The same, but nobody has seen it work, so the hook does not count on it.
    PerhapsByProfile,
    /// The hook puts it before each command that may need it.
    ByRewriting,
    /// Only `looselips run` does.
    ByLaunch,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Claude,
    Codex,
    Copilot,
    Gemini,
    Cursor,
    Hermes,
    Antigravity,
    ExitStatus,
}

/// The best means that a host has of keeping a credential from its model.
#[derive(Clone, Copy, PartialEq)]
pub enum Redaction {
    ReplacesOutput,
    RewritesCommand,
    RefusesRead,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    SessionStart,
    Prompt,
    BeforeTool,
    AfterTool,
    /// An event that is none of our business.
    Other,
}

impl Host {
    /// What most hosts have in common with Claude Code, whose contract they copied.
    const BASE: Self = Self {
        name: "",
        title: "",
        program: "",
        traces: &[],
        markers: &[],
        project_file: None,
        user_file: "",
        moved_by: "",
        wiring: Wiring::None,
        shims: Shims::ByLaunch,
        keeps_path: false,
        dialect: Dialect::Claude,
        asks: false,
        mcp_joint: "",
        redaction: Redaction::RefusesRead,
        next_step: "",
    };

    pub fn named(name: &str) -> anyhow::Result<&'static Self> {
        let found = HOSTS.iter().copied().find(|host| {
            [host.name, host.program, &host.title.replace(' ', "-")]
                .iter()
                .any(|known| known.eq_ignore_ascii_case(name))
        });
        found.ok_or_else(|| {
            anyhow::anyhow!("there is no host `{name}`; the hosts are {}", HOSTS.map(|host| host.name).join(", "))
        })
    }

    /// The host whose mark an event bears. One with none is Claude Code's, or passes for it.
    pub fn that_sent(event: &Value) -> Option<&'static Self> {
        let has = |key: &str| event.get(key).is_some();
        let (stage, tool) =
            (event["hook_event_name"].as_str().unwrap_or_default(), event["tool_name"].as_str().unwrap_or_default());
        Some(match () {
            () if has("cursor_version") || stage.starts_with("before") || has("conversation_id") => &cursor::HOST,
            () if has("toolCall") || has("conversationId") => &antigravity::HOST,
            () if has("agent_action_name") => &windsurf::HOST,
            () if stage.contains('_') => &hermes::HOST,
            () if ["BeforeTool", "AfterTool", "BeforeAgent"].contains(&stage) => &gemini::HOST,
            () if has("turn_id") => &codex::HOST,
            () if has("toolCallId") => &pi::HOST,
            () if has("i") && has("o") => &opencode::HOST,
            () if has("hookEventName") || has("timestamp") && has("tool_use_id") || tool == "run_in_terminal" => {
                &vscode::HOST
            }
            () if has("toolArgs") || has("sessionId") || has("timestamp") && !has("transcript_path") => &copilot::HOST,
            () if tool == "Execute" => &droid::HOST,
            () => return None,
        })
    }
}

const CLAUDE_EVENTS: &[(&str, Stage)] = &[
    ("PreToolUse", Stage::BeforeTool),
    ("SessionStart", Stage::SessionStart),
    ("PostToolUse", Stage::AfterTool),
    ("UserPromptSubmit", Stage::Prompt),
];
const PLAIN_HANDLER: &str = r#"{"type": "command", "command": "CMD", "timeout": 30}"#;
const FAIL_SHUT_HANDLER: &str = r#"{"type": "command", "command": "CMD", "timeout": 30, "onFailure": "block"}"#;
