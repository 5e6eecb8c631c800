//! Takes the steps of a plan, one at a time, and keeps the record of each process.

use super::clock::{Clock, host_name};
use super::job::{Deadline, Harvest, Job, Miss};
use super::target::Target;
use super::{archive, gdb, jstack, logs, minidump, pages, sample, tool};
use crate::{Error, Native, Outcome, Plan, Process, Progress, Report, Step, StepReport};
use stack_collect::bundle::{self, CapturedFile, CapturedProcess, Identity, Manifest, StepRecord};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) fn run(
    plan: &Plan,
    cancel: &Arc<AtomicBool>,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Report, Error> {
    archive::check_free(&plan.bundle)?;
    let time = Clock::host().now();
    let mut subjects: Vec<_> =
        plan.processes.iter().map(|process| Subject::new(process, plan)).collect();
    let mut steps = Vec::new();
    let (mut sample, mut next_sample) = (1, Deadline::after(plan.options.interval));
    for planned in &plan.steps {
        if planned.step == Step::Proc(sample + 1) {
            progress(Progress::Waiting);
            let _ = next_sample.or_cancel(cancel).poll(|| Ok(None::<()>));
            (sample, next_sample) = (sample + 1, Deadline::after(plan.options.interval));
        }
        check(cancel)?;
        progress(Progress::Started(planned));
        for subject in subjects.iter_mut().filter(|subject| subject.process == planned.process) {
            let report = subject.take(planned.step, plan, cancel);
            progress(Progress::Finished(&report));
            steps.push(report);
        }
    }
    check(cancel)?;
    progress(Progress::Writing);
    let (processes, files): (_, Vec<_>) =
        subjects.into_iter().map(|it| (it.record, it.files)).unzip();
    let release = env!("CARGO_PKG_VERSION").to_owned();
    let manifest =
        Manifest { version: bundle::VERSION, release, host: host_name(), time, processes };
    let (bundle, size) =
        archive::write(&plan.bundle, &manifest, files.into_iter().flatten().collect(), cancel)?;
    Ok(Report { bundle, size, steps })
}

fn check(cancel: &AtomicBool) -> Result<(), Error> {
    if cancel.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
}

/// One process, and what its steps have given so far.
struct Subject {
    process: Process,
    target: Result<Arc<Target>, String>,
    clock: Clock,
    record: CapturedProcess,
    files: Vec<File>,
    has_jstack: bool,
    jstack_missed: bool,
    /// Whether a request to it is still unanswered. Another would only tie up one more thread.
    jvm_hangs: bool,
    web_server_hangs: bool,
}

impl Subject {
    fn new(process: &Process, plan: &Plan) -> Self {
        let planned = process.clone();
        let opened = Deadline::after(plan.options.timeout).bound(move || {
            let target = Target::reopen(&planned)?;
            // Without the right to enter a container, the outer name has to do.
            let _ = target.enter("uts");
            Ok((Clock::of(&target), host_name(), Arc::new(target)))
        });
        let (clock, host, target) = match opened.flatten() {
            Ok((clock, host, target)) => (clock, host, Ok(target)),
            Err(miss) => (Clock::host(), host_name(), Err(miss.detail)),
        };
        let started = clock.after_boot(process.start_ticks);
        let record = CapturedProcess {
            identity: Identity {
                host,
                pid: process.inner_pid,
                program: process.program.clone(),
                started,
            },
            outer_pid: process.pid,
            utc_offset_seconds: clock.utc_offset_seconds(),
            ..CapturedProcess::default()
        };
        Self {
            process: process.clone(),
            target,
            clock,
            record,
            files: Vec::new(),
            has_jstack: false,
            jstack_missed: false,
            jvm_hangs: false,
            web_server_hangs: false,
        }
    }

    fn take(&mut self, step: Step, plan: &Plan, cancel: &Arc<AtomicBool>) -> StepReport {
        let time = self.clock.now();
        let attempt = self.job(step, plan, cancel).and_then(|job| {
            job.deadline.clone().bound(move || {
                let mut harvest = Harvest::default();
                let result = collect(&job, step, &mut harvest);
                // Whatever else went wrong, the end of the process is the likely cause.
                (result.map_err(|miss| job.target.check_alive().err().unwrap_or(miss)), harvest)
            })
        });
        let (result, Harvest { files, notes, stopped }) =
            attempt.unwrap_or_else(|miss| (Err(miss), Harvest::default()));
        self.learn(step, &result);
        let (outcome, detail) = match result {
            Ok(()) => (Outcome::Done, (!notes.is_empty()).then(|| notes.join("; "))),
            Err(miss) => (miss.outcome, Some(miss.detail)),
        };
        for (name, file) in files {
            let path = format!("{}-{}/{name}", self.process.program, self.process.pid);
            self.record.files.push(CapturedFile {
                path,
                kind: kind(step).into(),
                time: time.clone(),
            });
            self.files.push(file);
        }
        self.record.steps.push(StepRecord {
            step: step.to_string(),
            outcome: outcome.name().to_owned(),
            detail: detail.clone(),
            stopped_ms: stopped.map(|time| time.as_millis() as u64),
        });
        StepReport { process: self.process.clone(), step, outcome, detail, stopped }
    }

    /// The job for a step, unless earlier steps have ruled it out.
    fn job(&self, step: Step, plan: &Plan, cancel: &Arc<AtomicBool>) -> Result<Job, Miss> {
        let target = self.target.clone().map_err(Miss::failed)?;
        let ruled_out = match step {
            Step::Jstack(_) if self.jstack_missed => Some("an earlier jstack gave nothing"),
            Step::Page(pages::JVM_THREADS) if self.has_jstack => Some("jstack gave more"),
            Step::Page(pages::JVM_THREADS) if self.jvm_hangs => Some("the JVM does not answer"),
            Step::Page(_) if self.web_server_hangs => Some("its web server does not answer"),
            _ => None,
        };
        if let Some(reason) = ruled_out {
            return Err(Miss::skipped(reason));
        }
        let timeouts = if step == Step::Native(Native::Gdb) { gdb::TIMEOUTS } else { 1 };
        let timeout = plan.options.timeout.saturating_mul(timeouts);
        let mut deadline = Deadline::after(timeout).or_cancel(cancel);
        if matches!(step, Step::Jstack(_) | Step::Native(Native::Gdb)) {
            deadline = deadline.with_grace(2 * tool::TIME_TO_END);
        }
        Ok(Job {
            target,
            identity: self.record.identity.clone(),
            clock: self.clock.clone(),
            options: plan.options.clone(),
            deadline,
            scratch: archive::folder(plan.bundle()).to_owned(),
        })
    }

    fn learn(&mut self, step: Step, result: &Result<(), Miss>) {
        match (step, result) {
            (Step::Jstack(_), Ok(())) => self.has_jstack = true,
            (Step::Jstack(_), Err(miss)) => {
                self.jstack_missed = true;
                self.jvm_hangs |= miss.timed_out;
            }
            (Step::Page(_), Err(miss)) => self.web_server_hangs |= miss.timed_out,
            _ => {}
        }
    }
}

fn collect(job: &Job, step: Step, harvest: &mut Harvest) -> Result<(), Miss> {
    job.target.check_alive()?;
    match step {
        Step::Proc(number) => sample::collect(job, number, harvest),
        Step::Jstack(number) => jstack::collect(job, number, harvest),
        Step::Native(Native::Minidump) => minidump::collect(job, harvest),
        Step::Native(Native::Gdb) => gdb::collect(job, harvest),
        Step::Logs => logs::collect(job, harvest),
        Step::Page(name) => pages::collect(job, name, harvest),
    }
}

fn kind(step: Step) -> &'static str {
    match step {
        Step::Proc(_) => "proc",
        Step::Jstack(_) => "jstack",
        Step::Native(Native::Minidump) => "minidump",
        Step::Native(Native::Gdb) => "gdb",
        Step::Logs => "log",
        Step::Page(_) => "page",
    }
}
