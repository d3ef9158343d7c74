//! Adds a model. Its settings are completed from its provider's defaults, and it is tried before it
//! is saved.

use secrecy::ExposeSecret;
use url::Url;

use super::catalog::{Catalog, same_model};
use super::editing::{check_settings, trial_call};
use super::keys::{parse_optional_key, server_key_binding};
use super::{ModelError, Models};
use crate::llm::{Endpoint, LlmError, PROVIDERS, Provider};
use crate::protocol::models::{Api, ModelChange, ModelSettings, NewModel};
use crate::protocol::text::single_line;
use crate::store::ModelRow;

/// How much of a provider's list of models an error quotes.
const LISTED_CHARS: usize = 400;

/// What [`Models::add`] saved.
pub struct AddedModel {
    pub id: String,
    /// The fields that changed, if the server already had the model.
    pub edited_fields: Option<Vec<&'static str>>,
}

impl Models {
    /// Saves a model, if it answers a trial call.
    ///
    /// If the server has a model of that name at that address, only what is given changes. The
    /// default stays as it is, unless this is the server's first model.
    pub async fn add(&self, new: NewModel) -> Result<AddedModel, ModelError> {
        let endpoint = self.resolve_new_model(&new).await?;
        let catalog = self.catalog(None).await?;

        let existing = catalog.models.iter().find(|row| {
            same_model(&row.settings, &endpoint.settings)
                && new.api.is_none_or(|api| api == row.settings.api)
                && !self.may_have_stored_twin(row)
        });
        match existing {
            Some(existing) => self.add_again(existing, new).await,
            None => self.add_new(&catalog, endpoint).await,
        }
    }

    /// Asks a provider for the names of its models.
    pub async fn list_provider_models(&self, new: NewModel) -> Result<Vec<String>, ModelError> {
        Ok(self.with_provider_defaults(&new)?.list_models().await?)
    }

    /// Returns a new model's complete and checked settings, with its key.
    pub(super) async fn resolve_new_model(&self, new: &NewModel) -> Result<Endpoint, ModelError> {
        let mut endpoint = self.with_provider_defaults(new)?;
        if endpoint.settings.name.is_empty() {
            endpoint.settings.name = only_model_name(&endpoint).await?;
        }

        check_settings(&endpoint.settings)?;
        Ok(endpoint)
    }

    /// Returns whether a model is in the settings file under an id that is not its name. The same
    /// model can then be stored too, under an id of its own.
    fn may_have_stored_twin(&self, row: &ModelRow) -> bool {
        self.config.models.contains_key(&row.id) && row.id != row.settings.name
    }

    async fn add_again(
        &self,
        existing: &ModelRow,
        new: NewModel,
    ) -> Result<AddedModel, ModelError> {
        self.check_is_stored(&existing.id)?;
        let change = into_change(new);

        // Saving the change tries a new key. Without one, adding still shows that the model
        // answers.
        if change.api_key.is_none() {
            let key = self.open_server_key(existing)?;
            trial_call(&self.endpoint(existing.settings.clone(), key)).await?;
        }

        self.save_change(existing, &change).await?;
        Ok(AddedModel {
            id: existing.id.clone(),
            edited_fields: Some(change.edited_fields()),
        })
    }

    async fn add_new(
        &self,
        catalog: &Catalog,
        endpoint: Endpoint,
    ) -> Result<AddedModel, ModelError> {
        trial_call(&endpoint).await?;

        let Endpoint { settings, key, .. } = endpoint;
        let id = catalog.unused_id(&settings.name);
        let sealed_key = match key {
            Some(key) if !settings.own_keys => {
                let binding = server_key_binding(&id, &settings);
                Some(self.vault.seal(key.expose_secret(), &binding))
            }
            _ => None,
        };
        let row = ModelRow {
            id,
            settings,
            sealed_key,
        };

        // A server's only model is its default without anyone's choice, and must stay the default
        // beside a second one.
        let implicit_default = match catalog.server_ids.as_slice() {
            [] => Some(row.id.as_str()),
            [only] => Some(only.as_str()),
            _ => None,
        };
        if !self.store.add_model(&row, implicit_default).await? {
            return Err(ModelError::ChangedMeanwhile);
        }

        Ok(AddedModel {
            id: row.id,
            edited_fields: None,
        })
    }

    /// Fills in what a new model leaves out. Its name stays empty if its provider has no default.
    fn with_provider_defaults(&self, new: &NewModel) -> Result<Endpoint, ModelError> {
        let provider = Provider::find(new.provider.trim());
        let base_url = match provider {
            Some(provider) => parse_base_url(provider.base_url)?,
            None => parse_base_url(new.provider.trim())?,
        };

        let key = parse_optional_key(new.api_key.as_deref().unwrap_or_default())?;
        if key.is_none() && provider.is_some_and(|provider| provider.needs_key) {
            let message = format!("{} needs an API key", new.provider);
            return Err(ModelError::Invalid(message));
        }

        let default_api = provider.map_or(Api::OpenaiChat, |provider| provider.api);
        let api = new.api.unwrap_or(default_api);
        let defaults = match provider {
            // A gateway that speaks Anthropic's API has Anthropic's models.
            None if api == Api::Anthropic => Provider::find("anthropic"),
            provider => provider,
        };

        let default_name = defaults.and_then(|provider| provider.default_model);
        let default_edits = defaults.map(|provider| provider.edits);
        let default_context = defaults.and_then(|provider| provider.context_tokens);
        let name = new.name.as_deref().or(default_name).unwrap_or_default();
        let settings = ModelSettings {
            own_keys: new.own_keys,
            edits: new.edits.or(default_edits).unwrap_or_default(),
            context_tokens: new.context_tokens.or(default_context),
            vision: new.vision,
            price: new.price,
            pattern: new.pattern.clone(),
            ..ModelSettings::new(api, Some(base_url), name.trim().to_owned())
        };

        Ok(self.endpoint(settings, key))
    }
}

fn parse_base_url(address: &str) -> Result<Url, ModelError> {
    if let Ok(url) = Url::parse(address)
        && matches!(url.scheme(), "http" | "https")
    {
        return Ok(url);
    }

    let providers: Vec<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
    Err(ModelError::Invalid(format!(
        "`{address}` is neither an http(s) URL nor one of: {}",
        providers.join(", ")
    )))
}

/// Returns what adding a model again changes: its key, and whatever else was given.
fn into_change(new: NewModel) -> ModelChange {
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

/// Asks a provider for its models, and returns the name if it has exactly one.
async fn only_model_name(endpoint: &Endpoint) -> Result<String, ModelError> {
    let names = match endpoint.list_models().await {
        Ok(names) => names,
        Err(error @ (LlmError::Unreachable(_) | LlmError::Key(_))) => return Err(error.into()),
        Err(_) => Vec::new(),
    };

    let problem = match names.as_slice() {
        [only] => return Ok(only.clone()),
        [] => "lists no model at this address (it usually ends in /v1)".to_owned(),
        _ => {
            let listed = single_line(&names.join(", "), LISTED_CHARS);
            format!("has {} models ({listed})", names.len())
        }
    };
    Err(ModelError::Invalid(format!(
        "the server {problem}; choose one with --name"
    )))
}
