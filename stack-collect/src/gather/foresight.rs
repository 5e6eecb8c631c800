//! Guesses during the first pass what the later ones will seek, so that they have little to read.
//!
//! The guess tells a [sieve](super::skim) what to watch for, and a stream which blocks to keep. A
//! wrong one costs time, and changes no answer.

use super::index::{Budget, Indexed};
use super::lean;
use super::ledger::Wanted;
use super::plan::Plan;
use super::sought::{Sought, Subject};
use super::writers::WriterKey;
use crate::blocks::Block;
use thread_model::QueryId;

#[derive(Default)]
pub(super) struct Foresight {
    /// The threads that worked on each query, in the order in which they were seen.
    threads: Vec<(QueryId, WriterKey)>,
    /// The blocks that are held, by their place in the index, and how many of them were looked at.
    held: Vec<usize>,
    looked_at: usize,
    /// Set once too much is wanted for a guess to be of use.
    gave_up: bool,
}

const MAX_THREADS: usize = 1024;

impl Foresight {
    /// The `queries`, and then their threads.
    pub(super) fn subjects(&self, queries: &Wanted) -> impl Iterator<Item = Subject> {
        let mut ids: Vec<_> = queries.ids().collect();
        ids.sort_unstable();
        let threads = self.threads.iter().filter(|(id, _)| queries.has(*id));
        ids.into_iter().map(Subject::Query).chain(threads.map(|(_, key)| Subject::Thread(*key)))
    }

    /// Learns which threads work on `queries` in `block`, whose entry is `indexed`. Returns
    /// whether it had to be searched.
    pub(super) fn look(&mut self, block: &Block<'_>, indexed: &Indexed, queries: &Wanted) -> bool {
        let ids = queries.ids().map(Subject::Query);
        let present: Vec<_> = ids.filter(|it| indexed.mentions.may_hold(it.hashed())).collect();
        if present.is_empty() {
            return false;
        }
        let finds =
            block.with_bytes(|bytes| Sought::new(present.clone()).find_in(bytes, 0, &present));
        for event in finds.unwrap_or_default().events {
            let pair = lean::holder(&event).map(|key| (event.id.query(), key));
            let is_new =
                |pair: &_| self.threads.len() < MAX_THREADS && !self.threads.contains(pair);
            self.threads.extend(pair.filter(is_new));
        }
        true
    }

    /// Keeps the bytes of a stream's `block`, the last in `index`, if there is room. Room is made at
    /// the cost of older blocks that are not likely to be needed for `queries`.
    pub(super) fn hold(
        &mut self,
        block: &Block<'_>,
        index: &mut [Indexed],
        plan: &Plan<'_>,
        queries: impl FnOnce() -> Option<Wanted>,
    ) {
        let budget = &plan.cache;
        if !budget.spend(block.len) {
            if !self.gave_up {
                let before = self.held.len();
                if let Some(queries) = queries() {
                    self.release(index, plan.sizes.recent, budget, &queries);
                }
                self.gave_up = self.held.len() == before && self.looked_at > 0;
            }
            if !budget.spend(block.len) {
                return;
            }
        }
        self.held.push(index.len() - 1);
        index[index.len() - 1].bytes = block.held();
    }

    /// Lets go of the blocks that `queries` are not likely to need, but for the last `recent` bytes.
    pub(super) fn release(
        &mut self,
        index: &mut [Indexed],
        recent: u64,
        budget: &Budget,
        queries: &Wanted,
    ) {
        let end = index.last().map_or(0, |last| last.offset + last.len as u64);
        let old = self.held.partition_point(|at| index[*at].offset + recent < end);
        self.threads.retain(|(id, _)| queries.has(*id));
        for nth in self.looked_at..old {
            let indexed = &index[self.held[nth]];
            if let Some(bytes) = &indexed.bytes {
                self.look(&Block::read(indexed.offset, bytes.clone()), indexed, queries);
            }
        }
        let subjects: Vec<_> = self.subjects(queries).map(Subject::hashed).collect();
        let recent = self.held.split_off(old);
        self.held.retain(|at| {
            let block = &mut index[*at];
            let needed = subjects.iter().any(|it| block.mentions.may_hold(*it));
            if !needed {
                block.bytes = None;
                budget.refund(block.len);
            }
            needed
        });
        self.looked_at = self.held.len();
        self.held.extend(recent);
    }
}
