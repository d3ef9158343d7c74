//! The ways in which a request for an app's data can fail.

use crate::protocol::data::{Collection, DocumentError, RULES_FILE};
use crate::store::{CommitError, Refusal, StoreError};

/// Why a document could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("this app's {RULES_FILE} is not valid: {0}")]
    InvalidRules(String),
    #[error("sign in to {verb} {collection}")]
    SignInRequired {
        verb: &'static str,
        collection: Collection,
    },
    /// The visitor is a guest, since no rule shuts a member out of a whole collection.
    #[error("only members can {verb} {collection}")]
    MembersOnly {
        verb: &'static str,
        collection: Collection,
    },
    /// A parameter of a query, or one of the server's own fields in a document, is wrong.
    #[error("{message}")]
    InvalidField {
        field: &'static str,
        message: String,
    },
    #[error("to replace a document, say which version of it you read")]
    VersionRequired,
    #[error("the project has been deleted")]
    ProjectDeleted,
    #[error(transparent)]
    Refused(#[from] DocumentError),
    #[error(transparent)]
    Commit(CommitError),
    #[error(transparent)]
    Store(#[from] StoreError),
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
