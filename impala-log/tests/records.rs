//! Records in every dialect, and as people save them.

use impala_log::model::{Address, LogFormat, Pid, Record, Severity, Tid, Timestamp, Writer};
use impala_log::{Entry, FileName, Years, entries, parse, truncation};

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn describe(record: &Record<'_>) -> String {
    let time = record.time().map_or("-".into(), |time| time.to_string());
    let writer = match record.writer() {
        Some(Writer::Tid(tid)) => format!("tid {tid}"),
        Some(Writer::Handle(handle)) => format!("handle {handle}"),
        Some(Writer::Name(name)) => format!("name {name}"),
        None => record.pid().map_or("-".into(), |pid| format!("pid {pid}")),
    };
    let source = String::from_utf8_lossy(record.source());
    format!("{:?}|{time}|{writer}|{source}|{}", record.severity(), record.message())
}

#[track_caller]
fn check(input: &str, expected: &[&str]) {
    assert_eq!(parse(input).map(|record| describe(&record)).collect::<Vec<_>>(), expected);
}

#[test]
fn glog_dialects() {
    for (line, expected) in [
        (
            "I1101 09:52:17.002415 20747 A.java:12] a",
            "Info|--11-01T09:52:17.002415|tid 20747|A.java|a",
        ),
        (
            "I1101 09:52:17.002415 20747 A.java:-1]",
            "Info|--11-01T09:52:17.002415|tid 20747|A.java|",
        ),
        (
            "W20240229 01:02:03.000004     7 a.cc:1] b",
            "Warning|2024-02-29T01:02:03.000004|tid 7|a.cc|b",
        ),
        (
            "E20240725 01:02:03.000004 139637976727552 a.cc:1] c",
            "Error|2024-07-25T01:02:03.000004|handle 0x7f0000000000|a.cc|c",
        ),
        (
            "I0903 11:00:00.000010 7f2c41ffb700 a.cc:5] d",
            "Info|--09-03T11:00:00.000010|handle 0x7f2c41ffb700|a.cc|d",
        ),
        (
            "I0903 11:00:00.000010 0x16b9f3000 a.cc:5] d",
            "Info|--09-03T11:00:00.000010|handle 0x16b9f3000|a.cc|d",
        ),
        (
            "I0521 19:30:10.111111       1 server.go:61] e",
            "Info|--05-21T19:30:10.111111|pid 1|server.go|e",
        ),
        ("E00000000 00:00:00.000000 123 a.cc:9] RAW: f", "Error|-|tid 123|a.cc|RAW: f"),
        ("I0000 00:00:1700000000.123456     123 a.cc:9] g", "Info|-|tid 123|a.cc|g"),
        (
            "RuntimeLogger I20240725 01:02:03.000004 88 a.cpp:1] h",
            "Info|2024-07-25T01:02:03.000004|tid 88|a.cpp|h",
        ),
        (
            "W 2024-07-25 01:02:03,919  8812 a.cpp:1] i",
            "Warning|2024-07-25T01:02:03.919000|tid 8812|a.cpp|i",
        ),
        (
            "N1031 02:37:50.088845 815     0 /src/a.cpp:10] j",
            "Info|--10-31T02:37:50.088845|tid 815|/src/a.cpp|j",
        ),
        (
            "I1031 02:37:50.088845 811 815 4294969344 dn1 a.cpp:10 Run] k",
            "Info|--10-31T02:37:50.088845|tid 815|a.cpp|k",
        ),
        (
            "F20240725 01:02:03 ../src/a.cc:12] l",
            "Fatal|2024-07-25T01:02:03.000000|-|../src/a.cc|l",
        ),
    ] {
        check(line, &[expected]);
    }
}

#[test]
fn log4j_layouts() {
    for (line, thread, logger) in [
        (
            "2024-03-05T10:11:12,345  INFO [pool-7-thread-3] m.Store: text",
            "name pool-7-thread-3",
            "m.Store",
        ),
        (
            "2024-03-05 10:11:12,345 INFO  [Query 7-88] s.Service:387 : text",
            "name Query 7-88",
            "s.Service",
        ),
        (
            "2024-03-05 10:11:12,345 INFO  [Thread-9 [lock db.t]] s.Service : text",
            "name Thread-9 [lock db.t]",
            "s.Service",
        ),
        (
            "2024-03-05 10:11:12,345 INFO  [odd[ name] s.Service : text",
            "name odd[ name",
            "s.Service",
        ),
        ("2024-03-05 10:11:12.345 [main] INFO  c.e.App - text", "name main", "c.e.App"),
        ("2024-03-05 10:11:12,345 INFO org.a.Server: text", "-", "org.a.Server"),
        (
            "2024-03-05T10:11:12.345+01:00  INFO 41 --- [shop] [   main] c.e.Shop    : text",
            "name main",
            "c.e.Shop",
        ),
        ("2024-03-05 10:11:12,345 [myid:1] - INFO  [Sync:1:Log@218] - text", "name Sync:1", ""),
        ("2024-03-05 10:11:12,345 INFO  [org.jboss.as] (Boot Thread) text", "name Boot Thread", ""),
        (
            "INFO  [main] 2024-03-05 10:11:12,345 Storage.java:12 - text",
            "name main",
            "Storage.java",
        ),
        ("[INFO ] 2024-03-05 10:11:12.345 [main] App - text", "name main", "App"),
        ("[2024-03-05 10:11:12,345] INFO text", "-", ""),
        ("05-Mar-2024 10:11:12.345 INFO [main] text", "name main", ""),
        ("24/03/05 10:11:12.345 INFO Spark: text", "-", "Spark"),
    ] {
        check(line, &[&format!("Info|2024-03-05T10:11:12.345000|{thread}|{logger}|text")]);
        assert_eq!(parse(line).next().unwrap().format(), LogFormat::Log4j);
    }
    check("10:11:12.345 [main] DEBUG c.e.App - text", &["Debug|-|name main|c.e.App|text"]);
}

#[test]
fn look_alikes_start_no_record() {
    for line in [
        "I0102 12:09:15.359251 stacks 1704197355359251 {\"groups\":[\"a:1\"]}",
        "I0102 12:09:15.359251 14979 logging.cc:147",
        "I0102 12:09:15.359251 14979\nlogging.cc:147] text",
        "I0102 12:09:1x.359251 14979 logging.cc:147] text",
        "2024-03-05 10:11:12",
        "2024-03-05 10:11:12 INFORMATION_SCHEMA",
        "WHERE day > '2024-03-05 10:11:12'",
    ] {
        check(line, &[]);
    }
}

#[test]
fn a_record_keeps_its_lines() {
    let log = "E0412 08:15:02.200300     512 sync.go:140] \"Round failed\" err=<\n\tbusy\n\n\tmissing\n > round=4\n\
               I0412 08:15:03.300400     512 sync.go:88] next\n";
    let records: Vec<_> = parse(log).collect();
    assert_eq!(records[0].message(), "\"Round failed\" err=<\n\tbusy\n\n\tmissing\n > round=4");
    assert!(matches!(records[0].text, std::borrow::Cow::Borrowed(_)));
    assert_eq!((records[1].line, records[1].source_line()), (6, Some(88)));
    assert_eq!((records[1].pid(), records[1].thread_number()), (Some(Pid(512)), Some(512)));
}

const LOG: &str = "\
Log file created at: 2022/12/31 23:58:10
Running on machine: node-a
Log line format: [IWEF]mmdd hh:mm:ss.uuuuuu threadid file:line] msg
I1231 23:59:40.000100  4100 batch.cc:31] 0000000000000abc:0000000d00000002] SELECT 1
  FROM t
I0101 00:01:10.000100   314 batch.cc:31] two
I1231 23:59:59.999999 27182 batch.cc:31] late
I0101 00:01:11.000000   314 batch.cc:31] three
Wrote minidump to /tmp/a.dmp
";

#[test]
fn the_year_follows_the_header_across_new_year() {
    let years: Vec<_> = parse(LOG).map(|record| record.time().unwrap().year().unwrap()).collect();
    assert_eq!(years, [2022, 2023, 2022, 2023]);
}

#[test]
fn a_long_silence_stays_in_its_year() {
    let mut years = Years::starting_at(at("2023-01-05 10:00"));
    assert_eq!(years.settle(at("11-20 10:00")), at("2023-11-20 10:00"));
    assert_eq!(years.settle(at("11-19 10:00")), at("2023-11-19 10:00"));
}

#[test]
fn the_files_time_dates_its_last_record() {
    let first_year = |first, last, modified| {
        let mut years = Years::default();
        assert_eq!([first, last].map(|time| years.settle(at(time)).year()), [None, None]);
        years.rewound(at(modified)).settle(at(first)).year()
    };
    assert_eq!(first_year("12-30 10:00", "01-02 10:00", "2024-01-02 10:00"), Some(2023));
    assert_eq!(first_year("03-01 10:00", "03-02 10:00", "2024-02-01 10:00"), Some(2023));
    assert_eq!(first_year("02-29 10:00", "02-29 11:00", "2026-06-01 10:00"), Some(2024));
}

#[test]
fn saved_forms_read_as_the_clean_one() {
    let clean: Vec<_> = parse(LOG).collect();
    for (start, end) in [
        ("", "\r\n"),
        ("    ", "\n"),
        ("\t", "\r\n"),
        ("\x1b[0;33m", "\x1b[m\n"),
        ("Feb 11 19:03:31 host unit[712]: ", "\n"),
        ("2024-02-11T19:03:31.123456789Z stderr F ", "\n"),
    ] {
        let saved: String = LOG.lines().map(|line| format!("{start}{line}{end}")).collect();
        assert_eq!(parse(&saved).collect::<Vec<_>>(), clean, "{start:?}");
    }
}

#[test]
fn the_tag_and_raw_output_are_no_part_of_the_message() {
    let records: Vec<_> = parse(LOG).collect();
    let excerpt = records[0].excerpt();
    assert_eq!((excerpt.tag, &*excerpt.text), ("abc:d00000002".parse().ok(), "SELECT 1\n  FROM t"));
    assert_eq!(excerpt.writer, Some(Writer::Tid(Tid(4100))));
    assert_eq!(records[3].message(), "three");
    assert_eq!(records[3].output(), Some((9, &b"Wrote minidump to /tmp/a.dmp"[..])));
}

#[test]
fn a_header_ends_the_record_before_it() {
    let joined = format!("banner\n{LOG}{}", LOG.replace("23:58:10\n", "23:58:10 UTC\n"));
    let found: Vec<_> = entries(&joined).collect();
    assert_eq!(found[0], Entry::Text { line: 1, text: b"banner"[..].into() });
    let Entry::Header(header) = &found[6] else { panic!("{:?}", found[6]) };
    assert_eq!(
        (header.line, header.utc, header.created),
        (11, true, Some(at("2022-12-31 23:58:10")))
    );
    assert_eq!(header.process.host.as_deref(), Some("node-a"));
    assert_eq!(found.len(), 11);
}

#[test]
fn threads_are_counted_whatever_their_padding_or_radix() {
    let log =
        "I0903 11:00:00.000010 7f2c41ffb700 a.cc:5] a\nI0903 11:00:00.000010     7 a.cc:5] b\n";
    let writers: Vec<_> = parse(log).filter_map(|record| record.writer()).collect();
    assert_eq!(writers, [Writer::Handle(Address(0x7f2c_41ff_b700)), Writer::Tid(Tid(7))]);
}

#[test]
fn cut_records_say_so() {
    let first = "I0102 12:09:15.359251 1 a.cc:1] ";
    let cut =
        |log: &str| parse(log).map(|record| truncation(&record).is_some()).collect::<Vec<_>>();
    assert_eq!(cut(&format!("{first}whole\n{first}hal")), [false, true]);
    assert_eq!(cut(&format!("{first}{}\n", "x".repeat(29_998 - first.len()))), [true]);
    check(&format!("{first}whole\nI0102 12:0"), &["Info|--01-02T12:09:15.359251|tid 1|a.cc|whole"]);
}

#[test]
fn an_excerpt_ends_between_characters() {
    let log = format!("I0102 12:09:15.359251 1 a.cc:1] x{}", "é".repeat(500));
    assert_eq!(*parse(&log).next().unwrap().excerpt().text, format!("x{}", "é".repeat(199)));
}

#[test]
fn file_names() {
    let name =
        FileName::parse("a/impalad.dn1.example.com.impala.log.ERROR.20240725-022503.4100.gz");
    let FileName { process, severity, created } = name.unwrap();
    assert_eq!(
        (process.program.as_deref(), process.host.as_deref()),
        (Some("impalad"), Some("dn1.example.com"))
    );
    assert_eq!((process.pid, severity), (Some(Pid(4100)), Severity::Error));
    assert_eq!(created, Some(at("2024-07-25 02:25:03")));
    let program = |name| FileName::parse(name).unwrap().process.program;
    assert_eq!(program("catalogd.INFO.1").as_deref(), Some("catalogd"));
    assert_eq!(program("before-restart.INFO"), None);
    assert_eq!(FileName::parse("be.INFO.log.20240725-022503").unwrap().created, created);
    assert_eq!(FileName::parse("notes.txt"), None);
}

#[test]
fn a_thread_of_any_width_has_its_number() {
    for width in 1..=19 {
        let thread = &"9081726354908172635"[..width];
        let line = format!("I0305 10:00:00.999999 {thread} a.cc:1] text");
        let record = impala_log::record(line.as_bytes(), 1).unwrap();
        assert_eq!(record.thread_number(), thread.parse().ok());
    }
}
