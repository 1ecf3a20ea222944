//! DeepSeek Harness, which runs Claude Code's hooks through a bridge that a patch file loads.

use super::{CLAUDE_EVENTS, Host, JsonWiring, PLAIN_HANDLER, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "deepseek",
    title: "DeepSeek Harness",
    program: "dsh",
    traces: &[".dsh"],
    markers: markers::DEEPSEEK,
    user_file: ".dsh/looselips-hooks.json",
    wiring: Wiring::Json(JsonWiring {
        under: Some("hooks"),
        has_version: false,
        is_grouped: true,
        handler: PLAIN_HANDLER,
        events: CLAUDE_EVENTS,
    }),
    keeps_path: true,
    asks: true,
    ..Host::BASE
};
