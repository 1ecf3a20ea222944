//! Windsurf, which has an event for each kind of action and reads only the exit status.

use super::{Dialect, Host, JsonWiring, Stage, Wiring};

pub static HOST: Host = Host {
    name: "windsurf",
    title: "Windsurf",
    program: "windsurf",
    traces: &[".codeium/windsurf", ".windsurf"],
    project_file: Some(".windsurf/hooks.json"),
    user_file: ".codeium/windsurf/hooks.json",
    wiring: Wiring::Json(JsonWiring {
        under: Some("hooks"),
        has_version: false,
        is_grouped: false,
        handler: r#"{"command": "CMD"}"#,
        events: &[
            ("pre_run_command", Stage::BeforeTool),
            ("pre_mcp_tool_use", Stage::BeforeTool),
            ("pre_write_code", Stage::BeforeTool),
            ("pre_read_code", Stage::AfterTool),
            ("pre_user_prompt", Stage::Prompt),
        ],
    }),
    dialect: Dialect::ExitStatus,
    ..Host::BASE
};
