//! Answers "which project is this". It only reads, and takes no lock, so anything may ask at any time.
//!
//! Terms spread to every folder that may be the project. Exceptions and edits go only to one that surely is.

use std::path::{Path, PathBuf};

use anyhow::Context as _;

use super::homes::Home;
use super::record::{Folder, Project};
use super::{CONFIG_NAME, LIST_NAME};
use crate::git::lineage::Checkout;
use crate::git::{self, Repo};
use crate::model::effect::GitCall;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::home;

/// The folders that the first release set up, which have their config inside them until `init` moves it out.
pub(super) const EXPECTED: &str = "projects.json";

#[derive(Default)]
pub struct Projects {
    all: Vec<Project>,
    expected: Vec<PathBuf>,
}

/// A project that applies to a folder.
pub struct Match {
    pub project: Project,
    pub kinship: Kinship,
    /// The folder that was asked about.
    pub folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kinship {
    /// The folder surely is the project.
    Same,
    /// It may be.
    Related,
    /// It may be any, since git cannot read its repository. With the cause.
    Unknown(String),
}

/// What ties a folder to a project, from the weakest up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tie {
    Unreadable(String),
    /// A commit, a remote or a path in common.
    Resemblance,
    Clone,
    Worktree,
    OwnFolder,
}

impl Projects {
    pub fn load() -> anyhow::Result<Self> {
        Self::of(&Home::all()?)
    }

    pub(super) fn of(homes: &[Home]) -> anyhow::Result<Self> {
        let mut projects = Self::default();
        for home in homes {
            projects.all.extend(Project::all_in(home)?);
            projects.expected.extend(expected_in(home)?);
        }
        Ok(projects)
    }

    pub(super) fn among(all: Vec<Project>) -> Self {
        Self { all, expected: Vec::new() }
    }

    /// The folder of the project that a call is in: the nearest that has a config, else the top of its working tree,
    /// else its own.
    pub fn nearest(&self, context: &Context) -> anyhow::Result<PathBuf> {
        if let Some(folder) = self.configured_above(&context.cwd)? {
            return Ok(folder);
        }
        if let Some(main) = git::main_worktree(&context.cwd)
            && self.has_config_in(&main)?
        {
            return Ok(main);
        }
        let repo = Repo::open(&GitCall::at(context, Path::new("")))?;
        Ok(repo.and_then(|repo| repo.worktree).unwrap_or_else(|| context.cwd.clone()))
    }

    /// The nearest folder at or above `start` that has a config.
    pub fn configured_above(&self, start: &Path) -> anyhow::Result<Option<PathBuf>> {
        for folder in start.ancestors() {
            if self.has_config_in(folder)? {
                return Ok(Some(folder.into()));
            }
        }
        Ok(None)
    }

    /// Whether `folder` has a config, or is meant to.
    pub fn has_config_in(&self, folder: &Path) -> anyhow::Result<bool> {
        let is_in_project = [CONFIG_NAME, LIST_NAME].iter().any(|name| folder.join(name).exists());
        Ok(is_in_project || self.expects_config_in(folder) || !self.at(folder)?.is_empty())
    }

    pub fn expects_config_in(&self, folder: &Path) -> bool {
        self.expected.iter().any(|expected| expected == folder)
    }

    /// The folders of all projects, as far as they are still there.
    pub fn folders(&self) -> Vec<PathBuf> {
        let stored = self.all.iter().map(|project| &project.folder.path);
        let mut folders: Vec<_> = stored.chain(&self.expected).filter(|folder| folder.is_dir()).cloned().collect();
        folders.sort();
        folders.dedup();
        folders
    }

    /// The projects that `folder` is or may be. At most one is the same, and it comes last.
    pub fn at(&self, folder: &Path) -> anyhow::Result<Vec<Match>> {
        if self.all.is_empty() {
            return Ok(Vec::new());
        }
        let ties = self.ties_of(folder)?;
        let same = the_same(&ties);
        let mut matches = Vec::new();
        for (number, (project, tie)) in ties.into_iter().enumerate() {
            let kinship = match tie {
                _ if same == Some(number) => Kinship::Same,
                Tie::Unreadable(cause) => Kinship::Unknown(cause),
                _ => Kinship::Related,
            };
            matches.push(Match { project: project.clone(), kinship, folder: folder.into() });
        }
        matches.sort_by_key(|found| found.kinship == Kinship::Same);
        Ok(matches)
    }

    /// The project that `folder` surely is.
    pub fn same_as(&self, folder: &Path) -> anyhow::Result<Option<Match>> {
        Ok(self.at(folder)?.into_iter().find(|found| found.kinship == Kinship::Same))
    }

    fn ties_of(&self, folder: &Path) -> anyhow::Result<Vec<(&Project, Tie)>> {
        let here = Folder::at(folder);
        let own = self.all.iter().find(|project| project.folder.is(&here));
        let mut tops = Tops::default();
        let mut ties = Vec::new();
        for project in &self.all {
            let tie = if project.folder.is(&here) {
                Some(Tie::OwnFolder)
            } else if let Some(own) = own {
                // Both are on record, so no repository need be opened.
                (own.below == project.below && own.lineage.overlaps(&project.lineage)).then_some(Tie::Resemblance)
            } else {
                match tops.above(folder, &project.below) {
                    Top::None => None,
                    Top::Unreadable(cause) => Some(Tie::Unreadable(cause.clone())),
                    Top::Checkout(checkout) => tie_to(project, checkout, &here)?,
                }
            };
            // Another folder at its path may be a copy from a backup, or may have nothing to do with it.
            let by_path = (project.folder.path == here.path).then_some(Tie::Resemblance);
            ties.extend(tie.or(by_path).map(|tie| (project, tie)));
        }
        Ok(ties)
    }
}

impl Match {
    /// Whether the project was set up in this very folder.
    pub fn is_own_folder(&self) -> bool {
        self.project.folder.is(&Folder::at(&self.folder))
    }

    /// Where the folder that the project was set up in is now, if that is known.
    pub fn own_folder(&self) -> Option<&Path> {
        if self.project.folder.is_there() {
            Some(&self.project.folder.path)
        } else if self.is_own_folder() {
            Some(&self.folder)
        } else {
            None
        }
    }
}

/// The number of the project with the strongest tie, if that is a sure one and no other project has it too.
fn the_same(ties: &[(&Project, Tie)]) -> Option<usize> {
    let is_sure = |project: &Project, tie: &Tie| project.home == Home::Current && *tie >= Tie::Clone;
    let sure = || ties.iter().enumerate().filter(|(_, (project, tie))| is_sure(project, tie));
    let (number, (_, strongest)) = sure().max_by_key(|(_, (_, tie))| tie)?;
    let has_rival = sure().any(|(other, (_, tie))| other != number && tie == strongest);
    (!has_rival || *strongest == Tie::OwnFolder).then_some(number)
}

/// The project's repository is looked at as it is now, since it may have changed where no guard saw it.
fn tie_to(project: &Project, checkout: &Checkout, here: &Folder) -> anyhow::Result<Option<Tie>> {
    let addresses = checkout.addresses();
    let own = project.checkout();
    if own.as_ref().is_some_and(|own| own.is_linked_to(checkout)) {
        return Ok(Some(Tie::Worktree));
    }
    let current = match &own {
        Some(own) => own.addresses(),
        None => project.lineage.without_places(),
    };
    if addresses.has_origin_of(&current) {
        return Ok(Some(Tie::Clone));
    }
    if checkout.holds_any(&project.lineage.first_commits)? {
        let is_restored = project.folder.path == here.path && addresses.origin == current.origin;
        return Ok(Some(if is_restored { Tie::Clone } else { Tie::Resemblance }));
    }
    if addresses.overlaps(&project.lineage) || addresses.overlaps(&current) {
        return Ok(Some(Tie::Resemblance));
    }
    let tips = own.and_then(|own| own.branch_tips().ok_because("nothing can be cloned from refs that cannot be read"));
    Ok(checkout.holds_any(&tips.unwrap_or_default())?.then_some(Tie::Resemblance))
}

/// The repositories that have been opened for one folder, by how far above it they are.
#[derive(Default)]
struct Tops(std::collections::HashMap<usize, Top>);

enum Top {
    None,
    Unreadable(String),
    Checkout(Box<Checkout>),
}

impl Tops {
    /// The repository in which `folder` has the path `below`.
    fn above(&mut self, folder: &Path, below: &Path) -> &Top {
        let depth = below.components().count();
        let Some(top) = folder.ancestors().nth(depth) else { return &Top::None };
        if !folder.ends_with(below) {
            return &Top::None;
        }
        self.0.entry(depth).or_insert_with(|| match Checkout::at(top) {
            Ok(Some(checkout)) => Top::Checkout(checkout.into()),
            Ok(None) => Top::None,
            Err(cause) => Top::Unreadable(format!("the repository in {} cannot be read ({cause:#})", top.display())),
        })
    }
}

pub(super) fn expected_in(home: &Home) -> anyhow::Result<Vec<PathBuf>> {
    let path = home.path(EXPECTED)?;
    let Some(json) = home::read_if_present(&path)? else { return Ok(Vec::new()) };
    serde_json::from_slice(&json)
        .with_context(|| format!("{} is damaged; the user can restore it, or delete it", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same_among(ties: &[Tie]) -> Option<usize> {
        let project = Project::default();
        the_same(&ties.iter().map(|tie| (&project, tie.clone())).collect::<Vec<_>>())
    }

    #[test]
    fn the_strongest_sure_tie_decides_unless_two_projects_have_it() {
        assert_eq!(same_among(&[Tie::Resemblance, Tie::Clone]), Some(1));
        assert_eq!(same_among(&[Tie::Worktree, Tie::Clone]), Some(0));
        assert_eq!(same_among(&[Tie::Clone, Tie::Clone]), None);
        assert_eq!(same_among(&[Tie::Resemblance]), None);
    }

    #[test]
    fn a_project_of_another_home_is_never_the_same() {
        let project = Project { home: Home::Installed("/home/me/.looselips".into()), ..Project::default() };
        assert_eq!(the_same(&[(&project, Tie::OwnFolder)]), None);
    }
}
