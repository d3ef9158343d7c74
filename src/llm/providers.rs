//! Providers that can be named without an address.

use crate::protocol::models::{Api, Edits, ModelSettings};

const ANTHROPIC: &str = "https://api.anthropic.com";
const GEMINI: &str = "https://generativelanguage.googleapis.com";
const OPENAI: &str = "https://api.openai.com/v1";

pub struct Provider {
    pub name: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// None where the server is asked what it has.
    pub default_model: Option<&'static str>,
    pub context_tokens: Option<u32>,
    pub edits: Edits,
    pub needs_key: bool,
}

pub const PROVIDERS: [Provider; 7] = [
    hosted(
        "anthropic",
        Api::Anthropic,
        ANTHROPIC,
        "claude-sonnet-5-6",
        200_000,
    ),
    hosted("openai", Api::OpenaiResponses, OPENAI, "gpt-5.5", 128_000),
    hosted("gemini", Api::Gemini, GEMINI, "gemini-3.8-flash", 200_000),
    hosted(
        "openrouter",
        Api::OpenaiChat,
        "https://openrouter.ai/api/v1",
        "openrouter/auto",
        128_000,
    ),
    local("ollama", "http://127.0.0.1:11434/v1"),
    local("llama.cpp", "http://127.0.0.1:8080/v1"),
    local("vllm", "http://127.0.0.1:8000/v1"),
];

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS
            .iter()
            .find(|provider| provider.name.eq_ignore_ascii_case(name))
    }

    /// Gives the address that a model is called at: its own, else that of the provider whose API it speaks.
    pub fn base_url_of(settings: &ModelSettings) -> &str {
        let usual = match settings.api {
            Api::Anthropic => ANTHROPIC,
            Api::Gemini => GEMINI,
            Api::OpenaiChat | Api::OpenaiResponses => OPENAI,
        };
        settings.base_url.as_ref().map_or(usual, |url| url.as_str())
    }
}

const fn hosted(
    name: &'static str,
    api: Api,
    base_url: &'static str,
    model: &'static str,
    context: u32,
) -> Provider {
    Provider {
        name,
        api,
        base_url,
        default_model: Some(model),
        context_tokens: Some(context),
        edits: Edits::Tools,
        needs_key: true,
    }
}

const fn local(name: &'static str, base_url: &'static str) -> Provider {
    Provider {
        name,
        api: Api::OpenaiChat,
        base_url,
        default_model: None,
        context_tokens: None,
        edits: Edits::Tags,
        needs_key: false,
    }
}

pub(super) fn is_openai(settings: &ModelSettings) -> bool {
    let host = settings.base_url.as_ref().and_then(|url| url.host_str());
    host.is_none_or(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"))
}
