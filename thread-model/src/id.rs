//! One type for each kind of number that names something.

use crate::digits::{self, Spelled};
use std::fmt;
use std::str::FromStr;

/// A line's position in its input, counted from 1.
pub type LineNumber = u64;

macro_rules! decimal_id {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

decimal_id! {
    /// The operating system's id of a thread: glog's thread field, jstack's `nid`, gdb's `LWP`.
    Tid(u64)
}
decimal_id! {
    /// The operating system's id of a process.
    Pid(u32)
}
decimal_id! {
    /// Java's `Thread.getId()`: the `#43` of a jstack header. It means nothing outside its JVM.
    JavaId(u64)
}
decimal_id! {
    /// A format's own number for a thread, as in `Thread 283`. It means nothing outside its dump.
    Ordinal(u32)
}

impl Tid {
    /// Whether Linux could have given out this id; it stops at `PID_MAX_LIMIT`.
    pub fn is_plausible(self) -> bool {
        (1..4_194_304).contains(&self.0)
    }
}

/// Linux gives a process's first thread the id of the process.
impl From<Pid> for Tid {
    fn from(pid: Pid) -> Self {
        Self(pid.0.into())
    }
}

/// Reads `20747` or `0x510b`.
impl FromStr for Tid {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        number.map(Self).map_err(|_| ParseIdError("a thread id like 20747 or 0x510b"))
    }
}

/// An address in a process's memory. It is shown and serialised in hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spelled(|text| f.write_str(text))
    }
}

impl Spelled for Address {
    fn spelled<R>(&self, take: impl FnOnce(&str) -> R) -> R {
        let (mut text, start) = ([0; 18], (self.0 | 1).leading_zeros() as usize / 4);
        text[2..].copy_from_slice(&digits::hex(self.0));
        text[start..start + 2].copy_from_slice(b"0x");
        take(digits::text(&text[start..]))
    }
}

/// The id of an Impala query or of one of its fragment instances: `hi:lo` in hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QueryId {
    /// The half before the colon.
    pub hi: u64,
    /// The half after the colon. Its low 32 bits number a fragment instance, and are zero for a query.
    pub lo: u64,
}

impl QueryId {
    /// The id that `bytes` starts with, with or without its leading zeros, and what follows it.
    #[inline(always)]
    pub fn from_prefix(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (hi, rest) = hex_half(bytes)?;
        let (lo, rest) = hex_half(rest.strip_prefix(b":")?)?;
        Some((Self { hi, lo }, rest))
    }

    /// The id of the query that this instance belongs to; for a query, itself.
    pub fn query(self) -> Self {
        Self { hi: self.hi, lo: self.lo & !0xffff_ffff }
    }

    /// The number of the fragment instance within its query.
    pub fn instance(self) -> u32 {
        self.lo as u32
    }
}

/// Reads 1 to 16 hex digits. Every record of a busy log has an id, so this takes all the digits at
/// once, with no branch for a random one to mispredict.
#[inline(always)]
fn hex_half(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut text = [0; 16];
    match bytes.first_chunk() {
        Some(chunk) => text = *chunk,
        None => text[..bytes.len()].copy_from_slice(bytes),
    }
    let text = u128::from_be_bytes(text);
    let [(high, high_bad), (low, low_bad)] = [hex_word((text >> 64) as u64), hex_word(text as u64)];
    // An id with its leading zeros is the rule, and then what follows need not wait for the count.
    if high_bad | low_bad == 0 {
        let rest = &bytes[16..];
        return (!rest.first().is_some_and(u8::is_ascii_hexdigit))
            .then_some((high << 32 | low, rest));
    }
    let count = (u128::from(high_bad) << 64 | u128::from(low_bad)).leading_zeros() / 8;
    let rest = &bytes[count as usize..];
    let whole = count > 0 && !rest.first().is_some_and(u8::is_ascii_hexdigit);
    whole.then(|| ((high << 32 | low) >> (4 * (16 - count)), rest))
}

/// The value of eight hex digits, and the top bit of each byte that is none.
#[inline(always)]
fn hex_word(word: u64) -> (u64, u64) {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let within = |bytes: u64, first: u8, last: u8| {
        let at_least = |limit: u8| (bytes & (ONES * 0x7f)) + ONES * u64::from(0x80 - limit);
        at_least(first) & !at_least(last + 1)
    };
    let valid = (within(word, b'0', b'9') | within(word | (ONES * 0x20), b'a', b'f')) & !word;
    // Each byte becomes its digit's value; then neighbours join, in ever wider groups.
    let value = ((word & (ONES * 0xf)) + (word >> 6 & ONES) * 9) & (ONES * 0xf);
    let value = (value | value >> 4) & 0x00ff_00ff_00ff_00ff;
    let value = (value | value >> 8) & 0x0000_ffff_0000_ffff;
    ((value | value >> 16) & 0xffff_ffff, !valid & (ONES * 0x80))
}

impl fmt::Display for QueryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spelled(|text| f.write_str(text))
    }
}

impl Spelled for QueryId {
    fn spelled<R>(&self, take: impl FnOnce(&str) -> R) -> R {
        let mut text = [b':'; 33];
        text[..16].copy_from_slice(&digits::hex(self.hi));
        text[17..].copy_from_slice(&digits::hex(self.lo));
        take(digits::text(&text))
    }
}

/// Reads `hi:lo`, with or without the leading zeros that Impala dropped before 3.2.
impl FromStr for QueryId {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::from_prefix(text.as_bytes())
            .and_then(|(id, rest)| rest.is_empty().then_some(id))
            .ok_or(ParseIdError("a query id like a14a8bbbaf75bf19:63c6f76f00000000"))
    }
}

/// The text is not an id of the kind asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ParseIdError(&'static str);

impl fmt::Display for ParseIdError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected {}", self.0)
    }
}

impl std::error::Error for ParseIdError {}

macro_rules! serialize_as_text {
    ($($name:ty),*) => {$(
        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.spelled(|text| serializer.serialize_str(text))
            }
        }
    )*};
}

serialize_as_text!(Address, QueryId, crate::Timestamp);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tid_takes_its_radix_from_the_prefix() {
        assert_eq!("5120".parse(), Ok(Tid(5120)));
        assert_eq!("0x5120".parse(), Ok(Tid(20768)));
        assert!("510b".parse::<Tid>().is_err());
    }

    #[test]
    fn every_byte_is_a_digit_or_ends_the_id() {
        for (byte, length) in (0..=255).flat_map(|byte| (1..=16).map(move |length| (byte, length)))
        {
            let digits = &"fEdcba9876543210"[..length];
            let text = [b"1:", digits.as_bytes(), &[byte]].concat();
            let lo = u64::from_str_radix(digits, 16).unwrap();
            let expected = match char::from(byte).to_digit(16) {
                Some(digit) => (length < 16).then(|| lo << 4 | u64::from(digit)),
                None => Some(lo),
            };
            assert_eq!(QueryId::from_prefix(&text).map(|(id, _)| id.lo), expected);
        }
    }

    #[test]
    fn an_address_has_no_leading_zeros() {
        for value in (0..64).map(|shift| 0xfedc_ba98_7654_3210 >> shift).chain([0]) {
            assert_eq!(Address(value).to_string(), format!("{value:#x}"));
        }
    }

    #[test]
    fn an_instance_id_names_its_query() {
        let instance: QueryId = "4a8bbbaf75bf19:63c6f76f00000003".parse().unwrap();
        assert_eq!(instance.instance(), 3);
        assert_eq!(instance.query().to_string(), "004a8bbbaf75bf19:63c6f76f00000000");
    }
}
