//! What an app gets from its host: access and data. There is no HTTP here.
//!
//! A preview, a published site and the browser check all go through this code. They differ only in
//! the [`DataStorage`] that keeps their documents.

mod access;
mod data;
mod entry;

pub use self::access::{DataPermissions, ParsedRules, rules_in_force};
pub use self::data::{
    DataError, DataStorage, OpenCollection, Requester, STRANGER_QUERIES, ThrowawayData,
    ThrowawayDataSets, ThrowawayError, UpdateMode,
};
pub use self::entry::{Entry, admit, audience, takes_guests, takes_registrations};
