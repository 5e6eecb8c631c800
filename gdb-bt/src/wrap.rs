//! Puts together frames that gdb, a pager, a terminal or a bug tracker broke over several lines.

use crate::grammar::{FrameLine, Style, is_library, source_position};
use memchr::memmem::Finder;
use std::borrow::Cow;
use std::sync::LazyLock;
use thread_model::{Format, Frame, LineNumber};

/// A line, which is borrowed from the input unless it had to be cleaned.
pub(crate) type Text<'input> = Cow<'input, str>;

/// The most lines that one frame may take. `set print pretty` gives a line to each field.
pub(crate) const MOST_LINES: usize = 1000;

/// A line at least this long may have been broken by a terminal, in the middle of a word.
const TERMINAL_WIDTH: usize = 80;

/// A frame whose next line may still belong to it.
#[derive(Debug)]
pub(crate) struct PendingFrame<'input> {
    pub(crate) style: Style,
    pub(crate) number: u32,
    pub(crate) line: LineNumber,
    /// Whether a line feed ended its last line.
    pub(crate) terminated: bool,
    pub(crate) lines: usize,
    body: Cow<'input, str>,
    last_width: usize,
    brackets: Brackets,
}

impl<'input> PendingFrame<'input> {
    /// Starts a frame from `start`, which is a part of `text`.
    #[inline]
    pub(crate) fn new(start: FrameLine<'_>, text: &Cow<'input, str>, line: LineNumber) -> Self {
        Self {
            style: start.style,
            number: start.number,
            line,
            terminated: true,
            lines: 1,
            body: keep(text, start.body),
            last_width: text.len(),
            brackets: Brackets::default(),
        }
    }

    /// Adds `line` if it carries on this frame.
    pub(crate) fn join(&mut self, line: &str) -> bool {
        let next = line.trim_ascii();
        if self.style != Style::Numbered || !self.goes_on_with(next) {
            return false;
        }
        let starts_word = line.starts_with([' ', '\t', '(']) || is_location(next);
        let in_word = self.last_width >= TERMINAL_WIDTH
            && !starts_word
            && !self.body.ends_with(',')
            && self.last_word().is_none();
        let body = self.body.to_mut();
        if !in_word && !body.ends_with('(') {
            body.push(' ');
        }
        body.push_str(next);
        self.lines += 1;
        self.last_width = line.len();
        true
    }

    fn goes_on_with(&mut self, next: &str) -> bool {
        if source_position(&self.body).is_some() {
            return false;
        }
        self.brackets.read(&self.body);
        let is_path = |text: &str| !text.contains(' ') && source_position(text).is_some();
        match self.last_word() {
            _ if self.brackets.are_open() => true,
            Some("at") => source_position(next).is_some(),
            Some("from") => is_library(next),
            Some(_) => true,
            None if self.body.ends_with(')') && is_location(next) => true,
            // The rest of a path.
            None if self.brackets.closed_a_list => is_path(next) && self.body.contains(") at "),
            None => {
                let ends_frame =
                    next.ends_with("()") || next.contains(") at ") || next.contains(") from ");
                !next.starts_with("0x")
                    && (ends_frame || next.starts_with('(') && next.contains('='))
            }
        }
    }

    /// The word that it ends with, if that word cannot end a frame.
    fn last_word(&self) -> Option<&'static str> {
        let ends_with =
            |word: &&str| self.body.strip_suffix(*word).is_some_and(|s| s.ends_with(' '));
        ["in", "at", "from"].into_iter().find(ends_with)
    }

    /// Reads it into a `frame` that has only its line, and gives the tool that writes frames this way.
    #[inline]
    pub(crate) fn fill(&self, frame: &mut Frame<'input>) -> Option<Format> {
        let (style, number) = (self.style, self.number);
        match &self.body {
            Cow::Borrowed(body) => FrameLine { style, number, body }.fill(frame),
            Cow::Owned(body) => {
                let (format, read) = FrameLine { style, number, body }.parse()?;
                *frame = Frame { input_line: frame.input_line, ..read.into_owned() };
                Some(format)
            }
        }
    }

    /// Drops a notice that a debugger printed on the frame's own line, and says if there was one.
    #[inline]
    pub(crate) fn drop_stop_notice(&mut self) -> bool {
        // Most frames end with a number or an empty list, and no notice does.
        if matches!(self.body.as_bytes(), [.., b'0'..=b'9'] | [.., b'(', b')']) {
            return false;
        }
        static NOTICE: LazyLock<Finder> = LazyLock::new(|| Finder::new("Backtrace stopped: "));
        let Some(at) = NOTICE.find(self.body.as_bytes()) else { return false };
        self.body = keep(&self.body, self.body[..at].trim_ascii_end());
        true
    }

    /// Whether the text stops inside a bracket.
    pub(crate) fn is_unclosed(&mut self) -> bool {
        self.brackets.read(&self.body);
        self.brackets.are_open()
    }
}

// at upload_queue.cpp:61
// from /lib64/libpthread.so.0
fn is_location(line: &str) -> bool {
    matches!(line, "at" | "from")
        || line.strip_prefix("at ").is_some_and(|place| source_position(place).is_some())
        || line.strip_prefix("from ").is_some_and(is_library)
}

/// The brackets that are open in a growing text.
#[derive(Debug, Default)]
struct Brackets {
    read: usize,
    depth: usize,
    /// Angle brackets count only in the name: in values they may be operators.
    angles: usize,
    in_string: bool,
    in_list: bool,
    closed_a_list: bool,
}

impl Brackets {
    fn are_open(&self) -> bool {
        self.depth > 0 || self.angles > 0
    }

    fn read(&mut self, text: &str) {
        let bytes = text.as_bytes();
        while let Some(&byte) = bytes.get(self.read) {
            let (before, after) = (&bytes[..self.read], &bytes[self.read + 1..]);
            match (byte, after) {
                (b'\\', _) => self.read += 1,
                (b'"', _) => self.in_string = !self.in_string,
                _ if self.in_string => {}
                (b'\'', [_, b'\'', ..]) => self.read += 2,
                (b'(' | b'[' | b'{', _) => {
                    self.in_list |= !self.are_open() && byte == b'(' && before.ends_with(b" ");
                    self.depth += 1;
                }
                (b')' | b']' | b'}', _) => {
                    self.depth = self.depth.saturating_sub(1);
                    self.closed_a_list |= self.in_list && self.depth == 0;
                }
                _ if self.depth > 0 => {}
                (b'<', _) if before.ends_with(b"operator") || before.ends_with(b"operator<") => {}
                (b'<', _) => self.angles += 1,
                (b'>', _) => self.angles = self.angles.saturating_sub(1),
                _ => {}
            }
            self.read += 1;
        }
    }
}

/// `part` of `whole`, borrowed from the input if `whole` is.
#[inline]
pub(crate) fn keep<'input>(whole: &Cow<'input, str>, part: &str) -> Cow<'input, str> {
    let start = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    let borrowed = match whole {
        Cow::Borrowed(whole) => whole.get(start..).and_then(|rest| rest.get(..part.len())),
        Cow::Owned(_) => None,
    };
    borrowed.map_or_else(|| Cow::Owned(part.to_owned()), Cow::Borrowed)
}

/// What stands before and after the pager's question, if `line` has one.
#[inline]
pub(crate) fn around_pager(line: &str) -> Option<(&str, &str)> {
    const QUESTIONS: [&str; 2] = [
        "--Type <RET> for more, q to quit, c to continue without paging--",
        "---Type <return> to continue, or q <return> to quit---",
    ];
    // The question starts a line or, with the key that was typed, ends one.
    let last = line.bytes().rfind(|byte| !matches!(byte, b'c' | b'q' | b' '));
    if !line.starts_with("--") && last != Some(b'-') {
        return None;
    }
    let (before, after) = QUESTIONS.iter().find_map(|question| line.split_once(question))?;
    Some((before, if matches!(after.trim_ascii(), "c" | "q") { "" } else { after }))
}

/// Whether the last line of the input, which has no line feed, shows the end of its function's name.
pub(crate) fn looks_whole(format: Format, frame: &Frame<'_>, previous: Option<&Frame<'_>>) -> bool {
    const OUTERMOST: [&str; 6] =
        ["_start", "clone", "clone3", "__clone", "__clone3", "thread_start"];
    let name = frame.function.as_deref().unwrap_or_default();
    let ends_with_name =
        previous.is_some_and(|frame| frame.module.is_none() && frame.arguments.is_none());
    frame.arguments.is_some()
        || frame.file.is_some()
        || frame.module.is_some() && format != Format::Lldb
        || ends_with_name && OUTERMOST.contains(&name)
        || name == "_start" && format == Format::Lldb
        || name == "<signal handler called>"
}
