//! Aider, which has neither hooks nor plugins.

use super::Host;

pub static HOST: Host = Host {
    name: "aider",
    title: "Aider",
    program: "aider",
    traces: &[".aider", ".aider.conf.yml"],
    keeps_path: true,
    ..Host::BASE
};
