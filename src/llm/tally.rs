//! Reads what a call used from its provider's answer, streamed or whole, and also when that was cut off.

use serde_json::{Map, Value};

use super::text_of;
use crate::protocol::billing::Billed;
use crate::protocol::log::Tokens;
use crate::protocol::models::Api;

/// The fields that hold what a model wrote.
const WRITTEN: [&str; 9] = [
    "text",
    "thinking",
    "partial_json",
    "content",
    "reasoning",
    "reasoning_content",
    "refusal",
    "arguments",
    "delta",
];

#[derive(Clone)]
pub struct Tally {
    api: Api,
    usage: Map<String, Value>,
    /// The reply has said why it ended.
    finished: bool,
    /// Nothing can follow that would change the count.
    pub over: bool,
    pub failed: bool,
    /// Bytes that the model has written, for an estimate.
    pub written: usize,
}

impl Tally {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            usage: Map::new(),
            finished: false,
            over: false,
            failed: false,
            written: 0,
        }
    }

    /// One event's data. True if it holds usage and nothing else.
    pub fn feed(&mut self, data: &str) -> bool {
        self.over |= data.trim() == "[DONE]";
        let Ok(event) = serde_json::from_str::<Value>(data) else {
            return false;
        };
        self.take(&event);
        event["choices"].as_array().is_some_and(Vec::is_empty) && event["usage"].is_object()
    }

    /// An answer that was not streamed, or Gemini's stream as one list.
    pub fn whole(&mut self, body: &[u8]) {
        match serde_json::from_slice(body) {
            Ok(Value::Array(events)) => events.iter().for_each(|event| self.take(event)),
            Ok(answer) => {
                self.take(&answer);
                (self.finished, self.written) = (true, written(&answer, false));
            }
            Err(_) => self.written = body.len(),
        }
    }

    /// What the provider has reported so far, and whether that is its last word.
    pub fn billed(&self) -> (Option<Billed>, bool) {
        let usage = Value::Object(self.usage.clone());
        let billed = match self.api {
            _ if self.usage.is_empty() => None,
            Api::Anthropic => Some(anthropic(&usage)),
            Api::OpenaiChat => Some(openai(&usage, "prompt_tokens", "completion_tokens").into()),
            Api::OpenaiResponses => Some(openai(&usage, "input_tokens", "output_tokens").into()),
            Api::Gemini => Some(gemini(&usage).into()),
        };

        (billed, self.finished && billed.is_some())
    }

    fn take(&mut self, event: &Value) {
        let kind = text_of(&event["type"]);
        self.failed |= event["error"].is_object() || matches!(kind, "error" | "response.failed");
        let any = |list: &Value, field: &str| {
            list.as_array()
                .is_some_and(|list| list.iter().any(|item| item[field].is_string()))
        };

        let (usage, finished, delta) = match self.api {
            Api::Anthropic if kind == "message_start" => {
                (&event["message"]["usage"], false, &Value::Null)
            }
            Api::Anthropic => (
                &event["usage"],
                event["delta"]["stop_reason"].is_string(),
                &event["delta"],
            ),
            Api::OpenaiChat => (
                &event["usage"],
                any(&event["choices"], "finish_reason"),
                &event["choices"],
            ),
            Api::OpenaiResponses if kind.starts_with("response.") => {
                let ended = matches!(
                    kind,
                    "response.completed" | "response.incomplete" | "response.failed"
                );
                (
                    &event["response"]["usage"],
                    ended,
                    if kind.ends_with(".delta") {
                        event
                    } else {
                        &Value::Null
                    },
                )
            }
            Api::OpenaiResponses => (&event["usage"], false, &Value::Null),
            Api::Gemini => {
                let usage = Some(&event["usageMetadata"])
                    .filter(|usage| count(&usage["promptTokenCount"]) > 0)
                    .unwrap_or(&Value::Null);
                (
                    usage,
                    any(&event["candidates"], "finishReason")
                        || event["promptFeedback"]["blockReason"].is_string(),
                    &event["candidates"],
                )
            }
        };

        // A later figure replaces an earlier one, whether it is larger or smaller. They are never added.
        let fields = usage
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        self.usage
            .extend(fields.map(|(field, value)| (field.clone(), value.clone())));
        (self.finished, self.written) = (
            self.finished || finished,
            self.written + written(delta, false),
        );
        self.over |= kind == "message_stop" || self.api == Api::OpenaiResponses && finished;
    }
}

/// Compaction is billed, but is no part of the top-level counts.
fn anthropic(usage: &Value) -> Billed {
    let iterations = usage["iterations"].as_array().into_iter().flatten();
    let parts: Vec<_> = iterations
        .filter(|entry| entry["type"] == "compaction")
        .chain([usage])
        .collect();
    let sum = |pointer| {
        parts
            .iter()
            .filter_map(|part| part.pointer(pointer))
            .map(count)
            .fold(0, i64::saturating_add)
    };
    let input = sum("/input_tokens");
    let output = sum("/output_tokens");

    Billed {
        tokens: Tokens {
            input,
            output,
            cache_read: sum("/cache_read_input_tokens"),
            cache_write: sum("/cache_creation_input_tokens"),
        },
        hour_writes: sum("/cache_creation/ephemeral_1h_input_tokens"),
        searches: sum("/server_tool_use/web_search_requests"),
    }
}

/// The cached tokens are part of the field `input`, and reasoning is part of `output`.
fn openai(usage: &Value, input: &str, output: &str) -> Tokens {
    let details = &usage[format!("{input}_details")];
    let cache_read = count(&details["cached_tokens"]);
    let cache_write = count(&details["cache_write_tokens"]);

    Tokens {
        input: (count(&usage[input]) - cache_read - cache_write).max(0),
        output: count(&usage[output]),
        cache_read,
        cache_write,
    }
}

/// Cached tokens are part of the prompt's; thoughts are no part of the candidates', nor a provider's tool's results of the prompt's.
fn gemini(usage: &Value) -> Tokens {
    let [prompt, tools, cache_read, candidates, thoughts] = [
        "promptTokenCount",
        "toolUsePromptTokenCount",
        "cachedContentTokenCount",
        "candidatesTokenCount",
        "thoughtsTokenCount",
    ]
    .map(|field| count(&usage[field]));
    Tokens {
        input: (prompt - cache_read).max(0) + tools,
        output: candidates + thoughts,
        cache_read,
        cache_write: 0,
    }
}

fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0).clamp(0, 1 << 40)
}

fn written(value: &Value, counts: bool) -> usize {
    match value {
        Value::String(text) if counts => text.len(),
        Value::Array(items) => items.iter().map(|item| written(item, false)).sum(),
        Value::Object(fields) => {
            let size = |(name, field): (&String, &Value)| {
                if name == "args" {
                    field.to_string().len()
                } else {
                    written(field, WRITTEN.contains(&name.as_str()))
                }
            };
            fields.iter().map(size).sum()
        }
        _ => 0,
    }
}
