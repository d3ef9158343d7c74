//! The settings for spending, and for outside agents.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

use super::Limit;
use crate::protocol::ids::Micros;

const DEFAULT_HIGHEST_USD: f64 = 100.0;
const DEFAULT_RUN_USD: f64 = 5.0;
const DEFAULT_MONTHLY_USD: f64 = 200.0;

/// The `[credits]` section.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credits {
    /// Whether calls on the server's keys are paid from each member's balance.
    pub enabled: bool,
    /// How long a quote waits for approval.
    pub quote_seconds: u32,
}

/// The `[budgets]` section. Amounts are in US dollars.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// The budget of a run whose request gives none.
    pub default_usd: Option<f64>,
    /// The highest budget that a request may give.
    pub highest_usd: Option<f64>,
    /// What each user may spend in a month.
    pub monthly_usd: Option<f64>,
    /// The most tokens that one run may use on models that have no price.
    pub unpriced_run_tokens: Limit,
    /// The most tokens that one user may use in a month on models that have no price.
    pub unpriced_monthly_tokens: Limit,
}

/// The `[assets]` section: the models that make pictures and speech for apps.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Assets {
    pub images: Option<AssetModel>,
    pub speech: Option<AssetModel>,
}

/// A model that makes pictures or speech.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AssetModel {
    /// Where its API is served. OpenAI's own address if left out.
    pub base_url: Option<Url>,
    pub name: String,
    pub api_key_env: Option<String>,
    /// The price of one picture, or of a million characters of speech.
    pub price_usd: f64,
    pub size: Option<String>,
    pub voice: Option<String>,
}

/// A `[builders.<id>]` section: an outside agent that can build projects.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutsideAgent {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The host's folders that the agent sees, read-only and at the same paths.
    #[serde(default)]
    pub mounts: Vec<PathBuf>,
    /// The id of the model that the agent is told to use. The default model if left out.
    pub model: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub memory_mb: Option<u32>,
}

impl Default for Credits {
    fn default() -> Self {
        Self {
            enabled: false,
            quote_seconds: 24 * 3600,
        }
    }
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            default_usd: None,
            highest_usd: None,
            monthly_usd: None,
            unpriced_run_tokens: Limit(2_000_000),
            unpriced_monthly_tokens: Limit(80_000_000),
        }
    }
}

impl Budgets {
    /// Returns the budget of a run whose request gives none.
    pub fn default_budget(&self) -> Micros {
        let fallback = self
            .highest_usd
            .unwrap_or(DEFAULT_RUN_USD)
            .min(DEFAULT_RUN_USD);
        Micros::from_usd(self.default_usd.unwrap_or(fallback))
    }

    /// Returns the default budget if the operator has set any bound on runs. A model with no price
    /// cannot be held to such a bound, and is then refused.
    pub fn explicit_default(&self) -> Option<Micros> {
        if self.default_usd.is_none() && self.highest_usd.is_none() {
            return None;
        }
        Some(self.default_budget())
    }

    /// Returns what a member with no monthly budget of their own may spend on the server's keys.
    pub fn monthly(&self) -> Micros {
        Micros::from_usd(self.monthly_usd.unwrap_or(DEFAULT_MONTHLY_USD))
    }

    /// Returns the highest budget that a request may give.
    pub fn highest(&self) -> Micros {
        let fallback = self
            .default_usd
            .unwrap_or(DEFAULT_HIGHEST_USD)
            .max(DEFAULT_HIGHEST_USD);
        Micros::from_usd(self.highest_usd.unwrap_or(fallback))
    }
}
