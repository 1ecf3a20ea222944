//! Antigravity. Hooks are grouped under a name of their owner's choice, and every event needs a decision.

use super::{Dialect, Host, JsonWiring, PLAIN_HANDLER, Redaction, Stage, Wiring};

pub static HOST: Host = Host {
    name: "antigravity",
    title: "Antigravity",
    program: "antigravity",
    traces: &[".gemini/antigravity", ".gemini/config", ".antigravity"],
    project_file: Some(".agents/hooks.json"),
    user_file: ".gemini/config/hooks.json",
    wiring: Wiring::Json(JsonWiring {
        under: Some("looselips"),
        has_version: false,
        is_grouped: true,
        handler: PLAIN_HANDLER,
        events: &[("PreToolUse", Stage::BeforeTool)],
    }),
    dialect: Dialect::Antigravity,
    asks: true,
    redaction: Redaction::RewritesCommand,
    ..Host::BASE
};
