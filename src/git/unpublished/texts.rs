//! The findings in messages, identities and the names of new files.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::{EXCUSES_NOTHING, FIRST_REFS, RECENT_COMMITS, Review};
use crate::git::changes::{ChangeSet, Label, SEPARATOR};
use crate::model::finding::{Finding, Place};
use crate::read::Known;
use crate::sys::errors::Harmless;
use crate::sys::exec;

/// Who git is configured to commit as. Every commit shows that, so it is no secret.
struct Identity<'i> {
    name: &'i [u8],
    email: &'i [u8],
}

impl Review<'_> {
    pub(super) fn texts(&self, set: &ChangeSet) -> anyhow::Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (label, text) in &set.texts {
            findings.extend(self.text(set, label, text)?);
        }
        Ok(findings)
    }

    fn text(&self, set: &ChangeSet, label: &Label, text: &[u8]) -> anyhow::Result<Vec<Finding>> {
        let place = Place { commit: set.short_id(), ..Place::named(label) };
        let examine = |mut text: &[u8]| self.without_size_limit().examine(&place, &mut text, &Known::default());
        if examine(text).is_empty() {
            return Ok(Vec::new());
        }
        if *label == Label::Message && self.holds_message(text)? {
            return Ok(Vec::new());
        }
        let unpublished = match label {
            Label::NewNames => self.without_held_names(set, text),
            Label::Author => self.identity()?.removed_from_people(text),
            Label::Message | Label::Other(_) => self.identity()?.removed_from_prose(text),
        };
        let mut findings = examine(&unpublished);
        let has_lines = label.is_prose() && unpublished.trim_end().contains(&b'\n');
        if !has_lines {
            for finding in &mut findings {
                finding.place.line = None;
            }
        }
        Ok(findings)
    }

    fn identity(&self) -> anyhow::Result<Identity<'_>> {
        let name = self.repo.setting("user.name")?.unwrap_or_default();
        let email = self.repo.setting("user.email")?.unwrap_or_default();
        Ok(Identity { name, email })
    }

    /// A file that moves to another folder keeps a name that is published already.
    fn without_held_names(&self, set: &ChangeSet, names: &[u8]) -> Vec<u8> {
        let mut paths = Vec::new();
        for commit in set.parents.iter().chain(self.held.iter().take(FIRST_REFS)) {
            let listed = self.repo.ask(["ls-tree", "-r", "-z", "--name-only", "--full-tree", &commit.to_string()]);
            paths.extend(listed.ok_because(EXCUSES_NOTHING).unwrap_or_default());
        }
        let held: HashSet<&[u8]> = paths.split(|byte| b"\0/".contains(byte)).collect();
        bstr::join(SEPARATOR, names.split_str(SEPARATOR).filter(|name| !held.contains(name)))
    }

    /// A published commit that is rebased or picked keeps its message.
    fn holds_message(&self, message: &[u8]) -> anyhow::Result<bool> {
        if self.held.is_empty() {
            return Ok(false);
        }
        let tips: String = self.held.iter().map(|tip| format!("{tip}\n")).collect();
        let question = ["rev-list", "--stdin", "--format=%x00%B%x00", RECENT_COMMITS];
        let messages = exec::output(self.repo.command()?.args(question), tips.as_bytes())?;
        Ok(messages.split_str("\0").any(|held| held.trim() == message.trim()))
    }
}

impl Identity<'_> {
    /// Removes it only where it stands whole, as in a `Signed-off-by` line.
    fn removed_from_prose(&self, text: &[u8]) -> Vec<u8> {
        text.replace([self.name, b" <", self.email, b">"].concat(), "")
    }

    /// Removes the name and the address, each by itself, from lines of the form `Name <address>`.
    fn removed_from_people(&self, people: &[u8]) -> Vec<u8> {
        let parts = people.split(|byte| b"<>\n".contains(byte)).map(ByteSlice::trim);
        bstr::join(SEPARATOR, parts.filter(|part| *part != self.name && *part != self.email))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADA: Identity = Identity { name: b"Ada Vane", email: b"ada@example.org" };

    #[test]
    fn a_sign_off_is_removed_but_the_bare_name_stays() {
        let text = ADA.removed_from_prose(b"Ask Ada Vane\n\nSigned-off-by: Ada Vane <ada@example.org>");
        assert_eq!(text.as_bstr(), "Ask Ada Vane\n\nSigned-off-by: ");
    }

    #[test]
    fn only_ones_own_name_and_address_are_removed_from_the_authors() {
        let people = ADA.removed_from_people(b"Ada Vane <home@example.org>\nBo Reed <ada@example.org>");
        let left: Vec<_> =
            people.split_str(SEPARATOR).filter(|part| !part.is_empty()).map(ByteSlice::as_bstr).collect();
        assert_eq!(left, ["home@example.org", "Bo Reed"]);
    }
}
