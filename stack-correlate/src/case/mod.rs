//! The evidence, sorted into processes and threads.

mod build;
mod runs;
mod threads;

use crate::{Dump, Map, Moment, Query, Rules, Sample};
use std::net::SocketAddr;
use std::sync::Arc;
use thread_model::evidence::{Evidence, Log, SourceId};
use thread_model::{
    DaemonEvent, Excerpt, Format, JavaId, LineNumber, Pid, QueryId, Tid, Timestamp, Writer,
};

/// Everything known about one incident.
#[derive(Debug)]
pub struct Case<'rules> {
    pub(crate) rules: &'rules Rules,
    pub(crate) evidence: Evidence<Dump>,
    pub(crate) processes: Vec<Process>,
    pub(crate) threads: Vec<Thread>,
    pub(crate) queries: Vec<Query>,
    pub(crate) query_index: Map<QueryId, usize>,
    /// For each dump, the thread of each of its samples.
    pub(crate) sampled: Vec<Vec<ThreadId>>,
}

/// An index into [`Case::processes`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessId(pub usize);

/// Names a thread within its [`Case`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub usize);

/// Names a dump within its [`Case`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DumpId(pub usize);

/// A place in the inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cite {
    /// The file.
    pub source: SourceId,
    /// The line, or 0 in a binary file.
    pub line: LineNumber,
}

/// One run of one program.
#[derive(Debug, Default)]
pub struct Process {
    /// Its host.
    pub host: Option<String>,
    /// Its pid.
    pub pid: Option<Pid>,
    /// What kind of daemon it is, such as `catalogd`.
    pub role: Option<Arc<str>>,
    /// The name of its executable or log.
    pub program: Option<String>,
    /// The path of its first input.
    pub origin: String,
    /// Its threads, by tid.
    pub threads: Vec<ThreadId>,
    /// The instants at which it was dumped, in order.
    pub moments: Vec<Moment>,
    /// The time of its last log record.
    pub logged_until: Option<Timestamp>,
    /// The last time that it is known to have run.
    pub seen_until: Option<Timestamp>,
    /// The run of the same daemon that took its place.
    pub successor: Option<ProcessId>,
    /// Whether it died.
    pub crashed: bool,
    /// Whether it was told to shut down.
    pub terminated: bool,
    pub(crate) name: String,
    /// The pid to give to a command on its host.
    pub(crate) outer_pid: Option<Pid>,
    /// Whether its log was copied in the midst of work, so that young queries are open as a matter of course.
    pub(crate) busy_at_end: bool,
    pub(crate) folder: String,
    pub(crate) started: Option<Timestamp>,
    pub(crate) listens: Vec<SocketAddr>,
    pub(crate) logs: Vec<usize>,
    pub(crate) pages: Vec<usize>,
    pub(crate) by_writer: Map<Writer, ThreadId>,
    pub(crate) by_java_id: Map<JavaId, ThreadId>,
}

impl Process {
    /// Its role or program, or else `JVM` or `process`.
    pub fn kind(&self) -> &str {
        let unnamed = if self.has_moment(Format::Jstack) { "JVM" } else { "process" };
        self.role.as_deref().or(self.program.as_deref()).unwrap_or(unnamed)
    }

    /// Whether it has crashed, shut down or been replaced.
    pub fn has_ended(&self) -> bool {
        self.crashed || self.terminated || self.successor.is_some()
    }

    /// The thread that a log record names.
    pub fn thread_of(&self, writer: &Writer) -> Option<ThreadId> {
        self.by_writer.get(writer).copied()
    }

    pub(crate) fn has_moment(&self, format: Format) -> bool {
        self.moments.iter().any(|moment| moment.format == format)
    }

    pub(crate) fn has_native_stacks(&self) -> bool {
        self.moments
            .iter()
            .any(|moment| !matches!(moment.format, Format::Jstack | Format::Proc | Format::Page))
    }
}

/// One thread, in every input that shows it.
#[derive(Debug)]
pub struct Thread {
    /// Its process.
    pub process: ProcessId,
    /// Its tid, unless the evidence is short.
    pub tid: Option<Tid>,
    /// Its latest name.
    pub name: Option<Box<str>>,
    /// Its appearances in dumps, in the order of time.
    pub sightings: Vec<Sighting>,
    /// Its appearances in logs.
    pub logged: Vec<LogSighting>,
}

/// One appearance of a thread in a dump.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sighting {
    /// The dump.
    pub dump: DumpId,
    /// Its index in [`Dump::samples`].
    pub sample: usize,
    /// The dump's index in [`Process::moments`].
    pub moment: usize,
}

/// The appearance of a thread in one log.
#[derive(Debug)]
pub struct LogSighting {
    /// Its first record there.
    pub first: Cite,
    /// How many records it wrote, if they were counted.
    pub records: Option<u64>,
    /// Its last few records, oldest first.
    pub recent: Vec<Excerpt>,
}

impl Case<'_> {
    /// The inputs, and what was wrong with them.
    pub fn evidence(&self) -> &Evidence<Dump> {
        &self.evidence
    }

    /// The processes, in the order of their first inputs.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// The process with that id.
    pub fn process(&self, id: ProcessId) -> &Process {
        &self.processes[id.0]
    }

    /// The thread with that id.
    pub fn thread(&self, id: ThreadId) -> &Thread {
        &self.threads[id.0]
    }

    /// The dump with that id.
    pub fn dump(&self, id: DumpId) -> &Dump {
        &self.evidence.dumps[id.0].item
    }

    /// The place of a dump among those of its file, from 0.
    pub fn snapshot_index(&self, id: DumpId) -> usize {
        let dumps = &self.evidence.dumps;
        id.0 - dumps.partition_point(|dump| dump.source < dumps[id.0].source)
    }

    /// What a sighting shows.
    pub fn sample(&self, sighting: Sighting) -> &Sample {
        &self.dump(sighting.dump).samples[sighting.sample]
    }

    /// Where a sighting is.
    pub fn cite(&self, sighting: Sighting) -> Cite {
        self.cite_line(sighting.dump, self.sample(sighting).line)
    }

    /// The path of a cited file.
    pub fn path(&self, cite: Cite) -> &str {
        &self.evidence.sources[cite.source.0].path
    }

    /// The queries that were asked for, oldest first.
    pub fn queries(&self) -> &[Query] {
        &self.queries
    }

    /// The query with that id, or with that instance.
    pub fn query(&self, id: QueryId) -> Option<&Query> {
        self.query_index.get(&id.query()).map(|&index| &self.queries[index])
    }

    /// A process as one would name it: `impalad 19731`, with its host or folder where that tells it from others.
    pub fn process_name(&self, id: ProcessId) -> String {
        self.process(id).name.clone()
    }

    /// A thread as one would name it: `thread 20748 (0x510c) "Thread-10"`.
    pub fn thread_name(&self, id: ThreadId) -> String {
        let thread = self.thread(id);
        let ordinal = thread.sightings.first().and_then(|sighting| self.sample(*sighting).ordinal);
        let mut name = match (thread.tid, ordinal) {
            (Some(tid), _) => format!("thread {tid} ({:#x})", tid.0),
            (None, Some(ordinal)) => format!("Thread {ordinal} (tid unknown)"),
            (None, None) => "thread".to_owned(),
        };
        name.extend(
            thread.name.as_deref().map(|name| format!(" \"{}\"", crate::words::one_line(name, 60))),
        );
        name
    }

    /// A thread in few words, for a sentence that has named it in full before.
    pub(crate) fn thread_tag(&self, id: ThreadId) -> String {
        self.thread(id).tid.map_or_else(|| self.thread_name(id), |tid| format!("thread {tid}"))
    }

    /// Of the dumps that show one moment, the one with most names and lock owners.
    pub fn best_dump(&self, moment: &Moment) -> DumpId {
        let worth = |dump: &DumpId| {
            let owners =
                |sample: &Sample| sample.locks.iter().filter(|lock| lock.owner.is_some()).count();
            self.dump(*dump)
                .samples
                .iter()
                .map(|sample| sample.stack.detail() + owners(sample))
                .sum::<usize>()
        };
        match moment.dumps[..] {
            [only] => only,
            _ => moment.dumps.iter().copied().max_by_key(worth).unwrap_or(moment.dumps[0]),
        }
    }

    /// The ids of [`Case::processes`].
    pub fn process_ids(&self) -> impl Iterator<Item = ProcessId> + use<> {
        (0..self.processes.len()).map(ProcessId)
    }

    pub(crate) fn process_of(&self, thread: ThreadId) -> &Process {
        self.process(self.thread(thread).process)
    }

    pub(crate) fn moment_of(&self, thread: ThreadId, sighting: Sighting) -> &Moment {
        &self.process_of(thread).moments[sighting.moment]
    }

    pub(crate) fn cite_line(&self, dump: DumpId, line: LineNumber) -> Cite {
        Cite { source: self.evidence.dumps[dump.0].source, line }
    }

    pub(crate) fn logs(&self, process: ProcessId) -> impl Iterator<Item = (SourceId, &Log)> {
        self.process(process)
            .logs
            .iter()
            .map(|&index| &self.evidence.logs[index])
            .map(|log| (log.source, &log.item))
    }

    /// What befell a process, in the order of time, and once each though glog writes it to several files.
    pub(crate) fn happenings(&self, process: ProcessId) -> Vec<(Cite, &DaemonEvent)> {
        let mut seen = crate::Set::default();
        let mut events: Vec<_> = self
            .logs(process)
            .flat_map(|(source, log)| {
                log.events
                    .iter()
                    .map(move |event| (Cite { source, line: event.record.line }, event))
            })
            .filter(|(_, event)| {
                seen.insert((event.record.time, &event.record.writer, &event.record.text))
            })
            .collect();
        events.sort_by_key(|(_, event)| event.record.time);
        events
    }

    /// A thread's last few records, oldest first.
    pub fn recent_records(&self, thread: ThreadId) -> Vec<(Cite, &Excerpt)> {
        let logs = self.thread(thread).logged.iter();
        let mut records: Vec<_> = logs
            .flat_map(|log| {
                log.recent.iter().map(|record| (Cite { line: record.line, ..log.first }, record))
            })
            .collect();
        records.sort_by_key(|(_, record)| record.time);
        records.dedup_by_key(|(_, record)| (record.time, &record.text));
        records
    }
}
