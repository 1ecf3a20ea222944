//! Other processes of the user: which one holds a connection, and what it was started with. Only Linux tells.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, SocketAddrV4, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use bstr::ByteSlice;

use super::errors::Harmless;
use super::text::parsed;
use super::{bytes, files};

pub struct Process {
    pub id: u32,
    pub parent: u32,
    pub args: Vec<OsString>,
    /// Its executable, with links resolved.
    pub program: Option<PathBuf>,
}

impl Process {
    pub fn with_id(id: u32) -> Option<Self> {
        let read = |name| fs::read(format!("/proc/{id}/{name}")).ok_because("an unknown process earns no exemption");
        // The state and the parent follow the name, which may hold anything.
        let parent = parsed(read("stat")?.rsplit_once_str(") ")?.1.fields().nth(1)?)?;
        let args = read("cmdline")?.split_str("\0").map(|arg| bytes::path(arg).into()).collect();
        let program = fs::read_link(format!("/proc/{id}/exe")).ok_because("its arguments name it too");
        Some(Self { id, parent, args, program })
    }

    /// The process that opened a connection over loopback.
    pub fn at_other_end(stream: &TcpStream) -> Option<Self> {
        Self::with_id(holder_of_other_end(stream).ok_because("the caller has a rule for an unknown process")??)
    }

    pub fn folder(&self) -> io::Result<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.id))
    }

    /// As they were when it started.
    pub fn variables(&self) -> io::Result<Vec<(OsString, OsString)>> {
        let all = fs::read(format!("/proc/{}/environ", self.id))?;
        let pairs = all.split_str("\0").filter_map(|pair| pair.split_once_str("="));
        Ok(pairs.map(|(name, value)| (bytes::path(name).into(), bytes::path(value).into())).collect())
    }
}

fn holder_of_other_end(stream: &TcpStream) -> io::Result<Option<u32>> {
    let (SocketAddr::V4(theirs), SocketAddr::V4(ours)) = (stream.peer_addr()?, stream.local_addr()?) else {
        return Ok(None);
    };
    let inode = socket_between(theirs, ours)?;
    let socket = PathBuf::from(format!("socket:[{inode}]"));
    let holds_it = |id: &u32| {
        let descriptors = files::entries(Path::new(&format!("/proc/{id}/fd")));
        let descriptors = descriptors.ok_because("it is another user's, or has ended").unwrap_or_default();
        let target = |link: PathBuf| link.read_link().ok_because("it has just been closed");
        descriptors.iter().rev().any(|descriptor| target(descriptor.path()).as_ref() == Some(&socket))
    };
    // The process that connected last is the likeliest, and then the newest.
    static LAST: AtomicU32 = AtomicU32::new(0);
    let last = LAST.load(Ordering::Relaxed);
    let holder = if holds_it(&last) { Some(last) } else { all_ids()?.into_iter().rev().find(holds_it) };
    LAST.store(holder.unwrap_or(0), Ordering::Relaxed);
    Ok(holder)
}

/// The inode of the socket at `own` that is connected to `other`, by sock_diag(7). `/proc/net/tcp` has it too, but
/// takes milliseconds to read.
fn socket_between(own: SocketAddrV4, other: SocketAddrV4) -> io::Result<u32> {
    const QUESTION_LENGTH: u32 = 72;
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    /// Of `idiag_inode`, in an `inet_diag_msg` after its `nlmsghdr`.
    const INODE_OFFSET: usize = 84;

    let padded = |address: SocketAddrV4| [&address.ip().octets()[..], &[0; 12]].concat();
    let (sequence_and_sender, any_state, any_interface, no_cookie) = ([0; 8], [0xff; 4], [0; 4], [0xff; 8]);
    let question = [
        &QUESTION_LENGTH.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_sender,
        &[libc::AF_INET as u8, libc::IPPROTO_TCP as u8, 0, 0],
        &any_state,
        &own.port().to_be_bytes(),
        &other.port().to_be_bytes(),
        &padded(own),
        &padded(other),
        &any_interface,
        &no_cookie,
    ];
    let (mut kernel, mut answer) = (super::os::socket_diagnostics()?, [0; 1024]);
    kernel.write_all(&question.concat())?;
    let length = kernel.read(&mut answer)?;
    let is_found = answer[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
    match answer[..length].get(INODE_OFFSET..).and_then(<[u8]>::first_chunk) {
        Some(inode) if is_found => Ok(u32::from_ne_bytes(*inode)),
        _ => Err(io::ErrorKind::NotFound.into()),
    }
}

pub(super) fn all_ids() -> io::Result<Vec<u32>> {
    let entries = files::entries(Path::new("/proc"))?;
    Ok(entries.iter().filter_map(|entry| parsed(entry.file_name().as_encoded_bytes())).collect())
}

/// Whether any process of the user was started with this variable.
pub fn any_has_variable(name: &str, value: &str) -> anyhow::Result<bool> {
    let wanted = format!("{name}={value}");
    if cfg!(target_os = "macos") {
        let mut ps = std::process::Command::new("/bin/ps");
        return Ok(super::exec::output(ps.args(["-xEww", "-o", "command="]), b"")?.contains_str(&wanted));
    }
    let variables = |id| fs::read(format!("/proc/{id}/environ")).ok_because("it is another user's, or has ended");
    Ok(all_ids()?.into_iter().filter_map(variables).any(|variables| variables.contains_str(&wanted)))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_connection_leads_to_the_process_that_opened_it() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let script = format!("exec 3<>/dev/tcp/127.0.0.1/{}; read -u 3", listener.local_addr().unwrap().port());
        let mut child = std::process::Command::new("bash").args(["-c", &script]).spawn().unwrap();
        let found = Process::at_other_end(&listener.accept().unwrap().0).unwrap();
        assert_eq!((found.id, found.parent), (child.id(), std::process::id()));
        child.wait().unwrap();
    }
}
