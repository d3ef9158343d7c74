//! Adds a model. Its settings are completed from its provider's defaults, and it is tried before it
//! is saved.

use secrecy::ExposeSecret;

use super::catalog::{Catalog, same_model};
use super::editing::{Trial, check_settings, check_storable};
use super::keys::{parse_optional_key, server_key_binding};
use super::trial::{Unchosen, try_model};
use super::{ModelError, Models, new_model};
use crate::llm::{Endpoint, LlmError};
use crate::protocol::models::{ModelChange, NewModel, ProviderId};
use crate::protocol::text::single_line;
use crate::store::{Actor, ModelRow};

/// How much of a provider's list of models an error quotes.
const LISTED_CHARS: usize = 400;

impl Models {
    /// Saves a model, if it passes its trial, and returns its id.
    ///
    /// If the server has a model of that name at that address, only what is given changes. The
    /// default stays as it is, unless this is the server's first model.
    pub async fn add(&self, by: &Actor, new: NewModel) -> Result<String, ModelError> {
        let endpoint = self.resolve_new_model(&new).await?;
        let catalog = self.catalog(None).await?;

        let existing = catalog.models.iter().find(|row| {
            same_model(&row.settings, &endpoint.settings)
                && new.api.is_none_or(|api| api == row.settings.api)
                && !self.may_have_stored_twin(row)
        });
        match existing {
            Some(existing) => self.add_again(by, existing, new).await,
            None => {
                let unchosen = Unchosen {
                    edits: new.edits.is_none(),
                    api: new.api.is_none(),
                };
                self.add_new(by, &catalog, endpoint, unchosen).await
            }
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
        check_storable(&endpoint.settings.headers)?;
        Ok(endpoint)
    }

    /// Returns whether a model is in the settings file under an id that is not its name. The same
    /// model can then be stored too, under an id of its own.
    fn may_have_stored_twin(&self, row: &ModelRow) -> bool {
        self.config.models.contains_key(&row.id) && row.id != row.settings.name
    }

    async fn add_again(
        &self,
        by: &Actor,
        existing: &ModelRow,
        new: NewModel,
    ) -> Result<String, ModelError> {
        self.check_is_stored(&existing.id)?;
        let change = into_change(existing, new);

        self.save_change(by, existing, &change, Trial::Always)
            .await?;
        Ok(existing.id.clone())
    }

    async fn add_new(
        &self,
        by: &Actor,
        catalog: &Catalog,
        mut endpoint: Endpoint,
        unchosen: Unchosen,
    ) -> Result<String, ModelError> {
        try_model(&mut endpoint, unchosen).await?;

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
        if !self.store.add_model(by, &row, implicit_default).await? {
            return Err(ModelError::ChangedMeanwhile);
        }

        Ok(row.id)
    }

    fn with_provider_defaults(&self, new: &NewModel) -> Result<Endpoint, ModelError> {
        let key = parse_optional_key(new.api_key.as_deref().unwrap_or_default())?;
        let settings = new_model::settings_of(new, key.as_ref())?;

        Ok(self.endpoint(settings, key))
    }
}

/// Returns what adding a model again changes: its key, and whatever else was given.
fn into_change(existing: &ModelRow, new: NewModel) -> ModelChange {
    let headers = existing.settings.headers.merged(&new.headers);

    ModelChange {
        api_key: new.api_key.filter(|key| !key.trim().is_empty()).map(Some),
        edits: new.edits,
        context_tokens: new.context_tokens.map(Some),
        output_tokens: new.output_tokens.map(Some),
        effort: new.effort.map(Some),
        headers: (!new.headers.is_empty()).then_some(headers),
        vision: new.vision,
        own_keys: new.own_keys.then_some(true),
        price: new.price.map(Some),
        pattern: new.pattern.map(Some),
        ..ModelChange::default()
    }
}

/// Asks a provider for its models, and returns the name if it has exactly one.
async fn only_model_name(endpoint: &Endpoint) -> Result<String, ModelError> {
    let missing = match endpoint.settings.provider() {
        Some(ProviderId::Azure) => Some("the name of a deployment"),
        Some(ProviderId::Bedrock) => Some(
            "the id of a model or an inference profile, such as us.anthropic.claude-sonnet-5-5",
        ),
        _ => None,
    };
    if let Some(missing) = missing {
        return Err(ModelError::Invalid(format!("give {missing}, with --name")));
    }

    let names = match endpoint.list_models().await {
        Ok(names) => names,
        Err(error @ (LlmError::Unreachable(_) | LlmError::Key(_) | LlmError::Workspace(_))) => {
            return Err(error.into());
        }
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
