//! Turns the gateway's failures into errors for an external agent.

use axum::Json;
use axum::response::{IntoResponse, Response};

use crate::llm::{ClientApi, GatewayError};
use crate::meter::ModelError;
use crate::store::StoreError;

/// Returns an error as a response in the form that clients of `api` understand.
pub fn response(error: &GatewayError, api: ClientApi) -> Response {
    let headers = [("x-should-retry", error.should_retry().to_string())];
    (error.status(api), headers, Json(error.body(api))).into_response()
}

pub fn run_ended() -> GatewayError {
    GatewayError::Unauthorized("the run has ended, and its token with it".into())
}

pub fn shutting_down() -> GatewayError {
    GatewayError::Unavailable("the server is shutting down".into())
}

/// Logs a failure of the database, and returns an error that tells the client nothing about it.
pub fn database_failed(cause: &StoreError) -> GatewayError {
    tracing::error!(%cause, "a metered call failed");
    GatewayError::Unavailable("the server cannot use its database".into())
}

impl From<StoreError> for GatewayError {
    fn from(error: StoreError) -> Self {
        database_failed(&error)
    }
}

impl From<ModelError> for GatewayError {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Store(error) => error.into(),
            ModelError::Key(_) => Self::Unauthorized(error.to_string()),
            _ => Self::NotFound(error.to_string()),
        }
    }
}
