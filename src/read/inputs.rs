//! Opens what a call would read, without using it up.
//!
//! A pipe can be read once. What it held is kept in memory or in a private file that has no name, so nothing outlives
//! the call, and is then played back to the real tool.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flow::{Flow, Held};
use super::spool::Spool;
use crate::model::effect::{Input, Reading, UNKNOWN};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::sys::files::normalized;
use crate::sys::os;
use crate::sys::text::parsed;

/// More than any config file or list that decides what a call sends.
const LARGEST_SETTINGS: u64 = 64 << 20;
/// What an empty pipe takes at once on every system.
const PIPE_HOLDS: u64 = 4096;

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
    /// No content: it says that only some of its neighbours is sent, or all of them in another encoding.
    Reworked,
}

pub enum Inputs {
    /// This process is the call.
    Live { drained: RefCell<BTreeMap<Pipe, Drained>> },
    /// The call has not started: this is what its standard input, and the files written before it, will hold.
    Foreseen { stdin: Vec<Body>, written: std::rc::Rc<BTreeMap<PathBuf, Vec<Body>>>, files_may_appear: bool },
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pipe {
    Inherited(i32),
    Named(PathBuf),
}

/// What became of a pipe that we have read from.
#[derive(Clone)]
pub enum Drained {
    Whole(Body),
    /// A relay has it, and nothing else may read it.
    Relayed,
}

impl Inputs {
    pub fn live() -> Self {
        Self::Live { drained: RefCell::default() }
    }

    /// The same, but with whatever is only guessed made unknown, for when a shim will see the real thing.
    pub fn without_guesses(&self) -> Self {
        let Self::Foreseen { stdin, written, files_may_appear } = self else { return Self::live() };
        let exact = |bodies: &Vec<Body>| {
            if bodies.iter().any(|body| matches!(body, Body::Unknown | Body::Reworked)) {
                vec![Body::Unknown]
            } else {
                bodies.clone()
            }
        };
        let written =
            written.iter().map(|(path, bodies)| (path.clone(), exact(bodies))).collect::<BTreeMap<_, _>>().into();
        Self::Foreseen { stdin: exact(stdin), written, files_may_appear: *files_may_appear }
    }

    /// What an earlier part of the same command writes below `folder`.
    pub fn written_below(&self, folder: &Path) -> Vec<PathBuf> {
        let Self::Foreseen { written, .. } = self else { return Vec::new() };
        paths_below(written, &normalized(folder)).cloned().collect()
    }

    /// Whether all of a file that an earlier part of the same command writes is known.
    pub fn is_known(&self, file: &Path) -> bool {
        let Self::Foreseen { written, .. } = self else { return true };
        written.get(file).is_none_or(|bodies| !bodies.iter().any(|body| matches!(body, Body::Unknown)))
    }

    pub fn is_foreseen(&self) -> bool {
        matches!(self, Self::Foreseen { .. })
    }

    pub fn open(&self, input: &Input, reading: Reading, context: &Context) -> io::Result<Vec<Body>> {
        let path = match input {
            Input::Stdin => None,
            Input::Path(path) if path.as_os_str().is_empty() => return Ok(Vec::new()),
            Input::Path(path) | Input::Usual(path) => Some(context.path(path)),
        };
        match (self, path) {
            (Self::Live { drained }, None) => drain(Pipe::Inherited(0), drained),
            (Self::Live { drained }, Some(path)) => match path.metadata()? {
                found if found.is_file() => Ok(vec![Body::Path(path)]),
                found if found.is_dir() || reading == Reading::RegularFile => Ok(Vec::new()),
                _ => drain(Pipe::at(path), drained),
            },
            (Self::Foreseen { stdin, .. }, None) => Ok(stdin.clone()),
            (Self::Foreseen { stdin, written, files_may_appear }, Some(path)) => match path.metadata() {
                _ if let Some(content) = written.get(&normalized(&path)) => Ok(content.clone()),
                _ if descriptor(&path) == Some(0) => Ok(stdin.clone()),
                _ if descriptor(&path).is_some() || path.as_os_str().as_encoded_bytes().contains(&UNKNOWN) => {
                    Ok(vec![Body::Unknown])
                }
                Ok(found) if found.is_file() => Ok(vec![Body::Path(path)]),
                Ok(found) if found.is_dir() || path == Path::new("/dev/null") => Ok(Vec::new()),
                Err(error) if !files_may_appear || matches!(input, Input::Usual(_)) => Err(error),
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

    /// The parts of an input that are known and can be read, and of a large file its beginning.
    pub fn known_part(&self, input: &Input, context: &Context) -> Vec<u8> {
        let mut text = Vec::new();
        let bodies = self.open(input, Reading::Whole, context).ok_because("the command cannot open it either");
        for body in bodies.unwrap_or_default() {
            let room = LARGEST_SETTINGS.saturating_sub(text.len() as u64);
            let read = body.reader().and_then(|reader| reader.take(room).read_to_end(&mut text));
            read.ignore_because("the part is not written yet, or the command cannot read it either");
        }
        text
    }

    /// The pipe, socket or terminal that `input` is, if it is one that has not been read yet.
    pub fn unread_pipe(&self, input: &Input, context: &Context) -> io::Result<Option<Pipe>> {
        let Self::Live { drained } = self else { return Ok(None) };
        let pipe = match input {
            Input::Stdin => Pipe::Inherited(0),
            Input::Path(path) | Input::Usual(path) => Pipe::at(context.path(path)),
        };
        let (kind, is_terminal) = match &pipe {
            Pipe::Inherited(descriptor) => {
                let file = os::duplicate(*descriptor)?;
                (file.metadata()?.file_type(), file.is_terminal())
            }
            Pipe::Named(path) => (path.metadata()?.file_type(), false),
        };
        let flows = kind.is_fifo() || kind.is_socket() || is_terminal;
        Ok((flows && !drained.borrow().contains_key(&pipe)).then_some(pipe))
    }

    /// Hands `pipe` over to be relayed from its first byte.
    pub fn take_flow(&self, pipe: &Pipe) -> io::Result<Flow> {
        self.note(pipe, Drained::Relayed);
        Ok(Flow::of(pipe.open()?))
    }

    /// Hands `pipe` over to be relayed if it does not end soon. One that does is kept, to be read like a file.
    pub fn take_flow_if_endless(&self, pipe: &Pipe) -> io::Result<Option<Flow>> {
        let (drained, flow) = match Flow::hold(pipe.open()?)? {
            Held::Whole(copy) if copy.length() < PIPE_HOLDS => {
                let mut little = Vec::new();
                copy.body(0).reader()?.read_to_end(&mut little)?;
                (Drained::Whole(Body::Bytes(little)), None)
            }
            Held::Whole(copy) => (Drained::Whole(copy.body(0)), None),
            Held::Flowing(flow) => (Drained::Relayed, Some(flow)),
        };
        self.note(pipe, drained);
        Ok(flow)
    }

    fn note(&self, pipe: &Pipe, what: Drained) {
        if let Self::Live { drained } = self {
            drained.borrow_mut().insert(pipe.clone(), what);
        }
    }

    /// Fills each drained pipe again, for a child or for the real tool. Says whether a thread is still at it.
    pub fn play_back(&self) -> io::Result<bool> {
        let Self::Live { drained } = self else { return Ok(false) };
        let mut is_feeding = false;
        for (pipe, what) in drained.borrow().clone() {
            let Drained::Whole(body) = what else { continue };
            let feed: Box<dyn FnOnce() -> io::Result<File> + Send> = match (pipe, &body) {
                // Tools read standard input alike from a pipe and from a file, and this way none has to wait on us.
                (Pipe::Inherited(0), Body::Part { file, .. }) => {
                    (&**file).rewind().and_then(|()| os::replace(0, file))?;
                    continue;
                }
                (Pipe::Inherited(descriptor), _) => {
                    let (reader, mut writer) = io::pipe()?;
                    os::replace(descriptor, &reader)?;
                    if let Body::Bytes(little) = &body {
                        writer.write_all(little)?;
                        continue;
                    }
                    Box::new(|| Ok(std::os::fd::OwnedFd::from(writer).into()))
                }
                (Pipe::Named(path), _) => Box::new(|| File::options().write(true).open(path)),
            };
            std::thread::spawn(move || io::copy(&mut body.reader()?, &mut feed()?));
            is_feeding = true;
        }
        Ok(is_feeding)
    }
}

impl Pipe {
    fn at(path: PathBuf) -> Self {
        descriptor(&path).map_or(Self::Named(path), Self::Inherited)
    }

    fn open(&self) -> io::Result<File> {
        match self {
            Self::Inherited(descriptor) => os::duplicate(*descriptor),
            Self::Named(path) => File::open(path),
        }
    }
}

impl Body {
    pub fn are_same(own: &[Self], other: &[Self]) -> bool {
        own.len() == other.len() && own.iter().zip(other).all(|(own, other)| own.is_same(other))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(own), Self::Bytes(other)) => own == other,
            (Self::Path(own), Self::Path(other)) => own == other,
            _ => matches!((self, other), (Self::Unknown, Self::Unknown) | (Self::Reworked, Self::Reworked)),
        }
    }

    pub fn reader(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            Self::Bytes(bytes) => Box::new(&bytes[..]),
            Self::Path(path) => Box::new(File::open(path)?),
            Self::Part { file, offset, .. } => Box::new(ReadAt(file, *offset)),
            Self::Reworked => Box::new(io::empty()),
            Self::Unknown => return Err(io::ErrorKind::WouldBlock.into()),
        })
    }
}

fn descriptor(path: &Path) -> Option<i32> {
    if path == Path::new("/dev/stdin") {
        return Some(0);
    }
    let folder = path.parent()?;
    if folder != Path::new("/dev/fd") && folder != Path::new("/proc/self/fd") {
        return None;
    }
    parsed(path.file_name()?.as_encoded_bytes())
}

fn drain(pipe: Pipe, drained: &RefCell<BTreeMap<Pipe, Drained>>) -> io::Result<Vec<Body>> {
    match drained.borrow().get(&pipe) {
        Some(Drained::Whole(body)) => return Ok(vec![body.clone()]),
        Some(Drained::Relayed) => return Err(io::Error::other("it has not ended, and the call reads it twice")),
        None => {}
    }
    let mut source = pipe.open()?;
    let found = source.metadata()?;
    if found.is_file() {
        let link = format!("/proc/self/fd/{}", source.as_raw_fd());
        let origin =
            std::fs::read_link(link).ok_because("only Linux tells the name, and the content is read without it");
        let (offset, origin) = (source.stream_position()?, origin.filter(|path| path.exists()));
        return Ok(vec![Body::Part { offset, file: source.into(), origin }]);
    }
    if is_null(&found) || found.is_dir() {
        return Ok(Vec::new());
    }
    if found.file_type().is_block_device() || found.file_type().is_char_device() && !source.is_terminal() {
        return Err(io::Error::other("it is a device, which may never end"));
    }
    let mut head = Vec::new();
    let body = if ((&source).take(PIPE_HOLDS).read_to_end(&mut head)? as u64) < PIPE_HOLDS {
        Body::Bytes(head)
    } else {
        let mut copy = Spool::new()?;
        copy.write_all(&head)?;
        io::copy(&mut io::BufReader::with_capacity(1 << 16, source), &mut copy)?;
        copy.body(0)
    };
    drained.borrow_mut().insert(pipe, Drained::Whole(body.clone()));
    Ok(vec![body])
}

fn is_null(file: &std::fs::Metadata) -> bool {
    let null = || std::fs::metadata("/dev/null").ok_because("it then counts as another device, which is refused");
    file.file_type().is_char_device() && null().is_some_and(|null| null.rdev() == file.rdev())
}

/// Reads without moving the offset that the real tool will share.
struct ReadAt<'f>(&'f File, u64);

impl Read for ReadAt<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|read| self.1 += *read as u64)
    }
}

/// The paths in `files` that are `folder` or below it.
pub fn paths_below<'f, T>(files: &'f BTreeMap<PathBuf, T>, folder: &'f Path) -> impl Iterator<Item = &'f PathBuf> {
    files.range(folder.to_path_buf()..).map(|(path, _)| path).take_while(move |path| path.starts_with(folder))
}
