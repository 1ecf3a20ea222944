//! OpenClaw, which loads a plugin from a folder that it has been told of.

use super::{Host, Redaction, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "openclaw",
    title: "OpenClaw",
    program: "openclaw",
    traces: &[".openclaw"],
    markers: markers::OPENCLAW,
    user_file: ".openclaw/extensions/looselips/index.mjs",
    wiring: Wiring::Plugin {
        source: include_str!("../../../installer/plugins/openclaw.mjs"),
        beside: &[
            (
                "package.json",
                r#"{"name": "looselips", "version": "0.1.0", "type": "module", "openclaw": {"extensions": ["./index.mjs"]}}"#,
            ),
            (
                "openclaw.plugin.json",
                r#"{"id": "looselips", "configSchema": {"type": "object"}, "activation": {"onStartup": true}}"#,
            ),
        ],
    },
    asks: true,
    mcp_joint: "__",
    redaction: Redaction::RewritesCommand,
    next_step: "Run `openclaw plugins install --link ~/.openclaw/extensions/looselips --force && openclaw plugins enable looselips`.",
    ..Host::BASE
};
