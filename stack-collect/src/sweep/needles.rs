//! Finds texts in a block and counts its lines, and so finds records without parsing the others.

use super::screen::{Bytes, COLOUR_CODE, Nibbles, Screen, Window};
use super::{LANES, load, padded};
use crate::route::{count_lines, record_in};
use fearless_simd::{Level, dispatch, prelude::*};
use impala_log::{next_boundary, previous_boundary};
use thread_model::{LineNumber, QueryId, Record};

/// Texts to search for at once. None is empty.
pub(crate) struct Needles {
    /// The last is the start of a colour code.
    texts: Vec<Box<[u8]>>,
    screen: AnyScreen,
}

enum AnyScreen {
    Bytes(Bytes),
    Nibbles(Nibbles),
}

/// A place where a needle is.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    /// The needle's position among those given; `None` for a colour code, which may split one.
    pub(crate) needle: Option<usize>,
    pub(crate) offset: usize,
    /// Whether it is no part of a longer number or word, but for zeros before it.
    pub(crate) alone: bool,
}

/// What the ids of a query and of its instances hold, with their leading zeros or without.
pub(crate) fn query_needle(id: QueryId) -> String {
    format!("{:x}:", id.hi)
}

impl Needles {
    /// Beyond so many, a search is no faster than parsing.
    pub(crate) const MAX: usize = 64;

    /// Finds each of `texts`, which are ASCII, in any case. One of under [`KEY_BYTES`](super::KEY_BYTES)
    /// may be missed before bytes that are not ASCII. `None` if they are too many.
    pub(crate) fn several(texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Option<Self> {
        let texts = texts.into_iter().take(Self::MAX + 1);
        let texts: Vec<Box<[u8]>> =
            texts.map(|text| text.as_ref().into()).chain([COLOUR_CODE.into()]).collect();
        let screen = AnyScreen::Nibbles(Nibbles::new(&texts, 0));
        (texts.len() <= Self::MAX + 1).then_some(Self { texts, screen })
    }

    /// Makes a search for [several](Self::several) quick on text like `sample`. Needles that share a
    /// group may by chance let through a phrase that is in every record.
    pub(crate) fn tuned_to(self, sample: &[u8]) -> Self {
        let stops = |screen: &Nibbles| {
            let (mut rest, mut stops) = (sample, 0);
            while rest.len() >= size_of::<Window>() {
                rest = &rest[next_suspects(Level::new(), screen, rest).bytes..];
                stops += 1;
            }
            stops
        };
        let best = (0..16).map(|seed| Nibbles::new(&self.texts, seed)).min_by_key(stops);
        Self { screen: best.map_or(self.screen, AnyScreen::Nibbles), ..self }
    }

    /// Finds `usual`, and `rare` too, faster than [`Self::several`] but in the case given. `rare`
    /// has at least six bytes.
    pub(crate) fn two(usual: &[u8], rare: &[u8]) -> Self {
        let screen = AnyScreen::Bytes(Bytes::new(usual, rare));
        Self { texts: vec![usual.into(), rare.into(), COLOUR_CODE.into()], screen }
    }

    pub(crate) fn count(&self) -> usize {
        self.texts.len() - 1
    }

    /// Shows `visit` each hit, and returns the number of line feeds in `block`. With a hit come an
    /// offset just past it and the number of line feeds before that offset.
    fn sweep(&self, block: &[u8], visit: &mut dyn FnMut(Hit, usize, LineNumber)) -> LineNumber {
        match &self.screen {
            AnyScreen::Bytes(screen) => self.sweep_with(screen, block, visit),
            AnyScreen::Nibbles(screen) => self.sweep_with(screen, block, visit),
        }
    }

    fn sweep_with(
        &self,
        screen: &impl Screen,
        block: &[u8],
        visit: &mut dyn FnMut(Hit, usize, LineNumber),
    ) -> LineNumber {
        let (level, mut at, mut lines) = (Level::new(), 0, 0);
        while at < block.len() {
            let rest = &block[at..];
            let step = match rest.len() < size_of::<Window>() {
                true => next_suspects(level, screen, &padded::<{ size_of::<Window>() }>(rest)),
                false => next_suspects(level, screen, rest),
            };
            (at, lines) = (at + step.bytes, lines + step.lines);
            self.confirm(screen, block, (at, lines), step.suspects, visit);
        }
        lines
    }

    fn confirm<T: Screen>(
        &self,
        screen: &T,
        block: &[u8],
        (at, lines): (usize, LineNumber),
        mut lanes: u64,
        visit: &mut dyn FnMut(Hit, usize, LineNumber),
    ) {
        while lanes != 0 {
            let key = at - LANES + lanes.trailing_zeros() as usize;
            lanes &= lanes - 1;
            let admits = screen.admits(block.get(key..).unwrap_or_default());
            for (nth, text) in self.texts.iter().enumerate().filter(|(nth, _)| admits(*nth)) {
                if let Some(offset) = key.checked_sub(T::key_offset(text))
                    && let Some(found) = block.get(offset..offset + text.len())
                    && found.eq_ignore_ascii_case(text)
                {
                    let (before, after) = (block[..offset].last(), block.get(offset + text.len()));
                    let mut neighbours =
                        before.filter(|byte| **byte != b'0').into_iter().chain(after);
                    let alone = !neighbours.any(u8::is_ascii_alphanumeric);
                    visit(
                        Hit { needle: (nth < self.count()).then_some(nth), offset, alone },
                        at,
                        lines,
                    );
                }
            }
        }
    }

    /// Shows `visit` each hit, and returns the number of line feeds in `block`.
    pub(crate) fn find(&self, block: &[u8], mut visit: impl FnMut(Hit)) -> LineNumber {
        self.sweep(block, &mut |hit, _, _| visit(hit))
    }

    /// Shows `visit` the records of `block` that hold a colour code or a hit which `counts`, as
    /// [`record_in`] reads them. Returns the number of the line after the block, whose first is `line`.
    pub(crate) fn records<'block>(
        &self,
        block: &'block [u8],
        line: LineNumber,
        mut counts: impl FnMut(usize, Hit) -> bool,
        mut visit: impl FnMut(Record<'block>),
    ) -> LineNumber {
        let mut done = 0;
        line + self.sweep(block, &mut |hit, near, lines| {
            if hit.needle.is_none_or(|needle| counts(needle, hit)) && hit.offset >= done {
                let start =
                    done + previous_boundary(&block[done..], hit.offset - done).unwrap_or(0);
                done = next_boundary(block, hit.offset + 1).unwrap_or(block.len());
                let lines = lines - count_lines(&block[start..near.min(block.len())]);
                record_in(&block[start..done], line + lines).into_iter().for_each(&mut visit);
            }
        })
    }
}

/// How far a search has come.
struct Stop {
    bytes: usize,
    lines: LineNumber,
    /// The lanes of its last step that the screen let through.
    suspects: u64,
}

/// Takes steps until one has suspects, or too little of `text` is left. With no call in this loop,
/// the screen stays in registers.
#[inline(never)]
fn next_suspects(level: Level, screen: &impl Screen, text: &[u8]) -> Stop {
    dispatch!(level, simd => {
        let (mut rest, mut lines, mut suspects) = (text, 0, 0);
        while let Some(window) = rest.first_chunk() {
            let feeds = load(simd, window, 0).simd_eq(b'\n');
            lines += LineNumber::from(feeds.to_bitmask().count_ones());
            rest = &rest[LANES..];
            let lanes = screen.test(simd, window);
            if lanes.any_true() {
                suspects = lanes.to_bitmask();
                break;
            }
        }
        Stop { bytes: text.len() - rest.len(), lines, suspects }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sweep::LineStarts;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn a_sweep_finds_what_a_plain_search_does(
            text in "([aAq1\n]{0,40}é?){0,20}",
            cuts in prop::collection::vec((0..400_usize, 1..24_usize), 2..20),
        ) {
            let (text, feeds) = (text.as_bytes(), text.match_indices('\n'));
            let piece = |&(at, len): &(usize, usize)| text.get(at..at + len).unwrap_or(b"aq");
            let mut texts: Vec<_> = cuts.iter().map(piece).collect();
            texts[1] = text.get(cuts[1].0..cuts[1].0 + 6).unwrap_or(b"aqaqaq");
            let places = |needle: usize, same: fn(&[u8], &[u8]) -> bool| {
                let (sought, windows) = (texts[needle], text.windows(texts[needle].len()));
                windows.enumerate().filter(move |(_, it)| same(it, sought)).map(move |(at, _)| (needle, at))
            };
            let hits = |needles: Needles| {
                let mut hits = Vec::new();
                let lines = needles.find(text, |hit| hits.push((hit.needle.unwrap(), hit.offset)));
                assert_eq!(lines, count_lines(text));
                hits.sort_unstable();
                hits
            };
            let in_any_case = (0..texts.len()).flat_map(|nth| places(nth, <[u8]>::eq_ignore_ascii_case));
            let in_any_case: Vec<_> = in_any_case.collect();
            let found = hits(Needles::several(&texts).unwrap());
            let is_ascii = |&&(nth, at): &&(usize, usize)| text[at..text.len().min(at + texts[nth].len().max(5))].is_ascii();
            prop_assert!(in_any_case.iter().filter(is_ascii).all(|it| found.contains(it)));
            let of_two = hits(Needles::two(texts[0], texts[1]));
            prop_assert!((0..2).flat_map(|nth| places(nth, <[u8]>::eq)).all(|it| of_two.contains(&it)));
            prop_assert!(of_two.iter().chain(&found).all(|it| in_any_case.contains(it)));

            let starts: Vec<_> = [0].into_iter().chain(feeds.map(|(at, _)| at as u32 + 1)).collect();
            let mut room = LineStarts::default();
            room.find(text);
            prop_assert_eq!(room.all(), starts);
        }
    }
}
