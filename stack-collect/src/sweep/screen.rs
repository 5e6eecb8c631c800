//! Quick tests of where a needle may be. They miss none, and are seldom wrong.

use super::{LANES, load};
use fearless_simd::{mask8x64, prelude::*, u8x16, u8x64};
use std::hash::BuildHasher;

/// A step's bytes, and those after them that a test may look at.
pub(super) type Window = [u8; LANES + REACH];
const REACH: usize = 16;

/// How many of a needle's last bytes a search for several goes by.
pub(crate) const KEY_BYTES: usize = 5;

/// How a colour code starts. One may split any text, so every search reports them.
pub(super) const COLOUR_CODE: &[u8] = b"\x1b[";

pub(super) trait Screen {
    /// The lanes at which the [key](Self::key_offset) of a needle may start.
    fn test<S: Simd>(&self, simd: S, window: &Window) -> mask8x64<S>;

    /// Where in `needle` the bytes start that are tested.
    fn key_offset(needle: &[u8]) -> usize;

    /// Whether the needle of this number may be the one whose key `text` starts with.
    fn admits(&self, text: &[u8]) -> impl Fn(usize) -> bool;
}

/// Compares up to four bytes of one needle, and two at the same offsets in another that is rare, and lets
/// each [`COLOUR_CODE`] through. It takes two thirds of the time of [`Nibbles`].
pub(super) struct Bytes {
    /// The first is 0.
    offsets: [usize; 4],
    usual: [u8; 4],
    rare: [u8; 2],
}

impl Bytes {
    /// `rare` has at least six bytes.
    pub(super) fn new(usual: &[u8], rare: &[u8]) -> Self {
        let [usual, rare] = [usual, rare].map(|needle| &needle[Self::key_offset(needle)..]);
        let offsets = std::array::from_fn(|nth| nth * (usual.len() - 1) / 3);
        Self { offsets, usual: offsets.map(|at| usual[at]), rare: [rare[0], rare[offsets[1]]] }
    }
}

impl Screen for Bytes {
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, window: &Window) -> mask8x64<S> {
        let Self { offsets: [_, b, c, d], usual, rare } = *self;
        let (a, b) = (load(simd, window, 0), load(simd, window, b % REACH));
        let mut lanes = a.simd_eq(usual[0]) & b.simd_eq(usual[1]);
        lanes &= load(simd, window, d % REACH).simd_eq(usual[3]);
        // Three bytes that are far apart tell enough. The compiler takes this test out of the loop.
        if d < 12 {
            lanes &= load(simd, window, c % REACH).simd_eq(usual[2]);
        }
        lanes | (a.simd_eq(rare[0]) & b.simd_eq(rare[1])) | a.simd_eq(COLOUR_CODE[0])
    }

    fn key_offset(needle: &[u8]) -> usize {
        needle.len().saturating_sub(REACH)
    }

    fn admits(&self, _: &[u8]) -> impl Fn(usize) -> bool {
        |_| true
    }
}

/// Looks up half-bytes in tables with a bit for each of eight groups of needles, as the Teddy
/// algorithm does: the low half of each byte of the key, and the high half of the first. The two
/// cases of a letter share their low half. The bytes of a key must be ASCII, and for a short needle
/// those that follow it too.
#[derive(Default)]
pub(super) struct Nibbles {
    low: [[u8; 16]; KEY_BYTES],
    high: [u8; 16],
    /// The group of each needle, as its bit.
    bits: Vec<u8>,
}

impl Nibbles {
    /// Each `seed` deals the needles into other groups.
    pub(super) fn new(needles: &[Box<[u8]>], seed: u64) -> Self {
        let mut tables = Self { bits: vec![0; needles.len()], ..Self::default() };
        let mut order: Vec<_> = needles.iter().enumerate().collect();
        let hasher = foldhash::quality::FixedState::with_seed(seed);
        order.sort_by_key(|(number, _)| hasher.hash_one(number));
        // A very short needle would let anything through for the rest of its group.
        let mut groups = (1..8).cycle();
        for (number, needle) in order {
            let bit = 1 << if needle.len() <= 2 { 0 } else { groups.next().unwrap_or(1) };
            tables.bits[number] = bit;
            let key = &needle[Self::key_offset(needle)..];
            for first in [key[0].to_ascii_lowercase(), key[0].to_ascii_uppercase()] {
                tables.high[usize::from(first >> 4)] |= bit;
            }
            for (offset, table) in tables.low.iter_mut().enumerate() {
                match key.get(offset) {
                    Some(byte) => table[usize::from(byte & 15)] |= bit,
                    None => table.iter_mut().for_each(|groups| *groups |= bit),
                }
            }
        }
        tables
    }
}

impl Screen for Nibbles {
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, window: &Window) -> mask8x64<S> {
        let mut groups = look_up(&self.high, load(simd, window, 0) >> 4);
        for (offset, table) in self.low.iter().enumerate() {
            let bytes = load(simd, window, offset);
            // AVX2 takes the low half of an ASCII byte by itself, which saves a quarter of the work.

            groups &= look_up(table, if is_avx2(simd) { bytes } else { bytes & 15 });
        }
        groups.simd_ne(0)
    }

    fn key_offset(needle: &[u8]) -> usize {
        needle.len().saturating_sub(KEY_BYTES)
    }

    fn admits(&self, text: &[u8]) -> impl Fn(usize) -> bool {
        let tables = self.low.iter().zip(text);
        let groups =
            tables.fold(!0, |groups, (table, byte)| groups & table[usize::from(byte & 15)]);
        move |number| groups & self.bits[number] != 0
    }
}

#[inline(always)]
fn look_up<S: Simd>(table: &[u8; 16], nibbles: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::load_array_ref(nibbles.simd, table))
        .swizzle_dyn_within_blocks(nibbles)
}

#[inline(always)]
fn is_avx2<S: Simd>(simd: S) -> bool {
    match simd.level() {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        fearless_simd::Level::Avx2(_) => true,
        _ => false,
    }
}
