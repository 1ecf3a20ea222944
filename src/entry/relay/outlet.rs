//! Puts a pipe of ours in the place of the one that is relayed, so that the tool reads only what has been judged.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use crate::sys::{bytes, os};

pub enum Outlet {
    Open(File),
    /// A named pipe can be opened only once the tool has opened its end.
    Named(PathBuf),
}

impl Outlet {
    pub fn in_place_of(descriptor: i32) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        os::replace(descriptor, &reader)?;
        Ok(Self::Open(OwnedFd::from(writer).into()))
    }

    /// Changes `argument`, which ends in `path`, to name a pipe in `folder`. The file's name stays, as it may be sent.
    pub fn in_argument(argument: &mut OsString, path: &Path, folder: &Path) -> io::Result<Self> {
        let ours = folder.join(path.file_name().unwrap_or_default());
        os::make_named_pipe(&ours)?;
        let option = &argument.as_encoded_bytes()[..argument.len() - path.as_os_str().len()];
        *argument = bytes::os(&[option, ours.as_os_str().as_encoded_bytes()].concat()).into();
        Ok(Self::Named(ours))
    }

    pub fn open(&self) -> io::Result<File> {
        match self {
            Self::Open(pipe) => pipe.try_clone(),
            Self::Named(path) => File::options().write(true).open(path),
        }
    }
}
