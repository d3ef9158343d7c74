//! A provider's failures, sorted by what can be done about them.

use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use super::text_of;
use crate::limits;
use crate::protocol::text::shorten;

/// How providers and local servers say that a prompt is too long. Most have no code for it.
const TOO_LONG: [&str; 9] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "maximum number of tokens",
    "request_too_large",
    "request too large",
];
const NO_CREDIT: [&str; 3] = [
    "insufficient_quota",
    "billing_error",
    "credit balance is too low",
];
const BAD_KEY: [&str; 4] = [
    "api_key_invalid",
    "invalid_api_key",
    "authentication_error",
    "permission_error",
];
const NO_IMAGES: [&str; 3] = ["image", "multimodal", "vision"];

#[derive(Debug, thiserror::Error)]
pub enum LlmError {
    #[error(
        "the model's server cannot be reached ({0}). Check its base URL, and that it is running"
    )]
    Unreachable(String),
    #[error(
        "the provider refused the key ({0}). If it is your own, add a valid one under Account; if it is the server's, an administrator must replace it"
    )]
    Key(String),
    #[error(
        "the provider's account is out of credit ({0}). Top it up there, or choose another model"
    )]
    Credit(String),
    #[error("the provider is busy or failing ({message}). Try again in a moment")]
    Busy {
        message: String,
        retry_after: Option<Duration>,
    },
    #[error(
        "the prompt is too long for the model ({0}). Set its `context_tokens` to what it really takes"
    )]
    Context(String),
    #[error(
        "the provider refused an image ({0}). If the model sees none, set its `vision` to false"
    )]
    Image(String),
    #[error("the provider refused the request ({0}). Check the model's `name`, `api` and `edits`")]
    Refused(String),
    #[error("the provider's reply broke off or stalled before its end. Try again")]
    Cut,
    #[error(
        "the provider's answer is not a stream of this API ({0}). Check the model's `api` and `base_url`"
    )]
    Malformed(String),
    #[error("the reply is longer than {} MiB", limits::REPLY_BYTES >> 20)]
    TooLong,
}

impl LlmError {
    /// The run's `reason`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "model_unreachable",
            Self::Key(_) => "model_key",
            Self::Credit(_) => "model_credit",
            Self::Busy { .. } => "model_busy",
            Self::Context(_) => "model_context",
            Self::Image(_) | Self::Refused(_) | Self::Malformed(_) | Self::TooLong => "model_error",
            Self::Cut => "model_stream_cut",
        }
    }

    /// Gives what the provider or the network said, without our advice. None if nothing was said.
    pub fn provider_message(&self) -> Option<String> {
        let said = match self {
            Self::Unreachable(said)
            | Self::Key(said)
            | Self::Credit(said)
            | Self::Busy { message: said, .. }
            | Self::Context(said)
            | Self::Image(said)
            | Self::Refused(said)
            | Self::Malformed(said) => said,
            Self::Cut | Self::TooLong => return None,
        };

        // A gateway passes on the whole error body of the provider behind it.
        if let Some(start) = said.find('{')
            && let Ok(body) = serde_json::from_str::<Value>(&said[start..])
            && let Some(inner) = message(&body["error"])
        {
            return Some(format!("{}{inner}", &said[..start]));
        }

        Some(said.clone())
    }

    /// For a request that held an image. llama.cpp answers 500 to one that its model cannot take, and a proxy 413.
    pub(super) fn blame_image(self) -> Self {
        let names_images = |message: &str| {
            let message = message.to_lowercase();
            let mut words = message.split(|c: char| !c.is_alphabetic() && c != '-');
            !message.starts_with("http 404")
                && words.any(|word| NO_IMAGES.contains(&word.trim_end_matches('s')))
        };
        match self {
            Self::Refused(message) | Self::Busy { message, .. } if names_images(&message) => {
                Self::Image(message)
            }
            Self::Context(message) if message.starts_with("HTTP 413") => Self::Image(message),
            other => other,
        }
    }

    /// For an error that comes in mid-stream, after HTTP 200.
    pub(super) fn of_event(event: &Value) -> Self {
        let error = if event["error"].is_object() {
            &event["error"]
        } else {
            event
        };
        let kind = format!("{} {}", text_of(&error["type"]), text_of(&error["code"]));
        let lasting = ["invalid", "not_found", "policy"]
            .iter()
            .any(|word| kind.contains(word));
        let status = error["code"]
            .as_u64()
            .unwrap_or(if lasting { 400 } else { 500 });

        Self::sort(
            status,
            event,
            shorten(message(event).unwrap_or("an error in mid-stream"), 500),
            None,
        )
    }

    pub(super) fn sort(
        status: u64,
        body: &Value,
        message: String,
        retry_after: Option<Duration>,
    ) -> Self {
        let said = body.to_string().to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let mut details = body["error"]["details"].as_array().into_iter().flatten();
        let retry_after = retry_after.or_else(|| {
            details.find_map(|detail| seconds(text_of(&detail["retryDelay"]).strip_suffix('s')?))
        });

        match status {
            _ if status == 402 || says(&NO_CREDIT) => Self::Credit(message),
            _ if matches!(status, 401 | 403) || says(&BAD_KEY) => Self::Key(message),
            408 | 429 if !says(&["request too large"]) => Self::Busy {
                message,
                retry_after,
            },
            _ if status == 413 || says(&TOO_LONG) => Self::Context(message),
            _ if status >= 500 => Self::Busy {
                message,
                retry_after,
            },
            _ => Self::Refused(message),
        }
    }
}

/// The words in an error body of any of the usual shapes.
pub(super) fn message(body: &Value) -> Option<&str> {
    // OpenRouter keeps the words of the provider behind it apart.
    [
        &body["error"]["metadata"]["raw"],
        &body["error"]["message"],
        &body["error"],
        &body["message"],
        &body["detail"],
    ]
    .into_iter()
    .find_map(Value::as_str)
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    seconds(value).or_else(|| httpdate::parse_http_date(value).ok().map(until))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f32(text.parse().ok()?).ok()
}
