//! Where each thread's latest records are.

use super::index::IdHash;
use crate::limits::WRITERS;
use foldhash::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::num::NonZero;
use thread_model::{LineNumber, Record, Snapshot, ThreadField, Writer};

/// Tells the writers of one log apart, without the cost of a [`Writer`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct WriterKey(NonZero<u64>);

impl WriterKey {
    #[inline]
    pub(super) fn of(record: &Record<'_>) -> Option<Self> {
        let key = match record.prefix.thread_kind {
            ThreadField::Pid => return None,
            ThreadField::Decimal | ThreadField::Hex => record.thread_number()?,
            ThreadField::Name => hash_name(record.text.get(record.prefix.thread.clone())?),
        };
        Self::of_number(key)
    }

    #[inline]
    pub(super) fn of_number(number: u64) -> Option<Self> {
        NonZero::new(number).map(Self)
    }

    /// What a log may call the threads of a dump.
    pub(super) fn in_dump(dump: &Snapshot<'_>) -> impl Iterator<Item = Self> {
        dump.threads.iter().flat_map(|thread| {
            let name = thread.name.as_ref().map(|name| hash_name(name.as_bytes()));
            let numbers = [thread.tid.map(|tid| tid.0), thread.handle.map(|handle| handle.0), name];
            numbers.into_iter().flatten().filter_map(Self::of_number)
        })
    }

    pub(super) fn of_writer(writer: &Writer) -> Option<Self> {
        let key = match writer {
            Writer::Tid(tid) => tid.0,
            Writer::Handle(address) => address.0,
            Writer::Name(name) => hash_name(name.as_bytes()),
        };
        Self::of_number(key)
    }

    #[inline]
    pub(super) fn id_hash(self) -> IdHash {
        IdHash::of_number(self.0.get())
    }

    /// What its records hold, in a log whose thread field is decimal.
    pub(super) fn needle(self) -> String {
        self.0.to_string()
    }
}

fn hash_name(name: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(name)
}

/// Where a record is in its source.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) offset: u64,
    pub(super) line: LineNumber,
}

/// How many records of each writer are kept.
pub(super) const RECENT: usize = 4;

/// One writer's records.
#[derive(Default)]
pub(super) struct Trail {
    pub(super) first_line: LineNumber,
    pub(super) records: u64,
    /// A ring, in which `records` points at the oldest.
    ring: [Place; RECENT],
}

impl Trail {
    /// Its latest records, in no order.
    pub(super) fn recent(&self) -> &[Place] {
        &self.ring[..self.records.min(RECENT as u64) as usize]
    }

    fn last_line(&self) -> LineNumber {
        self.ring[(self.records - 1) as usize % RECENT].line
    }
}

/// The trails, in the order in which their writers first wrote. Most writers are short-lived, so
/// the trails in use lie together at the end, and only the small index is reached at random.
#[derive(Default)]
pub(super) struct Writers {
    index: HashMap<WriterKey, u32>,
    trails: Vec<(WriterKey, Trail)>,
}

impl Writers {
    #[inline]
    pub(super) fn add(&mut self, writer: WriterKey, place: Place, kept: &HashSet<WriterKey>) {
        let at = *self.index.entry(writer).or_insert_with(|| {
            self.trails.push((writer, Trail { first_line: place.line, ..Trail::default() }));
            self.trails.len() as u32 - 1
        });
        let (_, trail) = &mut self.trails[at as usize];
        trail.ring[trail.records as usize % RECENT] = place;
        trail.records += 1;
        if self.trails.len() >= 2 * WRITERS + kept.len() {
            self.keep_latest(kept);
        }
    }

    /// The latest writers and those that must be `kept`, in the order in which they first wrote.
    pub(super) fn into_trails(
        mut self,
        kept: &HashSet<WriterKey>,
    ) -> impl Iterator<Item = Trail> + use<> {
        self.keep_latest(kept);
        self.trails.into_iter().map(|(_, trail)| trail)
    }

    #[cold]
    fn keep_latest(&mut self, kept: &HashSet<WriterKey>) {
        let Some(excess @ 1..) = self.trails.len().checked_sub(WRITERS) else { return };
        let mut lines: Vec<_> = self.trails.iter().map(|(_, trail)| trail.last_line()).collect();
        let oldest = *lines.select_nth_unstable(excess).1;
        self.trails.retain(|(writer, trail)| trail.last_line() >= oldest || kept.contains(writer));
        self.index.clear();
        self.index.extend(self.trails.iter().map(|(writer, _)| *writer).zip(0..));
    }
}
