//! The meter's own errors, in the form that each API's clients understand.

use serde_json::{Value, json};

use crate::protocol::models::Api;
use crate::protocol::text::sentence;

#[derive(Debug)]
pub enum Refusal {
    Invalid(String),
    Unauthorized(String),
    NotFound(String),
    TooLarge(String),
    OutOfCredit(String),
    /// It may pass.
    Unavailable(String),
}

impl Refusal {
    /// The status, whether to try again, and the body.
    pub fn answer(&self, api: Api) -> (u16, bool, Value) {
        let openai = matches!(api, Api::OpenaiChat | Api::OpenaiResponses);
        let (status, kind, googles, message) = match self {
            Self::Invalid(why) => (400, "invalid_request_error", "INVALID_ARGUMENT", why),
            Self::Unauthorized(why) => (401, "authentication_error", "UNAUTHENTICATED", why),
            Self::NotFound(why) => (404, "not_found_error", "NOT_FOUND", why),
            Self::TooLarge(why) => (413, "request_too_large", "INVALID_ARGUMENT", why),
            // Codex tries again after a 402, and Gemini CLI after a 429. Each stops at once at its own.
            Self::OutOfCredit(why) if openai => (429, "insufficient_quota", "", why),
            Self::OutOfCredit(why) => (402, "billing_error", "FAILED_PRECONDITION", why),
            Self::Unavailable(why) => (503, "api_error", "UNAVAILABLE", why),
        };

        let message = format!("appkiln: {}", sentence(message));
        let body = match api {
            Api::Anthropic => json!({"type": "error", "error": {"type": kind, "message": message}}),
            Api::Gemini => {
                json!({"error": {"code": status, "message": message, "status": googles}})
            }
            _ => json!({"error": {"message": message, "type": kind, "param": null, "code": kind}}),
        };

        (status, status == 503, body)
    }
}
