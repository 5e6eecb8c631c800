//! What the passes find out about one source.

use super::index::Indexed;
use super::ledger::{Ledger, Wanted};
use super::logs::Sections;
use super::plan::{Events, Plan};
use super::reader;
use super::sought::Subject;
use crate::calendar::LineYears;
use crate::documents::Documents;
use crate::source::{Body, Member, Name};
use crate::tally::Tally;
use foldhash::{HashMap, HashSet};
use thread_model::page::Page;
use thread_model::{LineNumber, QueryEvent, QueryId, Snapshot};

/// All that is known of one source.
pub(super) struct Survey<D> {
    pub(super) name: Name,
    pub(super) tally: Tally,
    /// Whether it was read [lean](super::lean).
    pub(super) lean: bool,
    /// Each digest with its snapshot's line.
    pub(super) dumps: Vec<(LineNumber, D)>,
    pub(super) pages: Vec<Page>,
    pub(super) sections: Sections,
    pub(super) ledger: Ledger,
    pub(super) years: LineYears,
    pub(super) index: Vec<Indexed>,
    /// The line before which nothing is needed of a subject, where that is known.
    pub(super) since: HashMap<Subject, LineNumber>,
    /// The events that the first pass knew to keep.
    pub(super) early: Events,
    /// The events that the second pass fetched, and in the end all that are wanted.
    pub(super) fetched: Vec<QueryEvent>,
}

impl<D: Send> Survey<D> {
    /// The first pass.
    pub(super) fn of(
        Member { name, body }: Member<'_>,
        plan: &Plan<'_>,
        digest: &(impl Fn(Snapshot<'_>) -> D + Sync),
    ) -> Self {
        let mut survey = Self {
            name,
            tally: Tally::default(),
            lean: plan.lean,
            dumps: Vec::new(),
            pages: Vec::new(),
            sections: Sections::default(),
            ledger: Ledger::default(),
            years: LineYears::default(),
            index: Vec::new(),
            since: HashMap::default(),
            early: plan.early_events(),
            fetched: Vec::new(),
        };
        let documents = match body {
            Body::Text(text) => {
                let remainder = reader::read(&mut survey, text, plan, digest);
                Documents::in_text(&remainder, &mut survey.tally)
            }
            Body::Minidump(_) if !plan.ask.dumps => {
                survey.tally.known = true;
                Documents::default()
            }
            Body::Minidump(bytes) => {
                Documents::in_minidump(&bytes, &plan.options.symbols, &mut survey.tally)
            }
            Body::Refused(reason) => return Self { tally: Tally::failed(reason), ..survey },
        };
        if plan.ask.dumps {
            let digests =
                documents.snapshots.into_iter().map(|dump| (dump.input_line, digest(dump)));
            survey.dumps.extend(digests);
            survey.dumps.sort_by_key(|(line, _)| *line);
            survey.pages = documents.pages;
        }
        survey
    }

    pub(super) fn has_log(&self) -> bool {
        !self.sections.all.is_empty()
    }

    /// Leaves in `fetched` just the events that were asked for, in the order of the file.
    pub(super) fn settle_events(
        &mut self,
        plan: &Plan<'_>,
        wanted: &Wanted,
        mistaken: &HashSet<QueryId>,
    ) {
        let early = std::mem::replace(&mut self.early, plan.events()).into_vec();
        let fetched = std::mem::replace(&mut self.fetched, early);
        self.fetched.retain(|event| !wanted.has(event.id));
        let tied = std::mem::take(&mut self.ledger.tied).into_values().flatten();
        self.fetched.extend(fetched.into_iter().chain(tied).filter(|event| {
            (wanted.has(event.id) && !mistaken.contains(&event.id.query()))
                || plan.wants_at_once(event.id, &event.step)
        }));
        self.fetched.sort_by_key(|event| event.record.line);
    }
}
