//! One line in, one [`Item`] out. Nothing here knows a line's neighbours or its number.

pub(crate) mod frame;
pub(crate) mod header;
mod javacore;
mod jrockit;
pub(crate) mod lock;
pub(crate) mod outline;
pub(crate) mod token;

use crate::item::{Detail, FrameForm, Item};
use thread_model::JavaId;
use token::{Parsed, decimal, leading, state};
use winnow::Parser;
use winnow::combinator::{alt, opt, preceded};

/// Reads a line that has no white space at either end.
pub(crate) fn classify(text: &str) -> Item<'_> {
    match text.strip_prefix("at ").and_then(frame::java) {
        Some(frame) => Item::Frame(frame.into(), FrameForm::At),
        None if text.is_empty() => Item::Blank,
        None => marked(text).unwrap_or_else(|| unmarked(text)),
    }
}

/// The lines that their first bytes tell apart.
pub(crate) fn marked(text: &str) -> Option<Item<'_>> {
    match text.bytes().next()? {
        b'"' => header::quoted(text),
        b'#' => header::dump_to_file(text),
        b'-' => lock::dashed(text)
            .or_else(|| frame::agent(text))
            .or_else(|| header::mixed_mode_rule(text))
            .or_else(|| jrockit::lock_line(text)),
        b'^' => jrockit::lock_line(text),
        b'*' => frame::agent(text),
        b'0'..=b'9' | b'N' if javacore::is_tagged(text) => Some(javacore::line(text)),
        b'0' if text.starts_with("0x") => {
            outline::thread_addresses(text).or_else(|| frame::mixed_mode_row(text))
        }
        b'0'..=b'9' => outline::numeric(text),
        b'T' if text.starts_with("Thread ") => header::numbered(text),
        b'j' => leading(state_line, text).map(Item::Detail),
        _ => leading(detail, text).map(Item::Detail).or_else(|| outline::worded(text)),
    }
}

/// The lines that start with a class name, and so with any letter.
fn unmarked(text: &str) -> Item<'_> {
    match frame::bare(text) {
        Some(frame) => Item::Frame(frame.into(), FrameForm::Bare),
        None if frame::starts_exception(text) => Item::Exception,
        None => Item::Foreign,
    }
}

fn detail<'a>(input: &mut &'a str) -> Parsed<Detail<'a>> {
    let synchronizers = alt((
        "Locked ownable synchronizers:",
        "Locked synchronizers: count",
        "Number of locked synchronizers",
    ));
    alt((
        synchronizers.map(|_| Detail::Synchronizers),
        preceded("Carrying virtual thread #", decimal).map(|id| Detail::Carrying(JavaId(id))),
        preceded("Mounted virtual thread #", decimal).map(|id| Detail::Mounted(JavaId(id))),
        preceded("State: ", state).map(Detail::PlainState),
        ("...", winnow::combinator::eof).map(|_| Detail::Elided),
        lock::undashed,
    ))
    .parse_next(input)
}

// java.lang.Thread.State: BLOCKED (on object monitor)
// java.lang.Thread.State: TIMED_WAITING on java.util.TaskQueue@7311acb7
fn state_line<'a>(input: &mut &'a str) -> Parsed<Detail<'a>> {
    let label = ("java.lang.Thread.State:", winnow::ascii::space1);
    (preceded(label, state), opt(preceded(' ', lock::waits_on.output_into())))
        .map(|(state, lock)| Detail::State(state, lock))
        .parse_next(input)
}
