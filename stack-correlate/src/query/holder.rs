//! Which threads have a query now.

use crate::{Case, Event, Query, Stage, ThreadId};
use thread_model::Step;

/// The thread that carries a query on its coordinator.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Holder {
    /// The log names it.
    Logged(ThreadId),
    /// It is the only thread that runs an asynchronous DDL, and this the only such query.
    Inferred(ThreadId),
    /// The thread that had the query has gone on to other work.
    Released,
    Unknown,
}

impl Holder {
    pub(crate) fn thread(self) -> Option<ThreadId> {
        match self {
            Self::Logged(thread) | Self::Inferred(thread) => Some(thread),
            Self::Released | Self::Unknown => None,
        }
    }
}

impl Query {
    fn awaits_unnamed_worker(&self) -> bool {
        let last = self
            .events
            .iter()
            .rfind(|event| matches!(event.step, Step::DdlStarted { .. } | Step::DdlWorker));
        self.open
            && self.stage == Stage::Ddl
            && last.is_some_and(|event| event.step == Step::DdlStarted { asynchronous: true })
    }
}

impl Case<'_> {
    pub(crate) fn writer_of(&self, event: &Event) -> Option<ThreadId> {
        self.process(event.process).thread_of(event.record.writer.as_ref()?)
    }

    pub(crate) fn holder(&self, query: &Query) -> Holder {
        if query.awaits_unnamed_worker() {
            return self.unnamed_worker(query);
        }
        let of_fragment = |step: &Step| {
            matches!(
                step,
                Step::InstanceStarted
                    | Step::InstanceCompleted
                    | Step::BackendReceived(_)
                    | Step::BackendCompleted { .. }
                    | Step::Progress
            )
        };
        let carries = |event: &&Event| {
            Some(event.process) == query.coordinator
                && !of_fragment(&event.step)
                && Stage::after(&event.step, false).is_some()
        };
        let Some(event) = query.events.iter().rfind(carries) else { return Holder::Unknown };
        let Some(thread) = self.writer_of(event) else { return Holder::Unknown };
        let of_another = |record: &thread_model::Excerpt| {
            record.time > event.record.time && record.tag.is_some_and(|tag| tag.query() != query.id)
        };
        let left = query.left_at.as_ref().is_some_and(|record| {
            record.writer == event.record.writer && record.time >= event.record.time
        });
        if left || self.recent_records(thread).iter().any(|(_, record)| of_another(record)) {
            Holder::Released
        } else {
            Holder::Logged(thread)
        }
    }

    /// From Impala 4.1 to 4.3 the thread of an asynchronous DDL logs nothing before it blocks.
    fn unnamed_worker(&self, query: &Query) -> Holder {
        let Some(process) = query.coordinator else { return Holder::Unknown };
        let since = query.stage_start().and_then(|event| event.record.time);
        let runs_ddl = |thread: &ThreadId| {
            let silent = self.thread(*thread).logged.is_empty();
            silent
                && self
                    .view_since(*thread, since)
                    .native
                    .is_some_and(|seen| seen.sample.stack.marks.runs_async_ddl)
        };
        let workers: Vec<_> =
            self.process(process).threads.iter().copied().filter(runs_ddl).take(2).collect();
        let mut rivals = self.queries.iter().filter(|other| {
            other.coordinator == query.coordinator && other.awaits_unnamed_worker()
        });
        match workers[..] {
            [worker] if rivals.nth(1).is_none() => Holder::Inferred(worker),
            _ => Holder::Unknown,
        }
    }

    /// The threads that run the query's unfinished fragment instances, on every host, as the logs name them.
    pub(crate) fn fragment_threads(&self, query: &Query) -> Vec<ThreadId> {
        query.unfinished_instances().filter_map(|event| self.writer_of(event)).collect()
    }

    /// The threads that have a query now, its coordinator's first; for a closed query, none.
    pub fn threads_of(&self, query: &Query) -> Vec<ThreadId> {
        if !query.open {
            return Vec::new();
        }
        self.holder(query).thread().into_iter().chain(self.fragment_threads(query)).collect()
    }
}
