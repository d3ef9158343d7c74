//! Models and providers, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Edits};

/// No `Debug`: it holds a key.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewModel {
    /// A well-known provider's name, or a base URL.
    pub provider: String,
    /// The provider's id for the model.
    pub name: Option<String>,
    pub api_key: Option<String>,
    pub api: Option<Api>,
    pub edits: Option<Edits>,
    pub context_tokens: Option<u32>,
    /// False for a model that sees no images.
    pub vision: Option<bool>,
    /// Each user must bring a key. `apiKey` is then only tried, and not kept.
    #[serde(default)]
    pub own_keys: bool,
    /// As in the settings, in dollars per million tokens. Well-known models need none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<crate::protocol::billing::Price>,
    /// Other names that outside agents may call, such as `claude-*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    /// What a message's `model` names.
    pub id: String,
    /// The provider's id for the model.
    pub name: String,
    pub api: Api,
    pub edits: Edits,
    pub default: bool,
    /// The caller's runs use the caller's key.
    #[serde(default)]
    #[schema(required)]
    pub own_key: bool,
    /// The caller must add a key before using it.
    #[serde(default)]
    #[schema(required)]
    pub needs_key: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnownProvider {
    pub name: String,
    pub base_url: String,
    pub default_model: Option<String>,
    pub needs_key: bool,
}
