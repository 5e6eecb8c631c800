//! Where one run of a daemon ends, and where it only seems to.

use crate::impala::ALTER;
use crate::stage::*;
use stack_correlate::{Rules, Standing};

const HEADER: &str = "Log file created at: 2027/01/02 12:00:00\nRunning on machine: dn1\n";
const SIGTERM: &str = "Caught signal: SIGTERM. Daemon will exit.\n";

/// The Unix time of second 0.
const NOON: u32 = 1_798_891_200;

fn start_up(second: u32, pid: u32, hostname: Option<&str>) -> String {
    let line = |text: &str| record(second, pid, "init.cc", text);
    record(second, pid, "logging.cc", "stdout will be logged to this file.")
        + &line("impalad version 4.5.0-RELEASE RELEASE (build 1)")
        + &hostname.map_or_else(String::new, |name| line(&format!("Using hostname: {name}")))
        + &line(&format!("Process ID: {pid}"))
}

/// A DDL that is silent for the 90 s that the log goes on.
fn hang() -> String {
    analysed(10, 4100, QUERY, ALTER) + &later(100).repeat(9)
}

/// Where the DDL stands, and for how many seconds it has been in its stage.
fn standing(log: String) -> (Standing, u64) {
    with_case(&Rules::default(), &[("impalad.INFO", log)], |case| {
        let query = case.query(QUERY.parse().unwrap()).unwrap();
        (case.standing(query), case.time_in_stage(query).unwrap().as_secs())
    })
}

#[test]
fn a_restart_with_no_header_cuts_queries_off() {
    let alias = Some("10.0.0.1");
    for (before, hostname) in [
        (HEADER.to_owned() + &start_up(0, 4000, None), None),
        (HEADER.to_owned() + &start_up(0, 4000, alias), alias),
        (String::new(), alias),
    ] {
        let log = before + &hang() + &start_up(600, 7000, hostname) + &later(900);
        assert_eq!(standing(log.clone()), (Standing::CutOff, 90), "{log}");
        check(&[("impalad.INFO", log)], &[]);
    }
}

#[test]
fn a_start_on_another_host_is_no_restart() {
    let log = start_up(0, 4000, Some("dn1")) + &hang() + &start_up(600, 7000, Some("dn2"));
    assert_eq!(standing(log), (Standing::Silent, 90));
}

#[test]
fn a_hang_still_shows_in_the_log_of_a_daemon_that_was_told_to_exit() {
    assert_eq!(standing(hang() + SIGTERM), (Standing::Silent, 90));
    let short = analysed(10, 4100, QUERY, ALTER) + SIGTERM + &start_up(600, 7000, None);
    assert_eq!(standing(short + &later(900)), (Standing::CutOff, 0));
}

/// glog's banner, written at that `second` in UTC if it gives its time.
fn banner(pid: u32, second: Option<u32>) -> String {
    let time = second.map(|second| format!("*** Aborted at {} (unix time) ***\n", NOON + second));
    time.unwrap_or_default()
        + &format!(
            "*** SIGSEGV (@0x18) received by PID {pid} (TID 0x7f257c7d06c0) from PID 0; stack trace: ***\n"
        )
}

fn quoting(second: u32, text: &str) -> String {
    let message = format!("query(): query=INSERT INTO notes VALUES ('\n{text}')");
    record(second, 4200, "impala-beeswax-server.cc", &message)
}

#[test]
fn a_banner_that_the_daemon_outlives_is_no_death() {
    for rest in [
        quoting(100, &banner(21200, None)),
        quoting(100, &banner(4000, None)) + &later(101) + &later(400),
        quoting(100, &banner(4000, Some(50))) + &later(400),
        quoting(100, &banner(4000, None)) + &later(101).repeat(10_000) + &later(400).repeat(4),
        quoting(100, SIGTERM) + &later(101) + &later(400),
    ] {
        let log = start_up(0, 4000, None) + &hang() + &rest;
        check(&[("impalad.INFO", log)], &["likely stuck-query [4100] -> []"]);
    }
}

#[test]
fn a_real_crash_is_found_whatever_follows_it() {
    let run = start_up(0, 4000, None) + &hang();
    let three_hours = 3 * 3600;
    for (name, log) in [
        ("impalad.INFO", run.clone() + &banner(4000, Some(100)) + &later(101) + &later(120)),
        // The log was quiet before the crash, and is not in UTC.
        ("impalad.INFO", run.clone() + &banner(4000, Some(500 + three_hours)) + &later(502)),
        ("impalad.INFO", run.clone() + &banner(4000, None) + &later(502)),
        ("impalad.INFO", run.clone() + &banner(4000, Some(100)) + &start_up(600, 7000, None)),
        ("impalad.dn1.u.log.INFO.20270102-120000.31000", hang() + &banner(1, Some(100))),
        // Its own pid at the log's own time is a fault, however long other threads last.
        ("impalad.INFO", run.clone() + &banner(4000, Some(100)) + &later(101) + &later(700)),
        // Nothing would show that this program was started again.
        ("shop.out", later(10) + &banner(4000, Some(10)) + &later(300) + &later(600)),
    ] {
        check(&[(name, log)], &["certain crash [] -> []"]);
    }
}
