//! Asks a provider which models it has, and what it knows about each.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::endpoint::read_body;
use super::json::{fields_of, items_of, non_empty_text, text_of};
use super::{Endpoint, LlmError};
use crate::limits;
use crate::protocol::billing::{LongContext, Price};
use crate::protocol::models::{Api, ModelFacts, ProviderId};

/// The most pages of a list that are read, in case a server never stops naming a next one.
const MAX_PAGES: usize = 50;
/// Ollama sets aside memory for the whole context, so a model gets no more than this by default.
const MAX_OLLAMA_CONTEXT_TOKENS: u32 = 32_768;

/// Where a list's entry gives the size of the context, by the JSON pointers that servers use.
const CONTEXT_FIELDS: [&str; 7] = [
    "/max_input_tokens",
    "/inputTokenLimit",
    "/top_provider/context_length",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_model_len",
];
/// The same, for the longest reply.
const OUTPUT_FIELDS: [&str; 5] = [
    "/max_output_tokens",
    "/max_tokens",
    "/outputTokenLimit",
    "/top_provider/max_completion_tokens",
    "/max_completion_tokens",
];

impl Endpoint {
    /// Returns the names of the models that the provider offers.
    pub async fn list_models(&self) -> Result<Vec<String>, LlmError> {
        let entries = self.list_entries().await?;
        Ok(entries.iter().map(|entry| name_of(entry).into()).collect())
    }

    /// Notes in the settings what the provider says about the model. Many say nothing, so a failure
    /// here is none: if the address or the key is wrong, the first call will show that.
    pub async fn discover(&mut self) {
        let entries = self.list_entries().await.unwrap_or_default();
        let name = self.settings.name.trim_start_matches("models/");
        let entry = entries.iter().find(|entry| name_of(entry) == name);
        let mut facts = entry.map(read_entry).unwrap_or_default();

        if self.settings.provider().is_none() && self.settings.api == Api::OpenaiChat {
            self.settings.provider = self.recognise_server(&entries).await;
        }
        match self.settings.provider() {
            Some(ProviderId::Ollama) => facts = self.ask_ollama().await.unwrap_or_default(),
            Some(ProviderId::LlamaCpp) => facts = self.ask_llama_cpp().await.unwrap_or_default(),
            Some(ProviderId::Openrouter) => facts.price = entry.and_then(read_openrouter_price),
            _ => {}
        }

        // A list that is down for a moment must not take away what it said before.
        if !facts.is_empty() {
            self.settings.reported = facts;
        }
    }

    /// Reads every page of the provider's list of models.
    async fn list_entries(&self) -> Result<Vec<Value>, LlmError> {
        // Bedrock and Vertex AI have no list at this address, and Azure's is not of deployments.
        if let Some(ProviderId::Azure | ProviderId::Bedrock | ProviderId::Vertex) =
            self.settings.provider()
        {
            return Ok(Vec::new());
        }

        let (path, entries_field, cursor_parameter) = match self.settings.api {
            Api::Anthropic => ("v1/models", "data", "after_id"),
            Api::Gemini => ("v1beta/models", "models", "pageToken"),
            Api::OpenaiChat | Api::OpenaiResponses => ("models", "data", "after"),
        };

        let mut entries = Vec::new();
        let mut cursor = None;
        for _ in 0..MAX_PAGES {
            let request = self.request(Method::GET, path).await?;
            let page = self
                .read_json(request.query(&[(cursor_parameter, &cursor)]))
                .await?;

            let usable = items_of(&page[entries_field])
                .iter()
                .filter(|entry| is_usable(entry));
            entries.extend(usable.cloned());
            let next = next_cursor(&page);
            if next.is_none() || next == cursor {
                break;
            }
            cursor = next;
        }

        Ok(entries)
    }

    /// Recognises Ollama and llama.cpp, whose limits are not in their lists.
    async fn recognise_server(&self, entries: &[Value]) -> Option<ProviderId> {
        if entries.iter().any(|entry| entry["owned_by"] == "llamacpp") {
            return Some(ProviderId::LlamaCpp);
        }

        let loaded = self.get("/api/ps").await.ok()?;
        loaded["models"].is_array().then_some(ProviderId::Ollama)
    }

    async fn ask_ollama(&self) -> Result<ModelFacts, LlmError> {
        let request = self.request(Method::POST, "/api/show").await?;
        let request = request.json(&json!({"model": self.settings.name}));
        let model = self.read_json(request).await?;

        let trained = fields_of(&model["model_info"])
            .find(|(name, _)| name.ends_with(".context_length"))
            .and_then(|(_, tokens)| read_tokens(tokens));
        let in_modelfile = text_of(&model["parameters"])
            .lines()
            .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
        let has = |capability: &str| {
            let capabilities = model["capabilities"].as_array()?;
            Some(capabilities.iter().any(|listed| listed == capability))
        };

        Ok(ModelFacts {
            context_tokens: in_modelfile
                .or(trained.map(|tokens| tokens.min(MAX_OLLAMA_CONTEXT_TOKENS))),
            vision: has("vision"),
            reasons: has("thinking"),
            ..ModelFacts::default()
        })
    }

    async fn ask_llama_cpp(&self) -> Result<ModelFacts, LlmError> {
        let server = self.get("/props").await?;

        Ok(ModelFacts {
            context_tokens: read_tokens(&server["default_generation_settings"]["n_ctx"]),
            vision: server["modalities"]["vision"].as_bool(),
            ..ModelFacts::default()
        })
    }

    async fn get(&self, path: &str) -> Result<Value, LlmError> {
        self.read_json(self.request(Method::GET, path).await?).await
    }

    async fn read_json(&self, request: RequestBuilder) -> Result<Value, LlmError> {
        let response = self.send(request.timeout(limits::HEADER_TIMEOUT)).await?;
        let body = read_body(response, limits::REPLY_BYTES).await;

        serde_json::from_slice(&body).map_err(|error| LlmError::Malformed(error.to_string()))
    }
}

fn name_of(entry: &Value) -> &str {
    match entry["id"].as_str() {
        Some(id) => id,
        None => text_of(&entry["name"]).trim_start_matches("models/"),
    }
}

/// Returns whether an entry has a name, and is not one of Gemini's that cannot write text.
fn is_usable(entry: &Value) -> bool {
    let methods = entry["supportedGenerationMethods"].as_array();
    let writes = methods.is_none_or(|methods| methods.iter().any(|name| name == "generateContent"));
    writes && !name_of(entry).is_empty()
}

fn next_cursor(page: &Value) -> Option<String> {
    let field = if page["has_more"] == true {
        "last_id"
    } else {
        "nextPageToken"
    };
    non_empty_text(&page[field]).map(str::to_owned)
}

fn read_entry(entry: &Value) -> ModelFacts {
    let first_of = |pointers: &[&str]| {
        let mut fields = pointers.iter().filter_map(|pointer| entry.pointer(pointer));
        fields.find_map(read_tokens)
    };
    let lists = |list: &Value, item: &str| Some(list.as_array()?.iter().any(|one| one == item));
    let capabilities = &entry["capabilities"];

    ModelFacts {
        context_tokens: first_of(&CONTEXT_FIELDS),
        output_tokens: first_of(&OUTPUT_FIELDS),
        vision: (capabilities["image_input"]["supported"].as_bool())
            .or(lists(&entry["architecture"]["input_modalities"], "image")),
        reasons: (capabilities["thinking"]["supported"].as_bool())
            .or(entry["thinking"].as_bool())
            .or(lists(&entry["supported_parameters"], "reasoning")),
        ..ModelFacts::default()
    }
}

/// Reads a limit. Zero means that it is not known.
fn read_tokens(value: &Value) -> Option<u32> {
    let tokens = u32::try_from(value.as_u64()?).ok()?;
    (tokens > 0).then_some(tokens)
}

/// Reads OpenRouter's prices, which are text and for one token. Those of a router such as
/// `openrouter/auto` are negative, since they depend on the model that it picks.
fn read_openrouter_price(entry: &Value) -> Option<Price> {
    let pricing = &entry["pricing"];
    let rate = |value: &Value| value.as_str()?.parse::<f64>().ok();

    let mut price = Price {
        input: rate(&pricing["prompt"])?,
        output: rate(&pricing["completion"])?,
        cache_read: rate(&pricing["input_cache_read"]),
        cache_write: rate(&pricing["input_cache_write"]),
        cache_write_1h: rate(&pricing["input_cache_write_1h"]),
        ..Price::default()
    };
    price.long_context = items_of(&pricing["overrides"]).iter().find_map(|tier| {
        Some(LongContext {
            above: tier["min_prompt_tokens"].as_i64()?,
            input: (rate(&tier["prompt"])? / price.input).max(1.0),
            output: (rate(&tier["completion"])? / price.output).max(1.0),
        })
    });

    let price = price.times(1e6);
    price.is_valid().then_some(price)
}
