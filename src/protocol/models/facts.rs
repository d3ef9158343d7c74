//! What is known about a model, apart from what an administrator set.

use serde::{Deserialize, Serialize};

use crate::protocol::billing::Price;

/// What a provider or a price list says about a model. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelFacts {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u32>,
    /// The most tokens that the provider allows one reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vision: Option<bool>,
    /// Whether the model can think before it answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasons: Option<bool>,
    /// Whether the provider refused to send the model's thinking.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_thinking: bool,
    /// The model behind a name that its user chose, as on Azure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_model: Option<String>,
}

impl ModelFacts {
    /// Returns whether nothing is known.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
