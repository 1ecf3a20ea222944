//! Tells from a failed question to git whether the call that we judge is bound to fail too.
//!
//! Only git's own words count, and only those that no subcommand gets past. Any other failure, such as a setting that
//! only our question reads, or a process that was killed, says nothing about the call.

use bstr::ByteSlice;

use crate::model::effect::GitCall;
use crate::sys::exec::{self, Failed};

const NO_REPOSITORY: [&str; 9] = [
    "not a git repository",
    "invalid gitfile format",
    "dubious ownership",
    "cannot use bare repository",
    "Expected git repo version",
    "unknown repository extension",
    "bad config line",
    "error occurred while reading the configuration files",
    "must be run in a work tree",
];
const DAMAGED_INDEX: [&str; 2] = ["index file corrupt", "index file smaller than expected"];
const WRONG_CHOICE_OF_FILES: [&str; 3] = ["pathspec", "outside repository", "'-x' and '-X' cannot be used together"];

/// Whether git found no repository that it may work in.
pub(super) fn finds_no_repository(failed: &Failed) -> bool {
    says_any(failed, &NO_REPOSITORY)
}

pub(super) fn rejects_a_path(failed: &Failed) -> bool {
    says_any(failed, &WRONG_CHOICE_OF_FILES)
}

/// Whether `cause` is that git rejects a path which the call itself names.
pub fn is_wrong_path(cause: &anyhow::Error) -> bool {
    cause.downcast_ref().is_some_and(rejects_a_path)
}

/// Whether git will give up on `call` before it touches a file. `cause` is why our own question failed.
pub fn stops_the_call(call: &GitCall, cause: &anyhow::Error) -> bool {
    if is_wrong_path(cause) {
        return true;
    }
    // This reads the config and the index, and lists nothing.
    let probe = super::command::command(call).and_then(|mut git| exec::output(git.args(["ls-files", ".git"]), b""));
    let Err(cause) = probe else { return false };
    cause.downcast_ref().is_some_and(|failed| finds_no_repository(failed) || says_any(failed, &DAMAGED_INDEX))
}

fn says_any(failed: &Failed, phrases: &[&str]) -> bool {
    let mut last_words = failed.stderr.lines().filter(|line| line.starts_with(b"fatal: "));
    last_words.any(|line| phrases.iter().any(|phrase| line.contains_str(phrase)))
}
