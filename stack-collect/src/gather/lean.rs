//! Reads large logs without keeping track of every thread, where the answer does not need them.
//!
//! A busy daemon starts a thread for each fragment, a million to the gigabyte. They matter because
//! they tie a dump, or a log that does not name its process, to the rest. With neither among the
//! inputs, a later pass fetches the records of just the threads that may be stuck or have crashed.

use super::plan::Plan;
use super::sought::Subject;
use super::survey::Survey;
use super::writers::WriterKey;
use crate::source::{Input, Name, open_text};
use foldhash::HashSet;
use impala_log::FileName;
use thread_model::{Happening, QueryEvent, Step};

/// Whether an input is long enough to gain from it, and no archive, which may hold dumps too.
pub(super) fn suits(input: &Input, plan: &Plan<'_>) -> bool {
    input.len > plan.sizes.full && open_text(input, None).is_some()
}

pub(super) fn has_dumps<D>(survey: &Survey<D>) -> bool {
    !survey.dumps.is_empty() || !survey.pages.is_empty()
}

/// Whether these logs can be told apart, or tied together, without their threads.
pub(super) fn are_named(logs: &[Name]) -> bool {
    let has_pid = |name: &Name| {
        FileName::parse(&name.file_name).is_some_and(|name| name.process.pid.is_some())
    };
    logs.len() == 1 || logs.iter().all(has_pid)
}

/// The thread of this event, unless it only passes the query on, as it does thousands of others.
pub(super) fn holder(event: &QueryEvent) -> Option<WriterKey> {
    match event.step {
        Step::BackendReceived(_) | Step::BackendCompleted { .. } | Step::Progress => None,
        _ => WriterKey::of_writer(event.record.writer.as_ref()?),
    }
}

/// The threads that may hold a query that is not over, are in a catalog operation, or crashed. Each
/// survey is told from which line on their records matter.
pub(super) fn threads_of_note<D>(surveys: &mut [Vec<Survey<D>>]) -> HashSet<Subject> {
    let events = surveys.iter().flatten().flat_map(|survey| &survey.fetched);
    let closing = events.filter(|event| event.step == Step::Unregistered);
    let closed: HashSet<_> = closing.map(|event| event.id.query()).collect();
    let mut threads = HashSet::default();
    for Survey { fetched, sections, since, .. } in surveys.iter_mut().flatten() {
        let open = fetched.iter().filter(|event| !closed.contains(&event.id.query()));
        let of_queries = open.filter_map(|event| Some((holder(event)?, event.record.line)));
        let of_daemons = sections.events().filter(|event| {
            matches!(event.happening, Happening::Crashed(_) | Happening::CatalogStarted(_))
        });
        let of_daemons = of_daemons
            .filter_map(|event| Some((WriterKey::of_writer(event.record.writer.as_ref()?)?, 0)));
        for (key, line) in of_queries.chain(of_daemons) {
            let first = since.entry(Subject::Thread(key)).or_insert(line);
            *first = line.min(*first);
            threads.insert(Subject::Thread(key));
        }
    }
    threads
}
