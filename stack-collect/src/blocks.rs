//! Cuts text into blocks that can be read apart.
//!
//! A block ends at the end of a line, and never inside a log record unless that record passes
//! [`limits::RECORD_BYTES`]. So no record depends on where the cuts fall.

use crate::limits;
use crate::source::{Stored, Text, damaged};
use impala_log::{next_boundary, previous_boundary};
use memchr::memrchr;
use std::cell::Cell;
use std::io::Read;
use std::sync::Arc;

/// Whole lines of one source.
pub(crate) struct Block<'a> {
    /// Where it starts in the text.
    pub(crate) offset: u64,
    pub(crate) len: usize,
    data: Data<'a>,
}

enum Data<'a> {
    /// Left for the thread that scans it to read, which puts it in that core's cache.
    Unread(Stored<'a>),
    Read(Arc<Vec<u8>>),
}

const CACHE_LINE: usize = 64;

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl<'a> Block<'a> {
    pub(crate) fn unread(stored: Stored<'a>, offset: u64, len: usize) -> Self {
        Self { offset, len, data: Data::Unread(stored) }
    }

    pub(crate) fn read(offset: u64, bytes: Arc<Vec<u8>>) -> Self {
        Self { offset, len: bytes.len(), data: Data::Read(bytes) }
    }

    /// Its bytes, if they are in memory.
    pub(crate) fn held(&self) -> Option<Arc<Vec<u8>>> {
        if let Data::Read(bytes) = &self.data { Some(Arc::clone(bytes)) } else { None }
    }

    /// What `scan` makes of the block's bytes, or why they cannot be had.
    pub(crate) fn with_bytes<R>(&self, scan: impl FnOnce(&[u8]) -> R) -> Result<R, String> {
        match &self.data {
            Data::Read(bytes) => Ok(scan(bytes)),
            Data::Unread(stored) => {
                let mut buffer = BUFFER.take();
                buffer.resize(buffer.len().max(self.len + CACHE_LINE), 0);
                // A sweep is slower if its steps straddle cache lines.
                let start = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE;
                let bytes = &mut buffer[start..start + self.len];
                let result = stored.read_exact_at(bytes, self.offset).map(|()| scan(bytes));
                BUFFER.set(buffer);
                result.map_err(|error| damaged(&error))
            }
        }
    }
}

/// The blocks of a text. An `Err` says why the text broke off, and is the last item.
pub(crate) struct Blocks<'a> {
    text: Text<'a>,
    size: usize,
    offset: u64,
    /// What a stream has given beyond the last cut.
    ahead: Vec<u8>,
    /// Set once the text has no more to give.
    ended: bool,
    failure: Option<String>,
}

/// How far past a block's nominal end the start of a record is sought before the block is read.
const PROBE_BYTES: usize = 2048;

impl<'a> Blocks<'a> {
    pub(crate) fn new(text: Text<'a>, size: usize) -> Self {
        let size = size.clamp(1, limits::LINE_BYTES / 2);
        Self { text, size, offset: 0, ahead: Vec::new(), ended: false, failure: None }
    }

    /// How much of the text the blocks so far hold.
    pub(crate) fn offset(&self) -> u64 {
        self.offset
    }

    /// The next block of a stored text, if a small read shows where it ends.
    fn probe(&self) -> Option<Block<'a>> {
        let Text::Stored(stored) = &self.text else { return None };
        let mut buffer = [0; PROBE_BYTES];
        stored.read_exact_at(&mut buffer, self.offset + self.size as u64 - 1).ok()?;
        let len = self.size - 1 + next_boundary(whole_lines(&buffer), 1)?;
        Some(Block::unread(stored.clone(), self.offset, len))
    }

    /// Reads until `bytes`, which start at `self.offset`, are `len` long or the text ends.
    fn fill(&mut self, bytes: &mut Vec<u8>, len: usize) {
        let wanted = len.saturating_sub(bytes.len());
        let result = match &mut self.text {
            Text::Stream(reader) => {
                bytes.reserve_exact(wanted);
                reader.take(wanted as u64).read_to_end(bytes)
            }
            Text::Stored(stored) => {
                let (held, at) = (bytes.len(), self.offset + bytes.len() as u64);
                let count = stored.len().saturating_sub(at).min(wanted as u64) as usize;
                bytes.resize(held + count, 0);
                let result = stored.read_exact_at(&mut bytes[held..], at);
                result.map(|()| count).inspect_err(|_| bytes.truncate(held))
            }
        };
        self.ended = !matches!(result, Ok(count) if count == wanted);
        self.failure = result.err().map(|error| damaged(&error));
    }

    fn read(&mut self) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.ahead);
        let mut len = (bytes.len() + self.size).min(limits::LINE_BYTES);
        loop {
            self.fill(&mut bytes, len);
            if self.ended {
                return bytes;
            }
            let lines = whole_lines(&bytes);
            let full = len == limits::LINE_BYTES;
            let cut = match lines.len().checked_sub(1).map(|last| previous_boundary(lines, last)) {
                Some(Some(start @ 1..)) => start,
                // One record, or one line, fills all that has been read.
                Some(Some(0)) | None if !full => {
                    len = (len * 2).min(limits::LINE_BYTES);
                    continue;
                }
                Some(_) => lines.len(),
                None => {
                    let limit = limits::mebibytes(limits::LINE_BYTES);
                    self.ended = true;
                    self.failure = Some(format!("has a line longer than the limit of {limit}"));
                    return Vec::new();
                }
            };
            if matches!(self.text, Text::Stream(_)) {
                self.ahead = bytes[cut..].to_vec();
            }
            bytes.truncate(cut);
            return bytes;
        }
    }
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Result<Block<'a>, String>;

    fn next(&mut self) -> Option<Self::Item> {
        if !self.ended {
            let block =
                self.probe().unwrap_or_else(|| Block::read(self.offset, self.read().into()));
            self.offset += block.len as u64;
            if block.len > 0 {
                return Some(Ok(block));
            }
        }
        self.failure.take().map(Err)
    }
}

pub(crate) fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..memrchr(b'\n', bytes).map_or(0, |end| end + 1)]
}
