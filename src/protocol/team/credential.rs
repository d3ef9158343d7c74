//! A member's API tokens and provider keys.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::protocol::ids::{KeyId, TokenId};
use crate::protocol::models::Headers;

/// What an API token may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TokenScope {
    /// The token acts with its user's rights.
    #[default]
    All,
    /// The token can only mirror runs. It can read nothing, and change nothing else of its user's.
    Mirror,
}

/// A request to create an API token.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    #[serde(default)]
    pub scope: TokenScope,
    /// When the token is to expire, in Unix milliseconds. A token never outlives the one that it is
    /// created with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<i64>,
}

/// An API token.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiToken {
    pub id: TokenId,
    pub name: String,
    pub scope: TokenScope,
    pub created_at: i64,
    /// When it expires, which has the same effects as revoking it. Null if it does not.
    pub expires_at: Option<i64>,
    /// The token that was used to create this one, given in lists. Revoking that token revokes this
    /// one too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_with: Option<TokenId>,
    /// The secret. It is returned only when the token is created.
    pub token: Option<String>,
}

/// A request to store the caller's own key for a model provider. Give either `model` or `provider`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewKey {
    /// One of the server's models, which the caller's runs then use with this key.
    pub model: Option<String>,
    /// A hosted provider's name, to add a model that only the caller has. An administrator may give
    /// a base URL instead.
    pub provider: Option<String>,
    /// With `provider`: the provider's id for the model. Its default model if left out.
    pub name: Option<String>,
    /// With `provider`: the region, for `bedrock` and `vertex`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// With `provider`: the resource's name, for `azure`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    pub api_key: String,
    /// Headers that say which of the key's accounts pays, such as `anthropic-workspace-id`.
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
}

/// A provider key that a member has stored. The key itself is never returned.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OwnKey {
    pub id: KeyId,
    pub model: String,
    /// False once its model has been removed or has changed address, or the server's `secret_key`
    /// has changed.
    pub usable: bool,
    pub saved_at: i64,
}
