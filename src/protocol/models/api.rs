//! Models and providers, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Edits};
use crate::protocol::billing::Price;

/// A request to add a model to the server.
// It has no `Debug`, because it holds a key.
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
    /// If true, each user must bring a key. `apiKey` is then only used to test the model, and is
    /// not kept.
    #[serde(default)]
    pub own_keys: bool,
    /// The model's price, as in the settings file. Well-known models need none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// Other names that outside agents may call, such as `claude-*`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
}

/// A model that the caller can choose.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    /// The id to give as a message's `model`.
    pub id: String,
    /// The provider's id for the model.
    pub name: String,
    pub api: Api,
    pub edits: Edits,
    pub default: bool,
    /// True if the caller's runs use the caller's own key.
    pub own_key: bool,
    /// True if the caller must add a key before using the model.
    pub needs_key: bool,
}

/// A provider that the server knows by name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnownProvider {
    pub name: String,
    pub base_url: String,
    pub default_model: Option<String>,
    pub needs_key: bool,
}
