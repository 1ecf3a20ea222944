//! What git would store for a changed file, after any clean filter.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;

use crate::git::Repo;
use crate::git::changes::{Change, Node};
use crate::git::command::Printed;
use crate::git::objects::{Content, Objects};
use crate::sys::{bytes, exec, files};

/// What a file's `filter` attribute puts it through.
#[derive(PartialEq)]
pub enum Filter {
    None,
    /// It uploads the file as it is.
    Lfs,
    Named(Vec<u8>),
}

impl Filter {
    /// Only a working copy has yet to go through its filter.
    pub fn of(repo: &Repo, change: &Change) -> anyhow::Result<Self> {
        let file = match &change.now {
            Node::OnDisk(file) => Some(file.clone()),

            _ => None,
        };
        let Some(file) = file else { return Ok(Self::None) };
        if repo.path_of(&file).is_none() || file.starts_with(&repo.common_dir) {
            return Ok(Self::None);
        }
        let answer = exec::output(repo.command()?.args(["check-attr", "-z", "filter", "--"]).arg(file), b"")?;
        // The answer is the path, the attribute and its value.
        Ok(match answer.split_str("\0").nth(2) {
            None | Some(b"unspecified") => Self::None,
            Some(b"lfs") => Self::Lfs,
            Some(name) => Self::Named(name.into()),
        })
    }
}

/// Gives nothing if the file is gone.
pub fn open<'c>(objects: &Objects, change: &'c Change, filter: &Filter) -> anyhow::Result<Option<Content<'c>>> {
    let repo = objects.repo;
    let reader: Box<dyn Read> = match &change.now {
        Node::Blob(id) => return objects.file(*id).map(Some),

        Node::OnDisk(path) => match files::entry_at(path)? {
            Some(found) if found.is_symlink() => link_target(path)?,
            Some(found) if found.is_file() => cleaned(repo, File::open(path)?, &change.path, filter)?,
            _ => return Ok(None),
        },
        Node::Tree(_) | Node::Submodule | Node::Absent => return Ok(None),
    };
    Ok(Some(Content { reader, is_in_lfs: *filter == Filter::Lfs }))
}

fn link_target(link: &Path) -> io::Result<Box<dyn Read>> {
    Ok(Box::new(io::Cursor::new(link.read_link()?.into_os_string().into_encoded_bytes())))
}

/// git stores what a file's clean filter prints, which may be encrypted or stripped.
fn cleaned(repo: &Repo, file: File, path: &[u8], filter: &Filter) -> anyhow::Result<Box<dyn Read>> {
    let Filter::Named(name) = filter else { return Ok(Box::new(file)) };
    let Some(script) = repo.setting(&format!("filter.{}.clean", name.as_bstr()))? else { return Ok(Box::new(file)) };
    let script = script.replace("%f", shell_words::quote(&path.to_str_lossy()).as_bytes());
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(bytes::os(&script)).current_dir(repo.worktree.as_ref().unwrap_or(&repo.git_dir));
    Ok(Box::new(Printed::by(shell.stdin(file))?))
}
