//! What a capture is going to do.

use crate::Outcome;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How to capture.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Options {
    /// The bundle's path, or a folder to put it in.
    pub output: PathBuf,
    /// How many times to sample `/proc` and the JVM.
    pub samples: u32,
    /// The time from the start of one sample to the start of the next.
    pub interval: Duration,
    /// How long any one step may take. gdb has ten times as long, but only this long attached.
    pub timeout: Duration,
    /// How much of the end of each log to keep, in bytes.
    pub log_bytes: u64,
    /// How to get native stacks, if at all. Either way stops every thread, so there is only one.
    pub native: Option<Native>,
    /// A PEM file of the authorities to trust for the debug pages, in place of the system's.
    pub cacert: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            output: PathBuf::from("."),
            samples: 3,
            interval: Duration::from_secs(5),
            timeout: Duration::from_secs(30),
            log_bytes: 32 << 20,
            native: None,
            cacert: None,
        }
    }
}

/// A way to get native stacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Native {
    /// Ask an Impala daemon to write a minidump, with SIGUSR1.
    Minidump,
    /// Attach gdb.
    Gdb,
}

/// The steps of a capture, as [`plan`](crate::plan()) worked them out.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(crate) options: Options,
    pub(crate) bundle: Destination,
    pub(crate) processes: Vec<Process>,
    pub(crate) steps: Vec<PlannedStep>,
}

/// The path of a bundle that is yet to be written.
#[derive(Debug, Clone)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    /// The paths to try if that one is taken by then. There are none if the user named the file.
    pub(crate) fallbacks: Vec<PathBuf>,
}

#[cfg(target_os = "linux")]
impl Destination {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.path).chain(&self.fallbacks).map(PathBuf::as_path)
    }
}

impl Plan {
    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Where the bundle will be. If the output is a folder, and another capture takes this name
    /// first, the bundle gets the next free one: see [`Report::bundle`](crate::Report::bundle).
    pub fn bundle(&self) -> &Path {
        &self.bundle.path
    }

    /// The processes, each once.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// The steps, in the order that they are taken.
    pub fn steps(&self) -> &[PlannedStep] {
        &self.steps
    }
}

/// A process to capture.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Process {
    /// Its pid, as the caller sees it.
    pub pid: u32,
    /// Its pid as it sees it, which its logs and dumps hold. It differs in a container.
    pub inner_pid: u32,
    /// Its executable's name or, for Impala, the daemon's.
    pub program: String,
    /// Whether it is one of Impala's daemons.
    pub is_impala: bool,
    /// When it started, in clock ticks since boot. This tells it from a later holder of its pid.
    pub start_ticks: u64,
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.program, self.pid)
    }
}

/// One step for one process.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedStep {
    /// The process.
    pub process: Process,
    /// The step.
    pub step: Step,
    /// What would come of it as things stand. Its guards are checked again when its turn comes.
    pub expected: Outcome,
    /// What it would do, or why it would not, for a person.
    pub detail: String,
}

/// Something to collect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// A sample of `/proc`, counted from 1.
    Proc(u32),
    /// A Java thread dump, counted from 1.
    Jstack(u32),
    /// Native stacks.
    Native(Native),
    /// The ends of the open logs.
    Logs,
    /// One of Impala's debug pages, by its name.
    Page(&'static str),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proc(sample) => write!(f, "proc {sample}"),
            Self::Jstack(sample) => write!(f, "jstack {sample}"),
            Self::Native(Native::Minidump) => f.write_str("minidump"),
            Self::Native(Native::Gdb) => f.write_str("gdb"),
            Self::Logs => f.write_str("logs"),
            Self::Page(name) => write!(f, "/{name}"),
        }
    }
}
