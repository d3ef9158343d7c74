//! Talks to model providers: one request in, deltas and then a reply out.

mod anthropic;
mod assets;
mod client;
mod error;
mod foreign;
mod gemini;
mod image;
mod openai;
#[cfg(test)]
mod properties;
mod providers;
mod responses;
mod tally;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::models::Finish;

pub use self::client::{Endpoint, ReplyStream};
pub use self::error::LlmError;
pub use self::foreign::{Foreign, Refusal, Route, Vetted};
pub use self::image::Image;
pub use self::providers::{PROVIDERS, Provider};
pub use self::tally::Tally;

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
    /// Only ever in a request.
    #[serde(skip)]
    Image(Image),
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

/// Turns one provider's stream events into deltas, and keeps the whole.
trait Decoder: Send {
    /// Returns false once the stream has said that it is over.
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<bool, LlmError>;

    fn finish(&self) -> Option<Finish>;

    /// Takes what has come so far.
    fn blocks(&mut self) -> Vec<Block>;
}

impl Request {
    pub fn has_image(&self) -> bool {
        self.messages
            .iter()
            .flat_map(|message| &message.blocks)
            .any(|block| matches!(block, Block::Image(_)))
    }

    /// No token is shorter than a byte, and no provider wraps a block or its tools in more than is added here.
    pub fn most_tokens(&self) -> i64 {
        let blocks = self.messages.iter().flat_map(|message| &message.blocks);
        let more = blocks.map(|block| {
            if let Block::Opaque { value } = block {
                value.to_string().len()
            } else {
                40
            }
        });

        (self.size() + more.sum::<usize>() + if self.tools.is_empty() { 0 } else { 1000 }) as i64
    }

    /// Roughly, in bytes.
    pub fn size(&self) -> usize {
        let tools = self
            .tools
            .iter()
            .map(|tool| tool.name.len() + tool.description.len() + tool.schema.to_string().len());
        self.system.len()
            + tools.sum::<usize>()
            + self.messages.iter().map(Message::size).sum::<usize>()
    }
}

impl Message {
    pub fn size(&self) -> usize {
        self.blocks.iter().map(Block::size).sum()
    }

    pub fn text(role: Role, text: impl Into<String>) -> Self {
        Self {
            role,
            blocks: vec![Block::Text { text: text.into() }],
        }
    }
}

impl Block {
    /// Roughly what it takes of a prompt, in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Text { text } | Self::Thinking { text, .. } | Self::ToolResult { text, .. } => {
                text.len()
            }
            Self::ToolCall { arguments, .. } => arguments.len(),
            Self::Image(image) => image.tokens * 3,
            Self::Opaque { .. } => 0,
        }
    }
}

/// Providers demand an object of a call that is sent back to them, also of one that was cut off.
fn arguments_object(arguments: &str) -> Value {
    serde_json::from_str(arguments)
        .ok()
        .filter(Value::is_object)
        .unwrap_or_else(|| serde_json::json!({}))
}

fn parse_event(data: &str) -> Result<Value, LlmError> {
    serde_json::from_str(data).map_err(|error| LlmError::Malformed(error.to_string()))
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
