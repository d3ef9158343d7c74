//! The statuses and codes of errors from storage, imports, names, recordings, tokens and batches.

use axum::http::StatusCode;

use super::ApiError;
use crate::agent::RecordError;
use crate::blob::BlobError;
use crate::files::{FilesError, UpkeepError};
use crate::intake::IntakeError;
use crate::protocol::log::BatchError;
use crate::protocol::runs::RecordingError;
use crate::protocol::sites::SiteNameError;
use crate::store::{CommitError, StoreError};
use crate::token::TokenError;

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        from_store_error(&error)
    }
}

impl From<BlobError> for ApiError {
    fn from(error: BlobError) -> Self {
        if matches!(error, BlobError::Full) {
            disk_full()
        } else {
            Self::dependency_failed("file storage", &error)
        }
    }
}

impl From<FilesError> for ApiError {
    fn from(error: FilesError) -> Self {
        match error {
            FilesError::Storage(error) => error.into(),
            FilesError::NoRoom(error) => Self::invalid(error),
        }
    }
}

impl From<UpkeepError> for ApiError {
    fn from(error: UpkeepError) -> Self {
        match error {
            UpkeepError::Store(error) => error.into(),
            UpkeepError::Storage(error) => error.into(),
            UpkeepError::Foreign => Self::dependency_failed("file storage", &error),
        }
    }
}

impl From<IntakeError> for ApiError {
    fn from(error: IntakeError) -> Self {
        match error {
            IntakeError::FileSize(_) | IntakeError::TreeSize | IntakeError::Bulk => {
                Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", error)
            }
            _ => Self::new(StatusCode::BAD_REQUEST, "bad_import", error),
        }
    }
}

impl From<SiteNameError> for ApiError {
    fn from(error: SiteNameError) -> Self {
        let error = match error {
            SiteNameError::Taken => Self::conflict("name_taken", error),
            SiteNameError::Form | SiteNameError::Reserved => {
                Self::new(StatusCode::BAD_REQUEST, "bad_name", error)
            }
        };
        error.field("name")
    }
}

impl From<RecordError> for ApiError {
    fn from(error: RecordError) -> Self {
        match error {
            RecordError::Store(error) => error.into(),
            RecordError::Files(error) => error.into(),
        }
    }
}

impl From<RecordingError> for ApiError {
    fn from(error: RecordingError) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_recording", error)
    }
}

impl From<TokenError> for ApiError {
    fn from(error: TokenError) -> Self {
        Self::unauthorized(error)
    }
}

impl From<BatchError> for ApiError {
    fn from(error: BatchError) -> Self {
        match error.status() {
            400 => Self::invalid(error),
            403 => Self::forbidden(error),
            _ => Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", error),
        }
    }
}

impl From<CommitError> for ApiError {
    fn from(error: CommitError) -> Self {
        match error {
            CommitError::Refused(refusal) => refusal.into(),
            CommitError::Store(error) => from_store_error(&error),
            CommitError::Stopped => Self::unavailable(error).hint("Try again in a moment."),
        }
    }
}

fn from_store_error(error: &StoreError) -> ApiError {
    if error.is_disk_full() {
        return disk_full();
    }

    ApiError::dependency_failed("database", error)
}

fn disk_full() -> ApiError {
    tracing::error!("a request failed: the disk is full");
    ApiError::unavailable("the server's disk is full")
        .hint("Try again when an administrator has made room.")
}
