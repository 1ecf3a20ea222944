//! What a command's earlier git steps mean for a later one. git is only ever asked about the repository as it is now,
//! so the later step is put in today's terms: `git switch topic && git push` asks about a push of `topic`.

mod refs;

use std::path::PathBuf;

pub use refs::{Refs, TodaysPush, branches};

use super::call::Call;
use super::follow::Location;
use crate::model::effect::{GitCall, Tool};
use crate::shell::{Options, Value};
use crate::sys::files;
use crate::tools::git::Split;

/// The options that take a value, of the commands whose words matter here.
const VALUED: [&str; 9] = ["-m", "--message", "-F", "--file", "--author", "-s", "--source", "-X", "--strategy"];

/// A git step's words, read loosely: enough to tell what it changes for the steps after it.
pub struct GitStep {
    pub command: String,
    pub options: Options,
    /// The operands before any `--`, and those after it.
    pub words: Vec<Value>,
    pub paths: Vec<Value>,
    /// Absent if it is not known which repository it works on.
    pub git: Option<GitCall>,
    pub chain: usize,
}

impl GitStep {
    pub fn of(call: &Call) -> Option<Self> {
        if call.invocation.tool != Tool::Git {
            return None;
        }
        let split = Split::of(&call.invocation.args);
        let args: Vec<Value> = split.args.iter().map(|arg| call.value(arg)).collect();
        let mut halves = args.splitn(2, |arg| arg == "--").map(<[Value]>::to_vec);
        let mut before = halves.next().unwrap_or_default();
        before.iter_mut().filter(|word| **word == *"-").for_each(|word| *word = "@{-1}".into());
        let valued: &[&str] = match split.command {
            b"branch" | b"add" | b"rm" => &[],
            b"commit" | b"tag" => &VALUED[..5],
            _ => &VALUED,
        };
        let (options, words) = Options::anywhere(valued, &before);
        Some(Self {
            command: String::from_utf8_lossy(split.command).into(),
            options,
            words,
            paths: halves.next().unwrap_or_default(),
            git: call.git(&split.call(&call.invocation)),
            chain: call.step.chain,
        })
    }

    /// The first operand, as of `stash pop`.
    pub fn verb(&self) -> &[u8] {
        self.words.first().map_or(b"", Value::beginning)
    }

    pub fn folder(&self) -> PathBuf {
        self.git.as_ref().map(|git| files::resolved(&git.context.cwd)).unwrap_or_default()
    }

    /// The top of its working tree.
    pub fn top(&self) -> PathBuf {
        let folder = self.folder();
        crate::git::top_of(&folder).unwrap_or(&folder).into()
    }

    pub fn locate(&self, word: &Value) -> Location {
        Location::Exact(self.folder()).join(word).normalized()
    }

    /// The revision that a `checkout`, `switch` or `reset` goes to, if it names that and no path.
    pub fn lone_revision(&self) -> Option<&Value> {
        let ([word], []) = (&self.words[..], &self.paths[..]) else { return None };
        let is_path =
            self.locate(word).exact().is_some_and(|path| path.exists()) || word.beginning().starts_with(b"./");
        let is_branch = || self.git.as_ref().is_some_and(|git| refs::branches(git).contains(word));
        (self.command == "switch" || !is_path || self.command == "checkout" && is_branch()).then_some(word)
    }
}
