//! A step that calls a guarded tool, put in the form that the tool's own grammar reads.

use std::ffi::{OsStr, OsString};
use std::io;

use bstr::ByteSlice;

use super::follow::{Disk, Location, Step};
use super::inert;
use crate::model::effect::{Effect, GitCall, Input, Invocation};
use crate::shell::{Piece, Placeholders, Unknown, Value};
use crate::sys::bytes;
use crate::tools;

/// What is not known is a placeholder in `invocation`, and in all that is made from that. Nothing is to be opened or
/// run with such a word: `value`, `locate` and `git` give it its type back.
pub struct Call<'s> {
    pub step: &'s Step,
    pub invocation: Invocation,
    placeholders: Placeholders,
}

impl<'s> Call<'s> {
    pub fn of(step: &'s Step) -> Option<Self> {
        let (tool, mut context, mut placeholders) = (step.tool()?, step.context.clone(), Placeholders::default());
        let mut word = |value: &Value| OsString::from(bytes::os(&placeholders.put_in(value)));
        context.cwd = word(&step.folder.spelled()).into();
        for (name, value) in step.unknown_variables.iter().filter(|(name, _)| name != "PATH") {
            context.set(name, word(value));
        }
        let args = step.args().iter().map(word).collect();
        Some(Self { step, invocation: Invocation { tool, args, context }, placeholders })
    }

    pub fn effects(&self) -> Vec<Effect> {
        tools::effects(&self.invocation, &|input| self.read(input))
    }

    pub fn value(&self, word: impl AsRef<OsStr>) -> Value {
        self.placeholders.take_out(word.as_ref().as_encoded_bytes())
    }

    pub fn locate(&self, word: impl AsRef<OsStr>) -> Location {
        self.step.locate(&self.value(word))
    }

    /// How git may be asked about the call. Nothing, if it is not known which repository that is.
    pub fn git(&self, call: &GitCall) -> Option<GitCall> {
        let locating = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].iter().filter_map(|name| call.context.var(name));
        let is_known = locating.chain([call.context.cwd.as_os_str()]).all(|word| self.value(word).known().is_some());
        is_known.then(|| inert::git_call(call.clone(), &self.step.start))
    }

    /// What an input will hold.
    pub fn content(&self, input: &Input) -> Value {
        match input {
            Input::Path(path) if !["/dev/stdin", "/dev/fd/0"].iter().any(|name| path.as_os_str() == *name) => {
                self.step.content_of(&self.value(path))
            }
            _ => self.step.stdin.clone(),
        }
    }

    /// A list or a config that decides what is sent. One that is not known yet is the error `WouldBlock`.
    pub fn read(&self, input: &Input) -> io::Result<Vec<u8>> {
        if let Input::Path(path) = input
            && let Location::Exact(file) = self.locate(path)
            && !self.step.has_written(&file)
            && !file.exists()
        {
            // No step is expected to make one that the tool looks for unasked, such as `~/.curlrc`.
            let name = file.file_name().unwrap_or_default().as_encoded_bytes();
            let is_named = self.invocation.args.iter().any(|arg| arg.as_encoded_bytes().ends_with_str(name));
            if !is_named || self.step.disk < Disk::FilesChanged {
                return Err(io::ErrorKind::NotFound.into());
            }
        }
        let read = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Unknown(Unknown::File(path)) => super::follow::read(path),
            Piece::Unknown(_) => Err(io::ErrorKind::WouldBlock.into()),
        };
        Ok(self.content(input).pieces().iter().map(read).collect::<io::Result<Vec<_>>>()?.concat())
    }
}
