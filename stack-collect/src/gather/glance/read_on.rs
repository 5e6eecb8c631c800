//! The rest of a message whose form does not say which query it is about.

use super::forms::Form;
use crate::gather::index::{IdFilter, IdHash};
use crate::route::may_open_dump;
use crate::sweep::{LANES, load};
use fearless_simd::{i8x64, prelude::*};
use impala_log::events::labelled_id;
use thread_model::syntax::lines;

/// Adds to `ids` at least the query that the record at `offset` names. `None` if it may start a dump.
#[inline(always)]
pub(super) fn read_on<S: Simd>(
    simd: S,
    block: &[u8],
    (form, offset): (&Form, usize),
    ids: &mut IdFilter,
) -> Option<()> {
    match add_any_ids(simd, block, offset + usize::from(form.message), ids) {
        Some(message) => (form.known || !may_open_dump(message)).then_some(()),
        None => read_with_care(&block[offset..], form, ids),
    }
}

#[inline(never)]
fn read_with_care(text: &[u8], form: &Form, ids: &mut IdFilter) -> Option<()> {
    let line = lines(text).next()?;
    let message = line.bytes.get(usize::from(form.message)..)?;
    labelled_id(message, true).into_iter().for_each(|id| ids.insert(IdHash::of(id)));
    (form.known || !may_open_dump(message)).then_some(())
}

/// From an id's `=` to its colon, and from there to the last digit that it is sure to have.
const BEFORE: usize = 17;
const AFTER: usize = 9;

/// Adds whatever looks like an id in the line from `start` on, and returns that text. `None` unless
/// it is plain ASCII, and all that may be an id has its leading zeros.
#[inline(always)]
fn add_any_ids<'block, S: Simd>(
    simd: S,
    block: &'block [u8],
    start: usize,
    ids: &mut IdFilter,
) -> Option<&'block [u8]> {
    let mut at = start;
    loop {
        let window: &[u8; BEFORE + LANES + BEFORE] =
            block.get(at.checked_sub(BEFORE)?..)?.first_chunk()?;
        let bytes = load(simd, window, BEFORE);
        let unusual = bytes.bitcast::<i8x64<S>>().simd_lt(b' ' as i8).to_bitmask();
        let may_be_hex = (load(simd, window, BEFORE + AFTER) - b'0').simd_le(b'f' - b'0')
            & (load(simd, window, BEFORE + AFTER - 3) - b'0').simd_le(b'f' - b'0')
            & load(simd, window, BEFORE + 1).simd_ne(b' ');
        let mut colons =
            (bytes.simd_eq(b':') & may_be_hex).to_bitmask() & unusual.wrapping_sub(1) & !unusual;
        while colons != 0 {
            let (equals, id) = window[colons.trailing_zeros() as usize..].split_first()?;
            ids.insert(IdHash::of_printed(id.first_chunk().filter(|_| *equals == b'=')?));
            colons &= colons - 1;
        }
        if unusual != 0 {
            let (text, rest) =
                block[start..].split_at(at - start + unusual.trailing_zeros() as usize);
            return matches!(rest, [b'\n', ..] | [b'\r', b'\n', ..]).then_some(text);
        }
        at += LANES;
    }
}
