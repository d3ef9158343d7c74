//! OpenAI's Responses API, without storage at the provider: a reply's items come back in the next request.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    Block, Decoder, Delta, LlmError, Message, Request, Role, arguments_object, parse_event, text_of,
};
use crate::protocol::models::{Finish, ModelSettings};

pub fn encode(settings: &ModelSettings, request: &Request) -> Value {
    let input: Vec<_> = request.messages.iter().flat_map(encode_message).collect();
    let mut body = json!({"model": settings.name, "stream": true, "store": false, "max_output_tokens": request.output_tokens, "input": input});

    // Models that do not reason refuse to be asked for it.
    if !settings.name.starts_with("gpt-4") && !settings.name.contains("-chat") {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if !request.system.is_empty() {
        body["instructions"] = request.system.as_str().into();
    }

    if !request.tools.is_empty() {
        // Strict mode, the default here, would make every optional argument required.
        let tools = request.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false})
        });
        body["tools"] = tools.collect();
    }

    body
}

/// A reply holds each of its items whole, beside the text and calls that were read from them.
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
                content.push(json!({"type": "input_text", "text": text}))
            }
            Block::Image(image) => content
                .push(json!({"type": "input_image", "image_url": image.url(), "detail": "auto"})),
            Block::Text { .. } | Block::Thinking { .. } | Block::ToolCall { .. } => {}
        }
    }

    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| item["type"] == "reasoning").is_some() {}

    items.extend((!content.is_empty()).then(|| json!({"role": "user", "content": content})));
    items
}

#[derive(Default)]
pub struct Stream {
    /// By `output_index`.
    items: BTreeMap<u64, Item>,
    refused: bool,

    finish: Option<Finish>,
}

#[derive(Default)]
struct Item {
    value: Value,
    /// Its text, thinking or arguments so far.
    streamed: String,
    done: bool,
}

impl Decoder for Stream {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<bool, LlmError> {
        let event = parse_event(data)?;
        let index = event["output_index"].as_u64().unwrap_or_default();
        let response = &event["response"];
        match text_of(&event["type"]).trim_start_matches("response.") {
            "output_item.added" => {
                self.items.entry(index).or_default().value = event["item"].clone()
            }
            "output_item.done" => self.close(index, &event["item"], deltas),
            kind @ ("output_text.delta"
            | "refusal.delta"
            | "function_call_arguments.delta"
            | "reasoning_summary_text.delta"
            | "reasoning_text.delta") => {
                self.refused |= kind == "refusal.delta";
                self.extend(index, text_of(&event["delta"]), deltas);
            }
            "reasoning_summary_part.done" => self.extend(index, "\n\n", deltas),
            kind @ ("completed" | "incomplete") => {
                self.finish = Some(match text_of(&response["incomplete_details"]["reason"]) {
                    reason if reason == "content_filter" || self.refused => Finish::Refusal,
                    _ if kind == "incomplete" => Finish::Length,
                    _ if self.items.values().any(Item::is_call) => Finish::Tools,
                    _ => Finish::Stop,
                });
                return Ok(false);
            }
            "failed" => return Err(LlmError::of_event(response)),
            "error" => return Err(LlmError::of_event(&event)),
            _ => {}
        }

        Ok(true)
    }

    fn finish(&self) -> Option<Finish> {
        self.finish
    }

    fn blocks(&mut self) -> Vec<Block> {
        std::mem::take(&mut self.items)
            .into_values()
            .flat_map(Item::blocks)
            .collect()
    }
}

impl Stream {
    fn extend(&mut self, index: u64, more: &str, deltas: &mut Vec<Delta>) {
        let call = self
            .items
            .range(..index)
            .filter(|(_, item)| item.is_call())
            .count();
        let item = self.items.entry(index).or_default();
        let text = more.to_owned();
        item.streamed.push_str(more);
        deltas.extend(
            (!more.is_empty()).then(|| match text_of(&item.value["type"]) {
                "function_call" => Delta::ToolArguments {
                    call,
                    name: text_of(&item.value["name"]).to_owned(),
                    text,
                },
                "reasoning" => Delta::Thinking(text),
                _ => Delta::Text(text),
            }),
        );
    }

    /// Some servers send an item only whole.
    fn close(&mut self, index: u64, value: &Value, deltas: &mut Vec<Delta>) {
        let item = self.items.entry(index).or_default();
        (item.value, item.done) = (value.clone(), true);
        let parts = value["content"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|part| text_of(&part["text"]));
        let whole: String = parts.chain([text_of(&value["arguments"])]).collect();
        if let Some(rest) = whole.strip_prefix(&item.streamed) {
            self.extend(index, rest, deltas);
        }
    }
}

impl Item {
    fn is_call(&self) -> bool {
        self.value["type"] == "function_call"
    }

    fn blocks(self) -> Vec<Block> {
        let Self {
            mut value,
            streamed,
            done,
        } = self;
        match text_of(&value["type"]) {
            "function_call" => {
                let id = text_of(&value["call_id"]).to_owned();
                let name = text_of(&value["name"]).to_owned();

                if serde_json::from_str::<Value>(text_of(&value["arguments"])).is_err() {
                    value["arguments"] = arguments_object(&streamed).to_string().into();
                }

                vec![
                    Block::ToolCall {
                        id,
                        name,
                        arguments: streamed,
                    },
                    Block::Opaque { value },
                ]
            }
            "reasoning" => {
                // With nothing stored at the provider, an id alone names nothing.
                let sealed = value["encrypted_content"]
                    .is_string()
                    .then_some(Block::Opaque { value });
                [Block::Thinking {
                    text: streamed,
                    signature: None,
                }]
                .into_iter()
                .chain(sealed)
                .collect()
            }
            "message" | "" => {
                let value = if done {
                    value
                } else {
                    json!({"role": "assistant", "content": streamed})
                };
                vec![Block::Text { text: streamed }, Block::Opaque { value }]
            }
            _ => vec![Block::Opaque { value }],
        }
    }
}
