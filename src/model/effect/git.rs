//! What a git call would take in, push or throw away.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Context;
use crate::model::destination::Destination;

/// How git was told to find and configure its repository.
#[derive(Clone, Debug)]
pub struct GitCall {
    /// With `-C`, `--git-dir` and `--work-tree` applied.
    pub context: Context,
    /// The other options before the subcommand, such as `-c`.
    pub options: Vec<OsString>,
}

#[derive(Clone, Debug)]
pub enum GitContent {
    /// What `git add` would stage.
    Add {
        paths: Pathspecs,
        files: Untracked,
    },
    Commit {
        files: Committed,
        follows: Follows,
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

    Updates {
        url: OsString,
        updates: Vec<Update>,
    },
}

/// What a new commit comes after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follows {
    Head,
    /// It amends the last one.
    ParentsOfHead,
}

pub type Pathspecs = Vec<OsString>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untracked {
    Left,
    Taken,
    TakenEvenIfIgnored,
    /// The user picks what is staged, as with `add -p`.
    Picked,
}

#[derive(Clone, Debug)]
pub enum Committed {
    Staged,
    /// What is staged, and the working copies of these paths, or of all tracked files if there are none.
    StagedAnd(Pathspecs),
    Only(Pathspecs),
}

#[derive(Clone, Debug)]
pub enum Discard {
    /// `reset --hard`, or a forced checkout. `moves_branch` says that commits may be left behind too.
    Everything {
        target: Option<OsString>,
        moves_branch: bool,
    },
    /// `checkout` or `restore` of paths. `may_be_branch` says that the first of them may name a revision instead; if
    /// that stands alone, `staged_too` says that the checkout is forced.
    Paths {
        paths: Pathspecs,
        source: Option<OsString>,
        staged_too: bool,
        may_be_branch: bool,
    },
    /// `clean`, with the arguments that choose the files.
    Untracked(Vec<OsString>),

    /// One stash, or all.
    Stashes(Option<OsString>),
    /// Branches that are deleted, or moved to a revision.
    Branches {
        names: Vec<OsString>,
        moved_to: Option<OsString>,
    },
    History(Rewrite),
    /// What is saved with no question.
    Unasked(Overwrite),
}

/// A rewrite of history.
#[derive(Clone, Debug)]
pub enum Rewrite {
    /// It rewrites every ref, resets the working tree, and prunes the old commits at once.
    FilterRepo,
    /// With the arguments for `git rev-list` that choose the branches.
    FilterBranch(Vec<OsString>),
}

/// How a command loses work on its way to something else.
#[derive(Clone, Debug, PartialEq)]
pub enum Overwrite {
    /// Edits under `paths`, or anywhere if there are none, give way to `source` or else to the index.
    Edits {
        paths: Pathspecs,
        source: Option<OsString>,
        staged_too: bool,
    },
    /// What is staged under `paths`, or anywhere if there are none, leaves the index. The working files stay.
    Unstage {
        paths: Pathspecs,
        /// Whether the first of `paths` may name a revision instead.
        may_be_revision: bool,
    },
    Abort(Operation),
    Skip(Operation),
    ResetMerge(OsString),
    ResetKeep(OsString),
    /// The files of a revision are checked out or merged in, over any ignored ones.
    Tree(OsString),
    /// The same, of a revision that is yet to be fetched or computed.
    UnknownTree,
    /// The commits that a rebase applies: a tip, and then its `^upstream` if it has one.
    Replays(Vec<OsString>),
    Picks(Vec<OsString>),
    Reverts(Vec<OsString>),
    /// The commits that an operation under way has yet to apply.
    RemainingPicks,
    Move {
        from: Vec<OsString>,
        to: OsString,
    },
    /// The tracked files are written with this before their paths.
    Export(OsString),
    /// A linked working tree is removed.
    Worktree(OsString),
    Submodules {
        paths: Pathspecs,
        fate: SubmoduleFate,
    },
    /// A sparse checkout is narrowed.
    Sparse {
        staying: Vec<OsString>,
    },
}

/// What git can stop in the middle of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Merge,
    Rebase,
    /// `cherry-pick` or `revert`.
    Sequence,
    Am,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SubmoduleFate {
    Removed,
    Reset,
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
#[derive(Clone, Debug)]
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Force {
    No,
    WithLease,
    Yes,
    /// It also deletes the refs there that fit its patterns and are not here.
    Pruning,
    Mirror,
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

impl GitCall {
    pub fn at(context: &Context, folder: &Path) -> Self {
        let mut context = context.clone();
        context.cwd = context.path(folder);
        Self { context, options: Vec::new() }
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

impl Overwrite {
    fn words(&self) -> Vec<&OsString> {
        match self {
            Self::Edits { paths, source, .. } => paths.iter().chain(source).collect(),
            Self::ResetMerge(word)
            | Self::ResetKeep(word)
            | Self::Tree(word)
            | Self::Export(word)
            | Self::Worktree(word) => vec![word],
            Self::Replays(words)
            | Self::Picks(words)
            | Self::Reverts(words)
            | Self::Unstage { paths: words, .. }
            | Self::Submodules { paths: words, .. }
            | Self::Sparse { staying: words } => words.iter().collect(),
            Self::Move { from, to } => from.iter().chain([to]).collect(),
            Self::Abort(_) | Self::Skip(_) | Self::UnknownTree | Self::RemainingPicks => Vec::new(),
        }
    }
}

impl Discard {
    /// The words of the call that say what goes.
    pub fn words(&self) -> Vec<&OsString> {
        match self {
            Self::Everything { target: word, .. } | Self::Stashes(word) => word.iter().collect(),
            Self::Paths { paths: words, source: word, .. } | Self::Branches { names: words, moved_to: word } => {
                words.iter().chain(word).collect()
            }
            Self::Untracked(words) | Self::History(Rewrite::FilterBranch(words)) => words.iter().collect(),
            Self::History(Rewrite::FilterRepo) => Vec::new(),
            Self::Unasked(overwrite) => overwrite.words(),
        }
    }

    pub fn brings_in_commits(&self) -> bool {
        matches!(self, Self::Unasked(Overwrite::Tree(_) | Overwrite::Replays(_)))
    }

    pub fn takes_ignored(&self) -> bool {
        matches!(self, Self::Untracked(choices) if choices.iter().any(|choice| choice.eq_ignore_ascii_case("-x")))
    }
}

impl Push {
    pub fn may_drop_commits(&self) -> bool {
        self.force != Force::No
            || self.refs == PushedRefs::Deleted
            || self.refspecs.iter().any(|refspec| matches!(refspec.as_encoded_bytes(), [b':', _, ..]))
    }
}
