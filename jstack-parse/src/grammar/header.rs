//! The first line of a thread, in each dialect.

use super::token::{self, Parsed, address, closed_by, decimal, duration, leading, state};
use super::{jrockit, lock};
use crate::item::{Dialect, Header, Item};
use std::borrow::Cow;
use thread_model::syntax::find_any;
use thread_model::{JavaId, State, Thread, Tid};
use winnow::Parser;
use winnow::combinator::{alt, delimited, opt, preceded};
use winnow::token::{rest, take_till};

/// A line that starts with a quote.
///
/// Names are not escaped, and may hold quotes and text that looks like fields. So the name ends at
/// the last quote that has a whole set of fields after it.
pub(crate) fn quoted(text: &str) -> Option<Item<'_>> {
    let body = text.strip_prefix('"')?;
    let named = |end: usize| {
        let mut header = fields(&body[end + 1..])?;
        header.thread.name = Some(Cow::Borrowed(&body[..end]));
        Some(header)
    };
    let mut unproven = None;
    for header in memchr::memrchr_iter(b'"', body.as_bytes()).filter_map(named) {
        if header.dialect != Dialect::Unproven {
            // A header inside a JSON string has both its quotes escaped.
            let is_json = |name: &str| name.ends_with('\\') && name.contains("\\\"");
            return (!header.thread.name.as_deref().is_some_and(is_json))
                .then_some(Item::Header(header));
        }
        unproven.get_or_insert(header);
    }
    match token::quoted(text)? {
        (name, ":") => Some(Item::Name(Cow::Borrowed(name))),
        _ => unproven.map(Item::Header),
    }
}

// #12 [5120] daemon prio=5 os_prio=0 cpu=9.44ms elapsed=75.18s tid=0x7f3e nid=5120 runnable  [0x7f3e]
// daemon prio=5 Id=32 BLOCKED on a.Cache@4c1d9e02 owned by "report-1" Id=31
// id=3149 in RUNNABLE (running in native)
// - Thread t@332
fn fields(tail: &str) -> Option<Box<Header<'_>>> {
    if !tail.is_empty() && !tail.starts_with([' ', '\t']) {
        return None;
    }
    let mut status = tail.trim_ascii_start();
    let mut header = Box::new(Header::new(Dialect::Unproven, Thread::default()));
    let (mut seen, thread) = (Fields::default(), &mut header.thread);
    loop {
        let end = find_any(*b" \t\"", status.as_bytes(), 0).unwrap_or(status.len());
        if status[end..].starts_with('"') || !seen.read(&status[..end], thread) {
            break;
        }
        status = status[end..].trim_ascii_start();
    }
    let Fields { vm_id, has_priority, lwp } = seen;
    if let Some(id) = status.strip_prefix("- Thread t@").and_then(|id| leading(decimal, id)) {
        thread.java_id = Some(JavaId(id));
        header.dialect = Dialect::Bean;
    } else if thread.java_id.is_some() && status.starts_with("alive") {
        *header = jrockit::header(std::mem::take(thread), vm_id?, status);
    } else if vm_id.is_some() && (has_priority || thread.tid.is_some()) {
        // On HP-UX nid counts the JVM's own threads.
        thread.tid = lwp.unwrap_or(thread.tid);
        hotspot(&mut header, status);
    } else if thread.java_id.is_some()
        && let Some((state, lock)) = leading(bean_status, status)
    {
        thread.state = Some(state);
        thread.locks.extend(lock);
        header.dialect = Dialect::Bean;
    } else {
        // Programs print headers of their own design. A stack under this line will show that it is one.
        thread.state = leading(bean_status, status).map(|(state, _)| state);
        let may_be =
            status.is_empty() || has_priority || thread.java_id.is_some() || thread.state.is_some();
        return may_be.then_some(header);
    }
    Some(header)
}

/// The fields that a thread has no place for.
#[derive(Default)]
struct Fields<'a> {
    /// The `tid` field, which is the address of the VM's own record of the thread.
    vm_id: Option<&'a str>,
    has_priority: bool,
    /// HP-UX's `lwp_id`, which is -1 for a thread that is bound to none.
    lwp: Option<Option<Tid>>,
}

impl<'a> Fields<'a> {
    /// Takes in one word, or returns false if it is no field.
    fn read(&mut self, word: &'a str, thread: &mut Thread<'a>) -> bool {
        let Some(equals) = word.bytes().position(|byte| byte == b'=') else {
            if let Some(id) = word.strip_prefix('#').and_then(|id| id.parse().ok()) {
                thread.java_id = Some(JavaId(id));
            } else if self.vm_id.is_none()
                && let Some(id) = leading(delimited('[', decimal, ']'), word)
            {
                thread.tid = (id != 0).then_some(Tid(id));
            } else if word == "daemon" {
                thread.daemon = true;
            } else {
                return false;
            }
            return true;
        };
        let value = &word[equals + 1..];
        // IntelliJ writes `nid=0x0` or `nid=NA` where it knows no id.
        let tid = || value.parse().ok().filter(|tid| *tid != Tid(0));
        match &word[..equals] {
            "prio" | "os_prio" => self.has_priority = true,
            "tid" => self.vm_id = Some(value),
            "nid" => {
                // A tool that prints the header again may leave `tid` out.
                self.vm_id.get_or_insert("");
                thread.tid = tid().or(thread.tid);
            }
            "lwp_id" => self.lwp = Some(tid()),
            "cpu" => thread.cpu = leading(duration, value),
            "elapsed" => thread.elapsed = leading(duration, value),
            "Id" | "id" | "ID" => thread.java_id = leading(decimal, value).map(JavaId),
            "state" => return false,
            key => return key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'),
        }
        true
    }
}

/// HotSpot's status texts, and the state that each stands for where no state line follows.
pub(crate) const STATUSES: [(&str, State); 7] = [
    ("runnable", State::Runnable),
    ("waiting on condition", State::Waiting),
    ("waiting for monitor entry", State::Blocked),
    (IN_OBJECT_WAIT, State::Waiting),
    ("waiting on monitor", State::Waiting),
    ("sleeping", State::TimedWaiting),
    ("suspended", State::Stopped),
];
const IN_OBJECT_WAIT: &str = "in Object.wait()";

// waiting on condition  [0x00007f52fae51000]
// waiting on monitor [0x1f0a6000..0x1f0a6500]
fn hotspot(header: &mut Header<'_>, status: &str) {
    let thread = &mut header.thread;
    thread.state = STATUSES.iter().find(|(text, _)| status.starts_with(text)).map(|known| known.1);
    let bracket = delimited(closed_by(b'['), address, alt(("]", "..")));
    thread.stack_pointer = leading(bracket, status).filter(|pointer| pointer.0 != 0);
    (header.dialect, header.in_object_wait) =
        (Dialect::HotSpot, status.starts_with(IN_OBJECT_WAIT));
}

// BLOCKED on a.Cache@4c1d9e02 owned by "report-1" Id=31
// in WAITING on lock=a.Queue@71b3a6c
// state=WAITING
fn bean_status<'a>(input: &mut &'a str) -> Parsed<(State, Option<thread_model::Lock<'a>>)> {
    (preceded(opt(alt(("in ", "state="))), state), opt(preceded(' ', lock::waits_on)))
        .parse_next(input)
}

// #21 "worker" virtual
// #21 "worker" virtual WAITING 2026-01-25T15:46:04.439828Z
pub(super) fn dump_to_file(text: &str) -> Option<Item<'_>> {
    let (id, named) = leading((delimited('#', decimal, ' '), rest), text)?;
    let (name, tail) = token::quoted(named)?;
    let sample = opt((preceded(' ', state), opt(preceded(' ', rest))));
    let (is_virtual, sample, _) =
        leading((opt(" virtual"), sample, winnow::combinator::eof), tail)?;
    let thread = Thread {
        java_id: Some(JavaId(id)),
        name: Some(Cow::Borrowed(name)),
        is_virtual: is_virtual.is_some(),
        state: sample.map(|(state, _)| state),
        ..Thread::default()
    };
    let time = sample.and_then(|(_, time)| time.filter(|time| time.ends_with('Z'))?.parse().ok());
    Some(Header { time, ..Header::new(Dialect::DumpToFile, thread) }.into())
}

/// A line that starts with `Thread `.
pub(super) fn numbered(text: &str) -> Option<Item<'_>> {
    leading(preceded("Thread ", alt((forced, hadoop))), text).map(Item::from)
}

// 14443: (state = BLOCKED)
// t@60675: (state = IN_NATIVE)
fn forced<'a>(input: &mut &'a str) -> Parsed<Header<'a>> {
    let id = preceded(opt("t@"), decimal);
    let (id, vm_state) =
        (id, delimited(": (state = ", take_till(1.., ')'), ')')).parse_next(input)?;
    // The VM's BLOCKED covers sleeping, waiting and standing at a safepoint too.
    let state = vm_state.starts_with("IN_").then_some(State::Runnable);
    Ok(Header::new(Dialect::Agent, Thread { tid: Some(Tid(id)), state, ..Thread::default() }))
}

// 23 (IPC Server handler 0 on 8020):
fn hadoop<'a>(input: &mut &'a str) -> Parsed<Header<'a>> {
    // gdb has the same shape, with the target's id in the parentheses.
    const DEBUGGERS: [&str; 4] = ["Thread ", "thread ", "LWP ", "process "];
    let is_name = |name: &&str| {
        *name != "Remote target"
            && !DEBUGGERS
                .iter()
                .filter_map(|start| name.strip_prefix(start))
                .any(|id| id.starts_with(|first: char| first.is_ascii_digit()))
            && !name.contains(" (LWP ")
    };
    let name = rest.verify_map(|name: &'a str| name.strip_suffix("):")).verify(is_name);
    let (id, name) = (decimal, preceded(" (", name)).parse_next(input)?;
    let thread =
        Thread { java_id: Some(JavaId(id)), name: Some(Cow::Borrowed(name)), ..Thread::default() };
    Ok(Header::new(Dialect::Hadoop, thread))
}

// ----------------- 14443 -----------------
pub(super) fn mixed_mode_rule(text: &str) -> Option<Item<'_>> {
    let id = text.strip_prefix("----------------- ")?.strip_suffix(" -----------------")?;
    let thread = Thread { tid: Some(Tid(id.parse().ok()?)), ..Thread::default() };
    Some(Header::new(Dialect::Agent, thread).into())
}
