//! The real tools, behind the shims, against servers on loopback.

#![expect(clippy::unwrap_used, reason = "a failed step should fail its test")]
#![expect(clippy::disallowed_methods, reason = "a test decides no verdict")]

mod allow;
mod approvals;
mod audit;
mod check;
mod cli;
mod config;
mod cover;
mod credential_positions;
mod credentials;
mod damage;
mod differential;
mod docs;
mod file_sources;
mod following;
mod forms;
mod gh;
mod git_commit;
mod git_failures;
mod git_hazards;
mod git_invisible;
mod git_push;
mod hazards;
mod hook;
mod host_tools;
mod hosts;
mod keys;
mod live;
mod masking;
mod mcp;
mod option_tables;
mod passwords;
mod pdf;
mod people;
mod projects;
mod properties;
mod proxy;
mod redact;
mod rows;
mod sandbox;
mod shell;
mod shim;
mod source;
mod source_upkeep;
mod sources;
mod ssh;
mod streams;
mod terms;
mod transfers;
mod undo;
mod unreadable;
mod unshimmed;
mod upgrade;
mod web;
