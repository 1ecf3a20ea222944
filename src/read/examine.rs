//! Examines one file or text: opens what is packed in it, scans what is not, and notes dumps and sizes.

use std::cell::Cell;
use std::io::{self, Read};

use super::tally::{Known, Tally};
use super::{office, unpack};
use crate::model::finding::{Finding, Fingerprint, Kind, Place, mask};
use crate::model::settings::{CONFIG_NAME, LIST_NAME};
use crate::scan::stream::{self, Located};
use crate::scan::{Scanner, What, dumps, packing, size};

/// Most of what is examined is a short text, and fresh memory is slow.
const FIRST_READ: usize = 8192;
/// Layers of packing. A `.tar.gz` has two.
const MAX_NESTING: usize = 12;
/// One file may unpack to this, plus [`MAX_RATIO`] times its own size.
const UNPACKED_ALLOWANCE: u64 = 1 << 30;
const MAX_RATIO: u64 = 100;
/// What an archive's member counts for, however small it is, so that millions of empty ones reach the limit too.
const MEMBER_COST: u64 = 4096;

#[derive(Clone, Copy)]
pub struct Examiner<'a> {
    pub scanner: &'a Scanner,
    /// Whether the config lets a finding go, wherever it is going.
    pub excuses: &'a (dyn Fn(&Finding) -> bool + Sync),
    pub size_limit: Option<u64>,
    /// Whether to keep every finding, however many there are.
    pub keeps_all: bool,
    /// Counts the files that are done, for a person who is waiting.
    pub progress: Option<&'a indicatif::ProgressBar>,
}

pub(super) struct Examination<'a> {
    examiner: Examiner<'a>,
    found: &'a mut dyn FnMut(Finding, u64),
    /// How many more bytes may be unpacked.
    allowance: &'a Cell<u64>,
    depth: usize,
}

impl Examiner<'_> {
    pub fn examine(&self, place: &Place, content: &mut dyn Read, known: &Known) -> Vec<Finding> {
        let mut tally = Tally::new(known, self.keeps_all);
        self.run(place, content, &mut |finding, line_hash| tally.add(finding, line_hash));
        tally.finish()
    }

    pub fn advance(&self) {
        self.progress.iter().for_each(|progress| progress.inc(1));
    }

    /// For a second reading of something that [`Self::examine`] also sees, in which only text can be new.
    pub fn examine_text(&self, place: &Place, content: &mut dyn Read) -> Vec<Finding> {
        let mut findings = self.examine(place, content, &Known::default());
        findings.retain(|finding| finding.kind <= Kind::Pattern);
        findings.iter_mut().for_each(|finding| finding.place.line = None);
        findings
    }

    /// Notes what an earlier version holds. Only a file's `own` earlier version is counted.
    pub fn learn(&self, place: &Place, content: &mut dyn Read, own: bool, known: &mut Known) {
        let mut counts = std::collections::HashMap::<_, usize>::new();
        self.run(place, content, &mut |finding, line_hash| {
            if finding.kind != Kind::Gap {
                known.lines.insert((finding.fingerprint, line_hash));
                *counts.entry(finding.fingerprint).or_default() += usize::from(own);
            }
        });
        for (value, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
            *known.counts.entry(value).or_default() += count;
        }
    }

    fn run(&self, place: &Place, content: &mut dyn Read, found: &mut dyn FnMut(Finding, u64)) {
        let allowance = Cell::new(UNPACKED_ALLOWANCE);
        let mut content = Watched(content, |bytes: &[u8]| {
            allowance.set(allowance.get() + MAX_RATIO * bytes.len() as u64);
            Ok(())
        });
        let mut examination = Examination { examiner: *self, found, allowance: &allowance, depth: 0 };
        if let Err(error) = examination.content(place, &mut content) {
            examination.report(Finding::gap(place.clone(), error), 0);
        }
    }
}

impl Examination<'_> {
    /// Examines what came out of a layer of packing.
    pub fn unpacked(&mut self, place: &Place, content: &mut dyn Read) -> io::Result<()> {
        if self.depth == MAX_NESTING {
            return Err(io::Error::other(format!("it is packed more than {MAX_NESTING} layers deep")));
        }
        let allowance = self.allowance;
        let spend = |bytes: u64| {
            allowance.set(allowance.get().checked_sub(bytes).ok_or_else(too_much)?);
            Ok(())
        };
        spend(MEMBER_COST)?;
        self.depth += 1;
        let examined = self.content(place, &mut Watched(content, |bytes: &[u8]| spend(bytes.len() as u64)));
        self.depth -= 1;
        examined
    }

    /// Fails if an archive's directory already shows that its members will pass the limit.
    pub fn expect_unpacked(&self, sizes: &[u64]) -> io::Result<()> {
        let total = sizes.iter().fold(0, |total: u64, size| total.saturating_add(*size).saturating_add(MEMBER_COST));
        if total > self.allowance.get() { Err(too_much()) } else { Ok(()) }
    }

    /// Scans a name, a comment or other text that is no file.
    pub fn text(&mut self, place: &Place, content: &mut dyn Read) -> io::Result<()> {
        self.scan(place, Vec::new(), content)
    }

    pub fn report(&mut self, finding: Finding, line_hash: u64) {
        if !(self.examiner.excuses)(&finding) {
            (self.found)(finding, line_hash);
        }
    }

    fn content(&mut self, place: &Place, content: &mut dyn Read) -> io::Result<()> {
        let mut head = Vec::with_capacity(FIRST_READ);
        // What could be read before an error is still scanned.
        let failure = content.take(stream::WINDOW as u64).read_to_end(&mut head).err();
        let mut nothing_more = io::empty();
        let rest = if head.len() < stream::WINDOW { &mut nothing_more } else { content };
        if let Some(packing) = packing::of(&head).filter(|packing| unpack::confirms(*packing, &head)) {
            unpack::unpack(self, packing, place, &mut io::BufReader::new(head.chain(rest)))?;
        } else {
            self.plain(place, head, rest)?;
        }
        failure.map_or(Ok(()), Err)
    }

    /// Examines bytes as they are. `head` is at most one window of them.
    pub fn plain(&mut self, place: &Place, head: Vec<u8>, rest: &mut dyn Read) -> io::Result<()> {
        let name = place.innermost();
        let is_ours =
            |ours: &str| name.strip_suffix(ours).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'));
        if [CONFIG_NAME, LIST_NAME, ".looselips/config.json"].into_iter().any(is_ours) {
            self.report(Finding::new(Kind::Term, Finding::GUARD_FILE, "the guard's own file".into(), place.clone()), 0);
        }
        let limit = self.examiner.size_limit.filter(|_| size::is_data(name, &head));
        let (mut dump, mut length) = (dumps::Watcher::new(&head), head.len() as u64);
        dump.iter_mut().for_each(|dump| dump.feed(&head));
        let mut rest = Watched(rest, |bytes: &[u8]| {
            dump.iter_mut().for_each(|dump| dump.feed(bytes));
            length += bytes.len() as u64;
            Ok(())
        });
        if !place.members.is_empty() && office::is_text_part(name) {
            self.text(place, &mut office::Text::of(io::BufReader::new(head.chain(rest))))?;
        } else {
            self.scan(place, head, &mut rest)?;
        }
        if let Some((kind, fingerprint)) = dump.and_then(dumps::Watcher::finish) {
            self.report(Finding { fingerprint, ..Finding::new(Kind::Dump, "dump", kind.into(), place.clone()) }, 0);
        }
        if let Some(limit) = limit.filter(|limit| length > *limit) {
            self.report(
                Finding::new(
                    Kind::Size,
                    "size",
                    format!("{length} bytes of data, over the limit of {limit}"),
                    place.clone(),
                ),
                0,
            );
        }
        Ok(())
    }

    fn scan(&mut self, place: &Place, head: Vec<u8>, rest: &mut dyn Read) -> io::Result<()> {
        let scanner = self.examiner.scanner;
        let mut found = |located| self.take(place, located);
        // Random bytes begin with a byte-order mark once in 32,768 times, and are no more text for it.
        if matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) && is_utf16(&head) {
            let mut text = encoding_rs_io::DecodeReaderBytes::new(head.chain(rest));
            return stream::scan(scanner, Vec::new(), &mut text, place.innermost(), &mut found);
        }
        stream::scan(scanner, head, rest, place.innermost(), &mut found)
    }

    fn take(&mut self, place: &Place, Located { hit, line, line_hash }: Located) {
        let place = Place { line: Some(line), ..place.clone() };
        let text = || String::from_utf8_lossy(&hit.value[..hit.value.len().min(200)]).into_owned();
        let (kind, rule, shown, issuer) = match hit.what {
            What::Term => (Kind::Term, "term".into(), String::from_utf8_lossy(&hit.value).into_owned(), None),
            What::Pattern(pattern) => (Kind::Pattern, pattern, text(), None),
            What::Credential { rule, issuer, .. } => (Kind::Credential, rule.into(), mask(&hit.value), issuer),
            What::Undecided(cause) => return self.report(Finding::gap(place, cause), 0),
            What::Packed => {
                let member = place.member(format!("the encoded data at line {line}"));
                // Documents quote the beginnings of encoded archives, so one that breaks off is no gap by that alone.
                if let Err(error) = self.unpacked(&member, &mut &hit.value[..])
                    && (error.kind() == io::ErrorKind::Other || hit.span.len() > stream::WINDOW)
                {
                    self.report(Finding::gap(member, error), 0);
                }
                return;
            }
        };
        let fingerprint = Fingerprint::of(&hit.value);
        let variable = self.examiner.scanner.values.named(&rule).map(|known| known.variable.clone());
        self.report(
            Finding {
                kind,
                rule,
                shown,
                fingerprint,
                place,
                issuer,
                variable,
                position: Default::default(),
                verdict: crate::model::finding::Verdict::Block,
            },
            line_hash,
        );
    }
}

fn too_much() -> io::Error {
    io::Error::other(format!("it unpacks to more than 1 GiB plus {MAX_RATIO} times its size"))
}

fn is_utf16(head: &[u8]) -> bool {
    let unit = if head[0] == 0xff { u16::from_le_bytes } else { u16::from_be_bytes };
    let units = head.as_chunks().0.iter().take(2048).map(|pair| unit(*pair));
    char::decode_utf16(units).filter_map(Result::err).count() <= 1
}

/// Shows what is read to a function, which may stop the reading.
struct Watched<'r, F>(&'r mut dyn Read, F);

impl<F: FnMut(&[u8]) -> io::Result<()>> Read for Watched<'_, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1(&buffer[..read]).map(|()| read)
    }
}
