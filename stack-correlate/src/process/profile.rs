//! What some sections of input say about their process, and whether two such sets agree.

use crate::{Dump, Map, Rules, Sample, Set};
use std::sync::Arc;
use thread_model::evidence::{Log, Source};
use thread_model::page::Page;
use thread_model::{
    Address, Format, Happening, JavaId, Pid, ProcessFacts, Step, Tid, Timestamp, Writer,
};

/// An index into the dumps, logs or pages of the evidence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    Log(usize),
    Dump(usize),
    Page(usize),
}

/// Stack addresses are compared in blocks of a megabyte, as tools print different parts of a stack.
const STACK_BLOCK_BITS: u32 = 20;

/// A JVM is created, and a log opened, within this long of the start of the process.
const START_SLACK_MICROS: i64 = 120_000_000;

/// Everything known of one process so far.
#[derive(Debug, Default)]
pub(crate) struct Profile<'evidence> {
    pub sections: Vec<Section>,
    pub folder: String,
    pub host: Option<String>,
    pub pid: Option<Pid>,
    pub role: Option<Arc<str>>,
    pub program: Option<String>,
    pub started: Option<Timestamp>,
    /// The start that a log's start-up line shows. One process has only one.
    logged_start: Option<Timestamp>,
    /// The earliest and latest time at which it was seen.
    pub seen: Option<(Timestamp, Timestamp)>,
    runtime: Option<String>,
    pub(super) dumped_tids: Set<Tid>,
    pub(super) logged_tids: Set<Tid>,
    pub(super) stack_blocks: Set<u64>,
    libraries: Map<String, Address>,
    java_names: Map<&'evidence str, Option<JavaId>>,
    logged_names: Set<Box<str>>,
    /// Whether a dump lists every thread, or every Java thread.
    complete: bool,
}

/// How strongly two profiles show one process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// Nothing speaks for it or against it.
    None,
    SameRole,
    /// They share tids or thread names, which repeat across hosts.
    SharedThreads,
    SamePid,
    /// They share randomised addresses, or a host and pid.
    Proved,
}

impl<'evidence> Profile<'evidence> {
    fn new(section: Section, source: &Source, facts: &ProcessFacts, rules: &Rules) -> Self {
        let named = &source.process;
        Self {
            sections: vec![section],
            folder: source
                .path
                .rsplit_once(['/', '\\'])
                .map_or("", |(folder, _)| folder)
                .to_owned(),
            host: facts.host.clone().or_else(|| named.host.clone()),
            pid: named.pid.or(facts.pid),
            role: named.program.as_deref().and_then(|program| rules.role_named(program)),
            program: named.program.clone().or_else(|| facts.program.clone()),
            started: named.started.or(facts.started),
            ..Self::default()
        }
    }

    pub(crate) fn of_dump(
        index: usize,
        dump: &'evidence Dump,
        source: &Source,
        rules: &Rules,
    ) -> Self {
        let mut profile = Self::new(Section::Dump(index), source, &dump.process, rules);
        let samples = || dump.samples.iter();
        let stacks = samples().filter_map(|sample| sample.stack_pointer.or(sample.handle));
        let named = samples().filter(|_| dump.format == Format::Jstack);
        let names = named.filter_map(|sample| Some((sample.name.as_deref()?, sample.java_id)));
        // A table takes its size from a `Vec`, and would grow step by step from a filter.
        profile.dumped_tids.extend(Vec::from_iter(samples().filter_map(Sample::known_tid)));
        profile.stack_blocks.extend(Vec::from_iter(stacks.map(|at| at.0 >> STACK_BLOCK_BITS)));
        profile.java_names.extend(Vec::from_iter(names));
        profile.role = profile.role.or_else(|| dump.role.clone());
        let libraries = dump.modules.iter().filter(|module| module.name.starts_with("libc"));
        profile.libraries =
            libraries.filter_map(|module| Some((module.name.to_string(), module.start?))).collect();
        let time = source.time.or(dump.time.filter(|_| !dump.utc));
        profile.seen = time.map(|time| (time, time));
        let age =
            dump.samples.iter().filter_map(|sample| sample.elapsed).max().filter(|_| dump.complete);
        let started = || time?.plus_micros(-i64::try_from(age?.as_micros()).ok()?);
        profile.started = profile.started.or_else(started);
        Self { runtime: dump.runtime.clone(), complete: dump.complete, ..profile }
    }

    pub(crate) fn of_log(index: usize, log: &Log, source: &Source, rules: &Rules) -> Self {
        let mut profile = Self::new(Section::Log(index), source, &log.process, rules);
        // One file can hold several runs, so what the records say comes before what its name says.
        profile.pid = log.process.pid.or(profile.pid);
        let start =
            log.events.iter().find(|event| matches!(event.happening, Happening::Started { .. }));
        profile.logged_start = start.and_then(|event| event.record.time);
        profile.started = profile.logged_start.or(source.process.started);
        let by_events = || {
            let catalog = log
                .events
                .iter()
                .any(|event| matches!(event.happening, Happening::CatalogStarted(_)));
            let mut steps = log.queries.iter().map(|event| &event.step);
            let runs = steps.any(|step| {
                matches!(step, Step::Registered | Step::Analyzing { .. } | Step::InstanceStarted)
            });
            if runs { Some("impalad") } else { catalog.then_some("catalogd") }
        };
        let named = log.process.program.as_deref().and_then(|program| rules.role_named(program));
        profile.role = profile.role.or(named).or_else(|| rules.role_named(by_events()?));
        profile.seen = log.first.time.zip(log.last.time);
        let of_events = log.queries.iter().filter_map(|event| event.record.writer.as_ref());
        for writer in log.threads.iter().map(|thread| &thread.writer).chain(of_events) {
            match writer {
                Writer::Tid(tid) => drop(profile.logged_tids.insert(*tid)),
                Writer::Name(name) => drop(profile.logged_names.insert(name.clone())),
                Writer::Handle(_) => {}
            }
        }
        profile
    }

    pub(crate) fn of_page(
        index: usize,
        page: &Page,
        source: &Source,
        rules: &Rules,
    ) -> Option<Self> {
        let role = match page {
            Page::Operations(_) => "catalogd",
            Page::Subscribers(_) => "statestored",
            Page::Queries(_) => "impalad",
            _ => return None,
        };
        let profile = Self::new(Section::Page(index), source, &ProcessFacts::default(), rules);
        Some(Self { role: rules.role_named(role), ..profile })
    }

    /// How much it says of itself. Those that say most found the processes; the rest are fitted to them.
    pub(super) fn weight(&self) -> impl Ord + use<> {
        (self.pid.is_some(), self.host.is_some(), self.role.is_some(), self.complete)
    }

    /// `None` if the two cannot be one process.
    pub(super) fn likeness(&self, other: &Self) -> Option<Likeness> {
        let short = |host: &'_ Option<String>| {
            host.as_deref().map(|host| short_host(host).to_ascii_lowercase())
        };
        let hosts = agree(short(&self.host), short(&other.host));
        let (pids, roles) =
            (agree(self.pid, other.pid), agree(self.role.as_ref(), other.role.as_ref()));
        let libraries = self
            .libraries
            .iter()
            .find_map(|(name, start)| agree(Some(start), other.libraries.get(name)));
        let runtimes = agree(self.runtime.as_ref(), other.runtime.as_ref());
        let starts = agree(self.logged_start, other.logged_start);
        if [hosts, pids, roles, libraries, starts].contains(&Some(false))
            || self.ran_apart_from(other)
        {
            return None;
        }
        let stacks = overlap(&self.stack_blocks, &other.stack_blocks);
        let tids = overlap(&self.dumped_tids, &other.dumped_tids);
        // Two whole dumps of one process have its oldest threads in common.
        let whole = self.complete && other.complete;
        let unlike_names = whole && self.java_name_overlap(other).is_some_and(|share| share < 0.5);
        let unplaced = self.dumped_tids.is_empty() || other.dumped_tids.is_empty();
        if (whole && (stacks == Some(0.0) || tids == Some(0.0)))
            || (stacks == Some(0.0) && tids.is_some_and(|share| share > 0.0) && pids.is_none())
            || (unlike_names && unplaced)
            || (runtimes == Some(false) && tids != Some(1.0))
        {
            return None;
        }
        let shared = |a: &Self, b: &Self| {
            overlap(&a.logged_tids, &b.dumped_tids).is_some_and(|share| share > 0.0)
                || a.logged_names.iter().any(|name| b.java_names.contains_key(&**name))
        };
        Some(
            if libraries.is_some()
                || stacks.is_some_and(|share| share >= 0.5)
                || hosts.and(pids).is_some()
            {
                Likeness::Proved
            } else if pids.is_some() {
                Likeness::SamePid
            } else if tids.is_some_and(|share| share > 0.0)
                || overlap(&self.logged_tids, &other.logged_tids).is_some_and(|share| share >= 0.5)
                || shared(self, other)
                || shared(other, self)
                || (unplaced && self.java_name_overlap(other).is_some_and(|share| share >= 0.5))
            {
                Likeness::SharedThreads
            } else if roles.is_some() {
                Likeness::SameRole
            } else {
                Likeness::None
            },
        )
    }

    /// Whether one was seen before the other started, or they started at different times.
    fn ran_apart_from(&self, other: &Self) -> bool {
        let before = |a: &Self, b: &Self| {
            let slack = if b.logged_start.is_some() { 5_000_000 } else { START_SLACK_MICROS };
            a.seen
                .zip(b.started)
                .is_some_and(|((first, _), started)| started.micros_since(first) > slack)
        };
        let starts = self.started.zip(other.started);
        before(self, other)
            || before(other, self)
            || starts.is_some_and(|(a, b)| a.micros_since(b).abs() > START_SLACK_MICROS)
    }

    /// How far outside this one's known life the other was seen.
    pub(super) fn micros_apart(&self, other: &Self) -> Option<i64> {
        let ((first, last), (from, to)) = self.seen.zip(other.seen)?;
        Some(from.micros_since(last).max(first.micros_since(to)).max(0))
    }

    fn java_name_overlap(&self, other: &Self) -> Option<f64> {
        let (few, many) = if self.java_names.len() < other.java_names.len() {
            (self, other)
        } else {
            (other, self)
        };
        let shared = few
            .java_names
            .iter()
            .filter(|(name, id)| many.java_names.get(*name) == Some(id))
            .count();
        (!few.java_names.is_empty()).then(|| shared as f64 / few.java_names.len() as f64)
    }

    /// Whether it has a dump, as opposed to logs and pages alone.
    pub(super) fn has_dump(&self) -> bool {
        self.sections.iter().any(|section| matches!(section, Section::Dump(_)))
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.sections.extend(other.sections);
        self.host = self.host.take().or(other.host);
        self.pid = self.pid.or(other.pid);
        self.role = self.role.take().or(other.role);
        self.program = self.program.take().or(other.program);
        self.logged_start = self.logged_start.or(other.logged_start);
        self.started = self.logged_start.or(self.started).or(other.started);
        self.seen = match (self.seen, other.seen) {
            (Some((first, last)), Some((from, to))) => Some((
                if from.micros_since(first) < 0 { from } else { first },
                if to.micros_since(last) > 0 { to } else { last },
            )),
            (ours, theirs) => ours.or(theirs),
        };
        self.runtime = self.runtime.take().or(other.runtime);
        self.dumped_tids.extend(other.dumped_tids);
        self.logged_tids.extend(other.logged_tids);
        self.stack_blocks.extend(other.stack_blocks);
        self.libraries.extend(other.libraries);
        self.java_names.extend(other.java_names);
        self.logged_names.extend(other.logged_names);
        self.complete |= other.complete;
    }
}

/// A host's name without its domain or port. An IP address stays whole.
pub(crate) fn short_host(host: &str) -> &str {
    let host = host.rsplit_once(':').map_or(host, |(host, _)| host);
    if host.starts_with(|c: char| c.is_ascii_digit()) {
        host
    } else {
        host.split('.').next().unwrap_or(host)
    }
}

fn agree<T: PartialEq>(ours: Option<T>, theirs: Option<T>) -> Option<bool> {
    Some(ours? == theirs?)
}

/// The share of the smaller set that the larger has too.
fn overlap<T: Eq + std::hash::Hash>(a: &Set<T>, b: &Set<T>) -> Option<f64> {
    let size = a.len().min(b.len());
    (size > 0).then(|| a.intersection(b).count() as f64 / size as f64)
}
