//! A git step's words, read loosely: enough to tell what it changes for the steps after it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::model::effect::Invocation;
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
        let is_message = |arg: &OsString| {
            let takes_one = |option: &[u8]| {
                matches!(option, b"--message" | b"--author" | b"--file" | b"-F" | [b'-', b'a'..=b'z', .., b'm'] | b"-m")
            };
            matches!(split.command, b"commit" | b"stash" | b"tag" | b"merge")
                && split
                    .args
                    .windows(2)
                    .any(|pair| std::ptr::eq(&pair[1], arg) && takes_one(pair[0].as_encoded_bytes()))
        };
        // A long list of paths has no message in it.
        let word = |arg: &'c OsString| match arg.as_encoded_bytes() {
            _ if split.args.len() < 100 && is_message(arg) => None,
            b"-" => Some("@{-1}".as_ref()),
            [b'-', ..] => None,
            _ => Some(&**arg),
        };
        Self {
            command: split.command,
            args: split.args,
            words: halves.next().unwrap_or_default().iter().filter_map(word).collect(),
            paths: halves.next().unwrap_or_default(),
            folder: crate::sys::files::resolved(&split.call(call).context.cwd),
        }
    }

    pub fn has(&self, options: &[&str]) -> bool {
        self.args.iter().any(|arg| options.iter().any(|option| arg == option))
    }

    /// Also where the letter is one of several in a word.
    pub fn has_flag(&self, letter: u8, long: &str) -> bool {
        let is_bundled = |arg: &OsString| matches!(arg.as_encoded_bytes(), [b'-', letters @ ..] if letters.len() < 5 && !letters.starts_with(b"-") && letters.contains(&letter));
        self.args.iter().any(|arg| arg == long || is_bundled(arg))
    }

    /// The pathspecs, which follow `skipped` other words.
    pub fn named(&self, skipped: usize) -> Vec<&'c OsStr> {
        self.words.iter().copied().skip(skipped).chain(self.paths.iter().map(OsString::as_os_str)).collect()
    }

    /// The top of its working tree.
    pub fn top(&self) -> PathBuf {
        crate::git::top_of(&self.folder).unwrap_or(&self.folder).into()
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
        crate::sys::files::normalized(&self.folder.join(word))
    }

    /// The paths whose staged changes it takes back, as far as that is sure.
    pub fn unstaged(&self) -> Vec<PathBuf> {
        let named: Vec<PathBuf> =
            self.named(0).into_iter().map(|word| self.path(word)).filter(|path| path.exists()).collect();
        let is_revision = |word: &&OsStr| {
            let word = word.as_encoded_bytes();
            ["HEAD", "@", "origin/", "main", "master"].iter().any(|start| word.starts_with(start.as_bytes()))
                || word.iter().all(u8::is_ascii_hexdigit)
        };
        match self.command {
            _ if self.has(&["--soft", "-p", "--patch", "-n", "--dry-run"])
                || self.value(&["--source", "-s", "--pathspec-from-file"]).is_some() =>
            {
                Vec::new()
            }
            b"reset"
                if named.is_empty()
                    && self.named(0).len() <= 1
                    && self.paths.is_empty()
                    && self.words.iter().all(is_revision) =>
            {
                vec![self.top()]
            }
            b"restore" if !self.has_flag(b'S', "--staged") => Vec::new(),
            b"reset" | b"restore" | b"rm" => named,
            _ => Vec::new(),
        }
    }

    /// Whether the lone word of a `checkout` or a `switch` is a branch. git takes it for one if it is both.
    pub fn is_branch(&self, word: &OsStr) -> bool {
        let is_listed = || {
            crate::git::branches_at(&self.folder)
                .is_some_and(|branches| branches.all.iter().any(|name| name == word.as_encoded_bytes()))
        };
        !self.has(&["--"]) && (self.command == b"switch" || !self.path(word).exists() || is_listed())
    }
}
