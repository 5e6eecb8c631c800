//! The commands that answer one question about threads, queries, stacks or locks.

use super::{answered, print};
use crate::Outcome;
use crate::args::{Common, Stacks};
use crate::input::{self, Input};
use crate::output::{LockList, QueryList, StackList, ThreadList};
use crate::text::{self, Screen, note};
use stack_collect::{Ask, Queries, limits};
use stack_correlate::{Case, ThreadId};
use std::io::Write;
use thread_model::{Tid, Writer};

const DUMPS: Ask = Ask { queries: Queries::None, log_threads: true, dumps: true };

pub(super) fn thread(input: &Input, id: &str, common: &Common) -> anyhow::Result<Outcome> {
    let rules = input::rules(common)?;
    let tid = id.strip_prefix("nid=").unwrap_or(id).parse();
    let writer = tid.map_or_else(|_| Writer::Name(id.into()), Writer::Tid);
    let case =
        input.case_with_threads(Ask { queries: Queries::Open, ..DUMPS }, &[writer], &rules)?;
    let threads = find_threads(&case, id);
    print(&ThreadList::in_depth(&case, &threads), input, common, text::thread)?;
    if let Ok(tid) = id.parse::<Tid>() {
        let sightings = all_threads(&case).flat_map(|thread| &case.thread(thread).sightings);
        for &sighting in
            sightings.filter(|sighting| case.sample(**sighting).candidates.contains(&tid)).take(5)
        {
            let cite = case.cite(sighting);
            note(format_args!(
                "{}:{} may be thread {tid}, but nothing proves it; its .dmp file would",
                case.path(cite),
                cite.line
            ));
        }
    }
    Ok(answered(
        !threads.is_empty(),
        format_args!("no input has a thread {id}; `whystuck threads` lists them"),
    ))
}

fn all_threads<'case>(case: &'case Case<'_>) -> impl Iterator<Item = ThreadId> + 'case {
    case.processes().iter().flat_map(|process| &process.threads).copied()
}

/// The threads with this tid, or else this name, or else a name that holds this text.
fn find_threads(case: &Case<'_>, id: &str) -> Vec<ThreadId> {
    let id = id.strip_prefix("nid=").unwrap_or(id);
    let tid = id.parse::<Tid>().ok();
    let named = |thread: ThreadId, fits: &dyn Fn(&str) -> bool| {
        let found = case.thread(thread);
        let names =
            found.sightings.iter().filter_map(|sighting| case.sample(*sighting).name.as_deref());
        found.name.as_deref().into_iter().chain(names).any(fits)
    };
    let tests: [&dyn Fn(&ThreadId) -> bool; 3] = [
        &|thread| tid.is_some() && case.thread(*thread).tid == tid,
        &|thread| named(*thread, &|name| name == id),
        &|thread| tid.is_none() && named(*thread, &|name| name.contains(id)),
    ];
    let mut matches =
        tests.into_iter().map(|test| all_threads(case).filter(test).collect::<Vec<_>>());
    matches.find(|threads| !threads.is_empty()).unwrap_or_default()
}

pub(super) fn threads(input: &Input, common: &Common) -> anyhow::Result<Outcome> {
    let rules = input::rules(common)?;
    let case = input.case(DUMPS, &rules)?;
    print(&ThreadList::in_brief(&case), input, common, text::threads)?;
    let logged = |it: &&ThreadId| !case.thread(**it).logged.is_empty();
    if case.processes().iter().any(|it| it.threads.iter().filter(logged).count() >= limits::WRITERS)
    {
        note(format_args!(
            "only the latest {} threads of a log are listed; `whystuck thread TID` finds any",
            limits::WRITERS
        ));
    }
    Ok(answered(all_threads(&case).next().is_some(), "the inputs name no thread"))
}

pub(super) fn query(input: &Input, wanted: &str, common: &Common) -> anyhow::Result<Outcome> {
    let rules = input::rules(common)?;
    let case = input.case(input::everything_and(Queries::Matching(wanted.to_owned())), &rules)?;
    // The logs gave only the queries that match, but a page lists all of its own.
    let id = wanted.parse::<thread_model::QueryId>().ok().map(|id| id.query());
    let wanted_lower = wanted.to_lowercase();
    let matches = case.queries().iter().filter(|query| {
        !query.events.is_empty()
            || Some(query.id) == id
            || query.sql.as_ref().is_some_and(|sql| sql.to_lowercase().contains(&wanted_lower))
    });
    let list = QueryList::in_depth(&case, matches);
    print(&list, input, common, text::query)?;
    Ok(answered(
        !list.queries.is_empty(),
        format_args!(
            "no query has the id or SQL `{wanted}`; `whystuck queries` lists them, and \
             `whystuck log -F --grep TEXT` finds a statement that has logged no id"
        ),
    ))
}

pub(super) fn queries(input: &Input, only_open: bool, common: &Common) -> anyhow::Result<Outcome> {
    let rules = input::rules(common)?;
    let queries = if only_open { Queries::Open } else { Queries::All };
    let case = input.case(input::everything_and(queries), &rules)?;
    let list =
        QueryList::in_brief(&case, case.queries().iter().filter(|query| query.open || !only_open));
    print(&list, input, common, text::queries)?;
    Ok(answered(
        !list.queries.is_empty(),
        if only_open { "no query is open" } else { "the inputs show no Impala query" },
    ))
}

pub(super) fn stacks(input: &Input, args: &Stacks, common: &Common) -> anyhow::Result<Outcome> {
    let rules = input::rules(common)?;
    let case = input.case(DUMPS, &rules)?;
    if args.folded {
        let mut screen = Screen::stdout(common, input.root());
        text::folded(&mut screen, &case, args.all)?;
        screen.raw().flush()?;
    } else {
        print(&StackList::new(&case), input, common, |screen, list| {
            text::stacks(screen, list, args.all)
        })?;
    }
    Ok(answered(!case.evidence().dumps.is_empty(), "the inputs hold no thread dump"))
}

pub(super) fn locks(input: &Input, all: bool, common: &Common) -> anyhow::Result<Outcome> {
    let rules = input::rules(common)?;
    let case = input.case(DUMPS, &rules)?;
    print(&LockList::new(&case), input, common, |screen, list| text::locks(screen, list, all))?;
    Ok(answered(!case.evidence().dumps.is_empty(), "the inputs hold no thread dump"))
}
