//! looselips judges what a tool would send before the tool runs. `docs/architecture.md` has the map.

mod bytes;
mod check;
mod config;
mod destination;
pub mod effect;
mod entry;
mod exec;
mod finding;
mod git;
mod home;
mod install;
mod os;
mod policy;
mod read;
mod report;
mod rules;
pub mod scan;
pub mod tools;

pub use entry::run;
pub use exec::TRAIL_MARK;
