//! A git step's words, read loosely: enough to tell what it changes for the steps after it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::effect::Invocation;
use crate::tools::git::Split;

pub struct GitWords<'c> {
    pub command: &'c [u8],
    pub args: &'c [OsString],
    /// Those before any `--` that are no options.
    pub words: Vec<&'c OsStr>,
    /// Those after it.
    pub paths: &'c [OsString],
    pub folder: PathBuf,
}

impl<'c> GitWords<'c> {
    pub fn of(call: &'c Invocation) -> Self {
        let split = Split::of(&call.args);
        let mut halves = split.args.splitn(2, |arg| arg == "--");
        let word = |arg: &'c OsString| match arg.as_encoded_bytes() {
            b"-" => Some("@{-1}".as_ref()),
            [b'-', ..] => None,
            _ => Some(&**arg),
        };
        Self {
            command: split.command,
            args: split.args,
            words: halves.next().unwrap_or_default().iter().filter_map(word).collect(),
            paths: halves.next().unwrap_or_default(),
            folder: crate::read::normalized(&split.call(call).context.cwd),
        }
    }

    pub fn has(&self, options: &[&str]) -> bool {
        self.args.iter().any(|arg| options.iter().any(|option| arg == option))
    }

    pub fn value(&self, options: &[&str]) -> Option<&'c OsStr> {
        let attached = |arg: &'c OsString| {
            let (option, value) = arg.to_str()?.split_once('=')?;
            options.contains(&option).then_some(value.as_ref())
        };
        let apart = self.args.windows(2).find(|pair| options.iter().any(|option| pair[0] == *option));
        apart.map(|pair| &*pair[1]).or(self.args.iter().find_map(attached))
    }

    pub fn path(&self, word: &OsStr) -> PathBuf {
        crate::read::normalized(&self.folder.join(word))
    }

    /// The paths that it takes out of the next commit.
    pub fn unstaged(&self) -> Vec<PathBuf> {
        let is_path = |word: &&OsStr| self.command != b"reset" || self.path(word).exists();
        let named = self.words.iter().copied().filter(is_path).chain(self.paths.iter().map(OsString::as_os_str));
        let named: Vec<PathBuf> = named.map(|word| self.path(word)).collect();
        match self.command {
            b"reset" if self.has(&["--soft", "-p", "--patch"]) => Vec::new(),
            b"reset" if named.is_empty() && self.words.len() <= 1 => vec!["/".into()],
            b"restore" if !self.has(&["--staged", "-S"]) || self.value(&["--source", "-s"]).is_some() => Vec::new(),
            b"reset" | b"restore" | b"rm" => named,
            _ => Vec::new(),
        }
    }
}
