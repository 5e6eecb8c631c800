//! Stacks, grouped or folded.

use super::screen::{BOLD, DIM, PLAIN, Screen, WARNING};
use super::thread::frames;
use crate::output::{StackGroup, StackList};
use foldhash::HashMap;
use stack_correlate::words::{count, file_name, one_line};
use stack_correlate::{Call, Case};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use thread_model::syntax::find_any;

const DEPTH: usize = 10;
const MAX_NAMED: usize = 4;

pub(crate) fn stacks(screen: &mut Screen<'_>, list: &StackList<'_>, all: bool) -> io::Result<()> {
    for (number, process) in list.processes.iter().enumerate() {
        if number > 0 {
            screen.end()?;
        }
        let threads = |idle: bool| {
            process
                .stacks
                .iter()
                .filter(|group| group.idle == idle)
                .map(|group| group.count)
                .sum::<usize>()
        };
        let (idle, busy) = (threads(true), threads(false));
        let summary = format!(
            ": {} in {}, {busy} at work",
            count(idle + busy, "thread"),
            count(process.process.snapshots, "snapshot")
        );
        screen.put(BOLD, &process.process.name)?.line(PLAIN, &summary)?;
        for group in process.stacks.iter().filter(|group| all || !group.idle) {
            screen.end()?;
            stack(screen, group)?;
        }
        if !all && idle > 0 {
            screen.end()?;
            screen.line(DIM, &format!("{idle:>5} idle or without frames (--all shows them)"))?;
        }
    }
    Ok(())
}

fn stack(screen: &mut Screen<'_>, group: &StackGroup<'_>) -> io::Result<()> {
    let mut motions: BTreeMap<&str, usize> = BTreeMap::new();
    group
        .threads
        .iter()
        .filter_map(|member| member.motion)
        .for_each(|motion| *motions.entry(motion).or_default() += 1);
    let motions: Vec<_> =
        motions.iter().rev().map(|(motion, threads)| format!("{threads} {motion}")).collect();
    screen.put(BOLD, &format!("{:>5} × ", group.count))?.put(PLAIN, &group.doing)?;
    screen.line(
        WARNING,
        &if motions.is_empty() { String::new() } else { format!("  [{}]", motions.join(", ")) },
    )?;
    frames(screen, "        ", &group.frames, group.site, DEPTH)?;
    let mut members: Vec<_> = group
        .threads
        .iter()
        .filter(|member| member.tid.is_some() || member.name.is_some())
        .collect();
    members.sort_by_key(|member| !matches!(member.motion, Some("stayed" | "spins")));
    let shown =
        members.iter().take(if screen.full { usize::MAX } else { MAX_NAMED }).map(|member| {
            let name = member.name.map(|name| format!("\"{}\"", one_line(name, 40)));
            member
                .tid
                .map(|tid| tid.to_string())
                .into_iter()
                .chain(name)
                .collect::<Vec<_>>()
                .join(" ")
        });
    let mut parts: Vec<_> = shown.collect();
    parts.extend((parts.len() < members.len()).then(|| "…".to_owned()));
    parts.extend(group.first.map(|place| format!("see {}", screen.place(place))));
    screen.line(DIM, &format!("        {}", parts.join(", ")))
}

/// One line a stack, outermost call first, as flame graph tools read it.
pub(crate) fn folded(screen: &mut Screen<'_>, case: &Case<'_>, all: bool) -> io::Result<()> {
    let dumped: Vec<_> =
        case.process_ids().filter(|process| !case.process(*process).moments.is_empty()).collect();
    let (mut counts, mut line) = (HashMap::<Box<str>, usize>::default(), String::new());
    for &process in &dumped {
        let root = if dumped.len() > 1 { case.process_name(process) + ";" } else { String::new() };
        for (stack, samples) in case
            .stack_counts(process)
            .into_iter()
            .filter(|(stack, _)| !stack.calls.is_empty() && (all || !stack.is_idle()))
        {
            line.clone_from(&root);
            for call in stack.calls.iter().rev() {
                line.push_str(&folded_name(call, screen.full));
                line.push(';');
            }
            line.pop();
            match counts.get_mut(&*line) {
                Some(count) => *count += samples,
                None => drop(counts.insert(line.as_str().into(), samples)),
            }
        }
    }
    let mut lines = Vec::from_iter(counts);
    lines.sort_unstable();
    lines.iter().try_for_each(|(stack, samples)| {
        screen.put(PLAIN, stack)?.line(PLAIN, &format!(" {samples}"))
    })
}

fn folded_name(call: &Call, full: bool) -> Cow<'_, str> {
    let function = if full { call.function() } else { call.plain_name() };
    let name = function.unwrap_or_else(|| call.module.as_deref().map_or("??", file_name));
    match find_any(*b";", name.as_bytes(), 0) {
        Some(_) => Cow::Owned(name.replace(';', ":")),
        None => Cow::Borrowed(name),
    }
}
