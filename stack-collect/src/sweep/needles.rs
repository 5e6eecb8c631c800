//! Finds records by bytes that they hold, and parses no others.

use super::{count_lines, record_at};
use aho_corasick::packed::Searcher;
use impala_log::{next_boundary, previous_boundary};
use memchr::memmem::Finder;
use thread_model::{LineNumber, Record};

/// Texts to search for at once.
pub(crate) enum Needles {
    /// A search for one is twice as fast.
    One(Box<Finder<'static>>),
    Several(Searcher),
}

impl Needles {
    /// `None` if there is no needle or too many, or the processor lacks the means to seek several.
    /// None of them may be empty.
    pub(crate) fn new(needles: &[impl AsRef<[u8]>]) -> Option<Self> {
        match needles {
            [one] => Some(Self::One(Box::new(Finder::new(one).into_owned()))),
            _ => Searcher::new(needles).map(Self::Several),
        }
    }

    fn find(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::One(finder) => finder.find(text),
            Self::Several(searcher) => searcher.find(text).map(|hit| hit.start()),
        }
    }

    /// Shows `visit` the records of `block` that hold a needle, as [`record_at`] reads them. Returns
    /// the text after the last of them, and the number of its first line.
    pub(crate) fn records<'block>(
        &self,
        block: &'block [u8],
        mut line: LineNumber,
        mut visit: impl FnMut(Record<'block>),
    ) -> (&'block [u8], LineNumber) {
        let mut rest = block;
        while let Some(hit) = self.find(rest) {
            let start = previous_boundary(rest, hit).unwrap_or(0);
            let end = next_boundary(rest, hit + 1).unwrap_or(rest.len());
            line += count_lines(&rest[..start]);
            record_at(&rest[start..end], line).into_iter().for_each(&mut visit);
            line += count_lines(&rest[start..end]);
            rest = &rest[end..];
        }
        (rest, line)
    }
}
