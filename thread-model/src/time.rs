//! Wall-clock times as logs and dumps print them.

use crate::digits::{self, Spelled};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};
use std::fmt;
use std::str::FromStr;
use std::time::Duration;
use winnow::Parser;
use winnow::ascii::digit1;
use winnow::combinator::{alt, opt, preceded, terminated};
use winnow::token::{one_of, take_while};

/// A reading of some host's clock. It has no zone, and may have no year.
///
/// The derived order is right among times that all have a year, or all lack one within a year.
/// [`Timestamp::micros_since`] compares any two.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    year: Option<u16>,
    month: u8,
    day: u8,
    micros_of_day: u64,
}

/// Stands in for an unknown year, so that 29 February is a date.
const LEAP_YEAR: u16 = 2000;
const MICROS_IN_DAY: u64 = 86_400_000_000;

impl Timestamp {
    /// Returns `None` for a date or time of day that does not exist.
    pub fn new(year: Option<u16>, month: u8, day: u8, time_of_day: Duration) -> Option<Self> {
        NaiveDate::from_ymd_opt(year.unwrap_or(LEAP_YEAR).into(), month.into(), day.into())?;
        let micros_of_day = u64::try_from(time_of_day.as_micros()).ok()?;
        // One second more allows for a leap second.
        (micros_of_day < MICROS_IN_DAY + 1_000_000).then_some(Self {
            year,
            month,
            day,
            micros_of_day,
        })
    }

    /// The time in UTC that long after the Unix epoch.
    pub fn from_unix(since_epoch: Duration) -> Option<Self> {
        let micros = i64::try_from(since_epoch.as_micros()).ok()?;
        Self::from_civil(DateTime::from_timestamp_micros(micros)?.naive_utc())
    }

    /// The year, if the input gave one.
    pub fn year(self) -> Option<u16> {
        self.year
    }

    /// The month, from 1.
    pub fn month(self) -> u8 {
        self.month
    }

    /// The day of the month, from 1.
    pub fn day(self) -> u8 {
        self.day
    }

    /// The time since midnight.
    pub fn time_of_day(self) -> Duration {
        Duration::from_micros(self.micros_of_day)
    }

    /// This time in the year that brings it closest to `other`. It stays as it is if it has a year
    /// or `other` has none.
    pub fn near(self, other: Self) -> Self {
        let (None, Some(year)) = (self.year, other.year) else { return self };
        let nearest = match i16::from(self.month) - i16::from(other.month) {
            7.. => year.saturating_sub(1),
            ..=-7 => year.saturating_add(1),
            _ => year,
        };
        Self::new(Some(nearest), self.month, self.day, self.time_of_day()).unwrap_or(self)
    }

    /// How long after `earlier` this is; negative if it is before. A missing year is taken to be
    /// the one that brings the two closest.
    pub fn micros_since(self, earlier: Self) -> i64 {
        let mut earlier = earlier.near(self);
        if earlier.year.is_none() {
            let leap_day = [self, earlier].iter().any(|time| (time.month, time.day) == (2, 29));
            earlier.year = Some(if leap_day { LEAP_YEAR } else { LEAP_YEAR + 2 });
        }
        (self.near(earlier).civil() - earlier.civil()).num_microseconds().unwrap_or(i64::MAX)
    }

    /// How long after `earlier` this is, or `None` if it is before.
    pub fn since(self, earlier: Self) -> Option<Duration> {
        u64::try_from(self.micros_since(earlier)).ok().map(Duration::from_micros)
    }

    /// This time moved forward, or back for a negative number.
    pub fn plus_micros(self, micros: i64) -> Option<Self> {
        let moved =
            Self::from_civil(self.civil().checked_add_signed(TimeDelta::microseconds(micros))?)?;
        Some(Self { year: self.year.and(moved.year), ..moved })
    }

    fn civil(self) -> NaiveDateTime {
        let year = self.year.unwrap_or(LEAP_YEAR).into();
        let date =
            NaiveDate::from_ymd_opt(year, self.month.into(), self.day.into()).unwrap_or_default();
        date.and_time(NaiveTime::MIN) + TimeDelta::microseconds(self.micros_of_day as i64)
    }

    fn from_civil(time: NaiveDateTime) -> Option<Self> {
        let time_of_day = Duration::new(time.num_seconds_from_midnight().into(), time.nanosecond());
        Self::new(
            Some(time.year().try_into().ok()?),
            time.month() as u8,
            time.day() as u8,
            time_of_day,
        )
    }
}

/// ISO 8601: `2027-01-02T12:09:15.359251`, or `--01-02T12:09:15.359251` with no year.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spelled(|text| f.write_str(text))
    }
}

impl Spelled for Timestamp {
    fn spelled<R>(&self, take: impl FnOnce(&str) -> R) -> R {
        let seconds = (self.micros_of_day / 1_000_000) as u32;
        let mut text = *b"00000-00-00T00:00:00.000000";
        digits::decimal(&mut text[..5], self.year.unwrap_or_default().into());
        digits::decimal(&mut text[6..8], self.month.into());
        digits::decimal(&mut text[9..11], self.day.into());
        digits::decimal(&mut text[12..14], seconds / 3600);
        digits::decimal(&mut text[15..17], seconds / 60 % 60);
        digits::decimal(&mut text[18..20], seconds % 60);
        digits::decimal(&mut text[21..], (self.micros_of_day % 1_000_000) as u32);
        let start = match self.year {
            Some(year) => usize::from(year < 10_000),
            None => {
                text[4] = b'-';
                4
            }
        };
        take(digits::text(&text[start..]))
    }
}

/// Reads what `Display` writes and the usual spellings of it: `/` in the date, a space for the `T`,
/// a comma before the fraction, a closing `Z`, and any of the year, fraction, seconds or time left out.
impl FromStr for Timestamp {
    type Err = ParseTimestampError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        timestamp.parse(text).ok().flatten().ok_or(ParseTimestampError)
    }
}

fn timestamp(input: &mut &str) -> winnow::Result<Option<Timestamp>> {
    let separator = || one_of(['-', '/']);
    let pair = || take_while(1..=2, '0'..='9').parse_to::<u8>();
    let full_year = terminated(take_while(4, '0'..='9').parse_to(), separator());
    let year = alt((full_year.map(Some), opt("--").value(None))).parse_next(input)?;
    let (month, _, day) = (pair(), separator(), pair()).parse_next(input)?;
    let seconds = opt(preceded(':', pair().verify(|second| *second <= 60)));
    let fraction = opt(preceded(one_of(['.', ',']), digit1));
    let minute = pair().verify(|minute| *minute < 60);
    let clock = (one_of(['T', ' ']), pair(), ':', minute, seconds, fraction, opt('Z'));
    let time_of_day =
        opt(clock).parse_next(input)?.map(|(_, hour, _, minute, second, fraction, _)| {
            let digits = fraction.unwrap_or("").bytes().chain(std::iter::repeat(b'0')).take(6);
            let micros = digits.fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
            let minutes = u64::from(hour) * 60 + u64::from(minute);
            Duration::new(minutes * 60 + u64::from(second.unwrap_or(0)), micros * 1000)
        });
    Ok(Timestamp::new(year, month, day, time_of_day.unwrap_or_default()))
}

/// The text is not a date and time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ParseTimestampError;

impl fmt::Display for ParseTimestampError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected a time like `2027-01-02 12:09:15` or `01-02 12:09`")
    }
}

impl std::error::Error for ParseTimestampError {}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str) -> Timestamp {
        text.parse().unwrap()
    }

    #[test]
    fn spellings_agree() {
        assert_eq!(at("2024/03/05 10:11:12,345").to_string(), "2024-03-05T10:11:12.345000");
        assert_eq!(at("0033-03-05").to_string(), "0033-03-05T00:00:00.000000");
        let far = Timestamp::new(Some(12_345), 12, 31, Duration::from_secs(86_399)).unwrap();
        assert_eq!(far.to_string(), "12345-12-31T23:59:59.000000");
        assert_eq!(at("02-29 10:11").to_string(), "--02-29T10:11:00.000000");
        assert_eq!(at("--02-29T10:11:00.000000"), at("02-29 10:11"));
        assert!("2023-02-29 10:11".parse::<Timestamp>().is_err());
    }

    #[test]
    fn a_missing_year_is_the_nearest() {
        assert_eq!(at("01-01 00:00:30").micros_since(at("2022-12-31 23:59:00")), 90_000_000);
        assert_eq!(at("01-01 00:00:30").micros_since(at("12-31 23:59:00")), 90_000_000);
        assert_eq!(at("12-31 23:59:00").micros_since(at("2023-01-01 00:00:30")), -90_000_000);
        assert_eq!(at("03-01 00:00").since(at("02-28 23:59")), Some(Duration::from_secs(60)));
    }

    #[test]
    fn unix_time_is_utc() {
        assert_eq!(
            Timestamp::from_unix(Duration::from_secs(1_798_891_758)),
            Some(at("2027-01-02 12:09:18"))
        );
    }
}
