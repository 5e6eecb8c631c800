//! What a worker does in the first pass.

use super::glance::glance;
use super::plan::Plan;
use super::scan::{Scanned, scan, skim};
use super::skim::Sieve;
use crate::blocks::Block;
use crate::route::{Piece, Router};
use std::ops::ControlFlow;
use std::sync::Arc;
use thread_model::{DaemonEvent, LineNumber, Problem, Snapshot};

pub(super) enum Job<'a> {
    Scan(Result<Block<'a>, String>, Pace),
    Parse(Piece),
}

/// The quickest way in which a block may be read. Each falls back on the next.
pub(super) enum Pace {
    Skim(Arc<Sieve>),
    Glance,
    Parse,
}

impl Pace {
    fn read(&self, block: &[u8], plan: &Plan<'_>) -> Scanned {
        let quick = match self {
            Self::Skim(sieve) => skim(block, sieve, plan).or_else(|| glance(block, plan)),
            Self::Glance => glance(block, plan),
            Self::Parse => None,
        };
        quick.unwrap_or_else(|| scan(block, Router::default(), plan))
    }
}

pub(super) enum Done<'a, D> {
    Scanned(Result<(Block<'a>, Scanned), String>),
    Parsed(Parsed<D>),
}

/// What a piece holds.
pub(super) struct Parsed<D> {
    pub(super) dumps: Vec<(LineNumber, D)>,
    pub(super) problems: Vec<Problem>,
    pub(super) events: Vec<DaemonEvent>,
    /// Whether it is a dump that nobody asked to have parsed.
    pub(super) passed_over: bool,
}

impl<'a> Job<'a> {
    pub(super) fn perform<D>(
        self,
        plan: &Plan<'_>,
        digest: impl Fn(Snapshot<'_>) -> D,
    ) -> Done<'a, D> {
        match self {
            Self::Scan(block, pace) => Done::Scanned(block.and_then(|block| {
                let scanned = block.with_bytes(|bytes| pace.read(bytes, plan))?;
                Ok((block, scanned))
            })),
            Self::Parse(piece) => {
                let (mut dumps, mut problems) = (Vec::new(), Vec::new());
                let passed_over = piece.family.is_some() && !plan.ask.dumps;
                if !passed_over {
                    let _ = piece.snapshots(|snapshot| {
                        problems.extend_from_slice(&snapshot.problems);
                        if !snapshot.threads.is_empty() {
                            dumps.push((snapshot.input_line, digest(snapshot)));
                        }
                        ControlFlow::<()>::Continue(())
                    });
                }
                Done::Parsed(Parsed { dumps, problems, events: piece.events(), passed_over })
            }
        }
    }
}
