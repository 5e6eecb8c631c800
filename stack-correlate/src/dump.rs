//! A snapshot reduced to what correlation needs.

use crate::stack::{self, Interner};
use crate::{Map, Rules, Stack, join, words};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use thread_model::{
    Address, Format, Frame, JavaId, KernelWait, LineNumber, Lock, Module, Ordinal, ProcessFacts,
    QueryId, Snapshot, State, Stop, Thread, Tid, Timestamp,
};

/// Turns snapshots into [`Dump`]s while their text is in memory. Many threads may use it at a time.
#[derive(Debug)]
pub struct Digester<'rules> {
    rules: &'rules Rules,
    /// The interners that are not in use. Each thread takes one for itself, since sharing names
    /// between cores costs more than reading them on each.
    idle: Mutex<Vec<Interner>>,
}

/// A [`Snapshot`] with its stacks interned and read by the rules.
#[derive(Debug)]
pub struct Dump {
    /// The family of tools that wrote it.
    pub format: Format,
    /// The line of the input that it starts on.
    pub line: LineNumber,
    /// Its threads.
    pub samples: Vec<Sample>,
    /// The daemon that most of its stacks tell of.
    pub(crate) role: Option<Arc<str>>,
    /// Equal for two copies of one dump.
    pub(crate) fingerprint: u64,
    pub(crate) time: Option<Timestamp>,
    pub(crate) utc: bool,
    pub(crate) process: ProcessFacts,
    pub(crate) runtime: Option<String>,
    pub(crate) complete: bool,
    pub(crate) modules: Vec<Module<'static>>,
    pub(crate) stop: Option<Stop<'static>>,
    pub(crate) reported_deadlocks: Vec<thread_model::ReportedDeadlock>,
}

/// One thread in one dump.
#[derive(Debug)]
pub struct Sample {
    /// The line of the input that it starts on.
    pub line: LineNumber,
    /// The format's own number for the thread.
    pub ordinal: Option<Ordinal>,
    /// Its tid, and how that is known.
    pub tid: Option<(Tid, Basis)>,
    /// The tids that it may have, where the evidence is short.
    pub candidates: Vec<Tid>,
    /// The JVM's id.
    pub java_id: Option<JavaId>,
    /// Its name.
    pub name: Option<Box<str>>,
    /// Its state.
    pub state: Option<State>,
    /// The CPU time that it has used.
    pub cpu: Option<Duration>,
    /// Its stack.
    pub stack: Arc<Stack>,
    /// Where the kernel has it.
    pub kernel: Option<Box<KernelWait>>,
    pub(crate) elapsed: Option<Duration>,
    pub(crate) handle: Option<Address>,
    pub(crate) stack_pointer: Option<Address>,
    /// The stack pointer of its outermost frame.
    pub(crate) stack_base: Option<Address>,
    pub(crate) locks: Vec<Lock<'static>>,
    /// The query or instance in its name.
    pub(crate) query: Option<QueryId>,
}

/// How a thread's tid is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// The input prints it, or the minidump that the input was made from lists it.
    Stated,
    /// This callee-saved register holds it, in a frame that keeps its thread's own id.
    Register(&'static str),
    /// Another dump has a thread of that id on the same stack.
    StackAddress,
    /// A minidump lists threads in the order of their ids, and only this id fits the place.
    Order,
}

impl Basis {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stated => "stated",
            Self::Register(_) => "register",
            Self::StackAddress => "stack-address",
            Self::Order => "order",
        }
    }
}

impl Dump {
    /// Whether it is a minidump, or text made from one.
    pub(crate) fn is_minidump(&self) -> bool {
        is_minidump(self.format)
    }
}

impl<'rules> Digester<'rules> {
    /// A digester that reads stacks by `rules`.
    pub fn new(rules: &'rules Rules) -> Self {
        Self { rules, idle: Mutex::default() }
    }

    /// Keeps what correlation needs of `snapshot`.
    pub fn digest(&self, mut snapshot: Snapshot<'_>) -> Dump {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut interner = idle().pop().unwrap_or_default();
        let is_minidump = is_minidump(snapshot.format);
        let sample = |thread: &mut Thread<'_>| {
            let stack = interner.stack(&thread.frames, self.rules);
            let sample = Sample::new(thread, stack);
            // Only a minidump's frames are read again. The room of the others serves new stacks.
            if !is_minidump {
                thread.frames = Vec::new();
            }
            sample
        };
        let samples: Vec<_> = snapshot.threads.iter_mut().map(sample).collect();
        idle().push(interner);
        let mut dump = Dump {
            format: snapshot.format,
            line: snapshot.input_line,
            role: commonest_role(&samples),
            fingerprint: fingerprint(snapshot.time, &samples),
            samples,
            time: snapshot.time,
            utc: snapshot.utc,
            process: snapshot.process,
            runtime: snapshot.runtime.map(Into::into),
            complete: snapshot.complete,
            modules: snapshot.modules.into_iter().map(Module::into_owned).collect(),
            stop: snapshot.stop.map(Stop::into_owned),
            reported_deadlocks: snapshot.reported_deadlocks,
        };
        if is_minidump {
            join::by_register(&mut dump, &snapshot.threads);
        }
        dump
    }
}

fn is_minidump(format: Format) -> bool {
    matches!(format, Format::Breakpad | Format::Minidump)
}

fn commonest_role(samples: &[Sample]) -> Option<Arc<str>> {
    let mut votes: Map<&Arc<str>, usize> = Map::default();
    for role in samples.iter().flat_map(|sample| &sample.stack.reading.role) {
        *votes.entry(role).or_default() += 1;
    }
    votes.into_iter().max_by_key(|(role, votes)| (*votes, *role)).map(|(role, _)| Arc::clone(role))
}

fn fingerprint(time: Option<Timestamp>, samples: &[Sample]) -> u64 {
    let threads = samples.iter().map(|s| (s.known_tid(), s.stack.place, s.cpu, s.elapsed));
    stack::hash([(time, stack::hash(threads))].into_iter())
}

impl Sample {
    fn new(thread: &mut Thread<'_>, stack: Arc<Stack>) -> Self {
        let stack_pointer =
            |frame: &Frame<'_>| ["rsp", "sp", "esp"].iter().find_map(|name| frame.register(name));
        let supervisor = || stack.calls.iter().rposition(|call| call.marks.holds_own_tid);
        let named = || thread.frames[supervisor()?].arguments.as_deref();
        let title = thread.name.as_deref().and_then(query_in);
        Self {
            line: thread.input_line,
            ordinal: thread.ordinal,
            tid: thread.tid.map(|tid| (tid, Basis::Stated)),
            candidates: Vec::new(),
            java_id: thread.java_id,
            name: thread.name.as_deref().filter(|name| !name.is_empty()).map(Box::from),
            state: thread.state,
            cpu: thread.cpu,
            elapsed: thread.elapsed,
            handle: thread.handle,
            stack_pointer: thread.stack_pointer,
            stack_base: thread.frames.iter().rev().find_map(stack_pointer).map(Address),
            query: title
                .or_else(|| stack.marks.holds_own_tid.then(named).flatten().and_then(query_in)),
            kernel: thread.kernel.take(),
            locks: thread.locks.drain(..).map(Lock::into_owned).collect(),
            stack,
        }
    }

    pub(crate) fn known_tid(&self) -> Option<Tid> {
        self.tid.map(|(tid, _)| tid)
    }
}

/// The id in a name such as `exec-finstance (finst:ID)` or `query-state-ID`.
fn query_in(name: &str) -> Option<QueryId> {
    if name.len() < "finst:0123456789:0123456789".len() || !name.contains(':') {
        return None;
    }
    let rest = words::after(name, "finst:").or_else(|| words::after(name, "query-state-"))?;
    rest.split(|c: char| !c.is_ascii_hexdigit() && c != ':').next()?.parse().ok()
}
