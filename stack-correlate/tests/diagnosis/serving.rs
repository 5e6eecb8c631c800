//! Which thread of catalogd serves a coordinator's call.

use crate::impala::*;
use crate::stage::*;

const ON_TABLE_LOCK: &[&str] = &[
    "java.lang.Thread.sleep",
    "org.apache.impala.catalog.CatalogServiceCatalog.tryLock",
    IN_METASTORE[2],
    IN_METASTORE[3],
];

/// A coordinator whose thread 4100 has waited 100 s for catalogd, with these files of catalogd's.
fn waiting(catalogd: &[(&'static str, String)]) -> Vec<(&'static str, String)> {
    let log = analysed(10, 4100, QUERY, ALTER) + &later(110);
    [("c/impalad.INFO", log), ("c/gdb.txt", gdb(&[(4100, IN_RPC)]))]
        .into_iter()
        .chain(catalogd.iter().cloned())
        .collect()
}

fn two_ddls() -> (&'static str, String) {
    ("k/jstack.txt", jstack(100, &[ddl(5100, "Thread-1"), ddl(5200, "Thread-2")]))
}

#[test]
fn with_nothing_to_tell_them_apart_all_candidates_are_listed() {
    check(&waiting(&[two_ddls()]), &["possible stuck-query [4100] -> [5100, 5200]"]);
}

#[test]
fn the_table_in_the_log_picks_the_thread() {
    let log = record(
        10,
        5200,
        "HdfsTable.java",
        "Reloading metadata for all partition(s) of default.sales (ALTER)",
    ) + &record(
        99,
        5100,
        "HdfsTable.java",
        "Reloading metadata for all partition(s) of default.sales_raw (ALTER)",
    );
    let findings = check(
        &waiting(&[two_ddls(), ("k/catalogd.INFO", log)]),
        &["likely stuck-query [4100] -> [5200]"],
    );
    says(&findings[0], "Hive Metastore to answer add_partitions (step 3 of 8)");
}

#[test]
fn the_table_in_the_name_picks_the_thread() {
    let threads = [
        ddl(5100, "Thread-1 [ALTER_TABLE default.users issued by etl]"),
        ddl(5200, "Thread-2 [ALTER_TABLE default.sales issued by etl]"),
    ];
    check(
        &waiting(&[("k/jstack.txt", jstack(100, &threads))]),
        &["likely stuck-query [4100] -> [5200]"],
    );
}

#[test]
fn the_tag_picks_the_thread() {
    let log = record(
        10,
        5200,
        "JniUtil.java",
        &format!("{QUERY}] execDdl request: ALTER_TABLE default.sales issued by etl"),
    );
    let findings = check(
        &waiting(&[two_ddls(), ("k/catalogd.INFO", log)]),
        &["likely stuck-query [4100] -> [5200]"],
    );
    assert!(!findings[0].chain[1].inferred);
}

#[test]
fn operations_picks_the_thread_by_its_java_id() {
    let page = format!(
        r#"{{"catalog_op_list": [], "inflight_catalog_operations": [{{"thread_id": 200, "query_id": "{QUERY}", "catalog_op_name": "ALTER_TABLE",
        "target_name": "default.sales", "user": "etl", "coordinator": "c:27000", "start_time": "2027-01-02 12:00:10.000", "duration": "1m30s",
        "status": "STARTED", "details": ""}}], "finished_catalog_operations": []}}"#
    );
    check(
        &waiting(&[two_ddls(), ("k/operations.json", page)]),
        &["likely stuck-query [4100] -> [5200]"],
    );
}

#[test]
fn the_thread_that_stays_put_is_picked_over_those_that_come_and_go() {
    let dumps = jstacks(90, |round| vec![ddl(5100, "Thread-1"), ddl(5200 + round, "Thread-2")]);
    check(&waiting(&[("k/jstack.txt", dumps)]), &["likely stuck-query [4100] -> [5100]"]);
}

#[test]
fn the_only_candidate_is_not_blamed_when_it_works_on_another_table() {
    let dump = jstack(100, &[ddl(5100, "Thread-1 [ALTER_TABLE default.users issued by etl]")]);
    check(
        &waiting(&[("k/jstack.txt", jstack(100, &[loader()]))]),
        &["likely stuck-query [4100] -> []"],
    );
    let findings =
        check(&waiting(&[("k/jstack.txt", dump)]), &["possible stuck-query [4100] -> []"]);
    says(&findings[0], "Nobody is serving this wait");
    says(&findings[0], "IMPALA-12699");
}

#[test]
fn a_dump_from_before_the_call_does_not_show_that_nobody_serves_it() {
    let findings = check(
        &waiting(&[("k/jstack.txt", jstack(2, &[loader()]))]),
        &["likely stuck-query [4100] -> []"],
    );
    assert!(!findings[0].summary.contains("Nobody"));
    says(&findings[0], "dumps of catalogd");
}

#[test]
fn a_catalogd_that_restarted_never_got_the_call() {
    let files = waiting(&[
        ("k/catalogd.INFO", started(60, "catalogd")),
        ("k/jstack.txt", jstack(100, &[ddl(5100, "Thread-1")])),
    ]);
    says(
        &check(&files, &["likely stuck-query [4100] -> []"])[0],
        "started after the call was made",
    );
}

#[test]
fn the_wait_is_followed_into_the_metastore_and_its_database() {
    let handler = [
        "java.net.SocketInputStream.socketRead0",
        "com.mysql.jdbc.MysqlIO.readFully",
        "org.apache.hadoop.hive.metastore.HMSHandler.add_partitions",
    ];
    let other = ["java.lang.String.trim", "org.apache.hadoop.hive.metastore.HMSHandler.get_table"];
    let metastore = jstack(
        100,
        &[
            java(6100, "pool-6", "RUNNABLE", None, &handler),
            java(6200, "pool-7", "RUNNABLE", None, &other),
        ],
    );
    let files = waiting(&[
        ("k/jstack.txt", jstack(100, &[ddl(5100, "Thread-1")])),
        ("hms/jstack.txt", metastore),
    ]);
    says(
        &check(&files, &["likely stuck-query [4100] -> [6100]"])[0],
        "waits for the database to answer",
    );
}

#[test]
fn a_table_lock_leads_to_whoever_works_on_that_table() {
    let threads = [
        java(
            5100,
            "Thread-1 [Attempting to write lock table default.sales with a timeout of 7200000 ms]",
            "TIMED_WAITING",
            None,
            ON_TABLE_LOCK,
        ),
        ddl(5200, "Thread-2 [ALTER_TABLE default.sales issued by etl]"),
        ddl(5300, "Thread-3 [ALTER_TABLE default.users issued by etl]"),
    ];
    let log = record(
        10,
        5100,
        "JniUtil.java",
        &format!("{QUERY}] execDdl request: ALTER_TABLE default.sales issued by etl"),
    );
    let files = waiting(&[("k/jstack.txt", jstack(100, &threads)), ("k/catalogd.INFO", log)]);
    let finding = &check(&files, &["likely stuck-query [4100] -> [5200]"])[0];
    let link = &finding.chain[2];
    assert!(link.inferred);
    assert!(finding.inferred[link.inference.unwrap()].starts_with("thread 5200 is taken to be"));
}

#[test]
fn many_queries_behind_one_cause_are_one_finding() {
    let log = analysed(10, 4100, QUERY, ALTER)
        + &analysed(11, 4200, OTHER_QUERY, "ALTER TABLE users DROP PARTITION(p=1)")
        + &later(110);
    let threads = [
        ddl(5100, "Thread-1 [ALTER_TABLE default.sales]"),
        ddl(5200, "Thread-2 [ALTER_TABLE default.users]"),
    ];
    let files = [
        ("c/impalad.INFO", log),
        ("c/gdb.txt", gdb(&[(4100, IN_RPC), (4200, IN_RPC)])),
        ("k/jstack.txt", jstack(100, &threads)),
    ];
    assert_eq!(
        check(&files, &["likely stuck-query [4100, 4200] -> [5100, 5200]"])[0].queries.len(),
        2
    );
}

#[test]
fn a_ddl_whose_server_keeps_logging_is_slow_not_stuck() {
    let log =
        record(108, 5100, "HdfsTable.java", "Loaded file and block metadata for default.sales");
    let files = waiting(&[
        ("k/jstack.txt", jstack(109, &[ddl(5100, "Thread-1")])),
        ("k/catalogd.INFO", log),
    ]);
    check(&files, &["possible slow-query [4100] -> [5100]"]);
}

#[test]
fn gdb_cannot_show_that_nobody_in_java_serves_a_call() {
    let catalogd = gdb(&[(5100, IN_JAVA)]).replace("Impalad", "Catalogd").replace("4000", "5000");
    let findings =
        check(&waiting(&[("k/gdb.txt", catalogd)]), &["likely stuck-query [4100] -> []"]);
    assert!(!findings[0].summary.contains("Nobody"));
}

#[test]
fn what_a_thread_logged_just_before_the_call_does_not_rule_it_out() {
    let log = record(9, 5100, "HdfsTable.java", "Loaded file and block metadata for default.users");
    let files = waiting(&[
        ("k/jstack.txt", jstack(100, &[ddl(5100, "Thread-1")])),
        ("k/catalogd.INFO", log),
    ]);
    check(&files, &["likely stuck-query [4100] -> [5100]"]);
}

#[test]
fn a_thread_in_another_kind_of_ddl_is_not_blamed() {
    let dropping = ddl(5100, "Thread-1").replace("alterTable", "dropDatabase");
    check(
        &waiting(&[("k/jstack.txt", jstack(100, &[dropping]))]),
        &["possible stuck-query [4100] -> []"],
    );
}

#[test]
fn frames_alone_do_not_convict_the_holder_of_a_table_lock() {
    let threads = [
        java(5100, "Thread-1 [ALTER_TABLE default.sales]", "TIMED_WAITING", None, ON_TABLE_LOCK),
        ddl(5200, "Thread-2"),
    ];
    check(
        &waiting(&[("k/jstack.txt", jstack(100, &threads))]),
        &["possible stuck-query [4100] -> [5200]"],
    );
}
