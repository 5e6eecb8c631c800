//! The loop that gives each line to its thread and each thread to its snapshot.

use crate::draft::Draft;
use crate::dump::Dump;
use crate::item::{Detail, Dialect, Fact, FrameForm, Header, Item, Opening, Section};
use crate::scanner::{Scanner, Sink};
use std::collections::VecDeque;
use std::iter::FusedIterator;
use thread_model::syntax::Line;
use thread_model::{Frame, LineNumber, ProblemKind, Snapshot, Thread};

/// The snapshots of an input, read as they are asked for. [`parse`](crate::parse) makes one.
#[derive(Debug)]
pub struct Snapshots<'input, I> {
    scanner: Scanner<'input, I>,
    reader: Reader<'input>,
}

impl<'input, I: Iterator<Item = Line<'input>>> Snapshots<'input, I> {
    pub(crate) fn new(lines: I) -> Self {
        Self { scanner: Scanner::new(lines), reader: Reader::default() }
    }
}

impl<'input, I: Iterator<Item = Line<'input>>> Iterator for Snapshots<'input, I> {
    type Item = Snapshot<'input>;

    fn next(&mut self) -> Option<Self::Item> {
        let Self { scanner, reader } = self;
        while reader.finished.is_empty() {
            if !scanner.next(reader) {
                reader.end_input(scanner.last_line, scanner.cut);
                break;
            }
        }
        reader.finished.pop_front()
    }
}

impl<'input, I: Iterator<Item = Line<'input>>> FusedIterator for Snapshots<'input, I> {}

/// What has come since the last line of the open thread, and so whether a frame would be its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Flow {
    #[default]
    InStack,
    /// Some pastes have a blank line after every line, so this need not end the stack.
    AfterBlank,
    /// Another writer's line landed here.
    Interrupted(LineNumber),
    /// An exception's trace started here. Nothing marks where its frames end.
    InException(LineNumber),
    Ended,
}

#[derive(Debug, Default)]
struct Reader<'input> {
    dump: Option<Dump<'input>>,
    draft: Option<Draft<'input>>,
    flow: Flow,
    /// The lines just read that would describe a dump, if one started now.
    preamble: Vec<(LineNumber, Fact<'input>)>,
    /// Room for the next thread's frames. A thread that has ended gets a copy of just their size.
    spare: Vec<Frame<'input>>,
    finished: VecDeque<Snapshot<'input>>,
}

impl<'input> Sink<'input> for Reader<'input> {
    #[inline(always)]
    fn at_frame(&mut self, frame: Frame<'input>, line: LineNumber) {
        self.frame(frame, FrameForm::At, line);
        self.preamble.clear();
    }

    fn gap(&mut self) {
        if self.flow == Flow::AfterBlank {
            self.flow = Flow::Ended;
        }
    }

    #[inline]
    fn item(&mut self, item: Item<'input>, line: LineNumber) {
        match item {
            Item::Frame(frame, form) => self.frame(*frame, form, line),
            Item::Blank => {
                self.flow = match self.flow {
                    Flow::InStack | Flow::AfterBlank => Flow::AfterBlank,
                    _ => Flow::Ended,
                };
                return;
            }
            Item::Preamble(fact) => return self.remember(fact, line),
            Item::Foreign => return self.foreign(Flow::Interrupted(line)),
            Item::Exception => return self.foreign(Flow::InException(line)),
            Item::Filler => {}
            Item::Malformed(expected) => {
                if let Some(draft) = &mut self.draft {
                    draft.complain(line, ProblemKind::Malformed, expected);
                }
            }
            Item::Header(header) => self.header(*header, line),
            Item::Detail(detail) => self.detail(detail, line),
            Item::Banner(opening, fact) => self.banner(opening, fact, line),
            Item::Section(section) => self.section(section, line),
            other => self.within_dump(other, line),
        }
        self.preamble.clear();
    }
}

impl<'input> Reader<'input> {
    /// The items that mean nothing outside a dump.
    fn within_dump(&mut self, item: Item<'input>, line: LineNumber) {
        let Some(dump) = &mut self.dump else { return };
        match (item, dump.section) {
            (Item::Fact(fact), Section::Threads) => dump.learn(fact),
            (Item::Name(name), Section::Cycle) => dump.report.waiter(name, line),
            (Item::Wants(lock), Section::Cycle) => dump.report.wants(*lock, line),
            (Item::HeldBy(name), Section::Cycle) => dump.report.held_by(name, line),
            (Item::Name(name), Section::Repeats) => {
                let thread = Thread { name: Some(name), ..Thread::default() };
                self.open_thread(Draft::new(Header::new(Dialect::Unproven, thread), line));
            }
            _ => self.foreign(Flow::Interrupted(line)),
        }
    }

    fn remember(&mut self, fact: Fact<'input>, line: LineNumber) {
        // The longest preamble is a pid, a time and a version.
        if self.preamble.len() == 3 {
            self.preamble.remove(0);
        }
        self.preamble.push((line, fact));
    }

    fn foreign(&mut self, flow: Flow) {
        self.preamble.clear();
        self.flow = match (self.flow, flow) {
            (Flow::InStack, _) | (Flow::Interrupted(_), Flow::InException(_)) => flow,
            (Flow::AfterBlank, _) => Flow::Ended,
            (unchanged, _) => unchanged,
        };
    }

    #[inline(always)]
    fn frame(&mut self, frame: Frame<'input>, form: FrameForm, line: LineNumber) {
        if self.flow != Flow::InStack || self.draft.is_none() {
            self.resume(form, line);
        }
        match &mut self.draft {
            Some(draft) if self.flow == Flow::InStack && draft.accepts(form) => {
                draft.push(frame, form, line);
            }
            _ => {}
        }
    }

    /// Decides whose frame this is, where it does not follow another.
    fn resume(&mut self, form: FrameForm, line: LineNumber) {
        let is_fragment = self.dump.as_ref().is_none_or(|dump| dump.opening.is_none());
        let draft = self.draft.as_mut().filter(|draft| draft.accepts(form));
        let goes_on = match (self.flow, draft) {
            (Flow::InException(at), draft) if form == FrameForm::At => {
                return draft.into_iter().for_each(|draft| draft.break_off(at));
            }
            (Flow::AfterBlank, Some(draft)) => draft.goes_on_after_blank(),
            (Flow::Interrupted(at) | Flow::InException(at), Some(draft)) => {
                draft.complain(
                    at,
                    ProblemKind::Unrecognised,
                    "a line inside a stack is not part of it",
                );
                true
            }
            _ => false,
        };
        if goes_on {
            self.flow = Flow::InStack;
        } else if is_fragment && !matches!(form, FrameForm::Bare | FrameForm::Native) {
            self.open_thread(Draft::headless(line));
        }
    }

    fn detail(&mut self, detail: Detail<'input>, line: LineNumber) {
        let awaits_state = self.draft.as_ref().is_some_and(Draft::awaits_state);
        if matches!(detail, Detail::State(..)) && (!awaits_state || self.flow == Flow::Ended) {
            self.open_thread(Draft::headless(line));
        }
        // A thread's synchronizers follow a blank line, where a log record may well land.
        let is_own = matches!(detail, Detail::Synchronizers | Detail::Synchronizer(_));
        let Some(draft) = self.draft.as_mut().filter(|_| is_own || self.flow != Flow::Ended) else {
            return;
        };
        match (detail, self.flow) {
            // The lock is this thread's, though its frame is lost among the exception's.
            (Detail::Lock(lock), Flow::InException(_)) => draft.add_lock(*lock, None, line),
            (detail, _) => {
                if matches!(detail, Detail::State(..) | Detail::Lock(_)) {
                    self.flow = Flow::InStack;
                }
                draft.add(detail, line);
            }
        }
    }

    fn header(&mut self, header: Header<'input>, line: LineNumber) {
        // `jhsdb jstack --mixed` gives a Java thread a header under the rule with its id.
        if let Some(rule) = self.draft.take_if(|open| is_rule_above(open, &header)) {
            let header = Header { dialect: Dialect::Agent, ..header };
            self.draft = Some(Draft::new(header, rule.thread.input_line));
            return;
        }
        let is_file = header.dialect == Dialect::DumpToFile;
        self.preamble.retain(|(_, fact)| fact.heads_file() == is_file);
        // A number alone may be anything, and a date within a dump may be a log's.
        let is_dated =
            self.preamble.iter().any(|(_, fact)| !matches!(fact, Fact::Pid(_) | Fact::Number(_)));
        let in_dump = self.dump.as_ref().is_some_and(Dump::is_under_way);
        if is_dated && header.dialect != Dialect::Unproven && (is_file || !in_dump) {
            self.open_dump(None, line);
        }
        self.open_thread(Draft::new(header, line));
    }

    fn banner(&mut self, opening: Opening, fact: Option<Fact<'input>>, line: LineNumber) {
        self.preamble.retain(|(_, fact)| !fact.heads_file());
        let dump = self.open_dump(Some(opening), line);
        fact.into_iter().for_each(|fact| dump.learn(fact));
    }

    fn section(&mut self, section: Section, line: LineNumber) {
        self.close_thread();
        self.preamble.clear();
        if section == Section::Cycle && self.dump.is_none() {
            self.open_dump(None, line);
        }
        if let Some(dump) = &mut self.dump {
            dump.enter(section);
        }
    }

    fn open_thread(&mut self, mut draft: Draft<'input>) {
        self.close_thread();
        draft.thread.frames = std::mem::take(&mut self.spare);
        self.draft = Some(draft);
        self.flow = Flow::InStack;
    }

    fn close_thread(&mut self) {
        let Some(mut draft) = self.draft.take() else { return };
        self.spare = std::mem::take(&mut draft.thread.frames);
        draft.thread.frames = self.spare.split_off(0);
        if !draft.is_proven() {
            return;
        }
        let line = draft.thread.input_line;
        if !self.dump.as_mut().is_some_and(|dump| dump.admits(&draft)) {
            self.finish_dump(false);
            self.dump.insert(Dump::new(None, line)).admits(&draft);
        }
        if let Some(dump) = &mut self.dump {
            dump.add(draft);
        }
    }

    fn open_dump(&mut self, opening: Option<Opening>, line: LineNumber) -> &mut Dump<'input> {
        self.close_thread();
        self.finish_dump(false);
        let mut dump = Dump::new(opening, self.preamble.first().map_or(line, |(line, _)| *line));
        self.preamble.drain(..).for_each(|(_, fact)| dump.learn(fact));
        self.dump.insert(dump)
    }

    fn finish_dump(&mut self, cut: bool) {
        self.finished.extend(self.dump.take().and_then(|dump| dump.finish(cut)));
    }

    fn end_input(&mut self, last_line: LineNumber, cut: bool) {
        let in_stack = matches!(self.flow, Flow::InStack | Flow::Interrupted(_));
        let cut = cut && self.flow != Flow::Ended && self.draft.is_some();
        if let Some(draft) = &mut self.draft {
            let unfinished = self.dump.as_ref().is_some_and(|dump| dump.must_end_after(draft));
            draft.thread.truncated |= in_stack && (cut || unfinished) && !draft.has_root();
        }
        self.close_thread();
        if let Some(dump) = self.dump.as_mut().filter(|_| cut) {
            dump.last_line = last_line;
        }
        self.finish_dump(cut);
    }
}

fn is_rule_above(open: &Draft<'_>, header: &Header<'_>) -> bool {
    open.dialect == Dialect::Agent
        && header.dialect == Dialect::HotSpot
        && open.thread.frames.is_empty()
        && open.thread.tid == header.thread.tid
}
