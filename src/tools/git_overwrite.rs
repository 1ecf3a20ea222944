//! The git calls that lose work on their way to something else, such as an abort or a merge over an ignored file.

use std::ffi::OsString;

use super::git::Split;
use super::options::Parsed;
use crate::model::effect::{Operation, Overwrite, SubmoduleFate};
use crate::sys::bytes;

pub fn of(split: &Split, parsed: &Parsed) -> Vec<Overwrite> {
    let operands: Vec<OsString> = parsed.operands().map(word).collect();
    match split.command {
        b"merge" => of_merge(parsed, &operands),
        b"rebase" => of_rebase(parsed, &operands),
        b"cherry-pick" => of_sequence(parsed, Overwrite::Picks(operands.iter().map(revision).collect())),
        b"revert" => of_sequence(parsed, Overwrite::Reverts(operands.iter().map(revision).collect())),
        b"am" => Vec::from_iter(given_up(parsed, Operation::Am)),
        b"reset" => Vec::from_iter(of_reset(split, parsed, &operands)),
        b"restore" if parsed.has("staged") && !parsed.has("worktree") => vec![unstaged(parsed, operands)],
        // Without force, git refuses to drop a version that only the index has.
        b"rm" if parsed.has("cached") && parsed.has("force") => vec![unstaged(parsed, operands)],
        b"checkout" | b"restore" if parsed.has("patch") => vec![of_hunks(split, parsed)],
        b"checkout" | b"switch" => match &operands[..] {
            [target] if !names_paths_only(split, parsed) => vec![Overwrite::Tree(revision(target))],
            _ => Vec::new(),
        },
        b"stash" => Vec::from_iter(of_stash(&operands)),
        b"mv" if parsed.has("force") => match operands.split_last() {
            Some((to, from)) => vec![Overwrite::Move { from: from.to_vec(), to: to.clone() }],
            None => Vec::new(),
        },
        b"read-tree" if parsed.has("-u") => of_read_tree(parsed, &operands),
        b"checkout-index" => Vec::from_iter(of_checkout_index(parsed, operands)),
        b"worktree" => match &operands[..] {
            [verb, name] if verb == "remove" => vec![Overwrite::Worktree(name.clone())],
            _ => Vec::new(),
        },
        b"submodule" => Vec::from_iter(of_submodule(parsed, &operands)),
        b"sparse-checkout" => Vec::from_iter(of_sparse_checkout(parsed, &operands)),
        _ => Vec::new(),
    }
}

fn word(value: &[u8]) -> OsString {
    bytes::os(value).into()
}

fn revision(word: &OsString) -> OsString {
    if word == "-" { "@{-1}".into() } else { word.clone() }
}

/// Whether every operand comes after `--`.
fn names_paths_only(split: &Split, parsed: &Parsed) -> bool {
    let Some(dashes) = split.args.iter().position(|arg| arg == "--") else { return false };
    split.command == b"checkout" && parsed.operands.iter().all(|(at, _)| *at > dashes)
}

fn given_up(parsed: &Parsed, operation: Operation) -> Option<Overwrite> {
    if parsed.has("abort") {
        return Some(Overwrite::Abort(operation));
    }
    parsed.has("skip").then_some(Overwrite::Skip(operation))
}

fn of_merge(parsed: &Parsed, operands: &[OsString]) -> Vec<Overwrite> {
    if parsed.has("abort") {
        return vec![Overwrite::Abort(Operation::Merge)];
    }
    if parsed.has_any(&["quit", "continue"]) {
        return Vec::new();
    }
    if operands.is_empty() {
        return vec![Overwrite::Tree("@{upstream}".into())];
    }
    operands.iter().map(revision).map(Overwrite::Tree).collect()
}

fn of_rebase(parsed: &Parsed, operands: &[OsString]) -> Vec<Overwrite> {
    if let Some(resumed) = resumed(parsed, Operation::Rebase) {
        return resumed;
    }
    let mut operands = operands.iter().map(revision);
    let upstream = if parsed.has("root") { None } else { Some(operands.next().unwrap_or("@{upstream}".into())) };
    let mut range = vec![operands.next().unwrap_or("HEAD".into())];
    if let Some(upstream) = &upstream {
        range.push(word(&[b"^", upstream.as_encoded_bytes()].concat()));
    }
    let base = parsed.value("onto").map(word).or(upstream);
    base.map(Overwrite::Tree).into_iter().chain([Overwrite::Replays(range)]).collect()
}

fn of_sequence(parsed: &Parsed, start: Overwrite) -> Vec<Overwrite> {
    resumed(parsed, Operation::Sequence).unwrap_or(vec![start])
}

/// Nothing, if the call starts a new operation.
fn resumed(parsed: &Parsed, operation: Operation) -> Option<Vec<Overwrite>> {
    if parsed.has("abort") {
        Some(vec![Overwrite::Abort(operation)])
    } else if parsed.has("skip") {
        Some(vec![Overwrite::Skip(operation), Overwrite::RemainingPicks])
    } else if parsed.has("continue") {
        Some(vec![Overwrite::RemainingPicks])
    } else {
        parsed.has_any(&["quit", "edit-todo", "show-current-patch"]).then(Vec::new)
    }
}

fn of_reset(split: &Split, parsed: &Parsed, operands: &[OsString]) -> Option<Overwrite> {
    let target = operands.first().map_or("HEAD".into(), revision);
    if parsed.has("merge") {
        return Some(Overwrite::ResetMerge(target));
    }
    if parsed.has("keep") {
        return Some(Overwrite::ResetKeep(target));
    }
    if parsed.has_any(&["soft", "hard"]) {
        return None;
    }
    if let Some(dashes) = split.args.iter().position(|arg| arg == "--") {
        let after = parsed.operands.iter().filter(|(at, _)| *at < dashes).count();
        return Some(unstaged(parsed, operands[after..].to_vec()));
    }
    Some(Overwrite::Unstage { paths: operands.to_vec(), may_be_revision: true })
}

/// Paths that come from a file are taken to name everything.
fn unstaged(parsed: &Parsed, paths: Vec<OsString>) -> Overwrite {
    let paths = if parsed.has("pathspec-from-file") { Vec::new() } else { paths };
    Overwrite::Unstage { paths, may_be_revision: false }
}

/// Which hunks go is chosen later, so every edit is at risk.
fn of_hunks(split: &Split, parsed: &Parsed) -> Overwrite {
    let (paths, staged_too) = if split.command == b"restore" {
        (parsed.operands().map(word).collect(), parsed.has("staged"))
    } else if names_paths_only(split, parsed) {
        (parsed.operands().map(word).collect(), false)
    } else {
        // The first operand may be a revision or a path.
        (Vec::new(), true)
    };
    Overwrite::Edits { paths, source: None, staged_too }
}

fn of_stash(operands: &[OsString]) -> Option<Overwrite> {
    let (verb, rest) = operands.split_first()?;
    let named = match verb.as_encoded_bytes() {
        b"pop" | b"apply" => rest.first(),
        b"branch" => rest.get(1),
        _ => return None,
    };
    let name = named.map_or(&b"0"[..], |name| name.as_encoded_bytes());
    let is_number = name.iter().all(u8::is_ascii_digit);
    Some(Overwrite::Tree(if is_number { word(&[b"stash@{", name, b"}"].concat()) } else { word(name) }))
}

fn of_read_tree(parsed: &Parsed, trees: &[OsString]) -> Vec<Overwrite> {
    let mut overwrites: Vec<_> = trees.iter().cloned().map(Overwrite::Tree).collect();
    if parsed.has("reset") {
        overwrites.push(Overwrite::Edits { paths: Vec::new(), source: trees.last().cloned(), staged_too: true });
    }
    overwrites
}

fn of_checkout_index(parsed: &Parsed, paths: Vec<OsString>) -> Option<Overwrite> {
    if !parsed.has("force") || parsed.has("temp") {
        return None;
    }
    if let Some(prefix) = parsed.value("prefix").filter(|prefix| !prefix.is_empty()) {
        return Some(Overwrite::Export(word(prefix)));
    }
    let names_any = !paths.is_empty() || parsed.has_any(&["all", "stdin"]);
    names_any.then_some(Overwrite::Edits { paths, source: None, staged_too: false })
}

fn of_submodule(parsed: &Parsed, operands: &[OsString]) -> Option<Overwrite> {
    let (verb, paths) = operands.split_first()?;
    let fate = match verb.as_encoded_bytes() {
        b"deinit" => SubmoduleFate::Removed,
        b"update" if parsed.has("force") => SubmoduleFate::Reset,
        _ => return None,
    };
    Some(Overwrite::Submodules { paths: paths.to_vec(), fate })
}

fn of_sparse_checkout(parsed: &Parsed, operands: &[OsString]) -> Option<Overwrite> {
    let (verb, folders) = operands.split_first()?;
    match verb.as_encoded_bytes() {
        b"set" | b"add" | b"init" | b"reapply" => Some(Overwrite::Sparse { staying: folders.to_vec() }),
        b"clean" if !parsed.has("dry-run") => Some(Overwrite::Sparse { staying: Vec::new() }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::options::GIT;

    fn overwrites(line: &str) -> Vec<Overwrite> {
        let args: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let split = Split::of(&args);
        of(&split, &GIT.command(split.command).unwrap().parse(split.args))
    }

    #[test]
    fn the_value_of_an_option_is_no_revision() {
        assert_eq!(overwrites("merge -m --abort -X ours -"), [Overwrite::Tree("@{-1}".into())]);
        assert_eq!(overwrites("merge --abo"), [Overwrite::Abort(Operation::Merge)]);
        let replayed = Overwrite::Replays(vec!["topic".into(), "^old".into()]);
        assert_eq!(overwrites("rebase -x make --onto new old topic"), [Overwrite::Tree("new".into()), replayed]);
    }

    #[test]
    fn calls_that_leave_the_working_tree_alone_overwrite_nothing() {
        for line in
            ["rebase --quit", "reset --soft a", "rm --cached a", "read-tree --reset a", "checkout -- a", "mv a b"]
        {
            assert_eq!(overwrites(line), [], "{line}");
        }
    }
}
