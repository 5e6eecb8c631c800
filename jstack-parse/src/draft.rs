//! A thread while its lines are being read.

use crate::item::{Detail, Dialect, FrameForm, Header};
use crate::locks::{self, Hints};
use thread_model::{Frame, LineNumber, Lock, Problem, ProblemKind, Relation, Thread, Timestamp};

/// HotSpot's default `MaxJavaStackTraceDepth`, at which a stack stops with no mark.
const HOTSPOT_DEPTH: usize = 1024;
/// The depth that Hadoop's `ReflectionUtils` asks for.
const HADOOP_DEPTH: usize = 20;

#[derive(Debug)]
pub(crate) struct Draft<'input> {
    pub(crate) thread: Thread<'input>,
    pub(crate) dialect: Dialect,
    pub(crate) has_state_line: bool,
    /// When the thread was sampled, in UTC.
    pub(crate) time: Option<Timestamp>,
    pub(crate) problems: Vec<Problem>,
    hints: Hints,
    /// Where the frames of a mounted virtual thread start.
    mounted_at: Option<usize>,
    in_synchronizers: bool,
    /// Whether a blank line stood even before the first frame.
    double_spaced: bool,
    /// The frames whose monitors the agent lists outermost first, in order.
    interpreted: Vec<usize>,
}

impl<'input> Draft<'input> {
    pub(crate) fn new(header: Header<'input>, line: LineNumber) -> Self {
        let mut thread = Thread { input_line: line, ..header.thread };
        thread.locks.iter_mut().for_each(|lock| locks::place(lock, line));
        Self {
            thread,
            dialect: header.dialect,
            has_state_line: false,
            problems: Vec::new(),
            time: header.time,
            hints: Hints { in_object_wait: header.in_object_wait, ..Hints::default() },
            mounted_at: None,
            in_synchronizers: false,
            double_spaced: false,
            interpreted: Vec::new(),
        }
    }

    /// A thread whose header is missing.
    pub(crate) fn headless(line: LineNumber) -> Self {
        Self::new(Header::new(Dialect::Unproven, Thread::default()), line)
    }

    /// Whether a state line would be this thread's, and not the start of another.
    pub(crate) fn awaits_state(&self) -> bool {
        !self.has_state_line && self.thread.frames.is_empty()
    }

    /// Whether there is more to it than a quoted word, or than frames that may be an exception's.
    pub(crate) fn is_proven(&self) -> bool {
        let Thread { name, frames, locks, .. } = &self.thread;
        let marks = [name.is_some(), !frames.is_empty(), !locks.is_empty()];
        match self.dialect {
            Dialect::Unproven => {
                self.has_state_line || marks.into_iter().filter(|mark| *mark).count() > 1
            }
            // Debuggers write headers like Hadoop's.
            Dialect::Hadoop => self.thread.state.is_some() || !frames.is_empty(),
            _ => true,
        }
    }

    /// Whether the frames reach the one that a thread starts in.
    pub(crate) fn has_root(&self) -> bool {
        let outermost = self.thread.frames.last().and_then(|frame| frame.function.as_deref());
        outermost == Some("java.lang.Thread.run")
    }

    /// Whether a frame that follows a blank line is this thread's.
    pub(crate) fn goes_on_after_blank(&mut self) -> bool {
        self.double_spaced |= self.thread.frames.is_empty();
        self.double_spaced || !self.has_root()
    }

    /// Ends the stack at the exception's trace that starts on `line`.
    pub(crate) fn break_off(&mut self, line: LineNumber) {
        if !self.thread.truncated && !self.has_root() {
            self.thread.truncated = true;
            let message = "an exception's trace breaks into this stack, so the rest is left out";
            self.complain(line, ProblemKind::Unrecognised, message);
        }
    }

    pub(crate) fn complain(&mut self, line: LineNumber, kind: ProblemKind, message: &'static str) {
        self.problems.push(Problem::new(line, kind, message));
    }

    pub(crate) fn last_line(&self) -> LineNumber {
        let frame = self.thread.frames.last().map(|frame| frame.input_line);
        let lock = self.thread.locks.last().map(|lock| lock.input_line);
        frame.max(lock).unwrap_or(self.thread.input_line)
    }

    #[inline]
    pub(crate) fn accepts(&self, form: FrameForm) -> bool {
        match form {
            _ if self.in_synchronizers => false,
            FrameForm::At => self.dialect != Dialect::Agent,
            FrameForm::Bare => matches!(self.dialect, Dialect::Hadoop | Dialect::DumpToFile),
            FrameForm::Native => self.dialect == Dialect::Agent,
            FrameForm::AgentInterpreted | FrameForm::AgentCompiled => true,
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, frame: Frame<'input>, form: FrameForm, line: LineNumber) {
        if matches!(form, FrameForm::AgentInterpreted | FrameForm::AgentCompiled) {
            self.dialect = Dialect::Agent;
            self.hints.by_agent = true;
            self.interpreted
                .extend((form == FrameForm::AgentInterpreted).then_some(self.thread.frames.len()));
        }
        self.thread.frames.push(Frame { input_line: line, ..frame });
    }

    pub(crate) fn add(&mut self, detail: Detail<'input>, line: LineNumber) {
        let thread = &mut self.thread;
        match detail {
            Detail::State(state, lock) => {
                (thread.state, self.has_state_line) = (Some(state), true);
                lock.into_iter().for_each(|lock| self.add_lock(*lock, None, line));
            }
            Detail::PlainState(state) if self.dialect == Dialect::Hadoop => {
                thread.state = Some(state);
            }
            Detail::Lock(lock) => {
                let frame = thread.frames.len().checked_sub(1).filter(|_| !self.in_synchronizers);
                self.add_lock(*lock, frame, line);
            }
            Detail::WaitsOn(lock) if thread.frames.is_empty() => self.add_lock(*lock, None, line),
            Detail::OwnedBy(owner) if thread.frames.is_empty() => {
                if let Some(wait) =
                    thread.locks.first_mut().filter(|l| l.relation != Relation::Holds)
                {
                    wait.owner = Some(thread_model::Owner { input_line: line, ..owner });
                }
            }
            Detail::Synchronizers => self.in_synchronizers = true,
            Detail::Synchronizer(lock) if self.in_synchronizers => self.add_lock(*lock, None, line),
            Detail::Carrying(id) => thread.carrying = Some(id),
            Detail::Mounted(id) => {
                (thread.carrying, self.mounted_at) = (Some(id), Some(thread.frames.len()));
            }
            Detail::Elided => thread.truncated = true,
            Detail::Tid(tid) => thread.tid = Some(tid),
            Detail::Identity { java_id, daemon } => {
                (thread.java_id, thread.daemon) = (Some(java_id), daemon);
            }
            Detail::Cpu(cpu) => thread.cpu = Some(cpu),
            // Out of place, so it is other text that looks the same.
            Detail::PlainState(_)
            | Detail::WaitsOn(_)
            | Detail::OwnedBy(_)
            | Detail::Synchronizer(_) => {}
        }
    }

    pub(crate) fn add_lock(
        &mut self,
        mut lock: Lock<'input>,
        frame: Option<usize>,
        line: LineNumber,
    ) {
        locks::place(&mut lock, line);
        // Most threads have one lock at most, and a `Vec` would start with room for four.
        self.thread.locks.reserve_exact(self.thread.locks.is_empty().into());
        self.thread.locks.push(Lock { frame, ..lock });
    }

    pub(crate) fn finish(mut self) -> Thread<'input> {
        if let Some(start) = self.mounted_at {
            put_innermost(&mut self.thread, start);
        }
        for locks in self.thread.locks.chunk_by_mut(|one, next| one.frame == next.frame) {
            if locks[0].frame.is_some_and(|frame| self.interpreted.binary_search(&frame).is_ok()) {
                locks.reverse();
            }
        }
        let cap = match self.dialect {
            Dialect::HotSpot => Some(HOTSPOT_DEPTH),
            Dialect::Hadoop => Some(HADOOP_DEPTH),
            _ => None,
        };
        self.thread.truncated |= cap == Some(self.thread.frames.len()) && !self.has_root();
        locks::settle(&mut self.thread, self.hints);
        self.thread
    }
}

/// A mounted virtual thread is printed after its carrier, and runs inside the carrier's frames.
fn put_innermost(thread: &mut Thread<'_>, start: usize) {
    let count = thread.frames.len();
    thread.frames.rotate_left(start);
    for index in thread.locks.iter_mut().filter_map(|lock| lock.frame.as_mut()) {
        *index = (*index + count - start) % count;
    }
    thread.locks.sort_by_key(|lock| lock.frame.unwrap_or(usize::MAX));
}
