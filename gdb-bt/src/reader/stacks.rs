//! Gathers frames into stacks, and hands those to the session.

use super::Reader;
use crate::grammar::{FrameLine, Style, Target};
use crate::stack::Stack;
use crate::wrap::{PendingFrame, Text, looks_whole};
use thread_model::{Format, Frame, LineNumber, ProblemKind};

/// The most frames of a stack that a page shares between threads, each of which gets a copy.
const MOST_SHARED_FRAMES: usize = 128;

impl<'input> Reader<'input> {
    #[inline]
    pub(super) fn start_frame(&mut self, start: FrameLine<'_>, text: &Text<'input>) {
        self.end_frame();
        let frame = self.frame.insert(PendingFrame::new(start, text, self.line));
        frame.terminated = self.terminated;
    }

    pub(super) fn end_frame(&mut self) {
        let Some(pending) = &mut self.frame else { return };
        let (style, mut number, line) = (pending.style, pending.number, pending.line);
        let stopped = pending.drop_stop_notice();
        let mut frame = Frame { input_line: line, ..Frame::default() };
        let mut parsed = pending.fill(&mut frame);
        let expected = self.stack.as_ref().map(Stack::next_number);
        if style == Style::Glog {
            // Outside a page these are the frames of a log record.
            parsed = parsed.filter(|_| {
                !self.after_prose
                    && self.stack.as_ref().is_some_and(|stack| stack.format == Format::Page)
            });
            number = expected.unwrap_or_default();
        }
        let previous = || self.stack.as_ref().and_then(|stack| stack.frames.last());
        let is_cut = !pending.terminated
            && (pending.is_unclosed()
                || !parsed.is_some_and(|format| looks_whole(format, &frame, previous())));
        self.frame = None;
        match parsed {
            _ if is_cut && (parsed.is_some() || expected.is_some()) => {
                self.cut("the input ends in the middle of a frame")
            }
            Some(format) => {
                let stack = self.stack_for(format, number, line);
                stack.truncated = stopped;
                stack.push(number, frame);
                (self.after_prose, self.session.just_stopped) = (false, false);
            }
            None if expected == Some(number) && !self.after_prose && style != Style::Glog => {
                let message = "expected a frame like `#1  0x4005d6 in main (argc=1) at main.c:5`";
                self.complain(line, ProblemKind::Malformed, message);
            }
            None => {}
        }
    }

    /// The open stack if frame `number` carries it on, or else a new one of the selected thread.
    fn stack_for(&mut self, format: Format, number: u32, line: LineNumber) -> &mut Stack<'input> {
        let next = self.stack.as_ref().map(Stack::next_number);
        let is_fragment = self.after_prose && next.is_some_and(|next| number > next && next > 0);
        if is_fragment || next.is_some_and(|next| number < next) {
            self.end_stack();
        }
        let stack = self.stack.get_or_insert_with(|| {
            self.session.catch_up(line);
            if is_fragment {
                return Stack::new(format, Target::default(), line);
            }
            Stack::new(
                format,
                self.session.selected.clone(),
                self.session.selected_at.unwrap_or(line),
            )
        });
        if stack.frames.is_empty() {
            std::mem::swap(&mut stack.frames, &mut self.spare);
        }
        stack
    }

    pub(super) fn end_stack(&mut self) {
        self.end_frame();
        self.after_prose = false;
        let Some(mut stack) = self.stack.take() else { return };
        if let ([frame], false) = (&stack.frames[..], stack.listed) {
            self.printed.select(
                frame
                    .arguments
                    .as_deref()
                    .filter(|_| stack.target.tid == self.session.selected.tid),
            );
        }
        if !self.sharers.is_empty() && stack.frames.len() > MOST_SHARED_FRAMES {
            let message =
                format!("a stack that threads share is cut to {MOST_SHARED_FRAMES} frames");
            self.complain(stack.line, ProblemKind::TooLarge, message);
            stack.frames.truncate(MOST_SHARED_FRAMES);
            stack.truncated = true;
        }
        for sharer in self.sharers.drain(..) {
            self.session.add(Stack { target: sharer.target, line: sharer.line, ..stack.clone() });
        }
        if !stack.frames.is_empty() {
            self.spare = std::mem::take(&mut stack.frames);
            stack.frames = self.spare.split_off(0);
        }
        self.session.add(stack);
    }

    /// Ends the open stack, which the input shows to be unfinished.
    pub(super) fn cut(&mut self, message: &'static str) {
        if let Some(stack) = &mut self.stack {
            stack.truncated = true;
        }
        self.end_stack();
        self.complain(self.line, ProblemKind::Truncated, message);
    }
}
