//! Which records are wanted.

use super::Pattern;
use thread_model::{QueryId, Record, Severity, Timestamp, Writer};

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

impl Filter {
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

pub(super) fn number(writer: &Writer) -> Option<u64> {
    match writer {
        Writer::Tid(tid) => Some(tid.0),
        Writer::Handle(address) => Some(address.0),
        Writer::Name(_) => None,
    }
}
