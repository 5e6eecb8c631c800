//! What one line says, read with no knowledge of the lines around it.

mod date;
mod frame;
mod notice;
mod target;

pub(crate) use date::Clock;
pub(crate) use frame::{FrameLine, Style, is_library, source_position};
pub(crate) use notice::Notice;
pub(crate) use target::{Header, Target};

use std::str::FromStr;
use thread_model::Address;
use thread_model::syntax::leading_hex;
use winnow::Parser;
use winnow::combinator::alt;
use winnow::error::EmptyError;

type Parsed<T> = winnow::Result<T, EmptyError>;

/// The sorts of line.
#[derive(Debug)]
pub(crate) enum Kind<'line> {
    Blank,
    /// The first line of a frame, or of something that starts like one.
    Frame(FrameLine<'line>),
    /// The line above a thread's stack.
    Header(Header<'line>),
    /// A row of `info threads`, and the frame that it ends with.
    Row(Header<'line>, &'line str),
    /// What follows one or more prompts: a command, or output where commands are not echoed.
    Prompt(&'line str),
    Date(Clock),
    Notice(Notice<'line>),
    Other,
}

impl Kind<'_> {
    pub(crate) fn is_anchor(&self) -> bool {
        match self {
            Self::Frame(frame) => frame.is_anchor(),
            Self::Header(_) | Self::Row(..) | Self::Prompt(_) => true,
            Self::Notice(notice) => notice.is_anchor(),
            Self::Blank | Self::Date(_) | Self::Other => false,
        }
    }
}

#[inline]
pub(crate) fn classify(line: &str) -> Kind<'_> {
    let line = line.trim_ascii();
    match line.as_bytes() {
        [] => Kind::Blank,
        [b'#', ..] => FrameLine::numbered(line).map_or(Kind::Other, Kind::Frame),
        _ => unnumbered(line),
    }
}

/// The sort of a trimmed line that is neither blank nor a frame of gdb's, as few are.
fn unnumbered(line: &str) -> Kind<'_> {
    let kind = match line.as_bytes() {
        [b'@', ..] => FrameLine::worded(line).map(Kind::Frame),
        [b'(', ..] => after_prompts(line).map(Kind::Prompt).or_else(|| notice::read(line)),
        [b'*', ..] | [b'f', b'r', b'a', ..] | [b't', b'h', b'r', ..] => {
            FrameLine::worded(line).map(Kind::Frame).or_else(|| target::read(line))
        }
        [b'0'..=b'9' | b'A'..=b'Z', ..] => {
            target::read(line).or_else(|| notice::read(line)).or_else(|| date::read(line))
        }
        [b'[' | b'r' | b'e', ..] => notice::read(line),
        _ => None,
    };
    kind.unwrap_or(Kind::Other)
}

/// A test of the first bytes that every anchor passes, and few other lines.
#[inline(always)]
pub(crate) fn may_be_anchor(line: &[u8]) -> bool {
    match line {
        [b'#', b'0'..=b'9', ..] | [b'*', b' ', ..] => true,
        [b'0'..=b'9', ..] => {
            let number = line.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
            let rest = line[number..].trim_ascii_start();
            matches!(rest.first_chunk(), Some(b"Thre" | b"LWP " | b"proc"))
        }
        _ => matches!(
            line.first_chunk(),
            Some(
                b"Thre"
                    | b"thre"
                    | b"fram"
                    | b"TID "
                    | b"PID "
                    | b"(gdb"
                    | b"(lld"
                    | b"GNU "
                    | b"Atta"
                    | b"Core"
                    | b"Prog"
                    | b"Proc"
                    | b"Coll"
                    | b"Stac"
                    | b"[New"
                    | b"[Thr"
                    | b"[Swi"
                    | b"[Cur"
                    | b"[Inf"
            )
        ),
    }
}

/// Whether a trimmed line is one of those that a debugger prints between the lines that matter.
pub(crate) fn is_filler(line: &str) -> bool {
    const STARTS: [&str; 8] = [
        "Using host libthread_db",
        "Loaded symbols for ",
        "(no debugging symbols found)",
        "(No debugging symbols found",
        "Id   Target Id",
        "warning: ",
        "--Type <RET>",
        "---Type <return>",
    ];
    // 0x00007f3c in poll () from /lib/libc.so.6, as gdb prints on attaching.
    let stopped_at = || FrameLine::unnumbered(line).is_anchor();
    STARTS.iter().any(|start| line.starts_with(start))
        || is_local(line)
        || is_source_line(line)
        || line.strip_prefix("at ").and_then(source_position).is_some()
        || line.strip_prefix("from ").is_some_and(is_library)
        || stopped_at()
}

// pending = 3
pub(crate) fn is_local(line: &str) -> bool {
    let name = line.bytes().take_while(|b| b.is_ascii_alphanumeric() || b"_$".contains(b)).count();
    name > 0 && line[name..].starts_with(" = ")
}

// 57	in ./nptl/futex-internal.c
// 185	../sysdeps/x86_64/recv.c: No such file or directory.
fn is_source_line(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < line.len()
        && (rest.starts_with('\t') || rest.ends_with("No such file or directory."))
}

// (gdb) (gdb) bt
fn after_prompts(line: &str) -> Option<&str> {
    let mut rest = line;
    while let Some(after) = rest.strip_prefix("(gdb)").or_else(|| rest.strip_prefix("(lldb)")) {
        rest = after.trim_ascii_start();
    }
    (rest.len() < line.len()).then_some(rest)
}

#[inline(always)]
fn decimal<T: FromStr>(input: &mut &str) -> Parsed<T> {
    let (digits, rest) = input.split_at(input.bytes().take_while(u8::is_ascii_digit).count());
    *input = rest;
    digits.parse().map_err(|_| EmptyError)
}

#[inline]
fn hex(input: &mut &str) -> Parsed<u64> {
    let (value, rest) = input.strip_prefix("0x").and_then(leading_hex).ok_or(EmptyError)?;
    *input = rest;
    Ok(value)
}

/// Reads `20747` or `0x510b` from the start of `input`.
pub(crate) fn number(input: &mut &str) -> Parsed<u64> {
    alt((hex, decimal)).parse_next(input)
}

/// Reads `0x7f3c` from the start of `input`.
#[inline]
pub(crate) fn address(input: &mut &str) -> Parsed<Address> {
    hex.map(Address).parse_next(input)
}
