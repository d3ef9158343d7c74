//! How a model is described, in the settings file and in the store.

use std::num::NonZeroU32;

use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::protocol::billing::Price;

/// Everything that the server needs to call a model, apart from its key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub api: Api,
    /// Where the API is served. The provider's own address if left out.
    pub base_url: Option<Url>,
    /// The provider's id for the model.
    pub name: String,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// If true, the server has no key for the model, and each user brings one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_keys: bool,
    #[serde(default)]
    pub edits: Edits,
    pub context_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub price: Option<Price>,
    /// Whether the model sees images. It is assumed to, until the provider refuses one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vision: Option<bool>,
    /// How long the model may be silent before its call counts as stalled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stall_seconds: Option<NonZeroU32>,
    /// Other names that outside agents may call at the same address with the same key. `*` stands
    /// for anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// The provider features that outside agents may use with this model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<ProviderFeature>,
}

/// A provider feature that the meter keeps from outside agents, unless the model's settings allow
/// it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderFeature {
    /// Tools that the provider runs: search, fetch, code execution and remote MCP.
    Tools,
    /// Content that the provider fetches from a URL.
    Urls,
    /// Earlier responses, files and caches under the server's key.
    Stored,
    /// Faster service at a higher price.
    Premium,
}

/// The wire format in which a model is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
    Gemini,
}

/// How the model is told to ask for actions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Edits {
    /// The model uses its provider's native tool calls.
    #[default]
    Tools,
    /// The model writes tags in its text.
    Tags,
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FinishReason {
    /// The model finished.
    #[default]
    Stop,
    /// The model waits for the results of its tool calls.
    Tools,
    /// The reply reached the output limit.
    Length,
    /// The model or its provider refused to answer.
    Refusal,
}

impl ModelSettings {
    /// Creates settings with every option at its default.
    pub fn new(api: Api, base_url: Option<Url>, name: String) -> Self {
        Self {
            api,
            base_url,
            name,
            api_key_env: None,
            own_keys: false,
            edits: Edits::default(),
            context_tokens: None,
            output_tokens: None,
            price: None,
            vision: None,
            stall_seconds: None,
            pattern: None,
            allow: Vec::new(),
        }
    }

    /// Returns the price that was set, or else the built-in one. The built-in price is never
    /// stored, so that a release can correct it.
    pub fn price(&self) -> Option<Price> {
        self.price.or_else(|| Price::built_in(&self.name))
    }

    /// Returns whether `name` matches the model's `pattern`.
    ///
    /// Only a plain name can match, because a suffix such as OpenRouter's `:online` would turn on a
    /// provider's tool.
    pub fn matches_pattern(&self, name: &str) -> bool {
        let Some(pattern) = &self.pattern else {
            return false;
        };
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-/".contains(&byte);
        if name.len() > 100 || !name.bytes().all(is_allowed) {
            return false;
        }

        let expression = format!("^{}$", regex::escape(pattern).replace(r"\*", ".*"));
        Regex::new(&expression).is_ok_and(|regex| regex.is_match(name))
    }

    /// Returns the size of the context window, with a default for each API.
    pub fn context_tokens(&self) -> u32 {
        self.context_tokens.unwrap_or(match self.api {
            Api::Anthropic | Api::Gemini => 200_000,
            Api::OpenaiResponses => 128_000,
            Api::OpenaiChat => 32_768,
        })
    }

    /// Returns the most tokens that one reply may have.
    pub fn output_tokens(&self) -> u32 {
        self.output_tokens
            .unwrap_or((self.context_tokens() / 4).min(32_000))
    }

    /// Returns the first setting that is invalid, and what it has to be.
    pub fn invalid_setting(&self) -> Option<(&'static str, &'static str)> {
        if self.name.trim().is_empty() {
            Some(("name", "must be the provider's id for the model"))
        } else if self
            .base_url
            .as_ref()
            .is_some_and(|url| !matches!(url.scheme(), "http" | "https"))
        {
            Some(("base_url", "must start with http:// or https://"))
        } else if self.own_keys && self.api_key_env.is_some() {
            Some(("own_keys", "cannot go with api_key_env"))
        } else if self.context_tokens() < 2048 {
            Some(("context_tokens", "must be at least 2048"))
        } else if !(1..self.context_tokens()).contains(&self.output_tokens()) {
            Some(("output_tokens", "must be above 0 and below context_tokens"))
        } else if self.price.is_some_and(|price| !price.is_valid()) {
            Some((
                "price",
                "must be from 0 to 1000000 dollars per million tokens",
            ))
        } else {
            None
        }
    }
}
