//! Cursor. With `failClosed` it wants an answer to every event, and only its shell and MCP events can ask.

use super::{Dialect, Host, JsonWiring, Redaction, Shims, Stage, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    program: "cursor",
    traces: &[".cursor"],
    markers: markers::CURSOR,
    project_file: Some(".cursor/hooks.json"),
    user_file: ".cursor/hooks.json",
    wiring: Wiring::Json(JsonWiring {
        under: Some("hooks"),
        has_version: true,
        is_grouped: false,
        handler: r#"{"command": "CMD", "timeout": 30, "failClosed": true}"#,
        events: &[
            ("beforeShellExecution", Stage::BeforeTool),
            ("beforeMCPExecution", Stage::BeforeTool),
            ("preToolUse", Stage::BeforeTool),
            ("sessionStart", Stage::SessionStart),
            ("beforeReadFile", Stage::AfterTool),
            ("postToolUse", Stage::AfterTool),
            ("beforeSubmitPrompt", Stage::Prompt),
        ],
    }),
    shims: Shims::PerhapsByProfile,
    dialect: Dialect::Cursor,
    asks: true,
    redaction: Redaction::RewritesCommand,
    ..Host::BASE
};
