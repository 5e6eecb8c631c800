//! Scans a block without parsing the records that are like one which has been parsed.
//!
//! A few dozen lines of code write nearly all of a busy log, and each starts its records the same
//! way. So the parser's verdict on an ordinary record is kept as a [form](forms), and a line that
//! fits one is only counted and indexed. Every other line goes to the parser, and so does a whole
//! block when there is any doubt: what is found is the same either way.

mod forms;
mod pairs;
mod read_on;
mod rest;
mod sorted;

use super::index::IdHash;
use super::plan::{Plan, Target};
use super::scan::Scanned;
use crate::route::{ends_lines_with_cr, starts_entry};
use fearless_simd::{Level, dispatch};
use forms::{Chore, Forms};
use impala_log::next_boundary;
use pairs::Pairs;
use read_on::read_on;
use sorted::Sorted;
use std::sync::{Mutex, PoisonError};

use thread_model::{LogFormat, Prefix};

/// What the workers keep from one block to the next: a desk for each that is at work.
#[derive(Default)]
pub(super) struct Desks(Mutex<Vec<Desk>>);

#[derive(Default)]
struct Desk {
    forms: Forms,
    sorted: Sorted,
    pairs: Pairs,
}

/// What [`scan`](super::scan::scan) finds when no dump is open before `block` and the log's steps
/// all name their query. `None` if it must do the work itself.
pub(super) fn glance(block: &[u8], plan: &Plan<'_>) -> Option<Scanned> {
    let first = first_prefix(block).filter(|prefix| prefix.format == LogFormat::Glog)?;
    let desks = || plan.desks.0.lock().unwrap_or_else(PoisonError::into_inner);
    let mut desk = desks().pop().unwrap_or_default();
    desk.forms.turn_to((first.stamp.year, first.stamp.day));
    let scanned = desk.glance(block, plan);
    desks().push(desk);
    scanned
}

/// Of the record that `block` starts with, or that follows its header.
fn first_prefix(block: &[u8]) -> Option<Prefix> {
    (starts_entry(block) && !ends_lines_with_cr(block)).then_some(())?;
    impala_log::prefix(block).or_else(|| impala_log::prefix(&block[next_boundary(block, 1)?..]))
}

impl Desk {
    fn glance(&mut self, block: &[u8], plan: &Plan<'_>) -> Option<Scanned> {
        let Self { forms, sorted, pairs } = self;
        let mut ids = sorted.sort(block, forms, plan.lean)?;
        dispatch!(Level::new(), simd => {
            for record in sorted.needing(Chore::ReadOn, forms) {
                read_on(simd, block, record, &mut ids)?;
            }
            Some(())
        })?;
        let may_be_sought = match &plan.target {
            Target::Id(id) => ids.may_hold(IdHash::of(*id)),
            Target::Sql(sql) => sorted
                .needing(Chore::Search, forms)
                .any(|(_, offset)| sql.may_be_at(block, offset).0),
            _ => false,
        };
        (!may_be_sought).then_some(())?;
        let (mut scanned, parsed_opens) = rest::scan(block, plan, sorted, forms, ids);
        let bounds = |chore| {
            let records = sorted.needing(chore, forms);
            records.filter_map(|(form, at)| {
                Some((form.role, form.id(block.get(at..)?.first_chunk()?)))
            })
        };
        let (opened, closed) =
            pairs.unpaired(bounds(Chore::Open), bounds(Chore::Close), !parsed_opens);
        scanned.marks.extend(closed);
        (!scanned.untagged).then_some(Scanned { opened, glanced: true, ..scanned })
    }
}
