//! A later pass: reads the blocks that hold a wanted query, or a thread's last records.
//!
//! It goes from the end where it can. A [lean](super::lean) read is then done with a query at its
//! registration, and with a thread at the fourth record.

use super::index::{IdHash, Indexed};
use super::plan::{Events, Plan};
use super::sought::{Finds, Sought, Subject};
use super::survey::Survey;
use super::writers::Place;
use crate::blocks::Block;
use crate::route::record_at;
use crate::source::{Body, Input, Text, damaged, unpack};
use crate::sweep::Needles;
use std::borrow::Cow;
use std::cell::RefCell;
use std::io::{self, Read};
use std::ops::{ControlFlow, Range};
use thread_model::{Excerpt, LineNumber, Step};

/// Completes the surveys of the members of `input`, which is opened again only if need be.
pub(super) fn input<D>(input: &Input, members: &mut [Survey<D>], sought: &Sought, plan: &Plan<'_>) {
    let mut errands: Vec<_> = members.iter_mut().map(|it| Errand::new(it, sought, plan)).collect();
    errands.iter_mut().for_each(|errand| errand.run(None));
    let needed = errands.iter().rposition(Errand::is_pending).map_or(0, |last| last + 1);
    let mut pending = errands[..needed].iter_mut();
    if needed > 0 {
        unpack(input, None, &mut |member| {
            if let (Some(errand), Body::Text(text)) = (pending.next(), member.body) {
                errand.run(Some(text));
            }
            if pending.len() > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }
    errands.into_iter().for_each(Errand::finish);
}

/// What is needed of one source.
struct Errand<'a, D> {
    survey: &'a mut Survey<D>,
    sought: &'a Sought,
    plan: &'a Plan<'a>,
    /// Those that the blocks which are left may matter to.
    subjects: Cow<'a, [(Subject, IdHash)]>,
    /// The threads' last records in the order of the file, each with its section and thread.
    places: Vec<(Place, u32, u32)>,
    /// The blocks that are yet to be considered, by their place in the index.
    left: Range<usize>,
    events: Events,
}

/// What is needed of one block.
struct Stop {
    line: LineNumber,
    present: Vec<Subject>,
    places: Vec<(Place, u32, u32)>,
}

#[derive(Default)]
struct Haul {
    finds: Finds,
    records: Vec<(u32, u32, Excerpt)>,
}

impl<'a, D> Errand<'a, D> {
    fn new(survey: &'a mut Survey<D>, sought: &'a Sought, plan: &'a Plan<'a>) -> Self {
        let mut places = Vec::new();
        for (section, log) in (0..).zip(&survey.sections.all) {
            for (thread, (trail, _)) in (0..).zip(&log.threads) {
                places.extend(trail.recent().iter().map(|place| (*place, section, thread)));
            }
        }
        places.sort_unstable_by_key(|(place, ..)| place.offset);
        let (left, subjects) = (0..survey.index.len(), Cow::from(&sought.subjects));
        Self { left, subjects, survey, sought, plan, places, events: plan.events() }
    }

    fn is_pending(&self) -> bool {
        !self.left.is_empty()
    }

    /// Reads as much as it can with `text`, or with none from the blocks that are held.
    fn run(&mut self, text: Option<Text<'_>>) {
        let (sought, crew) = (self.sought, &self.plan.crew);
        let (errand, mut cursor) = (RefCell::new(self), Cursor { text, offset: 0 });
        let jobs = std::iter::from_fn(|| errand.borrow_mut().next_stop(&mut cursor));
        let work = |(block, stop): (Result<Block<'_>, String>, Stop)| {
            let block = block?;
            block.with_bytes(|bytes| stop.haul(bytes, block.offset, sought))
        };
        let flow = crew.run(crew.window(), jobs, work, |haul| {
            errand.borrow_mut().take(haul.map_or_else(ControlFlow::Break, ControlFlow::Continue)?);
            ControlFlow::Continue(())
        });
        if let ControlFlow::Break(failure) = flow {
            let errand = errand.into_inner();
            errand.survey.tally.failure.get_or_insert(failure);
            errand.left = 0..0;
        }
    }

    fn next_stop<'text>(
        &mut self,
        cursor: &mut Cursor<'text>,
    ) -> Option<(Result<Block<'text>, String>, Stop)> {
        loop {
            let mut left = self.left.clone();
            let is_stream = matches!(cursor.text, Some(Text::Stream(_)));
            let at = if is_stream { left.next() } else { left.next_back() }?;
            let present = self.present(at, !is_stream);
            let Indexed { offset, len, ref lines, .. } = self.survey.index[at];
            let before = |offset| self.places.partition_point(|(place, ..)| place.offset < offset);
            let places = self.places[before(offset)..before(offset + len as u64)].to_vec();
            if !present.is_empty() || !places.is_empty() {
                let block = cursor.block(&self.survey.index[at])?;
                self.left = left;
                return Some((block, Stop { line: lines.start, present, places }));
            }
            self.left = left;
        }
    }

    /// The subjects that may be in the block at this place in the index. If it `is_last` of those
    /// that are left, a subject that starts after it is done with.
    fn present(&mut self, at: usize, is_last: bool) -> Vec<Subject> {
        let mut present = Vec::new();
        let Survey { index, since, sections, .. } = &*self.survey;
        let (Indexed { lines, mentions, .. }, mut nth) = (&index[at], 0);
        while let Some(&(subject, hash)) = self.subjects.get(nth)
            && present.len() <= Needles::MAX
        {
            if mentions.may_hold((subject, hash)) {
                let starts_later = since.get(&subject).is_some_and(|since| *since >= lines.end);
                match subject {
                    _ if starts_later && is_last => {
                        self.subjects.to_mut().swap_remove(nth);
                        continue;
                    }
                    _ if starts_later => {}
                    Subject::Thread(key) if sections.has_later(key, lines) => {}
                    _ => present.push(subject),
                }
            }
            nth += 1;
        }
        present
    }

    fn take(&mut self, Haul { finds, records }: Haul) {
        let Survey { since, sections, lean, .. } = &mut *self.survey;
        for event in finds.events {
            if *lean && event.step == Step::Registered {
                let since = since.entry(Subject::Query(event.id.query())).or_default();
                *since = event.record.line.max(*since);
            }
            self.events.push(event);
        }
        for (key, record) in finds.of_threads {
            if since.get(&Subject::Thread(key)).is_none_or(|since| *since <= record.line) {
                sections.follow(key, record);
            }
        }
        for (section, thread, record) in records {
            let (trail, recent) = &mut sections.all[section as usize].threads[thread as usize];
            recent.reserve_exact(trail.recent().len() - recent.len());
            recent.push(record);
        }
    }

    fn finish(mut self) {
        if self.is_pending() {
            self.survey.tally.failure.get_or_insert("it changed while it was read".into());
        }
        // What was read beyond a registration depends on how the work was split.
        self.events.retain(|event| {
            let since = self.survey.since.get(&Subject::Query(event.id.query()));
            since.is_none_or(|since| *since <= event.record.line)
        });
        // A pass for threads finds no events, and leaves those of the pass before.
        if self.survey.fetched.is_empty() {
            self.survey.fetched = self.events.into_vec();
            self.survey.fetched.sort_by_cached_key(|event| event.record.line);
        }
    }
}

impl Stop {
    /// `bytes` are the block's, and start at `offset`.
    fn haul(&self, bytes: &[u8], offset: u64, sought: &Sought) -> Haul {
        let mut haul = Haul::default();
        for &(place, section, thread) in &self.places {
            let text = bytes.get((place.offset - offset) as usize..).unwrap_or_default();
            let record = record_at(text, place.line);
            haul.records.extend(record.map(|record| (section, thread, record.excerpt())));
        }
        if !self.present.is_empty() {
            haul.finds = sought.find_in(bytes, self.line, &self.present);
        }
        haul
    }
}

/// Gets blocks from a text; from a stream, only in rising order.
struct Cursor<'a> {
    text: Option<Text<'a>>,
    /// How much of a stream has been read.
    offset: u64,
}

impl<'a> Cursor<'a> {
    /// `None` if it is not held and there is no text.
    fn block(&mut self, indexed: &Indexed) -> Option<Result<Block<'a>, String>> {
        let Indexed { offset, len, .. } = *indexed;
        if let Some(bytes) = &indexed.bytes {
            return Some(Ok(Block::read(offset, bytes.clone())));
        }
        Some(match self.text.as_mut()? {
            Text::Stored(stored) => Ok(Block::unread(stored.clone(), offset, len)),
            Text::Stream(reader) => {
                let mut bytes = vec![0; len];
                let gap = offset - std::mem::replace(&mut self.offset, offset + len as u64);
                let mut passed = io::BufReader::with_capacity(len, reader.take(gap));
                io::copy(&mut passed, &mut io::sink())
                    .and_then(|_| reader.read_exact(&mut bytes))
                    .map(|()| Block::read(offset, bytes.into()))
                    .map_err(|error| damaged(&error))
            }
        })
    }
}
