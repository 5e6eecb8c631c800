//! Finds the wanted records of one source, in its order.

use super::Filter;
use super::candidates::Candidates;
use super::packed::Packed;
use crate::blocks::{Block, Blocks};
use crate::calendar::Calendar;
use crate::crew::Crew;
use crate::limits;
use crate::route::{Part, Router, count_lines};
use crate::source::{Name, Text};
use crate::tally::Tally;

use impala_log::{Header, next_boundary, previous_boundary};
use std::cell::Cell;
use std::convert::Infallible;
use std::ops::ControlFlow;
use thread_model::{LineNumber, Record, Stamp};

pub(super) struct Search<'a> {
    blocks: Blocks<'a>,
    candidates: Candidates,
    order: Order<'a>,
}

/// The ordered step.
struct Order<'a> {
    filter: &'a Filter,
    calendar: Calendar<'a>,
    line: LineNumber,
    /// The bytes and lines since the last block with a record.
    unknown: (usize, LineNumber),
    tally: Tally,
    host: Option<String>,
}

/// What a worker found in a block, whose lines count from 0.
#[derive(Default)]
struct Sifted {
    hits: Vec<Hit>,
    lines: LineNumber,
    len: usize,
}

enum Hit {
    Header(Box<Header>),
    /// The date of a record that is not wanted, which may turn the year.
    Day(LineNumber, Stamp),
    Record(Record<'static>),
}

impl<'a> Search<'a> {
    pub(super) fn new(name: &Name, text: Text<'a>, filter: &'a Filter, block_bytes: usize) -> Self {
        let (calendar, tally) = (Calendar::new(name, &text), Tally::default());
        let order = Order { filter, calendar, line: 1, unknown: (0, 0), tally, host: None };
        Self { blocks: Blocks::new(text, block_bytes), candidates: Candidates::new(filter), order }
    }

    /// The next wanted records, about `bytes` of them; none only at the end.
    pub(super) fn more(&mut self, bytes: usize, crew: &Crew) -> Packed {
        let (mut found, enough) = (Packed::default(), Cell::new(false));
        let Ok(()) = self.run::<Infallible>(crew, &enough, |record| {
            found.push(record);
            enough.set(found.len() >= bytes);
            Ok(())
        });
        found
    }

    /// Shows `visit` the wanted records while the search goes on. It takes on no more blocks once
    /// it has `enough`.
    pub(super) fn run<E>(
        &mut self,
        crew: &Crew,
        enough: &Cell<bool>,
        mut visit: impl FnMut(&Record<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (filter, failed) = (self.order.filter, self.order.tally.failure.is_some());
        let jobs = std::iter::from_fn(|| (!failed && !enough.get()).then(|| self.blocks.next())?);
        let work = |block: Result<Block<'_>, String>| {
            block?.with_bytes(|bytes| sift(bytes, filter, &self.candidates))
        };
        let flow = crew.run(crew.window(), jobs, work, |sifted| {
            let within_limits = match sifted.map(|sifted| self.order.take(sifted, &mut visit)) {
                Ok(Ok(())) => self.order.check_limits(),
                Ok(Err(error)) => return ControlFlow::Break(Err(error)),
                Err(reason) => Err(reason),
            };
            let Err(reason) = within_limits else { return ControlFlow::Continue(()) };
            self.order.tally.break_off(self.order.line, &reason);
            ControlFlow::Break(Ok(()))
        });
        flow.break_value().unwrap_or(Ok(()))
    }

    /// The host in the first header so far.
    pub(super) fn host(&self) -> Option<String> {
        self.order.host.clone()
    }

    pub(super) fn into_tally(self) -> Tally {
        self.order.tally
    }
}

impl Order<'_> {
    fn take<E>(
        &mut self,
        sifted: Sifted,
        mut visit: impl FnMut(&Record<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let unknown = (self.unknown.0 + sifted.len, self.unknown.1 + sifted.lines);
        self.unknown = if sifted.hits.is_empty() { unknown } else { (0, 0) };
        self.tally.known |= !sifted.hits.is_empty();
        for hit in sifted.hits {
            match hit {
                Hit::Header(header) => {
                    self.calendar.header(&header);
                    self.host = self.host.take().or(header.process.host);
                }
                Hit::Day(line, mut stamp) => self.calendar.settle(self.line + line, &mut stamp),
                Hit::Record(mut record) => {
                    record.line += self.line;
                    self.calendar.settle(record.line, &mut record.prefix.stamp);
                    if self.filter.in_period(&record, true) {
                        self.tally.note(impala_log::truncation(&record));
                        visit(&record)?;
                    }
                }
            }
        }
        self.line += sifted.lines;
        Ok(())
    }

    fn check_limits(&self) -> Result<(), String> {
        limits::excess((self.unknown.0, limits::HELD_BYTES), self.unknown.1)
            .map_or(Ok(()), |excess| Err(format!("has {excess} of text with no log record")))
    }
}

fn sift(block: &[u8], filter: &Filter, candidates: &Candidates) -> Sifted {
    let (hits, lines) =
        by_bytes(block, filter, candidates).unwrap_or_else(|| by_records(block, filter));
    Sifted { hits, lines, len: block.len() }
}

/// Parses only the `candidates`. `None` if that will not do: there is no quick way to them, or
/// the year may turn within the block.
fn by_bytes(
    block: &[u8],
    filter: &Filter,
    candidates: &Candidates,
) -> Option<(Vec<Hit>, LineNumber)> {
    let Some(start) = next_boundary(block, 0) else {
        return Some((Vec::new(), count_lines(block)));
    };
    let first = impala_log::record(&block[start..], 0)?.prefix;

    let last = impala_log::record(&block[previous_boundary(block, block.len())?..], 0)?.prefix;
    // A block that ends on the day it starts is taken not to have been half a year away between.
    if (first.stamp.year, first.stamp.day) != (last.stamp.year, last.stamp.day) {
        return None;
    }
    let mut hits = vec![Hit::Day(count_lines(&block[..start]), first.stamp)];
    let lines = candidates.visit(block, &first, |record| {
        if filter.may_admit(&record) {
            hits.push(Hit::Record(record.into_owned()));
        }
    })?;
    Some((hits, lines))
}

fn by_records(block: &[u8], filter: &Filter) -> (Vec<Hit>, LineNumber) {
    let (mut hits, mut day) = (Vec::new(), None);
    let lines = Router::forgetful().route(block, 0, &mut |part| match part {
        Part::Record(record, _) if filter.may_admit(record) => {
            day = None;
            hits.push(Hit::Record(record.clone().into_owned()));
        }
        Part::Record(Record { line, prefix, .. }, _) => {
            let today = Some((prefix.stamp.year, prefix.stamp.day));
            if std::mem::replace(&mut day, today) != today {
                hits.push(Hit::Day(*line, prefix.stamp));
            }
        }
        Part::Header(header) => {
            day = None;
            hits.push(Hit::Header(header));
        }
        Part::Text(_) | Part::DumpEnded => {}
    });
    (hits, lines)
}
