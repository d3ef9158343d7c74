//! The ways in which a run can stop before it succeeds.

use crate::blob::BlobError;
use crate::config::Config;
use crate::pipeline::PipelineError;
use crate::protocol::billing::Quote;
use crate::protocol::log::StatusChange;
use crate::protocol::text::to_sentence;
use crate::store::{CommitError, Refusal, Shortfall, StoreError};
use crate::toolchain::BuildError;

/// Tells the user that a failed run's draft is not lost.
pub const CHANGES_ARE_KEPT: &str = "Any changes are kept: send another message to go on.";

/// Why a run cannot go on.
pub enum RunError {
    /// The run has failed, and must be ended with this status.
    Failed(StatusChange),
    /// There is no money for the next call.
    OutOfMoney(Shortfall),
    /// The run must wait until its owner has decided on this quote.
    NeedsApproval(Box<Quote>),
    /// This worker has lost the run, or the database is unreachable. Whoever claims the run next
    /// resumes it.
    Interrupted(CommitError),
}

impl RunError {
    /// Creates a failure from a reason code, and a message that is formatted as a sentence.
    pub fn failed(reason: &str, message: impl ToString) -> Self {
        PipelineError::failed(reason, message).into()
    }

    /// Creates the failure of a run that has taken longer than `limits.run_seconds`.
    pub fn time_limit(config: &Config) -> Self {
        let limit = config.limits.run_seconds.0;
        let message = format!(
            "The run took more than {limit} seconds (limits.run_seconds). Send another message to \
             go on."
        );

        Self::failed("time_limit", message)
    }

    /// Returns the status that ends a run which is out of money.
    pub fn out_of_money_status(shortfall: &Shortfall) -> StatusChange {
        StatusChange::failed(shortfall.budget.code(), to_sentence(&shortfall.to_string()))
    }
}

impl From<PipelineError> for RunError {
    fn from(error: PipelineError) -> Self {
        match error {
            PipelineError::Failed(failure) => Self::Failed(failure),
            PipelineError::Interrupted(error) => error.into(),
        }
    }
}

impl From<CommitError> for RunError {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Refused(Refusal::InsufficientBudget(shortfall)) => {
                Self::OutOfMoney(shortfall)
            }
            CommitError::Refused(Refusal::Unpriced(_)) => Self::failed("unpriced_model", error),
            CommitError::Refused(Refusal::TokensSpent { .. }) => {
                Self::failed("token_limit", format!("{error}. {CHANGES_ARE_KEPT}"))
            }
            error => Self::Interrupted(error),
        }
    }
}

impl From<StoreError> for RunError {
    fn from(error: StoreError) -> Self {
        Self::Interrupted(error.into())
    }
}

impl From<BlobError> for RunError {
    fn from(error: BlobError) -> Self {
        PipelineError::from(error).into()
    }
}

impl From<BuildError> for RunError {
    fn from(error: BuildError) -> Self {
        PipelineError::from(error).into()
    }
}
