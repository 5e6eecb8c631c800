//! Frame lines.
//!
//! Arguments can imitate anything, and pretty-printers leave quotes and brackets unbalanced. So the
//! location is read from the right, the name from the left, and the arguments are what is between.

use super::{Parsed, address, decimal, hex};
use std::borrow::Cow;
use thread_model::syntax::{cpp, find_any, rfind_any};
use thread_model::{Address, Format, Frame};
use winnow::Parser;
use winnow::combinator::{alt, delimited, eof, opt};

/// The ways of writing a frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// `#3 …`, as gdb and elfutils write it.
    Numbered,
    /// `frame #3: …`
    Lldb,
    /// `@ 0x… name`
    Glog,
}

/// A line that starts like a frame.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FrameLine<'line> {
    pub(crate) style: Style,
    pub(crate) number: u32,
    /// What follows the number.
    pub(crate) body: &'line str,
}

impl<'line> FrameLine<'line> {
    /// A line in the style of gdb.
    #[inline(always)]
    pub(super) fn numbered(line: &'line str) -> Option<Self> {
        let mut rest = line.strip_prefix('#')?;
        let number = decimal(&mut rest).ok()?;
        Self::spaced(Style::Numbered, number, rest)
    }

    /// A line in the style of lldb or glog.
    pub(super) fn worded(mut line: &'line str) -> Option<Self> {
        let lldb = delimited((opt("* "), "frame #"), decimal, ':');
        let mut start = alt((lldb.map(|at| (Style::Lldb, at)), '@'.value((Style::Glog, 0))));
        let (style, number) = start.parse_next(&mut line).ok()?;
        Self::spaced(style, number, line)
    }

    /// The frame, if white space parts `rest` from its number.
    #[inline(always)]
    fn spaced(style: Style, number: u32, rest: &'line str) -> Option<Self> {
        let body = rest.trim_ascii_start();
        (body.len() < rest.len()).then_some(Self { style, number, body })
    }

    /// The innermost frame as gdb prints it when a process stops, and in `info threads`.
    pub(crate) fn unnumbered(body: &'line str) -> Self {
        Self { style: Style::Numbered, number: 0, body }
    }

    /// Whether nothing but a debugger prints such a line.
    pub(crate) fn is_anchor(&self) -> bool {
        self.parse().is_some_and(|(format, frame)| match format {
            Format::Gdb => {
                frame.address.is_some() || frame.file.is_some() || frame.module.is_some()
            }
            // elfutils pads addresses to the width of a pointer.
            Format::EuStack => matches!(self.body.find(' ').unwrap_or(self.body.len()), 10 | 18),
            format => format == Format::Lldb,
        })
    }

    /// The frame, and the tool that writes frames this way.
    pub(crate) fn parse(&self) -> Option<(Format, Frame<'line>)> {
        let mut frame = Frame::default();
        Some((self.fill(&mut frame)?, frame))
    }

    /// Like [`Self::parse`], into an empty `frame`. One is large enough for its moves to count.
    pub(crate) fn fill(&self, frame: &mut Frame<'line>) -> Option<Format> {
        let mut text = self.body;
        if text.starts_with("0x") {
            frame.address = Some(address(&mut text).ok()?);
            (text.is_empty() || text.starts_with([' ', '\t'])).then_some(())?;
            text = text.trim_ascii_start();
        }
        let format = match (self.style, frame.address) {
            (Style::Numbered, None) => gdb(text, frame).map(|()| Format::Gdb)?,
            (_, None) => return None,
            (Style::Numbered, _) => match text.strip_prefix("in ") {
                Some(text) => gdb(text, frame).map(|()| Format::Gdb)?,
                None => eu_stack(text, frame).map(|()| Format::EuStack)?,
            },
            (Style::Lldb, _) => lldb(text, frame),
            (Style::Glog, _) => {
                frame.function = function(cpp::qualified_name(text));
                Format::Page
            }
        };
        Some(format)
    }
}

// Latch::acquire (this=0x2c41f08) at src/sync/latch.h:41
// Box<int>::get(int) const () from /usr/lib/libbox.so
// LinuxAIOHandler::collect() at os0file.cc:2383:28        (pt-eustack-resolver)
fn gdb<'line>(text: &'line str, frame: &mut Frame<'line>) -> Option<()> {
    let call = without_location(text, frame).trim_ascii();
    // Very old versions print a blank for a name that they lack.
    if call == "()" || call == "?? ()" {
        frame.arguments = Some("".into());
        return frame.address.map(drop);
    }
    let symbol = cpp::split(call);
    frame.function = function(symbol.name);
    let list =
        symbol.rest.bytes().position(|byte| byte == b'(').map(|open| &symbol.rest[open + 1..]);
    frame.arguments = list.and_then(argument_list).map(Cow::Borrowed);
    let located = frame.file.is_some() || frame.module.is_some();
    let is_frame = match frame.address {
        _ if located && frame.arguments.is_some() => true,
        Some(_) if symbol.rest == " ()" => !symbol.name.starts_with('/'),
        // A sanitizer's report ends its frames with `file.c:12:3` or `(/lib/libc.so.6+0x29d8f)`.
        Some(_) if !located && (source_position(call).is_some() || is_module_offset(call)) => false,
        Some(_) => located || !symbol.name.starts_with('/') && !symbol.rest.contains(" /"),
        None if call.starts_with('<') && call.ends_with('>') => symbol.prefix.is_empty(),
        None => frame.arguments.is_some() && (symbol.prefix.is_empty() || call.contains("::")),
    };
    is_frame.then_some(())
}

/// The arguments in `text`, which follows an opening parenthesis, if it is a whole list of them.
fn argument_list(text: &str) -> Option<&str> {
    let list = text.strip_suffix(')')?.trim_ascii();
    let after_name = find_any(*b"= ,", list.as_bytes(), 0).map(|at| list.as_bytes()[at]);
    (list.is_empty() || list == "..." || after_name == Some(b'=')).then_some(list)
}

fn is_module_offset(call: &str) -> bool {
    call.ends_with(')') && !call.ends_with("()") && !call.contains('=') && call.contains("+0x")
}

/// Moves a closing ` at file:line` or ` from library` into `frame`.
#[inline(always)]
fn without_location<'line>(text: &'line str, frame: &mut Frame<'line>) -> &'line str {
    if text.ends_with(')') {
        return text;
    }
    let mut before = text;
    while let Some(space) = rfind_any(*b" ", before.as_bytes()) {
        let place = &text[space + 1..];
        before = &text[..space];
        if let Some(call) = before.strip_suffix(" at") {
            set_position(place, frame);
            // The words may also stand in a string, in a list that was cut short.
            return if frame.file.is_some() || call.ends_with(')') { call } else { text };
        }
        if let Some(call) = before.strip_suffix(" from") {
            if !call.trim_ascii_end().ends_with(')') && !is_library(place) {
                return text;
            }
            frame.module = Some(place.into());
            return call;
        }
    }
    text.strip_suffix(" from").or_else(|| text.strip_suffix(" at")).unwrap_or(text)
}

#[inline(always)]
fn set_position<'line>(place: &'line str, frame: &mut Frame<'line>) {
    if let Some((file, line)) = source_position(place) {
        (frame.file, frame.line) = (Some(file.into()), Some(line));
    }
}

/// The file and line of `file.c:12` or `file.c:12:3`.
#[inline]
pub(crate) fn source_position(text: &str) -> Option<(&str, u32)> {
    #[inline(always)]
    fn last_number(text: &str) -> Option<(&str, u32)> {
        let digits = text.bytes().rev().take_while(u8::is_ascii_digit).count();
        let (before, digits) = text.split_at(text.len() - digits);
        Some((before.strip_suffix(':')?, digits.parse().ok()?))
    }
    let (file, line) = last_number(text)?;
    Some(last_number(file).unwrap_or((file, line))).filter(|(file, _)| !file.is_empty())
}

/// Whether `text` looks like the path of a library, not like prose.
pub(crate) fn is_library(text: &str) -> bool {
    matches!(text.as_bytes(), [b'/', ..] | [_, b':', b'\\' | b'/', ..])
        || !text.contains(' ') && (text.contains('/') || text.contains(".so"))
}

// - 1 Listener::listen() - /usr/sbin/mysqld   listener.cc:29:10
// raise (libc.so.6 + 0x3d2a2)                    (systemd-coredump)
fn eu_stack<'line>(text: &'line str, frame: &mut Frame<'line>) -> Option<()> {
    let text = text.strip_prefix("- 1").unwrap_or(text).trim_ascii_start();
    let split =
        text.strip_prefix("- ").map(|place| ("", place)).or_else(|| text.rsplit_once(" - "));
    let mut symbol = text;
    if let Some((name, place)) = split.filter(|(_, place)| !place.contains(['>', ')'])) {
        let (module, position) = place.split_once("  ").unwrap_or((place, ""));
        frame.module = Some(module.into());
        set_position(position.trim_ascii_start(), frame);
        symbol = name;
    } else if let Some((name, module, offset)) = coredump_module(text) {
        frame.module = (module != "n/a").then(|| module.into());
        frame.module_offset = frame.module.as_ref().and(Some(offset));
        symbol = name;
    } else if is_module_offset(text) || source_position(text).is_some() {
        return None;
    }
    // `in` alone is a gdb frame that was cut short.
    (symbol != "in").then(|| frame.function = function(cpp::qualified_name(symbol)))
}

fn coredump_module(text: &str) -> Option<(&str, &str, Address)> {
    let (before, mut offset) = text.strip_suffix(')')?.rsplit_once(" + ")?;
    let (name, module) = before.rsplit_once(" (")?;
    Some((name, module, address(&mut offset).ok()?))
}

// libc.so.6`__pthread_mutex_lock(mutex=0x5580) at pthread_mutex_lock.c:93:7
// app`outer [inlined] inner(n=1) at app.cc:12:3 [opt]
// app`_start + 33
fn lldb<'line>(text: &'line str, frame: &mut Frame<'line>) -> Format {
    let (module, mut call) = text.split_once('`').unwrap_or((text, ""));
    frame.module = (!module.is_empty()).then(|| module.into());
    while let Some((before, mark)) = call.strip_suffix(']').and_then(|call| call.rsplit_once(" ["))
    {
        frame.inlined |= mark == "inlined";
        call = before;
    }
    if let Some((_, inner)) = call.split_once(" [inlined] ") {
        (frame.inlined, call) = (true, inner);
    }
    call = without_location(call, frame);
    if let Some((before, mut offset)) = call.rsplit_once(" + ") {
        let number: Parsed<_> = (alt((hex, decimal)), eof).parse_next(&mut offset);
        call = if number.is_ok() { before } else { call };
    }
    let symbol = cpp::split(call);
    frame.function = function(symbol.name).filter(|name| !name.starts_with("___lldb_unnamed"));
    let list = &call[call.trim_ascii_end().len() - symbol.rest.len() - symbol.parameters.len()..];
    frame.arguments = list.strip_prefix('(').and_then(argument_list).map(Cow::Borrowed);
    Format::Lldb
}

fn function(name: &str) -> Option<Cow<'_, str>> {
    // On 64-bit PowerPC a function's code is named by a dot and the name of its descriptor.
    let name = name.strip_prefix('.').unwrap_or(name);
    (!matches!(name, "" | "??" | "n/a" | "(unknown)")).then(|| name.into())
}
