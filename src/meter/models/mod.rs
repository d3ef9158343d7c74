//! The models that this server may call: those in the settings, those that an administrator added, and a user's own.

mod defaults;
mod editing;
mod failures;

use std::collections::BTreeSet;
use std::sync::Arc;

use secrecy::SecretString;
use url::Url;

use super::Model;
use crate::config::Config;
use crate::limits;
use crate::llm::{Endpoint, LlmError, Provider};
use crate::protocol::ids::UserId;
use crate::protocol::models::{Api, ModelSettings};
use crate::protocol::text::title;
use crate::store::{KeyRow, ModelRow, Store, StoreError};
use crate::token::Vault;

#[derive(Clone)]
pub struct Models {
    pub config: Arc<Config>,
    pub store: Store,
    pub vault: Vault,
    /// Must follow no redirect, which could carry a key to another host.
    pub http: reqwest::Client,
}

/// What one user can choose from.
pub(super) struct Offer {
    /// The server's models and then the user's own. One that is added comes after the others of its kind.
    pub rows: Vec<ModelRow>,
    /// The ids of the server's models, including any that one of the user's own hides.
    pub server_ids: Vec<String>,
    pub keys: Vec<KeyRow>,
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("no model is set up")]
    None,
    #[error("there is no model `{id}`; the models are: {known}")]
    Unknown { id: String, known: String },
    #[error(
        "several models are set up, and none is the default. Name one, or choose one with `appkiln model default`"
    )]
    NoDefault,
    #[error("the server has no such model")]
    NotFound,
    /// Only the settings file can change this.
    #[error("{0}")]
    InSettings(String),
    #[error("`{0}` is the default model. Make another one the default first")]
    IsDefault(String),
    #[error(
        "members have keys of their own for this model ({0}), which would be forgotten with it"
    )]
    HasMemberKeys(i64),
    #[error(
        "a stored key is never sent to a new address. Give the key again with the new base URL, or take the key away"
    )]
    KeyNeeded,
    #[error(
        "the model was changed or removed meanwhile, so nothing was saved. Look at it, and try again"
    )]
    ChangedMeanwhile,
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(
        "only an administrator may set a base URL. Name one of the server's models, or anthropic, openai, gemini or openrouter"
    )]
    NotHosted,
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Trial(#[from] LlmError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(
        "the model's key should be in the variable {0}, which the server does not have. Set it and restart the server"
    )]
    Unset(String),
    #[error(
        "the model's stored key was sealed under another secret_key. An administrator must give it again, under Models or with `appkiln model key {0}`"
    )]
    Unreadable(String),
    #[error(
        "the model {0} needs a key of your own. Add one under Account, or with `appkiln keys add`"
    )]
    OwnMissing(String),
    #[error(
        "your key for {0} cannot be read: the model's address or the server's secret_key has changed. Add it again under Account, or with `appkiln keys add`"
    )]
    OwnUnreadable(String),
}

impl Models {
    pub async fn list(
        &self,
        user: &UserId,
    ) -> Result<Vec<crate::protocol::models::Model>, StoreError> {
        let offer = self.offer(Some(user)).await?;
        let default = self.default_id(&offer, Some(user)).await?;

        let Offer { rows, keys, .. } = offer;
        let describe = |ModelRow { id, settings, .. }| {
            let own_key = keys.iter().any(|key| key.model == id);
            crate::protocol::models::Model {
                default: default.as_ref() == Some(&id),
                own_key,
                needs_key: settings.own_keys && !own_key,
                id,
                name: settings.name,
                api: settings.api,
                edits: settings.edits,
            }
        };

        Ok(rows.into_iter().map(describe).collect())
    }

    /// The id of the model that a message asks for, or of the default one.
    pub async fn choose(&self, user: &UserId, id: Option<&str>) -> Result<String, ModelError> {
        let offer = self.offer(Some(user)).await?;
        if offer.rows.is_empty() {
            return Err(ModelError::None);
        }

        let id = match id {
            Some(id) => id.to_owned(),
            None => self
                .default_id(&offer, Some(user))
                .await?
                .ok_or(ModelError::NoDefault)?,
        };
        Ok(offer.row(&id)?.id)
    }

    /// With the user's own key if they have one. If that cannot be read, the server's is not spent in its place.
    pub async fn get(&self, user: &UserId, id: &str) -> Result<Model, ModelError> {
        let offer = self.offer(Some(user)).await?;
        self.open(offer.row(id)?, &offer.keys)
    }

    /// What an outside agent means by a name: a model's own, its id, or one that its pattern covers.
    pub(super) async fn named(
        &self,
        user: Option<&UserId>,
        api: Api,
        name: &str,
    ) -> Result<Model, ModelError> {
        let Offer { mut rows, keys, .. } = self.offer(user).await?;
        // OpenAI's two APIs are at one address.
        let openai = |api| matches!(api, Api::OpenaiChat | Api::OpenaiResponses);
        rows.retain(|row| row.settings.api == api || openai(row.settings.api) && openai(api));
        rows.sort_by_key(|row| row.settings.api != api);
        let exact = rows
            .iter()
            .find(|row| row.id == name)
            .or(rows.iter().find(|row| row.settings.name == name));
        let Some(row) = exact
            .or_else(|| rows.iter().find(|row| row.settings.matches(name)))
            .cloned()
        else {
            let known: BTreeSet<_> = rows
                .iter()
                .flat_map(|row| [Some(&row.settings.name), row.settings.pattern.as_ref()])
                .flatten()
                .cloned()
                .collect();
            let known = if known.is_empty() {
                "none, on this API".to_owned()
            } else {
                Vec::from_iter(known).join(", ")
            };

            return Err(ModelError::Unknown {
                id: title(name, limits::NAME_CHARS),
                known,
            });
        };

        let by_pattern = exact.is_none();
        let mut model = self.open(row, &keys)?;

        if by_pattern {
            // The price that was set is another model's.
            let settings = &mut model.endpoint.settings;
            (settings.name, settings.price) = (
                name.to_owned(),
                crate::protocol::billing::Price::known(name).or(settings.price),
            );
        }

        Ok(model)
    }

    /// Gives the name by which an outside agent reaches this model: the provider's, or its id if that name leads to a
    /// model at another address.
    pub async fn name_for_agent(&self, user: &UserId, model: &Model) -> Result<String, StoreError> {
        let settings = model.settings();
        match self.named(Some(user), settings.api, &settings.name).await {
            Ok(found) if same_address(found.settings(), settings) => Ok(settings.name.clone()),
            Err(ModelError::Store(error)) => Err(error),
            _ => Ok(model.id.clone()),
        }
    }

    fn open(&self, row: ModelRow, keys: &[KeyRow]) -> Result<Model, ModelError> {
        let own = keys.iter().find(|key| key.model == row.id);
        let key = match (own, &row.settings.api_key_env) {
            (Some(own), _) => Some(self.open_key(own, &row.settings)?),
            _ if row.settings.own_keys => return Err(KeyError::OwnMissing(row.id).into()),
            (None, Some(variable)) => Some(key_in(variable)?),
            (None, None) => self.stored_key(&row)?,
        };

        Ok(Model {
            id: row.id,
            endpoint: Endpoint {
                http: self.http.clone(),
                settings: row.settings,
                key,
            },
            own_key: own.is_some(),
            config: self.config.clone(),
        })
    }

    pub(super) async fn offer(&self, user: Option<&UserId>) -> Result<Offer, StoreError> {
        let (stored, keys) = self.store.models(user).await?;
        let unsealed = |id: &String, settings: &ModelSettings| ModelRow {
            id: id.clone(),
            settings: settings.clone(),
            sealed_key: None,
        };

        let mut rows: Vec<_> = self
            .config
            .models
            .iter()
            .map(|(id, settings)| unsealed(id, settings))
            .collect();
        rows.extend(
            stored
                .into_iter()
                .rev()
                .filter(|row| !self.config.models.contains_key(&row.id)),
        );

        let server_ids = rows.iter().map(|row| row.id.clone()).collect();

        for key in keys.iter().rev() {
            if let Some(settings) = &key.settings {
                rows.retain(|row| row.id != key.model);
                rows.push(unsealed(&key.model, settings));
            }
        }

        Ok(Offer {
            rows,
            server_ids,
            keys,
        })
    }
}

impl Offer {
    pub(super) fn find(&self, id: &str) -> Option<&ModelRow> {
        self.rows.iter().find(|row| row.id == id)
    }

    /// Gives the model of that id, or an error that lists the others.
    pub(super) fn row(&self, id: &str) -> Result<ModelRow, ModelError> {
        if self.rows.is_empty() {
            return Err(ModelError::None);
        }
        self.find(id).cloned().ok_or_else(|| ModelError::Unknown {
            id: title(id, limits::NAME_CHARS),
            known: self
                .rows
                .iter()
                .map(|row| row.id.as_str())
                .collect::<Vec<_>>()
                .join(", "),
        })
    }

    /// Makes an id for a new model from its name: `name`, else `name-2`, and so on.
    pub(super) fn free_id(&self, name: &str) -> String {
        let is_taken =
            |id: &str| self.find(id).is_some() || self.keys.iter().any(|key| key.model == id);
        let name = title(name, limits::NAME_CHARS);

        let mut id = name.clone();
        let mut number = 1;

        while is_taken(&id) {
            number += 1;
            id = format!("{name}-{number}");
        }

        id
    }
}

/// Says whether two models are called at the same base URL.
pub(super) fn same_address(one: &ModelSettings, other: &ModelSettings) -> bool {
    Provider::base_url_of(one).trim_end_matches('/')
        == Provider::base_url_of(other).trim_end_matches('/')
}

pub(super) fn key_in(variable: &str) -> Result<SecretString, KeyError> {
    let key = std::env::var(variable)
        .ok()
        .filter(|key| !key.trim().is_empty());
    Ok(key
        .ok_or_else(|| KeyError::Unset(variable.to_owned()))?
        .trim()
        .into())
}

/// A key opens only for the address that it was given for, so a changed row cannot send it elsewhere.
pub(super) fn binding(id: &str, settings: &ModelSettings) -> String {
    format!(
        "model:{id}:{}",
        settings.base_url.as_ref().map_or("", Url::as_str)
    )
}
