//! What an app gets from its host: access and data. There is no HTTP here.
//!
//! A preview, a published site and the browser check all go through this code. They differ only in
//! the [`DataStorage`] that keeps their documents.

mod access;
mod data;
mod entry;
mod site;
mod view_as;

pub use self::access::{DataPermissions, ParsedPolicy, owner_permissions, policy_in_force};
pub use self::data::{
    DataError, DataStorage, FieldProfile, OpenCollection, SeedFault, StoredFile, ThrowawayData,
    ThrowawayDataSets, ThrowawayError, copy_documents, withdraw_copy,
};
pub use self::entry::{Entry, admit, audience, takes_guests, takes_registrations};
pub use self::site::{SiteMove, plan_publication, policy_after_rollback};
pub use self::view_as::view_as_choices;
