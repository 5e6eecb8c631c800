//! Passes over the bytes of a block, 64 at a time.
//!
//! A block that was just read is not in the core's own cache, so even counting its lines costs a
//! third of reading it. Each pass here therefore does all its jobs at once.

mod line_starts;
mod needles;
mod screen;

pub(crate) use line_starts::LineStarts;
pub(crate) use needles::{Hit, Needles, query_needle};
pub(crate) use screen::KEY_BYTES;

use fearless_simd::{Simd, SimdBase, u8x64};

/// The bytes that one step takes.
pub(crate) const LANES: usize = 64;

/// The [`LANES`] bytes at `offset`.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, bytes: &[u8], offset: usize) -> u8x64<S> {
    u8x64::from_slice(simd, &bytes[offset..offset + LANES])
}

/// `text`, which is shorter than `N`, and then zeros.
fn padded<const N: usize>(text: &[u8]) -> [u8; N] {
    let mut bytes = [0; N];
    bytes[..text.len()].copy_from_slice(text);
    bytes
}
