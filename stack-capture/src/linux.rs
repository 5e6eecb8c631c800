//! The capture itself. Each kind of step has a module with two functions: `check`, its guards,
//! which only reads and says what the step would do; and `collect`, which checks again and does it.

mod archive;
mod attach;
mod clock;
mod futex;
mod gdb;
mod impala;
mod job;
mod jstack;
mod logs;
mod minidump;
mod pages;
mod runner;
mod sample;
mod syscall;
mod target;
mod tool;

pub(crate) use impala::impala_daemons;
pub(crate) use runner::run;

use crate::{Error, Native, Options, Outcome, Plan, PlannedStep, Step};
use job::{Deadline, Miss};
use target::Target;

pub(crate) fn plan(pids: &[u32], options: Options) -> Result<Plan, Error> {
    let bundle = archive::destination(&options.output);
    archive::check_free(&bundle)?;
    pages::authorities(&options)?;
    let (mut processes, mut steps) = (Vec::<crate::Process>::new(), Vec::new());
    for &pid in pids {
        if processes.iter().any(|process| process.pid == pid) {
            continue;
        }
        let (deadline, options) = (Deadline::after(options.timeout), options.clone());
        let (process, own) = deadline
            .bound(move || {
                Target::open(pid).map(|it| (it.process.clone(), steps_for(&it, &options)))
            })
            .flatten()
            .map_err(|miss| Error::Process { pid, reason: miss.detail })?;
        processes.push(process);
        steps.extend(own);
    }
    steps.sort_by_key(|planned| turn(planned.step));
    Ok(Plan { options, bundle, processes, steps })
}

/// Samples of different processes lie close together, so that both ends of an RPC are seen at
/// once. Whatever can disturb a process comes after them, and `/queries` after everything.
fn turn(step: Step) -> (u8, u32, u8) {
    match step {
        Step::Proc(sample) => (0, sample, 0),
        Step::Jstack(sample) => (0, sample, 1),
        Step::Native(_) => (1, 0, 0),
        Step::Logs => (2, 0, 0),
        Step::Page(name) => (3, 0, u8::from(name == pages::QUERIES)),
    }
}

fn steps_for(target: &Target, options: &Options) -> Vec<PlannedStep> {
    let samples = 1..=options.samples;
    let mut steps: Vec<Step> = samples.clone().map(Step::Proc).collect();
    if jstack::links_jvm(target) {
        let repeats = if jstack::check(target).is_ok() { usize::MAX } else { 1 };
        steps.extend(samples.map(Step::Jstack).take(repeats));
    }
    steps.extend(options.native.map(Step::Native));
    steps.push(Step::Logs);
    steps.extend(pages::of(target).iter().copied().map(Step::Page));
    let planned = |step| {
        let (expected, detail) = match check(target, step) {
            Ok(action) => (Outcome::Done, action),
            Err(miss) => (miss.outcome, miss.detail),
        };
        PlannedStep { process: target.process.clone(), step, expected, detail }
    };
    steps.into_iter().map(planned).collect()
}

fn check(target: &Target, step: Step) -> Result<String, Miss> {
    match step {
        Step::Proc(_) => {
            Ok(format!("read the threads and sockets in /proc/{}", target.process.pid))
        }
        Step::Jstack(_) => jstack::check(target),
        Step::Native(Native::Minidump) => minidump::check(target),
        Step::Native(Native::Gdb) => gdb::check(target),
        Step::Logs => logs::check(target),
        Step::Page(name) => pages::check(target, name),
    }
}
