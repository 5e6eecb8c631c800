//! How little of a record shows that it is ordinary, for readers that meet millions alike.

use super::messages::{ALL, Id, Kind, Source, bytes_to_rule_out, recognise};
use super::routine::{Routine, routine, routine_of};
use thread_model::{LogFormat, QueryId, Record, Severity};

/// What the prefix and the start of the message settle about an ordinary record: one that tells of
/// no failure and no event of the daemon, and is [routine](super::routine()) or no step of note.
///
/// The gist holds for every record that starts alike, but for its time, thread and ids, unless raw
/// [output](Record::output) follows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gist {
    /// Its kind, if it is routine.
    pub routine: Option<Routine>,
    /// Whether the message is one that Impala is known to write.
    pub known: bool,
    /// Where it names its query.
    pub id: IdPlace,
    /// How many bytes of the [message](Record::message_bytes) settle all this.
    pub message_bytes: usize,
}

/// Where the [`query_id`](super::query_id) of a record is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdPlace {
    /// At this offset in the message, with its leading zeros.
    Message(usize),
    /// In the tag.
    Tag,
    /// Wherever [`labelled_id`](super::labelled_id) finds one, or else in the tag if there is one.
    Labelled,
    /// It is about no query.
    Nowhere,
}

/// The length of an id with its leading zeros.
pub const ID_BYTES: usize = 33;

/// The gist of this record, if it is an ordinary one of glog's.
pub fn gist(record: &Record<'_>) -> Option<Gist> {
    if record.severity() > Severity::Info || record.format() != LogFormat::Glog {
        return None;
    }
    let (message, source) = (record.message_bytes(), Source::of(record));
    let Some(known) = recognise(record, ALL) else {
        source.is_none().then_some(())?;
        // Where there is no tag, it takes a byte that no id holds to see that.
        let is_in_id = |byte: &u8| byte.is_ascii_hexdigit() || *byte == b':';
        let untagged = message.iter().take_while(|byte| is_in_id(byte)).count() + 1;
        let message_bytes = bytes_to_rule_out(message).max(record.tag().map_or(untagged, |_| 0));
        let gist = Gist { routine: None, known: false, id: IdPlace::Labelled, message_bytes };
        return (message_bytes <= message.len()).then_some(gist);
    };
    let start = message.len() - known.rest.len();
    let (routine, after_id) = match (known.kind, source) {
        (Kind::Received | Kind::Request, None) | (Kind::Connected, Some(Source::Thrift)) => {
            (None, "")
        }
        _ => (Some(routine(record)?.1), routine_of(known.kind)?.1),
    };
    let (id, message_bytes) = match known.id {
        Id::Next => {
            let (id, rest) = QueryId::from_prefix(known.rest)?;
            let padded = known.rest.len() - rest.len() == ID_BYTES && (id.hi, id.lo) != (0, 0);
            padded.then_some((IdPlace::Message(start), start + ID_BYTES + after_id.len()))?
        }
        Id::Tag => (IdPlace::Tag, start),
        Id::Later => (IdPlace::Labelled, start),
        Id::Absent => (IdPlace::Nowhere, start),
    };
    Some(Gist { routine, known: true, id, message_bytes })
}
