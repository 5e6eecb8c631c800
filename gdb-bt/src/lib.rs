#![doc = include_str!("../README.md")]

mod grammar;
mod locks;
mod printed;
mod reader;
mod roster;
mod sample;
mod session;
mod stack;
mod stop;
mod wrap;

pub use thread_model as model;

use grammar::Kind;
use model::Snapshot;
use model::syntax::{Line, Lines, lines, lossy};
use reader::Reader;
use std::iter::{Fuse, FusedIterator};

/// Reads the snapshots of `input`, lazily. Lines of any other kind may stand anywhere.
pub fn parse<T: AsRef<[u8]> + ?Sized>(input: &T) -> Snapshots<'_, Lines<'_>> {
    parse_lines(lines(input))
}

/// Like [`parse`], over lines picked from a longer input. Their numbers may have gaps.
pub fn parse_lines<'input, I: IntoIterator<Item = Line<'input>>>(
    lines: I,
) -> Snapshots<'input, I::IntoIter> {
    Snapshots { lines: lines.into_iter().fuse(), reader: Reader::default() }
}

/// Whether `line` proves that a backtrace starts or goes on here: a debugger's banner or prompt, a
/// thread header, or a frame in a form that only debuggers print.
#[inline(always)]
pub fn is_anchor(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    grammar::may_be_anchor(line) && reads_as_anchor(line)
}

#[inline(never)]
fn reads_as_anchor(line: &[u8]) -> bool {
    grammar::classify(&lossy(line)).is_anchor()
}

/// Whether `line` has the shape of some line of a backtrace, or of one that leads up to it, such as
/// a date.
pub fn recognises(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line);
    match grammar::classify(&text) {
        Kind::Blank => false,
        Kind::Frame(frame) => frame.parse().is_some(),
        Kind::Other => grammar::is_filler(text.trim_ascii()),
        _ => true,
    }
}

/// The iterator of [`parse`] and [`parse_lines`].
///
/// Damage goes to [`Snapshot::problems`]. A snapshot with no threads is yielded only to carry a
/// problem.
#[derive(Debug)]
pub struct Snapshots<'input, I> {
    lines: Fuse<I>,
    reader: Reader<'input>,
}

impl<'input, I: Iterator<Item = Line<'input>>> Iterator for Snapshots<'input, I> {
    type Item = Snapshot<'input>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(snapshot) = self.reader.take_finished() {
                return Some(snapshot);
            }
            let Some(line) = self.lines.next() else {
                self.reader.finish();
                return self.reader.take_finished();
            };
            self.reader.read(&line);
        }
    }
}

impl<'input, I: Iterator<Item = Line<'input>>> FusedIterator for Snapshots<'input, I> {}
