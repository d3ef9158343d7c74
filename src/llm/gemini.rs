//! Gemini's `streamGenerateContent`.
//!
//! A thought signature belongs to one part, and must come back on that part. It is kept as an opaque block after it.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    Block, Decoder, Delta, LlmError, Request, Role, arguments_object, parse_event, text_of,
};
use crate::protocol::ids::CallId;
use crate::protocol::models::{Finish, ModelSettings};

/// Marks an id that we gave a call, and that the provider does not know.
const OUR_ID: &str = "unnamed_";

pub fn path(settings: &ModelSettings, method: &str) -> String {
    format!(
        "v1beta/models/{}:{method}",
        settings
            .name
            .trim_start_matches("models/")
            .replace(['/', '?', '#'], "")
    )
}

pub fn encode(settings: &ModelSettings, request: &Request) -> Value {
    let mut names = HashMap::new();
    let mut contents: Vec<(Role, Vec<Value>)> = Vec::new();

    for message in &request.messages {
        let parts = encode_parts(&message.blocks, &mut names);
        match contents.last_mut() {
            Some((role, earlier)) if *role == message.role => earlier.extend(parts),
            _ if parts.is_empty() => {}
            _ => contents.push((message.role, parts)),
        }
    }

    let contents = contents
        .into_iter()
        .map(|(role, parts)| json!({"role": if role == Role::User { "user" } else { "model" }, "parts": parts}));
    let mut body = json!({"contents": contents.collect::<Value>(), "generationConfig": {"maxOutputTokens": request.output_tokens}});

    // Models that do not think refuse to be asked for their thoughts.
    if settings.name.contains("gemini-") && !settings.name.contains("gemini-2.0") {
        body["generationConfig"]["thinkingConfig"] = json!({"includeThoughts": true});
    }
    if !request.system.is_empty() {
        body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
    }

    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(
            |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.schema}),
        );
        body["tools"] = json!([{"functionDeclarations": tools.collect::<Value>()}]);
    }

    body
}

/// A result is matched to its call by the tool's name, which `names` remembers by id.
fn encode_parts<'a>(blocks: &'a [Block], names: &mut HashMap<&'a str, &'a str>) -> Vec<Value> {
    let with_id = |mut value: Value, id: &str| {
        if !id.starts_with(OUR_ID) {
            value["id"] = id.into();
        }
        value
    };

    let mut parts: Vec<Value> = Vec::new();
    for block in blocks {
        match block {
            Block::Text { text } => parts.push(json!({"text": text})),
            Block::Thinking { text, .. } => parts.push(json!({"text": text, "thought": true})),
            Block::Image(image) => parts
                .push(json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}})),
            Block::ToolCall {
                id,
                name,
                arguments,
            } => {
                names.insert(id, name);
                parts.push(
                    json!({"functionCall": with_id(json!({"name": name, "args": arguments_object(arguments)}), id)}),
                );
            }
            Block::ToolResult { id, text, failed } => {
                let response = json!({"name": names.get(id.as_str()), "response": {(if *failed { "error" } else { "output" }): text}});
                parts.push(json!({"functionResponse": with_id(response, id)}));
            }
            Block::Opaque { value } => {
                parts
                    .last_mut()
                    .into_iter()
                    .for_each(|part| part["thoughtSignature"] = value["thoughtSignature"].clone());
            }
        }
    }

    parts.retain(|part| {
        part["thoughtSignature"].is_string() || part["thought"] != true && part["text"] != ""
    });
    parts
}

#[derive(Default)]
pub struct Stream {
    blocks: Vec<Block>,
    calls: usize,

    finish: Option<Finish>,
}

impl Decoder for Stream {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<bool, LlmError> {
        let chunk = parse_event(data)?;
        if chunk["error"].is_object() {
            return Err(LlmError::of_event(&chunk));
        }

        let candidate = &chunk["candidates"][0];
        for part in candidate["content"]["parts"]
            .as_array()
            .into_iter()
            .flatten()
        {
            self.take(part, deltas);
        }

        self.finish = self.finish.or(match text_of(&candidate["finishReason"]) {
            _ if chunk["promptFeedback"]["blockReason"].is_string() => Some(Finish::Refusal),
            "STOP" if self.calls > 0 => Some(Finish::Tools),
            "STOP" => Some(Finish::Stop),
            "MAX_TOKENS" | "CONTINUATION" => Some(Finish::Length),
            "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" => {
                Some(Finish::Refusal)
            }
            // The others, such as MALFORMED_FUNCTION_CALL, are slips that another attempt may not make.
            _ => None,
        });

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
    fn take(&mut self, part: &Value, deltas: &mut Vec<Delta>) {
        let text = text_of(&part["text"]).to_owned();
        let call = &part["functionCall"];
        let signature = &part["thoughtSignature"];
        let thought = part["thought"] == true;

        if call.is_object() {
            let name = text_of(&call["name"]).to_owned();
            let arguments = if call["args"].is_object() {
                call["args"].to_string()
            } else {
                "{}".to_owned()
            };

            let id = call["id"]
                .as_str()
                .map_or_else(|| format!("{OUR_ID}{}", CallId::generate()), str::to_owned);
            deltas.push(Delta::ToolArguments {
                call: self.calls,
                name: name.clone(),
                text: arguments.clone(),
            });

            self.blocks.push(Block::ToolCall {
                id,
                name,
                arguments,
            });

            self.calls += 1;
        } else {
            deltas.extend((!text.is_empty()).then(|| {
                if thought {
                    Delta::Thinking(text.clone())
                } else {
                    Delta::Text(text.clone())
                }
            }));
            match (
                self.blocks.last_mut().filter(|_| signature.is_null()),
                thought,
            ) {
                (Some(Block::Text { text: whole }), false)
                | (Some(Block::Thinking { text: whole, .. }), true) => whole.push_str(&text),
                (_, false) => self.blocks.push(Block::Text { text }),
                (_, true) => self.blocks.push(Block::Thinking {
                    text,
                    signature: None,
                }),
            }
        }

        self.blocks
            .extend(signature.is_string().then(|| Block::Opaque {
                value: json!({"thoughtSignature": signature}),
            }));
    }
}
