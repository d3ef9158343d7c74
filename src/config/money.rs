//! The settings for spending, and for outside agents.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

use super::Limit;
use crate::protocol::ids::Micros;

const HIGHEST_USD: f64 = 100.0;
const RUN_USD: f64 = 5.0;
const MONTHLY_USD: f64 = 200.0;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credits {
    pub enabled: bool,
    /// How long a quote waits for approval.
    pub quote_seconds: u32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    pub default_usd: Option<f64>,
    pub highest_usd: Option<f64>,
    /// For each user.
    pub monthly_usd: Option<f64>,
    /// These two bound the calls to models that have no price.
    pub unpriced_run_tokens: Limit,
    pub unpriced_monthly_tokens: Limit,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Assets {
    pub images: Option<AssetMaker>,
    pub speech: Option<AssetMaker>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AssetMaker {
    /// OpenAI's own when left out.
    pub base_url: Option<Url>,
    pub name: String,
    pub api_key_env: Option<String>,
    /// For a picture, or for a million characters of speech.
    pub price_usd: f64,
    pub size: Option<String>,
    pub voice: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutsideAgent {
    pub command: Vec<String>,
    /// Folders that it sees read-only, where they are.
    #[serde(default)]
    pub mounts: Vec<PathBuf>,
    /// The id of the model that it is told to use. The default one when left out.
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
    /// The budget of a run that asks for none.
    pub fn default_budget(&self) -> Micros {
        Micros::of_usd(
            self.default_usd
                .unwrap_or(RUN_USD.min(self.highest_usd.unwrap_or(RUN_USD))),
        )
    }

    /// The same, if the operator has set a bound on runs. A model with no price cannot be held to one, and is then refused.
    pub fn chosen_default(&self) -> Option<Micros> {
        self.default_usd
            .or(self.highest_usd)
            .map(|_| self.default_budget())
    }

    /// What a member with no monthly budget of their own may spend on the server's keys.
    pub fn monthly(&self) -> Micros {
        Micros::of_usd(self.monthly_usd.unwrap_or(MONTHLY_USD))
    }

    pub fn highest(&self) -> Micros {
        Micros::of_usd(
            self.highest_usd.unwrap_or(
                self.default_usd
                    .map_or(HIGHEST_USD, |default| default.max(HIGHEST_USD)),
            ),
        )
    }
}
