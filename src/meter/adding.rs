//! Adding a model: its settings are completed from what its provider is known for, and it is tried before it is saved.

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::models::{ModelError, Models, binding};
use crate::limits;
use crate::llm::{Endpoint, LlmError, Message, PROVIDERS, Provider, Request, Role};
use crate::protocol::{Api, ModelSettings, NewModel, title};
use crate::store::ModelRow;

impl Models {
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
