//! The only way to call a model for a run: a hold is placed before each call, and settled after it.
//!
//! [`Models`] finds a [`Model`] and its key. The built-in agent calls it through `call.rs` and
//! `assets.rs`, and external agents through the [`Gateway`].

mod assets;
mod call;
mod gateway;
mod holds;
mod model;
mod models;

pub use self::gateway::{Gateway, MeterGrant};
pub use self::model::{CallPurpose, Model};
pub use self::models::{ModelError, Models};
