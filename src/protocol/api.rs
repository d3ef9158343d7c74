//! The shapes that every route of the HTTP API shares: a page of a list, and an error.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One page of a list.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, or null on the last.
    pub next: Option<String>,
}

/// The body of every error response.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ErrorAnswer)]
pub struct ErrorResponse {
    pub error: ErrorDetail,
}

/// What went wrong with a request.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorDetail {
    /// A stable code for programs to match on.
    pub code: String,
    /// What happened, in words for a person.
    pub message: String,
    /// What to do about it, if there is any advice.
    pub hint: Option<String>,
    /// The part of the request that is wrong, such as `images[1]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Facts for a client to act on. Their form depends on `code`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub details: Option<serde_json::Value>,
}
