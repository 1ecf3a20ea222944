//! The operating system, in the terms that the rest of the code needs. Nothing here knows what a verdict is.

pub mod errors;
pub mod files;
pub mod text;
