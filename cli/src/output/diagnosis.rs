//! The answer of `diagnose`.

use super::{Place, Process, Thread};
use schemars::JsonSchema;
use serde::Serialize;
use stack_correlate::{Case, ThreadId};

/// What is wrong.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Diagnosis<'a> {
    /// Worst first.
    pub findings: Vec<Finding<'a>>,
    /// What the inputs showed.
    pub processes: Vec<Overview<'a>>,
    pub open_queries: usize,
    /// The files that gave nothing, or broke off.
    pub skipped: Vec<Skipped<'a>>,
    /// The damage in files that were read all the same.
    pub problems: Vec<Fact<'a>>,
    /// How the inputs were collected. Only `capture` gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<super::Capture>,
}

/// One cause, with all its victims.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Finding<'a> {
    /// `stuck-query`, `deadlock`, `lock-convoy`, `pool-starvation`, `crash`, and others.
    pub kind: &'static str,
    /// `certain`, `likely` or `possible`.
    pub confidence: &'static str,
    /// The ground for that confidence.
    pub ground: &'a str,
    pub summary: &'a str,
    /// The process that suffers.
    pub process: Option<String>,
    /// The first of `queries`.
    pub query_id: Option<String>,
    /// That query's statement.
    pub sql: Option<&'a str>,
    /// The queries that are caught in it, oldest first.
    pub queries: Vec<String>,
    /// A stuck query's coordinator thread, a convoy's or pool's waiters, a cycle's members, or the crashing thread.
    pub threads: Vec<Thread<'a>>,
    /// The last threads on the path that are not idle; if a holder changes, every holder seen.
    pub blockers: Vec<Thread<'a>>,
    /// Other threads that wait behind it.
    pub victims: Vec<Thread<'a>>,
    /// The wait, from its first victim to its root.
    pub chain: Vec<Link<'a>>,
    /// What the inputs show.
    pub evidence: Vec<Fact<'a>>,
    /// What is concluded from that, and could be wrong.
    pub inferred: &'a [String],
    /// What to do or collect next.
    pub next: &'a [String],
}

/// One step of a wait.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Link<'a> {
    pub process: Option<String>,
    /// The first of the threads that stand here; null where the wait ends outside the inputs.
    pub thread: Option<Thread<'a>>,
    /// How many stand here.
    pub count: usize,
    /// What the thread does; or, with none, where the wait ends.
    pub says: &'a str,
    /// Why the step before leads here.
    pub reason: Option<&'a str>,
    /// The line that shows that.
    pub evidence: Option<Place<'a>>,
    /// Whether that is concluded, not stated.
    pub inferred: bool,
    /// The index in the finding's `inferred` of the sentence that says the same.
    #[serde(skip)]
    pub inference: Option<usize>,
    /// Whether it stands beside the step before or after, as one of several, and not behind it.
    pub rival: bool,
}

/// Something that an input shows.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Fact<'a> {
    #[serde(flatten)]
    pub place: Place<'a>,
    pub text: &'a str,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Skipped<'a> {
    pub file: &'a str,
    pub reason: &'a str,
}

/// What the inputs showed of one process.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Overview<'a> {
    #[serde(flatten)]
    pub process: Process<'a>,
    /// How many threads its dumps show.
    pub threads: usize,
    /// How many of them were not idle when last seen.
    pub at_work: usize,
    /// Whether any of its stacks has a frame with a name.
    pub readable: bool,
    /// The few things that most of those do.
    pub work: Vec<Work>,
    /// Whether a log of it was read.
    pub logged: bool,
}

/// Threads that do the same.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Work {
    pub count: usize,
    pub doing: String,
}

impl<'a> Diagnosis<'a> {
    pub(crate) fn new(case: &'a Case<'_>, findings: &'a [stack_correlate::Finding]) -> Self {
        let evidence = case.evidence();
        let overview = |id| {
            let dumped = case
                .process(id)
                .threads
                .iter()
                .copied()
                .filter(|thread| !case.thread(*thread).sightings.is_empty());
            let at_work: Vec<_> =
                dumped.clone().filter(|thread| case.view(*thread).is_at_work()).collect();
            let work = case.by_activity(&at_work).into_iter().take(3);
            Overview {
                process: Process::new(case, id),
                readable: dumped.clone().any(|thread| {
                    case.view(thread).calls().iter().any(|call| call.function().is_some())
                }),
                threads: dumped.count(),
                at_work: at_work.len(),
                work: work.map(|(doing, threads)| Work { count: threads.len(), doing }).collect(),
                logged: case.process(id).logged_until.is_some(),
            }
        };
        let problem = |found: &'a thread_model::evidence::Found<thread_model::Problem>| Fact {
            place: Place { file: &evidence.sources[found.source.0].path, line: found.item.line },
            text: &found.item.message,
        };
        Self {
            findings: findings.iter().map(|finding| Finding::new(case, finding)).collect(),
            processes: case.process_ids().map(overview).collect(),
            open_queries: case.queries().iter().filter(|query| query.open).count(),
            skipped: evidence
                .skipped
                .iter()
                .map(|file| Skipped { file: &file.path, reason: &file.reason })
                .collect(),
            capture: None,
            problems: evidence.problems.iter().map(problem).collect(),
        }
    }
}

impl<'a> Finding<'a> {
    fn new(case: &'a Case<'_>, finding: &'a stack_correlate::Finding) -> Self {
        let threads =
            |ids: &[ThreadId]| ids.iter().map(|id| Thread::with_stack(case, *id)).collect();
        let link = |link: &'a stack_correlate::Link| Link {
            process: link
                .threads
                .first()
                .map(|thread| case.process_name(case.thread(*thread).process)),
            thread: link.threads.first().map(|thread| Thread::with_stack(case, *thread)),
            count: link.threads.len(),
            says: &link.says,
            reason: link.reason.as_deref(),
            evidence: link.cite.map(|cite| Place::new(case, cite)),
            inferred: link.inferred,
            inference: link.inference,
            rival: link.rival,
        };
        let query = finding.queries.first();
        Self {
            kind: finding.kind.name(),
            confidence: finding.confidence.name(),
            ground: &finding.ground,
            summary: &finding.summary,
            process: finding.process.map(|process| case.process_name(process)),
            query_id: query.map(ToString::to_string),
            sql: query.and_then(|id| case.query(*id)?.sql.as_deref()),
            queries: finding.queries.iter().map(ToString::to_string).collect(),
            threads: threads(&finding.threads),
            blockers: threads(&finding.blockers),
            victims: finding.victims.iter().map(|id| Thread::in_brief(case, *id)).collect(),
            chain: finding.chain.iter().map(link).collect(),
            evidence: finding
                .seen
                .iter()
                .map(|fact| Fact { place: Place::new(case, fact.cite), text: &fact.text })
                .collect(),
            inferred: &finding.inferred,
            next: &finding.next,
        }
    }
}
