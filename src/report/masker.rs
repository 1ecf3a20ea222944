//! The one place where credentials are masked on their way to a message, the log, a request or an alert.

use crate::config::Config;
use crate::model::finding::{Finding, Kind};
use crate::policy::Judgement;
use crate::scan::{Scanner, mask};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// A hazard's command is shown up to this many bytes.
const LONGEST_SUBJECT: usize = 200;

pub struct Masker {
    scanner: Scanner,
    terms: Terms,
}

#[derive(PartialEq)]
enum Terms {
    Known,
    /// The config is broken, so no text can be known to be free of them.
    Unknown,
}

impl Masker {
    /// Knows what the call's own configs know, and those that the judgements were made under.
    pub fn of(context: &Context, judgements: &[&Judgement]) -> Self {
        let scanner = Config::load(context).and_then(|mut config| {
            judgements.iter().flat_map(|judgement| &judgement.config).for_each(|other| config.add_terms_of(other));
            config.scanner(context)
        });
        match scanner.ok_because("the refusal reports it") {
            Some(scanner) => Self::with(scanner),
            None => Self::for_credentials(context),
        }
    }

    pub fn with(scanner: Scanner) -> Self {
        Self { scanner, terms: Terms::Known }
    }

    /// Works however broken the config is.
    pub fn for_credentials(context: &Context) -> Self {
        let scanner = Config::load(context)
            .and_then(|config| config.credential_scanner(context))
            .or_else(|_broken| Config::defaults(context).credential_scanner(context));
        let scanner = scanner.ok_because("the built-in rules, and the looks of a key, need no file");
        Self { scanner: scanner.unwrap_or_default(), terms: Terms::Unknown }
    }

    pub fn text(&self, text: &str) -> String {
        mask::text(&self.scanner, text)
    }

    /// For what is kept or sent on. Nothing, if the terms are not known.
    pub fn without_terms(&self, text: &str) -> Option<String> {
        (self.terms == Terms::Known).then(|| mask::terms(&self.scanner, &self.text(text)))
    }

    /// Its fingerprints stay as they were, so an approval is for what was really found.
    pub fn judgement(&self, judgement: &Judgement) -> Judgement {
        let mut masked = judgement.clone();
        for finding in masked.findings.iter_mut().chain(masked.passed.iter_mut().map(|(finding, _)| finding)) {
            self.finding(finding);
        }
        for destination in &mut masked.destinations {
            destination.host = self.text(&destination.host);
            destination.alias = destination.alias.as_deref().map(|alias| self.text(alias));
            destination.path = mask::address(&self.scanner, &destination.path);
        }
        for text in masked.contents.iter_mut().chain([&mut masked.command]) {
            *text = self.text(text);
        }
        masked
    }

    pub fn finding(&self, finding: &mut Finding) {
        let place = &mut finding.place;
        for text in [&mut finding.shown, &mut place.path].into_iter().chain(&mut place.members) {
            *text = self.text(text);
        }
        // Only now, since the beginning of a credential is not known for one.
        if finding.kind == Kind::Hazard && place.path.len() > LONGEST_SUBJECT && place.path.ends_with('`') {
            place.path.truncate(place.path.floor_char_boundary(LONGEST_SUBJECT));
            place.path += "…`";
        }
    }
}
