//! The models that this server may call: those in the settings, those that an administrator added,
//! and each user's own. This file finds one, and opens it with the right key.

mod adding;
mod catalog;
mod defaults;
mod editing;
mod error;
mod failures;
mod keys;
mod litellm;
mod new_model;
mod own_keys;
mod prices;
mod private_text;
mod rotation;
mod trial;

use std::collections::BTreeSet;
use std::sync::Arc;

use secrecy::SecretString;

use self::catalog::{Catalog, same_address};
use self::error::KeyError;
use self::prices::PriceCache;
use super::Model;
use crate::config::Config;
use crate::limits;
use crate::llm::Endpoint;
use crate::protocol::ids::UserId;
use crate::protocol::models::{Api, Model as ListedModel, ModelFacts, ModelSettings};
use crate::protocol::text::single_line;
use crate::store::{ModelRow, Store, StoreError};
use crate::token::Vault;

pub use self::error::ModelError;
pub use self::keys::key_from_env;

/// Finds, adds and changes models and their keys. It reads them for each use, so changes apply at
/// once.
#[derive(Clone)]
pub struct Models {
    pub config: Arc<Config>,
    pub store: Store,
    pub vault: Vault,
    /// It must follow no redirect, which could carry a key to another host.
    pub http: reqwest::Client,
    pub prices: PriceCache,
}

impl Models {
    /// Lists the models that a user can choose from.
    pub async fn list(&self, user: &UserId) -> Result<Vec<ListedModel>, StoreError> {
        let catalog = self.catalog(Some(user)).await?;
        let default = self.default_id(&catalog, Some(user)).await?;

        let describe = |ModelRow { id, settings, .. }: &ModelRow| {
            let own_key = catalog.own_key(id).is_some();
            ListedModel {
                id: id.clone(),
                name: settings.name.clone(),
                api: settings.api,
                edits: settings.edits,
                default: default.as_ref() == Some(id),
                own_key,
                needs_key: settings.own_keys && !own_key,
                thinks: settings.reasons() == Some(true),
                effort: settings.effort,
            }
        };
        Ok(catalog.models.iter().map(describe).collect())
    }

    /// Returns the id of the model that a message asks for, or of the default if it names none.
    pub async fn choose(&self, user: &UserId, id: Option<&str>) -> Result<String, ModelError> {
        let catalog = self.catalog(Some(user)).await?;
        if catalog.models.is_empty() {
            return Err(ModelError::None);
        }

        let id = match id {
            Some(id) => id.to_owned(),
            None => {
                let default = self.default_id(&catalog, Some(user)).await?;
                default.ok_or(ModelError::NoDefault)?
            }
        };
        Ok(catalog.get(&id)?.id.clone())
    }

    /// Returns a model that is ready to be called, with the user's own key if they have one. If
    /// that key cannot be read, the server's is not spent in its place.
    pub async fn get(&self, user: &UserId, id: &str) -> Result<Model, ModelError> {
        let catalog = self.catalog(Some(user)).await?;
        self.open(&catalog, catalog.get(id)?)
    }

    /// Returns the model that an external agent means by a name: one with that id, one that its
    /// provider calls so, or one whose pattern covers the name.
    pub(super) async fn find_for_agent(
        &self,
        user: Option<&UserId>,
        api: Api,
        name: &str,
    ) -> Result<Model, ModelError> {
        let catalog = self.catalog(user).await?;
        let candidates = catalog.reachable_by(api);

        let by_id = candidates.iter().find(|row| row.id == name);
        let by_name = candidates.iter().find(|row| row.settings.name == name);
        if let Some(row) = by_id.or(by_name) {
            return self.open(&catalog, row);
        }

        let Some(row) = candidates
            .iter()
            .find(|row| row.settings.matches_pattern(name))
        else {
            return Err(unknown_name(name, &candidates));
        };
        let mut model = self.open(&catalog, row)?;

        // The price in the settings is another model's, so it is only a fallback.
        let settings = &mut model.endpoint.settings;
        settings.name = name.to_owned();
        settings.reported = ModelFacts::default();
        settings.price = settings.default_price().or(settings.price);
        Ok(model)
    }

    /// Returns the name by which an external agent reaches a model. That is the provider's name for
    /// it, or its id if that name would lead to a model at another address.
    pub async fn name_for_agent(&self, user: &UserId, model: &Model) -> Result<String, StoreError> {
        let ModelSettings { api, name, .. } = model.settings();
        match self.find_for_agent(Some(user), *api, name).await {
            Ok(found) if same_address(found.settings(), model.settings()) => Ok(name.clone()),
            Err(ModelError::Store(error)) => Err(error),
            _ => Ok(model.id.clone()),
        }
    }

    /// Returns an endpoint that uses the server's HTTP client.
    pub(super) fn endpoint(&self, settings: ModelSettings, key: Option<SecretString>) -> Endpoint {
        Endpoint {
            http: self.http.clone(),
            settings,
            key,
        }
    }

    /// Pairs a model with its key: the user's own, or else the server's.
    fn open(&self, catalog: &Catalog, row: &ModelRow) -> Result<Model, ModelError> {
        let mut settings = catalog.priced_settings(row);
        let own_key = catalog.own_key(&row.id);

        let key = if let Some(own_key) = own_key {
            let (key, account) = self.open_own_key(own_key, &row.settings)?;
            settings.headers = settings.headers.for_own_key(&account);
            Some(key)
        } else if row.settings.own_keys {
            return Err(KeyError::OwnMissing(row.id.clone()).into());
        } else if let Some(variable) = &row.settings.api_key_env {
            Some(key_from_env(variable)?)
        } else {
            self.open_server_key(row)?
        };

        Ok(Model {
            id: row.id.clone(),
            endpoint: self.endpoint(settings, key),
            has_own_key: own_key.is_some(),
            config: self.config.clone(),
        })
    }
}

/// Returns an error that lists the names and patterns which an external agent could use.
fn unknown_name(name: &str, candidates: &[&ModelRow]) -> ModelError {
    let mut names = BTreeSet::new();
    for row in candidates {
        names.insert(row.settings.name.as_str());
        names.extend(row.settings.pattern.as_deref());
    }

    let known = if names.is_empty() {
        "none, on this API".to_owned()
    } else {
        Vec::from_iter(names).join(", ")
    };
    ModelError::Unknown {
        id: single_line(name, limits::NAME_CHARS),
        known,
    }
}
