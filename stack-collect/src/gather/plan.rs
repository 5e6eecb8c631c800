//! An [`Ask`], made ready for the workers.

use super::glance::Desks;
use super::index::Budget;
use super::sql::Sql;
use super::thinned::Thinned;
use super::writers::WriterKey;
use super::{Ask, Queries};
use crate::Options;
use crate::crew::Crew;
use foldhash::HashSet;
use impala_log::events::Routine;

use std::hash::BuildHasher;
use std::mem::{Discriminant, discriminant};

use thread_model::{QueryEvent, QueryId, Step};

/// The bytes at which the way of reading changes.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    /// A smaller input is never read [lean](super::lean), and so much of a larger one is never
    /// [skimmed](super::skim). It costs a few milliseconds.
    pub(super) full: u64,
    /// For the filters of the block index; it lasts for 4 GiB of log.
    pub(super) filters: usize,
    /// For decompressed blocks.
    pub(super) cache: usize,
    /// The latest blocks of a stream stay in the cache, since most queries that are open in them end.
    pub(super) recent: u64,
}

impl Sizes {
    pub(super) const USUAL: Self =
        Self { full: 4 << 20, filters: 16 << 20, cache: 16 << 20, recent: 6 << 20 };
}

pub(super) struct Plan<'a> {
    pub(super) ask: &'a Ask,
    pub(super) options: &'a Options,
    pub(super) crew: Crew,
    pub(super) target: Target<'a>,
    /// Whether the sources in hand are read [lean](super::lean).
    pub(super) lean: bool,
    /// The threads that were asked for or are in a dump. A hung one may be silent for most of a log.
    pub(super) kept: HashSet<WriterKey>,
    pub(super) sizes: Sizes,
    pub(super) filters: Budget,
    pub(super) cache: Budget,
    pub(super) desks: Desks,
}

/// [`Queries`], with ids told from SQL.
pub(super) enum Target<'a> {
    None,
    Open,
    All,
    Id(QueryId),
    Sql(Sql<'a>),
}

/// The events of one source. Those of one kind repeat each other.
pub(super) type Events = Thinned<QueryEvent, (QueryId, Discriminant<Step>, u64)>;

impl<'a> Plan<'a> {
    pub(super) fn new(ask: &'a Ask, options: &'a Options, sizes: Sizes) -> Self {
        let target = match &ask.queries {
            Queries::None => Target::None,
            Queries::Open => Target::Open,
            Queries::All => Target::All,
            // `10:30` is no id: the second half of one has eight digits for the instance alone.
            Queries::Matching(text) => match text.trim().parse::<QueryId>() {
                Ok(id) if id.lo >> 32 != 0 => Target::Id(id.query()),
                _ => Target::Sql(Sql::new(text)),
            },
        };
        let (filters, cache) = (Budget::new(sizes.filters), Budget::new(sizes.cache));
        Self {
            ask,
            options,
            crew: Crew::new(options.threads),
            target,
            lean: false,
            kept: HashSet::default(),
            sizes,
            filters,
            cache,
            desks: Desks::default(),
        }
    }

    /// Whether blocks may be [skimmed](super::skim).
    pub(super) fn skims(&self) -> bool {
        match &self.target {
            Target::Id(_) => self.lean,
            Target::Sql(sql) => self.lean && sql.clues().next().is_some(),
            _ => false,
        }
    }

    /// Whether the first pass keeps track of every thread.
    pub(super) fn trails_threads(&self) -> bool {
        !self.lean && (self.ask.log_threads || !matches!(self.target, Target::None))
    }

    /// Whether more than its kind is needed of a routine step.
    #[inline]
    pub(super) fn looks_into(&self, id: QueryId, routine: Routine) -> bool {
        match self.target {
            Target::None | Target::Open => false,
            Target::All => Self::lists(routine),
            Target::Id(query) => id.query() == query,
            Target::Sql(_) => routine == Routine::Statement,
        }
    }

    /// Whether a list of all queries needs this step.
    #[inline]
    pub(super) fn lists(routine: Routine) -> bool {
        use Routine::*;
        matches!(routine, Registered | Statement | Completed | Unregistered)
    }

    /// Whether a later pass may look for queries, or for threads.
    pub(super) fn searches_again(&self) -> bool {
        self.lean || matches!(self.target, Target::Open | Target::All | Target::Sql(_))
    }

    /// Whether this event is known to be wanted as soon as it is seen.
    #[inline]
    pub(super) fn wants_at_once(&self, id: QueryId, step: &Step) -> bool {
        use Step::*;
        match self.target {
            Target::Id(query) => id.query() == query,
            Target::All => matches!(
                step,
                Registered
                    | Analyzing { .. }
                    | Executing(_)
                    | DdlWorker
                    | Completed
                    | Failed(_)
                    | Cancelled
                    | Unregistered
            ),
            _ => false,
        }
    }

    /// For the events that are [wanted at once](Self::wants_at_once).
    pub(super) fn early_events(&self) -> Events {
        // The steps that list a query seldom repeat, and are too many to count in vain.
        if matches!(self.target, Target::All) { Self::thinned(usize::MAX) } else { self.events() }
    }

    pub(super) fn events(&self) -> Events {
        Self::thinned(if matches!(self.ask.queries, Queries::Matching(_)) { 10_000 } else { 4 })
    }

    fn thinned(latest: usize) -> Events {
        Thinned::new(
            latest,
            |event| event.record.line,
            |event| {
                // Another backend, or another thread that bears the id, is news and no repeat.
                let hasher = foldhash::quality::FixedState::default();
                let subject = match &event.step {
                    Step::BackendCompleted { host, .. } => hasher.hash_one(host),
                    Step::Other | Step::CatalogStarted(_) | Step::CatalogFinished => {
                        hasher.hash_one(&event.record.writer)
                    }
                    _ => 0,
                };
                (event.id, discriminant(&event.step), subject)
            },
        )
    }
}
