//! Where the lines of a block start.

use super::{LANES, load, padded};
use fearless_simd::{Level, dispatch, prelude::*};

/// It is used again for each block.
#[derive(Default)]
pub(crate) struct LineStarts {
    room: Vec<u32>,
    count: usize,
}

/// Room is made for so many bytes at a time, all of which may be line feeds.
const STRETCH: usize = 4096;

impl LineStarts {
    /// 0, and the offset after each line feed of the last block.
    #[inline(always)]
    pub(crate) fn all(&self) -> &[u32] {
        &self.room[..self.count]
    }

    /// `block` is shorter than 4 GiB.
    pub(crate) fn find(&mut self, block: &[u8]) {
        dispatch!(Level::new(), simd => self.find_with(simd, block));
    }

    #[inline(always)]
    fn find_with<S: Simd>(&mut self, simd: S, block: &[u8]) {
        let (stretches, tail) = block.as_chunks::<STRETCH>();
        let (tail, mut count, mut after) = (padded(tail), 1, 1);
        for stretch in stretches.iter().chain([&tail]) {
            self.room.resize(self.room.len().max(count + 2 * STRETCH), 0);
            let (room, mut filled) = (&mut self.room[count..count + 2 * STRETCH], 0);
            for step in stretch.as_chunks::<LANES>().0 {
                let slots = &mut room[filled % STRETCH..][..LANES];
                let mut feeds = load(simd, step, 0).simd_eq(b'\n').to_bitmask();
                let found = feeds.count_ones() as usize;
                let mut fill = |slot: &mut u32| {
                    *slot = after + feeds.trailing_zeros();
                    feeds &= feeds.wrapping_sub(1);
                };
                // Two are written whether there are any or not, which spares a branch that the
                // processor could not foresee.
                slots[..2].iter_mut().for_each(&mut fill);
                if found > 2 {
                    slots[2..found].iter_mut().for_each(fill);
                }
                (filled, after) = (filled + found, after + LANES as u32);
            }
            count += filled;
        }
        self.count = count;
    }
}
