//! How a model is described, in the settings file and in the store.

use std::num::NonZeroU32;
use std::sync::Arc;

use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{Headers, ModelFacts, PriceList, ProviderId, names};
use crate::protocol::billing::Price;

/// The smallest context in which a model can be asked to build anything.
pub const MIN_CONTEXT_TOKENS: u32 = 2048;
/// The longest reply that is asked for by default. Money is set aside for all of it.
const MAX_DEFAULT_OUTPUT_TOKENS: u32 = 64_000;
/// The same, for a model whose own limit is not known.
const MAX_GUESSED_OUTPUT_TOKENS: u32 = 32_000;
/// What Bedrock and Vertex AI add to the maker's price for keeping a call within one region.
const REGIONAL_PRICE_FACTOR: f64 = 1.1;
const GOVCLOUD_PRICE_FACTOR: f64 = 1.2;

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
    /// Who serves the model, where `base_url` does not show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<ProviderId>,
    /// Extra headers for every call.
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    /// How hard the model thinks, unless a message chooses. The provider's default if left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    /// Whether the provider is asked to send the model's thinking. By default it is, if the model
    /// is known to think.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thinking: Option<bool>,
    /// What the provider said when the model was added. Any other setting comes before it.
    #[serde(default, skip_serializing_if = "ModelFacts::is_empty")]
    pub reported: ModelFacts,
    /// The server's updated prices, which are attached when a model is opened.
    #[serde(skip)]
    pub price_list: Option<Arc<PriceList>>,
}

/// How hard a model thinks before it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
    /// The most that the provider offers.
    Max,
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
    /// The provider threw away a tool call that it could not parse, usually a very long one.
    #[serde(rename = "bad_call")]
    BadCall,
}

impl FinishReason {
    /// Returns whether the reply was stopped before the model had finished.
    pub fn is_cut(self) -> bool {
        matches!(self, Self::Length | Self::BadCall)
    }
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
            provider: None,
            headers: Headers::default(),
            effort: None,
            thinking: None,
            reported: ModelFacts::default(),
            price_list: None,
        }
    }

    /// Returns who serves the model, if that was set or its address shows it.
    pub fn provider(&self) -> Option<ProviderId> {
        self.provider
            .or_else(|| ProviderId::at(self.base_url.as_ref()?))
    }

    /// Returns the name under which the model's maker sells it.
    pub fn makers_name(&self) -> &str {
        names::makers_name(self.reported.base_model.as_ref().unwrap_or(&self.name))
    }

    /// Returns the price that was set, or else the default one.
    pub fn price(&self) -> Option<Price> {
        self.price.or_else(|| self.default_price())
    }

    /// Returns the price that the provider reported, or else the one in the price list. That is
    /// never stored with the model, so that an update or a release can correct it.
    pub fn default_price(&self) -> Option<Price> {
        if self.reported.price.is_some() {
            return self.reported.price;
        }

        Some(self.listed()?.price?.times(self.price_factor()))
    }

    /// Returns whether the model is sent images.
    pub fn sees_images(&self) -> bool {
        self.vision.or(self.reported.vision) != Some(false)
    }

    /// Returns whether the model can think before it answers, if that is known.
    pub fn reasons(&self) -> Option<bool> {
        if self.thinking == Some(true) {
            return Some(true);
        }

        let by_name = names::reasons(self.makers_name());
        let by_provider = (self.provider() == Some(ProviderId::Deepseek)).then_some(true);
        self.reported.reasons.or(by_name).or(by_provider)
    }

    /// Returns whether the provider is asked to send the model's thinking.
    pub fn shows_thinking(&self) -> bool {
        let is_offered = self.reasons() == Some(true) && !self.reported.hides_thinking;
        self.thinking.unwrap_or(is_offered)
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

    /// Returns the size of the context window: as it was set, reported or listed, or else a default
    /// for the API.
    pub fn context_tokens(&self) -> u32 {
        let known = self.context_tokens.or(self.reported.context_tokens);

        match (known.or_else(|| self.listed()?.context_tokens), self.api) {
            (Some(tokens), _) => tokens,
            (None, Api::Anthropic | Api::Gemini) => 200_000,
            (None, Api::OpenaiResponses) => 128_000,
            (None, Api::OpenaiChat) => 32_768,
        }
    }

    /// Returns the most tokens that one reply may have. Unless that was set, it leaves most of the
    /// context to the prompt.
    pub fn output_tokens(&self) -> u32 {
        if let Some(tokens) = self.output_tokens {
            return tokens;
        }

        let context = self.context_tokens();
        let reported = self.reported.output_tokens;
        match reported.or_else(|| self.listed()?.output_tokens) {
            Some(limit) => limit.min(context / 3).min(MAX_DEFAULT_OUTPUT_TOKENS),
            None => (context / 4).min(MAX_GUESSED_OUTPUT_TOKENS),
        }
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
        } else if self.context_tokens() < MIN_CONTEXT_TOKENS {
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

    /// Looks the model up in the price list, which says nothing of one that its user runs.
    fn listed(&self) -> Option<&ModelFacts> {
        if self.provider().is_some_and(ProviderId::is_self_hosted) {
            return None;
        }

        let list = self.price_list.as_deref().unwrap_or(PriceList::built_in());
        list.find(self.reported.base_model.as_ref().unwrap_or(&self.name))
    }

    /// Returns the factor by which a cloud's price is above the maker's.
    fn price_factor(&self) -> f64 {
        let path = self.base_url.as_ref().map_or("", Url::path);

        match self.provider() {
            Some(ProviderId::Bedrock) if self.name.contains("us-gov.") => GOVCLOUD_PRICE_FACTOR,
            Some(ProviderId::Bedrock) if !self.name.contains("global.") => REGIONAL_PRICE_FACTOR,
            Some(ProviderId::Vertex) if !path.contains("/locations/global") => {
                REGIONAL_PRICE_FACTOR
            }
            _ => 1.0,
        }
    }
}
