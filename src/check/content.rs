//! What the sources of a send come to: files, pipes and text, and git's content.

use std::path::PathBuf;

use super::Inspector;
use crate::git::{self, Listed};
use crate::model::effect::{GitContent, Outbound, Route, Source};
use crate::model::finding::{Finding, Place};
use crate::policy;
use crate::read::{Examiner, Gathered, Inputs};
use crate::sys::context::Context;

pub struct Content {
    gathered: Gathered,
    in_git: Vec<Listed>,
}

impl Content {
    pub fn of(send: &Outbound, context: &Context, inputs: &Inputs) -> Self {
        let (mut gathered, mut in_git) = (Gathered::default(), Vec::new());
        for source in &send.sources {
            let Source::Git(call, content) = source else {
                gathered.add(source, context, inputs);
                continue;
            };
            let repository = || Place::named("the repository");
            match Listed::of(call, content) {
                Ok(None) if matches!(content, GitContent::Hosted(_)) => {
                    gathered.gaps.push(Finding::gap(repository(), git::NOT_CLONED))
                }
                Ok(found) => in_git.extend(found),
                Err(cause) => gathered.gaps.push(Finding::gap(repository(), cause)),
            }
        }
        Self { gathered, in_git }
    }

    /// The folders that it lies in, whose configs apply too.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.gathered.folders().map(PathBuf::from).chain(self.in_git.iter().flat_map(Listed::folders))
    }

    pub fn names(&self) -> Vec<String> {
        self.gathered.names().chain(self.in_git.iter().flat_map(Listed::names)).collect()
    }

    pub fn examine(self, inspector: &Inspector, route: Route) -> Vec<Finding> {
        let size_limit = policy::has_size_limit(route).then(|| inspector.config.size_limit());
        inspector.examine(size_limit, |examiner| {
            let is_allowlisted = |finding: &Finding| {
                (examiner.is_allowlisted)(finding) || route == Route::Publish && inspector.config.spares_packed(finding)
            };
            // What a commit has besides its files is its message, which may be of any length.
            let size_limit = if route == Route::GitCommit { None } else { size_limit };
            let mut findings =
                self.gathered.examine(&Examiner { size_limit, is_allowlisted: &is_allowlisted, ..examiner });
            findings.extend(self.in_git.into_iter().flat_map(|listed| listed.examine(&examiner)));
            findings
        })
    }
}
