//! OpenAI's chat completions, as OpenAI, OpenRouter, Ollama, vLLM and llama.cpp speak them.

use serde_json::{Value, json};

use super::{
    Block, Decoder, Delta, LlmError, Message, Request, Role, arguments_object, parse_event,
    providers, text_of,
};
use crate::protocol::ids::CallId;
use crate::protocol::models::{Finish, ModelSettings};

pub fn encode(settings: &ModelSettings, request: &Request) -> Value {
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system}));
    }

    for message in &request.messages {
        encode_message(message, &mut messages);
    }

    let mut body = json!({"model": settings.name, "stream": true, "stream_options": {"include_usage": true}, "messages": messages});
    // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
    let limit = if providers::is_openai(settings) {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    body[limit] = request.output_tokens.into();

    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
        });
        body["tools"] = tools.collect();
    }

    body
}

fn encode_message(message: &Message, out: &mut Vec<Value>) {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    let mut calls = Vec::new();
    let mut encoded =
        json!({"role": if message.role == Role::User { "user" } else { "assistant" }});

    for block in &message.blocks {
        match block {
            Block::Text { text } => texts.push(text.as_str()),
            Block::ToolCall {
                id,
                name,
                arguments,
            } => {
                let arguments = arguments_object(arguments).to_string();
                calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}));
            }
            Block::ToolResult { id, text, .. } => {
                out.push(json!({"role": "tool", "tool_call_id": id, "content": text}))
            }
            Block::Opaque { value } => value
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(field, value)| encoded[field] = value.clone()),
            Block::Image(image) => {
                images.push(json!({"type": "image_url", "image_url": {"url": image.url()}}))
            }
            Block::Thinking { .. } => {}
        }
    }

    if texts.is_empty() && images.is_empty() && message.role == Role::User {
        return;
    }

    // Servers for text alone take no list of parts.
    let text = texts.join("\n\n");
    encoded["content"] = if images.is_empty() {
        text.into()
    } else {
        (!text.is_empty())
            .then(|| json!({"type": "text", "text": text}))
            .into_iter()
            .chain(images)
            .collect()
    };

    if !calls.is_empty() {
        encoded["tool_calls"] = calls.into();
    }

    out.push(encoded);
}

#[derive(Default)]
pub struct Stream {
    thinking: String,
    /// Servers that call it `reasoning_content` want it back with the tools' results.
    return_thinking: bool,
    /// OpenRouter's form of signed and encrypted thinking.
    details: Vec<Value>,
    text: String,
    calls: Vec<Call>,

    finish: Option<Finish>,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Decoder for Stream {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<bool, LlmError> {
        if data.trim() == "[DONE]" {
            return Ok(false);
        }

        let chunk = parse_event(data)?;
        if !chunk["error"].is_null() {
            return Err(LlmError::of_event(&chunk));
        }

        let choice = &chunk["choices"][0];
        let filled = |field: &str| {
            choice["delta"][field]
                .as_str()
                .filter(|text| !text.is_empty())
        };
        self.return_thinking |= filled("reasoning_content").is_some();

        if let Some(text) = filled("reasoning_content").or(filled("reasoning")) {
            self.thinking.push_str(text);
            deltas.push(Delta::Thinking(text.to_owned()));
        }

        choice["delta"]["reasoning_details"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|detail| self.extend_details(detail));
        if let Some(text) = filled("content").or(filled("refusal")) {
            self.text.push_str(text);
            deltas.push(Delta::Text(text.to_owned()));
        }

        if filled("refusal").is_some() {
            self.finish = Some(Finish::Refusal);
        }

        for part in choice["delta"]["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
        {
            deltas.extend(self.extend_call(part));
        }

        self.finish = self.finish.or(match text_of(&choice["finish_reason"]) {
            "" | "error" => None,
            "length" => Some(Finish::Length),
            "content_filter" => Some(Finish::Refusal),
            _ if !self.calls.is_empty() => Some(Finish::Tools),
            _ => Some(Finish::Stop),
        });

        // The usage chunk is the last, and not every server follows it with [DONE].
        Ok(!(self.finish.is_some() && chunk["usage"].is_object() && choice.is_null()))
    }

    fn finish(&self) -> Option<Finish> {
        self.finish
    }

    fn blocks(&mut self) -> Vec<Block> {
        let mut blocks = Vec::new();
        if self.return_thinking && !self.calls.is_empty() {
            blocks.push(Block::Opaque {
                value: json!({"reasoning_content": self.thinking}),
            });
        }

        if !self.details.is_empty() {
            blocks.push(Block::Opaque {
                value: json!({"reasoning_details": self.details}),
            });
        }

        if !self.thinking.is_empty() {
            blocks.push(Block::Thinking {
                text: std::mem::take(&mut self.thinking),
                signature: None,
            });
        }

        if !self.text.is_empty() {
            blocks.push(Block::Text {
                text: std::mem::take(&mut self.text),
            });
        }

        blocks.extend(self.calls.drain(..).map(
            |Call {
                 id,
                 name,
                 arguments,
                 ..
             }| Block::ToolCall {
                id: if id.is_empty() {
                    CallId::generate().to_string()
                } else {
                    id
                },
                name,
                arguments,
            },
        ));
        blocks
    }
}

impl Stream {
    /// A text comes in pieces, and its signature holds for the whole.
    fn extend_details(&mut self, detail: &Value) {
        let continued = |last: &&mut Value| {
            last["type"] == "reasoning.text"
                && detail["type"] == last["type"]
                && detail["index"] == last["index"]
        };
        let Some(last) = self.details.last_mut().filter(continued) else {
            return self.details.push(detail.clone());
        };

        match &mut last["text"] {
            Value::String(whole) => whole.push_str(text_of(&detail["text"])),
            none => *none = detail["text"].clone(),
        }

        if !text_of(&detail["signature"]).is_empty() {
            last["signature"] = detail["signature"].clone();
        }
    }

    /// Some servers give every call the index 0, or none, so a new id starts a new call too.
    fn extend_call(&mut self, part: &Value) -> Option<Delta> {
        let index = part["index"].as_u64();
        let id = text_of(&part["id"]);
        let known = self
            .calls
            .iter()
            .rposition(|call| call.index == index && (id.is_empty() || call.id == id));
        let position = known.unwrap_or_else(|| {
            self.calls.push(Call {
                index,
                id: id.to_owned(),
                ..Call::default()
            });
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        if call.name.is_empty() {
            call.name = text_of(&part["function"]["name"]).to_owned();
        }

        let text = match &part["function"]["arguments"] {
            object @ Value::Object(_) => object.to_string(),
            other => text_of(other).to_owned(),
        };
        call.arguments.push_str(&text);
        (!text.is_empty()).then(|| Delta::ToolArguments {
            call: position,
            name: call.name.clone(),
            text,
        })
    }
}
