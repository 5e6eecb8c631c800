//! The messages that mean something, by how they start.

use thread_model::{LogFormat, Record};

/// A kind of message. Those that tell of a daemon come last, from `CatalogStarted` on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Received,
    /// A dump of a request, whose SQL may hold anything.
    Request,
    Connected,
    Registered,
    Analyzing,
    MetadataRequested,
    MetadataAwaited,
    Analyzed,
    DdlStarted,
    DdlWorker,
    CatalogVersionAwaited,
    AdmissionRequested,
    Queued,
    Admitted,
    Rejected,
    Executing,
    BackendsStarting,
    BackendsStarted,
    BackendReceived,
    InstanceStarted,
    InstanceCompleted,
    BackendCompleted,
    BackendsAwaited,
    BackendsFinished,
    BackendsFailed,
    Fetched,
    ExecState,
    /// An id and then a reason, for a rejection or, in 2.12, a failure.
    IdAndReason,
    /// `Query <id>` and then how far it is, among other things.
    QueryAndRemark,
    Expired,
    Retried,
    CancelRequested,
    CancelledInQueue,
    Released,
    Closing,
    Unregistered,
    CatalogStarted,
    CatalogFinished,
    CatalogFailed,
    TopicUpdate,
    TableRemark,
    JvmPause,
    ProcessPause,
    Found,
    SendFailed,
    SubscriberRemark,
    CatalogChanged,
    ProcessId,
    Hostname,
}

/// Where a message names its query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Id {
    /// Right after the start.
    Next,
    /// Further on, after `query_id=` or the like, if at all.
    Later,
    /// Only in the tag: an id in the text would be the user's or another thing's.
    Tag,
    /// Nowhere: a tag would be left over from an earlier query.
    Absent,
}

use Id::{Absent, Later, Next, Tag};
use Kind::*;

/// The first row that fits wins.
const ROWS: &[(&str, Kind, Id)] = &[
    ("ExecuteStatement(): request=", Received, Absent),
    ("query(): query=", Received, Absent),
    ("executeAndWait(): query=", Received, Absent),
    ("query: Query {", Request, Absent),
    ("TExecuteStatementReq: ", Request, Absent),
    ("TClientRequest.queryOptions: ", Request, Absent),
    ("New connection ", Connected, Later),
    ("Registered query query_id=", Registered, Next),
    ("Analyzing query: ", Analyzing, Tag),
    ("Requesting prioritized load of table(s): ", MetadataRequested, Tag),
    ("Waiting for table metadata. ", MetadataAwaited, Tag),
    ("Re-sending prioritized load request.", MetadataAwaited, Tag),
    ("Analysis finished.", Analyzed, Tag),
    ("Analysis and authorization finished.", Analyzed, Tag),
    ("DDL exec mode=", DdlStarted, Tag),
    ("Running in worker thread", DdlWorker, Tag),
    ("Waiting for catalog version: ", CatalogVersionAwaited, Tag),
    ("Waiting for min subscriber topic version: ", CatalogVersionAwaited, Tag),
    ("Waiting for minimum catalog object version: ", CatalogVersionAwaited, Tag),
    ("Waiting for local minimum catalog object version", CatalogVersionAwaited, Tag),
    ("Schedule for id=", AdmissionRequested, Next),
    ("Trying to admit id=", AdmissionRequested, Next),
    ("Queuing, query id=", Queued, Next),
    ("Could not dequeue query id=", Queued, Next),
    ("Admitted query id=", Admitted, Next),
    ("Admitting query id=", Admitted, Next),
    ("Admitting from queue: query=", Admitted, Next),
    ("Admitted queued query id=", Admitted, Next),
    ("Rejected query from pool ", Rejected, Tag),
    ("Admission for query exceeded timeout ", Rejected, Tag),
    ("Cancelled (queued), query id=", CancelledInQueue, Next),
    ("query_id=", IdAndReason, Next),
    ("Exec() query_id=", Executing, Next),
    ("starting execution on ", BackendsStarting, Later),
    ("started execution on ", BackendsStarted, Later),
    ("ExecQueryFInstances(): query_id=", BackendReceived, Next),
    ("Executing instance. instance_id=", InstanceStarted, Next),
    ("Instance completed. instance_id=", InstanceCompleted, Next),
    ("Backend completed:", BackendCompleted, Later),
    ("Coordinator waiting for backends to finish", BackendsAwaited, Later),
    ("All backends finished successfully. query_id=", BackendsFinished, Next),
    ("All backends finished due to one or more errors. query_id=", BackendsFailed, Next),
    ("FetchResults(): query_id=", Fetched, Next),
    ("fetch(): query_id=", Fetched, Next),
    ("ExecState: query id=", ExecState, Next),
    ("Expiring query due to client inactivity: ", Expired, Next),
    ("Expiring query ", Expired, Next),
    ("Retrying query ", Retried, Next),
    ("CancelOperation(): query_id=", CancelRequested, Next),
    ("Cancel(): query_id=", CancelRequested, Next),
    ("Cancel() query_id=", CancelRequested, Next),
    ("Cancel: query_id=", CancelRequested, Next),
    ("CancelBackends() query_id=", CancelRequested, Next),
    ("CancelFromThreadPool(): cancelling query_id=", CancelRequested, Next),
    ("Release admission control resources for query_id=", Released, Next),
    ("CloseOperation(): query_id=", Closing, Next),
    ("CloseInsert(): query_id=", Closing, Next),
    ("close(): query_id=", Closing, Next),
    ("UnregisterQuery(): query_id=", Unregistered, Next),
    ("Query successfully unregistered: query_id=", Unregistered, Next),
    ("Query ", QueryAndRemark, Next),
    // catalogd sets the tag in these four calls only. In any other it is stale.
    ("execDdl request: ", CatalogStarted, Tag),
    ("resetMetadata request: ", CatalogStarted, Tag),
    ("updateCatalog request: ", CatalogStarted, Tag),
    ("prioritizeLoad request: ", CatalogStarted, Tag),
    ("Finished execDdl request: ", CatalogFinished, Tag),
    ("Finished resetMetadata request: ", CatalogFinished, Tag),
    ("Finished updateCatalog request: ", CatalogFinished, Tag),
    ("Finished prioritizeLoad request: ", CatalogFinished, Tag),
    ("finished execDdl request: ", CatalogFinished, Tag),
    ("finished resetMetadata request: ", CatalogFinished, Tag),
    ("Error in ", CatalogFailed, Tag),
    ("A catalog update with ", TopicUpdate, Absent),
    ("Catalog topic update applied with version: ", TopicUpdate, Absent),
    ("Table ", TableRemark, Tag),
    ("Detected pause in JVM or host machine", JvmPause, Absent),
    ("A process pause was detected for approximately ", ProcessPause, Absent),
    ("Found ", Found, Later),
    ("Unable to send ", SendFailed, Later),
    ("Subscriber '", SubscriberRemark, Absent),
    ("Detected catalog service ", CatalogChanged, Tag),
    ("Detected change in catalog service ID", CatalogChanged, Tag),
    ("Catalog service ID mismatch. ", CatalogChanged, Tag),
    ("Fail over active catalogd to ", CatalogChanged, Absent),
    ("Process ID: ", ProcessId, Absent),
    ("Using hostname: ", Hostname, Absent),
];

/// No row is shorter.
const KEY_BYTES: usize = 6;

const fn slot(key: &[u8; KEY_BYTES]) -> usize {
    let key = u64::from_le_bytes([key[0], key[1], key[2], key[3], key[4], key[5], 0, 0]);
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize
}

/// For each hash of a message's first bytes, the rows that may fit, one to a bit. Most messages
/// mean nothing, and find that out with one load.
static CANDIDATES: [u128; 1024] = {
    let (mut table, mut row) = ([0; 1024], 0);
    while row < ROWS.len() {
        let key = ROWS[row].0.as_bytes().first_chunk().expect("a row is too short");
        table[slot(key)] |= 1 << row;
        row += 1;
    }
    table
};

/// A message that a row fits.
#[derive(Debug, Clone, Copy)]
pub(super) struct Known<'record> {
    pub(super) kind: Kind,
    pub(super) id: Id,
    /// What follows the row's text.
    pub(super) rest: &'record [u8],
}

/// The rows of the kinds from `first` to `last`, one to a bit.
const fn rows(first: Kind, last: Kind) -> u128 {
    let (mut bits, mut row) = (0, 0);
    while row < ROWS.len() {
        let kind = ROWS[row].1 as u8;
        bits |= ((first as u8 <= kind && kind <= last as u8) as u128) << row;
        row += 1;
    }
    bits
}

pub(super) const ALL: u128 = u128::MAX;
pub(super) const BOUNDS: u128 = rows(Registered, Registered) | rows(Unregistered, Unregistered);
pub(super) const OF_DAEMONS: u128 = rows(CatalogStarted, Hostname);

/// The first of the rows in `among` that fits the message.
#[inline(always)]
pub(super) fn recognise<'record>(
    record: &'record Record<'_>,
    among: u128,
) -> Option<Known<'record>> {
    let message = record.message_bytes();
    let mut candidates = CANDIDATES[slot(message.first_chunk()?)] & among;
    while candidates != 0 {
        let (start, kind, id) = ROWS[candidates.trailing_zeros() as usize];
        if let Some(rest) = message.strip_prefix(start.as_bytes()) {
            // Hadoop and Hive have the same pause monitor; their other messages are not Impala's.
            let meant = record.format() == LogFormat::Glog || kind == JvmPause;
            return meant.then_some(Known { kind, id, rest });
        }
        candidates &= candidates - 1;
    }
    None
}

/// How many bytes of a message that no row fits it takes to see that.
pub(super) fn bytes_to_rule_out(message: &[u8]) -> usize {
    let shared = |row: &str| row.bytes().zip(message).take_while(|(a, b)| a == *b).count();
    ROWS.iter().map(|(row, ..)| shared(row)).max().unwrap_or(0) + 1
}

/// The source files whose messages mean something and have no fixed start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Init,
    Thrift,
    Subscriber,
    /// Where the frontend's exceptions are logged.
    Status,
    Progress,
}

impl Source {
    #[inline]
    pub(super) fn of(record: &Record<'_>) -> Option<Self> {
        Some(match record.source() {
            b"init.cc" => Self::Init,
            b"TAcceptQueueServer.cpp" | b"thrift-util.cc" => Self::Thrift,
            b"statestore-subscriber.cc" => Self::Subscriber,
            b"jni-util.cc" | b"status.cc" => Self::Status,
            b"progress-updater.cc" => Self::Progress,
            _ => return None,
        })
    }
}
