//! Models and their providers.

mod admin;
mod api;
mod facts;
mod headers;
mod names;
mod price_list;
mod provider;
mod settings;
#[cfg(test)]
mod tests;

pub use self::admin::{ModelChange, ModelDetails, ModelSource};
pub use self::api::{KnownProvider, Model, NewModel};
pub use self::facts::ModelFacts;
pub use self::headers::{Headers, WORKSPACE_HEADER, is_account_header};
pub use self::price_list::{
    ListedPrice, PriceChange, PriceDownload, PriceList, PriceStatus, PriceUpdate,
};
pub use self::provider::{Location, ProviderId};
pub use self::settings::{
    Api, Edits, Effort, FinishReason, MIN_CONTEXT_TOKENS, ModelSettings, ProviderFeature,
};
