//! Gemini CLI. Its timeouts are in milliseconds, and nothing in its settings can change PATH.

use super::{Dialect, Host, JsonWiring, Redaction, Shims, Stage, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    program: "gemini",
    traces: &[".gemini/settings.json", ".gemini/installation_id"],
    markers: markers::GEMINI,
    project_file: Some(".gemini/settings.json"),
    user_file: ".gemini/settings.json",
    wiring: Wiring::Json(JsonWiring {
        under: Some("hooks"),
        has_version: false,
        is_grouped: true,
        handler: r#"{"type": "command", "command": "CMD", "timeout": 30000}"#,
        events: &[
            ("BeforeTool", Stage::BeforeTool),
            ("SessionStart", Stage::SessionStart),
            ("AfterTool", Stage::AfterTool),
            ("BeforeAgent", Stage::Prompt),
        ],
    }),
    shims: Shims::ByRewriting,
    keeps_path: true,
    dialect: Dialect::Gemini,
    redaction: Redaction::ReplacesOutput,
    next_step: "Gemini CLI runs a project's hooks only in a folder that you have trusted.",
    ..Host::BASE
};
