//! Factory Droid. Its hooks file has the events at the top, and hides any hooks in `settings.json`.

use super::{CLAUDE_EVENTS, Host, JsonWiring, PLAIN_HANDLER, Redaction, Shims, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "droid",
    title: "Factory Droid",
    program: "droid",
    traces: &[".factory"],
    markers: markers::DROID,
    project_file: Some(".factory/hooks.json"),
    user_file: ".factory/hooks.json",
    second_file: Some("settings.json"),
    wiring: Wiring::Json(JsonWiring {
        under: None,
        has_version: false,
        is_grouped: true,
        handler: PLAIN_HANDLER,
        events: CLAUDE_EVENTS,
    }),
    shims: Shims::PerhapsByProfile,
    asks: true,
    mcp_joint: "___",
    redaction: Redaction::RewritesCommand,
    ..Host::BASE
};
