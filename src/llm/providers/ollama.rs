//! Ollama's own chat API.
//!
//! Ollama speaks OpenAI's too, but there a model gets the server's default context, often 4,096
//! tokens, and the oldest messages of a longer prompt are dropped without a word. Here a request
//! sets the size, and a prompt that does not fit is an error.

use std::collections::HashMap;
use std::mem;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Codec, Decoder, Flow, UsageEvent, openai_chat, token_count};
use crate::limits;
use crate::llm::json::{arguments_object, items_of, non_empty_text, parse_event, text_of};
use crate::llm::{Block, Delta, LlmError, Message, Request, Role};
use crate::protocol::billing::BilledUsage;
use crate::protocol::ids::CallId;
use crate::protocol::log::Tokens;
use crate::protocol::models::{Effort, FinishReason, ModelSettings};

pub struct Ollama;

impl Codec for Ollama {
    fn default_base_url(&self) -> &'static str {
        "http://127.0.0.1:11434/v1"
    }

    fn stream_path(&self, _: &ModelSettings) -> String {
        "/api/chat".to_owned()
    }

    fn streams_json_lines(&self) -> bool {
        true
    }

    fn encode(&self, settings: &ModelSettings, request: &Request) -> Value {
        let mut messages = Vec::new();
        if !request.system.is_empty() {
            messages.push(json!({"role": "system", "content": request.system}));
        }
        let mut tool_names = HashMap::new();
        for message in &request.messages {
            messages.extend(encode_message(message, &mut tool_names));
        }

        let mut body = json!({
            "model": settings.name,
            "stream": true,
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": settings.context_tokens(), "num_predict": request.output_tokens},
            "messages": messages,
        });
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(openai_chat::encode_tool).collect();
        }
        match request.thinking.effort {
            Some(Effort::Max) => body["think"] = json!(Effort::High),
            Some(effort) => body["think"] = json!(effort),
            None => {}
        }

        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<LineDecoder>::default()
    }

    /// Ollama sends a tool call whole, after a silence that lasts as long as it takes to write.
    fn stall_timeout(&self) -> Duration {
        limits::MODEL_START_TIMEOUT
    }

    fn usage_event<'a>(&self, event: &'a Value) -> UsageEvent<'a> {
        let is_last = event["done"] == true;

        UsageEvent {
            usage: if is_last { event } else { &Value::Null },
            output: &event["message"],
            has_finish_reason: is_last,
            is_last,
        }
    }

    fn billed(&self, usage: &Value) -> BilledUsage {
        BilledUsage::from(Tokens {
            input: token_count(&usage["prompt_eval_count"]),
            output: token_count(&usage["eval_count"]),
            ..Tokens::default()
        })
    }
}

/// Encodes one message of ours as several: one for each tool result, and then one for the rest. A
/// result must name its tool, so `tool_names` remembers the tool of each call by its id.
fn encode_message<'a>(
    message: &'a Message,
    tool_names: &mut HashMap<&'a str, &'a str>,
) -> Vec<Value> {
    let mut encoded = Vec::new();
    let mut texts = Vec::new();
    let mut thinking = String::new();
    let mut images = Vec::new();
    let mut calls = Vec::new();

    for block in &message.blocks {
        match block {
            Block::Text { text } => texts.push(text.as_str()),
            Block::Thinking { text, .. } => thinking.push_str(text),
            Block::Image(image) => images.push(image.base64.as_str()),
            Block::ToolCall {
                id,
                name,
                arguments,
            } => {
                tool_names.insert(id, name);
                let function = json!({"name": name, "arguments": arguments_object(arguments)});
                calls.push(json!({"id": id, "function": function}));
            }
            Block::ToolResult { id, text, .. } => encoded.push(json!({
                "role": "tool",
                "tool_call_id": id,
                "tool_name": tool_names.get(id.as_str()),
                "content": text,
            })),
            Block::Opaque { .. } => {}
        }
    }

    let content = texts.join("\n\n");
    match message.role {
        Role::User if texts.is_empty() && images.is_empty() => {}
        Role::User => encoded.push(json!({"role": "user", "content": content, "images": images})),
        Role::Assistant => encoded.push(json!({
            "role": "assistant",
            "content": content,
            "thinking": thinking,
            "tool_calls": calls,
        })),
    }
    encoded
}

#[derive(Default)]
struct LineDecoder {
    thinking: String,
    text: String,
    calls: Vec<Block>,
    finish: Option<FinishReason>,
}

impl Decoder for LineDecoder {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<Flow, LlmError> {
        let line = parse_event(data)?;
        if !line["error"].is_null() {
            return Err(LlmError::from_event(&line));
        }

        let message = &line["message"];
        if let Some(text) = non_empty_text(&message["thinking"]) {
            self.thinking.push_str(text);
            deltas.push(Delta::Thinking(text.to_owned()));
        }
        if let Some(text) = non_empty_text(&message["content"]) {
            self.text.push_str(text);
            deltas.push(Delta::Text(text.to_owned()));
        }
        for call in items_of(&message["tool_calls"]) {
            deltas.push(self.add_call(call));
        }

        if line["done"] != true {
            return Ok(Flow::Continue);
        }
        self.finish = Some(match text_of(&line["done_reason"]) {
            "length" => FinishReason::Length,
            _ if self.calls.is_empty() => FinishReason::Stop,
            _ => FinishReason::Tools,
        });
        Ok(Flow::End)
    }

    fn finish(&self) -> Option<FinishReason> {
        self.finish
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        let mut blocks = Vec::new();
        if !self.thinking.is_empty() {
            blocks.push(Block::Thinking {
                text: mem::take(&mut self.thinking),
                signature: None,
            });
        }
        if !self.text.is_empty() {
            let text = mem::take(&mut self.text);
            blocks.push(Block::Text { text });
        }

        blocks.append(&mut self.calls);
        blocks
    }
}

impl LineDecoder {
    /// Adds a tool call, which always comes whole.
    fn add_call(&mut self, call: &Value) -> Delta {
        let name = text_of(&call["function"]["name"]).to_owned();
        let arguments = call["function"]["arguments"].to_string();
        let id = match non_empty_text(&call["id"]) {
            Some(id) => id.to_owned(),
            None => CallId::generate().to_string(),
        };

        let delta = Delta::ToolArguments {
            call: self.calls.len(),
            name: name.clone(),
            text: arguments.clone(),
        };
        self.calls.push(Block::ToolCall {
            id,
            name,
            arguments,
        });
        delta
    }
}
