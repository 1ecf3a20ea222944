//! The git calls that throw work away.

use std::ffi::OsString;

use super::ReadFile;
use super::git::{Split, pathspecs};
use super::options::{GIT, Parsed};
use crate::model::effect::{Discard, GitCall, Input, Rewrite};
use crate::sys::bytes;
use crate::sys::errors::Harmless;

pub fn of(split: &Split, call: &GitCall, read: ReadFile) -> Vec<Discard> {
    let parsed = GIT.command(split.command).map(|table| table.parse(split.args));
    let Some(parsed) = parsed.filter(|parsed| !parsed.has_any(&["help", "dry-run"])) else { return Vec::new() };
    let mut discards = Vec::from_iter(thrown_away(split, &parsed, call, read));
    discards.extend(moved_branch(split, &parsed));
    discards.extend(super::git_overwrite::of(split, &parsed).into_iter().map(Discard::Unasked));
    discards
}

/// `checkout -B`, `switch -C`, and `branch -f` or `-M` put a branch that exists somewhere else.
fn moved_branch(split: &Split, parsed: &Parsed) -> Option<Discard> {
    let mut operands = parsed.operands();
    let name = match split.command {
        b"branch" if parsed.has("-M") => operands.next_back(),
        b"branch" if parsed.has("force") && !parsed.has_any(&["delete", "-D", "move", "-M", "copy", "-C"]) => {
            operands.next()
        }
        _ => parsed.value("-B").or(parsed.value("force-create")),
    };
    Some(Discard::Branches { names: vec![word(name?)], moved_to: Some(word(operands.next().unwrap_or(b"HEAD"))) })
}

fn word(value: &[u8]) -> OsString {
    bytes::os(value).into()
}

fn thrown_away(split: &Split, parsed: &Parsed, call: &GitCall, read: ReadFile) -> Option<Discard> {
    let operands: Vec<OsString> = parsed.operands().map(word).collect();
    let first = operands.first().map(|first| if first == "-" { "@{-1}".into() } else { first.clone() });
    let paths = || {
        let input =
            |name: &[u8]| if name == b"-" { Input::Stdin } else { Input::Path(call.context.path(bytes::path(name))) };
        let named =
            pathspecs(parsed, &input, read).ok_because("a list that cannot be read is taken to name everything");
        Some(named.unwrap_or_else(|| vec![":/".into()])).filter(|paths| !paths.is_empty())
    };
    let dashes = split.args.iter().position(|arg| arg == "--");
    match split.command {
        b"reset" => parsed.has("hard").then_some(Discard::Everything { target: first, moves_branch: true }),
        b"switch" => parsed
            .has_any(&["force", "discard-changes"])
            .then_some(Discard::Everything { target: first, moves_branch: false }),
        b"checkout" => {
            let has_source = dashes.map_or(parsed.has("pathspec-from-file") && first.is_some(), |dashes| {
                parsed.operands.first().is_some_and(|(at, _)| *at < dashes)
            });
            let names_paths = operands.len() > 1 || dashes.is_some() && !has_source || parsed.has("pathspec-from-file");

            if parsed.has("patch") && first.is_none() {
                return Some(Discard::Paths {
                    paths: vec![":/".into()],
                    source: None,
                    staged_too: false,
                    may_be_branch: false,
                });
            }
            if parsed.has_any(&["-b", "-B", "orphan"])
                || !names_paths && (dashes.is_some() || first.is_none() || operands[0] == "-")
            {
                return parsed.has("force").then_some(Discard::Everything { target: first, moves_branch: false });
            }
            let mut paths = paths()?;
            let source = if parsed.has("pathspec-from-file") { first } else { has_source.then(|| paths.remove(0)) };
            Some(Discard::Paths {
                staged_too: source.is_some() || parsed.has("force") && dashes.is_none(),
                may_be_branch: dashes.is_none() && source.is_none(),
                source,
                paths,
            })
        }
        b"rm" => (parsed.has("force") && !parsed.has("cached")).then_some(Discard::Paths {
            paths: paths()?,
            source: None,
            staged_too: true,
            may_be_branch: false,
        }),
        b"restore" if parsed.has("staged") && !parsed.has("worktree") => None,
        b"restore" => {
            let source = parsed.value("source").or(parsed.has("staged").then_some(b"HEAD")).map(word);
            Some(Discard::Paths { paths: paths()?, source, staged_too: parsed.has("staged"), may_be_branch: false })
        }
        b"clean" => {
            let choices = parsed.options.iter().filter(|given| given.is_on).filter_map(|given| match given.name {
                "-d" | "-x" | "-X" => Some(given.name.into()),
                "force" => Some("-f".into()),
                "exclude" => Some(word(&[b"--exclude=", &given.value[..]].concat())),
                _ => None,
            });
            Some(Discard::Untracked(choices.chain(["--".into()]).chain(operands).collect()))
        }
        b"stash" => match first?.as_encoded_bytes() {
            b"drop" => Some(Discard::Stashes(Some(operands.get(1).cloned().unwrap_or("0".into())))),
            b"clear" => Some(Discard::Stashes(None)),
            _ => None,
        },
        b"branch" => {
            let deletes_unmerged = parsed.has("-D") || parsed.has("delete") && parsed.has("force");
            (deletes_unmerged && !parsed.has("remotes"))
                .then_some(Discard::Branches { names: operands, moved_to: None })
        }

        b"filter-repo" if parsed.has_any(&["analyze", "version"]) => None,
        b"filter-repo" => Some(Discard::History(Rewrite::FilterRepo)),
        b"filter-branch" => Some(Discard::History(Rewrite::FilterBranch(operands))),
        _ => None,
    }
}
