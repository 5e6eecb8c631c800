//! Records with their years.

use crate::{Entries, Entry, Header, Years, entries};
use thread_model::{LineNumber, LogFormat, Prefix, Problem, ProblemKind, Record, Stamp};

/// Reads the records of `input`, lazily. A record that prints no year gets it from the header.
pub fn parse<T: AsRef<[u8]> + ?Sized>(input: &T) -> Records<'_> {
    Records { entries: entries(input), years: Years::default(), header: None, today: None }
}

/// The record that `input` starts with, given the number of its first line. It runs to the next
/// [anchor](crate::is_anchor) or to the end of `input`.
#[inline]
pub fn record(input: &[u8], line: LineNumber) -> Option<Record<'_>> {
    entries(input).starting_at(line).record()
}

/// The iterator of [`parse`].
#[derive(Debug, Clone)]
pub struct Records<'input> {
    entries: Entries<'input>,
    years: Years,
    header: Option<Box<Header>>,
    /// The last stamp that was settled, so that this is done once a day and not once a record.
    today: Option<Stamp>,
}

impl Records<'_> {
    /// Numbers the first line `number`, for input that is a piece of something longer.
    pub fn starting_at(self, number: LineNumber) -> Self {
        Self { entries: self.entries.starting_at(number), ..self }
    }

    /// Takes the year from `years` until a header or a record gives one.
    pub fn with_years(self, years: Years) -> Self {
        Self { years, today: None, ..self }
    }

    /// The years as they stand after the records read so far.
    pub fn years(&self) -> Years {
        self.years
    }

    /// The last header that was passed.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_deref()
    }

    /// Passes over headers and text, and returns the year of the next record.
    #[inline]
    fn next_year(&mut self) -> Option<[u8; 4]> {
        loop {
            if let Some(Prefix { stamp, .. }) = self.entries.prefix() {
                let same_year =
                    |today: &Stamp| [Stamp::ZERO.year, today.year].contains(&stamp.year);
                if !self
                    .today
                    .as_ref()
                    .is_some_and(|today| today.day == stamp.day && same_year(today))
                {
                    self.today = settle(*stamp, &mut self.years);
                }
                return Some(self.today.map_or(stamp.year, |today| today.year));
            }
            if let Entry::Header(header) = self.entries.unprefixed()? {
                if let Some(created) = header.created {
                    self.years.settle(created);
                }
                (self.header, self.today) = (Some(header), None);
            }
        }
    }
}

#[cold]
fn settle(stamp: Stamp, years: &mut Years) -> Option<Stamp> {
    let year = years.settle(stamp.time()?).year().unwrap_or(0);
    Some(Stamp { year: [1000, 100, 10, 1].map(|unit| b'0' + (year / unit % 10) as u8), ..stamp })
}

impl<'input> Iterator for Records<'input> {
    type Item = Record<'input>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let year = self.next_year()?;
        let mut record = self.entries.record()?;
        record.prefix.stamp.year = year;
        Some(record)
    }
}

/// A shorter record is [cut short](truncation) only by the end of the input.
pub const MIN_CUT_BYTES: usize = 14_990;

/// Says so if `record` may be cut short. Neither the end of a file nor glog's limit leaves a mark.
#[inline]
pub fn truncation(record: &Record<'_>) -> Option<Problem> {
    // glog stops at 29,998 bytes, before Impala adds its tag; Abseil just short of 15,000.
    let full = matches!(record.message_end, 29_990..=30_040 | MIN_CUT_BYTES..=15_000);
    let message = match (record.terminated, full && record.format() == LogFormat::Glog) {
        (false, _) => "the input ends inside this record",
        (true, true) => "this record fills the logger's buffer, so its end may be missing",
        (true, false) => return None,
    };
    Some(Problem::new(record.line, ProblemKind::Truncated, message))
}
