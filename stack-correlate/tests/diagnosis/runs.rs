//! Where one run of a daemon ends, and where it only seems to.

use crate::impala::ALTER;
use crate::stage::*;
use stack_correlate::{Rules, Standing};

const HEADER: &str = "Log file created at: 2027/01/02 12:00:00\nRunning on machine: dn1\n";
const SIGTERM: &str = "Caught signal: SIGTERM. Daemon will exit.\n";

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
fn a_daemon_that_says_it_will_exit_has_ended() {
    assert_eq!(standing(hang() + SIGTERM), (Standing::CutOff, 90));
    let short = analysed(10, 4100, QUERY, ALTER) + SIGTERM + &start_up(600, 7000, None);
    assert_eq!(standing(short + &later(900)), (Standing::CutOff, 0));
}
