//! What a step, or a host's write tool, does to which files.

use std::path::{Path, PathBuf};

use super::copies;
use super::words::Words;
use crate::hook::hosts::edits::{Change, FileEdit};
use crate::model::effect::Tool;
use crate::shell::options::{COPY_VALUED, TAR_VALUED, with_tar_dashes};
use crate::shell::{Filter, Step};
use crate::sys::context::Context;

pub struct Operation<'a> {
    pub verb: Verb,
    pub path: PathBuf,
    pub is_recursive: bool,
    /// Whether it goes through a link to what that names.
    pub follows_link: bool,
    /// Whether the unknown part of the path is something that `find` or `ls` has listed.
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
        Change::Replace(_) | Change::Other => Verb::Edit,
        Change::Delete => Verb::Delete,
    };
    let in_home = crate::sys::files::below(&edit.path, "~")
        .zip(context.var("HOME"))
        .map(|(below, home)| Path::new(home).join(below));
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
    let (program, args) = (step.program(), step.args());
    let (with, words) = (|valued| Words::of(step, &args, valued), Words::of(step, &args, &[]));
    match program {
        "" => {
            let written = |(path, appends): &(PathBuf, bool)| {
                let verb = if *appends { Verb::Append } else { Verb::Overwrite };
                words.operation(verb, path.as_os_str().as_encoded_bytes())
            };
            step.redirects.iter().map(written).collect()
        }
        "rm" | "unlink" | "rimraf" => words.on_operands(Verb::Delete, 0),
        "shred" | "truncate" => with(&["-s", "--size", "-n", "--iterations", "-r"]).on_operands(Verb::Overwrite, 0),
        "tee" | "sponge" if words.has(&["-a", "--append"]) => words.on_operands(Verb::Append, 0),
        "tee" | "sponge" => words.on_operands(Verb::Overwrite, 0),
        "touch" | "mkdir" => with(&["-m", "-d", "-t", "-r"]).on_operands(Verb::Create, 0),
        "dd" => words.each(Verb::Overwrite, args.iter().filter_map(|arg| arg.strip_prefix(b"of="))),
        // A mode such as -x looks like an option, so the first operand may be a file already.
        "chmod" | "chown" | "chgrp" | "chattr" => with(&["--reference"])
            .on_operands(Verb::ChangeMode, usize::from(!words.has(&["-r", "-w", "-x", "-i", "--reference"]))),
        "sed" | "perl" => {
            let editing = Filter::of(program.as_bytes(), &args).filter(|filter| filter.in_place.is_some());
            words.each(Verb::Edit, editing.into_iter().flat_map(|filter| filter.files))
        }
        "yq" if words.has(&["-i", "--inplace", "--in-place"]) => words.each(Verb::Edit, words.operands.last()),
        "awk" | "gawk" if words.operands.first().is_some_and(|library| *library == b"inplace") => {
            with(&["-i", "-v", "-F"]).on_operands(Verb::Edit, 1)
        }
        "sort" => words.each(Verb::Overwrite, with(&["-o", "--output", "-k", "-t"]).value(&["-o", "--output"])),
        "ssh-keygen" if words.has(&["-t"]) && !words.has(&["-Y"]) => {
            words.each(Verb::Overwrite, with(&["-f", "-t", "-N", "-C", "-b"]).value(&["-f"]))
        }
        "zip" => words.each(Verb::Append, words.operands.first()),
        "git" => match with(&["-b", "--branch", "--depth", "-c", "-o", "--origin"]).operands[..] {
            [b"clone", _, folder] | [b"init", folder] => words.each(Verb::Create, [folder]),
            [b"clone", _] | [b"init"] => words.each(Verb::Create, ["."]),
            _ => Vec::new(),
        },
        "cp" | "mv" | "install" | "ln" => copies::of_copy(&with(COPY_VALUED)),
        "tar" => copies::of_tar(&Words::of(step, &with_tar_dashes(&args), TAR_VALUED)),
        "unzip" => copies::of_unzip(&with(&["-d", "-P"])),
        "scp" => copies::of_scp(&words),
        "rsync" => copies::of_rsync(&words),
        "curl" => copies::of_download(&words, Tool::Curl),
        "wget" => copies::of_download(&words, Tool::Wget),
        _ => Vec::new(),
    }
}

impl Verb {
    pub fn present_tense(self) -> &'static str {
        ["deletes", "moves", "overwrites", "changes", "appends to", "creates", "changes the permissions of"]
            [self as usize]
    }
}
