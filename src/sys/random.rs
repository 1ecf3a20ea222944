//! Names that nobody can guess.

use std::hash::{BuildHasher, RandomState};

/// Thirty-two hex digits that nobody can guess.
pub fn nonce() -> String {
    format!("{:016x}{:016x}", RandomState::new().hash_one(0), RandomState::new().hash_one(1))
}
