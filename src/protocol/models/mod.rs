//! Models and their providers.

mod admin;
mod api;
mod settings;

pub use self::admin::{ModelChange, ModelDetails, ModelSource};
pub use self::api::{KnownProvider, Model, NewModel};
pub use self::settings::{Api, Edits, FinishReason, ModelSettings, ProviderFeature};
