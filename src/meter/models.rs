//! The models that this server may call: those in the settings, those that an administrator added, and a user's own.

use std::collections::BTreeSet;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::Model;
use crate::config::Config;
use crate::limits;
use crate::llm::{Endpoint, LlmError, Message, PROVIDERS, Provider, Request, Role};
use crate::protocol::{self, Api, ModelSettings, NewModel, UserId, title};
use crate::store::{ModelRow, Store, StoreError};
use crate::token::Vault;

#[derive(Clone)]
pub struct Models {
    pub config: Arc<Config>,
    pub store: Store,
    pub vault: Vault,
    /// Must follow no redirect, which could carry a key to another host.
    pub http: reqwest::Client,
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
        let ((rows, default), keys) = (self.rows(Some(user)).await?, self.store.keys(Some(user)).await?);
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
        Ok(self.row(Some(user), id).await?.id)
    }

    /// With the user's own key if they have one. If that cannot be read, the server's is not spent in its place.
    pub async fn get(&self, user: &UserId, id: &str) -> Result<Model, ModelError> {
        self.open(Some(user), self.row(Some(user), Some(id)).await?).await
    }

    /// What an outside agent means by a name: a model's own, its id, or one that its pattern covers.
    pub(super) async fn named(&self, user: Option<&UserId>, api: Api, name: &str) -> Result<Model, ModelError> {
        let (mut rows, _) = self.rows(user).await?;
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
        let (by_pattern, mut model) = (exact.is_none(), self.open(user, row).await?);
        if by_pattern {
            // The price that was set is another model's.
            let settings = &mut model.endpoint.settings;
            (settings.name, settings.price) = (name.to_owned(), crate::protocol::Price::known(name).or(settings.price));
        }
        Ok(model)
    }

    async fn open(
        &self,
        user: Option<&UserId>,
        ModelRow { id, settings, sealed_key }: ModelRow,
    ) -> Result<Model, ModelError> {
        let own =
            if user.is_some() { self.store.keys(user).await?.into_iter().find(|key| key.model == id) } else { None };
        let own_key = own.is_some();
        let key = match (own, &settings.api_key_env, sealed_key) {
            (Some(own), ..) => Some(self.open_key(&own, &settings)?),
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

    /// Saves the model only if it answers a short trial call. Gives its id.
    pub async fn add(&self, new: NewModel) -> Result<String, ModelError> {
        let (id, endpoint) = self.complete(new).await?;
        if self.config.models.contains_key(&id) {
            return Err(ModelError::Invalid(format!("the settings file has a model `{id}` already; change it there")));
        }
        try_out(&endpoint).await?;
        let key = endpoint.key.filter(|_| !endpoint.settings.own_keys);
        let sealed_key = key.map(|key| self.vault.seal(key.expose_secret(), &binding(&id, &endpoint.settings)));
        self.store.save_model(&ModelRow { id: id.clone(), settings: endpoint.settings, sealed_key }).await?;
        Ok(id)
    }

    /// A new model's id, and its checked settings.
    pub(super) async fn complete(&self, new: NewModel) -> Result<(String, Endpoint), ModelError> {
        let mut endpoint = self.describe(new)?;
        if endpoint.settings.name.is_empty() {
            endpoint.settings.name = only_model(&endpoint).await?;
        }
        match endpoint.settings.fault() {
            Some((key, fault)) => Err(ModelError::Invalid(format!("the model's {key} {fault}"))),
            None => Ok((title(&endpoint.settings.name, limits::NAME_CHARS), endpoint)),
        }
    }

    /// The ids of the models that a provider offers.
    pub async fn offered(&self, new: NewModel) -> Result<Vec<String>, ModelError> {
        Ok(self.describe(new)?.list_models().await?)
    }

    fn describe(&self, new: NewModel) -> Result<Endpoint, ModelError> {
        let provider = Provider::named(new.provider.trim());
        let address = provider.map_or(new.provider.trim(), |provider| provider.base_url);
        let Some(base_url) = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            let known: Vec<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
            return Err(ModelError::Invalid(format!(
                "`{address}` is neither an http(s) URL nor one of: {}",
                known.join(", ")
            )));
        };
        let key = clean_key(new.api_key.as_deref())?;
        if key.is_none() && provider.is_some_and(|provider| provider.needs_key) {
            return Err(ModelError::Invalid(format!("{} needs an API key", new.provider)));
        }
        let api = new.api.or(provider.map(|provider| provider.api)).unwrap_or(Api::OpenaiChat);
        // A gateway that speaks Anthropic's API has Anthropic's models.
        let defaults = provider.or(Provider::named("anthropic").filter(|_| api == Api::Anthropic));
        let name = new.name.as_deref().or(defaults.and_then(|provider| provider.default_model)).unwrap_or_default();
        let settings = ModelSettings {
            own_keys: new.own_keys,
            edits: new.edits.or(defaults.map(|provider| provider.edits)).unwrap_or_default(),
            context_tokens: new.context_tokens.or(defaults.and_then(|provider| provider.context_tokens)),
            vision: new.vision,
            price: new.price,
            pattern: new.pattern,
            ..ModelSettings::new(api, Some(base_url), name.trim().to_owned())
        };
        Ok(Endpoint { http: self.http.clone(), settings, key })
    }

    pub(super) async fn row(&self, user: Option<&UserId>, id: Option<&str>) -> Result<ModelRow, ModelError> {
        let (rows, default) = self.rows(user).await?;
        if rows.is_empty() {
            return Err(ModelError::None);
        }
        let id = id.or(default.as_deref()).ok_or(ModelError::NoDefault)?;
        rows.iter().find(|row| row.id == id).cloned().ok_or_else(|| ModelError::Unknown {
            id: title(id, limits::NAME_CHARS),
            known: rows.iter().map(|row| row.id.as_str()).collect::<Vec<_>>().join(", "),
        })
    }

    /// The server's models and the user's own, and the default: the setting, else the one added last, else the server's
    /// only one, else the user's newest.
    pub(super) async fn rows(&self, user: Option<&UserId>) -> Result<(Vec<ModelRow>, Option<String>), StoreError> {
        let mut rows = self.store.models().await?;
        rows.retain(|row| !self.config.models.contains_key(&row.id));
        let newest = rows.first().map(|row| row.id.clone());
        let set = self.config.models.iter();
        rows.extend(set.map(|(id, settings)| ModelRow {
            id: id.clone(),
            settings: settings.clone(),
            sealed_key: None,
        }));
        let only = (rows.len() == 1).then(|| rows[0].id.clone());
        let keys = match user {
            Some(user) => self.store.keys(Some(user)).await?,
            None => Vec::new(),
        };
        let own: Vec<_> = keys
            .into_iter()
            .filter_map(|key| Some(ModelRow { id: key.model, settings: key.settings?, sealed_key: None }))
            .collect();
        let newest_own = own.first().filter(|_| rows.is_empty()).map(|row| row.id.clone());
        rows.retain(|row| own.iter().all(|own| own.id != row.id));
        rows.extend(own);
        Ok((rows, self.config.default_model.clone().or(newest).or(only).or(newest_own)))
    }
}

pub(super) fn key_in(variable: &str) -> Result<SecretString, KeyError> {
    let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
    Ok(key.ok_or_else(|| KeyError::Unset(variable.to_owned()))?.trim().into())
}

pub(super) fn clean_key(given: Option<&str>) -> Result<Option<SecretString>, ModelError> {
    let key = given.map(str::trim).filter(|key| !key.is_empty());
    if key.is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(ModelError::Invalid("the key holds a space or a character that no key has; copy it again".into()));
    }
    Ok(key.map(SecretString::from))
}

pub(super) async fn try_out(endpoint: &Endpoint) -> Result<(), LlmError> {
    let messages = vec![Message::text(Role::User, "Reply with OK.")];
    let mut stream = endpoint.stream(&Request { messages, output_tokens: 32, ..Request::default() }).await?;
    while stream.next().await?.is_some() {}
    stream.reply().map(drop)
}

async fn only_model(endpoint: &Endpoint) -> Result<String, ModelError> {
    let offer = match endpoint.list_models().await {
        Ok(mut names) if names.len() == 1 => return Ok(names.remove(0)),
        Ok(names) if !names.is_empty() => format!("has {} models ({})", names.len(), title(&names.join(", "), 400)),
        Err(error @ (LlmError::Unreachable(_) | LlmError::Key(_))) => return Err(error.into()),
        Ok(_) | Err(_) => "lists no model at this address (it usually ends in /v1)".to_owned(),
    };
    Err(ModelError::Invalid(format!("the server {offer}; choose one with --name")))
}

/// A key opens only for the address that it was given for, so a changed row cannot send it elsewhere.
pub(super) fn binding(id: &str, settings: &ModelSettings) -> String {
    format!("model:{id}:{}", settings.base_url.as_ref().map_or("", Url::as_str))
}
