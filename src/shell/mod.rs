//! Reads shell text and says which programs it would run, with what words, input and surroundings. It runs nothing.
//!
//! `parse` and `words` make a tree; `branches`, `run` and `builtins` walk it; `expand` turns words into
//! arguments; `output` and the modules that it calls know what everyday programs print and write; `wrappers` and `find`
//! come to the command inside another. What cannot be known is [`UNKNOWN`](crate::model::effect::UNKNOWN) in a word and
//! [`Body::Unknown`] in a stream.

#![expect(
    clippy::disallowed_methods,
    reason = "the reading of the shell has not yet been gone through for dropped errors"
)]

mod branches;
mod builtins;
mod expand;
mod files;
mod filters;
mod find;
mod git_answers;
pub mod options;
mod output;
mod parameters;
mod parse;
mod printing;
mod run;
mod scope;
mod selectors;
mod states;
mod syntax;
mod words;
mod wrappers;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

pub use filters::Filter;
use scope::Scope;
pub use syntax::SyntaxError;

use crate::read::{Body, Inputs};
use crate::sys::context::Context;

/// One program that would run, or one bare redirection.
pub struct Step {
    /// Empty if only files are redirected.
    pub argv: Vec<OsString>,
    pub context: Context,
    pub inputs: Inputs,
    /// The files that its output goes to, and whether each is appended to.
    pub redirects: Vec<(PathBuf, bool)>,
    /// The programs whose output it reads or has among its words.
    pub fed_by: Vec<String>,
    /// Steps have the same number if each runs only when those before it succeed.
    pub chain: usize,
    /// Whether it runs whatever happens before it.
    pub is_certain: bool,
    /// It runs only if these files or folders are missing, as in `[ -f .env ] || cp .env.example .env`.
    pub if_missing: Vec<PathBuf>,
    /// The login shell that it runs under, whose profile decides its PATH.
    pub login_shell: Option<String>,
}

#[derive(Default)]
pub struct Reading {
    pub steps: Vec<Step>,
    /// A function that starts copies of itself without end.
    pub has_fork_bomb: bool,
    pub written: BTreeMap<PathBuf, Vec<Body>>,
}

/// With `shims_follow`, what can only be guessed is left unknown, since a shim will see the real thing.
pub fn read(text: &[u8], context: &Context, shims_follow: bool) -> Result<Reading, SyntaxError> {
    let mut shell = Shell::new(context, shims_follow);
    let judged_here: &[&str] = if shims_follow {
        // `bash -lc` loses the shims.
        &["ssh", "sftp", "jq", "lc"]
    } else {
        &["ssh", "sftp", "git", "gh", "curl", "wget", "scp", "rsync", "nc"]
    };
    if !text
        .split(|byte| !byte.is_ascii_alphanumeric())
        .any(|word| judged_here.iter().any(|tool| tool.as_bytes() == word))
    {
        shell.bytes_to_filter = 0;
    }
    shell.script(&parse::parse(text)?, &Stream::default())?;
    shell.end()?;
    Ok(Reading { written: Rc::unwrap_or_clone(shell.written), ..shell.reading })
}

impl Step {
    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        self.argv.first().and_then(|program| program.to_str()?.rsplit('/').next()).unwrap_or_default()
    }

    pub fn args(&self) -> Vec<Vec<u8>> {
        self.argv.iter().skip(1).map(|arg| arg.as_encoded_bytes().to_vec()).collect()
    }
}

/// What flows through a pipe.
#[derive(Clone, Default)]
struct Stream {
    bodies: Vec<Body>,
    from: Vec<String>,
}

struct Shell {
    scope: Scope,
    written: Rc<BTreeMap<PathBuf, Vec<Body>>>,
    /// Whether a program has run whose effects on files are not known.
    files_may_appear: bool,
    shims_follow: bool,
    reading: Reading,
    /// The programs whose output went into the words that were expanded last.
    substituted: Vec<String>,
    flow: branches::Flow,
    picking: states::Picking,
    /// Each `>(…)` of the command under way, with the file that stands for it.
    sinks: Vec<(Vec<u8>, Rc<syntax::Script>)>,
    if_missing: Vec<PathBuf>,
    chain: usize,
    /// The functions being run, outermost first.
    calls: Vec<Vec<u8>>,
    depth: usize,
    /// How much more work may be done, so that no text takes long to read.
    fuel: usize,
    /// How many more entries of copied folders may be looked at.
    files_to_follow: usize,
    /// How much more of files may be put through filters. None, if nothing is sent that only the hook will judge.
    bytes_to_filter: u64,
    /// Whether a made-up value has stood in for a real one, after which no step is trusted to take anything away.
    has_stand_in: bool,
    /// Whether what is printed now may become the words or the input of a command that matters.
    is_captured: bool,
    /// What git has said, by folder and words.
    answers: BTreeMap<(PathBuf, Vec<Vec<u8>>), Option<Stream>>,
    /// Whether git has been told to add or commit.
    has_committed: bool,
    /// The folder that the command starts in.
    start: PathBuf,
}

impl Stream {
    fn of(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        let unknown = bytes.contains(&crate::model::effect::UNKNOWN).then_some(Body::Unknown);
        Self { bodies: [Body::Bytes(bytes)].into_iter().chain(unknown).collect(), from: Vec::new() }
    }

    fn unknown() -> Self {
        Self { bodies: vec![Body::Unknown], from: Vec::new() }
    }

    fn is_exact(&self) -> bool {
        !self.bodies.iter().any(|body| matches!(body, Body::Unknown | Body::Reworked))
    }

    fn is_empty(&self) -> bool {
        self.bodies.iter().all(|body| matches!(body, Body::Bytes(bytes) if bytes.is_empty()))
    }

    /// For what another branch prints in its place.
    fn add_alternative(&mut self, other: Self) {
        if !Body::are_same(&self.bodies, &other.bodies) {
            self.bodies.extend((!self.is_empty() && !other.is_empty()).then_some(Body::Reworked));
            self.append(other);
        }
    }

    fn append(&mut self, more: Self) {
        for body in more.bodies {
            match (self.bodies.last_mut(), body) {
                (Some(Body::Bytes(last)), Body::Bytes(bytes)) => last.extend(bytes),
                (Some(Body::Unknown), Body::Unknown) => {}
                (_, body) => self.bodies.push(body),
            }
        }
        self.from.extend(more.from);
        self.from.sort();
        self.from.dedup();
    }
}

/// Roughly what it takes to copy them.
fn weight(bodies: &[Body]) -> usize {
    64 + bodies.iter().map(|body| if let Body::Bytes(bytes) = body { bytes.len() + 64 } else { 64 }).sum::<usize>()
}
