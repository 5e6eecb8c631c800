//! The fields before a record's message.

mod glog;
mod log4j;
mod stamp;

use thread_model::{LogFormat, Prefix, Severity, Stamp, ThreadField};

/// Reads the prefix of a line that starts a record, in any dialect. The line may be indented, and
/// its ranges count from its first byte. Nothing after a line feed is looked at.
///
/// ```
/// let line = b"W0412 08:15:02.200300  5120 pool.cc:75] queue is full";
/// let prefix = impala_log::prefix(line).unwrap();
/// assert_eq!(prefix.thread_number(line), Some(5120));
/// assert_eq!(&line[prefix.end..], b"queue is full");
/// ```
#[inline(always)]
pub fn prefix(line: &[u8]) -> Option<Prefix> {
    let mut prefix = BLANK;
    read(line, indentation(line), &mut prefix).map(|()| prefix)
}

/// A prefix for [`read`] to fill in.
pub(crate) const BLANK: Prefix = Prefix {
    format: LogFormat::Glog,
    severity: Severity::Info,
    stamp: Stamp::ZERO,
    thread: 0..0,
    thread_kind: ThreadField::Decimal,
    source: 0..0,
    end: 0,
};

/// Reads the prefix at `start` into `prefix`, which holds nothing of use after a failure. Writing
/// in place spares copying fields that were stored a moment before, which stalls the processor.
#[inline(always)]
pub(crate) fn read(line: &[u8], start: usize, prefix: &mut Prefix) -> Option<()> {
    match line[start..] {
        [b'I' | b'W' | b'E' | b'F' | b'N' | b'V', b'0'..=b'9' | b' ', ..] => {
            glog::read(line, start, prefix)
        }
        [b'R', b'u', ..] if line[start..].starts_with(DORIS_CONSOLE) => {
            doris_console(line, start + DORIS_CONSOLE.len()).map(|found| *prefix = found)
        }
        [b'0'..=b'9', b'0'..=b'9', b':' | b'/' | b'-', b'0'..=b'9' | b'A'..=b'Z', ..]
        | [b'1' | b'2', _, _, _, b'-' | b'/', ..]
        | [b'[', b'0'..=b'9', b'0'..=b'9', _, _, b'-' | b'/', ..] => {
            log4j::prefix(line, start).map(|found| *prefix = found)
        }
        // Many a line of SQL starts with such capitals.
        [b'[', b'I' | b'W' | b'E' | b'F' | b'D' | b'T', b'A'..=b'Z', ..]
        | [b'I' | b'W' | b'E' | b'F' | b'D' | b'T', b'A'..=b'Z', ..]
            if log4j::starts_with_level(&line[start..]) =>
        {
            log4j::prefix(line, start).map(|found| *prefix = found)
        }
        _ => None,
    }
}

#[inline(never)]
fn doris_console(line: &[u8], start: usize) -> Option<Prefix> {
    let mut prefix = BLANK;
    glog::read(line, start, &mut prefix).map(|()| prefix).or_else(|| log4j::prefix(line, start))
}

/// Starts each record when Doris logs to the console.
const DORIS_CONSOLE: &[u8] = b"RuntimeLogger ";

/// How many spaces and tabs `line` starts with.
#[inline]
pub(crate) fn indentation(line: &[u8]) -> usize {
    run(line, |byte| matches!(byte, b' ' | b'\t'))
}

/// How many bytes at the start of `bytes` belong.
#[inline(always)]
fn run(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|byte| !belongs(*byte)).unwrap_or(bytes.len())
}
