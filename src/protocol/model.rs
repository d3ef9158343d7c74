//! How a model is described, in the settings file and in the store alike.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{Micros, Tokens};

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

/// US dollars per million tokens. A cache price that is left out is the input price.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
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
        } else if self.price.is_some_and(|price| price.rates().iter().any(|rate| !(0.0..=1e6).contains(rate))) {
            Some(("price", "must be from 0 to 1000000 dollars per million tokens"))
        } else {
            None
        }
    }
}

impl Price {
    /// Rounded up. Rates become whole numbers first, so that no float error reaches the sum.
    pub fn cost(&self, tokens: Tokens) -> Micros {
        let counts = [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write];
        let picos: u128 =
            counts.iter().zip(self.rates()).map(|(&n, rate)| n.max(0) as u128 * (rate * 1e6).round() as u128).sum();
        Micros(i64::try_from(picos.div_ceil(1_000_000)).unwrap_or(i64::MAX))
    }

    fn rates(&self) -> [f64; 4] {
        [self.input, self.output, self.cache_read.unwrap_or(self.input), self.cache_write.unwrap_or(self.input)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_exact_and_rounded_up() {
        let price = Price { input: 3.0, output: 15.0, cache_read: Some(0.1), cache_write: None };
        assert_eq!(price.cost(Tokens { input: 100, output: 10, cache_read: 30, cache_write: 2 }), Micros(459));
        assert_eq!(price.cost(Tokens { cache_read: 1, ..Tokens::default() }), Micros(1));
    }
}
