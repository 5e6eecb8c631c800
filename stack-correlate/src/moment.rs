//! The instants at which a process was dumped, in order.

use crate::{Dump, DumpId, Map, words};
use thread_model::evidence::{Found, Source};
use thread_model::{Excerpt, Format, Timestamp};

/// One instant in the life of a process. Copies of a dump, and a minidump with the texts made from
/// it, are one moment, so that they are never taken for evidence of time.
#[derive(Debug)]
pub struct Moment {
    /// The dumps that show it.
    pub dumps: Vec<DumpId>,
    /// When it was.
    pub time: Option<Timestamp>,
    /// Whether [`Moment::time`] is in UTC, and so cannot be set beside the log's.
    pub utc: bool,
    /// The family of tools that took it; [`Format::Breakpad`] for any form of minidump.
    pub format: Format,
}

impl Moment {
    /// The time on the clock that the process's log uses.
    pub(crate) fn local_time(&self) -> Option<Timestamp> {
        self.time.filter(|_| !self.utc)
    }

    /// How long after `earlier` this is, where one clock gave both times.
    pub(crate) fn since(&self, earlier: &Self) -> Option<std::time::Duration> {
        self.time.filter(|_| self.utc == earlier.utc)?.since(earlier.time?)
    }
}

/// Groups a process's dumps into moments, ordered by their times, and else by natural file order.
/// `written` has the path and record of each minidump that the process logged.
pub(crate) fn arrange(
    ids: &[DumpId],
    dumps: &[Found<Dump>],
    sources: &[Source],
    written: &[(&str, &Excerpt)],
) -> Vec<Moment> {
    let source = |id: &DumpId| &sources[dumps[id.0].source.0];
    let mut moments: Vec<Moment> = Vec::new();
    let mut alike: Map<u64, Vec<usize>> = Map::default();
    // Raw minidumps go first: each is a moment of its own, to which the texts are then fitted.
    let (raw, text): (Vec<DumpId>, Vec<DumpId>) =
        ids.iter().partition(|id| dumps[id.0].item.format == Format::Minidump);
    for id in raw.into_iter().chain(text) {
        let dump = &dumps[id.0].item;
        let key = if dump.is_minidump() {
            dump.samples.iter().filter(|s| !s.stack.calls.is_empty()).count() as u64
        } else {
            dump.fingerprint
        };
        let earlier = alike.entry(key).or_default();
        let is_same = |at: &&usize| {
            moments[**at].dumps.iter().all(|other| {
                let (first, series) = (&dumps[other.0].item, in_series(source(other), source(&id)));
                match (first.is_minidump(), dump.is_minidump()) {
                    (true, true) => {
                        same_minidump(first, dump) && !(series && first.format == dump.format)
                    }
                    (false, false) => {
                        source(other).time == source(&id).time && (dump.time.is_some() || !series)
                    }
                    _ => false,
                }
            })
        };
        let mut same = earlier.iter().rev().take(MAX_ALIKE).filter(is_same);
        match (same.next().copied(), same.next()) {
            (Some(at), None) => moments[at].dumps.push(id),
            _ => {
                earlier.push(moments.len());
                let (time, utc) =
                    source(&id).time.map_or((dump.time, dump.utc), |time| (Some(time), false));
                let format = if dump.is_minidump() { Format::Breakpad } else { dump.format };
                moments.push(Moment { dumps: vec![id], time, utc: utc && time.is_some(), format });
            }
        }
    }
    let minidumps = moments.iter().filter(|moment| moment.format == Format::Breakpad).count();
    for moment in moments
        .iter_mut()
        .filter(|moment| moment.format == Format::Breakpad && moment.local_time().is_none())
    {
        let named = |path: &str| {
            moment
                .dumps
                .iter()
                .any(|id| source(id).path.contains(words::file_name(path).trim_end_matches(".dmp")))
        };
        let only = minidumps == 1 && written.iter().all(|(path, _)| *path == written[0].0);
        // The note has no time but that of the record before it, which in the ERROR file can be long ago.
        let notes = written.iter().filter(|(path, _)| only || named(path));
        if let Some(time) = notes.filter_map(|(_, record)| record.time).max() {
            (moment.time, moment.utc) = (Some(time), false);
        }
    }
    let origin = moments.iter().find_map(|moment| moment.time);
    let when = |moment: &Moment| {
        moment.time.zip(origin).map_or(i64::MAX, |(time, origin)| time.micros_since(origin))
    };
    moments.sort_by(|a, b| {
        let (first, second) = (a.dumps[0], b.dumps[0]);
        when(a)
            .cmp(&when(b))
            .then_with(|| natord::compare(&source(&first).path, &source(&second).path))
            .then(first.cmp(&second))
    });
    moments
}

/// How many earlier dumps with the same threads a dump is compared with.
const MAX_ALIKE: usize = 16;

/// Whether two undated dumps were meant as samples: one file has both, or only a number tells their files apart.
fn in_series(a: &Source, b: &Source) -> bool {
    let letters = |source: &Source| words::without_digits(&source.path);
    let numbered = |source: &Source| source.path.bytes().any(|byte| byte.is_ascii_digit());
    a.path == b.path || (letters(a) == letters(b) && numbered(a) && numbered(b))
}

/// Whether two renderings have every thread at the same instruction, and on the same stack.
fn same_minidump(a: &Dump, b: &Dump) -> bool {
    fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.zip(b).is_some_and(|(a, b)| a != b)
    }
    let counter = |sample: &crate::Sample| {
        sample
            .stack
            .calls
            .iter()
            .find_map(|call| call.address)
            .filter(|_| sample.stack.calls[0].address.is_some())
    };
    let by_ordinal: Map<_, _> = a.samples.iter().map(|sample| (sample.ordinal, sample)).collect();
    let same_thread = |ours: &crate::Sample| match by_ordinal.get(&ours.ordinal) {
        None => ours.stack.calls.is_empty(),
        Some(theirs) => {
            !differ(ours.stack_pointer, theirs.stack_pointer)
                && !differ(counter(ours), counter(theirs))
                && !differ(ours.known_tid(), theirs.known_tid())
        }
    };
    let crashed = |dump: &Dump| dump.stop.as_ref().map(|stop| stop.crashed);
    !differ(a.time, b.time) && !differ(crashed(a), crashed(b)) && b.samples.iter().all(same_thread)
}
