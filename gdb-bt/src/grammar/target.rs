//! The ways in which tools name a thread.

use super::{Kind, Notice, Parsed, decimal, hex, number};
use std::borrow::Cow;
use thread_model::syntax::rfind_any;
use thread_model::{Address, Format, Ordinal, Pid, Tid};
use winnow::Parser;
use winnow::ascii::{digit1, hex_digit1, space0, space1};
use winnow::combinator::{alt, delimited, eof, opt, preceded, terminated};
use winnow::token::rest;

/// What one line tells of which thread is meant.
#[derive(Debug, Clone, Default)]
pub(crate) struct Target<'input> {
    /// gdb's number for the process, which it prints only once it has a second one.
    pub(crate) inferior: Option<u32>,
    pub(crate) ordinal: Option<Ordinal>,
    pub(crate) tid: Option<Tid>,
    pub(crate) pid: Option<Pid>,
    pub(crate) handle: Option<Address>,
    pub(crate) name: Option<Cow<'input, str>>,
}

impl<'input> Target<'input> {
    /// Whether it tells its thread from the others.
    pub(crate) fn is_known(&self) -> bool {
        self.tid.is_some() || self.ordinal.is_some() || self.handle.is_some()
    }

    /// Adds what another mention of the same thread knows.
    pub(crate) fn learn(&mut self, other: Self) {
        self.inferior = self.inferior.or(other.inferior);
        self.ordinal = self.ordinal.or(other.ordinal);
        self.tid = self.tid.or(other.tid);
        self.pid = self.pid.or(other.pid);
        self.handle = self.handle.or(other.handle);
        self.name = self.name.take().or(other.name);
    }

    fn with_tid(tid: u64) -> Self {
        Self { tid: (tid > 0).then_some(Tid(tid)), ..Self::default() }
    }

    fn named(self, name: Option<&'input str>) -> Self {
        Self { name: name.filter(|name| !name.is_empty()).map(Cow::Borrowed), ..self }
    }
}

/// A line that introduces a thread.
#[derive(Debug)]
pub(crate) struct Header<'line> {
    pub(crate) format: Format,
    pub(crate) target: Target<'line>,
    /// Whether a `*` marks it as the debugger's selected thread.
    pub(crate) selected: bool,
    /// lldb's `stop reason`.
    pub(crate) stop_reason: Option<&'line str>,
}

impl<'line> Header<'line> {
    fn new(format: Format, target: Target<'line>) -> Self {
        Self { format, target, selected: false, stop_reason: None }
    }
}

pub(super) fn read(mut line: &str) -> Option<Kind<'_>> {
    let header = alt((gdb_header, tid_header, coredump_header, lldb_header)).map(Kind::Header);
    alt((header, inferior_row, row)).parse_next(&mut line).ok()
}

// Thread 4 (Thread 0x7fc3c7c846c0 (LWP 2377) "two"):
fn gdb_header<'line>(input: &mut &'line str) -> Parsed<Header<'line>> {
    let target = preceded("Thread ", |input: &mut _| numbered(input, "):")).parse_next(input)?;
    Ok(Header::new(Format::Gdb, target))
}

/// Reads `4 (Thread 0x7fc3c7c846c0 (LWP 2377) "two"` up to `end`, which must end the line.
pub(super) fn numbered<'line>(input: &mut &'line str, end: &str) -> Parsed<Target<'line>> {
    let inside = rest.verify_map(|text: &'line str| text.strip_suffix(end));
    let (mut target, _, mut inside) = (gdb_number, " (", inside).parse_next(input)?;
    target.learn(target_id(&mut inside)?);
    // Names are not escaped, so the last quote ends one.
    let name =
        inside.strip_prefix(" \"").and_then(|name| name.get(..rfind_any(*b"\"", name.as_bytes())?));
    Ok(target.named(name))
}

// 4
// 1.4
pub(super) fn gdb_number<'line>(input: &mut &'line str) -> Parsed<Target<'line>> {
    let (inferior, ordinal) = (opt(terminated(decimal, '.')), decimal).parse_next(input)?;
    // Old versions say `Current thread is 0` for a thread that they have not numbered.
    Ok(Target { inferior, ordinal: (ordinal > 0).then_some(Ordinal(ordinal)), ..Target::default() })
}

/// Reads what gdb calls a target id.
pub(super) fn target_id<'line>(input: &mut &'line str) -> Parsed<Target<'line>> {
    let in_process = |pid| Target { pid: Some(Pid(pid)), ..Target::default() };
    let after_thread = alt((
        // 0x7fc3c7c846c0 (LWP 2377)
        (handle, delimited(" (LWP ", decimal, ')'))
            .map(|(handle, tid)| Target { handle, ..Target::with_tid(tid) }),
        // 2373.2377 from gdbserver, 4120.0x1a2c on Windows
        (decimal, '.', number)
            .map(|(pid, _, tid)| Target { pid: Some(Pid(pid)), ..Target::with_tid(tid) }),
        // 0x1503 of process 812, where the first is a Mach port
        preceded((hex, " of process "), decimal).map(in_process),
        hex.map(|_| Target::default()),
        decimal.map(bare_number),
    ));
    alt((
        preceded(alt(("Thread ", "thread ")), after_thread),
        preceded("LWP ", decimal).map(Target::with_tid),
        delimited("process ", decimal, (" thread ", hex)).map(in_process),
        preceded("process ", decimal).map(Target::with_tid),
        "Remote target".map(|_| Target::default()),
    ))
    .parse_next(input)
}

/// In a core file `Thread 19965` is an LWP. A remote stub may count its threads, or give addresses.
fn bare_number<'line>(number: u64) -> Target<'line> {
    const RESERVED_PIDS: u64 = 300;
    let is_tid = number > RESERVED_PIDS && Tid(number).is_plausible();
    if is_tid { Target::with_tid(number) } else { Target::default() }
}

// 0x7fc3c7c846c0, 1158465856, -1249387616 or 49d01140
fn handle(input: &mut &str) -> Parsed<Option<Address>> {
    let negative = preceded('-', decimal::<u32>).map(|number| number.wrapping_neg().into());
    let unmarked = hex_digit1.map(|digits: &str| {
        digits.parse().or_else(|_| u64::from_str_radix(digits, 16)).unwrap_or_default()
    });
    alt((hex, negative, unmarked)).map(|at| (at > 0).then_some(Address(at))).parse_next(input)
}

// * 2    process 9571      1 (native)           /usr/sbin/server      (`info inferiors`)
fn inferior_row<'line>(input: &mut &'line str) -> Parsed<Kind<'line>> {
    let connection_or_path = (space1, alt(((digit1, " (").void(), '/'.void())));
    let (_, inferior, _, _, pid, _) =
        (opt(('*', space1)), decimal, space1, "process ", decimal, connection_or_path)
            .parse_next(input)?;
    Ok(Kind::Notice(Notice::Inferior(inferior, Pid(pid))))
}

// * 4    Thread 0x7fc3c7c846c0 (LWP 2377) "two" futex_wait (private=0) at futex.h:146
fn row<'line>(input: &mut &'line str) -> Parsed<Kind<'line>> {
    let (star, mut target, _, id) =
        (opt(('*', space1)), gdb_number, space1, target_id.verify(Target::is_known))
            .parse_next(input)?;
    target.learn(id);
    let named = input.strip_prefix(" \"").and_then(|name| name.split_once("\" "));
    let frame = named.map_or(*input, |(_, frame)| frame).trim_ascii_start();
    // A numbered list in prose may start `1 process 4242 `, but no call follows.
    if !input.starts_with(' ') || !(frame.starts_with("0x") || frame.contains(" (")) {
        return Err(winnow::error::EmptyError);
    }
    let header = Header::new(Format::Gdb, target.named(named.map(|(name, _)| name)));
    Ok(Kind::Row(Header { selected: star.is_some(), ..header }, frame))
}

// TID 12744:                     (eu-stack)
// TID 12744 (rpc worker-12744):  (the /stacks page; Kudu's has no space)
fn tid_header<'line>(input: &mut &'line str) -> Parsed<Header<'line>> {
    let target = preceded("TID ", decimal).map(Target::with_tid).parse_next(input)?;
    if *input == ":" {
        return Ok(Header::new(Format::EuStack, target));
    }
    let name = rest.verify_map(|text: &'line str| text.strip_suffix("):"));
    let name = preceded((space0, '('), name).parse_next(input)?;
    Ok(Header::new(Format::Page, target.named(Some(name))))
}

// Stack trace of thread 12744:   (systemd-coredump, which unwinds with elfutils)
fn coredump_header<'line>(input: &mut &'line str) -> Parsed<Header<'line>> {
    let tid = delimited("Stack trace of thread ", decimal, (':', eof)).parse_next(input)?;
    Ok(Header::new(Format::EuStack, Target::with_tid(tid)))
}

// * thread #4, name = 'two', stop reason = signal SIGSTOP
//   thread #4: tid = 24924, 0x00007f1c libc.so.6`futex_wait, name = 'two'
fn lldb_header<'line>(input: &mut &'line str) -> Parsed<Header<'line>> {
    let tid = opt(preceded((alt((':', ',')), " tid = "), number));
    let (star, _, ordinal, tid) = (opt("* "), "thread #", decimal, tid).parse_next(input)?;
    let fields = rest
        .verify(|rest: &str| rest.is_empty() || rest.starts_with(',') && rest.contains(['=', '`']));
    let fields: &str = { fields }.parse_next(input)?;
    let (fields, stop_reason) = match fields.split_once(", stop reason = ") {
        Some((fields, reason)) => (fields, Some(reason)),
        None => (fields, None),
    };
    let fields = fields.split(", queue = '").next().unwrap_or(fields);
    let name = fields.split_once(", name = '").and_then(|(_, name)| name.strip_suffix('\''));
    let target = Target { ordinal: Some(Ordinal(ordinal)), tid: tid.map(Tid), ..Target::default() };
    Ok(Header {
        format: Format::Lldb,
        target: target.named(name),
        selected: star.is_some(),
        stop_reason,
    })
}
