//! The variables that a command names. A call that sets one otherwise, as a test run does, must not replace the rows.

use std::collections::BTreeMap;

use anyhow::ensure;

use crate::model::finding::Fingerprint;
use crate::sys::context::Context;

/// The refresh sets the first two itself. The shims and hosts' sandboxes change the others from call to call.
const UNPINNED: [&str; 4] = ["HOME", "PWD", "PATH", "TMPDIR"];

/// Each with the fingerprint of its value, which may be a password.
pub fn variables_of(command: &str, context: &Context) -> BTreeMap<String, String> {
    names_in(command).map(|name| (name.into(), fingerprint(name, context))).collect()
}

pub(super) fn ensure_same(variables: &BTreeMap<String, String>, context: &Context) -> anyhow::Result<()> {
    for (name, when_added) in variables {
        ensure!(
            fingerprint(name, context) == *when_added,
            "${name} is not what it was when the command was added, so it is not run; \
             if the new value is right, the user can add the command again"
        );
    }
    Ok(())
}

fn fingerprint(name: &str, context: &Context) -> String {
    match context.var(name) {
        Some(value) => Fingerprint::of(value.as_encoded_bytes()).to_string(),
        None => "unset".into(),
    }
}

/// Quotes are not heeded, since what they hold may go to another shell.
fn names_in(command: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let after_dollars = command.split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
    let words = after_dollars.filter_map(move |rest| rest.split(|letter| !is_in_name(letter)).next());
    words.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()) && !UNPINNED.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_told_from_the_shells_other_dollars() {
        let command = r#"psql "$DB_URL" $(cat $HOME/${STAGE:-$B}.sql) | awk '{print $1}' $"#;
        assert_eq!(names_in(command).collect::<Vec<_>>(), ["DB_URL", "STAGE", "B"]);
    }
}
