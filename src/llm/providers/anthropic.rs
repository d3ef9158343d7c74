//! Anthropic's Messages API.

use std::mem;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Codec, Decoder, Flow, NO_REPLY, UsageEvent, token_count};
use crate::llm::json::{
    arguments_object, fields_of, items_of, non_empty_text, parse_event, text_of,
};
use crate::llm::{Block, Delta, LlmError, Message, Request, Role, Tool};
use crate::protocol::billing::BilledUsage;
use crate::protocol::log::Tokens;
use crate::protocol::models::{Effort, FinishReason, ModelSettings};

pub const BASE_URL: &str = "https://api.anthropic.com";
pub const VERSION: &str = "2023-06-01";
const MIN_THINKING_TOKENS: u32 = 1024;

pub struct Anthropic;

impl Codec for Anthropic {
    fn default_base_url(&self) -> &'static str {
        BASE_URL
    }

    fn add_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let request = request.header("anthropic-version", VERSION);
        match key {
            Some(key) => request.header("x-api-key", key),
            None => request,
        }
    }

    fn stream_path(&self, _: &ModelSettings) -> String {
        "v1/messages".to_owned()
    }

    fn encode(&self, settings: &ModelSettings, request: &Request) -> Value {
        let mut body = json!({
            "model": settings.name,
            "max_tokens": request.output_tokens,
            "stream": true,
            "messages": encode_messages(&request.messages),
        });

        if !request.system.is_empty() {
            // The instructions are the same for all of a project's runs.
            let mut system = json!({"type": "text", "text": request.system});
            cache_up_to(&mut system);
            body["system"] = json!([system]);
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(encode_tool).collect();
        }
        if takes_thinking_budget(settings.makers_name()) {
            add_thinking_budget(&mut body, request);
        } else {
            add_adaptive_thinking(&mut body, request);
        }

        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<MessageDecoder>::default()
    }

    fn usage_event<'a>(&self, event: &'a Value) -> UsageEvent<'a> {
        let kind = text_of(&event["type"]);
        UsageEvent {
            usage: match kind {
                "message_start" => &event["message"]["usage"],
                _ => &event["usage"],
            },
            output: &event["delta"],
            has_finish_reason: event["delta"]["stop_reason"].is_string(),
            is_last: kind == "message_stop",
        }
    }

    fn billed(&self, usage: &Value) -> BilledUsage {
        // Compaction is billed, but is no part of the top-level counts.
        let iterations = items_of(&usage["iterations"]).iter();
        let mut parts: Vec<_> = iterations
            .filter(|iteration| iteration["type"] == "compaction")
            .collect();
        parts.push(usage);

        let total = |pointer| {
            let figures = parts.iter().filter_map(|part| part.pointer(pointer));
            figures.map(token_count).fold(0, i64::saturating_add)
        };
        BilledUsage {
            tokens: Tokens {
                input: total("/input_tokens"),
                output: total("/output_tokens"),
                cache_read: total("/cache_read_input_tokens"),
                cache_write: total("/cache_creation_input_tokens"),
            },
            hour_writes: total("/cache_creation/ephemeral_1h_input_tokens"),
            searches: total("/server_tool_use/web_search_requests"),
            reported_cost: None,
        }
    }
}

/// Returns whether a model is from before Claude 4.6, and so thinks only if it is given a budget.
fn takes_thinking_budget(name: &str) -> bool {
    let old_versions = ["-4", "-4-0", "-4-1", "-4-5"];
    name.contains("claude-3") || old_versions.iter().any(|version| name.ends_with(version))
}

/// Gives an older model a budget for thinking, if an effort was chosen and the reply has room.
fn add_thinking_budget(body: &mut Value, request: &Request) {
    let budget = match request.thinking.effort {
        None => return,
        Some(Effort::Low) => 2048,
        Some(Effort::Medium) => 8192,
        Some(Effort::High) => 16_384,
        Some(Effort::Max) => 32_000,
    };

    let budget = (request.output_tokens / 2).min(budget);
    if budget >= MIN_THINKING_TOKENS {
        body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
    }
}

/// Asks for the model's thinking. Without `display`, current models send it empty, and with it the
/// notes that they write between tool calls.
fn add_adaptive_thinking(body: &mut Value, request: &Request) {
    if request.thinking.is_shown {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    }
    if let Some(effort) = request.thinking.effort {
        body["output_config"] = json!({"effort": effort});
    }
}

/// Encodes a conversation. Neighbouring messages of one role are joined, and empty ones left out.
fn encode_messages(messages: &[Message]) -> Vec<Value> {
    let mut joined: Vec<(Role, Vec<Value>)> = Vec::new();
    for message in messages {
        for block in message.blocks.iter().filter_map(encode_block) {
            match joined.last_mut() {
                Some((role, content)) if *role == message.role => content.push(block),
                _ => joined.push((message.role, vec![block])),
            }
        }
    }

    // A reply that was cut off may end in thinking, which the API refuses.
    for (_, content) in &mut joined {
        let last_type = content.last().map(|block| text_of(&block["type"]));
        if matches!(last_type, Some("thinking" | "redacted_thinking")) {
            content.push(json!({"type": "text", "text": NO_REPLY}));
        }
    }

    // The first message is the same for all of a run's turns, and the next turn extends the last.
    for index in [0, joined.len().saturating_sub(1)] {
        if let Some((Role::User, content)) = joined.get_mut(index)
            && let Some(block) = content.last_mut()
        {
            cache_up_to(block);
        }
    }

    let encode = |(role, content)| match role {
        Role::User => json!({"role": "user", "content": content}),
        Role::Assistant => json!({"role": "assistant", "content": content}),
    };
    joined.into_iter().map(encode).collect()
}

/// Asks the provider to cache the prompt up to and including a block.
fn cache_up_to(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

/// Encodes a block, unless it is blank text or unsigned thinking, which the API refuses.
fn encode_block(block: &Block) -> Option<Value> {
    let encoded = match block {
        Block::Text { text } if text.trim().is_empty() => return None,
        Block::Text { text } => json!({"type": "text", "text": text}),
        Block::Thinking { text, signature } => {
            json!({"type": "thinking", "thinking": text, "signature": signature.as_ref()?})
        }
        Block::ToolCall {
            id,
            name,
            arguments,
        } => {
            let input = arguments_object(arguments);
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
        Block::ToolResult { id, text, failed } => {
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed})
        }
        Block::Image(image) => json!({
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": image.base64},
        }),
        Block::Opaque { value } => value.clone(),
    };
    Some(encoded)
}

fn encode_tool(tool: &Tool) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "input_schema": tool.schema,
        // Without this, a file's content arrives in one piece after a long silence.
        "eager_input_streaming": true,
    })
}

#[derive(Default)]
struct MessageDecoder {
    /// Blocks arrive one after another, so each delta belongs to the last.
    blocks: Vec<Block>,
    tool_calls: usize,
    /// The input so far of the last block, if that is an opaque one.
    opaque_input: String,
    finish: Option<FinishReason>,
}

impl Decoder for MessageDecoder {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<Flow, LlmError> {
        let event = parse_event(data)?;
        match text_of(&event["type"]) {
            "content_block_start" => deltas.extend(self.start_block(&event["content_block"])),
            "content_block_delta" => deltas.extend(self.extend_block(&event["delta"])),
            "content_block_stop" => self.end_block(),
            "message_delta" => {
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    self.finish = Some(parse_stop_reason(reason));
                }
            }
            "message_stop" => return Ok(Flow::End),
            "error" => return Err(LlmError::from_event(&event)),
            _ => {}
        }

        Ok(Flow::Continue)
    }

    fn finish(&self) -> Option<FinishReason> {
        self.finish
    }

    fn is_thinking(&self) -> bool {
        // The signature comes at the end of the thinking.
        matches!(
            self.blocks.last(),
            Some(Block::Thinking {
                signature: None,
                ..
            })
        )
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        mem::take(&mut self.blocks)
    }
}

impl MessageDecoder {
    /// Opens a block. Its start may already hold some of its text.
    fn start_block(&mut self, start: &Value) -> Option<Delta> {
        let block = match text_of(&start["type"]) {
            "text" => Block::Text {
                text: String::new(),
            },
            "thinking" => Block::Thinking {
                text: String::new(),
                signature: None,
            },
            "tool_use" => {
                self.tool_calls += 1;
                Block::ToolCall {
                    id: text_of(&start["id"]).into(),
                    name: text_of(&start["name"]).into(),
                    arguments: String::new(),
                }
            }
            _ => {
                if start.is_object() {
                    let value = start.clone();
                    self.blocks.push(Block::Opaque { value });
                }
                return None;
            }
        };

        self.blocks.push(block);
        self.extend_block(start)
    }

    /// Adds a delta to the last block, and returns what there is to show of it.
    fn extend_block(&mut self, delta: &Value) -> Option<Delta> {
        match self.blocks.last_mut()? {
            Block::Text { text } => append(text, &delta["text"]).map(Delta::Text),
            Block::Thinking { text, signature } => {
                if let Some(part) = non_empty_text(&delta["signature"]) {
                    signature.get_or_insert_default().push_str(part);
                }
                append(text, &delta["thinking"]).map(Delta::Thinking)
            }
            Block::ToolCall {
                name, arguments, ..
            } => Some(Delta::ToolArguments {
                text: append(arguments, &delta["partial_json"])?,
                call: self.tool_calls - 1,
                name: name.clone(),
            }),
            Block::Opaque { .. } if delta["type"] == "input_json_delta" => {
                self.opaque_input.push_str(text_of(&delta["partial_json"]));
                None
            }
            Block::Opaque { value } => {
                for (name, field) in fields_of(delta) {
                    if name != "type" {
                        value[name] = field.clone();
                    }
                }
                None
            }
            Block::ToolResult { .. } | Block::Image(_) => None,
        }
    }

    fn end_block(&mut self) {
        let input = mem::take(&mut self.opaque_input);
        if !input.is_empty()
            && let Some(Block::Opaque { value }) = self.blocks.last_mut()
        {
            value["input"] = arguments_object(&input);
        }
    }
}

/// Appends a piece of text to `whole`, and returns it unless it is empty.
fn append(whole: &mut String, piece: &Value) -> Option<String> {
    let piece = non_empty_text(piece)?;
    whole.push_str(piece);
    Some(piece.to_owned())
}

fn parse_stop_reason(reason: &str) -> FinishReason {
    match reason {
        "tool_use" => FinishReason::Tools,
        "max_tokens" | "model_context_window_exceeded" => FinishReason::Length,
        "refusal" => FinishReason::Refusal,
        _ => FinishReason::Stop,
    }
}
