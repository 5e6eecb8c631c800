//! What a thread waits for, read from the innermost frames of its stack.

use crate::grammar::number;
use crate::printed::{Fact, Subject};
use crate::wrap::keep;
use foldhash::HashMap;
use std::borrow::Cow;
use thread_model::{Address, Frame, LineNumber, Lock, LockKind, Owner, Relation, Thread, Tid};

/// Gives each thread that waits for a mutex, a read-write lock or another thread its [`Lock`].
pub(crate) fn add_waits(threads: &mut [Thread<'_>], facts: &[Fact]) {
    let known = Known::new(threads, facts);
    for thread in threads {
        let Some(mut lock) = wait(&thread.frames) else { continue };
        if lock.kind == LockKind::Thread {
            lock.owner = known.joined(&thread.frames, &lock);
        } else {
            if lock.kind == LockKind::Mutex {
                lock.id = lock.id.or_else(|| known.futexes.get(&thread.tid?).copied());
            }
            lock.owner = known.holder(&lock);
        }
        thread.locks = vec![lock];
    }
}

fn wait<'input>(frames: &[Frame<'input>]) -> Option<Lock<'input>> {
    let index = frames.iter().position(|frame| !is_plumbing(libc_name(frame)))?;
    let (relation, kind) = blocking_call(libc_name(&frames[index]))?;
    // A thread may be passing through a mutex that is free. The other calls sleep in their own frame
    // in older versions of glibc.
    let sleeps = |frame| libc_name(frame) != "lll_mutex_lock_optimized";
    if kind == LockKind::Mutex && !frames[..index].iter().any(sleeps) {
        return None;
    }
    let mut lock = Lock::new(relation, kind, frames[index].input_line);
    lock.frame = Some(index);
    // A futex is at the start of a mutex, but somewhere inside the others.
    let (inside, names): (_, &[&str]) = match kind {
        LockKind::Mutex => (0, &["futex_word", "futex", "mutex", "__mutex", "m", "this"]),
        LockKind::RwLock => (index, &["rwlock", "__rwlock", "this"]),
        _ => (index, &["threadid"]),
    };
    let wrappers =
        frames[index + 1..].iter().take_while(|frame| is_wrapper(libc_name(frame), kind));
    let mut candidates = frames[inside..=index].iter().chain(wrappers);
    if let Some((id, symbol)) = candidates.find_map(|frame| pointer_argument(frame, names)) {
        (lock.id, lock.class) = (Some(id), symbol);
    }
    Some(lock)
}

/// A function's name without the prefixes of glibc's internal aliases.
fn libc_name<'frame>(frame: &'frame Frame<'_>) -> &'frame str {
    let name = frame.function.as_deref().unwrap_or_default();
    name.strip_prefix("__GI_").unwrap_or(name).trim_start_matches('_')
}

/// Whether the function only takes a blocking call into the kernel. An unknown one may.
fn is_plumbing(name: &str) -> bool {
    const STARTS: [&str; 9] = [
        "futex_",
        "lll_",
        "L_lock_",
        "L_cond_lock_",
        "L_robust_lock_",
        "syscall",
        "internal_syscall",
        "kernel_vsyscall",
        "psynch_",
    ];
    let waits = STARTS.iter().any(|start| name.starts_with(start));
    name.is_empty() || waits && !name.contains("wake") && !name.contains("unlock")
}

/// A wait with a time limit ends by itself, so it is [`Relation::Parked`].
fn blocking_call(name: &str) -> Option<(Relation, LockKind)> {
    let call = name.strip_prefix("pthread_")?;
    let call = call.strip_suffix("64").unwrap_or(call);
    Some(match call.strip_suffix("_full").unwrap_or(call) {
        // `mutex_cond_lock` takes the mutex back after a condition wait.
        "mutex_lock" | "mutex_cond_lock" => (Relation::Blocked, LockKind::Mutex),
        "mutex_timedlock" | "mutex_clocklock" | "mutex_clocklock_common" => {
            (Relation::Parked, LockKind::Mutex)
        }
        "rwlock_rdlock" | "rwlock_wrlock" | "rwlock_rdlock_slow" | "rwlock_wrlock_slow" => {
            (Relation::Blocked, LockKind::RwLock)
        }
        "join" | "clockjoin_ex" | "timedjoin_ex" => (Relation::Blocked, LockKind::Thread),
        _ => return None,
    })
}

/// Whether the function hands its own argument, or the object that starts with it, to the call.
fn is_wrapper(name: &str, kind: LockKind) -> bool {
    blocking_call(name).is_some_and(|(_, inner)| inner == kind)
        || match kind {
            LockKind::Mutex => matches!(
                name,
                "gthread_mutex_lock"
                    | "gthread_recursive_mutex_lock"
                    | "std::mutex::lock"
                    | "std::recursive_mutex::lock"
                    | "boost::posix::pthread_mutex_lock"
                    | "boost::mutex::lock"
            ),
            LockKind::RwLock => {
                name.starts_with("std::__glibcxx_rwlock_")
                    || name.starts_with("std::__shared_mutex_pthread::")
            }
            _ => false,
        }
}

// mutex=mutex@entry=0x468568 <server+40>
fn pointer_argument<'input>(
    frame: &Frame<'input>,
    names: &[&str],
) -> Option<(Address, Option<Cow<'input, str>>)> {
    let arguments = frame.arguments.as_ref()?;
    names.iter().find_map(|name| {
        let mut value = argument(arguments, name)?;
        let id = number(&mut value).ok().filter(|id| *id > 0)?;
        let symbol = value.strip_prefix(" <").and_then(|rest| {
            let end = rest.find(">, ").or_else(|| rest.rfind('>'))?;
            Some(keep(arguments, &rest[..end]))
        });
        Some((Address(id), symbol))
    })
}

/// The text of `arguments` from the value of the one called `name` on.
pub(crate) fn argument<'text>(arguments: &'text str, name: &str) -> Option<&'text str> {
    let starts =
        std::iter::once(0).chain(memchr::memchr_iter(b',', arguments.as_bytes()).map(|at| at + 1));
    starts.map(|at| arguments[at..].trim_ascii_start()).find_map(|rest| {
        let rest = rest.strip_prefix(name)?;
        let value = rest.strip_prefix("@entry").unwrap_or(rest).strip_prefix('=')?;
        let value =
            value.strip_prefix(name).and_then(|rest| rest.strip_prefix("@entry=")).unwrap_or(value);
        Some(value).filter(|value| !value.starts_with("<optimized"))
    })
}

/// What the rest of a sample says about locks.
#[derive(Default)]
struct Known {
    owners: HashMap<Subject, (Tid, LineNumber)>,
    third_words: HashMap<Address, (Tid, LineNumber)>,
    futexes: HashMap<Tid, Address>,
    handles: HashMap<Address, Tid>,
}

impl Known {
    fn new(threads: &[Thread<'_>], facts: &[Fact]) -> Self {
        let handles = threads.iter().filter_map(|thread| thread.handle.zip(thread.tid)).collect();
        let mut known = Self { handles, ..Self::default() };
        for fact in facts {
            match fact {
                Fact::Owner { lock, tid, line } => {
                    _ = known.owners.insert(lock.clone(), (*tid, *line))
                }
                Fact::ThirdWord { at, tid, line } => {
                    _ = known.third_words.insert(*at, (*tid, *line))
                }
                Fact::FirstArgument { tid, value } => _ = known.futexes.insert(*tid, *value),
            }
        }
        known
    }

    fn holder(&self, lock: &Lock<'_>) -> Option<Owner<'static>> {
        let id = lock.id?;
        let by_symbol = || self.owners.get(&Subject::Symbol(lock.class.as_deref()?.to_owned()));
        let by_words = || self.third_words.get(&id).filter(|_| lock.kind == LockKind::Mutex);
        let (tid, line) = self.owners.get(&Subject::At(id)).or_else(by_symbol).or_else(by_words)?;
        owner(*tid, *line)
    }

    fn joined(&self, frames: &[Frame<'_>], lock: &Lock<'_>) -> Option<Owner<'static>> {
        // Where the futex is a word of state in place of the tid, it holds a number this small.
        const LARGEST_STATE: u64 = 3;
        let expected = || {
            let mut values = frames[..lock.frame?]
                .iter()
                .filter_map(|frame| pointer_argument(frame, &["expected"]));
            values.next().map(|(value, _)| Tid(value.0)).filter(|tid| tid.0 > LARGEST_STATE)
        };
        let by_handle = lock.id.and_then(|handle| self.handles.get(&handle).copied());
        owner(by_handle.or_else(expected)?, lock.input_line)
    }
}

fn owner(tid: Tid, input_line: LineNumber) -> Option<Owner<'static>> {
    tid.is_plausible().then(|| Owner { tid: Some(tid), input_line, ..Owner::default() })
}
