//! The prefixes of the usual log4j and logback layouts.

use super::stamp::{clock, date_and_clock};
use crate::Parsed;
use bstr::ByteSlice;
use std::ops::Range;
use thread_model::{LogFormat, Prefix, Severity, Stamp, ThreadField};
use winnow::Parser;
use winnow::ascii::{digit1, space0, space1};
use winnow::combinator::{alt, delimited, eof, opt, preceded, repeat, terminated};
use winnow::error::EmptyError;
use winnow::token::{one_of, take_till, take_while};

/// No prefix is longer, so an unclosed bracket costs no more than this.
const MAX_BYTES: usize = 2048;

/// What stands before the logger.
struct Head<'line> {
    stamp: Stamp,
    severity: Severity,
    thread: Option<&'line [u8]>,
}

pub(super) fn prefix(line: &[u8], start: usize) -> Option<Prefix> {
    let line = &line[..line.len().min(start + MAX_BYTES)];
    let line = &line[..line.find_byte(b'\n').unwrap_or(line.len())];
    let mut rest = line.get(start..)?;
    let head = alt((dated, bracketed_date, level_first, undated)).parse_next(&mut rest).ok()?;
    let logger = terminated(opt(logger), opt(' ')).parse_next(&mut rest).ok()?.flatten();
    Some(Prefix {
        format: LogFormat::Log4j,
        severity: head.severity,
        stamp: head.stamp,
        thread: range_in(line, head.thread),
        thread_kind: ThreadField::Name,
        source: range_in(line, logger),
        end: line.len() - rest.len(),
    })
}

fn range_in(line: &[u8], part: Option<&[u8]>) -> Range<usize> {
    part.map_or(0..0, |part| {
        let start = part.as_ptr().addr() - line.as_ptr().addr();
        start..start + part.len()
    })
}

// 2024-03-05T10:11:12,345  INFO [pool-7-thread-3] metastore.HiveMetaStore: text    (Hive)
// 2024-03-05 10:11:12.345 [main] INFO  com.example.App - text                      (logback)
// 2024-03-05 10:11:12,345 INFO org.apache.hadoop.ipc.Server: text                  (Hadoop)
fn dated<'line>(input: &mut &'line [u8]) -> Parsed<Head<'line>> {
    let stamp = terminated(date_and_clock, gap).parse_next(input)?;
    let (severity, thread) =
        alt((zookeeper, thread_and_level, spring_boot, wildfly, level_and_thread))
            .parse_next(input)?;
    Ok(Head { stamp, severity, thread })
}

// [2024-03-05 10:11:12,345] INFO [Controller id=1] text (kafka.controller.KafkaController)
// [2024-03-05T10:11:12,345][INFO ][o.e.n.Node] text
// What Kafka and Elasticsearch put in brackets after the level is no thread.
fn bracketed_date<'line>(input: &mut &'line [u8]) -> Parsed<Head<'line>> {
    let stamp = delimited('[', date_and_clock, (']', space0)).parse_next(input)?;
    let (severity, thread) =
        alt((thread_and_level, level.map(|level| (level, None)))).parse_next(input)?;
    Ok(Head { stamp, severity, thread })
}

// INFO  [main] 2024-03-05 10:11:12,345 StorageService.java:12 - text               (Cassandra)
// [INFO ] 2024-03-05 10:11:12.345 [main] App - text
fn level_first<'line>(input: &mut &'line [u8]) -> Parsed<Head<'line>> {
    let thread = || opt(preceded(space0, bracketed));
    let (severity, before, _, stamp) =
        (level, thread(), space1, date_and_clock).parse_next(input)?;
    let thread = if before.is_some() { before } else { thread().parse_next(input)? };
    Ok(Head { stamp, severity, thread })
}

// 10:11:12.345 [main] INFO  com.example.App - text                                 (the default)
fn undated<'line>(input: &mut &'line [u8]) -> Parsed<Head<'line>> {
    let mut stamp = Stamp::ZERO;
    clock(input, &mut stamp)?;
    let forms = alt((thread_and_level, wildfly, level_and_thread));
    let (severity, thread) = preceded(space1, forms).parse_next(input)?;
    Ok(Head { stamp, severity, thread })
}

type LevelAndThread<'line> = Parsed<(Severity, Option<&'line [u8]>)>;

fn thread_and_level<'line>(input: &mut &'line [u8]) -> LevelAndThread<'line> {
    (bracketed, gap, level).map(|(thread, (), level)| (level, Some(thread))).parse_next(input)
}

fn level_and_thread<'line>(input: &mut &'line [u8]) -> LevelAndThread<'line> {
    (level, opt(preceded(gap, bracketed))).parse_next(input)
}

// [myid:1] - INFO  [SyncThread:1:FileTxnLog@218] - text
fn zookeeper<'line>(input: &mut &'line [u8]) -> LevelAndThread<'line> {
    let (level, place) =
        preceded(("[myid:", take_till(0.., ']'), ']', gap), level_and_thread).parse_next(input)?;
    Ok((level, place.and_then(|place| Some(place.rsplit_once_str(":")?.0))))
}

// INFO 4100 --- [shop] [           main] c.e.Shop : text
fn spring_boot<'line>(input: &mut &'line [u8]) -> LevelAndThread<'line> {
    let names = repeat(1..=2, preceded(' ', bracketed)).fold(|| None, |_, name| Some(name));
    (terminated(level, (space1, digit1, " ---")), names).parse_next(input)
}

// INFO  [org.jboss.as] (Controller Boot Thread) text
fn wildfly<'line>(input: &mut &'line [u8]) -> LevelAndThread<'line> {
    let category = bracketed.verify(|name: &[u8]| name.contains(&b'.') && !name.contains(&b' '));
    let thread = delimited(" (", take_till(1.., ')'), ')').map(Some);
    (terminated(level, (space1, category)), thread).parse_next(input)
}

fn gap(input: &mut &[u8]) -> Parsed<()> {
    (space0, opt((one_of(b"-|"), space1))).void().parse_next(input)
}

pub(super) fn starts_with_level(mut text: &[u8]) -> bool {
    level(&mut text).is_ok()
}

fn level(input: &mut &[u8]) -> Parsed<Severity> {
    let word = || take_while(4..=7, b'A'..=b'Z');
    match alt((word(), delimited(('[', space0), word(), (space0, ']')))).parse_next(input)? {
        b"TRACE" | b"DEBUG" | b"FINE" | b"FINER" | b"FINEST" => Ok(Severity::Debug),
        b"INFO" => Ok(Severity::Info),
        b"WARN" | b"WARNING" => Ok(Severity::Warning),
        b"ERROR" | b"SEVERE" => Ok(Severity::Error),
        b"FATAL" => Ok(Severity::Fatal),
        _ => Err(EmptyError),
    }
}

/// A name in brackets. It may hold brackets itself, and they need not balance.
fn bracketed<'line>(input: &mut &'line [u8]) -> Parsed<&'line [u8]> {
    let text = input.strip_prefix(b"[").ok_or(EmptyError)?;
    let mut depth = 1;
    let balanced = text.iter().position(|byte| {
        depth += i32::from(*byte == b'[') - i32::from(*byte == b']');
        depth == 0
    });
    let end = balanced.or_else(|| text.find("] ")).ok_or(EmptyError)?;
    *input = &text[end + 1..];
    Ok(text[..end].trim_ascii())
}

// metastore.HiveMetaStore:      service.QueryService:387 :      com.example.App -      -
fn logger<'line>(input: &mut &'line [u8]) -> Parsed<Option<&'line [u8]>> {
    let name = terminated(take_till(1.., [' ', ':']), opt((':', digit1)));
    let separator = || (space0, one_of(b":-"), alt((" ", eof)));
    alt((separator().value(None), delimited(space1, name, separator()).map(Some))).parse_next(input)
}
