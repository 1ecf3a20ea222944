//! A repository as the call would find it, and its objects.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use anyhow::Context as _;
use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::Kind;

use super::index::Index;
use crate::effect::{Context, GitCall};
use crate::{bytes, exec};

/// gix reads an object whole, so larger ones are streamed from the real git.
const LARGEST_IN_MEMORY: u64 = 16 << 20;
/// With any of these set, the real git says where the repository is.
const LOCATING_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_CEILING_DIRECTORIES"];

pub struct Repo {
    pub(super) call: GitCall,
    pub(super) gix: gix::ThreadSafeRepository,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub worktree: Option<PathBuf>,
    /// Settings that git need not be asked for.
    pub known_unset: &'static [&'static str],
    pub(super) settings: OnceLock<Vec<(String, Vec<u8>)>>,
}

/// One thread's access to the objects.
pub(super) struct Objects<'r> {
    pub repo: &'r Repo,
    pub gix: gix::Repository,
}

impl Repo {
    pub fn open(call: &GitCall) -> anyhow::Result<Option<Self>> {
        let Ok(cwd) = call.context.cwd.canonicalize() else { return Ok(None) };
        let call = GitCall { context: Context { cwd, env: call.context.env.clone() }, options: call.options.clone() };
        // A push sends the original of a replaced object.
        let options =
            || gix::open::Options::isolated().config_overrides(["core.useReplaceRefs=false", "index.skipHash=true"]);
        let is_plain = LOCATING_VARIABLES.iter().all(|name| call.context.var(name).is_none())
            && !call
                .options
                .iter()
                .any(|option| option.as_encoded_bytes().to_ascii_lowercase().contains_str("core.worktree"));
        if is_plain
            && !call.context.cwd.ancestors().any(|folder| folder.join(".git").exists() || folder.join("HEAD").exists())
        {
            return Ok(None);
        }
        let (gix, worktree) = match is_plain.then(|| options().discover(&call.context.cwd)) {
            Some(Ok(found)) => (found.clone(), found.workdir().map(|folder| call.context.path(folder))),
            _ => {
                let done =
                    exec::run(command(&call)?.args(["rev-parse", "--absolute-git-dir", "--show-toplevel"]), b"")?;
                let mut lines = done.stdout.lines().map(bytes::path);
                let Some(git_dir) = lines.next() else { return Ok(None) };
                let opened = options().open_path_as_is(true).open(git_dir);
                (
                    opened.with_context(|| format!("cannot open the repository {}", git_dir.display()))?,
                    lines.next().map(PathBuf::from),
                )
            }
        };
        let absolute = |path: &Path| crate::read::normalized(&call.context.path(path));
        let (git_dir, common_dir, worktree) =
            (absolute(gix.git_dir()), absolute(gix.common_dir()), worktree.as_deref().map(absolute));
        Ok(Some(Self {
            gix: gix.into_sync(),
            git_dir,
            common_dir,
            worktree,
            call,
            known_unset: &[],
            settings: OnceLock::new(),
        }))
    }

    /// Where configs are looked for: the working tree, and the main one if this is linked or named by its `.git`.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.worktree.iter().cloned().chain([self.common_dir.clone()])
    }

    pub fn file(&self, path: &[u8]) -> Option<PathBuf> {
        Some(self.worktree.as_ref()?.join(bytes::path(path)))
    }

    /// The real git, about to be asked something in this repository.
    pub fn command(&self) -> anyhow::Result<Command> {
        command(&self.call)
    }

    pub fn ask<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> anyhow::Result<Vec<u8>> {
        exec::output(self.command()?.args(args), b"")
    }

    /// The hook that git would run, if there is one.
    pub fn hook(&self, name: &str) -> anyhow::Result<Option<PathBuf>> {
        let folder = match self.setting("core.hookspath")? {
            Some(_) => self
                .call
                .context
                .path(bytes::path(self.ask(["rev-parse", "--git-path", "hooks"])?.trim_end_with(|c| c == '\n'))),
            None => self.common_dir.join("hooks"),
        };
        Ok(Some(folder.join(name))
            .filter(|hook| hook.is_file() && rustix::fs::access(hook, rustix::fs::Access::EXEC_OK).is_ok()))
    }

    pub(super) fn rev_list(&self, args: &[OsString], revisions: &[u8]) -> anyhow::Result<Vec<ObjectId>> {
        let listed = exec::output(self.command()?.args(["rev-list", "--stdin"]).args(args), revisions)?;
        listed.lines().map(|line| Ok(ObjectId::from_hex(line)?)).collect()
    }

    pub(super) fn index(&self) -> anyhow::Result<Index> {
        let path = match self.call.context.var("GIT_INDEX_FILE") {
            Some(path) => self.worktree.as_ref().unwrap_or(&self.call.context.cwd).join(path),
            None => self.git_dir.join("index"),
        };
        Index::open(&path, self.gix.objects.object_hash()).with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn objects(&self) -> Objects<'_> {
        let mut gix = self.gix.to_thread_local();
        // Versions of one file are chains of deltas, which are slow to follow twice.
        gix.objects.set_pack_cache(|| Box::new(gix::odb::pack::cache::lru::MemoryCappedHashmap::new(16 << 20)));
        Objects { repo: self, gix }
    }

    /// Where Git LFS keeps the file with this id.
    pub(super) fn large_file(&self, id: &[u8]) -> PathBuf {
        let storage = self.setting("lfs.storage").ok().flatten().unwrap_or(b"lfs");
        let parts = [storage, b"objects", id.get(..2).unwrap_or_default(), id.get(2..4).unwrap_or_default(), id];
        parts.iter().fold(self.common_dir.clone(), |path, part| path.join(bytes::path(part)))
    }
}

fn command(call: &GitCall) -> anyhow::Result<Command> {
    let mut command = exec::helper("git", &call.context)?;
    command.args(&call.options).env("GIT_NO_REPLACE_OBJECTS", "1").env("GIT_OPTIONAL_LOCKS", "0");
    Ok(command)
}

/// The main working tree, if `folder` is in a linked one or is a linked one's git folder.
pub fn main_worktree(folder: &Path) -> Option<PathBuf> {
    let named_in = |file: PathBuf, label: &str| {
        let text = std::fs::read(&file).ok()?;
        Some(file.parent()?.join(bytes::path(text.trim().strip_prefix(label.as_bytes())?)))
    };
    let dot_git = folder.ancestors().map(|folder| folder.join(".git")).find(|dot_git| dot_git.exists());
    let git_dir = dot_git.and_then(|dot_git| named_in(dot_git, "gitdir: ")).unwrap_or(folder.into());
    Some(crate::read::normalized(&named_in(git_dir.join("commondir"), "")?).parent()?.into())
}

/// Whether git tracks `file`. A repository that cannot be read is an error, never a no.
pub fn tracks(file: &Path) -> anyhow::Result<bool> {
    let Some((repo, path)) = holding(file)? else { return Ok(false) };
    Ok(repo.index()?.find(&path).is_some())
}

/// Whether the last commit has `file`, as opposed to its having been staged a moment ago.
pub fn is_committed(file: &Path) -> anyhow::Result<bool> {
    let Some((repo, path)) = holding(file)? else { return Ok(false) };
    Ok(repo.resolve(bytes::os(&[b"HEAD:", &path[..]].concat()))?.is_some())
}

/// The repository that `file` is in, whichever one this process was told of, and its path there.
fn holding(file: &Path) -> anyhow::Result<Option<(Repo, Vec<u8>)>> {
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Ok(None) };
    let mut context = Context { cwd: folder.into(), ..Context::of_this_process() };
    context
        .env
        .retain(|name, _| name != "GIT_INDEX_FILE" && !LOCATING_VARIABLES.iter().any(|locating| name == locating));
    let Some(repo) = Repo::open(&GitCall { context, options: Vec::new() })? else { return Ok(None) };
    let file = repo.call.context.cwd.join(name);
    let path = repo.worktree.as_ref().and_then(|worktree| file.strip_prefix(worktree).ok());
    Ok(path.map(|path| path.as_os_str().as_encoded_bytes().to_vec()).map(|path| (repo, path)))
}

impl Objects<'_> {
    pub fn has(&self, id: ObjectId) -> bool {
        self.gix.has_object(id)
    }

    /// What gix cannot see, as in a partial clone or under `GIT_OBJECT_DIRECTORY`, the real git can.
    pub fn read(&self, id: ObjectId) -> anyhow::Result<(Kind, Vec<u8>)> {
        if let Ok(Some(object)) = self.gix.try_find_object(id) {
            let object = object.detach();
            return Ok((object.kind, object.data));
        }
        let answer = exec::output(self.repo.command()?.args(["cat-file", "--batch"]), format!("{id}\n").as_bytes())?;
        let (header, data) = answer.split_once_str("\n").unwrap_or_default();
        let kind = header
            .fields()
            .nth(1)
            .and_then(|kind| Kind::from_bytes(kind).ok())
            .with_context(|| format!("the object {id} is missing"))?;
        Ok((kind, data[..data.len().saturating_sub(1)].to_vec()))
    }

    /// A file's content, and whether it came from Git LFS, for which the blob only stands in.
    pub fn file(&self, id: ObjectId) -> anyhow::Result<(Box<dyn Read>, bool)> {
        if self.gix.try_find_header(id).ok().flatten().is_none_or(|header| header.size() > LARGEST_IN_MEMORY) {
            let mut command = self.repo.command()?;
            command.args(["cat-file", "blob", &id.to_string()]).stdout(Stdio::piped()).stderr(Stdio::null());
            return Ok((Box::new(Printed(command.spawn()?)), false));
        }
        let (_, blob) = self.read(id)?;
        let large_file = (blob.len() < 1024 && blob.starts_with(b"version https://git-lfs"))
            .then(|| blob.lines().find_map(|line| line.strip_prefix(b"oid sha256:")));
        // One that is not here cannot be uploaded.
        match large_file.flatten().map(|id| File::open(self.repo.large_file(id))) {
            Some(Ok(file)) => Ok((Box::new(file), true)),
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok((Box::new(io::Cursor::new(blob)), false)),
        }
    }
}

/// A child's output, which ends in an error if the child fails.
pub(super) struct Printed(pub Child);

impl Read for Printed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.stdout.as_mut().map_or(Ok(0), |stdout| stdout.read(buffer))? {
            0 if !buffer.is_empty() && !self.0.wait()?.success() => Err(io::Error::other("git could not produce it")),
            read => Ok(read),
        }
    }
}

impl Drop for Printed {
    fn drop(&mut self) {
        // Both fail only if it has already ended.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
