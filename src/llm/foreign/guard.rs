//! Keeps a request from making the provider its way out: by tools that run there, by URLs, or by what is stored under the server's key.

use serde_json::Value;

use super::Refusal;
use crate::llm::text_of;
use crate::protocol::models::{Allowance, Api};
use crate::protocol::text::shorten;

/// Tools that the client runs itself, by how their `type` starts. Any other is taken to be the provider's.
const ANTHROPIC_OWN: [&str; 6] = [
    "custom",
    "bash_",
    "text_editor_",
    "computer_",
    "memory_",
    "tool_search_tool_",
];
const OPENAI_OWN: [&str; 7] = [
    "function",
    "custom",
    "local_shell",
    "apply_patch",
    "computer",
    "namespace",
    "tool_search",
];
const GEMINI_OWN: [&str; 4] = [
    "functionDeclarations",
    "function_declarations",
    "computerUse",
    "computer_use",
];
const TOOL_OPTIONS: [&str; 6] = [
    "mcp_servers",
    "container",
    "web_search_options",
    "search_parameters",
    "plugins",
    "enable_search",
];
/// They let the provider answer with a model, or outside the request, at a price that is not known.
const ELSEWHERE: [&str; 4] = ["fallbacks", "models", "route", "background"];
/// What the model or its caller wrote freely, and the provider does not look into.
const OPAQUE: [&str; 12] = [
    "args",
    "response",
    "metadata",
    "parameters",
    "input_schema",
    "schema",
    "properties",
    "input_examples",
    "generationConfig",
    "generation_config",
    "functionDeclarations",
    "function_declarations",
];

#[derive(Default)]
pub struct Removed {
    pub names: Vec<String>,
    /// A provider's tool was left in.
    pub allowed: bool,
}

#[derive(Default)]
pub struct Inputs {
    pub images: i64,
    pub image_bytes: usize,
    /// Part of the prompt is not in the request.
    pub unseen: bool,
    pub hour_cache: bool,
}

pub fn remove(api: Api, body: &mut Value, allow: &[Allowance]) -> Removed {
    let mut removed = Removed::default();
    let keep = allow.contains(&Allowance::Tools);
    remove_tools(api, body, keep, &mut removed);

    if !removed.names.is_empty() {
        let tools: Vec<_> = body["tools"].as_array().into_iter().flatten().collect();
        let choice = &body["tool_choice"];
        let none = tools.is_empty();
        let gone = |field: &str| {
            choice[field]
                .as_str()
                .is_some_and(|name| removed.names.iter().any(|tool| tool == name))
        };

        let dangling = [
            ("tool_choice", none || gone("name") || gone("type")),
            ("tools", none),
        ];
        dangling
            .into_iter()
            .filter(|field| field.1)
            .for_each(|(field, _)| drop(body.as_object_mut().map(|body| body.shift_remove(field))));
    }

    let Some(fields) = body.as_object_mut() else {
        return removed;
    };

    fields.retain(|name, value| {
        let unset = matches!(value, Value::Null | Value::Bool(false));
        let premium = matches!(
            name.as_str(),
            "service_tier" | "serviceTier" | "speed" | "inference_geo"
        ) && !matches!(
            text_of(value),
            "auto" | "default" | "flex" | "standard" | "standard_only" | "global"
        ) && !allow.contains(&Allowance::Premium);

        let tool = TOOL_OPTIONS.contains(&name.as_str()) && !unset;
        removed.allowed |= tool && keep;
        let goes = !unset && (premium || tool && !keep || ELSEWHERE.contains(&name.as_str()));
        removed.names.extend(goes.then(|| name.clone()));

        !goes
    });

    removed.names.sort();
    removed.names.dedup();
    removed
}

/// Tools are also found in namespaces, and in items of the conversation.
fn remove_tools(api: Api, holder: &mut Value, keep: bool, removed: &mut Removed) {
    let mut judge = |name: &str, own: bool| {
        removed.allowed |= !own && keep;
        removed.names.extend(
            (!own && !keep)
                .then(|| shorten(&name.replace(|c: char| !c.is_ascii_graphic(), ""), 60)),
        );
        own || keep
    };

    // Gemini takes one tool in place of a list.
    if let Some(one) = holder.get_mut("tools").filter(|tools| tools.is_object()) {
        *one = Value::Array(vec![one.take()]);
    }

    if let Some(tools) = holder.get_mut("tools").and_then(Value::as_array_mut) {
        tools.retain_mut(|tool| match (api, tool["type"].as_str()) {
            (Api::Gemini, _) => tool.as_object_mut().is_some_and(|kinds| {
                kinds.retain(|kind, _| judge(kind, GEMINI_OWN.contains(&kind.as_str())));
                !kinds.is_empty()
            }),
            (_, None) => true,
            (Api::Anthropic, Some(kind)) => judge(
                tool["name"].as_str().unwrap_or(kind),
                ANTHROPIC_OWN.iter().any(|own| kind.starts_with(own)),
            ),
            (_, Some("shell")) => judge(
                "shell",
                tool["environment"].is_null() || tool["environment"]["type"] == "local",
            ),
            (_, Some(kind)) => judge(kind, OPENAI_OWN.iter().any(|own| kind.starts_with(own))),
        });
    }

    for field in ["tools", "input", "messages", "content"] {
        let inner = holder
            .get_mut(field)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten();
        inner
            .filter(|item| item.is_object())
            .for_each(|item| remove_tools(api, item, keep, removed));
    }
}

pub fn inputs(body: &Value, allow: &[Allowance]) -> Result<Inputs, Refusal> {
    let mut inputs = Inputs::default();
    let stored = [
        "previous_response_id",
        "conversation",
        "prompt",
        "cachedContent",
        "cached_content",
    ]
    .into_iter()
    .find(|field| !body[field].is_null());

    // An item's `type` may be left out of a reference.
    let refers = |item: &Value| {
        item["id"].is_string() && item["type"].is_null() && item["content"].is_null()
    };
    let stored = stored.or(body["input"]
        .as_array()
        .is_some_and(|items| items.iter().any(refers))
        .then_some("item_reference"));
    stored.map_or(Ok(()), |field| {
        inputs.admit(Allowance::Stored, field, allow)
    })?;

    inputs.look(body, allow).map(|()| inputs)
}

impl Inputs {
    fn look(&mut self, value: &Value, allow: &[Allowance]) -> Result<(), Refusal> {
        let Value::Object(fields) = value else {
            return value
                .as_array()
                .into_iter()
                .flatten()
                .try_for_each(|item| self.look(item, allow));
        };

        let kind = ["media_type", "mimeType", "mime_type"]
            .iter()
            .find_map(|field| fields.get(*field)?.as_str());
        for (name, field) in fields {
            if name.ends_with("_url")
                && field["url"]
                    .as_str()
                    .is_some_and(|url| !url.starts_with("data:"))
            {
                self.admit(Allowance::Urls, name, allow)?;
            }
            match (name.as_str(), field.as_str()) {
                // A tool call's own arguments. The Responses API's `input` is a list.
                ("input", _) if field.is_object() && fields.contains_key("id") => {}
                (name, _) if OPAQUE.contains(&name) => {}
                ("ttl", Some(ttl)) => self.hour_cache |= ttl != "5m",
                ("data", Some(data)) if kind.is_some_and(|kind| kind.starts_with("image/")) => {
                    self.image(data)
                }
                ("image_url" | "url", Some(url)) if url.starts_with("data:image/") => {
                    self.image(url)
                }
                (
                    "image_url" | "file_url" | "video_url" | "audio_url" | "fileUri" | "file_uri",
                    Some(url),
                ) if !url.starts_with("data:") => {
                    self.admit(Allowance::Urls, name, allow)?;
                }
                // A citation or a search result has a `url` too, which nobody fetches.
                ("url", Some(url))
                    if !url.starts_with("data:")
                        && (value["type"] == "url" || !fields.contains_key("type")) =>
                {
                    self.admit(Allowance::Urls, name, allow)?;
                }
                ("file_data", Some(url)) if url.contains("://") && !url.starts_with("data:") => {
                    self.admit(Allowance::Urls, name, allow)?
                }
                ("file_id", Some(_)) | ("type", Some("item_reference")) => self.admit(
                    Allowance::Stored,
                    field.as_str().filter(|_| name == "type").unwrap_or(name),
                    allow,
                )?,
                _ => self.look(field, allow)?,
            }
        }

        Ok(())
    }

    fn image(&mut self, data: &str) {
        (self.images, self.image_bytes) = (self.images + 1, self.image_bytes + data.len());
    }

    fn admit(&mut self, what: Allowance, field: &str, allow: &[Allowance]) -> Result<(), Refusal> {
        self.unseen = true;
        let (why, word) = if what == Allowance::Urls {
            ("have the provider fetch a URL", "urls")
        } else {
            ("use what the provider has stored", "stored")
        };

        let advice = format!(
            "`{field}` would {why}. Send the content itself, or add \"{word}\" to the model's `allow`"
        );
        if allow.contains(&what) {
            Ok(())
        } else {
            Err(Refusal::Invalid(advice))
        }
    }
}
