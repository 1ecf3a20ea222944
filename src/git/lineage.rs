//! Which checkouts are of one repository. Clones share their first commit; a shallow one has only its remotes to show.

use std::path::Path;

use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::model::destination::{Destination, Reach};
use crate::sys::files::normalized;

/// What a repository has in common with its clones.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub first_commits: Vec<String>,
    /// Where it lies and what it fetches from, spelled alike for ssh and https.
    addresses: Vec<String>,
}

/// A working tree or a bare repository.
pub struct Checkout(Repo);

impl Checkout {
    /// The one whose top is exactly `folder`.
    pub fn at(folder: &Path) -> anyhow::Result<Option<Self>> {
        let is_git_folder = folder.components().any(|part| part.as_os_str() == ".git");
        let is_bare = || folder.join("HEAD").is_file() && folder.join("objects").is_dir();
        if is_git_folder || !(folder.join(".git").exists() || is_bare()) {
            return Ok(None);
        }
        Ok(Repo::at(folder)?.map(Self))
    }

    /// This walks the history, so it is for setting a project up.
    pub fn lineage(&self) -> anyhow::Result<Lineage> {
        let mut first_commits = Vec::new();
        if self.has_commits()? {
            // A library that was merged in has a first commit too, which says nothing of this repository.
            let args = ["--max-parents=0", "--first-parent", "--ignore-missing", "HEAD", "--branches"];
            first_commits.extend(self.0.rev_list(&args.map(Into::into), b"")?.iter().map(ObjectId::to_string));
        }
        Ok(Lineage { first_commits, addresses: self.addresses() })
    }

    pub fn has_commits(&self) -> anyhow::Result<bool> {
        Ok(!self.0.refs("refs/heads/")?.is_empty() || !self.0.refs("refs/remotes/")?.is_empty())
    }

    pub fn descends_from(&self, lineage: &Lineage) -> anyhow::Result<bool> {
        if self.addresses().iter().any(|address| lineage.addresses.contains(address)) {
            return Ok(true);
        }
        let objects = self.0.objects();
        for commit in &lineage.first_commits {
            let commit = ObjectId::from_hex(commit.as_bytes())?;
            if commit.kind() == self.0.hash && objects.has(commit) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn is_shallow(&self) -> bool {
        self.0.common_dir.join("shallow").exists()
    }

    pub fn shares_address_with(&self, other: &Self) -> bool {
        let theirs = other.addresses();
        self.addresses().iter().any(|address| theirs.contains(address))
    }

    fn addresses(&self) -> Vec<String> {
        let top = self.0.worktree.as_ref().unwrap_or(&self.0.git_dir);
        let urls = self.0.storage.remote_urls.iter().map(Into::into);
        urls.chain([top.to_string_lossy()]).filter_map(|url| address(&url, top)).collect()
    }
}

impl Lineage {
    pub fn shares_first_commit_with(&self, other: &Self) -> bool {
        self.first_commits.iter().any(|commit| other.first_commits.contains(commit))
    }

    /// Clones that were made before a history was rewritten, or a remote renamed, still count.
    pub fn extend(&mut self, newer: Self) {
        for (known, new) in [(&mut self.first_commits, newer.first_commits), (&mut self.addresses, newer.addresses)] {
            known.extend(new);
            known.sort();
            known.dedup();
        }
    }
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
}
