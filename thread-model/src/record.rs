//! Log records.

use crate::{Address, LineNumber, Pid, QueryId, Tid, Timestamp};
use bstr::ByteSlice;
use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

/// A family of log formats.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum LogFormat {
    /// glog and its relatives: Abseil, klog, brpc.
    Glog,
    /// log4j, as Hive and Kylin set it up.
    Log4j,
}

/// How grave a record is, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "UPPERCASE"))]
pub enum Severity {
    /// log4j's `TRACE` and `DEBUG`. glog writes its verbose records as `Info`.
    Debug,
    /// Normal running.
    Info,
    /// Something odd.
    Warning,
    /// Something failed.
    Error,
    /// The process is about to end.
    Fatal,
}

/// How a log names the thread that wrote a record.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
pub enum Writer {
    /// By its id in the operating system.
    Tid(Tid),
    /// By its `pthread_t`, as glog 0.7 and the crash banner do.
    Handle(Address),
    /// By its name, as log4j does.
    Name(Box<str>),
}

/// The part of a record that is kept as evidence once its buffer is gone.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Excerpt {
    /// The line of the input that it starts on.
    pub line: LineNumber,
    /// When it was written. For text with no prefix, such as a crash banner, when the record before it was.
    pub time: Option<Timestamp>,
    /// How grave it is.
    pub severity: Severity,
    /// The thread that wrote it. klog names none: its field is the pid.
    pub writer: Option<Writer>,
    /// The query or instance id that Impala put before the message. It may be stale.
    pub tag: Option<QueryId>,
    /// The start of the message, after the tag: at most [`Excerpt::MAX_BYTES`] of it.
    pub text: Box<str>,
}

impl Excerpt {
    /// The most that is kept of a message.
    pub const MAX_BYTES: usize = 400;

    /// As much of `message` as an excerpt keeps, cut between characters.
    pub fn shorten(message: &[u8]) -> Box<str> {
        // Three bytes more complete any character that starts within the limit.
        let text = message[..message.len().min(Self::MAX_BYTES + 3)].to_str_lossy();
        let fits = (0..=Self::MAX_BYTES.min(text.len())).rev().find_map(|end| text.get(..end));
        fits.unwrap_or_default().trim_ascii_end().into()
    }
}

/// One log record, with all its lines. Nothing is converted or copied until it is asked for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record<'input> {
    /// The line of the input that it starts on.
    pub line: LineNumber,
    /// Where the fields of its first line are in [`Record::text`].
    pub prefix: Prefix,
    /// Everything up to the next record, less the last line feed and what
    /// [`lines`](crate::syntax::lines) drops. It is borrowed if the input is clean.
    pub text: Cow<'input, [u8]>,
    /// Where in [`Record::text`] the message ends. What follows is [`Record::output`].
    pub message_end: usize,
    /// Whether a line feed ended the message. If not, the input ends here and may be cut short.
    pub terminated: bool,
}

/// The fields before a record's message. The ranges are of bytes in its first line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prefix {
    /// The family of the log.
    pub format: LogFormat,
    /// How grave the record is.
    pub severity: Severity,
    /// When it was written.
    pub stamp: Stamp,
    /// The thread field; empty if the layout has none.
    pub thread: Range<usize>,
    /// How to read the thread field.
    pub thread_kind: ThreadField,
    /// The source file as printed, without its line; in log4j, the logger.
    pub source: Range<usize>,
    /// Where the message starts, or the tag before it.
    pub end: usize,
}

/// What a log puts in its thread field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThreadField {
    /// A tid or a `pthread_t`, in decimal.
    Decimal,
    /// The same in hexadecimal, without `0x`.
    Hex,
    /// The process id, as klog has it.
    Pid,
    /// A name.
    Name,
}

/// A time as the ASCII digits that were printed. Zeros stand for what the log leaves out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Stamp {
    /// `yyyy`.
    pub year: [u8; 4],
    /// `mmdd`.
    pub day: [u8; 4],
    /// `hh:mm:ss`.
    pub clock: [u8; 8],
    /// `uuuuuu`.
    pub micros: [u8; 6],
}

impl Stamp {
    /// A stamp that says nothing.
    pub const ZERO: Self =
        Self { year: *b"0000", day: *b"0000", clock: *b"00:00:00", micros: *b"000000" };

    /// The time, or `None` if there is no such date, as in glog's raw records.
    pub fn time(&self) -> Option<Timestamp> {
        let value = |digits: &[u8]| digits.iter().fold(0, |sum, d| sum * 10 + u32::from(d & 0xf));
        let seconds = self.clock.chunks(3).fold(0, |sum, pair| sum * 60 + value(&pair[..2]));
        Timestamp::new(
            Some(value(&self.year) as u16).filter(|year| *year != 0),
            value(&self.day[..2]) as u8,
            value(&self.day[2..]) as u8,
            Duration::new(seconds.into(), value(&self.micros) * 1000),
        )
    }
}

impl Prefix {
    /// The thread field of `line` as a number, whatever it counts.
    #[inline]
    pub fn thread_number(&self, line: &[u8]) -> Option<u64> {
        let digits = line.get(self.thread.clone()).filter(|digits| !digits.is_empty())?;
        let in_radix = |radix: u32| {
            digits.iter().try_fold(0_u64, |sum, digit| {
                let digit = char::from(*digit).to_digit(radix)?;
                sum.checked_mul(radix.into())?.checked_add(digit.into())
            })
        };
        match self.thread_kind {
            // So few digits cannot overflow.
            ThreadField::Decimal | ThreadField::Pid if digits.len() < 20 => {
                digits.iter().try_fold(0, |sum, digit| {
                    digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit & 15))
                })
            }
            ThreadField::Decimal | ThreadField::Pid => in_radix(10),
            ThreadField::Hex => in_radix(16),
            ThreadField::Name => None,
        }
    }

    /// The thread that wrote `line`. A number too large for a Linux tid is a `pthread_t`.
    #[inline]
    pub fn writer(&self, line: &[u8]) -> Option<Writer> {
        match self.thread_kind {
            ThreadField::Pid => None,
            ThreadField::Name => {
                let name = line.get(self.thread.clone()).filter(|name| !name.is_empty())?;
                Some(Writer::Name(name.to_str_lossy().into()))
            }
            ThreadField::Decimal | ThreadField::Hex => match self.thread_number(line)? {
                0 => None,
                number if Tid(number).is_plausible() => Some(Writer::Tid(Tid(number))),
                number => Some(Writer::Handle(Address(number))),
            },
        }
    }
}

/// The length of Impala's tag, which always has its leading zeros: `hi:lo]`.
const TAG_BYTES: usize = 34;

impl Record<'_> {
    /// The family of the log.
    pub fn format(&self) -> LogFormat {
        self.prefix.format
    }

    /// How grave it is.
    pub fn severity(&self) -> Severity {
        self.prefix.severity
    }

    /// When it was written.
    pub fn time(&self) -> Option<Timestamp> {
        self.prefix.stamp.time()
    }

    /// The thread field as a number, whether that is a tid, a `pthread_t` or klog's pid.
    #[inline]
    pub fn thread_number(&self) -> Option<u64> {
        self.prefix.thread_number(&self.text)
    }

    /// The thread that wrote it.
    #[inline]
    pub fn writer(&self) -> Option<Writer> {
        self.prefix.writer(&self.text)
    }

    /// The process that wrote it, which only klog gives.
    #[inline]
    pub fn pid(&self) -> Option<Pid> {
        let number = (self.prefix.thread_kind == ThreadField::Pid).then(|| self.thread_number());
        number??.try_into().ok().map(Pid)
    }

    /// The source file as printed; in log4j, the logger.
    #[inline]
    pub fn source(&self) -> &[u8] {
        self.text.get(self.prefix.source.clone()).unwrap_or_default()
    }

    /// The line in [`Record::source`].
    pub fn source_line(&self) -> Option<u32> {
        let rest = self.text.get(self.prefix.source.end..self.prefix.end)?.strip_prefix(b":")?;
        rest.split(|byte| !byte.is_ascii_digit()).next()?.to_str().ok()?.parse().ok()
    }

    /// The query or instance id that Impala put before the message. It may be stale.
    #[inline]
    pub fn tag(&self) -> Option<QueryId> {
        let (tag, _) = self.split_tag();
        Some(QueryId::from_prefix(tag?)?.0)
    }

    /// The message as it is in the input, after the tag.
    #[inline]
    pub fn message_bytes(&self) -> &[u8] {
        self.split_tag().1
    }

    /// The message, after the tag. Bytes that are not UTF-8 become U+FFFD.
    pub fn message(&self) -> Cow<'_, str> {
        self.message_bytes().to_str_lossy()
    }

    /// What the process wrote to the same file after this record and outside the log, such as a
    /// crash banner, and the line that it starts on.
    #[inline]
    pub fn output(&self) -> Option<(LineNumber, &[u8])> {
        let output = self.text.get(self.message_end + 1..).filter(|output| !output.is_empty())?;
        let lines = memchr::memchr_iter(b'\n', &self.text[..self.message_end]).count() + 1;
        Some((self.line + lines as LineNumber, output))
    }

    /// The part that is kept as evidence.
    pub fn excerpt(&self) -> Excerpt {
        Excerpt {
            line: self.line,
            time: self.time(),
            severity: self.severity(),
            writer: self.writer(),
            tag: self.tag(),
            text: Excerpt::shorten(self.message_bytes()),
        }
    }

    /// Copies what is borrowed, so that the record outlives its input.
    pub fn into_owned(self) -> Record<'static> {
        Record { text: Cow::Owned(self.text.into_owned()), ..self }
    }

    #[inline(always)]
    fn split_tag(&self) -> (Option<&[u8]>, &[u8]) {
        let body = self.text.get(self.prefix.end..self.message_end).unwrap_or_default();
        // No early exit, so that the compiler tests sixteen digits at once.
        let digit = |byte: &u8| (byte.wrapping_sub(b'0') < 10) | (byte.wrapping_sub(b'a') < 6);
        let hex = |half: &[u8]| half.iter().fold(true, |all, byte| all & digit(byte));
        match body.split_first_chunk::<TAG_BYTES>() {
            Some((tag @ [.., b']'], rest))
                if tag[16] == b':' && hex(&tag[..16]) && hex(&tag[17..33]) =>
            {
                (Some(tag), rest.strip_prefix(b" ").unwrap_or(rest))
            }
            _ => (None, body),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Record<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeStruct;
        let mut fields = serializer.serialize_struct("Record", 9)?;
        fields.serialize_field("line", &self.line)?;
        fields.serialize_field("format", &self.format())?;
        fields.serialize_field("severity", &self.severity())?;
        fields.serialize_field("time", &self.time())?;
        fields.serialize_field("writer", &self.writer())?;
        fields.serialize_field("source", &self.source().to_str_lossy())?;
        fields.serialize_field("source_line", &self.source_line())?;
        fields.serialize_field("tag", &self.tag())?;
        fields.serialize_field("message", &self.message())?;
        fields.end()
    }
}
