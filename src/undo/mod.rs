//! Keeps what a git command is about to throw away, and brings it back.

mod paths;
mod restore;
pub mod saved;
mod seal;
pub mod store;

pub use paths::{Doomed, Fate, save_paths};
pub use restore::restore;
