//! The lines of `parse`, and of `log --json`.

use super::Time;
use schemars::JsonSchema;
use serde::Serialize;
use std::borrow::Cow;
use thread_model::evidence::Source;
use thread_model::page::Page;
use thread_model::syntax::{lossy, rfind_any};
use thread_model::{
    Address, Language, Lock, LogFormat, QueryId, Record, Severity, Snapshot, Trust, Writer,
};

/// One thing in an input.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Parsed<'a> {
    /// A thread of a dump.
    Thread {
        file: &'a str,
        line: u64,
        /// `jstack`, `gdb`, `eu-stack`, `lldb`, `breakpad`, `minidump`, `proc` or `page`.
        format: &'static str,
        /// The dump's place in its file, from 0.
        snapshot: usize,
        /// The format's own number for the thread.
        ordinal: Option<u32>,
        /// Only what the thread's own text states.
        tid: Option<u64>,
        java_id: Option<u64>,
        name: Option<&'a str>,
        state: Option<&'static str>,
        cpu_seconds: Option<f64>,
        /// Innermost first, with inlined frames.
        frames: Vec<ParsedFrame<'a>>,
        #[schemars(with = "Vec<serde_json::Value>")]
        locks: &'a [Lock<'a>],
    },
    /// A log record.
    Record {
        file: &'a str,
        line: u64,
        /// `glog` or `log4j`.
        #[schemars(with = "String")]
        format: LogFormat,
        /// `DEBUG`, `INFO`, `WARNING`, `ERROR` or `FATAL`.
        #[schemars(with = "String")]
        severity: Severity,
        time: Option<Time>,
        /// The thread field as printed.
        tid: Option<u64>,
        /// The thread's name, in a log4j record.
        #[serde(skip_serializing_if = "Option::is_none")]
        thread: Option<Box<str>>,
        /// The query of the id that Impala put before the message.
        #[schemars(with = "Option<String>")]
        query_id: Option<QueryId>,
        message: Cow<'a, str>,
        /// The stacks inside the record: a crash or Status trace, or an exception and its causes.
        #[serde(skip_serializing_if = "Vec::is_empty", default)]
        traces: Vec<Trace<'a>>,
    },
    /// One of Impala's debug pages, or a query profile.
    Page {
        file: &'a str,
        #[schemars(with = "serde_json::Value")]
        page: &'a Page,
    },
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Trace<'a> {
    /// The exception and its message; null for a native trace.
    title: Option<String>,
    frames: Vec<ParsedFrame<'a>>,
}

/// One call on a stack.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct ParsedFrame<'a> {
    /// The qualified name, without return type, parameter list or Java module.
    function: Option<Cow<'a, str>>,
    module: Option<Cow<'a, str>>,
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    address: Option<Address>,
    #[serde(skip_serializing_if = "std::ops::Not::not", default)]
    java: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not", default)]
    inlined: bool,
    /// How the stack walker found it, such as `cfi` or `scan`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    trust: Option<Trust>,
    /// The arguments as a debugger printed them.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Cow<'a, str>>,
}

impl<'a> From<&thread_model::Frame<'a>> for ParsedFrame<'a> {
    fn from(frame: &thread_model::Frame<'a>) -> Self {
        Self {
            function: frame.function.clone(),
            module: frame.module.clone(),
            file: frame.file.clone(),
            line: frame.line,
            address: frame.address,
            java: frame.language != Language::Native,
            inlined: frame.inlined,
            trust: frame.trust,
            arguments: frame.arguments.clone(),
        }
    }
}

impl<'a> Parsed<'a> {
    pub(crate) fn thread(
        source: &'a Source,
        index: usize,
        snapshot: &Snapshot<'_>,
        thread: &'a thread_model::Thread<'_>,
    ) -> Self {
        Self::Thread {
            file: &source.path,
            line: thread.input_line,
            format: snapshot.format.name(),
            snapshot: index,
            ordinal: thread.ordinal.map(|ordinal| ordinal.0),
            tid: thread.tid.map(|tid| tid.0),
            java_id: thread.java_id.map(|id| id.0),
            name: thread.name.as_deref(),
            state: thread.state.map(|state| state.name()),
            cpu_seconds: thread.cpu.map(|cpu| cpu.as_secs_f64()),
            frames: thread.frames.iter().map(ParsedFrame::from).collect(),
            locks: &thread.locks,
        }
    }

    pub(crate) fn record(file: &'a str, record: &'a Record<'_>) -> Self {
        Self::Record {
            file,
            line: record.line,
            format: record.format(),
            severity: record.severity(),
            time: record.time().map(Time),
            tid: record.thread_number(),
            thread: if let Some(Writer::Name(name)) = record.writer() { Some(name) } else { None },
            query_id: record.tag().map(QueryId::query),
            message: lossy(record.message_bytes()),
            traces: traces(record),
        }
    }
}

fn traces<'a>(record: &'a Record<'_>) -> Vec<Trace<'a>> {
    let body = &record.text[record.prefix.end..];
    let Some(last_break) = rfind_any(*b"\n", body) else { return Vec::new() };
    // A line that the file's end cut short could give half a name.
    let whole = if record.terminated || body.ends_with(b")") { body } else { &body[..last_break] };
    let valid_start = |_| whole.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let text = str::from_utf8(whole).unwrap_or_else(valid_start);
    let frames =
        |frames: &[thread_model::Frame<'a>]| frames.iter().map(ParsedFrame::from).collect();
    let java = impala_log::traces::java(text, record.line);
    let java = java.iter().flat_map(|trace| trace.exceptions());
    let java = java.map(|exception| Trace {
        title: Some(exception.to_string()),
        frames: frames(&exception.frames),
    });
    let native = impala_log::traces::native(text, record.line);
    java.chain(native.iter().map(|trace| Trace { title: None, frames: frames(trace) })).collect()
}
