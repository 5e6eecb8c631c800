//! Where the run of a process ends in its log.

use crate::Dump;
use thread_model::evidence::{Evidence, Log, Source};
use thread_model::{DaemonEvent, Excerpt, Happening, LineNumber, Timestamp};

/// A process logs its version within this long of its first record.
const START_UP_MICROS: i64 = 30_000_000;

/// Other threads may log for this long while one reports its crash.
const DYING_MICROS: i64 = 60_000_000;

/// A banner that is this close to the record before it was written there.
const BANNER_MICROS: i64 = 2_000_000;

/// More lines than a quiet process writes as it dies.
const DYING_LINES: LineNumber = 10_000;

/// Time zones differ from UTC by a multiple of the first, and by less than the second.
const ZONE_STEP_MICROS: i64 = 15 * 60_000_000;
const MAX_ZONE_MICROS: i64 = 15 * 3_600_000_000;

/// Takes from each log what only seems to be the end of its run.
pub(super) fn settle_ends(evidence: &mut Evidence<Dump>) {
    for at in 0..evidence.logs.len() {
        let [log, later @ ..] = &mut evidence.logs[at..] else { continue };
        if let Some(next) = later.first().filter(|next| next.source == log.source) {
            end_before(&mut log.item, &next.item);
        }
        drop_false_deaths(&mut log.item, &evidence.sources[log.source.0]);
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

/// A statement may quote a crash, and a child process may write its own to its parent's log.
fn drop_false_deaths(log: &mut Log, source: &Source) {
    let started = start(log).map(|start| start.record.line);
    // Another program may restart and go on in the same file, with nothing to show it.
    let shows_restarts = started.is_some()
        || log.process.host.is_some()
        || source.process.pid.is_some()
        || !log.queries.is_empty();
    let is_false = |DaemonEvent { happening, record }: &DaemonEvent| {
        let (pid, utc) = match happening {
            _ if started.is_some_and(|line| line > record.line) => return false,
            Happening::Crashed(crash) => (crash.pid, crash.utc),
            Happening::Terminated(_) => (None, None),
            _ => return false,
        };
        // Only the pid of the start-up lines is sure to be the one that the process sees.
        let own_pid = started.and(log.process.pid);
        // No quotation has both the pid and the time of the place where it stands.
        let is_timely = may_be_within(record.time, utc, BANNER_MICROS) == Some(true);
        match pid.zip(own_pid) {
            Some((pid, own)) if pid != own => true,
            Some(_) if is_timely => false,
            _ => shows_restarts && goes_on(log, record, utc),
        }
    };
    let mut verdicts = log.events.iter().map(is_false).collect::<Vec<_>>().into_iter();
    log.events.retain(|_| verdicts.next() != Some(true));
}

/// Whether `log` goes on for long after a `death`, which gives the time `utc` for itself.
///
/// A banner has the time of the record before it, which in a quiet log is long before the crash.
/// So it takes a second sign that the time passed after the banner.
fn goes_on(log: &Log, death: &Excerpt, utc: Option<Timestamp>) -> bool {
    let is_long_before_end = |record: &Excerpt| {
        micros(record.time, log.last.time).is_some_and(|lead| lead > DYING_MICROS)
    };
    let is_after = |record: &Excerpt| record.line > death.line && record.time != death.time;
    is_after(&log.last)
        && is_long_before_end(death)
        && (known_records(log).any(|record| is_after(record) && is_long_before_end(record))
            || log.last.line.saturating_sub(death.line) > DYING_LINES
            || may_be_within(log.last.time, utc, DYING_MICROS) == Some(false))
}

/// Whether there is a time zone in which the two times are at most `slack` apart.
fn may_be_within(local: Option<Timestamp>, utc: Option<Timestamp>, slack: i64) -> Option<bool> {
    let lead = micros(utc, local)?;
    Some(lead.abs() < MAX_ZONE_MICROS && (lead + slack).rem_euclid(ZONE_STEP_MICROS) <= 2 * slack)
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
