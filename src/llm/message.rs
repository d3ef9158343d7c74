//! Requests and replies, in a form that is the same for every provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::Image;
use crate::protocol::ids::Digest;
use crate::protocol::models::{Effort, FinishReason, ModelSettings};
use crate::protocol::text::to_json;

/// The most tokens that any provider adds around one block.
const BLOCK_OVERHEAD_TOKENS: usize = 40;
/// The most tokens of instructions that any provider adds to a request with tools.
pub(super) const TOOLS_OVERHEAD_TOKENS: usize = 1000;
/// No tokenizer fits more characters than this in an average token, not counting white space.
const MAX_CHARS_PER_TOKEN: usize = 5;

/// Everything that is sent in one call to a model.
#[derive(Debug, Default)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    /// The most tokens that the reply may have.
    pub output_tokens: u32,
    pub thinking: Thinking,
}

/// What a request asks of a model's thinking. By default it asks nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Thinking {
    /// Whether the provider is to send the thinking, or a summary of it.
    pub is_shown: bool,
    pub effort: Option<Effort>,
}

/// A digest of a prompt so far. A provider signs a reply's thinking for the exact prompt that came
/// before it, and refuses it after any other.
#[derive(Clone)]
pub struct PromptDigest(Sha256);

/// One message of a conversation.
#[derive(Debug)]
pub struct Message {
    pub role: Role,
    pub blocks: Vec<Block>,
}

/// Who a message is from. Tools' results count as the user's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    User,
    Assistant,
}

/// A part of a message. Blocks are stored in turns, so their JSON is a stored format.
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
    ToolCall {
        id: String,
        name: String,
        /// The model's JSON as it wrote it, which may be cut off or invalid.
        arguments: String,
    },
    ToolResult {
        id: String,
        text: String,
        failed: bool,
    },
    /// An image occurs only in requests, and is never stored.
    #[serde(skip)]
    Image(Image),
    /// Something that only the provider understands, and wants back unchanged.
    Opaque {
        value: Value,
    },
}

/// A tool that a model may call.
#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

/// A piece of a reply that is still being written.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Thinking(String),
    ToolArguments {
        /// Which of the reply's tool calls it belongs to, from 0.
        call: usize,
        name: String,
        text: String,
    },
}

/// A model's whole reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub blocks: Vec<Block>,
    pub finish: FinishReason,
}

impl Thinking {
    /// Returns what to ask of a model, with the effort that a message chose, if any.
    pub fn of(settings: &ModelSettings, effort: Option<Effort>) -> Self {
        let takes_effort = settings.reasons() != Some(false);

        Self {
            is_shown: settings.shows_thinking(),
            effort: effort.or(settings.effort).filter(|_| takes_effort),
        }
    }
}

impl PromptDigest {
    /// Starts with the model's name, and with a request's instructions and tools.
    pub fn new(model: &str, request: &Request) -> Self {
        let mut hasher = Sha256::new_with_prefix(to_json(&(model, &request.system)));
        for tool in &request.tools {
            hasher.update(to_json(&(tool.name, tool.description, &tool.schema)));
        }
        Self(hasher)
    }

    /// Adds the prompt's next message.
    pub fn add(&mut self, message: &Message) {
        for block in &message.blocks {
            match block {
                Block::Image(image) => self.0.update(&image.base64),
                _ => self.0.update(to_json(block)),
            }
        }
    }

    /// Returns the digest of what has been added.
    pub fn current(&self) -> Digest {
        Digest::from_stored(hex::encode(self.0.clone().finalize()))
    }
}

impl Request {
    /// Returns whether any message holds an image.
    pub fn has_image(&self) -> bool {
        self.blocks().any(|block| matches!(block, Block::Image(_)))
    }

    /// Returns the blocks of all messages, in order.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.messages.iter().flat_map(|message| &message.blocks)
    }

    /// Returns an upper bound on the prompt's tokens. No token is shorter than a byte.
    pub fn max_input_tokens(&self) -> i64 {
        let mut tokens = self.size();
        for block in self.blocks() {
            tokens += match block {
                Block::Opaque { value } => value.to_string().len(),
                _ => BLOCK_OVERHEAD_TOKENS,
            };
        }
        if !self.tools.is_empty() {
            tokens += TOOLS_OVERHEAD_TOKENS;
        }

        tokens as i64
    }

    /// Returns a lower bound on the prompt's tokens. The model's own replies do not count, since a
    /// server may take their thinking out.
    pub fn min_input_tokens(&self) -> i64 {
        let mut texts = vec![self.system.as_str()];
        for message in self
            .messages
            .iter()
            .filter(|message| message.role == Role::User)
        {
            for block in &message.blocks {
                if let Block::Text { text } | Block::ToolResult { text, .. } = block {
                    texts.push(text);
                }
            }
        }

        let characters = texts.into_iter().flat_map(str::chars);
        (characters.filter(|c| !c.is_whitespace()).count() / MAX_CHARS_PER_TOKEN) as i64
    }

    /// Returns the rough size of the prompt in bytes.
    pub fn size(&self) -> usize {
        let tools: usize = self.tools.iter().map(Tool::size).sum();
        let messages: usize = self.messages.iter().map(Message::size).sum();
        self.system.len() + tools + messages
    }
}

impl Message {
    /// Returns a message that holds only text.
    pub fn text(role: Role, text: impl Into<String>) -> Self {
        Self {
            role,
            blocks: vec![Block::Text { text: text.into() }],
        }
    }

    /// Returns roughly how many bytes of a prompt it takes.
    pub fn size(&self) -> usize {
        self.blocks.iter().map(Block::size).sum()
    }
}

impl Block {
    /// Returns whether it is thinking that holds only after the prompt that it was written for.
    pub fn is_signed_thinking(&self) -> bool {
        match self {
            Self::Thinking { signature, .. } => signature.is_some(),
            Self::Opaque { value } => {
                value["type"] == "redacted_thinking" || value["reasoning_details"].is_array()
            }
            _ => false,
        }
    }

    /// Returns roughly how many bytes of a prompt it takes. An image counts as the text that would
    /// have as many tokens.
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

impl Tool {
    fn size(&self) -> usize {
        self.name.len() + self.description.len() + self.schema.to_string().len()
    }
}

impl Delta {
    pub(super) fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Thinking(text) | Self::ToolArguments { text, .. } => text,
        }
    }
}
