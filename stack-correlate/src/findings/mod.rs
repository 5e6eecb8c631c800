//! What is wrong, and how that is known.

mod chain;
mod convoy;
mod crash;
mod daemon;
mod deadlock;
mod ends;
mod missing;
mod pool;
mod profile;
mod queries;
mod stuck_query;
mod stuck_threads;

pub use missing::MissingStack;

use crate::wait::Graph;
use crate::{Case, Cite, Map, ProcessId, Set, ThreadId, words};
use std::cmp::Reverse;
use thread_model::{Excerpt, QueryId};

/// One cause, with all its victims.
#[derive(Debug, Clone)]
pub struct Finding {
    /// What sort of trouble it is.
    pub kind: FindingKind,
    /// How sure it is.
    pub confidence: Confidence,
    /// The ground for that, in a few words.
    pub ground: String,
    /// What is wrong, in a sentence or two.
    pub summary: String,
    /// The process that suffers.
    pub process: Option<ProcessId>,
    /// The queries that are caught in it, oldest first.
    pub queries: Vec<QueryId>,
    /// A stuck query's thread, a convoy's or pool's waiters, a cycle's members, or the crashing thread.
    pub threads: Vec<ThreadId>,
    /// The last threads on the path that are not idle.
    pub blockers: Vec<ThreadId>,
    /// Other threads that wait behind it.
    pub victims: Vec<ThreadId>,
    /// The wait, from its first victim to its root.
    pub chain: Vec<Link>,
    /// What the inputs show.
    pub seen: Vec<Fact>,
    /// What is concluded from that, and could be wrong.
    pub inferred: Vec<String>,
    /// What to do or collect next.
    pub next: Vec<String>,
}

/// The sorts of trouble, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// A process died.
    Crash,
    /// Threads wait for each other.
    Deadlock,
    /// A query makes no progress.
    StuckQuery,
    /// Threads wait for a pool that has nothing left.
    PoolStarvation,
    /// Threads queue for one lock.
    LockConvoy,
    /// A server takes no new connections.
    ConnectionsRefused,
    /// A JVM ran out of memory.
    OutOfMemory,
    /// Threads with no known query make no progress.
    StuckThreads,
    /// The statestore and a subscriber have lost touch.
    StatestoreTrouble,
    /// A JVM or process stood still, or is stopped.
    Pause,
    /// A thread uses a whole CPU at one place.
    BusyLoop,
    /// A query has been silent for long, but may well be working.
    SlowQuery,
    /// A query waits for admission.
    QueuedQuery,
    /// The server waits for a client to fetch or close.
    UnclosedQuery,
    /// A query ended in an error.
    FailedQuery,
}

impl FindingKind {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Deadlock => "deadlock",
            Self::StuckQuery => "stuck-query",
            Self::PoolStarvation => "pool-starvation",
            Self::LockConvoy => "lock-convoy",
            Self::ConnectionsRefused => "connections-refused",
            Self::OutOfMemory => "out-of-memory",
            Self::StuckThreads => "stuck-threads",
            Self::StatestoreTrouble => "statestore-trouble",
            Self::Pause => "pause",
            Self::BusyLoop => "busy-loop",
            Self::SlowQuery => "slow-query",
            Self::QueuedQuery => "queued-query",
            Self::UnclosedQuery => "unclosed-query",
            Self::FailedQuery => "failed-query",
        }
    }
}

/// How sure a finding is, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Confidence {
    /// One sample, or evidence that a healthy server could also give.
    Possible,
    /// There is evidence of time.
    Likely,
    /// The input proves it: a lock cycle or a crash.
    Certain,
}

impl Confidence {
    /// The name in output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Possible => "possible",
            Self::Likely => "likely",
            Self::Certain => "certain",
        }
    }
}

/// One step of a wait.
#[derive(Debug, Clone)]
pub struct Link {
    /// The threads that stand here; none where the wait ends outside the inputs.
    pub threads: Vec<ThreadId>,
    /// What they do, to follow their name in a sentence; or, with no threads, where the wait ends.
    pub says: String,
    /// Why the step before leads here.
    pub reason: Option<String>,
    /// The line that shows that.
    pub cite: Option<Cite>,
    /// Whether that is concluded, not stated.
    pub inferred: bool,
    /// The index in [`Finding::inferred`] of the sentence that says the same, if there is one.
    pub inference: Option<usize>,
    /// Whether it is one of several rivals for the same step.
    pub rival: bool,
    /// The earlier thread to which it leads back, if it closes a cycle.
    pub returns_to: Option<ThreadId>,
}

/// Something that an input shows.
#[derive(Debug, Clone)]
pub struct Fact {
    /// What it shows.
    pub text: String,
    /// Where.
    pub cite: Cite,
}

impl Link {
    fn new(threads: Vec<ThreadId>, says: String) -> Self {
        Self {
            threads,
            says,
            reason: None,
            cite: None,
            inferred: false,
            inference: None,
            rival: false,
            returns_to: None,
        }
    }
}

impl Finding {
    fn new(
        kind: FindingKind,
        (confidence, ground): (Confidence, impl Into<String>),
        summary: String,
    ) -> Self {
        Self {
            kind,
            confidence,
            ground: ground.into(),
            summary,
            process: None,
            queries: Vec::new(),
            threads: Vec::new(),
            blockers: Vec::new(),
            victims: Vec::new(),
            chain: Vec::new(),
            seen: Vec::new(),
            inferred: Vec::new(),
            next: Vec::new(),
        }
    }

    fn saw(&mut self, cite: Cite, text: impl Into<String>) {
        self.seen.push(Fact { text: text.into(), cite });
    }

    fn saw_record(&mut self, cite: Cite, record: &Excerpt) {
        self.saw(cite, format!("it logged: {}", words::one_line(&record.text, 100)));
    }

    fn advise(&mut self, advice: impl Into<String>) {
        let advice = advice.into();
        if !self.next.contains(&advice) {
            self.next.push(advice);
        }
    }

    /// Lists each thread once, under the first heading that has it.
    fn drop_repeats(&mut self) {
        let mut seen = Set::default();
        for threads in [&mut self.threads, &mut self.blockers, &mut self.victims] {
            threads.retain(|thread| seen.insert(*thread));
        }
    }

    fn involved(&self) -> impl Iterator<Item = ThreadId> {
        let linked = self.chain.iter().flat_map(|link| &link.threads);
        self.threads.iter().chain(&self.blockers).chain(&self.victims).chain(linked).copied()
    }
}

impl Case<'_> {
    /// What is wrong, worst first.
    pub fn diagnose(&self) -> Vec<Finding> {
        let graph = Graph::new(self);
        let mut findings = Vec::new();
        for process in self.process_ids() {
            findings.extend(deadlock::find(&graph, process));
        }
        stuck_query::find(&graph, &mut findings);
        let owners: Map<ThreadId, usize> = findings
            .iter()
            .enumerate()
            .rev()
            .flat_map(|(at, finding)| finding.involved().map(move |thread| (thread, at)))
            .collect();
        let mut covered: Set<ThreadId> = owners.keys().copied().collect();
        for process in self.process_ids() {
            for queue in
                pool::find(&graph, process).into_iter().chain(convoy::find(&graph, process))
            {
                covered.extend(queue.involved());
                add_queue(&mut findings, &owners, queue);
            }
        }
        for process in self.process_ids() {
            findings.extend(stuck_threads::find(&graph, process, &mut covered));
            crash::find(self, process, &mut findings);
            findings.extend(daemon::find(self, process));
        }
        findings.extend(queries::find(self));
        findings.sort_by_key(|finding| {
            (
                Reverse(finding.confidence),
                finding.kind,
                Reverse(finding.queries.len() + finding.threads.len()),
            )
        });
        findings
    }
}

/// A queue that leads into a deadlock, or is mostly on a stuck query's path, has the same cause, so its
/// waiters are that finding's victims.
fn add_queue(findings: &mut Vec<Finding>, owners: &Map<ThreadId, usize>, queue: Finding) {
    let owner = |thread: &ThreadId| owners.get(thread).copied();
    let in_cycle = |at: &usize| findings[*at].kind == FindingKind::Deadlock;
    let same_cause = |at: &usize| {
        let shared = queue.threads.iter().filter(|thread| owner(thread) == Some(*at)).count();
        let same_root = queue.blockers.iter().any(|blocker| owner(blocker) == Some(*at));
        findings[*at].confidence >= queue.confidence
            && (shared * 2 >= queue.threads.len()
                || (same_root && queue.threads.len() < convoy::MIN_WAITERS))
    };
    let deadlock = queue
        .blockers
        .iter()
        .filter_map(owner)
        .find(in_cycle)
        .filter(|_| queue.kind != FindingKind::PoolStarvation);
    match deadlock.or_else(|| queue.involved().find_map(|thread| owner(&thread)).filter(same_cause))
    {
        Some(at) => findings[at]
            .victims
            .extend(queue.threads.into_iter().filter(|thread| owner(thread).is_none())),
        None => findings.push(queue),
    }
}
