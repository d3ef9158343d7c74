//! The failures of a model call, classified by what can be done about them.

use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use super::Thinking;
use super::json::{items_of, text_of};
use crate::limits;
use crate::protocol::models::WORKSPACE_HEADER;
use crate::protocol::text::shorten;

/// How much of a provider's message is quoted.
pub(super) const MESSAGE_CHARS: usize = 500;

/// How providers and local servers say that a prompt is too long. Most have no code for that.
const TOO_LONG_PHRASES: [&str; 17] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "input is too long",
    "maximum prompt length",
    "maximum allowed input length",
    "range of input length",
    "reduce the length of the messages",
    "exceeded model token limit",
    "maximum number of tokens",
    "request_too_large",
    "request too large",
];
/// How they say that the model cannot write as long a reply as was allowed.
const OUTPUT_LIMIT_PHRASES: [&str; 6] = [
    "exceeds the model limit",
    "maximum allowed number of output tokens",
    "max_tokens is too large",
    "valid range of max_tokens",
    "`max_tokens` must be less than",
    "has a maxoutputtokens value",
];
/// How they say that an account has no money left, or has reached a cap on its spending.
const NO_CREDIT_PHRASES: [&str; 9] = [
    "insufficient_quota",
    "billing_error",
    "credit balance is too low",
    "credit_balance_exhausted",
    "api usage limits",
    "usage_limit_exceeded",
    "spend_limit_",
    "spending cap",
    "key limit exceeded",
];
const BAD_KEY_PHRASES: [&str; 4] = [
    "api_key_invalid",
    "invalid_api_key",
    "authentication_error",
    "permission_error",
];
const EFFORT_WORDS: [&str; 5] = [
    "effort",
    "thinking level",
    "thinking_level",
    "thinking budget",
    "budget_tokens",
];
const THINKING_WORDS: [&str; 4] = ["thinking", "thoughts", "reasoning", "think value"];
/// Words of errors that are about thinking which was sent back, and not about what was asked for.
const RETURNED_THINKING_WORDS: [&str; 3] = ["signature", "block", "reasoning_content"];
const IMAGE_WORDS: [&str; 3] = ["image", "multimodal", "vision"];

/// Why a model call failed. A `String` is what the provider or the network said.
#[derive(Debug, thiserror::Error)]
pub enum LlmError {
    #[error(
        "the model's server cannot be reached ({0}). Check its base URL, and that it is running"
    )]
    Unreachable(String),
    #[error(
        "the provider refused the key ({0}). If it is your own, add a valid one under Account; \
         if it is the server's, an administrator must replace it"
    )]
    Key(String),
    #[error(
        "the key needs the id of one of its workspaces ({0}). Find it in the Claude Console \
         under Settings, Workspaces, and give it with the key"
    )]
    Workspace(String),
    #[error(
        "the provider's account is out of credit, or at its spending cap ({0}). \
         Top it up or raise the cap there, or choose another model"
    )]
    Credit(String),
    #[error("the provider is busy or failing ({message}). Try again in a moment")]
    Busy {
        message: String,
        /// How long the provider asked us to wait.
        retry_after: Option<Duration>,
    },
    #[error(
        "the prompt is too long for the model ({0}). \
         Set its `context_tokens` and `output_tokens` to what it really takes"
    )]
    Context(String),
    #[error(
        "the provider refused an image ({0}). If the model sees none, set its `vision` to false"
    )]
    Image(String),
    #[error("the model does not take this effort ({0}). Choose another, or none")]
    Effort(String),
    #[error("the provider will not send the model's thinking ({0}). Set its `thinking` to false")]
    Thinking(String),
    #[error("the provider refused the request ({0}). Check the model's `name`, `api` and `edits`")]
    Refused(String),
    #[error("the provider's reply broke off or stalled before its end. Try again")]
    Interrupted,
    #[error(
        "the provider's answer is not a stream of this API ({0}). \
         Check the model's `api` and `base_url`"
    )]
    Malformed(String),
    #[error("the reply is longer than {} MiB", limits::REPLY_BYTES >> 20)]
    TooLong,
}

impl LlmError {
    /// Returns the `reason` of a run that fails with this error.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "model_unreachable",
            Self::Key(_) => "model_key",
            Self::Workspace(_) => "model_workspace",
            Self::Credit(_) => "model_credit",
            Self::Busy { .. } => "model_busy",
            Self::Context(_) => "model_context",
            Self::Image(_)
            | Self::Effort(_)
            | Self::Thinking(_)
            | Self::Refused(_)
            | Self::Malformed(_)
            | Self::TooLong => "model_error",
            Self::Interrupted => "model_stream_cut",
        }
    }

    /// Returns what the provider or the network said, without our advice, if it said anything.
    pub fn provider_message(&self) -> Option<String> {
        let message = match self {
            Self::Unreachable(message)
            | Self::Key(message)
            | Self::Credit(message)
            | Self::Busy { message, .. }
            | Self::Context(message)
            | Self::Workspace(message)
            | Self::Image(message)
            | Self::Effort(message)
            | Self::Thinking(message)
            | Self::Refused(message)
            | Self::Malformed(message) => message,
            Self::Interrupted | Self::TooLong => return None,
        };

        // A gateway passes on the whole error body of the provider behind it.
        if let Some(start) = message.find('{')
            && let Ok(body) = serde_json::from_str::<Value>(&message[start..])
            && let Some(inner) = message_in(&body["error"])
        {
            return Some(format!("{}{inner}", &message[..start]));
        }

        Some(message.clone())
    }

    /// Reclassifies the error of a request that held an image, if the image is the likely cause.
    /// llama.cpp answers 500 to an image that its model cannot take, and a proxy answers 413.
    pub(super) fn attribute_to_image(self) -> Self {
        match self {
            Self::Refused(message) | Self::Busy { message, .. } if is_about_images(&message) => {
                Self::Image(message)
            }
            Self::Context(message) if message.starts_with("HTTP 413") => Self::Image(message),
            other => other,
        }
    }

    /// Reclassifies a refusal that is about what its request asked of the model's thinking.
    pub(super) fn attribute_to_thinking(self, asked: Thinking) -> Self {
        let Self::Refused(message) = self else {
            return self;
        };

        // A model's name may hold one of the words too.
        let text = message.to_lowercase().replace("-thinking", "");
        let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
        let is_about_thinking = mentions(&THINKING_WORDS) && !mentions(&RETURNED_THINKING_WORDS);

        if asked.effort.is_some() && mentions(&EFFORT_WORDS) {
            Self::Effort(message)
        } else if asked.is_shown && is_about_thinking {
            Self::Thinking(message)
        } else if asked.effort.is_some() && is_about_thinking {
            Self::Effort(message)
        } else {
            Self::Refused(message)
        }
    }

    /// Classifies an error that comes as an event in mid-stream, after HTTP 200.
    pub(super) fn from_event(event: &Value) -> Self {
        let error = match &event["error"] {
            nested @ Value::Object(_) => nested,
            _ => event,
        };

        let kind = format!("{} {}", text_of(&error["type"]), text_of(&error["code"]));
        let is_permanent = ["invalid", "not_found", "policy"]
            .iter()
            .any(|word| kind.contains(word));
        let assumed_status = if is_permanent { 400 } else { 500 };
        let status = error["code"].as_u64().unwrap_or(assumed_status);

        let message = message_in(event).unwrap_or("an error in mid-stream");
        Self::classify(status, event, shorten(message, MESSAGE_CHARS), None)
    }

    /// Classifies an error by its HTTP status and by the phrases in its body.
    pub(super) fn classify(
        status: u64,
        body: &Value,
        message: String,
        retry_after: Option<Duration>,
    ) -> Self {
        let text = body.to_string().to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let busy = |message| Self::Busy {
            message,
            retry_after: retry_after.or_else(|| retry_delay_in(body)),
        };

        if status == 402 || mentions(&NO_CREDIT_PHRASES) {
            Self::Credit(message)
        } else if mentions(&[WORKSPACE_HEADER]) {
            Self::Workspace(message)
        } else if matches!(status, 401 | 403) || mentions(&BAD_KEY_PHRASES) {
            Self::Key(message)
        } else if matches!(status, 408 | 429) && !mentions(&["request too large"]) {
            busy(message)
        } else if status == 413 || mentions(&TOO_LONG_PHRASES) || mentions(&OUTPUT_LIMIT_PHRASES) {
            Self::Context(message)
        } else if status >= 500 {
            busy(message)
        } else {
            Self::Refused(message)
        }
    }
}

/// Parses an error's body. Google's services wrap theirs in a list.
pub(super) fn parse_body(body: &[u8]) -> Value {
    match serde_json::from_slice(body).unwrap_or_default() {
        Value::Array(errors) => errors.into_iter().next().unwrap_or_default(),
        error => error,
    }
}

/// Returns the message in an error body of any of the usual shapes.
pub(super) fn message_in(body: &Value) -> Option<&str> {
    let places = [
        // OpenRouter keeps the message of the provider behind it here.
        &body["error"]["metadata"]["raw"],
        &body["error"]["message"],
        &body["error"],
        &body["message"],
        &body["Message"],
        &body["detail"],
    ];
    places.into_iter().find_map(Value::as_str)
}

/// Parses a `Retry-After` header, which holds seconds or a date.
pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    if let Some(delay) = parse_seconds(value) {
        return Some(delay);
    }

    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

/// Returns the delay that Google asks for in an error's details, as in `"retryDelay": "12s"`.
fn retry_delay_in(body: &Value) -> Option<Duration> {
    items_of(&body["error"]["details"])
        .iter()
        .find_map(|detail| parse_seconds(text_of(&detail["retryDelay"]).strip_suffix('s')?))
}

fn parse_seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f32(text.parse().ok()?).ok()
}

/// Returns whether a message is about images. A model's name may hold such a word too, so a word
/// with a hyphen does not count, and neither does a message about a model that was not found.
fn is_about_images(message: &str) -> bool {
    let message = message.to_lowercase();
    let mut words = message.split(|c: char| !c.is_alphabetic() && c != '-');
    !message.starts_with("http 404")
        && words.any(|word| IMAGE_WORDS.contains(&word.trim_end_matches('s')))
}
