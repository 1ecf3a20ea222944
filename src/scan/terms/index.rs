//! Finds any of a million terms in one pass. The index is a flat run of bytes, so that a cached one is used as it
//! lies on disk, and a small call touches only a few of its pages.
//!
//! Layout: a header of `u32`s, a bitmap, the first entry of each bucket, the offset of each entry, the entries.
//! An entry is its key's length, its key (the term's skeleton) and the term.

use std::cell::RefCell;
use std::ops::Range;

use super::form;
use super::skeleton::Skeleton;
use crate::scan::{Hit, What};
use crate::sys::bytes::Storage;

pub struct Index {
    storage: Storage,
    start: usize,
    header: Header,
}

#[derive(Clone, Copy)]
struct Header {
    /// A bit for each of [`GRAMS`] that some term uses.
    grams_used: usize,
    bitmap_bits: usize,
    bucket_bits: usize,
    entries: usize,
    /// The last entries have no skeleton to speak of, as in "C++", and are looked for as they are.
    literals: usize,
    length: usize,
}

/// A key is filed under its first 8, 4 or 2 bytes, whichever is the most it has.
const GRAMS: [usize; 3] = [8, 4, 2];
/// Up to this many terms, one vectorised search for each is quicker than hashing every position.
const FEW: usize = 24;
const HEADER: usize = 6 * 4;

impl Index {
    pub fn build<'t>(terms: impl Iterator<Item = &'t str>) -> anyhow::Result<Vec<u8>> {
        let (mut skeleton, mut keys, mut entries, mut grams_used) = (Skeleton::default(), Vec::new(), Vec::new(), 0);
        for term in terms {
            let start = keys.len();
            form::push_key(term, &mut skeleton, &mut keys);
            let hash = GRAMS.iter().position(|gram| keys.len() - start >= *gram).map(|class| {
                grams_used |= 1 << class;
                let mut first = [0; 8];
                first[..GRAMS[class]].copy_from_slice(&keys[start..][..GRAMS[class]]);
                hash(first, GRAMS[class])
            });
            entries.push((hash, start..keys.len(), term));
        }
        let bucket_bits = entries.len().max(2).ilog2() as usize;
        let bucket_of = |hash: Option<u64>| hash.map_or(usize::MAX, |hash| (hash >> (64 - bucket_bits)) as usize);
        entries.sort_unstable_by_key(|(hash, key, term)| (bucket_of(*hash), &keys[key.clone()], *term));
        entries.dedup_by_key(|(_, _, term)| *term);

        let bitmap_bits = (bucket_bits + 6).max(16);
        let mut bitmap = vec![0u8; 1 << (bitmap_bits - 3)];
        let (mut buckets, mut offsets, mut records) = (Vec::new(), vec![0], Vec::new());
        for (number, (hash, key, term)) in entries.iter().enumerate() {
            if let Some(bit) = hash.map(|hash| (hash >> (64 - bitmap_bits)) as usize) {
                bitmap[bit / 8] |= 1 << (bit % 8);
            }
            buckets.resize(buckets.len().max(bucket_of(*hash).min(1 << bucket_bits) + 1), number);
            records.extend((key.len() as u32).to_le_bytes().iter().chain(&keys[key.clone()]).chain(term.as_bytes()));
            offsets.push(records.len());
        }
        buckets.resize((1 << bucket_bits) + 1, entries.len());
        let literals = entries.len() - buckets[1 << bucket_bits];
        let length = HEADER + bitmap.len() + 4 * (buckets.len() + offsets.len()) + records.len();
        anyhow::ensure!(length <= u32::MAX as usize, "the private terms come to more than 4 GB");
        let words = |numbers: &[usize]| numbers.iter().flat_map(|n| (*n as u32).to_le_bytes()).collect::<Vec<_>>();
        let header = [grams_used, bitmap_bits, bucket_bits, entries.len(), literals, length];
        Ok([words(&header), bitmap, words(&buckets), words(&offsets), records].concat())
    }

    /// The index that [`Index::build`] wrote at `start`, unless it has been cut short.
    pub fn open(storage: Storage, start: usize) -> Option<Self> {
        let bytes = (*storage).as_ref().get(start..).filter(|bytes| bytes.len() >= HEADER)?;
        let [grams_used, bitmap_bits, bucket_bits, entries, literals, length] = std::array::from_fn(|n| word(bytes, n));
        let header = Header { grams_used, bitmap_bits, bucket_bits, entries, literals, length };
        (header.length == bytes.len()).then_some(Self { storage, start, header })
    }

    pub fn is_empty(&self) -> bool {
        self.header.entries == 0
    }

    pub(in crate::scan) fn find(&self, text: &[u8], hits: &mut Vec<Hit>) {
        thread_local!(static SKELETON: RefCell<Skeleton> = RefCell::default());
        let view = View::of(&(*self.storage).as_ref()[self.start..], self.header);
        let mut report = |span: Option<Range<usize>>, term: &[u8]| {
            hits.extend(span.map(|span| Hit { span, what: What::Term, value: term.to_vec() }));
        };
        SKELETON.with_borrow_mut(|skeleton| {
            skeleton.fill(text);
            let keyed = self.header.entries - self.header.literals;
            if keyed <= FEW && text.len() > 1024 {
                for (key, term) in (0..keyed).map(|number| view.entry(number)) {
                    let (finder, mut from) = (memchr::memmem::Finder::new(key), 0);
                    while let Some(at) = finder.find(&skeleton.bytes()[from..]).map(|at| from + at) {
                        report(form::term_at(text, skeleton, at..at + key.len(), term), term);
                        from = at + 1;
                    }
                }
                return;
            }
            for (_, gram) in GRAMS.iter().enumerate().filter(|(class, _)| self.header.grams_used >> class & 1 == 1) {
                view.find_keys(skeleton, *gram, &mut |key, term| {
                    report(form::term_at(text, skeleton, key, term), term)
                });
            }
        });
        for number in self.header.entries - self.header.literals..self.header.entries {
            let term = view.entry(number).1;
            memchr::memmem::find_iter(text, term)
                .for_each(|at| report(form::whole_word(text, at..at + term.len()), term));
        }
    }
}

struct View<'i> {
    header: Header,
    bitmap: &'i [u8],
    buckets: &'i [u8],
    offsets: &'i [u8],
    records: &'i [u8],
}

impl<'i> View<'i> {
    fn of(bytes: &'i [u8], header: Header) -> Self {
        let (bitmap, rest) = bytes[HEADER..].split_at(1 << (header.bitmap_bits - 3));
        let (buckets, rest) = rest.split_at(4 * ((1 << header.bucket_bits) + 1));
        let (offsets, records) = rest.split_at(4 * (header.entries + 1));
        Self { header, bitmap, buckets, offsets, records }
    }

    fn entry(&self, number: usize) -> (&'i [u8], &'i [u8]) {
        let record = &self.records[word(self.offsets, number)..word(self.offsets, number + 1)];
        record[4..].split_at(word(record, 0))
    }

    fn find_keys(&self, skeleton: &Skeleton, gram: usize, found: &mut dyn FnMut(Range<usize>, &[u8])) {
        let shift = 64 - self.header.bitmap_bits;
        for (at, first) in skeleton.padded().array_windows::<8>().enumerate() {
            let hash = hash(*first, gram);
            let bit = (hash >> shift) as usize;
            if self.bitmap[bit / 8] >> (bit % 8) & 1 == 1 {
                let bucket = (hash >> (64 - self.header.bucket_bits)) as usize;
                self.find_in_bucket(bucket, &skeleton.bytes()[at..], gram, &mut |len, term| found(at..at + len, term));
            }
        }
    }

    /// Reports each key that `rest` begins with. Account numbers share their first bytes by the thousand, so this
    /// is a binary search, repeated on ever shorter beginnings of `rest`.
    #[inline(never)]
    fn find_in_bucket(&self, bucket: usize, mut rest: &[u8], gram: usize, found: &mut dyn FnMut(usize, &[u8])) {
        let (first, mut end) = (word(self.buckets, bucket), word(self.buckets, bucket + 1));
        while rest.len() >= gram {
            let mut low = first;
            while low < end {
                let middle = low.midpoint(end);
                if self.entry(middle).0 <= rest { low = middle + 1 } else { end = middle }
            }
            if end == first {
                return;
            }
            end -= 1;
            let (key, term) = self.entry(end);
            let shared = key.iter().zip(rest).take_while(|(a, b)| a == b).count();
            if shared == key.len() && GRAMS.iter().find(|gram| shared >= **gram) == Some(&gram) {
                found(shared, term);
            }
            rest = &rest[..shared];
        }
    }
}

#[inline(always)]
fn hash(first: [u8; 8], gram: usize) -> u64 {
    (u64::from_le_bytes(first) & (u64::MAX >> (64 - 8 * gram))).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn word(bytes: &[u8], number: usize) -> usize {
    u32::from_le_bytes(bytes.as_chunks().0[number]) as usize
}
