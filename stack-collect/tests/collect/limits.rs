use crate::samples::*;
use stack_collect::{Filter, Queries, limits};

/// `mebibytes` of `pattern`, which zstd packs into some kilobytes.
fn bomb(pattern: &[u8], mebibytes: usize) -> Vec<u8> {
    zstd::encode_all(&pattern.repeat((1 << 20) / pattern.len())[..], 1).unwrap().repeat(mebibytes)
}

fn after(text: &str, bomb: Vec<u8>) -> Vec<u8> {
    [zstd::encode_all(text.as_bytes(), 1).unwrap(), bomb].concat()
}

#[test]
fn a_line_of_a_gigabyte_is_refused_and_what_came_before_is_kept() {
    let inputs = inputs(&[("f", after(&record(0, 7, "first"), bomb(b"x", 1024)))]);
    let evidence = gather(&inputs, Queries::Open);
    assert_eq!(evidence.logs[0].item.records, 1);
    assert_skipped(&evidence, &[("f", "line longer than the limit of 16 MiB (read up to line 2)")]);
    assert_eq!(inputs.items(|_, _| Ok(())).unwrap().skipped, evidence.skipped);
    assert_eq!(
        inputs.records(&Filter::default(), |_, _| Ok(())).unwrap().skipped,
        evidence.skipped
    );
}

#[test]
fn bombs_are_refused() {
    let line = "x".repeat(4095) + "\n";
    let files = [
        ("zeros", bomb(&[0], 10_000)),
        ("prose", bomb(line.as_bytes(), 10_000)),
        (
            "dmp",
            after(
                "MDMP",
                [zstd::encode_all(&b"\x93\xa7\0\0"[..], 1).unwrap(), bomb(&[0], 10_000)].concat(),
            ),
        ),
    ];
    let evidence = gather(&inputs(&files), Queries::Open);
    assert_skipped(&evidence, &[("zeros", "NUL"), ("prose", "64 MiB"), ("dmp", "256 MiB")]);
}

#[test]
fn layers_are_limited() {
    let packed = |layers| (0..layers).fold(GDB.as_bytes().to_vec(), |bytes, _| gzip(bytes));
    let files = [("deep", packed(limits::LAYERS)), ("deeper", packed(limits::LAYERS + 1))];
    let evidence = gather(&inputs(&files), Queries::None);
    assert_eq!(paths(&evidence), ["deep"]);
    assert_skipped(&evidence, &[("deeper", "more than 8 layers")]);
}

#[test]
fn only_the_latest_writers_and_those_of_interest_are_kept() {
    let total = 2 * limits::WRITERS as u64 + 10;
    let text = log((1..=total).map(|tid| (tid, "a remark".into())));
    let dump = "\"hung\" #1 tid=0x1 nid=0x7 runnable\n\tat a.B.c(B.java:1)\n".to_owned();
    let ask = stack_collect::Ask { log_threads: true, dumps: true, ..Default::default() };
    let asked = stack_collect::model::Writer::Tid(stack_collect::model::Tid(9));
    let evidence = inputs(&[("f", text), ("g", dump)]).gather_with_threads(&ask, &[asked], outline);
    let threads = &evidence.logs[0].item.threads;
    assert_eq!([0, 1, 2].map(|nth| threads[nth].first_line), [7, 9, total - 49_999]);
    assert_eq!(threads.len(), 2 + limits::WRITERS);
}
