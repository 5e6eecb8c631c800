//! Passes over the blocks of a large log that have nothing to say about one query.
//!
//! Even a [glance](super::glance) at every record costs twice as much as searching the bytes. So
//! when only matching queries are asked for, a block is scanned only if it holds the text sought, or
//! a sign of a dump, a restart or a crash. Of the others, just the first and last record are read.
//! The same search notes which blocks lack what a later pass [will seek](super::foresight).

use super::index::Lacking;
use super::plan::{Plan, Target};
use super::sought::{Subject, has_decimal_tids};
use crate::sweep::Needles;
use std::sync::Arc;
use thread_model::{Happening, LineNumber};

/// A fatal record, dumps, headers, start-up lines, and the banners of signals. The search goes by
/// the last bytes of each.
const SIGNS: [&str; 14] = [
    "\nF",
    " nid=",
    "Full thread dump",
    "adlock",
    "(LWP ",
    "\nTID ",
    "frame #0",
    "Found b",
    "Log file cr",
    "init.cc",
    "*** A",
    "*** S",
    "Caught sig",
    "A fatal",
];

const SAMPLE_BYTES: usize = 64 << 10;

/// More would make the search slow.
const MAX_WATCHED: usize = 10;

pub(super) struct Sieve {
    /// The signs, then the clue, then one for each that is watched.
    needles: Needles,
    /// Bytes that the text sought must hold.
    clue: Vec<u8>,
    watched: Arc<[Subject]>,
    sample: Arc<[u8]>,
}

impl Sieve {
    /// `sample` is some of the log, which shows what it is full of.
    pub(super) fn new(target: &Target<'_>, sample: &[u8]) -> Option<Self> {
        let clue = match target {
            Target::Id(id) => Subject::Query(*id).needle().into_bytes(),
            Target::Sql(sql) => rarest(&sql.clues().collect::<Vec<_>>(), sample)?.to_vec(),
            _ => return None,
        };
        Self::with(clue, Arc::default(), sample[sample.len().saturating_sub(SAMPLE_BYTES)..].into())
    }

    /// A sieve that watches for the first few of `subjects`, if this one does not.
    pub(super) fn watching(&self, subjects: impl Iterator<Item = Subject>) -> Option<Self> {
        let watched: Arc<[_]> = subjects.take(MAX_WATCHED).collect();
        (watched != self.watched)
            .then(|| Self::with(self.clue.clone(), watched, self.sample.clone()))?
    }

    fn with(clue: Vec<u8>, watched: Arc<[Subject]>, sample: Arc<[u8]>) -> Option<Self> {
        let signs = SIGNS.iter().map(|sign| sign.as_bytes().to_vec()).chain([clue.clone()]);
        let needles = Needles::several(signs.chain(watched.iter().map(|it| it.needle().into())))?;

        Some(Self { needles: needles.tuned_to(&sample), clue, watched, sample })
    }

    /// The lines of `block` and what it lacks, unless it must be scanned.
    pub(super) fn passes(&self, block: &[u8], plan: &Plan<'_>) -> Option<(LineNumber, Lacking)> {
        let (mut caught, mut found, mut searched) = (false, 0, 0);
        let lines = self.needles.find(block, |hit| {
            let (text, Some(needle)) = (&block[hit.offset..], hit.needle) else {
                return caught = true;
            };
            match (SIGNS.get(needle), needle.checked_sub(SIGNS.len() + 1)) {
                (Some(&"\nF"), _) => caught |= matches!(text, [_, b'F', b'0'..=b'9', ..]),
                (Some(sign), _) => caught |= text.starts_with(sign.as_bytes()),
                (_, Some(nth)) => found |= u64::from(self.watched[nth].may_be(hit)) << nth,
                _ => match &plan.target {
                    Target::Sql(_) if caught || hit.offset < searched => {}
                    Target::Sql(sql) => (caught, searched) = sql.may_be_at(block, hit.offset),
                    _ => caught = true,
                },
            }
        });
        (!caught).then(|| {
            let found = if has_decimal_tids(block) { found } else { u64::MAX };
            (lines, Lacking { sought: Arc::clone(&self.watched), found })
        })
    }
}

/// The one of `clues` that `sample` has least often; of equals, that with the fewest common bytes.
fn rarest<'a>(clues: &[&'a [u8]], sample: &[u8]) -> Option<&'a [u8]> {
    let mut counts = vec![0; clues.len().min(Needles::MAX)];
    Needles::several(&clues[..counts.len()])?
        .find(sample, |hit| hit.needle.into_iter().for_each(|nth| counts[nth] += 1));
    let is_common = |byte: &&u8| b"etaoinsr_0".contains(&byte.to_ascii_lowercase());
    let cost = |(clue, count): &(&&[u8], u32)| (*count, clue.iter().filter(is_common).count());
    clues.iter().zip(counts).min_by_key(cost).map(|(clue, _)| *clue)
}

/// Whether a [`Sieve`] catches every event of this kind.
pub(super) fn is_caught(happening: &Happening) -> bool {
    matches!(
        happening,
        Happening::Started { .. }
            | Happening::Crashed(_)
            | Happening::Terminated(_)
            | Happening::DeadlockAbort
    )
}
