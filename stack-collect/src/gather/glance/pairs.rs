//! Leaves out the queries and instances that begin and end within one block, as most do.
//!
//! An error here can only make something seem unfinished, which the second pass then puts right.

use crate::gather::ledger::Role;
use crate::gather::scan::Mark;
use impala_log::events::ID_BYTES;
use std::hash::BuildHasher;
use thread_model::QueryId;

/// A record that opens or closes something, and its id as printed.
pub(super) type Bound<'block> = (Role, &'block [u8; ID_BYTES]);

/// It is used again for each block.
pub(super) struct Pairs {
    /// Hashes of ids, with two flags in their low bits. An id that loses its slot is not paired.
    slots: Box<[u64; SLOTS]>,
    /// It differs for each block, so that the slots need no clearing.
    seed: u64,
}

const SLOTS: usize = 4096;

const ENDS_HERE: u64 = 1;
/// The ledger need hear no more of it.
const SETTLED: u64 = 2;

impl Default for Pairs {
    fn default() -> Self {
        Self { slots: Box::new([0; SLOTS]), seed: 0 }
    }
}

impl Pairs {
    /// The marks that the ledger needs: those that go before the block's others, and those after
    /// them. Unless `opens` are `complete`, the ledger hears of every end.
    #[inline(always)]
    pub(super) fn unpaired<'block>(
        &mut self,
        opens: impl Iterator<Item = Bound<'block>>,
        closes: impl Iterator<Item = Bound<'block>>,
        complete: bool,
    ) -> (Vec<Mark>, Vec<Mark>) {
        self.seed += 1;
        let hasher = foldhash::fast::FixedState::with_seed(self.seed);
        let place = |bound| place(&hasher, bound);
        let mut ends = Vec::with_capacity(closes.size_hint().0);
        for close in closes {
            let (slot, key) = place(close);
            self.slots[slot] = key | ENDS_HERE;
            ends.push((close, slot, key));
        }
        let (mut before, mut after) = (Vec::with_capacity(256), Vec::with_capacity(64));
        for open in opens {
            let (slot, key) = place(open);
            let slot = &mut self.slots[slot];
            if *slot & !(ENDS_HERE | SETTLED) == key {
                *slot |= SETTLED * u64::from(complete & (open.0 != Role::Underway));
            } else {
                *slot = key;
                before.extend(mark(open));
            }
        }
        for (close, slot, key) in ends {
            let settled = key | ENDS_HERE | SETTLED;
            if self.slots[slot] != settled {
                after.extend(mark(close));
                // A query has two records of its end.
                if self.slots[slot] == key | ENDS_HERE {
                    self.slots[slot] = settled;
                }
            }
        }
        (before, after)
    }
}

#[inline(always)]
fn place(hasher: &impl BuildHasher, (role, id): Bound<'_>) -> (usize, u64) {
    let half = |at: usize| id[at..].first_chunk().map_or(0, |half| u128::from_le_bytes(*half));
    // The first instance has the id of its query.
    let of_instance = matches!(role, Role::InstanceStarted | Role::InstanceCompleted);
    let hash = hasher.hash_one((half(0), half(ID_BYTES - 16))) ^ u64::from(of_instance) << 63;
    ((hash >> 52) as usize, hash & !(ENDS_HERE | SETTLED))
}

#[inline(never)]
fn mark((role, id): Bound<'_>) -> Option<Mark> {
    Some(Mark::Query(QueryId::from_prefix(id)?.0, role))
}
