//! The shell's language: its grammar, and what words come to. Nothing here looks at a file or runs a program.
//!
//! [`parse`] makes a [`syntax`] tree. A word that has been expanded is a [`Value`], of which parts may be [`Unknown`].
//! `hook::follow` walks the tree.

pub mod fields;
mod options;
pub mod parameters;
mod parse;
mod placeholders;
pub mod printing;
pub mod syntax;
mod value;
mod words;

pub use options::Options;
pub use parse::{Dialect, Parsed, parse};
pub use placeholders::Placeholders;
pub use syntax::SyntaxError;
pub use value::{Piece, Unknown, Value};
pub use words::name_length;
