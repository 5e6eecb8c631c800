//! Turns records into JSON on other cores, while the next are read.

use super::JsonLines;
use crate::output::Parsed;
use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use thread_model::Record;

/// A batch of this size is worth a thread.
const BATCH_BYTES: usize = 512 << 10;

/// More threads than this would wait for the one that reads.
const MAX_PENDING: usize = 3;

/// Records, each with the path of its file.
type Batch = Vec<(Arc<str>, Record<'static>)>;

/// Prints records as JSON, in the order in which they come.
pub(super) struct Batches {
    out: JsonLines,
    open: Batch,
    open_bytes: usize,
    pending: VecDeque<Pending>,
}

/// A batch that a thread is at work on.
struct Pending {
    json: JoinHandle<io::Result<Vec<u8>>>,
    /// Memory is freed fastest by the thread that took it.
    _batch: Arc<Batch>,
}

impl Batches {
    pub(super) fn new(out: JsonLines) -> Self {
        Self { out, open: Vec::new(), open_bytes: 0, pending: VecDeque::new() }
    }

    pub(super) fn put(&mut self, file: &str, record: Record<'_>) -> io::Result<()> {
        let file = match self.open.last() {
            Some((last, _)) if **last == *file => Arc::clone(last),
            _ => file.into(),
        };
        self.open_bytes += record.text.len() + size_of::<Record<'_>>();
        self.open.push((file, record.into_owned()));
        if self.open_bytes >= BATCH_BYTES { self.hand_over() } else { Ok(()) }
    }

    /// Prints all that has been put, and gives the output for what follows it.
    pub(super) fn catch_up(&mut self) -> io::Result<&mut JsonLines> {
        self.print_down_to(0)?;
        self.out.put_lines(&json(&self.open, Vec::new())?)?;
        self.open.clear();
        self.open_bytes = 0;
        Ok(&mut self.out)
    }

    fn hand_over(&mut self) -> io::Result<()> {
        let room = self.print_down_to(MAX_PENDING - 1)?;
        let next = Vec::with_capacity(self.open.capacity());
        let batch = Arc::new(std::mem::replace(&mut self.open, next));
        let shared = Arc::clone(&batch);
        self.open_bytes = 0;
        match thread::Builder::new().spawn(move || json(&shared, room)) {
            Ok(json) => self.pending.push_back(Pending { json, _batch: batch }),
            // If no thread can be had, this one does the work.
            Err(_) => {
                self.open = Arc::unwrap_or_clone(batch);
                self.catch_up()?;
            }
        }
        Ok(())
    }

    /// Prints the oldest batches until `count` are left, and returns a buffer to use again.
    fn print_down_to(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut lines = Vec::new();
        for oldest in self.pending.drain(..self.pending.len().saturating_sub(count)) {
            lines = oldest.json.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.out.put_lines(&lines)?;
        }
        Ok(lines)
    }
}

/// The lines of `batch`, written over what `lines` held.
fn json(batch: &Batch, mut lines: Vec<u8>) -> io::Result<Vec<u8>> {
    lines.clear();
    for (file, record) in batch {
        super::json::line(&mut lines, &Parsed::record(file, record))?;
    }
    Ok(lines)
}
