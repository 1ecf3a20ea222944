//! Why a refresh failed. An agent reads refusals, so what may quote a row is kept apart.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::scan::{Scanner, mask};

/// The part of an error that may quote a row, such as a command's standard error.
#[derive(Debug)]
pub(super) struct Quoted(pub String);

impl Quoted {
    pub fn under(self, summary: String) -> anyhow::Error {
        anyhow::Error::new(self).context(summary)
    }
}

impl fmt::Display for Quoted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Quoted {}

#[derive(Serialize, Deserialize, Clone)]
pub struct Cause {
    /// For refusals.
    pub summary: String,
    /// For the user alone.
    pub in_full: String,
}

impl Cause {
    pub(super) fn of(error: &anyhow::Error) -> Self {
        let own_words: Vec<String> =
            error.chain().take_while(|link| !link.is::<Quoted>()).map(ToString::to_string).collect();
        let masked = |text: &str| mask::text(&Scanner::default(), text);
        Self { summary: masked(&own_words.join(": ")), in_full: masked(&format!("{error:#}")) }
    }

    pub(super) fn no_answer() -> Self {
        let text = "it has not answered";
        Self { summary: text.into(), in_full: text.into() }
    }
}
