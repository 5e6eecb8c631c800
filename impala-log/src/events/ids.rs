//! Which query a record is about.

use super::ID_BYTES;
use super::messages::{ALL, BOUNDS, Id, Kind, Known, recognise};
use thread_model::{QueryId, Record};

/// The two records between which a query is open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    /// The coordinator gave it an id. Impala logs this from 3.1 on.
    Registered,
    /// The coordinator is done with it. From 4.0 on a query has two of these.
    Unregistered,
}

/// The query that this record opens or closes, if it does.
#[inline]
pub fn bound(record: &Record<'_>) -> Option<(QueryId, Bound)> {
    let known = recognise(record, BOUNDS)?;
    let bound = match known.kind {
        Kind::Registered => Bound::Registered,
        Kind::Unregistered => Bound::Unregistered,
        _ => return None,
    };
    Some((whole_id(known.rest, record.terminated)?, bound))
}

/// The query or fragment instance that this record is about. An id in the text beats the tag,
/// which may be stale; the ids of sessions and backends are never taken for a query's.
#[inline]
pub fn query_id(record: &Record<'_>) -> Option<QueryId> {
    id_of(record, recognise(record, ALL))
}

#[inline(always)]
pub(super) fn id_of(record: &Record<'_>, known: Option<Known<'_>>) -> Option<QueryId> {
    let labelled = || labelled_id(record.message_bytes(), record.terminated);
    match known {
        Some(Known { id: Id::Absent, .. }) => None,
        Some(Known { id: Id::Tag, .. }) => record.tag(),
        Some(Known { id: Id::Next, rest, .. }) => {
            whole_id(rest, record.terminated).or_else(labelled).or_else(|| record.tag())
        }
        Some(Known { id: Id::Later, .. }) | None => labelled().or_else(|| record.tag()),
    }
}

/// Ids come early in a message, and what comes late may be a user's text.
const SEARCHED_BYTES: usize = 420;

/// The first id in the first line of `message` that is labelled as a query's or an instance's.
/// Unless the message is [`terminated`](Record::terminated), an id at its end may be cut short.
#[inline]
pub fn labelled_id(message: &[u8], terminated: bool) -> Option<QueryId> {
    const LABELS: [&[u8]; 5] = [b"query_id", b"query id", b"query", b"instance_id", b"finstance"];
    // A message has fewer colons than equals signs, and few with a long number after them.
    let searched = &message[..message.len().min(SEARCHED_BYTES)];
    memchr::memchr2_iter(b':', b'\n', searched)
        .take_while(|at| message[*at] == b':')
        .filter(|colon| message.get(colon + 9).is_some_and(u8::is_ascii_hexdigit))
        .find_map(|colon| {
            let earliest = colon.saturating_sub(17);
            let equals = (earliest..colon).filter(|at| message[*at] == b'=');
            let mut labelled =
                equals.filter(|at| LABELS.iter().any(|label| message[..*at].ends_with(label)));
            labelled.find_map(|at| whole_id(&message[at + 1..], terminated))
        })
}

/// The id that `text`, an end of the message, starts with.
#[inline]
fn whole_id(text: &[u8], terminated: bool) -> Option<QueryId> {
    let (id, rest) = QueryId::from_prefix(text)?;
    let padded = text.len() - rest.len() == ID_BYTES;
    // An id may lack its leading zeros, so half of one looks like another. Impala draws ids at
    // random, so one that is much shorter is a time or a port.
    let whole = padded || (id.lo >> 32 != 0 && (terminated || !rest.is_empty()));
    (whole && (id.hi, id.lo) != (0, 0)).then_some(id)
}
