//! What the real providers refuse, by their documentation and by their users' reports.
//!
//! Rules that depend on a model go by its name. Those that depend on an account go by the key:
//! `made-up-identity` belongs to several Anthropic workspaces, and `made-up-unverified` to an OpenAI
//! organization that is not verified.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Call, Format};

/// An error is the provider's message.
type Verdict = Result<(), String>;

/// Checks a call as its provider would.
pub fn check(call: &Call) -> Verdict {
    if call.uri.path().starts_with("/v1/projects/") {
        check_vertex(call)?;
    }

    match call.format {
        Format::Anthropic => check_anthropic(call),
        Format::Chat => check_chat(call),
        Format::Responses => check_responses(call),
        Format::Gemini => check_gemini(call),
        Format::Ollama => check_ollama(call),
        Format::Other => Ok(()),
    }
}

/// Wraps a refusal as its provider does.
pub fn error_body(call: &Call, message: &str) -> Value {
    let error = json!({"type": "invalid_request_error", "message": message});

    match call.format {
        Format::Ollama => json!({"error": message}),
        Format::Chat if call.model().starts_with("gemini") => json!([{"error": error}]),
        _ => json!({"type": "error", "error": error}),
    }
}

/// Returns Anthropic's signature for thinking that follows `messages`. It holds for the model, the
/// instructions, the tools and those messages, wherever the marks for the cache are.
pub fn signature_after(body: &Value, messages: &[Value]) -> String {
    let prefix = json!([body["model"], body["system"], body["tools"], messages]).to_string();
    let prefix = prefix.replace(r#","cache_control":{"type":"ephemeral"}"#, "");

    let mut hasher = DefaultHasher::new();
    prefix.hash(&mut hasher);
    format!("sig-{:x}", hasher.finish())
}

fn check_vertex(call: &Call) -> Verdict {
    let token = header(call, "authorization").strip_prefix("Bearer ");
    refuse_if(
        token.is_none_or(|token| token.split('.').count() != 3),
        "Request had invalid authentication credentials.",
    )?;

    if call.format == Format::Anthropic {
        refuse_if(
            call.body["anthropic_version"].is_null(),
            "anthropic_version: Field required",
        )?;
        refuse_if(
            !call.body["model"].is_null(),
            "model: Extra inputs are not permitted",
        )?;
    }
    Ok(())
}

fn check_anthropic(call: &Call) -> Verdict {
    let body = &call.body;
    refuse_if(
        header(call, "anthropic-version").is_empty() && body["anthropic_version"].is_null(),
        "anthropic-version: header is required",
    )?;
    refuse_if(
        header(call, "x-api-key") == "made-up-identity"
            && header(call, "anthropic-workspace-id").is_empty(),
        "anthropic-workspace-id is required when authenticating with an identity-linked API key",
    )?;
    refuse_if(!body["max_tokens"].is_u64(), "max_tokens: Field required")?;
    refuse_if(
        body.to_string().matches(r#""cache_control":"#).count() > 4,
        "A maximum of 4 blocks with cache_control may be provided.",
    )?;
    check_anthropic_thinking(call)?;

    let messages = items(&body["messages"]);
    let mut open_calls = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let blocks = items(&message["content"]);
        let results = blocks
            .iter()
            .take_while(|block| block["type"] == "tool_result");
        refuse_if(
            !results.map(|result| &result["tool_use_id"]).eq(open_calls),
            "`tool_use` ids were found without `tool_result` blocks immediately after",
        )?;
        refuse_if(
            blocks
                .last()
                .is_some_and(|block| block["type"] == "thinking"),
            "The final block in an assistant message cannot be `thinking`.",
        )?;

        open_calls = Vec::new();
        for block in blocks {
            match block["type"].as_str().unwrap_or_default() {
                "text" => refuse_if(
                    block["text"]
                        .as_str()
                        .is_none_or(|text| text.trim().is_empty()),
                    "text content blocks must contain non-whitespace text",
                )?,
                "thinking" => refuse_if(
                    block["signature"] != signature_after(body, &messages[..index]),
                    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
                )?,
                "tool_use" => {
                    refuse_if(
                        !block["input"].is_object(),
                        "input: Input should be an object",
                    )?;
                    open_calls.push(&block["id"]);
                }
                _ => {}
            }
        }
    }

    refuse_if(
        messages
            .last()
            .is_some_and(|last| last["role"] == "assistant"),
        "This model does not support assistant message prefill.",
    )
}

fn check_anthropic_thinking(call: &Call) -> Verdict {
    let body = &call.body;
    let thinking = &body["thinking"];

    if call.model().contains("haiku-4-5") {
        refuse_if(
            thinking["type"] == "adaptive",
            "adaptive thinking is not supported on this model",
        )?;
        refuse_if(
            !body["output_config"]["effort"].is_null(),
            "This model does not support the effort parameter.",
        )?;
    }
    if let Some(budget) = thinking["budget_tokens"].as_u64() {
        refuse_if(
            call.model().contains("sonnet-5"),
            "\"thinking.type.enabled\" is not supported for this model.",
        )?;
        refuse_if(
            budget < 1024 || Some(budget) >= body["max_tokens"].as_u64(),
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        )?;
    }
    Ok(())
}

fn check_chat(call: &Call) -> Verdict {
    let body = &call.body;
    let model = call.model();
    let limit = body["max_tokens"]
        .as_u64()
        .or(body["max_completion_tokens"].as_u64());

    refuse_if(
        model.starts_with("gpt-6")
            && body["tools"].is_array()
            && body["reasoning_effort"] != "none",
        "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions.",
    )?;
    refuse_if(
        model.starts_with("gpt-4o") && limit > Some(16_384),
        "max_tokens is too large. This model supports at most 16384 completion tokens.",
    )?;

    let mut open_calls: Vec<&Value> = Vec::new();
    for message in items(&body["messages"]) {
        if message["role"] == "tool" {
            let call = open_calls
                .iter()
                .position(|id| **id == message["tool_call_id"]);
            open_calls.remove(call.ok_or("A message with role 'tool' must answer a call.")?);
            continue;
        }
        refuse_if(
            !open_calls.is_empty(),
            "'tool_calls' must be followed by tool messages.",
        )?;

        let calls = items(&message["tool_calls"]);
        open_calls.extend(calls.iter().map(|call| &call["id"]));
        if let Some(first) = calls.first() {
            refuse_if(
                model.starts_with("deepseek") && !message["reasoning_content"].is_string(),
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            )?;
            refuse_if(
                model.starts_with("gemini")
                    && first["extra_content"]["google"]["thought_signature"] != "sealed",
                "Function call is missing a thought_signature in functionCall parts.",
            )?;
        }
    }

    refuse_if(
        !open_calls.is_empty(),
        "'tool_calls' must be followed by tool messages.",
    )
}

fn check_responses(call: &Call) -> Verdict {
    let body = &call.body;
    refuse_if(
        body["max_output_tokens"]
            .as_u64()
            .is_some_and(|limit| limit < 16),
        "Invalid 'max_output_tokens': integer below minimum value.",
    )?;
    refuse_if(
        header(call, "authorization") == "Bearer made-up-unverified"
            && !body["reasoning"]["summary"].is_null(),
        "Your organization must be verified to generate reasoning summaries.",
    )?;
    if call.model_behind_it().starts_with("gpt-4") {
        refuse_if(
            !body["reasoning"].is_null(),
            "Unsupported parameter: 'reasoning' is not supported with this model.",
        )?;
        refuse_if(
            call.model() == "chat-only",
            "The requested operation is unsupported.",
        )?;
        refuse_if(
            !body["include"].is_null(),
            "Encrypted content is not supported with this model.",
        )?;
    }
    refuse_if(
        call.model() == "gpt-5.1" && body["reasoning"]["effort"] == "xhigh",
        "Unsupported value: 'xhigh' is not supported with the 'gpt-5.1' model. (reasoning.effort)",
    )?;

    let input = items(&body["input"]);
    let call_ids = |kind: &str| -> Vec<&Value> {
        let of_kind = input.iter().filter(|item| item["type"] == kind);
        of_kind.map(|item| &item["call_id"]).collect()
    };
    refuse_if(
        call_ids("function_call") != call_ids("function_call_output"),
        "No tool output found for function call.",
    )?;

    for (index, item) in input.iter().enumerate() {
        if item["type"] == "reasoning" {
            refuse_if(
                body["store"] == false && !item["encrypted_content"].is_string(),
                "Item not found. Items are not persisted when `store` is set to false.",
            )?;
            refuse_if(
                input
                    .get(index + 1)
                    .is_none_or(|next| next["role"] == "user"),
                "An item of type 'reasoning' was provided without its required following item.",
            )?;
        }
    }
    Ok(())
}

fn check_gemini(call: &Call) -> Verdict {
    let thinking = &call.body["generationConfig"]["thinkingConfig"];
    refuse_if(
        call.model().starts_with("gemini-2.5") && !thinking["thinkingLevel"].is_null(),
        "Thinking level is not supported for this model.",
    )?;

    let mut open_calls = 0;
    for content in items(&call.body["contents"]) {
        let parts = items(&content["parts"]);
        let with = |field: &'static str| parts.iter().filter(move |part| part[field].is_object());

        refuse_if(parts.is_empty(), "contents.parts must not be empty.")?;
        refuse_if(
            with("functionResponse").count() != open_calls,
            "The number of function response parts must equal that of function call parts.",
        )?;
        refuse_if(
            with("functionCall")
                .next()
                .is_some_and(|first| first["thoughtSignature"] != "sealed"),
            "Function call is missing a thought_signature in functionCall parts.",
        )?;
        open_calls = with("functionCall").count();
    }
    Ok(())
}

/// Without `truncate: false`, Ollama would drop messages in place of this error.
fn check_ollama(call: &Call) -> Verdict {
    let context = call.body["options"]["num_ctx"].as_u64().unwrap_or(4096);
    let tokens = call.body["messages"].to_string().len() as u64 / 4;

    refuse_if(
        call.body["truncate"] == false && tokens > context,
        "the input length exceeds the context length",
    )
}

fn refuse_if(is_wrong: bool, message: &str) -> Verdict {
    if is_wrong {
        Err(message.to_owned())
    } else {
        Ok(())
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn header<'a>(call: &'a Call, name: &str) -> &'a str {
    call.headers
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}
