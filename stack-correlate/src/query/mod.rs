//! Follows each query through its life, across threads and daemons.

mod holder;
mod pages;
pub(crate) mod sql;
mod stage;
mod standing;

pub(crate) use holder::Holder;
pub use stage::Stage;
pub use standing::Standing;
pub(crate) use standing::{LONG_SILENCE, SHORT_SILENCE};

use crate::{Cite, Dump, Map, Process, ProcessId};
use std::time::Duration;
use thread_model::evidence::{Evidence, SourceId};
use thread_model::page::Profile;
use thread_model::{Excerpt, Failure, QueryEvent, QueryId, Step, Tid, Timestamp, Writer};

/// One Impala query, from every input that shows it.
#[derive(Debug)]
pub struct Query {
    /// Its id.
    pub id: QueryId,
    /// Its statement.
    pub sql: Option<Box<str>>,
    /// Whether it is still registered, as far as the inputs show; a crash does not close it.
    pub open: bool,
    /// The last stage that it reached.
    pub stage: Stage,
    /// Its coordinator, if an input is from there.
    pub coordinator: Option<ProcessId>,
    /// Its records, in the order of time.
    pub events: Vec<Event>,
    /// When it began.
    pub started: Option<Timestamp>,
    /// What a debug page or profile says of it.
    pub(crate) listed: Option<Box<Listed>>,
    /// In a log with no tags, the record in which its thread took up another statement.
    left_at: Option<Box<Excerpt>>,
}

/// One record of a query.
#[derive(Debug)]
pub struct Event {
    /// The daemon that wrote it.
    pub process: ProcessId,
    /// The query, or the fragment instance.
    pub id: QueryId,
    /// What it says.
    pub step: Step,
    /// The record.
    pub record: Excerpt,
    /// The stage that it moved the query to, if it did.
    pub begins: Option<Stage>,
    source: SourceId,
}

/// A query as a page or profile shows it.
#[derive(Debug)]
pub(crate) struct Listed {
    pub cite: Cite,
    /// Its state and last event, for a person.
    pub summary: String,
    /// How long it had been in its stage, or at most so.
    pub in_stage: Option<Duration>,
    pub profile: Option<Profile>,
}

impl Event {
    /// Where the record is.
    pub fn cite(&self) -> Cite {
        Cite { source: self.source, line: self.record.line }
    }

    /// Whether it shows the query getting on. A retry does not, nor does a tag, which may be stale.
    fn is_progress(&self) -> bool {
        self.begins.is_some()
            || !matches!(
                self.step,
                Step::MetadataAwaited(_)
                    | Step::MetadataRequested(_)
                    | Step::Queued(_)
                    | Step::Other
            )
    }
}

impl Query {
    fn new(id: QueryId) -> Self {
        Self {
            id,
            sql: None,
            open: true,
            stage: Stage::Registered,
            coordinator: None,
            events: Vec::new(),
            started: None,
            listed: None,
            left_at: None,
        }
    }

    /// The last record that shows it getting on.
    pub fn last_progress(&self) -> Option<&Event> {
        self.events.iter().rfind(|event| event.is_progress())
    }

    /// The record that began its present stage.
    pub fn stage_start(&self) -> Option<&Event> {
        self.events.iter().rfind(|event| event.begins.is_some())
    }

    /// Why it failed: of several errors, the first that has a root cause.
    pub fn failure(&self) -> Option<(&Event, &Failure)> {
        let failures = self.events.iter().filter_map(|event| match &event.step {
            Step::Failed(failure) => Some((event, &**failure)),
            _ => None,
        });
        failures.min_by_key(|(_, failure)| failure.root_cause.is_none())
    }

    /// The impalad threads that worked on it, in order.
    pub fn tids(&self) -> Vec<Tid> {
        let own = |event: &&Event| {
            !matches!(event.step, Step::Other | Step::CatalogStarted(_) | Step::CatalogFinished)
        };
        let mut tids: Vec<Tid> = (self.events.iter().filter(own))
            .filter_map(|event| match event.record.writer {
                Some(Writer::Tid(tid)) => Some(tid),
                _ => None,
            })
            .collect();
        tids.sort_unstable();
        tids.dedup();
        tids
    }

    /// The tables that it names or waits for, as `db.table`.
    pub(crate) fn tables(&self) -> Vec<String> {
        let mut database = "default";
        for event in self.events.iter().rev() {
            match &event.step {
                Step::MetadataRequested(tables) | Step::MetadataAwaited(tables)
                    if self.stage == Stage::LoadingMetadata =>
                {
                    return tables.iter().map(|table| table.to_lowercase()).collect();
                }
                Step::Analyzing { database: Some(name), .. } => database = name,
                _ => {}
            }
        }
        sql::tables(self.sql.as_deref().unwrap_or_default(), database)
    }

    /// Orders its events, and works out what they add up to.
    fn settle(&mut self) {
        let origin = self.events.iter().find_map(|event| event.record.time);
        if self.events.iter().any(|event| event.source != self.events[0].source) {
            self.events.sort_by_key(|event| {
                event.record.time.zip(origin).map(|(time, origin)| time.micros_since(origin))
            });
            self.events.dedup_by(|a, b| {
                let copy = |event: &'_ Event| {
                    (event.process, event.record.time, event.record.writer.clone())
                };
                a.source != b.source && copy(a) == copy(b) && a.record.text == b.record.text
            });
        }
        self.started = self.events.iter().find_map(|event| event.record.time);
        self.sql = self.events.iter_mut().find_map(|event| match &mut event.step {
            Step::Analyzing { sql, .. } | Step::Executing(sql) => Some(sql.clone()),
            _ => None,
        });
        let coordinates = |step: &Step| {
            matches!(
                step,
                Step::Registered
                    | Step::Analyzing { .. }
                    | Step::Analyzed
                    | Step::Executing(_)
                    | Step::Closing
                    | Step::Unregistered
            )
        };
        self.coordinator =
            self.events.iter().find(|event| coordinates(&event.step)).map(|event| event.process);
        let is_ddl = self.sql.as_deref().is_some_and(sql::is_ddl);
        let has_children = self.sql.as_deref().is_some_and(sql::has_children);
        let mut reached = None;
        for event in &mut self.events {
            let stage = Stage::after(&event.step, is_ddl).map(|stage| {
                if has_children && stage == Stage::Planning { Stage::Executing } else { stage }
            });
            if stage > reached {
                (event.begins, reached) = (stage, stage);
            }
        }
        self.stage = reached.unwrap_or(Stage::Ddl);
        self.open = self.stage != Stage::Closed
            && (self.coordinator.is_some() || self.unfinished_instances().next().is_some());
    }

    /// The records that started the fragment instances that have not completed.
    pub(crate) fn unfinished_instances(&self) -> impl Iterator<Item = &Event> {
        let completed = self.events.iter().filter(|event| event.step == Step::InstanceCompleted);
        let completed: crate::Set<_> = completed.map(|event| event.id).collect();
        self.events.iter().filter(move |event| {
            event.step == Step::InstanceStarted && !completed.contains(&event.id)
        })
    }
}

/// Takes the query events out of `evidence`'s logs, and returns the queries with their index.
pub(crate) fn follow(
    evidence: &mut Evidence<Dump>,
    processes: &[Process],
) -> (Vec<Query>, Map<QueryId, usize>) {
    let (mut queries, mut index) = (Vec::<Query>::new(), Map::<QueryId, usize>::default());
    let mut left = Vec::new();
    for (process, found) in processes.iter().enumerate() {
        for &log in &found.logs {
            let source = evidence.logs[log].source;
            for QueryEvent { id, step, record, .. } in
                std::mem::take(&mut evidence.logs[log].item.queries)
            {
                if step == Step::Received {
                    left.push((id, record));
                    continue;
                }
                let at = *index.entry(id.query()).or_insert_with(|| {
                    queries.push(Query::new(id.query()));
                    queries.len() - 1
                });
                queries[at].events.push(Event {
                    process: ProcessId(process),
                    id,
                    step,
                    record,
                    begins: None,
                    source,
                });
            }
        }
    }
    for (id, record) in left {
        if let Some(&at) = index.get(&id) {
            queries[at].left_at = Some(Box::new(record));
        }
    }
    queries.iter_mut().for_each(Query::settle);
    pages::add(evidence, processes, &mut queries, &mut index);
    if !queries.is_sorted_by_key(|query| query.started) {
        queries.sort_by_key(|query| query.started);
        index.extend(queries.iter().enumerate().map(|(at, query)| (query.id, at)));
    }
    (queries, index)
}
