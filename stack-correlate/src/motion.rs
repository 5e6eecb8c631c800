//! Whether a thread moved between snapshots.

use crate::rules::Kind;
use crate::{Case, Sighting, ThreadId, View};
use std::time::Duration;
use thread_model::{Format, State, Timestamp};

/// What a thread did over the snapshots of its process.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Motion {
    /// No two snapshots of it can be compared.
    Once,
    /// Its last snapshots show it at one place, with no sign of work between them.
    Stayed(Stillness),
    /// It used most of a CPU between its last snapshots.
    Spins {
        /// The share of one CPU, from 0 to 1.
        share: f64,
        /// Over how long.
        span: Duration,
    },
    /// Its last two snapshots differ, or it worked between them.
    Moved,
}

/// The evidence that a thread stood still.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stillness {
    /// In how many snapshots.
    pub snapshots: usize,
    /// The first of them.
    pub since: Sighting,
    /// Over how long, if they are dated.
    pub span: Option<Duration>,
    /// Whether its CPU time shows that it did no work. Without this, a pool thread could have been
    /// caught at one place for several requests.
    pub by_cpu: bool,
    /// Whether it is a thread that logs, and logged nothing.
    pub by_log: bool,
    /// Whether the snapshots are known to be some time apart: by their dates, or as a series from one tool.
    pub timed: bool,
}

/// Whether a thread lived through all the whole dumps of its process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// No dump lacks it.
    Throughout,
    /// An earlier dump lacks it.
    Appeared,
    /// A later dump lacks it.
    Ended,
}

/// The most CPU time that a blocked thread uses in `span`: safepoints and signals wake it, and one
/// waiter of a monitor looks at it every second.
fn at_rest(view: &View<'_>, span: Duration) -> Duration {
    let on_monitor = view.state() == Some(State::Blocked);
    Duration::from_micros(300) + span / if on_monitor { 5_000 } else { 50_000 }
}

/// A thread that waits in a loop with a time limit uses at most this share of a CPU.
const POLLING_SHARE: f64 = 0.005;

/// Impala tries a table lock a hundred times a second.
const RETRYING_SHARE: f64 = 0.05;

const SPINNING_SHARE: f64 = 0.5;

/// Dumps closer than this could both catch one ordinary call.
const MIN_SPAN: Duration = Duration::from_secs(1);

impl Motion {
    /// The evidence that it stood still, if the snapshots are known to be apart in time.
    pub fn stillness(self) -> Option<Stillness> {
        match self {
            Self::Stayed(stillness) if stillness.timed => Some(stillness),
            _ => None,
        }
    }

    /// How much it proves; the kind of dump that proves most is believed.
    fn weight(&self) -> (u8, usize) {
        match self {
            Self::Once => (0, 0),
            Self::Stayed(still) => {
                (if still.by_cpu { 3 } else { u8::from(still.timed) + 1 }, still.snapshots)
            }
            Self::Moved => (2, 0),
            Self::Spins { .. } => (4, 0),
        }
    }
}

impl Case<'_> {
    /// What a thread did over the snapshots of its process.
    pub fn motion(&self, thread: ThreadId) -> Motion {
        let sightings = &self.thread(thread).sightings;
        if sightings.first().map(|first| first.moment) == sightings.last().map(|last| last.moment) {
            return Motion::Once;
        }
        let series = |wanted: fn(Format) -> bool| {
            let mut series: Vec<_> = sightings
                .iter()
                .copied()
                .filter(|s| wanted(self.moment_of(thread, *s).format))
                .collect();
            let detail = |sighting: &Sighting| self.sample(*sighting).stack.detail();
            series.sort_by(|a, b| a.moment.cmp(&b.moment).then_with(|| detail(b).cmp(&detail(a))));
            series.dedup_by_key(|sighting| sighting.moment);
            // With neither frames nor CPU time, a sample shows nothing.
            series.retain(|sighting| {
                self.sample(*sighting).cpu.is_some()
                    || !self.sample(*sighting).stack.calls.is_empty()
            });
            series
        };
        let java = series(|format| format == Format::Jstack);
        let by_java = self.motion_over(thread, &java);
        // The JVM's clock is finer than the kernel's, and its frames are the ones that move.
        if by_java != Motion::Once
            && java.last().is_some_and(|last| self.sample(*last).cpu.is_some())
        {
            return by_java;
        }
        // A page counts CPU time in coarser steps than /proc, so the two are not compared.
        let by_kernel = match self.motion_over(thread, &series(|format| format == Format::Proc)) {
            Motion::Once => self.motion_over(thread, &series(|format| format == Format::Page)),
            motion => motion,
        };
        let mut native =
            series(|format| !matches!(format, Format::Jstack | Format::Proc | Format::Page));
        // Two tools' stacks can be compared only by the program's own calls.
        if let Some(&last) = native.last() {
            let named = |sighting: &Sighting| self.sample(*sighting).stack.detail() > 0;
            native.retain(|other| {
                self.dump(other.dump).format == self.dump(last.dump).format
                    || (named(other) && named(&last))
            });
        }
        let by_native = self.motion_over(thread, &native);
        match (by_java, by_kernel) {
            (_, Motion::Spins { .. } | Motion::Moved) => by_kernel,
            (Motion::Moved, _) => by_java,
            _ => [by_native, by_kernel, by_java]
                .into_iter()
                .max_by_key(Motion::weight)
                .unwrap_or(Motion::Once),
        }
    }

    fn motion_over(&self, thread: ThreadId, series: &[Sighting]) -> Motion {
        let [.., previous, last] = *series else { return Motion::Once };
        if let Some((used, span)) =
            self.cpu_between(thread, previous, last).filter(|(_, span)| *span >= MIN_SPAN)
        {
            let share = used.div_duration_f64(span);
            if share >= SPINNING_SHARE {
                return Motion::Spins { share: share.min(1.0), span };
            }
        }
        let progress = self.last_progress(thread);
        let logged_since = |sighting: Sighting| {
            crate::view::is_before(self.moment_of(thread, sighting).local_time(), progress)
        };
        let view = self.view(thread);
        let still = |pair: &&[Sighting]| {
            !logged_since(pair[0]) && self.stood_still(thread, &view, pair[0], pair[1])
        };
        let snapshots = series.windows(2).rev().take_while(still).count() + 1;
        if snapshots == 1 {
            return Motion::Moved;
        }
        let since = series[series.len() - snapshots];
        let (from, to) = (self.moment_of(thread, since), self.moment_of(thread, last));
        let by_cpu = self.cpu_between(thread, since, last);
        let span = to.since(from).or(by_cpu.map(|(_, span)| span));
        Motion::Stayed(Stillness {
            snapshots,
            since,
            span,
            by_cpu: by_cpu
                .is_some_and(|(used, span)| used <= at_rest(&view, span) * (snapshots as u32 - 1)),
            by_log: progress.is_some() && from.local_time().is_some(),
            timed: span.map_or(from.format == to.format, |span| span >= MIN_SPAN),
        })
    }

    /// The CPU time that a thread used between two samples, and the time that passed.
    fn cpu_between(
        &self,
        thread: ThreadId,
        from: Sighting,
        to: Sighting,
    ) -> Option<(Duration, Duration)> {
        let (earlier, later) = (self.sample(from), self.sample(to));
        let by_age = later
            .elapsed
            .zip(earlier.elapsed)
            .and_then(|(later, earlier)| later.checked_sub(earlier));
        let span =
            by_age.or_else(|| self.moment_of(thread, to).since(self.moment_of(thread, from)))?;
        Some((later.cpu?.checked_sub(earlier.cpu?)?, span))
    }

    fn stood_still(&self, thread: ThreadId, view: &View<'_>, from: Sighting, to: Sighting) -> bool {
        let (earlier, later) = (self.sample(from), self.sample(to));
        let one_tool = self.dump(from.dump).format == self.dump(to.dump).format;
        let same_place = if one_tool {
            earlier.stack.place == later.stack.place
        } else {
            earlier.stack.resembles(&later.stack)
        };
        // Servers rename a pool thread for each request, and a JNI thread gets a new id each time it attaches.
        let same_task =
            !one_tool || (earlier.name == later.name && earlier.java_id == later.java_id);
        // Only a wait that a rule knows is taken to poll; any other use of the CPU is work.
        let polling = match view.kind().filter(|_| view.state() == Some(State::TimedWaiting)) {
            Some(Kind::Lock) => RETRYING_SHARE,
            Some(Kind::Wait) => POLLING_SHARE,
            _ => 0.0,
        };
        let rested = self
            .cpu_between(thread, from, to)
            .is_none_or(|(used, span)| used <= at_rest(view, span) + span.mul_f64(polling));
        same_place && same_task && rested
    }

    /// When a thread last logged something other than a retry.
    pub(crate) fn last_progress(&self, thread: ThreadId) -> Option<Timestamp> {
        let records = self.thread(thread).logged.iter().flat_map(|log| &log.recent);
        records
            .filter(|record| !self.rules.is_retry(&record.text))
            .filter_map(|record| record.time)
            .max()
    }

    /// Whether a thread lived through all the whole dumps of its process.
    pub fn presence(&self, thread: ThreadId) -> Presence {
        let found = self.thread(thread);
        let (Some(first), Some(last)) = (found.sightings.first(), found.sightings.last()) else {
            return Presence::Throughout;
        };
        let moments = &self.process_of(thread).moments;
        // Only a dump of a kind that has shown the thread is sure to show it again.
        let would_show = |moment: &crate::Moment, like: &Sighting| {
            let identified = found.tid.is_some() && moment.format != Format::Breakpad
                || moment.format == Format::Jstack;
            identified
                && moment.format == moments[like.moment].format
                && self.dump(moment.dumps[0]).complete
        };
        if moments[last.moment + 1..].iter().any(|moment| would_show(moment, last)) {
            Presence::Ended
        } else if moments[..first.moment].iter().any(|moment| would_show(moment, first)) {
            Presence::Appeared
        } else {
            Presence::Throughout
        }
    }
}
