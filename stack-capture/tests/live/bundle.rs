use crate::support::Subject;
use stack_capture::{Error, Options, Progress};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use thread_model::ProcessFacts;

#[test]
fn a_bundle_is_private_and_its_manifest_comes_first() {
    let subject =
        Subject::start_with("server", &["--password=hunter2", "-phunter2"], |command, _| {
            command.env("TOKEN", "hunter2");
        });
    let capture = subject.capture(Options { samples: 2, ..subject.options() });
    assert_eq!(capture.report.bundle.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let top = capture.files[0].0.strip_suffix("manifest.json").unwrap();
    let manifest = capture.manifest();
    let listed: Vec<_> = manifest.files().map(|(path, ..)| format!("{top}{path}")).collect();
    assert_eq!(listed.len(), 2);
    assert!(capture.files[1..].iter().map(|(path, _)| path).eq(&listed));
    let (_, process, time) = manifest.files().next().unwrap();
    assert_eq!(process, ProcessFacts { outer_pid: process.pid, ..capture.sample().process });
    assert!(process.pid.unwrap().0 == subject.pid && time.is_some());
    assert!(
        !capture.files.iter().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains("hunter2"))
    );
}

#[test]
fn nothing_is_overwritten() {
    let subject = Subject::start("server", &[]);
    let output = subject.folder.path().join("taken.tar.gz");
    let options = Options { output: output.clone(), ..subject.options() };
    let plan = stack_capture::plan(&[subject.pid], options.clone()).unwrap();
    let result = stack_capture::run(&plan, &Arc::default(), |progress| {
        if let Progress::Writing = progress {
            fs::write(&output, "mine").unwrap();
        }
    });
    assert!(matches!(result, Err(Error::Exists(_))));
    assert!(matches!(stack_capture::plan(&[subject.pid], options), Err(Error::Exists(_))));
    assert_eq!(fs::read_to_string(&output).unwrap(), "mine");
    assert_eq!(fs::read_dir(&subject.folder).unwrap().count(), 2);
}

#[test]
fn captures_that_plan_the_same_name_each_get_their_own() {
    let subject = Subject::start("server", &[]);
    let plan = stack_capture::plan(&[subject.pid], subject.options()).unwrap();
    let capture = || stack_capture::run(&plan, &Arc::default(), |_| ()).unwrap();
    let mut reports = Vec::new();
    let overtaken = stack_capture::run(&plan, &Arc::default(), |progress| {
        if let Progress::Writing = progress {
            reports.push(capture());
        }
    });
    reports.extend([overtaken.unwrap(), capture()]);
    let stem = plan.bundle().to_str().unwrap().strip_suffix(".tar.gz").unwrap();
    for (report, suffix) in reports.iter().zip(["", "-2", "-3"]) {
        assert_eq!(report.bundle.to_str().unwrap(), format!("{stem}{suffix}.tar.gz"));
        assert_eq!(report.bundle.metadata().unwrap().len(), report.size);
    }
}

#[test]
fn the_ends_of_open_logs_are_kept() {
    let files = [
        ("server.log", "first line\nsecond\nthird\n"),
        ("impalad.dn1.impala.log.INFO.20270102-120915.7", "exactly\nsixteen\n"),
        ("gone.out", "deleted\n"),
        ("000003.log", "table\0data"),
        ("hdfs-audit.log", "who did what\n"),
        ("users.csv", "no log\n"),
    ];
    let subject = Subject::start_with("server", &[], |command, folder| {
        for (name, text) in files {
            fs::write(folder.join(name), text).unwrap();
            command.arg(format!("write={name}"));
        }
    });
    fs::remove_file(subject.folder.path().join("gone.out")).unwrap();
    let capture = subject.capture(Options { log_bytes: 16, ..subject.options() });
    let kept = files.map(|(name, _)| capture.file(name));
    assert_eq!(
        kept,
        [Some("second\nthird\n"), Some(files[1].1), Some("deleted\n"), None, None, None]
    );
}

#[test]
fn a_pid_that_cannot_be_captured_is_explained() {
    let subject = Subject::start("server", &["thread=worker"]);
    let error = |pid| stack_capture::plan(&[pid], subject.options()).unwrap_err().to_string();
    assert!(
        error(subject.tids["worker"] as u32).ends_with(&format!("its process is {}", subject.pid))
    );
    assert_eq!(error(0), "cannot capture 0: no such process");
    assert_eq!(error(u32::MAX), "cannot capture 4294967295: no such process");
}
