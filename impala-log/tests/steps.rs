//! The steps of a query. `$Q` is its id and `$T` the tag of another query.

use impala_log::events::{
    Bound, ID_BYTES, IdPlace, Routine, bound, gist, query_event, query_id, routine, step,
};
use impala_log::model::{QueryId, Record, Step};

const QUERY: &str = "04a8bbbaf75bf190:63c6f76f00000000";
const STALE: &str = "1111111111111111:2222222200000000";

fn record(text: &str) -> Record<'static> {
    let text = text.replace("$Q", QUERY).replace("$T", &format!("{STALE}]"));
    let source = if text.contains(".cc:1] ") { "" } else { "a.cc:1] " };
    let line = format!("I0102 12:09:15.359251 4100 {source}{text}\n");
    impala_log::parse(&line).next().unwrap().into_owned()
}

fn id(text: &str) -> Option<QueryId> {
    text.parse().ok()
}

#[track_caller]
fn check(text: &str, expected: Step) {
    assert_eq!(step(&record(text)), Some((id(QUERY), expected.clone())), "{text}");
    let kind = match expected {
        Step::Registered => Routine::Registered,
        Step::Analyzing { .. } | Step::Executing(_) => Routine::Statement,
        Step::InstanceStarted => Routine::InstanceStarted,
        Step::InstanceCompleted => Routine::InstanceCompleted,
        Step::Completed => Routine::Completed,
        Step::Unregistered => Routine::Unregistered,
        _ => Routine::Other,
    };
    assert!(
        routine(&record(text)).is_none_or(|it| Some(it) == id(QUERY).zip(Some(kind))),
        "{text}"
    );
}

#[test]
fn only_a_plain_step_is_routine() {
    let kind = |text| routine(&record(text)).map(|(_, kind)| kind);
    assert_eq!(kind("$T UnregisterQuery(): query_id=$Q"), Some(Routine::Unregistered));
    assert_eq!(kind("ExecState: query id=$Q execution completed"), Some(Routine::Completed));
    assert_eq!(kind("ExecState: query id=$Q execution cancelled"), None);
    assert_eq!(kind("Admitting query id=$Q\nWrote minidump to /a.dmp"), None);
    assert_eq!(kind("Analyzing query: select 1"), None);
}

#[track_caller]
fn check_failure(text: &str, message: &str, root_cause: Option<&str>, function: Option<&str>) {
    assert_eq!(routine(&record(text)), None);
    let event = query_event(&record(text)).unwrap();
    let Step::Failed(failure) = event.step else { panic!("{text}: {:?}", event.step) };
    assert_eq!(Some(event.id), id(QUERY));
    assert_eq!((&*failure.message, failure.root_cause.as_deref()), (message, root_cause));
    assert_eq!(failure.frame.and_then(|frame| frame.function).as_deref(), function);
}

#[test]
fn planning() {
    let tables = || vec!["db.a".into(), "db.b".into()];
    check(
        "Registered query query_id=$Q session_id=a9307ba3a5e14fec:558d9dc7e979f0bb",
        Step::Registered,
    );
    check(
        "$Q] Analyzing query: SELECT ' db: x'\nFROM t db: sales",
        Step::Analyzing { sql: "SELECT ' db: x'\nFROM t".into(), database: Some("sales".into()) },
    );
    check(
        "$Q] Requesting prioritized load of table(s): db.a, db.b",
        Step::MetadataRequested(tables()),
    );
    check(
        "$Q] Waiting for table metadata. Waited for 10 catalog updates and 20000ms. Tables remaining: [db.a, db.b]",
        Step::MetadataAwaited(tables()),
    );
    check(
        "$Q] Re-sending prioritized load request. Waited for 20 catalog updates",
        Step::MetadataAwaited(vec![]),
    );
    check("$Q] Analysis finished.", Step::Analyzed);
    check("$Q] Analysis and authorization finished.", Step::Analyzed);
    check("$Q] Authorization check took 0 ms", Step::Other);
}

#[test]
fn ddl() {
    check("$Q] DDL exec mode=asynchronous", Step::DdlStarted { asynchronous: true });
    check("$Q] DDL exec mode=synchronous", Step::DdlStarted { asynchronous: false });
    check("$Q] Running in worker thread", Step::DdlWorker);
    check(
        "$Q] execDdl request: DROP_TABLE db.t issued by etl",
        Step::CatalogStarted("DROP_TABLE db.t issued by etl".into()),
    );
    check(
        "$Q] Finished execDdl request: DROP_TABLE db.t issued by etl. Time spent: 2ms",
        Step::CatalogFinished,
    );
    check("$Q] Error in DROP_TABLE db.t issued by etl. Time spent: 2ms", Step::CatalogFinished);
    check("$Q] Waiting for catalog version: 12 current version: 11", Step::CatalogVersionAwaited);
    check(
        "$Q] Waiting for min subscriber topic version: 9 current version: 8",
        Step::CatalogVersionAwaited,
    );
}

#[test]
fn admission() {
    let pool = || Step::AdmissionRequested(Some("root.etl".into()));
    check("Schedule for id=$Q in pool_name=root.etl cluster_mem_needed=1 GB", pool());
    check("Trying to admit id=$Q in pool_name=root.etl executor_group_name=default", pool());
    check(
        "Queuing, query id=$Q reason: queue is not empty",
        Step::Queued("queue is not empty".into()),
    );
    check("Queuing, query id=$Q", Step::Queued("".into()));
    check("$T Could not dequeue query id=$Q reason: no memory", Step::Queued("no memory".into()));
    for start in [
        "Admitted query id",
        "Admitting query id",
        "Admitting from queue: query",
        "Admitted queued query id",
    ] {
        check(&format!("$T {start}=$Q"), Step::Admitted);
    }
    check("Cancelled (queued), query id=$Q", Step::Cancelled);
}

#[test]
fn execution() {
    check("Exec() query_id=$Q stmt=SELECT 1\nFROM t", Step::Executing("SELECT 1\nFROM t".into()));
    check("starting execution on 3 backends for query_id=$Q", Step::BackendsStarting);
    check("started execution on 3 backends for query_id=$Q", Step::BackendsStarted);
    check(
        "ExecQueryFInstances(): query_id=$Q coord=dn1:27000 #instances=2",
        Step::BackendReceived(Some("dn1:27000".into())),
    );
    check("Executing instance. instance_id=$Q fragment_idx=0", Step::InstanceStarted);
    check("Instance completed. instance_id=$Q #in-flight=0 status=OK", Step::InstanceCompleted);
    check(
        "Backend completed:  host=dn2:27000 remaining=2 query_id=$Q",
        Step::BackendCompleted { host: "dn2:27000".into(), remaining: Some(2) },
    );
    check(
        "Coordinator waiting for backends to finish, 1 remaining. query_id=$Q",
        Step::BackendsAwaited,
    );
    check("Query $Q: 40% Complete (4 out of 10)", Step::Progress);
    check(
        "progress-updater.cc:1] $Q] Splits complete (node=0): 40% Complete (4 out of 10)",
        Step::Progress,
    );
    check("FetchResults(): query_id=$Q #results=1024", Step::Progress);
    check("ExecState: query id=$Q execution completed", Step::Completed);
    check("All backends finished successfully. query_id=$Q", Step::Completed);
    check("ExecState: query id=$Q execution cancelled", Step::Cancelled);
    check("Release admission control resources for query_id=$Q", Step::Released);
}

#[test]
fn closing() {
    for start in ["CancelOperation():", "Cancel():", "CancelBackends()", "Cancel:"] {
        check(&format!("{start} query_id=$Q"), Step::CancelRequested);
    }
    check("CloseOperation(): query_id=$Q", Step::Closing);
    check("close(): query_id=$Q", Step::Closing);
    check("UnregisterQuery(): query_id=$Q", Step::Unregistered);
    check("Query successfully unregistered: query_id=$Q", Step::Unregistered);
}

#[test]
fn failures() {
    check_failure(
        "jni-util.cc:1] $Q] a.AnalysisException: no table\n\tat a.B.c(B.java:1)\nCaused by: a.Timeout: 5 s\n\tat a.D.e(D.java:2)\n\t... 1 more",
        "a.AnalysisException: no table",
        Some("a.Timeout: 5 s"),
        Some("a.D.e"),
    );
    check_failure(
        "status.cc:1] $Q] AnalysisException: no table\nCAUSED BY: TException: reset\n    @  0x1 impala::Status::Status()",
        "AnalysisException: no table",
        Some("TException: reset"),
        None,
    );
    check_failure(
        "ExecState: query id=$Q finstance=N/A on host=dn2:27000 (EXECUTING -> ERROR) status=Disk I/O error\nRoot cause: No route",
        "Disk I/O error\nRoot cause: No route",
        Some("No route"),
        None,
    );
    check_failure(
        "$T query_id=$Q Rejected query from pool p: full",
        "Rejected query from pool p: full",
        None,
        None,
    );
    for text in [
        "Rejected query from pool p: full",
        "Admission for query exceeded timeout 60000ms in pool p.",
    ] {
        check_failure(&format!("$Q] {text}"), text, None, None);
    }
    let expired = format!("Expiring query {QUERY} due to execution time limit of 5s.");
    check_failure(&expired, &expired, None, None);
}

#[test]
fn errors_that_fail_nothing() {
    check(
        "status.cc:1] $Q] Could not open socket\n    @  0x1 impala::Status::Status()",
        Step::Other,
    );
    check(
        "ExecState: query id=$Q finstance=N/A on host=h (RETURNED_RESULTS -> RETURNED_RESULTS) status=Lost",
        Step::Other,
    );
    check(
        "ExecState: query id=$Q finstance=N/A on host=h (EXECUTING -> ERROR) status=Cancelled",
        Step::Cancelled,
    );
}

#[test]
fn whose_id_it_is() {
    for (text, expected) in [
        (
            "$T ReportExecStatus failed: backend_id=5555555555555555:6666666600000000 query_id=$Q",
            QUERY,
        ),
        ("UnregisterQuery(): query_id=4a8bbbaf75bf190:63c6f76f00000000", QUERY),
        ("$T Analyzing query: SELECT 'query_id=$Q' db: default", STALE),
        ("Closing session: $Q", ""),
        ("Opened session_id=$Q", ""),
        ("$T query(): query=SELECT 1", ""),
        ("$T Catalog topic update applied with version: 7", ""),
        ("slow query=12:30", ""),
    ] {
        assert_eq!(query_id(&record(text)), id(expected), "{text}");
    }
}

#[test]
fn old_versions_give_steps_without_an_id() {
    let analyzing = Step::Analyzing { sql: "SELECT 1".into(), database: None };
    assert_eq!(step(&record("query(): query=SELECT 1")), Some((None, Step::Received)));
    assert_eq!(step(&record("Analyzing query: SELECT 1")), Some((None, analyzing)));
    assert_eq!(query_event(&record("Analysis finished.")), None);
    assert_eq!(step(&record("Impala has started.")), None);
}

#[test]
fn bounds() {
    let query = id(QUERY).unwrap();
    assert_eq!(bound(&record("$T Registered query query_id=$Q")), Some((query, Bound::Registered)));
    assert_eq!(
        bound(&record("UnregisterQuery(): query_id=$Q")),
        Some((query, Bound::Unregistered))
    );
    assert_eq!(bound(&record("close(): query_id=$Q")), None);
}

#[test]
fn half_an_id_names_no_query() {
    let line = format!("I0102 12:09:15.359251 4100 a.cc:1] UnregisterQuery(): query_id={QUERY}");
    for end in 0..=line.len() {
        let found = impala_log::parse(&line[..end]).next().and_then(|record| query_id(&record));
        assert_eq!(found, id(QUERY).filter(|_| end == line.len()));
    }
}

#[test]
fn the_gist_says_how_much_of_an_ordinary_record_counts() {
    let of = |source: &str, message: &str| {
        let text = format!("I0305 10:00:00.000000 7 {source}:1] {}\n", message.replace('@', QUERY));
        let found = gist(&impala_log::record(text.as_bytes(), 1).unwrap());
        found.map(|gist| (gist.routine, gist.id, gist.message_bytes))
    };
    let closing = Some((Some(Routine::Unregistered), IdPlace::Message(28), 28 + ID_BYTES));
    assert_eq!(of("a.cc", "UnregisterQuery(): query_id=@"), closing);
    assert_eq!(
        of("a.cc", "@] Analyzing query: select 1"),
        Some((Some(Routine::Statement), IdPlace::Tag, 17))
    );
    // `Regi` could still be a registration, and `face` a tag.
    assert_eq!(of("a.cc", "@] Regions: 4"), Some((None, IdPlace::Labelled, 5)));
    assert_eq!(of("a.cc", "faces: 4"), Some((None, IdPlace::Labelled, 5)));
    assert_eq!(of("status.cc", "@] Regions: 4"), None);
    assert_eq!(of("a.cc", "ExecState: query id=@ execution cancelled"), None);
    assert_eq!(of("a.cc", "A process pause was detected for approximately 3s"), None);
}
