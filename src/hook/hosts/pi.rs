//! Pi, which has extensions instead of hooks. It reads a project's only once that is trusted, so ours is the user's.

use super::{Host, Redaction, Shims, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "pi",
    title: "Pi",
    program: "pi",
    traces: &[".pi"],
    markers: markers::PI,
    user_file: ".pi/agent/extensions/looselips.ts",
    wiring: Wiring::Plugin { source: include_str!("../../../installer/plugins/pi.mjs"), beside: &[] },
    shims: Shims::BySession,
    keeps_path: true,
    asks: true,
    redaction: Redaction::ReplacesOutput,
    ..Host::BASE
};
