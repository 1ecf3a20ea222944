//! The one place where credentials are masked on their way to a message, the log, a request or an alert.

use crate::config::{Config, Judged};
use crate::model::destination::Destination;
use crate::model::finding::{Finding, Kind};
use crate::model::judgement::Judgement;
use crate::scan::{Scanner, mask};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;

/// A hazard's command is shown up to this many bytes.
const LONGEST_SUBJECT: usize = 200;

pub struct Masker {
    scanner: Scanner,
    terms: Terms,
}

enum Terms {
    Known,
    /// The config is broken, so no text can be known to be free of them.
    Unknown,
}

impl Masker {
    /// Knows what the call's own configs know, and those that the judgements were made under.
    pub fn of(context: &Context, judged: &[&Judged]) -> Self {
        let scanner = Config::load(context).and_then(|mut config| {
            for other in judged.iter().flat_map(|judged| &judged.config) {
                config.add_terms_of(other);
            }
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
        match self.terms {
            Terms::Known => Some(mask::terms(&self.scanner, &self.text(text))),
            Terms::Unknown => None,
        }
    }

    /// For a URL or its path, where more is taken for a key than in other text.
    pub fn address(&self, address: &str) -> String {
        mask::address(&self.scanner, address)
    }

    pub fn destination(&self, destination: &Destination) -> Destination {
        Destination {
            reach: destination.reach,
            host: self.text(&destination.host),
            path: self.address(&destination.path),
            alias: destination.alias.as_deref().map(|alias| self.text(alias)),
        }
    }

    pub fn judgement(&self, judgement: &Judgement) -> Judgement {
        let mut masked = judgement.clone();
        for finding in masked.findings.iter_mut().chain(masked.passed.iter_mut().map(|(finding, _)| finding)) {
            self.finding(finding);
        }
        masked.destinations = judgement.destinations.iter().map(|destination| self.destination(destination)).collect();
        masked.contents = judgement.contents.iter().map(|name| self.text(name)).collect();
        masked.command = self.text(&judgement.command);
        masked
    }

    pub fn finding(&self, finding: &mut Finding) {
        let place = &mut finding.place;
        for text in
            [&mut finding.shown, &mut place.path].into_iter().chain(&mut place.members).chain(&mut finding.origin)
        {
            *text = self.text(text);
        }
        // Cut only after masking, since a credential that is cut short would not be recognised.
        if finding.kind == Kind::Hazard && place.path.len() > LONGEST_SUBJECT && place.path.ends_with('`') {
            place.path.truncate(place.path.floor_char_boundary(LONGEST_SUBJECT));
            place.path += "…`";
        }
    }
}
