//! The settings for spending, and for outside agents.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

use crate::protocol::Micros;

const HIGHEST_USD: f64 = 100.0;
const OUTSIDE_USD: f64 = 10.0;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credits {
    pub enabled: bool,
    /// How long a quote waits for approval.
    pub quote_seconds: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    pub default_usd: Option<f64>,
    pub highest_usd: Option<f64>,
    /// For each user.
    pub monthly_usd: Option<f64>,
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
        Self { enabled: false, quote_seconds: 24 * 3600 }
    }
}

impl Budgets {
    /// For the built-in agent, which its limits on turns and time bound anyway.
    pub fn default_budget(&self) -> Option<Micros> {
        self.default_usd.or(self.highest_usd).map(Micros::of_usd)
    }

    /// An outside agent always has one.
    pub fn for_outsiders(&self) -> Micros {
        Micros::of_usd(
            self.default_usd.unwrap_or(self.highest_usd.map_or(OUTSIDE_USD, |highest| highest.min(OUTSIDE_USD))),
        )
    }

    pub fn highest(&self) -> Micros {
        Micros::of_usd(
            self.highest_usd.unwrap_or(self.default_usd.map_or(HIGHEST_USD, |default| default.max(HIGHEST_USD))),
        )
    }
}
