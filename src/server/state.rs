//! The state that request handlers share.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderValue;
use tokio_util::sync::CancellationToken;

use super::app_cache::AppCache;
use super::health::Health;
use super::http::error::ApiError;
use super::http::rate_limit::RateLimiter;
use crate::accounts::Accounts;
use crate::accounts::oidc::Provider;
use crate::apps::{self, DataStorage, ParsedPolicy};
use crate::bus::Bus;
use crate::config::Config;
use crate::events::Events;
use crate::files::Files;
use crate::mail::Letters;
use crate::meter::{Gateway, Models};
use crate::protocol::data::DataSet;
use crate::queue::Queue;
use crate::store::Store;
use crate::token::Signer;

/// Everything that the API and the hosted apps need to answer a request.
pub struct Server {
    pub config: Arc<Config>,
    pub store: Store,
    pub events: Events,
    pub queue: Queue,
    pub accounts: Accounts,
    pub identity_provider: Option<Arc<Provider>>,
    pub files: Files,
    pub models: Models,
    pub bus: Bus,
    pub rates: RateLimiter,
    pub app_cache: AppCache,
    /// Keeps the apps' documents and files.
    pub data: Arc<DataStorage>,
    /// The content security policy that lets only the web app frame an app.
    pub framing: HeaderValue,
    pub health: Arc<Health>,
    pub realtime: Arc<Realtime>,
    /// Signs tokens for mirrors and the meter, even when the live channel is off.
    pub signer: Signer,
    pub gateway: Gateway,
    /// Cancelled at shutdown. Streams then close, so that their clients resume on another node.
    pub stop: CancellationToken,
}

impl Server {
    /// Returns the writer of mail, or `None` if this server sends none.
    pub(super) fn letters(&self) -> Option<Letters<'_>> {
        Letters::new(&self.config, &self.models.vault)
    }

    /// Returns the rules in force for a data set.
    pub(super) async fn data_policy(&self, set: &DataSet) -> Result<ParsedPolicy, ApiError> {
        Ok(apps::policy_in_force(&self.store, &self.files, set).await?)
    }
}

/// The extractor by which a handler gets the [`Server`].
pub type ServerState = State<Arc<Server>>;

/// Everything that the live channel's routes need. It is apart from [`Server`] so that the edge can
/// serve them with no accounts, files or workers.
pub struct Realtime {
    pub config: Arc<Config>,
    pub store: Store,
    pub events: Events,
    pub bus: Bus,
    /// `None` on an edge that has no secret to sign with.
    pub signer: Option<Signer>,
    pub stop: CancellationToken,
}
