//! The three parsers of dumps in text, behind one type.

use bstr::ByteSlice;
use std::ops::ControlFlow;
use thread_model::Snapshot;
use thread_model::syntax::Line;

/// The formats that one parser reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Family {
    Gdb,
    Java,
    Breakpad,
}

impl Family {
    /// The family of which `line` is an anchor, unless that is `current`. If two claim the line,
    /// as with some of gdb's thread headers, the one declared first has it.
    #[inline(always)]
    pub(super) fn anchored(line: &[u8], current: Option<Self>) -> Option<Self> {
        // One look at the indentation serves all three.
        let line = line.trim_ascii_start();
        // Most lines of a dump are its own anchors, which are dear to confirm; so that comes last.
        let other = if Self::Gdb.breaks_in(line, current) {
            Self::Gdb
        } else if Self::Java.breaks_in(line, current) {
            Self::Java
        } else if Self::Breakpad.breaks_in(line, current) {
            Self::Breakpad
        } else {
            return None;
        };
        current.is_none_or(|current| other < current || !current.is_anchor(line)).then_some(other)
    }

    #[inline(always)]
    fn breaks_in(self, line: &[u8], current: Option<Self>) -> bool {
        Some(self) != current && self.is_anchor(line)
    }

    #[inline(always)]
    fn is_anchor(self, line: &[u8]) -> bool {
        match self {
            Self::Java => jstack_parse::is_anchor(line),
            Self::Gdb => gdb_bt::is_anchor(line),
            Self::Breakpad => breakpad_text::is_anchor(line),
        }
    }

    pub(super) fn recognises(self, line: &[u8]) -> bool {
        match self {
            Self::Java => jstack_parse::recognises(line),
            Self::Gdb => gdb_bt::recognises(line),
            Self::Breakpad => breakpad_text::recognises(line),
        }
    }

    pub(super) fn parse<'text, B>(
        self,
        lines: impl Iterator<Item = Line<'text>>,
        visit: impl FnMut(Snapshot<'text>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        match self {
            Self::Java => jstack_parse::parse_lines(lines).try_for_each(visit),
            Self::Gdb => gdb_bt::parse_lines(lines).try_for_each(visit),
            Self::Breakpad => breakpad_text::parse_lines(lines).try_for_each(visit),
        }
    }

    /// The offset of a line in `text` before which one snapshot has surely ended and the next has
    /// not begun. Only the plain output of the usual tools is known; the rest is left whole.
    pub(super) fn seam(self, text: &[u8]) -> Option<usize> {
        match self {
            // The date, and jcmd's pid, come before the banner.
            Self::Java => {
                let before = &text[..=text.find("\nFull thread dump ")?];
                let mut lines = before.lines_with_terminator().rev();
                lines.try_fold(before.len(), |at, line| match line {
                    [b'0'..=b'9', ..] => ControlFlow::Continue(at - line.len()),
                    _ => ControlFlow::Break(at),
                })
            }
            // gdb counts down to thread 1, and then detaches.
            Self::Gdb => {
                let second = text.find("\nThread 2 (")?;
                let first = second + 1 + text[second + 1..].find("\nThread ")? + 1;
                let mut lines = text[first..].lines_with_terminator();
                let header = lines.next().filter(|line| line.starts_with(b"Thread 1 ("))?;
                lines.try_fold(first + header.len(), |at, line| match line {
                    _ if ends_gdb_run(line) => ControlFlow::Continue(at + line.len()),
                    _ => ControlFlow::Break(at),
                })
            }
            Self::Breakpad => ControlFlow::Break(text.find("\nOperating system: ")? + 1),
        }
        .break_value()
    }
}

/// A line of the last stack, or one that gdb prints as it leaves.
fn ends_gdb_run(line: &[u8]) -> bool {
    const STARTS: [&str; 6] =
        ["#", "No locals", "No symbol table", "Backtrace stopped", "[Inferior ", "Detaching "];
    line.first().is_some_and(u8::is_ascii_whitespace)
        || STARTS.iter().any(|start| line.starts_with(start.as_bytes()))
}
