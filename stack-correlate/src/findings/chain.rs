//! Puts a path through the wait graph into words.

use super::{Finding, Link};
use crate::rules::{Kind, Primitive};
use crate::wait::{End, Graph, Hop, Path, Tie};
use crate::{Case, Motion, ProcessId, Stillness, ThreadId, words};
use thread_model::Timestamp;

/// Past this, the middle of a chain is left out.
const MAX_LINKS: usize = 8;

impl Stillness {
    /// `in 3 snapshots over 11 s`.
    pub fn phrase(&self) -> String {
        words::in_snapshots(self.snapshots, self.span)
    }
}

impl Finding {
    /// Appends the path's threads from its `skip`th on, what is known of its end, and the advice of its rules.
    pub(super) fn add_path(
        &mut self,
        graph: &Graph<'_>,
        path: &Path,
        skip: usize,
        since: Option<Timestamp>,
    ) {
        let case = graph.case;
        let hops = &path.hops[skip..];
        let hidden = hops.len().saturating_sub(MAX_LINKS);
        for (at, hop) in hops.iter().enumerate() {
            if at == MAX_LINKS / 2 && hidden > 0 {
                self.chain.push(Link::new(
                    Vec::new(),
                    format!("… through {} more", words::count(hidden, "thread")),
                ));
            }
            if !(MAX_LINKS / 2..MAX_LINKS / 2 + hidden).contains(&at) {
                self.add_hop(case, hop, since);
            }
        }
        self.add_end(graph, path, since);
        let view = case.view_since(path.last(), since);
        let process = case.thread(path.last()).process;
        if view.is_in_jvm() {
            self.advise_on_missing_stack(case, path.last());
        }
        let blocked = !view.is_in_jvm()
            && view.primitive() == Some(Primitive::Lock)
            && view.kind() != Some(Kind::Lock);
        if matches!(path.end, End::Root)
            && blocked
            && view.java.is_none_or(|java| java.sample.awaited_lock().is_none())
        {
            self.advise(format!("find the mutex's owner: `whystuck capture {}` reads it without stopping the process", pid_of(case, process)));
        }
        if let Some(next) = view
            .matched()
            .and_then(|matched| matched.rule.next.as_deref())
            .filter(|_| !path.is_unserved())
        {
            self.advise(next);
        }
    }

    pub(super) fn add_hop(&mut self, case: &Case<'_>, hop: &Hop, since: Option<Timestamp>) {
        let view = case.view_since(hop.thread, since);
        let (reason, cite) =
            hop.reason.clone().map_or((None, None), |(reason, cite)| (Some(reason), cite));
        let inferred = hop.tie != Tie::Stated;
        let inference = reason.as_ref().filter(|_| inferred).map(|reason| {
            let thread = case.thread_tag(hop.thread);
            self.inferred.push(format!("{thread} is taken to be the one because it {reason}"));
            self.inferred.len() - 1
        });
        if let Some((cite, reason)) = cite.zip(reason.as_ref()) {
            self.saw(cite, format!("{} {reason}", case.thread_tag(hop.thread)));
        }
        self.note_motion(case, hop.thread);
        self.chain.push(Link {
            reason,
            cite,
            inferred,
            inference,
            ..Link::new(vec![hop.thread], view.doing())
        });
    }

    /// Appends the link that leads back to `hop`, by way of `through`.
    pub(super) fn close_cycle(&mut self, case: &Case<'_>, hop: &Hop, through: &str) {
        let (reason, cite) = hop.reason.clone().unzip();
        self.chain.push(Link {
            reason,
            cite: cite.flatten(),
            inferred: hop.tie != Tie::Stated,
            returns_to: Some(hop.thread),
            ..Link::new(Vec::new(), format!("{through}back to {}", case.thread_name(hop.thread)))
        });
    }

    pub(super) fn note_motion(&mut self, case: &Case<'_>, thread: ThreadId) {
        let (view, name) = (case.view(thread), case.thread_tag(thread));
        let Some(latest) = view.main_sighting() else { return };
        match case.motion(thread) {
            Motion::Stayed(still) if still.timed => {
                let proof = if still.by_cpu {
                    ", using no CPU"
                } else if still.by_log {
                    ", logging nothing"
                } else {
                    ""
                };
                self.saw(
                    case.cite(still.since),
                    format!("{name} is at one place {}{proof}", still.phrase()),
                );
            }
            Motion::Spins { share, span } => {
                self.saw(
                    case.cite(latest),
                    format!(
                        "{name} used {:.0}% of a CPU for {}",
                        share * 100.0,
                        words::duration(span)
                    ),
                );
            }
            _ => self.saw(case.cite(latest), format!("{name} {}", view.doing())),
        }
    }

    fn add_end(&mut self, graph: &Graph<'_>, path: &Path, since: Option<Timestamp>) {
        let case = graph.case;
        let waiter = case.thread(path.last()).process;
        match &path.end {
            End::Root => {}
            End::Cycle(hop) => self.close_cycle(case, hop, ""),
            End::OneOf(rivals) => self.add_rivals(case, rivals, since),
            End::AllOf(holders) => self.add_groups(
                case,
                &holders.iter().map(|hop| hop.thread).collect::<Vec<_>>(),
                "holds one, by its frames",
            ),
            End::Unserved { process, dump, ruled_out } => {
                self.end_unserved(case, waiter, *process, *dump, *ruled_out);
                self.note_catalog_change(case, waiter, since);
            }
            End::ServerGone(server) => {
                self.end_at_gone_server(case, *server);
                self.note_catalog_change(case, waiter, since);
            }
            End::OwnerGone(owner, cite) => self.end_at_gone_owner(case, waiter, *owner, *cite),
            End::NoDump(role) => self.advise(case.rules.how_to_collect(role)),
            End::Peer(peer, cite) => self.end_at_peer(graph, path.last(), *peer, *cite),
        }
    }

    fn add_rivals(&mut self, case: &Case<'_>, rivals: &[Hop], since: Option<Timestamp>) {
        let (links, inferences) = (self.chain.len(), self.inferred.len());
        rivals.iter().take(MAX_LINKS).for_each(|hop| self.add_hop(case, hop, since));
        self.chain[links..].iter_mut().for_each(|link| (link.rival, link.inference) = (true, None));
        self.inferred.truncate(inferences);
        self.inferred.push(match rivals.len() {
            1 => "its frames fit, but nothing else ties this thread to the wait".to_owned(),
            count => format!("any of {count} threads could be the one; the stillest is first"),
        });
        let process = case.process_name(case.thread(rivals[0].thread).process);
        self.advise(format!("settle it with more dumps of {process}, and its log"));
    }

    /// Appends a link for each of the few things that most of `threads` do.
    pub(super) fn add_groups(&mut self, case: &Case<'_>, threads: &[ThreadId], reason: &str) {
        for (says, threads) in case.by_activity(threads).into_iter().take(MAX_LINKS / 2) {
            self.note_motion(case, threads[0]);
            self.chain.push(Link {
                reason: Some(reason.to_owned()),
                inferred: true,
                rival: true,
                ..Link::new(threads, says)
            });
        }
    }

    /// Says what to collect where a thread's stack is missing.
    pub(super) fn advise_on_missing_stack(&mut self, case: &Case<'_>, thread: ThreadId) {
        if let Some(advice) = case.missing_stack(thread).map(|missing| missing.collect) {
            self.advise(advice);
        }
    }
}

pub(super) fn pid_of(case: &Case<'_>, process: ProcessId) -> String {
    case.process(process).outer_pid.map_or_else(|| "PID".to_owned(), |pid| pid.to_string())
}

/// What to collect to settle a finding that rests on one sample.
pub(super) fn sample_again(case: &Case<'_>, process: ProcessId) -> String {
    let wait = if case.process(process).moments.len() > 2 { "a minute" } else { "10 s" };
    format!("dump {} again in {wait}, to see whether anything moves", case.process_name(process))
}
