//! Where records start, for readers that split a log or search its bytes.

use crate::{header, output, prefix};
use memchr::memchr;
use thread_model::syntax::{lines, rfind_any};

/// Whether this line, as [`lines`] gives it, starts a record or a file header.
#[inline]
pub fn is_anchor(line: &[u8]) -> bool {
    prefix(line).is_some() || header::starts(line)
}

/// Whether this line, as [`lines`] gives it, would be more of a message above it: it is no
/// [anchor](is_anchor), and starts no raw [output](thread_model::Record::output).
#[inline]
pub fn continues_message(line: &[u8]) -> bool {
    !is_anchor(line) && !output::starts(line)
}

/// The offset of the first line that starts at or after `offset` and is an [anchor](is_anchor).
///
/// Cutting `input` there gives two pieces that read as the whole does. `input` must start at the
/// start of a line, unless `offset` is above 0.
pub fn next_boundary(input: &[u8], offset: usize) -> Option<usize> {
    let start = match offset {
        0 => 0,
        _ => offset + memchr(b'\n', input.get(offset - 1..)?)?,
    };
    let mut lines = lines(&input[start..]);
    loop {
        let at = input.len() - lines.rest().len();
        if is_anchor(&lines.next()?.bytes) {
            return Some(at);
        }
    }
}

/// The offset of the record or header that holds the byte at `offset`: the last
/// [anchor](is_anchor) that starts at or before it.
pub fn previous_boundary(input: &[u8], offset: usize) -> Option<usize> {
    let mut end = offset.min(input.len());
    loop {
        let start = rfind_any(*b"\n", &input[..end]).map_or(0, |at| at + 1);
        if lines(&input[start..]).next().is_some_and(|line| is_anchor(&line.bytes)) {
            return Some(start);
        }
        end = start.checked_sub(1)?;
    }
}
