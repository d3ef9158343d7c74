//! The providers that a user can name in place of a URL.

use super::{anthropic, codec, gemini, openai_chat};
use crate::protocol::models::{Api, Edits, ModelSettings};

/// A well-known provider, with the settings that its models get by default.
pub struct Provider {
    pub name: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// The model to use if none is named. Without one, the provider is asked what it has.
    pub default_model: Option<&'static str>,
    pub context_tokens: Option<u32>,
    pub edits: Edits,
    pub needs_key: bool,
}

/// Every well-known provider, in the order in which they are offered.
pub const PROVIDERS: &[Provider] = &[
    Provider::hosted("anthropic", Api::Anthropic, anthropic::BASE_URL)
        .with_default_model("claude-sonnet-5-6", 200_000),
    Provider::hosted("openai", Api::OpenaiResponses, openai_chat::BASE_URL)
        .with_default_model("gpt-5.5", 128_000),
    Provider::hosted("gemini", Api::Gemini, gemini::BASE_URL)
        .with_default_model("gemini-3.8-flash", 200_000),
    Provider::hosted(
        "openrouter",
        Api::OpenaiChat,
        "https://openrouter.ai/api/v1",
    )
    .with_default_model("openrouter/auto", 128_000),
    Provider::local("ollama", "http://127.0.0.1:11434/v1"),
    Provider::local("llama.cpp", "http://127.0.0.1:8080/v1"),
    Provider::local("vllm", "http://127.0.0.1:8000/v1"),
];

impl Provider {
    /// Finds a well-known provider by its name, in any case.
    pub fn find(name: &str) -> Option<&'static Self> {
        PROVIDERS
            .iter()
            .find(|provider| provider.name.eq_ignore_ascii_case(name))
    }

    /// Returns the base URL that a model is called at: its own, or else the default of its API.
    pub fn base_url_of(settings: &ModelSettings) -> &str {
        match &settings.base_url {
            Some(url) => url.as_str(),
            None => codec(settings.api).default_base_url(),
        }
    }

    /// Describes a service that needs a key, and whose models call tools.
    const fn hosted(name: &'static str, api: Api, base_url: &'static str) -> Self {
        Self {
            name,
            api,
            base_url,
            default_model: None,
            context_tokens: None,
            edits: Edits::Tools,
            needs_key: true,
        }
    }

    /// Describes a server on this machine, whose models may be too small to call tools well.
    const fn local(name: &'static str, base_url: &'static str) -> Self {
        Self {
            edits: Edits::Tags,
            needs_key: false,
            ..Self::hosted(name, Api::OpenaiChat, base_url)
        }
    }

    const fn with_default_model(self, name: &'static str, context_tokens: u32) -> Self {
        Self {
            default_model: Some(name),
            context_tokens: Some(context_tokens),
            ..self
        }
    }
}
