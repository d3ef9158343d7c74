//! How a model is described, in the settings file and in the store alike.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::Price;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub api: Api,
    /// The provider's own address when left out.
    pub base_url: Option<Url>,
    pub name: String,
    pub api_key_env: Option<String>,
    /// The server has no key for it: each user brings one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own_keys: bool,
    #[serde(default)]
    pub edits: Edits,
    pub context_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub price: Option<Price>,
    /// Whether it sees images. It is taken to, until the provider refuses one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vision: Option<bool>,
    /// How long it may be silent before its call counts as stalled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stall_seconds: Option<std::num::NonZeroU32>,
    /// Other names that outside agents may call at the same address with the same key. `*` stands for anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<Allowance>,
}

/// What the meter lets outside agents ask of a provider only if a model's settings say so.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Allowance {
    /// That the provider runs: search, fetch, code execution, remote MCP.
    Tools,
    Urls,
    /// Earlier responses, files and caches under the server's key.
    Stored,
    /// Faster service at a higher price.
    Premium,
}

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
    #[default]
    Tools,
    Tags,
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Finish {
    #[default]
    Stop,
    Tools,
    Length,
    Refusal,
}

impl ModelSettings {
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

    pub fn price(&self) -> Option<Price> {
        self.price.or_else(|| Price::known(&self.name))
    }

    /// Only a plain name matches: a suffix such as OpenRouter's `:online` would turn on a provider's tool.
    pub fn matches(&self, name: &str) -> bool {
        let plain = name.len() <= 100 && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"._-/".contains(&c));
        let pattern = self.pattern.as_ref().map(|pattern| format!("^{}$", regex::escape(pattern).replace(r"\*", ".*")));
        plain && pattern.is_some_and(|pattern| regex::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(name)))
    }

    pub fn context_tokens(&self) -> u32 {
        self.context_tokens.unwrap_or(match self.api {
            Api::Anthropic | Api::Gemini => 200_000,
            Api::OpenaiResponses => 128_000,
            Api::OpenaiChat => 32_768,
        })
    }

    pub fn output_tokens(&self) -> u32 {
        self.output_tokens.unwrap_or((self.context_tokens() / 4).min(32_000))
    }

    /// The key that is wrong, and what it has to be.
    pub fn fault(&self) -> Option<(&'static str, &'static str)> {
        if self.name.trim().is_empty() {
            Some(("name", "must be the provider's id for the model"))
        } else if self.base_url.as_ref().is_some_and(|url| !matches!(url.scheme(), "http" | "https")) {
            Some(("base_url", "must start with http:// or https://"))
        } else if self.own_keys && self.api_key_env.is_some() {
            Some(("own_keys", "cannot go with api_key_env"))
        } else if self.context_tokens() < 2048 {
            Some(("context_tokens", "must be at least 2048"))
        } else if !(1..self.context_tokens()).contains(&self.output_tokens()) {
            Some(("output_tokens", "must be above 0 and below context_tokens"))
        } else if self.price.is_some_and(|price| !price.is_sane()) {
            Some(("price", "must be from 0 to 1000000 dollars per million tokens"))
        } else {
            None
        }
    }
}
