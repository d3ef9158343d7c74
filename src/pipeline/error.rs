//! The ways in which the pipeline can stop a run.

use crate::apps::DataError;
use crate::blob::BlobError;
use crate::files::UpkeepError;
use crate::protocol::log::StatusChange;
use crate::protocol::text::to_sentence;
use crate::store::{CommitError, StoreError};
use crate::toolchain::BuildError;

/// Why the pipeline cannot go on with a run.
pub enum PipelineError {
    /// The run has failed, and must be ended with this status.
    Failed(StatusChange),
    /// This worker has lost the run, or the database is unreachable. Whoever claims the run next
    /// resumes it.
    Interrupted(CommitError),
}

impl PipelineError {
    /// Creates a failure from a reason code, and a message that is formatted as a sentence.
    pub fn failed(reason: &str, message: impl ToString) -> Self {
        Self::Failed(StatusChange::failed(
            reason,
            to_sentence(&message.to_string()),
        ))
    }
}

impl From<CommitError> for PipelineError {
    fn from(error: CommitError) -> Self {
        Self::Interrupted(error)
    }
}

impl From<StoreError> for PipelineError {
    fn from(error: StoreError) -> Self {
        Self::Interrupted(error.into())
    }
}

impl From<BlobError> for PipelineError {
    fn from(error: BlobError) -> Self {
        Self::failed("storage_failed", error)
    }
}

impl From<UpkeepError> for PipelineError {
    fn from(error: UpkeepError) -> Self {
        match error {
            UpkeepError::Store(error) => error.into(),
            UpkeepError::Storage(_) | UpkeepError::Foreign => Self::failed("storage_failed", error),
        }
    }
}

impl From<DataError> for PipelineError {
    fn from(error: DataError) -> Self {
        match error {
            DataError::Commit(error) => error.into(),
            DataError::Store(error) => error.into(),
            DataError::Storage(error) => error.into(),
            error => Self::failed("data_failed", error),
        }
    }
}

impl From<BuildError> for PipelineError {
    fn from(error: BuildError) -> Self {
        let reason = match error {
            BuildError::Project(_) => "checks_failed",
            BuildError::Install(_) => "install_failed",
            BuildError::Sandbox(_) => "sandbox_unavailable",
            BuildError::Storage(_) => "storage_failed",
        };

        Self::failed(reason, error)
    }
}
