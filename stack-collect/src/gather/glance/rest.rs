//! The lines that fit no form: they are more of a message, or go to the parser.

use super::forms::{Chore, Forms};
use super::sorted::{Row, Sorted};

use crate::gather::index::IdFilter;
use crate::gather::ledger::Role;
use crate::gather::plan::{Plan, Target};
use crate::gather::scan::{Mark, Scanned, Scanner};
use crate::gather::writers::WriterKey;
use crate::route::{Part, Router, starts_entry, stays_in_record};
use impala_log::MIN_CUT_BYTES;
use impala_log::events::{Gist, IdPlace, Routine};
use std::ops::Range;
use thread_model::Record;

/// Scans what `sorted` leaves, and learns its forms. Returns too whether a query or instance was
/// opened by a record that was parsed and lies between some that were not.
pub(super) fn scan(
    block: &[u8],
    plan: &Plan<'_>,
    sorted: &Sorted,
    forms: &mut Forms,
    ids: Box<IdFilter>,
) -> (Scanned, bool) {
    let (scanner, router) = (Scanner::new(block, plan), Router::default());
    let mut rest = Rest { block, plan, sorted, forms, scanner, router, done: 0 };
    rest.scanner.found.ids = Some(ids);
    rest.scanner.found.marks.reserve(if plan.trails_threads() {
        sorted.rows() as usize
    } else {
        128
    });
    rest.parse(0..1);
    let first_marks = rest.scanner.found.marks.len();
    let (mut continued, mut between) = (0, first_marks..first_marks);
    for rows in sorted.formless() {
        if rows.end <= rest.done {
            continue;
        }
        let Some(first) = rest.first_to_parse(&rows) else {
            continued += rows.end - rows.start;
            continue;
        };
        rest.pass(first, std::mem::take(&mut continued) + first.saturating_sub(rows.start));
        between.end = rest.scanner.found.marks.len();
        rest.parse(first..rows.end);
    }
    let scanned = rest.scanner.finish((sorted.rows() - 1).into(), rest.router);
    let opens = |mark: &Mark| matches!(mark, Mark::Query(_, role) if role.opens());
    let parsed_opens = scanned.marks[between].iter().any(opens);
    (scanned, parsed_opens)
}

struct Rest<'a> {
    block: &'a [u8],
    plan: &'a Plan<'a>,
    sorted: &'a Sorted,
    forms: &'a mut Forms,
    scanner: Scanner<'a>,
    router: Router,
    /// The rows before this one have their marks.
    done: Row,
}

impl Rest<'_> {
    #[inline(always)]
    fn offset(&self, row: Row) -> usize {
        self.sorted.starts().get(row as usize).map_or(self.block.len(), |start| *start as usize)
    }

    /// `rows` fit no form, and follow a record that does. Returns the row from which the parser is
    /// needed, unless they are all just more of that record's message.
    #[inline(always)]
    fn first_to_parse(&self, rows: &Range<Row>) -> Option<Row> {
        let record = rows.start - 1;
        // The last record may be cut short, and may be the last of its log.
        let Some(starts) = self.sorted.starts().get(rows.start as usize..=rows.end as usize) else {
            return Some(record);
        };
        let mut texts =
            starts.windows(2).map(|line| &self.block[line[0] as usize..line[1] as usize]);
        let other =
            texts.position(|text| !stays_in_record(text)).map(|nth| rows.start + nth as Row);
        let end = self.offset(other.unwrap_or(rows.end));
        let is_plain = end - self.offset(record) < MIN_CUT_BYTES
            && (other.is_none() || starts_entry(&self.block[end..]));
        if is_plain { other } else { Some(record) }
    }

    /// Counts the records up to row `end`, which all fit a form. `continued` of the rows start none.
    fn pass(&mut self, end: Row, continued: Row) {
        let Self { block, sorted, forms, .. } = self;
        let records = (self.done..end).filter_map(|row| {
            Some((row, forms.get(sorted.fit(row))?, sorted.starts()[row as usize]))
        });
        let Some((last, _, offset)) = records.clone().next_back() else { return };
        if self.plan.trails_threads() {
            self.scanner.found.marks.extend(records.map(|(line, form, offset)| {
                let thread = form.prefix.thread_number(&block[offset as usize..]);
                Mark::Record { line, offset, writer: thread.and_then(WriterKey::of_number) }
            }));
        } else {
            self.scanner.found.marks.push(Mark::Passed(end - self.done - continued));
        }
        self.scanner.passed_until(offset as usize, last.into());
    }

    /// Parses the records that start on `rows`, and then others until the next may be passed.
    fn parse(&mut self, mut rows: Range<Row>) {
        loop {
            // What fits a form starts a record, so the text is whole records.
            let (last, fits) =
                (self.sorted.rows(), |row: &Row| self.forms.get(self.sorted.fit(*row)).is_some());
            self.done = (rows.end..last).find(fits).unwrap_or(last);
            let (start, text) = (self.offset(rows.start), &self.block[..self.offset(self.done)]);
            let Self { block, plan, forms, scanner, router, .. } = self;
            router.route_from(text, start, rows.start.into(), &mut |part| {
                if let Part::Record(record, offset) = part
                    && let Some(head) = block[offset..].first_chunk()
                {
                    forms.learn(record, head, |gist| chore(record, gist, plan));
                }
                scanner.part(part);
            });
            if self.done == last || (router.is_idle() && forms.are_of(scanner.day())) {
                return;
            }
            rows = self.done..self.done + 1;
        }
    }
}

/// What the plan needs of a record with this gist; `None` if it must be parsed.
fn chore(record: &Record<'_>, gist: Gist, plan: &Plan<'_>) -> Option<Chore> {
    let role = gist.routine.map_or(Role::Other, Role::of_routine);
    Some(match (&plan.target, gist.routine, role) {
        (Target::All, Some(routine), _) if Plan::lists(routine) => return None,
        (_, _, Role::Registered) if record.tag().is_none() => return None,
        (Target::Sql(_), Some(Routine::Statement), _) => Chore::Search,
        (Target::Open | Target::All, _, role) if role.opens() => Chore::Open,
        (Target::Open | Target::All, _, Role::Unregistered | Role::InstanceCompleted) => {
            Chore::Close
        }
        _ if gist.id == IdPlace::Labelled => Chore::ReadOn,
        _ => Chore::None,
    })
}
