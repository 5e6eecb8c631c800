//! What the ledgers of all sources add up to.

use super::{FAILURES, Ledger, Role, Unfinished};
use crate::calendar::LineYears;
use crate::gather::plan::{Plan, Target};
use foldhash::HashSet;
use thread_model::{LineNumber, QueryEvent, QueryId, Timestamp};

/// The queries whose events the second pass fetches.
#[derive(Default)]
pub(in crate::gather) struct Wanted {
    pub(super) queries: HashSet<QueryId>,
    /// Those among them that are wanted only because they seem unfinished.
    pub(super) unfinished: HashSet<QueryId>,
}

impl Wanted {
    pub(in crate::gather) fn new<'a>(
        plan: &Plan,
        sources: impl Iterator<Item = (&'a Ledger, &'a LineYears)> + Clone,
    ) -> Self {
        let ledgers = sources.clone().map(|(ledger, _)| ledger);
        let mut wanted = Self::default();
        if let Target::Open | Target::All = plan.target {
            let queries = Unfinished::across(ledgers.clone().map(|ledger| &ledger.queries));
            let instances = Unfinished::across(ledgers.clone().map(|ledger| &ledger.instances));
            wanted.unfinished = queries.chain(instances.map(QueryId::query)).collect();
        }
        if let Target::Open = plan.target {
            wanted.queries = latest_failures(sources);
        }
        let matches = ledgers.flat_map(|ledger| &ledger.matches);
        let best = matches.clone().map(|(_, likeness)| likeness).max();
        wanted.queries.extend(matches.filter(|(_, like)| Some(*like) == best).map(|(id, _)| id));
        wanted.unfinished.retain(|id| wanted.queries.insert(*id));
        wanted
    }

    pub(in crate::gather) fn ids(&self) -> impl Iterator<Item = QueryId> {
        self.queries.iter().copied()
    }

    #[inline]
    pub(in crate::gather) fn has(&self, id: QueryId) -> bool {
        self.queries.contains(&id.query())
    }

    /// The queries that seemed unfinished, and that all their `events` together show to be over:
    /// a stale tag came after the end, or the end is in another file.
    pub(in crate::gather) fn mistaken<'a>(
        &self,
        events: impl Iterator<Item = &'a QueryEvent>,
    ) -> HashSet<QueryId> {
        let (mut queries, mut instances) = (Unfinished::default(), Unfinished::default());
        for QueryEvent { id, step, .. } in events {
            match Role::of(step) {
                Role::Registered | Role::Underway => queries.open.insert(id.query()),
                Role::Unregistered => queries.ended.insert(id.query()),
                Role::InstanceStarted => instances.open.insert(*id),
                Role::InstanceCompleted => instances.ended.insert(*id),
                _ => continue,
            };
        }
        let running: HashSet<_> =
            instances.open.difference(&instances.ended).map(|id| id.query()).collect();
        let had_instances: HashSet<_> = instances.open.iter().map(|id| id.query()).collect();
        let over = |id: &&QueryId| {
            let executor_only = had_instances.contains(id) && !queries.open.contains(id);
            !running.contains(id) && (queries.ended.contains(id) || executor_only)
        };
        self.unfinished.iter().filter(over).copied().collect()
    }
}

fn latest_failures<'a>(
    sources: impl Iterator<Item = (&'a Ledger, &'a LineYears)>,
) -> HashSet<QueryId> {
    let mut failures = Vec::new();
    for (ledger, years) in sources {
        let dated = |&(id, line, time): &(QueryId, LineNumber, Option<Timestamp>)| {
            (time.map(|time| years.date(line, time)), line, id)
        };
        failures.extend(ledger.failures.iter().map(dated));
    }
    // A log without a year would otherwise sort before all that have one.
    let latest = failures.iter().filter_map(|(time, ..)| *time).max();
    failures.sort_by_key(|&(time, line, id)| (time.zip(latest).map(|(t, l)| t.near(l)), line, id));
    let mut ids = HashSet::default();
    while ids.len() < FAILURES
        && let Some((.., id)) = failures.pop()
    {
        ids.insert(id);
    }
    ids
}
