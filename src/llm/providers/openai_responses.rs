//! OpenAI's Responses API.
//!
//! Nothing is stored at the provider, so the items of a reply are sent back in the next request. A
//! reply keeps each item whole as an opaque block, beside the text or call that was read from it.

use std::collections::BTreeMap;
use std::mem;

use serde_json::{Value, json};

use super::{Codec, Decoder, Flow, UsageEvent, openai_chat};
use crate::llm::json::{arguments_object, items_of, parse_event, text_of};
use crate::llm::{Block, Delta, LlmError, Message, Request, Role, Tool};
use crate::protocol::billing::BilledUsage;
use crate::protocol::models::{FinishReason, ModelSettings};

pub struct OpenaiResponses;

impl Codec for OpenaiResponses {
    fn default_base_url(&self) -> &'static str {
        openai_chat::BASE_URL
    }

    fn stream_path(&self, _: &ModelSettings) -> String {
        "responses".to_owned()
    }

    fn encode(&self, settings: &ModelSettings, request: &Request) -> Value {
        let input: Vec<_> = request.messages.iter().flat_map(encode_message).collect();
        let mut body = json!({
            "model": settings.name,
            "stream": true,
            "store": false,
            "max_output_tokens": request.output_tokens,
            "input": input,
        });

        // Models that do not reason refuse to be asked for their reasoning.
        if settings.reasons() != Some(false) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if request.thinking.is_shown {
            body["reasoning"]["summary"] = "auto".into();
        }
        if let Some(effort) = request.thinking.effort {
            body["reasoning"]["effort"] = openai_chat::effort_name(settings, effort).into();
        }
        if !request.system.is_empty() {
            body["instructions"] = request.system.as_str().into();
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(encode_tool).collect();
        }

        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ResponseDecoder>::default()
    }

    fn usage_event<'a>(&self, event: &'a Value) -> UsageEvent<'a> {
        let Some(kind) = text_of(&event["type"]).strip_prefix("response.") else {
            // It is a whole response, which was not streamed.
            return UsageEvent {
                usage: &event["usage"],
                output: &Value::Null,
                has_finish_reason: false,
                is_last: false,
            };
        };

        let is_delta = kind.ends_with(".delta");
        let is_last = matches!(kind, "completed" | "incomplete" | "failed");
        UsageEvent {
            usage: &event["response"]["usage"],
            output: if is_delta { event } else { &Value::Null },
            has_finish_reason: is_last,
            is_last,
        }
    }

    fn billed(&self, usage: &Value) -> BilledUsage {
        openai_chat::read_usage(usage, "input_tokens", "output_tokens")
    }
}

/// Encodes a message as input items. Of a reply, only the opaque blocks are sent.
fn encode_message(message: &Message) -> Vec<Value> {
    let mut items = Vec::new();
    let mut content = Vec::new();
    for block in &message.blocks {
        match block {
            Block::Opaque { value } => items.push(value.clone()),
            Block::ToolResult { id, text, .. } => {
                items.push(json!({"type": "function_call_output", "call_id": id, "output": text}));
            }
            Block::Text { text } if message.role == Role::User => {
                content.push(json!({"type": "input_text", "text": text}));
            }
            Block::Image(image) => {
                let url = image.data_url();
                content.push(json!({"type": "input_image", "image_url": url, "detail": "auto"}));
            }
            Block::Text { .. } | Block::Thinking { .. } | Block::ToolCall { .. } => {}
        }
    }

    // Reasoning is refused without the item that it led to.
    while items.last().is_some_and(|item| item["type"] == "reasoning") {
        items.pop();
    }

    if !content.is_empty() {
        items.push(json!({"role": "user", "content": content}));
    }
    items
}

fn encode_tool(tool: &Tool) -> Value {
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.schema,
        // Strict mode, which is the default here, would make every optional argument required.
        "strict": false,
    })
}

#[derive(Default)]
struct ResponseDecoder {
    /// The reply's items, by their `output_index`.
    items: BTreeMap<u64, OutputItem>,
    has_refused: bool,
    finish: Option<FinishReason>,
}

/// One message, tool call or piece of reasoning in a reply.
#[derive(Default)]
struct OutputItem {
    /// The item as the provider last sent it.
    value: Value,
    /// Its text, thinking or arguments so far.
    streamed: String,
    is_done: bool,
}

impl Decoder for ResponseDecoder {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<Flow, LlmError> {
        let event = parse_event(data)?;
        let kind = text_of(&event["type"]).trim_start_matches("response.");
        let index = event["output_index"].as_u64().unwrap_or_default();

        match kind {
            "output_item.added" => {
                self.items.entry(index).or_default().value = event["item"].clone();
            }
            "output_item.done" => deltas.extend(self.complete_item(index, &event["item"])),
            "output_text.delta"
            | "refusal.delta"
            | "function_call_arguments.delta"
            | "reasoning_summary_text.delta"
            | "reasoning_text.delta" => {
                self.has_refused |= kind == "refusal.delta";
                deltas.extend(self.extend_item(index, text_of(&event["delta"])));
            }
            "reasoning_summary_part.done" => deltas.extend(self.extend_item(index, "\n\n")),
            "completed" | "incomplete" => {
                self.finish = Some(self.finish_reason(kind, &event["response"]));
                return Ok(Flow::End);
            }
            "failed" => return Err(LlmError::from_event(&event["response"])),
            "error" => return Err(LlmError::from_event(&event)),
            _ => {}
        }

        Ok(Flow::Continue)
    }

    fn finish(&self) -> Option<FinishReason> {
        self.finish
    }

    fn is_thinking(&self) -> bool {
        let last = self.items.values().next_back();
        last.is_some_and(|item| item.value["type"] == "reasoning" && !item.is_done)
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        let items = mem::take(&mut self.items).into_values();
        items.flat_map(OutputItem::into_blocks).collect()
    }
}

impl ResponseDecoder {
    fn extend_item(&mut self, index: u64, text: &str) -> Option<Delta> {
        let earlier_items = self.items.range(..index);
        let earlier_calls = earlier_items.filter(|(_, item)| item.is_call()).count();

        let item = self.items.entry(index).or_default();
        if text.is_empty() {
            return None;
        }
        item.streamed.push_str(text);

        let text = text.to_owned();
        Some(match text_of(&item.value["type"]) {
            "function_call" => Delta::ToolArguments {
                call: earlier_calls,
                name: text_of(&item.value["name"]).to_owned(),
                text,
            },
            "reasoning" => Delta::Thinking(text),
            _ => Delta::Text(text),
        })
    }

    /// Stores a finished item, and returns what of it was not streamed. Some servers send an item
    /// only whole.
    fn complete_item(&mut self, index: u64, value: &Value) -> Option<Delta> {
        let item = self.items.entry(index).or_default();
        item.value = value.clone();
        item.is_done = true;

        let parts = items_of(&value["content"]).iter();
        let mut whole: String = parts.map(|part| text_of(&part["text"])).collect();
        whole.push_str(text_of(&value["arguments"]));

        let rest = whole.strip_prefix(&item.streamed)?;
        self.extend_item(index, rest)
    }

    fn finish_reason(&self, event_kind: &str, response: &Value) -> FinishReason {
        if self.has_refused || response["incomplete_details"]["reason"] == "content_filter" {
            FinishReason::Refusal
        } else if event_kind == "incomplete" {
            FinishReason::Length
        } else if self.items.values().any(OutputItem::is_call) {
            FinishReason::Tools
        } else {
            FinishReason::Stop
        }
    }
}

impl OutputItem {
    fn is_call(&self) -> bool {
        self.value["type"] == "function_call"
    }

    fn into_blocks(self) -> Vec<Block> {
        match text_of(&self.value["type"]) {
            "function_call" => self.into_call_blocks(),
            "reasoning" => self.into_reasoning_blocks(),
            "message" | "" => self.into_message_blocks(),
            _ => vec![Block::Opaque { value: self.value }],
        }
    }

    fn into_call_blocks(mut self) -> Vec<Block> {
        // A call that was cut off must still be sent back with valid arguments.
        if serde_json::from_str::<Value>(text_of(&self.value["arguments"])).is_err() {
            self.value["arguments"] = arguments_object(&self.streamed).to_string().into();
        }

        let call = Block::ToolCall {
            id: text_of(&self.value["call_id"]).to_owned(),
            name: text_of(&self.value["name"]).to_owned(),
            arguments: self.streamed,
        };
        vec![call, Block::Opaque { value: self.value }]
    }

    fn into_reasoning_blocks(self) -> Vec<Block> {
        let mut blocks = vec![Block::Thinking {
            text: self.streamed,
            signature: None,
        }];
        // Since nothing is stored at the provider, an item with only an id would name nothing.
        if self.value["encrypted_content"].is_string() {
            blocks.push(Block::Opaque { value: self.value });
        }
        blocks
    }

    fn into_message_blocks(self) -> Vec<Block> {
        let text = self.streamed;
        let value = if self.is_done {
            self.value
        } else {
            json!({"role": "assistant", "content": text})
        };
        vec![Block::Text { text }, Block::Opaque { value }]
    }
}
