//! What a call would do, as plain data: the words that pass from `tools` to `read`, `git` and `policy`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::destination::Destination;
use crate::finding::Position;

/// Stands for a piece of a word that only running the shell would reveal. No real argument can hold it.
pub const UNKNOWN: u8 = 0;

pub struct Invocation {
    pub tool: Tool,
    pub args: Vec<OsString>,
    pub context: Context,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Git,
    Gh,
    Curl,
    Wget,
    Scp,
    Rsync,
    Nc,
    Ncat,
}

/// Where a call runs.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub cwd: PathBuf,
    /// Shared, since each step of a command has a context and few change this.
    pub env: Arc<BTreeMap<OsString, OsString>>,
}

#[derive(Debug)]
pub enum Effect {
    Send(Outbound),
    /// Becomes one send for each URL, once it is known which refs go there.
    Push(Box<Push>),
    /// Throws away work that may exist nowhere else.
    Discard(GitCall, Discard),
}

#[derive(Debug)]
pub struct Outbound {
    pub route: Route,
    pub targets: Vec<Target>,
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    Gh,
    GitAdd,
    GitCommit,
    GitPush,
    Curl,
    Scp,
    Nc,
    Mcp,
    Fetch,
    /// No way out at all: what the hazard guards judge.
    Hazard,
}

/// A destination, or how to look it up.
#[derive(Debug)]
pub enum Target {
    Known(Destination),
    /// What ssh makes of `host`, given these options.
    Ssh {
        host: String,
        options: Vec<OsString>,
    },
    Remotes(GitCall),
    /// The repository that gh picks among the remotes, on this host if one is set.
    GhRemote {
        host: Option<String>,
    },
}

#[derive(Debug)]
pub enum Source {
    Text {
        label: String,
        text: Vec<u8>,
        position: Position,
    },
    Input(Input, Reading),
    /// A file, or a folder with its links followed.
    Tree(PathBuf),
    /// Files named by a pattern that the tool expands itself.
    Glob(PathBuf),
    /// What rsync would copy, given these arguments and a target. `lists` are the files that it reads to decide.
    Rsync {
        args: Vec<OsString>,
        roots: Vec<PathBuf>,
        lists: Vec<Input>,
    },
    /// Standard input, sent as it comes.
    Stream,
    /// What an editor is going to write.
    Editor(Editing),
    Git(GitCall, GitContent),
    Gap {
        label: String,
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Editing {
    FromBlank,
    FromText,
    /// Only if the tool finds a person at a terminal to prompt.
    IfPrompted,
}

#[derive(Clone, Debug)]
pub enum Discard {
    /// `reset --hard`, or a forced checkout. `moves_branch` says that commits may be left behind too.
    Everything { target: Option<OsString>, moves_branch: bool },
    /// `checkout` or `restore` of paths. `may_be_branch` says that the first of them may name a revision instead; if
    /// that stands alone, `staged_too` says that the checkout is forced.
    Paths { paths: Pathspecs, source: Option<OsString>, staged_too: bool, may_be_branch: bool },
    /// `clean`, with the arguments that choose the files.
    Untracked(Vec<OsString>),
    /// One stash, or all.
    Stashes(Option<OsString>),
    /// Branches that are deleted, or moved to a revision.
    Branches { names: Vec<OsString>, moved_to: Option<OsString> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Stdin,
    Path(PathBuf),
    /// A file that the tool looks for unasked, such as `~/.curlrc`. No earlier step is expected to make it.
    Usual(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Whole,
    /// curl's `-d @file` drops line breaks, which joins what they kept apart.
    LinesJoined,
    /// The tool refuses pipes, so they are left alone.
    RegularFile,
}

/// How git was told to find and configure its repository.
#[derive(Clone, Debug)]
pub struct GitCall {
    /// With `-C`, `--git-dir` and `--work-tree` applied.
    pub context: Context,
    /// The other options before the subcommand, such as `-c`.
    pub options: Vec<OsString>,
}

#[derive(Debug)]
pub enum GitContent {
    /// What `git add` would stage.
    Add {
        paths: Pathspecs,
        files: Untracked,
    },
    Commit {
        files: Committed,
        amend: bool,
        /// The revision that it will follow, if an earlier step moves the branch there.
        onto: Option<OsString>,
    },
    /// The commits that `git rev-list` gives for these arguments.
    Commits(Vec<OsString>),
    /// Only the messages of such commits.
    Messages(Vec<OsString>),
    /// The commits since the remotes' `base` branch, as `gh pr create --fill` quotes them.
    Proposal {
        base: Option<OsString>,
        head: OsString,
    },
    /// All the history of this repository, or of the working copy's own, as far as it has been fetched here.
    Hosted(Option<Box<Destination>>),
    TagMessage(OsString),
    /// An author's name or address, which passes if it is the configured one.
    Identity(Vec<u8>),
    /// A commit message, in which the configured author may sign off.
    Message(Vec<u8>),
    /// A file in Git LFS's store, by its id.
    LargeFile(OsString),
    /// Mails made from these arguments of `git format-patch`.
    Patches(Vec<OsString>),
    /// `presumes` says to start from what the tracking refs claim.
    Updates {
        url: OsString,
        updates: Vec<Update>,
        presumes: bool,
    },
}

pub type Pathspecs = Vec<OsString>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untracked {
    Left,
    Taken,
    TakenEvenIfIgnored,
}

#[derive(Debug)]
pub enum Committed {
    Staged,
    /// What is staged, and the working copies of these paths, or of all tracked files if there are none.
    StagedAnd(Pathspecs),
    Only(Pathspecs),
}

/// A ref that a push sets.
#[derive(Clone, Debug)]
pub struct Update {
    pub name: Vec<u8>,
    /// Absent for a deletion.
    pub new: Option<String>,
    /// Absent if the ref is new there, or if the remote has not been asked.
    pub old: Option<String>,
}

/// A push as it was asked for.
#[derive(Debug)]
pub struct Push {
    pub call: GitCall,
    pub remote: Option<OsString>,
    pub refspecs: Vec<OsString>,
    pub refs: PushedRefs,
    pub tags: bool,
    pub follow_tags: Option<bool>,
    pub recurse_submodules: Option<OsString>,
    pub options: Vec<Vec<u8>>,
    pub command: PushCommand,
    pub force: Force,
    pub prospect: Prospect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Force {
    No,
    WithLease,
    Yes,
}

/// How things will stand when a git call that is judged beforehand comes to run.
#[derive(Clone, Debug, Default)]
pub struct Prospect {
    /// The branch that will be checked out, and the commit that it will be at.
    pub branch: Option<OsString>,
    pub tip: Option<OsString>,
    /// The words of earlier merges, tags and the like, whose commits and text may go with it.
    pub named: Vec<OsString>,
    /// Revisions that earlier steps put a name on, merge or push.
    pub kept: Vec<OsString>,
    /// Whether branches are picked from a list that shows their upstreams, as to find those that are gone.
    pub lists_upstreams: bool,
    /// A shim will judge it exactly, so the remote need not be asked unless something is found.
    pub is_checked_again: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PushedRefs {
    Named,
    Deleted,
    Branches,
    Mirror,
}

#[derive(Clone, Debug)]
pub enum PushCommand {
    /// `git push`, which runs a pre-push hook. These are its arguments with nothing that skips the hook.
    Porcelain { globals: Vec<OsString>, rest: Vec<OsString>, skips_hook: bool },
    /// `send-pack` and the like, which run none.
    Plumbing,
}

impl Context {
    pub fn of_this_process() -> Self {
        Self { cwd: std::env::current_dir().unwrap_or_default(), env: Arc::new(std::env::vars_os().collect()) }
    }

    /// A variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.var(name)?.to_str()
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl Into<OsString>) {
        let (name, value) = (name.as_ref(), value.into());
        if self.env.get(name) != Some(&value) {
            Arc::make_mut(&mut self.env).insert(name.into(), value);
        }
    }

    pub fn unset(&mut self, name: impl AsRef<OsStr>) {
        if self.env.contains_key(name.as_ref()) {
            Arc::make_mut(&mut self.env).remove(name.as_ref());
        }
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.cwd.join(path)
    }
}

impl Discard {
    pub fn takes_ignored(&self) -> bool {
        matches!(self, Self::Untracked(choices) if choices.iter().any(|choice| choice.eq_ignore_ascii_case("-x")))
    }
}

impl Prospect {
    pub fn head(&self) -> &OsStr {
        self.tip.as_deref().unwrap_or("HEAD".as_ref())
    }

    /// What `revision` will mean then, in words that hold now.
    pub fn revision(&self, revision: &OsStr) -> OsString {
        let joined = |base: &OsStr, rest| [base, crate::bytes::os(rest)].into_iter().collect();
        match revision.as_encoded_bytes() {
            [b'H', b'E', b'A', b'D', rest @ ..] | [b'@', rest @ ..] if matches!(rest, [] | [b'~' | b'^', ..]) => {
                joined(self.head(), rest)
            }
            whole @ (b"@{u}" | b"@{upstream}") => joined(self.branch.as_deref().unwrap_or_default(), whole),
            _ => revision.into(),
        }
    }
}

impl Route {
    pub const ALL: [Self; 9] = [
        Self::Gh,
        Self::GitAdd,
        Self::GitCommit,
        Self::GitPush,
        Self::Curl,
        Self::Scp,
        Self::Nc,
        Self::Mcp,
        Self::Fetch,
    ];

    pub fn name(self) -> &'static str {
        ["gh", "git-add", "git-commit", "git-push", "curl", "scp", "nc", "mcp", "fetch", "hazard"][self as usize]
    }

    /// Whether what it sends is kept in a repository, where even a trusted one should hold no credentials.
    pub fn reaches_repository(self) -> bool {
        matches!(self, Self::Gh | Self::GitAdd | Self::GitCommit | Self::GitPush)
    }
}

impl Source {
    pub fn text(label: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self::Text { label: label.into(), text: text.into(), position: Position::Content }
    }

    pub fn name(label: impl Into<String>, name: impl Into<Vec<u8>>) -> Self {
        Self::Text { label: label.into(), text: name.into(), position: Position::Name }
    }

    pub fn gap(label: impl Into<String>, cause: impl ToString) -> Self {
        Self::Gap { label: label.into(), cause: cause.to_string() }
    }
}

impl Input {
    /// A file argument, where `-` is standard input.
    pub fn named(name: &[u8]) -> Self {
        if name == b"-" { Self::Stdin } else { Self::Path(crate::bytes::path(name).into()) }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Stdin => "standard input".into(),
            Self::Path(path) | Self::Usual(path) => path.display().to_string(),
        }
    }
}

impl Push {
    pub fn may_drop_commits(&self) -> bool {
        self.force != Force::No
            || self.refs == PushedRefs::Deleted
            || self.refspecs.iter().any(|refspec| matches!(refspec.as_encoded_bytes(), [b':', _, ..]))
    }
}

impl GitContent {
    /// The words of the call that say which content it is.
    pub fn words(&self) -> &[OsString] {
        match self {
            Self::Add { paths, .. }
            | Self::Commit { files: Committed::StagedAnd(paths) | Committed::Only(paths), .. } => paths,
            Self::Commits(words) | Self::Messages(words) | Self::Patches(words) => words,
            Self::Proposal { head: word, .. } | Self::TagMessage(word) | Self::LargeFile(word) => {
                std::slice::from_ref(word)
            }
            _ => &[],
        }
    }
}

impl GitCall {
    pub fn at(context: &Context, folder: &Path) -> Self {
        let mut context = context.clone();
        context.cwd = context.path(folder);
        Self { context, options: Vec::new() }
    }
}
