//! The one mapping from errors to statuses and wire codes.

mod git;
mod models;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};

use crate::agent::RecordError;
use crate::blob::BlobError;
use crate::files::{FilesError, UpkeepError};
use crate::intake::IntakeError;
use crate::protocol::api::{ErrorAnswer, ErrorDetail};
use crate::protocol::data::DataRefusal;
use crate::protocol::ids::now_millis;
use crate::protocol::log::BatchError;
use crate::protocol::runs::RecordingError;
use crate::protocol::sites::NameError;
use crate::protocol::text::sentence;
use crate::store::{CommitError, Refusal, StoreError};
use crate::token::TokenError;

pub const PATH_MODE: &str = "apps share one origin on this server (preview.origin), so they can neither keep data nor be for members only";

#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    detail: Box<ErrorDetail>,
    headers: Vec<(&'static str, String)>,
}

impl ApiError {
    pub fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        Self {
            status,
            detail: Box::new(ErrorDetail {
                code: code.to_owned(),
                message: sentence(&message.to_string()),
                hint: None,
                field: None,
                details: None,
            }),
            headers: Vec::new(),
        }
    }

    pub fn hint(mut self, hint: impl ToString) -> Self {
        self.detail.hint = Some(hint.to_string());
        self
    }

    pub fn field(mut self, field: impl ToString) -> Self {
        self.detail.field = Some(field.to_string());
        self
    }

    /// Adds the facts that a client needs to offer the user a way on.
    pub fn details(mut self, details: impl serde::Serialize) -> Self {
        self.detail.details = serde_json::to_value(details).ok();
        self
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn path_mode(status: StatusCode) -> Self {
        Self::new(status, "path_mode", PATH_MODE)
    }

    /// On an app's origin.
    pub fn sign_in(message: impl ToString) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
            .hint("Sign in at /_auth/sign-in.")
    }

    pub fn code(&self) -> &str {
        &self.detail.code
    }

    pub fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn too_large(what: &str, bytes: usize) -> Self {
        Self::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("{what} is larger than {} KiB", bytes / 1024),
        )
    }

    /// Also for what exists but is not the caller's to see.
    pub fn not_found(what: &str) -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "not_found",
            format!("there is no such {what}"),
        )
    }

    pub fn wrong_method() -> Self {
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            "this route does not take that method",
        )
    }

    pub fn run_ended() -> Self {
        Self::new(StatusCode::CONFLICT, "run_ended", "the run has ended")
    }

    /// The cause goes to the log, since it may name paths and hosts.
    fn unavailable(what: &str, cause: &dyn std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            format!("the server cannot use its {what}"),
        )
        .hint("Try again. If it goes on, the server's log has the cause.")
    }

    fn disk_full() -> Self {
        tracing::error!("a request failed: the disk is full");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "the server's disk is full",
        )
        .hint("Try again when an administrator has made room.")
    }

    fn database(error: &StoreError) -> Self {
        if error.is_disk_full() {
            Self::disk_full()
        } else {
            Self::unavailable("database", error)
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (
            self.status,
            challenge,
            AppendHeaders(self.headers),
            Json(ErrorAnswer {
                error: *self.detail,
            }),
        )
            .into_response()
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::database(&error)
    }
}

impl From<BlobError> for ApiError {
    fn from(error: BlobError) -> Self {
        if matches!(error, BlobError::Full) {
            Self::disk_full()
        } else {
            Self::unavailable("file storage", &error)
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
            UpkeepError::Foreign => Self::unavailable("file storage", &error),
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

impl From<NameError> for ApiError {
    fn from(error: NameError) -> Self {
        match error {
            NameError::Taken => Self::new(StatusCode::CONFLICT, "name_taken", error),
            NameError::Form | NameError::Reserved => {
                Self::new(StatusCode::BAD_REQUEST, "bad_name", error)
            }
        }
        .field("name")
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
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", error)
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
            CommitError::Store(error) => Self::database(&error),
            CommitError::Stopped => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", error)
                    .hint("Try again in a moment.")
            }
        }
    }
}

impl From<DataRefusal> for ApiError {
    fn from(refusal: DataRefusal) -> Self {
        match refusal {
            DataRefusal::Missing => Self::not_found("document"),
            DataRefusal::NotCreator => Self::forbidden(refusal),
            DataRefusal::Conflict(_) => {
                Self::new(StatusCode::CONFLICT, "version_conflict", refusal)
                    .hint("Read it again, and make your change on top of that.")
            }
            DataRefusal::Invalid(_) => Self::invalid(refusal),
            DataRefusal::TooLarge => Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", refusal),
            DataRefusal::Full(_) => Self::new(StatusCode::PAYLOAD_TOO_LARGE, "data_full", refusal)
                .hint("Its owner can delete documents in the Data tab."),
        }
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let (status, code, hint) = match refusal {
            Refusal::ProjectBusy => (
                StatusCode::CONFLICT,
                "project_busy",
                "Wait for that run to end, or stop it: `appkiln runs list` shows it, and `appkiln runs cancel` stops it.",
            ),
            Refusal::ProjectGone => return Self::not_found("project"),
            Refusal::Stale => (
                StatusCode::PRECONDITION_FAILED,
                "stale",
                "Read it again, and save your change on top of that.",
            ),
            Refusal::UserFull(_) => (
                StatusCode::TOO_MANY_REQUESTS,
                "active_runs_per_user",
                "Wait for one to end, or cancel it.",
            ),
            Refusal::MirrorsFull(_) => (
                StatusCode::TOO_MANY_REQUESTS,
                "active_mirrors_per_user",
                "Wait for one to end, or cancel it.",
            ),
            Refusal::ServerFull(_) => (
                StatusCode::TOO_MANY_REQUESTS,
                "active_runs",
                "Try again in a moment.",
            ),
            Refusal::QuotaSpent(_) => (
                StatusCode::TOO_MANY_REQUESTS,
                "daily_quota",
                "The quota starts again at midnight UTC. Only runs that succeed use it up.",
            ),
            Refusal::Data(refusal) => return refusal.into(),
            Refusal::StorageFull(_) => (
                StatusCode::PAYLOAD_TOO_LARGE,
                "storage_quota",
                "Delete projects or runs, or ask an administrator to raise `storage.quota_mb`.",
            ),
            Refusal::DiskLow => (
                StatusCode::SERVICE_UNAVAILABLE,
                "disk_low",
                "Try again when an administrator has made room.",
            ),
            Refusal::Disabled => return Self::forbidden(refusal),
            Refusal::KeyReused => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "idempotency_key_reused",
                "Use a new key for each request.",
            ),
            Refusal::ChannelFull(_) => (
                StatusCode::PAYLOAD_TOO_LARGE,
                "channel_full",
                "An administrator can raise `channels.size_mb`.",
            ),
            Refusal::Short(shortfall) => {
                return Self::new(
                    StatusCode::PAYMENT_REQUIRED,
                    shortfall.purse.code(),
                    refusal,
                );
            }
            Refusal::Unpriced(_) => {
                return Self::new(StatusCode::BAD_REQUEST, "unpriced_model", refusal);
            }
            Refusal::TokensSpent { .. } => {
                return Self::new(StatusCode::PAYMENT_REQUIRED, "token_limit", refusal);
            }
            Refusal::Overdrawn(_) => return Self::invalid(refusal).field("usd"),
            Refusal::NotWaiting => (
                StatusCode::CONFLICT,
                "not_waiting",
                "It was decided already, or has expired.",
            ),
            Refusal::Fenced | Refusal::Repeated(_) | Refusal::Duplicate | Refusal::Blocked => (
                StatusCode::CONFLICT,
                "conflict",
                "Look at the run's status.",
            ),
        };

        let error = Self::new(status, code, refusal).hint(hint);
        match code {
            "daily_quota" => error
                .header("ratelimit-scope", code)
                .header("retry-after", seconds_to_midnight()),
            // Nobody knows when a run will end; this only keeps clients from spinning.
            "active_runs" | "active_runs_per_user" | "active_mirrors_per_user" => error
                .header("ratelimit-scope", code)
                .header("retry-after", 10),
            _ => error,
        }
    }
}

fn seconds_to_midnight() -> i64 {
    const DAY: i64 = 24 * 3600;
    DAY - now_millis() / 1000 % DAY
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_full_cap_says_its_scope_and_when_to_try_again() {
        for refusal in [
            Refusal::UserFull(1),
            Refusal::MirrorsFull(1),
            Refusal::ServerFull(1),
            Refusal::QuotaSpent(1),
        ] {
            let answer = ApiError::from(refusal).into_response();
            let wait: u32 = answer.headers()["retry-after"]
                .to_str()
                .unwrap()
                .parse()
                .unwrap();
            assert_eq!(answer.status(), StatusCode::TOO_MANY_REQUESTS);
            assert!(
                (1..=24 * 3600).contains(&wait) && answer.headers().contains_key("ratelimit-scope")
            );
        }
    }
}
