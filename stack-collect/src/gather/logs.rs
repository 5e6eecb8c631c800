//! Sums up the records of one source, as one log for each run of a process.

use super::skim;
use super::thinned::Thinned;
use super::writers::{Place, RECENT, Trail, WriterKey, Writers};
use crate::calendar::LineYears;
use foldhash::{HashMap, HashSet};
use impala_log::Header;
use std::mem::{Discriminant, discriminant};
use std::ops::Range;
use thread_model::evidence::{Log, LogThread};
use thread_model::{
    DaemonEvent, Excerpt, Happening, LineNumber, LogFormat, ProcessFacts, QueryEvent, Timestamp,
};

/// A log in the making.
pub(super) struct Section {
    /// The line of its header or first record.
    line: LineNumber,
    /// The time in its header.
    created: Option<Timestamp>,
    first: Option<(LogFormat, Excerpt)>,
    last: Option<Excerpt>,
    records: u64,
    started: bool,
    /// Whether a start-up line began it, with no header.
    restarted: bool,
    process: ProcessFacts,
    /// The host that its start-up lines give, which may be an alias of the header's.
    hostname_flag: Option<String>,
    events: Thinned<DaemonEvent, Discriminant<Happening>>,
    /// The catalog operation that each thread has begun and not finished.
    operations: HashMap<Option<WriterKey>, DaemonEvent>,
    writers: Writers,
    /// Each writer's trail, and the records that the second pass fetches by it.
    pub(super) threads: Vec<(Trail, Vec<Excerpt>)>,
    /// The last records of the threads that were sought in a [lean](super::lean) read.
    followed: HashMap<WriterKey, Vec<Excerpt>>,
}

/// Impala writes a few records, about its own logging, before the one that gives its version.
const RECORDS_BEFORE_START: u64 = 8;

impl Section {
    fn new(line: LineNumber, process: ProcessFacts) -> Self {
        Self {
            line,
            created: None,
            first: None,
            last: None,
            records: 0,
            started: false,
            restarted: false,
            process,
            hostname_flag: None,
            events: Thinned::new(
                8,
                |event| event.record.line,
                |event| discriminant(&event.happening),
            ),
            operations: HashMap::default(),
            writers: Writers::default(),
            threads: Vec::new(),
            followed: HashMap::default(),
        }
    }

    #[inline]
    pub(super) fn record(
        &mut self,
        writer: Option<WriterKey>,
        place: Place,
        kept: &HashSet<WriterKey>,
    ) {
        self.records += 1;
        if let Some(writer) = writer {
            self.writers.add(writer, place, kept);
        }
    }

    #[inline]
    pub(super) fn pass(&mut self, records: u32) {
        self.records += u64::from(records);
    }

    pub(super) fn last(&mut self, record: Excerpt) {
        self.last = Some(record);
    }

    pub(super) fn learn(&mut self, facts: ProcessFacts) {
        let known = &mut self.process;
        self.hostname_flag = self.hostname_flag.take().or_else(|| facts.host.clone());
        known.host = known.host.take().or(facts.host);
        known.pid = facts.pid.or(known.pid);
        known.program = facts.program.or(known.program.take());
        known.started = facts.started.or(known.started);
        known.listens.extend(facts.listens);
    }

    pub(super) fn happened(&mut self, writer: Option<WriterKey>, event: DaemonEvent) {
        match event.happening {
            Happening::CatalogStarted(_) => drop(self.operations.insert(writer, event)),
            Happening::CatalogFinished => drop(self.operations.remove(&writer)),
            _ => self.events.push(event),
        }
    }

    fn has_ended(&self) -> bool {
        let ends = |event: &DaemonEvent| {
            matches!(event.happening, Happening::Crashed(_) | Happening::Terminated(_))
        };
        self.events.iter().any(ends)
    }

    /// glog creates a file for its first record. So a header of another time, in the midst of
    /// records that go straight on from `before`, is text in a message.
    fn has_quoted_header(&self, before: Timestamp) -> bool {
        const MOMENT_MICROS: i64 = 5_000_000;
        let first = self.first.as_ref().and_then(|(_, record)| record.time);
        let Some((first, created)) = first.zip(self.created) else { return false };
        !self.started
            && (0..MOMENT_MICROS).contains(&first.micros_since(before))
            && created.micros_since(before).abs() > 2 * MOMENT_MICROS
    }

    /// `None` for a header that nothing follows.
    fn into_log(self, queries: Vec<QueryEvent>) -> Option<Log> {
        let mut events = self.events.into_vec();
        events.extend(self.operations.into_values());
        events.sort_by_key(|event| event.record.line);
        let (format, first) =
            self.first.or_else(|| Some((LogFormat::Glog, events.first()?.record.clone())))?;
        let last = self.last.or_else(|| Some(events.last()?.record.clone()))?;
        let threads = self.threads.into_iter().filter_map(|(trail, mut recent)| {
            recent.sort_by_key(|record| record.line);
            let writer = recent.first()?.writer.clone()?;
            Some(LogThread { writer, first_line: trail.first_line, records: trail.records, recent })
        });
        let followed = self.followed.into_values().filter_map(|recent| {
            let (first, records) = (recent.first()?, recent.len() as u64);
            Some(LogThread {
                writer: first.writer.clone()?,
                first_line: first.line,
                records,
                recent,
            })
        });
        let mut threads: Vec<_> = threads.chain(followed).collect();
        threads.sort_by_key(|thread| thread.first_line);
        let (process, records) = (self.process, self.records);
        Some(Log { format, process, first, last, records, threads, queries, events })
    }
}

/// The logs of one source.
#[derive(Default)]
pub(super) struct Sections {
    pub(super) all: Vec<Section>,
    /// Events in text outside any record.
    loose: Vec<DaemonEvent>,
}

impl Sections {
    pub(super) fn header(&mut self, header: Header) {
        self.all
            .push(Section { created: header.created, ..Section::new(header.line, header.process) });
    }

    /// Whether a start-up line would still belong to the last log, so that each record must be counted.
    pub(super) fn is_starting(&self) -> bool {
        self.all.last().is_some_and(|last| !last.started && last.records <= RECORDS_BEFORE_START)
    }

    /// Takes a record that may begin a log.
    pub(super) fn first(&mut self, format: LogFormat, record: Excerpt, started: bool) {
        let restarted =
            started && self.all.last().is_some_and(|last| !self.is_starting() || last.has_ended());
        if self.all.is_empty() || restarted {
            self.all.push(Section { restarted, ..Section::new(record.line, Default::default()) });
        }
        let section = self.current();
        section.started |= started;
        section.first.get_or_insert((format, record));
    }

    #[inline]
    pub(super) fn current(&mut self) -> &mut Section {
        if self.all.is_empty() {
            self.all.push(Section::new(0, ProcessFacts::default()));
        }
        let last = self.all.len() - 1;
        &mut self.all[last]
    }

    /// The first record and the process, unless a run starts with the source.
    pub(super) fn continuation(&self) -> Option<(&Excerpt, &ProcessFacts)> {
        let section = self.all.first().filter(|section| !section.started)?;
        Some((&section.first.as_ref()?.1, &section.process))
    }

    /// The last record and its process.
    pub(super) fn end(&self) -> Option<(&Excerpt, &ProcessFacts)> {
        self.all.iter().rev().find_map(|section| Some((section.last.as_ref()?, &section.process)))
    }

    pub(super) fn loose(&mut self, events: Vec<DaemonEvent>) {
        self.loose.extend(events);
    }

    pub(super) fn events(&self) -> impl Iterator<Item = &DaemonEvent> {
        self.all.iter().flat_map(|section| section.events.iter().chain(section.operations.values()))
    }

    /// Takes a record of a thread that is sought, in any order.
    pub(super) fn follow(&mut self, key: WriterKey, record: Excerpt) {
        let index = index_at(&self.all, record.line);
        let Some(section) = self.all.get_mut(index) else { return };
        let recent = section.followed.entry(key).or_default();
        recent.insert(recent.partition_point(|other| other.line < record.line), record);
        if recent.len() > RECENT {
            recent.remove(0);
        }
    }

    /// Whether no record on these `lines` could be among the last of this thread.
    pub(super) fn has_later(&self, key: WriterKey, lines: &Range<LineNumber>) -> bool {
        let index = index_at(&self.all, lines.start);
        let recent = self.all.get(index).and_then(|section| section.followed.get(&key));
        recent.is_some_and(|recent| recent.len() == RECENT && recent[0].line >= lines.end)
    }

    /// Drops what skimming leaves incomplete.
    pub(super) fn skimmed(&mut self) {
        for section in &mut self.all {
            section.records = 0;
            section.operations.clear();
            section.events.retain(|event| skim::is_caught(&event.happening));
        }
    }

    /// Ends the first pass.
    pub(super) fn close(&mut self, kept: &HashSet<WriterKey>) {
        for event in std::mem::take(&mut self.loose) {
            self.current();
            let index = index_at(&self.all, event.record.line);
            self.all[index].events.push(event);
        }
        self.share_hosts();
        for section in &mut self.all {
            section.events.thin();
            let trails = std::mem::take(&mut section.writers).into_trails(kept);
            section.threads = trails.map(|trail| (trail, Vec::new())).collect();
        }
    }

    /// Runs that no header parts are on one host, unless they name different ones.
    fn share_hosts(&mut self) {
        for runs in self.all.chunk_by_mut(|_, next| next.restarted) {
            let Some(named) = runs.iter().find(|run| run.process.host.is_some()) else { continue };
            let (mut host, mut flag) = (named.process.host.clone(), named.hostname_flag.clone());
            for run in runs {
                if run.hostname_flag.is_some() && run.hostname_flag != flag {
                    (host, flag) = (run.process.host.clone(), run.hostname_flag.clone());
                }
                run.process.host.clone_from(&host);
            }
        }
    }
}

/// The section that holds `line`; the first takes what comes before it.
fn index_at(sections: &[Section], line: LineNumber) -> usize {
    sections.partition_point(|section| section.line <= line).saturating_sub(1)
}

/// The logs, each with its share of `queries` and with years on its times.
pub(super) fn finish(
    sections: Sections,
    queries: Vec<QueryEvent>,
    years: &LineYears,
) -> impl Iterator<Item = Log> {
    let mut shares = vec![Vec::new(); sections.all.len()];
    match &mut shares[..] {
        [] => {}
        [only] => *only = queries,
        shares => queries.into_iter().for_each(|event| {
            shares[index_at(&sections.all, event.record.line)].push(event);
        }),
    }
    // The time and host at the end of the log before.
    let mut before: Option<(Timestamp, Option<String>)> = None;
    sections.all.into_iter().zip(shares).filter_map(move |(section, queries)| {
        let quoted = before.take_if(|(time, _)| section.has_quoted_header(*time));
        let mut log = section.into_log(queries)?;
        match quoted {
            Some((end, host)) => {
                log.process.host = host;
                date(&mut log, |_, time| time.near(end));
            }
            None => date(&mut log, |line, time| years.date(line, time)),
        }
        before = log.last.time.map(|time| (time, log.process.host.clone()));
        Some(log)
    })
}

fn date(log: &mut Log, dated: impl Fn(LineNumber, Timestamp) -> Timestamp) {
    let records = [&mut log.first, &mut log.last]
        .into_iter()
        .chain(log.threads.iter_mut().flat_map(|thread| &mut thread.recent))
        .chain(log.queries.iter_mut().map(|event| &mut event.record))
        .chain(log.events.iter_mut().map(|event| &mut event.record));
    for record in records {
        record.time = record.time.map(|time| dated(record.line, time));
    }
    log.process.started = log.process.started.map(|time| dated(log.first.line, time));
}
