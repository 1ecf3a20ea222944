//! A pipe that may never end. Its beginning is held back for a while, since a pipe that does end can be judged whole.

use std::fs::File;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};

use super::Body;
use super::spool::Spool;

/// A writer that brings less than [`BRISK`] bytes in this time is following something, as `tail -f` does.
const PERIOD: Duration = Duration::from_secs(2);
const BRISK: u64 = 1 << 20;
/// No pipe is held longer than this, or past this size.
const LONGEST_HOLD: Duration = Duration::from_secs(10);
const MOST_HELD: u64 = 1 << 30;

/// Reads as what was held back, and then as what the pipe brings.
pub struct Flow {
    pipe: File,
    held: Option<Spool>,
    /// How much of `held` has been read.
    offset: u64,
}

pub enum Held {
    /// All that the pipe brought before it ended.
    Whole(Spool),
    Flowing(Flow),
}

impl Flow {
    pub fn of(pipe: File) -> Self {
        Self { pipe, held: None, offset: 0 }
    }

    /// Reads `pipe` until it ends or shows that it is a stream.
    pub fn hold(mut pipe: File) -> io::Result<Held> {
        let deadline = Instant::now() + LONGEST_HOLD;
        let (mut held, mut buffer) = (Spool::new()?, vec![0; 1 << 16]);
        // A writer that is slow to begin has not yet shown what it is.
        is_readable(&pipe, LONGEST_HOLD)?;
        let (mut period_end, mut length_before) = (Instant::now() + PERIOD, 0);
        while held.length() < MOST_HELD && Instant::now() < deadline {
            if Instant::now() >= period_end {
                if held.length() - length_before < BRISK {
                    break;
                }
                (period_end, length_before) = (Instant::now() + PERIOD, held.length());
            }
            if is_readable(&pipe, period_end.saturating_duration_since(Instant::now()))? {
                let read = pipe.read(&mut buffer)?;
                if read == 0 {
                    return Ok(Held::Whole(held));
                }
                held.write_all(&buffer[..read])?;
            }
        }
        Ok(Held::Flowing(Self { pipe, held: Some(held), offset: 0 }))
    }

    /// What was held back and has not been read yet.
    pub fn held(&self) -> Option<Body> {
        self.held.as_ref().filter(|held| self.offset < held.length()).map(|held| held.body(self.offset))
    }

    pub fn is_readable(&self, within: Duration) -> io::Result<bool> {
        Ok(self.held().is_some() || is_readable(&self.pipe, within)?)
    }
}

impl Read for Flow {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(held) = self.held() else {
            self.held = None;
            return self.pipe.read(buffer);
        };
        let read = held.reader()?.read(buffer)?;
        self.offset += read as u64;
        Ok(read)
    }
}

fn is_readable(pipe: &File, within: Duration) -> io::Result<bool> {
    let timeout = rustix::event::Timespec::try_from(within).map_err(io::Error::other)?;
    Ok(rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&timeout)))? > 0)
}
