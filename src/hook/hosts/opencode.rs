//! opencode, which has plugins instead of hooks.

use super::{Host, Redaction, Shims, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "opencode",
    title: "opencode",
    program: "opencode",
    traces: &[".config/opencode", ".opencode", "opencode.json"],
    markers: markers::OPENCODE,
    project_file: Some(".opencode/plugins/looselips.js"),
    user_file: ".config/opencode/plugins/looselips.js",
    moved_by: "XDG_CONFIG_HOME",
    wiring: Wiring::Plugin { source: include_str!("../../../installer/plugins/opencode.mjs"), beside: &[] },
    shims: Shims::BySession,
    keeps_path: true,
    mcp_joint: "_",
    redaction: Redaction::ReplacesOutput,
    ..Host::BASE
};
