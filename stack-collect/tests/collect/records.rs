use crate::samples::*;
use stack_collect::model::{Severity, Tid, Writer};
use stack_collect::{Filter, Pattern};
use std::io;

/// Each record that is found, as its file, its line and its message.
fn found(files: &[(&str, impl AsRef<[u8]>)], filter: Filter) -> Vec<String> {
    let mut found = Vec::new();
    let outcome = inputs(files).records(&filter, |source, record| {
        found.push(format!("{}:{} {}", source.path, record.line, record.message()));
        Ok(())
    });
    assert_eq!(outcome.unwrap().skipped, []);
    found
}

#[test]
fn files_are_merged_by_time() {
    let early = "I1231 23:59:00.000000 7 a.cc:1] one\nI0101 00:02:00.000000 7 a.cc:1] three\n";
    let dated = "I20230101 00:01:00.000000 8 a.cc:1] two\n";
    let archive = gzip(tar(&[("dump", JSTACK.as_bytes()), ("b", dated.as_bytes())]));
    let files = [("t", &archive[..]), ("a", early.as_bytes())];
    assert_eq!(found(&files, Filter::default()), ["a:1 one", "t/b:1 two", "a:2 three"]);
}

#[test]
fn copies_go_and_repeats_stay() {
    let warning = record(1, 7, "slow").replacen('I', "W", 1);
    let info = format!("{HEADER}{}{warning}{warning}{}", record(0, 7, "up"), record(2, 7, "down"));
    let warnings = format!("{HEADER}{warning}{warning}");
    let files = [
        ("INFO", info.clone()),
        ("WARNING", warnings.clone()),
        ("link", info),
        ("other host", warnings.replace("dn1", "dn2")),
    ];
    let expected = [
        "INFO:4 up",
        "INFO:5 slow",
        "INFO:6 slow",
        "other host:4 slow",
        "other host:5 slow",
        "INFO:7 down",
    ];
    assert_eq!(found(&files, Filter::default()), expected);
}

#[test]
fn the_copy_with_a_crash_banner_is_the_one_shown() {
    let error = record(0, 7, "oops").replacen('I', "E", 1);
    let files = [("INFO", error.clone()), ("ERROR", error + "*** Aborted at 1700000000 ***\n")];
    assert_eq!(found(&files, Filter::default()), ["ERROR:1 oops"]);
}

#[test]
fn each_condition_picks_whole_records() {
    let text = log([
        (17, format!("{}] thread 71\nsecond line", id(1))),
        (71, unregistered(id(1))),
        (171, "slow disk".into()),
    ]) + "2024-03-05 10:00:03,000 WARN [pool 1] a.B: named\n";
    let lines = |filter| -> String {
        found(&[("f", &text)], filter).iter().map(|found| &found[2..3]).collect()
    };
    let any = Filter::default;
    let at = |time: &str| time.parse().ok();
    assert_eq!(lines(Filter { thread: Some(Writer::Tid(Tid(71))), ..any() }), "3");
    assert_eq!(lines(Filter { thread: Some(Writer::Name("pool 1".into())), ..any() }), "5");
    assert_eq!(lines(Filter { query: Some(id(1)), ..any() }), "13");
    assert_eq!(lines(Filter { severity: Some(Severity::Warning), ..any() }), "5");
    assert_eq!(
        lines(Filter { since: at("03-05 10:00:01"), until: at("2024-03-05 10:00:02"), ..any() }),
        "34"
    );
    assert_eq!(lines(Filter { text: Some(Pattern::literal("second line")), ..any() }), "1");
    assert_eq!(lines(Filter { text: Pattern::regex("^second|d.sk$").ok(), ..any() }), "14");
    assert!(Pattern::regex("(").is_err());
}

#[test]
fn a_large_log_is_merged_as_it_is_read_and_an_error_stops_it() {
    let large = log((0..3000).map(|_| (7, "x".repeat(1000))));
    let inputs = inputs(&[("a", large), ("b", record(2500, 8, "late"))]);
    let mut seen = 0;
    let result = inputs.records(&Filter::default(), |source, _| {
        seen += 1;
        if source.path == "b" { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    });
    assert_eq!((result.unwrap_err().kind(), seen), (io::ErrorKind::BrokenPipe, 2502));
}

#[test]
fn bounds_with_no_year_hold_across_new_year() {
    let records = "I1231 23:59:30.000000 7 a.cc:1] old\nI0101 00:00:03.000000 7 a.cc:1] new\n";
    for header in ["", "Log file created at: 2026/12/31 23:59:00\n"] {
        let check = |since: &str, until: &str, expected: &[&str]| {
            let filter = Filter {
                since: since.parse().ok(),
                until: until.parse().ok(),
                ..Filter::default()
            };
            let found = found(&[("f", format!("{header}{records}"))], filter);
            assert_eq!(found.iter().map(|found| &found[4..]).collect::<Vec<_>>(), expected);
        };
        check("12-31 23:59", "01-01 00:05", &["old", "new"]);
        check("12-31 23:59:40", "", &["new"]);
        check("01-01 00:00", "", &["new"]);
        check("", "01-01 00:00", &["old"]);
        check("", "12-31 23:59:40", &["old"]);
    }
}

#[test]
fn an_expression_is_found_however_the_file_was_saved() {
    let messages = ["select 1\n  from Orders", "drop table customers", "a remark", "took 312ms"];
    let clean = log(messages.map(|message| (7, message.to_owned())));
    let coloured =
        clean.replace("er", "\x1b[31mer\x1b[m").replace("select", "\x1b[31msel\x1b[mect");
    let saved =
        [clean.replace('\n', "\r\n"), clean.replace("drop ", "drop\u{a0}"), coloured, clean];
    for (pattern, lines) in [
        (r"select.*\n +from Orders$", "1"),
        ("(?i)ORDER|REMAR", "14"),
        ("Orders|customers", "13"),
        ("drop table", "3"),
        (r"\d+ms$", "5"),
        ("remark|", "1345"),
    ] {
        for text in &saved {
            let filter = Filter { text: Pattern::regex(pattern).ok(), ..Filter::default() };
            let found: String = found(&[("f", text)], filter).iter().map(|it| &it[2..3]).collect();
            assert_eq!(found, lines, "{pattern} in {text:?}");
        }
    }
}
