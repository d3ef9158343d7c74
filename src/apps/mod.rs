//! What an app gets from its host: access and data. There is no HTTP here.
//!
//! A preview, a published site and the browser check all go through this code. They differ only in
//! the [`DataStorage`] that keeps their documents.

mod access;
mod data;

pub use self::access::{DataPermissions, ParsedRules, audience, rules_in_force};
pub use self::data::{
    DataError, DataStorage, OpenCollection, STRANGER_QUERIES, ThrowawayData, ThrowawayDataSets,
    ThrowawayError, UpdateMode,
};
