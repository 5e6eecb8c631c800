//! A thread's latest Java and native stacks, seen as one.

use crate::rules::{Kind, Match, Primitive};
use crate::{Call, Case, Sample, Sighting, Stack, ThreadId};
use std::net::SocketAddr;
use thread_model::{Format, Language, Relation, State, Timestamp};

/// The latest that the dumps show of a thread.
#[derive(Debug, Clone, Copy)]
pub struct View<'case> {
    pub(crate) java: Option<Seen<'case>>,
    pub(crate) native: Option<Seen<'case>>,
    pub(crate) kernel: Option<Seen<'case>>,
    /// The addresses that its process listens on.
    pub(crate) listens: &'case [SocketAddr],
}

/// A sighting, with what it shows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Seen<'case> {
    pub sighting: Sighting,
    pub sample: &'case Sample,
    pub time: Option<Timestamp>,
}

impl Case<'_> {
    /// The latest that the dumps show of a thread.
    pub fn view(&self, thread: ThreadId) -> View<'_> {
        self.view_since(thread, None)
    }

    /// The same, without the dumps that are known to be from before `time`.
    pub(crate) fn view_since(&self, thread: ThreadId, time: Option<Timestamp>) -> View<'_> {
        let mut view = View {
            java: None,
            native: None,
            kernel: None,
            listens: &self.process_of(thread).listens,
        };
        let (sightings, moments) =
            (&self.thread(thread).sightings, &self.process_of(thread).moments);
        for (at, &sighting) in sightings.iter().enumerate() {
            let moment = &moments[sighting.moment];
            // With no time to go by, the next Java dump replaces this one whatever they show.
            let is_java = |sighting: &Sighting| moments[sighting.moment].format == Format::Jstack;
            if time.is_none() && is_java(&sighting) && sightings.get(at + 1).is_some_and(is_java) {
                continue;
            }
            let seen = Seen { sighting, sample: self.sample(sighting), time: moment.local_time() };
            if is_before(seen.time, time) {
                continue;
            }
            match moment.format {
                Format::Jstack => view.java = Some(seen),
                Format::Proc => view.kernel = Some(seen),
                _ if view.native.is_some_and(|earlier| says_more(earlier, seen)) => {}
                _ => view.native = Some(seen),
            }
        }
        view.drop_outdated();
        view
    }
}

/// Whether a dump's time, which is cut to the second, is surely before `time`.
pub(crate) fn is_before(dump: Option<Timestamp>, time: Option<Timestamp>) -> bool {
    dump.zip(time).is_some_and(|(dump, time)| time.micros_since(dump) >= 1_000_000)
}

/// Whether an earlier native stack shows what a later one does, and with more names.
fn says_more(earlier: Seen<'_>, later: Seen<'_>) -> bool {
    let (ours, theirs) = (&earlier.sample.stack, &later.sample.stack);
    ours.worth > theirs.worth
        && later.sample.locks.is_empty()
        && (earlier.sighting.moment == later.sighting.moment
            || theirs.detail() == 0
            || ours.resembles(theirs))
}

impl<'case> View<'case> {
    /// Where the two stacks cannot be of one instant, keeps the later.
    fn drop_outdated(&mut self) {
        let (Some(java), Some(native)) = (self.java, self.native) else { return };
        let (in_java, stack) = (!java.sample.stack.calls.is_empty(), &native.sample.stack);
        let entered_jvm = stack.calls.iter().any(Call::is_of_jvm);
        if in_java && !entered_jvm && stack.detail() > 0 {
            let java_is_later =
                native.time.is_none() || java.sighting.moment > native.sighting.moment;
            *(if java_is_later { &mut self.native } else { &mut self.java }) = None;
        }
    }

    /// Whether any dump shows the thread.
    pub fn is_empty(&self) -> bool {
        self.java.or(self.native).or(self.kernel).is_none()
    }

    /// The sighting that shows what the thread does.
    pub fn main_sighting(&self) -> Option<Sighting> {
        let deciding =
            self.deciding().map(|(stack, _)| stack).filter(|stack| !stack.calls.is_empty());
        let shows = |seen: &Seen<'_>| {
            deciding.is_some_and(|stack| std::ptr::eq(stack, &*seen.sample.stack))
        };
        self.parts().find(shows).or(self.kernel).or(self.parts().next()).map(|seen| seen.sighting)
    }

    /// The sightings that it is made of.
    pub fn sightings(&self) -> impl Iterator<Item = Sighting> + use<'case> {
        self.parts().map(|seen| seen.sighting)
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = Seen<'case>> + use<'case> {
        [self.java, self.native, self.kernel].into_iter().flatten()
    }

    fn java_stack(&self) -> Option<&'case Stack> {
        self.java.map(|java| &*java.sample.stack).filter(|stack| !stack.calls.is_empty())
    }

    /// The native calls inside the Java ones, and those outside them.
    fn around_java(&self) -> (&'case [Call], &'case [Call]) {
        let (Some(native), Some(java)) = (self.native, self.java_stack()) else {
            return (&[], &[]);
        };
        let calls = &native.sample.stack.calls;
        let inner = &calls[..calls.iter().position(Call::is_of_jvm).unwrap_or(0)];
        let outer = &calls
            [calls.iter().rposition(|call| call.marks.jvm).map_or(calls.len(), |at| at + 1)..];
        let own = |calls: &[Call]| calls.iter().any(|call| !call.is_plumbing());
        let called_out = java.calls[0].language == Language::JavaNative && own(inner);
        (if called_out { inner } else { &[] }, if own(outer) { outer } else { &[] })
    }

    /// The whole stack, innermost first, with the Java frames in place of the JVM's.
    pub fn calls(&self) -> Vec<&'case Call> {
        let (inner, outer) = self.around_java();
        let main = self.java_stack().or(self.native.map(|native| &*native.sample.stack));
        inner.iter().chain(main.into_iter().flat_map(|stack| &stack.calls)).chain(outer).collect()
    }

    /// The stack that explains what the thread does, and the index of its first call in [`View::calls`].
    fn deciding(&self) -> Option<(&'case Stack, usize)> {
        let (inner, _) = self.around_java();
        let native = self.native.map(|native| &*native.sample.stack);
        let decided_inside = |stack: &&Stack| {
            let on_lock = stack.reading.primitive == Some(Primitive::Lock);
            !inner.is_empty()
                && (on_lock
                    || stack.reading.matched.as_ref().is_some_and(|m| m.frame < inner.len()))
        };
        let java = self.java_stack().map(|stack| (stack, inner.len()));
        native
            .filter(decided_inside)
            .map(|stack| (stack, 0))
            .or(java)
            .or(native.map(|stack| (stack, 0)))
    }

    /// The index in [`View::calls`] of the call that explains what the thread does.
    pub fn site(&self) -> Option<usize> {
        let (stack, offset) = self.deciding()?;
        Some(stack.site()? + offset)
    }

    /// The call that explains what the thread does.
    pub fn site_call(&self) -> Option<&'case Call> {
        let (stack, _) = self.deciding()?;
        stack.calls.get(stack.site()?)
    }

    pub(crate) fn matched(&self) -> Option<&'case Match> {
        self.deciding()?.0.reading.matched.as_ref()
    }

    pub(crate) fn kind(&self) -> Option<Kind> {
        self.matched().map(|matched| matched.rule.kind)
    }

    pub(crate) fn primitive(&self) -> Option<Primitive> {
        self.deciding()?.0.reading.primitive
    }

    /// The name of the rule that says what the thread does.
    pub fn rule(&self) -> Option<&'case str> {
        self.matched().map(|matched| &*matched.rule.name)
    }

    /// The server whose socket it reads or writes.
    pub(crate) fn peer(&self) -> Option<SocketAddr> {
        let connection = self.kernel?.sample.kernel.as_ref()?.connection?;
        self.listens
            .iter()
            .all(|address| address.port() != connection.local.port())
            .then_some(connection.peer)
    }

    /// The library calls inside the program's innermost one.
    pub(crate) fn plumbing(&self) -> &'case [Call] {
        self.deciding().map_or(&[], |(stack, _)| &stack.calls[..stack.reading.own.unwrap_or(0)])
    }

    /// Whether it waits for a future or a permit.
    pub(crate) fn awaits_result(&self) -> bool {
        self.plumbing().iter().any(|call| call.marks.awaits_result)
    }

    /// Whether it reads a connection that a client made to its process.
    fn awaits_request(&self) -> bool {
        let kernel = self
            .kernel
            .and_then(|seen| seen.sample.kernel.as_deref())
            .filter(|kernel| kernel.connection.is_some());
        let call = kernel.and_then(|kernel| kernel.syscall.as_deref()).unwrap_or_default();
        (call.starts_with("read") || call.starts_with("recv")) && self.peer().is_none()
    }

    /// Whether it is shown to have no work.
    pub fn is_idle(&self) -> bool {
        let Some((stack, _)) = self.deciding().filter(|(stack, _)| !stack.calls.is_empty()) else {
            return self.awaits_request();
        };
        if stack.is_opaque() {
            // Inside the JVM with no Java frames, it is one of the JVM's own threads.
            return self.java.is_some()
                && stack.marks.jvm
                && self.primitive() != Some(Primitive::Lock);
        }
        let queued = self.java.is_some_and(|java| java.sample.awaited_lock().is_some());
        stack.is_idle() && (!queued || stack.kind().is_some())
    }

    /// Whether a dump has frames that show what the thread does.
    pub fn has_frames(&self) -> bool {
        let named = |stack: &Stack| stack.calls.iter().any(|call| call.function().is_some());
        let shows = |stack: &Stack| {
            !stack.is_opaque() || (named(stack) && !stack.marks.jvm && !stack.is_idle())
        };
        self.is_idle() || self.deciding().is_some_and(|(stack, _)| shows(stack))
    }

    /// Whether its frames show that it has work.
    pub fn is_at_work(&self) -> bool {
        self.has_frames() && !self.is_idle()
    }

    /// Whether only a native dump shows it, and inside the JVM.
    pub(crate) fn is_in_jvm(&self) -> bool {
        !self.is_idle() && self.deciding().is_some_and(|(stack, _)| stack.is_in_jvm())
    }

    /// What the JVM, or else the kernel, says of it.
    pub fn state(&self) -> Option<State> {
        let java = self.java.filter(|_| self.java_stack().is_some());
        [java, self.kernel, self.native].into_iter().flatten().find_map(|seen| seen.sample.state)
    }
}

impl Sample {
    /// The lock that it waits to take, or the thread that it joins. A condition, latch or queue is
    /// no lock: nobody owns it.
    pub(crate) fn awaited_lock(&self) -> Option<&thread_model::Lock<'static>> {
        self.locks.iter().find(|lock| match lock.relation {
            Relation::Blocked => true,
            Relation::Parked => {
                let class = lock.class.as_deref().unwrap_or_default();
                lock.owner.is_some() || class.contains("Lock$") || class.ends_with("StampedLock")
            }
            Relation::Holds | Relation::Waits => false,
        })
    }
}
