//! Models and providers, as the HTTP API takes and returns them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Api, Edits, Effort, Headers, Location};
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
    /// For `vertex`, the text of a service account's JSON key file.
    pub api_key: Option<String>,
    /// The region, for `bedrock` and `vertex`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The resource's name or endpoint, for `azure`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// Another address for a well-known provider, such as a private endpoint or a gateway.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// Extra headers for every call, such as `anthropic-workspace-id`.
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    /// How hard the model thinks, unless a message chooses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
    pub api: Option<Api>,
    /// If left out, it is `tools` for a model that makes a tool call in its trial.
    pub edits: Option<Edits>,
    pub context_tokens: Option<u32>,
    /// The most tokens that one reply may have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u32>,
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
    /// True if the model is known to think, so that a message's `effort` makes a difference.
    pub thinks: bool,
    /// The effort of a message that chooses none, if one was set.
    pub effort: Option<Effort>,
}

/// A provider that the server knows by name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KnownProvider {
    pub name: String,
    /// If it has a `location`, `{}` stands for that.
    pub base_url: String,
    /// The field of a new model that says where it runs, for a cloud.
    pub location: Option<Location>,
    pub default_model: Option<String>,
    pub needs_key: bool,
}
