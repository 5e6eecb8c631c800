//! Logs of Impala 3.1, where only its thread ties a step to its query.

use crate::impala::ALTER;
use crate::stage::*;
use stack_correlate::{Rules, Stage, Standing};

fn registered(second: u32, tid: u32, id: &str) -> String {
    record(
        second,
        tid,
        "impala-server.cc",
        &format!("Registered query query_id={id} session_id=1:2"),
    )
}

fn analysis(second: u32, tid: u32, sql: &str) -> String {
    record(second, tid, "Frontend.java", &format!("Analyzing query: {sql}"))
        + &record(second, tid, "Frontend.java", "Analysis finished.")
}

fn statement(second: u32, tid: u32, id: &str) -> String {
    registered(second, tid, id) + &analysis(second, tid, ALTER)
}

#[test]
fn a_ddl_is_done_once_its_thread_takes_up_another_statement() {
    let both = statement(10, 4100, QUERY) + &statement(20, 4100, OTHER_QUERY);
    let findings = check(
        &[("impalad.INFO", both.clone() + &later(200))],
        &["likely stuck-query [4100] -> []", "possible unclosed-query [] -> []"],
    );
    assert_eq!(findings[0].queries, [OTHER_QUERY.parse().unwrap()]);
    assert_eq!(findings[1].queries, [QUERY.parse().unwrap()]);

    let closed = format!("UnregisterQuery(): query_id={OTHER_QUERY}");
    let log = both + &record(21, 4100, "impala-server.cc", &closed) + &later(200);
    check(&[("impalad.INFO", log)], &["possible unclosed-query [] -> []"]);
}

/// The files of one process that are cut at these lines of `log`, the latest first.
fn rotated(log: &str, cuts: &[usize]) -> Vec<(&'static str, String)> {
    let names = [
        "impalad.dn1.u.log.INFO.20270102-120000.4000",
        "impalad.dn1.u.log.INFO.20270102-120010.4000",
        "impalad.dn1.u.log.INFO.20270102-120020.4000",
    ];
    let lines: Vec<_> = log.split_inclusive('\n').collect();
    let bounds = [&[0], cuts, &[lines.len()]].concat();
    let texts = bounds.windows(2).map(|pair| lines[pair[0]..pair[1]].concat());
    names.into_iter().zip(texts).rev().collect()
}

/// The stage, standing and number of records of each query.
fn states(files: &[(&str, String)]) -> Vec<(Stage, Standing, usize)> {
    with_case(&Rules::default(), files, |case| {
        let queries = case.queries().iter();
        queries.map(|query| (query.stage, case.standing(query), query.events.len())).collect()
    })
}

#[test]
fn rotation_changes_nothing_wherever_it_falls() {
    let third = "7410edff32c034b1:e860face00000000";
    let log = [
        statement(10, 4100, QUERY),
        registered(12, 4200, third),
        later(14),
        record(16, 4200, "Frontend.java", "Analyzing query: SELECT * FROM nope"),
        statement(20, 4100, OTHER_QUERY),
        record(22, 4200, "jni-util.cc", "org.apache.impala.common.AnalysisException: no table"),
        record(24, 4200, "impala-server.cc", &format!("UnregisterQuery(): query_id={third}")),
        later(200),
    ]
    .concat();
    let expected = [
        (Stage::Ddl, Standing::WaitsForClient, 3),
        (Stage::Closed, Standing::Closed, 4),
        (Stage::Ddl, Standing::Silent, 3),
    ];
    let lines = log.lines().count();
    for first in 1..lines {
        assert_eq!(states(&rotated(&log, &[first])), expected, "{first}");
        for second in first + 1..lines {
            assert_eq!(states(&rotated(&log, &[first, second])), expected, "{first} {second}");
        }
    }
}

#[test]
fn a_thread_of_another_process_carries_no_query_on() {
    let first = ("a/impalad.dn1.u.log.INFO.20270102-120000.4000", registered(10, 4100, QUERY));
    let steps = analysis(20, 4100, ALTER);
    for (name, log) in [
        ("a/impalad.dn1.u.log.INFO.20270102-120020.7000", steps.clone()),
        ("a/impalad.dn2.u.log.INFO.20270102-120020.4000", steps.clone()),
        ("a/impalad.dn1.u.log.INFO.20270102-120020.4000", started(20, "impalad") + &steps),
        ("b/impalad.INFO", steps.clone()),
    ] {
        assert_eq!(states(&[first.clone(), (name, log)])[0].0, Stage::Registered, "{name}");
    }
}
