//! The error that every route returns. Its submodules are the one mapping from other modules'
//! errors to statuses and codes.

mod conversions;
mod git;
mod models;
mod refusals;

use std::fmt::Display;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{AppendHeaders, IntoResponse, Response};
use serde::Serialize;

use crate::protocol::api::{ErrorDetail, ErrorResponse};
use crate::protocol::text::to_sentence;

/// Why a feature is missing in path mode.
pub const PATH_MODE_MESSAGE: &str = "apps share one origin on this server (preview.origin), so they can \
                             neither keep data nor be for members only";

/// An error response: a status, a stable code, and a message that says what happened.
#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    /// Boxed, so that every `Result` that holds this error stays small.
    detail: Box<ErrorDetail>,
    headers: Vec<(&'static str, String)>,
}

impl ApiError {
    /// Creates an error. The message is made into a sentence, with a capital and a full stop.
    pub fn new(status: StatusCode, code: &str, message: impl ToString) -> Self {
        Self {
            status,
            detail: Box::new(ErrorDetail {
                code: code.to_owned(),
                message: to_sentence(&message.to_string()),
                hint: None,
                field: None,
                details: None,
            }),
            headers: Vec::new(),
        }
    }

    /// Returns a 400.
    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    /// Returns a 401.
    pub fn unauthorized(message: impl ToString) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    /// Returns a 401 for an app's origin, which says where its visitors sign in.
    pub fn app_sign_in_required(message: impl ToString) -> Self {
        Self::unauthorized(message).hint("Sign in at /_auth/sign-in.")
    }

    /// Returns a 403.
    pub fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    /// Returns a 404. It is also for a `resource` that exists, but is not the caller's to see.
    pub fn not_found(resource: &str) -> Self {
        let message = format!("there is no such {resource}");
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    /// Returns a 405.
    pub fn wrong_method() -> Self {
        let message = "this route does not take that method";
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            message,
        )
    }

    /// Returns a 409, for a request that the present state of things does not allow.
    pub fn conflict(code: &str, message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    /// Returns the 409 for a request that needs an active run.
    pub fn run_ended() -> Self {
        Self::conflict("run_ended", "the run has ended")
    }

    /// Returns a 413, which says that `subject` is larger than `max_bytes`.
    pub fn too_large(subject: &str, max_bytes: usize) -> Self {
        let message = format!("{subject} is larger than {} KiB", max_bytes / 1024);
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    }

    /// Returns a 503.
    pub fn unavailable(message: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    /// Returns the error for a feature that path mode lacks.
    pub fn path_mode(status: StatusCode) -> Self {
        Self::new(status, "path_mode", PATH_MODE_MESSAGE)
    }

    /// Returns the 503 for a failed dependency. The cause goes only to the log, since it may name
    /// paths and hosts.
    fn dependency_failed(dependency: &str, cause: &dyn Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Self::unavailable(format!("the server cannot use its {dependency}"))
            .hint("Try again. If it goes on, the server's log has the cause.")
    }

    /// Adds what the user can do about the error.
    pub fn hint(mut self, hint: impl ToString) -> Self {
        self.detail.hint = Some(hint.to_string());
        self
    }

    /// Names the request's field that is at fault.
    pub fn field(mut self, field: impl ToString) -> Self {
        self.detail.field = Some(field.to_string());
        self
    }

    /// Adds the facts that a client needs to offer the user a way on.
    pub fn details(mut self, details: impl Serialize) -> Self {
        self.detail.details = serde_json::to_value(details).ok();
        self
    }

    /// Adds a header to the response.
    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// Adds the headers that say which limit was reached, and when to try again.
    pub fn retry_after(self, scope: &str, seconds: u64) -> Self {
        self.header("ratelimit-scope", scope)
            .header("retry-after", seconds)
    }

    /// Replaces the status.
    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn code(&self) -> &str {
        &self.detail.code
    }
}

impl IntoResponse for ApiError {
    fn into_response(mut self) -> Response {
        if self.status == StatusCode::UNAUTHORIZED {
            self = self.header("www-authenticate", "Bearer");
        }

        let body = Json(ErrorResponse {
            error: *self.detail,
        });
        (self.status, AppendHeaders(self.headers), body).into_response()
    }
}
