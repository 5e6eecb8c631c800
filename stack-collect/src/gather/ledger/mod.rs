//! Which queries are wanted. A ledger holds only what is unfinished, so it does not grow with a log.

mod role;
mod wanted;

pub(super) use role::Role;
pub(super) use wanted::Wanted;

use super::plan::{Plan, Target};
use super::rotation::Openings;
use super::sql::Likeness;
use super::writers::WriterKey;

use foldhash::{HashMap, HashSet};

use std::collections::VecDeque;
use thread_model::{Excerpt, LineNumber, QueryEvent, QueryId, Step, Timestamp};

/// Ids that have begun and not ended.
#[derive(Default)]
struct Unfinished {
    open: HashSet<QueryId>,
    /// Ids that ended here without beginning here: they may close what an earlier file opened.
    /// Those come first, so the set can be capped; [`Wanted::mistaken`] catches the rest.
    ended: HashSet<QueryId>,
}

impl Unfinished {
    const MAX_ENDED: usize = 1024;

    #[inline]
    fn end(&mut self, id: QueryId) {
        if !self.open.remove(&id) && self.ended.len() < Self::MAX_ENDED {
            self.ended.insert(id);
        }
    }

    fn across<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> impl Iterator<Item = QueryId> {
        let ended: HashSet<_> = all.clone().flat_map(|one| &one.ended).collect();
        all.flat_map(|one| &one.open).filter(move |id| !ended.contains(id)).copied()
    }
}

/// What a thread is doing, in a log whose steps do not all name their query.
enum Hand {
    /// It registered this query, and has analysed it or not.
    Holds(QueryId, bool),
    /// It logged these steps, which are of the next query that it names.
    Awaits(Vec<(Step, Excerpt)>),
}

/// The queries of one source.
#[derive(Default)]
pub(super) struct Ledger {
    queries: Unfinished,
    instances: Unfinished,
    /// The latest queries that failed, oldest first, each with where and when it last did.
    failures: VecDeque<(QueryId, LineNumber, Option<Timestamp>)>,
    matches: HashMap<QueryId, Likeness>,
    hands: HashMap<WriterKey, Hand>,
    /// The open query that each thread held until it named another.
    left: HashMap<WriterKey, QueryId>,
    openings: Openings,
    /// Steps that were tied to their query by their thread. No second pass could find them.
    pub(super) tied: HashMap<QueryId, Vec<QueryEvent>>,
    /// Whether the log is from before Impala 3.2, so that any record may tie a step to its query.
    pub(super) untagged: bool,
}

const FAILURES: usize = 20;

/// The most steps without an id that are kept for one query; the oldest but the first give way.
const MAX_UNOWNED: usize = 16;

pub(super) fn push_capped<T>(steps: &mut Vec<T>, step: T) {
    if steps.len() >= MAX_UNOWNED {
        steps.remove(MAX_UNOWNED / 2);
    }
    steps.push(step);
}

impl Ledger {
    #[inline]
    pub(super) fn enter(
        &mut self,
        id: QueryId,
        role: Role,
        writer: Option<WriterKey>,
        plan: &Plan,
    ) {
        if let Some(writer) = writer
            && (!self.hands.is_empty() || role == Role::RegisteredUntagged)
        {
            self.named_by(writer, id.query(), role, plan);
        }
        match role {
            Role::Registered | Role::RegisteredUntagged | Role::Underway => {
                self.queries.open.insert(id.query());
            }
            Role::Unregistered => {
                self.queries.end(id.query());
                if !self.tied.is_empty() {
                    self.forget_tied(id.query(), plan);
                }
            }
            Role::InstanceStarted => drop(self.instances.open.insert(id)),
            Role::InstanceCompleted => self.instances.end(id),
            Role::Other => {}
        }
    }

    pub(super) fn matched(&mut self, query: QueryId, likeness: Likeness) {
        let best = self.matches.entry(query).or_insert(likeness);
        *best = likeness.max(*best);
    }

    /// Whether a thread is at a step that only its next records can tie to a query.
    pub(super) fn needs_every_record(&self) -> bool {
        !self.hands.is_empty()
    }

    /// The queries that would be wanted if this were all of the input. `None` if they are many, or
    /// if the read is not [lean](super::lean), so that far more is wanted.
    pub(super) fn wanted_so_far(&self, plan: &Plan) -> Option<Wanted> {
        const MAX_IDS: usize = 4096;
        let (queries, instances) = (&self.queries.open, &self.instances.open);
        let queries = match plan.target {
            _ if !plan.lean => return None,
            Target::None => HashSet::default(),
            Target::Id(id) => [id].into_iter().collect(),
            Target::Sql(_) if self.matches.len() < MAX_IDS => {
                self.matches.keys().copied().collect()
            }
            Target::Open | Target::All if queries.len() + instances.len() < MAX_IDS => {
                let failed = self.failures.iter().map(|(id, ..)| id);
                queries.iter().chain(instances).chain(failed).map(|id| id.query()).collect()
            }
            _ => return None,
        };
        Some(Wanted { queries, ..Wanted::default() })
    }

    pub(super) fn failed(&mut self, query: QueryId, record: &Excerpt, plan: &Plan) {
        self.failures.retain(|(id, ..)| *id != query);
        self.failures.push_back((query, record.line, record.time));
        if self.failures.len() > FAILURES
            && let Some((oldest, ..)) = self.failures.pop_front()
            && !self.queries.open.contains(&oldest)
        {
            self.forget_tied(oldest, plan);
        }
    }

    /// Takes a step that names no query.
    pub(super) fn unowned(&mut self, writer: WriterKey, step: Step, record: Excerpt, plan: &Plan) {
        let analysis = matches!(step, Step::Analyzing { .. });
        self.untagged |= analysis;
        self.openings.step(writer, &step, &record);
        if analysis && let Some(query) = self.left.remove(&writer) {
            self.moved_on(query, record.clone(), plan);
        }
        match self.hands.get_mut(&writer) {
            Some(Hand::Holds(query, analysed)) if !(analysis && *analysed) => {
                *analysed |= analysis;
                let id = *query;
                self.tie(QueryEvent { id, step, record }, plan);
            }
            _ if analysis => drop(self.hands.insert(writer, Hand::Awaits(vec![(step, record)]))),
            Some(Hand::Awaits(steps)) => push_capped(steps, (step, record)),
            _ => {}
        }
    }

    fn named_by(&mut self, writer: WriterKey, id: QueryId, role: Role, plan: &Plan) {
        let hand = self.hands.remove(&writer);
        if let Some(Hand::Holds(held, _)) = hand
            && held != id
            && self.queries.open.contains(&held)
        {
            self.left.insert(writer, held);
        }
        match (hand, role) {
            (_, Role::RegisteredUntagged) => {
                self.openings.registered(writer);
                drop(self.hands.insert(writer, Hand::Holds(id, false)))
            }
            // A query is registered before it is analysed, so these steps were another's.
            (_, Role::Registered) | (None, _) | (Some(Hand::Holds(..)), Role::Unregistered) => {}
            (Some(Hand::Awaits(steps)), _) => {
                for (step, record) in steps {
                    self.tie(QueryEvent { id, step, record }, plan);
                }
            }
            (Some(hand @ Hand::Holds(held, _)), _) => {
                self.hands.extend((held == id).then_some((writer, hand)));
            }
        }
    }

    /// Notes that the thread of `id` has gone on to the statement in `record`. With no tags, the
    /// thread's last records may not show that.
    fn moved_on(&mut self, id: QueryId, record: Excerpt, plan: &Plan) {
        if self.queries.open.contains(&id) {
            self.tie(QueryEvent { id, step: Step::Received, record }, plan);
        }
    }

    /// Whether a thread has a query in hand at the end of this source.
    pub(super) fn holds_queries(&self) -> bool {
        self.hands.values().any(|hand| matches!(hand, Hand::Holds(..)))
    }

    /// Ties the first steps of each thread to the query that it held at the end of the file before.
    pub(super) fn take_over(&mut self, earlier: &Self, plan: &Plan) {
        for (writer, hand) in &earlier.hands {
            let &Hand::Holds(id, mut analysed) = hand else { continue };
            if !earlier.queries.open.contains(&id) {
                continue;
            }
            let mut still_holds = !self.openings.is_over(*writer);
            for (step, record) in self.openings.take_steps(*writer) {
                if matches!(step, Step::Analyzing { .. }) {
                    if std::mem::replace(&mut analysed, true) {
                        still_holds = false;
                        break;
                    }
                    if let Some(&id) = earlier.left.get(writer) {
                        let (step, record) = (Step::Received, record.clone());
                        self.tie_late(QueryEvent { id, step, record }, plan);
                    }
                }
                self.tie_late(QueryEvent { id, step, record }, plan);
            }
            if let Some(record) = self.openings.take_next_statement(*writer) {
                self.tie_late(QueryEvent { id, step: Step::Received, record }, plan);
            } else if let Some(Hand::Holds(_, false)) = self.hands.get(writer) {
                self.left.entry(*writer).or_insert(id);
            }
            if still_holds && !self.queries.ended.contains(&id) {
                let left = earlier.left.get(writer).filter(|_| !analysed);
                self.left.extend(left.map(|left| (*writer, *left)));
                self.queries.open.insert(id);
                self.hands.insert(*writer, Hand::Holds(id, analysed));
            }
        }
    }

    /// Ties a step once all of the source has been read, so that it displaces nothing later.
    fn tie_late(&mut self, event: QueryEvent, plan: &Plan) {
        self.match_sql(&event, plan);
        if matches!(event.step, Step::Failed(_)) {
            self.failures.push_front((event.id, event.record.line, event.record.time));
        }
        let tied = self.tied.entry(event.id).or_default();
        if tied.iter().all(|known| known.record.line != event.record.line) {
            tied.push(event);
        }
    }

    fn match_sql(&mut self, event: &QueryEvent, plan: &Plan) {
        if let Target::Sql(sql) = &plan.target
            && let Some(likeness) = sql.likeness(&event.step)
        {
            self.matched(event.id, likeness);
        }
    }

    fn tie(&mut self, event: QueryEvent, plan: &Plan) {
        if Role::of(&event.step) == Role::Underway {
            self.queries.open.insert(event.id);
        }
        self.match_sql(&event, plan);
        if matches!(event.step, Step::Failed(_)) {
            self.failed(event.id, &event.record, plan);
        }
        push_capped(self.tied.entry(event.id).or_default(), event);
    }

    fn forget_tied(&mut self, query: QueryId, plan: &Plan) {
        let wanted = match plan.target {
            Target::None => false,
            Target::Open => self.failures.iter().any(|(id, ..)| *id == query),
            Target::All => true,
            Target::Id(id) => id == query,
            Target::Sql(_) => self.matches.contains_key(&query),
        };
        if !wanted {
            self.tied.remove(&query);
        }
    }
}
