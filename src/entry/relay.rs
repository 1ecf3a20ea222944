//! Passes a stream on as it comes, judging each piece first, so that dialogues and `ProxyCommand nc` work.
//!
//! Each piece is judged with the end of the one before, so a value that is split over two writes is still found.

mod outlet;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use bstr::ByteSlice;
use outlet::Outlet;
use rustix::process::{Pid, Signal, kill_process};

use super::{failing_shut, gate};
use crate::check::{Check, Inspector};
use crate::config::Judged;
use crate::model::destination::Destination;
use crate::model::effect::{Input, Outbound, Reading, Route, Source};
use crate::model::finding::{Finding, Fingerprint, Kind, Place};
use crate::model::judgement::Judgement;
use crate::read::{Flow, Known, Pipe, Spool};
use crate::scan::{dumps, packing};
use crate::sys::context::Context;
use crate::sys::errors::Harmless;
use crate::{policy, tools};

const PIECE: usize = 192 * 1024;
/// How much of what has gone is judged again with what follows.
const OVERLAP: usize = 4096;
/// How long an unfinished line of text is held for its rest, so that not even half a credential leaves.
const PATIENCE: Duration = Duration::from_millis(250);

/// The pipes of one call that are judged as they flow.
#[derive(Default)]
pub struct Relays {
    waiting: Vec<(Relay, Flow, Outlet)>,
    /// Those that hold our named pipes, for as long as the tool runs.
    folders: Vec<tempfile::TempDir>,
    was_refused: Arc<AtomicBool>,
}

struct Relay {
    inspector: Inspector,
    context: Context,
    route: Route,
    destinations: Vec<Destination>,
    command: String,
    /// How messages name the pipe.
    label: String,
    /// Values that were let through once, and would be met again in the overlap.
    settled: HashSet<Fingerprint>,
}

impl Relays {
    /// Takes out of `send` the pipes that must be relayed. Whatever stays in it is judged whole, before the tool starts.
    pub fn take_from(
        &mut self,
        send: &mut Outbound,
        check: &Check,
        command: &str,
        args: &mut [OsString],
    ) -> anyhow::Result<()> {
        for at in (0..send.sources.len()).rev() {
            if self.take(&send.sources[at], send, check, command, args)? {
                send.sources.remove(at);
            }
        }
        Ok(())
    }

    /// Returns whether `source` is now relayed.
    fn take(
        &mut self,
        source: &Source,
        send: &Outbound,
        check: &Check,
        command: &str,
        args: &mut [OsString],
    ) -> anyhow::Result<bool> {
        const JUDGED_WHOLE: &str = "the source stays in the send, whose check meets the same error";
        let input = match source {
            Source::Stream => &Input::Stdin,
            Source::Input(input, Reading::AsItComes) => input,
            _ => return Ok(false),
        };
        let Some(pipe) = check.inputs.unread_pipe(input, check.context).ok_because(JUDGED_WHOLE).flatten() else {
            return Ok(false);
        };
        let Some(place) = Entrance::of(&pipe, input, args) else { return Ok(false) };
        let Some(config) = check.config_for(send).ok_because(JUDGED_WHOLE) else { return Ok(false) };
        let destinations = check.destinations(send);
        if policy::exemption_of_send(&config.settings_for(send.route, &destinations), send.route, &destinations)
            .is_some()
        {
            return Ok(false);
        }

        // A stream may be a dialogue, which cannot wait. An upload can, and most of them end.
        let flow = match source {
            Source::Stream => check.inputs.take_flow(&pipe).map(Some),
            _ => check.inputs.take_flow_if_endless(&pipe),
        };
        let label = input.label();
        let Some(flow) = flow.with_context(|| format!("cannot read {label}"))? else { return Ok(false) };
        let outlet = match place {
            Entrance::Descriptor(descriptor) => Outlet::in_place_of(descriptor)?,
            Entrance::Argument(word, path) => {
                let folder = tempfile::tempdir().context("cannot make a temporary folder for the pipe")?;
                let outlet = Outlet::in_argument(&mut args[word], path, folder.path())?;
                self.folders.push(folder);
                outlet
            }
        };
        let relay = Relay {
            inspector: Inspector::new(config, check.context)?,
            context: check.context.clone(),
            route: send.route,
            destinations,
            command: command.into(),
            label,
            settled: HashSet::new(),
        };
        self.waiting.push((relay, flow, outlet));
        Ok(true)
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Judges what the pipes have brought so far, so that the tool need not start at all if that is refused.
    pub fn allow_beginnings(&mut self) -> io::Result<bool> {
        for (relay, flow, _) in &mut self.waiting {
            let Some(held) = flow.held() else { continue };
            let mut findings = relay.examine(&mut held.reader()?);
            // An archive may only be unfinished. All of this is judged again as it is relayed.
            findings.retain(|finding| finding.kind != Kind::Gap);
            if !relay.allows(findings) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Feeds `child` from other threads, which stop it on a refusal.
    pub fn start(&mut self, child: &Child) {
        let tool = Pid::from_child(child);
        for (mut relay, flow, outlet) in self.waiting.drain(..) {
            let was_refused = self.was_refused.clone();
            std::thread::spawn(move || {
                let mut output = None;
                let feed = || match relay.pump(flow, output.insert(outlet.open()?)) {
                    // The tool has stopped reading, which is its own business.
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
                    went_through => Ok(u8::from(!went_through?)),
                };
                if failing_shut(1, feed) != 0 {
                    was_refused.store(true, Ordering::SeqCst);
                    // It is killed before its input closes, so that the other side does not take a part for the whole.
                    kill_process(tool, Signal::KILL).ignore_because("it has ended already");
                }
            });
        }
    }

    /// For when the tool has ended. Returns whether a stream was cut off.
    pub fn finish(self) -> bool {
        self.was_refused.load(Ordering::SeqCst)
    }
}

/// How the tool comes by a pipe, and so where ours can be put in its place.
enum Entrance<'i> {
    Descriptor(i32),
    /// The argument's number, and the path that it ends in.
    Argument(usize, &'i std::path::Path),
}

impl<'i> Entrance<'i> {
    /// Nothing for a named pipe that a config file, a glob or a form names.
    fn of(pipe: &Pipe, input: &'i Input, args: &[OsString]) -> Option<Self> {
        match (pipe, input) {
            (Pipe::Inherited(descriptor), _) => Some(Self::Descriptor(*descriptor)),
            (Pipe::Named(_), Input::Path(path)) => {
                Some(Self::Argument(tools::upload_word(args, path.as_os_str().as_encoded_bytes())?, path))
            }
            (Pipe::Named(_), _) => None,
        }
    }
}

impl Relay {
    /// Returns whether all of the input went through.
    fn pump(&mut self, mut input: Flow, output: &mut dyn Write) -> io::Result<bool> {
        // The first `sent` bytes of the window have gone. It begins with the stream's own start until it is trimmed.
        let (mut window, mut sent, mut has_ended, mut lines_gone) = (Vec::new(), 0, false, 0);
        let mut buffer = vec![0; PIECE];
        while !has_ended {
            let is_idle = window.len() > sent && !input.is_readable(PATIENCE)?;
            while !is_idle && !has_ended {
                let read = input.read(&mut buffer[..PIECE.saturating_sub(window.len()).max(OVERLAP)])?;
                window.extend_from_slice(&buffer[..read]);
                has_ended = read == 0;
                if window.len() >= PIECE || !input.is_readable(Duration::ZERO)? {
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
    fn hold(&mut self, beginning: &[u8], mut sent: u64, mut input: Flow, output: &mut dyn Write) -> io::Result<bool> {
        let mut copy = Spool::new()?;
        copy.write_all(beginning)?;
        let (mut buffer, mut pause) = (vec![0; PIECE], PATIENCE);
        loop {
            let is_idle = !input.is_readable(pause)?;
            let read = if is_idle { 0 } else { input.read(&mut buffer)? };
            if read > 0 {
                copy.write_all(&buffer[..read])?;
                continue;
            }
            let started = Instant::now();
            let findings = self.examine(&mut copy.body(0).reader()?);
            if !is_idle || findings.iter().all(|finding| finding.kind != Kind::Gap) {
                if !self.allows(findings) {
                    return Ok(false);
                }
                sent += io::copy(&mut copy.body(sent).reader()?, output)?;
            }
            if !is_idle {
                return Ok(true);
            }
            // Waiting longer than it took keeps the total in proportion to the stream.
            pause = PATIENCE.max(4 * started.elapsed());
            input.is_readable(Duration::from_secs(u32::MAX.into()))?;
        }
    }

    fn examine(&self, mut content: &mut dyn Read) -> Vec<Finding> {
        self.inspector
            .examine(None, |examiner| examiner.examine(&Place::named(&self.label), &mut content, &Known::default()))
    }

    fn allows(&mut self, mut findings: Vec<Finding>) -> bool {
        findings.retain(|finding| !self.settled.contains(&finding.fingerprint));
        if findings.is_empty() {
            return true;
        }
        self.settled.extend(findings.iter().map(|finding| finding.fingerprint));
        let mut judgement = Judgement::new(self.route, self.destinations.clone());
        self.inspector.weigh(&mut judgement, findings, &self.context);
        gate::lets_through(&self.command, &[Judged::new(judgement, Some(&self.inspector.config))])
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
