//! Finds the repository of a call, and opens it with gix.
//!
//! gix alone finds an ordinary working tree, which saves starting git. For any other, the real git says where it is.
//! What gix then cannot open is no error: the real git answers for it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use bstr::ByteSlice;

use super::command::command;
use super::{failure, layout};
use crate::model::effect::GitCall;
use crate::sys::errors::Harmless;
use crate::sys::files::normalized;
use crate::sys::{bytes, exec};

/// With any of these set, the real git says where the repository is.
pub const LOCATING_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CEILING_DIRECTORIES"];

const GIT_IS_ASKED: &str = "git is asked instead";

/// gix reads an object whole, so larger ones are left to the real git.
const LARGEST_IN_MEMORY: usize = 16 << 20;

pub struct Discovered {
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub worktree: Option<PathBuf>,
    pub storage: Storage,
}

/// What a repository holds, as far as gix can read it.
pub struct Storage {
    pub hash: gix::hash::Kind,
    pub objects: Option<Arc<gix::odb::Store>>,
    /// Absent also for a reftable.
    pub refs: Option<gix::RefStore>,
    /// The remotes' URLs as its own config file spells them, whatever the user's or the call's settings add.
    pub remote_urls: Vec<String>,
    pub origin_url: Option<String>,
}

/// Finds nothing if the call is in no repository. Its folder must have no link in its path.
pub fn discover(call: &GitCall) -> anyhow::Result<Option<Discovered>> {
    if !names_a_location(call) {
        // The search ends here even if this one is damaged, so that git can say so.
        let is_candidate = |folder: &&Path| folder.join(".git").exists() || folder.join("HEAD").exists();
        let Some(folder) = call.context.cwd.ancestors().find(is_candidate) else { return Ok(None) };
        if let Some(found) = ordinary_worktree(folder) {
            return Ok(Some(found));
        }
    }
    ask_git(call)
}

fn names_a_location(call: &GitCall) -> bool {
    let sets_worktree = |option: &[u8]| option.to_ascii_lowercase().contains_str("core.worktree");
    LOCATING_VARIABLES.iter().any(|name| call.context.var(name).is_some())
        || call.options.iter().any(|option| sets_worktree(option.as_encoded_bytes()))
}

/// The repository of `top/.git`, if its working tree is `top`.
fn ordinary_worktree(top: &Path) -> Option<Discovered> {
    let dot_git = top.join(".git");
    let repository = open(&dot_git)?;
    // gix heeds `core.worktree` only beside `core.bare`, and git always.
    let config = repository.config_snapshot();
    let may_be_elsewhere = config.string("core.worktree").is_some() && config.boolean("core.bare").is_none();
    if may_be_elsewhere || repository.workdir() != Some(top) {
        return None;
    }
    let is_folder = dot_git.symlink_metadata().ok_because(GIT_IS_ASKED)?.is_dir();
    let git_dir = if is_folder { dot_git } else { repository.git_dir().canonicalize().ok_because(GIT_IS_ASKED)? };
    let common_dir = layout::common_dir_of(&git_dir).unwrap_or_else(|| git_dir.clone());
    Some(Discovered { git_dir, common_dir, worktree: Some(top.into()), storage: Storage::of(&repository) })
}

fn ask_git(call: &GitCall) -> anyhow::Result<Option<Discovered>> {
    let done = exec::run(command(call)?.args(["rev-parse", "--absolute-git-dir", "--show-toplevel"]), b"")?;
    // A bare repository has no top, so git names its folder and then fails.
    let failed = exec::Failed::of("git", &done);
    anyhow::ensure!(done.status.success() || failure::finds_no_repository(&failed), failed);
    let mut folders = done.stdout.lines().map(|line| normalized(bytes::path(line)));
    let Some(git_dir) = folders.next() else { return Ok(None) };
    let worktree = folders.next();

    let (common_dir, repository) = match call.context.var("GIT_COMMON_DIR") {
        // gix cannot be told of it.
        Some(named) => (normalized(&call.context.path(named)), None),
        None => (layout::common_dir_of(&git_dir).unwrap_or_else(|| git_dir.clone()), open(&git_dir)),
    };
    let storage = match repository {
        Some(repository) => Storage::of(&repository),
        None => Storage::from_git(call, &common_dir)
            .with_context(|| format!("cannot open the repository {}", git_dir.display()))?,
    };
    Ok(Some(Discovered { git_dir, common_dir, worktree, storage }))
}

/// Opens a git folder or a `.git` file, with no regard to this process's environment or the user's config.
pub fn open(path: &Path) -> Option<gix::Repository> {
    // gix starts no program for us, so it need not check who owns the repository.
    let options = gix::open::Options::isolated().open_path_as_is(true).with_trust(gix::sec::Trust::Full);
    let limit = format!("gitoxide.objects.allocLimit={LARGEST_IN_MEMORY}");
    // Replacements are never applied, so gix need not look for them.
    let options = options.config_overrides([&limit, "core.useReplaceRefs=false"]);
    options.open(path).ok_because(GIT_IS_ASKED)
}

impl Storage {
    fn of(repository: &gix::Repository) -> Self {
        let config = repository.config_snapshot();
        let has_ref_files = config.string("extensions.refStorage").is_none_or(|storage| storage == "files");
        let mut remote_urls = Vec::new();
        for remote in config.plumbing().sections_by_name("remote").into_iter().flatten() {
            let urls = [remote.values("url"), remote.values("pushurl")].concat();
            remote_urls.extend(urls.iter().map(ToString::to_string));
        }
        Self {
            hash: repository.object_hash(),
            objects: Some(repository.objects.store()),
            refs: has_ref_files.then(|| repository.refs.clone()),
            origin_url: config.plumbing().strings("remote.origin.url").and_then(|urls| Some(urls.first()?.to_string())),
            remote_urls,
        }
    }

    fn from_git(call: &GitCall, common_dir: &Path) -> anyhow::Result<Self> {
        let format = exec::output(command(call)?.args(["rev-parse", "--show-object-format"]), b"")?;
        let hash = match format.trim() {
            b"sha1" => gix::hash::Kind::Sha1,
            b"sha256" => gix::hash::Kind::Sha256,
            other => anyhow::bail!("the object format {} is unknown", other.as_bstr()),
        };
        let question = ["config", "--local", "--null", "--get-regexp", r"^remote\..*\.(push)?url$"];
        let done = exec::run(command(call)?.args(question), b"")?;
        super::refs::is_yes(&done)?;
        let settings = super::config::parse(&done.stdout);
        let remote_urls = settings.iter().map(|(_, url)| url.to_str_lossy().into_owned()).collect();
        let origin_url =
            settings.iter().find(|(key, _)| key == "remote.origin.url").map(|(_, url)| url.to_str_lossy().into());
        let options = gix::odb::store::init::Options { alloc_limit_bytes: Some(LARGEST_IN_MEMORY), ..<_>::default() };
        let objects = gix::odb::Store::at_opts(common_dir.join("objects"), hash, &mut [].into_iter(), options);
        Ok(Self { hash, objects: objects.ok_because(GIT_IS_ASKED).map(Arc::new), refs: None, origin_url, remote_urls })
    }
}
