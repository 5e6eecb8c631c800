//! `log` and `parse`, which print as they read.

use super::batches::Batches;
use super::{JsonLines, answered};
use crate::Outcome;
use crate::args::{Common, Level, Log};
use crate::input::Input;
use crate::output::Parsed;
use crate::period;
use crate::text::{self, Screen};
use anyhow::{Context, bail};
use stack_collect::{Filter, Item, Pattern};
use std::io::Write;
use thread_model::{Address, Severity, Tid, Writer};

pub(super) fn log(input: &Input, args: &Log, common: &Common) -> anyhow::Result<Outcome> {
    let mut screen = Screen::stdout(common, input.root());
    let mut json = common.json.then(|| Batches::new(JsonLines::stdout()));
    let mut found = false;
    let read = input.inputs.records(&filter(input, args)?, |source, record| {
        found = true;
        if let Some(json) = &mut json {
            json.put(&source.path, record.clone())
        } else {
            text::record(&mut screen, args.line_number.then_some(&*source.path), record)
        }
    })?;
    json.map_or_else(|| screen.raw().flush(), |mut json| json.catch_up()?.flush())?;
    // Files that are no logs are passed over here, not skipped.
    if read.sources.is_empty() && read.skipped.is_empty() {
        let paths: Vec<_> = args.paths.paths.iter().map(|path| path.to_string_lossy()).collect();
        bail!("found no glog or log4j record in {}", paths.join(", "));
    }
    input.finish(&read.sources, &read.skipped, &read.problems)?;
    // Without `0x`, hex digits are taken for a thread's name.
    let is_bare_hex = |id: &&str| id.parse::<Tid>().is_err() && u64::from_str_radix(id, 16).is_ok();
    let hint = args
        .tid
        .as_deref()
        .filter(is_bare_hex)
        .map(|id| format!("; for a tid in hex, write --tid 0x{id}"));
    Ok(answered(found, format!("no log record matches{}", hint.unwrap_or_default())))
}

fn filter(input: &Input, args: &Log) -> anyhow::Result<Filter> {
    let thread = args.tid.as_deref().map(|id| match id.parse::<Tid>() {
        Ok(tid) if tid.is_plausible() => Writer::Tid(tid),
        Ok(handle) => Writer::Handle(Address(handle.0)),
        Err(_) => Writer::Name(id.into()),
    });
    let severity = args.level.map(|level| match level {
        Level::Info => Severity::Info,
        Level::Warning => Severity::Warning,
        Level::Error => Severity::Error,
        Level::Fatal => Severity::Fatal,
    });
    let text = args.grep.as_deref().map(|text| {
        if args.fixed_strings { Ok(Pattern::literal(text)) } else { Pattern::regex(text) }
    });
    let text = text.transpose().context("--grep (add -F to take it as plain text)")?;
    let (since, until) = period::resolve(args.since, args.until, &input.inputs)?;
    Ok(Filter { thread, query: args.query, severity, since, until, text })
}

pub(super) fn parse(input: &Input) -> anyhow::Result<Outcome> {
    let mut out = Batches::new(JsonLines::stdout());
    let read = input.inputs.items(|source, item| match item {
        Item::Record(record) => out.put(&source.path, record),
        Item::Snapshot { index, snapshot } => {
            let (out, mut threads) = (out.catch_up()?, snapshot.threads.iter());
            threads
                .try_for_each(|thread| out.put(&Parsed::thread(source, index, &snapshot, thread)))
        }
        Item::Page(page) => out.catch_up()?.put(&Parsed::Page { file: &source.path, page: &page }),
    })?;
    out.catch_up()?.flush()?;
    input.finish(&read.sources, &read.skipped, &read.problems)?;
    Ok(Outcome::Answered)
}
