//! From lines to items: takes off a logger's prefix, mends broken lines and distrusts a cut one.

use crate::detect::logged_item;
use crate::grammar::classify;
use crate::item::{Dialect, Item};
use crate::{Prefix, wrap};
use std::borrow::Cow;
use std::collections::VecDeque;
use std::iter::Fuse;
use thread_model::syntax::{Line, java, lossy};
use thread_model::{Frame, Language, LineNumber};

/// jcmd's pid and the date.
const PREAMBLE_LINES: usize = 2;

/// Takes what lines say.
pub(crate) trait Sink<'input> {
    /// Takes the item that starts on `line`.
    fn item(&mut self, item: Item<'input>, line: LineNumber);
    /// Takes a frame after `at`. Most lines are such, and an item would cost each an allocation.
    fn at_frame(&mut self, frame: Frame<'input>, line: LineNumber);
    /// Learns that lines were left out before the next.
    fn gap(&mut self);
}

#[derive(Debug)]
pub(crate) struct Scanner<'input, I> {
    lines: Fuse<I>,
    /// Lines that were looked at and not used, as they came.
    ahead: VecDeque<Line<'input>>,
    prefix: Option<Prefix>,
    /// The foreign lines just read. They may be a pid and a date, behind a prefix not yet learned.
    behind: VecDeque<Line<'input>>,
    /// The number of the last line used.
    pub(crate) last_line: LineNumber,
    /// Whether the input ended in the middle of a line.
    pub(crate) cut: bool,
}

impl<'input, I: Iterator<Item = Line<'input>>> Scanner<'input, I> {
    pub(crate) fn new(lines: I) -> Self {
        let (ahead, behind) = Default::default();
        Self { lines: lines.fuse(), ahead, prefix: None, behind, last_line: 0, cut: false }
    }

    /// Gives `sink` what the next line says, or returns false at the end.
    #[inline]
    pub(crate) fn next(&mut self, sink: &mut impl Sink<'input>) -> bool {
        let line = if self.ahead.is_empty() { self.lines.next() } else { self.ahead.pop_front() };
        let Some(line) = line else { return false };
        let number = line.number;
        if number > self.last_line.saturating_add(1) {
            sink.gap();
        }
        self.last_line = number;
        let mut text = content(&line, self.prefix.as_ref());
        if wrap::is_open(text.as_bytes()) {
            text = self.mended(text);
        }
        if let (Cow::Borrowed(text), true) = (&text, line.terminated)
            && let Some(call) = text.strip_prefix("at ")
            && let Some(frame) = java::frame(call)
        {
            sink.at_frame(frame, number);
            return true;
        }
        let mut item = read(&text);
        let may_be_more = matches!(item, Item::Foreign | Item::Exception | Item::Header(_));
        if !line.terminated || (may_be_more && !item.starts_thread()) {
            self.reconsider(line, &text, &mut item);
        }
        sink.item(item, number);
        true
    }

    /// Looks again at a line that is cut, or that means little by itself.
    fn reconsider(&mut self, line: Line<'input>, text: &str, item: &mut Item<'input>) {
        self.cut = !line.terminated && is_cut(&line, text, item);
        if let (Item::Header(header), true) = (&mut *item, self.cut)
            && header.dialect == Dialect::HotSpot
        {
            // On HP-UX the id that follows `nid` is the real one.
            header.thread.tid = None;
        }
        let better = match &*item {
            Item::Frame(..) | Item::Malformed(_) if self.cut => Some(Item::Filler),
            Item::Foreign | Item::Header(_) if wrap::opens_name(text) && !item.starts_thread() => {
                self.with_rest_of_name(text).map(|whole| read(&self.mended(whole.into())))
            }
            Item::Foreign | Item::Exception => {
                self.logged(text).or_else(|| self.learn_prefix(line).then_some(Item::Blank))
            }
            _ => None,
        };
        if let Some(better) = better {
            *item = better;
        }
    }

    /// The header or banner at the end of a log record's first line.
    fn logged(&mut self, text: &str) -> Option<Item<'input>> {
        let (start, item) = logged_item(text)?;
        if item.starts_thread()
            && let Some(prefix) = Prefix::before_header(&text.as_bytes()[..start])
        {
            self.prefix = Some(prefix);
        }
        Some(item.into_owned())
    }

    /// If `line` is a banner behind a new prefix, goes back to read it again without that.
    fn learn_prefix(&mut self, line: Line<'input>) -> bool {
        let learned =
            Prefix::of_banner(&line.bytes).filter(|new| self.prefix.as_ref() != Some(new));
        let follows =
            self.behind.back().is_some_and(|last| last.number.saturating_add(1) == line.number);
        let kept = if follows { self.behind.len().min(PREAMBLE_LINES) } else { 0 };
        self.behind.drain(..self.behind.len() - kept);
        let Some(prefix) = learned else {
            self.behind.push_back(line);
            return false;
        };
        self.ahead.push_front(line);
        let is_preamble =
            |line: &Line<'_>| matches!(classify(&content(line, Some(&prefix))), Item::Preamble(_));
        for line in self.behind.drain(..).rev().take_while(is_preamble) {
            self.ahead.push_front(line);
        }
        self.prefix = Some(prefix);
        true
    }

    #[inline(never)]
    fn mended(&mut self, mut text: Cow<'input, str>) -> Cow<'input, str> {
        for _ in 0..wrap::MOST_PIECES {
            let next = wrap::is_open(text.as_bytes()).then(|| self.peek(0)).flatten();
            let Some(joined) = next.and_then(|next| wrap::join(&text, &next)) else { break };
            text = Cow::Owned(joined);
            self.skip(1);
        }
        text
    }

    fn with_rest_of_name(&mut self, start: &str) -> Option<String> {
        let mut text = start.to_owned();
        for index in 0..wrap::MOST_PIECES {
            text = wrap::join_name(&text, &self.peek(index)?)?;
            if wrap::is_header(&text) {
                self.skip(index + 1);
                return Some(text);
            }
        }
        None
    }

    fn peek(&mut self, index: usize) -> Option<Cow<'input, str>> {
        while self.ahead.len() <= index {
            self.ahead.push_back(self.lines.next()?);
        }
        Some(content(&self.ahead[index], self.prefix.as_ref()))
    }

    fn skip(&mut self, count: usize) {
        self.last_line = self.ahead.drain(..count).next_back().map_or(0, |line| line.number);
    }
}

#[inline]
fn read<'input>(text: &Cow<'input, str>) -> Item<'input> {
    match text {
        Cow::Borrowed(text) => classify(text),
        Cow::Owned(text) => read_copy(text),
    }
}

#[cold]
fn read_copy(text: &str) -> Item<'static> {
    classify(text).into_owned()
}

/// The part of a line that the grammar reads.
#[inline(always)]
fn content<'input>(line: &Line<'input>, prefix: Option<&Prefix>) -> Cow<'input, str> {
    #[inline(always)]
    fn text<'a>(bytes: &'a [u8], terminated: bool, prefix: Option<&Prefix>) -> Cow<'a, str> {
        let bytes = prefix.and_then(|prefix| prefix.strip(bytes)).unwrap_or(bytes);
        lossy(if terminated { bytes } else { without_open_number(bytes) }.trim_ascii())
    }
    match &line.bytes {
        Cow::Borrowed(bytes) => text(bytes, line.terminated, prefix),
        Cow::Owned(bytes) => Cow::Owned(text(bytes, line.terminated, prefix).into_owned()),
    }
}

/// Drops a last word such as `nid=0x51`, which may have had more digits.
fn without_open_number(line: &[u8]) -> &[u8] {
    let word = line.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
    let Some(mark) = word.iter().rposition(|byte| b"=@#".contains(byte)) else { return line };
    let number = &word[mark + 1..];
    let is_whole_hash = word[mark] == b'@' && number.len() == 8 && !number.contains(&b'x');
    let is_open = number.iter().all(|byte| byte.is_ascii_hexdigit() || b"x.,".contains(byte));
    if is_open && !is_whole_hash { &line[..line.len() - word.len()] } else { line }
}

/// Whether a last line with no line feed is shown to be less than the whole line.
fn is_cut(line: &Line<'_>, text: &str, item: &Item<'_>) -> bool {
    match item {
        Item::Frame(frame, _) if frame.language == Language::Native => {
            !(text.contains(" + 0x") || text.ends_with(['?', '>']))
        }
        Item::Frame(..) => !text.contains(')'),
        Item::Malformed(_) => true,
        Item::Foreign => text.starts_with("at") || text.starts_with(['"', '-']),
        Item::Header(header)
            if header.dialect == Dialect::HotSpot && header.thread.state.is_none() =>
        {
            true
        }
        Item::Header(_) => without_open_number(&line.bytes).len() < line.bytes.len(),
        _ => false,
    }
}
