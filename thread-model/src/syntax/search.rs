//! Searches for a few bytes within one line.
//!
//! `memchr` is made for long texts: choosing its routine and aligning its reads costs more than
//! searching the few dozen bytes of a name. These are compiled into their callers.

use wide::u8x16;

const WIDTH: usize = 16;

/// The index of the first byte of `text` from index `from` on that is one of `wanted`.
///
/// ```
/// # use thread_model::syntax::find_any;
/// assert_eq!(find_any(*b"()", b"main (argc=1)", 6), Some(12));
/// ```
#[inline(always)]
pub fn find_any<const N: usize>(wanted: [u8; N], text: &[u8], from: usize) -> Option<usize> {
    let mut rest = text.get(from..)?;
    while let Some((chunk, after)) = rest.split_first_chunk() {
        let found = matches(wanted, chunk);
        if found != 0 {
            return Some(text.len() - rest.len() + found.trailing_zeros() as usize);
        }
        rest = after;
    }
    let found = match text.last_chunk() {
        Some(last) => (matches(wanted, last) >> (WIDTH - rest.len())).trailing_zeros() as usize,
        None => rest.iter().position(|byte| is_among(wanted, *byte))?,
    };
    (found < rest.len()).then(|| text.len() - rest.len() + found)
}

/// The index of the last byte of `text` that is one of `wanted`.
///
/// ```
/// # use thread_model::syntax::rfind_any;
/// assert_eq!(rfind_any(*b".", b"java.lang.Thread.run"), Some(16));
/// ```
#[inline(always)]
pub fn rfind_any<const N: usize>(wanted: [u8; N], text: &[u8]) -> Option<usize> {
    let mut rest = text;
    while let Some((before, chunk)) = rest.split_last_chunk() {
        if let Some(found) = matches(wanted, chunk).checked_ilog2() {
            return Some(before.len() + found as usize);
        }
        rest = before;
    }
    match text.first_chunk() {
        Some(first) => matches(wanted, first).checked_ilog2().map(|found| found as usize),
        None => rest.iter().rposition(|byte| is_among(wanted, *byte)),
    }
}

/// A bit for each byte of `chunk` that is one of `wanted`, the lowest for the first.
#[inline(always)]
fn matches<const N: usize>(wanted: [u8; N], chunk: &[u8; WIDTH]) -> u32 {
    let (chunk, mut found) = (u8x16::from(*chunk), u8x16::splat(0));
    for byte in wanted {
        found |= chunk.simd_eq(u8x16::splat(byte));
    }
    found.to_bitmask()
}

#[inline(always)]
fn is_among<const N: usize>(wanted: [u8; N], byte: u8) -> bool {
    wanted.iter().fold(false, |found, one| found | (*one == byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_is_found_in_a_text_of_any_length() {
        for length in 0..3 * WIDTH + 2 {
            for (one, other) in (0..=length).flat_map(|one| (0..=length).map(move |o| (one, o))) {
                let mut text = vec![b'a'; length + 1];
                (text[one], text[other]) = (b'(', 0xc2);
                let (text, wanted) = (&text[..length], [b'(', 0xc2]);
                let places = || (0..length).filter(|at| text[*at] != b'a');
                assert_eq!(rfind_any(wanted, text), places().next_back());
                for from in [0, 1, one, one + 1, length, length + 1] {
                    assert_eq!(find_any(wanted, text, from), places().find(|at| *at >= from));
                }
            }
        }
    }
}
