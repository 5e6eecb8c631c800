//! What one line says, whatever its neighbours are.

mod frame;
mod human;
mod pipe;
mod registers;

pub(crate) use frame::{FrameLine, Place};
pub(crate) use registers::Registers;

use crate::listing::ListingLine;
use thread_model::{Address, Module, Ordinal, Tid, Trust};
use winnow::Parser;
use winnow::ascii::{digit1, hex_digit1};
use winnow::combinator::{alt, preceded};
use winnow::error::EmptyError;
use winnow::token::{take_till, take_while};

pub(crate) type Parsed<T> = winnow::Result<T, EmptyError>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Human,
    /// Google's `-m`.
    Pipe,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Walker {
    Google,
    Rust,
}

#[derive(Debug)]
pub(crate) enum Kind<'text> {
    Blank,
    Foreign,
    /// The dots that stand for lines left out of a quotation.
    Ellipsis,
    Banner(Layout),
    Cpu(&'text str),
    Reason(&'text str),
    FaultAddress(Address),
    /// The pipe layout's record of the three facts about the stop.
    Crash {
        reason: &'text str,
        address: Option<Address>,
        thread: Option<Ordinal>,
    },
    Thread(Header<'text>),
    NoFrames,
    Frame(FrameLine<'text>),
    /// A frame of the pipe layout, which names its thread.
    Row(Ordinal, FrameLine<'text>),
    Registers(Registers<'text>),
    FoundBy(Trust),
    Inlined(Walker),
    LoadedModules,
    Module(Layout, ModuleRow<'text>),
    /// A line that adds nothing to the model, though only one walker may print it.
    Detail(Option<Walker>),
    Listing(ListingLine),
}

/// The line that opens a thread.
#[derive(Debug)]
pub(crate) struct Header<'text> {
    pub(crate) ordinal: Ordinal,
    pub(crate) name: Option<&'text str>,
    pub(crate) mark: Option<Mark>,
    pub(crate) tid: Option<Tid>,
}

/// How a header says that its thread caused the dump.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Crashed,
    Requested,
}

#[derive(Debug)]
pub(crate) struct ModuleRow<'text> {
    pub(crate) name: &'text str,
    pub(crate) debug_id: Option<&'text str>,
    /// The module, but for its text.
    pub(crate) rest: Module<'static>,
}

impl<'text> Kind<'text> {
    #[inline]
    pub(crate) fn of(line: &'text str) -> Self {
        let text = line.trim_ascii();
        if let Some(registers) = Registers::of(text) {
            return Self::Registers(registers);
        }
        let kind = match text.as_bytes().first() {
            None => Some(Self::Blank),
            Some(b'0'..=b'9') => frame::frame(text)
                .map(Self::Frame)
                .or_else(|| pipe::row(text))
                .or_else(|| human::module(text)),
            Some(_) => human::labelled(text).or_else(|| pipe::record(text)),
        };
        kind.or_else(|| ListingLine::of(text).map(Self::Listing))
            .or_else(|| human::detail(text))
            .unwrap_or(Self::Foreign)
    }

    pub(crate) fn is_anchor(&self) -> bool {
        match self {
            Self::Banner(_) | Self::Reason(_) | Self::Crash { .. } | Self::Row(..) => true,
            Self::FoundBy(_) | Self::Inlined(_) | Self::Module(..) => true,
            Self::Thread(header) => header.name.is_none() || header.is_unmistakable(),
            Self::Frame(frame) => frame.is_unmistakable(),
            Self::Listing(line) => line.is_anchor(),
            _ => false,
        }
    }

    /// Whether the grammar accounts for the line's last bytes, so that no log message is in it.
    pub(crate) fn ends_firmly(&self) -> bool {
        match self {
            Self::Frame(frame) => frame.place != Place::Unsaid,
            _ => {
                matches!(self, Self::Blank | Self::Registers(_) | Self::FoundBy(_) | Self::Row(..))
            }
        }
    }
}

impl Header<'_> {
    /// Whether it cannot be a sentence that starts with "Thread 7".
    pub(crate) fn is_unmistakable(&self) -> bool {
        self.mark.is_some() || self.tid.is_some()
    }
}

/// False for most lines that are no anchor, and true for all that are.
#[inline(always)]
pub(crate) fn may_be_anchor(line: &[u8]) -> bool {
    match line {
        [b'0', b'x', ..] => true,
        [b'0'..=b'9', ..] => {
            matches!(line.iter().find(|byte| !byte.is_ascii_digit()), Some(b' ' | b'\t' | b'|'))
        }
        [b'C', ..] => line.starts_with(b"Crash"),
        [b'F', ..] => line.starts_with(b"Found by:"),
        [b'M', ..] => line.starts_with(b"Module|") || line.starts_with(b"MinidumpThreadList"),
        [b'O', ..] => line.starts_with(b"Operating system:") || line.starts_with(b"OS|"),
        [b'T', ..] => line.starts_with(b"Thread "),
        [b't', ..] => line.starts_with(b"thread["),
        _ => false,
    }
}

/// Whether a line that has no known form starts as one does.
pub(crate) fn may_be_half(line: &str) -> bool {
    let start = line.trim_ascii_start().as_bytes();
    start.first().is_some_and(u8::is_ascii_digit) || may_be_anchor(start) || line.contains(" = 0")
}

/// Where a message of Google's walker starts. Its stdout is buffered and its stderr is not, so
/// under `2>&1` that can be in the middle of any line.
// 2019-11-03 08:33:22: minidump.cc:4980: INFO: Minidump closing minidump
pub(crate) fn log_start(line: &str) -> Option<usize> {
    fn prefix(input: &mut &str) -> Parsed<()> {
        let date = take_while(10, ('0'..='9', '-'));
        let clock = take_while(8, ('0'..='9', ':'));
        let source = (take_till(1..=64, [':', ' ']), ':', digit1);
        (date, ' ', clock, ": ", source, ": ", alt(("INFO", "ERROR", "CRITICAL")), ':')
            .void()
            .parse_next(input)
    }
    memchr::memchr_iter(b':', line.as_bytes())
        .filter_map(|colon| colon.checked_sub("2019-11-03 08".len()))
        .find(|&start| line.get(start..).is_some_and(|mut rest| prefix(&mut rest).is_ok()))
}

// 0x510b
pub(crate) fn hex(input: &mut &str) -> Parsed<u64> {
    preceded("0x", hex_digit1)
        .verify_map(|digits| u64::from_str_radix(digits, 16).ok())
        .parse_next(input)
}

/// The value of a text that is all one number like `0x510b`.
pub(crate) fn whole_hex(text: &str) -> Option<u64> {
    hex.parse(text).ok()
}

fn filled(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}
