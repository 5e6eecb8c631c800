//! The steps of a query.

use super::ids::id_of;
use super::messages::{ALL, Id, Kind, Known, Source, recognise};
use super::routine::after_id;
use super::{after, before, boxed, number, word};
use crate::traces;
use bstr::ByteSlice;
use thread_model::{Failure, LogFormat, QueryEvent, QueryId, Record, Step};

/// The step of a query that this record tells of, if it names the query.
#[inline]
pub fn query_event(record: &Record<'_>) -> Option<QueryEvent> {
    let (id, step) = step(record)?;
    Some(QueryEvent { id: id?, step, record: record.excerpt() })
}

/// The step that this record tells of, and its [query](super::query_id) if it names one.
///
/// Impala has no tag before 3.2, so many steps come without an id. Such a step is of the query that
/// its thread has in hand. After [`Step::Received`], which never has an id, that is the next query
/// that the thread names.
#[inline]
pub fn step(record: &Record<'_>) -> Option<(Option<QueryId>, Step)> {
    let known = recognise(record, ALL);
    let id = id_of(record, known);
    let step = match known {
        // These always name their query, so with none they are cut short or another program's.
        Some(known) if id.is_none() && matches!(known.id, Id::Next | Id::Later) => None,
        Some(known) => known_step(record, known),
        None => None,
    };
    let step = step.or_else(|| step_by_source(record)).or(id.map(|_| Step::Other))?;
    Some((id, step))
}

fn known_step(record: &Record<'_>, Known { kind, rest, .. }: Known<'_>) -> Option<Step> {
    let after_id = || after_id(rest);
    let field = |name| after(rest, name).map(|value| boxed(word(value)));
    Some(match kind {
        Kind::Received => Step::Received,
        Kind::Registered => Step::Registered,
        Kind::Analyzing => analyzing(record, rest),
        Kind::MetadataRequested => Step::MetadataRequested(tables(rest)),
        Kind::MetadataAwaited => {
            Step::MetadataAwaited(tables(after(rest, "Tables remaining: ").unwrap_or_default()))
        }
        Kind::Analyzed => Step::Analyzed,
        Kind::DdlStarted => Step::DdlStarted { asynchronous: rest.starts_with(b"a") },
        Kind::DdlWorker => Step::DdlWorker,
        Kind::CatalogVersionAwaited => Step::CatalogVersionAwaited,
        Kind::AdmissionRequested => Step::AdmissionRequested(field("pool_name=")),
        Kind::Queued => Step::Queued(boxed(after(rest, " reason: ").unwrap_or_default())),
        Kind::Admitted => Step::Admitted,
        Kind::Rejected | Kind::Expired => failed(record, record.message_bytes()),
        Kind::IdAndReason => {
            let reason = after_id().trim_ascii_start();
            let starts = ["Rejected query ", "Admission for query exceeded ", "failed "];
            starts
                .iter()
                .any(|start| reason.starts_with_str(start))
                .then(|| failed(record, reason))?
        }
        Kind::Retried => failed(record, after(rest, " with error message ")?),
        Kind::Executing => Step::Executing(boxed(after_id().strip_prefix(b" stmt=")?)),
        Kind::BackendsStarting => Step::BackendsStarting,
        Kind::BackendsStarted => Step::BackendsStarted,
        Kind::BackendReceived => Step::BackendReceived(field(" coord=")),
        Kind::InstanceStarted => Step::InstanceStarted,
        Kind::InstanceCompleted => Step::InstanceCompleted,
        Kind::BackendCompleted => Step::BackendCompleted {
            host: field(" host=")?,
            remaining: after(rest, " remaining=").and_then(number),
        },
        Kind::BackendsAwaited => Step::BackendsAwaited,
        Kind::BackendsFinished => Step::Completed,
        Kind::BackendsFailed => ended_by(record, after_id().strip_prefix(b". ")?),
        Kind::Fetched => Step::Progress,
        Kind::QueryAndRemark => rest.contains_str("% Complete (").then_some(Step::Progress)?,
        Kind::ExecState => exec_state(record, after_id())?,
        Kind::CancelRequested => Step::CancelRequested,
        Kind::CancelledInQueue => Step::Cancelled,
        Kind::Released => Step::Released,
        Kind::Closing => Step::Closing,
        Kind::Unregistered => Step::Unregistered,
        Kind::CatalogStarted => Step::CatalogStarted(boxed(rest)),
        Kind::CatalogFinished => Step::CatalogFinished,
        Kind::CatalogFailed => is_catalog_failure(rest).then_some(Step::CatalogFinished)?,
        _ => return None,
    })
}

// Error in ALTER_TABLE db.t issued by etl. Time spent: 2s010ms
pub(super) fn is_catalog_failure(rest: &[u8]) -> bool {
    rest.contains_str(". Time spent: ")
}

/// The messages with no fixed start.
#[inline]
fn step_by_source(record: &Record<'_>) -> Option<Step> {
    match Source::of(record)? {
        Source::Progress => Some(Step::Progress),
        // Healthy runs build and drop many a `Status`. One that holds a Java exception is the
        // frontend's verdict on the query.
        Source::Status if record.format() == LogFormat::Glog => {
            let failure = exception(&record.message(), record)?;
            Some(Step::Failed(Box::new(failure)))
        }
        _ => None,
    }
}

// SELECT 1 db: default
fn analyzing(record: &Record<'_>, rest: &[u8]) -> Step {
    // The database came with the tag, in 3.2. A record that is cut short has lost it.
    let named = rest.rsplit_once_str(" db: ").filter(|(_, database)| {
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        before(database, "\n").trim_ascii_end().iter().all(in_name)
    });
    match named {
        Some((sql, database)) => Step::Analyzing {
            sql: boxed(sql),
            database: record.terminated.then(|| boxed(word(database))),
        },
        None => Step::Analyzing { sql: boxed(rest), database: None },
    }
}

// db.a, db.b      [db.a, db.b]
fn tables(list: &[u8]) -> Vec<Box<str>> {
    let names = before(list, "\n").split(|byte| b"[], ".contains(byte));
    names.filter(|name| !name.is_empty()).map(boxed).collect()
}

// execution completed
// finstance=N/A on host=dn2:27000 (EXECUTING -> ERROR) status=Memory limit exceeded
fn exec_state(record: &Record<'_>, text: &[u8]) -> Option<Step> {
    match before(text, "\n").trim_ascii() {
        b"execution completed" => Some(Step::Completed),
        b"execution cancelled" => Some(Step::Cancelled),
        // An error that arrives once the query has ended, well or not, changes nothing.
        _ => {
            let (change, status) = text.split_once_str(") status=")?;
            change.ends_with(b"(EXECUTING -> ERROR").then(|| ended_by(record, status))
        }
    }
}

fn ended_by(record: &Record<'_>, status: &[u8]) -> Step {
    if status.trim_ascii() == b"Cancelled" { Step::Cancelled } else { failed(record, status) }
}

fn failed(record: &Record<'_>, reason: &[u8]) -> Step {
    let reason = reason.to_str_lossy();
    let failure = exception(&reason, record).unwrap_or_else(|| {
        let lines = reason.lines().take_while(|line| traces::native_frame(line, 0).is_none());
        let message = lines.collect::<Vec<_>>().join("\n").trim_ascii().into();
        let root_cause =
            reason.rsplit_once("Root cause: ").and_then(|(_, rest)| rest.lines().next());
        Failure { message, root_cause: root_cause.map(Box::from), frame: None }
    });
    Step::Failed(Box::new(failure))
}

/// The failure that `text` tells of, if it starts with a Java exception.
fn exception(text: &str, record: &Record<'_>) -> Option<Failure> {
    let trace = traces::java(text, record.line).into_iter().next()?;
    let (thrown, root) = (trace.thrown(), trace.root_cause());
    (thrown.input_line == record.line).then(|| Failure {
        message: thrown.to_string().into(),
        root_cause: (root.input_line != thrown.input_line).then(|| root.to_string().into()),
        frame: root.frames.first().cloned().map(thread_model::Frame::into_owned),
    })
}
