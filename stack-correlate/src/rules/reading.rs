//! Applies the rules to one stack.

use super::{Kind, PatternId, Rule, Rules};
use crate::Call;
use std::sync::Arc;

/// The way in which a thread is blocked, whatever it waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Primitive {
    Lock,
    Condition,
    Sleep,
    Io,
}

/// What the rules make of a stack.
#[derive(Debug, Clone, Default)]
pub(crate) struct Reading {
    /// The innermost frame that is not plumbing.
    pub own: Option<usize>,
    pub primitive: Option<Primitive>,
    pub matched: Option<Match>,
    /// The daemon that alone has one of these frames.
    pub role: Option<Arc<str>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Match {
    pub rule: Arc<Rule>,
    pub frame: usize,
    /// What the `*` at the end of the rule's pattern stood for.
    pub capture: Option<Box<str>>,
}

impl Match {
    pub(crate) fn waits_for(&self) -> String {
        self.rule.waits_for.replace("{}", self.capture.as_deref().unwrap_or("a call"))
    }
}

impl Rules {
    pub(crate) fn read(&self, calls: &[Call]) -> Reading {
        let own = calls.iter().position(|call| !call.is_plumbing());
        let inside = &calls[..own.unwrap_or(calls.len())];
        // A condition wait takes a lock inside, so the outermost of these says what was meant.
        let primitive = inside.iter().rev().find_map(|call| call.marks.primitive);
        // With no symbols for libc, a blocked thread shows only a nameless frame there.
        let blocked =
            primitive.is_some() || inside.first().is_some_and(|call| call.function().is_none());
        let applies = |rule: &Rule, frame: usize| {
            let has = |calls: &[Call], patterns: &[PatternId]| {
                calls.iter().any(|call| call.matches(patterns))
            };
            let on_lock = primitive == Some(Primitive::Lock);
            let fits_kind = match rule.kind {
                Kind::Idle => !(rule.top && on_lock),
                Kind::Wait | Kind::NormalWait | Kind::ClientWait => !on_lock,
                Kind::Pool => primitive.is_some_and(|primitive| primitive != Primitive::Io),
                Kind::Lock => true,
            };
            fits_kind
                && (!rule.top || (blocked && frame <= inside.len()))
                && (rule.over.is_empty() || has(&calls[..frame], &rule.over))
                && (rule.under.is_empty() || has(&calls[frame + 1..], &rule.under))
                && (rule.unless_under.is_empty() || !has(&calls[frame + 1..], &rule.unless_under))
        };
        let matched = calls.iter().enumerate().take(MAX_DEPTH).find_map(|(frame, call)| {
            let triggered = call.patterns().iter().flat_map(|pattern| {
                self.triggers
                    .get(pattern)
                    .into_iter()
                    .flatten()
                    .map(move |(order, rule)| (order, rule, *pattern))
            });
            let (_, rule, pattern) =
                triggered.filter(|(_, rule, _)| applies(rule, frame)).max_by_key(|hit| hit.0)?;
            let capture = call.plain_name().and_then(|name| self.patterns.capture(pattern, name));
            Some(Match { rule: Arc::clone(rule), frame, capture: capture.map(Box::from) })
        });
        let role = calls.iter().filter(|call| !call.is_scanned()).filter_map(Call::role).max();
        Reading { own, primitive, matched, role: role.map(|at| Arc::clone(&self.roles[at].name)) }
    }
}

/// A frame this far out explains no wait, and the bound keeps a runaway recursion linear to read.
const MAX_DEPTH: usize = 256;
