//! Passes a stream on as it comes, judging each piece first, so that dialogues and `ProxyCommand nc` work.
//!
//! Each piece is judged with the end of the one before, so a value that is split over two writes is still found.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Write};
use std::process::Child;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use rustix::event::{PollFd, PollFlags, poll};

use super::{failing_shut, gate};
use crate::check::{Check, Inspector};
use crate::destination::Destination;
use crate::effect::{Context, Outbound, Route};
use crate::finding::{Finding, Fingerprint, Kind, Place};
use crate::os;
use crate::policy::{self, Judgement};
use crate::read::{Body, Known, scratch_file};
use crate::scan::{dumps, packing};

const PIECE: usize = 192 * 1024;
/// How much of what has gone is judged again with what follows.
const OVERLAP: usize = 4096;
/// How long an unfinished line of text is held for its rest, so that not even half a credential leaves.
const PATIENCE: Duration = Duration::from_millis(250);

pub struct Relay {
    inspector: Inspector,
    context: Context,
    route: Route,
    destinations: Vec<Destination>,
    command: String,
    /// Values that were let through once, and would be met again in the overlap.
    settled: HashSet<Fingerprint>,
}

impl Relay {
    /// Nothing, if the stream may go unseen, or if the config is broken, which the rest of the check reports.
    pub fn prepare(check: &Check, send: &Outbound) -> anyhow::Result<Option<Self>> {
        let (config, destinations) = (check.config_for(send)?, check.destinations(send));
        if policy::leave_for_all(&config, send.route, &destinations).is_some() {
            return Ok(None);
        }
        let (inspector, context) = (Inspector::new(config, check.context)?, check.context.clone());
        Ok(Some(Self {
            inspector,
            context,
            route: send.route,
            destinations,
            command: String::new(),
            settled: HashSet::new(),
        }))
    }

    /// Feeds `child` from another thread. On a refusal that thread sends a message, and then stops the child.
    pub fn start(mut self, child: &mut Child, command: String) -> mpsc::Receiver<()> {
        let (refuse, refused) = mpsc::channel();
        let (mut to_tool, tool) = (child.stdin.take(), rustix::process::Pid::from_child(child));
        self.command = command;
        std::thread::spawn(move || {
            let relay = || match (os::duplicate(0), &mut to_tool) {
                (Ok(input), Some(output)) => match self.pump(input, output) {
                    // The tool has stopped reading, which is its own business.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
                    went_through => Ok(u8::from(!went_through?)),
                },
                _ => Ok(0),
            };
            if failing_shut(1, relay) != 0 && refuse.send(()).is_ok() {
                // It is killed before its input closes, so that the other side does not take a part for the whole.
                let _ = rustix::process::kill_process(tool, rustix::process::Signal::KILL);
            }
        });
        refused
    }

    /// Returns whether all of the input went through.
    fn pump(&mut self, mut input: File, output: &mut dyn Write) -> io::Result<bool> {
        // The first `sent` bytes of the window have gone. It begins with the stream's own start until it is trimmed.
        let (mut window, mut sent, mut has_ended, mut lines_gone) = (Vec::new(), 0, false, 0);
        let mut buffer = vec![0; PIECE];
        while !has_ended {
            let is_idle = window.len() > sent && !is_readable(&input, PATIENCE)?;
            while !is_idle && !has_ended {
                let read = input.read(&mut buffer[..PIECE.saturating_sub(window.len()).max(OVERLAP)])?;
                window.extend_from_slice(&buffer[..read]);
                has_ended = read == 0;
                if window.len() >= PIECE || !is_readable(&input, Duration::ZERO)? {
                    break;
                }
            }
            let packed = packed_from(&window, sent, lines_gone == 0);
            let end =
                packed.unwrap_or(if has_ended || is_idle { window.len() } else { finished_part(&window) }).max(sent);
            if end > sent {
                let mut findings = self.examine(&mut &window[..end]);
                // Something that only looks packed where the window happens to begin is not.
                findings.retain(|finding| finding.kind != Kind::Gap || finding.place.line.is_some());
                findings
                    .iter_mut()
                    .for_each(|finding| finding.place.line = finding.place.line.map(|line| line + lines_gone));
                if !self.allows(findings) {
                    return Ok(false);
                }
                output.write_all(&window[sent..end])?;
                sent = end;
            }
            if let Some(start) = packed {
                return self.hold(&window[start..], (sent - start) as u64, input, output);
            }
            let keep_from = sent.saturating_sub(OVERLAP);
            // The overlap begins between words, since the end of one may spell another.
            let keep_from = if keep_from == 0 {
                0
            } else {
                keep_from + window[keep_from..keep_from + 256].find_byteset(b" \n").unwrap_or(0)
            };
            lines_gone += window.drain(..keep_from).as_slice().find_iter("\n").count() as u64;
            sent -= keep_from;
        }
        Ok(true)
    }

    /// An archive or a dump is judged from its beginning, whenever the input pauses, and goes on once it reads whole.
    fn hold(&mut self, beginning: &[u8], mut sent: u64, mut input: File, output: &mut dyn Write) -> io::Result<bool> {
        let copy = std::sync::Arc::new(scratch_file()?);
        (&*copy).write_all(beginning)?;
        let from = |offset| Body::Part { file: copy.clone(), offset, origin: None };
        let (mut buffer, mut pause) = (vec![0; PIECE], Some(PATIENCE));
        loop {
            let is_idle =
                pause.map_or(Ok(false), |pause| is_readable(&input, pause).map(|is_readable| !is_readable))?;
            let read = if is_idle { 0 } else { input.read(&mut buffer)? };
            (&*copy).write_all(&buffer[..read])?;
            if read > 0 {
                pause = pause.or(Some(PATIENCE));
                continue;
            }
            let started = Instant::now();
            let findings = self.examine(&mut from(0).reader()?);
            if !is_idle || findings.iter().all(|finding| finding.kind != Kind::Gap) {
                if !self.allows(findings) {
                    return Ok(false);
                }
                sent += io::copy(&mut from(sent).reader()?, output)?;
            }
            if !is_idle {
                return Ok(true);
            }
            // Waiting longer than it took keeps the total in proportion to the stream.
            pause = Some(PATIENCE.max(4 * started.elapsed()));
            is_readable(&input, Duration::from_secs(u32::MAX.into()))?;
        }
    }

    fn examine(&self, mut content: &mut dyn Read) -> Vec<Finding> {
        self.inspector.examine(None, |examiner| {
            examiner.examine(&Place::named("standard input"), &mut content, &Known::default())
        })
    }

    fn allows(&mut self, mut findings: Vec<Finding>) -> bool {
        findings.retain(|finding| !self.settled.contains(&finding.fingerprint));
        if findings.is_empty() {
            return true;
        }
        self.settled.extend(findings.iter().map(|finding| finding.fingerprint));
        let mut judgement = Judgement::new(self.route, self.destinations.clone());
        self.inspector.weigh(&mut judgement, findings, &self.context);
        gate::lets_through(&self.command, &[judgement.under(&self.inspector.config)])
    }
}

/// Where an archive or a dump begins: at the start of the stream, or after the header of a message.
fn packed_from(window: &[u8], sent: usize, has_start: bool) -> Option<usize> {
    let begins = |at: &usize| {
        let head = &window[*at..];
        packing::of(head).is_some_and(|packing| {
            packing != packing::Packing::Zlib || head.len() > 8 && crate::read::confirms(packing, head)
        }) || dumps::signature(head).is_some()
    };
    let after_headers =
        window[sent.saturating_sub(4)..].find_iter("\r\n\r\n").map(|at| sent.saturating_sub(4) + at + 4);
    (has_start && sent < OVERLAP).then_some(0).into_iter().chain([sent]).chain(after_headers).find(begins)
}

/// All but an unfinished line of text. Binary protocols are never kept waiting.
fn finished_part(window: &[u8]) -> usize {
    let tail = &window[window.len().saturating_sub(OVERLAP / 2)..];
    let unfinished = tail.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    // A slow writer may be just one byte into a gzip header.
    if window.len() < 3 && window.starts_with(&[0x1f]) {
        return 0;
    }
    let last_words = &unfinished[unfinished.len().saturating_sub(64)..];
    let is_text =
        last_words.utf8_chunks().count() <= 2 && !last_words.iter().any(|byte| *byte < 9 || (14..27).contains(byte));
    let held = if unfinished.len() == tail.len() && window.len() > tail.len() {
        tail.find_byteset(b" ,\"").map_or(tail.len(), |at| tail.len() - at)
    } else {
        unfinished.len()
    };
    window.len() - if is_text { held } else { 0 }
}

fn is_readable(input: &File, within: Duration) -> io::Result<bool> {
    let timeout = rustix::event::Timespec::try_from(within).map_err(io::Error::other)?;
    Ok(rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(input, PollFlags::IN)], Some(&timeout)))? > 0)
}
