//! Gathers the sightings of each thread of a process.

use crate::{
    Cite, Dump, LogSighting, Map, Process, ProcessId, Sample, Set, Sighting, Thread, ThreadId,
};
use thread_model::evidence::Evidence;
use thread_model::{Excerpt, Ordinal, Step, Writer};

/// The threads of every process.
pub(super) struct Roster {
    pub threads: Vec<Thread>,
    pub sampled: Vec<Vec<ThreadId>>,
}

/// How a thread with neither tid nor Java id is known again.
#[derive(PartialEq, Eq, Hash)]
enum Unnumbered {
    /// In another rendering of the same moment.
    Place { moment: usize, ordinal: Option<Ordinal>, index: Option<usize> },
    /// In another dump, by a name that no other thread of its dump has.
    Name(Box<str>),
}

impl Roster {
    pub(super) fn new(dumps: usize) -> Self {
        Self { threads: Vec::new(), sampled: vec![Vec::new(); dumps] }
    }

    pub(super) fn enrol(
        &mut self,
        id: ProcessId,
        process: &mut Process,
        evidence: &mut Evidence<Dump>,
    ) {
        let first = self.threads.len();
        self.enrol_dumps(id, process, evidence);
        self.enrol_logs(id, process, evidence);
        process.busy_at_end = is_busy_at_end(process, &self.threads[first..]);
        process.threads = (first..self.threads.len()).map(ThreadId).collect();
        process.threads.sort_by_key(|thread| {
            (self.threads[thread.0].tid.is_none(), self.threads[thread.0].tid)
        });
    }

    fn add(threads: &mut Vec<Thread>, process: ProcessId, writer: Option<&Writer>) -> ThreadId {
        let (tid, name) = match writer {
            Some(Writer::Tid(tid)) => (Some(*tid), None),
            Some(Writer::Name(name)) => (None, Some(name.clone())),
            _ => (None, None),
        };
        threads.push(Thread { process, tid, name, sightings: Vec::new(), logged: Vec::new() });
        ThreadId(threads.len() - 1)
    }

    fn enrol_dumps(&mut self, id: ProcessId, process: &mut Process, evidence: &Evidence<Dump>) {
        let Process { moments, by_writer, by_java_id, .. } = process;
        let dumps = || {
            moments
                .iter()
                .enumerate()
                .flat_map(|(at, moment)| moment.dumps.iter().map(move |dump| (at, *dump)))
        };
        let (mut names, mut shared_names) = (Set::default(), Set::default());
        // Those that state a tid go first, so that the rest can be fitted to them.
        for (_, dump) in dumps() {
            names.clear();
            for sample in &evidence.dumps[dump.0].item.samples {
                shared_names.extend(sample.name.as_deref().filter(|name| !names.insert(*name)));
                let Some(writer) = sample.known_tid().map(Writer::Tid) else { continue };
                let thread = *by_writer
                    .entry(writer)
                    .or_insert_with_key(|key| Self::add(&mut self.threads, id, Some(key)));
                by_java_id.extend(sample.java_id.map(|java_id| (java_id, thread)));
                by_writer.extend(sample.handle.map(|handle| (Writer::Handle(handle), thread)));
            }
        }
        let mut unnumbered: Map<Unnumbered, ThreadId> = Map::default();
        for (moment, dump) in dumps() {
            for (index, sample) in evidence.dumps[dump.0].item.samples.iter().enumerate() {
                let unique_name =
                    sample.name.as_deref().filter(|name| !shared_names.contains(name));
                let mut add = || Self::add(&mut self.threads, id, None);
                let thread = match (sample.known_tid(), sample.java_id) {
                    (Some(tid), _) => by_writer[&Writer::Tid(tid)],
                    (None, Some(java_id)) => *by_java_id.entry(java_id).or_insert_with(&mut add),
                    (None, None) => *unnumbered
                        .entry(Unnumbered::of(sample, unique_name, moment, index))
                        .or_insert_with(add),
                };
                self.sampled[dump.0].push(thread);
                let found = &mut self.threads[thread.0];
                found.sightings.push(Sighting { dump, sample: index, moment });
                // The kernel cuts a name to 15 bytes, and gives the program's to a thread that has none.
                let better = sample.java_id.is_some()
                    || found.name.as_deref().map(str::len) < sample.name.as_deref().map(str::len);
                if sample.name.is_some() && better && found.name != sample.name {
                    found.name = unique_name
                        .or(sample
                            .name
                            .as_deref()
                            .filter(|_| sample.kernel.is_none() && sample.handle.is_none()))
                        .map(Box::from);
                }
                if let Some(name) = unique_name.filter(|_| !process.logs.is_empty()) {
                    by_writer.insert(Writer::Name(name.into()), thread);
                }
            }
        }
    }

    fn enrol_logs(&mut self, id: ProcessId, process: &mut Process, evidence: &mut Evidence<Dump>) {
        for &index in &process.logs {
            let (source, log) = (evidence.logs[index].source, &mut evidence.logs[index].item);
            let mut sight = |writer: &Writer, line, records, recent| {
                let thread = match process.by_writer.get(writer) {
                    Some(thread) => *thread,
                    None => *process.by_writer.entry(writer.clone()).or_insert(Self::add(
                        &mut self.threads,
                        id,
                        Some(writer),
                    )),
                };
                let logged = &mut self.threads[thread.0].logged;
                if logged.last().is_none_or(|last| last.first.source != source) {
                    logged.push(LogSighting { first: Cite { source, line }, records, recent });
                }
            };
            for thread in std::mem::take(&mut log.threads) {
                sight(&thread.writer, thread.first_line, Some(thread.records), thread.recent);
            }
            for record in log
                .queries
                .iter()
                .filter(|event| event.step != Step::Unregistered)
                .map(|event| &event.record)
            {
                record
                    .writer
                    .iter()
                    .for_each(|writer| sight(writer, record.line, None, Vec::new()));
            }
        }
    }
}

/// Whether several queries logged in the last seconds of the process's log.
fn is_busy_at_end(process: &Process, threads: &[Thread]) -> bool {
    let last_records =
        threads.iter().flat_map(|thread| &thread.logged).filter_map(|log| log.recent.last());
    let is_recent = |record: &&Excerpt| {
        process
            .logged_until
            .zip(record.time)
            .is_some_and(|(end, time)| end.micros_since(time) < 5_000_000)
    };
    last_records
        .filter(is_recent)
        .filter_map(|record| Some(record.tag?.query()))
        .collect::<Set<_>>()
        .len()
        >= 3
}

impl Unnumbered {
    fn of(sample: &Sample, unique_name: Option<&str>, moment: usize, index: usize) -> Self {
        match (unique_name, sample.ordinal) {
            (Some(name), None) => Self::Name(name.into()),
            (_, ordinal) => {
                Self::Place { moment, ordinal, index: ordinal.is_none().then_some(index) }
            }
        }
    }
}
