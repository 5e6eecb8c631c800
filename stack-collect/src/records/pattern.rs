//! Text to find in records.

use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::literal::{ExtractKind, Extractor};

/// Text to find.
#[derive(Debug, Clone)]
pub struct Pattern {
    matcher: Matcher,
    /// The input has one of these wherever a record has the text. Empty if none are known.
    words: Vec<Vec<u8>>,
}

#[derive(Debug, Clone)]
enum Matcher {
    Literal(Box<Finder<'static>>),
    Regex(Regex),
}

/// A regular expression that cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

impl Pattern {
    /// Finds exactly `text`.
    pub fn literal(text: &str) -> Self {
        let matcher = Matcher::Literal(Box::new(Finder::new(text).into_owned()));
        Self { matcher, words: longest_words([text.as_bytes()]) }
    }

    /// Finds a regular expression in the syntax of the `regex` crate. `^` and `$` match at the ends
    /// of each line of a record.
    ///
    /// # Errors
    ///
    /// If the expression is malformed or too large.
    pub fn regex(pattern: &str) -> Result<Self, PatternError> {
        let regex = RegexBuilder::new(pattern).multi_line(true).build();
        let matcher = Matcher::Regex(regex.map_err(|error| PatternError(error.to_string()))?);
        let tree = ParserBuilder::new().utf8(false).build().parse(pattern).ok();
        let words = [ExtractKind::Prefix, ExtractKind::Suffix].into_iter().filter_map(|end| {
            let ends = Extractor::new().kind(end).extract(tree.as_ref()?);
            Some(longest_words(ends.literals()?.iter().map(|literal| literal.as_bytes())))
        });
        let words = words.max_by_key(|words| words.iter().map(Vec::len).min());
        Ok(Self { matcher, words: words.unwrap_or_default() })
    }

    pub(super) fn is_in(&self, text: &[u8]) -> bool {
        match &self.matcher {
            Matcher::Literal(finder) => finder.find(text).is_some(),
            Matcher::Regex(regex) => regex.is_match(text),
        }
    }

    pub(super) fn words(&self) -> &[Vec<u8>] {
        &self.words
    }
}

/// The longest word of each text, if each has one. White space may be other bytes in the input
/// than in the record.
fn longest_words<'text>(texts: impl IntoIterator<Item = &'text [u8]>) -> Vec<Vec<u8>> {
    let longest = |text: &[u8]| {
        let word = text.split(u8::is_ascii_whitespace).max_by_key(|word| word.len())?;
        (!word.is_empty()).then(|| word.to_vec())
    };
    texts.into_iter().map(longest).collect::<Option<_>>().unwrap_or_default()
}
