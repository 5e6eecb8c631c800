//! Finds the records of a block that a filter may admit, and parses few others.

use super::Filter;
use super::filter::number;
use crate::route::{record_at, starts_entry, stays_in_record};
use crate::sweep::{Hit, KEY_BYTES, LineStarts, Needles, query_needle};

use thread_model::{LineNumber, LogFormat, Prefix, Record, Severity, ThreadField, Writer};

pub(super) struct Candidates {
    /// For a log that prints its threads in decimal or by name, and for one that prints them in hex.
    usual: Option<Needles>,
    hex: Option<Needles>,
    /// Whether the usual needle is a thread's number.
    is_number: bool,
    only_grave: bool,
}

/// The start of a header, which may give the records after it another year. It is the last needle.
const HEADER: &[u8] = b"Log file c";

impl Candidates {
    pub(super) fn new(filter: &Filter) -> Self {
        Self {
            usual: needles(filter, ThreadField::Decimal),
            hex: needles(filter, ThreadField::Hex),
            is_number: filter.query.is_none() && filter.thread.as_ref().and_then(number).is_some(),
            only_grave: filter.severity > Some(Severity::Info),
        }
    }

    /// Shows them to `visit`, and returns the number of lines of `block`, whose first record has
    /// the prefix `first`. `None` if there is no quick way, or the block may hold a header.
    pub(super) fn visit<'block>(
        &self,
        block: &'block [u8],
        first: &Prefix,
        visit: impl FnMut(Record<'block>),
    ) -> Option<LineNumber> {
        let is_hex = first.thread_kind == ThreadField::Hex;
        let Some(needles) = (if is_hex { &self.hex } else { &self.usual }) else {
            return (self.only_grave && first.format == LogFormat::Glog)
                .then(|| grave(block, visit))?;
        };
        let mut has_header = false;
        let counts = |needle, hit: Hit| {
            let is_header = needle + 1 == needles.count();
            has_header |= is_header;
            !is_header && (hit.alone || is_hex || !self.is_number)
        };
        let lines = needles.records(block, 0, counts, visit);
        (!has_header).then_some(lines)
    }
}

/// Texts of which every wanted record holds one, in a log with this kind of thread field.
fn needles(filter: &Filter, field: ThreadField) -> Option<Needles> {
    let query = filter.query.map(query_needle);
    let thread = filter.thread.as_ref().and_then(|thread| match thread {
        Writer::Name(name) => Some(name.to_string()).filter(|name| !name.is_empty()),
        _ => number(thread).filter(|_| field != ThreadField::Hex).map(|it| it.to_string()),
    });
    if let Some(id) = query.or(thread) {
        return Some(Needles::two(id.as_bytes(), HEADER));
    }
    match filter.text.as_ref()?.words() {
        [] => None,
        // A shorter one is in most records.
        [word] if word.len() > 2 => Some(Needles::two(word, HEADER)),
        words => {
            let mut words: Vec<_> = words.iter().map(|word| word.to_ascii_lowercase()).collect();
            words.sort_unstable();
            words.dedup();
            words.iter().all(|word| word.len() >= KEY_BYTES && word.is_ascii()).then_some(())?;
            Needles::several(words.iter().map(Vec::as_slice).chain([HEADER]))
        }
    }
}

/// As [`Candidates::visit`], for the records that are not glog's usual `I0305 ...`.
fn grave<'block>(block: &'block [u8], mut visit: impl FnMut(Record<'block>)) -> Option<LineNumber> {
    let mut starts = LineStarts::default();
    starts.find(block);
    let starts = starts.all();
    let ends = starts[1..].iter().map(|end| *end as usize).chain([block.len()]);
    for (line, (start, end)) in (0..).zip(starts.iter().map(|start| *start as usize).zip(ends)) {
        let raw = &block[start..end];
        if !matches!(raw, [b'I', b'0'..=b'9', ..]) && !stays_in_record(raw) && starts_entry(raw) {
            visit(record_at(&block[start..], line)?);
        }
    }
    Some(starts.len() as LineNumber - 1)
}
