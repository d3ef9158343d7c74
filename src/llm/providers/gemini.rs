//! Gemini's `streamGenerateContent` API.
//!
//! A thought signature belongs to one part of a reply, and must be sent back on that part. It is
//! kept as an opaque block that follows the part's own.

use std::collections::HashMap;
use std::mem;
use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Codec, Decoder, Flow, UsageEvent, token_count};
use crate::limits;
use crate::llm::json::{arguments_object, items_of, parse_event, text_of};
use crate::llm::{Block, Delta, LlmError, Message, Request, Role, Tool};
use crate::protocol::billing::BilledUsage;
use crate::protocol::ids::CallId;
use crate::protocol::log::Tokens;
use crate::protocol::models::{Effort, FinishReason, ModelSettings};

pub const BASE_URL: &str = "https://generativelanguage.googleapis.com";
/// Starts the id that we give a call which came with none. Such an id is never sent back.
const GENERATED_ID_PREFIX: &str = "unnamed_";

pub struct Gemini;

impl Codec for Gemini {
    fn default_base_url(&self) -> &'static str {
        BASE_URL
    }

    fn add_headers(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.header("x-goog-api-key", key),
            None => request,
        }
    }

    fn stream_path(&self, settings: &ModelSettings) -> String {
        method_path(settings, "streamGenerateContent")
    }

    fn stream_query(&self) -> &'static [(&'static str, &'static str)] {
        &[("alt", "sse")]
    }

    fn encode(&self, settings: &ModelSettings, request: &Request) -> Value {
        let mut body = json!({
            "contents": encode_messages(&request.messages),
            "generationConfig": {"maxOutputTokens": request.output_tokens},
        });

        if request.thinking.is_shown {
            body["generationConfig"]["thinkingConfig"]["includeThoughts"] = true.into();
        }
        if let Some(effort) = request.thinking.effort {
            let (field, value) = encode_effort(settings, effort);
            body["generationConfig"]["thinkingConfig"][field] = value;
        }
        if !request.system.is_empty() {
            body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
        }
        if !request.tools.is_empty() {
            let functions: Value = request.tools.iter().map(encode_tool).collect();
            body["tools"] = json!([{"functionDeclarations": functions}]);
        }

        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ContentDecoder>::default()
    }

    /// Gemini sends a tool call whole, after a silence that lasts as long as it takes to write.
    fn stall_timeout(&self) -> Duration {
        limits::MODEL_START_TIMEOUT
    }

    fn usage_event<'a>(&self, event: &'a Value) -> UsageEvent<'a> {
        // Usage that does not count the prompt is only a placeholder.
        let usage = &event["usageMetadata"];
        let is_counted = token_count(&usage["promptTokenCount"]) > 0;
        let has_finished = items_of(&event["candidates"])
            .iter()
            .any(|candidate| candidate["finishReason"].is_string());

        UsageEvent {
            usage: if is_counted { usage } else { &Value::Null },
            output: &event["candidates"],
            has_finish_reason: has_finished || is_prompt_blocked(event),
            is_last: false,
        }
    }

    fn billed(&self, usage: &Value) -> BilledUsage {
        let count = |field: &str| token_count(&usage[field]);

        // The prompt's count includes cached tokens, but not the results of the provider's own
        // tools. The candidates' count does not include thoughts.
        let cache_read = count("cachedContentTokenCount");
        let uncached_prompt = (count("promptTokenCount") - cache_read).max(0);
        BilledUsage::from(Tokens {
            input: uncached_prompt + count("toolUsePromptTokenCount"),
            output: count("candidatesTokenCount") + count("thoughtsTokenCount"),
            cache_read,
            cache_write: 0,
        })
    }
}

/// Returns the path of one of a model's methods. The model's name cannot lead to another path.
pub fn method_path(settings: &ModelSettings, method: &str) -> String {
    let name = settings.name.trim_start_matches("models/");
    let name = name.replace(['/', '?', '#'], "");
    format!("v1beta/models/{name}:{method}")
}

/// Returns the field that sets an effort, and its value. Gemini 2.5 takes tokens, and later models a
/// level.
fn encode_effort(settings: &ModelSettings, effort: Effort) -> (&'static str, Value) {
    let (tokens, level) = match effort {
        Effort::Low => (1024, "LOW"),
        Effort::Medium => (8192, "MEDIUM"),
        Effort::High | Effort::Max => (24_576, "HIGH"),
    };

    if settings.name.contains("gemini-2.5") {
        ("thinkingBudget", tokens.into())
    } else {
        ("thinkingLevel", level.into())
    }
}

/// Encodes a conversation. Neighbouring messages of one role are joined, and empty ones left out.
fn encode_messages(messages: &[Message]) -> Vec<Value> {
    let mut tool_names = HashMap::new();
    let mut joined: Vec<(Role, Vec<Value>)> = Vec::new();
    for message in messages {
        let parts = encode_parts(&message.blocks, &mut tool_names);
        match joined.last_mut() {
            Some((role, earlier)) if *role == message.role => earlier.extend(parts),
            _ if parts.is_empty() => {}
            _ => joined.push((message.role, parts)),
        }
    }

    let encode = |(role, parts)| match role {
        Role::User => json!({"role": "user", "parts": parts}),
        Role::Assistant => json!({"role": "model", "parts": parts}),
    };
    joined.into_iter().map(encode).collect()
}

/// Encodes the blocks of one message. A result must name its tool, so `tool_names` remembers the
/// tool of each call by its id.
fn encode_parts<'a>(blocks: &'a [Block], tool_names: &mut HashMap<&'a str, &'a str>) -> Vec<Value> {
    let mut parts: Vec<Value> = Vec::new();
    for block in blocks {
        match block {
            Block::Text { text } => parts.push(json!({"text": text})),
            Block::Thinking { text, .. } => parts.push(json!({"text": text, "thought": true})),
            Block::Image(image) => {
                let data = json!({"mimeType": image.media_type, "data": image.base64});
                parts.push(json!({"inlineData": data}));
            }
            Block::ToolCall {
                id,
                name,
                arguments,
            } => {
                tool_names.insert(id, name);
                let call = json!({"name": name, "args": arguments_object(arguments)});
                parts.push(json!({"functionCall": with_id(call, id)}));
            }
            Block::ToolResult { id, text, failed } => {
                let name = tool_names.get(id.as_str());
                let field = if *failed { "error" } else { "output" };
                let response = json!({"name": name, "response": {field: text}});
                parts.push(json!({"functionResponse": with_id(response, id)}));
            }
            Block::Opaque { value } => {
                if let Some(part) = parts.last_mut() {
                    part["thoughtSignature"] = value["thoughtSignature"].clone();
                }
            }
        }
    }

    // A thought or an empty text is sent back only to carry a signature.
    parts.retain(|part| {
        let has_content = part["thought"] != true && part["text"] != "";
        has_content || part["thoughtSignature"].is_string()
    });
    parts
}

/// Adds a call's id to the call or its result, if the id is the provider's.
fn with_id(mut value: Value, id: &str) -> Value {
    if !id.starts_with(GENERATED_ID_PREFIX) {
        value["id"] = id.into();
    }
    value
}

fn encode_tool(tool: &Tool) -> Value {
    json!({
        "name": tool.name,
        "description": tool.description,
        "parametersJsonSchema": tool.schema,
    })
}

fn is_prompt_blocked(chunk: &Value) -> bool {
    chunk["promptFeedback"]["blockReason"].is_string()
}

#[derive(Default)]
struct ContentDecoder {
    blocks: Vec<Block>,
    tool_calls: usize,
    finish: Option<FinishReason>,
}

impl Decoder for ContentDecoder {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<Flow, LlmError> {
        let chunk = parse_event(data)?;
        if chunk["error"].is_object() {
            return Err(LlmError::from_event(&chunk));
        }

        for part in items_of(&chunk["candidates"][0]["content"]["parts"]) {
            if part["functionCall"].is_object() {
                deltas.push(self.add_call(&part["functionCall"]));
            } else {
                deltas.extend(self.add_text(part));
            }

            if let Some(signature) = part["thoughtSignature"].as_str() {
                let value = json!({"thoughtSignature": signature});
                self.blocks.push(Block::Opaque { value });
            }
        }

        self.finish = self.finish.or(self.finish_reason(&chunk));
        Ok(Flow::Continue)
    }

    fn finish(&self) -> Option<FinishReason> {
        self.finish
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        mem::take(&mut self.blocks)
    }
}

impl ContentDecoder {
    /// Adds a tool call, which always comes whole.
    fn add_call(&mut self, call: &Value) -> Delta {
        let name = text_of(&call["name"]).to_owned();
        let arguments = match &call["args"] {
            args @ Value::Object(_) => args.to_string(),
            _ => "{}".to_owned(),
        };
        let id = match call["id"].as_str() {
            Some(id) => id.to_owned(),
            None => format!("{GENERATED_ID_PREFIX}{}", CallId::generate()),
        };

        let delta = Delta::ToolArguments {
            call: self.tool_calls,
            name: name.clone(),
            text: arguments.clone(),
        };
        self.tool_calls += 1;
        self.blocks.push(Block::ToolCall {
            id,
            name,
            arguments,
        });

        delta
    }

    /// Adds a part of text or thinking. It extends the last block, unless it has a signature.
    fn add_text(&mut self, part: &Value) -> Option<Delta> {
        let text = text_of(&part["text"]).to_owned();
        let is_thought = part["thought"] == true;
        let is_unsigned = part["thoughtSignature"].is_null();

        match (self.blocks.last_mut(), is_thought) {
            (Some(Block::Text { text: whole }), false)
            | (Some(Block::Thinking { text: whole, .. }), true)
                if is_unsigned =>
            {
                whole.push_str(&text);
            }
            (_, false) => self.blocks.push(Block::Text { text: text.clone() }),
            (_, true) => self.blocks.push(Block::Thinking {
                text: text.clone(),
                signature: None,
            }),
        }

        if text.is_empty() {
            None
        } else if is_thought {
            Some(Delta::Thinking(text))
        } else {
            Some(Delta::Text(text))
        }
    }

    fn finish_reason(&self, chunk: &Value) -> Option<FinishReason> {
        if is_prompt_blocked(chunk) {
            return Some(FinishReason::Refusal);
        }

        match text_of(&chunk["candidates"][0]["finishReason"]) {
            "STOP" if self.tool_calls > 0 => Some(FinishReason::Tools),
            "STOP" => Some(FinishReason::Stop),
            "MAX_TOKENS" | "CONTINUATION" => Some(FinishReason::Length),
            "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
            | "MODEL_ARMOR" => Some(FinishReason::Refusal),
            "MALFORMED_FUNCTION_CALL" => Some(FinishReason::BadCall),
            // The others, such as MALFORMED_RESPONSE, are slips that a retry may not repeat.
            _ => None,
        }
    }
}
