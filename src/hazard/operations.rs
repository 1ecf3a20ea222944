//! What a step, or a host's write tool, does to which files.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::bytes;
use crate::effect::{Context, Tool, UNKNOWN};
use crate::hosts::event::{Change, FileEdit};
use crate::shell::Step;

const MOST_COMPARED: usize = 2000;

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
    let words = Words::of(step);
    let operands = words.operands(&[]);
    match step.program() {
        "" => {
            let written = |(path, appends): &(PathBuf, bool)| {
                words.operation(
                    if *appends { Verb::Append } else { Verb::Overwrite },
                    path.as_os_str().as_encoded_bytes(),
                )
            };
            step.redirects.iter().map(written).collect()
        }
        "rm" | "unlink" | "rimraf" => words.each(Verb::Delete, &operands),
        "shred" | "truncate" => {
            let values = [words.value(b"-s", "--size"), words.value(b"-n", "--iterations")];
            words.each(Verb::Overwrite, &words.operands(&values))
        }
        "tee" => words.each(if words.has(b"a", "--append") { Verb::Append } else { Verb::Overwrite }, &operands),
        "touch" | "mkdir" => words.each(Verb::Create, &operands),
        "dd" => {
            words.each(Verb::Overwrite, &Vec::from_iter(operands.iter().filter_map(|arg| arg.strip_prefix(b"of="))))
        }
        "chmod" | "chown" | "chgrp" | "chattr" => {
            // A mode such as -x looks like an option, so the first operand may be a file already.
            let has_mode = words.leading.iter().any(|arg| matches!(arg, [b'-', b'r' | b'w' | b'x' | b'i', ..]));
            words.each(Verb::ChangeMode, operands.get(usize::from(!has_mode)..).unwrap_or_default())
        }
        "sed" | "perl" if words.leading.iter().any(|arg| crate::shell::editing_in_place(arg).is_some()) => {
            words.each(Verb::Edit, operands.get(1..).unwrap_or_default())
        }
        "cp" | "mv" | "install" | "ln" => of_copy(&words),
        "tar"
            if let [mode, archive, ..] = words.leading[..]
                && !mode.starts_with(b"--")
                && mode.contains(&b'c')
                && mode.ends_with(b"f") =>
        {
            words.each(Verb::Overwrite, &Vec::from_iter(Some(archive).filter(|archive| *archive != b"-")))
        }
        "tar" => words.each(
            Verb::Create,
            words
                .value(b"-C", "--directory")
                .filter(|_| operands.first().is_some_and(|mode| mode.starts_with(b"x")) || words.has(b"x", "--extract"))
                .as_slice(),
        ),
        "unzip" => words.each(Verb::Create, words.value(b"-d", "-d").as_slice()),
        "git" if let [b"clone", .., _, folder] = operands[..] => words.each(Verb::Create, &[folder]),
        "rsync" => of_rsync(&words),
        program @ ("curl" | "wget") => {
            let parsed = if program == "curl" { Tool::Curl } else { Tool::Wget }.table().options.parse(&step.argv[1..]);
            let outputs = parsed.options.iter().filter(|given| ["output", "output-document"].contains(&given.name));
            outputs.map(|given| words.operation(Verb::Overwrite, &given.value)).collect()
        }
        _ => Vec::new(),
    }
}

fn of_copy(words: &Words) -> Vec<Operation<'static>> {
    let (program, folder) = (words.step.program(), words.value(b"-t", "--target-directory"));
    let values = [folder, words.value(b"-m", "--mode"), words.value(b"-o", "--owner"), words.value(b"-g", "--group")];
    let mut sources = words.operands(&values);
    let Some(target) = folder.or_else(|| sources.pop()) else { return Vec::new() };
    let keeps_existing = if program == "ln" { !words.has(b"f", "--force") } else { words.has(b"n", "--no-clobber") };
    let is_folder = words.step.context.path(bytes::path(target)).is_dir()
        && !words.has(b"T", "--no-target-directory")
        && !(program == "ln" && words.has(b"n", "--no-dereference"));
    let written = sources.iter().flat_map(|source| {
        let path = if is_folder && !source.ends_with(b"/.") { inside(target, source) } else { target.to_vec() };
        let verb = if keeps_existing { Verb::Create } else { Verb::Overwrite };
        let below =
            if program == "cp" && !keeps_existing { words.overwritten_below(source, &path) } else { Vec::new() };
        [Operation { follows_link: program == "cp", ..words.operation(verb, &path) }].into_iter().chain(below)
    });
    written.chain(words.each(Verb::Move, if program == "mv" { &sources } else { &[] })).collect()
}

fn of_rsync(words: &Words) -> Vec<Operation<'static>> {
    let parsed = Tool::Rsync.table().options.parse(&words.step.argv[1..]);
    let mut sources: Vec<&[u8]> = parsed.operands().collect();
    let is_local = |target: &&[u8]| crate::destination::split_host(&target.to_str_lossy()).is_none();
    let Some(target) = sources.pop().filter(is_local).filter(|_| !parsed.has("dry-run")) else { return Vec::new() };
    let deletes = parsed.options.iter().any(|given| given.name.starts_with("del") && given.name != "delay-updates");
    let chooses = |name: &str| {
        ["clude", "filter", "files-from", "ignore-existing", "backup"].iter().any(|part| name.contains(part))
    };
    let takes_all = !parsed.options.iter().any(|given| chooses(given.name));
    let is_spared = |name: &[u8]| {
        let may_match = |pattern: &[u8]| pattern.contains_str(name) || pattern.starts_with(b".*") || pattern == b"*";
        parsed.options.iter().any(|given| chooses(given.name) && (given.name != "exclude" || may_match(&given.value)))
    };
    let operation = |source: &&[u8]| {
        let mirror = if source.ends_with(b"/") { target.to_vec() } else { inside(target, source) };
        let exists = |folder: &[u8], name: &[u8]| words.step.context.path(bytes::path(&inside(folder, name))).exists();
        if deletes {
            let vital = [b".git", b".env"]
                .into_iter()
                .filter(|name| !is_spared(*name) && is_local(source) && !exists(source, *name));
            // It deletes some of what is inside, not the folder.
            let names =
                [&[UNKNOWN][..]].into_iter().chain(vital.filter(|name| exists(&mirror, *name)).map(|name| &name[..]));
            names
                .map(|name| Operation { is_found: true, ..words.operation(Verb::Delete, &inside(&mirror, name)) })
                .collect()
        } else {
            let below = if takes_all { words.overwritten_below(source, &mirror) } else { Vec::new() };
            [vec![words.operation(Verb::Overwrite, &mirror)], below].into_iter().flatten().collect::<Vec<_>>()
        }
    };
    sources.iter().flat_map(operation).collect()
}

/// Where `file` lands in `folder`.
fn inside(folder: &[u8], file: &[u8]) -> Vec<u8> {
    [folder, b"/", bytes::path(file).file_name().unwrap_or_default().as_encoded_bytes()].concat()
}

/// A step's arguments, in the grammar that the file utilities share.
struct Words<'s> {
    step: &'s Step,
    /// Those before any `--`, and those after it.
    leading: Vec<&'s [u8]>,
    trailing: Vec<&'s [u8]>,
    is_recursive: bool,
}

impl<'s> Words<'s> {
    fn of(step: &'s Step) -> Self {
        let mut args = step.argv.iter().skip(1).map(|arg| arg.as_encoded_bytes());
        let leading = args.by_ref().take_while(|arg| *arg != b"--").collect();
        let words = Self { step, leading, trailing: args.collect(), is_recursive: false };
        Self { is_recursive: words.has(b"rR", "--recursive") || step.program() == "rimraf", ..words }
    }

    fn has(&self, letters: &[u8], long: &str) -> bool {
        self.leading.iter().any(|arg| match arg {
            [b'-', b'-', ..] => arg.starts_with(long.as_bytes()),
            [b'-', bundle @ ..] => bundle.find_byteset(letters).is_some(),
            _ => false,
        })
    }

    fn value(&self, short: &[u8], long: &str) -> Option<&'s [u8]> {
        let attached = self.leading.iter().find_map(|arg| arg.strip_prefix(long.as_bytes())?.strip_prefix(b"="));
        let apart = self.leading.windows(2).find(|pair| pair[0] == short || pair[0] == long.as_bytes());
        attached.or(apart.map(|pair| pair[1]))
    }

    /// The words that are neither options nor among `values`.
    fn operands(&self, values: &[Option<&[u8]>]) -> Vec<&'s [u8]> {
        let is_value = |arg: &[u8]| values.iter().flatten().any(|value| std::ptr::eq(*value, arg));
        let plain = self.leading.iter().filter(|arg| !arg.starts_with(b"-") && !is_value(arg));
        plain.chain(&self.trailing).copied().filter(|word| !word.is_empty()).collect()
    }

    /// The files that differ between two folders, when the first is copied over the second.
    fn overwritten_below(&self, source: &[u8], target: &[u8]) -> Vec<Operation<'static>> {
        let [from, to] = [source, target].map(|folder| self.step.context.path(bytes::path(folder)));
        let place = |path: &Path| to.join(path.strip_prefix(&from).unwrap_or(path));
        let in_both =
            walkdir::WalkDir::new(&from).min_depth(1).into_iter().filter_entry(|entry| place(entry.path()).exists());
        let files = in_both
            .flatten()
            .take(if to.is_dir() { MOST_COMPARED } else { 0 })
            .filter(|entry| entry.file_type().is_file());
        let small = |file: &Path| {
            file.metadata()
                .is_ok_and(|found| found.is_file() && found.len() < 1 << 20)
                .then(|| std::fs::read(file).ok())
        };
        let differing =
            files.filter(|entry| small(entry.path()).is_none_or(|new| Some(new) != small(&place(entry.path()))));
        differing
            .map(|entry| self.operation(Verb::Overwrite, place(entry.path()).as_os_str().as_encoded_bytes()))
            .collect()
    }

    fn each(&self, verb: Verb, files: &[&[u8]]) -> Vec<Operation<'static>> {
        files.iter().map(|file| self.operation(verb, file)).collect()
    }

    fn operation(&self, verb: Verb, word: &[u8]) -> Operation<'static> {
        // A word that begins with something unknown may name any place at all.
        let base = if word.starts_with(&[UNKNOWN]) { Path::new("/") } else { &self.step.context.cwd };
        Operation {
            verb,
            path: base.join(bytes::path(word)),
            is_recursive: self.is_recursive && matches!(verb, Verb::Delete | Verb::ChangeMode),
            follows_link: !matches!(verb, Verb::Delete | Verb::Move) || word.ends_with(b"/"),
            is_found: !word.starts_with(&[UNKNOWN]) && self.step.fed_by.iter().any(|program| program == "find"),
            change: None,
        }
    }
}

impl Verb {
    pub fn present_tense(self) -> &'static str {
        ["deletes", "moves", "overwrites", "changes", "appends to", "creates", "changes the permissions of"]
            [self as usize]
    }
}
