//! Tells a stuck query from one that is queued, slow, finished or cut off.

use super::holder::Holder;
use crate::rules::{Kind, Primitive};
use crate::view::is_before;
use crate::{Case, Motion, Process, Query, Stage, ThreadId};
use std::time::Duration;
use thread_model::{Step, Timestamp};

/// Where a query stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Standing {
    /// The coordinator is done with it.
    Closed,
    /// Its coordinator crashed or restarted while it was open.
    CutOff,
    /// It is young, or has shown progress lately.
    Moving,
    /// It waits its turn in the admission queue.
    Queued,
    /// The server waits for the client to fetch from it or close it.
    WaitsForClient,
    /// It shows no progress, and may be stuck.
    Silent,
}

impl Standing {
    /// The name in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::CutOff => "cut-off",
            Self::Moving => "moving",
            Self::Queued => "queued",
            Self::WaitsForClient => "waits-for-client",
            Self::Silent => "silent",
        }
    }
}

/// Parsing, planning, DDL and the start of backends take seconds on a healthy cluster.
pub(crate) const LONG_SILENCE: Duration = Duration::from_secs(30);

/// Less silence will do when snapshots show the query's thread standing still.
pub(crate) const SHORT_SILENCE: Duration = Duration::from_secs(10);

impl Case<'_> {
    /// How long a query has been in its stage, up to the last time that its coordinator was seen.
    pub fn time_in_stage(&self, query: &Query) -> Option<Duration> {
        let logged = || {
            self.now(query)?.since(
                query
                    .stage_start()
                    .filter(|start| start.begins == Some(query.stage))?
                    .record
                    .time?,
            )
        };
        logged().or_else(|| query.listed.as_ref()?.in_stage).filter(|_| query.open)
    }

    /// How long a query has shown no progress.
    pub(crate) fn silence(&self, query: &Query) -> Option<Duration> {
        let logged = || {
            Some(self.now(query)?.since(query.last_progress()?.record.time?).unwrap_or_default())
        };
        logged().or_else(|| query.listed.as_ref()?.in_stage)
    }

    /// How long the coordinator's log goes on after the query's last progress.
    pub(crate) fn silence_in_log(&self, query: &Query) -> Option<Duration> {
        self.process(query.coordinator?).logged_until?.since(query.last_progress()?.record.time?)
    }

    fn now(&self, query: &Query) -> Option<Timestamp> {
        self.process(query.coordinator.or(query.events.last().map(|event| event.process))?)
            .seen_until
    }

    /// Where a query stands.
    pub fn standing(&self, query: &Query) -> Standing {
        if !query.open {
            return Standing::Closed;
        }
        let since = query.last_progress().and_then(|event| event.record.time);
        let kind = |thread: ThreadId| self.view_since(thread, since).kind();
        let holder = self.holder(query);
        let view = holder.thread().map(|thread| self.view_since(thread, since));
        let at_work = view.is_some_and(|view| view.is_at_work());
        let let_go = matches!(holder, Holder::Released) || view.is_some_and(|view| view.is_idle());
        let silence = self.silence(query).unwrap_or_default();
        // Logs are often copied after the restart that cured a hang, which a dump from before still shows.
        let process = query
            .coordinator
            .or(query.events.last().map(|event| event.process))
            .map(|id| self.process(id));
        // A log that ends where the daemon was stopped shows it too.
        let just_stopped = process.is_some_and(|it| it.terminated && it.successor.is_none());
        let hung_before = (at_work || just_stopped)
            && silence >= LONG_SILENCE
            && process.is_some_and(|process| !process.crashed);
        match query.stage {
            _ if process.is_some_and(Process::has_ended) && !hung_before => Standing::CutOff,
            Stage::Queued => Standing::Queued,
            Stage::Finished | Stage::Cancelled | Stage::Failed => Standing::WaitsForClient,
            Stage::Executing
                if self
                    .fragment_threads(query)
                    .into_iter()
                    .any(|t| kind(t) == Some(Kind::ClientWait)) =>
            {
                Standing::WaitsForClient
            }
            Stage::Executing if query.is_unfetched() => Standing::WaitsForClient,
            Stage::Executing if silence >= LONG_SILENCE => Standing::Silent,
            Stage::Executing
                if self.fragment_threads(query).into_iter().any(|t| self.may_hold_up(query, t)) =>
            {
                Standing::Silent
            }
            Stage::Executing => Standing::Moving,
            // Until it is admitted a query never leaves its thread, so one that has is done.
            Stage::Registered
            | Stage::Analyzing
            | Stage::LoadingMetadata
            | Stage::Planning
            | Stage::Ddl
            | Stage::CatalogSync
                if (let_go && silence >= SHORT_SILENCE)
                    || (!at_work && query.needs_nothing_more()) =>
            {
                Standing::WaitsForClient
            }
            _ if silence >= LONG_SILENCE => Standing::Silent,
            _ if holder.thread().is_some_and(|thread| self.may_hold_up(query, thread)) => {
                Standing::Silent
            }
            _ => Standing::Moving,
        }
    }

    /// Whether a dump has a thread of a young query at a wait that could be a hang.
    fn may_hold_up(&self, query: &Query, thread: ThreadId) -> bool {
        let since = query.last_progress().and_then(|event| event.record.time);
        let view = self.view_since(thread, since);
        let on_lock = view.primitive() == Some(Primitive::Lock)
            || view.parts().any(|seen| seen.sample.awaited_lock().is_some());
        if view.is_idle()
            || !(on_lock
                || view.peer().is_some()
                || matches!(view.kind(), Some(Kind::Wait | Kind::Lock | Kind::Pool)))
        {
            return false;
        }
        // Undated dumps were taken with the dated ones: a query that began after those is too young to judge.
        let mut dated =
            self.process_of(thread).moments.iter().filter_map(|moment| moment.local_time());
        match dated.next() {
            None => {
                !self.process_of(thread).busy_at_end
                    || self
                        .silence(query)
                        .is_none_or(|silence| silence.is_zero() || silence >= SHORT_SILENCE)
            }
            Some(first) if is_before(Some(first), since) => false,
            Some(_) => {
                self.motion(thread) != Motion::Moved
                    && (on_lock || self.silence(query) >= Some(SHORT_SILENCE))
            }
        }
    }
}

impl Query {
    /// Whether the coordinator answers it by itself, or catalogd has answered it.
    pub(crate) fn needs_nothing_more(&self) -> bool {
        let answered = self
            .events
            .iter()
            .rfind(|event| event.step != Step::Other)
            .is_some_and(|last| last.step == Step::CatalogFinished);
        matches!(self.stage, Stage::Planning | Stage::Ddl)
            && (answered || self.sql.as_deref().is_some_and(super::sql::ends_silently))
    }

    /// Whether its profile shows it waiting mostly for the client.
    fn is_unfetched(&self) -> bool {
        let Some(listed) = &self.listed else { return false };
        let waited = listed.profile.as_ref().and_then(|profile| {
            Some((profile.client_fetch_wait.as_ref()?.value, profile.duration))
        });
        waited.is_some_and(|(waited, total)| {
            waited >= SHORT_SILENCE && total.is_none_or(|total| waited * 2 > total)
        })
    }
}
