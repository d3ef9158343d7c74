//! Everything that differs between providers: one file for each wire format.
//!
//! - A provider that speaks one of these formats needs only an entry in [`PROVIDERS`] and a variant
//!   of [`ProviderId`], and only if users are to name it in place of its URL.
//! - A provider with a format of its own needs a file here that implements [`Codec`], a variant of
//!   [`Api`] for settings to name it by, and a line in [`codec`].

mod anthropic;
mod catalog;
pub mod gemini;
mod ollama;
mod openai_chat;
mod openai_responses;
pub mod vertex;

use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::Value;

use super::{Block, Delta, LlmError, Request};
use crate::limits;
use crate::protocol::billing::BilledUsage;
use crate::protocol::models::{Api, FinishReason, ModelSettings, ProviderId};

pub use self::catalog::{PROVIDERS, Place, Provider};
pub use self::openai_chat::is_hosted_by_openai;
pub use self::vertex::ServiceAccount;

/// Stands for the words of a reply that has none, since providers refuse to take such a one back.
const NO_REPLY: &str = "(No reply.)";

/// Returns the codec of a wire format.
pub fn codec(api: Api) -> &'static dyn Codec {
    match api {
        Api::Anthropic => &anthropic::Anthropic,
        Api::Gemini => &gemini::Gemini,
        Api::OpenaiChat => &openai_chat::OpenaiChat,
        Api::OpenaiResponses => &openai_responses::OpenaiResponses,
    }
}

/// Returns the codec with which the built-in agent calls a model.
pub fn codec_for(settings: &ModelSettings) -> &'static dyn Codec {
    match (settings.provider(), settings.api) {
        (Some(ProviderId::Ollama), Api::OpenaiChat) => &ollama::Ollama,
        (_, api) => codec(api),
    }
}

/// One wire format. Paths are relative to a model's base URL, and the defaults are OpenAI's ways.
pub trait Codec: Sync {
    /// Returns the base URL of a model that has none in its settings.
    fn default_base_url(&self) -> &'static str;

    /// Adds the key, and any other header that every request needs.
    fn add_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    /// Returns the path to post to for a streamed reply.
    fn stream_path(&self, settings: &ModelSettings) -> String;

    /// Returns the query parameters that a streamed reply needs.
    fn stream_query(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Returns whether a reply is streamed as lines of JSON, and not as server-sent events.
    fn streams_json_lines(&self) -> bool {
        false
    }

    /// Returns the body of a request for a streamed reply.
    fn encode(&self, settings: &ModelSettings, request: &Request) -> Value;

    /// Returns a decoder for one streamed reply.
    fn decoder(&self) -> Box<dyn Decoder>;

    /// Returns how long a reply that has begun may be silent.
    fn stall_timeout(&self) -> Duration {
        limits::MODEL_STALL_TIMEOUT
    }

    /// Picks out what billing needs from one event of a stream, or from a whole response.
    fn usage_event<'a>(&self, event: &'a Value) -> UsageEvent<'a>;

    /// Converts the provider's usage object into what is billed.
    fn billed(&self, usage: &Value) -> BilledUsage;
}

/// Turns the events of one stream into deltas, and builds the whole reply from them.
pub trait Decoder: Send {
    /// Reads the data of one event, and appends what it adds to the reply to `deltas`.
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<Flow, LlmError>;

    /// Returns why the reply ended, once the stream has said so.
    fn finish(&self) -> Option<FinishReason>;

    /// Returns whether the model is in the middle of thinking, which may take long and send nothing.
    fn is_thinking(&self) -> bool {
        false
    }

    /// Takes the blocks that have come so far.
    fn take_blocks(&mut self) -> Vec<Block>;
}

/// Whether a stream goes on after an event.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Continue,
    End,
}

/// The parts of one event that billing needs. A part that the event lacks is `null`.
pub struct UsageEvent<'a> {
    /// The provider's usage object.
    pub usage: &'a Value,
    /// The part that holds what the model wrote, for an estimate if no usage comes.
    pub output: &'a Value,
    /// Whether it says why the reply ended.
    pub has_finish_reason: bool,
    /// Whether it says that no event will follow.
    pub is_last: bool,
}

/// Reads a number of tokens. It is capped, so that no sum or price of such numbers overflows.
fn token_count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, 1 << 40)
}
