//! Values that are given away by a name: assigned to it, paired with it, or its default.

use std::ops::Range;

use bstr::ByteSlice;

use super::syntax::{self, Link, is_name_byte};
use super::{FORMATS, FileKind, defaults, generated, pairs};
use crate::model::issuer::Issuer;
use crate::model::names::{self, Secrecy};
use crate::scan::context::{run_end, run_start};
use crate::scan::{Evidence, Hit, random};

const LONGEST_NAME: usize = 64;
const SHORTEST_VALUE: usize = 10;

pub fn name_end(text: &[u8], from: usize) -> usize {
    run_end(text, from, LONGEST_NAME, is_name_byte)
}

/// The credential that belongs to the name that runs through `inside` and ends at `name_end`.
pub fn find(text: &[u8], inside: usize, name_end: usize, file: FileKind) -> Option<Hit> {
    let span = run_start(text, inside, LONGEST_NAME, is_name_byte)..name_end;
    let name = Name { text, span, file };
    name.assigned().or_else(|| name.paired()).or_else(|| name.defaulted())
}

/// A name, where it stands in a text.
struct Name<'a> {
    text: &'a [u8],
    span: Range<usize>,
    file: FileKind,
}

impl Name<'_> {
    fn assigned(&self) -> Option<Hit> {
        let (link, at) = syntax::link(self.text, self.span.end)?;
        if let Some(span) = syntax::scrambled_literal(self.text, at)
            && self.secrecy() >= Secrecy::Key
        {
            return Some(Hit::credential(self.text, span, "named-secret", Evidence::SecretName));
        }
        let span = defaults::in_expansion(self.text, at).or_else(|| syntax::value(self.text, at))?;
        self.judge(link, span)
    }

    fn paired(&self) -> Option<Hit> {
        let at = pairs::value_for(self.text, &self.span)?;
        self.judge(Link::Assigned, syntax::value(self.text, at)?)
    }

    fn defaulted(&self) -> Option<Hit> {
        self.judge(Link::Assigned, defaults::value_for(self.text, &self.span)?)
    }

    fn judge(&self, link: Link, span: Range<usize>) -> Option<Hit> {
        let value = &self.text[span.clone()];
        let in_login = self.file == FileKind::Logins || (link == Link::Follows && self.is_netrc_entry());
        if !in_login && (value.len() < SHORTEST_VALUE || !random::could_be_random(value)) {
            return None;
        }
        let secrecy = self.secrecy();
        if secrecy == Secrecy::Harmless || self.is_part_of_arn() || random::is_reference(value) {
            return None;
        }
        if link == Link::Assigned
            && let Some((issuer, rule)) = vendor_rule(self.with_word_before(), secrecy, value)
        {
            let is_real = !random::is_placeholder(value);
            return is_real.then(|| Hit::credential(self.text, span, rule, Evidence::VendorName).issued_by(issuer));
        }
        // Azure's `…Credential("…")` constructors take the tenant's id first.
        let is_tenant = self.is_called() && self.written().ends_with(b"Credential") && generated::is_uuid(value);
        if is_tenant || generated::is_digest_or_address(value) {
            return None;
        }
        let is_secret = match secrecy {
            Secrecy::Secret if self.file == FileKind::Logins => random::is_own_password(value),
            Secrecy::Secret if in_login => random::is_strong_password(value),
            Secrecy::Secret => self.is_tied_to(link, value) && generated::is_secret(value),
            // In `const key` and "the key", the word before does not say whose key it is.
            Secrecy::Key if names::says_whose_key(self.written()) => self.holds_key(link, value),
            Secrecy::Key => self.is_plain_key_setting(&span) && is_unlike_a_hash(value) && generated::is_secret(value),
            Secrecy::Silent | Secrecy::Harmless => false,
        };
        let rule = if in_login { "login-password" } else { "named-secret" };
        is_secret.then(|| Hit::credential(self.text, span, rule, Evidence::SecretName))
    }

    fn secrecy(&self) -> Secrecy {
        names::secrecy(self.with_word_before())
    }

    fn holds_key(&self, link: Link, value: &[u8]) -> bool {
        // A list of checksums has lines such as `"certs/ca.key": "…"`.
        let is_file = self.before().ends_with(b"/") && self.written().ends_with(b".key");
        let is_tied = link == Link::Assigned || self.is_option();
        // `set_vendor_key("…")` is given the key, but `call_vendor_api("…")` is given something else.
        let is_setter = ["set", "with"].iter().any(|verb| self.written().contains_str(verb));
        is_tied && !is_file && (is_setter || !self.is_called()) && generated::is_key(value)
    }

    fn is_tied_to(&self, link: Link, value: &[u8]) -> bool {
        link == Link::Assigned
            || self.is_option()
            || self.written().to_ascii_lowercase().ends_with(b"bearer")
            || is_unlike_a_hash(value)
    }

    fn written(&self) -> &[u8] {
        &self.text[self.span.clone()]
    }

    fn before(&self) -> &[u8] {
        &self.text[..self.span.start]
    }

    /// In "API key" and "next token", the word before belongs to the name.
    fn with_word_before(&self) -> &[u8] {
        let is_one_word = self.written().iter().all(u8::is_ascii_alphabetic);
        let start = match self.before() {
            [.., b'a'..=b'z' | b'A'..=b'Z', b' '] if is_one_word => {
                run_start(self.text, self.span.start - 1, 20, |byte| byte.is_ascii_alphabetic())
            }
            _ => self.span.start,
        };
        &self.text[start..self.span.end]
    }

    fn is_called(&self) -> bool {
        self.text.get(self.span.end) == Some(&b'(')
    }

    fn is_option(&self) -> bool {
        self.written().starts_with(b"-")
    }

    /// In a query, a variable, an option or a note such as "Vendor key: …", "key" is seldom a map's.
    fn is_plain_key_setting(&self, value: &Range<usize>) -> bool {
        let in_query = matches!(self.before(), [.., b'?' | b'&']);
        let is_label = self.text.get(self.span.end..value.start) == Some(b": ");
        let in_note = is_label && names::says_whose_key(self.with_word_before());
        in_query || in_note || matches!(self.written(), b"KEY" | b"--key")
    }

    fn is_part_of_arn(&self) -> bool {
        self.before().ends_with(b":") && self.text[self.span.start..].starts_with(b"secret:")
    }

    /// Whether this is the last word of `machine HOST login USER password`.
    fn is_netrc_entry(&self) -> bool {
        if self.written() != b"password" {
            return false;
        }
        let before = &self.before()[self.span.start.saturating_sub(200)..];
        let words: Vec<&[u8]> = before.fields_with(char::is_whitespace).collect();
        matches!(words[..], [.., b"machine", _, b"login", _])
    }
}

/// Prose puts commit ids and other hashes after any word, so there a value has to show more.
fn is_unlike_a_hash(value: &[u8]) -> bool {
    value.len() >= 20 && random::mixes_case(value) && value.iter().all(|byte| is_name_byte(*byte))
}

/// The vendor that `name` mentions and that has a format like `value`, and that format's rule.
fn vendor_rule(name: &[u8], secrecy: Secrecy, value: &[u8]) -> Option<(&'static Issuer, &'static str)> {
    let lower = name.to_ascii_lowercase();
    let words: Vec<_> = names::words(name).collect();
    let mentions_at = |start: usize, vendor: &str| {
        if !lower[start..].starts_with(vendor.as_bytes()) {
            return false;
        }
        // A short name may begin other words by chance.
        let end = start + vendor.len();
        let is_whole = vendor.len() > 4 || words.iter().any(|word| word.end == end);
        is_whole && (secrecy >= Secrecy::Key || end == name.len())
    };
    for formats in FORMATS {
        let is_mentioned =
            formats.context.iter().any(|vendor| words.iter().any(|word| mentions_at(word.start, vendor)));
        if is_mentioned && let Some(shape) = formats.named.iter().find(|shape| shape.is(value)) {
            return Some((formats.issuer, shape.rule));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::scan::tests::{credentials_in, generated};

    #[test]
    fn a_text_may_be_cut_anywhere_and_only_the_value_is_covered() {
        let value = generated(32);
        for template in [
            r#"{"name": "a_token", "b": [1], "value": "@"}"#,
            "- value: @\n  name: a_token\n",
            "a_token:\n  Default: @\n",
            "<name>a_token</name><b>1</b><value>@</value>",
            "<a name=\"a_token\"><value>@</value>",
            "a_token = get('b') ||\n '@'",
            "\"cookies\": [{\"name\": \"sid\", \"value\": \"@\", \"httpOnly\": 1}]",
            "Cookie: a=\"1\"; secure; sid=@",
            "a\tTRUE\t/\tTRUE\t0\tsid\t@",
            "jwt.sign(a, b'@')",
            "sshpass \\\n -p '@'",
        ] {
            let text = template.replace('@', &value);
            let whole: Vec<_> = credentials_in(&text, "").into_iter().map(|(_, found)| found).collect();
            assert_eq!(whole, [value.as_str()], "{template}");
            for cut in 0..text.len() {
                for piece in [&text[..cut], &text[cut..]] {
                    assert!(credentials_in(piece, "").iter().all(|(_, found)| value.contains(found)), "{piece}");
                }
            }
        }
    }
}
