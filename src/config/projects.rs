//! The projects that the user has set up, and which of them a folder belongs to.
//!
//! A project's config and list are stored in a folder of `~/.looselips/projects`, where no packer takes them. Beside
//! them, `project.json` says how to know the project again: by its folder, also after a move, or as a clone.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};

use super::{CONFIG_NAME, LIST_NAME};
use crate::git::lineage::{Checkout, Lineage};
use crate::git::{self, Repo};
use crate::model::effect::GitCall;
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::{files, home};

const STORES: &str = "projects";
const RECORD: &str = "project.json";
/// The folders that must have a config. Kept apart from the stores, so that losing one is a gap and not silence.
const EXPECTED: &str = "projects.json";

#[derive(Default)]
pub struct Projects {
    all: Vec<Project>,
    expected: Vec<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The folder that holds its config and list.
    #[serde(skip)]
    pub store: PathBuf,
    /// Where it was set up. Its sources are read from here, since a clone lacks the files that git ignores.
    pub folder: PathBuf,
    folder_id: Option<FolderId>,
    /// The way from the top of its repository to its folder.
    below: PathBuf,
    lineage: Lineage,
}

/// A project that applies to a folder.
pub struct Match {
    pub project: Project,
    pub kinship: Kinship,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kinship {
    /// It was set up in this folder.
    Own,
    /// This folder is a clone of it, and has no other.
    Clone,
    /// It is one of several for this repository, so it lends its terms and no exceptions.
    Relative,
}

/// What stays the same when a folder is renamed. An inode alone is soon given to another.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct FolderId {
    inode: u64,
    created: SystemTime,
}

impl Projects {
    pub fn load() -> anyhow::Result<Self> {
        let Some(stores) = home::path(STORES).ok_because("with no home, nothing has been stored") else {
            return Ok(Self::default());
        };
        let mut all = Vec::new();
        for entry in files::entries(&stores).with_context(|| format!("cannot read {}", stores.display()))? {
            // Hidden ones are half made, or forgotten.
            if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                all.push(Project::read(entry.path())?);
            }
        }
        all.sort_by(|a, b| a.store.cmp(&b.store));
        Ok(Self { all, expected: expected()? })
    }

    /// The folders of all projects, as far as they are still there.
    pub fn folders(&self) -> Vec<PathBuf> {
        let stored = self.all.iter().map(|project| &project.folder);
        let mut folders: Vec<_> = stored.chain(&self.expected).filter(|folder| folder.is_dir()).cloned().collect();
        folders.sort();
        folders.dedup();
        folders
    }

    pub fn expects_config_in(&self, folder: &Path) -> bool {
        self.expected.iter().any(|expected| expected == folder)
    }

    /// The projects whose own folder is `folder`, or is the same folder of another clone. The closest kin comes last.
    pub fn at(&self, folder: &Path) -> anyhow::Result<Vec<Match>> {
        if self.all.is_empty() {
            return Ok(Vec::new());
        }
        let matched = |project: &Project, kinship| Match { project: project.seen_from(folder), kinship };
        let id = FolderId::of(folder);
        let by_id = self.all.iter().find(|project| id.is_some() && project.folder_id == id);
        if let Some(own) = by_id.or_else(|| self.all.iter().find(|project| project.folder == folder)) {
            let own = own.brought_up_to_date(if by_id.is_some() { folder } else { &own.folder });
            let is_relative = |other: &&Project| {
                other.store != own.store
                    && other.below == own.below
                    && other.lineage.shares_first_commit_with(&own.lineage)
            };
            let relatives = self.all.iter().filter(is_relative).map(|other| matched(other, Kinship::Relative));
            return Ok(relatives.chain([matched(&own, Kinship::Own)]).collect());
        }
        let originals = self.cloned_to(folder)?;
        let kinship = if originals.len() == 1 { Kinship::Clone } else { Kinship::Relative };
        Ok(originals.iter().map(|project| matched(project, kinship)).collect())
    }

    /// The folder of the project that a call is in: the nearest that has a config, else the top of its working tree,
    /// else its own.
    pub fn nearest(&self, context: &Context) -> anyhow::Result<PathBuf> {
        let repo = Repo::open(&GitCall::at(context, Path::new("")))?;
        let main_worktree = git::main_worktree(&context.cwd);
        for folder in context.cwd.ancestors().chain(main_worktree.as_deref()) {
            if self.has_config_in(folder)? {
                return Ok(folder.into());
            }
        }
        Ok(repo.and_then(|repo| repo.worktree).unwrap_or_else(|| context.cwd.clone()))
    }

    /// Whether `folder` has a config, or is meant to.
    pub fn has_config_in(&self, folder: &Path) -> anyhow::Result<bool> {
        let is_in_project = [CONFIG_NAME, LIST_NAME].iter().any(|name| folder.join(name).exists());
        Ok(is_in_project || self.expects_config_in(folder) || !self.at(folder)?.is_empty())
    }

    fn cloned_to(&self, folder: &Path) -> anyhow::Result<Vec<Project>> {
        let here = Checkout::at(folder)?;
        let mut originals = Vec::new();
        for project in self.all.iter().filter(|project| folder.ends_with(&project.below)) {
            let depth = project.below.components().count();
            let above = match folder.ancestors().nth(depth) {
                Some(top) if depth > 0 => Checkout::at(top)?,
                _ => None,
            };
            let Some(checkout) = (if depth == 0 { &here } else { &above }) else { continue };
            let project = project.brought_up_to_date(&project.folder);
            if project.was_cloned_to(checkout)? {
                originals.push(project);
            }
        }
        Ok(originals)
    }
}

impl Project {
    /// Makes a store that holds `files`, whole or not at all.
    pub fn create(folder: &Path, files: &[(&str, &str)]) -> anyhow::Result<Self> {
        let stores = home::path(STORES)?;
        home::create_private_folder(&stores).with_context(|| format!("cannot write {}", stores.display()))?;
        let name = folder.file_name().unwrap_or("root".as_ref()).to_string_lossy();
        let draft =
            tempfile::Builder::new().prefix(".").permissions(fs::Permissions::from_mode(0o700)).tempdir_in(&stores)?;
        let mut project = Self {
            store: draft.path().into(),
            folder: PathBuf::new(),
            folder_id: None,
            below: PathBuf::new(),
            lineage: Lineage::default(),
        };
        project.record(folder)?;
        for (name, text) in files {
            home::write_atomically(&project.store.join(name), text.as_bytes())?;
        }
        let name: String = name.trim_start_matches('.').chars().take(40).collect();
        project.store = stores.join(format!("{name}-{}", &crate::sys::random::nonce()[..6]));
        fs::rename(draft.path(), &project.store)?;
        home::sync(&stores)?;
        Ok(project)
    }

    /// Notes that the project is at `folder`, and what its repository is like now.
    pub fn record(&mut self, folder: &Path) -> anyhow::Result<()> {
        if let Some(top) = git::top_of(folder)
            && let Some(checkout) = Checkout::at(top)?
        {
            self.below = as_text(folder.strip_prefix(top)?);
            self.lineage.extend(checkout.lineage()?);
        }
        let before = std::mem::replace(&mut self.folder, as_text(folder));
        self.folder_id = FolderId::of(folder);
        home::write_atomically(&self.store.join(RECORD), &serde_json::to_vec_pretty(self)?)?;
        if before != self.folder && expected()?.contains(&before) {
            stop_expecting(&before)?;
            expect_config_in(folder)?;
        }
        Ok(())
    }

    /// Sets the store aside, and returns where it is now.
    pub fn forget(&self) -> anyhow::Result<PathBuf> {
        let name = self.store.file_name().unwrap_or_default().display();
        let aside = self.store.with_file_name(format!(".forgotten-{name}"));
        fs::rename(&self.store, &aside).with_context(|| format!("cannot move {}", self.store.display()))?;
        stop_expecting(&self.folder)?;
        Ok(aside)
    }

    fn read(store: PathBuf) -> anyhow::Result<Self> {
        let file = store.join(RECORD);
        let read = || anyhow::Ok(serde_json::from_slice::<Self>(&fs::read(&file)?)?);
        let project = read().with_context(|| {
            format!("cannot read {}; the user can restore it, or move its folder away", file.display())
        })?;
        Ok(Self { store, ..project })
    }

    /// A project may have moved, or have got its first commit, since it was recorded.
    fn brought_up_to_date(&self, folder: &Path) -> Self {
        let has_first_commit = || {
            let has_commits = self.checkout()?.map(|checkout| checkout.has_commits()).transpose()?;
            anyhow::Ok(has_commits == Some(true))
        };
        let has_moved = as_text(folder) != self.folder && FolderId::of(&self.folder) != self.folder_id;
        let lacks_commit = self.lineage.first_commits.is_empty()
            && has_first_commit().ok_because("a repository that cannot be read has no new clones") == Some(true);
        let mut project = self.clone();
        if has_moved || lacks_commit {
            project.record(folder).ignore_because("it holds for this call, and is worked out again for the next");
        }
        project
    }

    fn was_cloned_to(&self, checkout: &Checkout) -> anyhow::Result<bool> {
        if checkout.descends_from(&self.lineage)? {
            return Ok(true);
        }
        // It may have come from a remote that the project has got since.
        Ok(checkout.is_shallow() && self.checkout()?.is_some_and(|own| own.shares_address_with(checkout)))
    }

    fn checkout(&self) -> anyhow::Result<Option<Checkout>> {
        git::top_of(&self.folder).map_or(Ok(None), Checkout::at)
    }

    /// Once the project's own folder is gone, its sources can only be in the clone.
    fn seen_from(&self, folder: &Path) -> Self {
        let folder = if self.folder.is_dir() { &self.folder } else { folder };
        Self { folder: folder.into(), ..self.clone() }
    }
}

impl FolderId {
    fn of(folder: &Path) -> Option<Self> {
        let found = folder.metadata().ok_because("the path and the lineage still identify it")?;
        Some(Self { inode: found.ino(), created: found.created().ok_because("not every file system keeps that")? })
    }
}

pub fn expect_config_in(folder: &Path) -> anyhow::Result<()> {
    change_expected(folder, |folders| folders.push(as_text(folder)))
}

pub fn stop_expecting(folder: &Path) -> anyhow::Result<()> {
    change_expected(folder, |_| {})
}

fn change_expected(folder: &Path, change: impl FnOnce(&mut Vec<PathBuf>)) -> anyhow::Result<()> {
    let _lock = home::lock(&home::path("")?)?;
    let mut folders = expected()?;
    folders.retain(|other| *other != as_text(folder));
    change(&mut folders);
    home::write_atomically(&home::path(EXPECTED)?, &serde_json::to_vec_pretty(&folders)?)
}

fn expected() -> anyhow::Result<Vec<PathBuf>> {
    let path = home::path(EXPECTED)?;
    let Some(json) = home::read_if_present(&path)? else { return Ok(Vec::new()) };
    serde_json::from_slice(&json)
        .with_context(|| format!("{} is damaged; the user can restore it, or delete it", path.display()))
}

/// JSON holds only text. A folder whose name is none is still known by its id.
fn as_text(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}
