//! The vendors whose credentials are known, compiled in from `rules/credentials/`. Their formats belong to `scan`.

include!(concat!(env!("OUT_DIR"), "/issuers.rs"));

/// A vendor, and where its credentials belong.
#[derive(Debug)]
pub struct Issuer {
    pub name: &'static str,
    /// Empty for software that people host themselves, whose credentials may sign in anywhere.
    pub hosts: &'static [&'static str],
    /// Beginnings of the variables that name its servers, besides its own name.
    pub variables: &'static [&'static str],
}
