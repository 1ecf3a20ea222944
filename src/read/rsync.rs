//! The files that rsync would send, from a dry run of the real one into a local folder that does not exist.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Gathered, Inputs};
use crate::model::effect::{Input, Reading};
use crate::model::finding::Position;
use crate::sys::context::Context;
use crate::sys::{bytes, exec, files};

const NOWHERE: &str = "looselips-no-such-folder";

pub fn add_listed(
    into: &mut Gathered,
    options: &[OsString],
    roots: &[PathBuf],
    lists: &[Input],
    context: &Context,
    inputs: &Inputs,
) -> anyhow::Result<()> {
    let mut stdin = Vec::new();
    for list in lists {
        if [Input::Stdin, Input::Path("/dev/stdin".into())].contains(list) {
            stdin = inputs.read(list, context)?;
        } else {
            // One that is a pipe is kept for the real call. rsync itself reports one that is missing.
            files::if_present(inputs.open(list, Reading::Whole, context))?;
        }
    }
    add_from_dry_run(into, options, roots, &stdin, context, inputs)
}

fn add_from_dry_run(
    into: &mut Gathered,
    options: &[OsString],
    roots: &[PathBuf],
    stdin: &[u8],
    context: &Context,
    inputs: &Inputs,
) -> anyhow::Result<()> {
    let nowhere = std::env::temp_dir().join(format!("{NOWHERE}-{}/", std::process::id()));
    let has_file_list = options.iter().any(|option| option.as_encoded_bytes().starts_with(b"--files-from="));
    let mut names = Vec::new();
    // `%f` drops a leading slash, so the roots that have one are listed apart from those that do not.
    let (absolute, relative): (Vec<&PathBuf>, Vec<&PathBuf>) = roots.iter().partition(|root| root.is_absolute());
    for (roots, top) in [(absolute, Path::new("/")), (relative, Path::new(""))] {
        let Some(first) = roots.first() else { continue };
        // The paths in a list are relative to the one root.
        let base = if has_file_list { first } else { top };
        inputs.play_back()?;
        let mut command = exec::helper("rsync", context)?;
        command.args(options).args(["--dry-run", "-8", "--out-format=%i//%f//%n//%L", "--"]).args(&roots).arg(&nowhere);
        for line in list(&mut command, stdin)?.lines() {
            let [change, path, name, link] = &line.splitn_str(4, "//").map(unescape).collect::<Vec<_>>()[..] else {
                continue;
            };
            names.extend([name, link, &b"\n;\n"[..]].concat());
            let is_file_with_content = change.starts_with(b">f");
            if is_file_with_content {
                let shown = base.join(bytes::path(path));
                into.add_file(&shown, context.path(&shown));
            }
        }
    }
    into.add_text("the file names", names, Position::Content);
    Ok(())
}

fn list(command: &mut std::process::Command, stdin: &[u8]) -> anyhow::Result<Vec<u8>> {
    let done = exec::run(command, stdin)?;
    // 23 and 24: some sources are missing or unreadable, and rsync sends the rest. Trouble on the receiving side, which
    // the real call will not have, gives 23 too.
    let lists_all = match done.status.code() {
        Some(0) => true,
        Some(23 | 24) => !done.stderr.contains_str(NOWHERE),
        _ => false,
    };
    anyhow::ensure!(lists_all, exec::Failed::of("rsync", &done));
    Ok(done.stdout)
}

/// rsync prints a control character as `\#` and three octal digits.
fn unescape(text: &[u8]) -> Vec<u8> {
    let mut parts = text.split_str("\\#");
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        match part {
            [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                plain.push((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'));
                plain.extend(rest);
            }
            _ => plain.extend([b"\\#", part].concat()),
        }
    }
    plain
}
