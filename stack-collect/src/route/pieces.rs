//! Joins the text between records, in order, into pieces that a parser can read alone.

use super::{Family, count_lines, ends_lines_with_cr};
use crate::limits;
use bstr::ByteSlice;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use thread_model::syntax::{Line, Lines, lines};
use thread_model::{DaemonEvent, LineNumber, Snapshot};

/// Lines that follow each other in a source.
pub(crate) struct Chunk {
    pub(crate) line: LineNumber,
    /// The number of the line after it.
    pub(crate) end: LineNumber,
    pub(crate) bytes: Vec<u8>,
    pub(crate) family: Option<Family>,
}

impl Chunk {
    /// The lines from offset `at` on.
    fn tail(&self, at: usize) -> Self {
        let line = self.line + count_lines(&self.bytes[..at]);
        Self { line, bytes: self.bytes[at..].to_vec(), ..*self }
    }
}

/// Whole snapshots of one family, or text in which no dump was seen.
#[derive(Default)]
pub(crate) struct Piece {
    pub(crate) family: Option<Family>,
    pub(crate) chunks: Vec<Chunk>,
    bytes: usize,
}

impl Piece {
    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        PieceLines { chunks: self.chunks.iter(), current: lines("") }
    }

    pub(crate) fn snapshots<B>(
        &self,
        visit: impl FnMut(Snapshot<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.family.map_or(ControlFlow::Continue(()), |family| family.parse(self.lines(), visit))
    }

    /// The crash banners in it, and the notes of minidumps.
    pub(crate) fn events(&self) -> Vec<DaemonEvent> {
        // Dumps are large and seldom have any.
        if self.family.is_some() && !self.contains(&["*** ", "# A fatal error"]) {
            return Vec::new();
        }
        let runs = self.chunks.chunk_by(|chunk, next| chunk.end == next.line);
        runs.flat_map(|run| {
            let lines = run.iter().flat_map(|chunk| lines(&chunk.bytes));
            let text = bstr::join("\n", lines.map(|line| line.bytes));
            impala_log::events::output_events(&text, run[0].line, None)
        })
        .collect()
    }

    /// Whether it has any of `texts`.
    fn contains(&self, texts: &[&str]) -> bool {
        self.chunks.iter().any(|chunk| texts.iter().any(|text| chunk.bytes.contains_str(text)))
    }

    fn push(&mut self, chunk: Chunk) {
        self.bytes += chunk.bytes.len() + size_of::<Chunk>();
        self.chunks.push(chunk);
    }

    /// A copy of the last lines, as far back as they could open a dump of `family`.
    fn lead_in(&self, family: Family) -> Vec<Chunk> {
        let leads = |raw: &&[u8]| {
            lines(raw)
                .all(|line| line.bytes.trim_ascii().is_empty() || family.recognises(&line.bytes))
        };
        let mut lead = Vec::new();
        for chunk in self.chunks.iter().rev() {
            let len: usize =
                chunk.bytes.lines_with_terminator().rev().take_while(leads).map(<[u8]>::len).sum();
            lead.push(chunk.tail(chunk.bytes.len() - len));
            if len < chunk.bytes.len() {
                break;
            }
        }
        lead.reverse();
        lead
    }
}

/// The lines of several chunks. Unlike `flat_map`, it is compiled into the parser's loop.
struct PieceLines<'piece> {
    chunks: std::slice::Iter<'piece, Chunk>,
    current: Lines<'piece>,
}

impl<'piece> Iterator for PieceLines<'piece> {
    type Item = Line<'piece>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while self.current.rest().is_empty() {
            let chunk = self.chunks.next()?;
            self.current = lines(&chunk.bytes).starting_at(chunk.line);
        }
        self.current.next()
    }
}

/// The pieces of one source.
#[derive(Default)]
pub(crate) struct Pieces {
    open: Piece,
    pub(crate) ready: VecDeque<Piece>,
    remainder: Remainder,
}

/// All the text outside records, each line at its own number, for as long as that is small. A
/// document pasted among dumps is sought here.
#[derive(Default)]
struct Remainder {
    text: Vec<u8>,
    lines: LineNumber,
    too_large: bool,
}

impl Remainder {
    const MAX_BYTES: u64 = 2 << 20;

    fn push(&mut self, chunk: &Chunk) {
        let gap = chunk.line.saturating_sub(self.lines + 1);
        self.too_large |= gap + (self.text.len() + chunk.bytes.len()) as u64 > Self::MAX_BYTES;
        if !self.too_large {
            self.text.resize(self.text.len() + gap as usize, b'\n');
            self.text.extend_from_slice(&chunk.bytes);
            self.lines = chunk.end.saturating_sub(1);
        }
    }
}

/// A piece of this size is worth a job of its own, and is ended at the next snapshot.
const JOB_BYTES: usize = 512 << 10;

impl Pieces {
    /// Whether lines of a dump are held back, whose snapshots are yet to come.
    pub(crate) fn holds_dump(&self) -> bool {
        self.open.family.is_some()
    }

    /// Takes the next chunk, or says why the source cannot be read further.
    pub(crate) fn push(&mut self, mut chunk: Chunk) -> Result<(), String> {
        if chunk.line == 1 && ends_lines_with_cr(&chunk.bytes) {
            return Err("has lines that end with CR alone: convert it with `tr '\\r' '\\n'`".into());
        }
        self.remainder.push(&chunk);
        let after_gap = self.open.chunks.last().is_some_and(|last| last.end != chunk.line);
        match (self.open.family, chunk.family) {
            (None, _) if after_gap => self.end(),
            (Some(old), Some(new)) if old != new => {
                let lead = self.open.lead_in(new);
                self.end();
                lead.into_iter().for_each(|chunk| self.open.push(chunk));
            }
            _ => {}
        }
        self.open.family = chunk.family.or(self.open.family);
        if let Some(family) = self.open.family.filter(|_| self.open.bytes >= JOB_BYTES)
            && let Some(seam) = family.seam(&chunk.bytes)
        {
            let tail = chunk.tail(seam);
            chunk.bytes.truncate(seam);
            self.open.push(Chunk { end: tail.line, ..chunk });
            self.end();
            (self.open.family, chunk) = (Some(family), tail);
        }
        self.open.push(chunk);
        self.check_size()
    }

    fn check_size(&mut self) -> Result<(), String> {
        let Piece { family, chunks, bytes } = &self.open;
        let (Some(first), Some(last)) = (chunks.first(), chunks.last()) else { return Ok(()) };
        let excess = match family {
            Some(_) => limits::excess((*bytes, limits::HELD_BYTES), 0),
            None => limits::excess((*bytes, limits::UNKNOWN_BYTES), last.end - first.line),
        };
        let Some(excess) = excess else { return Ok(()) };
        let what = if family.is_some() { "one dump" } else { "text with no log record or dump" };
        let reason = format!("has {excess} of {what}, from line {}", first.line);
        if !self.holds_dump() {
            self.open = Piece::default();
        }
        Err(reason)
    }

    /// Ends the source, and returns the text in which to look for documents.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        let Remainder { mut text, too_large, .. } = std::mem::take(&mut self.remainder);
        if too_large {
            text.clear();
            if !self.holds_dump() && self.open.chunks.first().is_some_and(|first| first.line == 1) {
                self.open.chunks.iter().for_each(|chunk| text.extend_from_slice(&chunk.bytes));
            }
        }
        self.end();
        text
    }

    /// Ends the open piece.
    pub(crate) fn end(&mut self) {
        let mut piece = std::mem::take(&mut self.open);
        // The Java parser learns any prefix from the banner, but no line behind one is an anchor.
        if piece.family.is_none() && piece.contains(&["Full thread dump"]) {
            piece.family = Some(Family::Java);
        }
        if !piece.chunks.is_empty() {
            self.ready.push_back(piece);
        }
    }
}
