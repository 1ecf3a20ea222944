//! Asks an uploader which files its filters let through, by a call that names no real store.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, ensure};
use bstr::ByteSlice;

use super::Inputs;
use crate::model::effect::{Input, Listing, Reading};
use crate::sys::context::Context;
use crate::sys::{bytes, exec, files};

/// The paths of the files that go, from `root` on.
pub fn paths(listing: &Listing, root: &Path, context: &Context, inputs: &Inputs) -> anyhow::Result<Vec<PathBuf>> {
    let mut stdin = Vec::new();
    for list in &listing.lists {
        if [Input::Stdin, Input::Path("/dev/stdin".into())].contains(list) {
            stdin = inputs.read(list, context)?;
        } else {
            // One that is a pipe is kept for the real call. The tool itself reports one that is missing.
            files::if_present(inputs.open(list, Reading::Whole, context))?;
        }
    }
    inputs.play_back()?;

    let empty = tempfile::tempdir().context("cannot make a temporary folder for a dry run")?;
    let done = exec::run(&mut command(listing, root, empty.path(), context)?, &stdin)?;
    // aws ends with 2 when it has passed over a file that it cannot read, as the real call will.
    let has_skipped = done.status.code() == Some(2) && done.stderr.starts_with(b"warning: Skipping file");
    ensure!(done.status.success() || has_skipped, exec::Failed::of(listing.tool, &done));

    let printed = [done.stdout.as_slice(), &done.stderr];
    let names = match listing.recipe.line {
        "" => done.stdout.split_str("\n").filter(|name| !name.is_empty()).collect(),
        line => names_below(empty.path(), line, &printed)?,
    };
    let folder = context.path(root);
    let on_disk = |name: &[u8]| {
        for spelling in [name.to_vec(), with_control_characters(name)] {
            if files::entry_at(&folder.join(bytes::path(&spelling)))?.is_some() {
                return Ok(bytes::path(&spelling).into());
            }
        }
        anyhow::bail!("{} lists {}, and there is no such file", listing.tool, name.as_bstr())
    };
    names.into_iter().map(on_disk).collect()
}

fn command(listing: &Listing, root: &Path, empty: &Path, context: &Context) -> anyhow::Result<Command> {
    let mut command = exec::helper(listing.tool, context)?;
    for change in listing.recipe.env.split_whitespace() {
        if let Some((name, value)) = change.split_once('=') {
            command.env(name, value);
            continue;
        }
        let prefix = change.trim_end_matches('*');
        for name in context.env.keys().filter(|name| name.as_encoded_bytes().starts_with_str(prefix)) {
            command.env_remove(name);
        }
    }
    command.envs(listing.variables.iter().cloned());
    // It must not be taken for an option or a remote.
    let spelling = root.as_os_str().as_encoded_bytes();
    let is_ambiguous = spelling.starts_with(b"-") || spelling.contains(&b':');
    for word in listing.recipe.args.split_whitespace() {
        match (word, word.strip_suffix("EMPTY")) {
            ("FILTERS", _) => command.args(&listing.filters),
            ("SOURCE", _) if is_ambiguous => command.arg(Path::new(".").join(root)),
            ("SOURCE", _) => command.arg(root),
            (_, Some(before)) => command.arg([before.as_ref(), empty.as_os_str()].into_iter().collect::<OsString>()),
            (_, None) => command.arg(word),
        };
    }
    Ok(command)
}

/// What follows `empty` in the lines of a dry run, each of which must begin with `beginning`.
fn names_below<'t>(empty: &Path, beginning: &str, printed: &[&'t [u8]]) -> anyhow::Result<Vec<&'t [u8]>> {
    let marker = [empty.file_name().unwrap_or_default().as_encoded_bytes(), b"/"].concat();
    let mut names = Vec::new();
    for line in printed.iter().flat_map(|text| text.split_str("\n")) {
        let Some((before, name)) = line.split_once_str(&marker) else { continue };
        // gcloud reports its progress in listing the target.
        if line.starts_with(b"At file://") {
            continue;
        }
        ensure!(
            before.starts_with_str(beginning),
            "its dry run printed a line that is not understood: {}",
            line.as_bstr()
        );
        names.push(name);
    }
    Ok(names)
}

/// rclone prints a control character as its picture in Unicode.
fn with_control_characters(name: &[u8]) -> Vec<u8> {
    let plain = |letter: char| match u32::from(letter) {
        code @ 0x2401..=0x241f => char::from((code - 0x2400) as u8),
        _ => letter,
    };
    name.chars().map(plain).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_a_line_break_is_an_error_and_never_a_shorter_name() {
        let names = |text: &'static str| names_below(Path::new("/tmp/x1"), "Would copy ", &[text.as_bytes()]);
        assert_eq!(names("Starting\nWould copy a to b to /tmp/x1/a to b\n").unwrap(), [b"a to b"]);
        names("Would copy a\nb to /tmp/x1/a\nb\n").unwrap_err();
    }
}
