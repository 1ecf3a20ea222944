//! The real tools, behind the shims, against servers on loopback.

#![expect(clippy::unwrap_used, reason = "a failed step should fail its test")]

mod cli;
mod config;
mod credentials;
mod differential;
mod forms;
mod gh;
mod git_commit;
mod git_push;
mod option_tables;
mod properties;
mod sandbox;
mod shim;
mod sources;
mod streams;
mod terms;
mod transfers;
mod web;
