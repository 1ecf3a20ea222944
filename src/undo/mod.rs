//! Keeps what a git command is about to throw away, and brings it back.

mod restore;
pub mod saved;
mod seal;
pub mod store;

pub use restore::restore;
