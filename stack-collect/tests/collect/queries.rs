use crate::samples::*;
use stack_collect::Queries;
use stack_collect::model::QueryId;

/// The events that are found in these logs, each as `source:line` and the number of its query.
fn events(logs: &[Vec<(u64, String)>], queries: Queries) -> Vec<String> {
    let files: Vec<_> = logs.iter().map(|records| ("f", log(records.clone()))).collect();
    let evidence = gather(&inputs(&files), queries);
    let events = evidence.logs.iter().flat_map(|log| {
        let source = log.source.0;
        log.item
            .queries
            .iter()
            .map(move |e| format!("{source}:{} q{}", e.record.line, e.id.hi & 0xff))
    });
    events.collect()
}

fn by_one_thread(messages: impl IntoIterator<Item = String>) -> Vec<(u64, String)> {
    messages.into_iter().map(|message| (7, message)).collect()
}

fn remark(id: QueryId) -> String {
    format!("{id}] a remark")
}

fn instance(id: QueryId, verb: &str) -> String {
    format!("{verb}. instance_id={}", QueryId { lo: id.lo + 1, ..id })
}

#[test]
fn an_open_query_is_followed_through_every_log() {
    let (open, closed) = (id(1), id(2));
    let logs = [
        by_one_thread([registered(open), registered(closed)]),
        by_one_thread([unregistered(closed), remark(open), analyzing(closed, "stale")]),
        by_one_thread([
            instance(closed, "Executing instance"),
            instance(open, "Executing instance"),
            instance(closed, "Instance completed"),
            instance(open, "Instance completed"),
        ]),
        by_one_thread([remark(closed), remark(open), remark(id(3))]),
    ];
    assert_eq!(events(&logs, Queries::Open), ["0:1 q1", "1:2 q1", "2:2 q1", "2:4 q1", "3:2 q1"]);
    assert_eq!(events(&logs, Queries::None), [""; 0]);
}

#[test]
fn a_stale_tag_does_not_reopen_a_query() {
    let logs = [by_one_thread([
        registered(id(1)),
        unregistered(id(1)),
        analyzing(id(1), "late"),
        analyzing(id(2), "never registered"),
    ])];
    assert_eq!(events(&logs, Queries::Open), ["0:4 q2"]);
}

#[test]
fn a_running_instance_keeps_its_query() {
    let logs = [
        by_one_thread([registered(id(1)), unregistered(id(1))]),
        by_one_thread([instance(id(1), "Executing instance")]),
    ];
    assert_eq!(events(&logs, Queries::Open), ["0:1 q1", "0:2 q1", "1:1 q1"]);
}

#[test]
fn the_latest_twenty_failures_are_kept() {
    let lives = (0..30).map(id).flat_map(|id| [registered(id), failed(id), unregistered(id)]);
    let found = events(&[by_one_thread(lives)], Queries::Open);
    assert_eq!((found.len(), &*found[0]), (60, "0:31 q10"));
}

#[test]
fn repeats_are_thinned_unless_the_query_is_asked_for() {
    let logs =
        [by_one_thread([registered(id(1))].into_iter().chain((0..99).map(|_| remark(id(1)))))];
    let thinned = [1, 2, 97, 98, 99, 100].map(|line| format!("0:{line} q1"));
    assert_eq!(events(&logs, Queries::Open), thinned);
    assert_eq!(events(&logs, Queries::Matching(id(1).to_string())).len(), 100);
}

#[test]
fn of_closed_queries_all_keeps_the_outline() {
    let [one, two] = [id(1), id(2)];
    let messages = [registered(one), remark(one), unregistered(one), registered(two), remark(two)];
    let expected = ["0:1 q1", "0:3 q1", "0:4 q2", "0:5 q2"];
    assert_eq!(events(&[by_one_thread(messages)], Queries::All), expected);
}

#[test]
fn a_query_is_matched_by_id_or_by_sql() {
    let logs = [
        by_one_thread([
            registered(id(1)),
            analyzing(id(1), "SELECT a\nFROM Fares -- 10:30"),
            analyzing(id(2), "select a from fares"),
            unregistered(id(1)),
        ]),
        by_one_thread([instance(id(1), "Executing instance")]),
    ];
    let matching = |text: &str| events(&logs, Queries::Matching(text.into()));
    let first = ["0:1 q1", "0:2 q1", "0:5 q1", "1:1 q1"];
    for text in
        ["abc000000000001:1234567800000000", "0abc000000000001:1234567800000003", "Fares", "10:30"]
    {
        assert_eq!(matching(text), first, "{text}");
    }
    assert_eq!(matching("fares"), ["0:4 q2"]);
    assert_eq!(matching("FARES").len(), 5);
    assert_eq!(matching("default"), [""; 0]);
}

#[test]
fn before_tags_a_statement_is_tied_by_its_thread() {
    let impala_2 = vec![
        (7, "Analyzing query: select one".into()),
        (8, "Analyzing query: select two".into()),
        (8, format!("Schedule for id={} in pool_name=p", id(2))),
        (7, format!("Schedule for id={} in pool_name=p", id(1))),
        (8, unregistered(id(2))),
    ];
    let logs = [impala_2];
    assert_eq!(events(&logs, Queries::Open), ["0:1 q1", "0:4 q1"]);
    assert_eq!(events(&logs, Queries::Matching("two".into())), ["0:2 q2", "0:3 q2", "0:5 q2"]);

    let registered = format!("Registered query query_id={} session_id=1:2", id(3));
    let impala_3_1 = by_one_thread([registered, "Analyzing query: select three".into()]);
    assert_eq!(events(&[impala_3_1], Queries::Open), ["0:1 q3", "0:2 q3"]);
}

#[test]
fn a_stream_too_large_to_keep_is_read_again() {
    let filler = record(1, 8, &"x".repeat(20_000)).repeat(50);
    let parts = [
        gzip(record(0, 7, &registered(id(1)))),
        gzip(filler).repeat(20),
        gzip(record(2, 7, &remark(id(1)))),
    ];
    let archive = tar(&[("a", GDB.as_bytes()), ("b", &parts.concat())]);
    let evidence = gather(&inputs(&[("t", archive)]), Queries::Open);
    let lines: Vec<_> = evidence.logs[0].item.queries.iter().map(|e| e.record.line).collect();
    assert_eq!(lines, [1, 1002]);
    assert_eq!(evidence.logs[0].item.threads[1].recent[3].line, 1001);
}

#[test]
fn any_white_space_in_sql_stands_for_any_other() {
    let logs = [by_one_thread([
        analyzing(id(1), "select a,\n\t b from t"),
        analyzing(id(2), "select a, b from tt"),
    ])];
    let matching = |text: &str| events(&logs, Queries::Matching(text.into()));
    assert_eq!(matching("a, b from t"), ["0:1 q1", "0:3 q2"]);
    assert_eq!(matching("a,\nb  from tt…"), ["0:3 q2"]);
    assert_eq!(matching("a,b"), [""; 0]);
}
