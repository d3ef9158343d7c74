//! A scripted reply as each provider streams it.

use serde_json::{Value, json};

use super::model::{End, Reply};

impl Reply {
    fn reason(&self, [stop, length, tools]: [&'static str; 3]) -> &'static str {
        match self.end {
            End::Length => length,
            _ if self.calls.is_empty() => stop,
            _ => tools,
        }
    }

    /// The stream up to its finish reason, and from there on. Each reply uses 100 tokens in, 20 of them cached, and 10 out.
    pub(super) fn openai(&self) -> [String; 2] {
        let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
        let mut body: Vec<_> = pieces(&self.text)
            .map(|text| delta(json!({"content": text})))
            .collect();
        body.splice(
            body.len() / 2..body.len() / 2,
            pieces(&self.thinking).map(|text| delta(json!({"reasoning": text}))),
        );

        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let start = json!({"index": index, "id": format!("call_{index}"), "type": "function", "function": {"name": name, "arguments": ""}});
            let parts = pieces(arguments)
                .map(|text| json!({"index": index, "function": {"arguments": text}}));
            body.extend(
                std::iter::once(start)
                    .chain(parts)
                    .map(|part| delta(json!({"tool_calls": [part]}))),
            );
        }

        let end = [
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": self.reason(["stop", "length", "tool_calls"])}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 20}}}),
        ];
        [framed(&body), framed(&end) + "data: [DONE]\n\n"]
    }

    pub(super) fn anthropic(&self) -> [String; 2] {
        let usage = json!({"input_tokens": 80, "cache_read_input_tokens": 20, "output_tokens": 1});
        let mut body = vec![
            json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}),
        ];
        let text = (
            json!({"type": "text", "text": ""}),
            "text_delta",
            "text",
            &self.text,
        );

        let calls = self.calls.iter().enumerate().map(|(n, (name, arguments))| {
            (
                json!({"type": "tool_use", "id": format!("call_{n}"), "name": name, "input": {}}),
                "input_json_delta",
                "partial_json",
                arguments,
            )
        });
        for (index, (block, kind, field, whole)) in std::iter::once(text).chain(calls).enumerate() {
            body.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            body.extend(pieces(whole).map(
                |part| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: part}}),
            ));
            body.push(json!({"type": "content_block_stop", "index": index}));
        }

        let reason = self.reason(["end_turn", "max_tokens", "tool_use"]);
        let end = [
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}),
            json!({"type": "message_stop"}),
        ];
        [&body[..], &end].map(|events| {
            events
                .iter()
                .map(|event| format!("event: {}\ndata: {event}\n\n", super::text(&event["type"])))
                .collect()
        })
    }

    pub(super) fn responses(&self) -> [String; 2] {
        let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"});
        let message = json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": self.text}]});
        let calls = self.calls.iter().enumerate().map(|(n, (name, arguments))| {
            let call = json!({"type": "function_call", "id": format!("fc_{n}"), "call_id": format!("call_{n}"), "name": name, "arguments": arguments});
            (call, "function_call_arguments", arguments)
        });

        let mut body = Vec::new();
        let items = [
            (reasoning, "reasoning_summary_text", &self.thinking),
            (message, "output_text", &self.text),
        ];
        for (index, (item, kind, whole)) in items.into_iter().chain(calls).enumerate() {
            let start = json!({"type": item["type"], "id": item["id"], "call_id": item["call_id"], "name": item["name"]});
            body.push(
                json!({"type": "response.output_item.added", "output_index": index, "item": start}),
            );
            body.extend(
                pieces(whole).map(
                    |delta| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": delta}),
                ),
            );
            body.push(
                json!({"type": "response.output_item.done", "output_index": index, "item": item}),
            );
        }

        let usage = json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 10, "total_tokens": 110});
        let end = json!({"type": self.reason(["response.completed", "response.incomplete", "response.completed"]), "response": {"id": "resp_1", "usage": usage}});
        [framed(&body), framed(&[end])]
    }

    pub(super) fn gemini(&self, query: Option<&str>) -> [String; 2] {
        assert_eq!(query, Some("alt=sse"));
        let chunk =
            |part: Value| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
        let thoughts = pieces(&self.thinking).map(|text| json!({"text": text, "thought": true}));
        let calls = self.calls.iter().enumerate().map(|(n, (name, arguments))| {
            let call =
                json!({"name": name, "args": serde_json::from_str::<Value>(arguments).unwrap()});
            if n == 0 {
                json!({"functionCall": call, "thoughtSignature": "sealed"})
            } else {
                json!({"functionCall": call})
            }
        });

        let body: Vec<_> = thoughts
            .chain(pieces(&self.text).map(|text| json!({"text": text})))
            .chain(calls)
            .map(chunk)
            .collect();
        let mut end = chunk(json!({"text": ""}));
        end["candidates"][0]["finishReason"] = self.reason(["STOP", "MAX_TOKENS", "STOP"]).into();
        end["usageMetadata"] = json!({"promptTokenCount": 100, "cachedContentTokenCount": 20, "candidatesTokenCount": 6, "thoughtsTokenCount": 4, "totalTokenCount": 110});

        [framed(&body), framed(&[end])]
    }
}

fn framed(events: &[Value]) -> String {
    events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect()
}

fn pieces(text: &str) -> impl Iterator<Item = String> {
    let characters: Vec<_> = text.chars().collect();
    characters
        .chunks(13)
        .map(String::from_iter)
        .collect::<Vec<_>>()
        .into_iter()
}
