//! Java dumps that were written through a logger: line by line, as a redirected `kill -3` is, or a
//! thread to a record, as Impala's deadlock report is.

use bstr::ByteSlice;
use impala_log::events;
use std::hash::BuildHasher;
use thread_model::{Record, Severity};

/// The logger that is writing a dump.
#[derive(Clone, Copy)]
pub(super) struct Logger {
    /// A hash of its name.
    name: u64,
    /// How much of each message is more prefix, such as JBoss's `(thread) `.
    skip: usize,
}

const DATE_BYTES: usize = "2024-05-21 08:41:15".len();

impl Logger {
    /// The part of `record` that is a dump's, and its logger. `line` is the first of its message,
    /// and `open` the logger of the dump that is under way.
    #[inline]
    pub(super) fn dump_in<'text>(
        record: &'text Record<'_>,
        line: &[u8],
        open: Option<Self>,
    ) -> Option<(&'text [u8], Self)> {
        let from = |skip| (&record.message_bytes()[skip..], Self { name: name(record), skip });
        if let Some(open) = open.filter(|open| open.name == name(record)) {
            let skip = open.skip.min(line.len());
            if line[skip..].trim_ascii().is_empty() || jstack_parse::recognises(&line[skip..]) {
                return Some((from(skip).0, open));
            }
        }
        if let Some(skip) = dump_start(line) {
            // A statement may quote a dump.
            return (!events::gist(record).is_some_and(|gist| gist.known)).then(|| from(skip));
        }
        // The titles of Impala's report are told by the whole line.
        let is_title = record.severity() >= Severity::Warning
            && line.trim_ascii_end().ends_with(b":")
            && record.text.lines().next().is_some_and(jstack_parse::is_logged_anchor);
        is_title.then(|| (&record.text[..record.message_end], from(0).1))
    }
}

/// Whether a record of no gravity whose message has this first line may start a dump.
#[inline]
pub(crate) fn may_open_dump(line: &[u8]) -> bool {
    dump_start(line).is_some()
}

/// Where a dump starts in the first line of a message.
#[inline]
fn dump_start(line: &[u8]) -> Option<usize> {
    if jstack_parse::is_anchor(line) {
        return Some(0);
    }
    match line.trim_ascii_end() {
        line @ [.., b')', b':'] if jstack_parse::Prefix::of_banner(line).is_some() => {
            line.find("Full thread dump")
        }
        // The date comes before the banner, as a message of its own.
        line @ [.., b' ', _, _, b':', _, _, b':', _, _] => {
            let (before, date) = line.split_at(line.len().checked_sub(DATE_BYTES)?);
            let alone = matches!(before, [] | [b'(', .., b')', b' ']);
            (alone && jstack_parse::recognises(date)).then_some(before.len())
        }
        _ => None,
    }
}

fn name(record: &Record<'_>) -> u64 {
    foldhash::quality::FixedState::default().hash_one(record.source())
}
