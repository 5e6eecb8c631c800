//! The records that every healthy query writes, which are most of a busy log.

use super::ids::id_of;
use super::messages::{ALL, Kind, recognise};
use thread_model::{QueryId, Record, Severity};

/// A routine [`Step`](thread_model::Step), without the text that it carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Routine {
    /// `Step::Registered`.
    Registered,
    /// `Step::Analyzing` or `Step::Executing`, the two that hold the SQL.
    Statement,
    /// `Step::InstanceStarted`.
    InstanceStarted,
    /// `Step::InstanceCompleted`.
    InstanceCompleted,
    /// `Step::Completed`.
    Completed,
    /// `Step::Unregistered`.
    Unregistered,
    /// A step on the way between those, such as admission.
    Other,
}

/// The query and the kind of step, if this record is routine. Such a record tells of no failure and
/// no event of the daemon, so a reader that does not want its query can leave it at that. For any
/// other record, ask [`step`](super::step) and [`daemon_events`](super::daemon_events).
#[inline(always)]
pub fn routine(record: &Record<'_>) -> Option<(QueryId, Routine)> {
    if record.severity() > Severity::Info || record.message_end < record.text.len() {
        return None;
    }
    let known = recognise(record, ALL)?;
    let (routine, follows_id) = routine_of(known.kind)?;
    if !follows_id.is_empty() && !after_id(known.rest).starts_with(follows_id.as_bytes()) {
        return None;
    }
    Some((id_of(record, Some(known))?, routine))
}

/// The routine step that a message of this kind is, if the text given follows its id.
#[inline(always)]
pub(super) fn routine_of(kind: Kind) -> Option<(Routine, &'static str)> {
    let routine = match kind {
        Kind::Registered => Routine::Registered,
        Kind::Analyzing => Routine::Statement,
        Kind::Executing => return Some((Routine::Statement, " stmt=")),
        Kind::InstanceStarted => Routine::InstanceStarted,
        Kind::InstanceCompleted => Routine::InstanceCompleted,
        Kind::ExecState => return Some((Routine::Completed, " execution completed")),
        Kind::Unregistered => Routine::Unregistered,
        Kind::Analyzed
        | Kind::AdmissionRequested
        | Kind::Admitted
        | Kind::BackendsStarting
        | Kind::BackendsStarted
        | Kind::BackendReceived
        | Kind::BackendCompleted
        | Kind::BackendsAwaited
        | Kind::Fetched
        | Kind::CancelRequested
        | Kind::Released
        | Kind::Closing => Routine::Other,
        _ => return None,
    };
    Some((routine, ""))
}

/// What follows the id that `text` starts with, if it does.
pub(super) fn after_id(text: &[u8]) -> &[u8] {
    QueryId::from_prefix(text).map_or(text, |(_, rest)| rest)
}
