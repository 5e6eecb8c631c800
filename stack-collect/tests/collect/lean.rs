//! A large log that is read without all its threads gives what reading it in full does.

use crate::samples::*;
use stack_collect::model::{Tid, Writer};
use stack_collect::{Ask, Options, Queries};

/// Query 1 stays open, on threads 70 and 71. Thread 72 crashes, and 8 and 73 are of no note.
fn large_log(inside: &str) -> String {
    let filler = |count| record(1, 8, &format!("{} 70 71\nmore", "x".repeat(4000))).repeat(count);
    let parts = [
        record(1, 70, "before the query") + &filler(1050),
        record(2, 70, &registered(id(1))),
        record(2, 73, &registered(id(2))),
        record(3, 70, &analyzing(id(1), "select\nNeedle")),
        record(3, 73, &unregistered(id(2))),
        inside.into(),
        record(4, 71, &format!("{}] a remark", id(1))),
        record(4, 70, "gone on to other work").repeat(5),
        record(5, 72, "Check failed: ok").replacen('I', "F", 1),
        HEADER.into(),
        record(6, 71, "in the next file"),
    ];
    parts.join(&filler(20))
}

fn asks() -> [(Queries, usize); 3] {
    let matching = |text: &str| Queries::Matching(text.into());
    [
        (matching(&id(1).to_string()), 10_000),
        (matching("T\nneedle"), 70_000),
        (Queries::Open, 30_000),
    ]
}

#[test]
fn only_the_threads_of_note_are_kept() {
    let text = large_log("");
    for (queries, block_bytes) in asks() {
        let inputs = inputs_with(&[("f", &text)], Options { block_bytes, ..Options::default() });
        let mut full = gather(&inputs, queries.clone());
        assert_eq!((full.logs[0].item.queries.len(), full.logs[0].item.events.len()), (3, 1));
        let of_note = [70, 71, 72].map(|tid| Writer::Tid(Tid(tid)));
        for log in &mut full.logs {
            log.item.threads.retain(|thread| of_note.contains(&thread.writer));
            for thread in &mut log.item.threads {
                (thread.first_line, thread.records) =
                    (thread.recent[0].line, thread.recent.len() as u64);
            }
            log.item.threads.sort_by_key(|thread| thread.first_line);
            log.item.records *= u64::from(queries == Queries::Open);
        }
        assert_eq!(inputs.gather(&Ask { queries, log_threads: false, dumps: true }, outline), full);
    }
}

#[test]
fn a_search_notices_each_kind_of_dump() {
    let eu_stack = "TID 70:\n#0  0x00007f0000000001 recv\n";
    let lldb = "* thread #1, tid = 70, name = 'a'\n  * frame #0: 0x00007f00 libc.so.6`recv + 10\n";
    for dump in [GDB, STACKWALK, eu_stack, lldb] {
        let ask =
            Ask { queries: Queries::Matching("needle".into()), log_threads: false, dumps: true };
        assert_eq!(
            inputs(&[("f", large_log(dump))]).gather(&ask, outline).dumps.len(),
            1,
            "{dump}"
        );
    }
}

#[test]
fn a_dump_or_a_nameless_log_needs_all_threads() {
    let (plain, with_dump) = (large_log(""), large_log(JSTACK));
    let other_log = record(1, 8, "a warning");
    let cases: [&[(&str, &str)]; 3] =
        [&[("f", &with_dump)], &[("f", &plain), ("g", GDB)], &[("f", &plain), ("g", &other_log)]];
    for (files, (queries, _)) in cases.into_iter().zip(asks()) {
        let inputs = inputs(files);
        let full = gather(&inputs, queries.clone());
        assert_eq!(inputs.gather(&Ask { queries, log_threads: false, dumps: true }, outline), full);
    }
}
