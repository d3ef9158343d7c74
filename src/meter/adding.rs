//! Adding a model: its settings are completed from what its provider is known for, and it is tried before it is saved.

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::models::{ModelError, Models, binding, same_address};
use crate::llm::{Endpoint, LlmError, Message, PROVIDERS, Provider, Request, Role};
use crate::protocol::models::{Api, ModelChange, ModelSettings, NewModel};
use crate::protocol::text::title;
use crate::store::ModelRow;

/// What [`Models::add`] saved.
pub struct Added {
    pub id: String,
    /// The fields that changed, if the server had the model already.
    pub edited_fields: Option<Vec<&'static str>>,
}

impl Models {
    /// Saves the model only if it answers a short trial call. If the server has a model of that name at that address,
    /// only what is given changes. The default stays as it is, unless this is the server's first model.
    pub async fn add(&self, new: NewModel) -> Result<Added, ModelError> {
        let endpoint = self.complete(&new).await?;
        let offer = self.offer(None).await?;

        let is_same = |row: &&ModelRow| {
            // A model of the settings file may have a stored twin, under an id of its own.
            let may_have_twin =
                self.config.models.contains_key(&row.id) && row.id != row.settings.name;
            !may_have_twin
                && row.settings.name == endpoint.settings.name
                && same_address(&row.settings, &endpoint.settings)
                && new.api.is_none_or(|api| api == row.settings.api)
        };

        if let Some(existing) = offer.rows.iter().find(is_same) {
            self.check_is_stored(&existing.id)?;
            let change = change_by_adding(new);
            if change.api_key.is_none() {
                // A new key is tried by the edit. Without one, adding still shows that the model answers.
                let key = self.stored_key(existing)?;
                try_out(&Endpoint {
                    settings: existing.settings.clone(),
                    key,
                    ..endpoint
                })
                .await?;
            }

            self.edit(existing, &change).await?;
            return Ok(Added {
                id: existing.id.clone(),
                edited_fields: Some(change.edited_fields()),
            });
        }

        try_out(&endpoint).await?;

        let id = offer.free_id(&endpoint.settings.name);
        let key = endpoint.key.filter(|_| !endpoint.settings.own_keys);
        let sealed_key = key.map(|key| {
            self.vault
                .seal(key.expose_secret(), &binding(&id, &endpoint.settings))
        });

        let row = ModelRow {
            id: id.clone(),
            settings: endpoint.settings,
            sealed_key,
        };

        // A server's only model is its default without anyone's choice, and must stay so beside a second one.
        let sole_default = match offer.server_ids.as_slice() {
            [] => Some(id.as_str()),
            [only] => Some(only.as_str()),
            _ => None,
        };
        if !self.store.add_model(&row, sole_default).await? {
            return Err(ModelError::ChangedMeanwhile);
        }

        Ok(Added {
            id,
            edited_fields: None,
        })
    }

    /// Gives a new model's checked settings, with its key.
    pub(super) async fn complete(&self, new: &NewModel) -> Result<Endpoint, ModelError> {
        let mut endpoint = self.describe(new)?;
        if endpoint.settings.name.is_empty() {
            endpoint.settings.name = only_model(&endpoint).await?;
        }
        check_settings(&endpoint.settings)?;
        Ok(endpoint)
    }

    /// The ids of the models that a provider offers.
    pub async fn offered(&self, new: NewModel) -> Result<Vec<String>, ModelError> {
        Ok(self.describe(&new)?.list_models().await?)
    }

    fn describe(&self, new: &NewModel) -> Result<Endpoint, ModelError> {
        let provider = Provider::named(new.provider.trim());
        let address = provider.map_or(new.provider.trim(), |provider| provider.base_url);
        let Some(base_url) = Url::parse(address)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
        else {
            let known: Vec<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
            return Err(ModelError::Invalid(format!(
                "`{address}` is neither an http(s) URL nor one of: {}",
                known.join(", ")
            )));
        };

        let key = clean_key(new.api_key.as_deref())?;
        if key.is_none() && provider.is_some_and(|provider| provider.needs_key) {
            return Err(ModelError::Invalid(format!(
                "{} needs an API key",
                new.provider
            )));
        }

        let api = new
            .api
            .or(provider.map(|provider| provider.api))
            .unwrap_or(Api::OpenaiChat);

        // A gateway that speaks Anthropic's API has Anthropic's models.
        let defaults = provider.or(Provider::named("anthropic").filter(|_| api == Api::Anthropic));
        let name = new
            .name
            .as_deref()
            .or(defaults.and_then(|provider| provider.default_model))
            .unwrap_or_default();
        let settings = ModelSettings {
            own_keys: new.own_keys,
            edits: new
                .edits
                .or(defaults.map(|provider| provider.edits))
                .unwrap_or_default(),
            context_tokens: new
                .context_tokens
                .or(defaults.and_then(|provider| provider.context_tokens)),
            vision: new.vision,
            price: new.price,
            pattern: new.pattern.clone(),
            ..ModelSettings::new(api, Some(base_url), name.trim().to_owned())
        };

        Ok(Endpoint {
            http: self.http.clone(),
            settings,
            key,
        })
    }
}

/// Says what adding a model again changes: its key, and whatever else was given.
fn change_by_adding(new: NewModel) -> ModelChange {
    ModelChange {
        api_key: new.api_key.filter(|key| !key.trim().is_empty()).map(Some),
        edits: new.edits,
        context_tokens: new.context_tokens.map(Some),
        vision: new.vision,
        own_keys: new.own_keys.then_some(true),
        price: new.price.map(Some),
        pattern: new.pattern.map(Some),
        ..ModelChange::default()
    }
}

pub(super) fn check_settings(settings: &ModelSettings) -> Result<(), ModelError> {
    match settings.fault() {
        Some((key, fault)) => Err(ModelError::Invalid(format!("the model's {key} {fault}"))),
        None => Ok(()),
    }
}

pub(super) fn clean_key(given: Option<&str>) -> Result<Option<SecretString>, ModelError> {
    let key = given.map(str::trim).filter(|key| !key.is_empty());
    if key.is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(ModelError::Invalid(
            "the key holds a space or a character that no key has; copy it again".into(),
        ));
    }
    Ok(key.map(SecretString::from))
}

pub(super) async fn try_out(endpoint: &Endpoint) -> Result<(), LlmError> {
    let messages = vec![Message::text(Role::User, "Reply with OK.")];
    let mut stream = endpoint
        .stream(&Request {
            messages,
            output_tokens: 32,
            ..Request::default()
        })
        .await?;
    while stream.next().await?.is_some() {}

    stream.reply().map(drop)
}

async fn only_model(endpoint: &Endpoint) -> Result<String, ModelError> {
    let offer = match endpoint.list_models().await {
        Ok(mut names) if names.len() == 1 => return Ok(names.remove(0)),
        Ok(names) if !names.is_empty() => format!(
            "has {} models ({})",
            names.len(),
            title(&names.join(", "), 400)
        ),
        Err(error @ (LlmError::Unreachable(_) | LlmError::Key(_))) => return Err(error.into()),
        Ok(_) | Err(_) => "lists no model at this address (it usually ends in /v1)".to_owned(),
    };
    Err(ModelError::Invalid(format!(
        "the server {offer}; choose one with --name"
    )))
}
