//! Fatal records, and the banners that a dying process writes outside its log.

use super::daemon::out_of_memory;
use super::{after, before, boxed, number, word};
use crate::traces::{self, hotspot_frame, native_frame};
use bstr::ByteSlice;
use std::time::Duration;
use thread_model::{
    Address, Crash, DaemonEvent, Excerpt, Frame, Happening, LineNumber, Pid, QueryId, Record,
    Severity, Tid, Timestamp, Writer,
};

/// The crash that a fatal record is. glog adds the stack on stderr only.
#[cold]
pub(super) fn fatal(record: &Record<'_>) -> DaemonEvent {
    let message = record.message();
    let frames = traces::native(&message, record.line).pop().unwrap_or_default();
    let crash = Crash {
        reason: boxed(before(message.as_bytes(), "\n")),
        pid: record.pid(),
        query: record.tag(),
        frames: frames.into_iter().map(Frame::into_owned).collect(),
        utc: None,
    };
    DaemonEvent { happening: Happening::Crashed(Box::new(crash)), record: record.excerpt() }
}

/// Adds the events in raw output to those of the record before it.
#[cold]
pub(super) fn read_output(
    text: &str,
    line: LineNumber,
    time: Option<Timestamp>,
    events: &mut Vec<DaemonEvent>,
) {
    let dying = events.iter().position(|event| matches!(event.happening, Happening::Crashed(_)));
    let mut reader =
        Reader { events, time, dying, ahead: Ahead::default(), expects: Expects::Nothing };
    // More always follows HotSpot's tid, so one that ends the text may be half of it.
    let whole = text.rsplit_once(", tid=").filter(|(_, rest)| !rest.contains('\n'));
    for (number, line) in traces::numbered(whole.map_or(text, |(whole, _)| whole), line) {
        reader.read(line.trim_ascii(), number);
    }
    if text.contains("OutOfMemoryError")
        && let Some((index, happening)) = out_of_memory(text)
    {
        let found = text.lines().nth(index as usize).unwrap_or_default();
        reader.push(happening, Severity::Error, found, line.saturating_add(index));
        reader.events.sort_by_key(|event| event.record.line);
    }
}

struct Reader<'events> {
    events: &'events mut Vec<DaemonEvent>,
    time: Option<Timestamp>,
    /// The index of a crash that may yet end in an abort, and so in a second banner.
    dying: Option<usize>,
    ahead: Ahead,
    expects: Expects,
}

/// What the lines before a banner say.
#[derive(Default)]
struct Ahead {
    utc: Option<Timestamp>,
    /// The thread that a minidump was written in, and its query.
    minidump: Option<(Tid, Option<QueryId>)>,
    /// Whether somebody asked for the next minidump, so that its thread is not dying.
    requested: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Expects {
    Nothing,
    /// The frames of the crash with that index.
    Frames(usize),
    /// HotSpot's line with the signal, pid and tid.
    JvmReason,
    JvmFrame,
}

impl Reader<'_> {
    fn read(&mut self, line: &str, number: LineNumber) {
        let bytes = line.as_bytes();
        if let Some(seconds) = bytes.strip_prefix(b"*** Aborted at ") {
            (self.ahead.utc, self.expects) = (unix_time(seconds), Expects::Nothing);
        } else if let Some(signal) = signal(bytes) {
            self.expects =
                self.banner(signal, line, number).map_or(Expects::Nothing, Expects::Frames);
        } else if let Some(comment) = line.strip_prefix('#') {
            self.hotspot(comment.trim_ascii(), number);
        } else if line.starts_with("Caught signal: SIGUSR1") {
            self.ahead.requested = true;
        } else if line.starts_with("Caught signal: SIGTERM. Daemon will exit") {
            self.push(Happening::Terminated("SIGTERM".into()), Severity::Warning, line, number);
        } else if let Some(thread) = bytes.strip_prefix(b"Minidump in thread [") {
            self.minidump_thread(thread);
        } else if let Some(path) = line.strip_prefix("Wrote minidump to ") {
            self.ahead.requested = false;
            self.push(Happening::MinidumpWritten(path.into()), Severity::Info, line, number);
        } else if let Expects::Frames(index) = self.expects {
            // Abseil gives the innermost frame as `PC:`, after its banner; glog's comes before it.
            match native_frame(line.strip_prefix("PC:").unwrap_or(line), number) {
                Some(frame) => self.add_frame(index, frame),
                // folly gives each frame's source on a line of its own.
                None if !line.contains(' ') => {}
                None => self.expects = Expects::Nothing,
            }
        }
    }

    fn push(&mut self, happening: Happening, severity: Severity, text: &str, line: LineNumber) {
        let (time, text) = (self.time, Excerpt::shorten(text.as_bytes()));
        let record = Excerpt { line, time, severity, writer: None, tag: None, text };
        self.events.push(DaemonEvent { happening, record });
    }

    fn crash(&mut self, index: usize) -> Option<(&mut Crash, &mut Option<Writer>)> {
        match self.events.get_mut(index)? {
            DaemonEvent { happening: Happening::Crashed(crash), record } => {
                Some((crash, &mut record.writer))
            }
            _ => None,
        }
    }

    /// Returns the index of the crash that the frames after this banner belong to.
    fn banner(&mut self, reason: &[u8], line: &str, number: LineNumber) -> Option<usize> {
        let bytes = line.as_bytes();
        let Ahead { utc, minidump, .. } = std::mem::take(&mut self.ahead);
        let utc = utc.or_else(|| unix_time(after(bytes, " time=")?));
        let pid = after(bytes, " by PID ").or_else(|| after(bytes, " pid=")).and_then(whole_number);
        let (pid, writer) = (pid.map(Pid), dying_thread(bytes));
        if matches!(reason, b"SIGTERM" | b"SIGINT" | b"SIGHUP") {
            self.dying = None;
            self.push(Happening::Terminated(boxed(reason)), Severity::Warning, line, number);
            return None;
        }
        let dying = self.dying.take();
        if let Some((crash, known)) = dying.and_then(|index| self.crash(index))
            && reason == b"SIGABRT"
            && !contradict(known, &writer)
        {
            (crash.pid, crash.utc) = (crash.pid.or(pid), utc);
            // The abort's stack is wanted only if the first word of the crash came without one.
            return dying.filter(|_| crash.frames.is_empty());
        }
        let crash = Crash { reason: boxed(reason), pid, utc, ..Crash::default() };
        self.push(Happening::Crashed(Box::new(crash)), Severity::Fatal, line, number);
        let index = self.events.len() - 1;
        self.events[index].record.writer = writer;
        self.identify(index, minidump);
        Some(index)
    }

    /// Takes the thread of a minidump for the dying one, unless the crash names another.
    fn identify(&mut self, index: usize, minidump: Option<(Tid, Option<QueryId>)>) {
        if let Some(((tid, query), (crash, writer))) = minidump.zip(self.crash(index))
            && !contradict(writer, &Some(Writer::Tid(tid)))
        {
            (*writer, crash.query) = (Some(Writer::Tid(tid)), query.or(crash.query));
        }
    }

    // 1790536]exec-finstance running query 1a47cc1e2df94cb4:88dfa08200000000, fragment instance ...
    fn minidump_thread(&mut self, text: &[u8]) {
        let id = |label| QueryId::from_prefix(after(text, label)?).map(|(id, _)| id);
        let ids = [id(" fragment instance "), id(" running query ")];
        let query = ids.into_iter().flatten().find(|id| id.hi != 0 && id.lo >> 32 != 0);
        let thread =
            whole_number(text).filter(|_| !self.ahead.requested).map(|tid| (Tid(tid), query));
        match self.dying {
            Some(index) => self.identify(index, thread),
            None => self.ahead.minidump = thread,
        }
    }

    // # A fatal error has been detected by the Java Runtime Environment:
    // #  SIGSEGV (0xb) at pc=0x00007f3a5c7fe700, pid=4100, tid=4188
    // # Problematic frame:
    // # C  [impalad+0x1b2c4e]  impala::Tuple::DeepCopy(impala::MemPool*)+0x1e
    fn hotspot(&mut self, line: &str, number: LineNumber) {
        self.expects = match self.expects {
            expects if line.is_empty() => expects,
            _ if line.starts_with("A fatal error has been detected") => Expects::JvmReason,
            _ if line.starts_with("There is insufficient memory for the Java Runtime") => {
                self.dying = self.banner(b"out of native memory", line, number);
                Expects::Nothing
            }
            Expects::JvmReason => {
                let reason = before(before(line.as_bytes(), " (0x"), ", pid=");
                self.dying = self.banner(reason, line, number);
                Expects::Nothing
            }
            _ if line == "Problematic frame:" => Expects::JvmFrame,
            Expects::JvmFrame => {
                if let Some((index, frame)) = self.dying.zip(hotspot_frame(line, number)) {
                    self.add_frame(index, frame);
                }
                Expects::Nothing
            }
            _ => Expects::Nothing,
        };
    }

    fn add_frame(&mut self, index: usize, frame: Frame<'_>) {
        if let Some((crash, _)) = self.crash(index) {
            crash.frames.push(frame.into_owned());
        }
    }
}

// *** SIGSEGV (@0x18) received by PID 4100 (TID 0x7f3a5c7fe700) from PID 24; stack trace: ***
// *** Signal 6 (SIGABRT) (0x3e8) received by PID 4100 (pthread TID 0x7f3a) (linux TID 4188) ...
// *** SIGSEGV received at time=1700000000 on cpu 3 ***
fn signal(line: &[u8]) -> Option<&[u8]> {
    let text = line.strip_prefix(b"*** ").filter(|text| text.contains_str(" received "))?;
    let name = match text.strip_prefix(b"Signal ") {
        Some(numbered) => before(after(numbered, "(")?, ")"),
        None => word(text),
    };
    name.starts_with(b"SIG").then_some(name)
}

/// The banner's thread: by its tid where it gives one, else by its `pthread_t`.
fn dying_thread(banner: &[u8]) -> Option<Writer> {
    let labels = ["linux TID ", " LWP ", " LWP(", "(TID ", "pthread TID ", " tid="];
    let id = labels.iter().find_map(|label| {
        let text = after(banner, label)?;
        let digits = text.split(|byte| !byte.is_ascii_alphanumeric()).next()?;
        // Only HotSpot ends its line with the id; in the others, that is a line cut short.
        let whole = digits.len() < text.len() || *label == " tid=";
        digits.to_str().ok().filter(|_| whole)?.parse::<Tid>().ok()
    })?;
    Some(if id.is_plausible() { Writer::Tid(id) } else { Writer::Handle(Address(id.0)) })
}

/// Whether the two surely name different threads.
fn contradict(one: &Option<Writer>, other: &Option<Writer>) -> bool {
    match (one, other) {
        (Some(Writer::Tid(one)), Some(Writer::Tid(other))) => one != other,
        (Some(Writer::Handle(one)), Some(Writer::Handle(other))) => one != other,
        _ => false,
    }
}

/// The number that `text` starts with, if something follows to show that it is all there.
fn whole_number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    number(text).filter(|_| !text.iter().all(u8::is_ascii_digit))
}

fn unix_time(seconds: &[u8]) -> Option<Timestamp> {
    Timestamp::from_unix(Duration::from_secs(whole_number(seconds)?))
}
