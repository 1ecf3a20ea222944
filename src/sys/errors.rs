//! The one way to drop an error.
//!
//! An error that is dropped reads as "nothing found". So clippy refuses `Result::ok` and its kin, and a test refuses
//! the patterns that do the same. What is left is to pass the error on, or to say here why it is harmless.

#![expect(clippy::disallowed_methods, reason = "this module exists to hold them")]

/// For errors that can neither let a leak through nor lose work. The reason is for the reader.
pub trait Harmless<T> {
    /// The value, if there is one.
    #[must_use]
    fn ok_because(self, reason: &'static str) -> Option<T>;

    /// For a step that may as well fail.
    fn ignore_because(self, reason: &'static str);
}

impl<T, E> Harmless<T> for Result<T, E> {
    fn ok_because(self, _reason: &'static str) -> Option<T> {
        self.ok()
    }

    fn ignore_because(self, _reason: &'static str) {}
}
