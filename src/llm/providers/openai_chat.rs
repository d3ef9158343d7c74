//! OpenAI's chat completions API, as OpenAI, OpenRouter, DeepSeek, vLLM and llama.cpp speak it.

use std::mem;

use serde_json::{Value, json};

use super::{Codec, Decoder, Flow, NO_REPLY, UsageEvent, token_count};
use crate::llm::json::{
    arguments_object, fields_of, items_of, non_empty_text, parse_event, remove_field, text_of,
};
use crate::llm::{Block, Delta, LlmError, Message, Request, Role, Tool};
use crate::protocol::billing::BilledUsage;
use crate::protocol::ids::{CallId, Micros};
use crate::protocol::log::Tokens;
use crate::protocol::models::{Api, Effort, FinishReason, ModelSettings, ProviderId};

pub const BASE_URL: &str = "https://api.openai.com/v1";
/// The field of an opaque block that holds what belongs to the tool call before it.
const CALL_EXTRA_FIELD: &str = "extra_content";

pub struct OpenaiChat;

impl Codec for OpenaiChat {
    fn default_base_url(&self) -> &'static str {
        BASE_URL
    }

    fn stream_path(&self, _: &ModelSettings) -> String {
        "chat/completions".to_owned()
    }

    fn encode(&self, settings: &ModelSettings, request: &Request) -> Value {
        let mut messages = Vec::new();
        if !request.system.is_empty() {
            messages.push(json!({"role": "system", "content": request.system}));
        }
        messages.extend(request.messages.iter().flat_map(encode_message));

        let mut body = json!({
            "model": settings.name,
            "stream": true,
            "stream_options": {"include_usage": true},
            "messages": messages,
        });

        // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
        if is_hosted_by_openai(settings) {
            body["max_completion_tokens"] = request.output_tokens.into();
        } else {
            body["max_tokens"] = request.output_tokens.into();
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(encode_tool).collect();
        }
        if let Some(effort) = request.thinking.effort {
            body["reasoning_effort"] = effort_name(settings, effort).into();
        }

        match settings.provider() {
            Some(ProviderId::Openrouter) => adapt_to_openrouter(&mut body, request),
            Some(ProviderId::Deepseek) => adapt_to_deepseek(&mut body),
            _ => {}
        }
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ChunkDecoder>::default()
    }

    fn usage_event<'a>(&self, event: &'a Value) -> UsageEvent<'a> {
        let mut choices = items_of(&event["choices"]).iter();
        UsageEvent {
            usage: &event["usage"],
            output: &event["choices"],
            has_finish_reason: choices.any(|choice| choice["finish_reason"].is_string()),
            is_last: false,
        }
    }

    fn billed(&self, usage: &Value) -> BilledUsage {
        BilledUsage {
            reported_cost: read_cost(usage),
            ..read_usage(usage, "prompt_tokens", "completion_tokens")
        }
    }
}

/// Returns whether a model runs at OpenAI or on Azure, and not on a server that only imitates them.
pub fn is_hosted_by_openai(settings: &ModelSettings) -> bool {
    let host = settings.base_url.as_ref().and_then(|url| url.host_str());
    matches!(
        settings.provider(),
        Some(ProviderId::Openai | ProviderId::Azure)
    ) || host.is_none_or(|host| host.ends_with(".azure.com"))
}

/// Returns a provider's name for an effort, in either of OpenAI's APIs.
pub fn effort_name(settings: &ModelSettings, effort: Effort) -> &'static str {
    let is_deepseek = settings.provider() == Some(ProviderId::Deepseek);
    let is_recent = ["gpt-5.6", "gpt-6"]
        .iter()
        .any(|family| settings.makers_name().starts_with(family));
    let takes_max = is_recent && settings.api == Api::OpenaiResponses;

    match effort {
        Effort::Low => "low",
        Effort::Medium if !is_deepseek => "medium",
        Effort::Medium | Effort::High => "high",
        Effort::Max if is_deepseek || takes_max => "max",
        Effort::Max => "xhigh",
    }
}

/// Asks for thinking in OpenRouter's own field, and asks for caching, which Claude does there only on
/// request.
fn adapt_to_openrouter(body: &mut Value, request: &Request) {
    if let Some(effort) = remove_field(body, "reasoning_effort") {
        body["reasoning"]["effort"] = effort;
    }
    if request.thinking.is_shown {
        body["reasoning"]["summary"] = "auto".into();
    }

    if text_of(&body["model"]).contains("anthropic/") {
        // The first mark moves along with the conversation. The instructions outlast a run.
        let mark = json!({"type": "ephemeral"});
        body["cache_control"] = mark.clone();
        if !request.system.is_empty() {
            let part = json!({"type": "text", "text": request.system, "cache_control": mark});
            body["messages"][0]["content"] = json!([part]);
        }
    }
}

/// Gives every reply a `reasoning_content`. DeepSeek refuses one without, even if it sent none.
fn adapt_to_deepseek(body: &mut Value) {
    for message in body["messages"].as_array_mut().into_iter().flatten() {
        if message["role"] == "assistant" && message["reasoning_content"].is_null() {
            message["reasoning_content"] = "".into();
        }
    }
}

/// Reads what OpenRouter charged. With the account's own key for the provider behind it, that is
/// only OpenRouter's fee, and the provider's charge comes on top.
fn read_cost(usage: &Value) -> Option<Micros> {
    let mut dollars = usage["cost"].as_f64()?;
    if usage["is_byok"] == true {
        dollars += usage["cost_details"]["upstream_inference_cost"].as_f64()?;
    }

    // Rounding first keeps the error of a float from adding a whole micro-dollar.
    let micros = ((dollars * 1e12).round() / 1e6).ceil();
    (0.0..=1e12)
        .contains(&micros)
        .then_some(Micros(micros as i64))
}

/// Reads the usage object of either of OpenAI's APIs, which differ only in the names of its fields.
/// The input's count includes cached tokens, and the output's includes reasoning.
pub fn read_usage(usage: &Value, input_field: &str, output_field: &str) -> BilledUsage {
    let details = &usage[format!("{input_field}_details")];
    let cache_read = token_count(&details["cached_tokens"]);
    let cache_write = token_count(&details["cache_write_tokens"]);

    BilledUsage::from(Tokens {
        input: (token_count(&usage[input_field]) - cache_read - cache_write).max(0),
        output: token_count(&usage[output_field]),
        cache_read,
        cache_write,
    })
}

/// Encodes one message of ours as several: one for each tool result, and then one for the rest.
fn encode_message(message: &Message) -> Vec<Value> {
    let mut encoded = Vec::new();
    let mut texts = Vec::new();
    let mut images = Vec::new();
    let mut calls: Vec<Value> = Vec::new();
    let mut rest = match message.role {
        Role::User => json!({"role": "user"}),
        Role::Assistant => json!({"role": "assistant"}),
    };

    for block in &message.blocks {
        match block {
            Block::Text { text } => texts.push(text.as_str()),
            Block::Image(image) => {
                images.push(json!({"type": "image_url", "image_url": {"url": image.data_url()}}));
            }
            Block::ToolCall {
                id,
                name,
                arguments,
            } => {
                let arguments = arguments_object(arguments).to_string();
                let function = json!({"name": name, "arguments": arguments});
                calls.push(json!({"id": id, "type": "function", "function": function}));
            }
            Block::ToolResult { id, text, .. } => {
                encoded.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
            }
            Block::Opaque { value } if value.get(CALL_EXTRA_FIELD).is_some() => {
                if let Some(call) = calls.last_mut() {
                    call[CALL_EXTRA_FIELD] = value[CALL_EXTRA_FIELD].clone();
                }
            }
            Block::Opaque { value } => {
                for (name, field) in fields_of(value) {
                    rest[name] = field.clone();
                }
            }
            Block::Thinking { .. } => {}
        }
    }

    if message.role == Role::User && texts.is_empty() && images.is_empty() {
        return encoded;
    }
    if message.role == Role::Assistant && texts.is_empty() && calls.is_empty() {
        texts.push(NO_REPLY);
    }

    rest["content"] = encode_content(texts.join("\n\n"), images);
    if !calls.is_empty() {
        rest["tool_calls"] = calls.into();
    }
    encoded.push(rest);
    encoded
}

/// Encodes content as a plain string where it can, since text-only servers take no list of parts.
fn encode_content(text: String, images: Vec<Value>) -> Value {
    if images.is_empty() {
        return text.into();
    }

    let mut parts = Vec::new();
    if !text.is_empty() {
        parts.push(json!({"type": "text", "text": text}));
    }
    parts.extend(images);
    parts.into()
}

pub fn encode_tool(tool: &Tool) -> Value {
    json!({
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema},
    })
}

#[derive(Default)]
struct ChunkDecoder {
    thinking: String,
    /// Servers that call thinking `reasoning_content` want it back with the tools' results, even
    /// if it is empty.
    must_return_thinking: bool,
    /// OpenRouter's form of signed and encrypted thinking.
    reasoning_details: Vec<Value>,
    text: String,
    calls: Vec<PartialCall>,
    finish: Option<FinishReason>,
}

/// A tool call that is still being written.
#[derive(Default)]
struct PartialCall {
    /// The server's number for it, which may be missing or the same for all.
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Gemini's thought signature, which must go back on the same call.
    extra: Option<Value>,
}

impl Decoder for ChunkDecoder {
    fn feed(&mut self, data: &str, deltas: &mut Vec<Delta>) -> Result<Flow, LlmError> {
        if data.trim() == "[DONE]" {
            return Ok(Flow::End);
        }

        let chunk = parse_event(data)?;
        // Gemini wraps its errors in a list.
        if let Some(event) = [&chunk, &chunk[0]]
            .into_iter()
            .find(|it| !it["error"].is_null())
        {
            return Err(LlmError::from_event(event));
        }

        let choice = &chunk["choices"][0];
        deltas.extend(self.add_thinking(&choice["delta"]));
        deltas.extend(self.add_text(&choice["delta"]));
        for piece in items_of(&choice["delta"]["tool_calls"]) {
            deltas.extend(self.add_to_call(piece));
        }
        self.finish = self.finish.or(self.finish_reason(choice));

        // The chunk with only usage is the last, and not every server follows it with [DONE].
        if self.finish.is_some() && chunk["usage"].is_object() && choice.is_null() {
            return Ok(Flow::End);
        }
        Ok(Flow::Continue)
    }

    fn finish(&self) -> Option<FinishReason> {
        self.finish
    }

    fn take_blocks(&mut self) -> Vec<Block> {
        let mut blocks = Vec::new();
        if self.must_return_thinking && !self.calls.is_empty() {
            let value = json!({"reasoning_content": self.thinking});
            blocks.push(Block::Opaque { value });
        }
        if !self.reasoning_details.is_empty() {
            let value = json!({"reasoning_details": self.reasoning_details});
            blocks.push(Block::Opaque { value });
        }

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

        blocks.extend(self.calls.drain(..).flat_map(PartialCall::into_blocks));
        blocks
    }
}

impl ChunkDecoder {
    fn add_thinking(&mut self, delta: &Value) -> Option<Delta> {
        for detail in items_of(&delta["reasoning_details"]) {
            self.add_reasoning_detail(detail);
        }

        self.must_return_thinking |= delta["reasoning_content"].is_string();

        let reasoning_content = non_empty_text(&delta["reasoning_content"]);
        let text = reasoning_content.or(non_empty_text(&delta["reasoning"]))?;
        self.thinking.push_str(text);
        Some(Delta::Thinking(text.to_owned()))
    }

    /// Adds one of OpenRouter's details. The pieces of a text are joined, because its signature
    /// holds for the whole.
    fn add_reasoning_detail(&mut self, detail: &Value) {
        if let Some(last) = self.reasoning_details.last_mut()
            && last["type"] == "reasoning.text"
            && detail["type"] == last["type"]
            && detail["index"] == last["index"]
        {
            match &mut last["text"] {
                Value::String(whole) => whole.push_str(text_of(&detail["text"])),
                missing => *missing = detail["text"].clone(),
            }
            if let Some(signature) = non_empty_text(&detail["signature"]) {
                last["signature"] = signature.into();
            }
        } else {
            self.reasoning_details.push(detail.clone());
        }
    }

    fn add_text(&mut self, delta: &Value) -> Option<Delta> {
        let refusal = non_empty_text(&delta["refusal"]);
        if refusal.is_some() {
            self.finish = Some(FinishReason::Refusal);
        }

        let text = non_empty_text(&delta["content"]).or(refusal)?;
        self.text.push_str(text);
        Some(Delta::Text(text.to_owned()))
    }

    fn add_to_call(&mut self, piece: &Value) -> Option<Delta> {
        let position = self.find_or_start_call(piece["index"].as_u64(), text_of(&piece["id"]));
        let call = &mut self.calls[position];
        if call.name.is_empty() {
            call.name = text_of(&piece["function"]["name"]).to_owned();
        }
        if piece[CALL_EXTRA_FIELD].is_object() {
            call.extra = Some(piece[CALL_EXTRA_FIELD].clone());
        }

        let text = match &piece["function"]["arguments"] {
            object @ Value::Object(_) => object.to_string(),
            other => text_of(other).to_owned(),
        };
        if text.is_empty() {
            return None;
        }

        call.arguments.push_str(&text);
        Some(Delta::ToolArguments {
            call: position,
            name: call.name.clone(),
            text,
        })
    }

    /// Returns the position of the call that a piece belongs to. Some servers give every call the
    /// index 0, or none, so a new id starts a new call too.
    fn find_or_start_call(&mut self, index: Option<u64>, id: &str) -> usize {
        let is_same = |call: &PartialCall| call.index == index && (id.is_empty() || call.id == id);
        if let Some(position) = self.calls.iter().rposition(is_same) {
            return position;
        }

        self.calls.push(PartialCall {
            index,
            id: id.to_owned(),
            ..PartialCall::default()
        });
        self.calls.len() - 1
    }

    fn finish_reason(&self, choice: &Value) -> Option<FinishReason> {
        match text_of(&choice["finish_reason"]) {
            "" | "error" | "insufficient_system_resource" => None,
            reason if reason.to_lowercase().contains("malformed_function_call") => {
                Some(FinishReason::BadCall)
            }
            "length" => Some(FinishReason::Length),
            "content_filter" => Some(FinishReason::Refusal),
            _ if self.calls.is_empty() => Some(FinishReason::Stop),
            _ => Some(FinishReason::Tools),
        }
    }
}

impl PartialCall {
    /// Finishes the call, and gives it an id if the server did not.
    fn into_blocks(mut self) -> Vec<Block> {
        if self.id.is_empty() {
            self.id = CallId::generate().to_string();
        }

        let mut blocks = vec![Block::ToolCall {
            id: self.id,
            name: self.name,
            arguments: self.arguments,
        }];
        if let Some(extra) = self.extra {
            let value = json!({CALL_EXTRA_FIELD: extra});
            blocks.push(Block::Opaque { value });
        }
        blocks
    }
}
