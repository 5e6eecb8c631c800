//! What records mean: the steps of Impala's queries, and events in the life of a daemon.
//!
//! | question | function | allocates |
//! |---|---|---|
//! | Does this record open or close a query? | [`bound`] | never |
//! | Which query is it about? | [`query_id`] | never |
//! | Is it routine, and of which kind? | [`routine()`] | never |
//! | How little of it shows that it is ordinary? | [`gist()`] | never |
//! | Which step is it? | [`query_event`], or [`step`] for logs from before Impala 3.2 | for a step |
//! | What befell the daemon? | [`daemon_events`], [`output_events`] | for an event |
//! | Which process wrote it? | [`learn`] | for a fact |
//!
//! Records are matched on their text, so every version from 2.12 on reads alike.

mod crash;
mod daemon;
mod gist;
mod ids;
mod messages;
mod query;
mod routine;

pub use daemon::{daemon_events, learn, output_events};
pub use gist::{Gist, ID_BYTES, IdPlace, gist};
pub use ids::{Bound, bound, labelled_id, query_id};
pub use query::{query_event, step};
pub use routine::{Routine, routine};

use bstr::ByteSlice;
use memchr::memmem;

fn boxed(bytes: &[u8]) -> Box<str> {
    bytes.trim_ascii().to_str_lossy().into()
}

/// What follows the first `marker` in `text`.
fn after<'text>(text: &'text [u8], marker: &str) -> Option<&'text [u8]> {
    Some(&text[memmem::find(text, marker.as_bytes())? + marker.len()..])
}

/// `text` up to its first `marker`, or all of it.
fn before<'text>(text: &'text [u8], marker: &str) -> &'text [u8] {
    &text[..memmem::find(text, marker.as_bytes()).unwrap_or(text.len())]
}

fn word(text: &[u8]) -> &[u8] {
    text.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

/// The decimal number that `text` starts with.
fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    text.split(|byte| !byte.is_ascii_digit()).next()?.to_str().ok()?.parse().ok()
}
