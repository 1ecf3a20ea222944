//! Which checkouts are of one repository. Clones share their first commit; a shallow one has only its remotes to show.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::bail;
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::model::destination::{Destination, Reach};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::exec;
use crate::sys::files::{self, normalized};

/// What a repository has, or has had, in common with its clones. Addresses are spelled alike for ssh and https.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub first_commits: BTreeSet<String>,
    /// The folders that it could be cloned from.
    places: BTreeSet<String>,
    remotes: BTreeSet<String>,
    /// The latest address of the remote `origin`.
    pub origin: Option<String>,
}

/// A working tree or a bare repository.
pub struct Checkout(Repo);

impl Checkout {
    /// The one whose top is exactly `folder`. One that git cannot read is an error.
    pub fn at(folder: &Path) -> anyhow::Result<Option<Self>> {
        if !looks_like_a_top(folder) {
            return Ok(None);
        }
        // Past a `.git` folder that it cannot read, git goes on to the repository above.
        let dot_git = folder.join(".git");
        let is_above = |repo: &Repo| dot_git.is_dir() && repo.git_dir != files::resolved(&dot_git);
        match Repo::at(folder)? {
            Some(repo) if !is_above(&repo) => Ok(Some(Self(repo))),
            _ => {
                // For git's own words about it.
                let context = Context { cwd: folder.into(), ..Context::of_this_process() };
                exec::output(exec::helper("git", &context)?.args(["rev-parse", "--git-dir"]), b"")?;
                bail!("git does not take it for a repository")
            }
        }
    }

    /// Its addresses and its first commits. This walks the history, so it is for setting a project up.
    pub fn lineage(&self) -> anyhow::Result<Lineage> {
        let mut lineage = self.addresses();
        if !self.branch_tips()?.is_empty() {
            // A library that was merged in has a first commit too, which says nothing of this repository.
            let args = ["--max-parents=0", "--first-parent", "--ignore-missing", "HEAD", "--branches"];
            lineage.first_commits =
                self.0.rev_list(&args.map(Into::into), b"")?.iter().map(ObjectId::to_string).collect();
        }
        Ok(lineage)
    }

    /// The part of its lineage that is quick to read.
    pub fn addresses(&self) -> Lineage {
        let top = self.0.worktree.as_ref().unwrap_or(&self.0.git_dir);
        let mut lineage = Lineage::default();
        for folder in [top, &self.0.common_dir] {
            lineage.places.extend(address(&folder.to_string_lossy(), top));
        }
        lineage.origin = self.0.storage.origin_url.as_ref().and_then(|url| address(url, top));
        lineage.remotes.extend(self.0.storage.remote_urls.iter().filter_map(|url| address(url, top)));
        lineage
    }

    pub fn branch_tips(&self) -> anyhow::Result<BTreeSet<String>> {
        Ok(self.0.refs("refs/heads/")?.iter().map(|(_, tip)| tip.to_string()).collect())
    }

    pub fn holds_any(&self, commits: &BTreeSet<String>) -> anyhow::Result<bool> {
        let objects = self.0.objects();
        for commit in commits {
            let commit = ObjectId::from_hex(commit.as_bytes())?;
            if commit.kind() == self.0.hash && objects.has(commit) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the two are working trees of one repository.
    pub fn is_linked_to(&self, other: &Self) -> bool {
        self.0.common_dir == other.0.common_dir
    }
}

impl Lineage {
    /// Whether the two share a first commit or a remote, or one is the other's remote.
    pub fn overlaps(&self, other: &Self) -> bool {
        !self.first_commits.is_disjoint(&other.first_commits)
            || !self.remotes.is_disjoint(&other.remotes)
            || !self.remotes.is_disjoint(&other.places)
            || !self.places.is_disjoint(&other.remotes)
    }

    /// Whether its origin is `other` itself, or the origin of `other`.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        let Some(origin) = &self.origin else { return false };
        other.origin.as_ref() == Some(origin) || other.places.contains(origin)
    }

    /// Only what still says something once the repository has left its folder.
    pub fn without_places(&self) -> Self {
        Self { places: BTreeSet::new(), ..self.clone() }
    }

    /// Clones that were made before a history was rewritten, or a remote renamed, still count.
    pub fn extend(&mut self, newer: Self) {
        self.first_commits.extend(newer.first_commits);
        self.places.extend(newer.places);
        self.remotes.extend(newer.remotes);
        self.origin = newer.origin;
    }
}

fn looks_like_a_top(folder: &Path) -> bool {
    if folder.components().any(|part| part.as_os_str() == ".git") {
        return false;
    }
    // A sandbox may put an empty `.git` in a folder, to keep it from being made.
    let dot_git = folder.join(".git");
    if dot_git.is_dir() {
        return ["HEAD", "objects"].iter().any(|part| dot_git.join(part).exists());
    }
    let is_bare = || folder.join("HEAD").is_file() && folder.join("objects").is_dir() && folder.join("refs").is_dir();
    dot_git.metadata().ok_because("git finds nothing there either").is_some_and(|link| link.len() > 0) || is_bare()
}

/// A remote's URL without its scheme, login and `.git`. A folder is taken from `top`.
fn address(url: &str, top: &Path) -> Option<String> {
    let remote = Destination::of_remote(url);
    let address = match remote.reach {
        Reach::Unknown => return None,
        Reach::Local if remote.path.is_empty() => normalized(&top.join(&remote.host)).to_string_lossy().into_owned(),
        _ => format!("{}/{}", remote.host, remote.path.to_lowercase()),
    };
    Some(address.trim_end_matches(".git").trim_end_matches('/').into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_repository_has_one_address_however_it_is_reached() {
        let spelled = |url| address(url, Path::new("/src/app")).unwrap();
        for url in
            ["git@Forge.example:Me/App.git", "https://me:word@forge.example/me/app/", "ssh://forge.example:22/me/app"]
        {
            assert_eq!(spelled(url), "forge.example/me/app");
        }
        for url in ["/src/lib", "../lib/.git", "file:///src/lib/"] {
            assert_eq!(spelled(url), "/src/lib");
        }
    }

    fn at(place: &str, origin: &str) -> Lineage {
        let (places, remotes) = ([place.into()].into(), [origin.into()].into());
        Lineage { places, remotes, origin: Some(origin.into()), ..Lineage::default() }
    }

    #[test]
    fn a_former_origin_still_relates_two_repositories_and_no_longer_makes_them_one() {
        let (mut first, second) = (at("/x1", "forge.example/template"), at("/x2", "forge.example/template"));
        assert!(second.has_origin_of(&first));
        first.extend(at("/x1", "forge.example/mine"));
        assert!(second.overlaps(&first) && !second.has_origin_of(&first));
    }

    #[test]
    fn lying_in_the_same_folder_relates_nothing_and_being_cloned_from_it_does() {
        let project = at("/p", "forge.example/one");
        assert!(!at("/p", "forge.example/two").overlaps(&project));
        assert!(at("/q", "/p").has_origin_of(&project));
        assert!(!at("/q", "/p").has_origin_of(&project.without_places()));
    }
}
