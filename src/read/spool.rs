//! Keeps what can be read only once, in a private file that has no name, so that nothing outlives the call.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::sync::Arc;

use super::Body;

/// The most that is kept in memory when the temporary folder has no room for it.
const MOST_IN_MEMORY: u64 = 2 << 30;

/// A copy that grows. It lies in the temporary folder for as long as there is room, and then moves to memory.
pub struct Spool {
    file: Arc<File>,
    length: u64,
    is_in_memory: bool,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: scratch_file()?.into(), length: 0, is_in_memory: false })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// What it holds, from `offset` on.
    pub fn body(&self, offset: u64) -> Body {
        Body::Part { file: self.file.clone(), offset, origin: None }
    }

    /// The file, at its start.
    pub fn into_file(self) -> io::Result<File> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        Ok(file)
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        if self.is_in_memory && self.length > MOST_IN_MEMORY {
            return Err(io::Error::other("it fits neither there nor in 2 GiB of memory; set TMPDIR to a larger one"));
        }
        match self.file.write_all_at(bytes, self.length) {
            Err(error) if !self.is_in_memory && matches!(error.kind(), StorageFull | QuotaExceeded) => {
                let mut memory = memory_file(error)?;
                io::copy(&mut self.body(0).reader()?.take(self.length), &mut memory)?;
                self.file = memory.into();
                self.is_in_memory = true;
                self.file.write_all_at(bytes, self.length)
            }
            written => written,
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes)
            .map_err(|error| io::Error::other(format!("cannot keep a copy in the temporary folder: {error}")))?;
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A private file without a name. It is in memory only where a sandbox leaves no folder to write to.
pub fn scratch_file() -> io::Result<File> {
    let on_disk = || {
        let file = tempfile::tempfile()?;
        file.set_permissions(PermissionsExt::from_mode(0o600))?;
        Ok(file)
    };
    on_disk().or_else(memory_file)
}

#[cfg(target_os = "linux")]
fn memory_file(_disk_error: io::Error) -> io::Result<File> {
    Ok(rustix::fs::memfd_create("looselips", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
fn memory_file(disk_error: io::Error) -> io::Result<File> {
    Err(disk_error)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_copy_goes_on_in_memory_when_the_disk_is_full() {
        let full = File::options().read(true).write(true).open("/dev/full").unwrap();
        let mut spool = Spool { file: full.into(), length: 0, is_in_memory: false };
        spool.write_all(b"first ").unwrap();
        spool.write_all(b"last").unwrap();
        assert_eq!(io::read_to_string(spool.into_file().unwrap()).unwrap(), "first last");
    }
}
