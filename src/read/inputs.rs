//! Opens what a call would read, without using it up.
//!
//! A pipe can be read once. It is copied to a private file that has no name, so nothing outlives the call, and that
//! file takes the pipe's place for the real tool.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::effect::{Context, Input, Reading, UNKNOWN};
use crate::os;

/// More than any config file or list that decides what a call sends.
const LARGEST_SETTINGS: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub enum Body {
    Bytes(Vec<u8>),
    Path(PathBuf),
    /// An open file, from an offset on.
    Part {
        file: Arc<File>,
        offset: u64,
        origin: Option<PathBuf>,
    },
    Unknown,
}

pub enum Inputs {
    /// This process is the call. `drained` are the named pipes that have to be fed again.
    Live { drained: RefCell<BTreeMap<PathBuf, Body>> },
    /// The call has not started: this is what its standard input, and the files written before it, will hold.
    Foreseen { stdin: Vec<Body>, written: BTreeMap<PathBuf, Vec<Body>>, files_may_appear: bool },
}

impl Inputs {
    pub fn live() -> Self {
        Self::Live { drained: RefCell::default() }
    }

    pub fn is_foreseen(&self) -> bool {
        matches!(self, Self::Foreseen { .. })
    }

    pub fn open(&self, input: &Input, reading: Reading, context: &Context) -> io::Result<Vec<Body>> {
        let path = match input {
            Input::Stdin => None,
            Input::Path(path) if path.as_os_str().is_empty() => return Ok(Vec::new()),
            Input::Path(path) => Some(context.path(path)),
        };
        match (self, path) {
            (Self::Live { .. }, None) => inherited(0).map(|body| body.into_iter().collect()),
            (Self::Live { drained }, Some(path)) => {
                let kind = path.metadata()?.file_type();
                Ok(match descriptor(&path) {
                    _ if kind.is_file() => vec![Body::Path(path)],
                    _ if kind.is_dir() || reading == Reading::RegularFile => Vec::new(),
                    Some(descriptor) => inherited(descriptor)?.into_iter().collect(),
                    None if let Some(body) = drained.borrow().get(&path) => vec![body.clone()],
                    None => {
                        let body = spool(File::open(&path)?)?.map(part);
                        drained.borrow_mut().extend(body.clone().filter(|_| kind.is_fifo()).map(|body| (path, body)));
                        body.into_iter().collect()
                    }
                })
            }
            (Self::Foreseen { stdin, .. }, None) => Ok(stdin.clone()),
            (Self::Foreseen { stdin, written, files_may_appear }, Some(path)) => match path.metadata() {
                _ if let Some(content) = written.get(&normalized(&path)) => Ok(content.clone()),
                _ if descriptor(&path) == Some(0) => Ok(stdin.clone()),
                _ if descriptor(&path).is_some() || path.as_os_str().as_encoded_bytes().contains(&UNKNOWN) => {
                    Ok(vec![Body::Unknown])
                }
                Ok(found) if found.is_file() => Ok(vec![Body::Path(path)]),
                Ok(found) if found.is_dir() || path == Path::new("/dev/null") => Ok(Vec::new()),
                Err(error) if !files_may_appear => Err(error),
                _ => Ok(vec![Body::Unknown]),
            },
        }
    }

    /// All of a small input. One that is not known yet is the error `WouldBlock`.
    pub fn read(&self, input: &Input, context: &Context) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        for body in self.open(input, Reading::Whole, context)? {
            if body.reader()?.take(LARGEST_SETTINGS).read_to_end(&mut text)? as u64 == LARGEST_SETTINGS {
                return Err(io::Error::other("it is larger than the 64 MB that a list or config file may be"));
            }
        }
        Ok(text)
    }

    /// Whether standard input can only be judged as it comes.
    pub fn stdin_is_stream(&self) -> bool {
        !self.is_foreseen()
            && os::duplicate(0)
                .and_then(|stdin| stdin.metadata())
                .is_ok_and(|stdin| !stdin.is_file() && !is_null(&stdin))
    }

    /// Starts writing each drained pipe's content back into it, and says whether there are any.
    pub fn feed_drained_pipes(self) -> bool {
        let Self::Live { drained } = self else { return false };
        let has_any = !drained.borrow().is_empty();
        for (path, body) in drained.into_inner() {
            std::thread::spawn(move || io::copy(&mut body.reader()?, &mut File::options().write(true).open(path)?));
        }
        has_any
    }
}

impl Body {
    pub fn reader(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::Bytes(bytes) => Box::new(&bytes[..]),
            Self::Path(path) => Box::new(File::open(path)?),
            Self::Part { file, offset, .. } => Box::new(ReadAt(file, *offset)),
            Self::Unknown => return Err(io::ErrorKind::WouldBlock.into()),
        })
    }
}

/// `path` without `.` and `..`, by its spelling alone.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == std::path::Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

fn descriptor(path: &Path) -> Option<i32> {
    let number = ["/dev/fd", "/proc/self/fd"].iter().find_map(|folder| path.strip_prefix(folder).ok());
    if path == Path::new("/dev/stdin") { Some(0) } else { number?.to_str()?.parse().ok() }
}

fn inherited(descriptor: i32) -> io::Result<Option<Body>> {
    let mut file = os::duplicate(descriptor)?;
    if file.metadata()?.is_file() {
        let origin =
            std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok().filter(|path| path.exists());
        return Ok(Some(Body::Part { offset: file.stream_position()?, file: file.into(), origin }));
    }
    spool(file)?.map(|copy| os::replace(descriptor, &copy).map(|()| part(copy))).transpose()
}

fn spool(mut source: File) -> io::Result<Option<File>> {
    let found = source.metadata()?;
    if is_null(&found) || found.is_dir() {
        return Ok(None);
    }
    if found.file_type().is_block_device() || found.file_type().is_char_device() && !source.is_terminal() {
        return Err(io::Error::other("it is a device, which may never end"));
    }
    let mut copy = scratch_file()?;
    io::copy(&mut source, &mut copy)
        .map_err(|error| io::Error::other(format!("cannot keep a copy in the temporary folder: {error}")))?;
    copy.rewind()?;
    Ok(Some(copy))
}

/// A private file without a name. It is in memory only where a sandbox leaves no folder to write to.
pub fn scratch_file() -> io::Result<File> {
    let on_disk = tempfile::tempfile();
    #[cfg(target_os = "linux")]
    let on_disk =
        on_disk.or_else(|_| Ok(rustix::fs::memfd_create("looselips", rustix::fs::MemfdFlags::CLOEXEC)?.into()));
    on_disk
}

fn is_null(file: &std::fs::Metadata) -> bool {
    file.file_type().is_char_device() && std::fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == file.rdev())
}

fn part(file: File) -> Body {
    Body::Part { file: file.into(), offset: 0, origin: None }
}

/// Reads without moving the offset that the real tool will share.
struct ReadAt<'f>(&'f File, u64);

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|read| self.1 += *read as u64)
    }
}
