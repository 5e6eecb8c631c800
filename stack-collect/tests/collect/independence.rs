//! The answer depends on neither block size, thread count nor compression.

use crate::samples::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use stack_collect::model::{Record, Severity, Snapshot, Tid, Writer};
use stack_collect::{Ask, Filter, Inputs, Item, Options, Pattern, Queries};

fn message() -> impl Strategy<Value = String> {
    let about = (0..4_u64, 0..7).prop_map(|(number, kind)| match (id(number), kind) {
        (id, 0) => registered(id),
        (id, 1) => analyzing(id, &format!("select {number}\nfrom t")),
        (id, 2) => failed(id),
        (id, 3) => unregistered(id),
        (id, 4) => format!("Executing instance. instance_id={id}"),
        (id, 5) => format!("Instance completed. instance_id={id}"),
        (id, _) => format!("{id}] a remark"),
    });
    let plain = prop::sample::select(vec![
        "Analyzing query: select 1",
        "impalad version 4.5.0 RELEASE",
        "Process ID: 5",
        "execDdl request: ALTER_TABLE a.b",
        "java.io.IOException: no\n\tat a.B.c(B.java:1)",
        "\"t\" Id=1 RUNNABLE\n\tat a.B.c(B.java:1)",
        "\tat a.B.c(B.java:1)",
    ]);
    prop_oneof![2 => about, 1 => plain.prop_map(String::from)]
}

fn part() -> impl Strategy<Value = String> {
    let day = prop::sample::select(vec!["1231", "1231", "1231", "0101"]);
    let record = (day, 0..60, 7..10, message()).prop_map(|(day, second, tid, message)| {
        let letter = if second % 7 == 0 { 'W' } else { 'I' };
        format!("{letter}{day} 10:00:{second:02}.000000 {tid} init.cc:1] {message}\n")
    });
    let crash = "*** SIGSEGV (@0x0) received by PID 5 (TID 0x7f257c7d06c0) from PID 0; stack trace: ***\n    @ 0x40dc5e a()\n    @ 0x40dc5f b()\n";
    let texts =
        prop::sample::select(vec![JSTACK, GDB, STACKWALK, HEADER, crash, "prose\n\n{code}\n"]);
    let excerpt = (texts.clone(), 0..8_usize, 1..12_usize)
        .prop_map(|(text, skip, take)| text.split_inclusive('\n').skip(skip).take(take).collect());
    prop_oneof![
        16 => record,
        2 => texts.prop_map(String::from),
        3 => excerpt,
        1 => Just(log((0..70).map(|_| (7, "filler".into())))),
    ]
}

fn file() -> impl Strategy<Value = String> {
    (prop::collection::vec(part(), 1..40), 0..30_usize, any::<bool>()).prop_map(
        |(parts, cut, crlf)| {
            let text = if crlf { parts.concat().replace('\n', "\r\n") } else { parts.concat() };
            text[..text.len().saturating_sub(cut)].to_owned()
        },
    )
}

fn shown(record: &Record<'_>) -> String {
    format!("{:?} {:?}", record.excerpt(), String::from_utf8_lossy(&record.text))
}

fn answers(inputs: &Inputs) -> Vec<String> {
    let mut answers = Vec::new();
    let matching = [id(1).to_string(), "SELECT 1".into()].map(Queries::Matching);
    for queries in [Queries::Open, Queries::All].into_iter().chain(matching) {
        let ask = Ask { queries, log_threads: true, dumps: true };
        let evidence = inputs.gather(&ask, |dump: Snapshot<'_>| dump.into_owned());
        answers.extend(evidence.logs.iter().map(|log| format!("{log:?}")));
        answers.extend(evidence.dumps.iter().map(|dump| format!("{dump:?}")));
        answers.push(format!("{:?} {:?}", evidence.problems, evidence.skipped));
    }
    let outcome = inputs.items(|_, item| {
        answers.push(if let Item::Record(record) = &item {
            shown(record)
        } else {
            format!("{item:?}")
        });
        Ok(())
    });
    answers.push(format!("{outcome:?}"));
    for filter in [
        Filter::default(),
        Filter { thread: Some(Writer::Tid(Tid(8))), ..Filter::default() },
        Filter { query: Some(id(2)), ..Filter::default() },
        Filter { text: Some(Pattern::literal("B.java")), ..Filter::default() },
        Filter { severity: Some(Severity::Warning), ..Filter::default() },
    ] {
        let outcome = inputs.records(&filter, |source, record| {
            answers.push(format!("{} {}", source.path, shown(record)));
            Ok(())
        });
        answers.push(format!("{outcome:?}"));
    }
    answers
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })]

    #[test]
    fn the_answer_does_not_depend_on_how_the_work_is_split(
        files in [file(), file()],
        block_bytes in prop_oneof![1..100_usize, 100..2000_usize],
        threads in 1..5_usize,
        packed in any::<bool>(),
    ) {
        let files = files.map(String::into_bytes);
        let named = |[a, b]: [Vec<u8>; 2]| [("a", a), ("b", b)];
        let whole = inputs_with(&named(files.clone()), Options { threads: 1, ..Options::default() });
        let files = named(if packed { files.map(gzip) } else { files });
        let split = inputs_with(&files, Options { block_bytes, threads, ..Options::default() });
        let (whole, split) = (answers(&whole), answers(&split));
        for (whole, split) in whole.iter().zip(&split) {
            prop_assert_eq!(whole, split);
        }
        prop_assert_eq!(whole.len(), split.len());
    }
}
