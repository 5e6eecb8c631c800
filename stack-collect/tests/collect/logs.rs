use crate::samples::*;
use stack_collect::model::evidence::Log;
use stack_collect::model::{Happening, Tid, Writer};
use stack_collect::{Inputs, Options, Queries};
use std::time::{Duration, UNIX_EPOCH};

fn logs(path: &str, text: &str) -> Vec<Log> {
    gather(&inputs(&[(path, text)]), Queries::None).logs.into_iter().map(|log| log.item).collect()
}

const NEW_YEAR: &str = "I1231 23:59:00.000000 7 a.cc:1] old\nI0101 00:00:30.000000 7 a.cc:1] new\n";

fn years(log: &Log) -> [Option<u16>; 2] {
    [&log.first, &log.last].map(|record| record.time.unwrap().year())
}

#[test]
fn the_year_comes_from_the_header_or_the_name() {
    assert_eq!(years(&logs("f", &format!("{HEADER}{NEW_YEAR}"))[0]), [Some(2022), Some(2023)]);
    let name = "impalad.h.u.log.INFO.20191231-230000.5";
    assert_eq!(years(&logs(name, NEW_YEAR)[0]), [Some(2019), Some(2020)]);
    assert_eq!(years(&logs("f", NEW_YEAR)[0]), [None, None]);
}

#[test]
fn the_time_of_a_file_gives_the_year_only_if_it_fits_the_last_record() {
    let new_year_2021 = UNIX_EPOCH + Duration::from_secs(1_609_459_260);
    let months_later = new_year_2021 + Duration::from_secs(100 * 86_400);
    for (modified, expected) in
        [(new_year_2021, [Some(2020), Some(2021)]), (months_later, [None; 2])]
    {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, NEW_YEAR).unwrap();
        file.as_file().set_modified(modified).unwrap();
        let inputs = Inputs::open(&[file.path().into()], Options::default()).unwrap();
        assert_eq!(years(&gather(&inputs, Queries::None).logs[0].item), expected);
    }
}

#[test]
fn a_header_or_a_second_start_begins_another_log() {
    let run = |pid| {
        let messages = ["impalad version 4.5.0 RELEASE".into(), format!("Process ID: {pid}")];
        log(messages.map(|message| (pid, message))).replace("a.cc", "init.cc")
    };
    let text =
        format!("{HEADER}{}{}{}{HEADER}{}", record(0, 5, "x"), run(5), run(6), record(0, 6, "y"));
    let found = logs("f", &text);
    let facts = found
        .iter()
        .map(|log| (log.first.line, log.last.line, log.records, log.process.pid.map(|pid| pid.0)));
    assert_eq!(
        facts.collect::<Vec<_>>(),
        [(4, 6, 3, Some(5)), (7, 8, 2, Some(6)), (12, 12, 1, None)]
    );
    assert_eq!(found[0].process.host.as_deref(), Some("dn1"));
}

#[test]
fn each_writer_keeps_its_last_four_records() {
    let found = logs("f", &log((0..12).map(|n| (if n == 1 { 9 } else { 7 }, format!("m{n}")))));
    let [busy, quiet] = &found[0].threads[..] else { panic!("{found:?}") };
    assert_eq!((&busy.writer, busy.first_line, busy.records), (&Writer::Tid(Tid(7)), 1, 11));
    let recent: Vec<_> = busy.recent.iter().map(|record| (record.line, &*record.text)).collect();
    assert_eq!(recent, [(9, "m8"), (10, "m9"), (11, "m10"), (12, "m11")]);
    assert_eq!(&*quiet.recent[0].text, "m1");
}

#[test]
fn crash_text_alone_is_a_log() {
    let text = "noise\n*** SIGSEGV (@0x18) received by PID 41 (TID 0x7f257c7d06c0) from PID 0; stack trace: ***\n    @           0x40dc5e shop::Step()\n";
    let found = logs("f", text);
    let Happening::Crashed(crash) = &found[0].events[0].happening else { panic!("{found:?}") };
    assert_eq!((found[0].records, found[0].first.line, crash.frames[0].input_line), (0, 2, 3));
}

#[test]
fn only_unfinished_catalog_operations_are_kept() {
    let messages = [
        (7, "execDdl request: ALTER_TABLE a.b"),
        (8, "execDdl request: ALTER_TABLE a.c"),
        (7, "Finished execDdl request: ALTER_TABLE a.b"),
    ];
    let found = logs("f", &log(messages.map(|(tid, message)| (tid, message.into()))));
    let events: Vec<_> = found[0].events.iter().map(|event| &event.happening).collect();
    assert_eq!(events, [&Happening::CatalogStarted("ALTER_TABLE a.c".into())]);
}

#[test]
fn a_header_that_a_message_quotes_gives_no_host_or_year() {
    let hosts_and_years = |created: &str| {
        let second = format!("Log file created at: {created}\nRunning on machine: dn2\n");
        let text = [HEADER, &record(50, 7, "SELECT '"), &second, "'\n", &record(51, 8, "on")];
        let found = logs("f", &text.concat());
        Vec::from_iter(found.iter().map(|log| (log.process.host.clone().unwrap(), years(log)[1])))
    };
    let [dn1, dn2] = ["dn1", "dn2"].map(|host| (host.to_owned(), Some(2023)));
    assert_eq!(hosts_and_years("2019/03/05 10:00:51"), [dn1.clone(), dn1.clone()]);
    assert_eq!(hosts_and_years("2023/03/05 10:00:51"), [dn1, dn2]);
}
