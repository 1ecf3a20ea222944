//! The real tools, behind the shims, against servers on loopback.

#![expect(clippy::unwrap_used, reason = "a failed step should fail its test")]

mod approvals;
mod audit;
mod cli;
mod config;
mod credentials;
mod differential;
mod docs;
mod foresight;
mod forms;
mod gh;
mod git_commit;
mod git_hazards;
mod git_push;
mod hazards;
mod hook;
mod hosts;
mod mcp;
mod option_tables;
mod pdf;
mod properties;
mod redact;
mod sandbox;
mod shell;
mod shim;
mod sources;
mod streams;
mod terms;
mod transfers;
mod undo;
mod web;
