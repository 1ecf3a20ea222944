//! What gh publishes, subcommand by subcommand.

mod command;
mod target;

use std::ffi::OsString;

use bstr::ByteSlice;

use super::options::{GH, Given, Parsed, Role};
use super::{ReadFile, by_role, file, file_name, of_unknown_options, streamed_file, web};
use crate::model::destination::Destination;
use crate::model::effect::{Editing, GitCall, GitContent, Input, Invocation, Outbound, Reading, Route, Source, Target};
use crate::sys::bytes;
use crate::sys::errors::Harmless;
use command::Command;

pub fn sends(call: &Invocation, read: ReadFile) -> Vec<Outbound> {
    let Command { name, args } = match command::find(call, read) {
        Ok(Some(command)) => command,
        Ok(None) => return Vec::new(),
        Err(unread) => {
            let targets = vec![Target::Known(Destination::unknown("wherever its aliases say"))];
            return vec![Outbound { route: Route::Gh, targets, sources: vec![unread] }];
        }
    };
    let mut parsed = GH.command(name.as_bytes()).unwrap_or(&GH.options).parse(&args);
    if parsed.has("help") {
        return Vec::new();
    }
    // gh reads `-b=text` as `-b text`.
    for given in &mut parsed.options {
        if given.words.len() == 1
            && !args[given.words.start].as_encoded_bytes().starts_with(b"--")
            && given.value.len() > 1
            && given.value[0] == b'='
        {
            given.value.remove(0);
        }
    }
    let mut sources: Vec<Source> = of_unknown_options(&parsed).collect();
    let is_overridden = |given: &Given| {
        let key =
            |field: &Given| field.value.split_str("=").next().filter(|key| !key.contains(&b'[')).map(<[u8]>::to_vec);
        let sets_again = |later: &Given| {
            later.name == given.name && later.words.start > given.words.start && key(later) == key(given)
        };
        match given.name {
            "field" | "raw-field" => key(given).is_some() && parsed.options.iter().any(sets_again),
            // Where gh takes both, the file wins. Where it does not, the call fails.
            "body" | "notes" => parsed.value(&format!("{}-file", given.name)).is_some_and(|file| !file.is_empty()),
            _ => false,
        }
    };
    let sent = GH.in_force(&parsed.options).into_iter().filter(|given| !is_overridden(given));
    sources.extend(sent.flat_map(|given| option_sources(&name, given)));
    sources.extend(operand_sources(&name, &parsed));
    sources.extend(implied_sources(call, &name, &parsed));
    vec![Outbound { route: Route::Gh, targets: target::of(call, &name, &parsed), sources }]
}

/// Extensions and shell aliases are told where gh is, and would be told of the real one.
pub fn is_extension(call: &Invocation, read: ReadFile) -> bool {
    let found = command::find(call, read).ok_because("`sends` has already made it a gap");
    found.flatten().is_some_and(|command| command.name.is_empty())
}

fn option_sources(command: &str, given: &Given) -> Vec<Source> {
    let (label, value) = (given.label(), &given.value[..]);
    match (given.name, value.split_once_str("=")) {
        ("field", Some((name, [b'@', path @ ..]))) if given.role == Role::Special => {
            vec![Source::text(label, name), file(path)]
        }
        ("field", _) => vec![Source::text(label, value)],
        ("header", _) => vec![web::header(&label, value)],
        ("input", _) if command == "api" => vec![streamed_file(value)],
        ("attach", _) => labelled_file(value),
        ("add", _) if command == "gist edit" => vec![file(value), file_name(value)],
        _ => by_role(given).into_iter().collect(),
    }
}

fn operand_sources(command: &str, parsed: &Parsed) -> Vec<Source> {
    let source = |(index, operand): (usize, &[u8])| match (command, index) {
        ("api", _) => web::url("the endpoint", operand),
        ("gist create", _) if operand == b"-" => vec![file(operand)],
        ("gist create", _) => vec![Source::Glob(bytes::path(operand).into())],
        ("release create" | "release upload", 1..) => labelled_file(operand),
        ("gist edit", 1..) | ("ssh-key add" | "gpg-key add" | "repo deploy-key add", _) => vec![file(operand)],
        ("skill publish", _) => Vec::new(),
        ("repo clone" | "gist clone", 1..) | ("release verify-asset", _) => Vec::new(),
        ("codespace cp", _) if !parsed.operands().next_back().is_some_and(|last| last.starts_with(b"remote:")) => {
            Vec::new()
        }
        ("codespace cp", _) if !operand.starts_with(b"remote:") => vec![Source::Tree(bytes::path(operand).into())],
        _ => vec![Source::name("an argument", operand)],
    };
    parsed.operands().enumerate().flat_map(source).collect()
}

/// What a command sends that none of its words names.
fn implied_sources(call: &Invocation, command: &str, parsed: &Parsed) -> Vec<Source> {
    let git = |content| Source::Git(GitCall::at(&call.context, ".".as_ref()), content);
    let word = |value: Option<&[u8]>| value.map(|value| OsString::from(bytes::os(value)));
    let operands = parsed.operands.len();
    let stdin = || vec![Source::Input(Input::Stdin, Reading::Whole)];
    let has_body = parsed.has_any(&["body", "body-file", "notes", "notes-file"]);
    let fills = parsed.has_any(&["fill", "fill-first", "fill-verbose"]);
    let mut sources = match command {
        "gist create" | "ssh-key add" | "gpg-key add" if operands == 0 => stdin(),
        "variable set" if !parsed.has_any(&["body", "env-file"]) => stdin(),
        "workflow run" if parsed.has("json") => stdin(),
        "codespace ssh" if operands > 0 => vec![Source::Stream],
        "pr create" if fills && !(has_body && parsed.has("title")) => {
            let head = parsed.value("head").and_then(|head| head.rsplit_str(":").next());
            vec![git(GitContent::Proposal {
                base: word(parsed.value("base")),
                head: word(head).unwrap_or("HEAD".into()),
            })]
        }
        "release create" if parsed.has("notes-from-tag") => {
            word(parsed.operands().next()).map(GitContent::TagMessage).map(git).into_iter().collect()
        }
        // The repository is made before the push is, so the push's own check would come late.
        "repo create" if parsed.has("push") => {
            let source = GitCall::at(&call.context, bytes::path(parsed.value("source").unwrap_or(b".")));
            vec![Source::Git(source, GitContent::Commits(vec!["HEAD".into()]))]
        }
        _ if target::makes_public(command, parsed) => {
            vec![git(GitContent::Hosted(target::named_repository(call, parsed).map(Box::new)))]
        }
        _ => Vec::new(),
    };
    let takes_body = [
        "issue create",
        "issue comment",
        "issue edit",
        "pr create",
        "pr comment",
        "pr edit",
        "pr review",
        "pr merge",
        "release create",
    ];
    let may_prompt = (takes_body.contains(&command) || command.starts_with("discussion "))
        && parsed.options.iter().all(|given| given.name == "repo" || given.name == "title");
    let edits_gist = command == "gist edit" && operands < 2 && !parsed.has_any(&["add", "remove"]);
    let starts_blank =
        command.ends_with(" comment") && parsed.has("editor") && !has_body && !parsed.has_any(&["edit-last", "web"]);
    let editing = if starts_blank {
        Editing::FromBlank
    } else if parsed.has("editor") || edits_gist {
        Editing::FromText
    } else {
        Editing::IfPrompted
    };
    sources.extend((may_prompt || editing != Editing::IfPrompted).then_some(Source::Editor(editing)));
    sources
}

/// `path#label`. Newer versions expand a glob in the path.
fn labelled_file(operand: &[u8]) -> Vec<Source> {
    let (path, label) = operand.split_once_str("#").filter(|(path, _)| !path.is_empty()).unwrap_or((operand, b""));
    vec![Source::Glob(bytes::path(path).into()), Source::text("the file's label", label)]
}
