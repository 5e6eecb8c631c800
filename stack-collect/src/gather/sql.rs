//! A text to find in statements.

use crate::sweep::KEY_BYTES;
use regex::{Regex, RegexBuilder, bytes};
use thread_model::Step;

pub(super) struct Sql<'a> {
    text: &'a str,
    /// Finds it in any case. A text of many kilobytes is too large for that.
    any_case: Option<Regex>,
    /// Its longest line, since line endings may be other bytes in the file than in the statement.
    line: &'a str,
    /// Finds that line as a file may have it.
    in_file: Option<bytes::Regex>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    OtherCase,
    Exact,
}

/// Enough of a line to tell it from others.
const LINE_CHARS: usize = 100;

impl<'a> Sql<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let any_case = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().ok();
        let line = text.lines().map(str::trim).max_by_key(|line| line.len()).unwrap_or_default();
        let line = line.char_indices().nth(LINE_CHARS).map_or(line, |(end, _)| &line[..end]);
        let pattern = regex::escape(line).replace(' ', "[ \u{a0}]");
        let in_file = bytes::RegexBuilder::new(&pattern).case_insensitive(true).build().ok();
        Self { text, any_case, line, in_file }
    }

    #[inline]
    pub(super) fn likeness(&self, step: &Step) -> Option<Likeness> {
        let (Step::Analyzing { sql, .. } | Step::Executing(sql)) = step else { return None };
        let alike = match &self.any_case {
            Some(any_case) if !any_case.is_match(sql) => return None,
            any_case => any_case.as_ref().map(|_| Likeness::OtherCase),
        };
        sql.contains(self.text).then_some(Likeness::Exact).or(alike)
    }

    /// Whether a statement in these bytes of a file may hold it.
    #[inline]
    pub(super) fn may_be_in(&self, bytes: &[u8]) -> bool {
        self.in_file.as_ref().is_none_or(|regex| regex.is_match(bytes))
    }

    /// Whether it may be around one of its [clues](Self::clues) at `offset`.
    pub(super) fn may_be_at(&self, bytes: &[u8], offset: usize) -> bool {
        // A letter may be longer in another case.
        let reach = 3 * self.line.len();
        self.may_be_in(&bytes[offset.saturating_sub(reach)..bytes.len().min(offset + reach)])
    }

    /// Pieces of which a file holds each, in some case, if it holds the text.
    pub(super) fn clues(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let pieces = self.line.as_bytes().windows(KEY_BYTES);
        pieces.filter(|piece| piece.iter().all(u8::is_ascii_graphic))
    }
}
