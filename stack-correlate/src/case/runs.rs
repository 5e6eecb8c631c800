//! Where the run of a process ends in its log.

use crate::Dump;
use thread_model::evidence::{Evidence, Log};
use thread_model::{DaemonEvent, Excerpt, Happening, Timestamp};

/// A process logs its version within this long of its first record.
const START_UP_MICROS: i64 = 30_000_000;

/// Takes from each log what only seems to be the end of its run.
pub(super) fn settle_ends(evidence: &mut Evidence<Dump>) {
    for at in 0..evidence.logs.len() {
        let [log, later @ ..] = &mut evidence.logs[at..] else { continue };
        if let Some(next) = later.first().filter(|next| next.source == log.source) {
            end_before(&mut log.item, &next.item);
        }
    }
}

/// With no header between two runs, the records that the second writes before its start-up line
/// are in the log of the first. That then ends at the last record known to be its own.
fn end_before(log: &mut Log, next: &Log) {
    let Some(start) = start(next).filter(|start| start.record.line == next.first.line) else {
        return;
    };
    let of_next = |record: &Excerpt| {
        record.writer == start.record.writer
            && micros(record.time, start.record.time).is_some_and(|lead| lead < START_UP_MICROS)
    };
    if of_next(&log.last) {
        let own = known_records(log).filter(|record| !of_next(record));
        log.last = own.max_by_key(|record| record.line).unwrap_or(&log.last).clone();
    }
}

fn start(log: &Log) -> Option<&DaemonEvent> {
    log.events.iter().find(|event| matches!(event.happening, Happening::Started { .. }))
}

/// The records that the summary of a log has, in no order.
fn known_records(log: &Log) -> impl Iterator<Item = &Excerpt> {
    [&log.first, &log.last]
        .into_iter()
        .chain(log.threads.iter().flat_map(|thread| &thread.recent))
        .chain(log.queries.iter().map(|event| &event.record))
        .chain(log.events.iter().map(|event| &event.record))
}

fn micros(from: Option<Timestamp>, to: Option<Timestamp>) -> Option<i64> {
    Some(to?.micros_since(from?))
}
