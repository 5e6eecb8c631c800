//! Stacks, which the threads and snapshots that have the same one share.

mod interner;

pub(crate) use interner::Interner;

use crate::rules::{Kind, Marks, PatternId, Primitive, Reading};
use crate::words;
use foldhash::fast::FixedState;
use std::cmp::Reverse;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use thread_model::{Address, Frame, Language, Trust};

/// A place in the code. Unlike a [`Frame`] it has nothing that belongs to one thread.
#[derive(Debug, Clone)]
pub struct Call {
    function: Option<Arc<Function>>,
    /// The executable, library or Java module.
    pub module: Option<Arc<str>>,
    /// The program's source file.
    pub file: Option<Arc<str>>,
    /// The line in that file.
    pub line: Option<u32>,
    /// The program counter or return address.
    pub address: Option<Address>,
    /// How far into its module the code is, where it has no name.
    pub module_offset: Option<Address>,
    /// Whether this is Java or machine code.
    pub language: Language,
    /// How the unwinder found it.
    pub trust: Option<Trust>,
    pub(crate) marks: Marks,
}

#[derive(Debug)]
struct Function {
    name: Arc<str>,
    plain: Box<str>,
    /// The hash of `plain`.
    place: u64,
    patterns: Vec<PatternId>,
    /// What [`Rules::match_role`](crate::Rules::match_role) makes of `patterns`.
    role: Option<usize>,
    marks: Marks,
}

impl Call {
    /// The qualified name, with template arguments as printed.
    pub fn function(&self) -> Option<&str> {
        self.function.as_ref().map(|function| &*function.name)
    }

    /// The qualified name without template arguments, or the numbers of a generated class.
    pub fn plain_name(&self) -> Option<&str> {
        self.function.as_ref().map(|function| &*function.plain)
    }

    /// The name as a person would write it: class and method, or else module and offset.
    pub fn short_name(&self) -> String {
        match (self.plain_name(), &self.module, self.module_offset) {
            (Some(name), ..) => words::short_name(name).to_owned(),
            (None, Some(module), Some(offset)) => {
                format!("{} + {offset}", words::file_name(module))
            }
            (None, Some(module), None) => words::file_name(module).to_owned(),
            (None, None, _) => {
                self.address.map_or_else(|| "??".to_owned(), |address| address.to_string())
            }
        }
    }

    /// Whether it belongs to a runtime or library, and so says nothing of what the program is doing.
    pub fn is_plumbing(&self) -> bool {
        self.marks.plumbing
    }

    /// Whether it is the JVM's own code or, having neither name nor module, the JIT's.
    pub(crate) fn is_of_jvm(&self) -> bool {
        self.marks.jvm || (self.function.is_none() && self.module.is_none())
    }

    pub(crate) fn is_scanned(&self) -> bool {
        self.trust == Some(Trust::Scan)
    }

    pub(crate) fn patterns(&self) -> &[PatternId] {
        self.function.as_ref().map_or(&[], |function| &function.patterns)
    }

    pub(crate) fn role(&self) -> Option<usize> {
        self.function.as_ref()?.role
    }

    pub(crate) fn matches(&self, patterns: &[PatternId]) -> bool {
        self.patterns().iter().any(|pattern| patterns.contains(pattern))
    }

    fn is(&self, frame: &Frame<'_>) -> bool {
        (self.address, self.line, self.module_offset, self.trust, self.language)
            == (frame.address, frame.line, frame.module_offset, frame.trust, frame.language)
            && self.function() == frame.function.as_deref()
            && self.file.as_deref() == frame.file.as_deref()
            && self.module.as_deref() == frame.module.as_deref()
    }
}

/// The calls of a thread, innermost first, and what the rules make of them.
#[derive(Debug)]
pub struct Stack {
    /// The calls.
    pub calls: Box<[Call]>,
    pub(crate) reading: Reading,
    /// The lists under `[frames]` that any of its calls is in.
    pub(crate) marks: Marks,
    /// Equal for stacks with the same names and lines, even in processes with other addresses.
    pub(crate) place: u64,
    pub(crate) worth: Worth,
}

/// How much a stack says. Of two that show the same place, the greater is the one to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Worth {
    named: bool,
    /// The calls that have a line, and were not found by a scan.
    lines: usize,
    /// A scan finds stale frames too, so more of those is worse.
    scanned: Reverse<usize>,
    /// The program's own calls that have a name.
    detail: usize,
}

impl Worth {
    fn of(calls: &[Call]) -> Self {
        let count = |test: fn(&Call) -> bool| calls.iter().filter(|call| test(call)).count();
        let detail = count(|call| !call.is_plumbing() && call.function.is_some());
        Self {
            named: detail > 0,
            lines: count(|call| !call.is_scanned() && call.line.is_some()),
            scanned: Reverse(count(Call::is_scanned)),
            detail,
        }
    }
}

impl Stack {
    pub(crate) fn kind(&self) -> Option<Kind> {
        self.reading.matched.as_ref().map(|matched| matched.rule.kind)
    }

    /// Whether the thread has no work: a rule says so, or it rests with none but a runtime's frames.
    pub fn is_idle(&self) -> bool {
        match self.kind() {
            Some(kind) => kind == Kind::Idle,
            None if self.reading.own.is_some() => false,
            None => match self.reading.primitive {
                Some(primitive) => primitive != Primitive::Lock,
                None => self.calls.is_empty() || self.marks.jvm,
            },
        }
    }

    /// Whether it is a native stack that is inside the JVM, where only a Java dump shows what goes on.
    pub(crate) fn is_in_jvm(&self) -> bool {
        let inside = &self.calls[..self.reading.own.unwrap_or(self.calls.len())];
        self.reading.matched.is_none() && inside.iter().any(|call| call.marks.jvm)
    }

    /// Whether it is a native stack with none of the program's calls, and no rule explains it.
    pub(crate) fn is_opaque(&self) -> bool {
        let native = self.calls.iter().all(|call| call.language == Language::Native);
        native && self.reading.own.is_none() && self.reading.matched.is_none()
    }

    /// The index of the call that explains what the thread is doing.
    pub fn site(&self) -> Option<usize> {
        let by_rule = self.reading.matched.as_ref().map(|matched| matched.frame);
        let named = || self.calls.iter().position(|call| call.function().is_some());
        by_rule.or(self.reading.own).or_else(named).or((!self.calls.is_empty()).then_some(0))
    }

    /// The name of the call that explains what the thread is doing.
    pub(crate) fn site_name(&self) -> Option<&str> {
        self.calls[self.site()?].plain_name()
    }

    /// How many of the program's own calls have a name.
    pub(crate) fn detail(&self) -> usize {
        self.worth.detail
    }

    /// Whether two tools, which unwind and name differently, show the same place.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        let near_top = |stack: &Self, name: &str| {
            stack
                .calls
                .iter()
                .filter(|call| !call.is_plumbing())
                .take(3)
                .any(|call| call.plain_name() == Some(name))
        };
        fn own(stack: &Stack) -> Option<&str> {
            stack.calls[stack.reading.own?].plain_name()
        }
        let primitives = self.reading.primitive.zip(other.reading.primitive);
        match (own(self), own(other)) {
            _ if primitives.is_some_and(|(ours, theirs)| ours != theirs) => false,
            (Some(ours), Some(theirs)) => near_top(other, ours) || near_top(self, theirs),
            _ => {
                self.calls.first().map(|call| call.address)
                    == other.calls.first().map(|call| call.address)
            }
        }
    }
}

pub(crate) fn hash<T: Hash>(items: impl Iterator<Item = T>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    items.for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}
