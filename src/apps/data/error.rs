//! The ways in which a request for an app's data can fail.

use crate::blob::BlobError;
use crate::files::UpkeepError;
use crate::protocol::data::{Collection, DocumentError, RULES_FILE};
use crate::store::{CommitError, Refusal, StoreError};

/// Why a document could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("this app's {RULES_FILE} is not valid: {0}")]
    InvalidRules(String),
    /// A stranger may not do this to any document. The text says what, as in "read claims".
    #[error("sign in to {0}")]
    SignInRequired(String),
    /// The same for someone who is signed in.
    #[error("you may not {0}")]
    Forbidden(String),
    #[error("to replace a document, say which version of it you read")]
    VersionRequired,
    #[error("a file may have {0} MiB at most (data.file_mb)")]
    FileTooLarge(u32),
    #[error("there is no such file")]
    NoSuchFile,
    #[error("this app's data is too busy to answer")]
    Busy,
    #[error(
        "that version joins other stored values to `{field}`, which names who may use {collection}"
    )]
    RollbackOpens {
        collection: Collection,
        field: String,
    },
    #[error("the project has been deleted")]
    ProjectDeleted,
    #[error(transparent)]
    Refused(#[from] DocumentError),
    #[error(transparent)]
    Commit(CommitError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Storage(#[from] UpkeepError),
}

impl DataError {
    /// Changes the refusal in this error, if it is one.
    pub(super) fn map_refusal(self, change: impl FnOnce(DocumentError) -> DocumentError) -> Self {
        match self {
            Self::Refused(refusal) => Self::Refused(change(refusal)),
            error => error,
        }
    }
}

impl From<BlobError> for DataError {
    fn from(error: BlobError) -> Self {
        Self::Storage(error.into())
    }
}

impl From<CommitError> for DataError {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Refused(Refusal::Data(refusal)) => Self::Refused(refusal),
            // A data set's channel is closed only when its project is deleted.
            CommitError::Refused(Refusal::Fenced) => Self::ProjectDeleted,
            error => Self::Commit(error),
        }
    }
}
