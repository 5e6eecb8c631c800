//! Runs each command: reads, asks, and prints the answer as text or JSON.

mod about;
mod batches;
mod diagnose;
mod json;
mod lookup;
mod stream;

pub(crate) use about::ANSWERS;
pub(crate) use diagnose::{diagnose, diagnose_with};

use crate::Outcome;
use crate::args::{Cli, Command, Common, Diagnose};
use crate::input::Input;
use crate::text::{Screen, note};
use anyhow::ensure;
use json::JsonLines;
use serde::Serialize;
use std::io::{self, Write};
use std::path::Path;

pub(crate) fn run(Cli { command, diagnose: default, common }: Cli) -> anyhow::Result<Outcome> {
    let open = |paths| Input::open(paths, &common);
    let Some(command) = command else {
        return diagnose(&open(&default.paths)?, &default.report, &common);
    };
    ensure!(default == Diagnose::default(), "put the command before its options and paths");
    hint_at_folder(&command);
    match &command {
        Command::Diagnose(args) => diagnose(&open(&args.paths)?, &args.report, &common),
        Command::Capture(args) => crate::capture::run(args, &common),
        Command::Demo { save, report } => diagnose::demo(save.as_deref(), report, &common),
        Command::Thread { id, paths } => lookup::thread(&open(paths)?, id, &common),
        Command::Threads(paths) => lookup::threads(&open(paths)?, &common),
        Command::Query { text, paths } => lookup::query(&open(paths)?, text, &common),
        Command::Queries { open: only_open, paths } => {
            lookup::queries(&open(paths)?, *only_open, &common)
        }
        Command::Stacks(args) => lookup::stacks(&open(&args.paths)?, args, &common),
        Command::Locks { all, paths } => lookup::locks(&open(paths)?, *all, &common),
        Command::Log(args) => stream::log(&open(&args.paths)?, args, &common),
        Command::Parse(paths) => stream::parse(&open(paths)?),
        Command::Schema { command } => about::schema(command.as_deref()),
        Command::Completions { shell } => about::completions(*shell),
        Command::Man => about::man(),
    }
}

/// `log` and `stacks` are common names of folders too.
fn hint_at_folder(command: &Command) {
    let name = match command {
        Command::Log(_) => "log",
        Command::Stacks(_) => "stacks",
        Command::Threads(_) => "threads",
        Command::Queries { .. } => "queries",
        Command::Locks { .. } => "locks",
        _ => return,
    };
    let as_path = |argument: std::ffi::OsString| {
        Path::new(&argument).components().any(|part| part.as_os_str() == name)
    };
    if Path::new(name).exists()
        && std::env::args_os().skip(1).filter(|argument| as_path(argument.clone())).count() < 2
    {
        note(format_args!(
            "`{name}` is taken as the command; to diagnose the path of that name, write ./{name}"
        ));
    }
}

fn answered(found: bool, otherwise: impl std::fmt::Display) -> Outcome {
    if found {
        return Outcome::Answered;
    }
    note(otherwise);
    Outcome::Negative
}

/// Prints `answer` as JSON if that was asked for, and else with `render`.
fn print<T: Serialize>(
    answer: &T,
    input: &Input,
    common: &Common,
    render: impl FnOnce(&mut Screen<'_>, &T) -> io::Result<()>,
) -> io::Result<()> {
    print_under(input.root(), answer, common, render)
}

/// The same, with paths shown from `root`.
pub(crate) fn print_under<T: Serialize>(
    root: &str,
    answer: &T,
    common: &Common,
    render: impl FnOnce(&mut Screen<'_>, &T) -> io::Result<()>,
) -> io::Result<()> {
    let printed = if common.json {
        let mut out = JsonLines::stdout();
        out.put(answer).and_then(|()| out.flush())
    } else {
        let mut screen = Screen::stdout(common, root);
        render(&mut screen, answer).and_then(|()| screen.raw().flush())
    };
    match printed {
        // The answer stands though its reader has left: `--check | head` must still fail.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        printed => printed,
    }
}
