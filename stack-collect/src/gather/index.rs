//! What the first pass notes of each block, so that the second reads only those that it needs.

use super::sought::Subject;
use impala_log::events::ID_BYTES;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use thread_model::{LineNumber, QueryId};

/// A block that has records.
pub(super) struct Indexed {
    pub(super) offset: u64,
    pub(super) len: usize,
    pub(super) lines: Range<LineNumber>,
    pub(super) mentions: Mentions,
    /// Its bytes, if they came from a stream and there was room: it spares decompressing again.
    pub(super) bytes: Option<Arc<Vec<u8>>>,
}

/// The queries that a block mentions; in a [lean](super::lean) read, its writers too.
pub(super) enum Mentions {
    None,
    Among(Box<IdFilter>),
    /// It was skimmed.
    AnyBut(Lacking),
    /// There was no room for a filter.
    Any,
}

/// What a block was searched for in vain.
pub(super) struct Lacking {
    pub(super) sought: Arc<[Subject]>,
    /// A bit for each of them that it does hold.
    pub(super) found: u64,
}

impl Mentions {
    /// `hash` is that of `subject`.
    pub(super) fn may_hold(&self, (subject, hash): (Subject, IdHash)) -> bool {
        match self {
            Self::None => false,
            Self::Among(filter) => filter.may_hold(hash),
            Self::AnyBut(Lacking { sought, found }) => {
                sought.iter().position(|it| *it == subject).is_none_or(|nth| found >> nth & 1 == 1)
            }
            Self::Any => true,
        }
    }
}

/// A Bloom filter with all the bits of an id in one word. With the 400 queries and threads of a busy
/// block, it errs on one in 300.
pub(super) struct IdFilter([u64; WORDS]);

const WORDS: usize = 128;

/// A hash of an id as logs print it, so that a record need not be parsed for it. Two ids may
/// share one.
#[derive(Clone, Copy)]
pub(super) struct IdHash(u64);

impl IdHash {
    #[inline]
    pub(super) fn of(id: QueryId) -> Self {
        // Each hex digit goes to a byte of its own, where `a` to `f` end in 1 to 6.
        let printed = |digits: u32| {
            const ONES: u64 = 0x0101_0101_0101_0101;
            let bytes = (u64::from(digits) | u64::from(digits) << 16) & 0x0000_ffff_0000_ffff;
            let bytes = (bytes | bytes << 8) & 0x00ff_00ff_00ff_00ff;
            let bytes = (bytes | bytes << 4) & (15 * ONES);
            bytes - 9 * ((bytes + 6 * ONES) >> 4 & ONES)
        };
        Self::of_words(printed((id.hi >> 32) as u32), printed(id.hi as u32))
    }

    /// Only the first half counts, which a query shares with its instances.
    #[inline(always)]
    pub(super) fn of_printed(id: &[u8; ID_BYTES]) -> Self {
        let word = |at: usize| id[at..].first_chunk().map_or(0, |it| u64::from_be_bytes(*it));
        Self::of_words(word(0), word(8))
    }

    /// Of each byte only the low half counts.
    #[inline(always)]
    fn of_words(first: u64, second: u64) -> Self {
        const LOW: u64 = 0x0f0f_0f0f_0f0f_0f0f;
        Self(((first & LOW) << 4 | second & LOW).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    #[inline]
    pub(super) fn of_number(mut number: u64) -> Self {
        let mut digits = [0; 8];
        for digit in digits.iter_mut().rev() {
            (*digit, number) = ((number % 10) as u8, number / 10);
        }
        Self::of_digits(u64::from_be_bytes(digits))
    }

    /// From the last eight decimal digits of a number.
    #[inline(always)]
    pub(super) fn of_digits(digits: u64) -> Self {
        Self::of_words(0, digits)
    }

    /// A word of a filter, and four bits in it.
    #[inline(always)]
    fn bits(self) -> (usize, u64) {
        let bits =
            [33, 39, 45, 51].iter().fold(0, |bits, shift| bits | 1 << (self.0 >> shift & 63));
        ((self.0 >> 57) as usize, bits)
    }
}

impl IdFilter {
    pub(super) fn new() -> Box<Self> {
        Box::new(Self([0; WORDS]))
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, hash: IdHash) {
        let (word, bits) = hash.bits();
        self.0[word] |= bits;
    }

    pub(super) fn may_hold(&self, hash: IdHash) -> bool {
        let (word, bits) = hash.bits();
        self.0[word] & bits == bits
    }
}

/// Memory that all sources share. Running out costs time in the second pass, and changes no answer.
pub(super) struct Budget(AtomicUsize);

impl Budget {
    pub(super) fn new(bytes: usize) -> Self {
        Self(AtomicUsize::new(bytes))
    }

    pub(super) fn refund(&self, bytes: usize) {
        self.0.fetch_add(bytes, Relaxed);
    }

    pub(super) fn spend(&self, bytes: usize) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok()
    }
}
