//! Hermes Agent. Its matcher must match a whole name, and older versions ignore the exit status.

use super::{Dialect, Host, Shims, Wiring};
use crate::model::caller::markers;

pub static HOST: Host = Host {
    name: "hermes",
    title: "Hermes",
    program: "hermes",
    traces: &[".hermes"],
    markers: markers::HERMES,
    user_file: ".hermes/config.yaml",
    moved_by: "HERMES_HOME",
    wiring: Wiring::Yaml { item: r#"{matcher: ".*", command: "CMD", timeout: 30, fail_closed: true}"# },
    shims: Shims::PerhapsByProfile,
    dialect: Dialect::Hermes,
    next_step: "Start Hermes once at a terminal and accept the hook; until then it is skipped.",
    ..Host::BASE
};
