//! Merges the models of the settings, of the database and of one user into one list.

use std::sync::Arc;

use super::{ModelError, Models};
use crate::limits;
use crate::llm::Provider;
use crate::protocol::ids::UserId;
use crate::protocol::models::{Api, ModelSettings, PriceList};
use crate::protocol::text::single_line;
use crate::store::{KeyRow, ModelRow, StoreError};

/// The models that one user can choose from, at one moment.
pub struct Catalog {
    /// The server's models, and then the user's own. Within each, later additions come later.
    pub models: Vec<ModelRow>,
    /// The ids of the server's models, including any that one of the user's own hides.
    pub server_ids: Vec<String>,
    /// The user's own keys.
    pub keys: Vec<KeyRow>,
    /// The price list, if it has been updated.
    pub price_list: Option<Arc<PriceList>>,
}

impl Models {
    /// Reads a user's catalog. With no user, it holds only the server's models.
    pub(super) async fn catalog(&self, user: Option<&UserId>) -> Result<Catalog, StoreError> {
        let stored = self.store.models(user).await?;
        let price_list = self.updated_prices(stored.prices_updated_at).await?;
        let keys = stored.keys;

        let mut models = Vec::new();
        for (id, settings) in &self.config.models {
            models.push(keyless_row(id.clone(), settings.clone()));
        }
        for row in stored.models.into_iter().rev() {
            if !self.config.models.contains_key(&row.id) {
                models.push(row);
            }
        }
        let server_ids = models.iter().map(|row| row.id.clone()).collect();

        // A key with settings stands for a model of the user's own.
        for key in keys.iter().rev() {
            if let Some(settings) = &key.settings {
                models.retain(|row| row.id != key.model);
                models.push(keyless_row(key.model.clone(), settings.clone()));
            }
        }

        Ok(Catalog {
            models,
            server_ids,
            keys,
            price_list,
        })
    }
}

impl Catalog {
    pub fn find(&self, id: &str) -> Option<&ModelRow> {
        self.models.iter().find(|row| row.id == id)
    }

    /// Returns the model with an id, or an error that lists the others.
    pub fn get(&self, id: &str) -> Result<&ModelRow, ModelError> {
        if let Some(row) = self.find(id) {
            return Ok(row);
        }
        if self.models.is_empty() {
            return Err(ModelError::None);
        }

        let ids: Vec<_> = self.models.iter().map(|row| row.id.as_str()).collect();
        Err(ModelError::Unknown {
            id: single_line(id, limits::NAME_CHARS),
            known: ids.join(", "),
        })
    }

    /// Returns a model's settings with the price list that applies to it.
    pub fn priced_settings(&self, row: &ModelRow) -> ModelSettings {
        ModelSettings {
            price_list: self.price_list.clone(),
            ..row.settings.clone()
        }
    }

    /// Returns the user's own key for a model.
    pub fn own_key(&self, id: &str) -> Option<&KeyRow> {
        self.keys.iter().find(|key| key.model == id)
    }

    /// Returns the models that can take a request in `api`, with those that are set to it first.
    /// OpenAI's two APIs are at one address, so a model of either takes both.
    pub fn reachable_by(&self, api: Api) -> Vec<&ModelRow> {
        let is_openai = |api| matches!(api, Api::OpenaiChat | Api::OpenaiResponses);
        let is_reachable = |other| other == api || (is_openai(other) && is_openai(api));

        let models = self.models.iter();
        let mut reachable: Vec<_> = models
            .filter(|row| is_reachable(row.settings.api))
            .collect();
        reachable.sort_by_key(|row| row.settings.api != api);
        reachable
    }

    /// Returns an id for a new model: its name, or else `name-2`, and so on.
    pub fn unused_id(&self, name: &str) -> String {
        let name = single_line(name, limits::NAME_CHARS);

        let mut id = name.clone();
        let mut number = 1;
        while self.find(&id).is_some() || self.own_key(&id).is_some() {
            number += 1;
            id = format!("{name}-{number}");
        }

        id
    }
}

/// Returns a row for a model that has no stored key of the server's.
pub fn keyless_row(id: String, settings: ModelSettings) -> ModelRow {
    ModelRow {
        id,
        settings,
        sealed_key: None,
    }
}

/// Returns whether two models are called at the same base URL.
pub fn same_address(one: &ModelSettings, other: &ModelSettings) -> bool {
    Provider::base_url_of(one).trim_end_matches('/')
        == Provider::base_url_of(other).trim_end_matches('/')
}

/// Returns whether two models have the same name at the same base URL.
pub fn same_model(one: &ModelSettings, other: &ModelSettings) -> bool {
    one.name == other.name && same_address(one, other)
}
