//! Reads and sets a request's output limit, under each API's name for it.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::{ClientApi, GatewayError};
use crate::llm::providers::is_hosted_by_openai;
use crate::protocol::models::ModelSettings;

/// The lowest limit that the Responses API takes.
const MIN_TOKENS: i64 = 16;
/// Anthropic's lowest thinking budget. The budget must be below the output limit.
const MIN_THINKING_TOKENS: i64 = 1024;

/// How much output a request asks for.
pub struct RequestedOutput {
    /// The limits that would do, from the lowest that is valid to the one that it asks for.
    pub tokens: RangeInclusive<i64>,
    /// How many replies the limit applies to.
    pub replies: i64,
}

/// Reads how much output a request asks for. One with no limit asks for the model's.
pub fn read(
    api: ClientApi,
    body: &mut Value,
    settings: &ModelSettings,
) -> Result<RequestedOutput, GatewayError> {
    let (limit, replies) = match api {
        ClientApi::Anthropic => (read_count(body, "max_tokens")?, None),
        ClientApi::OpenaiChat => (
            read_count(body, "max_completion_tokens")?.or(read_count(body, "max_tokens")?),
            read_count(body, "n")?.max(read_count(body, "best_of")?),
        ),
        ClientApi::OpenaiResponses => (read_count(body, "max_output_tokens")?, None),
        ClientApi::Gemini => {
            normalize_gemini_names(body);
            let config = &body["generationConfig"];
            (
                read_count(config, "maxOutputTokens")?,
                read_count(config, "candidateCount")?,
            )
        }
    };

    let lowest = if body["thinking"]["budget_tokens"].is_number() {
        MIN_THINKING_TOKENS + 1
    } else {
        MIN_TOKENS
    };

    Ok(RequestedOutput {
        tokens: lowest..=limit.unwrap_or(settings.output_tokens().into()),
        replies: replies.unwrap_or(1),
    })
}

/// Sets a request's output limit.
pub fn write(api: ClientApi, body: &mut Value, tokens: i64, settings: &ModelSettings) {
    match api {
        ClientApi::Anthropic => write_anthropic(body, tokens),
        ClientApi::OpenaiChat => write_openai_chat(body, tokens, settings),
        ClientApi::OpenaiResponses => body["max_output_tokens"] = tokens.into(),
        ClientApi::Gemini => {
            if !body["generationConfig"].is_object() {
                body["generationConfig"] = json!({});
            }
            body["generationConfig"]["maxOutputTokens"] = tokens.into();
        }
    }
}

/// Sets the limit, and lowers a thinking budget that no longer fits below it.
fn write_anthropic(body: &mut Value, tokens: i64) {
    let is_lowered = body["max_tokens"].as_i64().is_none_or(|old| old > tokens);
    let budget = body["thinking"]["budget_tokens"].as_i64();
    if is_lowered && budget.is_some_and(|budget| budget >= tokens) {
        body["thinking"]["budget_tokens"] = (tokens / 2).max(MIN_THINKING_TOKENS).into();
    }

    body["max_tokens"] = tokens.into();
}

/// Sets the limit under each name that the request uses, and under one that the server is sure to
/// know. A server that knows only the other name would otherwise have no limit.
fn write_openai_chat(body: &mut Value, tokens: i64, settings: &ModelSettings) {
    let has_new_name = !body["max_completion_tokens"].is_null();
    let has_old_name = !body["max_tokens"].is_null();
    let is_openai = is_hosted_by_openai(settings);

    if has_new_name || (is_openai && !has_old_name) {
        body["max_completion_tokens"] = tokens.into();
    }
    if has_old_name || !is_openai {
        body["max_tokens"] = tokens.into();
    }
}

/// Reads an optional field that must be a positive whole number.
fn read_count(object: &Value, name: &str) -> Result<Option<i64>, GatewayError> {
    if object[name].is_null() {
        return Ok(None);
    }

    match object[name].as_i64() {
        Some(count) if (1..=1 << 30).contains(&count) => Ok(Some(count)),
        _ => Err(GatewayError::Invalid(format!(
            "`{name}` must be a whole number from 1"
        ))),
    }
}

/// Leaves only the camel-case spelling of the names that limit output. Gemini takes two spellings
/// of each, so a limit under one could be got round with the other.
fn normalize_gemini_names(body: &mut Value) {
    rename_field(body, "generation_config", "generationConfig");
    if let Some(config) = body.get_mut("generationConfig") {
        rename_field(config, "max_output_tokens", "maxOutputTokens");
        rename_field(config, "candidate_count", "candidateCount");
    }
}

/// Renames a field. If the object has both names, the value under `to` stays.
fn rename_field(object: &mut Value, from: &str, to: &str) {
    if let Some(fields) = object.as_object_mut()
        && let Some(value) = fields.shift_remove(from)
    {
        fields.entry(to).or_insert(value);
    }
}
