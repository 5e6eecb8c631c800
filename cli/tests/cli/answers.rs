//! Each command's text on the demo incident.

use crate::support::{DEADLOCK, Folder};

#[track_caller]
fn check(folder: &Folder, name: &str, line: &str) {
    let run = folder.run(line);
    insta::assert_snapshot!(name, run.exits(0).notes_nothing().out, line);
}

#[test]
fn each_command_reads_well() {
    let folder = Folder::with_incident();
    folder.write("deadlock.txt", DEADLOCK);
    for (name, line) in [
        ("diagnose", "whystuck incident"),
        ("thread", "whystuck thread 0x3bdc incident"),
        (
            "threads",
            "whystuck threads incident | grep -E '^[a-z]|  tid |  (14874|14979|15081|15324) '",
        ),
        ("query", "whystuck query payouts_daily incident"),
        ("queries", "whystuck queries incident"),
        ("stacks", "whystuck stacks incident"),
        ("folded", "whystuck stacks --folded incident/catalogd"),
        ("locks", "whystuck locks deadlock.txt"),
        ("log", "whystuck log -n --grep payouts_daily incident"),
    ] {
        check(&folder, name, line);
    }
}

#[test]
fn the_demo_is_a_diagnosis_like_any_other() {
    let folder = Folder::with_incident();
    let demo = folder.run("whystuck demo --save demo.tar.gz");
    for line in ["whystuck incident", "whystuck diagnose incident/", "whystuck demo.tar.gz"] {
        assert_eq!(folder.run(line).exits(0).out, demo.out, "{line}");
    }
}

#[test]
fn a_thread_is_the_same_by_any_of_its_ids() {
    let folder = Folder::with_incident();
    for id in ["15081", "0x3ae9", "nid=0x3ae9", "Thread-1"] {
        let answer = folder.run(&format!("whystuck thread {id} --json incident")).exits(0).json();
        assert_eq!(answer[0]["processes"][0]["threads"][0]["tid"], 15081, "{id}");
    }
}

#[test]
fn a_statement_with_no_id_is_left_to_the_search_of_the_log() {
    let folder = Folder::empty();
    let record = "I0102 10:00:00.000000 4100 Frontend.java:1] Analyzing query: DROP TABLE sales\n";
    folder.write("old.INFO", record);
    folder.run("whystuck query sales old.INFO").exits(1).notes("`whystuck log -F --grep TEXT`");
    assert_eq!(folder.run("whystuck log -F --grep sales old.INFO").exits(0).out, record);
}
