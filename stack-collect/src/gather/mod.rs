//! [`Inputs::gather`]: two passes over the inputs.
//!
//! The first ([`reader`]) reads everything. Workers [`scan`] blocks into marks, mostly at a
//! [`glance`], and one ordered step folds the marks into summaries of the [`logs`], a [`ledger`] of
//! unfinished queries and an [`index`] of the blocks. Only then is it known which queries are
//! wanted, and which records are each thread's last; the second pass ([`fetch`]) reads just the
//! blocks that hold them. A large log may be read [`lean`], which takes a third pass over a few of
//! its blocks.

mod fetch;
mod foresight;
mod glance;
mod index;
mod job;
mod lean;
mod ledger;
mod logs;
mod plan;
mod reader;
mod rotation;
mod scan;
mod skim;
mod sought;
mod sql;
mod survey;
#[cfg(test)]
mod tests;
mod thinned;
mod writers;

use crate::Inputs;
use crate::source::{Input, Meter, Name, unpack};
use crate::tally::{Manifests, Outcome};

use foldhash::HashSet;
use ledger::Wanted;
use plan::{Plan, Sizes};
use sought::{Sought, Subject};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use survey::Survey;
use thread_model::evidence::{Evidence, Found};
use thread_model::{Snapshot, Writer};
use writers::WriterKey;

/// What [`Inputs::gather`] should find out. Asking for less is faster.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ask {
    /// Whose events go in [`Log::queries`](thread_model::evidence::Log::queries).
    pub queries: Queries,
    /// Whether [`Log::threads`](thread_model::evidence::Log::threads) must have each of the latest
    /// [`WRITERS`](crate::limits::WRITERS), with its last four records. If not, it has those that
    /// the queries asked for may need: see [`Inputs::gather`].
    pub log_threads: bool,
    /// Whether to parse dumps and pages.
    pub dumps: bool,
}

/// A choice of Impala queries.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Queries {
    /// No query.
    #[default]
    None,
    /// Every event, from every log, of the queries that no coordinator's log unregisters, of those
    /// with an instance that has not completed, and of the latest 20 that failed. Of a step that
    /// repeats, only the first and the latest four are kept.
    Open,
    /// The unfinished queries as for `Open`; of the others, the steps that name them, start their
    /// DDL thread and end them.
    All,
    /// Every event of the query with this id or instance id, or of the queries whose SQL holds this
    /// text, with any white space for any other; if there are none, whose SQL holds it in another
    /// case. Of a step that repeats, the first and the latest 10,000 are kept.
    Matching(String),
}

impl Inputs {
    /// Reads everything, on all cores, and sums it up.
    ///
    /// `digest` is called on the workers, in no fixed order, with each snapshot that has threads;
    /// the snapshot's text is dropped soon after. A log's `first`, `last`, `records`, `events` and
    /// `process` are filled in whatever is asked, with one exception for the sake of speed.
    ///
    /// It concerns files of over 4 MiB that are no archives, when `log_threads` is not asked, no input
    /// holds a dump or page, and there is one log or each has a pid in its name.
    ///
    /// - Their `threads` are only those that may hold an unfinished query, are in a catalog
    ///   operation, or crashed. Of each, only the `recent` records count, and for a query's thread
    ///   only those from its first step on.
    /// - Nothing of a query is sought before its registration.
    /// - For [`Queries::Matching`] they are searched and not parsed: `records` is 0, `events` has
    ///   only starts, crashes, signals and deadlock reports, and a dump between their records is
    ///   noticed if it has a banner or a thread's id. If one is, they are read again in full.
    pub fn gather<D: Send>(
        &self,
        ask: &Ask,
        digest: impl Fn(Snapshot<'_>) -> D + Sync,
    ) -> Evidence<D> {
        self.gather_with_threads(ask, &[], digest)
    }

    /// As [`Inputs::gather`]. With [`Ask::log_threads`], a log has these `threads` even if they are
    /// not among its latest [`WRITERS`](crate::limits::WRITERS).
    pub fn gather_with_threads<D: Send>(
        &self,
        ask: &Ask,
        threads: &[Writer],
        digest: impl Fn(Snapshot<'_>) -> D + Sync,
    ) -> Evidence<D> {
        let mut plan = Plan::new(ask, &self.options, Sizes::USUAL);
        plan.kept.extend(threads.iter().filter_map(WriterKey::of_writer));
        self.gather_by(plan, digest)
    }

    fn gather_by<D: Send>(
        &self,
        mut plan: Plan<'_>,
        digest: impl Fn(Snapshot<'_>) -> D + Sync,
    ) -> Evidence<D> {
        let mut surveys = self.survey(&mut plan, &digest);
        rotation::hand_over(surveys.iter_mut().flatten().collect(), &plan);
        let all = surveys.iter().flatten();
        let wanted = Wanted::new(&plan, all.map(|survey| (&survey.ledger, &survey.years)));
        let sought = Sought::new(wanted.ids().map(Subject::Query));
        plan.crew.map(self.inputs.iter().zip(&mut surveys), |(input, members)| {
            fetch::input(input, members, &sought, &plan);
        });
        let mistaken = wanted.mistaken(surveys.iter().flatten().flat_map(|survey| &survey.fetched));
        for survey in surveys.iter_mut().flatten() {
            survey.settle_events(&plan, &wanted, &mistaken);
        }
        if plan.lean {
            self.follow_threads(&mut surveys, &plan);
        }
        self.evidence(surveys.into_iter().flatten().collect())
    }

    /// The first pass: for each input, the surveys of its members. Large texts come last, when it is
    /// known whether they may be read lean, and which threads are in dumps.
    fn survey<D: Send>(
        &self,
        plan: &mut Plan<'_>,
        digest: &(impl Fn(Snapshot<'_>) -> D + Sync),
    ) -> Vec<Vec<Survey<D>>> {
        let mut surveys: Vec<Vec<_>> = self.inputs.iter().map(|_| Vec::new()).collect();
        let (mut large, mut others): (Vec<_>, Vec<_>) =
            self.inputs.iter().zip(&mut surveys).partition(|(input, _)| lean::suits(input, plan));
        let (meter, dumped) = (self.meter(), Mutex::new(HashSet::default()));
        let has_large = !large.is_empty();
        let noting = |dump: Snapshot<'_>| {
            if has_large {
                let mut dumped = dumped.lock().unwrap_or_else(PoisonError::into_inner);
                dumped.extend(WriterKey::in_dump(&dump));
            }
            digest(dump)
        };
        survey_each(&mut others, plan, meter.as_ref(), &noting);
        plan.kept.extend(dumped.into_inner().unwrap_or_else(PoisonError::into_inner));
        let others = || others.iter().flat_map(|(_, members)| members.iter());
        let logs = others().filter(|survey| survey.has_log());
        let logs = logs.map(|survey| survey.name.clone());
        let logs: Vec<_> = logs.chain(large.iter().map(|(input, _)| Name::of(input))).collect();
        plan.lean = !plan.ask.log_threads
            && has_large
            && !others().any(lean::has_dumps)
            && lean::are_named(&logs);
        survey_each(&mut large, plan, meter.as_ref(), digest);
        if plan.lean && large.iter().any(|(_, members)| members.iter().any(lean::has_dumps)) {
            plan.lean = false;
            large.retain(|(_, members)| members.iter().any(Survey::has_log));
            survey_each(&mut large, plan, None, digest);
        }
        surveys
    }

    /// The third pass, over the logs that were read lean.
    fn follow_threads<D: Send>(&self, surveys: &mut [Vec<Survey<D>>], plan: &Plan<'_>) {
        let sought = Sought::new(lean::threads_of_note(surveys));
        let lean = (self.inputs.iter().zip(surveys))
            .filter(|(_, members)| members.iter().any(|survey| survey.lean));
        plan.crew.map(lean, |(input, members)| fetch::input(input, members, &sought, plan));
    }

    fn evidence<D>(&self, surveys: Vec<Survey<D>>) -> Evidence<D> {
        let mut manifests = Manifests::default();
        surveys.iter().for_each(|survey| manifests.add(&survey.name, &survey.tally));
        let mut outcome = Outcome { skipped: self.skipped.clone(), ..Outcome::default() };
        let mut evidence = Evidence::default();
        for survey in surveys {
            let tally = manifests.excuse(&survey.name, survey.tally);
            let Some(source) = outcome.add(manifests.source(&survey.name), tally) else {
                continue;
            };
            let logs = logs::finish(survey.sections, survey.fetched, &survey.years);
            evidence.logs.extend(logs.map(|item| Found { source, item }));
            evidence.dumps.extend(survey.dumps.into_iter().map(|(_, item)| Found { source, item }));
            evidence.pages.extend(survey.pages.into_iter().map(|item| Found { source, item }));
        }
        let Outcome { sources, problems, skipped } = outcome;
        Evidence { sources, problems, skipped, ..evidence }
    }
}

fn survey_each<D: Send>(
    inputs: &mut [(&Input, &mut Vec<Survey<D>>)],
    plan: &Plan<'_>,
    meter: Option<&Meter<'_>>,
    digest: &(impl Fn(Snapshot<'_>) -> D + Sync),
) {
    plan.crew.map(inputs, |(input, members)| {
        members.clear();
        unpack(input, meter, &mut |member| {
            members.push(Survey::of(member, plan, digest));
            ControlFlow::Continue(())
        });
    });
}
