//! Talks to model providers: one request in, deltas and then a reply out.

mod anthropic;
mod client;
mod openai;
mod providers;
#[cfg(test)]
mod tests;

pub use client::{Endpoint, ReplyStream};
pub use providers::{PROVIDERS, Provider};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits;
use crate::protocol::{Finish, Tokens};

#[derive(Debug, Default)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub output_tokens: u32,
}

#[derive(Debug)]
pub struct Message {
    pub role: Role,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    User,
    Assistant,
}

/// Part of a message. Blocks are stored in turns, so their JSON is a format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    Thinking {
        text: String,
        signature: Option<String>,
    },
    /// `arguments` is the model's JSON as it wrote it, which may be cut off or wrong.
    ToolCall {
        id: String,
        name: String,
        arguments: String,
    },
    ToolResult {
        id: String,
        text: String,
        failed: bool,
    },
    /// Something that only the provider understands, and wants back unchanged.
    Opaque {
        value: Value,
    },
}

#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Thinking(String),
    /// `call` counts the reply's tool calls from 0.
    ToolArguments {
        call: usize,
        name: String,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub blocks: Vec<Block>,
    pub finish: Finish,
}

#[derive(Debug, thiserror::Error)]
pub enum LlmError {
    #[error("the model's server cannot be reached ({0}). Check its base URL, and that it is running")]
    Unreachable(String),
    #[error("the provider refused the key ({0}). Add the model again, with a valid key")]
    Key(String),
    #[error("the provider is busy or failing ({message}). Try again in a moment")]
    Busy { message: String, retry_after: Option<u64> },
    #[error("the provider refused the request: {0}")]
    Refused(String),
    #[error("the provider's reply broke off before its end. Try again")]
    Cut,
    #[error("the provider's answer is not a stream of this API ({0}). Check the model's `api` and `base_url`")]
    Malformed(String),
    #[error("the reply is longer than {} MiB", limits::REPLY_BYTES >> 20)]
    TooLong,
    #[error("this release speaks the `anthropic` and `openai-chat` APIs. Set the model's `api` to one of them")]
    Unsupported,
}

/// Turns one provider's stream events into deltas, and keeps the whole.
trait Decoder: Send {
    /// Returns false once the stream has said that it is over.
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<bool, LlmError>;

    /// What the provider has reported so far, and whether that is its last word.
    fn usage(&self) -> (Option<Tokens>, bool);

    /// An error if no finish reason came.
    fn reply(&mut self) -> Result<Reply, LlmError>;
}

impl LlmError {
    /// The run's `reason`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "model_unreachable",
            Self::Key(_) => "model_key",
            Self::Busy { .. } => "model_busy",
            Self::Refused(_) | Self::Malformed(_) | Self::TooLong => "model_error",
            Self::Cut => "model_stream_cut",
            Self::Unsupported => "model_unsupported",
        }
    }

    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Busy { .. } | Self::Cut)
    }
}

impl Message {
    pub fn text(role: Role, text: impl Into<String>) -> Self {
        Self { role, blocks: vec![Block::Text { text: text.into() }] }
    }
}

impl Block {
    /// Roughly what it takes of a prompt, in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Text { text } | Self::Thinking { text, .. } | Self::ToolResult { text, .. } => text.len(),
            Self::ToolCall { arguments, .. } => arguments.len(),
            Self::Opaque { .. } => 0,
        }
    }
}

/// Providers demand an object of a call that is sent back to them, also of one that was cut off.
fn arguments_object(arguments: &str) -> Value {
    serde_json::from_str(arguments).ok().filter(Value::is_object).unwrap_or_else(|| serde_json::json!({}))
}

fn parse_event(data: &str) -> Result<Value, LlmError> {
    serde_json::from_str(data).map_err(|error| LlmError::Malformed(error.to_string()))
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The words in an error body of any of the usual shapes.
fn error_message(body: &Value) -> Option<&str> {
    [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]].into_iter().find_map(Value::as_str)
}
