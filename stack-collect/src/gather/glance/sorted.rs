//! Sorts the lines of a block by the forms that they fit.
//!
//! Each loop here is short, and has no branch that depends on the kind of a record: in a busy log
//! the processor could not foresee it.

use super::forms::{Chore, Form, FormId, Forms, Head, NO_FORM};
use crate::gather::index::{IdFilter, IdHash};
use crate::sweep::LineStarts;
use fearless_simd::{Level, Simd, dispatch};
use impala_log::MIN_CUT_BYTES;
use std::ops::Range;

/// A line of a block, counted from 0.
pub(super) type Row = u32;

/// It is used again for each block.
#[derive(Default)]
pub(super) struct Sorted {
    starts: LineStarts,
    /// The form of each row.
    fits: Vec<FormId>,
    /// A list for each [`Chore`], each with room for all rows, and where each list is.
    entries: Vec<Entry>,
    lists: [Range<usize>; Chore::COUNT],
}

#[derive(Clone, Copy, Default)]
struct Entry {
    offset: u32,
    row: u16,
    form: FormId,
}

/// A block with more is left to the parser. Its records are not the usual ones.
const MAX_BYTES: usize = 2 << 20;
const MAX_ROWS: usize = u16::MAX as usize;

impl Sorted {
    /// Sorts `block`, and returns the ids of the records that fit a form; with `threads`, their
    /// writers too. The first row, the last rows and any long ones fit none.
    pub(super) fn sort(
        &mut self,
        block: &[u8],
        forms: &Forms,
        threads: bool,
    ) -> Option<Box<IdFilter>> {
        (block.len() <= MAX_BYTES).then_some(())?;
        let level = Level::new();
        self.starts.find(block);
        let starts = Some(self.starts.all()).filter(|starts| starts.len() <= MAX_ROWS)?;
        self.fits.clear();
        self.fits.resize(starts.len(), NO_FORM);
        dispatch!(level, simd => guess(simd, block, forms, &starts[1..], &mut self.fits[1..]));
        let lengths = || starts.iter().zip(&starts[1..]).map(|(start, end)| end - start);
        let is_long = |length: u32| length >= MIN_CUT_BYTES as u32;
        if is_long(lengths().fold(0, u32::max)) {
            let long = self.fits.iter_mut().zip(lengths()).filter(|(_, length)| is_long(*length));
            long.for_each(|(fit, _)| *fit = NO_FORM);
        }
        let (rows, mut ids) = (starts.len(), IdFilter::new());
        self.entries.resize(self.entries.len().max(rows * Chore::COUNT), Entry::default());
        self.lists = std::array::from_fn(|nth| nth * rows..nth * rows);
        match threads {
            true => dispatch!(level, simd => self.confirm::<_, true>(simd, block, forms, &mut ids)),
            false => {
                dispatch!(level, simd => self.confirm::<_, false>(simd, block, forms, &mut ids))
            }
        }
        Some(ids)
    }

    #[inline(always)]
    fn confirm<S: Simd, const THREADS: bool>(
        &mut self,
        simd: S,
        block: &[u8],
        forms: &Forms,
        ids: &mut IdFilter,
    ) {
        let (starts, entries, forms) = (self.starts.all(), &mut self.entries[..], forms.all());
        let mut ends = self.lists.clone().map(|list| list.end);
        for (row, (fit, &offset)) in self.fits.iter_mut().zip(starts).enumerate() {
            let mut chore = Chore::Parse;
            while let Some(form) = forms.get(usize::from(*fit)) {
                if let Some(head) = block.get(offset as usize..).and_then(<[u8]>::first_chunk)
                    && form.fits(simd, head)
                    && !is_void(form, head)
                {
                    ids.insert(IdHash::of_printed(form.id(head)));
                    if THREADS {
                        ids.insert(form.thread_hash(head));
                    }
                    chore = form.chore;
                    break;
                }
                *fit = form.next;
            }
            entries[ends[chore as usize]] = Entry { offset, row: row as u16, form: *fit };
            ends[chore as usize] += 1;
        }
        self.lists.iter_mut().zip(ends).for_each(|(list, end)| list.end = end);
    }

    pub(super) fn rows(&self) -> Row {
        self.fits.len() as Row
    }

    /// Where each row starts.
    #[inline(always)]
    pub(super) fn starts(&self) -> &[u32] {
        self.starts.all()
    }

    #[inline(always)]
    pub(super) fn fit(&self, row: Row) -> FormId {
        self.fits[row as usize]
    }

    #[inline(always)]
    fn list(&self, chore: Chore) -> &[Entry] {
        &self.entries[self.lists[chore as usize].clone()]
    }

    /// The runs of rows that fit no form.
    #[inline(always)]
    pub(super) fn formless(&self) -> impl Iterator<Item = Range<Row>> {
        let runs = self.list(Chore::Parse).chunk_by(|one, next| one.row + 1 == next.row);
        runs.map(|run| Row::from(run[0].row)..Row::from(run[0].row) + run.len() as Row)
    }

    /// The records that need `chore`: each one's form, and its offset.
    #[inline(always)]
    pub(super) fn needing<'a>(
        &'a self,
        chore: Chore,
        forms: &'a Forms,
    ) -> impl Iterator<Item = (&'a Form, usize)> {
        let forms = forms.all();
        self.list(chore).iter().map(|it| (&forms[usize::from(it.form)], it.offset as usize))
    }
}

#[inline(always)]
fn guess<S: Simd>(simd: S, block: &[u8], forms: &Forms, starts: &[u32], fits: &mut [FormId]) {
    for (fit, start) in fits.iter_mut().zip(starts) {
        let Some(head) = block.get(*start as usize..).and_then(<[u8]>::first_chunk) else { break };
        *fit = forms.guess(simd, head);
    }
}

/// Whether its id is all zeros, which names no query.
#[inline(always)]
fn is_void(form: &Form, head: &Head) -> bool {
    let id = form.id(head);
    id.starts_with(b"00000000") && id.iter().all(|byte| matches!(byte, b'0' | b':'))
}
