//! Follows a thread's query from one file of a process to the next, in logs with no tags.
//!
//! Files are read side by side, so none knows what its threads held when it began. Each keeps the
//! steps that may be of such a query, and they are tied to it once all files have been read.

use super::ledger::push_capped;
use super::plan::Plan;
use super::survey::Survey;
use super::writers::WriterKey;
use foldhash::{HashMap, HashSet};
use impala_log::FileName;
use thread_model::{Excerpt, ProcessFacts, Severity, Step, Timestamp};

/// What the threads of one source logged before it gave them a query.
#[derive(Default)]
pub(super) struct Openings {
    steps: HashMap<WriterKey, Vec<(Step, Excerpt)>>,
    /// The threads whose further steps are of queries that began in this source.
    over: HashSet<WriterKey>,
    /// The first statement of those.
    next_statements: HashMap<WriterKey, Excerpt>,
}

impl Openings {
    /// The most threads in `steps` and `next_statements`. Few log before they register a query.
    const MAX_KEPT: usize = 2048;
    const MAX_OVER: usize = 1 << 16;

    pub(super) fn registered(&mut self, writer: WriterKey) {
        if self.over.len() < Self::MAX_OVER {
            self.over.insert(writer);
        }
    }

    /// Takes a step that names no query.
    pub(super) fn step(&mut self, writer: WriterKey, step: &Step, record: &Excerpt) {
        let is_analysis = |step: &Step| matches!(step, Step::Analyzing { .. });
        if matches!(step, Step::CatalogStarted(_) | Step::CatalogFinished) {
            return;
        }
        if self.is_over(writer) {
            if is_analysis(step) && self.next_statements.len() < Self::MAX_KEPT {
                self.next_statements.entry(writer).or_insert_with(|| record.clone());
            }
        } else if self.steps.len() < Self::MAX_KEPT || self.steps.contains_key(&writer) {
            let steps = self.steps.entry(writer).or_default();
            if is_analysis(step) && !steps.is_empty() {
                self.over.insert(writer);
            } else {
                push_capped(steps, (step.clone(), record.clone()));
            }
        }
    }

    /// Once threads are too many to note, any may have registered a query.
    pub(super) fn is_over(&self, writer: WriterKey) -> bool {
        self.over.len() >= Self::MAX_OVER || self.over.contains(&writer)
    }

    pub(super) fn take_steps(&mut self, writer: WriterKey) -> Vec<(Step, Excerpt)> {
        self.steps.remove(&writer).unwrap_or_default()
    }

    pub(super) fn take_next_statement(&mut self, writer: WriterKey) -> Option<Excerpt> {
        self.next_statements.remove(&writer)
    }
}

/// Has each file take over the queries that threads held at the end of the one before it.
pub(super) fn hand_over<D>(mut surveys: Vec<&mut Survey<D>>, plan: &Plan<'_>) {
    if !surveys.iter().any(|survey| survey.ledger.holds_queries()) {
        return;
    }
    // In this order a file has taken over before it hands over.
    surveys.sort_by_cached_key(|survey| {
        (Edge::end(survey).map(|end| end.time), survey.name.file_name.clone())
    });
    let starts: Vec<_> = surveys.iter().map(|survey| Edge::start(survey)).collect();
    for at in 0..surveys.len() {
        let [earlier, later @ ..] = &mut surveys[at..] else { continue };
        let Some(end) = Edge::end(earlier).filter(|_| earlier.ledger.holds_queries()) else {
            continue;
        };
        let gaps = later
            .iter_mut()
            .zip(&starts[at + 1..])
            .filter_map(|(survey, start)| Some((end.micros_until(start.as_ref()?)?, survey)));
        if let Some((_, next)) = gaps.min_by_key(|(gap, _)| gap.abs()) {
            next.ledger.take_over(&earlier.ledger, plan);
        }
    }
}

/// The start or end of a file that has records of every severity.
struct Edge {
    time: Timestamp,
    folder: String,
    process: ProcessFacts,
}

impl Edge {
    /// A thread takes a record's time before its turn to write it.
    const MAX_OVERLAP_MICROS: i64 = 1_000_000;

    fn start<D>(survey: &Survey<D>) -> Option<Self> {
        Self::new(survey, survey.sections.continuation()?)
    }

    fn end<D>(survey: &Survey<D>) -> Option<Self> {
        Self::new(survey, survey.sections.end()?)
    }

    fn new<D>(survey: &Survey<D>, (record, logged): (&Excerpt, &ProcessFacts)) -> Option<Self> {
        let named = match FileName::parse(&survey.name.file_name) {
            Some(name) if name.severity != Severity::Info => return None,
            name => name.map(|name| name.process).unwrap_or_default(),
        };
        let process = ProcessFacts {
            host: logged.host.clone().or(named.host),
            pid: named.pid.or(logged.pid),
            ..named
        };
        let folder = survey.name.path.rsplit_once(['/', '\\']).map_or("", |(folder, _)| folder);
        let time = survey.years.date(record.line, record.time?);
        Some(Self { time, folder: folder.to_owned(), process })
    }

    /// The time from this end to `start`, if that is of a later file of the same process.
    fn micros_until(&self, start: &Self) -> Option<i64> {
        fn agree<T: PartialEq>(ours: &Option<T>, theirs: &Option<T>) -> Option<bool> {
            Some(ours.as_ref()? == theirs.as_ref()?)
        }
        let (ours, theirs) = (&self.process, &start.process);
        let (hosts, pids) = (agree(&ours.host, &theirs.host), agree(&ours.pid, &theirs.pid));
        let same = ![hosts, pids, agree(&ours.program, &theirs.program)].contains(&Some(false))
            && (self.folder == start.folder || hosts.and(pids).is_some());
        let gap = start.time.micros_since(self.time);
        (same && gap > -Self::MAX_OVERLAP_MICROS).then_some(gap)
    }
}
