//! Models and their providers.

mod api;
mod settings;

pub use self::api::{KnownProvider, Model, NewModel};
pub use self::settings::{
    Allowance, Api, Edits, Finish, ModelChange, ModelDetails, ModelSettings, ModelSource,
};
