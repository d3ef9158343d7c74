//! Formats a scripted reply as each provider streams it.
//!
//! Each format returns its stream in two parts: before the finish reason, and from there on. In all
//! of them, a reply uses 100 input tokens, 20 of them cached, and 10 output tokens.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::{Call, End, Format, Reply, strict};
use crate::support::text;

/// Returns the headers of a streamed reply.
pub fn headers_for(call: &Call) -> HeaderMap {
    let content_type = match call.format {
        Format::Ollama => "application/x-ndjson",
        _ => "text/event-stream",
    };

    let mut headers = HeaderMap::new();
    headers.insert("content-type", content_type.parse().unwrap());
    if call.uri.path() == "/openai/v1/responses" {
        headers.insert("x-ms-served-model", call.model_behind_it().parse().unwrap());
    }
    headers
}

impl Reply {
    /// Formats the reply as the answer to a call.
    pub(super) fn format_for(&self, call: &Call) -> [String; 2] {
        match (&self.end, call.format) {
            (End::Raw(stream), _) => [stream.clone(), String::new()],
            (End::Status(..), _) => Default::default(),
            (_, Format::Anthropic) => self.anthropic(call),
            (_, Format::Responses) => self.responses(call),
            (_, Format::Gemini) => self.gemini(call),
            (_, Format::Ollama) => self.ollama(),
            (_, Format::Chat | Format::Other) => self.openai(call),
        }
    }

    /// Returns its thinking, which is sent only on request.
    fn thinking_if(&self, was_asked_for: bool) -> &str {
        if was_asked_for { &self.thinking } else { "" }
    }

    /// Picks the finish reason from a provider's names for them.
    fn finish_reason(&self, [stop, length, tools]: [&'static str; 3]) -> &'static str {
        match self.end {
            End::Length => length,
            _ if self.calls.is_empty() => stop,
            _ => tools,
        }
    }

    /// Formats the reply for OpenAI's chat completions API.
    fn openai(&self, call: &Call) -> [String; 2] {
        let chunk = |delta: Value, reason: Option<&str>| {
            let choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
            json!({"model": call.model_behind_it(), "choices": [choice]})
        };

        let mut deltas = Vec::new();
        for text in pieces(&self.text) {
            deltas.push(json!({"content": text}));
        }

        // DeepSeek sends its field even if the model did not think.
        let mut field = "reasoning";
        if call.model().starts_with("deepseek") {
            field = "reasoning_content";
            deltas.insert(0, json!({field: ""}));
        }

        // The reasoning interrupts the text.
        let middle = deltas.len() / 2;
        let reasoning = pieces(&self.thinking).into_iter();
        deltas.splice(middle..middle, reasoning.map(|text| json!({field: text})));

        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let mut start = json!({
                "index": index,
                "id": format!("call_{index}"),
                "type": "function",
                "function": {"name": name, "arguments": ""},
            });
            if index == 0 && call.model().starts_with("gemini") {
                start["extra_content"] = json!({"google": {"thought_signature": "sealed"}});
            }
            deltas.push(json!({"tool_calls": [start]}));

            for text in pieces(arguments) {
                let part = json!({"index": index, "function": {"arguments": text}});
                deltas.push(json!({"tool_calls": [part]}));
            }
        }

        let body: Vec<_> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
        let reason = self.finish_reason(["stop", "length", "tool_calls"]);
        let usage = json!({
            // Only OpenRouter's is to be believed.
            "cost": 0.000777,
            "prompt_tokens": 100,
            "completion_tokens": 10,
            "prompt_tokens_details": {"cached_tokens": 20},
        });
        let end = [
            chunk(json!({}), Some(reason)),
            json!({"choices": [], "usage": usage}),
        ];

        [sse(&body), sse(&end) + "data: [DONE]\n\n"]
    }

    /// Formats the reply for Anthropic's messages API.
    fn anthropic(&self, call: &Call) -> [String; 2] {
        let usage = json!({"input_tokens": 80, "cache_read_input_tokens": 20, "output_tokens": 1});
        let message = json!({"role": "assistant", "content": [], "usage": usage});
        let mut body = vec![json!({"type": "message_start", "message": message})];

        let deltas = |kind: &str, field: &str, content: &str| -> Vec<Value> {
            let pieces = pieces(content).into_iter();
            pieces
                .map(|text| json!({"type": kind, field: text}))
                .collect()
        };

        let mut blocks = Vec::new();
        if !self.thinking.is_empty() {
            let options = &call.body["thinking"];
            let is_shown = options["display"] == "summarized" || options["type"] == "enabled";
            let messages = call.body["messages"].as_array().unwrap();
            let signature = strict::signature_after(&call.body, messages);

            let mut parts = deltas("thinking_delta", "thinking", self.thinking_if(is_shown));
            parts.extend(deltas("signature_delta", "signature", &signature));
            blocks.push((
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                parts,
            ));
        }
        blocks.push((
            json!({"type": "text", "text": ""}),
            deltas("text_delta", "text", &self.text),
        ));
        for (number, (name, arguments)) in self.calls.iter().enumerate() {
            let id = format!("call_{number}");
            let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
            blocks.push((block, deltas("input_json_delta", "partial_json", arguments)));
        }

        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            body.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            for delta in deltas {
                body.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
            }
            body.push(json!({"type": "content_block_stop", "index": index}));
        }

        let reason = self.finish_reason(["end_turn", "max_tokens", "tool_use"]);
        let end = [
            json!({
                "type": "message_delta",
                "delta": {"stop_reason": reason},
                "usage": {"output_tokens": 10},
            }),
            json!({"type": "message_stop"}),
        ];

        [named_sse(&body), named_sse(&end)]
    }

    /// Formats the reply for OpenAI's responses API.
    fn responses(&self, call: &Call) -> [String; 2] {
        let reasoning = json!({
            "type": "reasoning",
            "id": "rs_1",
            "summary": [],
            "encrypted_content": "sealed",
        });
        let message = json!({
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "phase": "commentary",
            "status": "completed",
            "content": [{"type": "output_text", "text": self.text, "annotations": []}],
        });
        let thinking = self.thinking_if(call.body["reasoning"]["summary"].is_string());
        let mut items = vec![
            (reasoning, "reasoning_summary_text", thinking),
            (message, "output_text", &self.text),
        ];
        for (number, (name, arguments)) in self.calls.iter().enumerate() {
            let call = json!({
                "type": "function_call",
                "id": format!("fc_{number}"),
                "call_id": format!("call_{number}"),
                "name": name,
                "arguments": arguments,
            });
            items.push((call, "function_call_arguments", arguments));
        }

        let mut body = Vec::new();
        for (index, (item, kind, content)) in items.into_iter().enumerate() {
            let event = |name: &str, field: &str, value: Value| {
                let event_type = format!("response.{name}");
                json!({"type": event_type, "output_index": index, field: value})
            };
            let start = json!({
                "type": item["type"],
                "id": item["id"],
                "call_id": item["call_id"],
                "name": item["name"],
            });

            body.push(event("output_item.added", "item", start));
            for text in pieces(content) {
                body.push(event(&format!("{kind}.delta"), "delta", text.into()));
            }
            body.push(event("output_item.done", "item", item));
        }

        let status = self.finish_reason(["completed", "incomplete", "completed"]);
        let usage = json!({
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 20},
            "output_tokens": 10,
            "total_tokens": 110,
        });
        let end = json!({
            "type": format!("response.{status}"),
            "response": {"id": "resp_1", "usage": usage},
        });

        [sse(&body), sse(&[end])]
    }

    /// Formats the reply for Gemini's API.
    fn gemini(&self, call: &Call) -> [String; 2] {
        assert_eq!(call.uri.query(), Some("alt=sse"));
        let chunk =
            |part: Value| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});

        let options = &call.body["generationConfig"]["thinkingConfig"];
        let mut body = Vec::new();
        for text in pieces(self.thinking_if(options["includeThoughts"] == true)) {
            body.push(chunk(json!({"text": text, "thought": true})));
        }
        for text in pieces(&self.text) {
            body.push(chunk(json!({"text": text})));
        }
        for (number, (name, arguments)) in self.calls.iter().enumerate() {
            let arguments: Value = serde_json::from_str(arguments).unwrap();
            let mut part = json!({"functionCall": {"name": name, "args": arguments}});
            if number == 0 {
                part["thoughtSignature"] = "sealed".into();
            }
            body.push(chunk(part));
        }

        let mut end = chunk(json!({"text": ""}));
        let reason = self.finish_reason(["STOP", "MAX_TOKENS", "STOP"]);
        end["candidates"][0]["finishReason"] = reason.into();
        end["usageMetadata"] = json!({
            "promptTokenCount": 100,
            "cachedContentTokenCount": 20,
            "candidatesTokenCount": 6,
            "thoughtsTokenCount": 4,
            "totalTokenCount": 110,
        });

        [sse(&body), sse(&[end])]
    }

    /// Formats the reply for Ollama's own API, which says nothing of a cache.
    fn ollama(&self) -> [String; 2] {
        let mut messages = Vec::new();
        for text in pieces(&self.thinking) {
            messages.push(json!({"content": "", "thinking": text}));
        }
        for text in pieces(&self.text) {
            messages.push(json!({"content": text}));
        }
        for (name, arguments) in &self.calls {
            let arguments: Value = serde_json::from_str(arguments).unwrap();
            let call = json!({"function": {"name": name, "arguments": arguments}});
            messages.push(json!({"content": "", "tool_calls": [call]}));
        }

        let line = |message| format!("{}\n", json!({"message": message, "done": false}));
        let end = json!({
            "message": {"content": ""},
            "done": true,
            "done_reason": self.finish_reason(["stop", "length", "stop"]),
            "prompt_eval_count": 100,
            "eval_count": 10,
        });
        [messages.into_iter().map(line).collect(), format!("{end}\n")]
    }
}

/// Formats each value as one SSE event.
fn sse(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect()
}

/// Formats each value as one SSE event that is named after its `type`.
fn named_sse(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", text(&event["type"])))
        .collect()
}

/// Splits text into small deltas, so that tags and JSON are cut at awkward places.
fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().collect();
    characters.chunks(13).map(String::from_iter).collect()
}
