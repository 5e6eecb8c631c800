//! Logs of Impala 3.1, where only its thread ties a step to its query.

use crate::impala::ALTER;
use crate::stage::*;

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
