//! Every short cut gives what parsing each record does. Shrunk sizes make small logs take them.

use super::plan::{Plan, Sizes};
use super::{Ask, Queries};
use crate::{Inputs, Options};
use flate2::{Compression, write::GzEncoder};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use std::io::Write;
use thread_model::evidence::Evidence;
use thread_model::{QueryId, Snapshot};

/// What a query logs, in order. `@` is its id, and `%` that of its second instance.
const LIFE: [&str; 11] = [
    "hs2.cc:5] ExecuteStatement(): request=Req {\n  01: a (struct) = B {\n    [0] = \"c\",\n  },\n}",
    "server.cc:14] @] Registered query query_id=@ session_id=1111222233334444:5555666677778888",
    "Frontend.java:23] @] Analyzing query: SELECT *\n  FROM orders_of @ db: default",
    "admission.cc:18] @] Stats: running=9, queued=0",
    "coordinator.cc:15] @] Exec() query_id=@ stmt=select 1",
    "state.cc:97] %] Executing instance. instance_id=% fragment_idx=1",
    "state.cc:98] %] Instance completed. instance_id=% status=OK",
    "coordinator.cc:11] Backend completed: host=node3:27000 remaining=1 query_id=@",
    "coordinator.cc:73] ExecState: query id=@ execution completed",
    "server.cc:15] UnregisterQuery(): query_id=@",
    "server.cc:16] Query successfully unregistered: query_id=@",
];

/// Records that start as those above do, or as each other, and mean something else. `~` is the id
/// without its leading zeros.
const ODD: [&str; 20] = [
    "Frontend.java:23] @] Analyzing query: SELECT * FROM ord\x1b[mers_of @ db: default",
    "coordinator.cc:73] ExecState: query id=@ finstance=N/A on host=a:1 (EXECUTING -> ERROR) status=No",
    "coordinator.cc:11] Backend completed: host=node3:27000 remaining=1 query_id=~",
    "coordinator.cc:11] Backend completed: host=node3:27000 remaining=1 query_id=\x1b[1m@\x1b[m",
    "server.cc:15] UnregisterQuery(): query_id=~",
    "server.cc:15] @] UnregisterQuery(): query_id=0000000000000000:0000000000000000",
    "Frontend.java:23] @] Analyzing query: select\u{a0}*\nUnregisterQuery(): query_id=@ db: default",
    "Frontend.java:23] @] Analyzing query: select 'Full thread dump OpenJDK (17 mixed mode):",
    "any.cc:1] a remark",
    "any.cc:1] 0 is a number",
    "any.cc:1] a remark on query_id=@",
    "any.cc:1] @] a remark",
    "any.cc:1] A process pause was detected for approximately 30s",
    "any.cc:1] execDdl request: ALTER_TABLE a.b",
    "jni-util.cc:3] @] java.io.IOException: no\n\tat a.B.c(B.java:1)",
    "admission.cc:18] @] Stats: none\n*** SIGSEGV (@0x0) received by PID 5 (TID 0x7f257c7d06c0) from PID 0; stack trace: ***",
    "admission.cc:18] @] Stats: none\nCaught signal: SIGTERM. Daemon will exit.",
    "admission.cc:18] @] Stats: none\nLog file created at: 2025/03/05 10:00:00",
    "admission.cc:18] @] Stats: none\n{code}\nprose",
    "init.cc:2] impalad version 4.5.0 RELEASE",
];

/// After one of these a log is not read lean, or not by its forms.
const RARE: [&str; 4] = [
    "admission.cc:18] @] Stats: none\n\"t\" #1 tid=0x1 nid=0x46 runnable\n\tat a.B.c(B.java:1)",
    "any.cc:1] \"t\" #1 tid=0x1 nid=0x46 runnable\n\tat a.B.c(B.java:1)",
    "server.cc:14] Registered query query_id=@ session_id=1:1",
    "Frontend.java:23] Analyzing query: SELECT * FROM orders_of",
];

fn id(number: u64) -> QueryId {
    QueryId { hi: 0x0abc_0000_0000_0000 + number, lo: 0x1234_5678_0000_0000 }
}

#[derive(Debug, Clone)]
enum Move {
    Step,
    /// The query is left as it stands, and the next begins.
    Hang,
    Say(&'static str),
    Fill(usize),
    TurnDay,
}

/// Three connections take turns.
fn log(rare: u32) -> impl Strategy<Value = String> {
    let moves = prop_oneof![
        400 => Just(Move::Step),
        8 => Just(Move::Hang),
        40 => select(&ODD[..15]).prop_map(Move::Say),
        4 => select(&ODD[15..]).prop_map(Move::Say),
        1 => select(&RARE[..]).prop_map(move |text| if rare > 0 { Move::Say(text) } else { Move::Step }),
        1 => (14_900..15_000_usize).prop_map(Move::Fill),
        1 => Just(Move::TurnDay),
    ];
    let turns = prop::collection::vec((0..3_usize, moves, 0..10_u64), 100..400);
    (turns, any::<bool>()).prop_map(|(turns, crlf)| {
        let (mut connections, mut queries, mut day) = ([(0, 0), (1, 0), (2, 0)], 2, 305);
        let mut text = String::new();
        for (second, (at, what, thread)) in turns.into_iter().enumerate() {
            let (query, step) = &mut connections[at];
            if *step == LIFE.len() || matches!(what, Move::Hang) {
                queries += 1;
                (*query, *step) = (queries, 0);
            }
            let message = match what {
                // Nothing names a query before it is registered.
                Move::Say(message) if *step > 1 => message.to_owned(),
                Move::Fill(len) => format!("any.cc:1] a {}", "x".repeat(len)),
                _ => {
                    day ^= u32::from(matches!(what, Move::TurnDay)) * 2;
                    *step += 1;
                    LIFE[*step - 1].to_owned()
                }
            };
            let id = id(*query);
            let message =
                (message.replace("(@", "(&").replace('@', &id.to_string()).replace('&', "@"))
                    .replace('%', &QueryId { lo: id.lo + 1, ..id }.to_string())
                    .replace('~', &format!("{:x}:{:x}", id.hi, id.lo));
            let tid = if thread < 8 { 70 + at as u64 } else { 9990 + *query };
            let (minute, second) = (second / 60, second % 60);
            text += &format!("I{day:04} 10:{minute:02}:{second:02}.000000 {tid:5} {message}\n");
        }
        if crlf { text.replace('\n', "\r\n") } else { text }
    })
}

fn queries() -> impl Strategy<Value = Queries> {
    let text = (0..12_u64).prop_flat_map(|number| {
        select(vec![
            id(number).to_string(),
            format!("ORDERS_of {}", id(number)),
            "select *".into(),
            "* FROM orders_of".into(),
        ])
    });
    prop_oneof![2 => Just(Queries::Open), 1 => Just(Queries::All), 3 => text.prop_map(Queries::Matching)]
}

/// How a log is stored and split.
#[derive(Debug, Clone)]
struct Way {
    block_bytes: usize,
    threads: usize,
    gzipped: bool,
    /// The room for filters, and for blocks.
    room: usize,
}

/// With one record to a block, each is parsed.
const PLAIN: Way = Way { block_bytes: 1, threads: 1, gzipped: false, room: 1 << 30 };

fn way() -> impl Strategy<Value = Way> {
    (600..8000_usize, 1..4_usize, any::<bool>(), select(&[8_000, 20_000, 1 << 30][..])).prop_map(
        |(block_bytes, threads, gzipped, room)| Way { block_bytes, threads, gzipped, room },
    )
}

fn gather(log: &str, way: &Way, queries: &Queries, lean: bool) -> Evidence<Snapshot<'static>> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    gzip.write_all(log.as_bytes()).unwrap();
    let bytes = if way.gzipped { gzip.finish().unwrap() } else { log.into() };
    let Way { block_bytes, threads, room, .. } = *way;
    let options = Options { block_bytes, threads, ..Options::default() };
    let inputs = Inputs::from_bytes([("log".into(), bytes.into())], options);
    let ask = Ask { queries: queries.clone(), log_threads: !lean, dumps: true };
    let sizes = Sizes { full: 2000, filters: room, cache: room, recent: 3000 };
    inputs.gather_by(Plan::new(&ask, &inputs.options, sizes), |dump| dump.into_owned())
}

proptest! {
    #![proptest_config(Config {
        // `PROPTEST_CASES` asks for more.
        cases: Config::default().cases / 10,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 2000,
        ..Config::default()
    })]

    #[test]
    fn forms_change_nothing(log in log(1), way in way(), queries in queries()) {
        prop_assert_eq!(gather(&log, &way, &queries, false), gather(&log, &PLAIN, &queries, false));
    }

    #[test]
    fn a_lean_read_is_the_same_however_it_is_split(log in log(0), way in way(), queries in queries()) {
        let lean = gather(&log, &way, &queries, true);
        prop_assert_eq!(&lean, &gather(&log, &PLAIN, &queries, true));
        let full = gather(&log, &PLAIN, &queries, false);
        prop_assert_eq!(lean.logs.len(), full.logs.len());
        for (lean, full) in lean.logs.iter().zip(&full.logs).map(|(a, b)| (&a.item, &b.item)) {
            prop_assert_eq!((&lean.queries, &lean.first, &lean.last), (&full.queries, &full.first, &full.last));
            for thread in &lean.threads {
                let whole = full.threads.iter().find(|whole| whole.writer == thread.writer);
                prop_assert!(whole.is_some_and(|whole| whole.recent.ends_with(&thread.recent)));
            }
        }
    }
}
