//! Events in the life of a daemon.

use super::messages::{Kind, Known, OF_DAEMONS, Source, recognise};
use super::query::is_catalog_failure;
use super::{after, before, boxed, crash, number, word};
use crate::traces;
use bstr::ByteSlice;
use thread_model::syntax::duration;
use thread_model::{
    DaemonEvent, Happening, LineNumber, LogFormat, Pid, ProcessFacts, Record, Severity, Timestamp,
};

/// What this record, and the raw [output](Record::output) after it, say befell the daemon.
///
/// A fatal record and the `SIGABRT` banner that it leads to are one crash.
#[inline]
pub fn daemon_events(record: &Record<'_>) -> Vec<DaemonEvent> {
    let mut events = Vec::new();
    if let Some(happening) = happening(record) {
        events.push(DaemonEvent { happening, record: record.excerpt() });
    }
    if record.severity() == Severity::Fatal && record.format() == LogFormat::Glog {
        events.push(crash::fatal(record));
    }
    if let Some((line, output)) = record.output() {
        crash::read_output(&output.to_str_lossy(), line, record.time(), &mut events);
    }
    events
}

/// The crashes and minidumps in text that follows no record, such as an
/// [`Entry::Text`](crate::Entry::Text). `line` is the number of its first line, and `time` is given
/// to its events.
pub fn output_events(text: &[u8], line: LineNumber, time: Option<Timestamp>) -> Vec<DaemonEvent> {
    let mut events = Vec::new();
    crash::read_output(&text.to_str_lossy(), line, time, &mut events);
    events
}

/// Adds to `process` what this record says of it: klog's pid, or one of Impala's start-up lines.
/// Returns whether it said anything.
#[inline]
pub fn learn(record: &Record<'_>, process: &mut ProcessFacts) -> bool {
    if let Some(pid) = record.pid() {
        process.pid = Some(pid);
        return true;
    }
    if Source::of(record) != Some(Source::Init) || !record.terminated {
        return false;
    }
    match (recognise(record, OF_DAEMONS), started(record.message_bytes())) {
        (Some(Known { kind: Kind::ProcessId, rest, .. }), _) => process.pid = number(rest).map(Pid),
        // This is a flag, often an alias or an address; the header has the machine's own name.
        (Some(Known { kind: Kind::Hostname, rest, .. }), _) => {
            process.host.get_or_insert_with(|| boxed(word(rest)).into());
        }
        (_, Some(Happening::Started { program, .. })) => {
            (process.program, process.started) = (Some(program.into()), record.time());
        }
        _ => return false,
    }
    true
}

#[inline]
fn happening(record: &Record<'_>) -> Option<Happening> {
    if let Some(happening) = recognise(record, OF_DAEMONS).and_then(known_happening) {
        // Half of `1m3s` or `120ms` is a time too.
        return Some(happening)
            .filter(|it| record.terminated || !matches!(it, Happening::Paused(_)));
    }
    match Source::of(record) {
        Some(Source::Init) => started(record.message_bytes()),
        Some(Source::Thrift) => thrift_trouble(record.message_bytes()),
        Some(Source::Subscriber) => {
            let lost = record.message_bytes().contains_str("Connection with statestore lost");
            lost.then_some(Happening::StatestoreLost)
        }
        Some(Source::Status) => thrown(record),
        _ if record.severity() >= Severity::Warning => thrown(record),
        _ => None,
    }
}

fn known_happening(Known { kind, rest, .. }: Known<'_>) -> Option<Happening> {
    Some(match kind {
        Kind::CatalogStarted => Happening::CatalogStarted(boxed(rest)),
        Kind::CatalogFinished => Happening::CatalogFinished,
        Kind::CatalogFailed if is_catalog_failure(rest) => Happening::CatalogFinished,
        Kind::TopicUpdate => Happening::TopicUpdate,
        Kind::TableRemark if rest.contains_str(" is skipping topic update") => {
            Happening::TopicUpdateSkipped(boxed(word(rest)))
        }
        Kind::JvmPause => {
            Happening::Paused(duration(word(after(rest, "approximately ")?).to_str().ok()?)?)
        }
        Kind::ProcessPause => Happening::Paused(duration(word(rest).to_str().ok()?)?),
        Kind::Found if rest[word(rest).len()..].starts_with(b" threads in deadlock") => {
            Happening::DeadlockAbort
        }
        // heartbeat message to subscriber impalad@dn2:27000, received error: ...
        Kind::SendFailed => {
            let subscriber = before(after(rest, " message to subscriber ")?, ",");
            let subscriber = subscriber.strip_prefix(b"'").map_or(subscriber, |s| before(s, "'"));
            Happening::SubscriberUnreachable(boxed(subscriber))
        }
        Kind::SubscriberRemark => {
            Happening::SubscriberUnreachable(boxed(rest.split_once_str("' has failed, ")?.0))
        }
        Kind::CatalogChanged => Happening::CatalogChanged,
        _ => return None,
    })
}

// catalogd version 4.5.0-RELEASE RELEASE (build 1f2e3d)
fn started(message: &[u8]) -> Option<Happening> {
    let program = word(message);
    let version = word(message[program.len()..].strip_prefix(b" version ")?);
    Some(Happening::Started { program: boxed(program), version: boxed(version) })
}

// hiveserver2-frontend: All 64 server threads are in use. Waiting for 300000 milliseconds.
// hiveserver2-frontend: Server busy. Timing out connection request.
// TAcceptQueueServer: Caught TException: THRIFT_EAGAIN (timed out)
fn thrift_trouble(message: &[u8]) -> Option<Happening> {
    if let Some((start, _)) = message.split_once_str(" server threads are in use") {
        let (server, threads) = start.rsplit_once_str("All ")?;
        let server = server.strip_suffix(b": ").map(boxed);
        return Some(Happening::ThreadsExhausted { server, threads: number(threads) });
    }
    // A client that stalls in the SASL handshake holds up a set-up thread (IMPALA-7565).
    let handshake = after(message, "TAcceptQueueServer: Caught TException: ");
    let timed_out = message.contains_str("Server busy. Timing out connection request")
        || handshake.is_some_and(|error| error.contains_str("timed out"));
    timed_out.then_some(Happening::ConnectionSetupSlow)
}

/// The exceptions that say something of the whole daemon.
fn thrown(record: &Record<'_>) -> Option<Happening> {
    let message = record.message_bytes();
    if message.contains_str("OutOfMemoryError") {
        return out_of_memory(&message.to_str_lossy()).map(|(_, happening)| happening);
    }
    let changed = "CatalogException: Detected catalog service ID change";
    (record.source().ends_with(b".cc") && message.contains_str(changed))
        .then_some(Happening::CatalogChanged)
}

/// An `OutOfMemoryError` that was thrown, not one that is spoken of, and how many lines precede it.
pub(super) fn out_of_memory(text: &str) -> Option<(LineNumber, Happening)> {
    let traces = traces::java(text, 0);
    let mut exceptions = traces.iter().flat_map(|trace| trace.exceptions());
    let error = exceptions.find(|exception| exception.class.ends_with("OutOfMemoryError"))?;
    let message = error.message.lines().next().unwrap_or_default();
    Some((error.input_line, Happening::OutOfMemory(message.into())))
}
