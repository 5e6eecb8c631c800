//! A worker's part of the first pass: one block becomes a list of marks.
//!
//! A worker cannot know what came before its block, so its lines count from 0 and its times may
//! lack their year. Whatever depends on order is left to the [`reader`](super::reader).

use super::index::{IdFilter, IdHash, Lacking};
use super::ledger::Role;
use super::plan::{Plan, Target};
use super::skim::Sieve;
use super::sql::Likeness;
use super::writers::WriterKey;
use crate::route::{Chunk, Part, Router, count_lines, record_at, record_in};
use impala_log::{Header, events};
use thread_model::{
    DaemonEvent, Excerpt, Happening, LineNumber, LogFormat, Problem, ProcessFacts, QueryEvent,
    QueryId, Record, Stamp, Step,
};

/// Something in a block. What is marked of a record follows its [`Mark::Record`].
pub(super) enum Mark {
    Record {
        line: u32,
        offset: u32,
        writer: Option<WriterKey>,
    },
    /// So many records, of which no more is needed.
    Passed(u32),
    Query(QueryId, Role),
    Rare(Box<Rare>),
}

/// The marks that are too large to be in line.
pub(super) enum Rare {
    /// The next record may be the first of a log; if `started`, it is a start-up line.
    First {
        format: LogFormat,
        record: Excerpt,
        started: bool,
    },
    /// The last record may be the last of a log.
    Last(Excerpt),
    Header(Header),
    Day(Stamp),
    Facts(ProcessFacts),
    Happened(DaemonEvent),
    Problem(Problem),
    Wanted(QueryEvent),
    SqlMatched(QueryId, Likeness),
    Failed(QueryId, Excerpt),
    /// A step that names no query.
    Unowned(Step, Excerpt),
    Text(Chunk),
    DumpEnded,
}

#[derive(Default)]
pub(super) struct Scanned {
    /// Marks that go before the others.
    pub(super) opened: Vec<Mark>,
    pub(super) marks: Vec<Mark>,
    pub(super) lines: LineNumber,
    /// Whether it has records or headers.
    pub(super) has_log: bool,
    pub(super) ids: Option<Box<IdFilter>>,
    /// Set if only its first and last record were read.
    pub(super) skimmed: Option<Lacking>,
    /// Whether it was [glanced](super::glance) at, so that not every record has its marks.
    pub(super) glanced: bool,
    /// Whether it has a step that only its thread can tie to a query, as before Impala 3.2.
    pub(super) untagged: bool,
    /// The router's state at its end.
    pub(super) router: Router,
}

pub(super) fn scan(block: &[u8], mut router: Router, plan: &Plan<'_>) -> Scanned {
    let mut scanner = Scanner::new(block, plan);
    scanner.found.marks.reserve(block.len() / 64);
    let lines = router.route(block, 0, &mut |part| scanner.part(part));
    scanner.finish(lines, router)
}

/// The marks of the first and last record of a block, if that is all that the plan needs of it.
pub(super) fn skim(block: &[u8], sieve: &Sieve, plan: &Plan<'_>) -> Option<Scanned> {
    let (lines, lacking) = sieve.passes(block, plan)?;
    let first = record_at(block, 0)?;
    let offset = impala_log::previous_boundary(block, block.len())?;
    let last = record_in(&block[offset..], lines - count_lines(&block[offset..]))?;
    // The day must be watched for the year, and a block that the file ends in for a cut record.
    if first.prefix.stamp.day != last.prefix.stamp.day || !last.terminated {
        return None;
    }
    let mut scanner = Scanner::new(block, plan);
    scanner.record(&first, 0);
    scanner.last = Some((offset, last.line));
    Some(Scanned { skimmed: Some(lacking), ..scanner.finish(lines, Router::default()) })
}

pub(super) struct Scanner<'a> {
    block: &'a [u8],
    plan: &'a Plan<'a>,
    pub(super) found: Scanned,
    /// The offset and line of the last record, unless a log may have ended since.
    last: Option<(usize, LineNumber)>,
    day: Option<([u8; 4], [u8; 4])>,
    /// What has been learned of the process since `last` was `None`.
    facts: ProcessFacts,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(block: &'a [u8], plan: &'a Plan<'a>) -> Self {
        let (found, facts) = Default::default();
        Self { block, plan, found, last: None, day: None, facts }
    }

    pub(super) fn finish(mut self, lines: LineNumber, router: Router) -> Scanned {
        self.end_run();
        Scanned { lines, router, ..self.found }
    }

    /// The year and day of the last record, as printed, unless a log may have ended since.
    pub(super) fn day(&self) -> Option<([u8; 4], [u8; 4])> {
        self.last.and(self.day)
    }

    /// Takes the place of the last of some ordinary records of that day, which it was not shown.
    pub(super) fn passed_until(&mut self, offset: usize, line: LineNumber) {
        self.last = Some((offset, line));
    }

    #[inline]
    pub(super) fn part(&mut self, part: Part<'_, '_>) {
        match part {
            Part::Record(record, offset) => self.record(record, offset),
            Part::Header(header) => {
                self.end_run();
                (self.found.has_log, self.day) = (true, None);
                self.rare(Rare::Header(*header));
            }
            Part::Text(chunk) => self.rare(Rare::Text(chunk)),
            Part::DumpEnded => self.rare(Rare::DumpEnded),
        }
    }

    #[inline(always)]
    fn record(&mut self, record: &Record<'_>, offset: usize) {
        let routine = events::routine(record)
            .filter(|(id, routine)| self.last.is_some() && !self.plan.looks_into(*id, *routine));
        let Some((id, routine)) = routine else { return self.record_in_full(record, offset) };
        self.place(record, offset);
        if !matches!(self.plan.target, Target::None) {
            self.query(id, Role::of_routine(routine), record);
        }
    }

    /// Marks what every record has.
    #[inline(always)]
    fn place(&mut self, record: &Record<'_>, offset: usize) {
        self.last = Some((offset, record.line));
        let writer = WriterKey::of(record);
        // A block is far shorter than 4 GiB.
        let (line, offset) = (record.line as u32, offset as u32);
        self.found.marks.push(Mark::Record { line, offset, writer });
        if let Some(writer) = writer.filter(|_| self.plan.lean) {
            self.found.ids.get_or_insert_with(IdFilter::new).insert(writer.id_hash());
        }
        let stamp = &record.prefix.stamp;
        if self.day != Some((stamp.year, stamp.day)) && stamp.time().is_some() {
            self.day = Some((stamp.year, stamp.day));
            self.rare(Rare::Day(*stamp));
        }
        if let Some(problem) = impala_log::truncation(record)
            // Only the last record of a source is sure not to be skimmed.
            && !(record.terminated && self.plan.skims())
        {
            self.rare(Rare::Problem(problem));
        }
    }

    #[inline(never)]
    fn record_in_full(&mut self, record: &Record<'_>, offset: usize) {
        let happened = events::daemon_events(record);
        let started =
            happened.iter().any(|event| matches!(event.happening, Happening::Started { .. }));
        if self.last.is_none() || started {
            self.end_run();
            self.found.has_log = true;
            self.rare(Rare::First { format: record.format(), record: record.excerpt(), started });
        }
        self.place(record, offset);
        events::learn(record, &mut self.facts);
        for event in happened {
            self.rare(Rare::Happened(event));
        }
        if !matches!(self.plan.target, Target::None) {
            match &events::step(record) {
                Some((Some(id), step)) => self.step(*id, step, record),
                None | Some((None, Step::Received | Step::Progress)) => {}
                Some((None, step)) => {
                    self.found.untagged |= matches!(step, Step::Analyzing { .. });
                    self.rare(Rare::Unowned(step.clone(), record.excerpt()));
                }
            }
        }
    }

    #[inline(always)]
    fn query(&mut self, id: QueryId, role: Role, record: &Record<'_>) {
        let role = match role {
            Role::Registered if record.tag().is_none() => Role::RegisteredUntagged,
            role => role,
        };
        self.found.untagged |= role == Role::RegisteredUntagged;
        self.found.marks.push(Mark::Query(id, role));
        self.found.ids.get_or_insert_with(IdFilter::new).insert(IdHash::of(id));
    }

    #[inline]
    fn step(&mut self, id: QueryId, step: &Step, record: &Record<'_>) {
        self.query(id, Role::of(step), record);
        if let Target::Sql(sql) = &self.plan.target
            && let Some(likeness) = sql.likeness(step)
        {
            self.rare(Rare::SqlMatched(id.query(), likeness));
        }
        if matches!((&self.plan.target, step), (Target::Open, Step::Failed(_))) {
            self.rare(Rare::Failed(id.query(), record.excerpt()));
        }
        if self.plan.wants_at_once(id, step) {
            self.rare(Rare::Wanted(QueryEvent {
                id,
                step: step.clone(),
                record: record.excerpt(),
            }));
        }
    }

    /// Marks what is known of the records so far, since a log may end here.
    fn end_run(&mut self) {
        let Some((offset, line)) = self.last.take() else { return };
        if let Some(record) = record_at(&self.block[offset..], line) {
            self.rare(Rare::Last(record.excerpt()));
        }
        let facts = std::mem::take(&mut self.facts);
        if facts != ProcessFacts::default() {
            self.rare(Rare::Facts(facts));
        }
    }

    #[cold]
    fn rare(&mut self, rare: Rare) {
        self.found.marks.push(Mark::Rare(Box::new(rare)));
    }
}

impl Rare {
    /// Moves its lines from the block's count to the source's.
    pub(super) fn shift(&mut self, by: LineNumber) {
        let shift_frames = |frames: &mut [thread_model::Frame<'_>]| {
            frames.iter_mut().for_each(|frame| frame.input_line += by);
        };
        match self {
            Self::First { record, .. } | Self::Last(record) | Self::Failed(_, record) => {
                record.line += by;
            }
            Self::Wanted(QueryEvent { step, record, .. }) | Self::Unowned(step, record) => {
                record.line += by;
                if let Step::Failed(failure) = step {
                    shift_frames(failure.frame.as_mut_slice());
                }
            }
            Self::Happened(event) => {
                event.record.line += by;
                if let Happening::Crashed(crash) = &mut event.happening {
                    shift_frames(&mut crash.frames);
                }
            }
            Self::Header(header) => header.line += by,
            Self::Problem(problem) => problem.line += by,
            Self::Text(chunk) => (chunk.line, chunk.end) = (chunk.line + by, chunk.end + by),
            Self::Day(_) | Self::Facts(_) | Self::SqlMatched(..) | Self::DumpEnded => {}
        }
    }
}
