//! Reads a repository's objects with gix, and asks the real git for those that gix cannot see.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Context as _;
use bstr::ByteSlice;
use flate2::{Decompress, FlushDecompress, Status};
use gix::ObjectId;
use gix::objs::{Exists, Find, FindHeader, Kind};
use gix::odb::pack::cache::lru::MemoryCappedHashmap;

use super::Repo;
use crate::sys::errors::Harmless;
use crate::sys::{exec, files};

const GIX_IS_ASKED: &str = "gix is asked instead";
const GIT_IS_ASKED: &str = "git is asked instead";

/// gix reads an object whole, so larger ones are streamed from the real git.
const LARGEST_IN_MEMORY: u64 = 16 << 20;
/// After this many packed objects in a row, it is old history that is being read, and gix finds the few loose ones.
const MOST_MISSES: usize = 32;

#[derive(Default)]
pub struct Database {
    store: OnceLock<Option<Arc<gix::odb::Store>>>,
    /// A handle is slow to make, and its cache is worth keeping.
    idle: Mutex<Vec<gix::odb::HandleArc>>,
    /// How many objects in a row were not loose.
    misses: AtomicUsize,
}

/// One thread's access to the objects.
pub struct Objects<'r> {
    pub repo: &'r Repo,
    handle: OnceCell<Option<gix::odb::HandleArc>>,
}

impl Repo {
    pub(super) fn objects(&self) -> Objects<'_> {
        Objects { repo: self, handle: OnceCell::new() }
    }

    /// Those of `ids` that git itself says are not in the repository. One that is there but damaged is not among them.
    pub(super) fn missing(&self, ids: impl Iterator<Item = ObjectId>) -> anyhow::Result<HashSet<ObjectId>> {
        let objects = self.objects();
        let unseen: String = ids.filter(|id| !objects.has(*id)).map(|id| format!("{id}\n")).collect();
        if unseen.is_empty() {
            return Ok(HashSet::new());
        }
        let answers = exec::output(self.command()?.args(["cat-file", "--batch-check"]), unseen.as_bytes())?;
        answers
            .lines()
            .filter_map(|line| line.strip_suffix(b" missing"))
            .map(|id| Ok(ObjectId::from_hex(id)?))
            .collect()
    }
}

impl Objects<'_> {
    pub fn has(&self, id: ObjectId) -> bool {
        self.handle.get().is_none() && self.loose_path(id).exists()
            || self.handle().is_some_and(|handle| handle.exists(&id))
    }

    /// What gix cannot see, as in a partial clone or under `GIT_OBJECT_DIRECTORY`, the real git can.
    pub fn read(&self, id: ObjectId) -> anyhow::Result<(Kind, Vec<u8>)> {
        if let Some(object) = self.loose(id) {
            return Ok(object);
        }
        let mut data = Vec::new();
        if let Some(kind) =
            self.handle().and_then(|handle| Some(handle.try_find(&id, &mut data).ok_because(GIT_IS_ASKED)??.kind))
        {
            return Ok((kind, data));
        }
        let answer = exec::output(self.repo.command()?.args(["cat-file", "--batch"]), format!("{id}\n").as_bytes())?;
        let (header, data) = answer.split_once_str("\n").unwrap_or_default();
        let kind = header
            .fields()
            .nth(1)
            .and_then(|kind| Kind::from_bytes(kind).ok_because("git says `missing`, as does the error below"))
            .with_context(|| format!("the object {id} is missing"))?;
        Ok((kind, data[..data.len().saturating_sub(1)].to_vec()))
    }

    /// A file's content, and whether it came from Git LFS, for which the blob only stands in.
    pub fn file(&self, id: ObjectId) -> anyhow::Result<(Box<dyn Read>, bool)> {
        let (loose, header) = (self.loose(id), || self.handle()?.try_header(&id).ok_because(GIT_IS_ASKED)?);
        if loose.is_none() && header().is_none_or(|header| header.size > LARGEST_IN_MEMORY) {
            let mut command = self.repo.command()?;
            command.args(["cat-file", "blob", &id.to_string()]).stdout(Stdio::piped()).stderr(Stdio::null());
            return Ok((Box::new(Printed(command.spawn()?)), false));
        }
        let (_, blob) = loose.map_or_else(|| self.read(id), Ok)?;
        let large_file = (blob.len() < 1024 && blob.starts_with(b"version https://git-lfs"))
            .then(|| blob.lines().find_map(|line| line.strip_prefix(b"oid sha256:")));
        // One that is not here cannot be uploaded.
        if let Some(id) = large_file.flatten()
            && let Some(file) = files::if_present(File::open(self.repo.large_file(id)?))?
        {
            return Ok((Box::new(file), true));
        }
        Ok((Box::new(io::Cursor::new(blob)), false))
    }

    /// New objects are loose. For each of those, gix maps a file and sets up a new inflater, which is slow.
    fn loose(&self, id: ObjectId) -> Option<(Kind, Vec<u8>)> {
        thread_local!(static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(true)));
        let misses = &self.repo.database.misses;
        if misses.load(Relaxed) >= MOST_MISSES {
            return None;
        }
        let file = File::open(self.loose_path(id)).ok_because(GIX_IS_ASKED);
        misses.store(if file.is_some() { 0 } else { misses.load(Relaxed) + 1 }, Relaxed);
        let file = file?;
        let length =
            Some(file.metadata().ok_because(GIX_IS_ASKED)?.len()).filter(|length| *length <= LARGEST_IN_MEMORY)?;
        let mut packed = vec![0; length as usize];
        (&file).read_exact(&mut packed).ok_because(GIX_IS_ASKED)?;
        INFLATER.with_borrow_mut(|inflater| {
            let mut head = [0; 32];
            inflater.reset(true);
            let status = inflater.decompress(&packed, &mut head, FlushDecompress::None).ok_because(GIX_IS_ASKED)?;
            let head = &head[..inflater.total_out() as usize];
            let (kind, size, start) = gix::objs::decode::loose_header(head)
                .ok_because(GIX_IS_ASKED)
                .filter(|(_, size, _)| *size <= LARGEST_IN_MEMORY)?;
            let mut data = Vec::with_capacity(size as usize + 1);
            data.extend(&head[start..]);
            let rest = &packed[inflater.total_in() as usize..];
            let has_ended = status == Status::StreamEnd
                || inflater.decompress_vec(rest, &mut data, FlushDecompress::Finish).ok_because(GIX_IS_ASKED)?
                    == Status::StreamEnd;
            (has_ended && data.len() as u64 == size).then_some((kind, data))
        })
    }

    fn loose_path(&self, id: ObjectId) -> PathBuf {
        let hex = id.to_string();
        self.repo.common_dir.join(format!("objects/{}/{}", &hex[..2], &hex[2..]))
    }

    fn handle(&self) -> Option<&gix::odb::HandleArc> {
        let Repo { database: Database { store, idle, .. }, common_dir, hash, .. } = self.repo;
        // With no replacements, since a push sends the original of a replaced object.
        let open = || gix::odb::Store::at_opts(common_dir.join("objects"), *hash, &mut [].into_iter(), <_>::default());
        let make = || {
            let store = store.get_or_init(|| open().ok_because(GIT_IS_ASKED).map(Arc::new)).as_ref()?;
            // Versions of one file are chains of deltas, which are slow to follow twice.
            Some(store.to_cache_arc().with_pack_cache(|| Box::new(MemoryCappedHashmap::new(16 << 20))))
        };
        let reused = || idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        self.handle.get_or_init(|| reused().or_else(make)).as_ref()
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        self.repo.database.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.handle.take().flatten());
    }
}

/// A child's output, which ends in an error if the child fails.
pub struct Printed(pub Child);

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
        self.0.kill().and_then(|()| self.0.wait()).ignore_because("both fail only if it has already ended");
    }
}
