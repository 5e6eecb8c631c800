//! `--json` against `whystuck schema`.

use crate::support::{DEADLOCK, Folder, readers, repository};
use serde_json::Value;

/// The schema allows more fields, as later releases may add some. This release has none to add.
fn forbid_other_fields(schema: &mut Value) {
    if schema["type"] == "object" {
        schema["additionalProperties"] = false.into();
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(forbid_other_fields),
        Value::Array(items) => items.iter_mut().for_each(forbid_other_fields),
        _ => {}
    }
}

fn validator(folder: &Folder, command: &str) -> jsonschema::Validator {
    let run = folder.run(&format!("whystuck schema {command}"));
    let mut schema = serde_json::from_str(&run.exits(0).out).unwrap();
    forbid_other_fields(&mut schema);
    jsonschema::validator_for(&schema).unwrap()
}

#[track_caller]
fn check(folder: &Folder, line: &str) {
    let validator = validator(folder, line.split(' ').next().unwrap());
    let answers = folder.run(&format!("whystuck {line} --json")).exits(0).json();
    assert!(!answers.is_empty(), "{line} printed nothing");
    for answer in &answers {
        if let Err(error) = validator.validate(answer) {
            panic!("{line}: {:.3000}", format!("{:?}", error.kind()));
        }
    }
}

#[test]
fn every_answer_fits_its_schema() {
    let folder = Folder::with_incident();
    folder.write("more/deadlock.txt", DEADLOCK).write("more/notes.txt", "prose");
    for command in readers("e", "table") {
        check(&folder, &format!("{command} incident more"));
    }
    check(&folder, "demo");
}

#[test]
#[cfg(target_os = "linux")]
fn the_answers_of_capture_fit_its_schema() {
    use std::process::{Command, Stdio};
    // It ends when its input is dropped, whether or not the test passes.
    let mut subject = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    for flag in ["--dry-run", "--no-diagnose", ""] {
        check(&Folder::empty(), &format!("capture {} --samples 1 {flag}", subject.id()));
    }
    subject.wait().unwrap();
}

#[test]
fn a_long_log_keeps_its_order_around_a_dump() {
    let records = |numbers: std::ops::Range<usize>| -> String {
        numbers.map(|n| format!("I0102 12:09:15.{n:06}  7 a.cc:1] step {n}\n")).collect()
    };
    let folder = Folder::empty();
    folder.write("a.INFO", records(0..20_000) + DEADLOCK + &records(20_000..21_000));
    let said = |command: &str| -> Vec<String> {
        let lines = folder.run(command).exits(0).json();
        let text = |line: &serde_json::Value| {
            line["message"].as_str().or(line["name"].as_str()).map(str::to_owned)
        };
        lines.iter().filter_map(text).collect()
    };
    let mut expected: Vec<_> = (0..21_000).map(|n| format!("step {n}")).collect();
    assert!(said("whystuck log --json a.INFO") == expected);
    expected.splice(20_000..20_000, ["debit".to_owned(), "credit".to_owned()]);
    assert!(said("whystuck parse a.INFO") == expected);
    folder.run("whystuck parse a.INFO | head -n 1").exits(0);
}

#[test]
fn a_schema_refuses_another_answer() {
    let folder = Folder::with_incident();
    let mut queries = folder.run("whystuck queries --json incident").json().remove(0);
    assert!(validator(&folder, "").is_valid(&queries));
    assert!(!validator(&folder, "diagnose").is_valid(&queries));
    queries["queries"][0]["tids"][0] = "0x510b".into();
    assert!(!validator(&folder, "queries").is_valid(&queries));
}

#[test]
fn the_schema_in_docs_is_current() {
    let (run, path) =
        (Folder::empty().run("whystuck schema"), repository().join("docs/schema.json"));
    if std::env::var("INSTA_UPDATE").is_ok_and(|when| when == "always") {
        std::fs::write(&path, &run.exits(0).out).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == run.out,
        "docs/schema.json is stale: run this test with INSTA_UPDATE=always"
    );
}
