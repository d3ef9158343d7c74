//! The models that this server may call: those in the settings, those that an administrator added, and a user's own.

use std::collections::BTreeSet;
use std::sync::Arc;

use secrecy::SecretString;
use url::Url;

use super::Model;
use crate::config::Config;
use crate::limits;
use crate::llm::{Endpoint, LlmError};
use crate::protocol::{self, Api, ModelSettings, UserId, title};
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
    /// The server's models and the user's own.
    pub rows: Vec<ModelRow>,
    /// The setting, else the one added last, else the server's only one, else the user's newest.
    default: Option<String>,
    pub keys: Vec<KeyRow>,
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("no model is set up")]
    None,
    #[error("there is no model `{id}`; the models are: {known}")]
    Unknown { id: String, known: String },
    #[error("several models are set up, and none is the default. Name one, or set `default_model`")]
    NoDefault,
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
    #[error("the model's stored key was sealed under another secret_key. Add the model again")]
    Unreadable,
    #[error("the model {0} needs a key of your own. Add one under Account, or with `appkiln keys add`")]
    OwnMissing(String),
    #[error(
        "your key for {0} cannot be read: the model's address or the server's secret_key has changed. Add it again under Account, or with `appkiln keys add`"
    )]
    OwnUnreadable(String),
}

impl Models {
    pub async fn list(&self, user: &UserId) -> Result<Vec<protocol::Model>, StoreError> {
        let Offer { rows, default, keys } = self.offer(Some(user)).await?;
        let describe = |ModelRow { id, settings, .. }| {
            let own_key = keys.iter().any(|key| key.model == id);
            protocol::Model {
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
        Ok(self.offer(Some(user)).await?.row(id)?.id)
    }

    /// With the user's own key if they have one. If that cannot be read, the server's is not spent in its place.
    pub async fn get(&self, user: &UserId, id: &str) -> Result<Model, ModelError> {
        let offer = self.offer(Some(user)).await?;
        self.open(offer.row(Some(id))?, &offer.keys)
    }

    /// What an outside agent means by a name: a model's own, its id, or one that its pattern covers.
    pub(super) async fn named(&self, user: Option<&UserId>, api: Api, name: &str) -> Result<Model, ModelError> {
        let Offer { mut rows, keys, .. } = self.offer(user).await?;
        // OpenAI's two APIs are at one address.
        let openai = |api| matches!(api, Api::OpenaiChat | Api::OpenaiResponses);
        rows.retain(|row| row.settings.api == api || openai(row.settings.api) && openai(api));
        rows.sort_by_key(|row| row.settings.api != api);
        let exact = rows.iter().find(|row| row.id == name).or(rows.iter().find(|row| row.settings.name == name));
        let Some(row) = exact.or_else(|| rows.iter().find(|row| row.settings.matches(name))).cloned() else {
            let known: BTreeSet<_> = rows
                .iter()
                .flat_map(|row| [Some(&row.settings.name), row.settings.pattern.as_ref()])
                .flatten()
                .cloned()
                .collect();
            let known =
                if known.is_empty() { "none, on this API".to_owned() } else { Vec::from_iter(known).join(", ") };
            return Err(ModelError::Unknown { id: title(name, limits::NAME_CHARS), known });
        };
        let (by_pattern, mut model) = (exact.is_none(), self.open(row, &keys)?);
        if by_pattern {
            // The price that was set is another model's.
            let settings = &mut model.endpoint.settings;
            (settings.name, settings.price) = (name.to_owned(), crate::protocol::Price::known(name).or(settings.price));
        }
        Ok(model)
    }

    fn open(&self, ModelRow { id, settings, sealed_key }: ModelRow, keys: &[KeyRow]) -> Result<Model, ModelError> {
        let own = keys.iter().find(|key| key.model == id);
        let own_key = own.is_some();
        let key = match (own, &settings.api_key_env, sealed_key) {
            (Some(own), ..) => Some(self.open_key(own, &settings)?),
            _ if settings.own_keys => return Err(KeyError::OwnMissing(id).into()),
            (None, Some(variable), _) => Some(key_in(variable)?),
            (None, None, Some(sealed)) => {
                Some(self.vault.open(&sealed, &binding(&id, &settings)).ok_or(KeyError::Unreadable)?)
            }
            (None, None, None) => None,
        };
        Ok(Model {
            id,
            endpoint: Endpoint { http: self.http.clone(), settings, key },
            own_key,
            config: self.config.clone(),
        })
    }

    pub(super) async fn offer(&self, user: Option<&UserId>) -> Result<Offer, StoreError> {
        let (mut rows, keys) = self.store.models(user).await?;
        rows.retain(|row| !self.config.models.contains_key(&row.id));
        let newest = rows.first().map(|row| row.id.clone());
        let set = self.config.models.iter();
        rows.extend(set.map(|(id, settings)| ModelRow {
            id: id.clone(),
            settings: settings.clone(),
            sealed_key: None,
        }));
        let only = (rows.len() == 1).then(|| rows[0].id.clone());
        let own: Vec<_> = keys
            .iter()
            .filter_map(|key| {
                Some(ModelRow { id: key.model.clone(), settings: key.settings.clone()?, sealed_key: None })
            })
            .collect();
        let newest_own = own.first().filter(|_| rows.is_empty()).map(|row| row.id.clone());
        rows.retain(|row| own.iter().all(|own| own.id != row.id));
        rows.extend(own);
        Ok(Offer { rows, default: self.config.default_model.clone().or(newest).or(only).or(newest_own), keys })
    }
}

impl Offer {
    pub(super) fn row(&self, id: Option<&str>) -> Result<ModelRow, ModelError> {
        let Self { rows, default, .. } = self;
        if rows.is_empty() {
            return Err(ModelError::None);
        }
        let id = id.or(default.as_deref()).ok_or(ModelError::NoDefault)?;
        rows.iter().find(|row| row.id == id).cloned().ok_or_else(|| ModelError::Unknown {
            id: title(id, limits::NAME_CHARS),
            known: rows.iter().map(|row| row.id.as_str()).collect::<Vec<_>>().join(", "),
        })
    }
}

pub(super) fn key_in(variable: &str) -> Result<SecretString, KeyError> {
    let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
    Ok(key.ok_or_else(|| KeyError::Unset(variable.to_owned()))?.trim().into())
}

/// A key opens only for the address that it was given for, so a changed row cannot send it elsewhere.
pub(super) fn binding(id: &str, settings: &ModelSettings) -> String {
    format!("model:{id}:{}", settings.base_url.as_ref().map_or("", Url::as_str))
}
