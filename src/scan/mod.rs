//! Bytes in, hits out. Nothing here opens a file or knows where the bytes are going.
//!
//! [`Scanner::hits`] judges one piece of text and whatever is encoded in it; [`stream`] feeds it input of any length.

mod context;
mod credentials;
mod decode;
pub mod dumps;
pub mod mask;
pub mod names;
pub mod packing;
mod patterns;
pub mod random;
pub mod redact;
pub mod size;
pub mod stream;
pub mod terms;
mod values;

use std::borrow::Cow;
use std::ops::Range;

pub use credentials::custom::CustomRules;
pub use credentials::{ISSUERS, Issuer};
pub use decode::BASE64;
pub use patterns::Pattern;
pub use values::{KnownValue, KnownValues};

use crate::model::rules::secrets;

/// How many encodings may wrap a value, as in percent-encoded base64 of JSON.
const MAX_ENCODINGS: usize = 4;

#[derive(Default)]
pub struct Scanner {
    pub terms: Option<terms::Index>,
    pub patterns: Vec<Pattern>,
    pub values: KnownValues,
    pub custom_rules: Vec<CustomRules>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    /// Where it stands in the text as given. For an encoded value this covers the encoding.
    pub span: Range<usize>,
    pub what: What,
    /// The term as it was listed, or the decoded credential, match or archive.
    pub value: Vec<u8>,
}

#[derive(Clone, Debug)]
pub enum What {
    Term,
    Pattern(String),
    Credential {
        rule: Cow<'static, str>,
        issuer: Option<&'static Issuer>,
        evidence: Evidence,
    },
    /// An encoded archive or database, for the caller to open.
    Packed,
    /// A pattern gave up on this text.
    Undecided(String),
}

/// Why a value is taken for a credential, most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    Format,
    VendorName,
    KnownValue,
    Structure,
    SecretName,
}

impl Scanner {
    /// Everything in `text`, in order. `path` is the name that the text goes by, if any.
    pub fn hits(&self, text: &[u8], path: &str) -> Vec<Hit> {
        let mut hits = self.hits_within(text, path, 0);
        hits.retain(|hit| !(hit.is_credential() && is_documented(&hit.value)));
        hits.sort_by_key(|hit| (hit.span.start, hit.span.len()));
        without_repeats(hits)
    }

    fn hits_within(&self, text: &[u8], path: &str, encodings: usize) -> Vec<Hit> {
        let mut hits = Vec::new();
        credentials::find(text, path, &mut hits);
        self.values.find(text, &mut hits);
        self.terms.iter().for_each(|terms| terms.find(text, &mut hits));
        self.patterns.iter().for_each(|pattern| pattern.find(text, &mut hits));
        self.custom_rules.iter().for_each(|rules| rules.find(text, path, &mut hits));
        if encodings < MAX_ENCODINGS {
            let decoded = decode::decode(text, &mut hits);
            if !decoded.bytes.is_empty() {
                let inner = self.hits_within(&decoded.bytes, path, encodings + 1);
                hits.extend(inner.into_iter().map(|hit| Hit { span: decoded.source_of(&hit.span), ..hit }));
            }
        }
        hits
    }
}

impl Hit {
    pub fn is_credential(&self) -> bool {
        self.evidence().is_some()
    }

    fn credential(text: &[u8], span: Range<usize>, rule: impl Into<Cow<'static, str>>, evidence: Evidence) -> Self {
        Self {
            value: text[span.clone()].to_vec(),
            span,
            what: What::Credential { rule: rule.into(), issuer: None, evidence },
        }
    }

    fn issued_by(mut self, by: &'static Issuer) -> Self {
        if let What::Credential { issuer, .. } = &mut self.what {
            *issuer = Some(by);
        }
        self
    }

    fn evidence(&self) -> Option<Evidence> {
        match self.what {
            What::Credential { evidence, .. } => Some(evidence),
            _ => None,
        }
    }

    /// Whether both are one value, seen by two rules or through two encodings.
    fn repeats(&self, other: &Self) -> bool {
        let holds = |outer: &Self, inner: &Self| memchr::memmem::find(&outer.value, &inner.value).is_some();
        match (self.evidence(), other.evidence()) {
            // A value that only a name gave away may be an encoding of the other.
            (Some(mine), Some(theirs)) => {
                mine.max(theirs) >= Evidence::Structure && mine != theirs || holds(self, other) || holds(other, self)
            }
            (None, None) => self.value == other.value,
            _ => false,
        }
    }
}

fn is_documented(value: &[u8]) -> bool {
    secrets::DOCUMENTED.iter().any(|piece| memchr::memmem::find(value, piece.as_bytes()).is_some())
}

fn without_repeats(sorted: Vec<Hit>) -> Vec<Hit> {
    // Bounds the work when thousands of hits share one encoded line.
    const NEIGHBOURS: usize = 8;
    let mut kept: Vec<Hit> = Vec::with_capacity(sorted.len());
    for hit in sorted {
        let mut overlapping =
            kept.iter_mut().rev().take(NEIGHBOURS).filter(|earlier| earlier.span.end > hit.span.start);
        match overlapping.find(|earlier| earlier.repeats(&hit)) {
            Some(earlier) => {
                let span = earlier.span.start..earlier.span.end.max(hit.span.end);
                if hit.evidence() < earlier.evidence() {
                    *earlier = hit;
                }
                earlier.span = span;
            }
            None => kept.push(hit),
        }
    }
    kept
}
