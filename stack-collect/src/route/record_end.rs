//! Where a record of several lines gives way to text that is not its own.

use super::Family;
use bstr::ByteSlice;
use thread_model::syntax::{Line, lines};

/// The offset in `raw` at which the record ends, if before the end of `raw`, and the family of
/// the dump that takes over there.
///
/// `message` is the first line of its message. `open` is the dump that it may have landed in, and
/// whether that was in the middle of a stack.
pub(super) fn find(
    raw: &[u8],
    message: &[u8],
    open: Option<(Family, bool)>,
) -> Option<(usize, Option<Family>)> {
    if let Some((family, mid_stack)) = open
        && let Some(end) = resumption(raw, family, mid_stack && !names_throwable(message))
    {
        return Some((end, Some(family)));
    }
    continuation(raw).find_map(|(at, line)| match Family::anchored(&line.bytes, None) {
        Some(family) => Some((lead_in(&raw[..at], message, family), Some(family))),
        None => (ends_paste(&line.bytes) || ends_with_fence(&raw[..at])).then_some((at, None)),
    })
}

/// Whether the line `raw`, line ending and all, is surely just more of the message above it, when no
/// dump is open.
#[inline(always)]
pub(crate) fn stays_in_record(raw: &[u8]) -> bool {
    is_thrift(raw) || continues(raw)
}

/// Most such lines are of a request that Thrift printed: `01: guid (string) = "7c81",`
#[inline(always)]
fn is_thrift(raw: &[u8]) -> bool {
    let (mut text, end) =
        (raw, matches!(raw, [.., b',' | b'{', b'\n'] | [.., b',' | b'{', b'\r', b'\n']));
    while let [b' ', b' ', rest @ ..] = text {
        text = rest;
    }
    match text {
        [b'0'..=b'9', b'0'..=b'9', b':', b' ', ..]
        | [b'[', b'0'..=b'9', b']', ..]
        | [b'}', b',', ..] => end,
        _ => matches!(text, b"}\n" | b"}\r\n"),
    }
}

fn continues(raw: &[u8]) -> bool {
    !ends_with_fence(raw)
        && lines(raw).next().is_some_and(|line| {
            let text = line.bytes.trim_ascii_start();
            impala_log::continues_message(text)
                && Family::anchored(text, None).is_none()
                && !ends_paste(text)
        })
}

#[inline]
fn ends_paste(line: &[u8]) -> bool {
    is_fence(line) || impala_pages::profile::is_anchor(line)
}

/// The lines after the first, each with its offset.
#[inline]
fn continuation(raw: &[u8]) -> impl Iterator<Item = (usize, Line<'_>)> {
    let mut lines = lines(raw);
    lines.next();
    std::iter::from_fn(move || Some((raw.len() - lines.rest().len(), lines.next()?)))
}

/// The end of the first line, if an interrupted dump goes on right after it.
fn resumption(raw: &[u8], family: Family, frames_may_follow: bool) -> Option<usize> {
    let (end, _) = continuation(raw).next()?;
    let goes_on = match continuation(raw).find(|(_, line)| !line.bytes.trim_ascii().is_empty()) {
        Some((_, line)) => {
            family.recognises(&line.bytes) && (frames_may_follow || !is_trace(&line.bytes))
        }
        None => true,
    };
    goes_on.then_some(end)
}

/// Where the lines start that belong with the anchor that follows `raw`, such as a date.
#[cold]
fn lead_in(raw: &[u8], message: &[u8], family: Family) -> usize {
    let mut start = None;
    // Frames right under a message that names no exception are the end of an interrupted stack.
    let mut own_trace = names_throwable(message);
    for (at, line) in continuation(raw) {
        let blank = line.bytes.trim_ascii().is_empty();
        if blank || (family.recognises(&line.bytes) && !(own_trace && is_trace(&line.bytes))) {
            start.get_or_insert(at);
        } else {
            (start, own_trace) = (None, true);
        }
    }
    start.unwrap_or(raw.len())
}

fn names_throwable(message: &[u8]) -> bool {
    ["Exception", "Error", "Throwable"].iter().any(|word| message.contains_str(word))
}

/// A line of a Java exception's trace, or of glog's.
fn is_trace(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    ["at ", "... ", "@ "].iter().any(|start| line.starts_with(start.as_bytes()))
}

/// The markup that closes a paste in Jira or Markdown.
#[inline]
fn is_fence(line: &[u8]) -> bool {
    matches!(line, [b'{' | b'`' | b'~', ..])
        && matches!(line.trim_ascii_end(), b"{code}" | b"{noformat}" | b"```" | b"~~~")
}

/// Jira's fence may also close the last line of the paste.
#[inline]
fn ends_with_fence(text: &[u8]) -> bool {
    // Only the one line ending comes off, or a run of blank lines would be read again and again.
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    let text = text.strip_suffix(b"\r").unwrap_or(text);
    text.ends_with(b"{code}") || text.ends_with(b"{noformat}")
}
