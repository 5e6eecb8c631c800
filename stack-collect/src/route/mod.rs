//! Sorts the lines of a block into log records and text for the dump parsers.

mod family;
mod logged;

mod pieces;
mod record_end;

pub(crate) use family::Family;

pub(crate) use logged::may_open_dump;
pub(crate) use pieces::{Chunk, Piece, Pieces};
pub(crate) use record_end::stays_in_record;

use impala_log::{Entry, Header, entries};
use logged::Logger;
use memchr::{memchr, memchr_iter};
use thread_model::syntax::lines;
use thread_model::{LineNumber, Record};

/// One stretch of a block.
pub(crate) enum Part<'lent, 'block> {
    /// A record, and its offset in the block. It is lent, since moving it costs as much as parsing it.
    Record(&'lent Record<'block>, usize),
    Header(Box<Header>),
    /// Whole lines outside any record. With a family they hold an anchor of it, and start a dump or
    /// carry one on; without, they belong to whatever went before.
    Text(Chunk),
    /// The dump that was open is over.
    DumpEnded,
}

/// What routing must know of the lines before a block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Router {
    dump: Option<OpenDump>,
    /// Whether the last line of text was not blank, so that a stack may be half written.
    mid_stack: bool,
    forgetful: bool,
}

#[derive(Clone, Copy)]
struct OpenDump {
    family: Family,
    /// The records since its last line.
    records: u32,
    /// Set if its lines come as the messages of records.
    logger: Option<Logger>,
}

/// After this many records in a row, a dump does not resume.
const MAX_RECORDS_INSIDE: u32 = 64;

impl Router {
    /// A router that reads each record as if no dump were open, for those who skip part of a source.
    /// The frames of an interrupted stack stay in a record then, unless an anchor follows them.
    pub(crate) fn forgetful() -> Self {
        Self { forgetful: true, ..Self::default() }
    }

    /// The state after a block that was routed from the default state to `guess`, if that routing
    /// holds from this state too. This is what lets blocks be routed in parallel.
    pub(crate) fn confirm(self, guess: Self, has_records: bool) -> Option<Self> {
        (self.dump.is_none() || !has_records)
            .then_some(Self { dump: guess.dump.or(self.dump), ..guess })
    }

    /// Gives `emit` the parts of `block`, and returns the number of the line after it.
    #[inline]
    pub(crate) fn route<'block>(
        &mut self,
        block: &'block [u8],
        line: LineNumber,
        emit: &mut impl FnMut(Part<'_, 'block>),
    ) -> LineNumber {
        // It would pass for one long record. `Pieces` refuses it.
        if ends_lines_with_cr(block) {
            let end = line + count_lines(block);
            emit(Part::Text(Chunk { line, end, bytes: block.to_vec(), family: None }));
            return end;
        }
        let (rest, line) = self.text(block, line, None, emit);
        self.route_from(block, block.len() - rest.len(), line, emit)
    }

    /// Whether no dump is open, so that the next record is read as the first of a source would be.
    pub(crate) fn is_idle(&self) -> bool {
        self.dump.is_none()
    }

    /// As [`Self::route`], from the record or header at offset `start`.
    #[inline]
    pub(crate) fn route_from<'block>(
        &mut self,
        block: &'block [u8],
        start: usize,
        mut line: LineNumber,
        emit: &mut impl FnMut(Part<'_, 'block>),
    ) -> LineNumber {
        let mut entries = entries(&block[start..]).starting_at(line);
        let mut last = &block[..0];
        loop {
            let ahead = entries.rest();
            let entry = entries.next();
            let Some(entry) = &entry else { break };
            last = &ahead[..ahead.len() - entries.rest().len()];
            match entry {
                Entry::Record(record) => {
                    line = record.line;
                    let one_line = entries.next_line() == Some(line + 1);
                    self.record(record, (last, one_line), block.len() - ahead.len(), emit);
                }
                Entry::Header(header) => {
                    line = header.line;
                    self.end_dump(emit);
                    emit(Part::Header(header.clone()));
                }
                Entry::Text { line: first, .. } => {
                    line = *first;
                    self.text(last, line, None, emit);
                }
            }
        }
        line + count_lines(last)
    }

    /// `raw` is the input from the record's start to the next one's; `one_line` may spare a search.
    #[inline]
    fn record<'block>(
        &mut self,
        record: &Record<'block>,
        (raw, one_line): (&'block [u8], bool),
        offset: usize,
        emit: &mut impl FnMut(Part<'_, 'block>),
    ) {
        if self.forgetful {
            self.dump = None;
        }
        let message = record.message_bytes();
        let line_end = if one_line { None } else { memchr(b'\n', message) };
        let first_line = &message[..line_end.unwrap_or(message.len())];
        let logger = self.dump.and_then(|dump| dump.logger);
        if let Some(dumped) = Logger::dump_in(record, first_line, logger) {
            self.logged_dump(record, dumped, emit);
            return emit(Part::Record(record, offset));
        }
        if let Some(dump) = &mut self.dump {
            dump.records += 1;
            if dump.records > MAX_RECORDS_INSIDE {
                self.end_dump(emit);
            }
        }
        let one_line = first_line.len() == message.len() && record.message_end == record.text.len();
        let open = self.dump.map(|dump| (dump.family, self.mid_stack));
        let cut = if one_line { None } else { record_end::find(raw, first_line, open) };
        let Some((end, family)) = cut else { return emit(Part::Record(record, offset)) };
        let line = record.line + count_lines(&raw[..end]);
        let shortened = impala_log::record(&raw[..end], record.line);
        emit(Part::Record(shortened.as_ref().unwrap_or(record), offset));
        self.text(&raw[end..], line, family, emit);
    }

    #[cold]
    fn logged_dump<'block>(
        &mut self,
        record: &Record<'_>,
        (dumped, logger): (&[u8], Logger),
        emit: &mut impl FnMut(Part<'_, 'block>),
    ) {
        let family = Family::Java;
        self.dump = Some(OpenDump { family, records: 0, logger: Some(logger) });
        self.mid_stack = false;
        let mut bytes = dumped.to_vec();
        if record.terminated {
            bytes.push(b'\n');
        }
        let (line, end) = (record.line, record.line + count_lines(&bytes));
        emit(Part::Text(Chunk { line, end, bytes, family: Some(family) }));
    }

    /// Emits `text` up to its first record, and returns the rest with its line number.
    fn text<'block>(
        &mut self,
        text: &'block [u8],
        line: LineNumber,
        mut family: Option<Family>,
        emit: &mut impl FnMut(Part<'_, 'block>),
    ) -> (&'block [u8], LineNumber) {
        let mut lines = lines(text).starting_at(line);
        let (mut start, mut start_line, mut next_line) = (text, line, line);
        loop {
            let rest = lines.rest();
            let line = lines.next().filter(|line| !impala_log::is_anchor(&line.bytes));
            let switch = line.as_ref().and_then(|line| Family::anchored(&line.bytes, family));
            if (line.is_none() || switch.is_some()) && start.len() > rest.len() {
                let bytes = start[..start.len() - rest.len()].to_vec();
                emit(Part::Text(Chunk { line: start_line, end: next_line, bytes, family }));
                (start, start_line) = (rest, next_line);
            }
            family = switch.or(family);
            let Some(line) = line else {
                let opened = family.map(|family| OpenDump { family, records: 0, logger: None });
                self.dump = opened.or(self.dump);
                return (rest, next_line);
            };
            self.mid_stack = !line.bytes.trim_ascii_end().is_empty();
            next_line += 1;
        }
    }

    fn end_dump<'block>(&mut self, emit: &mut impl FnMut(Part<'_, 'block>)) {
        if self.dump.take().is_some() {
            emit(Part::DumpEnded);
        }
    }
}

/// The record that `text` starts with, as a [forgetful](Router::forgetful) router reads it.
pub(crate) fn record_at(text: &[u8], line: LineNumber) -> Option<Record<'_>> {
    record_in(&text[..impala_log::next_boundary(text, 1).unwrap_or(text.len())], line)
}

/// As [`record_at`], if `raw` is known to end where the next record starts.
pub(crate) fn record_in(raw: &[u8], line: LineNumber) -> Option<Record<'_>> {
    let mut found = None;
    Router::default().record(&impala_log::record(raw, line)?, (raw, false), 0, &mut |part| {
        if let Part::Record(record, _) = part {
            found = Some(record.clone());
        }
    });
    found
}

/// Whether `text` starts with a record or a header.
#[inline]
pub(crate) fn starts_entry(text: &[u8]) -> bool {
    lines(text).next().is_some_and(|line| impala_log::is_anchor(&line.bytes))
}

/// Whether `text` has several lines, which only carriage returns part. JSON takes them for spaces.
pub(crate) fn ends_lines_with_cr(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    memchr(b'\n', text).is_none() && memchr_iter(b'\r', text).nth(1).is_some() && text[0] != b'{'
}

pub(crate) fn count_lines(text: &[u8]) -> LineNumber {
    memchr_iter(b'\n', text).count() as LineNumber
}
