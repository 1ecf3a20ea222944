//! Copilot in VS Code. It reads Copilot CLI's folders, and ignores matchers.

use super::{CLAUDE_EVENTS, Host, JsonWiring, PLAIN_HANDLER, Redaction, Shims, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "vscode",
    title: "VS Code",
    program: "code",
    traces: &[".config/Code", "Library/Application Support/Code", ".vscode-server"],
    markers: markers::VSCODE,
    project_file: Some(".github/hooks/looselips-vscode.json"),
    user_file: ".copilot/hooks/looselips-vscode.json",
    wiring: Wiring::Json(JsonWiring {
        under: Some("hooks"),
        has_version: true,
        is_grouped: false,
        handler: PLAIN_HANDLER,
        events: CLAUDE_EVENTS,
    }),
    shims: Shims::PerhapsByProfile,
    asks: true,
    redaction: Redaction::RewritesCommand,
    ..Host::BASE
};
