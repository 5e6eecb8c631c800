//! Which records are wanted.

use crate::sweep::{Hit, Needles};
use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use thread_model::{QueryId, Record, Severity, ThreadField, Timestamp, Writer};

/// A choice of records: those that meet every condition that is set.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// The thread that wrote them. A number is compared with the thread field, whatever that counts.
    pub thread: Option<Writer>,
    /// The query that they are about. An instance id stands for its query.
    pub query: Option<QueryId>,
    /// The least severity.
    pub severity: Option<Severity>,
    /// The earliest time. With no year, it is taken in the year nearest to each record.
    pub since: Option<Timestamp>,
    /// The latest time.
    pub until: Option<Timestamp>,
    /// Text to find anywhere in them, the prefix included.
    pub text: Option<Pattern>,
}

/// Text to find.
#[derive(Debug, Clone)]
pub struct Pattern(Matcher);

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
        Self(Matcher::Literal(Box::new(Finder::new(text).into_owned())))
    }

    /// Finds a regular expression in the syntax of the `regex` crate. `^` and `$` match at the ends
    /// of each line of a record.
    ///
    /// # Errors
    ///
    /// If the expression is malformed or too large.
    pub fn regex(pattern: &str) -> Result<Self, PatternError> {
        // A literal can be sought in the bytes before any record is parsed.
        if regex::escape(pattern) == pattern {
            return Ok(Self::literal(pattern));
        }
        let regex = RegexBuilder::new(pattern).multi_line(true).build();
        regex.map(|regex| Self(Matcher::Regex(regex))).map_err(|e| PatternError(e.to_string()))
    }

    fn is_in(&self, text: &[u8]) -> bool {
        match &self.0 {
            Matcher::Literal(finder) => finder.find(text).is_some(),
            Matcher::Regex(regex) => regex.is_match(text),
        }
    }
}

/// What finds the records that a filter may admit.
pub(super) struct FilterNeedles {
    usual: Option<Needles>,
    /// For a log that prints its threads in hex.
    hex: Option<Needles>,
    /// Whether the needle is a thread's number.
    is_number: bool,
}

/// The start of a header, which may give the records after it another year.
const HEADER: &[u8] = b"Log file c";

impl FilterNeedles {
    pub(super) fn of(&self, field: ThreadField) -> Option<&Needles> {
        if field == ThreadField::Hex { self.hex.as_ref() } else { self.usual.as_ref() }
    }

    pub(super) fn is_header(hit: Hit) -> bool {
        hit.needle == 1
    }

    /// Whether the record of this hit may be wanted.
    pub(super) fn counts(&self, hit: Hit, field: ThreadField) -> bool {
        !Self::is_header(hit) && (hit.alone || !self.is_number || field == ThreadField::Hex)
    }
}

impl Filter {
    pub(super) fn needles(&self) -> FilterNeedles {
        let needles = |field| Some(Needles::two(&self.needle(field)?, HEADER));
        let is_number = self.query.is_none() && self.thread.as_ref().and_then(number).is_some();
        FilterNeedles {
            usual: needles(ThreadField::Decimal),
            hex: needles(ThreadField::Hex),
            is_number,
        }
    }

    /// Bytes that every wanted record holds, in a log with this kind of thread field.
    fn needle(&self, field: ThreadField) -> Option<Vec<u8>> {
        let query = self.query.map(|id| format!("{:x}:", id.hi));
        let thread = self.thread.as_ref().map(|thread| match (thread, field) {
            (Writer::Name(name), _) => name.to_string(),
            (_, ThreadField::Hex) => String::new(),
            (_, _) => number(thread).unwrap_or_default().to_string(),
        });
        // White space may be other bytes in the file than in the record.
        let word = self.text.as_ref().and_then(|text| match &text.0 {
            Matcher::Literal(finder) => {
                finder.needle().split(u8::is_ascii_whitespace).max_by_key(|word| word.len())
            }
            Matcher::Regex(_) => None,
        });
        let thread = thread.filter(|thread| !thread.is_empty());
        let needle = query.or(thread).map(String::into_bytes).or(word.map(<[u8]>::to_vec));
        needle.filter(|needle| !needle.is_empty())
    }

    /// Whether `record` is wanted, as far as can be told without its year.
    #[inline]
    pub(super) fn may_admit(&self, record: &Record<'_>) -> bool {
        let about = |id: QueryId| {
            impala_log::events::query_id(record).is_some_and(|found| found.query() == id.query())
        };
        self.severity.is_none_or(|least| record.severity() >= least)
            && self.thread.as_ref().is_none_or(|thread| match number(thread) {
                Some(number) => record.thread_number() == Some(number),
                None => record.writer().as_ref() == Some(thread),
            })
            && self.query.is_none_or(about)
            && self.in_period(record, false)
            && self.text.as_ref().is_none_or(|text| text.is_in(&record.text))
    }

    /// Whether `record` is within `since` and `until`. Unless its year is `settled`, a bound that
    /// depends on the year lets it through.
    #[inline]
    pub(super) fn in_period(&self, record: &Record<'_>, settled: bool) -> bool {
        let within = |bound: Option<Timestamp>, holds: fn(&Timestamp, &Timestamp) -> bool| {
            bound.is_none_or(|bound| {
                record.time().is_some_and(|time| match (time.year(), bound.year()) {
                    (None, Some(_)) if !settled => true,
                    // They are nearest with New Year between them, which turns their order round.
                    (None, None) if time.month().abs_diff(bound.month()) > 6 => {
                        holds(&bound, &time)
                    }
                    _ => holds(&time.near(bound), &bound.near(time)),
                })
            })
        };
        within(self.since, Timestamp::ge) && within(self.until, Timestamp::le)
    }
}

fn number(writer: &Writer) -> Option<u64> {
    match writer {
        Writer::Tid(tid) => Some(tid.0),
        Writer::Handle(address) => Some(address.0),
        Writer::Name(_) => None,
    }
}
