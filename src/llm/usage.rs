//! Reads what a call used from its provider's response, whether streamed, whole or cut off.

use serde_json::{Map, Value};

use super::json::{fields_of, items_of, non_empty_text, text_of};
use super::providers::{self, Codec};
use crate::protocol::billing::BilledUsage;
use crate::protocol::models::Api;

/// The fields, in any API, whose strings a model wrote.
const OUTPUT_FIELDS: [&str; 9] = [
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

/// The usage that a provider has reported so far.
#[derive(Clone, Copy)]
pub struct ReportedUsage {
    /// `None` if it has reported nothing.
    pub billed: Option<BilledUsage>,
    /// Whether the figures cover the whole reply.
    pub is_final: bool,
}

/// Follows one response, and keeps the latest usage figures in it.
pub struct UsageTracker {
    codec: &'static dyn Codec,
    /// The provider's own usage fields.
    usage: Map<String, Value>,
    has_finish_reason: bool,
    /// Whether the last event has come, so that nothing can change the figures any more.
    pub has_ended: bool,
    /// Whether the response holds an error.
    pub has_failed: bool,
    /// How many bytes the model has written, from which its tokens can be estimated.
    pub output_bytes: usize,
    /// The model that the response says it is from.
    pub(super) model: Option<String>,
}

impl UsageTracker {
    pub fn new(api: Api) -> Self {
        Self::with_codec(providers::codec(api))
    }

    pub(super) fn with_codec(codec: &'static dyn Codec) -> Self {
        Self {
            codec,
            usage: Map::new(),
            has_finish_reason: false,
            has_ended: false,
            has_failed: false,
            output_bytes: 0,
            model: None,
        }
    }

    /// Reads the data of one server-sent event. Returns whether it holds usage and nothing else,
    /// as the last chunk of a chat completion does.
    pub fn read_event(&mut self, data: &str) -> bool {
        self.has_ended |= data.trim() == "[DONE]";
        let Ok(event) = serde_json::from_str::<Value>(data) else {
            return false;
        };

        self.read(&event);
        event["choices"].as_array().is_some_and(Vec::is_empty) && event["usage"].is_object()
    }

    /// Reads a response that was not streamed, or a Gemini stream that came as one JSON array.
    pub fn read_body(&mut self, body: &[u8]) {
        match serde_json::from_slice(body) {
            Ok(Value::Array(events)) => {
                for event in &events {
                    self.read(event);
                }
            }
            Ok(response) => {
                self.read(&response);
                self.has_finish_reason = true;
                self.output_bytes = output_bytes(&response);
            }
            Err(_) => self.output_bytes = body.len(),
        }
    }

    /// Returns the usage that the provider has reported so far.
    pub fn reported(&self) -> ReportedUsage {
        if self.usage.is_empty() {
            return ReportedUsage {
                billed: None,
                is_final: false,
            };
        }

        ReportedUsage {
            billed: Some(self.codec.billed(&Value::Object(self.usage.clone()))),
            is_final: self.has_finish_reason,
        }
    }

    fn read(&mut self, event: &Value) {
        let is_error = matches!(text_of(&event["type"]), "error" | "response.failed");
        self.has_failed |= is_error || event["error"].is_object();

        if self.model.is_none() {
            let model =
                non_empty_text(&event["model"]).or(non_empty_text(&event["message"]["model"]));
            self.model = model.map(str::to_owned);
        }

        let parts = self.codec.usage_event(event);
        self.has_finish_reason |= parts.has_finish_reason;
        self.has_ended |= parts.is_last;
        self.output_bytes += output_bytes(parts.output);

        // A later figure replaces an earlier one, even a larger one. They are never added up.
        for (name, figure) in fields_of(parts.usage) {
            if !figure.is_null() {
                self.usage.insert(name.clone(), figure.clone());
            }
        }
    }
}

/// Counts the bytes that a model wrote anywhere in a piece of JSON.
fn output_bytes(value: &Value) -> usize {
    let mut bytes = items_of(value).iter().map(output_bytes).sum();
    for (name, field) in fields_of(value) {
        bytes += match field {
            // Gemini gives a tool call's arguments as an object.
            _ if name == "args" => field.to_string().len(),
            Value::String(text) if OUTPUT_FIELDS.contains(&name.as_str()) => text.len(),
            _ => output_bytes(field),
        };
    }

    bytes
}
