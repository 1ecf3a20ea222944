//! looselips judges what a tool would send before the tool runs. `docs/architecture.md` has the map.

mod bytes;
mod check;
mod config;
mod destination;
pub mod effect;
mod entry;
mod exec;
mod finding;
mod foresee;
mod git;
mod hazard;
mod home;
pub mod hosts;
mod install;
mod os;
mod oversight;
mod policy;
mod read;
pub mod redact;
mod report;
mod rules;
pub mod scan;
pub mod shell;
pub mod sys;
mod throwaway;
pub mod tools;

pub use entry::run;
pub use exec::TRAIL_MARK;
pub use git::exec_path::MIRRORED_GIT;
