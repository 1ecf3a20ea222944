//! What an upload's filters come to: a question for the tool, or plain globs.

use std::ffi::OsString;

use bstr::ByteSlice;

use super::stores::Lookup;
use super::{Uploads, given_options, variable_for};
use crate::model::effect::{Glob, Globs, Input, Listing};
use crate::sys::bytes;
use crate::tools::options::{Given, Role};

impl Uploads {
    /// The call that lists what the filters let through, if any is given that the tool has to be asked about.
    pub(super) fn listing(&'static self, lookup: &Lookup) -> Option<Listing> {
        let (mut filters, mut variables, mut lists) = (Vec::new(), Vec::new(), Vec::new());
        for given in &lookup.parsed.options {
            let Some(entry) = self.filters.split_whitespace().find(|entry| names_of(entry).0 == given.name) else {
                continue;
            };
            let (_, name) = names_of(entry);
            if given.words.is_empty() {
                variables.push((variable_for(name, lookup.call), bytes::os(&given.value).into()));
            } else {
                filters.extend(spelled(name, given));
            }
            if entry.starts_with('@') {
                lists.push(Input::named(&given.value));
            }
        }
        if filters.is_empty() && variables.is_empty() {
            return None;
        }
        if self.store.is_set_to_follow_links(lookup) {
            filters.push("--copy-links".into());
        }
        filters.extend(given_options(lookup.parsed, self.recursive).flat_map(|given| spelled(given.name, given)));
        Some(Listing { tool: lookup.call.tool.table().names[0], recipe: &self.listing, filters, variables, lists })
    }

    pub(super) fn globs(&self, lookup: &Lookup) -> Globs {
        let parsed = lookup.parsed;
        let mut include = globs_of(self.include, lookup);
        // In some versions, the words after an option's value are more values of it.
        for given in given_options(parsed, self.include) {
            // To az, a path may begin with a slash.
            include.extend(given.value.strip_prefix(b"/").map(path_glob));
            let mut next = given.words.end;
            while let Some((_, word)) = parsed.operands.iter().find(|(at, _)| *at == next) {
                include.push(path_glob(word));
                next += 1;
            }
        }
        let mut exclude = globs_of(self.exclude, lookup);
        exclude.extend(self.skips.split_whitespace().map(|glob| Glob::Path(glob.into())));
        let unapplied: Vec<String> = given_options(parsed, self.unapplied).map(Given::label).collect();
        // A filter that is not applied may take in what the others leave out.
        if !unapplied.is_empty() {
            return Globs { unapplied, ..Globs::default() };
        }
        Globs { include, exclude, unapplied }
    }
}

/// The name of an entry of `filters` in the call, and in the listing.
fn names_of(entry: &str) -> (&str, &str) {
    let entry = entry.trim_start_matches('@');
    entry.split_once('=').unwrap_or((entry, entry))
}

/// The words that give `given` again, under `name`.
fn spelled(name: &str, given: &Given) -> Vec<OsString> {
    let has_value = given.role > Role::Optional || !given.value.is_empty();
    let value = bytes::os(&given.value);
    match (name.starts_with('-'), has_value) {
        (true, true) => vec![name.into(), value.into()],
        (true, false) => vec![name.into()],
        (false, true) => vec![[format!("--{name}=").as_ref(), value].into_iter().collect()],
        (false, false) => vec![format!("--{name}").into()],
    }
}

fn globs_of(options: &'static str, lookup: &Lookup) -> Vec<Glob> {
    let mut globs = Vec::new();
    for option in options.split_whitespace() {
        match option.strip_suffix(":name") {
            Some(option) => {
                let list = lookup.parsed.value(option).unwrap_or_default().to_str_lossy();
                globs.extend(list.split_terminator(';').map(|glob| Glob::Name(glob.into())));
            }
            None => globs.extend(given_options(lookup.parsed, option).map(|given| path_glob(&given.value))),
        }
    }
    globs
}

/// `logs/` stands for all that is in that folder.
pub fn path_glob(written: &[u8]) -> Glob {
    let rest = if written.ends_with(b"/") { "*" } else { "" };
    Glob::Path(format!("{}{rest}", written.as_bstr()))
}
