//! [`Inputs::records`]: the wanted records of all logs, merged by time.

mod candidates;
mod copies;
mod filter;
mod packed;
mod pattern;
mod search;

pub use filter::Filter;
pub use pattern::{Pattern, PatternError};

use crate::Inputs;
use crate::crew::Crew;
use crate::source::{Body, Input, Member, Meter, Name, open_text, unpack};
use crate::tally::{Manifests, Outcome, Tally};
use copies::{Author, Copies};
use packed::{Packed, Parcel, Shelf};
use search::Search;
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io;
use std::ops::ControlFlow;
use thread_model::evidence::Source;
use thread_model::{Record, Timestamp};

/// The largest inputs are searched as the merge needs them, each with a file and some blocks open.
/// The others are searched first, in parallel, and their records put on a [`Shelf`].
const LIVE_INPUTS: usize = 16;
const LIVE_BYTES: u64 = 1 << 20;

/// How many bytes of records a search is asked for at a time.
const BATCH_BYTES: usize = 1 << 20;

impl Inputs {
    /// Shows `visit` the whole records that `filter` admits, merged across files by time; those of
    /// one file keep their order. A record that one process wrote to several files comes once, and
    /// a record that is twice in one file comes twice.
    ///
    /// Only logs count as sources, and a file with no records is not reported as skipped.
    ///
    /// # Errors
    ///
    /// The first that `visit` returns, which ends the reading, or that of a temporary file.
    pub fn records(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(&Source, &Record<'_>) -> io::Result<()>,
    ) -> io::Result<Outcome> {
        let meter = self.meter();
        let (crew, shelf) = (Crew::new(self.options.threads), Shelf::new());
        let block_bytes = self.options.block_bytes;
        let job = Job { filter, crew, shelf, meter: meter.as_ref(), block_bytes };
        let mut streams = job.streams(&self.inputs)?;
        job.merge(&mut streams, &mut visit)?;
        let mut outcome = Outcome { skipped: self.skipped.clone(), ..Outcome::default() };
        for Stream { source, supply, .. } in streams {
            let tally = match supply {
                Supply::Live(search) => search.into_tally(),
                Supply::Shelved(shelved) => shelved.tally,
            };
            if tally.known || tally.failure.is_some() {
                outcome.add(source, tally);
            }
        }
        Ok(outcome)
    }
}

struct Job<'a> {
    filter: &'a Filter,
    crew: Crew,
    shelf: Shelf,
    meter: Option<&'a Meter<'a>>,
    block_bytes: usize,
}

/// The wanted records of one source.
struct Stream<'a> {
    source: Source,
    ready: Packed,
    supply: Supply<'a>,
}

enum Supply<'a> {
    Live(Box<Search<'a>>),
    Shelved(Box<Shelved>),
}

#[derive(Default)]
struct Shelved {
    parcels: VecDeque<Parcel>,
    host: Option<String>,
    tally: Tally,
}

impl<'a> Job<'a> {
    fn streams(&self, inputs: &'a [Input]) -> io::Result<Vec<Stream<'a>>> {
        let mut largest: Vec<_> =
            (0..inputs.len()).filter(|at| inputs[*at].len >= LIVE_BYTES).collect();
        largest.sort_by_key(|at| Reverse(inputs[*at].len));
        let is_text = |at: &usize| open_text(&inputs[*at], None).is_some();
        let live: Vec<_> = largest.into_iter().filter(is_text).take(LIVE_INPUTS).collect();
        let mut live: Vec<_> = (inputs.iter().enumerate())
            .map(|(at, input)| live.contains(&at).then(|| open_text(input, self.meter)).flatten())
            .collect();
        let others = inputs.iter().zip(&live).map(|(input, text)| text.is_none().then_some(input));
        let shelved =
            self.crew.map(others, |input| input.map_or(Ok(Vec::new()), |i| self.shelve(i)));
        let mut streams = Vec::new();
        let mut add = |name: &Name, supply| {
            let source = Manifests::default().source(name);
            streams.push(Stream { source, ready: Packed::default(), supply });
        };
        for ((input, text), members) in inputs.iter().zip(&mut live).zip(shelved) {
            if let Some(text) = text.take() {
                let name = Name::of(input);
                let search = Search::new(&name, text, self.filter, self.block_bytes);
                add(&name, Supply::Live(Box::new(search)));
            }
            for (name, shelved) in members? {
                add(&name, Supply::Shelved(Box::new(shelved)));
            }
        }
        Ok(streams)
    }

    fn shelve(&self, input: &Input) -> io::Result<Vec<(Name, Shelved)>> {
        let mut members = Vec::new();
        unpack(input, self.meter, &mut |member| {
            members.push(self.shelve_member(member));
            match members.last() {
                Some(Ok(_)) => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        });
        members.into_iter().collect()
    }

    fn shelve_member(&self, Member { name, body }: Member<'_>) -> io::Result<(Name, Shelved)> {
        let mut shelved = Shelved::default();
        match body {
            Body::Text(text) => {
                let mut search = Search::new(&name, text, self.filter, self.block_bytes);
                while let records = search.more(BATCH_BYTES, &self.crew)
                    && records.len() > 0
                {
                    shelved.parcels.extend(self.shelf.put(records).map_err(no_room)?);
                }
                (shelved.host, shelved.tally) = (search.host(), search.into_tally());
            }
            Body::Minidump(_) => {}
            Body::Refused(reason) => shelved.tally = Tally::failed(reason),
        }
        Ok((name, shelved))
    }

    fn refill(&self, stream: &mut Stream<'_>) -> io::Result<()> {
        if stream.ready.len() == 0 {
            stream.ready = match &mut stream.supply {
                Supply::Live(search) => search.more(BATCH_BYTES, &self.crew),
                Supply::Shelved(shelved) => {
                    let parcel = shelved.parcels.pop_front();
                    parcel.map_or(Ok(Packed::default()), |parcel| self.shelf.take(parcel))?
                }
            };
        }
        Ok(())
    }

    fn merge(
        &self,
        streams: &mut [Stream<'_>],
        visit: &mut dyn FnMut(&Source, &Record<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        // With nothing to merge, the other cores need not wait for `visit`.
        if let [Stream { source, supply: Supply::Live(search), .. }] = streams {
            return search.run(&self.crew, &Cell::new(false), |record| visit(source, record));
        }
        streams.iter_mut().try_for_each(|stream| self.refill(stream))?;
        let times = streams.iter().filter_map(|stream| stream.ready.front()?.time());
        let origin = times.max();
        let mut heads: BinaryHeap<_> =
            (streams.iter().enumerate()).filter_map(|(at, s)| s.head(at, origin)).collect();
        let alone = heads.len() == 1;
        let mut copies = Copies::new(streams.iter().map(Stream::author).collect());
        while let Some(Reverse((.., at))) = heads.pop() {
            let stream = &mut streams[at];
            if let Some(record) = stream.ready.front()
                && (alone || !copies.is_copy(at, &record))
            {
                visit(&stream.source, &record)?;
            }
            stream.ready.pop();
            self.refill(stream)?;
            heads.extend(stream.head(at, origin.filter(|_| !alone)));
        }
        Ok(())
    }
}

/// A stream's place in the merge: by time, then with raw output before without, then by source.
type Head = Reverse<(Option<i64>, bool, usize)>;

impl Stream<'_> {
    /// Times count from `origin`, which also lends its year to those that have none. A record with
    /// no time comes at once.
    fn head(&self, at: usize, origin: Option<Timestamp>) -> Option<Head> {
        if self.ready.len() == 0 {
            return None;
        }
        let record = origin.and_then(|_| self.ready.front());
        let bare = record.as_ref().is_none_or(|record| record.message_end == record.text.len());
        let time = record.and_then(|record| Some(record.time()?.micros_since(origin?)));
        Some(Reverse((time, bare, at)))
    }

    fn author(&self) -> Author {
        let host = match &self.supply {
            Supply::Live(search) => search.host(),
            Supply::Shelved(shelved) => shelved.host.clone(),
        };
        Author { host, pid: self.source.process.pid }
    }
}

fn no_room(error: io::Error) -> io::Error {
    io::Error::other(format!("no temporary file for the records to merge (set TMPDIR): {error}"))
}
