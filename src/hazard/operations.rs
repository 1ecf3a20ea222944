//! What a step, or a host's write tool, does to which files.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::bytes;
use crate::effect::{Context, Tool, UNKNOWN};
use crate::hosts::event::{Change, FileEdit};
use crate::shell::Step;

pub struct Operation<'a> {
    pub verb: Verb,
    pub path: PathBuf,
    pub is_recursive: bool,
    /// Whether it goes through a link to what that names.
    pub follows_link: bool,
    /// Whether the unknown part of the path is something that `find` found.
    pub is_found: bool,
    pub change: Option<&'a Change>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Delete,
    Move,
    Overwrite,
    /// Changes a part, and keeps the rest.
    Edit,
    Append,
    Create,
    ChangeMode,
}

pub fn of_edit<'a>(edit: &'a FileEdit, context: &Context) -> Operation<'a> {
    let verb = match edit.change {
        Change::Write(_) => Verb::Overwrite,
        Change::Replace(_) => Verb::Edit,
        Change::Delete => Verb::Delete,
    };
    let in_home =
        edit.path.strip_prefix("~").ok().zip(context.var("HOME")).map(|(below, home)| Path::new(home).join(below));
    Operation {
        verb,
        path: in_home.unwrap_or(context.path(&edit.path)),
        is_recursive: false,
        follows_link: verb != Verb::Delete,
        is_found: false,
        change: Some(&edit.change),
    }
}

pub fn of_step(step: &Step) -> Vec<Operation<'static>> {
    let args: Vec<&[u8]> = step.argv.iter().skip(1).map(|arg| arg.as_encoded_bytes()).collect();
    let (options, after) = args.split_at(args.iter().position(|arg| *arg == b"--").unwrap_or(args.len()));
    let has = |short: &[u8], long: &str| {
        options.iter().any(|arg| {
            if arg.starts_with(b"--") {
                !long.is_empty() && arg.starts_with(long.as_bytes())
            } else {
                arg.starts_with(b"-") && arg.find_byteset(short).is_some()
            }
        })
    };
    let value_of = |short: &[u8], long: &str| {
        let attached = options.iter().find_map(|arg| arg.strip_prefix(long.as_bytes())?.strip_prefix(b"="));
        attached.or_else(|| {
            options.windows(2).find(|pair| pair[0] == short || pair[0] == long.as_bytes()).map(|pair| pair[1])
        })
    };
    let operands_less = |values: &[Option<&[u8]>]| -> Vec<&[u8]> {
        let plain = options
            .iter()
            .filter(|arg| !arg.starts_with(b"-") && !values.iter().flatten().any(|value| std::ptr::eq(*value, **arg)));
        plain.chain(after.iter().skip(1)).copied().filter(|word| !word.is_empty()).collect()
    };
    let is_recursive = has(b"rR", "--recursive");
    let operation = |verb, word: &[u8]| Operation {
        verb,
        path: if word.starts_with(&[UNKNOWN]) {
            Path::new("/").join(bytes::path(word))
        } else {
            step.context.path(bytes::path(word))
        },
        is_recursive: is_recursive && matches!(verb, Verb::Delete | Verb::ChangeMode),
        follows_link: !matches!(verb, Verb::Delete | Verb::Move) || word.ends_with(b"/"),
        is_found: step.fed_by.iter().any(|program| program == "find"),
        change: None,
    };
    let each = |verb, words: &[&[u8]]| words.iter().map(|word| operation(verb, word)).collect::<Vec<_>>();
    let operands = operands_less(&[]);
    match step.program() {
        "" => step.redirects.iter().map(|(path, appends)| operation(if *appends { Verb::Append } else { Verb::Overwrite }, path.as_os_str().as_encoded_bytes())).collect(),
        "rm" | "unlink" => each(Verb::Delete, &operands),
        "rimraf" => operands.iter().map(|word| Operation { is_recursive: true, ..operation(Verb::Delete, word) }).collect(),
        "shred" | "truncate" => each(Verb::Overwrite, &operands_less(&[value_of(b"-s", "--size"), value_of(b"-n", "--iterations")])),
        "tee" => each(if has(b"a", "--append") { Verb::Append } else { Verb::Overwrite }, &operands),
        "touch" | "mkdir" => each(Verb::Create, &operands),
        "dd" => each(Verb::Overwrite, &args.iter().filter_map(|arg| arg.strip_prefix(b"of=")).collect::<Vec<_>>()),
        // A mode such as -x looks like an option, so the first operand may be a file already.
        "chmod" | "chown" | "chgrp" | "chattr" => each(Verb::ChangeMode, &operands[usize::from(!options.iter().any(|arg| matches!(arg, [b'-', b'r' | b'w' | b'x' | b'i', ..]))).min(operands.len())..]),
        "sed" | "perl" if options.iter().any(|arg| arg.starts_with(b"--in-place") || matches!(arg, [b'-', letters @ ..] if letters.iter().take_while(|letter| b"nEprsuzi".contains(letter)).any(|letter| *letter == b'i'))) => {
            each(Verb::Edit, operands.get(1..).unwrap_or_default())
        }
        program @ ("cp" | "mv" | "install" | "ln") => {
            let folder = value_of(b"-t", "--target-directory");
            let mut sources = operands_less(&[folder, value_of(b"-m", "--mode"), value_of(b"-o", "--owner"), value_of(b"-g", "--group")]);
            let Some(target) = folder.or_else(|| sources.pop()) else { return Vec::new() };
            let keeps_existing = if program == "ln" { !has(b"f", "--force") } else { has(b"n", "--no-clobber") };
            let is_folder = step.context.path(bytes::path(target)).is_dir() && !has(b"T", "--no-target-directory") && !(program == "ln" && has(b"n", ""));
            let written = sources.iter().map(|source| if is_folder { [target, b"/", bytes::path(source).file_name().unwrap_or_default().as_encoded_bytes()].concat() } else { target.to_vec() });
            let written = written.map(|path| Operation { follows_link: program == "cp", ..operation(if keeps_existing { Verb::Create } else { Verb::Overwrite }, &path) });
            written.chain(each(Verb::Move, if program == "mv" { &sources } else { &[] })).collect()
        }
        "rsync" => {
            let parsed = Tool::Rsync.table().options.parse(&step.argv[1..]);
            let mut sources: Vec<&[u8]> = parsed.operands().collect();
            let Some(target) = sources.pop().filter(|target| crate::destination::split_host(&target.to_str_lossy()).is_none() && !parsed.has("dry-run")) else { return Vec::new() };
            let deletes = parsed.options.iter().any(|given| given.name.starts_with("del") && given.name != "delay-updates");
            let mirrored = |source: &&[u8]| if source.ends_with(b"/") { target.to_vec() } else { [target, b"/", bytes::path(source).file_name().unwrap_or_default().as_encoded_bytes()].concat() };
            // It deletes some of what is inside, not the folder.
            let emptied = |folder: Vec<u8>| Operation { is_found: true, ..operation(Verb::Delete, &[&folder[..], b"/\0"].concat()) };
            sources.iter().map(mirrored).map(|path| if deletes { emptied(path) } else { operation(Verb::Overwrite, &path) }).collect()
        }
        program @ ("curl" | "wget") => {
            let parsed = if program == "curl" { Tool::Curl } else { Tool::Wget }.table().options.parse(&step.argv[1..]);
            parsed.options.iter().filter(|given| given.name == "output" || given.name == "output-document").map(|given| operation(Verb::Overwrite, &given.value)).collect()
        }
        _ => Vec::new(),
    }
}

impl Verb {
    pub fn present_tense(self) -> &'static str {
        ["deletes", "moves", "overwrites", "changes", "appends to", "creates", "changes the permissions of"]
            [self as usize]
    }
}
