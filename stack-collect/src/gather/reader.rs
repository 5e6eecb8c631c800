//! The ordered step of the first pass: it hands out blocks, and folds what the workers find.

use super::foresight::Foresight;
use super::index::{IdFilter, Indexed, Mentions};
use super::job::{Done, Job, Pace, Parsed};
use super::plan::Plan;
use super::scan::{Mark, Rare, Scanned, scan};
use super::skim::Sieve;
use super::survey::Survey;
use super::writers::{Place, WriterKey};
use crate::blocks::{Block, Blocks};
use crate::calendar::Calendar;
use crate::route::{Pieces, Router};
use crate::source::Text;
use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use thread_model::{LineNumber, Snapshot};

/// Reads `text` into `survey`. Returns the text in which to look for documents.
pub(super) fn read<D: Send>(
    survey: &mut Survey<D>,
    text: Text<'_>,
    plan: &Plan<'_>,
    digest: &(impl Fn(Snapshot<'_>) -> D + Sync),
) -> Vec<u8> {
    let reader = RefCell::new(Reader {
        calendar: Calendar::new(&survey.name, &text),
        is_stream: matches!(text, Text::Stream(_)),
        foresight: Foresight::default(),
        sieve: None,
        looks_left: MAX_LOOKS,
        untagged: false,
        survey: &mut *survey,
        plan,
        router: Router::default(),
        pieces: Pieces::default(),
        line: 1,
    });
    let mut blocks = Blocks::new(text, plan.options.block_bytes);
    let next_piece = || reader.borrow_mut().pieces.ready.pop_front().map(Job::Parse);
    let next_block = &mut || {
        let reader = reader.borrow();
        let block = reader.survey.tally.failure.is_none().then(|| blocks.next())??;
        let pace = reader.pace(block.as_ref().map_or(0, |block| block.offset));
        Some(Job::Scan(block, pace))
    };
    let run = |jobs: &mut dyn Iterator<Item = _>| {
        let work = |job| Job::perform(job, plan, digest);
        let _ = plan.crew.run(plan.crew.window(), jobs, work, |done| {
            reader.borrow_mut().take(done);
            ControlFlow::<()>::Continue(())
        });
    };
    run(&mut std::iter::from_fn(|| next_piece().or_else(&mut *next_block)));
    let remainder = reader.borrow_mut().pieces.finish();
    run(&mut std::iter::from_fn(next_piece));
    let Reader { calendar: Calendar { lines, .. }, mut foresight, .. } = reader.into_inner();
    survey.years = lines;
    if let Some(wanted) = survey.ledger.wanted_so_far(plan) {
        foresight.release(&mut survey.index, 0, &plan.cache, &wanted);
    }
    survey.sections.close(&plan.kept);
    if blocks.offset() > plan.sizes.full && plan.skims() {
        survey.sections.skimmed();
    }
    remainder
}

struct Reader<'a, D> {
    survey: &'a mut Survey<D>,
    plan: &'a Plan<'a>,
    calendar: Calendar<'a>,
    is_stream: bool,
    foresight: Foresight,
    sieve: Option<Arc<Sieve>>,
    /// How many more blocks may be searched for what the sieve should watch.
    looks_left: usize,
    /// Whether the last block had steps that name no query.
    untagged: bool,
    router: Router,
    pieces: Pieces,
    /// The first line of the next block.
    line: LineNumber,
}

/// A query that writes to more blocks than this is left to the later passes.
const MAX_LOOKS: usize = 64;

impl<D> Reader<'_, D> {
    fn pace(&self, offset: u64) -> Pace {
        let ledger = &self.survey.ledger;
        match &self.sieve {
            Some(sieve) if offset >= self.plan.sizes.full && !ledger.untagged => {
                Pace::Skim(Arc::clone(sieve))
            }
            _ if self.untagged || ledger.needs_every_record() => Pace::Parse,
            _ => Pace::Glance,
        }
    }

    fn take(&mut self, done: Done<'_, D>) {
        let survey = &mut *self.survey;
        match done {
            Done::Parsed(Parsed { dumps, problems, events, passed_over }) => {
                survey.tally.known |= passed_over || !dumps.is_empty() || !events.is_empty();
                survey.tally.note(problems);
                survey.dumps.extend(dumps);
                survey.sections.loose(events);
            }
            Done::Scanned(_) if survey.tally.failure.is_some() => {}
            Done::Scanned(scanned) => {
                if let Err(reason) = scanned.and_then(|(block, scanned)| self.block(block, scanned))
                {
                    self.survey.tally.break_off(self.line, &reason);
                }
            }
        }
    }

    fn block(&mut self, block: Block<'_>, mut scanned: Scanned) -> Result<(), String> {
        let confirmed = self.router.confirm(scanned.router, scanned.has_log);
        let ledger = &self.survey.ledger;
        let too_quick = (scanned.skimmed.is_some()
            && (ledger.untagged || self.survey.sections.is_starting()))
            || (scanned.glanced && ledger.needs_every_record());
        match confirmed.filter(|_| !too_quick) {
            Some(router) => self.router = router,
            // The worker took it that no dump was open, and that no record mattered but for itself.
            None => {
                scanned = block.with_bytes(|bytes| scan(bytes, self.router, self.plan))?;
                self.router = scanned.router;
            }
        }
        let (mut writer, mut place, mut within_limits) = (None, Place::default(), Ok(()));
        let trails_threads = self.plan.trails_threads();
        for mark in scanned.opened.into_iter().chain(scanned.marks) {
            match mark {
                Mark::Record { line, offset, writer: key } => {
                    let (offset, line) = (u64::from(offset), LineNumber::from(line));
                    (writer, place) =
                        (key, Place { offset: block.offset + offset, line: self.line + line });
                    let followed = writer.filter(|_| trails_threads);
                    self.survey.sections.current().record(followed, place, &self.plan.kept);
                }
                Mark::Passed(records) => self.survey.sections.current().pass(records),
                Mark::Query(id, role) => self.survey.ledger.enter(id, role, writer, self.plan),
                Mark::Rare(rare) => {
                    within_limits = within_limits.and(self.rare(*rare, writer, place.line));
                }
            }
        }
        self.untagged = scanned.untagged;
        if scanned.has_log {
            self.survey.tally.known = true;
            let ids = scanned.ids.map_or(Mentions::None, Mentions::Among);
            self.index(&block, scanned.lines, scanned.skimmed.map_or(ids, Mentions::AnyBut));
        }
        self.line += scanned.lines;
        within_limits
    }

    /// `writer` and `line` are those of the last record.
    fn rare(
        &mut self,
        mut rare: Rare,
        writer: Option<WriterKey>,
        line: LineNumber,
    ) -> Result<(), String> {
        rare.shift(self.line);
        let Survey { sections, ledger, tally, early, .. } = &mut *self.survey;
        match rare {
            Rare::First { format, record, started } => sections.first(format, record, started),
            Rare::Last(record) => sections.current().last(record),
            Rare::Header(header) => {
                self.calendar.header(&header);
                sections.header(header);
            }
            Rare::Day(mut stamp) => self.calendar.settle(line, &mut stamp),
            Rare::Facts(facts) => sections.current().learn(facts),
            Rare::Happened(event) => sections.current().happened(writer, event),
            Rare::Problem(problem) => tally.note([problem]),
            Rare::Wanted(event) => early.push(event),
            Rare::SqlMatched(query, likeness) => ledger.matched(query, likeness),
            Rare::Failed(query, record) => ledger.failed(query, &record, self.plan),
            Rare::Unowned(step, record) => {
                if let Some(writer) = writer {
                    ledger.unowned(writer, step, record, self.plan);
                }
            }
            Rare::Text(chunk) => self.pieces.push(chunk)?,
            Rare::DumpEnded => self.pieces.end(),
        }
        Ok(())
    }

    fn index(&mut self, block: &Block<'_>, lines: LineNumber, mentions: Mentions) {
        let plan = self.plan;
        let mentions = match mentions {
            _ if !plan.searches_again() => Mentions::None,
            Mentions::Among(_) if !plan.filters.spend(size_of::<IdFilter>()) => Mentions::Any,
            mentions => mentions,
        };
        if matches!(mentions, Mentions::None) && !plan.trails_threads() {
            return;
        }
        let (offset, len, lines) = (block.offset, block.len, self.line..self.line + lines);
        let indexed = Indexed { offset, len, lines, mentions, bytes: None };
        if plan.skims() {
            self.adjust_sieve(block, &indexed);
        }
        let Survey { index, ledger, .. } = &mut *self.survey;
        index.push(indexed);
        if self.is_stream {
            let wanted = || ledger.wanted_so_far(plan);
            self.foresight.hold(block, index, plan, wanted);
        }
    }

    /// Has the sieve watch for the queries that match so far, and for their threads.
    fn adjust_sieve(&mut self, block: &Block<'_>, indexed: &Indexed) {
        if self.sieve.is_none() {
            let sieve = block.with_bytes(|bytes| Sieve::new(&self.plan.target, bytes));
            self.sieve = sieve.ok().flatten().map(Arc::new);
        }
        let wanted = (self.looks_left > 0).then(|| self.survey.ledger.wanted_so_far(self.plan));
        if let Some(wanted) = wanted.flatten()
            && self.foresight.look(block, indexed, &wanted)
        {
            self.looks_left -= 1;
            let subjects = self.foresight.subjects(&wanted);
            if let Some(adjusted) = self.sieve.as_ref().and_then(|it| it.watching(subjects)) {
                self.sieve = Some(Arc::new(adjusted));
            }
        }
    }
}
