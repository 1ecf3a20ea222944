//! Codex. It treats "ask" as "go on".
//!
//! The model chooses the shell, and whether it is a login shell, and the event shows neither. So only a prefix to the
//! command is sure to put the shims first. A shell that the model then types into inherits them.

use super::{CLAUDE_EVENTS, Dialect, FAIL_SHUT_HANDLER, Host, JsonWiring, Redaction, Shims, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "codex",
    title: "Codex",
    program: "codex",
    traces: &[".codex"],
    markers: markers::CODEX,
    project_file: Some(".codex/hooks.json"),
    user_file: ".codex/hooks.json",
    moved_by: "CODEX_HOME",
    wiring: Wiring::Json(JsonWiring {
        under: Some("hooks"),
        has_version: false,
        is_grouped: true,
        handler: FAIL_SHUT_HANDLER,
        events: CLAUDE_EVENTS,
    }),
    shims: Shims::ByRewriting,
    dialect: Dialect::Codex,
    redaction: Redaction::ReplacesOutput,
    next_step: "Trust this folder in Codex and approve the hooks in /hooks; until then it skips them silently.",
    ..Host::BASE
};
