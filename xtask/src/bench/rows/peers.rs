//! whystuck against the fastest way to the same answer without it.

use crate::bench::Bench;
use crate::bench::generate::dumps::{Dialect, MARKED, Shape};
use crate::bench::generate::log::{LogFacts, SOUGHT_SQL, SOUGHT_TID};
use crate::bench::measure::{Contest, Expect, Goal, Trial};
use crate::bench::store::Input;
use anyhow::Context;
use std::fs::File;
use std::io::{self, BufReader};
use walkdir::WalkDir;

/// One question to a log. The last argument is the options that ripgrep needs to read it.
type Question = fn(&Bench<'_>, &Input<LogFacts>, &str) -> (Trial, Trial);

const QUESTIONS: [(&str, Question, f64); 6] = [
    ("query SQL", query_by_sql, 2.0),
    ("query ID", query_by_id, 1.5),
    ("queries --open", open_queries, 2.0),
    ("diagnose", diagnose, 2.0),
    ("log --tid", log_of_thread, 1.5),
    ("log --query", log_of_query, 1.5),
];

pub(super) fn rows(bench: &mut Bench<'_>) {
    for (name, question, target) in QUESTIONS {
        bench.row(&format!("peers/log/{name}"), |bench| {
            let log = cached_log(bench)?;
            let (subject, peer) = question(bench, &log, "");
            Ok(Contest {
                subject,
                rivals: vec![(peer, Goal::Faster(target))],
                floor: Some(log.path),
            })
        });
    }
    bench.row("peers/log/diagnose, with a dump", beside_a_dump);
    bench.row("peers/lnav", lnav);
    for (name, question, _) in QUESTIONS {
        bench.row(&format!("peers/gzip/{name}"), |bench| {
            let log = bench.store.gzipped_log(bench.log_bytes() / 10)?;
            let (subject, peer) = question(bench, &log, "-z");
            Ok(Contest { subject, rivals: vec![(peer, Goal::Faster(2.0))], floor: None })
        });
    }
    for (name, dialect) in [("gdb", Dialect::Gdb), ("jstack", Dialect::Jstack)] {
        bench.row(&format!("peers/{name}/stacks"), |bench| stacks(bench, dialect, false));
        bench.row(&format!("peers/{name}/folded"), |bench| stacks(bench, dialect, true));
    }
    bench.row("peers/start to exit", start_to_exit);
}

/// The large log, read afresh into the page cache. How it is held there decides ripgrep's speed.
fn cached_log(bench: &Bench<'_>) -> anyhow::Result<Input<LogFacts>> {
    let log = bench.store.log(bench.log_bytes())?;
    let file = File::open(&log.path)?;
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Advice, fadvise};
        file.sync_all()?;
        fadvise(&file, 0, None, Advice::DontNeed)?;
        // Only reading ahead makes large pages.
        fadvise(
            &file,
            0,
            None,
            if bench.options.small_pages { Advice::Random } else { Advice::Normal },
        )?;
    }
    io::copy(&mut BufReader::with_capacity(1 << 20, file), &mut io::sink())?;
    Ok(log)
}

fn ripgrep(label: &str, script: &str, log: &Input<LogFacts>) -> Trial {
    Trial::script(&["rg"], script, &log.path).labelled(label)
}

fn query_by_sql(bench: &Bench<'_>, log: &Input<LogFacts>, flags: &str) -> (Trial, Trial) {
    let id = &log.facts.open[0];
    let script = format!(
        r#"id=$(rg {flags} -F 'query: {SOUGHT_SQL}' "$1" | cut -d' ' -f5 | cut -d: -f1); rg {flags} -n -F "$id" "$1""#
    );
    let peer = ripgrep("rg for the text, rg for id", &script, log);
    let subject = bench.whystuck(&["query", SOUGHT_SQL], &log.path).expecting([Expect::has(id)]);
    (subject, peer.expecting([records_of_query(log)]))
}

fn query_by_id(bench: &Bench<'_>, log: &Input<LogFacts>, flags: &str) -> (Trial, Trial) {
    let subject = bench.whystuck(&["query", &log.facts.open[0]], &log.path);
    (subject.expecting([Expect::has(SOUGHT_SQL)]), log_of_query(bench, log, flags).1)
}

fn open_queries(bench: &Bench<'_>, log: &Input<LogFacts>, flags: &str) -> (Trial, Trial) {
    let pair =
        r#"$5 ~ /^Unreg/ { delete open[$6]; next } { open[$8] } END { for (id in open) print id }"#;
    let script = format!(r#"rg {flags} 'Registered query|UnregisterQuery' "$1" | awk '{pair}'"#);
    // Every query id ends in eight zeros.
    let just_the_open = || {
        let count = Expect::Times("00000000".into(), log.facts.open.len() as u64);
        log.facts.open.iter().map(Expect::has).chain([count])
    };
    let subject = bench.whystuck(&["queries", "--open"], &log.path).expecting(just_the_open());
    (subject, ripgrep("rg | awk", &script, log).expecting(just_the_open()))
}

fn diagnose(bench: &Bench<'_>, log: &Input<LogFacts>, flags: &str) -> (Trial, Trial) {
    let subject = bench.whystuck(&["diagnose"], &log.path);
    (subject.expecting([Expect::has(&log.facts.open[0])]), open_queries(bench, log, flags).1)
}

fn log_of_thread(bench: &Bench<'_>, log: &Input<LogFacts>, flags: &str) -> (Trial, Trial) {
    let field = format!(" {SOUGHT_TID} ");
    let records = || [Expect::Times(field.clone(), log.facts.of_sought_tid)];
    let subject = bench.whystuck(&["log", "-n", "--tid", field.trim()], &log.path);
    let peer = ripgrep("rg -n", &format!(r#"rg {flags} -n -F '{field}' "$1""#), log);
    (subject.expecting(records()), peer.expecting(records()))
}

fn log_of_query(bench: &Bench<'_>, log: &Input<LogFacts>, flags: &str) -> (Trial, Trial) {
    let id = &log.facts.open[0];
    let subject = bench.whystuck(&["log", "-n", "--query", id], &log.path);
    // The first half is the same in the ids of its instances.
    let peer = ripgrep("rg -n", &format!(r#"rg {flags} -n -F {} "$1""#, &id[..16]), log);
    (subject.expecting([records_of_query(log)]), peer.expecting([records_of_query(log)]))
}

fn records_of_query(log: &Input<LogFacts>) -> Expect {
    Expect::Times(format!("{}]", log.facts.open[0]), log.facts.of_sought_query)
}

/// A dump makes every thread of the log matter.
fn beside_a_dump(bench: &Bench<'_>) -> anyhow::Result<Contest> {
    let log = cached_log(bench)?;
    let dump = bench.store.dumps(Dialect::Jstack, Shape { threads: 400, samples: 1 })?;
    let subject = bench.whystuck(&["diagnose", "--all", &dump.to_string_lossy()], &log.path);
    let rivals = vec![(open_queries(bench, &log, "").1, Goal::Faster(2.0))];
    Ok(Contest {
        subject: subject.expecting([Expect::has(&log.facts.open[0])]),
        rivals,
        floor: None,
    })
}

/// lnav must index a log before it answers anything, so this asks it for no more than a count.
fn lnav(bench: &Bench<'_>) -> anyhow::Result<Contest> {
    let log = bench.store.log(bench.log_bytes())?;
    let script =
        r#"HOME=$(dirname "$1") XDG_CONFIG_HOME= lnav -n -c ':goto 100%' -c ':goto -1' "$1""#;
    let peer = Trial::script(&["lnav"], script, &log.path).labelled("lnav, to index");
    let rivals = vec![(peer.expecting([Expect::has("query_id=")]), Goal::Faster(2.0))];
    Ok(Contest { subject: open_queries(bench, &log, "").0, rivals, floor: None })
}

fn stacks(bench: &Bench<'_>, dialect: Dialect, folded: bool) -> anyhow::Result<Contest> {
    let shape = Shape::of_size(dialect, bench.dump_bytes());
    let path = bench.store.dumps(dialect, shape)?;
    let in_each_sample = || [Expect::Counted(MARKED.into(), shape.samples)];
    let subject = match folded {
        true => bench.whystuck(&["stacks", "--folded"], &path).expecting(in_each_sample()),
        false => bench.whystuck(&["stacks", "--all"], &path).expecting([Expect::has(MARKED)]),
    };
    let peer = if dialect == Dialect::Gdb { "pt-pmp" } else { "stackcollapse-jstack.pl" };
    let peer = Trial::peer(peer, &[], &path).expecting(in_each_sample());
    Ok(Contest { subject, rivals: vec![(peer, Goal::Faster(5.0))], floor: Some(path) })
}

fn start_to_exit(bench: &Bench<'_>) -> anyhow::Result<Contest> {
    let (folder, answer) = match &bench.options.case {
        Some(folder) => (folder.clone(), None),
        None => bench.store.incident().map(|it| (it.path, Some(Expect::has(SOUGHT_SQL))))?,
    };
    let mut files = WalkDir::new(&folder).into_iter().flatten().map(|entry| entry.into_path());
    let stackwalk = files.find(|path| path.extension().is_some_and(|extension| extension == "gz"));
    let stackwalk = stackwalk.context("the case has no .gz file")?;
    let peer = Trial::peer("gzip", &["-dc"], &stackwalk).expecting([Expect::has("Thread 0")]);
    let subject = bench.whystuck(&[], &folder).expecting(answer);
    Ok(Contest {
        subject,
        rivals: vec![(peer.labelled("gzip -dc"), Goal::Within(4.0))],
        floor: None,
    })
}
