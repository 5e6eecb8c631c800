//! Runs jobs on several threads and hands their results back in order.
//!
//! The calling thread draws the jobs and folds the results, so neither has to be `Send`, and it
//! works too when it would otherwise wait. Calls nest (blocks within files) and share one allowance
//! of threads, which start only when there is a second job to give them.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// An allowance of threads.
pub(crate) struct Crew {
    size: usize,
    spare: AtomicIsize,
}

impl Crew {
    pub(crate) fn new(size: usize) -> Self {
        let size = size.clamp(1, 256);
        Self { size, spare: AtomicIsize::new(size as isize - 1) }
    }

    /// Enough jobs in flight to keep every thread busy.
    pub(crate) fn window(&self) -> usize {
        self.size * 8
    }

    /// The results of `work` on all of `jobs`.
    pub(crate) fn map<J: Send, R: Send>(
        &self,
        jobs: impl IntoIterator<Item = J>,
        work: impl Fn(J) -> R + Sync,
    ) -> Vec<R> {
        let mut results = Vec::new();
        let _: ControlFlow<()> = self.run(usize::MAX, jobs.into_iter(), work, |result| {
            results.push(result);
            ControlFlow::Continue(())
        });
        results
    }

    /// Folds the results of `work` in the order of `jobs`, with at most `window` in flight.
    ///
    /// `jobs` is asked again after each fold even if it had none left, so a fold may add to it.
    pub(crate) fn run<J: Send, R: Send, B>(
        &self,
        window: usize,
        mut jobs: impl Iterator<Item = J>,
        work: impl Fn(J) -> R + Sync,
        mut fold: impl FnMut(R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let board = Board::new();
        thread::scope(|scope| {
            let _close = Close(&board);
            let mut in_flight = 0;
            loop {
                while in_flight < window {
                    let Some(job) = jobs.next() else { break };
                    in_flight += 1;
                    if board.post(job) > 1 && self.recruit() {
                        // If no thread can be had, this one does the work.
                        let _ = thread::Builder::new().spawn_scoped(scope, || {
                            board.serve(&work, window != usize::MAX);
                            self.spare.fetch_add(1, Relaxed);
                        });
                    }
                }
                if in_flight == 0 {
                    return ControlFlow::Continue(());
                }
                // With every job posted, a thread that only waits can lend its place.
                let result = board.oldest(&work, (window == usize::MAX).then_some(&self.spare));
                in_flight -= 1;
                fold(result)?;
            }
        })
    }

    fn recruit(&self) -> bool {
        self.spare.fetch_update(Relaxed, Relaxed, |spare| (spare > 0).then(|| spare - 1)).is_ok()
    }
}

struct Board<J, R> {
    state: Mutex<State<J, R>>,
    posted: Condvar,
    finished: Condvar,
}

struct State<J, R> {
    waiting: VecDeque<(usize, J)>,
    /// A slot for each job in flight; the first is for job number `folded`.
    results: VecDeque<Option<thread::Result<R>>>,
    folded: usize,
    closed: bool,
    /// How many threads wait. Waking nobody would still cost a system call.
    asleep: usize,
}

type Guard<'board, J, R> = MutexGuard<'board, State<J, R>>;

impl<J, R> Board<J, R> {
    fn new() -> Self {
        let state = State {
            waiting: VecDeque::new(),
            results: VecDeque::new(),
            folded: 0,
            closed: false,
            asleep: 0,
        };
        Self { state: Mutex::new(state), posted: Condvar::new(), finished: Condvar::new() }
    }

    fn lock(&self) -> Guard<'_, J, R> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns how many jobs now wait.
    fn post(&self, job: J) -> usize {
        let mut state = self.lock();
        let number = state.folded + state.results.len();
        state.results.push_back(None);
        state.waiting.push_back((number, job));
        if state.asleep > 0 {
            self.posted.notify_one();
        }
        state.waiting.len()
    }

    fn perform(&self, (number, job): (usize, J), work: impl Fn(J) -> R) -> Guard<'_, J, R> {
        let result = catch_unwind(AssertUnwindSafe(|| work(job)));
        let mut state = self.lock();
        let slot = number - state.folded;
        state.results[slot] = Some(result);
        if state.asleep > 0 {
            self.finished.notify_one();
        }
        state
    }

    fn serve(&self, work: &impl Fn(J) -> R, more_will_come: bool) {
        let mut state = self.lock();
        while !state.closed {
            if let Some(job) = state.waiting.pop_front() {
                drop(state);
                state = self.perform(job, work);
            } else if more_will_come {
                state = sleep(&self.posted, state);
            } else {
                return;
            }
        }
    }

    fn oldest(&self, work: &impl Fn(J) -> R, lend_to: Option<&AtomicIsize>) -> R {
        let mut state = self.lock();
        loop {
            if let Some(result) = state.results.front_mut().and_then(Option::take) {
                state.results.pop_front();
                state.folded += 1;
                return result.unwrap_or_else(|panic| resume_unwind(panic));
            }
            if let Some(job) = state.waiting.pop_front() {
                drop(state);
                state = self.perform(job, work);
            } else {
                lend_to.map(|spare| spare.fetch_add(1, Relaxed));
                state = sleep(&self.finished, state);
                lend_to.map(|spare| spare.fetch_sub(1, Relaxed));
            }
        }
    }
}

fn sleep<'board, J, R>(until: &Condvar, mut state: Guard<'board, J, R>) -> Guard<'board, J, R> {
    state.asleep += 1;
    state = until.wait(state).unwrap_or_else(PoisonError::into_inner);
    state.asleep -= 1;
    state
}

/// Sends the helpers home however the calling thread leaves.
struct Close<'board, J, R>(&'board Board<J, R>);

impl<J, R> Drop for Close<'_, J, R> {
    fn drop(&mut self) {
        self.0.lock().closed = true;
        self.0.posted.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_runs_keep_their_order() {
        let crew = Crew::new(4);
        let rows = crew.map(0..20, |row| {
            let mut cells = Vec::new();
            let work = |cell| row * 100 + cell;
            let _ = crew.run(3, 0..100, work, |cell| {
                cells.push(cell);
                if cells.len() < 50 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            cells
        });
        let expected: Vec<_> = (0..2000).filter(|cell| cell % 100 < 50).collect();
        assert_eq!(rows.concat(), expected);
        assert_eq!(crew.spare.load(Relaxed), 3);
    }

    #[test]
    #[should_panic(expected = "job 7")]
    fn a_panic_in_a_job_reaches_the_caller() {
        Crew::new(3).map(0..50, |job| assert!(job != 7, "job {job}"));
    }
}
