//! All SQL, for SQLite and PostgreSQL, grouped by feature.
//!
//! Each feature adds its methods to [`Store`]. Every event is written by [`Store::apply`].

mod billing;
mod data;
mod db;
mod gc;
mod log;
mod models;
mod operations;
mod people;
mod projects;
mod runs;
mod sites;
mod team;
#[cfg(test)]
pub mod testing;

use sqlx::AnyPool;

use self::db::Dialect;
use crate::protocol::ids::Digest;

pub use self::billing::holds::{BudgetKind, Hold, Payer, Shortfall};
pub use self::billing::unpriced::TokenCaps;
pub use self::data::documents::CollectionRow;
pub use self::data::selection::Selection;
pub use self::data::writes::{
    DataChange, DataWrite, DocumentOperation, DocumentWrite, ImportPurpose, Shelf, unique_key,
};
pub use self::db::error::StoreError;
pub use self::db::notify::NotificationListener;
pub use self::gc::references::{GcLease, References};
pub use self::log::channels::Channel;
pub use self::log::commit::{Commit, CommitError, Committed, Fence, Refusal};
pub use self::log::effects::Effect;
pub use self::log::publish::{BatchId, ChannelExpiry, Publication};
pub use self::models::ModelRow;
pub use self::models::keys::KeyRow;
pub use self::models::peek::Peek;
pub use self::operations::audit::{AuditActor, NewAuditEntry};
pub use self::operations::mail::{MailAttempt, NewMail};
pub use self::operations::webhooks::{DeliveryAttempt, WebhookTarget};
pub use self::people::app_people::{NewPerson, RoleHolders};
pub use self::people::directory::{DirectoryFilter, DirectoryRow};
pub use self::people::groups::GroupRow;
pub use self::people::guest_links::NewGuestLink;
pub use self::people::guests::Guest;
pub use self::projects::builds::{AppAddress, AppRow, NewBuild};
pub use self::projects::git_credentials::GitCredentialRow;
pub use self::projects::remotes::RemoteRow;
pub use self::projects::versions::VersionRow;
pub use self::projects::{NewProjectRow, ProjectOrigin, ProjectRow, Undecided};
pub use self::runs::admission::{Caps, NewRun, Precondition};
pub use self::runs::jobs::{Claimant, Job, Lane};
pub use self::runs::workers::WorkerInfo;
pub use self::runs::{RunFilter, RunRow};
pub use self::sites::SiteRollback;
pub use self::sites::domains::DomainRow;
pub use self::sites::passes::{AppOrigin, PassHolder, Ticket};
pub use self::team::identities::{ProviderProfile, ProviderSignIn, RefreshToken};
pub use self::team::sessions::{Client, NewSession, SessionChoice};
pub use self::team::users::{Actor, User};

/// A handle to the database. It is cheap to clone.
#[derive(Clone)]
pub struct Store {
    dialect: Dialect,
    /// The pool for writes. On SQLite it has one connection, so writers queue here instead of
    /// spinning on the file's lock.
    writer: AnyPool,
    readers: AnyPool,
}

/// An `Idempotency-Key`, with a digest of the request that it came with.
#[derive(Clone, Debug)]
pub struct Idempotency {
    pub key: String,
    pub request: Digest,
}
