//! The loop over lines: decides what each means where it stands.

mod stacks;

use crate::grammar::{self, Clock, FrameLine, Header, Kind, Notice, Target};
use crate::printed::Printed;
use crate::session::Session;
use crate::stack::Stack;
use crate::wrap::{MOST_LINES, PendingFrame, Text, around_pager, keep};
use std::borrow::Cow;
use thread_model::syntax::Line;
use thread_model::{Format, Frame, LineNumber, Problem, ProblemKind, Snapshot};

#[derive(Debug, Default)]
pub(crate) struct Reader<'input> {
    session: Session<'input>,
    printed: Printed,
    stack: Option<Stack<'input>>,
    /// The threads listed just above `stack`, which share its frames.
    sharers: Vec<Stack<'input>>,
    frame: Option<PendingFrame<'input>>,
    /// The start of a line that the pager's question cut in two.
    before_pager: Option<(String, LineNumber)>,
    /// A date, and the last line since that was blank.
    date: Option<(Clock, LineNumber)>,
    after_blank: bool,
    /// Room for the next stack's frames. A stack that has ended gets a copy of just their size.
    spare: Vec<Frame<'input>>,
    /// Whether a paragraph of other text has come since the last frame.
    after_prose: bool,
    line: LineNumber,
    terminated: bool,
}

impl<'input> Reader<'input> {
    #[inline]
    pub(crate) fn take_finished(&mut self) -> Option<Snapshot<'input>> {
        self.session.finished.pop_front()
    }

    pub(crate) fn finish(&mut self) {
        if let Some((text, line)) = self.before_pager.take() {
            (self.line, self.terminated) = (line, false);
            self.read_text(&text.into());
        }
        self.end_frame();
        if let Some(stack) = self.stack.as_mut().filter(|stack| stack.frames.is_empty())
            && stack.format != Format::Lldb
            && !stack.answered
        {
            self.cut("the input ends before this thread's frames");
        }
        self.end_stack();
        self.session.end_sample();
    }

    #[inline]
    pub(crate) fn read(&mut self, line: &Line<'input>) {
        (self.line, self.terminated) = (line.number, line.terminated);
        let mut text = line.text();
        if let Some((before, after)) = around_pager(&text) {
            if !before.trim_ascii().is_empty() {
                self.before_pager.get_or_insert((String::new(), line.number)).0.push_str(before);
            }
            if after.trim_ascii().is_empty() {
                return;
            }
            text = keep(&text, after);
        }
        if let Some((start, number)) = self.before_pager.take() {
            self.line = number;
            if matches!(grammar::classify(&text), Kind::Other) {
                text = (start + &text).into();
            } else {
                self.read_text(&start.into());
                self.line = line.number;
            }
        }
        self.read_text(&text);
    }

    fn read_text(&mut self, text: &Text<'input>) {
        let mut kind = grammar::classify(text);
        if let Kind::Prompt(rest) = kind {
            self.take_date(&kind);
            self.end_stack();
            kind = grammar::classify(rest);
            // Commands that are piped in are not echoed, and their output follows the prompt.
            let is_command = matches!(kind, Kind::Other)
                && !self.printed.read(
                    rest,
                    self.line,
                    self.session.selected.tid,
                    &mut self.session,
                );
            let command = if is_command { rest } else { "" };
            self.session.prompt(command, self.line);
            self.printed.prompt(command);
            if matches!(kind, Kind::Other) {
                return;
            }
        }
        self.take_date(&kind);
        let after_blank = std::mem::replace(&mut self.after_blank, matches!(kind, Kind::Blank));
        match kind {
            Kind::Frame(start) => self.start_frame(start, text),
            Kind::Header(header) => self.header(header, text),
            Kind::Row(header, frame) => self.row(header, frame, text),
            Kind::Notice(notice) => self.notice(notice, text),
            Kind::Date(clock) => self.date = Some((clock, self.line)),
            Kind::Other => self.other(text, after_blank),
            Kind::Blank | Kind::Prompt(_) => self.end_frame(),
        }
    }

    /// A date counts for the sample that starts right after it.
    #[inline]
    fn take_date(&mut self, next: &Kind<'_>) {
        let Some((clock, line)) =
            self.date.take().filter(|date| date.1.saturating_add(1) == self.line)
        else {
            return;
        };
        let starts_sample = match next {
            Kind::Blank => return self.date = Some((clock, self.line)),
            Kind::Frame(frame) => frame.number == 0 && frame.is_anchor(),
            Kind::Notice(Notice::Closed { .. }) => false,
            Kind::Notice(Notice::Loaded(_)) => true,
            _ => next.is_anchor(),
        };
        if starts_sample {
            self.end_stack();
            self.session.date(clock, line);
        }
    }

    fn header(&mut self, header: Header<'_>, text: &Text<'input>) {
        self.end_frame();
        let awaits_frames = |stack: &mut Stack<'_>| {
            header.format == Format::Page
                && stack.format == Format::Page
                && stack.frames.is_empty()
                && !stack.truncated
        };
        match self.stack.take_if(awaits_frames) {
            Some(sharer) => self.sharers.push(sharer),
            None => self.end_stack(),
        }
        self.session.catch_up(self.line);
        self.session.just_stopped = false;
        let target = kept(header.target, text);
        if header.selected {
            self.session.switch(target.clone(), self.line);
        }
        if let Some(reason) = header.stop_reason {
            self.session.stop_reason(reason, &target, self.line);
        }
        // With nothing to close lldb's header, a cut may fall inside its numbers.
        if self.terminated || header.format != Format::Lldb || header.stop_reason.is_some() {
            self.stack =
                Some(Stack { listed: true, ..Stack::new(header.format, target, self.line) });
        }
    }

    fn row(&mut self, header: Header<'_>, frame: &str, text: &Text<'input>) {
        self.end_stack();
        self.session.catch_up(self.line);
        let target = kept(header.target, text);
        if header.selected {
            self.session.current(target.clone(), self.line);
        }
        self.stack = Some(Stack::new(header.format, target, self.line));
        self.start_frame(FrameLine::unnumbered(frame), text);
    }

    fn notice(&mut self, notice: Notice<'_>, text: &Text<'input>) {
        self.end_frame();
        match (notice, &mut self.stack) {
            (Notice::NoLocals, Some(stack)) => stack.has_locals = true,
            (Notice::StackCut, Some(stack)) => stack.truncated = true,
            (Notice::Quit, Some(_)) => self.cut("the listing was broken off at the pager"),
            (Notice::NoLocals | Notice::StackCut | Notice::Quit, None) => {}
            (notice, _) => {
                self.end_stack();
                let is_switch = matches!(notice, Notice::Switched(_));
                self.session.notice(notice, self.line);
                if is_switch {
                    self.printed.select(None);
                    // gdb 7 starts the frame on the same line.
                    if let Some(Kind::Frame(start)) =
                        text.find("]#").map(|at| grammar::classify(&text[at + 1..]))
                    {
                        self.start_frame(start, text);
                    }
                }
            }
        }
    }

    fn other(&mut self, text: &Text<'input>, after_blank: bool) {
        if let Some(frame) = &mut self.frame {
            if frame.lines == MOST_LINES {
                let message = format!(
                    "this frame goes on for more than {MOST_LINES} lines; the rest is ignored"
                );
                let line = frame.line;
                self.complain(line, ProblemKind::TooLarge, message);
            } else if frame.join(text) {
                frame.terminated = self.terminated;
                return;
            }
            self.end_frame();
        }
        let line = text.trim_ascii();
        if self.session.just_stopped && FrameLine::unnumbered(line).is_anchor() {
            return self.start_frame(FrameLine::unnumbered(line), text);
        }
        // A number that ends the input may have lost digits.
        let is_whole = self.terminated || !line.ends_with(|last: char| last.is_ascii_hexdigit());
        // `thread apply` puts a thread's header above its answer.
        let asked = self.stack.as_mut().filter(|stack| stack.listed && stack.frames.is_empty());
        let thread = asked.as_ref().map_or(self.session.selected.tid, |stack| stack.target.tid);
        if is_whole && self.printed.read(line, self.line, thread, &mut self.session) {
            asked.into_iter().for_each(|stack| stack.answered = true);
            return;
        }
        let Some(stack) = &mut self.stack else { return };
        self.after_prose |= after_blank && line.starts_with(char::is_alphabetic);
        match stack.format {
            Format::Gdb => stack.has_locals = stack.has_locals || grammar::is_local(line),
            Format::EuStack => add_position(stack, line, text),
            // The page says why it has no frames for these threads.
            Format::Page => stack.truncated |= stack.frames.is_empty(),
            _ => {}
        }
        if !self.terminated
            && ["#", "Thread ", "TID ", "frame"].iter().any(|start| line.starts_with(start))
        {
            let message = "the input ends in the middle of this line";
            self.complain(self.line, ProblemKind::Truncated, message);
        }
    }

    fn complain(
        &mut self,
        line: LineNumber,
        kind: ProblemKind,
        message: impl Into<Cow<'static, str>>,
    ) {
        self.session.sample.problems.push(Problem::new(line, kind, message));
    }
}

fn kept<'input>(target: Target<'_>, text: &Text<'input>) -> Target<'input> {
    Target { name: target.name.as_deref().map(|name| keep(text, name)), ..target }
}

/// `eu-stack -s` gives a frame's place in the source a line of its own.
fn add_position<'input>(stack: &mut Stack<'input>, line: &str, text: &Text<'input>) {
    let frame = stack.frames.last_mut().filter(|frame| frame.file.is_none());
    if let Some((frame, (file, number))) =
        frame.zip(grammar::source_position(line)).filter(|_| !line.contains(' '))
    {
        (frame.file, frame.line) = (Some(keep(text, file)), Some(number));
    }
}
