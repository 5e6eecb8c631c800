//! The part that a step plays in opening or closing a query.

use impala_log::events::Routine;
use thread_model::Step;

/// What a step means to a ledger.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::gather) enum Role {
    Registered,
    /// As in Impala 3.1, where the steps that follow do not name the query.
    RegisteredUntagged,
    /// It shows that a coordinator has the query, though its registration may be in no log.
    Underway,
    Unregistered,
    InstanceStarted,
    InstanceCompleted,
    Other,
}

impl Role {
    pub(in crate::gather) fn opens(self) -> bool {
        matches!(
            self,
            Self::Registered | Self::RegisteredUntagged | Self::Underway | Self::InstanceStarted
        )
    }

    #[inline]
    pub(in crate::gather) fn of(step: &Step) -> Self {
        match step {
            Step::Registered => Self::Registered,
            Step::Analyzing { .. } | Step::Executing(_) => Self::Underway,
            Step::Unregistered => Self::Unregistered,
            Step::InstanceStarted => Self::InstanceStarted,
            Step::InstanceCompleted => Self::InstanceCompleted,
            _ => Self::Other,
        }
    }

    #[inline]
    pub(in crate::gather) fn of_routine(routine: Routine) -> Self {
        match routine {
            Routine::Registered => Self::Registered,
            Routine::Statement => Self::Underway,
            Routine::Unregistered => Self::Unregistered,
            Routine::InstanceStarted => Self::InstanceStarted,
            Routine::InstanceCompleted => Self::InstanceCompleted,
            Routine::Completed | Routine::Other => Self::Other,
        }
    }
}
