//! Personal data that nobody has listed.

mod field;

pub use field::Field;
