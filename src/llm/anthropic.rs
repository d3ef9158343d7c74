//! The Anthropic Messages API.

use serde_json::{Value, json};

use super::{
    Block, Decoder, Delta, LlmError, Request, Role, arguments_object, parse_event, text_of,
};
use crate::protocol::models::{Finish, ModelSettings};

pub fn encode(settings: &ModelSettings, request: &Request) -> Value {
    let mut messages: Vec<(Role, Vec<Value>)> = Vec::new();
    for message in &request.messages {
        for block in message.blocks.iter().filter_map(encode_block) {
            match messages.last_mut() {
                Some((role, content)) if *role == message.role => content.push(block),
                _ => messages.push((message.role, vec![block])),
            }
        }
    }

    // The instructions are the same for a project's runs, the opening for a run's turns, and each turn extends the last.
    let mark = || json!({"type": "ephemeral"});
    let count = messages.len();

    for (_, (_, content)) in messages
        .iter_mut()
        .enumerate()
        .filter(|(at, (role, _))| *role == Role::User && [0, count - 1].contains(at))
    {
        content
            .last_mut()
            .into_iter()
            .for_each(|block| block["cache_control"] = mark());
    }

    let messages: Vec<_> = messages
        .into_iter()
        .map(|(role, content)| json!({"role": if role == Role::User { "user" } else { "assistant" }, "content": content}))
        .collect();
    let mut body = json!({"model": settings.name, "max_tokens": request.output_tokens, "stream": true, "messages": messages});

    if !request.system.is_empty() {
        body["system"] = json!([{"type": "text", "text": request.system, "cache_control": mark()}]);
    }

    if !request.tools.is_empty() {
        // Without eager streaming, a file's content arrives in one piece after a long silence.
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema, "eager_input_streaming": true})
        });
        body["tools"] = tools.collect();
    }

    body
}

/// The API refuses blank text and unsigned thinking.
fn encode_block(block: &Block) -> Option<Value> {
    Some(match block {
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
            json!({"type": "tool_use", "id": id, "name": name, "input": arguments_object(arguments)})
        }
        Block::ToolResult { id, text, failed } => {
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed})
        }
        Block::Image(image) => {
            json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
        }
        Block::Opaque { value } => value.clone(),
    })
}

#[derive(Default)]
pub struct Stream {
    blocks: Vec<Block>,
    tool_calls: usize,
    /// The streamed input of the open block, when that is one we only pass on.
    opaque_input: String,

    finish: Option<Finish>,
}

impl Decoder for Stream {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<bool, LlmError> {
        let event = parse_event(data)?;
        match text_of(&event["type"]) {
            "content_block_start" => self.start_block(&event["content_block"], deltas),
            "content_block_delta" => self.extend_block(&event["delta"], deltas),
            "content_block_stop" => {
                let input = std::mem::take(&mut self.opaque_input);
                if let (Some(Block::Opaque { value }), false) =
                    (self.blocks.last_mut(), input.is_empty())
                {
                    value["input"] = arguments_object(&input);
                }
            }
            "message_delta" => {
                self.finish = match event["delta"]["stop_reason"].as_str() {
                    None => self.finish,
                    Some("tool_use") => Some(Finish::Tools),
                    Some("max_tokens" | "model_context_window_exceeded") => Some(Finish::Length),
                    Some("refusal") => Some(Finish::Refusal),
                    Some(_) => Some(Finish::Stop),
                };
            }
            "message_stop" => return Ok(false),
            "error" => return Err(LlmError::of_event(&event)),
            _ => {}
        }

        Ok(true)
    }

    fn finish(&self) -> Option<Finish> {
        self.finish
    }

    fn blocks(&mut self) -> Vec<Block> {
        std::mem::take(&mut self.blocks)
    }
}

impl Stream {
    fn start_block(&mut self, start: &Value, deltas: &mut Vec<Delta>) {
        self.blocks.push(match text_of(&start["type"]) {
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
            _ if start.is_object() => {
                return self.blocks.push(Block::Opaque {
                    value: start.clone(),
                });
            }
            _ => return,
        });
        self.extend_block(start, deltas);
    }

    /// Blocks arrive one after another, so a delta belongs to the last.
    fn extend_block(&mut self, delta: &Value, deltas: &mut Vec<Delta>) {
        let grow = |whole: &mut String, field: &str| {
            let more = delta[field].as_str().filter(|more| !more.is_empty())?;
            whole.push_str(more);
            Some(more.to_owned())
        };
        match self.blocks.last_mut() {
            Some(Block::Text { text }) => deltas.extend(grow(text, "text").map(Delta::Text)),
            Some(Block::Thinking { text, signature }) => {
                deltas.extend(grow(text, "thinking").map(Delta::Thinking));
                if !text_of(&delta["signature"]).is_empty() {
                    grow(signature.get_or_insert_default(), "signature");
                }
            }
            Some(Block::ToolCall {
                name, arguments, ..
            }) => {
                let call = self.tool_calls - 1;
                deltas.extend(
                    grow(arguments, "partial_json").map(|text| Delta::ToolArguments {
                        call,
                        name: name.clone(),
                        text,
                    }),
                );
            }
            Some(Block::Opaque { .. }) if delta["type"] == "input_json_delta" => {
                drop(grow(&mut self.opaque_input, "partial_json"))
            }
            Some(Block::Opaque { value }) => {
                for (field, more) in delta
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(field, _)| *field != "type")
                {
                    value[field] = more.clone();
                }
            }
            Some(Block::ToolResult { .. } | Block::Image(_)) | None => {}
        }
    }
}
