//! What a git command would really lose: edits that are in no commit, and commits that are nowhere else.

mod commits;
mod files;
mod push;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Context as _;
use bstr::ByteSlice;
pub use push::dropped_by_push;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::model::effect::{Discard, Prospect, UNKNOWN};
use crate::sys::bytes;

#[derive(Default)]
pub struct Loss {
    /// From the top of the working tree.
    pub files: BTreeSet<Vec<u8>>,
    /// Staged versions, each as `git update-index --index-info` reads it: mode, object, tab, path.
    pub staged: Vec<Vec<u8>>,
    pub tips: Vec<Tip>,
    /// Whether it has all that differs from the last commit, so that a merge could be taken up again.
    pub is_total: bool,
}

/// The last commit of a line of work, and what held it.
#[derive(Serialize, Deserialize)]
pub struct Tip {
    pub id: String,
    pub commits: usize,
    pub held_by: Holder,
    /// The full name of the branch that was checked out.
    #[serde(default)]
    pub branch: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holder {
    Branch(String),
    /// With its message.
    Stash(String),
    /// With the commit that it was reset to.
    Head(String),
}

impl Loss {
    pub fn of(repo: &Repo, discard: &Discard, prospect: &Prospect) -> anyhow::Result<Self> {
        let mut loss = Self::default();
        let resolve = |revision: &OsString| repo.resolve(&prospect.revision(revision));
        match discard {
            Discard::Everything { target, moves_branch } => {
                let id = resolve(target.as_ref().unwrap_or(&"HEAD".into()))?;
                loss.is_total = true;
                // Edits go whatever the target turns out to be: one that is yet to be fetched, or a remote's branch.
                loss.add_edits(repo, &[":/".into()], id, true)?;
                loss.add_edits_in_submodules(repo)?;
                let is_unknown = target.as_ref().is_some_and(|target| target.as_encoded_bytes().contains(&UNKNOWN));
                if *moves_branch && (id.is_some() || is_unknown || prospect.has_fetched) {
                    loss.add_left_behind(repo, id, prospect)?;
                }
            }
            Discard::Paths { paths, source, staged_too, may_be_branch } => {
                let named = may_be_branch.then(|| resolve(&paths[0])).transpose()?.flatten();
                let whole = [OsString::from(":/")];
                let (paths, source) = if named.is_some() && paths.len() == 1 && *staged_too {
                    (&whole[..], named)
                } else if named.is_some() {
                    (&paths[1..], named)
                } else {
                    (&paths[..], source.as_ref().map(resolve).transpose()?.flatten())
                };
                if !paths.is_empty() {
                    loss.add_edits(repo, &widened(repo, paths), source, *staged_too || named.is_some())?;
                }
                if paths.iter().any(|path| path == "." || path == ":/") {
                    loss.add_edits_in_submodules(repo)?;
                }
            }
            Discard::Untracked(choices)
                if choices.contains(&"-f".into()) || repo.setting("clean.requireforce")?.is_some() =>
            {
                let options = choices.iter().position(|choice| choice == "--").map_or(choices.len(), |at| at + 1);
                let (options, paths) = choices.split_at(options);
                // An exclusion that is not known yet may spare nothing.
                let options = options.iter().filter(|option| !option.as_encoded_bytes().contains(&UNKNOWN));
                loss.add_cleaned(repo, &Vec::from_iter(options.cloned().chain(widened(repo, paths))))?
            }
            Discard::Untracked(_) => {}
            Discard::Since { base, paths, kinds } => loss.add_changes_since(repo, base, paths, kinds)?,
            Discard::Stashes(which) => loss.add_stashes(repo, which.as_deref(), prospect)?,
            Discard::Branches { names, moved_to } => loss.add_branches(repo, names, moved_to.as_deref(), prospect)?,
        }
        Ok(loss)
    }

    pub fn and(mut self, other: Self) -> Self {
        self.files.extend(other.files);
        self.staged.extend(other.staged);
        self.tips.extend(other.tips);
        self.is_total |= other.is_total;
        self
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.staged.is_empty() && self.tips.is_empty()
    }

    /// Such as "uncommitted work in a.py and 2 more files".
    pub fn described(&self) -> String {
        let staged = self.staged.iter().filter_map(|line| Some(line.split_once_str("\t")?.1));
        let paths: BTreeSet<&[u8]> = self.files.iter().map(|path| &path[..]).chain(staged).collect();
        let names: Vec<_> = paths.iter().take(3).map(|path| path.to_str_lossy()).collect();
        let more = if paths.len() > names.len() {
            format!(" and {} more files", paths.len() - names.len())
        } else {
            String::new()
        };
        let tips = self.tips.iter().map(|Tip { commits, held_by, .. }| match held_by {
            Holder::Branch(name) => {
                format!("the only copy of {} on {name}", crate::sys::text::counted(*commits, "commit"))
            }
            Holder::Head(_) => format!("the only copy of {}", crate::sys::text::counted(*commits, "commit")),
            Holder::Stash(message) => format!("the stash \"{message}\""),
        });
        (!paths.is_empty())
            .then(|| format!("uncommitted work in {}{more}", names.join(", ")))
            .into_iter()
            .chain(tips)
            .collect::<Vec<_>>()
            .join(", and ")
    }
}

/// Whether the working tree at `folder` has anything that is in no commit, or commits that would go with it.
pub fn holds_work(folder: &Path) -> anyhow::Result<bool> {
    let repo = Repo::at(folder)?.context("git cannot open it")?;
    let is_linked = repo.git_dir != repo.common_dir;
    let only_here = if is_linked { "HEAD --not --branches --remotes" } else { "--all --not --remotes --tags" };
    let mut ignored = Loss::default();
    // Those of a linked one are copies, which git itself removes without a question.
    if !is_linked {
        ignored.add_cleaned(&repo, &["-d".into(), "-X".into()])?;
    }
    Ok(!ignored.is_empty()
        || !repo.ask(["status", "--porcelain", "--untracked-files=normal"])?.is_empty()
        || !repo.ask(["rev-list", "-1"].into_iter().chain(only_here.split(' ')))?.is_empty())
}

/// A name that is not known yet may be any that begins the same.
fn widened(repo: &Repo, paths: &[OsString]) -> Vec<OsString> {
    let mut all = Vec::new();
    for path in paths {
        match path.as_encoded_bytes().split_once_str(&[UNKNOWN]) {
            // A star might not match everything there.
            Some(_) if repo.alters_pathspecs() => return vec![":/".into()],
            Some((beginning, _)) => all.push(bytes::os(&[beginning, b"*"].concat()).into()),
            None => all.push(path.clone()),
        }
    }
    all
}

fn names(listed: &[u8]) -> Vec<Vec<u8>> {
    listed.split_str("\0").filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect()
}
