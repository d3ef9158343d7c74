//! How a model is described, in the settings file, in the store and to an administrator.

use serde::{Deserialize, Deserializer, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::protocol::billing::Price;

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

/// Where a model is defined, and so where it can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelSource {
    /// The server's settings file.
    Settings,
    /// An administrator added it.
    Stored,
    /// It came with one of the caller's own keys.
    Own,
}

/// A model as an administrator sees it. It never holds a key.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelDetails {
    pub id: String,
    pub source: ModelSource,
    pub default: bool,
    /// The settings that name it, such as `fallback_model`. It cannot be removed while there are any.
    pub named_by: Vec<String>,
    /// The provider's id for the model.
    pub name: String,
    /// Without any password or query that it has.
    pub base_url: String,
    pub api: Api,
    pub edits: Edits,
    pub context_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub vision: bool,
    /// Each member must bring a key.
    pub own_keys: bool,
    /// The server has a key for it.
    pub has_key: bool,
    /// How many members have a key of their own for it.
    pub member_keys: i64,
    /// The price that was set for it.
    pub price: Option<Price>,
    /// The price that applies while none is set. A later release may correct it.
    pub built_in_price: Option<Price>,
    pub pattern: Option<String>,
}

/// A change to a model. What is left out stays as it is, and null takes a value away.
// It has no `Debug`, because it holds a key.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelChange {
    /// True makes it the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<bool>,
    #[serde(
        default,
        deserialize_with = "nullable",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<String>)]
    pub api_key: Option<Option<String>>,
    /// If the model has a key, a new address needs `apiKey` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The provider's id for the model. Its id on this server stays.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edits: Option<Edits>,
    #[serde(
        default,
        deserialize_with = "nullable",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<u32>)]
    pub context_tokens: Option<Option<u32>>,
    #[serde(
        default,
        deserialize_with = "nullable",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<u32>)]
    pub output_tokens: Option<Option<u32>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vision: Option<bool>,
    /// True makes each member bring a key, and the server forgets its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_keys: Option<bool>,
    /// It replaces the whole price. Null goes back to the built-in one.
    #[serde(
        default,
        deserialize_with = "nullable",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<Price>)]
    pub price: Option<Option<Price>>,
    #[serde(
        default,
        deserialize_with = "nullable",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<String>)]
    pub pattern: Option<Option<String>>,
}

/// Reads a field that is present, so that null can be told from a field that was left out.
fn nullable<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Option<T>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

impl ModelChange {
    /// Names the fields that are given, except `default`, which is not a part of the model.
    pub fn edited_fields(&self) -> Vec<&'static str> {
        let fields = [
            ("apiKey", self.api_key.is_some()),
            ("baseUrl", self.base_url.is_some()),
            ("name", self.name.is_some()),
            ("api", self.api.is_some()),
            ("edits", self.edits.is_some()),
            ("contextTokens", self.context_tokens.is_some()),
            ("outputTokens", self.output_tokens.is_some()),
            ("vision", self.vision.is_some()),
            ("ownKeys", self.own_keys.is_some()),
            ("price", self.price.is_some()),
            ("pattern", self.pattern.is_some()),
        ];
        fields
            .into_iter()
            .filter(|(_, given)| *given)
            .map(|(name, _)| name)
            .collect()
    }

    /// Says whether the change may lead to a trial call.
    pub fn may_call_provider(&self) -> bool {
        self.api_key.is_some()
            || self.base_url.is_some()
            || self.name.is_some()
            || self.api.is_some()
            || self.own_keys.is_some()
    }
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

    /// Gives the price that was set, else the built-in one. That is never stored, so that a release can correct it.
    pub fn price(&self) -> Option<Price> {
        self.price.or_else(|| Price::known(&self.name))
    }

    /// Only a plain name matches: a suffix such as OpenRouter's `:online` would turn on a provider's tool.
    pub fn matches(&self, name: &str) -> bool {
        let plain = name.len() <= 100
            && name
                .bytes()
                .all(|c| c.is_ascii_alphanumeric() || b"._-/".contains(&c));
        let pattern = self
            .pattern
            .as_ref()
            .map(|pattern| format!("^{}$", regex::escape(pattern).replace(r"\*", ".*")));
        plain
            && pattern.is_some_and(|pattern| {
                regex::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(name))
            })
    }

    pub fn context_tokens(&self) -> u32 {
        self.context_tokens.unwrap_or(match self.api {
            Api::Anthropic | Api::Gemini => 200_000,
            Api::OpenaiResponses => 128_000,
            Api::OpenaiChat => 32_768,
        })
    }

    pub fn output_tokens(&self) -> u32 {
        self.output_tokens
            .unwrap_or((self.context_tokens() / 4).min(32_000))
    }

    /// The key that is wrong, and what it has to be.
    pub fn fault(&self) -> Option<(&'static str, &'static str)> {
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
        } else if self.price.is_some_and(|price| !price.is_sane()) {
            Some((
                "price",
                "must be from 0 to 1000000 dollars per million tokens",
            ))
        } else {
            None
        }
    }
}
