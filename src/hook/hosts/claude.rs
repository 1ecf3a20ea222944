//! Claude Code. A `SessionStart` hook sets PATH through the file that `CLAUDE_ENV_FILE` names.

use super::{CLAUDE_EVENTS, FAIL_SHUT_HANDLER, Host, JsonWiring, Redaction, Shims, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "claude",
    title: "Claude Code",
    program: "claude",
    traces: &[".claude", ".claude.json"],
    markers: markers::CLAUDE,
    project_file: Some(".claude/settings.json"),
    user_file: ".claude/settings.json",
    second_file: Some("settings.local.json"),
    moved_by: "CLAUDE_CONFIG_DIR",
    wiring: Wiring::Json(JsonWiring {
        under: Some("hooks"),
        has_version: false,
        is_grouped: true,
        handler: FAIL_SHUT_HANDLER,
        events: CLAUDE_EVENTS,
    }),
    shims: Shims::BySession,
    keeps_path: true,
    asks: true,
    redaction: Redaction::ReplacesOutput,
    ..Host::BASE
};
