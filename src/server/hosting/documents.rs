//! The HTTP side of reading and writing documents, for an app's `/_data/` and its owner's routes.

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::apps::{DataError, OpenCollection};
use crate::protocol::data::{Document, DocumentError, OPENS_DATA, UpdateMode};
use crate::protocol::ids::DocumentId;
use crate::server::http::error::ApiError;

/// How long a client is told to wait for an app that is too busy.
const BUSY_RETRY_SECONDS: u64 = 10;

impl OpenCollection {
    /// Handles `POST` on the collection.
    pub async fn handle_create(&self, body: &[u8]) -> Result<Response, ApiError> {
        let document = self.create_document(body).await?;
        Ok((StatusCode::CREATED, with_etag(document)).into_response())
    }

    /// Handles `GET` on a document.
    pub async fn handle_get(&self, id: &DocumentId) -> Result<Response, ApiError> {
        let document = self.find_document(id).await?;
        Ok(with_etag(document.ok_or(DocumentError::Missing)?))
    }

    /// Handles `PATCH` on a document if `is_patch`, and otherwise `PUT`.
    pub async fn handle_update(
        &self,
        id: DocumentId,
        is_patch: bool,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Response, ApiError> {
        let version = if_match(headers)?;
        let mode = if is_patch {
            UpdateMode::Merge
        } else {
            UpdateMode::Replace
        };

        match self.update_document(id, mode, version, body).await {
            Ok(document) => Ok(with_etag(document)),
            Err(error) => Err(write_error(error, version)),
        }
    }

    /// Handles `DELETE` on a document.
    pub async fn handle_delete(
        &self,
        id: DocumentId,
        headers: &HeaderMap,
    ) -> Result<Response, ApiError> {
        let version = if_match(headers)?;

        match self.delete_document(id, version).await {
            Ok(()) => Ok(StatusCode::NO_CONTENT.into_response()),
            Err(error) => Err(write_error(error, version)),
        }
    }
}

impl From<DataError> for ApiError {
    fn from(error: DataError) -> Self {
        match error {
            DataError::InvalidRules(_) => Self::new(StatusCode::CONFLICT, "bad_rules", error),
            DataError::SignInRequired(_) => Self::app_sign_in_required(error),
            DataError::Forbidden(_) => Self::forbidden(error),
            DataError::FileTooLarge(_) => {
                Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", error)
            }
            DataError::RollbackOpens { .. } => Self::conflict(OPENS_DATA, error)
                .hint("Publish that version, and confirm that it opens stored documents."),
            DataError::NoSuchFile => Self::not_found("file"),
            DataError::Busy => Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", error)
                .retry_after("busy", BUSY_RETRY_SECONDS),
            DataError::Storage(error) => error.into(),
            DataError::VersionRequired => {
                Self::new(StatusCode::PRECONDITION_REQUIRED, "version_required", error).hint(
                    "Send `_version`, or an If-Match header. \
                     PATCH changes single fields without one.",
                )
            }
            DataError::ProjectDeleted => Self::not_found("project"),
            DataError::Refused(refusal) => refusal.into(),
            DataError::Commit(error) => error.into(),
            DataError::Store(error) => error.into(),
        }
    }
}

/// Maps a failed write. A conflict with the version in If-Match has a status of its own in HTTP.
fn write_error(error: DataError, if_match: Option<i64>) -> ApiError {
    let is_conflict = matches!(error, DataError::Refused(DocumentError::Conflict(_)));
    let error = ApiError::from(error);
    if is_conflict && if_match.is_some() {
        return error.with_status(StatusCode::PRECONDITION_FAILED);
    }
    error
}

fn with_etag(document: Document) -> Response {
    let etag = [(header::ETAG, format!("\"{}\"", document.version))];
    (etag, Json(document)).into_response()
}

/// Returns the version in the If-Match header, if there is one.
fn if_match(headers: &HeaderMap) -> Result<Option<i64>, ApiError> {
    let Some(etag) = headers.get(header::IF_MATCH) else {
        return Ok(None);
    };

    let etag = etag.to_str().unwrap_or_default();
    match etag.trim_start_matches("W/").trim_matches('"').parse() {
        Ok(version) => Ok(Some(version)),
        Err(_) => Err(ApiError::invalid(
            "If-Match must be a document's ETag, which is its version",
        )),
    }
}
