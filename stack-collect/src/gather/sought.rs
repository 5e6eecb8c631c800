//! What a later pass looks for in the blocks.

use super::index::IdHash;
use super::writers::WriterKey;
use crate::route::{Part, Router};
use crate::sweep::{Hit, Needles, query_needle};
use foldhash::HashSet;
use impala_log::{events, next_boundary};
use thread_model::{Excerpt, LineNumber, QueryEvent, QueryId, Record, ThreadField};

/// Something whose records are sought.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Query(QueryId),
    Thread(WriterKey),
}

impl Subject {
    pub(super) fn hashed(self) -> (Self, IdHash) {
        match self {
            Self::Query(id) => (self, IdHash::of(id)),
            Self::Thread(key) => (self, key.id_hash()),
        }
    }

    /// What its records hold, in a log whose thread field is [decimal](has_decimal_tids).
    pub(super) fn needle(self) -> String {
        match self {
            Self::Query(id) => query_needle(id),
            Self::Thread(key) => key.needle(),
        }
    }

    /// Whether this hit of its [needle](Self::needle) may name it.
    pub(super) fn may_be(self, hit: Hit) -> bool {
        hit.alone || matches!(self, Self::Query(_))
    }
}

/// The events of some queries, and the records of some threads.
pub(super) struct Sought {
    pub(super) subjects: Vec<(Subject, IdHash)>,
    set: HashSet<Subject>,
}

/// What was found of them.
#[derive(Default)]
pub(super) struct Finds {
    pub(super) events: Vec<QueryEvent>,
    pub(super) of_threads: Vec<(WriterKey, Excerpt)>,
}

impl Sought {
    pub(super) fn new(subjects: impl IntoIterator<Item = Subject>) -> Self {
        let set: HashSet<_> = subjects.into_iter().collect();
        let subjects: Vec<_> = set.iter().map(|it| it.hashed()).collect();
        Self { subjects, set }
    }

    /// `present` are those that `block` may hold. Past [`Needles::MAX`], the list may end early.
    pub(super) fn find_in(&self, block: &[u8], line: LineNumber, present: &[Subject]) -> Finds {
        let mut finds = Finds::default();
        let has_threads = present.iter().any(|it| matches!(it, Subject::Thread(_)));
        let needles = Needles::several(present.iter().map(|it| it.needle()));
        match needles.filter(|_| !has_threads || has_decimal_tids(block)) {
            Some(needles) => {
                let counts = |needle: usize, hit| present[needle].may_be(hit);
                needles.records(block, line, counts, |record| self.take(&record, &mut finds));
            }
            None => {
                Router::forgetful().route(block, line, &mut |part| {
                    if let Part::Record(record, _) = part {
                        self.take(record, &mut finds);
                    }
                });
            }
        }
        finds
    }

    fn take(&self, record: &Record<'_>, finds: &mut Finds) {
        let is_sought = |subject| self.set.contains(&subject);
        if events::query_id(record).is_some_and(|id| is_sought(Subject::Query(id.query()))) {
            finds.events.extend(events::query_event(record));
        }
        let writer = WriterKey::of(record).filter(|writer| is_sought(Subject::Thread(*writer)));
        finds.of_threads.extend(writer.map(|writer| (writer, record.excerpt())));
    }
}

pub(super) fn has_decimal_tids(block: &[u8]) -> bool {
    let first = next_boundary(block, 0).and_then(|at| impala_log::record(&block[at..], 0));
    first.is_some_and(|record| record.prefix.thread_kind == ThreadField::Decimal)
}
