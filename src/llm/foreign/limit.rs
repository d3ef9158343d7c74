//! A request's output limit, under each API's name for it.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::Refusal;
use crate::llm::providers;
use crate::protocol::models::{Api, ModelSettings};

/// Providers scale an image down, whatever its bytes.
pub const IMAGE_TOKENS: i64 = 8000;
pub const TOOL_PREAMBLE: i64 = 1000;
/// The least that the Responses API takes.
const LEAST: i64 = 16;
/// Anthropic's least thinking budget, which must be under the limit.
const LEAST_THINKING: i64 = 1024;
const CHAT: [&str; 2] = ["max_completion_tokens", "max_tokens"];

/// The limits that would do, and how many replies each applies to. A request with none asks for the model's.
pub fn read(
    api: Api,
    body: &mut Value,
    settings: &ModelSettings,
) -> Result<(RangeInclusive<i64>, i64), Refusal> {
    if api == Api::Gemini {
        rename(body, "generation_config", "generationConfig");
        for (other, name) in [
            ("max_output_tokens", "maxOutputTokens"),
            ("candidate_count", "candidateCount"),
        ] {
            body.get_mut("generationConfig")
                .into_iter()
                .for_each(|options| rename(options, other, name));
        }
    }

    let number = |holder: &Value, name: &str| match &holder[name] {
        Value::Null => Ok(None),
        given => given
            .as_i64()
            .filter(|count| (1..=1 << 30).contains(count))
            .map(Some)
            .ok_or_else(|| Refusal::Invalid(format!("`{name}` must be a whole number from 1"))),
    };

    let (asked, replies) = match api {
        Api::Anthropic => (number(body, "max_tokens")?, None),
        Api::OpenaiChat => (
            number(body, CHAT[0])?.or(number(body, CHAT[1])?),
            number(body, "n")?.max(number(body, "best_of")?),
        ),
        Api::OpenaiResponses => (number(body, "max_output_tokens")?, None),
        Api::Gemini => (
            number(&body["generationConfig"], "maxOutputTokens")?,
            number(&body["generationConfig"], "candidateCount")?,
        ),
    };

    let least = if body["thinking"]["budget_tokens"].is_number() {
        LEAST_THINKING + 1
    } else {
        LEAST
    };

    Ok((
        least..=asked.unwrap_or(settings.output_tokens().into()),
        replies.unwrap_or(1),
    ))
}

pub fn write(api: Api, body: &mut Value, tokens: i64, settings: &ModelSettings) {
    match api {
        Api::Anthropic => {
            if body["max_tokens"]
                .as_i64()
                .is_none_or(|asked| asked > tokens)
                && body["thinking"]["budget_tokens"].as_i64() >= Some(tokens)
            {
                body["thinking"]["budget_tokens"] = (tokens / 2).max(LEAST_THINKING).into();
            }
            body["max_tokens"] = tokens.into();
        }
        // A server that knows only one of the names would otherwise have no limit.
        Api::OpenaiChat => {
            let own = CHAT[usize::from(!providers::is_openai(settings))];
            let given = CHAT.map(|name| {
                !body[name].is_null() || name == own && (own == CHAT[1] || body[CHAT[1]].is_null())
            });
            CHAT.into_iter()
                .zip(given)
                .filter(|name| name.1)
                .for_each(|(name, _)| body[name] = tokens.into());
        }
        Api::OpenaiResponses => body["max_output_tokens"] = tokens.into(),
        Api::Gemini if body["generationConfig"].is_object() => {
            body["generationConfig"]["maxOutputTokens"] = tokens.into()
        }
        Api::Gemini => body["generationConfig"] = json!({"maxOutputTokens": tokens}),
    }
}

/// Gemini takes each name in two spellings, and only one of them can be held to a limit.
fn rename(holder: &mut Value, other: &str, name: &str) {
    if let Some(fields) = holder.as_object_mut()
        && let Some(value) = fields.shift_remove(other)
    {
        fields.entry(name).or_insert(value);
    }
}
