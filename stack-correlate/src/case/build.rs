//! Builds a case from evidence.

use super::runs;
use super::threads::Roster;
use crate::join::{Tids, Witness};
use crate::process::{self, Profile, Section, short_host};
use crate::{Case, Dump, DumpId, Map, Process, ProcessId, Rules, Set, moment, query};
use thread_model::evidence::{Evidence, Found, Log};
use thread_model::{Format, Happening, Tid, Timestamp, Writer};

impl<'rules> Case<'rules> {
    /// Assigns the inputs to processes, joins their threads and follows their queries.
    ///
    /// The dumps must come from a [`Digester`](crate::Digester) with the same rules.
    pub fn new(mut evidence: Evidence<Dump>, rules: &'rules Rules) -> Self {
        runs::settle_ends(&mut evidence);
        let mut processes: Vec<Process> = process::assign(profiles(&evidence, rules))
            .into_iter()
            .map(|profile| describe(profile, &evidence))
            .collect();
        link_restarts(&mut processes);
        name(&mut processes);
        let mut roster = Roster::new(evidence.dumps.len());
        for (index, process) in processes.iter_mut().enumerate() {
            join_minidumps(process, &mut evidence);
            roster.enrol(ProcessId(index), process, &mut evidence);
        }
        let (queries, query_index) = query::follow(&mut evidence, &processes);
        Self {
            rules,
            evidence,
            processes,
            threads: roster.threads,
            queries,
            query_index,
            sampled: roster.sampled,
        }
    }
}

fn profiles<'evidence>(
    evidence: &'evidence Evidence<Dump>,
    rules: &Rules,
) -> Vec<Profile<'evidence>> {
    let source = |id: thread_model::evidence::SourceId| &evidence.sources[id.0];
    let logs = evidence
        .logs
        .iter()
        .enumerate()
        .map(|(at, log)| Profile::of_log(at, &log.item, source(log.source), rules));
    let dumps = evidence.dumps.iter().enumerate().filter(|(_, dump)| !dump.item.samples.is_empty());
    let dumps =
        dumps.map(|(at, dump)| Profile::of_dump(at, &dump.item, source(dump.source), rules));
    let pages = evidence.pages.iter().enumerate();
    let pages =
        pages.filter_map(|(at, page)| Profile::of_page(at, &page.item, source(page.source), rules));
    logs.chain(dumps).chain(pages).collect()
}

fn describe(profile: Profile<'_>, evidence: &Evidence<Dump>) -> Process {
    let first = match profile.sections[0] {
        Section::Log(index) => evidence.logs[index].source,
        Section::Dump(index) => evidence.dumps[index].source,
        Section::Page(index) => evidence.pages[index].source,
    };
    let (mut logs, mut dumps, mut pages) = (Vec::new(), Vec::new(), Vec::new());
    for section in profile.sections {
        match section {
            Section::Log(index) => logs.push(index),
            Section::Dump(index) => dumps.push(DumpId(index)),
            Section::Page(index) => pages.push(index),
        }
    }
    let events = || logs.iter().flat_map(|&index| &evidence.logs[index].item.events);
    let written: Vec<_> = events()
        .filter_map(|event| match &event.happening {
            Happening::MinidumpWritten(path) => Some((&**path, &event.record)),
            _ => None,
        })
        .collect();
    let of_dumps = || dumps.iter().map(|id| &evidence.dumps[id.0]);
    let facts =
        of_dumps().flat_map(|dump| [&dump.item.process, &evidence.sources[dump.source.0].process]);
    Process {
        host: profile.host,
        pid: profile.pid,
        outer_pid: facts.clone().find_map(|facts| facts.outer_pid).or(profile.pid),
        role: profile.role,
        program: profile.program,
        folder: profile.folder,
        origin: evidence.sources[first.0].path.clone(),
        moments: moment::arrange(&dumps, &evidence.dumps, &evidence.sources, &written),
        logged_until: logs.iter().filter_map(|&index| evidence.logs[index].item.last.time).max(),
        seen_until: profile.seen.map(|(_, last)| last),
        crashed: events().any(|event| {
            matches!(event.happening, Happening::Crashed(_) | Happening::DeadlockAbort)
        }) || of_dumps()
            .any(|dump| dump.item.stop.as_ref().is_some_and(|stop| stop.crashed)),
        terminated: events().any(|event| matches!(event.happening, Happening::Terminated(_))),
        started: profile.started,
        listens: facts.flat_map(|facts| facts.listens.iter().copied()).collect(),
        logs,
        pages,
        ..Process::default()
    }
}

fn name(processes: &mut [Process]) {
    let hosts: Set<_> =
        processes.iter().filter_map(|process| process.host.as_deref().map(short_host)).collect();
    let mut namesakes: Map<_, usize> = Map::default();
    processes
        .iter()
        .for_each(|process| *namesakes.entry((process.kind(), process.pid)).or_default() += 1);
    let name = |process: &Process| {
        let (kind, unnamed) = (process.kind(), process.role.is_none() && process.program.is_none());
        let name = match process.pid {
            Some(pid) if process.outer_pid != process.pid => format!("{kind} {pid} in a container"),
            Some(pid) => format!("{kind} {pid}"),
            None if unnamed => format!("the {kind}"),
            None => kind.to_owned(),
        };
        match &process.host {
            Some(host) if hosts.len() > 1 => format!("{name} on {host}"),
            _ if namesakes[&(kind, process.pid)] > 1 => format!("{name} of {}", process.origin),
            _ => name,
        }
    };
    let names: Vec<String> = processes.iter().map(name).collect();
    processes.iter_mut().zip(names).for_each(|(process, name)| process.name = name);
}

/// A daemon restarted where another of its kind started on its host after it was last seen.
fn link_restarts(processes: &mut [Process]) {
    let mut runs: Map<_, Vec<(Timestamp, usize)>> = Map::default();
    for (index, process) in processes.iter().enumerate() {
        let place = process.host.as_deref().map_or(&*process.folder, short_host);
        if let Some(last) = process.seen_until {
            runs.entry((place.to_owned(), process.kind().to_owned()))
                .or_default()
                .push((last, index));
        }
    }
    for mut runs in runs.into_values() {
        runs.sort_unstable();
        for pair in runs.windows(2) {
            let [(last, earlier), (_, later)] = *pair else { continue };
            if processes[later].started.is_some_and(|started| started.micros_since(last) >= 0) {
                processes[earlier].successor = Some(ProcessId(later));
            }
        }
    }
}

fn join_minidumps(process: &Process, evidence: &mut Evidence<Dump>) {
    let (minidumps, others): (Vec<_>, Vec<_>) =
        process.moments.iter().partition(|m| m.format == Format::Breakpad);
    for moment in minidumps {
        let dump = |id: &DumpId| &evidence.dumps[id.0].item;
        let renderings: Vec<_> = moment.dumps.iter().map(dump).collect();
        let others: Vec<_> = others.iter().map(|other| dump(&other.dumps[0])).collect();
        let logs = process.logs.iter().map(|&index| &evidence.logs[index]);
        let tids = Tids::find(
            &renderings,
            &others,
            process.pid,
            &LogWitness::new(logs, moment.local_time()),
        );
        for id in &moment.dumps {
            evidence.dumps[id.0].item.samples.iter_mut().for_each(|sample| tids.give_to(sample));
        }
    }
}

/// For each thread of a log that notes a minidump, whether it logged before that note.
struct LogWitness(Map<Tid, bool>);

impl LogWitness {
    fn new<'a>(logs: impl Iterator<Item = &'a Found<Log>>, written: Option<Timestamp>) -> Self {
        let mut alive = Map::default();
        for log in logs.map(|log| &log.item).filter(|_| written.is_some()) {
            let mut notes = log
                .events
                .iter()
                .filter(|event| matches!(event.happening, Happening::MinidumpWritten(_)));
            let Some(note) = notes.find(|note| note.record.time == written) else { continue };
            for thread in &log.threads {
                if let Writer::Tid(tid) = thread.writer {
                    *alive.entry(tid).or_default() |= thread.first_line < note.record.line;
                }
            }
        }
        Self(alive)
    }
}

impl Witness for LogWitness {
    fn was_alive(&self, tid: Tid) -> Option<bool> {
        self.0.get(&tid).copied()
    }
}
