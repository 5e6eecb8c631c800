//! A set of inputs once they are read: what `stack-collect` makes and `stack-correlate` takes.

use crate::page::Page;
use crate::{
    DaemonEvent, Excerpt, LineNumber, LogFormat, Problem, ProcessFacts, QueryEvent, Timestamp,
    Writer,
};

/// Everything that was found in some inputs.
///
/// `D` is what the caller made of each [`Snapshot`](crate::Snapshot) while its text was in memory.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence<D> {
    /// The files that were read, in the order of the arguments and, within a folder, in natural order.
    pub sources: Vec<Source>,
    /// The dumps, by source and then by line.
    pub dumps: Vec<Found<D>>,
    /// The logs, by source and then by line.
    pub logs: Vec<Found<Log>>,
    /// The debug pages and profiles.
    pub pages: Vec<Found<Page>>,
    /// The damage in files that were read all the same.
    pub problems: Vec<Found<Problem>>,
    /// The files that gave nothing, or broke off.
    pub skipped: Vec<Skipped>,
}

impl<D> Default for Evidence<D> {
    fn default() -> Self {
        let (sources, skipped) = (Vec::new(), Vec::new());
        Self {
            sources,
            dumps: Vec::new(),
            logs: Vec::new(),
            pages: Vec::new(),
            problems: Vec::new(),
            skipped,
        }
    }
}

/// An index into [`Evidence::sources`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId(pub usize);

/// One file, archive member or pipe.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Source {
    /// The path as reached from the argument. An archive counts as a folder: `logs.tar.gz/a/b.txt`.
    pub path: String,
    /// What its name, or the manifest of its bundle, says about the process.
    pub process: ProcessFacts,
    /// When it was captured, on the host's clock, where a manifest says so.
    pub time: Option<Timestamp>,
}

/// Something found in a source.
#[derive(Debug, Clone, PartialEq)]
pub struct Found<T> {
    /// Where it was found.
    pub source: SourceId,
    /// What was found.
    pub item: T,
}

/// A file that could not be used, or not to its end.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skipped {
    /// The path as reached from the argument.
    pub path: String,
    /// Why, for a person.
    pub reason: String,
}

/// A summary of the records that one run of one process wrote to one source.
///
/// A header or a start-up line after other records begins a new one. A record that glog copied to
/// several files of a process is in the summary of each.
#[derive(Debug, Clone, PartialEq)]
pub struct Log {
    /// Its format.
    pub format: LogFormat,
    /// What its header and start-up lines say about the process.
    pub process: ProcessFacts,
    /// Its first record.
    pub first: Excerpt,
    /// Its last record.
    pub last: Excerpt,
    /// How many records it has; 0 if the log was only searched, or has only a crash's text.
    pub records: u64,
    /// The threads that wrote to it.
    pub threads: Vec<LogThread>,
    /// The steps of the queries that were asked for, in the order of the file. In a log with no
    /// tags, [`Step::Received`](crate::Step::Received) is where the query's thread took up its next
    /// statement.
    pub queries: Vec<QueryEvent>,
    /// What befell the daemon, in the order of the file. Of a kind that repeats, only the first
    /// and the latest few are kept; of catalogd's operations, only each thread's unfinished one.
    pub events: Vec<DaemonEvent>,
}

/// One thread's part in a [`Log`]. In a large log of which only some threads are kept, that part is
/// just its `recent` records.
#[derive(Debug, Clone, PartialEq)]
pub struct LogThread {
    /// How the log names it.
    pub writer: Writer,
    /// The line of its first record.
    pub first_line: LineNumber,
    /// How many records it wrote.
    pub records: u64,
    /// Its last few records, oldest first.
    pub recent: Vec<Excerpt>,
}
