//! The meter's own errors, in the form that each API's clients understand.

use reqwest::StatusCode;
use serde_json::{Value, json};

use super::ClientApi;
use crate::protocol::text::to_sentence;

/// Why the meter refuses an external agent's request. Each holds the reason.
#[derive(Debug)]
pub enum GatewayError {
    Invalid(String),
    Unauthorized(String),
    NotFound(String),
    TooLarge(String),
    OutOfCredit(String),
    /// The only one for which a retry may succeed.
    Unavailable(String),
}

impl GatewayError {
    /// Returns the HTTP status for a client of `api`.
    pub fn status(&self, api: ClientApi) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Unauthorized(_) => StatusCode::UNAUTHORIZED,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            // Codex retries after a 402, and Gemini CLI after a 429. Each stops at once at the
            // status that its own provider uses.
            Self::OutOfCredit(_) if is_openai(api) => StatusCode::TOO_MANY_REQUESTS,
            Self::OutOfCredit(_) => StatusCode::PAYMENT_REQUIRED,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// Returns whether the client should send the request again.
    pub fn should_retry(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }

    /// Returns the body of the response, in the shape of the errors of `api`.
    pub fn body(&self, api: ClientApi) -> Value {
        let message = format!("appkiln: {}", to_sentence(self.reason()));
        let kind = self.error_type(api);

        match api {
            ClientApi::Anthropic => {
                json!({"type": "error", "error": {"type": kind, "message": message}})
            }
            ClientApi::Gemini => {
                let code = self.status(api).as_u16();
                json!({"error": {"code": code, "message": message, "status": self.google_status()}})
            }
            ClientApi::OpenaiChat | ClientApi::OpenaiResponses => {
                json!({"error": {"message": message, "type": kind, "param": null, "code": kind}})
            }
        }
    }

    fn reason(&self) -> &str {
        match self {
            Self::Invalid(reason)
            | Self::Unauthorized(reason)
            | Self::NotFound(reason)
            | Self::TooLarge(reason)
            | Self::OutOfCredit(reason)
            | Self::Unavailable(reason) => reason,
        }
    }

    /// Returns what Anthropic or OpenAI calls such an error.
    fn error_type(&self, api: ClientApi) -> &'static str {
        match self {
            Self::Invalid(_) => "invalid_request_error",
            Self::Unauthorized(_) => "authentication_error",
            Self::NotFound(_) => "not_found_error",
            Self::TooLarge(_) => "request_too_large",
            Self::OutOfCredit(_) if is_openai(api) => "insufficient_quota",
            Self::OutOfCredit(_) => "billing_error",
            Self::Unavailable(_) => "api_error",
        }
    }

    /// Returns what Google calls such an error.
    fn google_status(&self) -> &'static str {
        match self {
            Self::Invalid(_) | Self::TooLarge(_) => "INVALID_ARGUMENT",
            Self::Unauthorized(_) => "UNAUTHENTICATED",
            Self::NotFound(_) => "NOT_FOUND",
            Self::OutOfCredit(_) => "FAILED_PRECONDITION",
            Self::Unavailable(_) => "UNAVAILABLE",
        }
    }
}

fn is_openai(api: ClientApi) -> bool {
    matches!(api, ClientApi::OpenaiChat | ClientApi::OpenaiResponses)
}
