//! A text to find in statements.

use crate::sweep::KEY_BYTES;
use impala_log::{next_boundary, previous_boundary};
use regex::{Regex, RegexBuilder, bytes};
use thread_model::Step;

/// Any white space stands for any other, since statements are shown on one line.
pub(super) struct Sql<'a> {
    text: &'a str,
    /// Find it in the case given, and in any. A text of many kilobytes is too large for them.
    patterns: Option<(Regex, Regex)>,
    /// Its start, which is enough to tell it from most others.
    start: &'a str,
    /// Finds that start as a file may have it, and colour codes, which may hide it.
    in_file: Option<bytes::Regex>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    OtherCase,
    Exact,
}

const START_CHARS: usize = 100;

/// White space in a file. A log collector may have put a prefix on the next line.
const GAP_IN_FILE: &str = r"(?:\s|\n(?-u:[^\n])*)+";

/// A pattern for `text` with `gap` for each run of white space.
fn spaced(text: &str, gap: &str) -> String {
    let words: Vec<_> = text.split(char::is_whitespace).map(regex::escape).collect();
    let last = words.len() - 1;
    let kept =
        words.iter().enumerate().filter(|(nth, word)| !word.is_empty() || [0, last].contains(nth));
    kept.map(|(_, word)| word.as_str()).collect::<Vec<_>>().join(gap)
}

impl<'a> Sql<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        // A statement that was shown cut short ends so.
        let text = text.strip_suffix('…').unwrap_or(text);
        let build = |any_case| {
            RegexBuilder::new(&spaced(text, r"\s+")).case_insensitive(any_case).build().ok()
        };
        let start =
            text.char_indices().nth(START_CHARS).map_or(text, |(end, _)| &text[..end]).trim();
        let in_file = format!(r"{}|\x1b", spaced(start, GAP_IN_FILE));
        let in_file = bytes::RegexBuilder::new(&in_file).case_insensitive(true).build().ok();
        Self { text, patterns: build(false).zip(build(true)), start, in_file }
    }

    #[inline]
    pub(super) fn likeness(&self, step: &Step) -> Option<Likeness> {
        let (Step::Analyzing { sql, .. } | Step::Executing(sql)) = step else { return None };
        match &self.patterns {
            Some((_, any_case)) if !any_case.is_match(sql) => None,
            Some((exact, _)) if !exact.is_match(sql) => Some(Likeness::OtherCase),
            Some(_) => Some(Likeness::Exact),
            None => sql.contains(self.text).then_some(Likeness::Exact),
        }
    }

    /// Whether the record at `offset` in `block` may hold it, and where that record ends.
    #[inline]
    pub(super) fn may_be_at(&self, block: &[u8], offset: usize) -> (bool, usize) {
        let start = previous_boundary(block, offset).unwrap_or(0);
        let end = next_boundary(block, offset + 1).unwrap_or(block.len());
        (self.in_file.as_ref().is_none_or(|regex| regex.is_match(&block[start..end])), end)
    }

    /// Pieces of which a file holds each, in some case, if it holds the text.
    pub(super) fn clues(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let pieces = self.start.as_bytes().windows(KEY_BYTES);
        pieces.filter(|piece| piece.iter().all(u8::is_ascii_graphic))
    }
}
