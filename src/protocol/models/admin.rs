//! Models as an administrator sees and changes them.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{Api, Edits, Effort, Headers, ProviderId};
use crate::protocol::billing::Price;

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
    /// The settings that name it, such as `fallback_model`. It cannot be removed while there are
    /// any.
    pub named_by: Vec<String>,
    /// The provider's id for the model.
    pub name: String,
    /// The API's address, without any password or query that it has.
    pub base_url: String,
    pub api: Api,
    pub edits: Edits,
    pub context_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    /// The size of the context that applies, whether or not one was set.
    pub effective_context_tokens: u32,
    /// The limit of one reply that applies, whether or not one was set.
    pub effective_output_tokens: u32,
    pub vision: bool,
    /// Who serves it, if that is known.
    pub provider: Option<ProviderId>,
    /// The extra headers of its calls, without the value of any that seems to be a credential.
    pub headers: Headers,
    pub effort: Option<Effort>,
    /// True if the provider is asked to send the model's thinking.
    pub thinking: bool,
    /// True if each member must bring a key.
    pub own_keys: bool,
    /// True if the server has a key for the model.
    pub has_key: bool,
    /// How many members have a key of their own for it.
    pub member_keys: i64,
    /// The price that was set for it.
    pub price: Option<Price>,
    /// The price that applies while none is set: the provider's own, or the one in the price list.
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
    #[serde(
        default,
        deserialize_with = "nullable",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<ProviderId>)]
    pub provider: Option<Option<ProviderId>>,
    /// It replaces all the extra headers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<Headers>,
    #[serde(
        default,
        deserialize_with = "nullable",
        skip_serializing_if = "Option::is_none"
    )]
    #[schema(value_type = Option<Effort>)]
    pub effort: Option<Option<Effort>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thinking: Option<bool>,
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
            ("provider", self.provider.is_some()),
            ("headers", self.headers.is_some()),
            ("effort", self.effort.is_some()),
            ("thinking", self.thinking.is_some()),
        ];
        fields
            .into_iter()
            .filter(|(_, given)| *given)
            .map(|(name, _)| name)
            .collect()
    }

    /// Returns whether the change may lead to a test call to the provider.
    pub fn may_call_provider(&self) -> bool {
        self.api_key.is_some()
            || self.base_url.is_some()
            || self.name.is_some()
            || self.api.is_some()
            || self.own_keys.is_some()
            || self.provider.is_some()
            || self.headers.is_some()
    }
}
